// The planner. Every action changes the trip in the URL, and the page is then drawn from that alone.
import { addBackdrop } from "./backdrop.js";
import { exploredView } from "./explored_view.js";
import { tripForm } from "./form.js";
import { addPin, onSingleClick } from "./pins.js";
import { candidateDots, problemSection } from "./problems.js";
import { reachView } from "./reach_view.js";
import { resultsArea } from "./results.js";
import { routeView } from "./route_view.js";
import { ask, newest } from "./server.js";
import { ENDS, tripStore } from "./trip.js";
import { onMap } from "./world.js";

const { LINE_ZOOM, addControls, addPanel, element, fit } = StreetRouter;
const VIEWS = { route: routeView, reach: reachView, explored: exploredView };
const SLOW_MS = 400;

const settings = await ask("planner/settings", {}).catch((error) => {
  document.body.replaceChildren(element("p", "sr-problem", `${error.message} Reload to try again.`));
  throw error;
});
const { middleLon, tiles } = settings;
const map = L.map("map", {
  zoomControl: false,
  zoomSnap: 0.25,
  minZoom: 3,
  maxZoom: LINE_ZOOM,
  middleLon,
});
const store = tripStore(settings);
const nextSignal = newest();
const form = tripForm(settings, change);
const results = resultsArea(map);
const streetsProblem = Object.assign(element("p", "sr-problem"), { role: "alert", hidden: true });
const scenario = element("p", "sr-hint sr-scenario");

addControls(map);
form.node.append(scenario);
const panel = addPanel(map, form.node, results.node, streetsProblem, results.spoken);
// Leaflet takes a click for the map's own if its target has left the panel by the time that it bubbles up.
panel.addEventListener("click", (event) => event.stopPropagation());
map.getContainer().prepend(map.getContainer().querySelector(".leaflet-control-container")); // for Tab's order
fit(map, L.latLngBounds(settings.bounds));
if (!map._loaded) map.fitBounds(settings.bounds); // a hidden tab has no size yet
if (tiles) L.tileLayer(tiles.url, tiles.options).addTo(map);

const backdrop = addBackdrop(map, (error) => {
  streetsProblem.hidden = !error;
  streetsProblem.textContent = error ? `The streets could not be drawn. ${error.message}` : "";
});
const pins = ENDS.map((end, index) =>
  addPin(map, index, {
    onLift() {
      nextSignal(); // a reply on its way would put the pin back
      results.wait();
    },
    onDrop: (text) => change({ [end]: text }, { keepView: true }),
  }),
);

function change(changes, options) {
  const isOtherTrip = ["from", "to", "profile"].some((name) => name in changes);
  store.write(isOtherTrip ? { ...changes, route: "1" } : changes);
  draw(options);
}

function profileOf(trip) {
  return settings.profiles.find(({ name }) => name === trip.profile);
}

function hint({ from, to, view }) {
  const wanted = view === "reach" ? "a place" : from ? "a destination" : "a start";
  const text = `Type ${wanted}, or click the map.${from || to ? " Drag a marker to move it." : ""}`;
  return element("p", "sr-hint", text);
}

// Each stop is looked up by itself, so that an error belongs to one box and the other still gets its pin.
async function findStop(q, profile, signal) {
  return q ? ask("planner/stop", { q, profile }, signal).catch((error) => ({ error })) : {};
}

async function resultOf(trip, stops, signal) {
  const failures = stops.flatMap(({ error }, index) => (error ? [[error, ENDS[index]]] : []));
  if (failures.length) {
    const [[firstError, firstEnd]] = failures;
    const distinct = firstError.mayPass ? failures.slice(0, 1) : failures;
    const layer = L.featureGroup(candidateDots(map, firstError, change, firstEnd));
    const sections = distinct.map(([error, end]) => problemSection(error, trip, change, end));
    return { sections, layer, bounds: layer.getBounds() };
  }
  if (!stops.every(({ at }) => at)) return { sections: [hint(trip)] };
  return VIEWS[trip.view](map, trip, signal, {
    change,
    remember: (changes) => store.write(changes, { replace: true }),
    keepClearOf: backdrop.keepClearOf,
    travel: profileOf(trip).travel,
  }).catch((error) => ({ sections: [problemSection(error, trip, change)], isRefused: true }));
}

// `keepView` is for changes made on the map, which must not move under the pointer.
async function draw({ keepView = false } = {}) {
  const [trip, signal] = [store.read(), nextSignal()];
  const texts = trip.view === "reach" ? [trip.from] : [trip.from, trip.to];
  document.title = [texts.every(Boolean) && texts.join(" to "), "Route planner"].filter(Boolean).join(" · ");
  form.show(trip);
  const changes = profileOf(trip).scenario.join("; ");
  Object.assign(scenario, { hidden: !changes, textContent: `Scenario: ${changes}` });
  results.wait();

  const stops = await Promise.all(texts.map((text) => findStop(text, trip.profile, signal)));
  if (signal.aborted) return;
  pins.forEach((pin, index) => pin.show(stops[index]?.at));
  stops.forEach((stop, index) => form.boxes[index].remark(stop));

  // The streets wait for a quick result, which may move the view, but not for a slow one.
  const timer = setTimeout(() => signal.aborted || backdrop.show(trip.profile), SLOW_MS);
  const result = await resultOf(trip, stops, signal);
  clearTimeout(timer);
  if (signal.aborted) return;
  results.show(result);
  const placed = stops.filter(({ at }) => at).map(({ at }) => onMap(map, at));
  if (!keepView && result.bounds?.isValid()) fit(map, result.bounds);
  else if (!keepView && !result.isRefused && placed.length) fit(map, L.latLngBounds(placed).pad(1));
  result.layer?.addTo(map);
  backdrop.show(trip.profile, result.avoid);
}

onSingleClick(map, (text) => {
  const { from, view } = store.read();
  change({ [from && view !== "reach" ? "to" : "from"]: text }, { keepView: true });
});
addEventListener("popstate", () => draw());
draw();
if (!location.hash && matchMedia("(pointer: fine)").matches) form.boxes[0].input.focus();

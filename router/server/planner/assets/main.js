// The planner. Every action changes the trip in the URL, and the page is then drawn from that alone.
import { addBackdrop } from "./backdrop.js";
import { addClosures } from "./closed.js";
import { exploredView } from "./explored_view.js";
import { tripForm } from "./form.js";
import { addPins } from "./pins.js";
import { isOverLabel, onSingleClick, pointerAtRest } from "./pointer.js";
import { candidateDots, problemSection } from "./problems.js";
import { reachView } from "./reach_view.js";
import { resultsArea } from "./results.js";
import { routeView } from "./route_view.js";
import { ask, signalSource } from "./server.js";
import { avoidedBy, stopsOf, tripStore } from "./trip.js";
import { onMap } from "./world.js";

const { LINE_ZOOM, addControls, addPanel, element, fit, setSubject, setWhole, showWhole } = StreetRouter;
const VIEWS = { route: routeView, reach: reachView, explored: exploredView };
const SLOW_MS = 400;
const HUNG_MS = 5000;
const STILL_WAITING = { message: "The server is taking a long time. Still waiting…", isTemporary: true };

const settings = await ask("planner/settings", {}).catch((error) => {
  document.body.replaceChildren(element("p", "sr-problem", `${error.message} Reload to try again.`));
  throw error;
});
document.querySelector(".sr-loading").remove();
const { middleLon, tiles, units } = settings;
const map = L.map("map", {
  zoomControl: false,
  zoomSnap: 0.25,
  minZoom: 3,
  maxZoom: LINE_ZOOM,
  middleLon,
  units,
});
const store = tripStore(settings);
const nextSignal = signalSource();
const actions = { current: store.read, change, setStop };
const form = tripForm(settings, actions);
const results = resultsArea(map);
const streetsProblem = Object.assign(element("p", "sr-problem"), { role: "alert", hidden: true });
const scenario = element("p", "sr-hint sr-scenario");

addControls(map);
form.node.append(scenario);
const panel = addPanel(map, form.node, results.node, streetsProblem, results.fold, results.spoken);
// A click on a button may remove that button. Leaflet would then mistake it for a click on the map.
panel.addEventListener("click", (event) => event.stopPropagation());
// Put the panel first in the page, so that the Tab key reaches it before the markers.
map.getContainer().prepend(map.getContainer().querySelector(".leaflet-control-container"));
fit(map, L.latLngBounds(settings.bounds));
if (!map._loaded) map.fitBounds(settings.bounds); // a hidden tab has no size yet
if (tiles) L.tileLayer(tiles.url, tiles.options).addTo(map);

const backdrop = addBackdrop(map, (error) => {
  streetsProblem.hidden = !error;
  streetsProblem.textContent = error ? `The streets could not be drawn. ${error.message}` : "";
});
const closures = addClosures(map);
const pins = addPins(map, {
  onLift() {
    nextSignal(); // abort any request under way, since its reply would put the pin back
    results.wait();
  },
  onDrop: (id, text) => (text ? setStop(id, text, { keepView: true }) : draw()),
});
let lookedUp = Promise.resolve([]); // the stops of the newest trip
let isComplete = false; // every stop of the trip that is shown has its place

function change(changes, options) {
  const isOtherTrip = ["from", "via", "to", "profile", "avoid", "when"].some((name) => name in changes);
  store.write(isOtherTrip ? { ...changes, route: "1" } : changes, options);
  draw(options);
}

function setStop(id, text, options) {
  const stop = stopsOf(store.read()).find((each) => each.id === id);
  if (stop) change(stop.changed(text), options);
}

function profileOf(trip) {
  return settings.profiles.find(({ name }) => name === trip.profile);
}

// The trip as the server is asked for it.
function askedTrip() {
  const trip = store.read();
  return { ...trip, avoid: avoidedBy(trip, profileOf(trip)) };
}

function hint({ from, to, view }) {
  const wanted = view === "reach" ? "a place" : from ? "a destination" : "a start";
  const text = `Type ${wanted}, or click the map.${from || to ? " Drag a marker to move it." : ""}`;
  return element("p", "sr-hint", text);
}

// Each stop is looked up by itself, so that an error belongs to one box and the others still get their pins.
async function lookUp(stop, profile, signal) {
  if (!stop.text) return stop;
  const found = await ask("planner/stop", { q: stop.text, profile }, signal).catch((error) => ({ error }));
  return { ...stop, error: found.far, ...found };
}

async function resultOf(trip, stops, signal) {
  const failed = stops.filter(({ error }) => error);
  if (failed.length) {
    const distinct = failed[0].error.isTemporary ? failed.slice(0, 1) : failed;
    const layer = L.featureGroup(candidateDots(map, failed[0], setStop));
    const sections = distinct.map((stop) => problemSection(stop.error, actions, stop));
    return { sections, layer, bounds: layer.getBounds(), isProblem: true };
  }
  if (!stops[0].at || !stops.at(-1).at) return { sections: [hint(trip)] };
  const used = stops.filter(({ at }) => at); // a stop on the way may still be empty
  return VIEWS[trip.view](map, askedTrip(), signal, {
    change,
    current: askedTrip,
    retell: results.retell,
    stops: used,
    remember: store.write,
    keepClearOf: backdrop.keepClearOf,
    travel: profileOf(trip).travel + (trip.when === "any" ? profileOf(trip).trafficAssumed : ""),
  }).catch((error) => {
    const cutOff = used[error.cutOff];
    if (error.code === "NoRoute") error.message = noRoute(askedTrip(), used.slice(error.leg ?? 0), cutOff);
    return { sections: [problemSection(error, actions)], isProblem: true, cutOff };
  });
}

function noRoute(trip, [from, to], cutOff) {
  const why = cutOff ? `: ${cutOff.title} is cut off from the main streets` : "";
  const move = cutOff ? "Click the map to move it" : "Move one of them to another street";
  const advice = trip.avoid && trip.view !== "explored" ? `${move}, or avoid less.` : `${move}.`;
  return `There is no route ${profileOf(trip).travel} from ${from.title} to ${to.title}${why}. ${advice}`;
}

// Returns the result's own bounds, else those of the stops that are on the map, else the whole map's.
function boundsOf(result, stops) {
  if (result.bounds?.isValid()) return result.bounds;
  const placed = stops.filter(({ at, far }) => at && !far).map(({ at }) => onMap(map, at));
  return placed.length ? L.latLngBounds(placed).pad(1) : L.latLngBounds(settings.bounds);
}

// `keepView` is for changes made on the map, which must not move under the pointer.
async function draw({ keepView = false } = {}) {
  const trip = store.read();
  const signal = nextSignal();
  const later = (action, ms) => setTimeout(() => signal.aborted || action(), ms);
  const timers = [
    // Streets are normally fetched after the result, which may move the view. Do not wait for a slow one.
    later(() => backdrop.show(trip.profile), SLOW_MS),
    later(
      () => results.show({ sections: [problemSection(STILL_WAITING, actions)], isProblem: true }),
      HUNG_MS,
    ),
  ];
  const isCurrent = () => pointerAtRest().then(() => !signal.aborted);
  const lookups = Promise.all(stopsOf(trip).map((stop) => lookUp(stop, trip.profile, signal)));
  lookedUp = lookups;
  results.wait();

  if (!(await isCurrent())) return;
  const texts = stopsOf(trip).map(({ text }) => text);
  const title = texts[0] && texts.at(-1) && texts.filter(Boolean).join(" to ");
  document.title = [title, "Route planner"].filter(Boolean).join(" · ");
  form.show(trip);
  const changes = profileOf(trip).scenario.join("; ");
  Object.assign(scenario, { hidden: !changes, textContent: `Scenario: ${changes}` });

  const stops = await lookups;
  if (!(await isCurrent())) return;
  pins.show(stops);
  for (const stop of stops) form.box(stop.id).remark(stop);

  const result = await resultOf(trip, stops, signal);
  timers.forEach(clearTimeout);
  if (!(await isCurrent())) return;
  if (result.cutOff) {
    result.cutOff.error = { code: "CutOff" };
    form.box(result.cutOff.id).remark(result.cutOff);
  }
  isComplete = stops.every((stop) => stop.text && !stop.error);
  results.show(result);
  setSubject(map, result.avoid ?? []);
  const whole = boundsOf(result, stops);
  setWhole(map, whole);
  if (!keepView) showWhole(map);
  result.layer?.addTo(map);
  backdrop.show(trip.profile, result.avoid, whole);
  closures.show(profileOf(trip));
}

// A click sets the first stop that failed, else the first that is empty, else the last. But one on a route or
// a label replaces no stop that is in order.
onSingleClick(map, {
  isTaken: (click) => isComplete && (results.takesClick(click) || isOverLabel(click.originalEvent)),
  async onClick(text) {
    const stops = await lookedUp;
    const failed = stops.find(({ error }) => error && !error.isTemporary && error.name !== "AbortError");
    setStop((failed ?? stops.find((stop) => !stop.text) ?? stops.at(-1)).id, text, { keepView: true });
  },
});
addEventListener("popstate", () => draw());
form.show(store.read());
draw();
if (!location.hash && matchMedia("(pointer: fine)").matches) form.box("from").input.focus();

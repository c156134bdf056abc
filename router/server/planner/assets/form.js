// The top of the panel: the stops, the profile, the view and what to avoid.
import { addressBox } from "./address_box.js";
import { button, segments, withAttributes } from "./controls.js";
import { orderHandle } from "./ordering.js";
import { ask } from "./server.js";
import { timeControl } from "./time_control.js";
import { MINUTES, avoidedBy, reordered, stopsOf } from "./trip.js";

const { badge, element } = StreetRouter;
const VIEWS = Object.entries({ route: "Route", reach: "Reach", explored: "Explored" });
const DIRECTIONS = Object.entries({ false: "From here", true: "To here" });
const KINDS = { toll: "Tolls", ferry: "Ferries", motorway: "Motorways", tunnel: "Tunnels" };
const capitalised = (name) => name[0].toUpperCase() + name.slice(1);
const kindName = (kind) => KINDS[kind] ?? capitalised(kind);
const kindNames = (kinds) => kinds.split(",").map(kindName).join(", ").toLowerCase();

// The choices below the stops, in a line. It stands for them where a small screen folds them away.
function choicesInWords(trip, profile) {
  const avoided = avoidedBy(trip, profile);
  const words = [capitalised(trip.profile), capitalised(trip.view)];
  if (trip.view === "explored") return words.join(" · ");
  if (trip.when !== "any") words.push(`${trip.when} ${trip.day} ${trip.time}`);
  if (avoided) words.push(`no ${kindNames(avoided)}`);
  return words.join(" · ");
}

function avoidChoices(profiles, change) {
  const boxes = [...new Set(profiles.flatMap(({ avoidable }) => avoidable))].map((value) =>
    Object.assign(element("input"), { type: "checkbox", value }),
  );
  const checked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const title = element("summary");
  const labels = boxes.map((box) => element("label", "", box, kindName(box.value)));
  const node = element("details", "sr-avoid", title, element("div", "sr-screen-only", ...labels));
  node.addEventListener("change", () => change({ avoid: checked().join() }));
  node.show = (trip) => {
    const profile = profiles.find(({ name }) => name === trip.profile);
    const avoided = avoidedBy(trip, profile);
    for (const box of boxes) {
      box.checked = trip.avoid.split(",").includes(box.value);
      box.parentNode.hidden = !profile.avoidable.includes(box.value);
    }
    title.textContent = avoided ? `Avoiding ${kindNames(avoided)}` : "Avoid";
    node.classList.toggle("sr-screen-only", !avoided);
    node.hidden = trip.view === "explored";
  };
  return node;
}

// `current()` gives the trip, and `setStop(id, text, options)` changes one of its stops.
export function tripForm({ profiles, maxVia }, { current, change, setStop }) {
  const suggest = async (q, signal) =>
    (await ask("geocode", { q, suggest: true, profile: current().profile }, signal)).places;
  const rows = new Map(); // by the stop's id; a row that stays keeps the focus
  const list = element("div");

  function newRow({ id, title, removed }) {
    const box = addressBox(id, title, {
      suggest,
      // If the focus left because of a click on the map, the map must not move before that click lands.
      onLeave: (text, focused) => setStop(id, text, { keepView: focused?.matches("#map, .sr-pin") }),
      onEnter(text) {
        setStop(id, text);
        const next = stopsOf(current()).find((stop) => !stop.text && stop.id !== "from");
        if (text && next) rows.get(next.id).box.input.focus();
        else if (matchMedia("(pointer: coarse)").matches) box.input.blur(); // puts the keyboard away
      },
    });
    const remove = () => change(stopsOf(current()).find((stop) => stop.id === id).removed);
    const cross =
      removed && withAttributes(button("sr-remove", remove, "×"), { "aria-label": `Remove ${title}` });
    const node = element("div", "sr-end-row", box.node, cross);
    const handle = orderHandle(node, title, { rows: () => shownRows().map((row) => row.node), onMove: move });
    node.prepend(handle);
    return { box, handle, node };
  }

  const shownRows = () => stopsOf(current()).map(({ id }) => rows.get(id));

  // The rows stay where they are and exchange their texts, so the focus has to follow the stop.
  function move(from, to) {
    change(reordered(current(), from, to));
    shownRows()[to].handle.focus();
  }

  function reverse() {
    const { from, via, to } = current();
    change({ from: to, via: via.toReversed(), to: from });
  }
  const swap = button("sr-swap", reverse, "⇅");
  withAttributes(swap, { title: "Swap", "aria-label": "Swap start and destination" });

  function addStop() {
    const { via } = current();
    change({ via: [...via, ""] }, { keepView: true });
    show(current());
    rows.get(`via-${via.length}`).box.input.focus();
  }
  const add = button("sr-link sr-screen-only", addStop, "Add a stop");

  const names = profiles.map(({ name }) => [name, capitalised(name)]);
  const times = MINUTES.map((minutes) => [minutes, `${minutes} min`]);
  const groups = {
    profile: segments("profile", "Travel by", names, change),
    view: segments("view", "Show", VIEWS, change),
    minutes: segments("minutes", "Longest time", times, change),
    toward: segments("toward", "Direction", DIRECTIONS, change),
  };
  groups.profile.hidden = profiles.length < 2;
  const avoid = avoidChoices(profiles, change);
  const when = timeControl(profiles, change);

  const modes = element("div", "sr-modes sr-screen-only", ...Object.values(groups));
  const choices = element("div", "sr-choices", modes, when, element("div", "sr-extras", avoid, add));
  const chosen = element("span");
  const unfold = button(
    "sr-unfold sr-screen-only",
    () => unfold.setAttribute("aria-expanded", unfold.getAttribute("aria-expanded") === "false"),
    element("b", "", "Options"),
    chosen,
  );
  unfold.setAttribute("aria-expanded", false);
  const node = element("div", "sr-form", element("div", "sr-ends", list, swap), unfold, choices);

  function show(trip) {
    const stops = stopsOf(trip);
    for (const [id, row] of rows) row.node.hidden = !stops.some((stop) => stop.id === id);
    stops.forEach((stop, index) => {
      if (!rows.has(stop.id)) {
        const made = newRow(stop);
        list.insertBefore(made.node, rows.get("to")?.node ?? null);
        rows.set(stop.id, made);
      }
      const row = rows.get(stop.id);
      row.handle.replaceChildren(badge(stops, index));
      row.handle.disabled = stops.length <= 2; // two stops have the swap button
      row.handle.setAttribute("aria-hidden", row.handle.disabled);
      row.box.show(stop.text);
    });
    for (const group of [...Object.values(groups), when, avoid]) group.show(trip);
    const profile = profiles.find(({ name }) => name === trip.profile);
    chosen.textContent = choicesInWords(trip, profile);
    swap.hidden = trip.view === "reach";
    groups.minutes.hidden = groups.toward.hidden = trip.view !== "reach";
    add.hidden = trip.view !== "route" || trip.via.length >= maxVia;
  }

  withAttributes(node, { role: "search", "aria-label": "Trip" });
  return { node, show, box: (id) => rows.get(id).box };
}

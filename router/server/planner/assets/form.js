// The top of the panel: the stops, the profile, the view and what to avoid.
import { addressBox } from "./address_box.js";
import { button, segments, withAttributes } from "./controls.js";
import { ask } from "./server.js";
import { timeControl } from "./time_control.js";
import { MINUTES, stopsOf } from "./trip.js";

const { badge, element } = StreetRouter;
const VIEWS = Object.entries({ route: "Route", reach: "Reach", explored: "Explored" });
const DIRECTIONS = Object.entries({ false: "From here", true: "To here" });
const KINDS = { toll: "Tolls", ferry: "Ferries", motorway: "Motorways", tunnel: "Tunnels" };
const capitalised = (name) => name[0].toUpperCase() + name.slice(1);
const kindName = (kind) => KINDS[kind] ?? capitalised(kind);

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
    const { avoidable } = profiles.find(({ name }) => name === trip.profile);
    for (const box of boxes) {
      box.checked = trip.avoid.split(",").includes(box.value);
      box.parentNode.hidden = !avoidable.includes(box.value);
    }
    title.textContent = trip.avoid ? `Avoiding ${checked().map(kindName).join(", ").toLowerCase()}` : "Avoid";
    node.classList.toggle("sr-screen-only", !trip.avoid);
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
    return { box, node: element("div", "sr-end-row", element("span"), box.node, cross) };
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

  const node = element(
    "div",
    "sr-form",
    element("div", "sr-ends", list, swap),
    element("div", "sr-modes sr-screen-only", ...Object.values(groups)),
    when,
    element("div", "sr-extras", avoid, add),
  );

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
      row.node.firstChild.replaceWith(withAttributes(badge(stops, index), { "aria-hidden": true }));
      row.box.show(stop.text);
    });
    for (const group of [...Object.values(groups), when, avoid]) group.show(trip);
    swap.hidden = trip.view === "reach";
    groups.minutes.hidden = groups.toward.hidden = trip.view !== "reach";
    add.hidden = trip.view !== "route" || trip.via.length >= maxVia;
  }

  withAttributes(node, { role: "search", "aria-label": "Trip" });
  return { node, show, box: (id) => rows.get(id).box };
}

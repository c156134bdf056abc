// The best route and its alternatives, with directions for the chosen one.
import { button } from "./controls.js";
import { savingSection } from "./saving.js";
import { ask } from "./server.js";
import { timeOf } from "./trip.js";
import { onMap, stopsOnMap } from "./world.js";

const { element, notesSection, stepsSection, stopsLayer, toLatLngs, totalsSection, unpack } = StreetRouter;
const { arrowsLayer, showWhole } = StreetRouter;
const CHOSEN_COLOUR = "#1f66e5";
const OTHER_COLOUR = "#8aa6d6";

export async function routeView(map, trip, signal, { stops: given, remember, keepClearOf }) {
  const { from, to, profile, avoid } = trip;
  const request = { from, via: trip.via.filter(Boolean).join("\n"), to, profile, avoid, ...timeOf(trip) };
  const { routes, note, noRouteLeg } = await ask("planner/routes", request, signal);
  if (!routes.length) throw Object.assign(new Error(), { code: "NoRoute", leg: noRouteLeg });
  const lines = routes.map((route) => unpack(route.line)[0]);
  const points = lines.map((line) => toLatLngs(line).map((point) => onMap(map, point)));
  const stops = stopsOnMap(map, routes[0].stops).map((stop, index) => ({ ...stop, mark: given[index].mark }));
  const totals = element("div");
  const details = element("div");
  const layer = L.layerGroup();
  let steps, shownIndex;

  const rows = routes.map(({ duration, distance, via }, index) => {
    const cells = [element("i"), element("b", "", duration), element("small", "", via && `via ${via}`)];
    return button("sr-legend-row", () => pick(index), ...cells, element("span", "", distance));
  });

  function drawn(index, isChosen) {
    const color = isChosen ? CHOSEN_COLOUR : OTHER_COLOUR;
    const weight = isChosen ? 6 : 5;
    const className = isChosen ? "sr-route" : "sr-alternative";
    const casing = L.polyline(points[index], { color: "#fff", weight: weight + 3.5, interactive: false });
    const style = { color, weight, className, interactive: !isChosen, bubblingMouseEvents: false };
    const line = L.polyline(points[index], style).on("click", () => pick(index));
    const { duration, distance } = routes[index];
    if (!isChosen) line.bindTooltip(element("b", "", `${duration} · ${distance}`), { sticky: true });
    // Leaflet paints a group in order of id. Give these theirs now, so that the arrows are painted over them.
    [casing, line].forEach(L.stamp);
    return isChosen ? [casing, line, arrowsLayer(points[index], color)] : [casing, line];
  }

  function choose(chosen) {
    const route = routes[chosen];
    shownIndex = chosen;
    const wasOpen = steps?.open;
    steps?.clear();
    const placed = route.steps.map((step) => ({ ...step, at: onMap(map, step.at) }));
    steps = stepsSection(map, { steps: placed, stops }) || undefined;
    if (steps) steps.open = wasOpen ?? steps.open;
    totals.replaceChildren(totalsSection(route));
    const heights = StreetRouter.heightsSection(map, route, points[chosen]);
    details.replaceChildren(...[heights, notesSection(route.notes), steps].filter(Boolean));
    rows.forEach((row, index) => row.setAttribute("aria-pressed", index === chosen));
    // Routes share streets, so the chosen one goes on top.
    const others = routes.flatMap((_, index) => (index === chosen ? [] : drawn(index, false)));
    const labels = stopsLayer(stops, points[chosen], { colour: CHOSEN_COLOUR, withNotes: false });
    layer.clearLayers();
    for (const part of [...others, ...drawn(chosen, true), labels]) layer.addLayer(part);
  }

  function pick(index) {
    choose(index);
    if (!map.getBounds().contains(L.latLngBounds(points[index]))) showWhole(map);
    remember({ route: String(index + 1) });
    keepClearOf(lines);
  }

  const first = trip.route <= routes.length ? trip.route - 1 : 0;
  choose(first);
  const { duration, distance, travel } = routes[first];
  return {
    sections: [
      totals,
      routes.length > 1 && element("div", "sr-legend sr-routes", ...rows),
      note && element("p", "sr-reason", note),
      savingSection(() => ({ ...request, route: shownIndex + 1 })),
      details,
    ],
    summary: `${duration}, ${distance} ${travel}.${routes.length > 1 ? ` ${routes.length} routes.` : ""}`,
    layer: layer.on("remove", () => steps?.clear()),
    bounds: L.latLngBounds([...points.flat(), ...stops.map(({ at }) => at)]),
    avoid: lines,
  };
}

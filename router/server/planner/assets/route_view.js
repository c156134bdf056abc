// The best route and its alternatives, with directions for the chosen one.
import { button } from "./controls.js";
import { lineAt } from "./pointer.js";
import { requireRoute } from "./problems.js";
import { savingSection } from "./saving.js";
import { ask } from "./server.js";
import { timeOf } from "./trip.js";
import { onMap, stopsOnMap } from "./world.js";

const { element, notesSection, stepsSection, stopsLayer, toLatLngs, totalsSection, unpack } = StreetRouter;
const { arrowsLayer, bindTip, hillsText, palette, showWhole } = StreetRouter;

function requestOf(trip) {
  const { from, to, profile, avoid } = trip;
  return { from, via: trip.via.filter(Boolean).join("\n"), to, profile, avoid, ...timeOf(trip) };
}

function legsSection(legs, stops) {
  const rows = legs.map(({ duration, distance }, index) => {
    const [from, to] = stops.slice(index);
    const cells = [element("span", "", `${from.mark} to ${to.mark}`), element("b", "", duration)];
    return element("li", "", ...cells, element("small", "", to.label), element("span", "", distance));
  });
  return legs.length > 1 && element("ol", "sr-legs", ...rows);
}

export async function routeView(map, trip, signal, { stops: given, current, remember, retell, keepClearOf }) {
  const request = requestOf(trip);
  const { routes, note } = requireRoute(await ask("planner/routes", request, signal));
  const lines = routes.map((route) => unpack(route.line)[0]);
  const points = lines.map((line) => toLatLngs(line).map((point) => onMap(map, point)));
  const stops = stopsOnMap(map, routes[0].stops).map((stop, index) => ({ ...stop, mark: given[index].mark }));
  const totals = element("div");
  const details = element("div");
  const layer = L.layerGroup();
  const drawnLines = []; // by the route's index
  let steps, shownIndex;

  const rows = routes.map((route, index) => {
    const { duration, distance, via } = route;
    const hills = hillsText(route) && element("small", "sr-hills", hillsText(route));
    const cells = [element("i"), element("b", "", duration), element("small", "", via && `via ${via}`)];
    return button("sr-legend-row", () => pick(index), ...cells, element("span", "", distance), hills);
  });

  function drawn(index, isChosen) {
    const color = isChosen ? palette.route : palette.alternative;
    const weight = isChosen ? 6 : 5;
    const className = isChosen ? "sr-route" : "sr-alternative";
    const outline = { color: palette.paper, weight: weight + 3.5, interactive: false };
    const casing = L.polyline(points[index], outline);
    const line = L.polyline(points[index], { color, weight, className, interactive: !isChosen });
    drawnLines[index] = line;
    if (!isChosen) bindTip(line, [`${routes[index].duration} · ${routes[index].distance}`]);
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
    const labels = stopsLayer(stops, points[chosen], { colour: palette.route, withBadges: false });
    layer.clearLayers();
    for (const part of [...others, ...drawn(chosen, true), labels]) layer.addLayer(part);
    if (heights) layer.addLayer(heights.layer);
  }

  function pick(index) {
    choose(index);
    if (!map.getBounds().contains(L.latLngBounds(points[index]))) showWhole(map);
    remember({ route: String(index + 1) });
    retell(summary());
    keepClearOf(lines);
  }

  function summary() {
    const { duration, distance, travel } = routes[shownIndex];
    const rank = routes.length > 1 ? ` Route ${shownIndex + 1} of ${routes.length}.` : "";
    return `${duration}, ${distance} ${travel}.${rank}`;
  }

  function takesClick(click) {
    const index = lineAt(click, drawnLines, shownIndex);
    if (index >= 0 && index !== shownIndex) pick(index);
    return index >= 0;
  }

  // The trip may have changed since it was drawn, by the very click that leaves a box for a Save button.
  function requestToSave() {
    const now = requestOf(current());
    return { ...now, route: JSON.stringify(now) === JSON.stringify(request) ? shownIndex + 1 : 1 };
  }

  choose(trip.route <= routes.length ? trip.route - 1 : 0);
  return {
    sections: [
      totals,
      routes.length > 1 && element("div", "sr-legend sr-routes", ...rows),
      note && element("p", "sr-reason", note),
      legsSection(routes[0].legs, stops),
      savingSection(requestToSave),
      details,
    ],
    summary: summary(),
    takesClick,
    layer: layer.on("remove", () => steps?.clear()),
    bounds: L.latLngBounds([...points.flat(), ...stops.map(({ at }) => at)]),
    avoid: lines,
  };
}

// A route's line and stops, from the data of route/page.py.
(() => {
  const { CREDIT, element, frame, stopsLayer, toLatLngs, unpack } = StreetRouter;
  const COLOURS = ["#1f66e5", "#9333c9", "#0b8f80", "#e0590b", "#c2185b", "#55606e"];
  const routeCounts = new WeakMap();

  // `shift` is in degrees of longitude; `withNotes` is for a map that has no panel to hold the stops' notes.
  function routeLayer(
    route,
    { colour = COLOURS[0], weight = route.weight ?? 6, casing = 3.5, shift = 0, withNotes = false } = {},
  ) {
    const moved = (point) => L.latLng(L.latLng(point).lat, L.latLng(point).lng + shift);
    const points = toLatLngs(unpack(route.line)[0]).map(moved);
    const stops = route.stops.map((stop) => ({ ...stop, at: moved(stop.at), road: moved(stop.road) }));
    const summary = element(
      "div",
      "sr-summary",
      element("b", "", `${route.duration} · ${route.distance} ${route.travel}`),
      ...route.notes.map((note) => element("div", "", note)),
    );
    const outline = L.polyline(points, { color: "#fff", weight: weight + casing, interactive: false });
    const line = L.polyline(points, { color: colour, weight, className: "sr-route" });
    line.bindTooltip(summary, { sticky: true });
    const parts = [outline, line, stopsLayer(stops, points, { colour, withNotes })];
    return L.featureGroup(parts, { attribution: CREDIT });
  }

  // Adds a route to any map, in the next colour.
  function addRoute(map, { route, fit }) {
    const count = routeCounts.get(map) ?? 0;
    routeCounts.set(map, count + 1);
    // Near the antimeridian, the map may be looking at the next copy of the world.
    const shift = 360 * Math.round((map.getCenter().lng - route.stops[0].at[1]) / 360);
    const hasPanel = !count && map.getContainer().querySelector(".sr-panel");
    const layer = routeLayer(route, { colour: COLOURS[count % COLOURS.length], shift, withNotes: !hasPanel });
    if (fit) frame(map, layer.getBounds());
    return layer.addTo(map);
  }

  Object.assign(StreetRouter, { routeLayer, addRoute });
})();

// A route's line and stops, from the data of route/page.py.
(() => {
  const { CREDIT, element, frame, stopsLayer, toLatLngs, unpack } = StreetRouter;
  const COLOURS = ["#1f66e5", "#9333c9", "#0b8f80", "#e0590b", "#c2185b", "#55606e"];
  const routeCounts = new WeakMap();
  const ARROW_GAP_PX = 110;
  const ARROW_PX = 3.6;

  // The nth of any number of colours, no two alike. Past the chosen ones, hues are a golden angle apart.
  const nthColour = (n) => COLOURS[n] ?? `hsl(${(n * 137.5 - 60) % 360} 75% ${n % 2 ? 42 : 30}%)`;

  function* chevrons(points) {
    let ahead = ARROW_GAP_PX / 2;
    for (let i = 1; i < points.length; i++) {
      const length = points[i].distanceTo(points[i - 1]);
      const unit = points[i].subtract(points[i - 1]).divideBy(length);
      for (; ahead < length; ahead += ARROW_GAP_PX) {
        const middle = points[i - 1].add(unit.multiplyBy(ahead));
        const [on, aside] = [unit.multiplyBy(ARROW_PX * 0.6), L.point(-unit.y, unit.x).multiplyBy(ARROW_PX)];
        yield [middle.subtract(on).add(aside), middle.add(on), middle.subtract(on).subtract(aside)];
      }
      ahead -= length;
    }
  }

  // Leaflet has cut the line to the view, in pixels, by the time that it simplifies it.
  const Arrows = L.Polyline.extend({
    options: { interactive: false },
    _simplifyPoints() {
      L.Polyline.prototype._simplifyPoints.call(this);
      this._parts = this._parts.flatMap((part) => [...chevrons(part)]);
    },
  });

  // Arrows along a line of this colour, in the direction of travel.
  const arrowsLayer = (points, color) =>
    L.featureGroup([
      new Arrows(points, { color, weight: 5 }),
      new Arrows(points, { color: "#fff", weight: 2, className: "sr-arrows" }),
    ]);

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
    [outline, line].forEach(L.stamp); // a group paints in order of id, and the arrows must come last
    const arrows = casing ? [arrowsLayer(points, colour)] : []; // a hairline has no room for them
    const parts = [outline, line, ...arrows, stopsLayer(stops, points, { colour, withNotes })];
    return L.featureGroup(parts, { attribution: CREDIT });
  }

  // Adds a route to any map, in the next colour.
  function addRoute(map, { route, fit }) {
    const count = routeCounts.get(map) ?? 0;
    routeCounts.set(map, count + 1);
    // Near the antimeridian, the map may be looking at the next copy of the world.
    const shift = 360 * Math.round((map.getCenter().lng - route.stops[0].at[1]) / 360);
    const hasPanel = !count && map.getContainer().querySelector(".sr-panel");
    const layer = routeLayer(route, { colour: nthColour(count), shift, withNotes: !hasPanel });
    if (fit) frame(map, layer.getBounds());
    return layer.addTo(map);
  }

  Object.assign(StreetRouter, { addRoute, arrowsLayer, nthColour, routeLayer });
})();

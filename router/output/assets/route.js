// A route's line and stops, from the data of route/result.py.
(() => {
  const { CREDIT, bindTip, frame, nthColour, palette, stopsLayer, toLatLngs, unpack } = StreetRouter;
  const routeCounts = new WeakMap();
  const ARROW_GAP_PX = 110;
  const ARROW_PX = 3.6;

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
      new Arrows(points, { color: palette.paper, weight: 2, className: "sr-arrows" }),
    ]);

  // `shift` is in degrees of longitude. `withNotes` is for a map that has no panel to hold the stops' notes.
  function routeLayer(route, options = {}) {
    const { colour = palette.route, weight = route.weight ?? 6, casing = 3.5, shift = 0 } = options;
    const { withNotes = false, withNames, withBadges } = options;
    const moved = (point) => L.latLng(L.latLng(point).lat, L.latLng(point).lng + shift);
    const points = toLatLngs(unpack(route.line)[0]).map(moved);
    const stops = route.stops.map((stop) => ({ ...stop, at: moved(stop.at), road: moved(stop.road) }));
    const outline = L.polyline(points, { color: palette.paper, weight: weight + casing, interactive: false });
    const line = L.polyline(points, { color: colour, weight, className: "sr-route" });
    bindTip(line, [`${route.duration} · ${route.distance} ${route.travel}`, ...route.notes]);
    [outline, line].forEach(L.stamp); // a group paints in order of id, and the arrows must come last
    const arrows = casing ? [arrowsLayer(points, colour)] : []; // a hairline has no room for them
    const pins = stopsLayer(stops, points, { colour, withNotes, withNames, withBadges });
    return L.featureGroup([outline, line, ...arrows, pins], { attribution: CREDIT });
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

  Object.assign(StreetRouter, { addRoute, arrowsLayer, routeLayer });
})();

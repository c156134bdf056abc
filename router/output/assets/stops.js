// The stops of a route: a badge at each, its name, and a connector from the house to the road.
(() => {
  const { element, palette } = StreetRouter;
  const { CENTRED, beside, boxAround, placeLabels, placeWith, sizeOf } = StreetRouter.labels;
  const MAX_BADGES = 3; // side by side, on one marker
  const MAX_NAMES = 12; // with more stops in view, only the ends are named
  const PX2_PER_MOVED_BADGE = 4500; // with less of the map for each stop, badges on leaders would hide the route
  const MIN_SHOWN_DOUBT_M = 50; // a stop that may be further off than this gets a circle of that radius
  const NAME_GAPS_PX = [21, 30];
  const LEADERS_PX = [12, 24, 38, 54, 72, 92];
  const SPOT_PX = L.point(6, 6);

  // A tour that returns to its start has the same mark at both ends.
  function badge(stops, index) {
    const { mark } = stops[index];
    const role = mark === stops[0].mark ? "sr-start" : index === stops.length - 1 ? "sr-end" : "sr-via";
    return element("span", `sr-badge ${role}`, mark);
  }

  // Stops in one place, such as the two ends of a round trip, share a pin.
  function byPlace(stops) {
    const places = new Map();
    stops.forEach(({ at }, index) => places.set(String(at), [...(places.get(String(at)) ?? []), index]));
    return [...places.values()];
  }

  // A pin is a spot at the stops' place, and the badges and the name that stand on it or near it.
  function pinOf(stops, indices, withNotes) {
    const distinct = (field) => [...new Set(indices.map((index) => stops[index][field]).filter(Boolean))];
    const notes = withNotes ? distinct("note").map((note) => element("small", "", note)) : [];
    const name = element("div", "sr-label", element("span", "", distinct("label").join(" / ")), ...notes);
    const visits = indices.filter((index) => !index || stops[index].mark !== stops[0].mark);
    const shown = visits.length > MAX_BADGES ? visits.slice(0, 1) : visits;
    const more = shown !== visits && element("span", "sr-badge sr-more", `+${visits.length - 1}`);
    const badges = element("div", "sr-badges", ...shown.map((index) => badge(stops, index)), more);
    const leader = element("i", "sr-leader");
    const node = element("div", "", leader, element("i", "sr-spot"), badges, name);
    const icon = L.divIcon({ className: "sr-stop", iconSize: [0, 0], html: node });
    const marker = L.marker(stops[indices[0]].at, { icon, keyboard: false, zIndexOffset: 1000 });
    return { marker, node, leader, badges, name, isEnd: Boolean(badges.querySelector(".sr-start, .sr-end")) };
  }

  // Each badge stands on its spot if there is room, and else beside it on a leader. Among very many stops,
  // those with no room on their spots show when they are hovered or chosen.
  function placeBadges(room, pins) {
    const displaced = pins.filter(({ badges, point }) => !room.place(badges, point, CENTRED));
    const { x, y } = StreetRouter.freeArea(room.map).getSize();
    const mayMove = pins.length * PX2_PER_MOVED_BADGE <= x * y || pins.length <= MAX_NAMES;
    for (const { point } of displaced) room.take(point, SPOT_PX);
    for (const pin of displaced) {
      if (!mayMove && !pin.isEnd) continue;
      const offset = room.placeOnLeader(pin.badges, pin.leader, pin.point, LEADERS_PX);
      if (offset) pin.offset = offset;
    }
  }

  // A name stands beside its badge where it covers none of the route. With no such place, it shows when its
  // stop is hovered or chosen.
  function placeName(room, { name, badges, point, offset }, line, isChosen) {
    const size = sizeOf(name);
    const coversRoute = (tried) => {
      const box = boxAround(point.add(tried), size);
      return line.some((end, index) => index && L.LineUtil.clipSegment(line[index - 1], end, box));
    };
    const widening = L.point(Math.max(badges.offsetWidth - badges.offsetHeight, 0), 0);
    const offsets = beside(size.add(widening), NAME_GAPS_PX).map((each) => {
      // Near the edge of the map, a name slides along to stay whole.
      const { min, max } = boxAround(point.add(offset).add(each), size);
      const slide = Math.max(room.bounds.min.x - min.x + 1, 0) - Math.max(max.x + 1 - room.bounds.max.x, 0);
      return each.add(offset).add([slide, 0]);
    });
    const clear = offsets.filter((tried) => !coversRoute(tried));
    room.place(name, point, isChosen ? [...clear, ...offsets] : clear);
  }

  // The view is fitted before the layers are added, when Leaflet's own circle cannot yet tell its bounds.
  function doubtCircle({ at, doubt_m }, style) {
    const circle = L.circle(at, { ...style, radius: doubt_m, fillOpacity: 0.08, className: "sr-doubt" });
    circle.getBounds = () => L.latLng(at).toBounds(2 * doubt_m);
    return circle;
  }

  // Without `withNames`, a name shows only for the stop that is hovered or chosen. Without `withBadges`, the
  // page draws its own on the stops' spots.
  function stopsLayer(stops, routePoints, { colour, withNotes, withNames = true, withBadges = true }) {
    const dotted = { color: palette.via, weight: 2, dashArray: "1 5", interactive: false };
    const ring = { color: colour, weight: 2.5, radius: 4, fillColor: palette.paper, fillOpacity: 1 };
    const pins = byPlace(stops).map((indices) => pinOf(stops, indices, withNotes));
    const rings = stops.map(({ road }) => L.circleMarker(road, { ...ring, interactive: false }));
    const layer = L.featureGroup([
      ...stops.filter(({ doubt_m }) => doubt_m > MIN_SHOWN_DOUBT_M).map((stop) => doubtCircle(stop, dotted)),
      ...stops.map(({ at, road }) => L.polyline([at, road], { ...dotted, className: "sr-connector" })),
      ...rings,
      ...pins.map(({ marker }) => marker),
    ]);
    let chosen;
    let inView = []; // in the order in which they choose their room

    function badges(room) {
      for (const pin of pins) {
        pin.point = room.pointOf(pin.marker.getLatLng());
        pin.offset = L.point(0, 0);
      }
      const rank = (pin) => (pin === chosen ? 0 : pin.isEnd ? 1 : 2);
      inView = pins.filter(({ point }) => room.isInSight(point)).sort((a, b) => rank(a) - rank(b));
      const isDense = inView.length > MAX_NAMES;
      for (const pin of pins) {
        pin.node.classList.toggle("sr-dense", isDense);
        pin.marker.getElement().classList.toggle("sr-picked", pin === chosen);
        pin.leader.style.width = 0;
        for (const label of [pin.badges, pin.name]) {
          label.classList.add("sr-crowded");
          label.style.translate = "";
        }
      }
      for (const each of rings) each.setStyle({ stroke: !isDense, fill: !isDense });
      if (withBadges) placeBadges(room, inView);
      else for (const pin of inView) room.take(pin.point, sizeOf(pin.badges));
    }

    function names(room) {
      const line = L.LineUtil.simplify(
        routePoints.map((point) => room.pointOf(point)),
        1,
      );
      for (const pin of inView) {
        const isWanted = withNames && (pin.isEnd || inView.length <= MAX_NAMES);
        if (isWanted || pin === chosen) placeName(room, pin, line, pin === chosen);
      }
    }

    function choose({ latlng }) {
      chosen = pins.find(({ marker }) => marker.getLatLng().equals(latlng));
      placeLabels(layer._map);
    }

    for (const { marker } of pins) marker.on("click", () => choose({ latlng: marker.getLatLng() }));
    layer.on("add", ({ target: { _map: map } }) => {
      map.on("sr-stop-chosen", choose);
      layer.once("remove", () => map.off("sr-stop-chosen", choose));
    });
    return placeWith(layer, { badges, names });
  }

  Object.assign(StreetRouter, { badge, stopsLayer });
})();

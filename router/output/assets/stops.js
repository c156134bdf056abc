// The stops of a route: a badge at each, its name, and a connector from the house to the road.
(() => {
  const { element } = StreetRouter;
  const SIDES = ["sr-above", "sr-below"];
  const MOST_BADGES = 3; // side by side, on one marker
  const MOST_NAMES = 12; // with more stops in view, their names would hide the route
  const MIN_SHOWN_DOUBT_M = 50; // a stop that may be further off than this gets a circle of that radius
  const BADGE_GAP_PX = { sparse: 1, dense: 10 };

  // A tour that returns to its start has the same mark at both ends.
  function badge(stops, index) {
    const { mark } = stops[index];
    const role = mark === stops[0].mark ? "sr-start" : index === stops.length - 1 ? "sr-end" : "sr-via";
    return element("span", `sr-badge ${role}`, mark);
  }

  const overlap = (a, b, gap = 0) =>
    a.left < b.right + gap && b.left < a.right + gap && a.top < b.bottom + gap && b.top < a.bottom + gap;

  // Stops in one place, such as the two ends of a round trip, share a marker.
  function byPlace(stops) {
    const places = new Map();
    stops.forEach(({ at }, index) => places.set(String(at), [...(places.get(String(at)) ?? []), index]));
    return [...places.values()];
  }

  function marker(stops, indices, withNotes) {
    const distinct = (field) => [...new Set(indices.map((index) => stops[index][field]).filter(Boolean))];
    const notes = withNotes ? distinct("note").map((note) => element("small", "", note)) : [];
    const label = element("div", "sr-label", element("span", "", distinct("label").join(" / ")), ...notes);
    const visits = indices.filter((index) => !index || stops[index].mark !== stops[0].mark);
    const shown = visits.length > MOST_BADGES ? visits.slice(0, 1) : visits;
    const more = shown !== visits && element("span", "sr-badge sr-more", `+${visits.length - 1}`);
    const badges = element("div", "sr-badges", ...shown.map((index) => badge(stops, index)), more);
    const html = element("div", "", badges, label);
    const icon = L.divIcon({ className: "sr-stop", iconSize: [0, 0], html });
    return L.marker(stops[indices[0]].at, { icon, keyboard: false, riseOnHover: true, zIndexOffset: 1000 });
  }

  // Shrinks to a dot each stop whose badge would touch one before it, and returns the others.
  function thin(nodes, gap) {
    for (const node of nodes) node.classList.remove("sr-dot");
    const boxes = nodes.map((node) => node.querySelector(".sr-badges").getBoundingClientRect());
    const taken = [];
    return nodes.filter((node, index) => {
      const isEnd = node.querySelector(".sr-start, .sr-end");
      const fits = isEnd || !taken.some((other) => overlap(boxes[index], other, gap));
      if (fits) taken.push(boxes[index]);
      else node.classList.add("sr-dot");
      return fits;
    });
  }

  // Puts each name on the side that the route leaves free, inside the window. One that has no room is
  // shown on hover.
  function arrange(map, routePoints, ownLabels) {
    const view = map.getContainer().getBoundingClientRect();
    const boxes = (nodes) => [...nodes].map((node) => node.getBoundingClientRect());
    const others = map.getContainer().querySelectorAll(
      ".sr-stop:not(.sr-dot) .sr-badges, .sr-label:not(.sr-crowded), .leaflet-control-zoom",
    );
    const taken = boxes([...others].filter((node) => !ownLabels.includes(node)));
    const line = routePoints.map((point) => map.latLngToContainerPoint(point).add([view.left, view.top]));
    const covered = (box) => {
      const bounds = L.bounds([box.left, box.top], [box.right, box.bottom]);
      return line.slice(1).reduce((sum, point, i) => {
        const inside = L.LineUtil.clipSegment(line[i], point, bounds);
        return sum + (inside ? inside[0].distanceTo(inside[1]) : 0);
      }, 0);
    };
    for (const label of ownLabels) {
      label.classList.remove("sr-crowded"); // or it has no size
      label.style.marginLeft = 0;
      const { left, right } = label.getBoundingClientRect();
      const nudge = Math.max(0, view.left + 6 - left) - Math.max(0, right + 6 - view.right);
      if (Math.abs(nudge) < (right - left) / 2) label.style.marginLeft = `${nudge}px`;
      const [best] = SIDES.map((side) => {
        label.className = `sr-label ${side}`;
        return { side, box: label.getBoundingClientRect() };
      })
        .filter(({ box }) => !taken.some((other) => overlap(box, other)))
        .sort((a, b) => covered(a.box) - covered(b.box));
      label.className = `sr-label ${best ? best.side : "sr-above sr-crowded"}`;
      if (best) taken.push(best.box);
    }
  }

  // The view is fitted before the layers are added, when Leaflet's own circle cannot yet tell its bounds.
  function doubtCircle({ at, doubt_m }, style) {
    const circle = L.circle(at, { ...style, radius: doubt_m, fillOpacity: 0.08, className: "sr-doubt" });
    circle.getBounds = () => L.latLng(at).toBounds(2 * doubt_m);
    return circle;
  }

  // Without `withNames`, a name shows only for the stop that is hovered or chosen.
  function stopsLayer(stops, routePoints, { colour, withNotes, withNames = true }) {
    const dotted = { color: "#4b5563", weight: 2, dashArray: "1 5", interactive: false };
    const ring = {
      color: colour,
      weight: 2.5,
      radius: 4,
      fillColor: "#fff",
      fillOpacity: 1,
      interactive: false,
    };
    const markers = byPlace(stops).map((indices) => marker(stops, indices, withNotes));
    const rings = stops.map(({ road }) => L.circleMarker(road, ring));
    const layer = L.featureGroup([
      ...stops.filter(({ doubt_m }) => doubt_m > MIN_SHOWN_DOUBT_M).map((stop) => doubtCircle(stop, dotted)),
      ...stops.map(({ at, road }) => L.polyline([at, road], { ...dotted, className: "sr-connector" })),
      ...rings,
      ...markers,
    ]);
    return layer.on("add", ({ target: { _map: map } }) => {
      let chosen;
      const labelOf = (node) => node.querySelector(".sr-label");
      const rank = (node) => (node === chosen ? 0 : node.querySelector(".sr-start, .sr-end") ? 1 : 2);
      const update = () => {
        const nodes = markers.map((each) => each.getElement());
        const view = map.getBounds();
        const inView = new Set(nodes.filter((_, index) => view.contains(markers[index].getLatLng())));
        const isDense = inView.size > MOST_NAMES;
        for (const node of nodes) {
          node.classList.toggle("sr-dense", isDense);
          node.classList.toggle("sr-picked", node === chosen);
          labelOf(node).className = "sr-label sr-above sr-crowded";
        }
        for (const each of rings) each.setStyle({ stroke: !isDense, fill: !isDense });
        nodes.sort((a, b) => rank(a) - rank(b));
        const whole = thin(nodes, isDense ? BADGE_GAP_PX.dense : BADGE_GAP_PX.sparse);
        const hasRoom = (node) => rank(node) < 2 || (!isDense && inView.has(node));
        const named = whole.filter((node) => node === chosen || (withNames && hasRoom(node)));
        arrange(map, routePoints, named.map(labelOf));
      };
      const choose = ({ latlng }) => {
        chosen = markers.find((each) => each.getLatLng().equals(latlng))?.getElement();
        update();
      };
      const events = { moveend: update, "sr-stop-chosen": choose };
      map.on(events);
      for (const each of markers) each.on("click", choose);
      layer.once("remove", () => {
        map.off(events);
        for (const each of markers) each.off("click", choose);
      });
      update();
    });
  }

  Object.assign(StreetRouter, { badge, stopsLayer });
})();

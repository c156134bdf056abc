// The stops of a route: a lettered badge at each, its name, and a connector from the house to the road.
(() => {
  const { element } = StreetRouter;
  const SIDES = ["sr-above", "sr-below"];

  function badge(stops, index) {
    const role = index === 0 ? "sr-start" : index === stops.length - 1 ? "sr-end" : "sr-via";
    return element("span", `sr-badge ${role}`, stops[index].mark);
  }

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
    const badges = element("div", "sr-badges", ...indices.map((index) => badge(stops, index)));
    const html = element("div", "", badges, label);
    const icon = L.divIcon({ className: "sr-stop", iconSize: [0, 0], html });
    return L.marker(stops[indices[0]].at, { icon, keyboard: false, riseOnHover: true, zIndexOffset: 1000 });
  }

  // Puts each name on the side that the route leaves free, inside the window. One that has no room is
  // shown on hover.
  function arrange(map, routePoints, ownLabels) {
    const view = map.getContainer().getBoundingClientRect();
    const boxes = (nodes) => [...nodes].map((node) => node.getBoundingClientRect());
    const others = map.getContainer().querySelectorAll(".sr-badges, .sr-label:not(.sr-crowded)");
    const taken = boxes([...others].filter((node) => !ownLabels.includes(node)));
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const line = routePoints.map((point) => map.latLngToContainerPoint(point).add([view.left, view.top]));
    const covered = (box) => {
      const bounds = L.bounds([box.left, box.top], [box.right, box.bottom]);
      return line.slice(1).reduce((sum, point, i) => {
        const inside = L.LineUtil.clipSegment(line[i], point, bounds);
        return sum + (inside ? inside[0].distanceTo(inside[1]) : 0);
      }, 0);
    };
    for (const label of ownLabels) {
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

  function stopsLayer(stops, routePoints, { colour, withNotes }) {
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
    const layer = L.featureGroup([
      ...stops.map(({ at, road }) => L.polyline([at, road], { ...dotted, className: "sr-connector" })),
      ...stops.map(({ road }) => L.circleMarker(road, ring)),
      ...markers,
    ]);
    return layer.on("add", ({ target: { _map: map } }) => {
      const labels = markers.map((each) => each.getElement().querySelector(".sr-label"));
      const update = () => arrange(map, routePoints, labels);
      map.on("moveend", update);
      layer.once("remove", () => map.off("moveend", update));
      update();
    });
  }

  Object.assign(StreetRouter, { badge, stopsLayer });
})();

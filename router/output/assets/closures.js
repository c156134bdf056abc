// The closed streets of closures.py: barred in red, and named.
(() => {
  const { element, pane, toLatLngs, unpack } = StreetRouter;
  const MOST_LABELS = 5;
  const extent = ({ left, top, right, bottom }) => Math.hypot(right - left, bottom - top);

  StreetRouter.closuresLayer = (map, { word, names, lines }) => {
    const streets = names.map((name) => ({ text: name ? `${word}: ${name}` : word, parts: [] }));
    for (const line of unpack(lines)) streets[line.tag].parts.push(line);
    const style = { pane: pane(map, "sr-closures", 390), lineCap: "butt" }; // under the routes
    const layers = streets.flatMap(({ text, parts }) => {
      const points = parts.map(toLatLngs);
      const line = L.polyline(points, { ...style, color: "#c4161c", weight: 6, className: "sr-closure" });
      const bars = { ...style, color: "#fff", weight: 3, dashArray: "4 6", interactive: false };
      const drawn = [line.bindTooltip(element("b", "", text), { sticky: true }), L.polyline(points, bars)];
      if (streets.length > MOST_LABELS) return drawn;
      const longest = toLatLngs(parts.reduce((a, b) => (extent(b) > extent(a) ? b : a)));
      return [...drawn, StreetRouter.tag(longest[longest.length >> 1], text, "sr-closed")];
    });
    return L.layerGroup(layers);
  };
})();

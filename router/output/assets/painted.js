// What the pages share whose result is too large for a Leaflet object each: one canvas, a key and a tip.
(() => {
  const { CanvasLayer, LINE_ZOOM, addMapTip, boundsOf, element, pane } = StreetRouter;
  const REACH_PX = 12;

  // Returns what the colours mean. Each row has the `style` of a sample, a `name`, and perhaps a `value`.
  function keySection(rows) {
    const nodes = rows.map(({ style, name, value }) => {
      const sample = element("i");
      Object.assign(sample.style, style);
      return element("li", "sr-row", element("span", "", sample, name), element("span", "sr-value", value));
    });
    return nodes.length > 0 && element("ul", "sr-key", ...nodes);
  }

  // Returns a list of one layer that draws nothing and has the bounds of these unpacked lines, or of none.
  function extentOf(lines) {
    const unseen = { stroke: false, fill: false, interactive: false };
    return lines.length ? [L.rectangle(boundsOf(lines), unseen)] : [];
  }

  // `describe(point, reach)` gives the lines of the tip for a pointer there, in the pixels of unpacked lines.
  // Returns the function that opens the tip.
  function addPainted(map, className, paint, describe) {
    const Layer = CanvasLayer.extend({ paint });
    new Layer({ className, pane: pane(map, "sr-painted", 410) }).addTo(map);
    // The backdrop's main roads are orange and its rivers blue, so it steps back.
    for (const name of ["sr-land", "sr-streets"]) map.getPane(name).style.filter = "saturate(0.3)";
    return addMapTip(map, (latlng) =>
      describe(map.project(latlng, LINE_ZOOM), REACH_PX * 2 ** (LINE_ZOOM - map.getZoom())),
    );
  }

  StreetRouter.painted = { addPainted, extentOf, keySection };
})();

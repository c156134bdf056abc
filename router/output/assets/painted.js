// What the pages share whose result is too large for a Leaflet object each: one canvas, a key and a tip.
(() => {
  const { CanvasLayer, LINE_ZOOM, element, pane, toLatLng } = StreetRouter;
  const REACH_PX = 12;

  // A row of the panel's list, with a sample of what is drawn.
  function keyRow(style, name, totals) {
    const sample = element("i", "");
    Object.assign(sample.style, { display: "inline-block", marginRight: "9px", verticalAlign: "middle" }, style);
    return element("li", "", totals && element("span", "sr-time", totals), sample, name);
  }

  // Returns a layer that draws nothing, and has the bounds of these unpacked lines.
  function extentOf(lines) {
    if (!lines.length) return [];
    const [least, most] = [Math.min, Math.max].map((pick) => (side) =>
      lines.reduce((best, line) => pick(best, line[side]), lines[0][side]),
    );
    const corners = [toLatLng(least("left"), least("top")), toLatLng(most("right"), most("bottom"))];
    return [L.rectangle(corners, { stroke: false, fill: false, interactive: false })];
  }

  // `describe(point, reach)` gives the lines of the tip for a pointer there, in the pixels of unpacked lines.
  function addPainted(map, className, paint, describe) {
    const Layer = CanvasLayer.extend({ paint });
    new Layer({ className, pane: pane(map, "sr-painted", 410) }).addTo(map);
    const tip = L.tooltip({ direction: "top", offset: [0, -8] });
    map.on("mousemove click", ({ latlng }) => {
      const lines = describe(map.project(latlng, LINE_ZOOM), REACH_PX * 2 ** (LINE_ZOOM - map.getZoom()));
      if (!lines) return tip.remove();
      const content = element("div", "sr-summary", ...lines.map((line) => line && element("div", "", line)));
      tip.setLatLng(latlng).setContent(content).addTo(map);
    });
    map.on("mouseout", () => tip.remove());
  }

  StreetRouter.painted = { addPainted, extentOf, keyRow };
})();

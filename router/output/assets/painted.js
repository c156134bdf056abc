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

  // Returns the line nearest to a point. Where a street's two directions each have a `side`, 1 for right
  // or -1 for left, that is the one drawn on the point's side.
  function closest(lines, point, reach) {
    let found;
    let least = reach;
    for (const line of lines) {
      const { xy, left, right, top, bottom } = line;
      if (Math.max(left - point.x, point.x - right, top - point.y, point.y - bottom) > reach) continue;
      for (let i = 2; i < xy.length; i += 2) {
        const a = L.point(xy[i - 2], xy[i - 1]);
        const b = L.point(xy[i], xy[i + 1]);
        const isRight = (b.x - a.x) * (point.y - a.y) > (b.y - a.y) * (point.x - a.x);
        const isOtherSide = line.side && isRight !== line.side > 0;
        const apart = L.LineUtil.pointToSegmentDistance(point, a, b) + (isOtherSide ? 0.5 : 0);
        if (apart >= least) continue;
        found = line;
        least = apart;
      }
    }
    return found;
  }

  StreetRouter.painted = { addPainted, closest, extentOf, keySection };
})();

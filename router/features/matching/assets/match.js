// The page of a match, or of many, from the data of result.py.
(() => {
  const { element, fit, notesSection, toLatLngs, unpack } = StreetRouter;
  const { BLUE, DOT, heading, item, list, mark, onScale, show } = StreetRouter.many;
  const [GREY, RED] = ["#30363f", "#d52f2f"];

  // One layer for each band of speed, over a dark one that keeps the light colours in sight.
  function layersOf(lines, { bands, topSpeed, speedUnit }) {
    const layers = [L.polyline(lines.map(toLatLngs), { color: GREY, weight: 8, interactive: false })];
    for (const band of new Set(lines.map(({ tag }) => tag))) {
      const color = band < 0 ? BLUE : onScale(band / (bands - 1));
      const style = { color, weight: 6, className: "sr-route" };
      const layer = L.polyline(lines.filter(({ tag }) => tag === band).map(toLatLngs), style);
      const [from, to] = [band, band + 1].map((each) => Math.round((each * topSpeed) / bands));
      const speed = band === bands - 1 ? `Over ${from} ${speedUnit}` : `${from} to ${to} ${speedUnit}`;
      layers.push(band < 0 ? layer : layer.bindTooltip(element("b", "", speed), { sticky: true }));
    }
    return layers;
  }

  function showMatch(map, data) {
    const shapes = data.items.map(({ lines }) => unpack(lines ?? ""));
    const drawn = shapes.map((lines) => (lines.length ? layersOf(lines, data) : []));
    const items = data.items.map((each, index) =>
      item(each, () => {
        mark(items, index);
        for (const layer of drawn[index]) layer.bringToFront();
        if (drawn[index].length) fit(map, drawn[index][0].getBounds());
      }),
    );
    const renderer = L.canvas({ pane: "shadowPane" });
    map.getPane("shadowPane").style.pointerEvents = "none";
    const dots = (packed, style) =>
      toLatLngs(unpack(packed)[0]).map((at) =>
        L.circleMarker(at, { ...DOT, ...style, renderer, interactive: false }),
      );
    const kept = dots(data.kept, { fillColor: BLUE, radius: 3, weight: 1 });
    const leftOut = dots(data.leftOut, { color: RED, fillColor: "#fff", radius: 4, weight: 2 });
    const ends = ["0", `${data.topSpeed} ${data.speedUnit}`].map((text) => element("span", "", text));
    show(
      map,
      { ...data, avoid: [] },
      [...drawn.flat(), ...(kept.length ? kept : leftOut)],
      heading(data.title, `${data.summary}.${leftOut.length ? " Red rings are left out." : ""}`),
      data.topSpeed ? element("p", "sr-scale", ...ends) : "",
      notesSection(data.notes),
      list(items),
    );
    // A wild fix would spoil the view, so those left out are added once it is set.
    if (kept.length) L.layerGroup(leftOut).addTo(map);
  }

  Object.assign(StreetRouter, { showMatch });
})();

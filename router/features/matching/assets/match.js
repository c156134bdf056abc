// The page of a match, or of many, from the data of result.py. A line's tag is its band of speed, or -1.
(() => {
  const { CanvasLayer, arrowsLayer, bindTip, element, fit, notesSection, onScale, palette, pane } =
    StreetRouter;
  const { setSubject, showPlace, showWhole, toLatLngs, unpack } = StreetRouter;
  const { heading, item, list, mark, scaleBar, show } = StreetRouter.many;
  const { extentOf } = StreetRouter.painted;
  const { stamp } = StreetRouter.dots;
  const FADED = 0.15; // the opacity of the trips that are not chosen
  const FIRST_ROWS = 10;

  // One layer for each band of speed, over a dark one that keeps the light colours in sight.
  function tripLayer({ name }, lines, { bands, topSpeed, speedUnit }) {
    const casing = L.polyline(lines.map(toLatLngs), { color: palette.via, weight: 8, interactive: false });
    const layer = L.featureGroup([casing]);
    for (const band of new Set(lines.map(({ tag }) => tag))) {
      const color = band < 0 ? palette.route : onScale(palette.scales.heat, band / (bands - 1));
      const points = lines.filter(({ tag }) => tag === band).map(toLatLngs);
      const [from, to] = [band, band + 1].map((each) => Math.round((each * topSpeed) / bands));
      const speed = band === bands - 1 ? `Over ${from} ${speedUnit}` : `${from} to ${to} ${speedUnit}`;
      layer.addLayer(
        bindTip(L.polyline(points, { color, weight: 6, className: "sr-route" }), [name, band >= 0 && speed]),
      );
    }
    return layer;
  }

  // Returns the points of each unbroken run of lines.
  function joined(lines) {
    const runs = [];
    for (const points of lines.map(toLatLngs)) {
      if (runs.at(-1)?.at(-1).equals(points[0])) runs.at(-1).push(...points.slice(1));
      else runs.push(points);
    }
    return runs;
  }

  StreetRouter.showMatch = (map, data) => {
    const shapes = data.items.map(({ lines }) => unpack(lines));
    const layers = data.items.map((each, index) => tripLayer(each, shapes[index], data));
    // A fix's tag is the position of its item, or -1.
    const kept = unpack(data.kept);
    const leftOut = unpack(data.leftOut);
    let chosen;
    let arrows;
    const ofChosen = (fixes) => fixes.filter(({ tag }) => chosen === undefined || tag === chosen || tag < 0);

    // Matched fixes lie under the lines, so that they never hide the colours. Those left out lie on top.
    function fixesLayer(fixes, className, zIndex, style) {
      const Layer = CanvasLayer.extend({
        paint: (context, view) => stamp(context, view, ofChosen(fixes), style),
      });
      return new Layer({ className, pane: pane(map, className, zIndex) });
    }
    const fixLayers = [
      fixesLayer(kept, "sr-fixes", 395, { radius: 2, colour: palette.route }),
      fixesLayer(leftOut, "sr-left-out", 410, {
        radius: 4,
        colour: palette.paper,
        rim: palette.end,
        rimWidth: 2,
      }),
    ];

    // Choosing an item fades the others. Choosing it again shows all.
    function choose(index) {
      chosen = chosen === index ? undefined : index;
      mark(items, chosen);
      layers.forEach((layer, each) =>
        layer.setStyle({ opacity: chosen === undefined || each === chosen ? 1 : FADED }),
      );
      for (const layer of fixLayers) layer._update();
      arrows?.remove();
      setSubject(map, shapes[chosen] ?? shapes.flat());
      if (chosen === undefined) return;
      layers[chosen].bringToFront();
      arrows = arrowsLayer(joined(shapes[chosen]), palette.via).addTo(map);
    }

    function reveal(index) {
      choose(index);
      const drawn = chosen === undefined ? [] : shapes[index].length ? shapes[index] : ofChosen(leftOut);
      if (drawn.length) fit(map, StreetRouter.boundsOf(drawn));
      else showWhole(map);
    }

    const items = data.items.map((each, index) => item(each, () => reveal(index)));
    layers.forEach((layer, index) =>
      layer.on("click", () => {
        if (chosen !== index) choose(index);
        items[index].scrollIntoView({ block: "nearest" });
      }),
    );
    const gaps = data.gaps.rows.map((gap) => item(gap, gap.at && (() => showPlace(map, gap.at))));
    const rings = leftOut.length ? " Red rings are left out." : "";
    show(
      map,
      data,
      // A wild fix would spoil the view, so those left out count only if there are no others.
      [...layers, ...extentOf(kept.length ? kept : leftOut)],
      heading(data.title, `${data.summary}.${rings}`),
      data.topSpeed > 0 && scaleBar(palette.scales.heat, "0", `${data.topSpeed} ${data.speedUnit}`),
      data.note && element("p", "sr-stop-note", data.note),
      notesSection(data.notes),
      list(items, { title: data.itemsTitle }),
      list(gaps, { title: data.gaps.heading, total: data.gaps.total, shown: FIRST_ROWS }),
      list(
        data.failures.map((failure) => item(failure)),
        { title: "Not matched" },
      ),
    );
    setSubject(map, shapes.flat());
    for (const layer of fixLayers) layer.addTo(map);
  };
})();

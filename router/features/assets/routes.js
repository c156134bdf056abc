// The page of many routes, from the data of batch.py.
(() => {
  const { arrowsLayer, bindTip, fit, notesSection, palette, toLatLngs, unpack } = StreetRouter;
  const { DOT, counted, heading, item, list, mark, show } = StreetRouter.many;
  const FIRST_FAILURES = 3; // more would push the routes' own list out of sight
  const MAX_AVOIDED = 200; // keeping street names off more routes than this would slow each pan

  function showRoutes(map, data) {
    const { trips } = data;
    const usual = { color: palette.route, weight: 4, opacity: 0.6, className: "sr-route" };
    const shapes = trips.map(() => null);
    for (const shape of unpack(data.lines)) shapes[shape.tag] = shape;
    const lines = shapes.map((shape) => shape && L.polyline(toLatLngs(shape), usual));
    const found = lines.filter(Boolean);
    // An end is the larger, so that it shows around another trip's start.
    const dot = (at, style) => L.circleMarker(at, { ...DOT, ...style, interactive: false });
    const ends = lines.map(
      (line) => line && dot(line.getLatLngs().at(-1), { fillColor: palette.end, radius: 6.5 }),
    );
    const starts = lines.map(
      (line) => line && dot(line.getLatLngs()[0], { fillColor: palette.start, radius: 4.5 }),
    );
    const reveal = (index) => {
      choose(index);
      fit(map, lines[index].getBounds());
    };
    const items = trips.map((trip, index) => item(trip, () => reveal(index)));
    let arrows;
    function choose(index) {
      for (const line of found) line.setStyle(usual);
      lines[index].setStyle({ color: palette.chosen, weight: 6, opacity: 1 });
      for (const layers of [lines, ends, starts]) layers[index].bringToFront();
      arrows?.remove();
      arrows = arrowsLayer(lines[index].getLatLngs(), palette.chosen).addTo(map);
      mark(items, index);
      StreetRouter.setSubject(map, [shapes[index]]);
    }
    lines.forEach((line, index) => {
      const { name, totals } = trips[index];
      if (!line) return;
      bindTip(line, [name, totals]).on("click", () => {
        choose(index);
        items[index].scrollIntoView({ block: "nearest" });
      });
    });
    const failed = items.filter((_, index) => !lines[index]);
    const failures = failed.length ? `${failed.length.toLocaleString("en")} failed. ` : "";
    show(
      map,
      { ...data, avoid: found.length > MAX_AVOIDED ? [] : shapes.filter(Boolean) },
      [...found, ...ends, ...starts].filter(Boolean),
      heading(counted(trips.length, "trip"), `${failures}Routes ${data.travel} run from green to red.`),
      notesSection(data.notes),
      list(failed, { title: "Failed", shown: FIRST_FAILURES, printsAll: true }),
      list(
        items.filter((_, index) => lines[index]),
        { title: failed.length ? "Found" : "" },
      ),
    );
  }

  Object.assign(StreetRouter, { showRoutes });
})();

// The page of many routes, from the data of page.py.
(() => {
  const { arrowsLayer, element, fit, notesSection, toLatLngs, unpack } = StreetRouter;
  const { BLUE, DOT, counted, heading, item, list, mark, show } = StreetRouter.many;
  const [ORANGE, GREEN, RED] = ["#e0590b", "#13834b", "#d52f2f"];
  const MOST_AVOIDED = 200; // keeping street names off more routes than this would slow each pan

  function showRoutes(map, data) {
    const { trips } = data;
    const usual = { color: BLUE, weight: 4, opacity: 0.6, className: "sr-route" };
    const shapes = trips.map(({ line }) => line && unpack(line)[0]);
    const lines = shapes.map((shape) => shape && L.polyline(toLatLngs(shape), usual));
    const found = lines.filter(Boolean);
    // An end is the larger, so that it shows around another trip's start.
    const dot = (at, style) => L.circleMarker(at, { ...DOT, ...style, interactive: false });
    const ends = lines.map((line) => line && dot(line.getLatLngs().at(-1), { fillColor: RED, radius: 6.5 }));
    const starts = lines.map((line) => line && dot(line.getLatLngs()[0], { fillColor: GREEN, radius: 4.5 }));
    const reveal = (index) => {
      choose(index);
      fit(map, lines[index].getBounds());
    };
    const items = trips.map((trip, index) => item(trip, () => reveal(index)));
    let arrows;
    function choose(index) {
      for (const line of found) line.setStyle(usual);
      lines[index].setStyle({ color: ORANGE, weight: 6, opacity: 1 });
      for (const layers of [lines, ends, starts]) layers[index].bringToFront();
      arrows?.remove();
      arrows = arrowsLayer(lines[index].getLatLngs(), ORANGE).addTo(map);
      mark(items, index);
    }
    lines.forEach((line, index) => {
      const { name, totals } = trips[index];
      if (!line) return;
      line.bindTooltip(() => element("div", "sr-summary", `${name}: ${totals}`), { sticky: true });
      line.on("click", () => choose(index));
    });
    const failed = items.filter((_, index) => !lines[index]);
    const failures = failed.length ? `${failed.length.toLocaleString("en")} failed. ` : "";
    show(
      map,
      { ...data, avoid: found.length > MOST_AVOIDED ? [] : shapes.filter(Boolean) },
      [...found, ...ends, ...starts].filter(Boolean),
      heading(counted(trips.length, "trip"), `${failures}Routes ${data.travel} run from green to red.`),
      notesSection(data.notes),
      list([...failed, ...items.filter((_, index) => lines[index])]),
    );
  }

  Object.assign(StreetRouter, { showRoutes });
})();

// The page of many dots in bands of colour, for places and for access. A dot's tag is its band.
(() => {
  const { notesSection, unpack } = StreetRouter;
  const { heading, item, list, show } = StreetRouter.many;
  const { addPainted, extentOf, keyRow } = StreetRouter.painted;
  const FEW = 1000;
  const INK = "#111418";

  const time = (seconds) => (seconds < 0 ? "no route" : `${(seconds / 60).toFixed(1)} min`);

  // Dots that would lie on one another are drawn once, and small ones as squares, which is far quicker.
  function stamp(context, view, dots, radius, colour, rim, rimWidth) {
    const step = Math.max(1, Math.floor(radius / 1.5));
    const [columns, rows] = [Math.ceil(view.size.x / step), Math.ceil(view.size.y / step)];
    const taken = new Uint8Array(columns * rows);
    Object.assign(context, { fillStyle: colour, strokeStyle: rim, lineWidth: rimWidth });
    for (const { left, top } of dots) {
      const [x, y] = [left * view.scale - view.origin.x, top * view.scale - view.origin.y];
      const [column, row] = [Math.floor(x / step), Math.floor(y / step)];
      if (column < 0 || column >= columns || row < 0 || row >= rows || taken[row * columns + column]) continue;
      taken[row * columns + column] = 1;
      if (radius < 3 && !rimWidth) {
        context.fillRect(Math.round(x) - 1, Math.round(y) - 1, 3, 3);
        continue;
      }
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
      if (rimWidth) context.stroke();
    }
  }

  function closest(dots, { x, y }, reach) {
    let [found, least] = [-1, reach * reach];
    dots.forEach(({ left, top }, index) => {
      const square = (left - x) ** 2 + (top - y) ** 2;
      if (square < least) [found, least] = [index, square];
    });
    return found;
  }

  function showDots(map, data) {
    const { legend, names, seconds, before, siteNames } = data;
    const [dots, sites] = [unpack(data.dots), unpack(data.sites ?? "")];
    const bands = legend.map((_, band) => dots.filter(({ tag }) => tag === band));

    function paint(context, view) {
      const radius = dots.length <= FEW ? 5.5 : Math.min(1.1 * (view.zoom - 12.5), 6);
      bands.forEach((band, i) => stamp(context, view, band, radius, legend[i].colour, "#fff", +(radius > 4)));
      stamp(context, view, sites, sites.length > 200 && view.zoom < 15 ? 2.5 : 4.5, "#fff", INK, 2);
    }

    function describe(point, reach) {
      const site = closest(sites, point, reach / 2);
      if (site >= 0) return [siteNames[sites[site].tag]];
      const at = closest(dots, point, reach);
      if (at < 0 || !seconds) return at >= 0 && [names[at]];
      return [
        names[at],
        seconds[at] < 0 ? "No route" : `${time(seconds[at])}: ${siteNames[data.nearest[at]]}`,
        before && `Before: ${time(before[at])}`,
        `Within ${data.minutes} min: ${data.within[at].toLocaleString("en")}`,
      ];
    }

    const dot = { width: "12px", height: "12px", borderRadius: "50%", boxSizing: "border-box" };
    const key = legend
      .filter(({ totals }) => totals)
      .map(({ name, colour, totals }) => keyRow({ ...dot, background: colour }, name, totals));
    if (sites.length) {
      key.push(keyRow({ ...dot, border: `2px solid ${INK}` }, "Destinations", sites.length.toLocaleString("en")));
    }
    show(
      map,
      data,
      extentOf(dots.length <= FEW && sites.length <= FEW ? [...dots, ...sites] : dots),
      heading(data.title, data.way ? `${data.way}, ${data.travel}. ${data.summary}` : data.summary),
      notesSection(data.notes),
      key.length > 0 && list([...key, ...data.failures.map((failure) => item(failure))]),
    );
    addPainted(map, "sr-dots", paint, describe);
  }

  Object.assign(StreetRouter, { showDots });
})();

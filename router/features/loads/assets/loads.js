// The page of loads, from the data of page.py. A line's tag is twice its name's number, plus 1 to keep left.
(() => {
  const { element, fit, notesSection, stroke, toLatLngs, unpack } = StreetRouter;
  const { heading, item, list, show, subheading } = StreetRouter.many;
  const { addPainted, extentOf, keyRow } = StreetRouter.painted;
  const [BLUE_HUE, ORANGE_HUE] = [212, 17];
  const MANY = 5000; // among more lines than this the thin ones are pale, or they would merge into one blot
  const [WIDEST_PX, THINNEST_PX] = [7, 0.75];
  const LINES_PER_PATH = 100; // browsers are slow to stroke a very long path

  const number = (amount) => amount.toLocaleString("en", { maximumSignificantDigits: 7 });

  // Adds a line that is moved to its right, or by a negative distance to its left.
  function addBeside(path, { xy }, { scale, origin }, distance) {
    for (let i = 0; i < xy.length; i += 2) {
      const [behind, ahead] = [Math.max(i - 2, 0), Math.min(i + 2, xy.length - 2)];
      const [dx, dy] = [xy[ahead] - xy[behind], xy[ahead + 1] - xy[behind + 1]];
      const share = distance / (Math.hypot(dx, dy) || 1);
      const [x, y] = [xy[i] * scale - origin.x - dy * share, xy[i + 1] * scale - origin.y + dx * share];
      if (i) path.lineTo(x, y);
      else path.moveTo(x, y);
    }
  }

  // Returns the line nearest to a point. Of a street's two directions, that is the one drawn on its side.
  function closest(lines, point, reach) {
    let [found, least] = [undefined, reach];
    for (const line of lines) {
      const { xy, left, right, top, bottom } = line;
      if (Math.max(left - point.x, point.x - right, top - point.y, point.y - bottom) > reach) continue;
      for (let i = 2; i < xy.length; i += 2) {
        const [a, b] = [L.point(xy[i - 2], xy[i - 1]), L.point(xy[i], xy[i + 1])];
        const isRight = (b.x - a.x) * (point.y - a.y) > (b.y - a.y) * (point.x - a.x);
        const apart = L.LineUtil.pointToSegmentDistance(point, a, b) + (isRight === line.side > 0 ? 0 : 0.5);
        if (apart < least) [found, least] = [line, apart];
      }
    }
    return found;
  }

  function showLoads(map, data) {
    const { loads, before, names } = data;
    const lines = unpack(data.lines);
    const most = loads.reduce((a, b) => Math.max(a, Math.abs(b)), 0);
    // By the square root, so that the many small amounts show beside the few large ones.
    const widthOf = (load) =>
      Math.max(THINNEST_PX, Math.round(4 * WIDEST_PX * Math.sqrt(Math.abs(load) / most)) / 4);
    const palest = lines.length > MANY ? 86 : 55;
    function colourOf(sign, width) {
      const lightness = palest - (palest - 34) * Math.sqrt((width - THINNEST_PX) / (WIDEST_PX - THINNEST_PX));
      return `hsl(${before && sign > 0 ? ORANGE_HUE : BLUE_HUE} 80% ${lightness}%)`;
    }
    const styles = new Map();
    lines.forEach((line, index) => {
      Object.assign(line, { index, side: line.tag % 2 ? -1 : 1 });
      const signedWidth = Math.sign(loads[index]) * widthOf(loads[index]);
      if (!styles.has(signedWidth)) styles.set(signedWidth, []);
      styles.get(signedWidth).push(line);
    });
    const thinFirst = [...styles].sort(([a], [b]) => Math.abs(a) - Math.abs(b));

    function paint(context, view) {
      for (const [signedWidth, alike] of thinFirst) {
        const [width, paths] = [Math.abs(signedWidth), []];
        view.visible(alike).forEach((line, index) => {
          if (index % LINES_PER_PATH === 0) paths.push(new Path2D());
          addBeside(paths.at(-1), line, view, line.side * (width / 2 + 0.4));
        });
        stroke(context, paths, colourOf(signedWidth, width), width);
      }
    }

    function describe(point, reach) {
      const line = closest(lines, point, reach);
      if (!line) return null;
      const [load, was] = [loads[line.index], before?.[line.index]];
      const amount = before ? `${load > 0 ? "+" : ""}${number(load)}, from ${number(was)}` : number(load);
      return [names[line.tag >> 1], `This direction: ${amount}`];
    }

    const sample = (load, width = widthOf(load)) => ({
      width: "28px",
      height: `${width}px`,
      background: colourOf(load, width),
    });
    const tenth = Number((most / 10).toPrecision(1));
    const amounts = before ? [most, tenth, -tenth, -most] : [most, tenth];
    const key = amounts.map((load) =>
      keyRow(sample(load), number(Math.abs(load)) + (before ? (load > 0 ? " more" : " less") : "")),
    );
    const busiest = data.busiest.map(({ name, totals, line }) => {
      const row = item({ name }, () => fit(map, L.latLngBounds(toLatLngs(lines[line]))));
      row.firstChild.style.maxWidth = "75%";
      row.prepend(element("span", "sr-time", totals));
      return row;
    });
    const title = subheading(before ? "Greatest changes" : "Busiest streets");
    show(
      map,
      data,
      extentOf(lines),
      heading(data.title, `${data.summary} Trips go ${data.travel}; each direction is drawn on its own side.`),
      notesSection(data.notes),
      lines.length > 0 && list([...key, ...(busiest.length ? [title] : []), ...busiest]),
    );
    // The backdrop's main roads are orange and its rivers blue, so it steps back.
    for (const name of ["sr-land", "sr-streets"]) map.getPane(name).style.filter = "saturate(0.3)";
    addPainted(map, "sr-loads", paint, describe);
  }

  Object.assign(StreetRouter, { showLoads });
})();

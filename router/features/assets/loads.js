// The page of loads, from the data of loads.py. A line's tag is twice its name's number, plus 1 to keep left.
(() => {
  const { onScale, palette, setSubject, showPlace, stroke, toLatLngs, unpack } = StreetRouter;
  const { briefNotes, heading, item, list, show } = StreetRouter.many;
  const { addPainted, closest, extentOf, keySection } = StreetRouter.painted;
  const MANY_LINES = 5000; // among more than this the thin ones are pale, or they would merge into one blot
  const WIDEST_PX = 7;
  const THINNEST_PX = 0.75;
  const LINES_PER_PATH = 100; // browsers are slow to stroke a very long path
  const FIRST_ROWS = 10;

  const number = (amount) => amount.toLocaleString("en", { maximumSignificantDigits: 7 });

  // Adds a line that is moved to its right, or by a negative distance to its left.
  function addBeside(path, { xy }, { scale, origin }, distance) {
    for (let i = 0; i < xy.length; i += 2) {
      const behind = Math.max(i - 2, 0);
      const ahead = Math.min(i + 2, xy.length - 2);
      const dx = xy[ahead] - xy[behind];
      const dy = xy[ahead + 1] - xy[behind + 1];
      const share = distance / (Math.hypot(dx, dy) || 1);
      const x = xy[i] * scale - origin.x - dy * share;
      const y = xy[i + 1] * scale - origin.y + dx * share;
      if (i) path.lineTo(x, y);
      else path.moveTo(x, y);
    }
  }

  StreetRouter.showLoads = (map, data) => {
    const { loads, before, names, headings, headingNames, opposites } = data;
    const lines = unpack(data.lines);
    const most = loads.reduce((a, b) => Math.max(a, Math.abs(b)), 0);
    // By the square root, so that the many small amounts show beside the few large ones.
    const widthOf = (load) =>
      Math.max(THINNEST_PX, Math.round(4 * WIDEST_PX * Math.sqrt(Math.abs(load) / most)) / 4);

    function colourOf(sign, width) {
      const scale = before && sign > 0 ? palette.scales.orange : palette.scales.blue;
      const share = Math.sqrt((width - THINNEST_PX) / (WIDEST_PX - THINNEST_PX));
      return onScale(scale, lines.length > MANY_LINES ? 0.8 * share : 0.3 + 0.5 * share);
    }

    const linesByWidth = new Map(); // a width is negative for a fall
    lines.forEach((line, index) => {
      Object.assign(line, { index, side: line.tag % 2 ? -1 : 1 });
      const signedWidth = Math.sign(loads[index]) * widthOf(loads[index]);
      if (!linesByWidth.has(signedWidth)) linesByWidth.set(signedWidth, []);
      linesByWidth.get(signedWidth).push(line);
    });
    const thinFirst = [...linesByWidth].sort(([a], [b]) => Math.abs(a) - Math.abs(b));

    function paint(context, view) {
      for (const [signedWidth, alike] of thinFirst) {
        const width = Math.abs(signedWidth);
        const paths = [];
        view.visible(alike).forEach((line, index) => {
          if (index % LINES_PER_PATH === 0) paths.push(new Path2D());
          addBeside(paths.at(-1), line, view, line.side * (width / 2 + 0.4));
        });
        stroke(context, paths, colourOf(signedWidth, width), width);
      }
    }

    function directionText(index) {
      const load = loads[index];
      const amount = before
        ? `${load > 0 ? "+" : ""}${number(load)}, from ${number(before[index])}`
        : number(load);
      return `${headingNames[headings[index]]}: ${amount}`;
    }

    function streetLines({ tag, index }) {
      const opposite = opposites[index];
      return [
        names[tag >> 1] || "Unnamed way",
        directionText(index),
        opposite >= 0 && directionText(opposite),
      ];
    }

    function describe(point, reach) {
      const line = closest(lines, point, reach);
      return line && streetLines(line);
    }

    function reveal(line) {
      const middle = L.LineUtil.polylineCenter(toLatLngs(line), map.options.crs);
      showPlace(map, middle);
      openTip(middle, streetLines(line));
    }

    function keyRow(load) {
      const width = widthOf(load);
      const style = { width: "28px", height: `${width}px`, background: colourOf(load, width) };
      const direction = load > 0 ? " more" : " less";
      return {
        style: { ...style, verticalAlign: "middle" },
        name: number(Math.abs(load)) + (before ? direction : ""),
      };
    }

    function section({ heading: title, rows, total }) {
      const items = rows.map((row) => item(row, () => reveal(lines[row.line])));
      return list(items, { title, total, shown: FIRST_ROWS });
    }

    const tenth = Number((most / 10).toPrecision(1));
    const samples = before ? [most, tenth, -tenth, -most] : [most, tenth];
    show(
      map,
      data,
      extentOf(lines),
      heading(
        data.title,
        `${data.summary} Trips go ${data.travel}. A load is for one direction, and is drawn on its side.`,
      ),
      lines.length > 0 && keySection(samples.map(keyRow)),
      briefNotes(data),
      ...data.lists.map(section),
    );
    setSubject(map, lines);
    const openTip = addPainted(map, "sr-loads", paint, describe);
  };
})();

// The page of features/streets.py. A line's tag is its name's number × the count of values + its value's.
(() => {
  const { notesSection, nthColour, onScale, palette, setSubject, stroke, unpack } = StreetRouter;
  const { heading, show } = StreetRouter.many;
  const { addPainted, closest, extentOf, keySection } = StreetRouter.painted;
  const LINES_PER_PATH = 100; // browsers are slow to stroke a very long path
  const STRAY_SHARE = 0.005; // The view leaves out this share of the lines on each side, such as a far ferry.

  function pathsOf(lines, { scale, origin }) {
    const paths = [];
    lines.forEach(({ xy }, index) => {
      if (index % LINES_PER_PATH === 0) paths.push(new Path2D());
      for (let i = 0; i < xy.length; i += 2) {
        paths.at(-1)[i ? "lineTo" : "moveTo"](xy[i] * scale - origin.x, xy[i + 1] * scale - origin.y);
      }
    });
    return paths;
  }

  function withoutStrays(lines) {
    const strays = Math.floor(STRAY_SHARE * lines.length);
    const [xs, ys] = ["left", "top"].map((side) => Float64Array.from(lines, (line) => line[side]).sort());
    const isAmong = (sorted, value) => value >= sorted[strays] && value <= sorted.at(-1 - strays);
    return lines.filter(({ left, top }) => isAmong(xs, left) && isAmong(ys, top));
  }

  StreetRouter.showEdges = (map, data) => {
    const { coloured, isRising, key, lengthsKm, names, values } = data;
    const lines = unpack(data.lines);
    const valueOf = (line) => line.tag % values.length;
    const rising = [palette.faint, ...palette.scales.heat.slice(1)];
    const groups = coloured.map((value, index) => ({
      name: values[value],
      colour: isRising ? onScale(rising, index / (coloured.length - 1 || 1)) : nthColour(index),
      km: lengthsKm[value],
      lines: [],
    }));
    const otherKm = lengthsKm.reduce((sum, km, value) => sum + (coloured.includes(value) ? 0 : km), 0);
    const other = { name: "other", colour: palette.faint, km: otherKm, lines: [] };
    for (const line of lines) (groups[coloured.indexOf(valueOf(line))] ?? other).lines.push(line);
    if (other.lines.length) groups.push(other);

    function paint(context, view) {
      const width = Math.min(Math.max(view.zoom - 12, 1), 4);
      for (const group of groups) stroke(context, pathsOf(view.visible(group.lines), view), group.colour, width);
    }

    function describe(point, reach) {
      const line = closest(lines, point, reach);
      return line && [names[Math.floor(line.tag / values.length)], `${key}: ${values[valueOf(line)]}`];
    }

    const rows = groups.map(({ name, colour, km }) => ({
      name,
      style: { width: "28px", height: "4px", background: colour, verticalAlign: "middle" },
      value: `${km.toLocaleString("en", { maximumFractionDigits: 1 })} km`,
    }));
    const panel = [heading(data.title, data.summary), keySection(rows), notesSection(data.notes)];
    show(map, data, extentOf(withoutStrays(lines)), ...panel);
    setSubject(map, lines);
    addPainted(map, "sr-edges", paint, describe);
  };
})();

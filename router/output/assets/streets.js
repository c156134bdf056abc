// The streets of backdrop.py, styled by kind.
(() => {
  const { CanvasLayer, palette, pane, stroke, unpack } = StreetRouter;
  const [TUNNEL, GROUND, BRIDGE] = [0, 1, 2];
  const LEVELS = 3;
  const WIDTH_ZOOMS = [10, 13, 15, 17, 19];
  const LEAST_CASED_PX = 2.2; // a narrower street is one plain line, in its `thin` colour
  const WIDEST_THIN_PX = 1.3; // or minor streets would look heavier than the cased ones beside them

  // `widths` are pixels at WIDTH_ZOOMS; `from` and `named` are the zooms at which it and its name appear.
  const { streets } = palette;
  const STYLES = {
    path: { ...streets.path, dash: [4, 2], widths: [0.3, 0.5, 0.8, 1.4, 2.1], from: 13.5, named: 17 },
    cycleway: { ...streets.cycleway, dash: [5, 2], widths: [0.3, 0.6, 1, 1.5, 2.1], from: 12.5, named: 17 },
    track: { ...streets.track, dash: [6, 3], widths: [0.3, 0.5, 0.9, 1.4, 2.1], from: 12.5, named: 16.5 },
    service: { ...streets.service, widths: [0.3, 0.5, 1.2, 4, 10], from: 13, named: 17 },
    street: { ...streets.street, widths: [0.4, 0.9, 3.4, 10, 24], from: 0, named: 14.75 },
    ferry: { ...streets.ferry, dash: [7, 5], widths: [1, 1.2, 1.5, 2, 2.1], from: 0, named: 11 },
    link: { ...streets.motorway, widths: [0.5, 1.2, 3.2, 8, 20], from: 0, named: 17 },
    tertiary: { ...streets.tertiary, widths: [0.6, 1.8, 5, 12, 28], from: 0, named: 14 },
    secondary: { ...streets.secondary, widths: [0.8, 2.6, 5.6, 13, 30], from: 0, named: 13 },
    primary: { ...streets.primary, widths: [1.1, 3, 6.2, 14, 32], from: 0, named: 12 },
    motorway: { ...streets.motorway, widths: [1.5, 3.4, 6.2, 14, 32], from: 0, named: 11 },
  };

  function widthAt({ widths }, zoom) {
    const above = WIDTH_ZOOMS.findIndex((stop) => stop > zoom);
    if (above <= 0) return widths.at(above);
    const share = (zoom - WIDTH_ZOOMS[above - 1]) / (WIDTH_ZOOMS[above] - WIDTH_ZOOMS[above - 1]);
    return widths[above - 1] * (widths[above] / widths[above - 1]) ** share;
  }

  // Returns the kinds of street, least first, each with its style and its lines on each level.
  StreetRouter.readStreets = (data) => {
    const kinds = data.kinds.map((kind) => ({ style: STYLES[kind], levels: [[], [], []] }));
    for (const line of unpack(data.lines)) {
      const rest = Math.floor(line.tag / kinds.length);
      line.name = data.names[Math.floor(rest / LEVELS)];
      kinds[line.tag % kinds.length].levels[rest % LEVELS].push(line);
    }
    return kinds;
  };

  StreetRouter.StreetLayer = CanvasLayer.extend({
    options: { className: "sr-streets", attribution: StreetRouter.CREDIT },

    initialize(kinds, options) {
      CanvasLayer.prototype.initialize.call(this, options);
      this.kinds = kinds;
    },

    beforeAdd(map) {
      this.options.pane = pane(map, "sr-streets", 150); // under any tiles
    },

    paint(context, view) {
      const kinds = this.kinds.filter(({ style }) => view.zoom >= style.from);
      // From afar a bridge is only a short piece of its road, and a level of its own would break that up.
      const passes = view.zoom < 15 ? [[TUNNEL], [GROUND, BRIDGE]] : [[TUNNEL], [GROUND], [BRIDGE]];
      for (const pass of passes) {
        const strokes = kinds.map(({ style, levels }) => {
          const width = widthAt(style, view.zoom);
          const paths = view.paths(pass.flatMap((level) => levels[level]));
          return { ...style, width, paths, cased: style.fill && width >= LEAST_CASED_PX };
        });
        paintLevel(context, strokes, pass[0]);
      }
    },
  });

  // All casings go under all fills, so that streets flow into each other at junctions.
  function paintLevel(context, strokes, level) {
    context.globalAlpha = level === TUNNEL ? 0.5 : 1;
    for (const { paths, thin, width, dash, fill } of strokes.filter(({ cased }) => !cased)) {
      stroke(context, paths, thin, fill ? Math.min(width, WIDEST_THIN_PX) : width, { dash, cap: "butt" });
    }
    const cased = strokes.filter(({ cased }) => cased);
    const edge = { dash: level === TUNNEL ? [4, 3] : [], cap: level === GROUND ? "round" : "butt" };
    for (const { paths, casing, width } of cased) {
      stroke(context, paths, casing, width + (level === BRIDGE ? 3 : 1.6), edge);
    }
    for (const { paths, fill, width } of cased) stroke(context, paths, fill, width);
  }
})();

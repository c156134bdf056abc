// The sheets of land from backdrop.py: water, parks, woods and railways.
(() => {
  const { CanvasLayer, palette, pane, stroke, unpack } = StreetRouter;
  const { land } = palette;

  // In the order of painting. A line's `width` is in pixels at zoom 15; `from` is the first zoom with it.
  const STYLES = {
    beyond: { fill: land.beyond },
    park: { fill: land.park },
    wood: { fill: land.wood },
    beach: { fill: land.beach },
    sea: { fill: land.water },
    water: { fill: land.water },
    stream: { colour: land.water, width: 1.2, from: 13.5 },
    river: { colour: land.water, width: 4, from: 8 },
    siding: { colour: land.siding, width: 0.8, from: 13.5 },
    railway: { colour: land.railway, width: 2.2, from: 8, dashedFrom: 14 },
  };

  // Returns the sheets, coarsest first, each with its boxes and its lines by kind.
  StreetRouter.readLand = ({ kinds, sheets }) =>
    sheets.map(({ unit, boxes, blocks }) => {
      const lines = Object.fromEntries(kinds.map((kind) => [kind, []]));
      for (const [shift, text] of blocks) {
        const [packed, ...names] = text.split("\n");
        for (const { tag, xy, left, top, right, bottom } of unpack(packed)) {
          lines[kinds[tag % kinds.length]].push({
            name: names[Math.floor(tag / kinds.length)],
            xy: xy.map((value, i) => value * unit + (i % 2 ? 0 : shift)),
            left: left * unit + shift,
            top: top * unit,
            right: right * unit + shift,
            bottom: bottom * unit,
          });
        }
      }
      return { boxes, lines };
    });

  StreetRouter.LandLayer = CanvasLayer.extend({
    options: { className: "sr-land" },

    initialize(sheets, options) {
      CanvasLayer.prototype.initialize.call(this, options);
      this.sheets = sheets;
    },

    beforeAdd(map) {
      this.options.pane = pane(map, "sr-land", 140);
    },

    // A finer sheet takes the place of the coarser ones within its boxes.
    paint(context, view) {
      for (const { boxes, lines } of this.sheets) {
        context.save();
        context.beginPath();
        for (const box of boxes) {
          const [min, max] = view.points({ xy: box }).map((corner) => corner.round());
          context.rect(min.x, min.y, max.x - min.x, max.y - min.y);
        }
        context.clip();
        context.clearRect(0, 0, view.size.x, view.size.y);
        for (const [kind, style] of Object.entries(STYLES)) {
          (style.fill ? paintAreas : paintLines)(context, view, lines[kind], style);
        }
        context.restore();
      }
    },
  });

  // One path holds all the rings, so that holes stay open and the pieces of one area show no seam.
  function paintAreas(context, view, rings, { fill }) {
    const reach = L.bounds([-1, -1], view.size.add([1, 1]));
    context.beginPath();
    for (const ring of view.visible(rings)) {
      // A canvas loses precision on points that lie millions of pixels away.
      const points = L.PolyUtil.clipPolygon(view.points(ring), reach);
      points.forEach(({ x, y }, i) => (i ? context.lineTo(x, y) : context.moveTo(x, y)));
    }
    context.fillStyle = fill;
    context.fill();
  }

  function paintLines(context, view, lines, { colour, width, from, dashedFrom = Infinity }) {
    if (view.zoom < from) return;
    const paths = view.paths(lines);
    const wide = Math.max(0.7, width * 1.3 ** (Math.min(view.zoom, 17) - 15));
    stroke(context, paths, colour, wide);
    if (view.zoom >= dashedFrom)
      stroke(context, paths, palette.paper, wide * 0.45, { dash: [7, 7], cap: "butt" });
  }
})();

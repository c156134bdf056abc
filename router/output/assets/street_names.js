// The names of places, and of streets along straight stretches. A name is drawn whole rather than letter by
// letter round a bend, which would break scripts whose letters join.
(() => {
  const { CanvasLayer, palette, pane } = StreetRouter;
  const CELL_PX = 6;
  const STEP_PX = 24; // between the places tried along a street
  const REPEAT_PX = 320; // between two labels of one name
  const MAX_BEND_PX = 3.5;
  const BESIDE_PX = 17; // a name moves this far aside where the route covers its street
  const PLACED_LABELS = ":is(.sr-label, .sr-badges, .sr-tag span):not(.sr-crowded)";
  const PLACE_MARGIN_PX = 12;
  const PLACE_SHIFTS_PX = [0, -18, 18, -34, 34]; // up or down, to keep clear of the route

  // Each kind of place, in the order in which they choose their room, and the zooms that show it.
  const PLACES = {
    city: { font: "600 16px", colour: palette.land.townName, from: 0, to: 15 },
    town: { font: "600 13px", colour: palette.land.townName, from: 8.5, to: 16 },
    suburb: { font: "500 13px", colour: palette.land.districtName, from: 11.5, to: 17 },
    village: { font: "500 12px", colour: palette.land.townName, from: 11, to: 17 },
    neighbourhood: { font: "italic 12px", colour: palette.land.districtName, from: 14.5, to: 18 },
  };

  // The parts of the canvas that are taken.
  class Space {
    constructor(size) {
      this.bounds = L.bounds([0, 0], size);
      this.taken = new Set();
    }

    *cells(a, b, radius) {
      const steps = Math.ceil(a.distanceTo(b) / CELL_PX) || 1;
      for (let step = 0; step <= steps; step++) {
        const { x, y } = between(a, b, step / steps)
          .divideBy(CELL_PX)
          .floor();
        for (let i = -radius; i <= radius; i++) {
          for (let j = -radius; j <= radius; j++) yield (x + i) * 4096 + y + j;
        }
      }
    }

    take(a, b, radius) {
      const inside = L.LineUtil.clipSegment(a, b, this.bounds);
      if (inside) for (const cell of this.cells(...inside, radius)) this.taken.add(cell);
    }

    isFree(a, b, radius = 1) {
      for (const cell of this.cells(a, b, radius)) if (this.taken.has(cell)) return false;
      return true;
    }
  }

  const between = (a, b, share) => L.point(a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share);

  // Yields the two ends of each nearly straight stretch of this length, from the line's middle outward.
  function* stretches(points, length, bounds) {
    const along = [0];
    for (let i = 1; i < points.length; i++) along.push(along[i - 1] + points[i].distanceTo(points[i - 1]));
    const locate = (distance) => {
      const found = along.findIndex((reached) => reached > distance);
      if (found < 0) return [points.length - 1, points.at(-1)];
      const share = (distance - along[found - 1]) / (along[found] - along[found - 1]);
      return [found, between(points[found - 1], points[found], share)];
    };
    const slack = (along.at(-1) - length) / 2;
    for (let shift = 0; shift <= slack; shift += STEP_PX) {
      for (const start of shift ? [slack - shift, slack + shift] : [slack]) {
        const [[first, a], [last, b]] = [locate(start), locate(start + length)];
        if (!bounds.contains(a) || !bounds.contains(b) || a.distanceTo(b) < 0.95 * length) continue;
        const isNear = (point) => L.LineUtil.pointToSegmentDistance(point, a, b) <= MAX_BEND_PX;
        if (points.slice(first, last).every(isNear)) yield a.x <= b.x ? [a, b] : [b, a];
      }
    }
  }

  function write(context, name, a, b) {
    context.save();
    context.translate((a.x + b.x) / 2, (a.y + b.y) / 2);
    context.rotate(Math.atan2(b.y - a.y, b.x - a.x));
    context.strokeText(name, 0, 0.5);
    context.fillText(name, 0, 0.5);
    context.restore();
  }

  // `avoid` holds unpacked lines that no name may touch. Names also keep clear of all labels.
  // `land` holds the sheets whose places are named.
  StreetRouter.StreetNameLayer = CanvasLayer.extend({
    options: { className: "sr-street-names", avoid: [], land: [] },

    initialize(kinds, options) {
      CanvasLayer.prototype.initialize.call(this, options);
      this.kinds = kinds;
    },

    beforeAdd(map) {
      this.options.pane = pane(map, "sr-street-names", 160);
    },

    paint(context, view) {
      Object.assign(context, {
        textAlign: "center",
        textBaseline: "middle",
        strokeStyle: palette.halo,
        lineWidth: 3,
        lineJoin: "round",
      });
      const [avoided, labels] = [new Space(view.size), new Space(view.size)];
      for (const points of this.options.avoid.map((line) => view.points(line))) {
        for (let i = 1; i < points.length; i++) avoided.take(points[i - 1], points[i], 0);
      }
      const corner = context.canvas.getBoundingClientRect();
      for (const node of this._map.getContainer().querySelectorAll(PLACED_LABELS)) {
        const { x, y, width, height } = node.getBoundingClientRect();
        const left = L.point(x - corner.x, y - corner.y + height / 2);
        labels.take(left, left.add([width, 0]), 2);
      }
      const family = getComputedStyle(context.canvas).fontFamily;
      this.namePlaces(context, view, family, avoided, labels);
      Object.assign(context, {
        font: `${view.zoom < 16.5 ? 11 : 12.5}px ${family}`,
        fillStyle: palette.land.streetName,
      });
      const written = new Map();
      for (const line of this.candidates(view)) {
        const others = written.get(line.name) ?? [];
        written.set(line.name, others);
        const length = context.measureText(line.name).width + 8;
        for (const ends of stretches(view.points(line), length, labels.bounds)) {
          if (others.some((other) => other.distanceTo(ends[0]) < REPEAT_PX)) continue;
          const place = clearOf(avoided, ...ends);
          if (!place || !labels.isFree(...place)) continue;
          write(context, line.name, ...place);
          labels.take(...place, 1);
          others.push(place[0]);
        }
      }
    },

    namePlaces(context, view, family, avoided, labels) {
      for (const [kind, { font, colour, from, to }] of Object.entries(PLACES)) {
        if (view.zoom < from || view.zoom > to) continue;
        Object.assign(context, { font: `${font} ${family}`, fillStyle: colour });
        const written = new Set(); // several sheets may hold one place
        for (const { lines } of [...this.options.land].reverse()) {
          const earlier = new Set(written);
          for (const place of view.visible(lines[kind]).filter(({ name }) => !earlier.has(name))) {
            const [middle] = view.points(place);
            const half = context.measureText(place.name).width / 2 + PLACE_MARGIN_PX;
            const ends = PLACE_SHIFTS_PX.map((y) => [middle.add([-half, y]), middle.add([half, y])]).find(
              (tried) => avoided.isFree(...tried, 2),
            );
            written.add(place.name);
            if (!ends || !labels.isFree(...ends, 2)) continue;
            write(context, place.name, ...ends);
            labels.take(...ends, 2);
          }
        }
      }
    },

    // Greater streets, then longer ones, have the first choice of room. Tunnels go unnamed.
    candidates(view) {
      const span = (line) => Math.hypot(line.right - line.left, line.bottom - line.top) * view.scale;
      return this.kinds
        .filter(({ style }) => view.zoom >= style.named)
        .reverse()
        .flatMap(({ levels }) =>
          view
            .visible(levels.slice(1).flat())
            .filter((line) => line.name && span(line) > 30)
            .sort((a, b) => span(b) - span(a)),
        );
    },
  });

  function clearOf(avoided, a, b) {
    if (avoided.isFree(a, b)) return [a, b];
    // A street that only crosses the route has room elsewhere.
    if (avoided.isFree(a, a) || avoided.isFree(b, b)) return undefined;
    const aside = L.point(b.y - a.y, a.x - b.x).multiplyBy(BESIDE_PX / a.distanceTo(b));
    const sides = [
      [a.add(aside), b.add(aside)],
      [a.subtract(aside), b.subtract(aside)],
    ];
    return sides.find((side) => avoided.isFree(...side));
  }
})();

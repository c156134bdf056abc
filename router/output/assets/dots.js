// Painting very many dots, and finding the one under the pointer. A dot is an unpacked line of one point.
(() => {
  const { palette, toLatLng } = StreetRouter;
  const FEW_DOTS = 1000;

  const placeOf = ({ left, top }) => toLatLng(left, top);

  // Few dots are large at any zoom. Many are small from afar, or they would merge.
  const radiusOf = (count, zoom) => (count <= FEW_DOTS ? 5.5 : Math.min(1.1 * (zoom - 12.5), 6));

  // Dots that would lie on one another are drawn once, and small ones as squares, which is far quicker.
  function stamp(
    context,
    view,
    dots,
    { radius, colour, rim = palette.paper, rimWidth = radius > 4 ? 1 : 0 },
  ) {
    const cellPx = Math.max(1, Math.floor(radius / 1.5));
    const columns = Math.ceil(view.size.x / cellPx);
    const rows = Math.ceil(view.size.y / cellPx);
    const taken = new Uint8Array(columns * rows);
    Object.assign(context, { fillStyle: colour, strokeStyle: rim, lineWidth: rimWidth });
    for (const { left, top } of dots) {
      const x = left * view.scale - view.origin.x;
      const y = top * view.scale - view.origin.y;
      const column = Math.floor(x / cellPx);
      const row = Math.floor(y / cellPx);
      if (column < 0 || column >= columns || row < 0 || row >= rows || taken[row * columns + column])
        continue;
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

  // Returns the position of the dot that is nearest to a point and within reach of it, or -1.
  function closest(dots, { x, y }, reach) {
    let found = -1;
    let least = reach * reach;
    dots.forEach(({ left, top }, index) => {
      const square = (left - x) ** 2 + (top - y) ** 2;
      if (square >= least) return;
      found = index;
      least = square;
    });
    return found;
  }

  StreetRouter.dots = { FEW_DOTS, closest, placeOf, radiusOf, stamp };
})();

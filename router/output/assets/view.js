// Fits the view to what is drawn, clear of the panel.
(() => {
  const CLOSEST_ZOOM = 17;

  function fit(map, bounds) {
    const size = map.getSize();
    if (!size.x || !size.y) return;
    const margin = L.point(Math.min(80, size.x / 10), Math.min(72, size.y / 7));
    const panel = map.getContainer().querySelector(".sr-panel");
    const corners = panel
      ? [
          [panel.offsetWidth + 12, 0],
          [0, panel.offsetHeight + 12],
        ]
      : [[0, 0]];
    // Beside the panel or below it, whichever shows more.
    const extent = L.bounds(map.project(bounds.getNorthWest(), 19), map.project(bounds.getSouthEast(), 19));
    const scale = (corner) => {
      const room = size.subtract(corner).subtract(margin.multiplyBy(2));
      return Math.min(room.x / (extent.getSize().x + 1), room.y / (extent.getSize().y + 1));
    };
    const [corner] = corners.filter((each) => scale(each) > 0).sort((a, b) => scale(b) - scale(a));
    map.fitBounds(bounds, {
      paddingTopLeft: margin.add(corner ?? [0, 0]),
      paddingBottomRight: margin,
      maxZoom: CLOSEST_ZOOM,
      animate: false,
    });
  }

  const framed = new WeakMap();

  // A notebook or a hidden tab sizes the map late, so the view follows the window until the user takes over.
  // Turning a phone always fits it again.
  function framing(map) {
    if (framed.has(map)) return framed.get(map);
    const state = { bounds: L.latLngBounds([]), isTakenOver: false };
    map.on("resize", ({ oldSize: old, newSize: size }) => {
      const isTurned = old.x !== size.x && old.x > old.y !== size.x > size.y;
      if (isTurned || !state.isTakenOver) showWhole(map);
    });
    for (const event of ["pointerdown", "wheel", "keydown"]) {
      map.getContainer().addEventListener(event, () => (state.isTakenOver = true), { capture: true });
    }
    return framed.set(map, state).get(map);
  }

  // Shows these bounds with all that were framed before.
  function frame(map, bounds) {
    framing(map).bounds.extend(bounds);
    showWhole(map);
  }

  // For a page whose result changes: forgets what was framed before, and leaves the view as it is.
  function setWhole(map, bounds) {
    framing(map).bounds = bounds;
  }

  function showWhole(map) {
    const { bounds } = framing(map);
    if (bounds.isValid()) fit(map, bounds);
  }

  Object.assign(StreetRouter, { fit, frame, setWhole, showWhole });
})();

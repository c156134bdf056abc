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

  // Returns the larger part of the map that the panel leaves free, beside it or below it, in pixels.
  function freeArea(map) {
    const size = map.getSize();
    const panel = map.getContainer().querySelector(".sr-panel");
    if (!panel) return L.bounds([0, 0], size);
    const right = panel.offsetLeft + panel.offsetWidth;
    const bottom = panel.offsetTop + panel.offsetHeight;
    return L.bounds(right < 0.6 * size.x ? [right, 0] : [0, bottom], size);
  }

  // Brings a place to the middle of the free area, from close by.
  function showPlace(map, latlng) {
    const zoom = Math.max(map.getZoom(), CLOSEST_ZOOM);
    const shift = freeArea(map).getCenter().subtract(map.getSize().divideBy(2));
    map.setView(map.unproject(map.project(latlng, zoom).subtract(shift), zoom), zoom, { animate: false });
  }

  // Returns the point of the subject that is in sight and nearest to the middle of the free area, or else that
  // middle. The middle of the map may lie under the panel, and that of a bent route lies off the route.
  function focusOf(map) {
    const area = freeArea(map);
    const middle = area.getCenter();
    const scale = 2 ** (map.getZoom() - StreetRouter.LINE_ZOOM);
    const origin = map.getPixelBounds().min;
    let focus = middle;
    let least = Infinity;
    for (const { xy } of framing(map).subject) {
      for (let i = 0; i < xy.length; i += 2) {
        const point = L.point(xy[i] * scale - origin.x, xy[i + 1] * scale - origin.y);
        if (point.distanceTo(middle) >= least || !area.contains(point)) continue;
        focus = point;
        least = point.distanceTo(middle);
      }
    }
    return focus;
  }

  // Makes the buttons and the keys zoom about the result.
  function zoomAboutSubject(map) {
    map.setZoom = (wanted, options) => {
      const zoom = Math.min(Math.max(wanted, map.getMinZoom()), map.getMaxZoom());
      return map.setZoomAround(focusOf(map), zoom, options);
    };
  }

  // Says which unpacked lines or dots are the result.
  function setSubject(map, lines) {
    framing(map).subject = lines;
  }

  const framed = new WeakMap();

  // A notebook or a hidden tab sizes the map late, so the view follows the window until the user takes over.
  // Turning a phone always fits it again.
  function framing(map) {
    if (framed.has(map)) return framed.get(map);
    const state = { bounds: L.latLngBounds([]), subject: [], isTakenOver: false };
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

  Object.assign(StreetRouter, {
    fit,
    frame,
    freeArea,
    setSubject,
    setWhole,
    showPlace,
    showWhole,
    zoomAboutSubject,
  });
})();

// The one tooltip. It stays whole inside the part of the map that the panel leaves free.
(() => {
  const { element, freeArea } = StreetRouter;
  const GAP_PX = 14; // from the point that it describes
  const MARGIN_PX = 4; // from the edge of the free area
  const BUTTONS_PX = 46; // from the right edge, where the zoom buttons would cover it

  const clamp = (value, min, max) => Math.max(min, Math.min(value, max));

  const Tip = L.Tooltip.extend({
    options: { className: "sr-tip", opacity: 1 },

    // Leaflet's own puts it on one side of the point, whether or not there is room.
    _setPosition(layerPoint) {
      const node = this._container;
      const point = this._map.layerPointToContainerPoint(layerPoint);
      const { min, max } = freeArea(this._map);
      const above = point.y - GAP_PX - node.offsetHeight;
      const top = above >= min.y + MARGIN_PX ? above : point.y + GAP_PX;
      const corner = L.point(
        clamp(point.x - node.offsetWidth / 2, min.x + MARGIN_PX, max.x - BUTTONS_PX - node.offsetWidth),
        clamp(top, min.y + MARGIN_PX, max.y - MARGIN_PX - node.offsetHeight),
      );
      L.DomUtil.setPosition(node, this._map.containerPointToLayerPoint(corner.round()));
    },
  });

  // The first line is the title. Empty lines are skipped.
  function content([title, ...others]) {
    const lines = others.filter(Boolean).map((line) => element("div", "", line));
    return element("div", "", element("b", "", title), ...lines);
  }

  // Gives a layer a tooltip. `lines` is a list of texts, or a function that returns one.
  function bindTip(layer, lines) {
    const tip = new Tip({ sticky: layer instanceof L.Polyline }, layer);
    tip.setContent(() => content(typeof lines === "function" ? lines() : lines));
    return layer.bindTooltip(tip);
  }

  // Gives the map a tooltip for what is painted on a canvas. `linesAt(latlng)` returns texts, or nothing.
  // Returns a function that opens the tooltip at a place, as a tap there would.
  function addMapTip(map, linesAt) {
    const tip = new Tip();
    function open(latlng, lines = linesAt(latlng)) {
      if (lines) tip.setLatLng(latlng).setContent(content(lines)).addTo(map);
      else tip.remove();
    }
    map.on("mousemove click", ({ latlng }) => open(latlng));
    map.on("mouseout movestart", () => tip.remove());
    return open;
  }

  Object.assign(StreetRouter, { addMapTip, bindTip });
})();

// A layer that paints unpacked lines on one canvas: a city has too many for one Leaflet object each.
// A subclass gives paint(context, view). L.Renderer supplies the panning and the zoom animation.
(() => {
  const MARGIN_PX = 20; // a wide line just outside the canvas still reaches into it

  class View {
    constructor(bounds, zoom) {
      this.zoom = zoom;
      this.scale = 2 ** (zoom - StreetRouter.LINE_ZOOM);
      this.origin = bounds.min;
      this.size = bounds.getSize();
    }

    visible(lines) {
      const min = this.origin.subtract([MARGIN_PX, MARGIN_PX]).divideBy(this.scale);
      const max = this.origin.add(this.size).add([MARGIN_PX, MARGIN_PX]).divideBy(this.scale);
      return lines.filter((l) => l.right >= min.x && l.left <= max.x && l.bottom >= min.y && l.top <= max.y);
    }

    points({ xy }) {
      const { scale, origin } = this;
      const points = [];
      for (let i = 0; i < xy.length; i += 2) {
        points.push(L.point(xy[i] * scale - origin.x, xy[i + 1] * scale - origin.y));
      }
      return points;
    }

    // Returns several short paths, since browsers are slow to stroke a very long one.
    paths(lines) {
      const { scale, origin } = this;
      const paths = [];
      this.visible(lines).forEach(({ xy }, index) => {
        if (index % 100 === 0) paths.push(new Path2D());
        const path = paths[paths.length - 1];
        let [lastX, lastY] = [xy[0] * scale - origin.x, xy[1] * scale - origin.y];
        path.moveTo(lastX, lastY);
        for (let i = 2; i < xy.length; i += 2) {
          const x = xy[i] * scale - origin.x;
          const y = xy[i + 1] * scale - origin.y;
          if (i + 2 < xy.length && Math.abs(x - lastX) + Math.abs(y - lastY) < 1.5) continue;
          path.lineTo((lastX = x), (lastY = y));
        }
      });
      return paths;
    }
  }

  StreetRouter.stroke = (context, paths, colour, width, { dash = [], cap = "round" } = {}) => {
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: cap, lineJoin: "round" });
    context.setLineDash(dash);
    for (const path of paths) context.stroke(path);
  };

  StreetRouter.CanvasLayer = L.Renderer.extend({
    options: { padding: 0.2, className: "" },

    _initContainer() {
      this._container = StreetRouter.element("canvas", this.options.className);
      Object.assign(this._container.style, { position: "absolute", zIndex: this.options.zIndex });
    },

    _destroyContainer() {
      this._container.remove();
      delete this._container;
    },

    _update() {
      if (this._map._animatingZoom && this._bounds) return;
      L.Renderer.prototype._update.call(this);
      const canvas = this._container;
      const { min, max } = this._bounds;
      const origin = this._map.getPixelOrigin();
      const view = new View(L.bounds(min.add(origin), max.add(origin)), this._map.getZoom());
      const density = Math.min(window.devicePixelRatio || 1, 2);
      L.DomUtil.setPosition(canvas, min);
      Object.assign(canvas, { width: view.size.x * density, height: view.size.y * density });
      Object.assign(canvas.style, { width: `${view.size.x}px`, height: `${view.size.y}px` });
      const context = canvas.getContext("2d");
      context.scale(density, density);
      this.paint(context, view);
    },
  });
})();

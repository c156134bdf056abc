// Unpacks the lines of lines.py. Their points are Web Mercator pixels at LINE_ZOOM.
(() => {
  const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const DIGITS = new Uint8Array(128);
  [...ALPHABET].forEach((character, digit) => (DIGITS[character.charCodeAt(0)] = digit));
  const LINE_ZOOM = 19;

  // Returns lines, each with a tag, xy (x and y in turn) and a bounding box.
  function unpack(text) {
    let at = 0;
    const next = () => {
      let value = 0;
      for (let unit = 1, digit = 32; digit >= 32; unit *= 32) {
        digit = DIGITS[text.charCodeAt(at++)];
        value += (digit & 31) * unit;
      }
      return value % 2 ? -(value + 1) / 2 : value / 2;
    };
    const lines = [];
    for (let tag = 0, x = 0, y = 0; at < text.length;) {
      tag += next();
      const xy = [];
      let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
      for (let count = next(); count > 0; count--) {
        xy.push((x += next()), (y += next()));
        left = Math.min(left, x);
        right = Math.max(right, x);
        top = Math.min(top, y);
        bottom = Math.max(bottom, y);
      }
      lines.push({ tag, xy, left, top, right, bottom });
    }
    return lines;
  }

  const toLatLng = (x, y) => L.CRS.EPSG3857.pointToLatLng(L.point(x, y), LINE_ZOOM);

  function toLatLngs({ xy }) {
    return Array.from({ length: xy.length / 2 }, (_, i) => toLatLng(xy[2 * i], xy[2 * i + 1]));
  }

  // Returns an unpacked line of one point.
  function dotAt(latlng) {
    const { x, y } = L.CRS.EPSG3857.latLngToPoint(L.latLng(latlng), LINE_ZOOM);
    return { xy: [x, y], left: x, top: y, right: x, bottom: y };
  }

  // Returns the bounds of one or more unpacked lines.
  function boundsOf(lines) {
    const box = L.bounds([]);
    for (const { left, top, right, bottom } of lines) box.extend([left, top]).extend([right, bottom]);
    return L.latLngBounds(toLatLng(box.min.x, box.min.y), toLatLng(box.max.x, box.max.y));
  }

  Object.assign(StreetRouter, { LINE_ZOOM, boundsOf, dotAt, unpack, toLatLng, toLatLngs });
})();

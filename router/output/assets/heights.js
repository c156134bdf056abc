// A route's height profile, from HeightProfile.chart in route/heights.py.
(() => {
  const { element, toLatLngs, unpack } = StreetRouter;
  const LEAST_RANGE_M = 40; // or a flat town would look like a mountain range
  const METRIC = { short: "m", shortM: 1, long: "km", longM: 1000 };
  const IMPERIAL = { short: "ft", shortM: 0.3048, long: "mi", longM: 1609.344 };

  function shape(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  function pointAlong(points, share) {
    const steps = points.slice(1).map((point, index) => point.distanceTo(points[index]));
    let left = share * steps.reduce((sum, step) => sum + step, 0);
    let index = 0;
    while (index < steps.length - 1 && left > steps[index]) left -= steps[index++];
    const [from, to, part] = [points[index], points[index + 1], Math.min(left / steps[index] || 0, 1)];
    return L.latLng(from.lat + part * (to.lat - from.lat), from.lng + part * (to.lng - from.lng));
  }

  // Returns a section for the panel, or false. Pointing at the chart marks that place on the map; `points`
  // is the route's line as drawn there.
  function heightsSection(map, { heights, line }, points = toLatLngs(unpack(line)[0])) {
    if (!heights?.length_m) return false;
    const { ascent_m, descent_m, low_m, high_m, length_m, heights_m } = heights;
    const { short, shortM, long, longM } = heights.imperial ? IMPERIAL : METRIC;
    const number = (metres) => (Math.round(metres / shortM) || 0).toLocaleString("en");
    const worded = (metres) => `${number(metres)} ${short}`;
    const distance = (metres) =>
      metres / shortM < 1000 ? worded(metres) : `${(metres / longM).toFixed(1)} ${long}`;
    const last = heights_m.length - 1;
    const range = Math.max(high_m - low_m, LEAST_RANGE_M);
    const outline = heights_m.map((height, x) => `${x},${(88 - (82 * (height - low_m)) / range).toFixed(1)}`);
    const cursor = shape("line", { y1: 0, y2: 100, visibility: "hidden" });
    const summary = `${worded(ascent_m)} up, ${worded(descent_m)} down`;
    const span = `${number(low_m)} to ${worded(high_m)} high`;
    const chart = shape(
      "svg",
      { viewBox: `0 0 ${last} 100`, preserveAspectRatio: "none", role: "img" },
      shape("polygon", { points: `0,100 ${outline.join(" ")} ${last},100` }),
      shape("polyline", { points: outline.join(" ") }),
      cursor,
    );
    chart.setAttribute("aria-label", `Height profile: ${summary}, ${span}`);
    const reading = element("span", "", span);
    const style = { radius: 6, color: "#fff", fillColor: "#1c2027", fillOpacity: 1, interactive: false };
    const mark = L.circleMarker(points[0], { ...style, className: "sr-height-mark" });

    chart.addEventListener("pointermove", ({ clientX }) => {
      const { left, width } = chart.getBoundingClientRect();
      const x = Math.round(last * Math.min(Math.max((clientX - left) / width, 0), 1));
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, x);
      cursor.setAttribute("visibility", "visible");
      reading.textContent = `${worded(heights_m[x])} at ${distance((length_m * x) / last)}`;
      mark.setLatLng(pointAlong(points, x / last)).addTo(map);
    });
    chart.addEventListener("pointerleave", () => {
      cursor.setAttribute("visibility", "hidden");
      reading.textContent = span;
      mark.remove();
    });
    const climbs = element("b", "", `↑ ${worded(ascent_m)} ↓ ${worded(descent_m)}`);
    return element("section", "sr-heights", element("p", "", climbs, reading), chart);
  }

  Object.assign(StreetRouter, { heightsSection });
})();

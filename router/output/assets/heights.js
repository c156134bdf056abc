// A route's height profile, coloured by slope, from HeightProfile.chart in route/heights.py.
(() => {
  const { bindTip, element, fit, labelsLayer, onScale, palette, toLatLngs, unpack } = StreetRouter;
  const MIN_RANGE_M = 40; // or a flat town would look like a mountain range
  const METRIC = { short: "m", shortM: 1, long: "km", longM: 1000 };
  const IMPERIAL = { short: "ft", shortM: 0.3048, long: "mi", longM: 1609.344 };
  const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };
  const POINTS_PER_KEY_STEP = 3;
  // A slope, in percent, has the last of these bands that it reaches.
  const BANDS = [
    { from: -Infinity, name: "Downhill", colour: palette.scales.blue[0] },
    { from: -2, name: "Level", colour: palette.rule },
    ...[3, 6, 9, 12].map((from, index) => ({
      from,
      name: `${from}%`,
      colour: onScale(palette.scales.heat, index / 5),
    })),
  ];
  const STRETCHES = {
    climb: { title: "Steepest climb", sign: "↑", colour: palette.scales.heat[3], weight: 9 },
    descent: { title: "Steepest descent", sign: "↓", colour: palette.scales.blue[2], weight: 9 },
    pushed: { title: "Push the bicycle", colour: palette.ink, weight: 5, dashArray: "1 8" },
  };
  const MAX_LABELS = 3;
  const MAX_LISTED_STRETCHES = 5;

  function shape(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  // Returns the functions that put metres into words.
  function wording(isImperial) {
    const { short, shortM, long, longM } = isImperial ? IMPERIAL : METRIC;
    const number = (metres) => (Math.round(metres / shortM) || 0).toLocaleString("en");
    const height = (metres) => `${number(metres)} ${short}`;
    const distance = (metres) =>
      metres / shortM < 1000 ? height(metres) : `${(metres / longM).toFixed(1)} ${long}`;
    return { number, height, distance };
  }

  // Returns a function that gives the part of a line between two distances along it.
  function slicer(points, length_m) {
    const along = [0];
    points.slice(1).forEach((point, index) => along.push(along[index] + point.distanceTo(points[index])));
    function locate(metres) {
      const wanted = (metres / length_m) * along.at(-1);
      const found = along.findIndex((reached) => reached > wanted);
      if (found < 0) return { next: points.length, point: points.at(-1) };
      const share = (wanted - along[found - 1]) / (along[found] - along[found - 1]);
      const between = (axis) => points[found - 1][axis] * (1 - share) + points[found][axis] * share;
      return { next: found, point: L.latLng(between("lat"), between("lng")) };
    }
    return (from_m, to_m) => {
      const start = locate(from_m);
      const end = locate(to_m);
      return [start.point, ...points.slice(start.next, end.next), end.point];
    };
  }

  // The chart is as many units wide as it has steps, and 100 high. Under it, bars mark the stretches.
  function chartOf({ heights_m, slopes_percent, low_m, high_m, length_m, stretches }) {
    const last = heights_m.length - 1;
    const range = Math.max(high_m - low_m, MIN_RANGE_M);
    const outline = heights_m.map((height, x) => `${x},${(78 - (74 * (height - low_m)) / range).toFixed(1)}`);
    const bands = slopes_percent.map((slope) => BANDS.findLast(({ from }) => slope >= from));
    const areas = [];
    for (let start = 0, end = 1; end <= last; end++) {
      if (end < last && bands[end] === bands[start]) continue;
      const points = `${start},88 ${outline.slice(start, end + 1).join(" ")} ${end},88`;
      areas.push(shape("polygon", { points, fill: bands[start].colour }));
      start = end;
    }
    const bars = stretches.map(({ kind, from_m, to_m }) => {
      const width = Math.max((last * (to_m - from_m)) / length_m, last / 100);
      const x = Math.min((last * from_m) / length_m, last - width);
      return shape("rect", {
        x,
        width,
        y: kind === "pushed" ? 95 : 89,
        height: 5,
        fill: STRETCHES[kind].colour,
      });
    });
    const attributes = { viewBox: `0 0 ${last} 100`, preserveAspectRatio: "none" };
    return shape("svg", attributes, ...areas, shape("polyline", { points: outline.join(" ") }), ...bars);
  }

  // Makes the chart a slider, for a pointer, a finger and the keyboard. `onMove` gets the position of one of
  // its points, or nothing when the reader leaves.
  function makeSlider(chart, last, onMove) {
    let position = 0;
    function moveTo(wanted) {
      position = Math.min(Math.max(Math.round(wanted), 0), last);
      chart.ariaValueNow = position;
      onMove(position);
    }
    function follow({ clientX }) {
      const { left, width } = chart.getBoundingClientRect();
      moveTo((last * (clientX - left)) / width);
    }
    Object.assign(chart, {
      role: "slider",
      tabIndex: 0,
      ariaValueMin: 0,
      ariaValueMax: last,
      ariaValueNow: 0,
    });
    chart.addEventListener("pointerdown", follow);
    chart.addEventListener("pointermove", follow);
    // A finger leaves as soon as it has tapped, so its reading stays.
    chart.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && onMove());
    chart.addEventListener("blur", () => onMove());
    chart.addEventListener("keydown", (event) => {
      const stepped = position + POINTS_PER_KEY_STEP * KEY_STEPS[event.key];
      const wanted = { Home: 0, End: last }[event.key] ?? stepped;
      if (Number.isNaN(wanted)) return;
      event.preventDefault();
      event.stopPropagation();
      moveTo(wanted);
    });
  }

  function swatch(colour) {
    const node = element("i");
    node.style.background = colour;
    return node;
  }

  // Returns the rows that name the steepest and the pushed stretches, and a layer that marks them on the map.
  function describeStretches(map, stretches, slice, { distance }) {
    const layer = L.layerGroup();
    const labels = [];
    const rows = stretches.map(({ kind, from_m, to_m, percent, street }) => {
      const { title, sign, colour, weight, dashArray } = STRETCHES[kind];
      const amount = sign ? `${percent}%` : distance(to_m - from_m);
      const when = from_m ? `after ${distance(from_m)}` : "at the start";
      const where = street ? `on ${street}, ${when}` : when;
      const points = slice(from_m, to_m);
      const line = L.polyline(points, { color: colour, weight, dashArray, className: `sr-${kind}` });
      layer.addLayer(bindTip(line, [`${title}: ${amount}`, where]));
      const places = slice((from_m + to_m) / 2, to_m).slice(0, 1);
      labels.push({ text: sign ? `${sign} ${amount}` : "Push", places, colour, gap: 9 });
      const button = element(
        "button",
        "",
        swatch(colour),
        element("b", "", `${title}: ${amount}`),
        ` ${where}`,
      );
      button.addEventListener("click", () => fit(map, line.getBounds()));
      return element("li", "", button);
    });
    layer.addLayer(labelsLayer(labels.slice(0, MAX_LABELS)));
    const others = rows.splice(MAX_LISTED_STRETCHES).length;
    if (others) rows.push(element("li", "", swatch(palette.ink), `And ${others} more to push, all shorter.`));
    return { rows, layer };
  }

  // Returns a section for the panel, or false. Its `layer` marks the stretches, and belongs on the map above
  // the route. `points` is the route's line as drawn there.
  function heightsSection(map, { heights, line }, points = toLatLngs(unpack(line)[0])) {
    if (!heights?.length_m) return false;
    const { ascent_m, descent_m, low_m, high_m, length_m, heights_m, slopes_percent } = heights;
    const words = wording(heights.imperial);
    const slice = slicer(points, length_m);
    const last = heights_m.length - 1;
    const span = `${words.number(low_m)} to ${words.height(high_m)} high`;
    const reading = element("span", "sr-reading", span);
    const chart = chartOf(heights);
    chart.ariaLabel = `Heights: ${words.height(ascent_m)} up, ${words.height(descent_m)} down, ${span}`;
    const cursor = chart.appendChild(shape("line", { y1: 0, y2: 100, visibility: "hidden" }));
    const style = { radius: 6, color: palette.paper, fillColor: palette.ink, fillOpacity: 1 };
    const mark = L.circleMarker(points[0], { ...style, interactive: false, className: "sr-height-mark" });
    const { rows, layer } = describeStretches(map, heights.stretches, slice, words);

    makeSlider(chart, last, (x) => {
      cursor.setAttribute("visibility", x === undefined ? "hidden" : "visible");
      if (x === undefined) {
        reading.textContent = span;
        mark.remove();
        return;
      }
      const along_m = (length_m * x) / last;
      const slope = slopes_percent[x];
      const gradient = slope ? `${Math.abs(slope)}% ${slope > 0 ? "up" : "down"}` : "level";
      reading.textContent = `${words.height(heights_m[x])} at ${words.distance(along_m)}, ${gradient}`;
      chart.ariaValueText = reading.textContent;
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, x);
      mark.setLatLng(slice(along_m, along_m)[0]).addTo(map);
    });
    layer.on("remove", () => mark.remove());
    const key = BANDS.map(({ name, colour }) => element("span", "", swatch(colour), name));
    const section = element(
      "section",
      "sr-heights",
      element("p", "", element("b", "", climbsText(heights)), reading),
      chart,
      element("p", "sr-slopes", ...key),
      element("ul", "", ...rows),
    );
    return Object.assign(section, { layer });
  }

  function climbsText({ ascent_m, descent_m, imperial }) {
    const { height } = wording(imperial);
    return `↑ ${height(ascent_m)} ↓ ${height(descent_m)}`;
  }

  // Returns a route's climbs and its steepest slope in a few words, for a list of routes.
  function hillsText({ heights }) {
    if (!heights?.length_m) return "";
    const steepest = heights.stretches.find(({ kind }) => kind === "climb");
    return climbsText(heights) + (steepest ? `, climbs of up to ${steepest.percent}%` : "");
  }

  Object.assign(StreetRouter, { heightsSection, hillsText });
})();

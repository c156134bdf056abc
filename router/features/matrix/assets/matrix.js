// The page of a matrix, from the data of page.py.
(() => {
  const { element } = StreetRouter;
  const { BLUE, DOT, counted, heading, item, list, mark, onScale, show, subheading } = StreetRouter.many;
  const GREY = "#9aa1ab";
  const MOST_NAMED = 60;
  const METRES_PER_MILE = 1609.344;

  const time = (seconds) => {
    const minutes = Math.round(seconds / 60);
    if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    return seconds < 60 ? `${seconds} s` : `${(seconds / 60).toFixed(1)} min`;
  };

  const distance = (metres, units) =>
    units === "imperial" ? `${(metres / METRES_PER_MILE).toFixed(1)} mi` : `${(metres / 1000).toFixed(1)} km`;
  const keyOf = ({ at, name, problem }) => `${at} ${name} ${problem}`;

  // Writes each name beside its dot, unless it would cover an earlier one.
  function addNames(map, stops) {
    const tags = stops.map(({ at, name }) => StreetRouter.tag(at, name, "sr-place").addTo(map));
    const thin = () => {
      const [taken, edge] = [[], map.getContainer().getBoundingClientRect().right];
      for (const node of tags.map((tag) => tag.getElement().firstChild)) {
        node.classList.remove("sr-left");
        node.classList.toggle("sr-left", node.getBoundingClientRect().right > edge);
        const { left, top, right, bottom } = node.getBoundingClientRect();
        const box = L.bounds([left, top], [right, bottom]);
        const fits = !taken.some((other) => other.overlaps(box));
        node.style.visibility = fits ? "" : "hidden";
        if (fits) taken.push(box);
      }
    };
    map.on("moveend", thin);
    thin();
  }

  function showMatrix(map, data) {
    const { origins, destinations, seconds, metres } = data;
    let chosen = origins.findIndex(({ at }) => at);
    const timeTo = (column) => (seconds[chosen][column] < 0 ? "no route" : time(seconds[chosen][column]));
    const totals = (column) => {
      const [s, m] = [seconds, metres].map((table) => table[chosen]?.[column] ?? -1);
      return s < 0 ? "no route" : `${time(s)} · ${distance(m, map.options.units)}`;
    };

    // An origin that is also a destination has one row, which shows the time to it, and one dot.
    const columnOf = new Map(destinations.map((stop, column) => [keyOf(stop), column]));
    const columns = origins.map((stop) => columnOf.get(keyOf(stop)));
    const originKeys = new Set(origins.map(keyOf));
    const others = [...destinations.keys()].filter((column) => !originKeys.has(keyOf(destinations[column])));
    const items = origins.map((origin, row) => item(origin, () => choose(row)));
    const otherItems = others.map((column) => item(destinations[column], () => reveal(column)));
    const timeIn = (node) => node.insertBefore(element("span", "sr-time"), node.firstChild);
    const [times, otherTimes] = [items.map(timeIn), otherItems.map(timeIn)];
    const longest = element("span", "");

    const ring = { color: BLUE, weight: 2, radius: 12, fillOpacity: 0, className: "sr-origin" };
    const rings = origins.map(({ at, name }, row) => {
      // A tap on a destination asks for its time, so its ring must not make it the origin.
      const circle = at && L.circleMarker(at, { ...ring, interactive: columns[row] === undefined });
      return circle?.bindTooltip(element("div", "sr-summary", name)).on("click", () => choose(row));
    });
    const dots = destinations.map(({ at, name, note }, column) => {
      if (!at) return null;
      const tip = () => {
        const text = `${name}: ${columns[chosen] === column ? "the origin" : totals(column)}`;
        return element("div", "sr-summary", text, note && element("div", "", note));
      };
      const dot = L.circleMarker(at, { ...DOT, radius: 8, fillColor: GREY, className: "sr-destination" });
      return dot.bindTooltip(tip);
    });

    function reveal(column) {
      for (const dot of dots) dot?.closeTooltip();
      StreetRouter.showWhole(map);
      dots[column].openTooltip();
    }

    function choose(index) {
      chosen = index;
      const most = seconds[index].reduce((a, b) => Math.max(a, b), 1);
      seconds[index].forEach((s, column) => {
        dots[column]?.setStyle({ fillColor: s < 0 ? GREY : onScale(s / most) }).closeTooltip();
      });
      columns.forEach((column, row) => {
        times[row].textContent = dots[column] && row !== index ? timeTo(column) : "";
        rings[row]?.setStyle({ weight: row === index ? 6 : 2, stroke: row === index || !dots[column] });
      });
      others.forEach((column, row) => (otherTimes[row].textContent = dots[column] ? timeTo(column) : ""));
      longest.textContent = time(most);
      mark(items, index);
    }

    const stops = [...origins, ...others.map((column) => destinations[column])];
    const failed = stops.filter(({ problem }) => problem).length;
    const size = `${counted(origins.length, "origin")}, ${counted(destinations.length, "destination")}`;
    const failures = failed ? ` ${counted(failed, "stop")} failed.` : "";
    const rows = others.length
      ? [subheading("Origins"), ...items, subheading("Destinations"), ...otherItems]
      : items;
    const sections = [
      heading("Travel times", `${size}, ${data.travel}.${failures} Choose an origin in the list.`),
      StreetRouter.notesSection(data.notes),
      element("div", "sr-scale", element("span", "", "0"), longest),
      list(rows),
    ];
    show(map, data, [...rings, ...dots].filter(Boolean), ...sections);
    const placed = stops.filter(({ at }) => at);
    if (placed.length <= MOST_NAMED) addNames(map, placed);
    if (chosen >= 0) choose(chosen);
  }

  Object.assign(StreetRouter, { showMatrix });
})();

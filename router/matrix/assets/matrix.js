// The page of a matrix, from the data of page.py.
(() => {
  const { element } = StreetRouter;
  const { BLUE, DOT, counted, heading, item, list, mark, show } = StreetRouter.many;
  const GREY = "#9aa1ab";

  const time = (seconds) => {
    const minutes = Math.round(seconds / 60);
    if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    return seconds < 60 ? `${seconds} s` : `${(seconds / 60).toFixed(1)} min`;
  };

  function showMatrix(map, data) {
    const { origins, destinations, seconds, metres } = data;
    let chosen = origins.findIndex(({ at }) => at);
    const items = origins.map((origin, index) => item(origin, () => choose(index)));
    // An origin that is also a destination shows the time to it, and needs no ring beside its dot.
    const columnOf = new Map(destinations.map(({ at, name }, index) => [`${at} ${name}`, index]));
    const columns = origins.map(({ at, name }) => at && columnOf.get(`${at} ${name}`));
    const times = items.map((each) => each.insertBefore(element("span", "sr-time"), each.firstChild));
    const listed = new Set(origins.map(({ name, problem }) => name + problem));
    const failed = destinations.filter(({ name, problem }) => problem && !listed.has(name + problem));
    const longest = element("span", "");
    const ring = { color: BLUE, weight: 2, radius: 12, fillOpacity: 0, className: "sr-origin" };
    const rings = origins.map(({ at, name }, index) => {
      const circle = at && L.circleMarker(at, ring).bindTooltip(element("div", "sr-summary", name));
      return circle?.on("click", () => choose(index));
    });
    const originAt = new Map(origins.map(({ at }, index) => [String(at), index]));
    const dots = destinations.map(({ at, name, note }, index) => {
      if (!at) return null;
      const tip = () => {
        const [s, m] = [seconds, metres].map((table) => table[chosen]?.[index] ?? -1);
        const totals = s < 0 ? "no route" : `${time(s)} · ${(m / 1000).toFixed(1)} km`;
        return element("div", "sr-summary", `${name}: ${totals}`, note && element("div", "", note));
      };
      const dot = L.circleMarker(at, { ...DOT, radius: 8, fillColor: GREY, className: "sr-destination" });
      if (originAt.has(String(at))) dot.on("click", () => choose(originAt.get(String(at))));
      return dot.bindTooltip(tip);
    });
    function choose(index) {
      chosen = index;
      const most = seconds[index].reduce((a, b) => Math.max(a, b), 1);
      seconds[index].forEach((s, column) => {
        const colour = `hsl(${55 - (110 * s) / most} 85% ${60 - (30 * s) / most}%)`;
        dots[column]?.setStyle({ fillColor: s < 0 ? GREY : colour });
      });
      columns.forEach((column, row) => {
        const s = seconds[index][column];
        times[row].textContent = s === undefined || row === index ? "" : s < 0 ? "no route" : time(s);
        rings[row]?.setStyle({ weight: row === index ? 6 : 2, stroke: row === index || s === undefined });
      });
      longest.textContent = time(most);
      mark(items, index);
    }
    const size = `${counted(origins.length, "origin")}, ${counted(destinations.length, "destination")}`;
    const sections = [
      heading("Travel times", `${size}. Choose an origin.`),
      StreetRouter.notesSection(data.notes),
      element("div", "sr-scale", element("span", "", "0"), longest),
      list([...items, ...failed.map((each) => item(each))]),
    ];
    show(map, data, [...rings, ...dots].filter(Boolean), ...sections);
    if (chosen >= 0) choose(chosen);
  }

  Object.assign(StreetRouter, { showMatrix });
})();

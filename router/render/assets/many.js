// Pages for many routes and for a matrix, from the data of many_map.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, fit, frame, toLatLngs, unpack } = StreetRouter;
  const [BLUE, ORANGE, GREEN, RED, GREY] = ["#1f66e5", "#e0590b", "#13834b", "#d52f2f", "#9aa1ab"];
  const MOST_AVOIDED = 200; // keeping street names off more routes than this would slow each pan
  const DOT = { color: "#fff", weight: 1.5, fillOpacity: 1, radius: 5 };

  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const time = (seconds) => {
    const minutes = Math.round(seconds / 60);
    if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    return seconds < 60 ? `${seconds} s` : `${(seconds / 60).toFixed(1)} min`;
  };
  const small = (text, kind = "") => text && element("small", kind, text);
  const heading = (title, text) =>
    element("header", "sr-totals", element("h1", "", title), element("p", "", text));

  function item({ name, title, totals, note, problem }, choose) {
    const label = element(problem ? "b" : "button", "sr-name", name);
    if (!problem) label.addEventListener("click", choose);
    const remarks = [small(note, "sr-warning"), small(problem, "sr-failure")];
    return element("li", "", label, small(title), small(totals), ...remarks);
  }

  function list(items) {
    const node = element("ol", "sr-list");
    for (const each of items) node.append(each);
    return node;
  }

  function mark(items, chosen) {
    items.forEach((each, index) => each.classList.toggle("sr-chosen", index === chosen));
    items[chosen].scrollIntoView({ block: "nearest" });
  }

  function show(map, { streets, centre, avoid }, layers, ...sections) {
    addControls(map);
    addPanel(map, ...sections);
    const group = L.featureGroup(layers, { attribution: CREDIT });
    frame(map, layers.length ? group.getBounds() : L.latLngBounds([centre]));
    group.addTo(map);
    addStreets(map, streets, avoid);
  }

  function showRoutes(map, data) {
    const { trips } = data;
    const usual = { color: BLUE, weight: 4, opacity: 0.6, className: "sr-route" };
    const shapes = trips.map(({ line }) => line && unpack(line)[0]);
    const lines = shapes.map((shape) => shape && L.polyline(toLatLngs(shape), usual));
    const found = lines.filter(Boolean);
    // An end is the larger, so that it shows around another trip's start.
    const dot = (at, style) => L.circleMarker(at, { ...DOT, ...style, interactive: false });
    const ends = lines.map((line) => line && dot(line.getLatLngs().at(-1), { fillColor: RED, radius: 6.5 }));
    const starts = lines.map((line) => line && dot(line.getLatLngs()[0], { fillColor: GREEN, radius: 4.5 }));
    const reveal = (index) => {
      choose(index);
      fit(map, lines[index].getBounds());
    };
    const items = trips.map((trip, index) => item(trip, () => reveal(index)));
    function choose(index) {
      for (const line of found) line.setStyle(usual);
      lines[index].setStyle({ color: ORANGE, weight: 6, opacity: 1 });
      for (const layers of [lines, ends, starts]) layers[index].bringToFront();
      mark(items, index);
    }
    lines.forEach((line, index) => {
      const { name, totals } = trips[index];
      if (!line) return;
      line.bindTooltip(() => element("div", "sr-summary", `${name}: ${totals}`), { sticky: true });
      line.on("click", () => choose(index));
    });
    const failed = items.filter((_, index) => !lines[index]);
    const failures = failed.length ? `${failed.length.toLocaleString("en")} failed. ` : "";
    show(
      map,
      { ...data, avoid: found.length > MOST_AVOIDED ? [] : shapes.filter(Boolean) },
      [...found, ...ends, ...starts].filter(Boolean),
      heading(counted(trips.length, "trip"), `${failures}Routes run from green to red.`),
      list([...failed, ...items.filter((_, index) => lines[index])]),
    );
  }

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

  Object.assign(StreetRouter, { showRoutes, showMatrix });
})();

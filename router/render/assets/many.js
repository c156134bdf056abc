// Pages for many routes and for a matrix, from the data of many_map.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame, toLatLngs, unpack } = StreetRouter;
  const [BLUE, ORANGE, GREEN, RED, GREY] = ["#1f66e5", "#e0590b", "#13834b", "#d52f2f", "#9aa1ab"];
  const DOT = { color: "#fff", weight: 1.5, fillOpacity: 1, radius: 5 };

  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const time = (seconds) => (seconds < 60 ? `${seconds} s` : `${(seconds / 60).toFixed(1)} min`);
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

  function show(map, { streets, centre }, layers, ...sections) {
    addControls(map);
    addPanel(map, ...sections);
    const group = L.featureGroup(layers, { attribution: CREDIT });
    frame(map, layers.length ? group.getBounds() : L.latLngBounds([centre]));
    group.addTo(map);
    addStreets(map, streets);
  }

  function showRoutes(map, data) {
    const { trips } = data;
    const usual = { color: BLUE, weight: 4, opacity: 0.6, className: "sr-route" };
    const lines = trips.map(({ line }) => line && L.polyline(toLatLngs(unpack(line)[0]), usual));
    const found = lines.filter(Boolean);
    const items = trips.map((trip, index) => item(trip, () => choose(index)));
    function choose(index) {
      for (const line of found) line.setStyle(usual);
      lines[index].setStyle({ color: ORANGE, weight: 6, opacity: 1 }).bringToFront();
      mark(items, index);
    }
    lines.forEach((line, index) => {
      const { name, totals } = trips[index];
      if (!line) return;
      line.bindTooltip(() => element("div", "sr-summary", `${name}: ${totals}`), { sticky: true });
      line.on("click", () => choose(index));
    });
    const ends = found.flatMap((line) => [
      L.circleMarker(line.getLatLngs()[0], { ...DOT, fillColor: GREEN, interactive: false }),
      L.circleMarker(line.getLatLngs().at(-1), { ...DOT, fillColor: RED, interactive: false }),
    ]);
    const summary = `${trips.length - found.length} failed. Routes run from green to red.`;
    show(map, data, [...found, ...ends], heading(counted(trips.length, "trip"), summary), list(items));
  }

  function showMatrix(map, data) {
    const { origins, destinations, seconds, metres } = data;
    let chosen = origins.findIndex(({ at }) => at);
    const items = origins.map((origin, index) => item(origin, () => choose(index)));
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
      rings.forEach((each, row) => each?.setStyle({ weight: row === index ? 6 : 1 }));
      longest.textContent = time(most);
      mark(items, index);
    }
    const size = `${counted(origins.length, "origin")}, ${counted(destinations.length, "destination")}`;
    const sections = [
      heading("Travel times", `${size}. Choose an origin.`),
      element("div", "sr-scale", element("span", "", "0"), longest),
      list([...items, ...failed.map((each) => item(each))]),
    ];
    show(map, data, [...rings, ...dots].filter(Boolean), ...sections);
    if (chosen >= 0) choose(chosen);
  }

  Object.assign(StreetRouter, { showRoutes, showMatrix });
})();

// A plan's overview and its drivers' pages, from the data of solution.py.
(() => {
  const { addControls, addPanel, addRoute, addStreets, element, fit, notesSection } = StreetRouter;
  const { nthColour, routeLayer, stepsSection, stopsSection, toLatLngs, unpack } = StreetRouter;
  const { DOT, counted, heading, item, list, show } = StreetRouter.many;
  const RED = "#d52f2f";
  const tip = (text) => () => element("div", "sr-summary", text);

  // A route's list of stops, with the time and the order's details at each.
  function visitsSection(map, route) {
    const section = stopsSection(map, route);
    section.classList.add("sr-visits");
    route.stops.forEach(({ time, totals, columns = [] }, index) => {
      const words = section.children[index].lastChild;
      const cells = columns.map(({ name, label }) =>
        element("span", "", element("i", "", name && `${name}: `), label),
      );
      words.prepend(element("b", "sr-arrival", time));
      if (totals) words.append(element("p", "sr-timing", totals));
      if (cells.length) words.append(element("p", "sr-cells", ...cells));
    });
    return section;
  }

  function showDriver(map, { route, streets }) {
    addControls(map);
    const steps = stepsSection(map, route);
    if (steps) Object.assign(steps, { open: false }).classList.add("sr-screen-only");
    const driving = `${route.distance}, ${route.duration} ${route.travel}`;
    const title = heading(route.name, `${route.totals} · ${driving}`);
    addPanel(map, title, notesSection(route.notes), steps, visitsSection(map, route));
    addRoute(map, { route, fit: true });
    addStreets(map, streets, unpack(route.line));
  }

  function dutyLayer(duty, color) {
    const line = L.polyline(toLatLngs(unpack(duty.line)[0]), { color, weight: 3, className: "sr-route" });
    line.bindTooltip(tip(`${duty.name}: ${duty.totals}`), { sticky: true });
    const dots = duty.stops.map(({ at, mark, label, time }) => {
      const style = mark === "S" || mark === "E" ? { fillColor: "#1c2027", radius: 8 } : { fillColor: color };
      return L.circleMarker(at, { ...DOT, ...style }).bindTooltip(tip(`${duty.name}, ${time}: ${label}`));
    });
    return L.featureGroup([line, ...dots]);
  }

  function showFleet(map, data) {
    const { vehicles, unassigned } = data;
    const layers = vehicles.map((duty, index) => dutyLayer(duty, nthColour(index)));
    let chosen, numbered, visits;
    // Choosing a vehicle numbers its stops and fades the others. Choosing it again shows all.
    function choose(index) {
      chosen = chosen === index ? undefined : index;
      numbered?.remove();
      visits?.remove();
      const opacity = chosen === undefined ? 1 : 0.2;
      for (const layer of layers) layer.setStyle({ opacity, fillOpacity: opacity });
      items.forEach((each, at) => each.classList.toggle("sr-chosen", at === chosen));
      if (chosen === undefined) return StreetRouter.showWhole(map);
      numbered = routeLayer(vehicles[index], { colour: nthColour(index) }).addTo(map);
      visits = visitsSection(map, vehicles[index]);
      visits.addEventListener("click", (event) => event.stopPropagation());
      items[index].append(visits);
      items[index].scrollIntoView({ block: "start" });
      fit(map, numbered.getBounds());
    }
    const items = vehicles.map((duty, index) => {
      const totals = `${duty.distance}, ${duty.duration} ${duty.travel}`;
      const row = item({ name: duty.name, title: duty.totals, totals }, () => choose(index));
      row.prepend(element("span", "sr-swatch"));
      row.firstChild.style.background = nthColour(index);
      layers[index].on("click", () => choose(index));
      return row;
    });
    const ring = { color: RED, weight: 3, fillColor: "#fff", fillOpacity: 1, radius: 6, className: "sr-unassigned" };
    const rings = unassigned
      .filter(({ at }) => at)
      .map(({ at, name, problem }) => L.circleMarker(at, ring).bindTooltip(tip(`${name}: ${problem}`)));
    const subheading = (text) => element("li", "", element("h2", "", text));
    const failures = unassigned.length && `${counted(unassigned.length, "order")} not served`;
    const rows = [
      ...items,
      ...(failures ? [subheading(`${failures} (red rings)`), ...unassigned.map((order) => item(order))] : []),
      element("li", "", notesSection(data.notes)),
    ];
    const warning = failures && element("p", "sr-left-over", `${failures}: see below the vehicles.`);
    show(map, data, [...layers, ...rings], heading(data.heading, data.totals), warning, list(rows));
  }

  Object.assign(StreetRouter, { showDriver, showFleet });
})();

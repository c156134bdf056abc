// A plan's overview and its drivers' pages, from the data of pages.py.
(() => {
  const { bindTip, element, fit, notesSection, nthColour, palette, routeLayer } = StreetRouter;
  const { stepsSection, stopsSection, toLatLngs, unpack } = StreetRouter;
  const { DOT, counted, heading, item, list, mark, show, subheading } = StreetRouter.many;
  // Phones open this in their navigator. Nothing is sent until the link is tapped.
  const NAVIGATOR = "https://www.google.com/maps/dir/?api=1&destination=";

  const link = (kind, text, attributes) => Object.assign(element("a", kind, text), attributes);
  const isDepot = (stop) => stop.mark === "S" || stop.mark === "E";
  const driving = (route) => `${route.distance}, ${route.duration} ${route.travel}`;

  function withClass(node, name) {
    node.classList.add(name);
    return node;
  }

  // One of the user's own cells, in which each telephone number can be tapped.
  function cell({ name, parts }) {
    const shown = parts.map(([text, dial]) => (dial ? link("sr-phone", text, { href: `tel:${dial}` }) : text));
    return element("span", "", element("i", "", name && `${name}: `), ...shown);
  }

  // A route's list of stops, with the time and the order's details at each.
  function visitsSection(map, route) {
    const section = withClass(stopsSection(map, route), "sr-visits");
    route.stops.forEach(({ time, totals, summary, navigate, columns = [] }, index) => {
      const words = section.children[index].lastChild;
      withClass(words.firstChild, "sr-goes");
      words.prepend(element("b", "sr-arrival", time));
      if (totals) words.append(element("p", "sr-timing", totals));
      if (columns.length) words.append(element("p", "sr-cells", ...columns.map(cell)));
      if (navigate) {
        const target = { href: NAVIGATOR + navigate, target: "_blank", rel: "noreferrer" };
        words.append(link("sr-navigate sr-screen-only", "Navigate", target));
      }
      if (summary) words.append(element("p", "sr-break", summary));
    });
    return section;
  }

  function showDriver(map, { route, streets }) {
    const steps = stepsSection(map, route);
    if (steps) withClass(steps, "sr-screen-only").open = false;
    const title = heading(route.name, `${route.totals} · ${driving(route)}`);
    const sections = [title, visitsSection(map, route), steps, notesSection(route.notes)];
    show(map, { streets, avoid: unpack(route.line) }, [routeLayer(route)], ...sections);
    // On a phone the stops fill the screen at first. This button then gives the map back.
    map.getContainer().querySelector(".sr-grow").click();
  }

  function vehicleLayer(route, color) {
    const line = L.polyline(toLatLngs(unpack(route.line)[0]), { color, weight: 3, className: "sr-route" });
    bindTip(line, [route.name, route.totals]);
    const dots = route.stops.map((stop) => {
      const style = isDepot(stop) ? { fillColor: palette.ink, radius: 8 } : { fillColor: color };
      const dot = L.circleMarker(stop.at, { ...DOT, ...style });
      bindTip(dot, [stop.label, `${route.name}, ${stop.time}`]);
      return dot;
    });
    return L.featureGroup([line, ...dots]);
  }

  function unassignedRing({ at, name, problem }) {
    const style = { color: palette.end, weight: 3, fillColor: palette.paper, fillOpacity: 1, radius: 6 };
    const ring = L.circleMarker(at, { ...style, className: "sr-unassigned" });
    bindTip(ring, [name, problem]);
    return ring;
  }

  function showFleet(map, data) {
    const { vehicles, unassigned } = data;
    const layers = vehicles.map((route, index) => vehicleLayer(route, nthColour(index)));
    let chosen, numbered, visits;

    // Choosing a vehicle numbers its stops and fades the others. Choosing none shows all.
    function choose(index) {
      chosen = index;
      numbered?.remove();
      visits?.remove();
      const opacity = index === undefined ? 1 : 0.2;
      for (const layer of layers) layer.setStyle({ opacity, fillOpacity: opacity });
      mark(vehicleRows, index);
      if (index === undefined) return;
      numbered = routeLayer(vehicles[index], { colour: nthColour(index) }).addTo(map);
      visits = withClass(visitsSection(map, vehicles[index]), "sr-screen-only");
      visits.addEventListener("click", (event) => event.stopPropagation());
      vehicleRows[index].append(visits);
    }

    function toggle(index) {
      choose(chosen === index ? undefined : index);
      if (chosen === undefined) return StreetRouter.showWhole(map);
      vehicleRows[index].scrollIntoView({ block: "start" });
      fit(map, numbered.getBounds());
    }

    function goToStop(index, { at }) {
      choose(index);
      map.fire("sr-stop-chosen", { latlng: L.latLng(at) });
      StreetRouter.showPlace(map, at);
    }

    const vehicleRows = vehicles.map((route, index) => {
      layers[index].on("click", () => toggle(index));
      const words = { name: route.name, title: route.totals, totals: driving(route) };
      return item({ ...words, colour: nthColour(index) }, () => toggle(index));
    });
    // These rows show only when the search finds them.
    const stopRows = vehicles.flatMap((route, index) =>
      route.stops
        .filter((stop) => !isDepot(stop))
        .map((stop) => {
          const where = { title: stop.address, totals: `${route.name}, stop ${stop.mark}` };
          const words = { name: stop.label, value: stop.time, colour: nthColour(index), ...where };
          const row = item(words, () => goToStop(index, stop));
          return withClass(row, "sr-found-stop");
        }),
    );
    const failures = unassigned.length > 0 && `${counted(unassigned.length, "order")} not served`;
    const failureRows = failures ? [subheading(`${failures} (red rings)`), ...unassigned.map((each) => item(each))] : [];
    const listing = list([...stopRows, ...vehicleRows, ...failureRows], { shown: Infinity, isSearched: true });
    listing.querySelector("input").placeholder = "Search for an order or a vehicle";
    const printed = vehicles.map((route) =>
      element("section", "sr-printed-stops", element("h2", "", route.name), visitsSection(map, route)),
    );
    const warning = failures && element("p", "sr-left-over", `${failures}: see below the vehicles.`);
    const rings = unassigned.filter(({ at }) => at).map(unassignedRing);
    const title = heading(data.heading, data.totals);
    show(map, data, [...layers, ...rings], title, warning, listing, notesSection(data.notes), ...printed);
  }

  Object.assign(StreetRouter, { showDriver, showFleet });
})();

// The page for alternative routes, from the data of page.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame } = StreetRouter;
  const { stepsSection, stopsLayer, stopsSection, toLatLngs, unpack } = StreetRouter;
  const COLOURS = ["#1f66e5", "#9333c9", "#0b8f80", "#e0590b", "#c2185b", "#55606e"];

  function showAlternatives(map, { routes, streets }) {
    addControls(map);
    const lines = routes.map((route) => unpack(route.line)[0]);
    const points = lines.map(toLatLngs);
    const choices = routes.map((route, index) => {
      const color = COLOURS[index % COLOURS.length];
      const casing = L.polyline(points[index], { color: "#fff", interactive: false });
      const line = L.polyline(points[index], { color, className: "sr-route", attribution: CREDIT });
      line.bindTooltip(element("b", "", `${route.duration} · ${route.distance}`), { sticky: true });
      const swatch = element("i");
      swatch.style.background = color;
      const remarks = [route.via && `via ${route.via}`, ...route.notes].filter(Boolean);
      const row = element(
        "button",
        "sr-legend-row",
        swatch,
        element("b", "", route.duration),
        element("span", "", route.distance),
        ...remarks.map((remark) => element("small", "", remark)),
      );
      row.addEventListener("click", () => choose(index));
      line.on("click", () => choose(index));
      return { casing, line, row };
    });

    let directions = stepsSection(map, routes[0]);
    directions.open = false; // the page is for choosing first

    // Routes share streets, so only the one on top can be seen whole.
    function choose(chosen) {
      const next = Object.assign(stepsSection(map, routes[chosen]), { open: directions.open });
      directions.clear();
      directions.replaceWith(next);
      directions = next;
      choices.forEach(({ casing, line, row }, index) => {
        const weight = index === chosen ? 7 : 4;
        casing.setStyle({ weight: weight + 3 });
        line.setStyle({ weight });
        row.setAttribute("aria-pressed", index === chosen);
      });
      for (const { casing, line } of [choices[chosen], ...choices.filter((_, index) => index !== chosen)]) {
        line.bringToBack();
        casing.bringToBack();
      }
    }

    const [{ stops, travel }] = routes;
    const heading = routes.length > 1 ? `${routes.length} routes` : "One route";
    addPanel(
      map,
      element("header", "sr-totals", element("h1", "", heading), element("p", "", travel)),
      element("div", "sr-legend", ...choices.map(({ row }) => row)),
      stopsSection(map, { stops, legs: [] }),
      directions,
    );
    frame(map, L.latLngBounds([...points.flat(), ...stops.map(({ at }) => at)]));
    L.featureGroup(choices.flatMap(({ casing, line }) => [casing, line])).addTo(map);
    // There and back in turn, the routes make one line for the names to keep clear of.
    const allRoutes = points.flatMap((each, index) => (index % 2 ? [...each].reverse() : each));
    stopsLayer(stops, allRoutes, { colour: COLOURS[0], withNotes: false }).addTo(map);
    choose(0);
    addStreets(map, streets, lines);
  }

  Object.assign(StreetRouter, { showAlternatives });
})();

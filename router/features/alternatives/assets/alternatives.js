// The page for alternative routes, from the data of result.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame } = StreetRouter;
  const { stepsSection, stopsLayer, stopsSection, toLatLngs, unpack } = StreetRouter;
  const { arrowsLayer, bindTip, heightsSection, hillsText, notesSection, nthColour, palette, showWhole } =
    StreetRouter;

  function showAlternatives(map, { routes, note, streets }) {
    addControls(map);
    const lines = routes.map((route) => unpack(route.line)[0]);
    const points = lines.map(toLatLngs);
    const sharedNotes = routes[0].notes.filter((each) => routes.every(({ notes }) => notes.includes(each)));
    const choices = routes.map((route, index) => {
      const color = nthColour(index);
      const casing = L.polyline(points[index], { color: palette.paper, interactive: false });
      const line = L.polyline(points[index], { color, className: "sr-route", attribution: CREDIT });
      bindTip(line, [`Route ${index + 1}: ${route.duration} · ${route.distance}`, hillsText(route)]);
      const swatch = element("i", "", String(index + 1));
      swatch.style.background = color;
      const remarks = [route.via && `via ${route.via}`, hillsText(route), ...route.notes].filter(
        (remark) => remark && !sharedNotes.includes(remark),
      );
      const row = element(
        "button",
        "sr-legend-row",
        swatch,
        element("b", "", route.duration),
        element("span", "", route.distance),
        ...remarks.map((remark) => element("small", "", remark)),
      );
      row.addEventListener("click", () => {
        choose(index);
        showWhole(map);
      });
      line.on("click", () => choose(index));
      const heights = heightsSection(map, route, points[index]);
      return { casing, line, row, heights, arrows: arrowsLayer(points[index], color) };
    });

    const profile = element("div");
    let directions = stepsSection(map, routes[0]);
    directions.open = false; // the page is for choosing first

    // Routes share streets, so only the one on top can be seen whole.
    function choose(chosen) {
      const next = Object.assign(stepsSection(map, routes[chosen]), { open: directions.open });
      directions.clear();
      directions.replaceWith(next);
      directions = next;
      profile.replaceChildren(choices[chosen].heights || "");
      StreetRouter.setSubject(map, [lines[chosen]]);
      choices.forEach(({ casing, line, row, heights, arrows }, index) => {
        for (const layer of heights ? [arrows, heights.layer] : [arrows]) {
          if (index === chosen) layer.addTo(map);
          else layer.remove();
        }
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
      note && element("p", "sr-reason", note),
      profile,
      notesSection(sharedNotes),
      stopsSection(map, { stops, legs: [] }),
      directions,
    );
    frame(map, L.latLngBounds([...points.flat(), ...stops.map(({ at }) => at)]));
    L.featureGroup(choices.flatMap(({ casing, line }) => [casing, line])).addTo(map);
    // There and back in turn, the routes make one line for the names to keep clear of.
    const allRoutes = points.flatMap((each, index) => (index % 2 ? [...each].reverse() : each));
    stopsLayer(stops, allRoutes, { colour: nthColour(0), withNotes: false }).addTo(map);
    choose(0);
    addStreets(map, streets, lines);
  }

  Object.assign(StreetRouter, { showAlternatives });
})();

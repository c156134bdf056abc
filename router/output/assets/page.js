// What every page of our own has, and the page for one route.
(() => {
  const { StreetLayer, StreetNameLayer, readStreets, unpack } = StreetRouter;
  const { addPanel, addRoute, notesSection, stopsSection, totalsSection } = StreetRouter;
  const FEW_STOPS = 5;

  function wholeButton(map) {
    const button = StreetRouter.element("button", "leaflet-bar sr-whole");
    button.title = button.ariaLabel = "Show the whole route or area";
    button.addEventListener("click", () => StreetRouter.showWhole(map));
    L.DomEvent.disableClickPropagation(button);
    return button;
  }

  function addControls(map) {
    map.getContainer().classList.add("sr-page");
    map.attributionControl.setPrefix("Leaflet");
    L.control.zoom({ position: "bottomright" }).addTo(map);
    Object.assign(L.control({ position: "bottomright" }), { onAdd: wholeButton }).addTo(map);
    const imperial = map.options.units === "imperial";
    L.control.scale({ imperial, metric: !imperial }).addTo(map);
    StreetRouter.zoomAboutSubject(map);
    StreetRouter.addPrinting(map);
    StreetRouter.labels.placersOf(map); // labels move first, since street names keep clear of them
  }

  function addClosures(map, closures) {
    const panel = map.getContainer().querySelector(".sr-panel");
    const above = panel.querySelector(":scope > .sr-notes") ?? panel.firstChild;
    above.after(StreetRouter.closuresSection(map, closures));
    StreetRouter.showWhole(map); // the panel has grown
    StreetRouter.closuresLayer(map, closures).addTo(map);
  }

  // Call this once the view is set, or the streets are painted twice. `avoid` holds the result's unpacked
  // lines: street names keep clear of them, and the zoom buttons close in on them.
  function addStreets(map, streets, avoid = []) {
    if (streets.closures) addClosures(map, streets.closures);
    if (avoid.length) StreetRouter.setSubject(map, avoid);
    const kinds = readStreets(streets);
    const land = StreetRouter.readLand(streets.land);
    new StreetRouter.LandLayer(land).addTo(map);
    new StreetLayer(kinds).addTo(map);
    new StreetNameLayer(kinds, { avoid, land }).addTo(map);
  }

  function showRoute(map, { route, streets }) {
    addControls(map);
    const steps = StreetRouter.stepsSection(map, route);
    const sections = [stopsSection(map, route), notesSection(route.notes)];
    if (route.stops.length > FEW_STOPS) {
      // Below a long list, nobody would come upon the notes or the directions.
      sections.reverse();
      if (steps) steps.open = false;
    }
    const heights = StreetRouter.heightsSection(map, route);
    addPanel(map, totalsSection(route), heights, ...sections, steps);
    addRoute(map, { route, fit: true });
    if (heights) heights.layer.addTo(map);
    addStreets(map, streets, unpack(route.line));
  }

  Object.assign(StreetRouter, { addControls, addStreets, showRoute });
})();

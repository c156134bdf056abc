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
    StreetRouter.addPrinting(map);
  }

  // Call this once the view is set, or the streets are painted twice.
  function addStreets(map, streets, avoid = []) {
    if (streets.closures) StreetRouter.closuresLayer(map, streets.closures).addTo(map);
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
    addPanel(map, totalsSection(route), StreetRouter.heightsSection(map, route), ...sections, steps);
    addRoute(map, { route, fit: true });
    addStreets(map, streets, unpack(route.line));
  }

  Object.assign(StreetRouter, { addControls, addStreets, showRoute });
})();

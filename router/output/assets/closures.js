// The `closures` of backdrop.py. A closed street is barred in red and named; an avoided road is dotted.
(() => {
  const { bindTip, boundsOf, element, fit, labelsLayer, palette, pane, toLatLngs, unpack } = StreetRouter;
  const MAX_NAMED = 12;

  // Returns each closed street, with its unpacked lines.
  function closedStreets({ names, lines }) {
    const streets = names.map((name) => ({ name, parts: [] }));
    for (const line of unpack(lines)) streets[line.tag].parts.push(line);
    return streets;
  }

  function closuresLayer(map, closures) {
    const style = { pane: pane(map, "sr-closures", 390), lineCap: "butt" }; // under the routes
    const red = { ...style, color: palette.closed, weight: 6, className: "sr-closure" };
    const bars = { ...style, color: palette.paper, weight: 3, dashArray: "4 6", interactive: false };
    const dots = { ...style, color: palette.avoided, weight: 3, dashArray: "1 5", lineCap: "round" };
    const layer = L.layerGroup();
    if (closures.avoided) {
      const line = L.polyline(unpack(closures.avoided).map(toLatLngs), { ...dots, className: "sr-avoided" });
      layer.addLayer(bindTip(line, [`Avoided: ${closures.avoidedKinds}`]));
    }
    const labels = closedStreets(closures).map(({ name, parts }) => {
      const text = name ? `Closed: ${name}` : "Closed";
      const points = parts.map(toLatLngs);
      layer.addLayer(bindTip(L.polyline(points, red), [text])).addLayer(L.polyline(points, bars));
      const places = points.slice(0, MAX_NAMED).map((part) => part[part.length >> 1]);
      return { text, places, className: "sr-closed", gap: 8 };
    });
    return labels.length > MAX_NAMED ? layer : layer.addLayer(labelsLayer(labels));
  }

  // Returns the key for the panel. A click on a closed street shows it, however far away it is.
  function closuresSection(map, closures) {
    const streets = closedStreets(closures).map(({ name, parts }) => ({
      name: name || "an unnamed way",
      parts,
    }));
    const all = { name: `${streets.length} streets`, parts: streets.flatMap(({ parts }) => parts) };
    const buttons = (streets.length > MAX_NAMED ? [all] : streets).map(({ name, parts }) => {
      const button = element("button", "sr-link sr-goes", name);
      button.addEventListener("click", () => fit(map, boundsOf(parts)));
      return button;
    });
    const listed = buttons.flatMap((button, index) => (index ? [", ", button] : [button]));
    return element(
      "div",
      "sr-closures",
      listed.length > 0 && element("p", "", element("i", "sr-closed-sample"), "Closed: ", ...listed),
      closures.avoided &&
        element("p", "", element("i", "sr-avoided-sample"), `Avoided: ${closures.avoidedKinds}`),
      closures.isCut && element("p", "", "There are too many to draw, so the furthest are left off."),
    );
  }

  Object.assign(StreetRouter, { closuresLayer, closuresSection });
})();

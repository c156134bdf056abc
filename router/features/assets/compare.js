// The page of compare.py: a layer and a table row for each search.
(() => {
  const { CanvasLayer, boundsOf, element, fit, frame, palette, pane, routeLayer, stroke, unpack } =
    StreetRouter;
  const { addControls, addPanel, addStreets, notesSection, stopsSection } = StreetRouter;

  const coloursOf = ({ algorithm, twoSided }) => {
    const colours = palette.searches[algorithm] ?? palette.searches.other;
    return twoSided ? [colours[0], colours.at(-1)] : [colours[0]];
  };

  const SearchLayer = CanvasLayer.extend({
    paint(context, view) {
      const width = this.options.boldness * Math.min(5, Math.max(0.9, 1.45 ** (view.zoom - 12)));
      for (const { lines, colour } of this.options.sides) stroke(context, view.paths(lines), colour, width);
    },
  });

  function searchLayer(map, searches, index, lines) {
    const search = searches[index];
    const sides = coloursOf(search).map((colour, side) => {
      const bit = 2 ** (2 * index + side);
      return { colour, lines: lines.filter(({ tag }) => Math.floor(tag / bit) % 2) };
    });
    const options = { pane: pane(map, "sr-searches", 155), className: "sr-search", zIndex: -search.settled };
    // A search that hardly strays from the route must still show on both sides of its line.
    const largest = Math.max(...searches.map(({ settled }) => settled));
    const boldness = Math.min(2.2, ((largest + 1) / (search.settled + 1)) ** 0.3);
    return new SearchLayer({ ...options, sides, boldness });
  }

  function landmarksLayer(landmarks) {
    const icon = L.divIcon({ className: "sr-landmark", iconSize: [14, 14] });
    const marker = (at, index) => L.marker(at, { icon, keyboard: false, title: `Landmark ${index + 1}` });
    return L.featureGroup(landmarks.map(marker));
  }

  function layerSwitch(map, layer, checked, ...label) {
    const box = Object.assign(element("input"), { type: "checkbox", checked, autocomplete: "off" });
    box.addEventListener("change", () => (box.checked ? layer.addTo(map) : layer.remove()));
    return element("label", "sr-switch", box, ...label);
  }

  function table(map, searches, layers, costHeading) {
    const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
    const rows = searches.map((search, index) => {
      const swatch = element("span", "sr-swatch");
      const colours = coloursOf(search);
      swatch.style.background = `linear-gradient(90deg, ${colours[0]} 50%, ${colours.at(-1)} 50%)`;
      const name = layerSwitch(map, layers[index], search.shown, swatch, search.name);
      return row("td", name, search.cost, search.settled.toLocaleString("en"), search.time);
    });
    const head = element("thead", "", row("th", "Algorithm", costHeading, "Settled", "Search"));
    return element("table", "sr-searches", head, element("tbody", "", ...rows));
  }

  function legend(map, marks, everything, searches) {
    const count = marks.getLayers().length;
    const showAll = element("button", "sr-link", "Show all");
    showAll.addEventListener("click", () => fit(map, everything));
    const name = `${count} landmark${count === 1 ? "" : "s"}`;
    const landmarks = layerSwitch(map, marks, true, element("span", "sr-landmark"), name);
    const sides = "Two colours: the search from the start, and from the end.";
    return element(
      "div",
      "sr-legend",
      count > 0 && element("div", "", landmarks, showAll),
      searches.some(({ twoSided }) => twoSided) && element("p", "", sides),
    );
  }

  StreetRouter.showComparison = (map, data) => {
    const { route, streets, explored, searches, landmarks, costHeading, note } = data;
    const lines = unpack(explored.lines);
    const layers = searches.map((_, index) => searchLayer(map, searches, index, lines));
    const line = routeLayer(route, { colour: palette.ink, weight: 1.5, casing: 0, withNames: false });
    const marks = landmarksLayer(landmarks);
    const searched = boundsOf([...lines, ...unpack(route.line)]).extend(line.getBounds());
    const everything = L.latLngBounds(landmarks).extend(searched);

    addControls(map);
    map.getContainer().classList.add("sr-comparison");
    const summary = element("p", "", `${route.duration} · ${route.distance} ${route.travel}`);
    const thinned = explored.thinned ? ["The largest searches are drawn without some minor streets."] : [];
    addPanel(
      map,
      element("header", "sr-totals", element("h1", "", "What each search explored"), summary),
      table(map, searches, layers, costHeading),
      element("p", "sr-meaning", note),
      legend(map, marks, everything, searches),
      stopsSection(map, route),
      notesSection([...route.notes, ...thinned]),
    );
    // The landmarks are in the opening view unless they would shrink the searches to a speck.
    frame(map, searched.pad(0.5).contains(everything) ? everything : searched);
    for (const layer of [...layers.filter((_, index) => searches[index].shown), marks, line])
      layer.addTo(map);
    addStreets(map, streets, unpack(route.line));
  };
})();

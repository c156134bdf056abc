// The pages for isochrones, from the data of result.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame } = StreetRouter;
  const { notesSection, stopsLayer, stopsSection, toLatLngs, unpack } = StreetRouter;
  const { bindTip, labelsLayer, onScale, palette } = StreetRouter;
  const FEW_BANDS = 4;
  const MAX_LABELS = 20;
  const FIRST_ROWS = 10;

  // From dark blue to light green, so that the order shows without telling hues apart.
  // Many bands run on to red, and are dark and light by turns.
  function shadeOf(index, count) {
    const far = index / Math.max(count - 1, 1);
    if (count <= FEW_BANDS) return { color: onScale(palette.scales.distance, far), fillOpacity: 0.33 };
    return { color: onScale(palette.scales.rainbow, far), fillOpacity: index % 2 ? 0.25 : 0.45 };
  }

  // Returns a layer for each band, outermost first, and the legend.
  function bandsOf(areas) {
    const rings = areas.map((area) => unpack(area.rings).map(toLatLngs));
    const bands = [];
    const rows = areas.map(({ time, size }, index) => {
      const { color, fillOpacity } = shadeOf(index, areas.length);
      // The area before is cut out as a hole, so that colours do not mix.
      const style = { color, weight: 1, fillOpacity, className: "sr-band", attribution: CREDIT };
      const band = L.polygon([...rings[index], ...(rings[index - 1] ?? [])], { ...style, smoothFactor: 0.3 });
      bands.unshift(bindTip(band, [`Within ${time}`, size]));
      const swatch = element("i");
      Object.assign(swatch.style, { background: color, opacity: fillOpacity + 0.25 });
      return element("li", "sr-legend-row", swatch, element("b", "", time), element("span", "", size));
    });
    return { bands, legend: element("ol", "sr-legend", ...rows), bounds: L.latLngBounds(rings.at(-1).flat()) };
  }

  function showIsochrones(map, { heading, travel, stop, notes, areas, streets }) {
    addControls(map);
    const { bands, legend, bounds } = bandsOf(areas);
    addPanel(
      map,
      element("header", "sr-totals", element("h1", "", heading), element("p", "", travel)),
      stopsSection(map, { stops: [stop], legs: [] }),
      legend,
      notesSection(notes),
    );
    frame(map, bounds.extend(stop.at));
    L.featureGroup(bands).addTo(map);
    const labels = areas.map(({ time, labelPlaces }, index) => ({
      text: time,
      places: unpack(labelPlaces).flatMap(toLatLngs),
      colour: shadeOf(index, areas.length).color,
    }));
    labelsLayer(labels).addTo(map);
    // The panel names the place; on the map, its name would cover the innermost area.
    stopsLayer([stop], [], { colour: palette.route, withNotes: false, withNames: false }).addTo(map);
    addStreets(map, streets);
  }

  // The bands are those of all places together. Choosing a place, in the list or on the map, outlines its own.
  function showManyIsochrones(map, data) {
    const { DOT, briefNotes, heading, item, list, mark, show } = StreetRouter.many;
    const { names, sites, problems } = data;
    const { bands, legend } = bandsOf(data.areas);
    const places = unpack(data.dots).map(StreetRouter.dots.placeOf);
    const chosen = L.featureGroup();

    function choose(index) {
      chosen.clearLayers();
      mark(rows, index);
      for (const outline of sites.rows[index]?.outlines ?? []) {
        const style = { color: palette.ink, weight: 2, interactive: false, className: "sr-own-outline" };
        chosen.addLayer(L.polyline(unpack(outline).map(toLatLngs), style));
      }
    }

    const rows = sites.rows.map((row, index) =>
      item(row, () => {
        choose(index);
        StreetRouter.fit(map, chosen.getBounds());
      }),
    );
    const style = { ...DOT, fillColor: palette.ink, radius: places.length > 200 ? 3 : DOT.radius };
    const dots = places.map((place, index) => {
      const dot = L.circleMarker(place, { ...style, bubblingMouseEvents: false });
      return bindTip(dot, [names[index], sites.rows[index]?.totals]).on("click", () => choose(index));
    });
    show(
      map,
      data,
      [...bands, ...dots],
      heading(data.title, data.travel),
      legend,
      briefNotes(data),
      list(rows, { title: sites.heading, total: sites.total, shown: FIRST_ROWS }),
      list(
        problems.rows.map((row) => item(row)),
        { title: problems.heading, total: problems.total, shown: FIRST_ROWS },
      ),
    );
    chosen.addTo(map);
    map.on("click", () => choose(-1));
    const labels = places.map((place, index) => ({ text: names[index], places: [place], gap: 8 }));
    if (labels.length <= MAX_LABELS) labelsLayer(labels).addTo(map);
  }

  Object.assign(StreetRouter, { showIsochrones, showManyIsochrones });
})();

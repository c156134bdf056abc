// The page for isochrones, from the data of result.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame } = StreetRouter;
  const { notesSection, stopsLayer, stopsSection, toLatLngs, unpack } = StreetRouter;
  const { bindTip, labelsLayer, onScale, palette } = StreetRouter;
  const FEW_BANDS = 4;

  // From dark blue to light green, so that the order shows without telling hues apart.
  // Many bands run on to red, and are dark and light by turns.
  function shadeOf(index, count) {
    const far = index / Math.max(count - 1, 1);
    if (count <= FEW_BANDS) return { color: onScale(palette.scales.distance, far), fillOpacity: 0.33 };
    return { color: onScale(palette.scales.rainbow, far), fillOpacity: index % 2 ? 0.25 : 0.45 };
  }

  function showIsochrones(map, { heading, travel, stop, notes, areas, streets }) {
    addControls(map);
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
    addPanel(
      map,
      element("header", "sr-totals", element("h1", "", heading), element("p", "", travel)),
      stopsSection(map, { stops: [stop], legs: [] }),
      element("ol", "sr-legend", ...rows),
      notesSection(notes),
    );
    frame(map, L.latLngBounds(rings.at(-1).flat()).extend(stop.at));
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

  Object.assign(StreetRouter, { showIsochrones });
})();

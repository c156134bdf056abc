// The page for isochrones, from the data of page.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame } = StreetRouter;
  const { notesSection, stopsLayer, stopsSection, toLatLngs, unpack } = StreetRouter;
  const FEW_BANDS = 4;

  // From dark blue to light green, so that the order shows without telling hues apart.
  // Many bands run on to red, and are dark and light by turns.
  function colourOf(index, count) {
    const far = index / Math.max(count - 1, 1);
    if (count > FEW_BANDS) return `hsl(${270 - 270 * far} 80% ${index % 2 ? 55 : 32}%)`;
    return `hsl(${245 - 135 * far} 70% ${38 + 10 * far}%)`;
  }

  function showIsochrones(map, { heading, travel, stop, notes, areas, streets }) {
    addControls(map);
    const rings = areas.map((area) => unpack(area.rings).map(toLatLngs));
    const bands = [];
    const rows = areas.map(({ time, size }, index) => {
      const color = colourOf(index, areas.length);
      // The area before is cut out as a hole, so that colours do not mix.
      const style = { color, weight: 1, fillOpacity: 0.33, className: "sr-band", attribution: CREDIT };
      const band = L.polygon([...rings[index], ...(rings[index - 1] ?? [])], { ...style, smoothFactor: 0.3 });
      bands.unshift(band.bindTooltip(element("b", "", `Within ${time}`), { sticky: true }));
      const swatch = element("i");
      Object.assign(swatch.style, { background: color, opacity: 0.6 });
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
    // Each rim is named at a bearing of its own, so that the names of close rims keep apart.
    rings.forEach((area, index) => {
      const [north, east] = [Math.cos(index * 0.7), Math.sin(index * 0.7)];
      const reach = ({ lat, lng }) => lat * north + lng * east;
      const rim = area.flat();
      if (!rim.length) return;
      const furthest = rim.reduce((a, b) => (reach(b) > reach(a) ? b : a));
      StreetRouter.tag(furthest, areas[index].time).addTo(map);
    });
    // The panel names the place; on the map, its name would cover the innermost area.
    stopsLayer([stop], [], { colour: colourOf(0, 1), withNotes: false, withNames: false }).addTo(map);
    addStreets(map, streets);
  }

  Object.assign(StreetRouter, { showIsochrones });
})();

// The card in the corner of a page, and the sections that describe a route in it.
(() => {
  const { badge, element } = StreetRouter;

  function addPanel(map, ...sections) {
    const panel = element("aside", "sr-panel", ...sections);
    L.DomEvent.disableClickPropagation(panel).disableScrollPropagation(panel);
    Object.assign(L.control({ position: "topleft" }), { onAdd: () => panel }).addTo(map);
    return panel;
  }

  function totalsSection({ duration, distance, travel }) {
    return element(
      "header",
      "sr-totals",
      element("h1", "", duration),
      element("p", "", `${distance} ${travel}`),
    );
  }

  function stopsSection(map, { stops, legs }) {
    const rows = stops.map((stop, index) => {
      const name = element("button", "sr-name", stop.label);
      name.addEventListener("click", () => {
        map.fire("sr-stop-chosen", { latlng: L.latLng(stop.at) });
        StreetRouter.showPlace(map, stop.at);
      });
      const address = stop.address && element("p", "sr-address", stop.address);
      const note = stop.note && element("p", "sr-stop-note", stop.note);
      const leg = legs.length > 1 && legs[index - 1];
      const arriving = leg && element("p", "sr-leg", `${leg.duration} · ${leg.distance}`);
      if (leg) arriving.dataset.from = stops[index - 1].mark;
      return element("li", "", badge(stops, index), element("div", "", name, address, note, arriving));
    });
    return element("ol", "sr-stops", ...rows);
  }

  function notesSection(notes) {
    return notes.length > 0 && element("ul", "sr-notes", ...notes.map((note) => element("li", "", note)));
  }

  Object.assign(StreetRouter, { addPanel, totalsSection, stopsSection, notesSection });
})();

// What the pages with a long list of stops or trips share. Their data comes from `list_page` in page.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame } = StreetRouter;
  const BLUE = "#1f66e5";
  const DOT = { color: "#fff", weight: 1.5, fillOpacity: 1, radius: 5 };

  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const small = (text, kind = "") => text && element("small", kind, text);
  const heading = (title, text) =>
    element("header", "sr-totals", element("h1", "", title), element("p", "", text));
  const subheading = (text) => element("li", "", element("h2", "", text));
  // From light to dark, as .sr-scale runs.
  const onScale = (share) => `hsl(${55 - 110 * share} 85% ${60 - 30 * share}%)`;

  function item({ name, title, totals, note, problem }, choose) {
    const label = element(problem ? "b" : "button", "sr-name", name);
    const remarks = [small(note, "sr-warning"), small(problem, "sr-failure")];
    const row = element("li", problem ? "" : "sr-choice", label, small(title), small(totals), ...remarks);
    if (!problem) row.addEventListener("click", choose); // the button is for the keyboard
    return row;
  }

  function list(items) {
    const node = element("ol", "sr-list");
    for (const each of items) node.append(each);
    return node;
  }

  function mark(items, chosen) {
    items.forEach((each, index) => each.classList.toggle("sr-chosen", index === chosen));
    items[chosen].scrollIntoView({ block: "nearest" });
  }

  function show(map, { streets, centre, avoid }, layers, ...sections) {
    addControls(map);
    addPanel(map, ...sections);
    const group = L.featureGroup(layers, { attribution: CREDIT });
    frame(map, layers.length ? group.getBounds() : L.latLngBounds([centre]));
    group.addTo(map);
    addStreets(map, streets, avoid);
  }

  StreetRouter.many = { BLUE, DOT, counted, heading, item, list, mark, onScale, show, subheading };
})();

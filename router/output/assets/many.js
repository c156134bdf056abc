// The one list, and what else the pages with long lists share. Their data comes from `list_page` in page.py.
(() => {
  const { CREDIT, addControls, addPanel, addStreets, element, frame, notesSection, palette } = StreetRouter;
  const DOT = { color: palette.paper, weight: 1.5, fillOpacity: 1, radius: 5 };
  const ROWS_PER_STEP = 50;
  const MAX_UNFOLDED_CHARACTERS = 140;
  const MIN_SEARCHED_ROWS = 13;

  const number = (count) => count.toLocaleString("en");
  const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
  const small = (text, kind = "") => text && element("small", kind, text);
  const subheading = (text) => element("li", "", element("h2", "", text));
  // Search ignores letter case and accents.
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

  function heading(title, text) {
    return element("header", "sr-totals", element("h1", "", title), element("p", "", text));
  }

  // Returns a row: a `name`, with a dot of `colour` before it and a `value` after it, and the rest below.
  // With `choose`, the row can be clicked, unless it has a `problem`.
  function item({ name, value, colour, title, totals, note, problem }, choose) {
    const isChoice = Boolean(choose) && !problem;
    const dot = colour && element("i", "sr-key-dot");
    if (dot) dot.style.background = colour;
    const label = element(isChoice ? "button" : "b", "sr-name", dot, name);
    const top = element("div", "sr-row", label, element("span", "sr-value", value));
    const remarks = [small(title), small(totals), small(note, "sr-warning"), small(problem, "sr-failure")];
    const row = element("li", isChoice ? "sr-choice" : "", top, ...remarks);
    if (isChoice) row.addEventListener("click", choose); // the button is for the keyboard
    return row;
  }

  // Returns a section with these rows, or false if there are none. A long one has a search box, shows only
  // its first rows, and says so.
  //   total: How many rows the result has, if the page holds fewer.
  //   shown: How many rows show at first.
  //   printsAll: Unless it is set, a list with `shown` prints only the rows that show.
  //   isSearched: Whether it has a search box even if it is short.
  function list(items, { title, total = items.length, shown, printsAll = !shown, isSearched } = {}) {
    if (!items.length) return false;
    const rows = element("ol", printsAll ? "sr-list sr-printed-whole" : "sr-list");
    for (const row of items) rows.append(row);
    const search = Object.assign(element("input", "sr-search-box"), {
      type: "search",
      placeholder: "Search",
    });
    search.ariaLabel = title ? `Search in ${title}` : "Search the list";
    const status = Object.assign(element("span", printsAll ? "sr-screen-only" : ""), { role: "status" });
    const more = element("button", "sr-link sr-screen-only", "Show more");
    const held = `This page holds only the first ${number(items.length)} of ${number(total)}.`;
    const cut = total > items.length && small(`${held} Save the result as a table for all.`);
    let limit = shown ?? ROWS_PER_STEP;
    let texts;

    function update() {
      const words = folded(search.value).split(/\s+/).filter(Boolean);
      if (words.length) texts ??= items.map((row) => folded(row.textContent));
      let found = 0;
      items.forEach((row, index) => {
        row.hidden = !words.every((word) => texts[index].includes(word));
        if (!row.hidden) found += 1;
        row.classList.toggle("sr-beyond", found > limit);
      });
      more.hidden = found <= limit;
      if (found > limit) status.textContent = `Showing ${number(limit)} of ${number(found)}. `;
      else status.textContent = words.length ? `Found ${number(found)} of ${number(items.length)}.` : "";
    }

    search.addEventListener("input", update);
    more.addEventListener("click", () => {
      limit += Math.max(limit, ROWS_PER_STEP);
      update();
    });
    update();
    return element(
      "section",
      "sr-listing",
      title && element("h2", "", title),
      (isSearched || items.length >= MIN_SEARCHED_ROWS) && search,
      rows,
      element("p", "sr-cut", status, more, cut),
    );
  }

  // Returns the notes. Where they are long enough to push the lists out of sight, all but the first are folded.
  // A credit for data always shows.
  function briefNotes({ notes, credits }) {
    const [first, ...others] = notes.filter((note) => !credits.includes(note));
    if (!others.length || notes.join("").length <= MAX_UNFOLDED_CHARACTERS) return notesSection(notes);
    const title = element("summary", "sr-screen-only", counted(others.length, "more note"));
    const details = element("details", "", title, ...others.map((note) => element("p", "", note)));
    return notesSection([first, details, ...credits]);
  }

  // Marks one row as chosen, or none.
  function mark(items, chosen) {
    items.forEach((row, index) => row.classList.toggle("sr-chosen", index === chosen));
  }

  // Returns a bar in the colours of a scale, with a text or a node under each end.
  function scaleBar(colours, least, most) {
    const bar = element("p", "sr-scale", element("span", "", least), element("span", "", most));
    bar.style.backgroundImage = `linear-gradient(to right, ${colours.join(", ")})`;
    return bar;
  }

  // On a phone the panel is short. This button lets it fill the screen until a row is chosen.
  function addGrowButton(panel) {
    const button = element("button", "sr-grow sr-screen-only");
    function setTall(isTall) {
      panel.classList.toggle("sr-tall", isTall);
      button.ariaExpanded = isTall;
      button.textContent = isTall ? "Show the map" : "Show more of this panel";
    }
    button.addEventListener("click", () => setTall(!panel.classList.contains("sr-tall")));
    // The panel shrinks first, so that the row's own action fits the view to the room that is left.
    const shrink = ({ target }) => {
      if (!panel.classList.contains("sr-tall") || !target.closest(".sr-choice, .sr-goes")) return;
      setTall(false);
      target.scrollIntoView({ block: "center" });
    };
    panel.addEventListener("click", shrink, { capture: true });
    panel.append(button);
    setTall(false);
  }

  // Sets up the page, and opens it on the `layers`. Street names keep clear of the unpacked lines in `avoid`.
  function show(map, { streets, centre, avoid }, layers, ...sections) {
    addControls(map);
    addGrowButton(addPanel(map, ...sections));
    const group = L.featureGroup(layers, { attribution: CREDIT });
    const bounds = group.getBounds();
    frame(map, bounds.isValid() ? bounds : L.latLngBounds([centre]));
    group.addTo(map);
    addStreets(map, streets, avoid);
  }

  StreetRouter.many = { DOT, briefNotes, counted, heading, item, list, mark, scaleBar, show, subheading };
})();

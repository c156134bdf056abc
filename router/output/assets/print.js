// On paper, a page is its title, the whole result on a map of fixed size, and then all of the panel.
// Styles alone cannot do that: the view must be fitted again, and the panel must leave the map to run on.
(() => {
  const { element, showWhole } = StreetRouter;

  // Returns the function that puts everything back.
  function layOutForPaper(map) {
    const container = map.stop().getContainer();
    const [centre, zoom, focused] = [map.getCenter(), map.getZoom(), document.activeElement];
    const panels = [...container.querySelectorAll(".sr-panel")];
    const homes = panels.map((panel) => panel.parentNode);
    const parts = panels.flatMap((panel) => [panel, ...panel.querySelectorAll("*")]);
    const scrolled = parts.filter((node) => node.scrollTop).map((node) => [node, node.scrollTop]);
    const folded = parts.filter((node) => node.matches("details:not([open])"));
    const title = element("h1", "sr-paper-title", document.title);
    const sheet = element("div", "sr-sheet", ...panels);
    container.before(title);
    container.after(sheet);
    for (const details of folded) details.open = true;
    document.documentElement.classList.add("sr-paper");
    map.invalidateSize({ animate: false });
    showWhole(map);

    return () => {
      document.documentElement.classList.remove("sr-paper");
      for (const details of folded) details.open = false;
      panels.forEach((panel, index) => homes[index].append(panel));
      title.remove();
      sheet.remove();
      for (const [node, top] of scrolled) node.scrollTop = top;
      focused?.focus({ preventScroll: true });
      map.invalidateSize({ animate: false }).setView(centre, zoom, { animate: false });
    };
  }

  StreetRouter.addPrinting = (map) => {
    let putBack;
    let isPrinting = false;
    function setPaper(isPaper) {
      if (isPaper) return (putBack ??= layOutForPaper(map));
      putBack?.();
      putBack = undefined;
    }
    addEventListener("beforeprint", () => setPaper((isPrinting = true)));
    addEventListener("afterprint", () => setPaper((isPrinting = false)));
    // Some browsers tell of printing only in this way. Chromium's answer flickers while it counts the pages.
    matchMedia("print").addEventListener("change", ({ matches }) => setPaper(matches || isPrinting));
  };
})();

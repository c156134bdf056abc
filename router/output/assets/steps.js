// The panel's list of directions, from step_data in route/result.py.
(() => {
  const { element, palette, showPlace } = StreetRouter;
  const PHONE_PX = 600;
  const ARROW_DEG = { straight: 0, slight: 45, plain: 90, sharp: 135, uturn: 180 };
  const SIGNS = { depart: "●", arrive: "◉", roundabout: "○" };

  function sign({ type, modifier, exit }) {
    const node = element("span", "sr-sign", exit ? String(exit) : (SIGNS[type] ?? "↑"));
    node.setAttribute("aria-hidden", "true");
    if (exit) node.classList.add("sr-exit");
    if (type in SIGNS || !modifier) return node;
    const degrees = ARROW_DEG[modifier.split(" ")[0]] ?? ARROW_DEG.plain;
    node.style.rotate = `${modifier.endsWith("left") ? -degrees : degrees}deg`;
    return node;
  }

  // A road's number, such as "(B 1)", stays on one line.
  function instruction(text) {
    const parts = text.split(/(\([^()]{1,12}\))/);
    const nodes = parts.map((part, index) => (index % 2 ? element("span", "sr-ref", part) : part));
    return element("span", "sr-instruction", ...nodes);
  }

  // A page that replaces the section calls its clear() first, to take the mark off the map.
  function stepsSection(map, { steps, stops = [] }) {
    if (!steps?.length) return false;
    const style = {
      className: "sr-step-mark",
      radius: 11,
      weight: 3,
      color: palette.ink,
      interactive: false,
    };
    const mark = L.circleMarker([0, 0], { ...style, fillColor: palette.highlight, fillOpacity: 0.6 });
    const clear = () => {
      mark.remove();
      section.querySelector("[aria-current]")?.removeAttribute("aria-current");
    };
    let reached = 0;
    const rows = steps.map((step) => {
      const isAtStop = step.type === "arrive" && stops.length > 2;
      const icon = isAtStop ? StreetRouter.badge(stops, ++reached) : sign(step);
      const text = instruction(step.instruction);
      text.lang = step.language; // for a screen reader's voice
      const button = element("button", "sr-step", icon, text, element("small", "", step.distance));
      button.addEventListener("click", () => {
        const isSecondClick = button.hasAttribute("aria-current");
        clear();
        if (isSecondClick) return StreetRouter.showWhole(map);
        button.setAttribute("aria-current", "step");
        mark.setLatLng(step.at).addTo(map);
        showPlace(map, step.at);
      });
      return element("li", "", button);
    });
    const title = element("summary", "", "Directions ", element("small", "", `${steps.length} steps`));
    const section = element("details", "sr-steps", title, element("ol", "", ...rows));
    section.open = innerWidth > PHONE_PX; // on a phone the list would hide the route
    title.addEventListener("click", () => {
      // The list opens after this event, and may be far below a title that was stuck to the panel's foot.
      requestAnimationFrame(() => section.open && rows[0].scrollIntoView({ block: "center" }));
    });
    section.addEventListener("toggle", () => section.open || clear());
    return Object.assign(section, { clear });
  }

  Object.assign(StreetRouter, { stepsSection });
})();

// The bottom of the panel, and the layer that goes with it.
import { button, withAttributes } from "./controls.js";

const { element, showWhole } = StreetRouter;

export function resultsArea(map) {
  const node = withAttributes(element("section", "sr-results"), { "aria-label": "Result", tabindex: -1 });
  const spoken = withAttributes(element("p", "sr-spoken"), { role: "status" });
  let shown = {};
  let isFolded = false;
  const fold = button("sr-fold sr-screen-only", () => {
    setFolded(!isFolded);
    showWhole(map);
  });

  // A folded panel is only its button, which then gives the result in a line.
  function setFolded(folded) {
    isFolded = folded;
    map.getContainer().classList.toggle("sr-folded", folded);
    fold.textContent = folded
      ? `Show the panel${shown.summary ? ` · ${shown.summary}` : ""}`
      : "Hide the panel";
    fold.setAttribute("aria-expanded", !folded);
  }
  setFolded(false);

  // A long form may push the answer out of the panel. Scroll to it, but not away from the keyboard's place.
  function reveal() {
    const focused = document.activeElement;
    if (node.contains(focused)) return;
    (node.querySelector("[role=alert]") ?? node.firstElementChild)?.scrollIntoView({ block: "nearest" });
    const isAtWork = focused.matches(".sr-form :focus-visible") && !shown.isProblem;
    if (isAtWork) focused.scrollIntoView({ block: "nearest" });
  }

  return {
    node,
    spoken,
    fold,

    // What is shown fades until the next `show`.
    wait() {
      node.setAttribute("aria-busy", true);
      map.getContainer().classList.add("sr-waiting");
    },

    // Gives the result a new summary, such as that of the alternative that is now chosen.
    retell(summary) {
      shown.summary = spoken.textContent = summary;
      setFolded(isFolded);
    },

    // Offers the result a click on the map, and tells whether it was meant for the result.
    takesClick: (event) => Boolean(shown.takesClick?.(event)),

    show(result) {
      const focused = node.contains(document.activeElement) && document.activeElement;
      const scrolled = result.kind && result.kind === shown.kind && focused ? node.scrollTop : 0;
      shown.layer?.remove();
      shown = result;
      node.replaceChildren(...result.sections.filter(Boolean));
      node.scrollTop = scrolled;
      node.setAttribute("aria-busy", false);
      map.getContainer().classList.remove("sr-waiting");
      map.getContainer().classList.toggle("sr-comparison", result.kind === "explored");
      spoken.textContent = result.summary ?? "";
      setFolded(isFolded && !result.isProblem);
      // The control that asked for this result has been replaced; the keyboard keeps its place.
      if (focused) (document.getElementById(focused.id) ?? node).focus();
      if (result.summary || result.isProblem) reveal();
    },
  };
}

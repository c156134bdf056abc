// The bottom of the panel, and the layer that goes with it.
import { withAttributes } from "./controls.js";

const { element } = StreetRouter;

export function resultsArea(map) {
  const node = withAttributes(element("section", "sr-results"), { "aria-label": "Result", tabindex: -1 });
  const spoken = withAttributes(element("p", "sr-spoken"), { role: "status" });
  let shown = {};

  return {
    node,
    spoken,

    // What is shown fades until the next `show`.
    wait() {
      node.setAttribute("aria-busy", true);
      map.getContainer().classList.add("sr-waiting");
    },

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
      // The control that asked for this result has been replaced; the keyboard keeps its place.
      if (focused) (document.getElementById(focused.id) ?? node).focus();
    },
  };
}

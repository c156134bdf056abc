// An error in words, with a button for each way out of it.
import { button, withAttributes } from "./controls.js";
import { onMap } from "./world.js";

const { element } = StreetRouter;
const MAX_CHOICES = 12;
const MAX_DOTS = 100;

// The server's own messages list the choices, which here are buttons.
function wording({ message, candidates, suggestions }, text) {
  if (candidates?.length > MAX_CHOICES) return `“${text}” fits many places. Add a street or town, or choose:`;
  if (candidates?.length) return `“${text}” fits ${candidates.length} places. Choose one:`;
  return suggestions?.length ? `The map has no address “${text}”. Did you mean:` : message;
}

// `end` names the stop at fault, if one is.
export function problemSection(error, trip, change, end) {
  const labels = error.candidates?.map(({ label }) => label) ?? error.suggestions ?? [];
  const choices = labels
    .slice(0, end ? MAX_CHOICES : 0)
    .map((label) => button("", () => change({ [end]: label }), label));
  if (error.mayPass) choices.push(button("", () => change({}), "Try again"));
  return element(
    "div",
    "sr-problem",
    withAttributes(element("p", "", end ? wording(error, trip[end]) : error.message), { role: "alert" }),
    choices.length > 0 && element("ul", "", ...choices.map((choice) => element("li", "", choice))),
  );
}

// Namesakes are easier to tell apart on the map than by their labels.
export function candidateDots(map, { candidates = [] }, change, end) {
  const style = { radius: 8, color: "#fff", fillColor: "#1f66e5", fillOpacity: 1, className: "sr-candidate" };
  return candidates.slice(0, MAX_DOTS).map(({ lat, lon, label }) =>
    L.circleMarker(onMap(map, [lat, lon]), { ...style, bubblingMouseEvents: false })
      .bindTooltip(element("b", "", label))
      .on("click", () => change({ [end]: label })),
  );
}

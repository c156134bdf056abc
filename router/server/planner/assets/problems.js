// An error in words, with a button for each way out of it.
import { button, withAttributes } from "./controls.js";
import { onMap } from "./world.js";

const { bindTip, element, palette } = StreetRouter;
const MAX_CHOICES = 12;
const MAX_DOTS = 100;

// The server's messages name its map file and spell out the choices, so the page words errors itself.
function wording({ code, message, candidates, suggestions, how, swapped }, { title, text }) {
  if (how)
    return `${title} ${how}. ${swapped ? "Latitude comes first. Did you mean:" : "Type another, or click the map."}`;
  if (candidates?.length > MAX_CHOICES)
    return `${title}: “${text}” fits many places. Add a street or town, or choose:`;
  if (candidates?.length) return `${title}: “${text}” fits ${candidates.length} places. Choose one:`;
  if (code !== "AddressNotFound") return `${title}: ${message}`;
  const advice = suggestions?.length ? "Did you mean:" : "Type another, or click the map.";
  return `${title}: the map has no address “${text}”. ${advice}`;
}

// Returns a reply, or throws if it says that there is no route.
export function requireRoute(reply) {
  if (reply.noRoute) throw Object.assign(new Error(), { code: "NoRoute" }, reply.noRoute);
  return reply;
}

// `stop` is the one at fault, if one is.
export function problemSection(error, { change, setStop }, stop) {
  const labels = error.candidates?.map(({ label }) => label) ?? error.suggestions ?? [error.swapped];
  const choices = labels
    .filter(Boolean)
    .slice(0, stop ? MAX_CHOICES : 0)
    .map((label) => button("", () => setStop(stop.id, label), label));
  if (error.isTemporary) choices.push(button("", () => change({}), "Try again"));
  const text = stop && !error.isTemporary ? wording(error, stop) : error.message;
  return element(
    "div",
    "sr-problem",
    withAttributes(element("p", "", text), { role: "alert" }),
    choices.length > 0 && element("ul", "", ...choices.map((choice) => element("li", "", choice))),
  );
}

// Places that share a name are easier to tell apart as dots on the map than by their labels.
export function candidateDots(map, { id, error: { candidates = [] } }, setStop) {
  const style = { radius: 8, color: palette.paper, fillColor: palette.route, fillOpacity: 1 };
  return candidates.slice(0, MAX_DOTS).map(({ lat, lon, label }) => {
    const options = { ...style, className: "sr-candidate", bubblingMouseEvents: false };
    const dot = L.circleMarker(onMap(map, [lat, lon]), options);
    return bindTip(dot, [label]).on("click", () => setStop(id, label));
  });
}

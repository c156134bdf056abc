// What the pointer means: whether it is held down, and which clicks place a stop.
import { asStopText } from "./world.js";

const DOUBLE_CLICK_MS = 500; // the usual setting of Windows and macOS
const SLIP_PX = 10; // how far a hand may move within a click, or between the two of a double click
const NEAR_PX = 14; // a click this close to a line was aimed at it
const LABELS = ".sr-label, .sr-tag span";
const NOT_THE_MAP = ".leaflet-control, .sr-pin";

let press; // while the pointer is held down, a promise that resolves on its release
let release;
const listen = (types, listener) => types.forEach((type) => addEventListener(type, listener, true));
listen(["pointerdown", "mousedown"], ({ button }) => {
  if (button === 0) press ??= new Promise((resolve) => (release = resolve));
});
listen(["pointerup", "mouseup", "pointercancel", "dragend", "contextmenu", "keydown"], letGo);
addEventListener("blur", letGo);

function letGo() {
  if (press) setTimeout(release); // the timeout lets the click event come first
  press = undefined;
}

// A control that is replaced or moved while it is pressed loses its click, so the page waits for this.
export async function pointerAtRest() {
  while (press) await press;
}

export const isOverControl = ({ clientX, clientY }) =>
  document.elementsFromPoint(clientX, clientY).some((node) => node.matches(".leaflet-control"));

// Labels let the pointer through, so that the map can be dragged by them. So their boxes are tried instead.
export const isOverLabel = ({ clientX: x, clientY: y }) =>
  [...document.querySelectorAll(LABELS)].some((label) => {
    const { left, right, top, bottom } = label.getBoundingClientRect();
    const isWithin = left <= x && x <= right && top <= y && y <= bottom;
    return isWithin && getComputedStyle(label).visibility !== "hidden";
  });

// Returns the index of the Leaflet line that a click was aimed at, or -1. Of lines that share a street there,
// the one at `preferred` wins.
export function lineAt({ layerPoint }, lines, preferred = 0) {
  const gaps = lines.map((line) => line.closestLayerPoint(layerPoint)?.distance ?? Infinity);
  const least = Math.min(...gaps);
  if (least > NEAR_PX) return -1;
  return gaps[preferred] <= least + 1 ? preferred : gaps.indexOf(least);
}

// Calls `onClick` for true single clicks only. A browser also sends the map a click at the end of some drags,
// and those are ignored. A double click zooms, so a click counts only once it is too late for a second one.
// Until then a ring marks the spot. `isTaken(event)` may claim a click for something else.
export function onSingleClick(map, { isTaken, onClick }) {
  const color = StreetRouter.palette.via;
  const ring = L.circleMarker([0, 0], { radius: 7, weight: 2, color, interactive: false });
  const pointOf = ({ clientX, clientY }) => L.point(clientX, clientY);
  let down, waiting, timer;

  function settle(counts) {
    clearTimeout(timer);
    ring.remove();
    if (waiting && counts) onClick(asStopText(waiting.latlng));
    waiting = undefined;
  }

  listen(["pointerdown"], (event) => {
    const at = pointOf(event);
    const isSecond = waiting?.at.distanceTo(at) <= SLIP_PX;
    down = { at, counts: !isSecond && !event.target.closest(NOT_THE_MAP) };
    settle(!isSecond);
  });
  map.on("click", (click) => {
    const { latlng, originalEvent: event } = click;
    const at = pointOf(event);
    if (!down?.counts || down.at.distanceTo(at) > SLIP_PX || isOverControl(event) || isTaken(click)) return;
    waiting = { at, latlng };
    ring.setLatLng(latlng).addTo(map);
    timer = setTimeout(() => settle(true), DOUBLE_CLICK_MS);
  });
}

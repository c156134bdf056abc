// What the pointer means: whether it is held down, and which clicks place a stop.
import { asStopText } from "./world.js";

const DOUBLE_CLICK_MS = 500; // the usual setting of Windows and macOS
const SLIP_PX = 10; // how far a hand may move within a click, or between the two of a double click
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

// Calls `onClick` for true single clicks only. A browser also sends the map a click at the end of some drags,
// and those are ignored. A double click zooms, so a click counts only once it is too late for a second one.
// Until then a ring marks the spot.
export function onSingleClick(map, onClick) {
  const ring = L.circleMarker([0, 0], { radius: 7, weight: 2, color: "#3d4654", interactive: false });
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
  map.on("click", ({ latlng, originalEvent: event }) => {
    const at = pointOf(event);
    if (!down?.counts || down.at.distanceTo(at) > SLIP_PX || isOverControl(event)) return;
    waiting = { at, latlng };
    ring.setLatLng(latlng).addTo(map);
    timer = setTimeout(() => settle(true), DOUBLE_CLICK_MS);
  });
}

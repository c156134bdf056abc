// The stops' markers, which a pointer or the arrow keys move.
import { isOverControl } from "./pointer.js";
import { asStopText, onMap } from "./world.js";

const { badge, element } = StreetRouter;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP_PX = 16;

// `onLift` is called as a pin starts to move. `onDrop` gets its stop's id and its new place as text, or no
// place if it was dropped where it could not be seen.
export function addPins(map, handlers) {
  const pins = new Map(); // by the stop's id; a pin that stays keeps the keyboard's focus
  return {
    show(stops) {
      for (const [id, pin] of pins) if (!stops.some((stop) => stop.id === id && stop.at)) pin.remove();
      stops.forEach(({ id, title, at }, index) => {
        if (!at) return;
        if (!pins.has(id)) pins.set(id, newPin(map, id, title, handlers));
        const pin = pins.get(id).setLatLng(onMap(map, at)).addTo(map);
        pin.getElement().firstChild.replaceChildren(badge(stops, index));
      });
    },
  };
}

function newPin(map, id, title, { onLift, onDrop }) {
  const pin = L.marker([0, 0], {
    icon: L.divIcon({ className: "sr-pin", iconSize: [40, 40], html: element("div", "sr-badges") }),
    title: `${title}: drag it, or use the arrow keys`,
    draggable: true,
    autoPan: true,
    zIndexOffset: 2000,
  });
  let isLifted = false;
  const lift = () => {
    isLifted = true;
    onLift();
  };
  const drop = () => {
    if (!isLifted) return;
    isLifted = false;
    const { x: clientX, y: clientY } = map.latLngToContainerPoint(pin.getLatLng());
    onDrop(id, isOverControl({ clientX, clientY }) ? undefined : asStopText(pin.getLatLng()));
  };
  pin.on("dragstart", lift).on("dragend keyup", drop);
  pin.on("add", () => pin.getElement().addEventListener("blur", drop));
  pin.on("keydown", ({ originalEvent: event }) => {
    if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    lift();
    pin.setLatLng(
      map.unproject(map.project(pin.getLatLng()).add(L.point(ARROWS[event.key]).multiplyBy(KEY_STEP_PX))),
    );
    map.panInside(pin.getLatLng(), { padding: [40, 40] });
  });
  return pin;
}

// The two markers that a pointer or the arrow keys move, and clicks on the map.
import { asStopText, onMap } from "./world.js";

const { badge, element } = StreetRouter;
const MARKS = [{ mark: "A" }, { mark: "B" }];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP_PX = 16;
const DOUBLE_CLICK_MS = 250;

export const endBadge = (index) => badge(MARKS, index);

// `onLift` is called as the pin starts to move, and `onDrop` with its new place as text.
export function addPin(map, index, { onLift, onDrop }) {
  const html = element("div", "sr-badges", endBadge(index));
  const pin = L.marker([0, 0], {
    icon: L.divIcon({ className: "sr-pin", iconSize: [40, 40], html }),
    title: `${index ? "Destination" : "Start"}: drag it, or use the arrow keys`,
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
    onDrop(asStopText(pin.getLatLng()));
  };
  pin.on("dragstart", lift).on("dragend keyup", drop);
  pin.on("add", () => pin.getElement().addEventListener("blur", drop));
  pin.on("click", () => {}); // with no listener, Leaflet would pass the click on to the map
  pin.on("keydown", ({ originalEvent: event }) => {
    if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    lift();
    pin.setLatLng(
      map.unproject(map.project(pin.getLatLng()).add(L.point(ARROWS[event.key]).multiplyBy(KEY_STEP_PX))),
    );
    map.panInside(pin.getLatLng(), { padding: [40, 40] });
  });
  return {
    show(at) {
      if (at) pin.setLatLng(onMap(map, at)).addTo(map);
      else pin.remove();
    },
  };
}

// A double click zooms, and must not also place two stops.
export function onSingleClick(map, onClick) {
  let timer;
  map.on("click dblclick", ({ type, latlng }) => {
    clearTimeout(timer);
    if (type === "click") timer = setTimeout(() => onClick(asStopText(latlng)), DOUBLE_CLICK_MS);
  });
}

// The top of the panel: the two addresses, the profile and the view.
import { addressBox } from "./address_box.js";
import { button, segments, withAttributes } from "./controls.js";
import { endBadge } from "./pins.js";
import { ask } from "./server.js";
import { ENDS, MINUTES } from "./trip.js";

const { element } = StreetRouter;
const VIEWS = Object.entries({ route: "Route", reach: "Reach", explored: "Explored" });
const DIRECTIONS = Object.entries({ false: "From here", true: "To here" });
const capitalised = (name) => name[0].toUpperCase() + name.slice(1);

export function tripForm({ profiles }, change) {
  let trip;
  const suggest = async (q, signal) =>
    (await ask("geocode", { q, suggest: true, profile: trip.profile }, signal)).places;

  const boxes = ENDS.map((end, index) =>
    addressBox(end, index ? "Destination" : "Start", {
      suggest,
      // The focus may have left for a click on the map, which must land where it was aimed.
      onLeave: (text, focused) => change({ [end]: text }, { keepView: focused?.matches("#map, .sr-pin") }),
      onEnter(text) {
        change({ [end]: text });
        if (text && !trip.to && trip.view !== "reach") boxes[1].input.focus();
        else if (matchMedia("(pointer: coarse)").matches) boxes[index].input.blur(); // puts the keyboard away
      },
    }),
  );
  const rows = boxes.map((box, index) =>
    element("div", "sr-end-row", withAttributes(endBadge(index), { "aria-hidden": true }), box.node),
  );
  const swap = button("sr-swap", () => change({ from: trip.to, to: trip.from }), "⇅");
  withAttributes(swap, { title: "Swap", "aria-label": "Swap start and destination" });

  const names = profiles.map(({ name }) => [name, capitalised(name)]);
  const times = MINUTES.map((minutes) => [minutes, `${minutes} min`]);
  const groups = {
    profile: segments("profile", "Travel by", names, change),
    view: segments("view", "Show", VIEWS, change),
    minutes: segments("minutes", "Longest time", times, change),
    toward: segments("toward", "Direction", DIRECTIONS, change),
  };
  groups.profile.hidden = profiles.length < 2;

  const ends = element("div", "sr-ends", element("div", "", ...rows), swap);
  const node = element("div", "sr-form", ends, element("div", "sr-modes", ...Object.values(groups)));
  return {
    node: withAttributes(node, { role: "search", "aria-label": "Trip" }),
    boxes,

    show(shown) {
      trip = shown;
      boxes.forEach((box, index) => box.show(trip[ENDS[index]]));
      for (const group of Object.values(groups)) group.show(trip);
      const isReach = trip.view === "reach";
      rows[1].hidden = swap.hidden = isReach;
      groups.minutes.hidden = groups.toward.hidden = !isReach;
    },
  };
}

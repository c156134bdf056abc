// When the trip is made: in light traffic, or leaving or arriving at an hour of the week.
import { withAttributes } from "./controls.js";
import { DAYS } from "./trip.js";

const { element } = StreetRouter;
const MODES = Object.entries({ any: "Any time", depart: "Leave at", arrive: "Arrive by" });

function select(title, options) {
  const items = options.map(([value, text]) => Object.assign(element("option", "", text), { value }));
  return withAttributes(element("select", "", ...items), { "aria-label": title });
}

export function timeControl(profiles, change) {
  const days = DAYS.map((day) => [day, day]);
  const fields = {
    when: select("When", MODES),
    day: select("Day", days),
    time: withAttributes(element("input"), { type: "time", "aria-label": "Time" }),
  };
  for (const [name, field] of Object.entries(fields)) {
    let edit; // names one visit to the field
    field.addEventListener("focus", () => (edit = `${name} ${Date.now()}`));
    field.addEventListener("change", () => field.value && change({ [name]: field.value }, { edit }));
  }
  const node = element("div", "sr-when sr-screen-only", ...Object.values(fields));
  node.show = (trip) => {
    for (const [name, field] of Object.entries(fields)) {
      if (field.value !== trip[name]) field.value = trip[name]; // setting it would interrupt typing
    }
    fields.day.hidden = fields.time.hidden = trip.when === "any";
    node.hidden = trip.view === "explored" || !profiles.find(({ name }) => name === trip.profile).hasClock;
  };
  return node;
}

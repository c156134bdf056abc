// The trip, which lives in the URL's fragment. A browser sends that to no server.

export const MINUTES = ["3", "6", "15", "30", "60"];
export const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const USUAL_TIME = "08:30";

// The option that tells the server when a trip is made, if it has a time.
export const timeOf = ({ when, day, time }) => (when === "any" ? {} : { [when]: `${day} ${time}` });

// The kinds of road to avoid that a profile can meet. The trip keeps the others too, for the next profile.
export const avoidedBy = (trip, { avoidable }) =>
  avoidable.filter((kind) => trip.avoid.split(",").includes(kind)).join();

// The changes that move a route's stop from one position to another, counting from its start.
export function reordered({ from, via, to }, oldIndex, newIndex) {
  const texts = [from, ...via, to];
  texts.splice(newIndex, 0, ...texts.splice(oldIndex, 1));
  return { from: texts[0], via: texts.slice(1, -1), to: texts.at(-1) };
}

// Returns "09:00" for a time as people write it in a link, such as "9:00", "9", "9.00", "0900" or "9 am".
function clockTime(text) {
  const [, hour, minute = "00", half] =
    /^(\d\d?)[:.h]?([0-5]\d)?(?::[0-5]\d)?\s*(?:([ap])m)?$/.exec(text.toLowerCase()) ?? [];
  if (!hour || hour > (half ? 12 : 23)) return undefined;
  const hours = half ? (hour % 12) + (half === "p" ? 12 : 0) : hour;
  return `${String(hours).padStart(2, "0")}:${minute}`;
}

// The stops that a trip's view uses, in order. Each has the `id` of its box, and `changed(text)` gives the
// changes to the trip that set it.
export function stopsOf(trip) {
  const end = (id, title) => ({ id, title, text: trip[id], changed: (text) => ({ [id]: text }) });
  const via = trip.via.map((text, index) => ({
    id: `via-${index}`,
    title: `Stop ${markOf(index + 1)}`,
    text,
    changed: (other) => ({ via: trip.via.with(index, other) }),
    removed: { via: trip.via.toSpliced(index, 1) },
  }));
  const start = end("from", "Start");
  const destination = end("to", "Destination");
  const stops = { route: [start, ...via, destination], reach: [start], explored: [start, destination] };
  return stops[trip.view].map((stop, index) => ({ ...stop, mark: markOf(index) }));
}

const markOf = (index) => String.fromCharCode("A".charCodeAt(0) + index);

export function tripStore({ profiles, algorithms, maxVia }) {
  // The first of each is the default, and stands in for any value that is not listed.
  const choices = {
    profile: profiles.map(({ name }) => name),
    view: ["route", "reach", "explored"],
    route: ["1", "2", "3"],
    minutes: ["6", ...MINUTES],
    toward: ["false", "true"],
    algorithm: algorithms,
    when: ["any", "depart", "arrive"],
    day: DAYS,
    time: [USUAL_TIME],
  };
  const avoidable = [...new Set(profiles.flatMap((profile) => profile.avoidable))];
  const tidy = (text) => (text ?? "").replace(/[\r\n]/g, " ").trim();

  function read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const via = given.getAll("via").slice(0, maxVia).map(tidy);
    const trip = { from: tidy(given.get("from")), via, to: tidy(given.get("to")) };
    for (const [name, values] of Object.entries(choices)) {
      const text = tidy(given.get(name)).toLowerCase();
      const wanted = name === "day" ? text.slice(0, 3) : text;
      trip[name] = values.find((value) => value.toLowerCase() === wanted) ?? values[0];
    }
    trip.time = clockTime(tidy(given.get("time"))) ?? USUAL_TIME;
    if (!profiles.find(({ name }) => name === trip.profile).hasClock) trip.when = "any";
    trip.avoid = avoidedBy({ avoid: tidy(given.get("avoid")) }, { avoidable });
    return trip;
  }

  function fragmentOf(trip) {
    const stated = Object.entries(trip).flatMap(([name, value]) => {
      if (name === "via") return value.map((text) => [name, text]);
      return value && value !== choices[name]?.[0] ? [[name, value]] : [];
    });
    return `#${new URLSearchParams(stated)}`.replaceAll("%2C", ",");
  }

  // Each change is a step that Back undoes. Successive changes with the same `edit`, such as the digits of a
  // time, are one step.
  function write(changes, { edit } = {}) {
    const fragment = fragmentOf({ ...read(), ...changes });
    if (fragment === fragmentOf(read())) return;
    if (edit && history.state?.edit === edit) history.replaceState({ edit }, "", fragment);
    else history.pushState({ edit }, "", fragment);
  }

  return { read, write };
}

// The trip, which lives in the URL's fragment. A browser sends that to no server.

export const MINUTES = ["3", "6", "15", "30", "60"];
export const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const USUAL_TIME = "08:30";

// The option that tells the server when a trip is made, if it has a time.
export const timeOf = ({ when, day, time }) => (when === "any" ? {} : { [when]: `${day} ${time}` });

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
  const tidy = (text) => (text ?? "").replace(/[\r\n]/g, " ").trim();

  function read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const via = given.getAll("via").slice(0, maxVia).map(tidy);
    const trip = { from: tidy(given.get("from")), via, to: tidy(given.get("to")) };
    for (const [name, values] of Object.entries(choices)) {
      trip[name] = values.includes(given.get(name)) ? given.get(name) : values[0];
    }
    const { avoidable, hasClock } = profiles.find(({ name }) => name === trip.profile);
    if (/^([01]\d|2[0-3]):[0-5]\d$/.test(given.get("time"))) trip.time = given.get("time");
    if (!hasClock) trip.when = "any";
    trip.avoid = avoidable.filter((kind) => given.get("avoid")?.split(",").includes(kind)).join();
    return trip;
  }

  function fragmentOf(trip) {
    const stated = Object.entries(trip).flatMap(([name, value]) => {
      if (name === "via") return value.map((text) => [name, text]);
      return value && value !== choices[name]?.[0] ? [[name, value]] : [];
    });
    return `#${new URLSearchParams(stated)}`.replaceAll("%2C", ",");
  }

  // Each change is a step that Back undoes.
  function write(changes) {
    const fragment = fragmentOf({ ...read(), ...changes });
    if (fragment !== fragmentOf(read())) history.pushState(null, "", fragment);
  }

  return { read, write };
}

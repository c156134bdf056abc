// The trip, which lives in the URL's fragment. A browser sends that to no server.

export const ENDS = ["from", "to"];
export const MINUTES = ["3", "6", "15", "30", "60"];

export function tripStore({ profiles, algorithms }) {
  // The first of each is the default, and stands in for any value that is not listed.
  const choices = {
    profile: profiles.map(({ name }) => name),
    view: ["route", "reach", "explored"],
    route: ["1", "2", "3"],
    minutes: ["6", ...MINUTES],
    toward: ["false", "true"],
    algorithm: algorithms,
  };

  function read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const trip = Object.fromEntries(ENDS.map((end) => [end, given.get(end)?.trim() ?? ""]));
    for (const [name, values] of Object.entries(choices)) {
      trip[name] = values.includes(given.get(name)) ? given.get(name) : values[0];
    }
    return trip;
  }

  function fragmentOf(trip) {
    const stated = Object.entries(trip).filter(([name, value]) => value && value !== choices[name]?.[0]);
    return `#${new URLSearchParams(stated)}`.replaceAll("%2C", ",");
  }

  // Unless told to `replace`, each change is a step that Back undoes.
  function write(changes, { replace = false } = {}) {
    const fragment = fragmentOf({ ...read(), ...changes });
    if (fragment !== fragmentOf(read())) history[replace ? "replaceState" : "pushState"](null, "", fragment);
  }

  return { read, write };
}

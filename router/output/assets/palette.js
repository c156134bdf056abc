// Every colour of every page. A script reads palette.route, and a style sheet reads var(--sr-route).
(() => {
  const NAMED = {
    // The panel.
    paper: "#ffffff",
    ink: "#1c2027",
    muted: "#59626f",
    faint: "#b4bac4",
    rule: "#e7e9ed",
    hover: "#f2f4f7",
    selected: "#e6eefc",
    note: "#fff6e0",
    warning: "#855400",
    failure: "#b3261e",
    shadow: "rgb(0 0 0 / 28%)",
    halo: "rgb(255 255 255 / 90%)",
    // What is drawn on the map.
    ground: "#f3f1ec",
    route: "#1f66e5",
    alternative: "#8aa6d6",
    chosen: "#e0590b",
    highlight: "#ffd43b",
    start: "#13834b",
    via: "#3d4654",
    end: "#d52f2f",
    closed: "#c4161c",
    avoided: "#6b5b95",
  };

  // A scale lists colours from least to most. Blue stands against orange, which those who confuse red and
  // green can tell apart.
  const SCALES = {
    blue: ["#8fc1e3", "#3d86c6", "#123f80"],
    orange: ["#f5a142", "#d9480f", "#7a1a0e"],
    heat: ["#eddd42", "#f5a142", "#e2571b", "#c81e3c", "#951a7c", "#4b1480"],
    distance: ["#2c1da5", "#249fc6", "#43d025"],
    rainbow: ["#7a22c9", "#1f3fd8", "#14a3c7", "#13a04b", "#b5b814", "#e8830f", "#d41c1c"],
  };

  const SERIES = [NAMED.route, "#9333c9", "#0b8f80", NAMED.chosen, "#c2185b", "#55606e"];

  // Forward, then backward. Smaller searches lie on top of larger ones, so they have the darker colours.
  const SEARCHES = {
    dijkstra: ["#f5a63c"],
    astar: ["#2fae82"],
    alt: ["#2450d8"],
    "bidirectional-dijkstra": ["#f2705b", "#e98fc0"],
    "bidirectional-astar": ["#7fae1b", "#1fb3cc"],
    "bidirectional-alt": ["#7a22c9", "#d1167a"],
    ch: ["#064e47", "#7a3505"],
    other: ["#0b6b63", "#8a4b14"],
  };

  // Paler shades of openstreetmap.org's colours.
  const LAND = {
    beyond: "#e7e9e9",
    park: "#d5eccb",
    wood: "#c5dfb8",
    beach: "#f8eec8",
    water: "#b3d6e3",
    siding: "#bdbdbd",
    railway: "#a3a3a3",
    townName: "#3a3a3a",
    districtName: "#6b6b6b",
    streetName: "#5c574e",
  };

  // A street is a `fill` inside a `casing`, or from afar one `thin` line.
  const STREETS = {
    path: { thin: "#b8aa96" },
    cycleway: { thin: "#86b79a" },
    track: { thin: "#c4b08d" },
    ferry: { thin: "#6fa3cf" },
    service: { fill: NAMED.paper, casing: "#d2cdc3", thin: "#dcd8cf" },
    street: { fill: NAMED.paper, casing: "#d2cdc3", thin: "#d3cec4" },
    tertiary: { fill: NAMED.paper, casing: "#c6c0b4", thin: "#c4beb1" },
    secondary: { fill: "#fff8dc", casing: "#d3c493", thin: "#cfc08f" },
    primary: { fill: "#ffe9ad", casing: "#d9b96e", thin: "#dfbf72" },
    motorway: { fill: "#fbc98a", casing: "#dba15c", thin: "#e8ad66" },
  };

  const channels = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));

  // Returns the colour at a share, from 0 to 1, of the way along a list of colours.
  function onScale(colours, share) {
    const position = Math.min(Math.max(share, 0), 1) * (colours.length - 1);
    const below = channels(colours[Math.floor(position)]);
    const above = channels(colours[Math.ceil(position)]);
    const mixed = below.map((value, index) => Math.round(value + (position % 1) * (above[index] - value)));
    return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
  }

  // The nth of any number of colours, no two alike. Past the chosen ones, hues are a golden angle apart.
  const nthColour = (n) => SERIES[n] ?? `hsl(${(n * 137.5 - 60) % 360} 75% ${n % 2 ? 42 : 30}%)`;

  for (const [name, colour] of Object.entries(NAMED)) {
    document.documentElement.style.setProperty(`--sr-${name}`, colour);
  }
  const palette = { ...NAMED, scales: SCALES, searches: SEARCHES, land: LAND, streets: STREETS };
  Object.assign(StreetRouter, { nthColour, onScale, palette });
})();

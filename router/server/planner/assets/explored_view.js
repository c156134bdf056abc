// The streets that one algorithm settled, beside every algorithm's count.
import { radio } from "./controls.js";
import { lineAt } from "./pointer.js";
import { requireRoute } from "./problems.js";
import { ask } from "./server.js";
import { onMap } from "./world.js";

const { CanvasLayer, element, notesSection, palette, pane, routeLayer, stroke, unpack } = StreetRouter;
const SIDES = [
  { name: "From the start", colour: palette.searches.astar[0] },
  { name: "From the destination", colour: palette.searches["bidirectional-dijkstra"][0] },
];
const FEW_LINES = 2000; // a search that hardly strays from the route is drawn bolder, to show beside it

const SearchLayer = CanvasLayer.extend({
  paint(context, view) {
    const width = this.options.boldness * Math.min(4, Math.max(0.9, 1.45 ** (view.zoom - 12)));
    for (const { lines, colour } of this.options.sides) stroke(context, view.paths(lines), colour, width);
  },
});

function table(searches, chosen, change) {
  const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = searches.map(({ algorithm, name, settled, time_ms }) => {
    const choice = radio("algorithm", algorithm, algorithm === chosen, (changes) =>
      change(changes, { keepView: true }),
    );
    const label = element("label", "sr-switch", choice, name);
    return row("td", label, settled.toLocaleString("en"), `${time_ms.toFixed(2)} ms`);
  });
  const head = element("thead", "", row("th", "Algorithm", "Settled", "Time"));
  return element("table", "sr-searches", head, element("tbody", "", ...rows));
}

function key({ name, colour }) {
  const swatch = element("span", "sr-swatch");
  swatch.style.background = colour;
  return element("li", "", swatch, name);
}

// The algorithms are compared on one plain search. Returns any note on what that leaves out.
function leftOut({ via, when, avoid }) {
  const parts = [
    via.some(Boolean) && "the stops on the way",
    when !== "any" && "the time",
    avoid && "what you avoid",
  ];
  const listed = new Intl.ListFormat("en-GB").format(parts.filter(Boolean));
  return listed ? [`This search leaves out ${listed}, so its route may differ from your trip's.`] : [];
}

export async function exploredView(map, trip, signal, { change }) {
  const { from, to, profile, algorithm } = trip;
  const reply = requireRoute(await ask("planner/explored", { from, to, profile, algorithm }, signal));
  const { route, searches } = reply;
  const lines = unpack(reply.lines);
  const sides = SIDES.map((side, index) => ({ ...side, lines: lines.filter(({ tag }) => tag === index) }));
  const settled = new SearchLayer({
    pane: pane(map, "sr-searches", 250), // over any tiles
    className: "sr-search",
    boldness: lines.length < FEW_LINES ? 1.6 : 1,
    sides,
  });
  const start = route.stops[0].road;
  const shift = onMap(map, start).lng - start[1];
  const line = routeLayer(route, { colour: palette.ink, weight: 2, casing: 0, shift, withBadges: false });
  // One view holds every algorithm's search, so that their sizes can be compared.
  const bounds = line.getBounds().extend(reply.bounds);
  const chosen = searches.find((search) => search.algorithm === algorithm);
  const totals = element("p", "", `${route.duration} · ${route.distance} ${route.travel}`);
  const count = `${chosen.name} settled ${chosen.settled.toLocaleString("en")} pieces of street.`;
  const polylines = line.getLayers().filter((part) => part instanceof L.Polyline);
  const thinned = reply.thinned ? ["This search is drawn without some minor streets."] : [];
  return {
    kind: "explored",
    sections: [
      element("header", "sr-totals sr-heading", element("h1", "", "What the search explored"), totals),
      notesSection(leftOut(trip)),
      table(searches, algorithm, change),
      element("p", "sr-meaning", reply.note),
      element("ul", "sr-key", ...sides.filter((side) => side.lines.length).map(key)),
      notesSection([...route.notes, ...thinned]),
    ],
    summary: [count, ...leftOut(trip)].join(" "),
    takesClick: (click) => lineAt(click, polylines) >= 0,
    layer: L.layerGroup([settled, line]),
    bounds,
    avoid: unpack(route.line),
  };
}

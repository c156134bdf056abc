// The isochrones around the start, in three bands.
import { ask } from "./server.js";
import { timeOf } from "./trip.js";
import { onMap } from "./world.js";

const { element, notesSection, palette } = StreetRouter;
// From dark blue to light green, so that the order shows without telling hues apart.
const COLOURS = palette.scales.distance;

export async function reachView(map, trip, signal, { travel }) {
  const { from: origin, toward, profile, avoid } = trip;
  const minutes = COLOURS.map((_, index) => (trip.minutes * (index + 1)) / COLOURS.length);
  const request = { origin, minutes, toward, profile, avoid, ...timeOf(trip) };
  const { features } = await ask("planner/reach", request, signal);
  const rings = features.map(({ geometry }) =>
    geometry.coordinates.flat().map((ring) => ring.map(([lon, lat]) => onMap(map, [lat, lon]))),
  );
  const bands = [];
  const rows = features.map(({ properties }, index) => {
    const color = COLOURS[index];
    const time = `${properties.minutes} min`;
    // The area before is cut out as a hole, so that colours do not mix.
    const style = { color, weight: 1, fillOpacity: 0.33, smoothFactor: 0.3, className: "sr-band" };
    bands.unshift(
      L.polygon([...rings[index], ...(rings[index - 1] ?? [])], { ...style, interactive: false }),
    );
    const { size } = properties;
    const swatch = element("i");
    Object.assign(swatch.style, { background: color, opacity: 0.6 });
    return element("li", "sr-legend-row", swatch, element("b", "", time), element("span", "", size));
  });
  const heading = toward === "true" ? "Time to get here" : "Time from here";
  return {
    sections: [
      element("header", "sr-totals sr-heading", element("h1", "", heading), element("p", "", travel)),
      element("ol", "sr-legend sr-areas", ...rows),
      notesSection(features[0].properties.notes),
    ].filter(Boolean),
    summary: `${heading} ${travel}, up to ${trip.minutes} minutes.`,
    layer: L.layerGroup(bands),
    bounds: L.latLngBounds(rings.at(-1).flat()),
  };
}

// Positions on the map. Leaflet repeats the world sideways, and the streets are drawn on one copy of it.
// Near the antimeridian a reply's longitude may belong to the next copy, so `onMap` moves it by whole turns.

export function onMap(map, point) {
  const { lat, lng } = L.latLng(point);
  return L.latLng(lat, lng + 360 * Math.round((map.options.middleLon - lng) / 360));
}

export const stopsOnMap = (map, stops) =>
  stops.map((stop) => ({ ...stop, at: onMap(map, stop.at), road: onMap(map, stop.road) }));

export function asStopText(point) {
  const { lat, lng } = point.wrap();
  return `${lat.toFixed(5)}, ${lng.toFixed(5)}`;
}

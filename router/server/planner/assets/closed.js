// The streets that a served scenario closes, fetched for the part of the map that is in view.
import { ask, signalSource } from "./server.js";

const { LINE_ZOOM, closuresLayer } = StreetRouter;

export function addClosures(map) {
  const nextSignal = signalSource();
  let profile, layer;

  async function load() {
    const signal = nextSignal();
    const view = map.getBounds();
    const box = [view.getNorthWest(), view.getSouthEast()]
      .map((corner) => map.project(corner, LINE_ZOOM).round())
      .flatMap(({ x, y }) => [x, y]);
    const parameters = { profile: profile?.name, zoom: map.getZoom(), box };
    // Failures are ignored here, since the backdrop's request reports a server that is down.
    const found =
      profile?.hasClosures && (await ask("planner/closures", parameters, signal).catch(() => null));
    if (signal.aborted) return;
    layer?.remove();
    layer = found ? closuresLayer(map, found).addTo(map) : undefined;
  }

  map.on("moveend", load);
  return {
    show(shown) {
      if (shown === profile) return;
      profile = shown;
      load();
    },
  };
}

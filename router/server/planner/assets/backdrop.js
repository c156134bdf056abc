// The streets and land behind everything, fetched for the part of the map that is in view.
import { ask, newest } from "./server.js";

const { LINE_ZOOM, LandLayer, StreetLayer, StreetNameLayer, readLand, readStreets } = StreetRouter;
const PAINTED_MARGIN = 0.2;
const FETCHED_MARGIN = 0.4; // wider, so that a small pan needs no request

// `report` is given a failure, or nothing once the streets are back.
export function addBackdrop(map, report) {
  const land = new LandLayer([]).addTo(map);
  const streets = new StreetLayer([]).addTo(map);
  const names = new StreetNameLayer([]).addTo(map);
  const nextSignal = newest();
  let profile, asked;

  function boxAround(margin) {
    const bounds = map.getBounds().pad(margin);
    const corners = [bounds.getNorthWest(), bounds.getSouthEast()];
    return L.bounds(corners.map((corner) => map.project(corner, LINE_ZOOM).round()));
  }

  async function load() {
    if (!profile) return;
    const zoom = Math.ceil(map.getZoom());
    if (asked?.profile === profile && asked.zoom === zoom && asked.box.contains(boxAround(PAINTED_MARGIN))) {
      return;
    }
    asked = { profile, zoom, box: boxAround(FETCHED_MARGIN) };
    const { min, max } = asked.box;
    const signal = nextSignal();
    map.getContainer().dataset.streets = "loading";
    try {
      const data = await ask("planner/streets", { profile, zoom, box: [min.x, min.y, max.x, max.y] }, signal);
      streets.kinds = names.kinds = readStreets(data);
      land.sheets = names.options.land = readLand(data.land);
      land._update();
      streets._update();
      names._update();
      map.getContainer().dataset.streets = "shown";
      report();
    } catch (error) {
      if (signal.aborted) return;
      asked = undefined;
      report(error);
    }
  }

  map.on("moveend", load);
  return {
    // Street names keep clear of the lines in `avoid`.
    show(shownProfile, avoid = []) {
      profile = shownProfile;
      this.keepClearOf(avoid);
      load();
    },

    keepClearOf(avoid) {
      names.options.avoid = avoid;
      names._update();
    },
  };
}

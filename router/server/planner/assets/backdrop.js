// The streets and land behind everything, fetched for the part of the map that is in view.
import { ask, signalSource } from "./server.js";

const { LINE_ZOOM, LandLayer, StreetLayer, StreetNameLayer, readLand, readStreets } = StreetRouter;
const PAINTED_MARGIN = 0.2;
const FETCHED_MARGIN = 0.4; // wider, so that a small pan needs no request
const PAPER_FITTED_PX = L.point(544, 396); // the room for a result on the map of print.css
const PAPER_FETCHED_PX = L.point(820, 650); // that map, with room for its zoom to be rounded down
const CLOSEST_PAPER_ZOOM = 17;

// Returns a zoom and a box that cover the printed map of these bounds.
function paperView(map, bounds) {
  const corners = [bounds.getNorthWest(), bounds.getSouthEast()];
  const extent = L.bounds(corners.map((corner) => map.project(corner, LINE_ZOOM)));
  const { x, y } = extent.getSize();
  const scale = Math.max(x / PAPER_FITTED_PX.x, y / PAPER_FITTED_PX.y, 2 ** (LINE_ZOOM - CLOSEST_PAPER_ZOOM));
  const half = PAPER_FETCHED_PX.multiplyBy(scale / 2);
  const box = L.bounds(extent.getCenter().subtract(half).round(), extent.getCenter().add(half).round());
  return { zoom: Math.max(Math.ceil(LINE_ZOOM - Math.log2(scale)), map.getMinZoom()), box };
}

// `report` is given a failure, or nothing once the streets are back.
export function addBackdrop(map, report) {
  const land = new LandLayer([]).addTo(map);
  const streets = new StreetLayer([]).addTo(map);
  const names = new StreetNameLayer([]).addTo(map);
  const nextSignal = signalSource();
  let profile;
  let asked; // the view whose streets were last requested
  let paper; // the view that would be printed, with its streets once they are fetched

  function fetched({ zoom, box: { min, max } }, signal) {
    return ask("planner/streets", { profile, zoom, box: [min.x, min.y, max.x, max.y] }, signal);
  }

  function draw(data) {
    streets.kinds = names.kinds = readStreets(data);
    land.sheets = names.options.land = readLand(data.land);
    land._update();
    streets._update();
    names._update();
    map.getContainer().dataset.streets = "shown";
  }

  // Printing shows the whole result, and cannot wait for a request. So as soon as the screen shows less than
  // the whole, the streets for paper are fetched and kept.
  async function keepForPaper() {
    const view = paper;
    if (!view || view.isAsked || !asked || asked.box.contains(view.box)) return;
    view.isAsked = true;
    view.data = await fetched(view).catch(() => void (view.isAsked = false));
  }

  function boxAround(margin) {
    const bounds = map.getBounds().pad(margin);
    const corners = [bounds.getNorthWest(), bounds.getSouthEast()];
    return L.bounds(corners.map((corner) => map.project(corner, LINE_ZOOM).round()));
  }

  async function load() {
    if (!profile) return;
    if (paper?.data && document.documentElement.classList.contains("sr-paper")) {
      nextSignal();
      asked = undefined;
      return draw(paper.data);
    }
    const zoom = Math.ceil(map.getZoom());
    if (asked?.profile === profile && asked.zoom === zoom && asked.box.contains(boxAround(PAINTED_MARGIN))) {
      return keepForPaper();
    }
    asked = { profile, zoom, box: boxAround(FETCHED_MARGIN) };
    const signal = nextSignal();
    map.getContainer().dataset.streets = "loading";
    try {
      draw(await fetched(asked, signal));
      report();
      keepForPaper();
    } catch (error) {
      if (signal.aborted) return;
      asked = undefined;
      report(error);
    }
  }

  map.on("moveend", load);
  return {
    // Street names keep clear of the lines in `avoid`. `whole` is the bounds that are printed.
    show(shownProfile, avoid = [], whole = undefined) {
      profile = shownProfile;
      paper = whole && paperView(map, whole);
      this.keepClearOf(avoid);
      load();
    },

    keepClearOf(avoid) {
      names.options.avoid = avoid;
      names._update();
    },
  };
}

"""The heights of a map's streets."""

import numpy as np

from router.build.elevation.rasters import ground_heights
from router.build.elevation.smoothing import Knots, filled, smoothed
from router.build.elevation.source import Elevation, ElevationError
from router.core.arrays import Array, Strings, offsets, ranges
from router.core.extras import require
from router.core.geometry import E7, cartesian_m, great_circle_m, wrapped
from router.core.progress import announce
from router.core.spill import blocks, spilled
from router.graph.connectivity import components
from router.graph.extract import Ways
from router.graph.heights import Heights
from router.graph.streets import BRIDGE, FERRY, TUNNEL, Streets

SAMPLE_CM = 2500
STAGE_M = 150


def stage_nodes(ways: Ways) -> Array:
    """Return the ids of nodes at which to cut roads into short stages.

    Time is spread evenly along an edge, so a stop in the middle of a long one would miss its ups and downs.
    """
    is_road = ways.tags.has("highway").repeat(np.diff(ways.first))
    ids = []
    for block in blocks(len(ways.node_ids)):
        lat, lon = ways.points_e7[block].T / E7
        steps_m = great_circle_m(lat[:-1], lon[:-1], lat[1:], lon[1:])
        way_of = ways.first.searchsorted(np.arange(block.start, block.stop), side="right")
        along_m = np.append(0, steps_m.cumsum())[: len(lat)]
        along_m -= along_m[way_of.searchsorted(way_of)]
        ends_stage = np.diff(along_m // STAGE_M, append=0) > 0
        ids.append(ways.node_ids[block][ends_stage & is_road[block]])
    return np.concatenate(ids)


def measure_heights(streets: Streets, elevation: Elevation) -> Heights:
    """Return the streets' heights. Raises ElevationError if the rasters cannot be read, or miss the map."""
    require("rasterio", "elevation")  # before anything is downloaded
    edges = streets.edges
    is_aloft = edges["flags"] & (BRIDGE | TUNNEL | FERRY) > 0  # the ground says nothing of these
    counts = np.where(is_aloft, 1, -(-edges["length_cm"] // SAMPLE_CM)) + 1
    knots = Knots(streets, offsets(counts).astype(np.int64))
    lat, lon = _positions(knots)
    on_ground = np.zeros(knots.count, np.bool_)
    on_ground[knots.of_sample[~is_aloft.repeat(counts)]] = True
    # Bridges and tunnels that meet no other street have only the ground to go by.
    on_ground |= np.isnan(filled(knots, np.where(on_ground, 0, np.nan)))

    files = list(elevation.files)
    if elevation.tile_folder:
        from router.build.elevation.tiles import tiles_at

        files = tiles_at(lat[on_ground], lon[on_ground], elevation.tile_folder)
    ground_m, cells_m = np.full((2, knots.count), np.nan)
    ground_m[on_ground], cells_m[on_ground] = ground_heights(files, lat[on_ground], lon[on_ground])
    is_measured = ~np.isnan(ground_m)
    if not is_measured.any():
        raise ElevationError(
            f"The elevation data ({elevation.name}) has no heights for this map, which lies at lat "
            f"{lat.min():.2f} to {lat.max():.2f}, lon {lon.min():.2f} to {lon.max():.2f}. "
            "Give rasters that cover it."
        )
    cells_m[~is_measured] = usual_cell_m = np.median(cells_m[is_measured])
    ground_m = _with_islands(knots, filled(knots, ground_m), lat, lon)
    heights_m = smoothed(knots, ground_m, is_measured, cells_m)
    evened_m = filled(knots, np.where(is_measured, heights_m, np.nan))
    heights_m = np.where(np.isnan(evened_m), heights_m, evened_m)

    is_guessed = np.logical_or.reduceat((on_ground & ~is_measured)[knots.of_sample], knots.first[:-1])
    heights = Heights(
        first=spilled(knots.first),
        heights_cm=spilled(np.rint(100 * heights_m[knots.of_sample]).astype("<i4")),
        is_guessed=is_guessed.astype(np.uint8),
        guessed_share=np.array([np.average(is_guessed, weights=edges["length_cm"])]),
        cell_m=np.array([usual_cell_m]),
        source=Strings.of([elevation.name]),
    )
    for note in heights.notes:
        announce(note)
    return heights


def _positions(knots: Knots) -> tuple[Array, Array]:
    lat, lon = np.empty((2, knots.count))
    for block in blocks(len(knots.streets.edges)):
        edges = np.arange(block.start, block.stop)
        counts = knots.first[edges + 1] - knots.first[edges]
        start_cm, line_cm, points = knots.streets.as_one_line(edges)
        step_cm = knots.streets.edges["length_cm"][edges] / (counts - 1)
        at_cm = start_cm.repeat(counts) + ranges(np.zeros_like(counts), counts) * step_cm.repeat(counts)
        own = knots.of_sample[knots.first[block.start] : knots.first[block.stop]]
        lat[own] = np.interp(at_cm, line_cm, points[:, 0])
        lon[own] = wrapped(np.interp(at_cm, line_cm, np.unwrap(points[:, 1], period=360)))
    return lat, lon


def _with_islands(knots: Knots, heights_m: Array, lat: Array, lon: Array) -> Array:
    """Level each island of streets that is still NaN, at the known height nearest to one junction."""
    if not (is_unknown := np.isnan(heights_m)).any():
        return heights_m
    from scipy.spatial import KDTree

    streets, places = knots.streets, cartesian_m(lat, lon)
    islands = components(streets.junction_count, streets.edges["start"], streets.edges["end"], "weak")
    firsts = np.unique(islands, return_index=True)[1]
    firsts = firsts[is_unknown[firsts]]
    heights_m[firsts] = heights_m[~is_unknown][KDTree(places[~is_unknown]).query(places[firsts])[1]]
    return filled(knots, heights_m)

"""The heights of a map's streets, from the noisy height of the ground at samples along them.

A *knot* is a junction, or a sample inside an edge. All edges at a junction share its knot, so they agree on
its height and no round trip gains any. A *link* joins two knots that follow each other on an edge.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from router.core.arrays import Array, Strings, offsets, ranges
from router.core.errors import require
from router.core.geometry import E7, cartesian_m, great_circle_m, wrapped
from router.core.progress import Progress, announce
from router.graph.connectivity import components
from router.graph.extract import TagTable, Ways
from router.graph.profile import Profile
from router.graph.sections import Heights
from router.graph.streets import BRIDGE, FERRY, MINOR_RANK, TUNNEL, Streets
from router.importer.elevation.rasters import finest_cell_m, ground_heights, tiles_at
from router.importer.elevation.source import Elevation, ElevationError
from router.profiles.kinds import are_raised_or_sunk
from router.storage.scratch import blocks, spilled

# Smoothing removes bumps that are shorter than about six times the *reach*. The reach is measured in raster
# cells, since a coarse cell mixes a road with the slopes beside it. It is longer for roads, which are graded,
# than for paths, which follow the ground.
ROAD_REACH_CELLS = 2.0
PATH_REACH_CELLS = 1.0
MAX_REACH_M = 200  # and the reach is no shorter than the step from one sample to the next
WEIGHT_BY_RANK = np.array([8, 8, 6, 4, 2, 2, 1])  # where two streets meet, the greater decides the height
LEVELLING_M = 4  # keeps the two ends of a short link at much the same height
MIN_LINK_M = 2
GUESS_WEIGHT = 1e-3  # how much a height that was filled in counts, against one that was measured
BLOCK_EDGES = 30_000
MARGIN_EDGES = 8

SAMPLE_M = 25  # samples along an edge are at most this far apart
# One short ramp can stop a wheelchair, so its map has a sample for every two cells of a fine raster.
MIN_SAMPLE_M = 4

# No polder lies deeper than this. Ground that does is the sea floor, except in the DEPRESSIONS.
DEEPEST_POLDER_M = -8
# The south, west, north and east of dry land far below sea level.
DEPRESSIONS = {
    "Jordan Rift": (30.3, 35.1, 33.1, 35.8),
    "Caspian": (36.4, 44.5, 50.5, 58.5),
    "Turpan": (42.2, 88.3, 43.1, 90.2),
    "Qattara and Faiyum": (28.5, 24.5, 30.6, 31.2),
    "Afar": (11.0, 39.8, 14.8, 42.55),
    "Chotts": (33.5, 5.7, 34.7, 8.5),
    "Salton Sink": (32.0, -116.4, 33.9, -115.2),
    "Death Valley": (35.8, -117.3, 36.9, -116.5),
    "Enriquillo": (18.2, -72.0, 18.7, -71.2),
    "Lake Eyre": (-29.6, 136.5, -27.5, 138.3),
    "San Julián": (-49.9, -68.8, -49.3, -68.0),
    "Rhenish lignite mines": (50.8, 6.2, 51.2, 6.7),
}
STAGE_M = 150  # the length of the stages that `stage_nodes` cuts roads into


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


def measure_heights(streets: Streets, way_tags: TagTable, elevation: Elevation, profile: Profile) -> Heights:
    """Return the streets' heights. Raises ElevationError if the rasters cannot be read, or miss the map."""
    require("rasterio", "elevation")  # before anything is downloaded
    edges = streets.edges
    is_off_ground = edges["flags"] & (BRIDGE | TUNNEL | FERRY) > 0
    is_off_ground |= are_raised_or_sunk(way_tags)[edges["way"]]
    sample_m = SAMPLE_M
    if profile.max_slope_percent < np.inf:
        sample_m = round(np.clip(2 * finest_cell_m(elevation.files), MIN_SAMPLE_M, SAMPLE_M))
    # An edge that is off the ground is sampled only at its ends, and slopes evenly between them.
    counts = np.where(is_off_ground, 1, -(-edges["length_cm"] // (100 * sample_m))) + 1
    knots = Knots(streets, offsets(counts).astype(np.int64), sample_m)
    lat, lon = _positions(knots)
    on_ground = np.zeros(knots.count, np.bool_)
    on_ground[knots.of_sample[~is_off_ground.repeat(counts)]] = True
    # A bridge or tunnel that meets no other street must take the ground's height after all.
    on_ground |= np.isnan(filled(knots, np.where(on_ground, 0, np.nan)))

    files = list(elevation.files)
    if elevation.tile_folder:
        files = tiles_at(lat[on_ground], lon[on_ground], elevation.tile_folder)
    ground_m, cells_m = np.full((2, knots.count), np.nan)
    ground_m[on_ground], cells_m[on_ground] = ground_heights(files, lat[on_ground], lon[on_ground])
    is_sea_floor = _is_sea_floor(knots, ground_m, lat, lon)
    ground_m[is_sea_floor] = np.nan
    on_ground &= ~is_sea_floor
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
    # Smoothing may have bent the stretches that were not measured, so give them an even slope again.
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


def _is_sea_floor(knots: "Knots", ground_m: Array, lat: Array, lon: Array) -> Array:
    """Tell which knots have the depth of the sea beside them for their ground, as on a quay or a causeway.

    Those are the stretches below sea level that somewhere fall deeper than any polder.
    """
    is_deep = ground_m < DEEPEST_POLDER_M
    for south, west, north, east in DEPRESSIONS.values():
        is_deep &= ~((lat > south) & (lat < north) & (lon > west) & (lon < east))
    # A map that lies wholly below sea level has no shore, and no other heights to take.
    if not is_deep.any() or not (ground_m >= 0).any():
        return np.zeros(knots.count, np.bool_)
    # From a deep knot, follow the streets uphill to the shore. A polder behind the shore is not reached.
    links = knots.links(
        np.flatnonzero(np.logical_or.reduceat((ground_m < 0)[knots.of_sample], knots.first[:-1]))
    )
    tails = np.append(links.tails, links.heads)
    heads = np.append(links.heads, links.tails)
    rises = (ground_m[heads] > ground_m[tails]) & (ground_m[heads] < 0)
    while len(reached := heads[rises & is_deep[tails] & ~is_deep[heads]]):
        is_deep[reached] = True
    is_sea_floor: Array = is_deep
    return is_sea_floor


class Links(NamedTuple):
    """The links of some edges, edge by edge."""

    edges: Array
    tails: Array
    heads: Array
    lengths_m: Array
    first: Array  # where each edge's links begin


class Knots:
    """The knot of each sample. Junctions keep their own numbers, and inner samples follow them."""

    def __init__(self, streets: Streets, first: Array, sample_m: float = SAMPLE_M) -> None:
        """`first` tells where each edge's samples begin. They are at most `sample_m` apart."""
        self.sample_m = sample_m
        self.streets = streets
        self.first = first
        is_inner = np.ones(first[-1], np.bool_)
        is_inner[first[:-1]] = is_inner[first[1:] - 1] = False
        self.of_sample = streets.junction_count - 1 + is_inner.cumsum()
        self.of_sample[first[:-1]] = streets.edges["start"]
        self.of_sample[first[1:] - 1] = streets.edges["end"]
        self.count = streets.junction_count + int(is_inner.sum())

    def links(self, edges: Array) -> Links:
        counts = self.first[edges + 1] - self.first[edges] - 1
        samples = ranges(self.first[edges], counts)
        lengths_m = (self.streets.edges["length_cm"][edges] / 100 / counts).repeat(counts)
        tails = self.of_sample[samples]
        heads = self.of_sample[samples + 1]
        return Links(edges.repeat(counts), tails, heads, lengths_m, offsets(counts))


def filled(knots: Knots, heights_m: Array) -> Array:
    """Give each knot that is NaN the height of an even slope between the known ones that it is linked to.

    It stays NaN if streets lead from it to none.
    """
    is_unknown = np.isnan(heights_m)
    if not is_unknown.any():
        return heights_m
    links = knots.links(np.flatnonzero(np.logical_or.reduceat(is_unknown[knots.of_sample], knots.first[:-1])))
    used, ends = np.unique([links.tails, links.heads], return_inverse=True)
    tails, heads = ends.reshape(2, -1)
    parts = components(len(used), tails, heads, "weak")
    known = ~is_unknown[used]
    free = ~known & np.isin(parts, parts[known])
    slopes = _slopes(tails, heads, links.lengths_m, len(used))
    pull = (slopes.T @ sparse.diags_array(links.lengths_m) @ slopes).tocsr()[free]
    result = heights_m.copy()
    if free.any():
        result[used[free]] = spsolve(pull[:, free].tocsc(), -pull[:, known] @ heights_m[used[known]])
    return result


def smoothed(knots: Knots, ground_m: Array, is_measured: Array, cells_m: Array) -> Array:
    """Return the heights that lie nearest to the ground while their slope changes least.

    This is Whittaker's smoother (Eilers, "A perfect smoother", 2003) on a network. It leaves an even slope as
    it is. A large map is solved in blocks, each with a margin of edges whose results are thrown away.
    """
    edges = knots.streets.edges
    heights_m = ground_m.copy()
    is_street = edges["flags"] & FERRY == 0
    with Progress("Smoothing heights", len(edges)) as progress:
        for block in blocks(len(edges), BLOCK_EDGES):
            is_reached = np.zeros(knots.streets.junction_count, np.bool_)
            chosen = own = np.arange(block.start, block.stop)
            for _ in range(MARGIN_EDGES):
                is_reached[edges["start"][chosen]] = is_reached[edges["end"][chosen]] = True
                chosen = np.flatnonzero((is_reached[edges["start"]] | is_reached[edges["end"]]) & is_street)
            if len(chosen):
                used, solved_m = _solve(knots, chosen, ground_m, is_measured, cells_m)
                links = knots.links(own)
                is_own = np.isin(used, [links.tails, links.heads])
                heights_m[used[is_own]] = solved_m[is_own]
            progress.advance(len(own))
    return heights_m


def _solve(
    knots: Knots, edges: Array, ground_m: Array, is_measured: Array, cells_m: Array
) -> tuple[Array, Array]:
    """Return the knots of these edges, and their smoothed heights."""
    links = knots.links(edges)
    used, ends = np.unique([links.tails, links.heads], return_inverse=True)
    tails, heads = ends.reshape(2, -1)
    lengths_m = links.lengths_m.clip(MIN_LINK_M)
    ranks = knots.streets.ranks(links.edges)
    weights = WEIGHT_BY_RANK[ranks]
    reach_m = np.where(ranks < MINOR_RANK, ROAD_REACH_CELLS, PATH_REACH_CELLS) * cells_m[links.tails]
    stiffness = weights * reach_m.clip(knots.sample_m, MAX_REACH_M).astype(float) ** 4

    # A bend is the change of slope between two links that follow each other, in an edge or across a junction.
    inner = np.flatnonzero(links.edges[1:] == links.edges[:-1])
    arriving, leaving = _continuations(knots.streets, edges)
    link_at = np.column_stack((links.first[:-1], links.first[1:] - 1)).ravel()
    before = np.append(inner, link_at[arriving])
    after = np.append(inner + 1, link_at[leaving])
    sign_before = np.append(np.ones(len(inner)), np.where(arriving % 2, 1, -1))
    sign_after = np.append(np.ones(len(inner)), np.where(leaving % 2, -1, 1))
    slopes = _slopes(tails, heads, lengths_m, len(used))
    diagonal = sparse.diags_array
    bends = diagonal(sign_after) @ slopes[after] - diagonal(sign_before) @ slopes[before]
    bend_weights = (
        np.minimum(stiffness[before], stiffness[after]) * 2 / (lengths_m[before] + lengths_m[after])
    )

    # A link pulls its knots toward the ground only if both were measured. Otherwise a long tunnel would hold
    # its mouth at the raster's height, which is often that of the hill above it.
    is_sure = is_measured[links.tails] & is_measured[links.heads]
    shares = weights * lengths_m.clip(max=knots.sample_m) / 2 * np.where(is_sure, 1, GUESS_WEIGHT)
    trust = np.bincount(tails, shares, len(used)) + np.bincount(heads, shares, len(used))
    levelling = weights * LEVELLING_M**2 * lengths_m
    system = (
        diagonal(trust) + bends.T @ diagonal(bend_weights) @ bends + slopes.T @ diagonal(levelling) @ slopes
    )
    return used, spsolve(system.tocsc(), trust * ground_m[used])


def _slopes(tails: Array, heads: Array, lengths_m: Array, knot_count: int) -> Any:
    """Return the matrix that turns the knots' heights into the links' slopes."""
    rows = np.tile(np.arange(len(tails)), 2)
    entries = np.append(-1 / lengths_m, 1 / lengths_m), (rows, np.append(tails, heads))
    return sparse.csr_array(entries, shape=(len(tails), knot_count))


def _continuations(streets: Streets, edges: Array) -> tuple[Array, Array]:
    """Return the pairs of edge ends at which one street carries on as the other.

    End 2i is the start of edges[i], and 2i + 1 is its end. Each end chooses the straightest way on, with a
    change of rank counted as a bend. Two ends are a pair if each chooses the other.
    """
    junctions = np.column_stack((streets.edges["start"][edges], streets.edges["end"][edges])).ravel()
    bearings = streets.leaving_bearings(edges, streets.edges["length_cm"][edges].clip(max=1000)).ravel()
    ranks = streets.ranks(edges).astype(int).repeat(2)
    order = np.argsort(junctions, kind="stable")
    counts = np.bincount(junctions)
    ends = np.arange(len(junctions)).repeat(counts[junctions])
    others = order[ranges(offsets(counts)[junctions], counts[junctions])]
    misfit = (
        180 - np.abs(wrapped(bearings[ends] - bearings[others])) + 45 * np.abs(ranks[ends] - ranks[others])
    )
    misfit[ends == others] = np.inf
    best = others[np.lexsort((misfit, ends))[offsets(counts[junctions])[:-1]]]
    each = np.arange(len(best))
    paired = np.flatnonzero((best[best] == each) & (each < best))
    return paired, best[paired]


def _positions(knots: Knots) -> tuple[Array, Array]:
    """Return the lat and lon of every knot."""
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
    """Level each network of streets that still has no height, at the nearest height that is known."""
    if not (is_unknown := np.isnan(heights_m)).any():
        return heights_m
    from scipy.spatial import KDTree

    streets = knots.streets
    places = cartesian_m(lat, lon)
    islands = components(streets.junction_count, streets.edges["start"], streets.edges["end"], "weak")
    firsts = np.unique(islands, return_index=True)[1]
    firsts = firsts[is_unknown[firsts]]
    heights_m[firsts] = heights_m[~is_unknown][KDTree(places[~is_unknown]).query(places[firsts])[1]]
    return filled(knots, heights_m)

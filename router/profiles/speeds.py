"""The speed on each edge, where it depends on more than the way's own tags."""

import numpy as np

from router.core.arrays import Array, offsets
from router.core.geometry import METRES_PER_DEGREE, bearing_deg, lon_scale, wrapped
from router.graph.extract import Extract
from router.graph.streets import FERRY, Streets
from router.profiles import values
from router.profiles.ferries import lines_among, way_ids_of
from router.storage.scratch import blocks

HAIRPIN_KMH = 15  # no bend slows a vehicle below this
# An edge is in a built-up area if there is this much residential street in the 3 by 3 cells around it.
CELL_M = 200
BUILT_UP_STREETS_M = 1_500
PLAUSIBLE_FERRY_KMH = (0.1, 160)


def edge_speeds_kmh(extract: Extract, streets: Streets, traversals: Array, cornering_m_s2: float) -> Array:
    """Return the speed on each directed edge, given its TRAVERSAL record."""
    speeds = np.where(_built_up(streets).repeat(2), traversals["town_speed_kmh"], traversals["speed_kmh"])
    speeds = speeds.reshape(-1, 2)
    for block in blocks(len(speeds)):
        speeds[block] = _slowed_in_bends(streets, block, speeds[block], cornering_m_s2)
    ferries = np.flatnonzero(streets.edges["flags"] & FERRY)
    way_ids = streets.ways["id"][streets.edges["way"][ferries]].tolist()
    ferry_speeds_kmh = _ferry_speeds_kmh(extract, way_ids, streets.edges["length_cm"][ferries])
    for edge, kmh in zip(ferries, ferry_speeds_kmh, strict=True):
        if kmh:
            speeds[edge] = kmh
    return speeds.ravel()


def _slowed_in_bends(streets: Streets, block: slice, speeds_kmh: Array, cornering_m_s2: float) -> Array:
    """Return these edges' mean speeds in each direction, with each segment slowed to what its curve allows.

    A curve of radius r allows the speed sqrt(r * cornering_m_s2).
    """
    edges = streets.edges[block]
    counts = streets.point_counts(block)
    points = slice(int(edges["first_point"][0]), int(edges["last_point"][-1]) + 1)
    first = offsets(counts)[:-1]
    last = first + counts - 1
    lat, lon = streets.coordinates(points).T
    # Entry i is about the segment from point i to the next; an edge's last point starts none.
    length_m = np.diff(streets.points["along_cm"][points], append=0).clip(min=0) / 100
    bearings = bearing_deg(lat, lon, np.roll(lat, -1), np.roll(lon, -1))
    bend = np.radians(np.abs(wrapped(bearings - np.roll(bearings, 1))))
    bend[first] = bend[last] = 0
    radius_m = length_m / np.maximum((bend + np.roll(bend, -1)) / 2, 1e-9)
    curve_kmh = np.maximum(3.6 * np.sqrt(radius_m.clip(min=1) * cornering_m_s2), HAIRPIN_KMH)
    curve_kmh[np.repeat(edges["flags"] & FERRY > 0, counts)] = np.inf
    allowed_kmh = np.repeat(speeds_kmh, counts, axis=0)
    time = np.add.reduceat(length_m[:, None] / np.minimum(curve_kmh[:, None], allowed_kmh), first)
    mean_kmh: Array = edges["length_cm"][:, None] / 100 / time
    return mean_kmh


def _built_up(streets: Streets) -> Array:
    """Tell which edges lie among enough residential streets, counted in a grid's cell and those around it."""
    lat, lon = streets.coordinates((streets.edges["first_point"] + streets.edges["last_point"]) // 2).T
    rows = np.floor(lat * METRES_PER_DEGREE / CELL_M).astype(np.int64)
    # Rounding the latitude keeps the columns of neighbouring rows in line.
    columns = np.floor(lon * lon_scale(np.round(lat)) * METRES_PER_DEGREE / CELL_M).astype(np.int64)
    cells = (rows << 32) + columns
    is_residential = np.array([text in ("residential", "living_street") for text in streets.texts.tolist()])
    residential_m = (
        is_residential[streets.ways["road_class"][streets.edges["way"]]] * streets.edges["length_cm"] / 100
    )
    distinct, cell_of_edge = np.unique(cells, return_inverse=True)
    # An edge counts wholly toward the cell of its middle, so cap it, or one long street would make a town.
    in_cell_m = np.bincount(cell_of_edge, np.minimum(residential_m, 2 * CELL_M))
    around_m = np.zeros(len(distinct))
    for step in ((north << 32) + east for north in (-1, 0, 1) for east in (-1, 0, 1)):
        neighbours = np.searchsorted(distinct, distinct + step).clip(max=len(distinct) - 1)
        around_m += in_cell_m[neighbours] * (distinct[neighbours] == distinct + step)
    built_up: Array = around_m[cell_of_edge] >= BUILT_UP_STREETS_M
    return built_up


def _ferry_speeds_kmh(extract: Extract, way_ids: list[int], lengths_cm: Array) -> list[float | None]:
    """Return the speed that a tagged `duration` implies for each ferry edge, or None.

    A way's own duration overrides that of its relation. Implausible speeds are ignored.
    """
    km = dict.fromkeys(way_ids, 0.0)
    for way_id, length_cm in zip(way_ids, lengths_cm.tolist(), strict=True):
        km[way_id] += length_cm / 100_000
    crossings = [(way_ids_of(line), line.tags) for line in lines_among(extract.relations)]
    crossings += [({way_id}, extract.ways.tags[int(extract.ways.ids.searchsorted(way_id))]) for way_id in km]
    speeds: dict[int, float] = {}
    for members, tags in crossings:
        if (seconds := values.duration_s(tags.get("duration", ""))) and members <= km.keys():
            kmh = sum(km[way_id] for way_id in members) * 3600 / seconds
            if PLAUSIBLE_FERRY_KMH[0] <= kmh <= PLAUSIBLE_FERRY_KMH[1]:
                speeds |= dict.fromkeys(members, kmh)
    return [speeds.get(way_id) for way_id in way_ids]

"""The streets, closures and land that a page draws behind its results.

A saved page holds them all itself, so they must fit a budget of bytes. What lies near the result is kept, and
so are main roads further off. `backdrop` is the entry for saved pages; the planner asks view by view.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.graph.info import avoided_flags
from router.graph.land import KINDS, LEVEL_ZOOMS, UNITS_PX, Land
from router.graph.network import Network
from router.graph.streets import BRIDGE, CLOSED, MINOR_RANK, TUNNEL, Streets, road_rank
from router.output.lines import MIN_BYTES_PER_EDGE, WORLD_PX, degrees, pack_edges, pixels, within_budget

# Land (water, parks and so on) is stored in blocks, at several levels of detail. A page gets a list of
# sheets, coarsest first. A sheet holds blocks of one level, and the boxes that those blocks cover fully.

VIEW_BYTES = 1_000_000
ZOOMS_PAST = 0.5  # a level still looks sharp this far beyond its own zoom
SHIFTS_PX = (-WORLD_PX, 0, WORLD_PX)  # near the antimeridian, x runs on into the next copy of the world


def land_around(network: Network, extents: Sequence[Array], budget_bytes: int) -> dict[str, Any]:
    """Return the data for a saved page, which may be looked at from any zoom.

    `extents` are ever smaller parts of the map, each as rows of (left, top, right, bottom). The finest level
    covers the largest extent that the budget allows. Each coarser level is added only for a larger one.
    """
    sheets: list[dict[str, Any]] = []
    covered = len(extents)  # the largest extent that has a sheet so far
    for level in range(len(UNITS_PX)):
        for number, boxes in enumerate(extents[:covered]):
            # A third of the budget is held back for as long as a coarser level may follow.
            is_last = number == 0 or level == len(UNITS_PX) - 1
            if sheet := _sheet(network, level, boxes, budget_bytes if is_last else budget_bytes * 2 // 3):
                sheets.insert(0, sheet)
                budget_bytes -= len(ascii(sheet))
                covered = number
                break
    return {"kinds": KINDS, "sheets": sheets}


def land_in_view(network: Network, box: Sequence[float], zoom: float) -> dict[str, Any]:
    """Return the data for (left, top, right, bottom) at one zoom."""
    # Start with the coarsest level that looks sharp at this zoom, and go coarser until one fits.
    sharp = max(sum(zoom <= own + ZOOMS_PAST for own in LEVEL_ZOOMS) - 1, 0)
    sheets = (_sheet(network, level, np.array([box]), VIEW_BYTES) for level in range(sharp, len(UNITS_PX)))
    sheet = next(filter(None, sheets), None)
    return {"kinds": KINDS, "sheets": [sheet] if sheet else []}


def _sheet(network: Network, level: int, boxes: Array, budget_bytes: int) -> dict[str, Any] | None:
    """Return a level's blocks in the boxes, or None if the map has no land or they are over the budget."""
    if (land := network.land) is None:
        return None
    network.require_unchanged()
    found = {shift: _blocks(land, level, boxes - (shift, 0, shift, 0)) for shift in SHIFTS_PX}
    if sum(land.blocks["size"][blocks].sum() for blocks in found.values()) > budget_bytes:
        return None
    return {
        "unit": UNITS_PX[level],
        "boxes": boxes.round().tolist(),
        "blocks": [[shift, land.text(block)] for shift, blocks in found.items() for block in blocks],
    }


def _blocks(land: Land, level: int, boxes: Array) -> Array:
    in_world = boxes[(boxes[:, 2] >= 0) & (boxes[:, 0] <= WORLD_PX)]
    return np.unique(np.concatenate([np.empty(0, int), *(land.blocks_in(level, box) for box in in_world)]))


# The streets that a scenario closes or avoids, for assets/closures.js.

MAX_CLOSED_EDGES = 5000  # of each of the two
MIN_ZOOM_FOR_MINOR_ROADS = 11  # or a view of a whole country would read every street
MAX_SURROUNDED_CLOSURES = 12  # a saved page has the streets around this many closed ones
SURROUNDINGS_PX = 3000


def has_closures(network: Network) -> bool:
    return bool(network.info.scenario.closed or network.info.scenario.avoided)


def _closed_and_avoided(network: Network, edges: Array) -> tuple[Array, Array]:
    """Return those of the edges that a scenario closes, and those of a kind of road that it avoids."""
    flags = network.streets.edges["flags"][edges]
    is_avoided = flags & avoided_flags(network.info.scenario.avoided) > 0
    is_closed = (flags & CLOSED > 0) & ~is_avoided & bool(network.info.scenario.closed)
    if network.closed:  # the profile closes some edges itself, such as those too steep for it
        is_closed &= network.closed.unchanged_edges["flags"][edges] & CLOSED == 0
    return edges[is_closed], edges[is_avoided]


def closures(network: Network, edges: Array, middle_lon: float) -> dict[str, Any] | None:
    """Return those of these edges that are closed or avoided. A closed line's tag is its place in `names`."""
    if not has_closures(network):
        return None
    streets = network.streets
    closed, avoided = _closed_and_avoided(network, edges)
    is_cut = max(len(closed), len(avoided)) > MAX_CLOSED_EDGES
    closed = closed[:MAX_CLOSED_EDGES]
    avoided = avoided[:MAX_CLOSED_EDGES]
    texts, tags = np.unique(edge_tags(streets, closed) // STYLES, return_inverse=True)
    return {
        "names": [streets.texts[text] for text in texts.tolist()],
        "lines": pack_edges(streets, closed, tags, middle_lon),
        "avoided": pack_edges(streets, avoided, np.zeros(len(avoided), int), middle_lon),
        "avoidedKinds": ", ".join(network.info.scenario.avoided),
        "isCut": is_cut,
    }


def _all_closed(network: Network) -> Array:
    """Return the edges that a scenario closes by name, id or area, wherever they are."""
    if not network.info.scenario.closed:
        return np.empty(0, np.int64)
    return _closed_and_avoided(network, np.flatnonzero(network.streets.edges["flags"] & CLOSED))[0]


def closures_in(network: Network, box: list[float], zoom: float, middle_lon: float) -> dict[str, Any] | None:
    """Return the `closures` in a view: left, top, right and bottom, in pixels."""
    corners = np.clip(box, -WORLD_PX, 2 * WORLD_PX).reshape(2, 2)
    max_rank = MINOR_RANK if zoom >= MIN_ZOOM_FOR_MINOR_ROADS else road_rank("primary")
    return closures(network, edges_between(network, corners, max_rank), middle_lon)


# The streets behind a saved page. Its *subject* is the line, such as a route, that they must surround.

BUDGET_BYTES = 2_000_000
# Streets reach this many times the size of the subject from its middle, which fills a window of any shape.
REACH = 2.0
MIN_REACH_PX = 6_000  # half of a wide screen, at the closest opening zoom
SPACING_PX = 500  # distance to the subject is measured to points this far apart along it
FEW_PAIRS = 1_000_000  # so many distances take far less time than importing SciPy's tree
FIRST_CORRIDOR_PX = 16_000  # how far from the subject minor roads are looked for at first
MAX_BOXES = 200  # a corridor along the subject is made of at most this many boxes
LAND_SHARE = 0.25  # of the budget, at most
LAND_REACH = 8  # land reaches this many times as far as streets, since it still shows when zoomed out
LAND_CORRIDOR_PX = 4_000

# Each kind of street has a weight and its OSM classes here, and a style in assets/streets.js. When the budget
# runs out, a kind of weight 3 is kept three times as far from the subject as one of weight 1.
STREET_KINDS = {
    "path": (1, "path footway steps corridor bridleway platform elevator"),
    "cycleway": (1, "cycleway"),
    "track": (1, "track"),
    "service": (1, "service busway pedestrian"),
    "street": (3, ""),
    "ferry": (50, "ferry"),
    "link": (20, "motorway_link trunk_link"),
    "tertiary": (12, "tertiary tertiary_link"),
    "secondary": (30, "secondary secondary_link"),
    "primary": (80, "primary primary_link"),
    "motorway": (250, "motorway trunk"),
}
KIND_OF_CLASS = {
    name: kind for kind, (_, names) in enumerate(STREET_KINDS.values()) for name in names.split()
}
OTHER_KIND = list(STREET_KINDS).index("street")
WEIGHTS = np.array([weight for weight, _ in STREET_KINDS.values()])
STYLES = 3 * len(STREET_KINDS)  # each kind in a tunnel, on the ground and on a bridge
# The weight of each rank of road by which the street index can choose.
RANK_WEIGHTS = {
    road_rank(name): WEIGHTS[KIND_OF_CLASS.get(name, OTHER_KIND)]
    for name in ("motorway", "primary", "secondary", "tertiary", "residential", "path")
}


def backdrop(
    network: Network, subject: Array, in_view: Array, budget_bytes: int = BUDGET_BYTES
) -> dict[str, Any]:
    """Return the streets and land around `subject`, a line of two or more (lat, lon) rows.

    They fill a window that shows the subject and the points `in_view`. Where not all fit the budget, minor
    streets far from the subject are the first to go.
    """
    middle_lon = float(subject[0, 1])
    shown = pixels(np.vstack((subject, in_view)), middle_lon)
    middle = (shown.min(axis=0) + shown.max(axis=0)) / 2
    reach = max(REACH * np.ptp(shown, axis=0).max(), MIN_REACH_PX)
    window = np.array([middle - reach, middle + reach])
    line = shown[: len(subject)]
    land = land_around(network, _land_extents(line, middle, reach), int(LAND_SHARE * budget_bytes))
    budget_bytes -= len(ascii(land))
    streets = network.streets
    edges = _edges_around(network, line, window, budget_bytes // MIN_BYTES_PER_EDGE)

    def starts_px(edges: Array) -> Array:
        return pixels(streets.coordinates(streets.edges["first_point"][edges]), middle_lon)

    # The reader can go to a closed street however far off it lies, so it needs its own surroundings.
    closed = _all_closed(network)
    _, first_of_street = np.unique(edge_tags(streets, closed) // STYLES, return_index=True)
    closed_px = starts_px(closed[first_of_street[:MAX_SURROUNDED_CLOSURES]])
    if len(closed):
        boxes = (np.array([xy - SURROUNDINGS_PX, xy + SURROUNDINGS_PX]) for xy in closed_px)
        edges = _union([edges, closed, *(edges_between(network, box, MINOR_RANK) for box in boxes)])

    away_px = _to_nearest_px(starts_px(edges), np.vstack((_evenly_along(line, SPACING_PX), closed_px)))
    ranked = edges[np.argsort(away_px / weights(streets, edges), kind="stable")]
    described = within_budget(ranked, budget_bytes, lambda kept: _describe(streets, kept, middle_lon))
    return described | {"closures": closures(network, ranked, middle_lon), "land": land}


def _land_extents(line: Array, middle: Array, reach: float) -> list[Array]:
    """Return boxes for far around the window, for the window, and for a corridor along the line."""
    width_px = max(LAND_CORRIDOR_PX, _along_px(line)[-1] / MAX_BOXES)
    parts = (
        (middle[None], LAND_REACH * reach),
        (middle[None], reach),
        (_evenly_along(line, width_px), width_px),
    )
    return [np.hstack((middles - half_px, middles + half_px)) for middles, half_px in parts]


def edges_between(network: Network, corners: Array, max_rank: int) -> Array:
    """Return the edges up to a rank between a top left and a bottom right corner, in pixels."""
    (north, west), (south, east) = degrees(corners)
    return network.edges_in(south, west, north, east, max_rank)


def _edges_around(network: Network, line: Array, window: Array, enough: int) -> Array:
    """Return all the edges in the window, or more than `enough` of those that matter most to the line.

    Each rank of road is read in a corridor along the line, whose width follows the rank's weight. The
    corridors widen until they hold enough, so a route across a country does not read its every lane.
    """
    corridor_px = max(FIRST_CORRIDOR_PX, _along_px(line)[-1] / MAX_BOXES)
    half_window_px = np.ptp(window, axis=0).max() / 2
    while len(network.streets.edges) > enough and corridor_px * RANK_WEIGHTS[MINOR_RANK] < half_window_px:
        found = []
        for rank, weight in sorted(RANK_WEIGHTS.items(), reverse=True):
            if corridor_px * weight >= half_window_px:
                found.append(edges_between(network, window, rank))  # this includes all greater roads
                break
            boxes = _corridor(line, corridor_px * weight)
            found += [edges_between(network, corners.clip(*window), rank) for corners in boxes]
        if len(edges := _union(found)) > enough:
            return edges
        corridor_px *= 2
    return edges_between(network, window, MINOR_RANK)


def _corridor(line: Array, reach_px: float) -> list[Array]:
    """Return the corners of boxes that reach so far from a line.

    A line through scattered stops crosses itself often. One box round it all is then less to read.
    """
    middles = _evenly_along(line, reach_px)
    whole = np.array([middles.min(axis=0) - reach_px, middles.max(axis=0) + reach_px])
    if np.prod(whole[1] - whole[0]) <= len(middles) * (2 * reach_px) ** 2:
        return [whole]
    return [np.array([middle - reach_px, middle + reach_px]) for middle in middles]


def _union(parts: Sequence[Array]) -> Array:
    """Return the distinct edges, in order. With so many, the hashing of `np.unique` is ten times slower."""
    edges = np.sort(np.concatenate(parts))
    return edges.compress(np.diff(edges, prepend=-1) > 0)


def weights(streets: Streets, edges: Array) -> Array:
    """Return how much each edge matters to a map seen from afar."""
    found: Array = WEIGHTS[_kinds(streets, edges)]
    return found


def _along_px(xy: Array) -> Array:
    return np.concatenate(([0], np.cumsum(np.hypot(*np.diff(xy, axis=0).T))))


def _to_nearest_px(points: Array, others: Array) -> Array:
    """Return about how far each point lies from the nearest of the others."""
    if len(points) * len(others) <= FEW_PAIRS:
        squares = sum(np.subtract.outer(points[:, axis], others[:, axis]) ** 2 for axis in range(2))
        return np.asarray(np.sqrt(np.min(squares, axis=1)))
    from scipy.spatial import KDTree

    return np.asarray(KDTree(others).query(points, eps=0.2)[0])


def _evenly_along(xy: Array, spacing_px: float) -> Array:
    """Return evenly spaced points on a line, so that distance to the nearest is distance to the line."""
    along = _along_px(xy)
    marks = np.linspace(0, along[-1], int(along[-1] / spacing_px) + 2)
    return np.column_stack([np.interp(marks, along, axis) for axis in xy.T])


def _kinds(streets: Streets, edges: Array) -> Array:
    return streets.by_class(edges, lambda name: KIND_OF_CLASS.get(name, OTHER_KIND))


def edge_tags(streets: Streets, edges: Array) -> Array:
    """Return text * STYLES + style for each edge, where the text is its name or else its number."""
    ways = streets.ways.take(streets.edges["way"][edges])
    is_named = streets.texts.first[ways["name"] + 1] > streets.texts.first[ways["name"]]
    texts = np.where(is_named, ways["name"], ways["ref"]).astype(np.int64)
    flags = streets.edges["flags"][edges]
    levels = np.select([flags & TUNNEL > 0, flags & BRIDGE > 0], [0, 2], 1)
    tags: Array = texts * STYLES + levels * len(STREET_KINDS) + _kinds(streets, edges)
    return tags


def legend(streets: Streets, texts: Array, styles: Array) -> tuple[dict[str, Any], Array]:
    """Return a StreetLayer's kinds and names, and tags that refer to those. A text of -1 is no name."""
    texts, names = np.unique(texts, return_inverse=True)
    labels = [streets.texts[text].replace(";", " / ") if text >= 0 else "" for text in texts.tolist()]
    return {"kinds": list(STREET_KINDS), "names": labels}, names * STYLES + styles


def _describe(streets: Streets, edges: Array, middle_lon: float) -> dict[str, Any]:
    layer, tags = legend(streets, *np.divmod(edge_tags(streets, edges), STYLES))
    return layer | {"lines": pack_edges(streets, edges, tags, middle_lon)}

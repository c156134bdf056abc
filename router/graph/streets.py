"""The streets of a map: their shapes, their names and an index by position, with nothing about cost.

A *junction* is where ways meet or end. An *edge* is the piece of one way between two junctions, stored in the
way's own direction. A *directed edge* is an edge in one direction of travel.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from router.core.arrays import Array, Record, Strings, offsets, ranges, records
from router.core.geometry import E7, METRES_PER_E7, bearing_deg, wrapped
from router.jit.kernels import inlined, kernel, signed
from router.search.graph import UNREACHABLE
from router.storage.packed import PackedNumbers
from router.storage.store import Reader

# An edge's shape is points[first_point : last_point + 1], both junctions included.
EDGE = np.dtype(
    [
        ("first_point", "<u4"),
        ("last_point", "<u4"),
        ("start", "<u4"),
        ("end", "<u4"),
        ("way", "<u4"),
        ("length_cm", "<i4"),
        ("name_key", "<u4"),
        ("flags", "<u4"),
    ]
)
POINT = np.dtype([("lat_e7", "<i4"), ("lon_e7", "<i4"), ("along_cm", "<i4")])
# All but the id are indices into Streets.texts. The class is the `highway` value, or "ferry". `signposted`
# has up to five lines: the sign along the way, the sign against it, the number of the exit at its start, and
# all the road numbers on each of the two signs.
WAY = np.dtype([("id", "<i8"), ("road_class", "<u4"), ("name", "<u4"), ("ref", "<u4"), ("signposted", "<u4")])

# The bits of an edge's `flags`. Files hold these values, so they never change. Two more are defined
# beside their use: STEEP in sections.py, and IN_THE_CLEAR in obstacles.py.
FERRY = 1
MOTORWAY = 2
TUNNEL = 4
BRIDGE = 8
TOLL = 16
ROUNDABOUT = 32
WELL_CONNECTED = 64  # part of a main network: see connectivity.py
CLOSED = 128  # a scenario closes it in both directions
KEEPS_LEFT = 256  # traffic here drives on the left
STEPS = 1024
UNPAVED = 2048
FORD = 4096  # the way is a ford, or the edge has a node that is one
TIMED = 8192  # a timed rule is about this edge, or about a turn that follows it
LIFT = 16384  # the way is a lift, or the edge has a node that is one
LIFT_AT_START = 32768
LIFT_AT_END = 65536
TRAIN = 131072  # this ferry runs on rails
SQUARE = 262144  # the edge crosses open ground, or runs along its rim
CLOSED_EXIT = 524288  # at this edge's start, a road that is not on the map leaves its roundabout
LAST_RESORT_ALONG = 4194304  # along its way, the edge is meant for other traffic and is used reluctantly
LAST_RESORT_AGAINST = 8388608  # the same, against its way
DRIVEWAY = 16777216
PUBLIC = 33554432  # part of a main network without its private roads and gates
THROUGH = 134217728  # the same, without its roads and gates for local access either

MINOR_RANK = 6  # service roads, tracks and paths
_RANKS = {"motorway": 0, "trunk": 0, "primary": 1, "secondary": 2, "tertiary": 3}
_RANKS |= dict.fromkeys(("unclassified", "residential", "living_street", "road", "ferry"), 4)
RANKED_CLASSES = tuple(_RANKS)


def road_rank(road_class: str) -> int:
    """Return a class's importance, from 0 for a motorway to MINOR_RANK. A link ranks with its road."""
    return _RANKS.get(road_class.removesuffix("_link"), MINOR_RANK)


@dataclass(frozen=True, eq=False)
class Streets:
    edges: Array
    points: Array
    node_ids: Any  # the OSM id of each point: an array, or PackedNumbers if read from a file
    ways: Array
    texts: Strings

    @property
    def junction_count(self) -> int:
        return int(max(self.edges["start"].max(), self.edges["end"].max())) + 1

    def tails(self) -> Array:
        """Return the junction that each directed edge leaves."""
        return np.column_stack((self.edges["start"], self.edges["end"])).ravel().astype(np.int64)

    def tail_points(self) -> Array:
        """Return the point at which each directed edge begins."""
        return np.column_stack((self.edges["first_point"], self.edges["last_point"])).ravel().astype(np.int64)

    def coordinates(self, points: Array | slice = slice(None)) -> Array:
        """Return (lat, lon) rows for these points."""
        # For records, `take` is several times as fast as indexing.
        chosen = self.points[points] if isinstance(points, slice) else self.points.take(points)
        degrees: Array = np.column_stack((chosen["lat_e7"], chosen["lon_e7"])) / E7
        return degrees

    def point_counts(self, edges: Array | slice = slice(None)) -> Array:
        counts: Array = (
            self.edges["last_point"][edges].astype(np.int64) - self.edges["first_point"][edges] + 1
        )
        return counts

    def shapes(self, edges: Array) -> tuple[Array, Array]:
        """Return the (lat, lon) rows of these edges' shapes, end to end, and how many each has."""
        counts = self.point_counts(edges)
        return self.coordinates(ranges(self.edges["first_point"][edges], counts)), counts

    def as_one_line(self, edges: Array) -> tuple[Array, Array, Array]:
        """Lay these edges end to end with gaps, so that one interpolation finds points along them all.

        Return where on that line each edge begins and each point lies, and the points' (lat, lon) rows.
        """
        counts = self.point_counts(edges)
        start_cm = offsets(self.edges["length_cm"][edges] + 1)[:-1]
        points = ranges(self.edges["first_point"][edges], counts)
        return (
            start_cm,
            np.repeat(start_cm, counts) + self.points["along_cm"][points],
            self.coordinates(points),
        )

    def ranks(self, edges: Array | slice) -> Array:
        """Return the `road_rank` of each of these edges."""
        return self.by_class(edges, road_rank)

    def by_class(self, edges: Array | slice, number_of: Callable[[str], int]) -> Array:
        """Return a small number for each of these edges, which depends on its `road_class` alone."""
        texts = self.ways["road_class"][self.edges["way"][edges]]
        classes = np.unique(texts)
        numbers = np.array([number_of(self.texts[text]) for text in classes.tolist()], np.uint8)
        found: Array = numbers[classes.searchsorted(texts)]
        return found

    def text(self, edge: int, field: str) -> str:
        """Return an edge's `name`, `ref`, `road_class` or `signposted`."""
        return self.texts[self.ways[field].item(self.edges["way"].item(edge))]

    def leaving_bearings(self, edges: Array, reach_cm: Array) -> Array:
        """Return two bearings for each edge: from each of its ends to the point `reach_cm` further in."""
        start_cm, line_cm, coordinates = self.as_one_line(edges)
        lat = coordinates[:, 0]
        lon = np.unwrap(coordinates[:, 1], period=360)
        first = offsets(self.point_counts(edges))
        here = np.column_stack((first[:-1], first[1:] - 1))
        ahead_cm = np.column_stack(
            (start_cm + reach_cm, start_cm + self.edges["length_cm"][edges] - reach_cm)
        )
        ahead = np.interp(ahead_cm, line_cm, lat), np.interp(ahead_cm, line_cm, lon)
        bearings: Array = bearing_deg(lat[here], lon[here], *ahead)
        return bearings

    def bearings_at(self, edges: Array, along_cm: Array) -> Array:
        """Return the direction in which each edge runs, so far from its start."""
        start_cm, line_cm, coordinates = self.as_one_line(edges)
        ahead = np.searchsorted(line_cm, start_cm + along_cm.clip(1))
        bearings: Array = bearing_deg(*coordinates[ahead - 1].T, *coordinates[ahead].T)
        return bearings

    def arrays(self) -> dict[str, Array | Strings | PackedNumbers]:
        return vars(self) | {"node_ids": PackedNumbers.of(self.node_ids)}

    @classmethod
    def read(cls, file: Reader) -> "Streets":
        texts = file.strings("texts")
        names = dict.fromkeys(("road_class", "name", "ref", "signposted"), len(texts))
        ways = file.array("ways", WAY, below=names)
        points = file.array("points", POINT, below={"along_cm": UNREACHABLE})
        edges = file.array("edges", EDGE, below={"way": len(ways), "start": len(points), "end": len(points)})
        if file.needs_check:
            _check_shapes(file, edges, points["along_cm"])
        return cls(edges, points, file.packed("node_ids", len(points)), ways, texts)


def _check_shapes(file: Reader, edges: Array, along_cm: Array) -> None:
    """The edges' shapes must lie end to end, and the distance along each must rise from 0 to its length."""
    first = edges["first_point"].astype(np.int64)
    last = edges["last_point"].astype(np.int64)
    file.require(len(edges) > 0 and first[0] == 0 and last[-1] == len(along_cm) - 1, "edges")
    file.require((first < last).all() and (first[1:] == last[:-1] + 1).all(), "edges")
    file.require((edges["length_cm"] > 0).all() and (along_cm[last] == edges["length_cm"]).all(), "edges")
    file.require(not along_cm[first].any() and (np.diff(along_cm) < 0).sum() == len(edges) - 1, "points")


# Directed edges are numbers: edge e is travelled along its way as 2e, and against it as 2e + 1. These
# functions take single numbers or arrays, in Python or in kernels.

Numbers = TypeVar("Numbers", int, Array)


@inlined
def edge_of(directed: Numbers) -> Numbers:
    return directed >> 1


@inlined
def reverse(directed: Numbers) -> Numbers:
    """Return the same edge, travelled the other way."""
    return directed ^ 1


@inlined
def is_against(directed: Any) -> Any:
    """Tell whether it runs against its way's own direction."""
    return directed & 1 == 1


@inlined
def directed_edge(edge: Any, against: Any) -> Any:
    return 2 * edge + against


@inlined
def part_of_edge(whole: int, from_cm: int, to_cm: int, length_cm: int) -> int:
    """Return how much of an edge's whole cost or duration lies between two offsets along it.

    Each offset is rounded by itself, so adjoining parts add up to the whole exactly.
    """
    return whole * to_cm // length_cm - whole * from_cm // length_cm


# The index by position is a packed R-tree (Kamel and Faloutsos, "On Packing R-trees", 1993). Edges lie in
# Hilbert order, so each run of edges makes a compact box, and each run of boxes a larger one. The root is the
# last box.

# A box holds `count` smaller boxes from index `first` on or, if it is a leaf, that many edges. `rank` is the
# `road_rank` of the most important road inside it.
BOX = np.dtype(
    [(field, "<i4") for field in ("south", "west", "north", "east")]
    + [("first", "<u4"), ("count", "<i2"), ("is_leaf", "u1"), ("rank", "u1")]
)
EDGES_PER_LEAF = 4
FAN_OUT = 6
FULL_CIRCLE_E7 = 360 * E7
Window: TypeAlias = tuple[int, int, int, int]  # south, west, north and east, in the units of a BOX
OUTERMOST = {"south": np.minimum, "west": np.minimum, "north": np.maximum, "east": np.maximum}


class StreetIndex(NamedTuple):
    """What the kernels that snap stops need."""

    boxes: Array
    edges: Array
    points: Array
    obstacle_boxes: Array  # these two are those of obstacles.py, and may be empty
    obstacle_points: Array


@inlined
def east_of(lon_e7: float, origin_e7: float) -> float:
    """Return how far east of the origin a longitude lies, the short way round."""
    east = lon_e7 - origin_e7
    return east - math.copysign(FULL_CIRCLE_E7, east) if abs(east) > FULL_CIRCLE_E7 / 2 else east


@inlined
def box_distance_m(box: Record, lat_e7: float, lon_e7: float, east_scale: float) -> float:
    north = max(box.south - lat_e7, lat_e7 - box.north, 0.0)
    east = max(abs(east_of((box.west + box.east) / 2, lon_e7)) - (box.east - box.west) / 2, 0.0) * east_scale
    return METRES_PER_E7 * math.sqrt(north * north + east * east)


@inlined
def window_around(lat_e7: float, lon_e7: float, east_scale: float, within_m: float) -> Window:
    """Return a window that holds all that is this near to a point. Near 180°, it goes round the Earth."""
    tall_e7 = min(within_m / METRES_PER_E7 + 2, float(FULL_CIRCLE_E7))  # with a margin for rounding
    wide_e7 = tall_e7 / east_scale
    if abs(lon_e7) + wide_e7 > FULL_CIRCLE_E7 / 2:
        wide_e7 = float(FULL_CIRCLE_E7)
    return int(lat_e7 - tall_e7), int(lon_e7 - wide_e7), int(lat_e7 + tall_e7), int(lon_e7 + wide_e7)


@inlined
def overlaps(box: Record, window: Window) -> bool:
    """Tell whether a box touches a window. This takes far less time than its distance, and has no branch."""
    south, west, north, east = window
    # The sign bit is set if any of the four differences is negative.
    return bool((north - box.south) | (box.north - south) | (east - box.west) | (box.east - west) >= 0)


@inlined
def contents_of(box: Record) -> range:
    return range(signed(box.first), signed(box.first) + box.count)


def build_boxes(streets: Streets) -> Array:
    """Return the R-tree of the streets, level by level from the leaves up."""
    lat = streets.points["lat_e7"]
    lon = streets.points["lon_e7"]
    first_points = streets.edges["first_point"][::EDGES_PER_LEAF].astype(np.int64)
    coordinates = {"south": lat, "west": lon, "north": lat, "east": lon}
    level = _group(streets.ranks(slice(None)), EDGES_PER_LEAF, 0)
    level["is_leaf"] = 1
    for field, outermost in OUTERMOST.items():
        level[field] = outermost.reduceat(coordinates[field], first_points)
    # Such a leaf spans longitude 180, so make it go round the whole Earth.
    crosses = level["east"].astype(np.int64) - level["west"] > 180 * E7
    level["west"][crosses] = -180 * E7
    level["east"][crosses] = 180 * E7
    return tree_above(level)


def tree_above(leaves: Array) -> Array:
    """Return these leaves, followed by each level of boxes above them."""
    level = leaves
    levels = [level]
    first = 0
    while len(level) > 1:
        parents = _group(level["rank"], FAN_OUT, first)
        for field, outermost in OUTERMOST.items():
            parents[field] = outermost.reduceat(level[field], np.arange(0, len(level), FAN_OUT))
        first = first + len(level)
        level = parents
        levels.append(level)
    return np.concatenate(levels)


def _group(ranks: Array, size: int, first: int) -> Array:
    """Return a BOX for each run of `size` edges or boxes with these ranks. Its bounds are not yet set."""
    starts = np.arange(0, len(ranks), size)
    counts = np.diff(starts, append=len(ranks))
    least = np.minimum.reduceat(ranks, starts)
    return records(BOX, len(starts), first=first + starts, count=counts, rank=least)


def read_boxes(file: Reader, item_count: int) -> Array:
    """Return the R-tree of so many edges, or other items."""
    boxes = file.array("boxes", BOX, below={"count": FAN_OUT + 1, "is_leaf": 2})
    # Each item must lie in one leaf, and each box but the root in one later box, so that no walk is endless.
    if file.needs_check:
        is_leaf = boxes["is_leaf"] == 1
        for level, total in ((boxes[is_leaf], item_count), (boxes[~is_leaf], len(boxes) - 1)):
            file.require(np.array_equal(offsets(level["count"]), np.append(level["first"], total)), "boxes")
        ends = boxes["first"].astype(np.int64) + boxes["count"]
        file.require((is_leaf | (ends <= np.arange(len(boxes)))).all(), "boxes")
    return boxes


def edges_in(boxes: Array, streets: Streets, box: tuple[float, ...], max_rank: int = MINOR_RANK) -> Array:
    """Return the edges whose bounding boxes touch (south, west, north, east), which may reach past 180°."""
    south, west, north, east = map(float, box)
    view = _View(south, north, (west + east) / 2, (east - west) / 2)
    # Only the start of each of these arrays is ever touched.
    pending = np.empty(len(boxes), np.int64)
    found = np.empty(len(streets.edges), np.int64)
    count = _find_edges_in(boxes, streets.edges, streets.points, view, int(max_rank), pending, found)
    edges = found[:count].copy()
    return edges if max_rank >= MINOR_RANK else edges[streets.ranks(edges) <= max_rank]


class _View(NamedTuple):
    """A box in degrees, in a form that may reach across 180°."""

    south: float
    north: float
    middle_lon: float
    half_width: float


@kernel
def _find_edges_in(
    boxes: Array, edges: Array, points: Array, view: _View, max_rank: int, pending: Array, found: Array
) -> int:
    """Write, in order, the edges in view whose leaves hold a road of this rank, and return their number."""
    count = 0
    pending[0] = len(boxes) - 1
    depth = 1
    while depth > 0:
        depth -= 1
        box = boxes[pending[depth]]
        if box.rank > max_rank or not _is_box_in(view, box):
            continue
        if box.is_leaf:
            for edge in contents_of(box):
                if _is_edge_in(view, edges[edge], points):
                    found[count] = edge
                    count += 1
        else:
            for child in range(box.count - 1, -1, -1):  # so that the first is on top of the stack
                pending[depth] = signed(box.first) + child
                depth += 1
    return count


@inlined
def _is_box_in(view: _View, box: Record) -> bool:
    west = box.west / E7
    east = box.east / E7
    is_across = abs(wrapped((west + east) / 2 - view.middle_lon)) <= view.half_width + (east - west) / 2
    return bool(is_across and box.north / E7 >= view.south and box.south / E7 <= view.north)


@inlined
def _is_edge_in(view: _View, edge: Record, points: Array) -> bool:
    """Tell whether an edge's bounding box touches the view. Mostly its first point settles that."""
    south = west = math.inf
    north = east = -math.inf
    for point in points[edge.first_point : signed(edge.last_point) + 1]:
        lat = point.lat_e7 / E7
        across = wrapped(point.lon_e7 / E7 - view.middle_lon)
        south = min(south, lat)
        north = max(north, lat)
        west = min(west, across)
        east = max(east, across)
        if (
            north >= view.south
            and south <= view.north
            and east >= -view.half_width
            and west <= view.half_width
        ):
            return True
    return False

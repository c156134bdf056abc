"""Laying a user's data over the streets: from edge ids, way ids or shapes to an amount on each directed edge.

Shapes are compared with the streets in metres. Areas and lines cut the edges into *spans*, each of which lies
wholly inside or outside every one of them.
"""

from collections.abc import Sequence

import numpy as np
import shapely

from router.core.arrays import Array, offsets, ranges
from router.core.errors import InputError
from router.core.geometry import METRES_PER_DEGREE, lon_scale, wrapped
from router.engine.stops import unknown_to
from router.graph.extract import positions_in
from router.graph.info import Change
from router.graph.network import Network
from router.graph.streets import directed_edge, reverse
from router.tables.speeds import BOTH_DIRECTIONS, FACTOR, Amounts

POINT_REACH_M = 30  # A point belongs to the nearest street, if that is no further away.
JUNCTION_M = 5  # A point this near to an edge's end belongs to the junction there.
LINE_REACH_M = 10  # A street follows a line if it is this near,
MIN_COSINE = 0.7  # and heads the same way to within 45°.
MIN_SPAN_M = 0.5  # A shorter span only grazes a shape.
TOUCH_SHARE = 1e-9  # Lines touch if they fail to by this share of their length, which is a rounding error.
# Shapes' dimensions.
POINTS = 0
LINES = 1


def on_edges(network: Network, amounts: Amounts) -> tuple[Array, list[Change]]:
    """Return the amount on every directed edge, and a record of any rows that the map has no place for."""
    values = np.full(len(network.turns.directed_edges), amounts.measure.neutral)
    passed_over: list[Change] = []
    if not len(amounts.places):
        return values, passed_over
    if amounts.by == "edge_id":
        if amounts.may_be_row_numbers:
            _refuse_row_numbers(network, amounts)
        require_edge_ids(network, amounts.places)
        values[amounts.places] = amounts.values
    elif amounts.by == "way_id":
        edges, way_ids, passed_over = edges_of_ways(network, amounts.places)
        # A row for one direction comes last, and so overrules one for the whole way.
        for direction, sides in ((BOTH_DIRECTIONS, (0, 1)), (0, (0,)), (1, (1,))):
            rows = np.flatnonzero(amounts.directions == direction)
            rows = rows[amounts.places[rows].argsort()]
            found = positions_in(amounts.places[rows], way_ids)
            for against in sides:
                values[directed_edge(edges[found >= 0], against)] = amounts.values[rows[found[found >= 0]]]
    else:
        passed_over = _Overlay(network, amounts).fill(values)
    values[~network.is_usable] = amounts.measure.neutral
    return values, passed_over


def _refuse_row_numbers(network: Network, amounts: Amounts) -> None:
    """Raise InputError if the ids could be row numbers of `streets()`, and would then mean other edges."""
    id_of_row = np.flatnonzero(network.is_usable)
    rows = amounts.places
    if rows.min() >= 0 and rows.max() < len(id_of_row) and (id_of_row[rows] != rows).any():
        raise InputError(
            f"The index of the {amounts.measure.argument} may hold row numbers, which are not edge ids. Take "
            'the column after set_index("edge_id"), or name the index with rename_axis("edge_id").'
        )


def require_edge_ids(network: Network, edge_ids: Array) -> None:
    is_known = (edge_ids >= 0) & (edge_ids < len(network.is_usable))
    is_known[is_known] = network.is_usable[edge_ids[is_known]]
    if not is_known.all():
        raise unknown_to(
            network,
            f"edge_id {edge_ids[~is_known][0]}",
            "Take the ids from this map's streets(). A Series needs them as its index, as after "
            'set_index("edge_id"). For OSM ways, give a table with way_id.',
        )


def edges_of_ways(network: Network, way_ids: Sequence[int] | Array) -> tuple[Array, Array, list[Change]]:
    """Return the edges of these ways, the id of each one's way, and a record of any ways that the map lacks.

    Raises InputError if it lacks them all. An edge of a user's graph comes once for each of these ways that
    was merged into it.
    """
    streets = network.streets
    wanted = set(way_ids.tolist() if isinstance(way_ids, np.ndarray) else way_ids)
    if not wanted:
        return np.empty(0, np.int64), np.empty(0, np.int64), []
    possible = [way_id for way_id in wanted if abs(way_id) < 1 << 63]
    is_wanted = np.isin(streets.ways["id"], possible)
    edges = np.flatnonzero(is_wanted.take(streets.edges["way"]))
    ids = streets.ways["id"][streets.edges["way"][edges]]
    if network.user_graph:
        merged = network.user_graph.merged_way_ids
        merged = merged[np.isin(merged["value"], possible)]
        edges = np.append(merged["edge"], edges)
        ids = np.append(merged["value"], ids)
    if not len(edges):
        others = f" (nor {len(wanted) - 1:,} more of those given)" if len(wanted) > 1 else ""
        raise unknown_to(network, f"way {min(wanted)}{others}", "Take its id from a route's way_ids.")
    unknown = len(wanted) - len(np.unique(ids))
    return edges, ids, [Change("unknown_ways", str(unknown))] if unknown else []


class _Overlay:
    """A table's shapes, split into simple ones, and the edges near them, all in metres."""

    def __init__(self, network: Network, amounts: Amounts) -> None:
        network.require_coordinates()
        self._network = network
        self._amounts = amounts
        self._is_factor = amounts.measure is FACTOR
        south, west, north, east = network.bounds
        self._origin = np.array([(west + east) / 2, (south + north) / 2])
        self._metres_per_degree = METRES_PER_DEGREE * np.array([lon_scale(self._origin[1]), 1])

        shapes = amounts.places
        self._rows = np.arange(len(shapes))  # each simple shape's row in the table
        while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
            # A frame may lend a read-only array, which shapely 2.1 cannot take apart.
            shapes, whole = shapely.get_parts(shapes.copy(), return_index=True)
            self._rows = self._rows[whole]
        self._shapes = shapely.transform(shapes, self._in_metres)
        self._values = amounts.values[self._rows]

        margin = POINT_REACH_M / self._metres_per_degree
        west, south, east, north = shapely.total_bounds(shapes) + np.append(-margin, margin)
        self._edges = network.edges_in(south, west, north, east)
        self._edges = self._edges[network.is_usable.reshape(-1, 2)[self._edges].any(axis=1)]
        if not len(self._edges):
            raise self._misses_the_map()
        points, counts = network.streets.shapes(self._edges)
        owners = np.repeat(np.arange(len(counts)), counts)
        self._points = self._in_metres(points[:, ::-1])
        self._first_point = offsets(counts)
        self._lines = np.asarray(shapely.linestrings(self._points, indices=owners))
        self._lengths_m = shapely.length(self._lines)
        self._tree = shapely.STRtree(self._lines)

    def _in_metres(self, lon_lat: Array) -> Array:
        moved = lon_lat - self._origin
        metres: Array = np.column_stack((wrapped(moved[:, 0]), moved[:, 1])) * self._metres_per_degree
        return metres

    def _misses_the_map(self) -> InputError:
        x, y, *_ = shapely.total_bounds(self._amounts.places)
        return InputError(
            f"No shape of the {self._amounts.measure.argument} meets a street: they begin at x {x:.4f}, "
            f"y {y:.4f}. Without a coordinate system, x is longitude. {self._network.coverage.describe()}"
        )

    def fill(self, values: Array) -> list[Change]:
        """Write the directed edges' amounts, and return a record of any rows that meet no street."""
        dimensions = shapely.get_dimensions(self._shapes)
        is_point = dimensions == POINTS
        # Most cells of a fine grid lie between the streets.
        is_near = dimensions == LINES
        is_near[self._tree.query(self._shapes, "intersects")[0]] = True
        by_edge, used = self._of_lines_and_areas(np.flatnonzero(is_near & ~is_point))
        values.reshape(-1, 2)[self._edges] = by_edge[:, None]
        points, directed = self._of_points(np.flatnonzero(is_point))
        (np.multiply if self._is_factor else np.add).at(values, directed, self._values[points])
        unused = len(self._amounts.places) - len(np.unique(self._rows[np.append(used, points)]))
        if unused == len(self._amounts.places):
            raise self._misses_the_map()
        return [Change("unused_shapes", str(unused))] if unused else []

    def _of_points(self, points: Array) -> tuple[Array, Array]:
        """Return pairs of a point and a directed edge that it counts on.

        At a junction those are the edges that arrive there, so that a trip across it pays once.
        """
        asked, near = self._tree.query_nearest(self._shapes[points], POINT_REACH_M, all_matches=False)
        points = points[asked]
        along_m = shapely.line_locate_point(self._lines[near], self._shapes[points])
        left_m = self._lengths_m[near] - along_m
        edges = self._network.streets.edges[self._edges[near]]
        turns = self._network.turns
        junctions = turns.junctions[np.where(along_m < left_m, edges["start"], edges["end"])]
        is_at_junction = np.minimum(along_m, left_m) <= JUNCTION_M
        junctions = junctions[is_at_junction]
        counts = junctions["exit_count"].astype(np.int64)
        arriving = reverse(turns.exits[ranges(junctions["first_exit"], counts)].astype(np.int64))
        both_ways = directed_edge(self._edges[near[~is_at_junction], None], np.arange(2)).ravel()
        owners = np.append(points[is_at_junction].repeat(counts), points[~is_at_junction].repeat(2))
        return owners, np.append(arriving, both_ways)

    def _of_lines_and_areas(self, chosen: Array) -> tuple[Array, Array]:
        """Return the amount on each near edge, and those of the chosen shapes that count on any.

        Where shapes overlap, the strongest holds. An edge gets the mean of its spans' factors, by length, or
        the greatest of their penalties.
        """
        areas = self._shapes[chosen]
        is_line = shapely.get_dimensions(areas) == LINES
        areas[is_line] = shapely.buffer(areas[is_line], LINE_REACH_M, quad_segs=2, cap_style="flat")
        edge_of_span, from_m, to_m = self._spans(areas)
        lengths_m = to_m - from_m
        middles = shapely.line_interpolate_point(self._lines[edge_of_span], (from_m + to_m) / 2)
        inside, spans = shapely.STRtree(middles).query(areas, "intersects")
        shapes = chosen[inside]

        counts = lengths_m[spans] >= np.minimum(MIN_SPAN_M, self._lengths_m[edge_of_span[spans]])
        beside = np.flatnonzero(is_line[inside])
        own = spans[beside]
        ends = shapely.line_interpolate_point(self._lines[edge_of_span[own]], [from_m[own], to_m[own]])
        first_m, last_m = shapely.line_locate_point(self._shapes[shapes[beside]], ends)
        counts[beside] &= np.abs(last_m - first_m) >= MIN_COSINE * lengths_m[own]
        shapes = shapes[counts]
        spans = spans[counts]

        # A line that follows no street, such as a cordon, counts on the whole of each edge that it crosses.
        others = np.setdiff1d(chosen[is_line], shapes)
        crossing, crossed = self._tree.query(self._shapes[others], "intersects")
        first = edge_of_span.searchsorted(crossed)
        span_counts = edge_of_span.searchsorted(crossed, "right") - first
        shapes = np.append(shapes, others[crossing].repeat(span_counts))
        spans = np.append(spans, ranges(first, span_counts))

        values = self._values[shapes]
        by_edge = np.full(len(self._edges), self._amounts.measure.neutral)
        if self._is_factor:
            strongest_first = np.argsort(-np.abs(np.log(values)), kind="stable")
            spans, strongest = np.unique(spans[strongest_first], return_index=True)
            shares = lengths_m[spans] / self._lengths_m[edge_of_span[spans]]
            covered = np.bincount(edge_of_span[spans], shares, len(by_edge))
            by_edge = (1 - covered).round(9).clip(min=0)
            np.add.at(by_edge, edge_of_span[spans], shares * values[strongest_first[strongest]])
        else:
            np.maximum.at(by_edge, edge_of_span[spans], values)
        return by_edge, shapes

    def _spans(self, areas: Array) -> tuple[Array, Array, Array]:
        """Cut the near edges at the areas' outlines. Return each span's edge, in order, and its two ends."""
        rings = shapely.get_rings(shapely.get_parts(areas))
        corners, ring_of = shapely.get_coordinates(rings, return_index=True)
        # An outline may have very many corners, so each of its sides is looked up by itself.
        sides = np.stack((corners[:-1], corners[1:]), axis=1)[np.diff(ring_of) == 0]
        side, edge = self._tree.query(shapely.linestrings(sides), "intersects")
        cut_edges, cuts_m = self._crossings(sides[side], edge)
        every_edge = np.arange(len(self._edges))
        edges = np.concatenate((every_edge, cut_edges, every_edge))
        at_m = np.concatenate((np.zeros(len(every_edge)), cuts_m, self._lengths_m))
        order = np.lexsort((at_m, edges))
        edges = edges[order]
        at_m = at_m[order]
        starts = np.flatnonzero((np.diff(edges) == 0) & (np.diff(at_m) > 0))
        return edges[starts], at_m[starts], at_m[starts + 1]

    def _crossings(self, sides: Array, edges: Array) -> tuple[Array, Array]:
        """Return the edge, and the metres along it, of each point at which `sides[i]` meets `edges[i]`.

        Shapely's intersections would take several times as long. Points are complex numbers here.
        """
        points = self._points @ (1, 1j)
        steps = np.diff(points)
        along_m = np.append(0, np.abs(steps).cumsum())
        first = self._first_point[edges]
        step_counts = self._first_point[edges + 1] - first - 1
        step = ranges(first, step_counts)
        pair = np.arange(len(edges)).repeat(step_counts)

        # Turn and scale the plane so that the side runs from 0 to 1 along the real axis.
        start, end = (sides @ (1, 1j)).T
        with np.errstate(divide="ignore", invalid="ignore"):  # of parallel lines, and those of no length
            turn = (1 / (end - start))[pair]
            here = (points[step] - start[pair]) * turn
            onward = steps[step] * turn
            share_of_step = -here.imag / onward.imag
            share_of_side = here.real + share_of_step * onward.real
        meets = np.maximum(np.abs(share_of_step - 0.5), np.abs(share_of_side - 0.5)) <= 0.5 + TOUCH_SHARE
        step = step[meets]
        pair = pair[meets]
        at_m = along_m[step] - along_m[first[pair]] + share_of_step[meets] * np.abs(steps[step])
        return edges[pair], at_m.clip(0, self._lengths_m[edges[pair]])

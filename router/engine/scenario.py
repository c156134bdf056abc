"""Making a scenario: closing streets and setting speeds. The graph stays, and only its costs change."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from router.core.arrays import Array, ranges
from router.core.errors import InputError
from router.core.geometry import METRES_PER_DEGREE, lon_scale
from router.core.units import MS_PER_CM_AT_1_KMH
from router.engine.closures import edges_named
from router.engine.overlay import edges_of_ways, require_edge_ids
from router.engine.walks import closed_streets
from router.graph.connectivity import mark_main_networks, unmark_cut_off
from router.graph.info import Change, avoided_flags
from router.graph.network import Network
from router.graph.profile import TIME_METRICS
from router.graph.recosting import landmarks_for_any_time
from router.graph.sections import UserGraph
from router.graph.streets import CLOSED, UNPAVED, directed_edge, edge_of
from router.graph.turns import TurnGraph
from router.maps.prepared import Prepared
from router.profiles.travel import DIRECTIONS
from router.search.graph import FORWARD, UNREACHABLE, opposite, side_of, slot_of, vertex_of
from router.tables.reading import is_table
from router.tables.records import geometry_of
from router.tables.speeds import read_speeds, with_ids_as_columns

MAX_NAMED = 5  # A scenario counts more closed streets, ways or areas than this, and does not name them.
SPEEDS_KMH = (0.1, 500)
CUT_OFF_WITHIN_M = 5000  # Only streets within this distance of a closure are checked for being cut off by it.
NO_EDGES = np.empty(0, np.int64)


def changed(prepared: Prepared, avoid: Any, closed: Any, speeds: Any, threads: int) -> Prepared:
    """Return the map with these roads avoided, these streets closed, and these speeds set.

    It keeps the map's landmarks if costs have only risen, and otherwise gets new ones.
    """
    old = prepared.network
    avoid = _listed(avoid)
    old.require_unchanged()
    avoided_edges = _edges_to_avoid(old, avoid)
    closed_edges, closures = _edges_to_close(prepared, closed)
    closed_edges = np.union1d(avoided_edges, closed_edges)
    retimed, durations_ms, retimings = _new_durations(
        old, read_speeds(speeds) if is_table(speeds) else speeds
    )
    if not (avoid or closures or retimings):
        return prepared
    streets = dataclasses.replace(old.streets, edges=old.copy_of(old.streets.edges))
    streets.edges["flags"][closed_edges] |= CLOSED

    directed_records = old.copy_of(old.turns.directed_edges)
    directed_records["duration_ms"][retimed] = durations_ms
    touched = np.union1d(retimed, _both_ways(closed_edges))
    user_graph = old.user_graph
    if user_graph:
        user_graph, touched = _reweigh(
            old, user_graph, streets.edges["flags"] & CLOSED > 0, directed_records, retimed
        )
    # Scale the cost with the duration, which keeps the profile's likes and dislikes.
    elif old.info.metric in TIME_METRICS:
        before = old.turns.directed_edges[retimed]
        slowing = durations_ms / before["duration_ms"].clip(min=1)
        penalties = np.floor(old.weighting.extras[retimed]) if old.weighting else 0
        costs = np.ceil((before["cost"] - penalties) * slowing + penalties)
        directed_records["cost"][retimed] = costs.clip(0, UNREACHABLE)
    directed_records["cost"][_both_ways(closed_edges)] = UNREACHABLE

    changes = [*(Change("avoided", str(name)) for name in avoid), *closures, *retimings]
    info = dataclasses.replace(old.info, scenario=old.info.scenario.with_changes(*changes))
    turns, has_fallen = _with_edge_costs(old, directed_records, touched)
    network = dataclasses.replace(old, streets=streets, turns=turns, info=info, user_graph=user_graph)
    if len(closed_edges):
        network = dataclasses.replace(network, closed=closed_streets(old, old.turns, closed_edges))
    find_cut_off(network, closed_edges)
    if has_fallen:
        count = len(prepared.landmarks.vertices)
        selection = prepared.landmarks.selection
        return prepared.recosted(network, landmarks_for_any_time(network, count, selection, threads))
    return prepared.recosted(network)


def _edges_to_avoid(network: Network, avoid: list[Any]) -> Array:
    flags = avoided_flags(avoid)
    if flags & UNPAVED and network.info.profile_digest is not None:
        raise InputError(
            "This map was saved by a release that kept no surfaces, so it cannot avoid unpaved roads. "
            "Prepare it again from the OSM file."
        )
    return np.flatnonzero(network.streets.edges["flags"] & flags) if flags else NO_EDGES


def _edges_to_close(prepared: Prepared, closed: Any) -> tuple[Array, list[Change]]:
    """Return the edges that the argument `closed` means, and the records by which a scenario remembers it."""
    network = prepared.network
    if hasattr(closed, "iloc") and hasattr(closed, "columns"):
        closed = with_ids_as_columns(closed)
    elif getattr(closed, "name", None) == "edge_id":  # Any other column of numbers holds way ids.
        closed = closed.to_frame()
    columns = getattr(closed, "columns", ())
    if "edge_id" in columns:
        edge_ids = np.asarray(closed["edge_id"], np.int64)
        require_edge_ids(network, edge_ids)
        edges = np.unique(edge_of(edge_ids))
        return edges, _closures(["an edge"] * len(edges), "edges")
    if "way_id" in columns:
        closed = closed["way_id"]
    elif (shapes := geometry_of(closed)) is not None:
        closed = shapes
    elif len(columns):
        raise InputError("A table of what is closed needs edge_id, way_id or polygons.")
    items = _listed(closed)
    names = list(dict.fromkeys(item for item in items if isinstance(item, str)))
    areas = [item for item in items if not (isinstance(item, str) or _is_way_id(item))]
    edges, way_ids, passed_over = edges_of_ways(network, [item for item in items if _is_way_id(item)])
    found = [edges, *(edges_named(network, prepared.addresses.tables, name) for name in names)]
    if areas:
        found.append(_edges_touching(network, areas))
    changes = [
        *_closures(names, "streets"),
        *_closures([f"way {way_id}" for way_id in np.unique(way_ids).tolist()], "ways"),
        *_closures(["an area"] * len(areas), "areas"),
        *passed_over,
    ]
    return np.concatenate(found), changes


def _closures(names: list[str], plural: str) -> list[Change]:
    """Return a record for each of a few things that are closed, or one that counts many."""
    if len(names) > MAX_NAMED or len(set(names)) < len(names):
        return [Change("closed", f"{len(names):,} {plural}")]
    return [Change("closed", name) for name in names]


def _both_ways(edges: Array) -> Array:
    directed: Array = directed_edge(edges[:, None], np.arange(2)).ravel()
    return directed


def _reweigh(
    old: Network, graph: UserGraph, is_closed: Array, directed_records: Array, retimed: Array
) -> tuple[UserGraph, Array]:
    """Set every cost of a user's graph anew. Return the graph, and the directed edges whose cost changed."""
    from router.graph.scaling import scaled_costs  # SciPy is slow to import

    weights = graph.weights.copy()
    is_closed_now = is_closed.repeat(2)
    if old.info.metric in TIME_METRICS:
        weights[retimed] = directed_records["duration_ms"][retimed] / 1000
        if old.weighting:
            weights[retimed] = old.weighting.applied(weights[retimed], retimed)
    # The scale was chosen for the old routes, and a detour may be far longer than any of them.
    costs, scale = scaled_costs(old.streets, np.where(is_closed_now, np.inf, weights), graph.cost_per_weight)
    directed_records["cost"] = np.where(is_closed_now, UNREACHABLE, costs)
    touched = np.flatnonzero(directed_records["cost"] != old.turns.directed_edges["cost"])
    return dataclasses.replace(graph, weights=weights, cost_per_weight=scale), touched


def _with_edge_costs(network: Network, directed_records: Array, touched: Array) -> tuple[TurnGraph, bool]:
    """Return the turn graph with these new records of directed edges, and whether any arc's cost fell.

    Each arc's cost changes by as much as that of the edge that it leaves, and an arc to or from a closed edge
    is closed. Only arcs of the `touched` directed edges can change, but each is stored at both its ends.
    """
    turns = network.turns
    graph = network.turns.graph
    vertices = ranges(directed_records["first_vertex"][touched], directed_records["vertex_count"][touched])
    own = slot_of(vertices[:, None], np.arange(2)).ravel()
    slots = np.union1d(own, opposite(graph.arcs["to"][graph.arcs_of(own)[0]]))
    entries, owners = graph.arcs_of(slots)
    before = graph.arcs[entries]
    here = turns.vertex_edges[vertex_of(slots[owners])]
    there = turns.vertex_edges[vertex_of(before["to"])]
    # The directed edge that each arc leaves, whichever end it is stored at.
    along = np.where(side_of(slots[owners]) == FORWARD, here, there)
    rise = directed_records["cost"][along].astype(np.int64) - turns.directed_edges["cost"][along]
    costs = directed_records["cost"]
    is_closed_now = np.maximum.reduce([costs[here], costs[there], before["cost"]]) == UNREACHABLE
    arcs = network.copy_of(graph.arcs)
    arcs["cost"][entries] = np.where(is_closed_now, UNREACHABLE, before["cost"] + rise).clip(0, UNREACHABLE)
    has_fallen = bool((arcs["cost"][entries] < before["cost"]).any())
    return turns._replace(graph=graph._replace(arcs=arcs), directed_edges=directed_records), has_fallen


def find_cut_off(network: Network, closed_edges: Array) -> None:
    """Clear WELL_CONNECTED on the streets that these closed edges cut off."""
    if not len(closed_edges):
        return
    points = network.streets.shapes(closed_edges)[0]
    east_scale = max(lon_scale(np.abs(points[:, 0]).max()), 0.01)
    margin = CUT_OFF_WITHIN_M / METRES_PER_DEGREE / np.array([1, east_scale])
    south, west = (points.min(axis=0) - margin).tolist()
    north, east = (points.max(axis=0) + margin).tolist()
    near = network.edges_in(south, west, north, east)
    if 2 * len(near) > len(network.streets.edges):
        mark_main_networks(network.streets, network.turns)
    else:
        unmark_cut_off(network.streets, network.turns, near)


def _listed(given: Any) -> list[Any]:
    """Return an argument as a list, whether it is None, one item or several."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def _is_way_id(item: Any) -> bool:
    return isinstance(item, Integral) and not isinstance(item, bool)


def _edges_touching(network: Network, areas: list[Any]) -> Array:
    """Return the edges that touch any of these polygons, whose x is longitude."""
    import shapely

    for area in areas:
        if not isinstance(area, shapely.Polygon | shapely.MultiPolygon) or area.is_empty:
            raise InputError(
                f"Cannot close {area!r:.60}. Give a street's name, a way's id or a shapely polygon."
            )
    west, south, east, north = shapely.total_bounds(areas)
    near = network.edges_in(south, west, north, east)
    points, counts = network.streets.shapes(near)
    lines: Any = shapely.linestrings(points[:, ::-1], indices=np.repeat(np.arange(len(near)), counts))
    touching, touched = shapely.STRtree(lines).query(shapely.make_valid(areas), "intersects")
    if untouching := set(range(len(areas))) - set(touching.tolist()):
        west, south, *_ = areas[min(untouching)].bounds
        raise InputError(
            f"The area to close, at lat {south:.4f}, lon {west:.4f}, touches no street. "
            "A polygon's x is longitude."
        )
    edges: Array = near[touched]
    return edges


def _new_durations(network: Network, speeds: Mapping[Any, float]) -> tuple[Array, Array, list[Change]]:
    """Return the usable directed edges whose speed is set, their durations, and the records of that."""
    if not hasattr(speeds, "items"):
        raise InputError(f"speeds must be a dict of km/h by way ids, or a table, not {speeds!r:.60}.")
    by_way: dict[int, list[float]] = {}
    # A speed for one direction overrules one for the whole way.
    for key, kmh in sorted(speeds.items(), key=lambda item: isinstance(item[0], tuple)):
        way_id, *named = key if isinstance(key, tuple) and len(key) == 2 else (key,)
        if not (
            _is_way_id(way_id) and isinstance(kmh, Real) and SPEEDS_KMH[0] <= float(kmh) <= SPEEDS_KMH[1]
        ):
            raise InputError(
                f"Cannot set way {way_id!r} to {kmh!r} km/h. Give a way's id and a speed from "
                f"{SPEEDS_KMH[0]} to {SPEEDS_KMH[1]}; to stop all traffic, close the way."
            )
        for direction in named or DIRECTIONS:
            if direction not in DIRECTIONS:
                raise InputError(f'A direction is "forward" or "backward", not {direction!r:.40}.')
            by_way.setdefault(way_id, [math.nan, math.nan])[DIRECTIONS.index(direction)] = float(kmh)
    edges, way_ids, passed_over = edges_of_ways(network, list(by_way))
    speeds_kmh = np.array([by_way[way_id] for way_id in way_ids.tolist()], np.float64).ravel()
    lengths_cm = network.streets.edges["length_cm"][edges].repeat(2)
    durations_ms = np.ceil(lengths_cm / speeds_kmh * MS_PER_CM_AT_1_KMH).clip(max=UNREACHABLE)
    directed = _both_ways(edges)
    directed_edges = network.turns.directed_edges
    usable = (directed_edges["vertex_count"][directed] > 0) & (directed_edges["cost"][directed] < UNREACHABLE)
    usable &= ~np.isnan(speeds_kmh)
    changes = [Change("speeds", str(len(np.unique(way_ids)))), *passed_over] if by_way else []
    return directed[usable], durations_ms[usable], changes

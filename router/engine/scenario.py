"""Closing streets and setting speeds. A network's vertices and arcs stay; only their costs change."""

import dataclasses
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from router.core.arrays import Array, records
from router.core.errors import InputError
from router.core.units import MS_PER_CM_AT_1_KMH
from router.engine.closures import edges_named
from router.engine.failures import unknown_to
from router.graph.network import Network
from router.graph.streets import CLOSED, FERRY, MOTORWAY, TOLL, Streets
from router.graph.turns import TurnGraph
from router.maps.prepared import Prepared
from router.search.graph import FORWARD, MEASURE, UNREACHABLE

AVOIDABLE = {"toll": TOLL, "ferry": FERRY, "motorway": MOTORWAY}
_PLURALS = {"tolls": "toll", "ferries": "ferry", "motorways": "motorway"}
SPEEDS_KMH = (0.1, 500)


def changed(
    prepared: Prepared, avoid: Any, closed: Any, speeds: Mapping[int, float], threads: int
) -> Prepared:
    """Return a scenario. The map's own tables still bound its costs, if those have only risen."""
    network, landmarks = _changed_network(prepared, avoid, closed, speeds), prepared.landmarks
    rises = network.turns.graph.arcs["cost"] - prepared.network.turns.graph.arcs["cost"]
    if rises.min(initial=0) >= 0:
        return Prepared(network, prepared.addresses, landmarks, guide=prepared.hierarchy or prepared.guide)
    landmarks = network.landmarks(len(landmarks.vertices), landmarks.selection, threads)
    return Prepared(network, prepared.addresses, landmarks)


def _changed_network(prepared: Prepared, avoid: Any, closed: Any, speeds: Mapping[int, float]) -> Network:
    network = prepared.network
    streets, avoid, closed = network.streets, _listed(avoid), _listed(closed)
    is_closed = streets.edges["flags"] & (CLOSED | _avoided_flags(avoid)) > 0
    is_closed[_edges_of_ways(network, [item for item in closed if _is_way_id(item)])[0]] = True
    for name in (item for item in closed if isinstance(item, str)):
        is_closed[edges_named(network, prepared.addresses.tables, name)] = True
    if areas := [item for item in closed if not (isinstance(item, str) or _is_way_id(item))]:
        is_closed[_edges_touching(streets, areas)] = True

    old, is_shut = network.turns.directed_edges, is_closed.repeat(2)
    directed_edges, user_graph = old.copy(), network.user_graph
    directed, durations_ms = _new_durations(network, speeds)
    directed_edges["duration_ms"][directed] = durations_ms
    if user_graph:
        from router.graph.scaling import scaled_costs  # SciPy is slow to import

        weights = user_graph.weights.copy()
        if network.info.metric == "time":
            weights[directed] = durations_ms / 1000
        # The scale was chosen for the old routes, and a detour may be far longer than any of them.
        directed_edges["cost"], scale = scaled_costs(
            streets, np.where(is_shut, np.inf, weights), user_graph.cost_per_weight
        )
        user_graph = dataclasses.replace(user_graph, weights=weights, cost_per_weight=scale)
    elif network.info.metric == "time":  # in proportion, which keeps the profile's likes and dislikes
        slowing = durations_ms / old["duration_ms"][directed].clip(min=1)
        directed_edges["cost"][directed] = np.ceil(old["cost"][directed] * slowing).clip(max=UNREACHABLE)
    directed_edges["cost"][is_shut] = directed_edges["entry_cost"][is_shut] = UNREACHABLE

    edges = streets.edges.copy()
    edges["flags"][is_closed] |= CLOSED
    said = [f"avoiding {name}" for name in avoid] + [f"{_name(item)} closed" for item in closed]
    said += [f"other speeds on {len(speeds):,} ways"] * bool(len(speeds))
    info = dataclasses.replace(network.info, scenario=[*network.info.scenario, *said])
    return Network.of(
        dataclasses.replace(streets, edges=edges), _with_edge_costs(network, directed_edges), info, user_graph
    )


def _with_edge_costs(network: Network, directed_edges: Array) -> TurnGraph:
    """Return the turn graph with each arc changed by as much as the edge that it runs along."""
    turns, slots = network.turns, network.turns.graph.slots()
    here, there = turns.vertex_edges[slots // 2], turns.vertex_edges[turns.graph.arcs["to"] // 2]
    along = np.where(slots % 2 == FORWARD, here, there)
    rise = {
        name: directed_edges[name].astype(np.int64) - turns.directed_edges[name]
        for name in ("cost", "duration_ms")
    }
    is_closed = directed_edges["cost"] == UNREACHABLE
    stays_shut = is_closed[here] | is_closed[there] | (turns.graph.arcs["cost"] == UNREACHABLE)
    costs = np.where(stays_shut, UNREACHABLE, turns.graph.arcs["cost"] + rise["cost"][along])
    durations_ms = turns.measures["duration_ms"] + rise["duration_ms"][along]
    measures = records(MEASURE, len(slots), duration_ms=durations_ms, length_cm=turns.measures["length_cm"])
    return turns._replace(
        graph=turns.graph.with_costs(costs), measures=measures, directed_edges=directed_edges
    )


def _listed(given: Any) -> list[Any]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def _is_way_id(item: Any) -> bool:
    return isinstance(item, Integral) and not isinstance(item, bool)


def _name(item: Any) -> str:
    return item if isinstance(item, str) else f"way {item}" if _is_way_id(item) else "an area"


def _avoided_flags(avoid: list[Any]) -> int:
    flags = 0
    for given in avoid:
        name = str(given).strip().lower()
        if (flag := AVOIDABLE.get(_PLURALS.get(name, name))) is None:
            raise InputError(f"Cannot avoid {given!r}. Choose from: {', '.join(AVOIDABLE)}.")
        flags |= flag
    return flags


def _edges_of_ways(network: Network, way_ids: list[int]) -> tuple[Array, Array]:
    """Return the edges of these ways, and the id of each one's way."""
    of_edge = network.streets.ways["id"][network.streets.edges["way"]]
    edges = np.flatnonzero(np.isin(of_edge, [way_id for way_id in way_ids if abs(way_id) < 1 << 63]))
    if unknown := sorted(set(way_ids) - set(of_edge[edges].tolist())):
        others = f" (nor {len(unknown) - 1:,} more of those given)" * (len(unknown) > 1)
        raise unknown_to(network, f"way {unknown[0]}{others}", "Take its id from a route's way_ids.")
    return edges, of_edge[edges]


def _edges_touching(streets: Streets, areas: list[Any]) -> Array:
    """Return the edges that touch any of these polygons, whose x is longitude."""
    import shapely

    for area in areas:
        if not isinstance(area, shapely.Polygon | shapely.MultiPolygon) or area.is_empty:
            raise InputError(
                f"Cannot close {area!r:.60}. Give a street's name, a way's id or a shapely polygon."
            )
    west, south, east, north = shapely.total_bounds(areas)
    near = streets.edges_in(south, west, north, east)
    points, counts = streets.shapes(near)
    lines: Any = shapely.linestrings(points[:, ::-1], indices=np.repeat(np.arange(len(near)), counts))
    touching, touched = shapely.STRtree(lines).query(shapely.make_valid(areas), "intersects")
    if idle := set(range(len(areas))) - set(touching.tolist()):
        west, south, *_ = areas[min(idle)].bounds
        raise InputError(
            f"The area to close, at lat {south:.4f}, lon {west:.4f}, touches no street. "
            "A polygon's x is longitude."
        )
    edges: Array = near[touched]
    return edges


def _new_durations(network: Network, speeds: Mapping[int, float]) -> tuple[Array, Array]:
    """Return the usable directed edges whose speed is set, and their durations."""
    if not hasattr(speeds, "items"):
        raise InputError(f"speeds must be a dict of km/h by way ids, not {speeds!r:.60}.")
    by_way = dict(speeds.items())
    for way_id, kmh in by_way.items():
        if not (
            _is_way_id(way_id) and isinstance(kmh, Real) and SPEEDS_KMH[0] <= float(kmh) <= SPEEDS_KMH[1]
        ):
            raise InputError(
                f"Cannot set way {way_id!r} to {kmh!r} km/h. Give a way's id and a speed from "
                f"{SPEEDS_KMH[0]} to {SPEEDS_KMH[1]}; to stop all traffic, close the way."
            )
    edges, way_ids = _edges_of_ways(network, list(by_way))
    speeds_kmh = np.array([by_way[way_id] for way_id in way_ids.tolist()], np.float64)
    durations_ms = np.ceil(network.streets.edges["length_cm"][edges] / speeds_kmh * MS_PER_CM_AT_1_KMH).clip(
        max=UNREACHABLE
    )
    directed, directed_edges = (2 * edges[:, None] + (0, 1)).ravel(), network.turns.directed_edges
    usable = (directed_edges["vertex_count"][directed] > 0) & (directed_edges["cost"][directed] < UNREACHABLE)
    return directed[usable], durations_ms.repeat(2)[usable]

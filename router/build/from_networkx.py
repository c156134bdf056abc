"""From a user's own graph to a network. Its weights stand as given, with no rules or turn costs added."""

from dataclasses import replace

import numpy as np

from router.build.cutting import assemble
from router.build.elevation.measuring import measure_heights
from router.build.elevation.source import Elevation
from router.build.networkx_graph import NO_EDGE, GraphEdges
from router.build.turn_graph import TURN, build_turn_graph, possible_turns
from router.core.arrays import Array, records
from router.core.errors import InputError
from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.access import Access
from router.graph.directed import reverse
from router.graph.heights import Heights
from router.graph.info import MapInfo
from router.graph.network import Network
from router.graph.profile import Profile
from router.graph.scaling import scaled_costs
from router.graph.streets import CLOSED, Streets
from router.graph.turns import DIRECTED_EDGE
from router.graph.user_graph import UserGraph
from router.profiles.driving_side import mark_driving_side
from router.profiles.restrictions import Restrictions
from router.profiles.slopes import follow_slopes
from router.profiles.travel import travel_table
from router.search.graph import UNREACHABLE

METRIC_OF = {"travel_time": "time", "length": "distance"}
MAX_TURNS = 100_000_000


def build_network(
    graph: GraphEdges,
    weight: str | None,
    profile: Profile,
    source: str,
    may_estimate: bool,
    elevation: Elevation | None = None,
) -> Network:
    """Return the network of a graph's edges, weighted by the attribute `weight`.

    `profile` gives speeds to edges with no travel_time, and `may_estimate` lets those times be the weights.
    Raises InputError if the weights cannot be used, or if the graph has too many turns.
    """
    ways = graph.ways
    streets = assemble(
        ways, np.arange(len(ways)), ways.first[:-1], ways.first[1:] - 1, ways.node_ids, ways.points_e7
    ).streets
    edge_of = graph.edge_of[streets.edges["way"]].ravel()

    def by_directed_edge(values: Array, otherwise: float) -> Array:
        return np.where(edge_of == NO_EDGE, otherwise, values[edge_of])

    if elevation and not graph.has_coordinates:
        raise InputError("This graph's nodes have no x and y, so no heights can be found for them.")
    lengths_m, times_s = graph.numbers("length"), graph.numbers("travel_time")
    _set_lengths(streets, by_directed_edge(lengths_m, np.nan).reshape(-1, 2)[:, 0])
    heights = measure_heights(streets, elevation) if elevation else None
    durations_s = by_directed_edge(times_s, 0)
    durations_s = np.where(np.isnan(durations_s), _estimated_s(graph, streets, profile, heights), durations_s)
    if may_estimate and weight in METRIC_OF and graph.has_coordinates:
        known = durations_s if weight == "travel_time" else by_directed_edge(lengths_m, 0)
        known = np.where(np.isnan(known), streets.edges["length_cm"].repeat(2) / 100, known)
        weights = np.where(edge_of == NO_EDGE, np.inf, known)
    else:
        weights = by_directed_edge(graph.weights(weight), np.inf)

    usable = weights < np.inf
    streets.edges["flags"][~usable.reshape(-1, 2).any(axis=1)] |= CLOSED
    costs, cost_per_weight = scaled_costs(streets, weights)
    directed_edges = records(
        DIRECTED_EDGE,
        len(weights),
        cost=costs,
        duration_ms=np.rint(np.minimum(1000 * durations_s, UNREACHABLE)) * usable,
        access=np.where(usable, Access.OPEN, Access.CLOSED),
    )
    has_lengths = graph.has_coordinates or not np.isnan(lengths_m).any()
    unknown = {
        "coordinates": not graph.has_coordinates,
        "distance_m": not has_lengths,
        "duration_s": not has_lengths and np.isnan(times_s).any(),
    }
    metric = METRIC_OF.get(weight or "", str(weight or "edge count"))
    info = MapInfo(
        source=source,
        profile=profile,
        metric=metric,
        keeps_left=mark_driving_side(streets, usable, profile),
        lacks=[name for name, is_unknown in unknown.items() if is_unknown],
    )
    open_junctions = np.zeros(streets.junction_count, np.uint8)
    turns = build_turn_graph(
        streets,
        directed_edges,
        _free_turns(streets, usable),
        Restrictions(),
        open_junctions,
        np.zeros(len(Access)),
    )
    network = Network.of(streets, turns, info, UserGraph(graph.nodes, weights, cost_per_weight))
    return replace(network, heights=heights)


def _set_lengths(streets: Streets, lengths_m: Array) -> None:
    """Stretch each edge to the length that the graph gives it, if it gives one."""
    drawn_cm = streets.edges["length_cm"]
    if (lengths_m * 100 >= UNREACHABLE)[np.isfinite(lengths_m)].any():
        lengths_m = np.full_like(lengths_m, np.nan)  # an edge of 10,000 km: these are weights, not metres
    length_cm = np.where(np.isfinite(lengths_m), np.rint(100 * lengths_m).clip(min=1), drawn_cm)
    stretch = np.repeat(length_cm / drawn_cm, streets.point_counts())
    streets.points["along_cm"] = np.rint(streets.points["along_cm"] * stretch)
    streets.edges["length_cm"] = length_cm


def _estimated_s(graph: GraphEdges, streets: Streets, profile: Profile, heights: Heights | None) -> Array:
    travel = travel_table(graph.ways.tags, profile)[0][streets.edges["way"], 0]
    speed_kmh = np.where(
        travel["access"] == Access.CLOSED, profile.speeds_kmh.get("road", 20), travel["town_speed_kmh"]
    )
    speed_kmh = speed_kmh.repeat(2)
    follow_slopes(streets, graph.ways.tags, heights, profile, travel.repeat(2), speed_kmh)
    seconds: Array = streets.edges["length_cm"].repeat(2) / speed_kmh * MS_PER_CM_AT_1_KMH / 1000
    return seconds


def _free_turns(streets: Streets, usable: Array) -> Array:
    tails, directed = streets.tails(), np.flatnonzero(usable)
    leaving, arriving = (
        np.bincount(tails[ends], minlength=streets.junction_count) for ends in (directed, reverse(directed))
    )
    if leaving @ arriving > MAX_TURNS:
        raise InputError(
            f"The graph has nodes with up to {leaving.max():,} edges, which make over {MAX_TURNS:,} turns. "
            "Router is built for street networks."
        )
    pairs = possible_turns(streets, usable)
    return np.concatenate([records(TURN, len(a), arrival=a, departure=d) for a, d in pairs])

"""From an extract to streets and their turn graph, by a profile's rules."""

import numpy as np

from router.build.cutting import cut_ways
from router.build.turn_graph import Turns, build_turn_graph, possible_turns
from router.core.arrays import Array, records
from router.core.errors import MapFileError
from router.core.progress import Progress
from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.access import Access
from router.graph.extract import Extract
from router.graph.info import MapInfo
from router.graph.network import Network
from router.graph.profile import Profile
from router.graph.streets import KEEPS_LEFT, Streets
from router.graph.turns import DIRECTED_EDGE
from router.profiles import driving_side
from router.profiles.access import node_access
from router.profiles.delays import JunctionDelays, gate_wait_s, signal_wait_s
from router.profiles.restrictions import read_restrictions
from router.profiles.speeds import edge_speeds_kmh
from router.profiles.travel import travel_table
from router.search.graph import UNREACHABLE

# Entering a restricted road costs as much as this much residential street, by Access. It must outweigh a
# detour of 5 km even on roads that are three times as slow or as disliked.
ENTRY_DETOUR_M = np.array([0, 18_000, 36_000, 0])


def build_network(extract: Extract, profile: Profile, metric: str) -> Network:
    with Progress("Building the graph", 4) as progress:
        by_way = travel_table(extract.ways.tags, profile)
        roads = np.flatnonzero((by_way["access"] != Access.CLOSED).any(axis=1))
        obstacles, waits = _special_nodes(extract, profile)
        progress.advance()
        cut = cut_ways(extract.ways.subset(roads), np.array([*obstacles, *waits], np.int64))
        if cut is None:
            raise MapFileError(
                f"{extract.name} holds no streets for the profile {profile.name!r}. If it was cut short, "
                "download it again; if it was filtered, keep highway ways and their nodes."
            )
        streets = cut.streets
        travel = by_way[roads][streets.edges["way"]].ravel()
        progress.advance()

        ridden = (travel["access"] != Access.CLOSED) & ~travel["pushed"]
        keeps_left = (
            driving_side.keeps_left(streets, ridden) if profile.keeps_left is None else profile.keeps_left
        )
        streets.edges["flags"] |= KEEPS_LEFT * keeps_left
        delays = JunctionDelays(streets, extract.nodes, ridden, profile.delays, keeps_left)
        cost_per_m = profile.cost_per_m(metric)
        directed_edges = _passages(
            streets,
            travel,
            edge_speeds_kmh(extract, streets, travel, profile.cornering_m_s2),
            metric,
        )
        junction_access = _junction_access(streets, obstacles)
        turns = _turns(streets, directed_edges, junction_access, delays, profile, metric, cost_per_m)
        progress.advance()

        restrictions = read_restrictions(extract, streets, cut.way_order, ridden, profile)
        info = MapInfo(
            source=extract.name,
            profile=profile,
            metric=metric,
            keeps_left=keeps_left,
            restrictions_applied=restrictions.applied,
            restrictions_dropped=restrictions.dropped,
        )
        network = Network.of(
            streets,
            build_turn_graph(
                streets, directed_edges, turns, restrictions, junction_access, ENTRY_DETOUR_M * cost_per_m
            ),
            info,
        )
        progress.advance()
    return network


def _special_nodes(extract: Extract, profile: Profile) -> tuple[dict[int, Access], list[int]]:
    """Return the nodes that limit access, and those at which one waits. Both become junctions."""
    obstacles: dict[int, Access] = {}
    waits = []
    on_ways = np.isin(np.array([node.id for node in extract.nodes], np.int64), extract.ways.node_ids)
    for node in extract.nodes.subset(on_ways):
        access = node_access(node.tags, profile)
        if access == Access.CLOSED and profile.pushed_as and node.tags.get("bicycle") == "dismount":
            access = node_access(node.tags, profile.pushed_as)
        if access != Access.OPEN:
            obstacles[node.id] = access
        if signal_wait_s(node.tags, profile.delays) or gate_wait_s(node.tags, profile.delays):
            waits.append(node.id)
    return obstacles, waits


def _junction_access(streets: Streets, obstacles: dict[int, Access]) -> Array:
    access = np.zeros(streets.junction_count, np.uint8)
    node_ids = streets.node_ids[streets.tail_points()]
    at_obstacle = np.isin(node_ids, list(obstacles))
    access[streets.tails()[at_obstacle]] = [obstacles[node] for node in node_ids[at_obstacle].tolist()]
    return access


def _passages(streets: Streets, travel: Array, speeds_kmh: Array, metric: str) -> Array:
    length_cm = streets.edges["length_cm"].repeat(2).astype(np.float64)
    duration_ms = np.ceil(length_cm * MS_PER_CM_AT_1_KMH / speeds_kmh) * (travel["access"] != Access.CLOSED)
    cost = np.ceil(duration_ms * travel["reluctance"]) if metric == "time" else length_cm
    if (longest := np.maximum(cost, duration_ms)).max() >= UNREACHABLE:
        way_id = streets.ways["id"][streets.edges["way"][longest.argmax() // 2]]
        raise MapFileError(
            f"Way {way_id} would take over 298 hours between two junctions. Check its nodes and speed."
        )
    columns = {"access": travel["access"], "pushed": travel["pushed"]}
    return records(DIRECTED_EDGE, len(travel), cost=cost, duration_ms=duration_ms, **columns)


def _turns(
    streets: Streets,
    directed_edges: Array,
    junction_access: Array,
    delays: JunctionDelays,
    profile: Profile,
    metric: str,
    cost_per_m: float,
) -> Turns:
    access = directed_edges["access"]
    arrivals, departures = possible_turns(streets, access != Access.CLOSED)
    turns_round = departures == arrivals ^ 1
    through = np.where(turns_round, Access.OPEN, junction_access[streets.tails()[departures]])
    passable = through != Access.CLOSED
    arrivals, departures, turns_round, through = (
        a[passable] for a in (arrivals, departures, turns_round, through)
    )

    ahead = np.maximum(through, access[departures])
    enters_restricted = ahead > access[arrivals]
    # Where every way on is closed or restricted the street is a dead end, and turning round is normal.
    has_way_on = np.bincount(arrivals[~turns_round & ~enters_restricted], minlength=len(access)) > 0
    penalty_m = ENTRY_DETOUR_M[ahead] * enters_restricted + profile.u_turn_detour_m * (
        turns_round & has_way_on[arrivals]
    )
    durations_ms = np.rint(1000 * delays.seconds(arrivals, departures)).astype(np.int64)
    costs = np.ceil(penalty_m * cost_per_m).astype(np.int64) + (durations_ms if metric == "time" else 0)
    return Turns(arrivals, departures, costs, durations_ms)

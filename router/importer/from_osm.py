"""From an extract to streets and their turn graph, by a profile's rules."""

from dataclasses import replace
from functools import partial

import numpy as np

from router.core.arrays import Array, records
from router.core.errors import MapFileError
from router.core.progress import Progress
from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.extract import Extract, Nodes, Tags, Ways, positions_in
from router.graph.info import MapInfo
from router.graph.network import Network
from router.graph.profile import DRIVING, TIME_METRICS, Profile
from router.graph.sections import WayTags
from router.graph.streets import FORD, LAST_RESORT_AGAINST, LAST_RESORT_ALONG, LIFT, Streets, edge_of, reverse
from router.graph.turns import DIRECTED_EDGE, Permission
from router.importer.cutting import closed_exits, cut_ways
from router.importer.elevation.measuring import measure_heights, stage_nodes
from router.importer.elevation.source import Elevation
from router.importer.implied_ways import with_implied_ways
from router.importer.osm.batches import gathered
from router.importer.turn_graph import TURN, Timetable, build_turn_graph, possible_turns
from router.profiles.access import is_ford, is_hard_crossing, is_ruled_out, node_access, unreadable_limits
from router.profiles.conditions import Schedule
from router.profiles.countries import mark_driving_side, way_regions
from router.profiles.delays import LOWEST_RANK, JunctionDelays, gate_wait_s, signal_wait_s
from router.profiles.ferries import FerryTurns
from router.profiles.kinds import are_walkways, mark_tolls
from router.profiles.restrictions import read_restrictions
from router.profiles.slopes import follow_slopes, shun_steep_edges
from router.profiles.speeds import edge_speeds_kmh
from router.profiles.travel import (
    UNTIMED,
    Traversal,
    cost_factor,
    prefer_cycle_routes,
    register_schedule,
    schedule_of,
    traversal_table,
)
from router.profiles.values import unmatched_rules
from router.search.graph import UNREACHABLE
from router.storage.scratch import Column, blocks

NODE_RULE = np.dtype(
    [("access", "u1"), ("schedule", "i4"), ("has_wait", "?"), ("is_hard_crossing", "?"), ("is_ford", "?")]
)
PLAIN_NODE = np.array((Permission.OPEN, UNTIMED, False, False, False), NODE_RULE)


# The penalty for entering a road, indexed by its Permission, as the length of residential street that costs
# the same. It must outweigh a detour of 5 km even on roads that are three times as slow or as disliked.
ENTRY_DETOUR_M = np.array([0, 18_000, 36_000, 0])
FORD_DETOUR_M = 400  # the penalty for a ford, in the same unit
# The penalty when a walker or a cyclist boards a boat. These often run hourly or are pleasure trips, so one
# must save this much time to be chosen.
BOAT_WAIT_S = 900
SHARP_TURN_DEG = 120


def build_network(
    extract: Extract, profile: Profile, metric: str, elevation: Elevation | None = None
) -> Network:
    """Return the network that a profile travels, with costs by this metric.

    Raises MapFileError if the extract has no streets for the profile, or one that is impossibly long.
    """
    extract = with_implied_ways(extract, profile)
    roads = np.flatnonzero(extract.ways.tags.has("highway", "route") | are_walkways(extract.ways.tags))
    by_way, schedules = traversal_table(
        extract.ways.tags.subset(roads), profile, way_regions(extract.ways, roads)
    )
    prefer_cycle_routes(extract, roads, by_way, profile)
    is_usable = (by_way["access"] != Permission.CLOSED).any(axis=1)
    with Progress("Building the graph", 6) as progress:
        ways = gathered(extract.ways, roads[is_usable])
        nodes = _nodes_on(ways, extract.nodes)
        node_rules = NodeRules(nodes, profile)
        also_at = node_rules.junction_ids()
        if elevation and profile.mode != DRIVING:
            also_at = np.append(also_at, stage_nodes(ways))
        cut = cut_ways(ways, nodes, also_at, closed_exits(extract.ways, ways))
        if cut is None:
            raise MapFileError(
                f"{extract.name} holds no streets for the profile {profile.name!r}. If it was cut short, "
                "download it again; if it was filtered, keep highway ways and their nodes."
            )
        streets = cut.streets
        traversals = by_way[is_usable][streets.edges["way"]].ravel()
        ridden = (traversals["access"] != Permission.CLOSED) & ~traversals["pushed"]
        mark_tolls(streets, ways.tags, profile)
        node_rules.mark_fords(streets)
        for against, flag in enumerate((LAST_RESORT_ALONG, LAST_RESORT_AGAINST)):
            streets.edges["flags"][traversals["last_resort"][against::2]] |= flag
        way_tags = ways.tags
        del ways, by_way  # here and below, large arrays are dropped early to keep the peak of memory low
        progress.advance()

        keeps_left = mark_driving_side(streets, ridden, profile)
        speeds_kmh = edge_speeds_kmh(extract, streets, traversals, profile.cornering_m_s2)
        heights = measure_heights(streets, way_tags, elevation, profile) if elevation else None
        follow_slopes(streets, way_tags, heights, profile, traversals, speeds_kmh)
        shun_steep_edges(streets, way_tags, heights, profile, traversals)
        directed_edges = _directed_edges(streets, traversals, speeds_kmh, profile, metric)
        entry_costs = _entry_costs(profile, metric)
        timetable = Timetable(streets, metric, int(entry_costs[Permission.DESTINATION]))
        timetable.add_edges(traversals, schedules, directed_edges)
        tags = WayTags.of(way_tags)
        del traversals, speeds_kmh, way_tags
        progress.advance()

        junction_rules = node_rules.at_junctions(streets)
        timetable.add_gates(node_rules.timed(junction_rules))
        delays = JunctionDelays(streets, nodes, ridden, profile.delays)
        turns = _turns(streets, nodes, directed_edges["access"], junction_rules, delays, profile, metric)
        del delays
        progress.advance()

        restrictions = read_restrictions(extract, streets, cut.way_order, ridden, profile)
        progress.advance()

        graph = build_turn_graph(
            streets, directed_edges, turns, restrictions, junction_rules["access"], entry_costs, timetable
        )
        del directed_edges, turns, cut
        progress.advance()

        info = MapInfo(
            source=extract.name,
            profile=profile,
            metric=metric,
            keeps_left=keeps_left,
            restrictions_applied=restrictions.applied,
            restrictions_dropped=restrictions.dropped,
            unreadable_limits=unreadable_limits(
                [extract.ways.tags.subset(roads[is_usable]), nodes.tags], profile
            ),
            unmatched_rules=unmatched_rules(profile, [extract.ways.tags.subset(roads), nodes.tags]),
        )
        network = replace(
            Network.of(streets, graph, info), timed=timetable.finish(), heights=heights, tags=tags
        )
        progress.advance()
    return network


class NodeRules:
    """What the tagged nodes on a map's ways mean for a profile: barriers, waits, hard crossings and fords."""

    def __init__(self, nodes: Nodes, profile: Profile) -> None:
        sets, set_of = nodes.tags.grouped(lambda key: not key.startswith(("name", "ref", "addr:")))
        self.ids = nodes.ids
        self.schedules = list[Schedule[Traversal]]()
        rules = []
        for tags in sets:
            traversal = register_schedule(
                schedule_of(tags, profile, partial(_traversal_through, profile=profile)), self.schedules
            )
            wait_s = signal_wait_s(tags, profile.delays) or gate_wait_s(tags, profile.delays)
            rules.append(
                (
                    traversal.access,
                    traversal.schedule,
                    wait_s > 0,
                    is_hard_crossing(tags, profile),
                    is_ford(tags),
                )
            )
        self.rules = np.array(rules, NODE_RULE)[set_of]

    def junction_ids(self) -> Array:
        """Return the nodes that must be junctions, since something happens to one who passes them."""
        rules = self.rules
        is_barrier = (
            (rules["access"] != Permission.OPEN) | (rules["schedule"] != UNTIMED) | rules["is_hard_crossing"]
        )
        ids: Array = self.ids[is_barrier | rules["has_wait"]]
        return ids

    def at_junctions(self, streets: Streets) -> Array:
        """Return a NODE_RULE for each junction."""
        rules = np.full(streets.junction_count, PLAIN_NODE)
        rows = positions_in(self.ids, streets.node_ids[streets.tail_points()])
        rules[streets.tails()[rows >= 0]] = self.rules[rows[rows >= 0]]
        return rules

    def timed(self, junction_rules: Array) -> dict[int, Schedule[Traversal]]:
        """Return the schedule of each junction that has one."""
        numbers = junction_rules["schedule"]
        return {
            junction: self.schedules[numbers[junction]]
            for junction in np.flatnonzero(numbers != UNTIMED).tolist()
        }

    def mark_fords(self, streets: Streets) -> None:
        """Set FORD on each edge that passes a node which is a ford."""
        ids = self.ids[self.rules["is_ford"]]
        first_points = streets.edges["first_point"].astype(np.int64)
        for block in blocks(len(streets.points)) if len(ids) else ():
            points = block.start + np.flatnonzero(positions_in(ids, streets.node_ids[block]) >= 0)
            streets.edges["flags"][first_points.searchsorted(points, side="right") - 1] |= FORD


def _traversal_through(tags: Tags, profile: Profile) -> Traversal:
    """Return how a node is passed. A cyclist who may not ride through may be able to push."""
    access = node_access(tags, profile)
    gets_off = tags.get("bicycle") == "dismount" or is_ford(tags) or tags.get("highway") == "elevator"
    if access == Permission.CLOSED and profile.pushed_as and gets_off and not is_ruled_out(tags, profile):
        access = node_access(tags, profile.pushed_as)
    return Traversal(access)


def _nodes_on(ways: Ways, nodes: Nodes) -> Nodes:
    """Return those of the nodes that the ways pass."""
    is_passed = np.zeros(len(nodes), np.bool_)
    for block in blocks(len(ways.node_ids)):
        rows = positions_in(nodes.ids, ways.node_ids[block])
        is_passed[rows[rows >= 0]] = True
    return nodes.subset(is_passed)


def _entry_costs(profile: Profile, metric: str) -> Array:
    costs: Array = np.ceil(ENTRY_DETOUR_M * profile.cost_per_m(metric)).clip(max=UNREACHABLE)
    return costs


def _directed_edges(
    streets: Streets, traversals: Array, speeds_kmh: Array, profile: Profile, metric: str
) -> Array:
    """Return a DIRECTED_EDGE record, with its cost and duration, for each TRAVERSAL record."""
    length_cm = streets.edges["length_cm"].repeat(2).astype(np.float64)
    is_ford, is_lift = (streets.edges["flags"].repeat(2) & flag > 0 for flag in (FORD, LIFT))
    wait_ms = 1000 * (profile.delays.ford_s * is_ford + profile.delays.lift_s * is_lift)
    duration_ms = np.ceil(length_cm * MS_PER_CM_AT_1_KMH / speeds_kmh + wait_ms)
    duration_ms *= traversals["access"] != Permission.CLOSED
    cost = np.ceil((duration_ms if metric in TIME_METRICS else length_cm) * cost_factor(traversals, metric))
    if metric == "time":
        cost[is_ford] += round(FORD_DETOUR_M * profile.cost_per_m(metric))
    if (longest := np.maximum(cost, duration_ms)).max() >= UNREACHABLE:
        way_id = streets.ways["id"][streets.edges["way"][edge_of(int(longest.argmax()))]]
        raise MapFileError(
            f"Way {way_id} would take over 298 hours between two junctions. Check its nodes and speed."
        )
    columns = {"access": traversals["access"], "pushed": traversals["pushed"]}
    return records(DIRECTED_EDGE, len(traversals), cost=cost, duration_ms=duration_ms, **columns)


def _turns(
    streets: Streets,
    nodes: Nodes,
    access: Array,
    junction_rules: Array,
    delays: JunctionDelays,
    profile: Profile,
    metric: str,
) -> Array:
    """Return a TURN record for each turn that no barrier blocks. `access` is that of each directed edge."""
    turns = Column(TURN)
    ferry_turns = FerryTurns(streets, nodes)
    for arrivals, departures in possible_turns(streets, access != Permission.CLOSED):
        turns_round = departures == reverse(arrivals)
        junctions = junction_rules[delays.tails[departures]]
        is_on_path = np.maximum(delays.ranks[arrivals], delays.ranks[departures]) == LOWEST_RANK
        # `through` is the access through the junction's node. Turning round in front of a barrier is allowed.
        through = np.where(junctions["is_hard_crossing"] & is_on_path, Permission.CLOSED, junctions["access"])
        through[turns_round] = Permission.OPEN
        ahead = np.maximum(through, access[departures])
        enters_restricted = ahead > access[arrivals]
        # A U-turn has no penalty at a dead end, which is where every way on is closed or restricted.
        has_way_on = np.isin(arrivals, arrivals[~turns_round & ~enters_restricted])
        penalty_m = profile.u_turn_penalty_m(metric) * (turns_round & has_way_on)
        if profile.sharp_turn_detour_m and metric != "duration":
            is_sharp = np.abs(delays.rightward_deg(arrivals, departures)) > SHARP_TURN_DEG
            penalty_m = penalty_m + profile.sharp_turn_detour_m * (is_sharp & ~turns_round)
        is_possible, changes_boat = ferry_turns.judge(arrivals, departures)
        boarding_s = profile.delays.boarding_s * changes_boat
        durations_ms = np.rint(1000 * (delays.seconds(arrivals, departures) + boarding_s))
        costs = np.ceil(penalty_m * profile.cost_per_m(metric)) + (
            durations_ms if metric in TIME_METRICS else 0
        )
        costs += _entry_costs(profile, metric)[ahead] * enters_restricted
        if metric == "time" and profile.mode != DRIVING:
            costs += 1000 * BOAT_WAIT_S * (delays.boards(arrivals, departures) | changes_boat)
        block = records(
            TURN,
            len(arrivals),
            arrival=arrivals,
            departure=departures,
            cost=costs.clip(max=UNREACHABLE),
            duration_ms=durations_ms.clip(max=UNREACHABLE),
        )
        turns.append(block.compress(is_possible & (through != Permission.CLOSED)))
    return turns.finish()

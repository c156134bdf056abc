"""Time lost at junctions, by its causes. docs/profiles.md has the model in one table."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from router.core.arrays import Array
from router.core.geometry import wrapped
from router.graph.extract import Node, Tags
from router.graph.profile import Delays
from router.graph.streets import FERRY, ROUNDABOUT, Streets

RANKS = {"motorway": 0, "trunk": 1, "primary": 2, "secondary": 3, "tertiary": 4}
RANKS |= {f"{road_class}_link": rank for road_class, rank in RANKS.items()}
STREET_RANK = 5
RANKS |= dict.fromkeys(("unclassified", "residential", "road", "busway", "cycleway"), STREET_RANK)
LOWEST_RANK = 6  # service roads, tracks and paths, for which nobody slows
FREE_FLOW_RANK = 1  # on these roads and their ramps, traffic merges without waiting

SIGNAL_SPAN_CM = 4_500  # signals this close by road belong to one junction
ACROSS_TRAFFIC_DEG = 45
BEARING_REACH_CM = 1_200  # a street's direction is taken this far from the junction, past kerb-side kinks
GATES = ("gate", "lift_gate", "swing_gate", "sliding_gate", "toll_booth", "border_control", "checkpoint")


def signal_wait_s(tags: Tags, delays: Delays) -> float:
    if tags.get("highway") == "traffic_signals":
        rarely_red = (
            "blinker",
            "emergency",
            "continuous_green",
            "ramp_meter",
            "tram_priority",
            "bus_priority",
        )
        return 0 if tags.get("traffic_signals") in rarely_red else delays.signal_s
    return delays.crossing_signal_s if tags.get("crossing") == "traffic_signals" else 0


def gate_wait_s(tags: Tags, delays: Delays) -> float:
    return delays.gate_s if tags.get("barrier") in GATES else 0


def _facing(tags: Tags) -> int | None:
    """Return 0 if a sign or signal is for traffic along its way, 1 if against, and None if not said."""
    direction = tags.get("traffic_signals:direction") or tags.get("direction", "")
    return {"forward": 0, "backward": 1}.get(direction)


class JunctionDelays:
    def __init__(
        self, streets: Streets, nodes: list[Node], ridden: Array, delays: Delays, keeps_left: bool
    ) -> None:
        self.streets, self.ridden, self.delays, self.keeps_left = streets, ridden, delays, keeps_left
        self.tails = streets.tails()
        self.heads = self.tails[np.arange(len(self.tails)) ^ 1]
        rank_of_text = np.array([RANKS.get(text, LOWEST_RANK) for text in streets.texts.tolist()])
        self.ranks = rank_of_text[streets.ways["road_class"][streets.edges["way"]]].repeat(2)
        self.flags = streets.edges["flags"].repeat(2)
        # arms[j, r]: how many roads of rank r or better meet at junction j
        arms = np.zeros((streets.junction_count, LOWEST_RANK + 1), np.int32)
        np.add.at(arms, (self.tails, self.ranks), 1)
        self.arms = arms.cumsum(axis=1)
        tags_of = {node.id: node.tags for node in nodes if "highway" in node.tags or "barrier" in node.tags}
        marked = np.flatnonzero(np.isin(streets.node_ids, np.fromiter(tags_of, np.int64)))
        edges = np.searchsorted(streets.edges["first_point"], marked, side="right") - 1
        columns = (marked.tolist(), edges.tolist(), streets.node_ids[marked].tolist())
        self.marks = [(point, edge, tags_of[node]) for point, edge, node in zip(*columns, strict=True)]

    def seconds(self, arrivals: Array, departures: Array) -> Array:
        """Return the time lost in each turn from one directed edge into another."""
        delays, junctions = self.delays, self.heads[arrivals]
        reach_cm = np.minimum(BEARING_REACH_CM, self.streets.edges["length_cm"] / 2)
        bearings = self.streets.leaving_bearings(np.arange(len(reach_cm)), reach_cm).ravel()
        rightward_deg = wrapped(bearings[departures] - bearings[arrivals ^ 1] - 180)
        is_junction = self.arms[junctions, LOWEST_RANK] > 2
        circling = self.flags[arrivals] & ROUNDABOUT > 0

        signal_s, has_signals = self.signals()
        yielding_s = np.maximum(self.priority_s(arrivals, departures) * ~circling, self.signs_s()[arrivals])
        waiting_s = np.where(has_signals[junctions], signal_s[arrivals], yielding_s)
        turning_s = delays.right_angle_s * np.minimum((rightward_deg / 90) ** 2, 2) * is_junction
        across = (rightward_deg if self.keeps_left else -rightward_deg) > ACROSS_TRAFFIC_DEG
        turning_s += delays.oncoming_s * (across & is_junction & self.ridden[arrivals ^ 1])
        boards = (self.flags[departures] & ~self.flags[arrivals]) & FERRY > 0
        passing_s = waiting_s + turning_s + self.gates_s()[arrivals]
        lost_s: Array = (
            np.where(departures == arrivals ^ 1, delays.u_turn_s, passing_s) + delays.boarding_s * boards
        )
        return lost_s

    def priority_s(self, arrivals: Array, departures: Array) -> Array:
        """Return the time lost to other roads, judged by their rank against that of the road arrived on."""
        junctions, rank, next_rank = self.heads[arrivals], self.ranks[arrivals], self.ranks[departures]
        is_junction = self.arms[junctions, LOWEST_RANK] > 2
        better = np.where(rank > 0, self.arms[junctions, rank - 1], 0)
        other_equals = self.arms[junctions, rank] - 1 - (next_rank <= rank)
        other_streets = self.arms[junctions, STREET_RANK] - (rank <= STREET_RANK) - (next_rank <= STREET_RANK)
        enters_roundabout = self.flags[departures] & ROUNDABOUT > 0
        cases = (
            (enters_roundabout, self.delays.give_way_s),
            ((rank <= FREE_FLOW_RANK) | ~is_junction, 0),
            (better > 0, self.delays.give_way_s),
            (other_equals > 0, self.delays.crossroads_s),
            (other_streets > 0, self.delays.side_street_s),
        )
        return np.select([case for case, _ in cases], [float(seconds) for _, seconds in cases])

    def arriving_at(self, point: int, edge: int) -> int | None:
        """Return the directed edge that ends at this point, if it is a junction."""
        record = self.streets.edges[edge]
        return {int(record["last_point"]): 2 * edge, int(record["first_point"]): 2 * edge + 1}.get(point)

    def gates_s(self) -> Array:
        waits = np.zeros(len(self.tails))
        for point, edge, tags in self.marks:
            if (wait_s := gate_wait_s(tags, self.delays)) and (
                arrival := self.arriving_at(point, edge)
            ) is not None:
                waits[arrival] = wait_s
        return waits

    def signs_s(self) -> Array:
        """Return the wait at the end of each directed edge for a stop or give-way sign on it."""
        waits = np.zeros(len(self.tails))
        for point, edge, tags in self.marks:
            wait_s = {"stop": self.delays.stop_s, "give_way": self.delays.give_way_s}.get(
                tags.get("highway", "")
            )
            if not wait_s:
                continue
            facing, arrival = _facing(tags), self.arriving_at(point, edge)
            if arrival is None:
                if facing is None:  # it is for the only traffic there is, or else for the nearer junction
                    nearer_start = (
                        2 * self.streets.points[point]["along_cm"] < self.streets.edges[edge]["length_cm"]
                    )
                    facing = int(self.ridden[2 * edge + 1] and (nearer_start or not self.ridden[2 * edge]))
                arrival = 2 * edge + facing
            else:  # on the junction itself it spares the through road, if there is a lesser one
                arms = self.arms[self.heads[arrival]]
                is_through_road = (
                    arms[self.ranks[arrival]] <= 2 < arms[LOWEST_RANK] and tags.get("stop") != "all"
                )
                if facing not in (None, arrival & 1) or (
                    is_through_road and self.ranks[arrival] == (arms == 0).sum()
                ):
                    continue
            waits[arrival] = max(waits[arrival], wait_s)
        return waits

    def signals(self) -> tuple[Array, Array]:
        """Return the wait at the end of each directed edge, and which junctions signals control.

        Mappers draw one junction as several signal nodes, so the wait is charged on entering the group.
        """
        own_wait_s = np.zeros(len(self.arms))
        faces_away = np.zeros(len(self.tails), np.bool_)
        for point, edge, tags in self.marks:
            if (wait_s := signal_wait_s(tags, self.delays)) and (
                arrival := self.arriving_at(point, edge)
            ) is not None:
                own_wait_s[self.heads[arrival]] = wait_s
                faces_away[arrival] = _facing(tags) not in (None, arrival & 1)
        is_short = self.streets.edges["length_cm"].repeat(2) <= SIGNAL_SPAN_CM
        group_wait_s = self.grouped(own_wait_s, np.flatnonzero(is_short))
        in_group = group_wait_s > 0
        inside = is_short & in_group[self.tails] & in_group[self.heads]
        wait_s = np.where(
            in_group[self.heads], group_wait_s[self.heads], own_wait_s[self.heads] * ~faces_away
        )
        return wait_s * ~inside, in_group | (own_wait_s > 0)

    def grouped(self, own_wait_s: Array, short: Array) -> Array:
        """Return the wait at each junction that lies on a short path between two signals, else 0."""
        group_wait_s = np.zeros_like(own_wait_s)
        if not own_wait_s.any():
            return group_wait_s
        tails, heads, length_cm = (
            self.tails[short],
            self.heads[short],
            self.streets.edges["length_cm"][short // 2],
        )
        links = csr_matrix((length_cm, (tails, heads)), shape=(len(own_wait_s),) * 2)
        from_signal_cm, parents, signal = dijkstra(
            links,
            indices=np.flatnonzero(own_wait_s),
            limit=SIGNAL_SPAN_CM,
            min_only=True,
            return_predecessors=True,
        )
        joins = (signal[tails] != signal[heads]) & (
            from_signal_cm[tails] + length_cm + from_signal_cm[heads] <= SIGNAL_SPAN_CM
        )
        walkers = tails[joins]
        wait_s = np.maximum(own_wait_s[signal[walkers]], own_wait_s[signal[heads[joins]]])
        while len(walkers):
            np.maximum.at(group_wait_s, walkers, wait_s)
            goes_on = parents[walkers] >= 0
            walkers, wait_s = parents[walkers[goes_on]], wait_s[goes_on]
        return group_wait_s

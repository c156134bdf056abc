"""Time lost at junctions, by its causes. docs/profiles.md has the model in one table."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from router.core.arrays import Array
from router.core.geometry import wrapped
from router.graph.extract import Nodes, Tags, positions_in
from router.graph.profile import Delays
from router.graph.streets import (
    FERRY,
    KEEPS_LEFT,
    ROUNDABOUT,
    Streets,
    directed_edge,
    edge_of,
    is_against,
    reverse,
)
from router.storage.scratch import blocks

# A road's rank says who gives way to whom at a junction. A lower number is a greater road.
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
# A mark is a node at which one may have to wait. These are all the keys that are read from one.
MARK_KEYS = (
    "highway",
    "barrier",
    "crossing",
    "stop",
    "direction",
    "traffic_signals",
    "traffic_signals:direction",
)
RARELY_RED = ("blinker", "emergency", "continuous_green", "ramp_meter", "tram_priority", "bus_priority")


def signal_wait_s(tags: Tags, delays: Delays) -> float:
    if tags.get("highway") == "traffic_signals":
        return 0 if tags.get("traffic_signals") in RARELY_RED else delays.signal_s
    return delays.crossing_signal_s if tags.get("crossing") == "traffic_signals" else 0


def gate_wait_s(tags: Tags, delays: Delays) -> float:
    if tags.get("highway") == "elevator":
        return delays.lift_s
    return delays.gate_s if tags.get("barrier") in GATES else 0


def _is_for_backward_traffic(tags: Tags) -> bool | None:
    """Tell whether a sign or signal is for traffic against its way, or return None if it does not say."""
    direction = tags.get("traffic_signals:direction") or tags.get("direction", "")
    return {"forward": False, "backward": True}.get(direction)


def _faces_away(tags: Tags, arrival: int) -> bool:
    """Tell whether a sign or signal says that it is for traffic in the other direction than this edge's."""
    return _is_for_backward_traffic(tags) not in (None, is_against(arrival))


def _bearings(streets: Streets, block: slice) -> Array:
    """Return the bearing at which each of these edges' two directed edges leaves its junction."""
    reach_cm = np.minimum(BEARING_REACH_CM, streets.edges["length_cm"][block] / 2)
    return streets.leaving_bearings(np.arange(block.start, block.stop), reach_cm).ravel()


def _sign_wait_s(tags: Tags, delays: Delays) -> float:
    return {"stop": delays.stop_s, "give_way": delays.give_way_s}.get(tags.get("highway", ""), 0)


class _Mark(NamedTuple):
    """A node at which one may have to wait, as a point of one edge."""

    point: int
    edge: int
    tags: Tags
    wait_s: float


class JunctionDelays:
    """The time that turns take.

    What each directed edge and junction contributes is worked out once. `seconds` then times any turns, each
    given as the directed edge that arrives and the one that departs. `ridden` marks the directed edges that
    can be used without pushing.
    """

    def __init__(self, streets: Streets, nodes: Nodes, ridden: Array, delays: Delays) -> None:
        self.streets = streets
        self.ridden = ridden
        self.delays = delays
        self.tails = streets.tails().astype(np.int32)
        self.heads = self.tails[reverse(np.arange(len(self.tails)))]
        rank_of_text = np.array([RANKS.get(text, LOWEST_RANK) for text in streets.texts.tolist()], np.int8)
        self.ranks = rank_of_text[streets.ways["road_class"][streets.edges["way"]]].repeat(2)
        self.flags = streets.edges["flags"].repeat(2)
        # An arm is a road that meets a junction. arms[j, r] counts those at junction j of rank r or better.
        self.arms = np.zeros((streets.junction_count, LOWEST_RANK + 1), np.int32)
        np.add.at(self.arms, (self.tails, self.ranks), 1)
        self.arms.cumsum(axis=1, out=self.arms)
        self.bearings = np.concatenate([_bearings(streets, block) for block in blocks(len(streets.edges))])

        self.nodes = nodes.subset(nodes.tags.has("highway", "barrier"))
        self.signal_s, self.has_signals = self.signals()
        self.sign_s = self.signs_s()
        self.gate_s = self.gates_s()

    def marks(self, wait_s_of: Callable[[Tags, Delays], float]) -> Iterator[_Mark]:
        """Yield a mark for each point of the streets whose node has a wait, according to `wait_s_of`."""
        sets, set_of = self.nodes.tags.distinct(MARK_KEYS)
        waits_s = [wait_s_of(tags, self.delays) for tags in sets]
        has_wait = np.array(waits_s)[set_of] > 0
        ids = self.nodes.ids[has_wait]
        set_of = set_of[has_wait]
        first_points = self.streets.edges["first_point"].astype(np.int64)
        for block in blocks(len(self.streets.points)):
            rows = positions_in(ids, self.streets.node_ids[block])
            points = block.start + np.flatnonzero(rows >= 0)
            edges = first_points.searchsorted(points, side="right") - 1
            for point, edge, row in zip(
                points.tolist(), edges.tolist(), set_of[rows[rows >= 0]], strict=True
            ):
                yield _Mark(point=point, edge=edge, tags=sets[row], wait_s=waits_s[row])

    def seconds(self, arrivals: Array, departures: Array) -> Array:
        """Return the time lost in each turn from one directed edge into another."""
        delays = self.delays
        junctions = self.heads[arrivals]
        back = reverse(arrivals)
        rightward_deg = self.rightward_deg(arrivals, departures)
        is_junction = self.arms[junctions, LOWEST_RANK] > 2
        is_on_roundabout = self.flags[arrivals] & ROUNDABOUT > 0

        # Signals replace the rules of priority. Traffic on a roundabout gives way only at a sign.
        priority_s = np.where(is_on_roundabout, 0, self.priority_s(arrivals, departures))
        yielding_s = np.maximum(priority_s, self.sign_s[arrivals])
        waiting_s = np.where(self.has_signals[junctions], self.signal_s[arrivals], yielding_s)

        # Slowing for a corner grows with the square of its angle, up to twice that for a right angle.
        turning_s = delays.right_angle_s * np.minimum((rightward_deg / 90) ** 2, 2) * is_junction
        keeps_left = self.flags[arrivals] & KEEPS_LEFT > 0
        turns_across = np.where(keeps_left, rightward_deg, -rightward_deg) > ACROSS_TRAFFIC_DEG
        has_oncoming_traffic = self.ridden[back]
        turning_s += delays.oncoming_s * (turns_across & is_junction & has_oncoming_traffic)

        passing_s = waiting_s + turning_s + self.gate_s[arrivals]
        lost_s: Array = np.where(departures == back, delays.u_turn_s, passing_s)
        lost_s += delays.boarding_s * self.boards(arrivals, departures)
        return lost_s

    def boards(self, arrivals: Array, departures: Array) -> Array:
        """Tell which turns lead from land onto a ferry."""
        boards: Array = (self.flags[departures] & ~self.flags[arrivals]) & FERRY > 0
        return boards

    def rightward_deg(self, arrivals: Array, departures: Array) -> Array:
        """Return the angle of each turn: 0 is straight on, and right is positive."""
        angles: Array = wrapped(self.bearings[departures] - self.bearings[reverse(arrivals)] - 180)
        return angles

    def priority_s(self, arrivals: Array, departures: Array) -> Array:
        """Return the time lost to other roads, judged by their rank against that of the road arrived on."""
        junctions = self.heads[arrivals]
        rank = self.ranks[arrivals]
        next_rank = self.ranks[departures]
        is_junction = self.arms[junctions, LOWEST_RANK] > 2
        # Count the junction's arms of a better rank. Then count, apart from the turn's own two, those of the
        # same rank or better, and those that are at least streets.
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

    def arriving_at(self, mark: _Mark) -> int | None:
        """Return the directed edge that ends at this mark, if it is on a junction."""
        edge = self.streets.edges[mark.edge]
        if mark.point not in (edge["first_point"], edge["last_point"]):
            return None
        return int(directed_edge(mark.edge, mark.point == edge["first_point"]))

    def gates_s(self) -> Array:
        """Return the wait at the end of each directed edge for a gate or a lift there."""
        waits_s = np.zeros(len(self.tails))
        for mark in self.marks(gate_wait_s):
            if (arrival := self.arriving_at(mark)) is not None:
                waits_s[arrival] = mark.wait_s
        return waits_s

    def signs_s(self) -> Array:
        """Return the wait at the end of each directed edge for a stop or give-way sign on it."""
        waits_s = np.zeros(len(self.tails))
        for mark in self.marks(_sign_wait_s):
            if (arrival := self.arriving_at(mark)) is None:
                arrival = self.edge_facing(mark)
            elif _faces_away(mark.tags, arrival) or self.is_exempt(mark, arrival):
                continue
            waits_s[arrival] = max(waits_s[arrival], mark.wait_s)
        return waits_s

    def edge_facing(self, sign: _Mark) -> int:
        """Return the directed edge whose traffic must obey a sign that stands between two junctions.

        If the sign does not say, it is for a one-way street's only direction, or else for the traffic that is
        heading to the nearer junction.
        """
        if (against := _is_for_backward_traffic(sign.tags)) is None:
            along_cm = self.streets.points[sign.point]["along_cm"]
            is_nearer_start = along_cm < self.streets.edges[sign.edge]["length_cm"] / 2
            goes_along, goes_against = self.ridden.reshape(-1, 2)[sign.edge]
            against = goes_against and (is_nearer_start or not goes_along)
        return int(directed_edge(sign.edge, against))

    def is_exempt(self, sign: _Mark, arrival: int) -> bool:
        """Tell whether a sign that is mapped on the junction itself does not apply to this arrival.

        It does not apply to the through road if only lesser roads meet that, unless it is an all-way stop.
        """
        arms = self.arms[self.heads[arrival]]
        rank = self.ranks[arrival]
        is_best_road = not arms[:rank].any()
        meets_only_lesser_roads = arms[rank] <= 2 and arms[LOWEST_RANK] > 2
        return bool(is_best_road and meets_only_lesser_roads and sign.tags.get("stop") != "all")

    def signals(self) -> tuple[Array, Array]:
        """Return the wait for signals at the end of each directed edge, and which junctions have signals.

        Mappers often draw one crossroads as several signal nodes. Signals that lie close together therefore
        form a group, and the wait is charged once, on entering it.
        """
        own_wait_s = np.zeros(len(self.arms))
        faces_away = np.zeros(len(self.tails), np.bool_)
        for mark in self.marks(signal_wait_s):
            if (arrival := self.arriving_at(mark)) is not None:
                own_wait_s[self.heads[arrival]] = mark.wait_s
                faces_away[arrival] = _faces_away(mark.tags, arrival)
        is_short = self.streets.edges["length_cm"].repeat(2) <= SIGNAL_SPAN_CM
        group_wait_s = self.group_waits_s(own_wait_s, np.flatnonzero(is_short))
        in_group = group_wait_s > 0
        inside = is_short & in_group[self.tails] & in_group[self.heads]
        wait_s = np.where(
            in_group[self.heads], group_wait_s[self.heads], own_wait_s[self.heads] * ~faces_away
        )
        return wait_s * ~inside, in_group | (own_wait_s > 0)

    def group_waits_s(self, own_wait_s: Array, short: Array) -> Array:
        """Return the wait at each junction that lies on a short path between two signals, and 0 elsewhere.

        One search spreads from all signals at once, along the directed edges in `short`. A path lies wherever
        the searches from two signals meet soon enough.
        """
        group_wait_s = np.zeros_like(own_wait_s)
        if not own_wait_s.any():
            return group_wait_s
        tails = self.tails[short]
        heads = self.heads[short]
        length_cm = self.streets.edges["length_cm"][edge_of(short)]
        links = csr_matrix((length_cm, (tails, heads)), shape=(len(own_wait_s),) * 2)
        from_signal_cm, parents, nearest_signal = dijkstra(
            links,
            indices=np.flatnonzero(own_wait_s),
            limit=SIGNAL_SPAN_CM,
            min_only=True,
            return_predecessors=True,
        )
        joins = (nearest_signal[tails] != nearest_signal[heads]) & (
            from_signal_cm[tails] + length_cm + from_signal_cm[heads] <= SIGNAL_SPAN_CM
        )
        # Each such path is followed back from where the two searches meet to the signal at either end.
        on_paths = tails[joins]
        wait_s = np.maximum(own_wait_s[nearest_signal[on_paths]], own_wait_s[nearest_signal[heads[joins]]])
        while len(on_paths):
            np.maximum.at(group_wait_s, on_paths, wait_s)
            goes_on = parents[on_paths] >= 0
            on_paths = parents[on_paths[goes_on]]
            wait_s = wait_s[goes_on]
        return group_wait_s

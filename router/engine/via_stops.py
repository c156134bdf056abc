"""Joining a vehicle's legs, so that it leaves each stop in the direction it came, or pays for a U-turn.

The best way to arrive at a stop depends on where the vehicle goes next. So each stop on the way is split into
its *approaches*: one for each vertex of the turn graph on which it can be passed. The legs between the
approaches of neighbouring stops are all found, and dynamic programming picks the cheapest chain of them.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, Record, offsets, ranges
from router.engine.seeds import LEG
from router.engine.snapping import AGAINST, ALONG, EITHER
from router.graph.network import Network
from router.graph.profile import TIME_METRICS, WALKING
from router.graph.streets import directed_edge, edge_of, is_against, reverse
from router.search.graph import NONE, UNREACHABLE

MAX_ROUTE_STOPS = 10_000

# What a U-turn at a stop costs: the profile's penalty, nothing, or it is forbidden.
Turning: TypeAlias = Literal["paid", "free", "never"]
FindLegs: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]
PriceLegs: TypeAlias = Callable[[Array, Array, Array], Array]


class Approaches(NamedTuple):
    """The ways to pass some stops, in the stops' order. All but `first` have an entry for each approach."""

    stops: Array  # a STOP that can be passed in this way alone
    owners: Array  # the position of the stop that was split
    first: Array  # where each stop's approaches begin
    may_arrive: Array  # False on the wrong side for the kerb: such an approach serves only to leave
    turned: Array  # the approach by which a vehicle leaves after a U-turn, or NONE
    turn_costs: Array


def join(
    network: Network, stops: Array, find_legs: FindLegs, turning: Turning, price: PriceLegs | None = None
) -> tuple[Array, Array]:
    """Return the LEGs and directed edges of the best trip through some STOPs.

    If there is no trip, the first leg that cannot be made costs UNREACHABLE. Where a leg's cost depends on
    when it is made, `price(sources, targets, leg_numbers)` gives the costs.
    """
    stops = allow_stops_at_one_point(stops)
    if turns_freely(network, turning):
        return find_legs(stops[:-1], stops[1:])

    # A vehicle has no direction until it first moves, and needs none at its last stop.
    has_moved = np.logical_or.accumulate(~at_same_point(stops, stops[0]))
    is_split = has_moved & (np.arange(len(stops)) < len(stops) - 1)
    approaches = approaches_of(network, stops, is_split, turning)
    # Pair every approach of each stop (a tail) with every approach of the next stop (a head).
    first = approaches.first
    counts = np.diff(first)
    tail_counts = np.repeat(counts[1:], counts[:-1])
    tails = np.repeat(np.arange(first[-2]), tail_counts)
    heads = ranges(np.repeat(first[1:-1], counts[:-1]), tail_counts)
    ends = (approaches.stops.take(tails), approaches.stops.take(heads))
    costs = price(*ends, approaches.owners[tails]) if price else find_legs(*ends)[0]["cost"]

    chain = _Chain(approaches)
    usable = (costs < UNREACHABLE) & approaches.may_arrive[heads]
    for tail, head, cost in zip(*(column[usable].tolist() for column in (tails, heads, costs)), strict=True):
        chain.relax(tail, head, cost)

    if (gap := chain.first_gap()) < len(stops) - 1:
        legs = np.zeros(len(stops) - 1, LEG)
        legs["cost"][gap] = UNREACHABLE
        return legs, np.empty(0, np.uint32)
    arrivals, departures = chain.best()
    legs, edges = find_legs(approaches.stops.take(departures), approaches.stops.take(arrivals[1:]))
    turned = departures != arrivals[:-1]
    legs["cost"] += approaches.turn_costs[arrivals[:-1]] * turned
    legs["duration_ms"] += price_of_turning(network)[1] * turned
    legs["turns_round"] = turned | _turns_at_junction(network, legs, edges)
    return legs, edges


def allow_stops_at_one_point(stops: Array) -> Array:
    """Treat distinct places that ended up at one point as 0 m apart, unless every stop is at that point.

    They may be unmapped houses, or lie on cut-off streets and be served from the same spot. The way between
    two such places is unknown. As a whole route, 0 m would be a wrong answer, but as a part of a longer trip
    it is a small error.
    """
    if not (stops["stand_in"].any() or stops["passed_over"].any()) or at_same_point(stops, stops[0]).all():
        return stops
    joined = stops.copy()
    joined["stand_in"] = 0
    joined["passed_over"] = 0
    return joined


def price_of_turning(network: Network) -> tuple[int, int]:
    """Return the cost and duration of a U-turn in mid-street, as the turn graph would charge them."""
    profile = network.info.profile
    metric = network.info.metric
    duration_ms = round(1000 * profile.delays.u_turn_s)
    penalty = math.ceil(profile.u_turn_penalty_m(metric) * profile.cost_per_m(metric))
    return penalty + (duration_ms if metric in TIME_METRICS else 0), duration_ms


def turns_freely(network: Network, turning: Turning) -> bool:
    """Tell whether the way of leaving a stop is independent of the way of reaching it."""
    has_no_direction = network.info.profile.mode == WALKING or network.user_graph is not None
    return turning == "free" or (turning == "paid" and has_no_direction)


def at_same_point(stops: Array, other: Record) -> Array:
    """Tell for each STOP whether it meets the street where another does."""
    is_same: Array = (stops["road_lat"] == other["road_lat"]) & (stops["road_lon"] == other["road_lon"])
    return is_same


def approaches_of(network: Network, stops: Array, is_split: Array, turning: Turning) -> Approaches:
    """Return the approaches of some STOPs. A stop that is not split is its own single approach."""
    split_stops, owners = _split(network, stops, is_split)
    against = (split_stops["direction"] == AGAINST).astype(np.int64)
    wanted = stops["direction"][owners]

    # Only in mid-street may a vehicle turn round. It then leaves on the plain vertex of the other direction.
    is_plain = (stops["junction"][owners] == NONE) & (split_stops["copy"] == 1) & (turning == "paid")
    plain = np.full((len(stops), 2), NONE)
    plain[owners[is_plain], against[is_plain]] = np.flatnonzero(is_plain)
    turn_costs = np.full(len(owners), price_of_turning(network)[0])
    if network.weighting:  # A turn takes the factor of the edge by which it is reached.
        scales = network.weighting.scales[directed_edge(split_stops["edge"], against)]
        turn_costs = np.ceil(turn_costs * scales).astype(np.int64)
    return Approaches(
        stops=split_stops,
        owners=owners,
        first=offsets(np.bincount(owners, minlength=len(stops))),
        may_arrive=(wanted == EITHER) | (wanted == split_stops["direction"]),
        turned=plain[owners, 1 - against],
        turn_costs=turn_costs,
    )


def _split(network: Network, stops: Array, is_split: Array) -> tuple[Array, Array]:
    """Return a STOP for each approach, and the position of the stop that it belongs to."""
    turns = network.turns
    lengths_cm = network.streets.edges["length_cm"]
    at_junction = is_split & (stops["junction"] != NONE)
    junctions = turns.junctions[stops["junction"]]

    # First list each stop's directed edges: all those into its junction, or the two of its own edge.
    counts = np.where(at_junction, junctions["exit_count"], np.where(is_split, 2, 1))
    owner = np.repeat(np.arange(len(stops)), counts)
    nth = ranges(np.zeros_like(counts), counts)
    entering = reverse(turns.exits.take(junctions["first_exit"][owner] + nth, mode="clip").astype(np.int64))
    directed = np.where(at_junction[owner], entering, directed_edge(stops["edge"][owner], nth))

    # Then list each vertex of those directed edges.
    copies = np.where(is_split[owner], turns.directed_edges["vertex_count"][directed], 1)
    owner = owner.repeat(copies)
    directed = directed.repeat(copies)
    approaches = stops.take(owner)
    split = is_split[owner]
    moved = at_junction[owner]
    approaches["direction"][split] = np.where(is_against(directed[split]), AGAINST, ALONG)
    approaches["copy"][split] = 1 + ranges(np.zeros_like(copies), copies)[split]
    # A stop on a junction becomes one at the very end of each edge into it, before the turn.
    approaches["junction"][moved] = NONE
    approaches["edge"][moved] = edge_of(directed[moved])
    approaches["along_cm"][moved] = np.where(
        is_against(directed[moved]), 0, lengths_cm[edge_of(directed[moved])]
    )
    return approaches, owner


def _turns_at_junction(network: Network, legs: Array, edges: Array) -> Array:
    """Tell for each leg whether it begins at the end of an edge, and goes straight back along it."""
    first, second = (edges.take(legs["first_edge"] + step, mode="clip") for step in (0, 1))
    at_end = legs["start_cm"] == network.streets.edges["length_cm"][edge_of(first)]
    turns: Array = (legs["edge_count"] > 1) & at_end & (second == reverse(first))
    return turns


class _Chain:
    """Finds the least cost of arriving by each approach. `relax` must get the legs in order of travel."""

    def __init__(self, approaches: Approaches) -> None:
        self._first = approaches.first.tolist()
        self._owners = approaches.owners.tolist()
        self._turned = approaches.turned.tolist()
        self._turn_costs = approaches.turn_costs.tolist()
        self._costs = [0.0] + [math.inf] * (len(self._owners) - 1)
        # For each approach, those by which the best trip to it reaches and leaves the stop before.
        self._before: dict[int, tuple[int, int]] = {}

    def relax(self, departure: int, head: int, leg_cost: int) -> None:
        """Offer a leg that leaves a stop by the approach `departure`, and reaches the next by `head`."""
        stop = self._owners[departure]
        for arrival in range(self._first[stop], self._first[stop + 1]):
            cost = self._costs[arrival] + leg_cost
            if arrival != departure:
                cost += self._turn_costs[arrival] if self._turned[arrival] == departure else math.inf
            if cost < self._costs[head]:
                self._costs[head] = cost
                self._before[head] = (arrival, departure)

    def first_gap(self) -> int:
        """Return the first leg whose end cannot be reached, or the number of legs."""
        ends = zip(self._first[1:], self._first[2:], strict=False)
        is_reached = [min(self._costs[start:end], default=math.inf) < math.inf for start, end in ends]
        return [*is_reached, False].index(False)

    def best(self) -> tuple[Array, Array]:
        """Return the approach by which each stop is reached, and that by which each but the last is left."""
        arrivals = [len(self._costs) - 1]
        departures = []
        while arrivals[-1]:
            arrival, departure = self._before[arrivals[-1]]
            arrivals.append(arrival)
            departures.append(departure)
        return np.array(arrivals[::-1]), np.array(departures[::-1])

"""Making a scenario with the user's own costs: factors and penalties on directed edges.

The turn graph gets the new costs, so searches need to know nothing of them. Durations do not change.

Two things are adjusted along with them. The penalty for entering a restricted road grows as much as a detour
can, so that no factor makes a private road a short cut. And if a route could then cost more than a search can
count, all costs are divided by one number, the *unit*.
"""

import dataclasses
from typing import Any

import numpy as np

from router.core.arrays import Array, aligned
from router.core.errors import InputError
from router.core.geometry import great_circle_m
from router.engine.overlay import on_edges
from router.graph.info import Change
from router.graph.network import Network
from router.graph.profile import TIME_METRICS
from router.graph.sections import ClosedStreets, Weighting
from router.graph.streets import edge_of, is_against, reverse
from router.graph.turns import Permission, TimedRules, TurnGraph
from router.jit.kernels import kernel, signed
from router.maps.prepared import Prepared
from router.search.bounds import LandmarkTable
from router.search.graph import BACKWARD, FORWARD, UNREACHABLE, arc_range, side_of, slot_of, vertex_of
from router.search.landmarks import Landmarks
from router.tables.speeds import FACTOR, PENALTY, read_amounts

# No factor counts for more than this many times the median one, and no penalty for more than so many seconds
# at that median. Beyond that, the unit would round away the differences between ordinary streets.
MAX_SPREAD = 10_000
MAX_PENALTY_S = 100_000
MIN_TYPICAL_SCALE = 0.01  # If most factors are smaller, the unit falls below 1, for the same reason.
EDGES_PER_DETOUR = 100
ENTRIES_PER_ROUTE = 8  # Costs leave room for this many penalties for entering a road that is for access only.
# With more of its edges changed, a scenario is searched faster by landmarks than by its map's hierarchy.
MAX_GUIDED_SHARE = 0.1


def weighted(prepared: Prepared, factors: Any, penalties_s: Any) -> Prepared:
    """Return the map with these further factors and penalties. Either may be None."""
    old = prepared.network
    old.require_unchanged()
    before = old.weighting or Weighting.neutral(len(old.turns.directed_edges))
    after, changes = _with_more(old, before, factors, penalties_s)
    user_graph = old.user_graph
    entry_costs = old.turns.entry_costs
    old_costs = old.turns.directed_edges["cost"]
    if user_graph:
        from router.graph.scaling import scaled_costs  # SciPy is slow to import

        weights = after.applied(before.removed(user_graph.weights))
        open_weights = np.where(old_costs < UNREACHABLE, weights, np.inf)
        costs, scale = scaled_costs(old.streets, open_weights)
        user_graph = dataclasses.replace(user_graph, weights=weights, cost_per_weight=scale)
    else:
        is_wrong_way = _against_timed_one_ways(old)
        travel_costs = (old_costs - is_wrong_way * entry_costs[Permission.DESTINATION]).clip(min=0)
        plain_costs = before.removed(travel_costs)
        plain_entry_costs = entry_costs * before.unit / before.strictness
        after = _fitted(old, after, plain_costs, plain_entry_costs[Permission.DESTINATION])
        # The small addition keeps a cost that has not changed from being rounded down.
        costs = np.floor(after.applied(plain_costs) + 1e-6)
        entry_costs = np.rint(plain_entry_costs * after.strictness / after.unit).astype(entry_costs.dtype)
        costs += is_wrong_way * entry_costs[Permission.DESTINATION]

    records = old.turns.directed_edges.copy()
    costs = costs.clip(np.minimum(old_costs, 1), UNREACHABLE - 1)
    records["cost"] = np.where(old_costs < UNREACHABLE, costs, UNREACHABLE)
    graph = old.turns.graph._replace(arcs=old.turns.graph.arcs.copy())
    turns = old.turns._replace(graph=graph, directed_edges=records, entry_costs=entry_costs)
    entry_rises = np.empty(len(graph.arcs), np.int32)
    timed, ban_counts = _timed_bans(old, entry_costs[Permission.DESTINATION])
    growths = after.scales / before.scales
    least_ratio = _recost_arcs(old.streets.edges, old.turns, turns, growths, ban_counts, entry_rises)

    info = dataclasses.replace(old.info, scenario=old.info.scenario.with_changes(*changes))
    network = dataclasses.replace(
        old, turns=turns, timed=timed, info=info, user_graph=user_graph, weighting=after
    )
    if old.closed:
        closed = _reweighted_closures(old.closed, old, network, entry_rises)
        network = dataclasses.replace(network, closed=closed)
    if least_ratio >= 1 and np.mean(records["cost"] != old_costs) <= MAX_GUIDED_SHARE:
        return prepared.recosted(network)
    return prepared.recosted(network, _shrunk(prepared.landmarks, least_ratio))


def _with_more(
    network: Network, before: Weighting, factors: Any, penalties_s: Any
) -> tuple[Weighting, list[Change]]:
    """Return the weighting with the user's arguments added, and the records of those."""
    all_factors = before.factors
    all_penalties_s = before.penalties_s
    cost_per_s = before.cost_per_s
    changes = []
    if factors is not None:
        more, passed_over = on_edges(network, read_amounts(factors, FACTOR))
        all_factors = all_factors * more
        changes += [Change("factors", str(np.count_nonzero(more != 1))), *passed_over]
    if penalties_s is not None:
        more, passed_over = on_edges(network, read_amounts(penalties_s, PENALTY))
        all_penalties_s = all_penalties_s + more
        cost_per_s = _cost_per_s(network)
        changes += [Change("penalties", str(np.count_nonzero(more))), *passed_over]

    typical = np.median(all_factors[network.is_usable])
    is_capped = (all_factors > MAX_SPREAD * typical) | (all_penalties_s > MAX_PENALTY_S * max(typical, 1))
    if capped := np.count_nonzero(is_capped & network.is_usable):
        changes.append(Change("capped", str(capped)))
    all_factors = all_factors.clip(typical / MAX_SPREAD**2, MAX_SPREAD * typical)
    all_penalties_s = all_penalties_s.clip(max=MAX_PENALTY_S * max(typical, 1))
    return Weighting(all_factors, all_penalties_s, cost_per_s), changes


def _cost_per_s(network: Network) -> float:
    """Return what a second of penalty costs. By distance, it is the way that the profile covers in one."""
    metric = network.info.metric
    profile = network.info.profile
    if metric in TIME_METRICS:
        return 1.0 if network.user_graph else 1000.0
    if metric != "distance":
        raise InputError(f"Seconds cannot be added to the weight {metric!r}. Use factors instead.")
    metres = 1000 / profile.cost_per_m("time")
    return metres if network.user_graph else metres * profile.cost_per_m("distance")


def _fitted(network: Network, weighting: Weighting, plain_costs: Array, entry_cost: float) -> Weighting:
    """Return the weighting with its `strictness` and `unit` chosen.

    The strictness multiplies the penalties for entry, and the unit then divides every cost.
    """
    is_open = network.is_usable & (network.turns.directed_edges["cost"] < UNREACHABLE)
    factors = weighting.factors[network.is_usable]
    worst_penalties = np.sort(weighting.extras[weighting.extras > 0])[-EDGES_PER_DETOUR:].sum()
    all_rises = (weighting.applied(plain_costs) - plain_costs).clip(min=0).sum(where=is_open)
    # A detour that cost as much as an entry now costs at most this many times as much. Both terms bound that.
    strictness = min(factors.max() + worst_penalties / entry_cost, 1 + all_rises / entry_cost)
    info = network.info
    # The costliest route crosses the map twice and pays for several entries. Its cost must still fit.
    across = 2 * great_circle_m(*network.bounds) * info.profile.cost_per_m(info.metric)
    costliest = strictness * min(across + ENTRIES_PER_ROUTE * entry_cost, UNREACHABLE / 2)
    unit = max(costliest / UNREACHABLE, min(np.median(factors) / MIN_TYPICAL_SCALE, 1))
    return dataclasses.replace(weighting, strictness=float(strictness), unit=float(unit))


def _against_timed_one_ways(network: Network) -> Array:
    """Tell which directed edges hold the penalty for entry in their own cost; see `Timetable.add_edges`."""
    access = network.turns.directed_edges["access"]
    is_wrong_way = np.zeros(len(access), np.bool_)
    if timed := network.timed:
        at = timed.edges["at"].astype(np.int64)
        for rule in timed.edges[access[at] > access[reverse(at)]]:
            is_wrong_way[rule["at"]] = Permission.CLOSED in timed.timed_states(rule)["access"]
    return is_wrong_way


def _timed_bans(network: Network, entry_cost: int) -> tuple[TimedRules | None, Array]:
    """Return the timed rules with a new penalty for entry, and how often each arc pays it for a timed ban.

    A trip with no time avoids a turn that is banned at some hours, as it does a road for access only.
    """
    graph = network.turns.graph
    counts = np.zeros(len(graph.arcs), np.uint8)
    timed = network.timed
    if timed is None:
        return None, counts
    bans = timed.turns[timed.untimed(timed.turns)["cost"] > 0]
    for search_side, own, other in ((FORWARD, "at", "to"), (BACKWARD, "to", "at")):
        arcs, owners = graph.arcs_of(slot_of(bans[own].astype(np.int64), search_side))
        np.add.at(counts, arcs[vertex_of(graph.arcs["to"][arcs]) == bans[other][owners]], 1)
    states = timed.states.copy()
    states["cost"][bans["first_state"] + (1 << bans["condition_count"])] = entry_cost
    return dataclasses.replace(timed, states=states), counts


@kernel
def _recost_arcs(
    edges: Array, old: TurnGraph, new: TurnGraph, growths: Array, ban_counts: Array, entry_rises: Array
) -> float:
    """Set the new graph's arcs from its edges, and return the least ratio of a new cost to an old, up to 1.

    An arc's cost has the terms that graph/turns.py lists. The turn's own cost is multiplied by the `growths`
    of the edge before it. `entry_rises` gets the rise in each arc's penalties for entry and for timed bans.
    """
    least_ratio = 1.0
    for slot in range(len(old.graph.first) - 1):
        own = signed(old.vertex_edges[vertex_of(slot)])
        for arc in arc_range(old.graph, slot):
            other = signed(old.vertex_edges[vertex_of(old.graph.arcs[arc].to)])
            here, there = (own, other) if side_of(slot) == FORWARD else (other, own)
            ahead = signed(old.directed_edges[there].access)
            if there != reverse(here):
                edge = edges[edge_of(here)]
                ahead = max(ahead, signed(old.junctions[edge.start if is_against(here) else edge.end].access))
            is_entry = ahead > old.directed_edges[here].access
            old_entry = signed(ban_counts[arc]) * old.entry_costs[Permission.DESTINATION.value]
            new_entry = signed(ban_counts[arc]) * new.entry_costs[Permission.DESTINATION.value]
            if is_entry:
                old_entry += old.entry_costs[ahead]
                new_entry += new.entry_costs[ahead]
            entry_rises[arc] = new_entry - old_entry

            old_cost = signed(old.graph.arcs[arc].cost)
            if old_cost == UNREACHABLE:
                continue
            turn_cost = max(old_cost - old.directed_edges[here].cost - old_entry, 0) * growths[here]
            cost = int(min(new.directed_edges[here].cost + turn_cost + new_entry + 0.5, UNREACHABLE - 1))
            cost = max(cost, min(old_cost, 1))
            new.graph.arcs[arc].cost = cost
            if cost < least_ratio * old_cost:
                least_ratio = cost / old_cost
    return least_ratio


def _reweighted_closures(
    closed: ClosedStreets, old: Network, new: Network, entry_rises: Array
) -> ClosedStreets:
    """Return the closures with the costs that the closed streets would now have."""
    assert new.weighting
    before = old.weighting or Weighting.neutral(len(old.turns.directed_edges))
    old_scale, new_scale = (each.user_graph.cost_per_weight if each.user_graph else 1 for each in (old, new))
    walkable = closed.walkable.copy()
    plain = before.removed(walkable["penalty"] / old_scale, walkable["at"])
    walkable["penalty"] = np.ceil(new.weighting.applied(plain, walkable["at"]) * new_scale)
    turns = closed.turns.copy()
    turns["penalty"] = (turns["penalty"] + entry_rises[turns["at"]]).clip(min=0)
    return dataclasses.replace(closed, walkable=walkable, turns=turns)


def _shrunk(landmarks: Landmarks, ratio: float) -> Landmarks:
    """Return landmarks whose bound is consistent where each arc costs at least `ratio` times what it did."""
    if ratio >= 1:
        return landmarks
    rows, quantum = landmarks.table
    shrunk_quantum = quantum * ratio * (1 - 1e-9)
    if shrunk_quantum >= 1:
        return dataclasses.replace(landmarks, table=LandmarkTable(rows, int(shrunk_quantum)))
    # Rounding the rows down adds less than 1 to a difference, so that stays within a whole cost.
    divisor = min(int(1 / shrunk_quantum) + 1, np.iinfo(rows.dtype).max)
    smaller = np.floor_divide(rows, divisor, out=aligned(rows.shape, rows.dtype))
    return dataclasses.replace(landmarks, table=LandmarkTable(smaller, 1))

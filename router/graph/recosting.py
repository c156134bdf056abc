"""Making a turn graph with other costs: with its edges slowed, or its timed rules in other states."""

import dataclasses

import numpy as np

from router.core.arrays import Array, ranges
from router.graph.network import Network
from router.graph.streets import TIMED, edge_of, is_against, reverse
from router.graph.turns import Permission, TimedRules, TurnGraph, tabulated_delays
from router.search.graph import FORWARD, UNREACHABLE, opposite, side_of, slot_of, vertex_of
from router.search.landmarks import Landmarks

DELAY_STEP_MS = 100  # Turns are slowed in whole steps, so that the table of distinct delays stays small.


def slowed(network: Network, turns: TurnGraph, factors: Array) -> TurnGraph:
    """Return the graph in which each directed edge, with the turn at its end, takes so many times as long.

    The cost changes by the time gained or lost, so penalties keep their size.
    """
    records = turns.directed_edges.copy()
    graph = turns.graph
    added_ms = np.rint(records["duration_ms"] * (factors - 1))
    records["duration_ms"] = (records["duration_ms"] + added_ms).clip(0, UNREACHABLE)
    records["cost"] = _raised(records["cost"], network.rates(slice(None)) * added_ms)
    along = turns.vertex_edges[_ends(graph.slots(), graph.arcs["to"])[0]]
    turns_ms = turns.delays_ms[turns.delays]
    waited_ms = np.trunc(turns_ms * (factors[along] - 1) / DELAY_STEP_MS + 0.5 * (factors[along] > 1))
    waited_ms *= DELAY_STEP_MS
    rise = records["cost"][along] - turns.directed_edges["cost"][along]
    rise = rise + np.ceil(network.rates(along) * waited_ms)
    costs = np.maximum(_raised(graph.arcs["cost"], rise), records["cost"][along])
    delays = tabulated_delays((turns_ms + waited_ms).clip(0, UNREACHABLE).astype(np.int32))
    return turns._replace(graph=graph.with_costs(costs), directed_edges=records, **delays)


def with_least_delays(turns: TurnGraph, delays: Array, margin: int) -> TurnGraph:
    """Return a graph whose costs are a lower bound while each directed edge has at least this delay.

    Each arc's rise is less by `margin`, since the timed search rounds delays down.
    """
    graph = turns.graph
    along = turns.vertex_edges[_ends(graph.slots(), graph.arcs["to"])[0]]
    light_ms = turns.directed_edges["duration_ms"][along].astype(np.int64) + turns.delays_ms[turns.delays]
    added = (np.floor(light_ms * delays[along]) - margin).clip(0)
    return turns._replace(graph=graph.with_costs(_raised(graph.arcs["cost"], added)))


def _raised(costs: Array, rise: Array) -> Array:
    """Add to costs, leaving closed what is closed and open what is open."""
    raised = np.ceil(costs + rise).clip(np.minimum(costs, 1), UNREACHABLE - 1)
    return np.where(costs < UNREACHABLE, raised, UNREACHABLE)


def _ends(slots: Array, to: Array) -> tuple[Array, Array]:
    """Return the tails and heads of some entries of a graph's arcs."""
    leaves = side_of(slots) == FORWARD
    return vertex_of(np.where(leaves, slots, to)), vertex_of(np.where(leaves, to, slots))


def with_rules_applied(network: Network, timed: TimedRules, holds: Array) -> TurnGraph:
    """Return the turn graph for a time at which exactly those conditions hold that `holds` marks."""
    turns = network.turns
    records = _in_states(network, timed, timed.when(timed.edges, holds))
    junctions = network.copy_of(turns.junctions)
    junctions["access"][timed.gates["at"]] = timed.when(timed.gates, holds)["access"]
    new = turns._replace(directed_edges=records, junctions=junctions)
    arcs = _TimedArcs(network, timed)
    states = timed.when(timed.turns, holds)
    turn_costs = np.where(states["access"] == Permission.CLOSED, UNREACHABLE, states["cost"])
    ahead = arcs.ahead(new)
    costs = arcs.bare + records["cost"][arcs.here] + arcs.entry_costs(new) + arcs.of_turns(turn_costs)
    return arcs.with_costs(new, np.where(ahead == Permission.CLOSED, UNREACHABLE, costs))


def with_least_costs(network: Network, timed: TimedRules) -> TurnGraph:
    """Return a turn graph whose costs are a lower bound for every time, and for no time."""
    turns = network.turns
    arcs = _TimedArcs(network, timed)
    records = _in_states(network, timed, _extreme(timed, timed.edges, np.minimum))
    junctions = network.copy_of(turns.junctions)
    junctions["access"][timed.gates["at"]] = _extreme(timed, timed.gates, np.minimum)["access"]
    new = turns._replace(directed_edges=records, junctions=junctions)
    # The entry penalty is certain only if the road ahead is stricter than the road left can ever be.
    strictest = turns.directed_edges["access"].copy()
    strictest[timed.edges["at"]] = _extreme(timed, timed.edges, np.maximum)["access"]
    ahead = arcs.ahead(new)
    entry_costs = np.where(ahead > strictest[arcs.here], turns.entry_costs[ahead], 0)
    return arcs.with_costs(
        new, np.minimum(arcs.bare + records["cost"][arcs.here] + entry_costs, arcs.untimed)
    )


def landmarks_for_any_time(network: Network, count: int, selection: str, threads: int) -> Landmarks:
    """Return landmarks on each arc's least cost, which serve searches with and without a time."""
    network.require_unchanged()
    if network.timed:
        network = dataclasses.replace(network, turns=with_least_costs(network, network.timed))
    return network.landmarks(count, selection, threads)


def _extreme(timed: TimedRules, rules: Array, pick: np.ufunc) -> Array:
    """Return a state for each rule in which each field is the least, or the greatest, that it ever is."""
    found = timed.untimed(rules)
    counts = 1 << rules["condition_count"].astype(np.int64)
    states = timed.states[ranges(rules["first_state"], counts)]
    owners = np.arange(len(rules)).repeat(counts)
    for field in ("cost", "duration_ms", "access"):
        pick.at(found[field], owners, states[field])
    return found


def _in_states(network: Network, timed: TimedRules, states: Array) -> Array:
    """Return the directed edges, with the timed ones in these states.

    If a scenario or learning has changed an edge's duration, its state is scaled by the same factor.
    """
    records = network.copy_of(network.turns.directed_edges)
    at = timed.edges["at"]
    usual = records[at]
    untimed = timed.untimed(timed.edges)
    pace = usual["duration_ms"] / untimed["duration_ms"].clip(1)
    costs = states["cost"] * (pace if network.cost_per_ms else 1)
    if network.weighting:
        costs = network.weighting.applied(costs, at)
    costs = costs.clip(max=UNREACHABLE - 1)
    is_closed = (usual["cost"] == UNREACHABLE) | (states["access"] == Permission.CLOSED)
    records["cost"][at] = np.where(is_closed, UNREACHABLE, costs)
    records["duration_ms"][at] = (states["duration_ms"] * pace).clip(max=UNREACHABLE)
    records["access"][at] = states["access"]
    records["pushed"][at] = states["pushed"]
    return records


class _TimedArcs:
    """The entries of a graph's arcs that timed rules may change.

    Attributes:
        here, there: The directed edges that each leaves and enters.
        untimed: Each one's cost when no time is given.
        bare: The cost of each one's turn, without any term that a rule decides.
    """

    def __init__(self, network: Network, timed: TimedRules) -> None:
        turns = network.turns
        graph = network.turns.graph
        edges = network.streets.edges
        self._network = network
        self._rules = timed.turns
        flagged = turns.directed_edges.reshape(-1, 2)[edges["flags"] & TIMED > 0].ravel()
        vertices = ranges(flagged["first_vertex"], flagged["vertex_count"])
        own = slot_of(vertices[:, None], np.arange(2)).ravel()
        slots = np.union1d(own, opposite(graph.arcs["to"][graph.arcs_of(own)[0]]))
        entries, owners = graph.arcs_of(slots)
        is_open = graph.arcs["cost"][entries] < UNREACHABLE
        entries = entries[is_open]
        self._entries = entries
        tails, heads = _ends(slots[owners[is_open]], graph.arcs["to"][entries])
        self._keys = tails << 32 | heads
        self.here = turns.vertex_edges[tails]
        self.there = turns.vertex_edges[heads]
        left = edges[edge_of(self.here)]
        self._junctions = np.where(is_against(self.here), left["start"], left["end"])
        self.untimed = graph.arcs["cost"][entries].astype(np.int64)
        bare = self.untimed - turns.directed_edges["cost"][self.here]
        bare -= self.entry_costs(turns)
        bare -= self.of_turns(timed.untimed(timed.turns)["cost"])
        self.bare = bare.clip(0)

    def ahead(self, turns: TurnGraph) -> Array:
        """Return the Permission that each arc needs: the stricter of its gate's and its next edge's."""
        gates = turns.junctions["access"][self._junctions] * (self.there != reverse(self.here))
        ahead: Array = np.maximum(turns.directed_edges["access"][self.there], gates)
        return ahead

    def entry_costs(self, turns: TurnGraph) -> Array:
        """Return the penalty that each arc pays for entering a stricter road."""
        ahead = self.ahead(turns)
        return np.where(ahead > turns.directed_edges["access"][self.here], turns.entry_costs[ahead], 0)

    def of_turns(self, costs: Array) -> Array:
        """Given a cost for each timed turn, return each arc's sum of those that are about it."""
        keys = self._rules["at"].astype(np.int64) << 32 | self._rules["to"]
        order = keys.argsort()
        sums = np.append(0, costs[order].cumsum(dtype=np.int64))
        first, last = (keys[order].searchsorted(self._keys, end) for end in ("left", "right"))
        found: Array = sums[last] - sums[first]
        return found

    def with_costs(self, turns: TurnGraph, costs: Array) -> TurnGraph:
        """Return the turn graph with these costs on these arcs."""
        arcs = self._network.copy_of(turns.graph.arcs)
        arcs["cost"][self._entries] = costs.clip(0, UNREACHABLE)
        return turns._replace(graph=turns.graph._replace(arcs=arcs))

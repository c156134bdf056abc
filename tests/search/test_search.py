"""The searches and their bounds on plain graphs, against NetworkX."""

import heapq
import math
import random
from itertools import pairwise, product
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernels import Heap, Searcher
from router.jit.kernels import kernel
from router.search import dijkstra
from router.search.ch.contraction import contract
from router.search.ch.query import NO_HIERARCHY
from router.search.dijkstra import grow_corridor, grow_to, tree_from
from router.search.graph import BACKWARD, FORWARD, MEASURE, SEED, UNREACHABLE, slot_of
from router.search.landmarks import SELECTIONS
from router.search.plateaus import find_plateaus, via_path
from router.search.workspace import SETTLED, new_workspace

BOUNDS = ("zero", "great-circle", *SELECTIONS)
COSTS = {
    "tiny": (0, 0, 1, 1, 2),
    "ordinary": range(1000),
    "huge": (0, 1, *(UNREACHABLE // part for part in (7, 3, 2)), UNREACHABLE - 2, UNREACHABLE - 1),
}


class Case:
    """A random directed graph with loops, parallel arcs and, when it is sparse, unreachable parts."""

    def __init__(self, seed, size, arcs_per_vertex, costs, cost_per_m):
        self.random, self.size, self.costs = random.Random(seed), size, COSTS[costs]
        positions = [[self.random.randrange(4) for _ in "xyz"] for _ in range(size)]
        ends = [self.random.choices(range(size), k=2) for _ in range(int(size * arcs_per_vertex))]
        ends += ends[: len(ends) // 8]
        # Only costs that grow with distance leave the great-circle bound above zero.
        self.arcs = [
            (u, v, self.random.choice(self.costs) + int(cost_per_m * math.dist(positions[u], positions[v])))
            for u, v in ends
        ]
        self.searcher = Searcher(positions, self.arcs)
        self.reference = nx.MultiDiGraph()
        self.reference.add_nodes_from(range(size))
        self.reference.add_weighted_edges_from(self.arcs)

    def seeds(self):
        count = self.random.randint(1, min(4, 2 * self.size))
        return [(self.random.randrange(self.size), self.random.choice(self.costs)) for _ in range(count)]

    def bound(self, name):
        largest = max(nx.strongly_connected_components(self.reference), key=len)
        candidates = self.random.choice([largest, range(self.size)])
        return self.searcher.bound(name, candidates, self.random.randint(1, 5))

    def true_costs(self, seeds, side):
        """Return each vertex's cost from the seeds, or (BACKWARD) to them."""
        graph = self.reference.copy() if side == FORWARD else self.reference.reverse()
        graph.add_weighted_edges_from(("seeds", vertex, cost) for vertex, cost in seeds)
        costs = nx.single_source_dijkstra_path_length(graph, "seeds")
        return [min(costs.get(vertex, math.inf), UNREACHABLE) for vertex in range(self.size)]

    def path_cost(self, sources, path, targets):
        """Return infinity unless the path leads, arc by arc, from a source to a target."""
        options = [
            [cost for vertex, cost in sources if vertex == path[0]],
            *([cost for *ends, cost in self.arcs if tuple(ends) == step] for step in pairwise(path)),
            [cost for vertex, cost in targets if vertex == path[-1]],
        ]
        return sum(min(costs, default=math.inf) for costs in options)


cases = st.builds(
    Case,
    seed=st.integers(0, 1 << 32),
    size=st.integers(1, 40),
    arcs_per_vertex=st.sampled_from([2, 1.2, 4, 0.5]),
    costs=st.sampled_from(list(COSTS)),
    cost_per_m=st.sampled_from([0, 1, 700, UNREACHABLE // 12]),
)


@pytest.mark.slow
@pytest.mark.parametrize("both_ways", [False, True], ids=["one-way", "both-ways"])
@pytest.mark.parametrize("name", BOUNDS)
@given(case=cases)
def test_search_finds_the_cheapest_path(name, both_ways, case):
    bound = case.bound(name)
    for _ in range(4):
        sources, targets = case.seeds(), case.seeds()
        reach = case.true_costs(sources, FORWARD)
        expected = min(UNREACHABLE, *(reach[vertex] + cost for vertex, cost in targets))

        cost, path, settled = case.searcher.search(bound, both_ways, sources, targets)

        assert cost == expected
        assert settled <= case.size * (1 + both_ways)
        if expected == UNREACHABLE:
            assert path == []
        else:
            assert case.path_cost(sources, path, targets) == expected
            assert case.searcher.search(bound, both_ways, sources, targets, expected + 1)[0] == expected
            assert case.searcher.search(bound, both_ways, sources, targets, expected)[:2] == (expected, [])


@pytest.mark.slow
@pytest.mark.parametrize("side", [FORWARD, BACKWARD], ids=["forward", "backward"])
@pytest.mark.parametrize("name", BOUNDS[1:])
@given(case=cases)
def test_bound_is_admissible_and_consistent(name, side, case):
    goals = case.seeds()
    estimates = case.searcher.estimates(case.bound(name), side, goals)

    for estimate, truth in zip(estimates, case.true_costs(goals, side ^ 1), strict=True):
        assert 0 <= estimate <= truth
    for tail, head, cost in case.arcs:
        farther, nearer = (tail, head) if side == FORWARD else (head, tail)
        assert estimates[farther] <= cost + estimates[nearer]


@given(case=cases, side=st.sampled_from([FORWARD, BACKWARD]))
def test_a_tree_holds_every_cost(case, side):
    root = case.seeds()[0][0]
    expected = [min(cost, UNREACHABLE) for cost in case.true_costs([(root, 0)], side)]

    tree = tree_from(case.searcher.graph, root, side)

    assert tree.costs.tolist() == expected
    assert tree.costs[tree.order].tolist() == sorted(cost for cost in expected if cost < UNREACHABLE)


@given(case=cases, side=st.sampled_from([FORWARD, BACKWARD]), seed=st.integers(0, 99))
def test_a_local_tree_settles_the_goals_within_their_ceilings(case, side, seed):
    seeds, rng, work = case.seeds(), np.random.default_rng(seed), case.searcher.work
    expected = np.minimum(case.true_costs(seeds, side), UNREACHABLE)
    goals = rng.integers(case.size, size=3)
    ceilings = expected[goals] + rng.choice([-1, 0, 0, 1, 500, UNREACHABLE], 3)

    with patch.multiple(dijkstra, FIRST_ROUND=1, LOOKING_BACK=1 / 8):
        grow_to(case.searcher.graph, work, np.array(seeds, SEED), side, goals, ceilings)

    labels = work.labels[slot_of(np.arange(case.size), side)]
    is_settled = labels["state"] == SETTLED
    assert is_settled[goals[(expected[goals] <= ceilings) & (expected[goals] < UNREACHABLE)]].all()
    assert (UNREACHABLE - labels["saving"] == expected)[is_settled].all()


@given(case=cases, slack=st.sampled_from([-1, 0, 2, 900, UNREACHABLE]))
def test_a_corridor_holds_just_the_paths_within_the_limit(case, slack):
    ends = case.seeds(), case.seeds()
    costs = np.array([case.true_costs(ends[side], side) for side in (FORWARD, BACKWARD)])
    limit = min(int(costs.sum(axis=0).min()) + slack, UNREACHABLE - 1)

    with patch.object(dijkstra, "FIRST_ROUND", 2):
        grow_corridor(case.searcher.graph, case.searcher.work, *(np.array(e, SEED) for e in ends), limit)

    found = UNREACHABLE - case.searcher.work.labels["saving"].reshape(-1, 2).T.astype(np.int64)
    is_within = costs.sum(axis=0) <= limit
    assert (found.sum(axis=0) <= limit).tolist() == is_within.tolist()
    assert found[:, is_within].tolist() == costs[:, is_within].tolist()


compiled_via_path = kernel(via_path)


@kernel
def compiled_plateaus(hierarchy, work, sources, targets, max_cost, min_span, found):
    return find_plateaus(hierarchy, work, sources, targets, max_cost, min_span, found)


@pytest.mark.slow
@pytest.mark.parametrize("is_contracted", [False, True])
@given(case=cases, slack=st.sampled_from([0, 2, 900, UNREACHABLE]), min_span=st.sampled_from([0, 2, 500]))
def test_a_plateaus_path_has_no_detour_smaller_than_its_span(is_contracted, case, slack, min_span):
    graph, ends = case.searcher.graph, (case.seeds(), case.seeds())
    hierarchy = contract(graph, lambda: np.zeros(len(graph.arcs), MEASURE)) if is_contracted else NO_HIERARCHY
    work = new_workspace(case.size, max(len(graph.arcs), len(hierarchy.upward.arcs)))
    via_costs = np.sum([case.true_costs(ends[side], side) for side in (FORWARD, BACKWARD)], axis=0)
    limit = min(int(via_costs.min()) + slack, UNREACHABLE - 1)
    sources, targets = (np.array(seeds, SEED) for seeds in ends)

    if not is_contracted:
        grow_corridor(graph, work, sources, targets, limit)
    found, costs = np.zeros(case.size, np.int64), []
    for via in found[: compiled_plateaus(hierarchy, work, sources, targets, limit, min_span, found)] % (
        1 << 32
    ):
        cost, length = compiled_via_path(hierarchy, work, sources, via)
        costs.append(cost)
        assert cost == via_costs[hierarchy.ranks.tolist().index(via) if is_contracted else via] <= limit
        if length < 0:
            continue
        path = work.path[:length].tolist()
        assert case.path_cost(ends[0], path, ends[1]) == cost
        for start, vertex in enumerate(path):
            least = case.true_costs([(vertex, 0)], FORWARD)
            for end in range(start + 1, length):
                part = case.path_cost([(vertex, 0)], path[start : end + 1], [(path[end], 0)])
                assert part >= min_span or part == least[path[end]]
    if min_span == 0 and via_costs.min() <= limit:
        assert min(costs) == via_costs.min()


def test_a_gate_does_not_make_a_search_settle_all_that_is_cheaper():
    """A long street, with a gate near its start and a house behind that."""
    house, penalty = 20_000, 1_000_000
    street = [arc for v in range(house - 1) for arc in ((v, v + 1, 1), (v + 1, v, 1))]
    searcher, start = Searcher(np.zeros((house + 1, 3)), [*street, (5, house, penalty)]), np.zeros(1, SEED)

    grow_to(searcher.graph, searcher.work, start, FORWARD, np.array([house]), np.array([penalty + 5]))
    assert searcher.work.labels["state"][slot_of(house, FORWARD)] == SETTLED
    assert searcher.work.touched[0] < 1000

    grow_corridor(searcher.graph, searcher.work, start, np.array([(house, 0)], SEED), penalty + 9)
    assert searcher.work.labels["state"][slot_of(house, FORWARD)] == SETTLED
    assert searcher.work.touched[0] < 1000


@given(st.lists(st.none() | st.integers(-UNREACHABLE, 2 * UNREACHABLE) | st.integers(-2, 2), min_size=30))
def test_heap_gives_the_least_key_first(keys):
    ours, reference = Heap(len(keys)), []
    for item, key in enumerate(keys + [None] * len(keys)):
        if key is not None:
            ours.push(key, item)
            heapq.heappush(reference, (key, item))
        elif reference:
            assert ours.pop() == heapq.heappop(reference)
    assert ours.size == 0


def grid(side):
    cells = list(product(range(side), repeat=2))
    steps = nx.grid_2d_graph(side, side).to_directed().edges
    return Searcher([(*cell, 0) for cell in cells], [(cells.index(a), cells.index(b), 10) for a, b in steps])


@pytest.mark.parametrize("both_ways", [False, True])
@pytest.mark.parametrize(("start", "goal"), [(0, 399), (399, 0), (19, 380), (380, 19), (42, 315)])
def test_ties_go_toward_the_goal(start, goal, both_ways):
    """With landmarks in the corners the bound is perfect, and every cell between the ends ties."""
    searcher = grid(20)
    bound = searcher.bound("farthest", [0, 19, 380, 399], 4)

    _, path, settled = searcher.search(bound, both_ways, [(start, 0)], [(goal, 0)])

    assert 0 < settled <= len(path)


@pytest.mark.parametrize("name", BOUNDS[1:])
def test_a_bound_narrows_the_search(name):
    searcher, trip = grid(20), ([(202, 0)], [(217, 0)])
    _, _, blind = searcher.search(searcher.bound("zero"), False, *trip)
    _, _, guided = searcher.search(searcher.bound(name, range(400), 8), False, *trip)
    assert guided < blind / 4


@pytest.mark.parametrize("selection", SELECTIONS)
def test_landmarks_are_the_same_each_time_on_any_number_of_threads(selection):
    first, *others = (grid(12).landmarks(range(144), 8, selection, threads) for threads in (1, 1, 3))
    for other in others:
        assert other.vertices.tolist() == first.vertices.tolist()
        assert np.array_equal(other.table.rows, first.table.rows)


@pytest.mark.parametrize("selection", SELECTIONS)
@given(case=cases, count=st.integers(1, 8))
def test_landmarks_are_distinct_candidates(selection, case, count):
    candidates = max(nx.strongly_connected_components(case.reference), key=len)
    chosen = case.searcher.landmarks(candidates, count, selection).vertices.tolist()
    assert len(set(chosen)) == len(chosen) == min(count, len(candidates))
    assert set(chosen) <= candidates

"""The plain-Python searches, held against NetworkX and against the kernels."""

import math
import random
import weakref
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from command import python
from router import textbook
from router.search.dijkstra import tree_from
from router.search.graph import UNREACHABLE
from router.textbook import (
    SearchLimitError,
    astar,
    beam,
    breadth_first,
    check_heuristic,
    dijkstra,
    greedy,
    grid_neighbors,
    grid_path,
    ida_star,
    sma_star,
    weighted_astar,
)

SCRIPTS = Path(__file__).parents[2] / "scripts"
INFORMED = [astar, greedy, weighted_astar, ida_star, sma_star, beam]


class Case:
    """A random graph with cycles, loops, ties and free edges. Its heuristic is admissible, and no more."""

    def __init__(self, seed):
        chance = random.Random(seed)
        nodes = [object() for _ in range(chance.randint(2, 14))]  # they cannot be compared
        costs = chance.choice([[0, 1, 1, 2, 5, 9], [1], [0.1, 0.2, 0.3, 0.7]])
        self.start, self.goal, self.graph = nodes[0], nodes[-1], nx.DiGraph()
        self.graph.add_nodes_from(nodes)
        for _ in range(chance.randint(1, 4) * len(nodes)):
            self.graph.add_edge(*chance.choices(nodes, k=2), weight=chance.choice(costs))
        self.to_go = nx.shortest_path_length(self.graph, target=self.goal, weight="weight")
        self.estimates = {node: self.to_go.get(node, 9) * chance.choice([0, 0, 0.5, 1]) for node in nodes}
        self.least = self.to_go.get(self.start)

    def neighbors(self, node):
        return [(other, edge["weight"]) for other, edge in self.graph[node].items()]

    def solve(self, search, **options):
        informed = [] if search in (dijkstra, breadth_first) else [self.estimates.get]
        if result := search(self.start, self.goal, self.neighbors, *informed, **options):
            assert (result.path[0], result.path[-1]) == (self.start, self.goal)
            assert nx.path_weight(self.graph, result.path, "weight") == pytest.approx(result.cost)
            assert not result.optimal or result.cost == pytest.approx(self.least)
        return result


CASES = [Case(seed) for seed in range(500)]


@pytest.mark.parametrize(
    "search",
    [astar, dijkstra, ida_star, partial(ida_star, remember=0), partial(ida_star, remember=3), sma_star],
)
def test_exact_searches_agree_with_networkx(search):
    for case in CASES:
        result = case.solve(search)
        assert result is None if case.least is None else result.optimal


def test_inexact_searches_keep_their_lesser_promises():
    for case in CASES:
        results = [case.solve(search) for search in (breadth_first, greedy, beam)] + [
            case.solve(weighted_astar, weight=2)
        ]
        narrow = case.solve(beam, width=1)
        if case.least is None:
            assert not any([*results, narrow])
            continue
        assert not any(result.optimal for result in results)
        assert len(results[0].path) == len(nx.shortest_path(case.graph, case.start, case.goal))
        assert results[-1].cost <= 2 * case.least + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("max_nodes", [1, 2, 3, 4, 5, 7, 12])
def test_sma_star_finds_the_best_path_that_fits(max_nodes):
    for case in CASES:
        least = {case.start: 0}  # by Bellman and Ford, over paths of so many steps
        for _ in range(max_nodes - 1):
            for node, cost in list(least.items()):
                for other, step in case.neighbors(node):
                    least[other] = min(least.get(other, math.inf), cost + step)
        result = case.solve(sma_star, max_nodes=max_nodes)
        assert (result and result.cost) == pytest.approx(least.get(case.goal))
        assert not result or len(result.path) <= max_nodes


def test_sma_star_keeps_its_budget():
    alive, most = weakref.WeakValueDictionary(), 0
    moves = grid_neighbors(["......", "#####.", "......", ".####.", "......"], diagonal=True)

    class Cell(list):
        def __hash__(self):
            return hash(tuple(self))

    def neighbors(node):
        nonlocal most
        for cell, cost in moves(node):
            most = max(most, len(alive))
            fresh = Cell(cell)
            alive[id(fresh)] = fresh
            yield fresh, cost

    result = sma_star(Cell((0, 0)), Cell((4, 0)), neighbors, lambda node: 0, max_nodes=16)
    assert result.cost == 14 and 10 < most <= 16 + 2  # and the neighbors being looked at


@pytest.mark.parametrize("search", INFORMED)
def test_long_paths_endless_graphs_and_walled_goals(search):
    def onward(number):
        return [(number + 1, 1), (number, 0)]

    assert search(0, lambda number: number == 5000, onward, lambda number: 5000 - number).cost == 5000
    assert search(0, 0, onward, lambda _: 0).path == [0]
    with pytest.raises(SearchLimitError, match="after 50 expansions"):
        search(0, -1, onward, lambda _: 0, max_expansions=50)
    walled = grid_neighbors(["." * 12 + "#."] * 12, diagonal=True)
    assert search((0, 0), (11, 13), walled, lambda cell: textbook.octile(cell, (11, 13))) is None


@pytest.mark.parametrize("search", INFORMED)
def test_bad_numbers_are_refused(search):
    for cost in (-1, math.nan):
        with pytest.raises(ValueError, match="from 'a' to 'b' costs"):
            search("a", "b", lambda _, cost=cost: [("b", cost)], lambda _: 0)
    with pytest.raises(ValueError, match="heuristic gives NaN"):
        search("a", "b", lambda _: [("b", 1)], lambda _: math.nan)
    assert search("a", "b", lambda _: [("b", math.inf)], lambda _: 0) is None


def test_astar_reopens_a_node_and_asks_the_heuristic_once():
    edges, asked = {"s": {"a": 1, "b": 3}, "a": {"b": 1}, "b": {"g": 3}}, Counter()

    def heuristic(node):
        asked[node] += 1
        return 4 if node == "a" else 0

    result = astar("s", "g", lambda node: edges[node].items(), heuristic)
    assert (result.path, result.cost, result.expanded) == (list("sabg"), 5, 4) and set(asked.values()) == {1}


def test_grids():
    assert grid_path(["..."] * 3, (0, 0), (2, 2)).cost == 4
    result = grid_path(["S...", ".##.", "..#.", ".#.G"], (0, 0), (3, 3))
    assert result.path == [(0, 0), (0, 1), (0, 2), (0, 3), (1, 3), (2, 3), (3, 3)] and result.cost == 6
    assert grid_path(["." * 30] * 30, (0, 0), (29, 29)).expanded == 58  # ties go toward the goal
    assert grid_path([".#", "#."], (0, 0), (1, 1), diagonal=True) is None
    assert grid_path([".#", ".."], (0, 0), (1, 1), diagonal=True).cost == 2
    assert grid_path(["..."] * 3, (0, 0), (2, 2), True).cost == pytest.approx(2 * math.sqrt(2))
    assert grid_path(["..."] * 3, (0, 0), (2, 2), True, diagonal_cost=1).cost == 2
    assert grid_path(["..."], (0, 0), (0, 2), costs=np.full((1, 3), 200, np.uint8)).cost == 400
    for rows in ([[0, 1, 0]], "..#"):
        with pytest.raises(ValueError, match="rows of text"):
            grid_path(rows, (0, 0), (0, 2))
    for cell in ((0, 1), (-1, 0), (0, 2)):
        with pytest.raises(ValueError, match="wall or outside"):
            grid_path([".#"], (0, 0), cell)


@pytest.mark.parametrize("moves", [{}, {"diagonal": True}, {"diagonal": True, "diagonal_cost": 1}])
def test_a_grids_heuristic_fits_its_moves_and_costs(moves):
    chance = random.Random(1)
    for _ in range(40):
        rows = [
            ["#" if 0 < row + column < 12 and chance.random() < 0.2 else "." for column in range(7)]
            for row in range(7)
        ]
        costs = [chance.choices([0.2, 1, 5], k=7) for _ in rows]
        found = grid_path(rows, (0, 0), (6, 6), costs=costs, **moves)
        best = dijkstra((0, 0), (6, 6), grid_neighbors(rows, costs=costs, **moves))
        assert (found and found.cost) == pytest.approx(best and best.cost)


def test_check_heuristic_on_a_grid():
    def check(distance):
        return check_heuristic((0, 0), (4, 4), grid_neighbors(["....."] * 5, True), partial(distance, (4, 4)))

    assert (
        str(check(textbook.manhattan))
        == "Not admissible: it estimates 2 at (3, 3), where the true cost is 1.41421."
    )
    assert all(map(check, (textbook.octile, textbook.chebyshev, textbook.euclidean)))


def test_check_heuristic_names_every_fault():
    inconsistent = 0
    for case in CASES:
        report = check_heuristic(case.start, case.goal, case.neighbors, h := case.estimates.get)
        edges = case.graph.edges({case.start} | nx.descendants(case.graph, case.start), "weight")
        assert report.admissible
        assert set(report.inconsistencies) == {(a, b) for a, b, cost in edges if h(a) > cost + h(b) + 1e-9}
        inconsistent += not report.consistent
    assert inconsistent > 100


def test_astar_on_a_street_graph_agrees_with_the_kernels(sample):
    network = sample._engine.network
    graph, table = network.turns.graph, sample._engine.prepared.landmarks.table
    rows = table.rows.astype(np.int64) * table.quantum

    def neighbors(vertex):
        arcs = graph.arcs[graph.first[2 * vertex] : graph.first[2 * vertex + 1]]
        return zip((arcs["to"] // 2).tolist(), arcs["cost"].tolist(), strict=True)

    vertices = random.Random(1).sample(range(graph.vertex_count), 6)
    for start, goal in product(vertices, repeat=2):
        bounds = (rows - rows[goal]).max(axis=1).tolist()
        result = astar(start, goal, neighbors, bounds.__getitem__)
        assert (result.cost if result else UNREACHABLE) == tree_from(graph, start, 0).costs[goal]


@pytest.mark.slow
def test_the_examples(tmp_path):
    grids = python(SCRIPTS / "grid_example.py", cwd=tmp_path).out.split("\n\n")
    assert all("cost 24," in grid for grid in grids) and grids[0].count(".") > 2 * grids[1].count(".")
    table = [
        line.replace(",", "").split()[-3:]
        for line in python(SCRIPTS / "sliding_tiles.py", cwd=tmp_path).out.splitlines()[1:]
    ]
    assert [moves for moves, *_ in table] == ["26"] * 4
    misplaced, manhattan, *stronger = (int(expanded) for _, expanded, _ in table)
    assert misplaced > manhattan > max(stronger)

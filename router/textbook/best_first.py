"""One best-first search. A*, Dijkstra's algorithm and the rest are its settings."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from router.textbook.problem import Goal, Heuristic, Neighbors, Node, Path, Problem, Result


class Order(NamedTuple):
    """The path to take next is that with the least f(g, h), where h is its last node's estimate."""

    f: Callable[[float, float], float] = lambda g, h: g + h
    g: Callable[[Path], float] = lambda path: path.cost
    reopens: bool = True  # an inconsistent heuristic can lead to a node by a dear path first


def best_first(start: Node, problem: Problem, order: Order) -> Iterator[Path]:
    """Yield each path as it comes to the front, before expanding it."""
    best: dict[Node, Path] = {}
    estimates: dict[Node, float] = {}
    frontier: list[tuple[float, float, int, Path]] = []
    newest_first = count(0, -1)  # it also keeps the heap from comparing nodes

    def offer(path: Path) -> None:
        if (rival := best.get(path.node)) is None:
            estimates[path.node] = problem.estimate(path.node)
        elif not order.reopens or order.g(rival) <= order.g(path):
            return
        best[path.node] = path
        if (h := estimates[path.node]) < math.inf:
            # Of equal f, the lesser h is nearer the goal.
            heappush(frontier, (order.f(order.g(path), h), h, next(newest_first), path))

    offer(Path(start))
    while frontier:
        path = heappop(frontier)[-1]
        if best[path.node] is path:  # or else it is stale: a better one was found since
            yield path
            for longer in problem.expand(path):
                offer(longer)


def _solve(start: Node, problem: Problem, order: Order, optimal: bool) -> Result | None:
    # A goal counts only at the front: until then, a cheaper path to it may turn up.
    for path in best_first(start, problem, order):
        if problem.is_goal(path.node):
            return problem.result(path, optimal)
    return None


def astar(
    start: Node,
    goal: Goal,
    neighbors: Neighbors,
    heuristic: Heuristic | None = None,
    *,
    max_expansions: int | None = None,
) -> Result | None:
    """Find the cheapest path, if the heuristic never overestimates."""
    return _solve(start, Problem(goal, neighbors, heuristic, max_expansions), Order(), optimal=True)


def dijkstra(
    start: Node, goal: Goal, neighbors: Neighbors, *, max_expansions: int | None = None
) -> Result | None:
    """Find the cheapest path, with no heuristic."""
    return astar(start, goal, neighbors, max_expansions=max_expansions)


def breadth_first(
    start: Node, goal: Goal, neighbors: Neighbors, *, max_expansions: int | None = None
) -> Result | None:
    """Find the path of the fewest steps, whatever they cost."""
    order = Order(g=lambda path: path.steps)
    return _solve(start, Problem(goal, neighbors, None, max_expansions), order, optimal=False)


def greedy(
    start: Node, goal: Goal, neighbors: Neighbors, heuristic: Heuristic, *, max_expansions: int | None = None
) -> Result | None:
    """Find some path, by always going on from the node that seems nearest to the goal."""
    order = Order(f=lambda g, h: h, reopens=False)
    return _solve(start, Problem(goal, neighbors, heuristic, max_expansions), order, optimal=False)


def weighted_astar(
    start: Node,
    goal: Goal,
    neighbors: Neighbors,
    heuristic: Heuristic,
    weight: float = 1.5,
    *,
    max_expansions: int | None = None,
) -> Result | None:
    """Find a path that costs at most `weight` times the least, usually sooner than A* does."""
    if not 1 <= weight < math.inf:
        raise ValueError(f"weight must be a number, 1 or more, not {weight!r}.")
    order = Order(f=lambda g, h: g + weight * h)
    return _solve(start, Problem(goal, neighbors, heuristic, max_expansions), order, optimal=weight == 1)


# Testing a heuristic on every node and edge of a finite graph.


@dataclass(frozen=True)
class HeuristicReport:
    """Where a heuristic fails. It is true if it fails nowhere, and prints as a sentence.

    Attributes:
        overestimates: For each such node, its estimate and the true cost to the goal.
        inconsistencies: For each such edge (from, to), how much the estimate drops and what the edge costs.
    """

    overestimates: dict[Node, tuple[float, float]]
    inconsistencies: dict[tuple[Node, Node], tuple[float, float]]

    @property
    def admissible(self) -> bool:
        return not self.overestimates

    @property
    def consistent(self) -> bool:
        return self.admissible and not self.inconsistencies

    def __bool__(self) -> bool:
        return self.consistent

    def __str__(self) -> str:
        for node, (estimate, cost) in self.overestimates.items():
            return f"Not admissible: it estimates {estimate:g} at {node!r}, where the true cost is {cost:g}."
        for (a, b), (drop, cost) in self.inconsistencies.items():
            return f"Not consistent: it drops by {drop:g} from {a!r} to {b!r}, which costs {cost:g}."
        return "Admissible and consistent."


def check_heuristic(
    start: Node, goal: Goal, neighbors: Neighbors, heuristic: Heuristic, *, max_expansions: int | None = None
) -> HeuristicReport:
    """Hold a heuristic against the true costs, on all that can be reached from the start."""
    problem = Problem(goal, neighbors, heuristic, None)
    reached = best_first(start, Problem(goal, neighbors, None, max_expansions), Order())
    estimates = {path.node: problem.estimate(path.node) for path in reached}

    # One search backward from a node made up to lie behind all goals gives every true cost.
    beyond = object()
    arrivals = defaultdict(list, {beyond: [(node, 0.0) for node in estimates if problem.is_goal(node)]})
    inconsistencies = {}
    for node, estimate in estimates.items():
        for neighbor, cost in problem.edges(node):
            arrivals[neighbor].append((node, cost))
            if _exceeds(estimate, cost + estimates[neighbor]):
                inconsistencies[node, neighbor] = estimate - estimates[neighbor], cost
    overestimates = {
        path.node: (estimates[path.node], path.cost)
        for path in best_first(beyond, Problem(None, arrivals.__getitem__, None, None), Order())
        if _exceeds(estimates.get(path.node, 0), path.cost)
    }
    return HeuristicReport(overestimates, inconsistencies)


def _exceeds(a: float, b: float) -> bool:
    """Allow for rounding: the same floats, added in another order, differ in the last digits."""
    return a > b and not math.isclose(a, b, rel_tol=1e-12)

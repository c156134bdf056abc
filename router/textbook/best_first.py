"""One best-first search, of which A*, Dijkstra's algorithm and others are settings.

`check_heuristic` uses it to compare a heuristic with the true costs.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from router.textbook.problem import Goal, Heuristic, Neighbors, Node, Path, Problem, Result


class Priority(NamedTuple):
    """Which path to take next: the one with the least f(g, h).

    g is the measure of the path so far, and h the heuristic's estimate from its last node.
    """

    f: Callable[[float, float], float] = lambda g, h: g + h
    g: Callable[[Path], float] = lambda path: path.cost
    # Whether a better path to a node replaces the first. With an inconsistent heuristic, the first may be
    # a costly one.
    reopens: bool = True


def best_first(start: Node, problem: Problem, priority: Priority) -> Iterator[Path]:
    """Yield each path as it comes to the front, before expanding it."""
    best: dict[Node, Path] = {}
    estimates: dict[Node, float] = {}
    frontier: list[tuple[float, float, int, Path]] = []
    newest_first = count(0, -1)  # breaks ties, so the heap never has to compare two paths

    def offer(path: Path) -> None:
        if (rival := best.get(path.node)) is None:
            estimates[path.node] = problem.estimate(path.node)
        elif not priority.reopens or priority.g(rival) <= priority.g(path):
            return
        best[path.node] = path
        if (h := estimates[path.node]) < math.inf:
            # Of equal f, the lesser h is nearer the goal.
            heappush(frontier, (priority.f(priority.g(path), h), h, next(newest_first), path))

    offer(Path(start))
    while frontier:
        path = heappop(frontier)[-1]
        if best[path.node] is path:  # or else it is stale: a better one was found since
            yield path
            for longer in problem.expand(path):
                offer(longer)


def _solve(start: Node, problem: Problem, priority: Priority, optimal: bool) -> Result | None:
    # A goal counts only at the front: until then, a cheaper path to it may turn up.
    for path in best_first(start, problem, priority):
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
    return _solve(start, Problem(goal, neighbors, heuristic, max_expansions), Priority(), optimal=True)


def dijkstra(
    start: Node, goal: Goal, neighbors: Neighbors, *, max_expansions: int | None = None
) -> Result | None:
    """Find the cheapest path, with no heuristic."""
    return astar(start, goal, neighbors, max_expansions=max_expansions)


def breadth_first(
    start: Node, goal: Goal, neighbors: Neighbors, *, max_expansions: int | None = None
) -> Result | None:
    """Find the path of the fewest steps, whatever they cost."""
    priority = Priority(g=lambda path: path.steps)
    return _solve(start, Problem(goal, neighbors, None, max_expansions), priority, optimal=False)


def greedy(
    start: Node, goal: Goal, neighbors: Neighbors, heuristic: Heuristic, *, max_expansions: int | None = None
) -> Result | None:
    """Find some path, by always going on from the node that seems nearest to the goal."""
    priority = Priority(f=lambda g, h: h, reopens=False)
    return _solve(start, Problem(goal, neighbors, heuristic, max_expansions), priority, optimal=False)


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
    priority = Priority(f=lambda g, h: g + weight * h)
    return _solve(start, Problem(goal, neighbors, heuristic, max_expansions), priority, optimal=weight == 1)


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
    """Compare a heuristic with the true costs, on every node and edge that can be reached from the start."""
    problem = Problem(goal, neighbors, heuristic, None)
    reached = best_first(start, Problem(goal, neighbors, None, max_expansions), Priority())
    estimates = {path.node: problem.estimate(path.node) for path in reached}

    # Make up one node that every goal leads to at no cost. A search backward from it gives all true costs.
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
        for path in best_first(beyond, Problem(None, arrivals.__getitem__, None, None), Priority())
        if _exceeds(estimates.get(path.node, 0), path.cost)
    }
    return HeuristicReport(overestimates, inconsistencies)


def _exceeds(a: float, b: float) -> bool:
    """Tell whether a > b by more than rounding. Floats added in another order differ in the last digits."""
    return a > b and not math.isclose(a, b, rel_tol=1e-12)

"""Testing a heuristic on every node and edge of a finite graph."""

import math
from collections import defaultdict
from dataclasses import dataclass

from router.textbook.best_first import Order, best_first
from router.textbook.problem import Goal, Heuristic, Neighbors, Node, Problem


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

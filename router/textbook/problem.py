"""What all the searches share: the problem with its checks, paths, and the result."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

Node: TypeAlias = Any  # hashable, but not necessarily comparable
Goal: TypeAlias = Hashable | Callable[[Node], bool]
Neighbors: TypeAlias = Callable[[Node], Iterable[tuple[Node, float]]]
Heuristic: TypeAlias = Callable[[Node], float]


class SearchLimitError(RuntimeError):
    """A search reached `max_expansions` with no answer."""


@dataclass(frozen=True)
class Result:
    """A path from the start to a goal, both included.

    Attributes:
        expanded: How many times the search went through a node's neighbors.
        optimal: Whether no path is cheaper, given that the heuristic never overestimates.
    """

    path: list[Node]
    cost: float
    expanded: int
    optimal: bool


@dataclass(eq=False, repr=False, slots=True)
class Path:
    """A way to reach a node. Paths share their beginnings, so each takes the room of one step."""

    node: Node
    cost: float = 0
    steps: int = 0
    before: "Path | None" = None

    def then(self, node: Node, cost: float) -> "Path":
        return Path(node, self.cost + cost, self.steps + 1, self)

    def nodes(self) -> list[Node]:
        path = self
        backward = [self.node]
        while path.before is not None:
            path = path.before
            backward.append(path.node)
        return backward[::-1]


class Problem:
    """A goal, a graph and a heuristic. It checks the values that they give, and counts the expansions."""

    def __init__(
        self, goal: Goal, neighbors: Neighbors, heuristic: Heuristic | None, max_expansions: int | None
    ) -> None:
        self.is_goal: Callable[[Node], bool] = goal if callable(goal) else lambda node: node == goal
        self._neighbors = neighbors
        self._heuristic = heuristic
        self._max_expansions = max_expansions
        self.expanded = 0

    def estimate(self, node: Node) -> float:
        estimate = 0 if self._heuristic is None else self._heuristic(node)
        if estimate != estimate:  # only NaN differs from itself
            raise ValueError(f"The heuristic gives NaN for {node!r}. Give a number, or inf for a dead end.")
        return max(estimate, 0)  # a negative estimate at a goal would end the search too early

    def edges(self, node: Node) -> Iterator[tuple[Node, float]]:
        for neighbor, cost in self._neighbors(node):
            if not cost >= 0:
                raise ValueError(
                    f"The edge from {node!r} to {neighbor!r} costs {cost}. Costs must be 0 or more."
                )
            if cost < math.inf:
                yield neighbor, cost

    def expand(self, path: Path) -> Iterator[Path]:
        """Return the paths that are one step longer."""
        if self._max_expansions is not None and self.expanded >= self._max_expansions:
            raise SearchLimitError(
                f"No answer after {self.expanded:,} expansions. The goal may be out of reach; "
                "if not, raise max_expansions."
            )
        self.expanded += 1
        return (path.then(neighbor, cost) for neighbor, cost in self.edges(path.node))

    def result(self, path: Path, optimal: bool) -> Result:
        return Result(path.nodes(), path.cost, self.expanded, optimal)


def require_count(name: str, value: int, least: int) -> None:
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")

"""SMA*: A* that forgets its worst leaf when memory is full, and finds it again if it must."""

import math
from bisect import bisect_left, insort
from dataclasses import dataclass
from itertools import count, islice

from router.textbook.problem import Goal, Heuristic, Neighbors, Node, Path, Problem, Result, require_count


@dataclass(eq=False, repr=False)
class _Branch:
    path: Path
    parent: "_Branch | None"
    index: int  # among its parent's edges
    f: float  # no goal costs less by way of this branch, leaving aside its children in memory
    serial: int
    children: int = 0
    waiting: dict[int, float] | None = None  # once expanded: each absent child's f, by index

    def rank(self) -> tuple[float, int, int]:
        """Going deepest first, a line of equal f is followed to its end before it can be forgotten."""
        return self.f, -self.path.steps, -self.serial

    def outdoes(self, other: "_Branch") -> bool:
        """Tell whether this makes another way to the same node needless."""
        a, b = self, other
        if a.path.steps != b.path.steps:
            return a.path.steps < b.path.steps and a.path.cost <= b.path.cost
        # Ties are always settled the same way, or two equals could each be given up for the other.
        while a.path.cost == b.path.cost and a.parent and b.parent and a.parent is not b.parent:
            a, b = a.parent, b.parent
        return (a.path.cost, a.index) < (b.path.cost, b.index)


class _Tree:
    """The branches in memory."""

    def __init__(self) -> None:
        self.queue: list[_Branch] = []  # all, best first
        self.by_node: dict[Node, list[_Branch]] = {}
        self._serials = count()

    def add(self, path: Path, parent: _Branch | None, index: int, f: float) -> None:
        branch = _Branch(path, parent, index, f, next(self._serials))
        insort(self.queue, branch, key=_Branch.rank)
        self.by_node.setdefault(path.node, []).append(branch)
        if parent:
            parent.children += 1

    def set_waiting(self, branch: _Branch, waiting: dict[int, float]) -> None:
        self._dequeue(branch)
        branch.waiting, branch.f = waiting, min(waiting.values(), default=math.inf)
        insort(self.queue, branch, key=_Branch.rank)

    def forget_worst_leaf(self, but: _Branch) -> None:
        """Its parent keeps its f, and so knows when it is worth another look."""
        leaf = next(each for each in reversed(self.queue) if not each.children and each is not but)
        self._dequeue(leaf)
        self.by_node[leaf.path.node].remove(leaf)
        if not self.by_node[leaf.path.node]:
            del self.by_node[leaf.path.node]
        assert leaf.parent and leaf.parent.waiting is not None
        leaf.parent.children -= 1
        self.set_waiting(leaf.parent, leaf.parent.waiting | {leaf.index: leaf.f})

    def _dequeue(self, branch: _Branch) -> None:
        del self.queue[bisect_left(self.queue, branch.rank(), key=_Branch.rank)]


def sma_star(
    start: Node,
    goal: Goal,
    neighbors: Neighbors,
    heuristic: Heuristic,
    max_nodes: int = 10_000,
    *,
    max_expansions: int | None = None,
) -> Result | None:
    """Find the cheapest path of at most `max_nodes` nodes, holding no more than that many at any time.

    `neighbors` must list a node's edges in the same order each time.
    """
    require_count("max_nodes", max_nodes, 1)
    problem, tree = Problem(goal, neighbors, heuristic, max_expansions), _Tree()
    tree.add(Path(start), None, 0, problem.estimate(start))
    least_too_long = math.inf  # no path that was given up for its length costs less
    while (best := tree.queue[0]).f < math.inf:
        path = best.path
        if any(rival.outdoes(best) for rival in tree.by_node[path.node]):
            tree.set_waiting(best, {})
        elif best.waiting is not None:
            if len(tree.queue) == max_nodes:
                tree.forget_worst_leaf(but=best)
            index = min(best.waiting, key=best.waiting.__getitem__)
            longer = path.then(*next(islice(problem.edges(path.node), index, None)))
            tree.add(longer, best, index, best.waiting.pop(index))
            tree.set_waiting(best, best.waiting)
        elif problem.is_goal(path.node):
            return problem.result(path, optimal=path.cost <= least_too_long)
        elif path.steps + 1 == max_nodes:
            least_too_long = min(least_too_long, best.f)
            tree.set_waiting(best, {})
        else:
            bounds = (max(best.f, each.cost + problem.estimate(each.node)) for each in problem.expand(path))
            tree.set_waiting(best, dict(enumerate(bounds)))
    return None

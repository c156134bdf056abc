"""Three searches that bound their memory: IDA*, beam search and SMA*.

SMA* is A* that forgets its worst leaf when memory is full, and finds it again if it must.
"""

import math
from bisect import bisect_left, insort
from dataclasses import dataclass
from heapq import nsmallest
from itertools import count, islice

from router.textbook.problem import Goal, Heuristic, Neighbors, Node, Path, Problem, Result, require_count


def ida_star(
    start: Node,
    goal: Goal,
    neighbors: Neighbors,
    heuristic: Heuristic,
    *,
    remember: int = 10_000,
    max_expansions: int | None = None,
) -> Result | None:
    """Find the cheapest path by depth-first rounds, each with a higher bound on g + h.

    It holds one path, and the costs of up to `remember` nodes. Without those it would try every way through
    a graph with cycles, and there are exponentially many.
    """
    require_count("remember", remember, 0)
    problem = Problem(goal, neighbors, heuristic, max_expansions)
    # For each node: its least cost so far, and the negated bound of the round that last expanded it at that
    # cost. As these tuples compare, a path is skipped if it costs more, or the same in the same round.
    known: dict[Node, tuple[float, float]] = {}
    bound = problem.estimate(start)
    while bound < math.inf:
        next_bound = math.inf
        branches = [iter([Path(start)])]
        on_path: dict[Node, None] = {}  # a set that keeps its order
        while branches:
            if (path := next(branches[-1], None)) is None:
                branches.pop()
                if on_path:
                    on_path.popitem()
            elif path.node in on_path or known.get(path.node, (math.inf, 0)) <= (path.cost, -bound):
                continue
            elif (f := path.cost + problem.estimate(path.node)) > bound:
                next_bound = min(next_bound, f)
            elif problem.is_goal(path.node):
                return problem.result(path, optimal=True)
            else:
                if path.node in known or len(known) < remember:
                    known[path.node] = path.cost, -bound
                on_path[path.node] = None
                branches.append(problem.expand(path))
        bound = next_bound
    return None


def beam(
    start: Node,
    goal: Goal,
    neighbors: Neighbors,
    heuristic: Heuristic,
    width: int = 100,
    *,
    max_expansions: int | None = None,
) -> Result | None:
    """Go one step at a time, keeping only the `width` paths of least g + h. It can miss every path."""
    require_count("width", width, 1)
    problem = Problem(goal, neighbors, heuristic, max_expansions)
    layer = [Path(start)]
    visited = set[Node]()
    while layer:
        if arrived := [path for path in layer if problem.is_goal(path.node)]:
            return problem.result(min(arrived, key=lambda path: path.cost), optimal=False)
        visited.update(path.node for path in layer)
        reached: dict[Node, Path] = {}
        for path in layer:
            for longer in problem.expand(path):
                if longer.node not in visited and longer.cost < reached.setdefault(longer.node, longer).cost:
                    reached[longer.node] = longer
        estimates = {path: h for path in reached.values() if (h := problem.estimate(path.node)) < math.inf}
        layer = nsmallest(width, estimates, key=lambda path: (path.cost + estimates[path], estimates[path]))
    return None


@dataclass(eq=False, repr=False)
class _Branch:
    """A node of SMA*'s search tree."""

    path: Path
    parent: "_Branch | None"
    index: int  # among its parent's edges
    f: float  # a lower bound on the cost of a goal by way of this branch, apart from its children in memory
    serial: int
    children: int = 0
    waiting: dict[int, float] | None = None  # once expanded: each absent child's f, by index

    def rank(self) -> tuple[float, int, int]:
        """Return the sort key. Of equal f the deepest is first, so a path is finished and not forgotten."""
        return self.f, -self.path.steps, -self.serial

    def outdoes(self, other: "_Branch") -> bool:
        """Tell whether this branch makes another to the same node needless, being no dearer and no longer."""
        a = self
        b = other
        if a.path.steps != b.path.steps:
            return a.path.steps < b.path.steps and a.path.cost <= b.path.cost
        # Ties are always settled the same way, or two equals could each be given up for the other.
        while a.path.cost == b.path.cost and a.parent and b.parent and a.parent is not b.parent:
            a = a.parent
            b = b.parent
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
        branch.waiting = waiting
        branch.f = min(waiting.values(), default=math.inf)
        insort(self.queue, branch, key=_Branch.rank)

    def forget_worst_leaf(self, but: _Branch) -> None:
        """Drop the worst leaf. Its parent remembers the leaf's f, and so knows when to generate it again."""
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
    problem = Problem(goal, neighbors, heuristic, max_expansions)
    tree = _Tree()
    tree.add(Path(start), None, 0, problem.estimate(start))
    least_too_long = math.inf  # a lower bound on the cost of the paths that did not fit in memory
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

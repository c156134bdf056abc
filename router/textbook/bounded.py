"""Two searches that keep no whole frontier: IDA* and beam search."""

import math
from heapq import nsmallest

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
    # Each node's least cost, and minus the bound under which it was last expanded at that cost.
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
    layer, visited = [Path(start)], set[Node]()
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

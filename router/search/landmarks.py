"""Choosing landmarks and tabulating costs to and from them, for ALT: A*, landmarks, triangle inequality.

For any landmark L, both d(v, L) - d(t, L) and d(L, t) - d(L, v) are at most d(v, t). The bound is tight
when L lies behind v or beyond t, so good landmarks lie round the rim of the map.

Goldberg and Harrelson, "Computing the Shortest Path: A* Search Meets Graph Theory" (2005). The selection
"avoid" is from Goldberg and Werneck, "Computing Point-to-Point Shortest Paths from External Memory" (2005).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from router.core.arrays import Array, aligned
from router.core.errors import InputError
from router.core.kernel import kernel, signed
from router.core.progress import Progress
from router.core.store import Reader
from router.core.threads import in_threads
from router.search.bounds import landmark_bound
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, Graph, arc_range, slot_of, vertex_of
from router.search.tree import Tree, tree_from

SELECTIONS = ("avoid", "farthest")
MAX_LANDMARKS = 64
RANDOM_SEED = 1


@dataclass(frozen=True, eq=False)
class Landmarks:
    vertices: Array
    # Row v holds d(v, L) and -d(L, v) for each landmark L. "No path" is stored as UNREACHABLE, which only
    # caps the true cost: capped costs obey the triangle inequality too, so no entry is a special case.
    rows: Array
    selection: str

    def arrays(self) -> dict[str, Array]:
        return {"vertices": self.vertices, "rows": self.rows}

    @classmethod
    def read(cls, file: Reader, graph: Graph) -> "Landmarks":
        vertices = file.array("vertices", "<u4", below=graph.vertex_count)
        rows = file.array("rows", "<i4", graph.vertex_count, dimensions=2)
        file.require(rows.shape[1] == 2 * len(vertices) > 0 and _are_consistent(graph, rows), "rows")
        return cls(vertices, rows, file.fact("landmark_selection", str))


def check_landmark_options(count: int, selection: str) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_LANDMARKS:
        raise InputError(f"landmarks must be a whole number from 1 to {MAX_LANDMARKS}, not {count!r}.")
    if selection not in SELECTIONS:
        raise InputError(f"Unknown landmark selection {selection!r}. Choose from: {', '.join(SELECTIONS)}.")


def build_landmarks(graph: Graph, candidates: Array, count: int, selection: str, threads: int) -> Landmarks:
    """Pick up to `count` of the candidates, which should be strongly connected, and tabulate them."""
    roots = np.random.default_rng(RANDOM_SEED).choice(candidates, min(count, len(candidates))).tolist()
    columns = np.empty((2 * len(roots), graph.vertex_count), np.int32)
    is_free = np.zeros(graph.vertex_count, np.bool_)
    is_free[candidates] = True
    chosen: list[int] = []
    # Each pick needs the columns before it, but the trees from the roots can be grown ahead.
    needed_roots = roots if selection == "avoid" else roots[:1]
    trees = in_threads(lambda root: tree_from(graph, root, FORWARD), needed_roots, threads)
    with Progress("Landmarks", len(roots)) as progress:
        for index, root in enumerate(roots):
            known = columns[: 2 * index]
            if selection == "avoid":
                landmark = _avoid(next(trees), root, known, is_free, chosen)
            else:
                nearest = -known[1::2].max(axis=0) if index else next(trees).costs
                landmark = int(np.where(is_free, nearest, NONE).argmax())
            chosen.append(landmark)
            is_free[landmark] = False
            to, away = in_threads(partial(tree_from, graph, landmark), (BACKWARD, FORWARD), min(threads, 2))
            columns[2 * index], columns[2 * index + 1] = to.costs, -away.costs
            progress.advance()
    rows = aligned(columns.T.shape, np.int32)
    rows[:] = columns.T
    return Landmarks(np.array(chosen, np.uint32), rows, selection)


def _avoid(tree: Tree, root: int, columns: Array, is_free: Array, chosen: list[int]) -> int:
    """Return a leaf behind the part of the tree that the landmarks so far bound worst."""
    bounded = np.zeros(len(is_free), np.int32)
    for column in columns:
        np.maximum(bounded, column[root] - column, out=bounded)
    shortfall = (tree.costs - bounded).astype(np.int64) + 1  # the 1 keeps well-bounded leaves eligible
    is_landmark = np.zeros_like(is_free)
    is_landmark[chosen] = True
    tree = tree._replace(order=tree.order[(is_free | is_landmark)[tree.order]])
    leaf = _heaviest_free_leaf(tree, shortfall, is_landmark, np.full(len(is_free), NONE, np.int32))
    return int(is_free.argmax()) if leaf == NONE else leaf


@kernel
def _heaviest_free_leaf(tree: Tree, weights: Array, covered: Array, heaviest_child: Array) -> int:
    """Find the heaviest subtree without a landmark, and follow its heaviest branches down."""
    top = NONE
    for index in range(len(tree.order) - 1, -1, -1):
        vertex = tree.order[index]
        if not covered[vertex] and (top == NONE or weights[vertex] > weights[top]):
            top = vertex
        parent = tree.parents[vertex]
        if parent != NONE:
            covered[parent] |= covered[vertex]
            weights[parent] += weights[vertex]
            if heaviest_child[parent] == NONE or weights[vertex] > weights[heaviest_child[parent]]:
                heaviest_child[parent] = vertex
    while top != NONE and heaviest_child[top] != NONE:
        top = heaviest_child[top]
    return top


@kernel
def _are_consistent(graph: Graph, rows: Array) -> bool:
    """Tell whether no column falls along an arc by more than its cost, as exact searches need."""
    wrong = False
    for vertex in range(len(rows)):
        for column in range(rows.shape[1]):
            wrong |= abs(signed(rows[vertex, column])) > UNREACHABLE
        for index in arc_range(graph, slot_of(vertex, FORWARD)):
            arc = graph.arcs[index]
            wrong |= landmark_bound(rows, vertex, vertex_of(arc.to)) > arc.cost
    return not wrong

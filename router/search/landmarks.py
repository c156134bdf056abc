"""Choosing landmarks and tabulating costs to and from them, for the ALT bound."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array, aligned_copy
from router.core.errors import InputError
from router.core.kernel import kernel, signed
from router.core.progress import Progress
from router.core.store import Reader
from router.core.threads import in_threads
from router.search.bounds import landmark_bound
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, Graph, arc_range, vertex_of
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
        return cls(vertices, rows, str(file.facts.get("landmark_selection")))


def check_landmark_options(count: int, selection: str) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_LANDMARKS:
        raise InputError(f"landmarks must be a whole number from 1 to {MAX_LANDMARKS}, not {count!r}.")
    if selection not in SELECTIONS:
        raise InputError(f"Unknown landmark selection {selection!r}. Choose from: {', '.join(SELECTIONS)}.")


def choose_landmarks(graph: Graph, candidates: Array, count: int, selection: str, threads: int) -> Array:
    """Pick up to `count` of the candidates, which should be strongly connected."""
    count = min(count, len(candidates))
    picks = (
        _avoid(graph, candidates, count, threads) if selection == "avoid" else _farthest(graph, candidates)
    )
    chosen: list[int] = []
    with Progress("Choosing landmarks", count) as progress:
        while len(chosen) < count:
            chosen.append(next(picks))
            progress.advance()
    return np.array(chosen, np.uint32)


def tabulate(graph: Graph, vertices: Array, selection: str, threads: int) -> Landmarks:
    columns = np.empty((2 * len(vertices), graph.vertex_count), np.int32)

    def fill(column: int) -> None:
        columns[column] = _column(graph, int(vertices[column // 2]), column)

    with Progress("Landmark tables", len(columns)) as progress:
        for _ in in_threads(fill, range(len(columns)), threads):
            progress.advance()
    return Landmarks(vertices, aligned_copy(columns.T), selection)


def _column(graph: Graph, landmark: int, column: int) -> Array:
    return (
        -tree_from(graph, landmark, FORWARD).costs
        if column % 2
        else tree_from(graph, landmark, BACKWARD).costs
    )


def _farthest(graph: Graph, candidates: Array) -> Iterator[int]:
    """Yield, each time, the candidate that is farthest from those before it."""
    root = int(np.random.default_rng(RANDOM_SEED).choice(candidates))
    pick = int(tree_from(graph, root, FORWARD).costs[candidates].argmax())
    nearest = np.full(len(candidates), UNREACHABLE)
    while True:
        yield int(candidates[pick])
        nearest = np.minimum(nearest, tree_from(graph, int(candidates[pick]), FORWARD).costs[candidates])
        nearest[pick] = NONE
        pick = int(nearest.argmax())


def _avoid(graph: Graph, candidates: Array, count: int, threads: int) -> Iterator[int]:
    """Yield, each time, a leaf behind the region that the landmarks so far bound worst."""
    roots = np.random.default_rng(RANDOM_SEED).choice(candidates, count).tolist()
    is_candidate, is_landmark = np.zeros((2, graph.vertex_count), np.bool_)
    is_candidate[candidates] = True
    columns: list[Array] = []
    trees = in_threads(lambda root: tree_from(graph, root, FORWARD), roots, min(threads, 2))
    for root, tree in zip(roots, trees, strict=True):
        known = np.zeros(graph.vertex_count, np.int32)
        for column in columns:
            np.maximum(known, column[root] - column, out=known)
        shortfall = (tree.costs - known).astype(np.int64) + 1  # the 1 keeps well-bounded leaves eligible
        tree = tree._replace(order=tree.order[is_candidate[tree.order]])
        heaviest_child = np.full(graph.vertex_count, NONE, np.int32)
        landmark = _heaviest_free_leaf(tree, shortfall, is_landmark.copy(), heaviest_child)
        if landmark == NONE:
            landmark = int(np.flatnonzero(is_candidate & ~is_landmark)[0])
        is_landmark[landmark] = True
        yield landmark
        columns += in_threads(lambda column, at=landmark: _column(graph, at, column), (0, 1), min(threads, 2))  # type: ignore[misc]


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
        for index in arc_range(graph, 2 * vertex + FORWARD):
            arc = graph.arcs[index]
            wrong |= landmark_bound(rows, vertex, vertex_of(arc.to)) > arc.cost
    return not wrong

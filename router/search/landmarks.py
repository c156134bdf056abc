"""Choosing landmarks and tabulating costs to and from them, for ALT: A*, landmarks, triangle inequality.

For any landmark L, both d(v, L) - d(t, L) and d(L, t) - d(L, v) are at most d(v, t). The bound is tight when
L lies behind v or beyond t, so good landmarks lie round the rim of the map.

To fit 16 bits, costs are stored as whole multiples of a unit, the *quantum*. The arcs' costs are rounded down
to quanta before the trees are grown, so the bound stays exactly consistent.

A vertex's row holds d(v, L) and cap - d(L, v) for each landmark, where the *cap* is the largest value that an
entry can hold. Greater costs and "no path" count as the cap: capped costs obey the triangle inequality too.

Goldberg and Harrelson, "Computing the Shortest Path: A* Search Meets Graph Theory" (2005). The selection
"avoid" is from Goldberg and Werneck, "Computing Point-to-Point Shortest Paths from External Memory" (2005).
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from router.core.arrays import Array, aligned, records
from router.core.errors import InputError
from router.core.progress import Progress
from router.core.threads import in_threads
from router.jit.kernels import kernel, signed
from router.search.bounds import DEFAULT_LANDMARKS, LARGE_MAP_LANDMARKS, LandmarkTable, landmark_bound
from router.search.dijkstra import Tree, tree_from
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, Graph, arc_range, slot_of, vertex_of
from router.search.workspace import MAX_LANDMARKS
from router.storage.store import Reader

SELECTIONS = ("avoid", "farthest")
RANDOM_SEED = 1
LARGE_MAP_VERTICES = 500_000
ROW_TYPES = {16: "<u2", 32: "<i4"}
CAPS = {16: (1 << 16) - 1, 32: UNREACHABLE}
SCALE = np.dtype([("quantum", "<i4"), ("bits", "<i4")])
# Rounding loses half a quantum on an average arc, which weakens the bound where arcs are cheap. So rows get
# 32 bits and no rounding if a quarter of the arcs cost fewer quanta than this. A large map accepts more loss,
# since a hierarchy answers its queries and the table's size matters more.
MIN_QUANTA_PER_ARC = 16
LARGE_MAP_MIN_QUANTA_PER_ARC = 0.25


@dataclass(frozen=True, eq=False)
class Landmarks:
    vertices: Array
    table: LandmarkTable
    selection: str

    def hold_for(self, graph: Graph) -> bool:
        """Tell whether their bound is valid on a graph that has their own one's vertices, and other costs."""
        return _is_consistent(graph, self.table)

    def table_for(self, graph: Graph, growth: float, threads: int) -> LandmarkTable:
        """Return their table, with rows of the same type, for costs about `growth` times as high."""
        rows = aligned(self.table.rows.shape, self.table.rows.dtype)
        quantum = min(math.ceil(growth * self.table.quantum), UNREACHABLE // _cap_of(rows))
        rounded = _in_quanta(graph, quantum)
        starts = product(self.vertices.tolist(), (BACKWARD, FORWARD))
        trees = in_threads(lambda start: tree_from(rounded, *start), starts, threads)
        for index in range(len(self.vertices)):
            _put_columns(rows, index, next(trees), next(trees))
        return LandmarkTable(rows=rows, quantum=quantum)

    def arrays(self) -> dict[str, Array]:
        scale = records(SCALE, 1, quantum=self.table.quantum, bits=8 * self.table.rows.itemsize)
        return {"vertices": self.vertices, "rows": self.table.rows, "scale": scale}

    @classmethod
    def read(cls, file: Reader, graph: Graph) -> "Landmarks":
        vertices = file.array("vertices", "<u4", below=graph.vertex_count)
        quantum, bits = file.array("scale", SCALE, 1)[0].tolist()
        file.require(bits in CAPS and 1 <= quantum <= UNREACHABLE // CAPS[bits], "scale")
        rows = file.array("rows", ROW_TYPES[bits], graph.vertex_count, dimensions=2)
        file.require(rows.shape[1] == 2 * len(vertices) and 1 <= len(vertices) <= MAX_LANDMARKS, "rows")
        table = LandmarkTable(rows=rows, quantum=quantum)
        if file.needs_check:
            file.require(_is_consistent(graph, table), "rows")
        return cls(vertices=vertices, table=table, selection=file.fact("landmark_selection", str))


def default_landmark_count(vertex_count: int) -> int:
    """Return fewer for a large map, where a hierarchy does the work and the table is most of the file."""
    return LARGE_MAP_LANDMARKS if vertex_count > LARGE_MAP_VERTICES else DEFAULT_LANDMARKS


def check_landmark_options(count: int, selection: str) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_LANDMARKS:
        raise InputError(f"landmarks must be a whole number from 1 to {MAX_LANDMARKS}, not {count!r}.")
    if selection not in SELECTIONS:
        raise InputError(f"Unknown landmark selection {selection!r}. Choose from: {', '.join(SELECTIONS)}.")


def build_landmarks(graph: Graph, candidates: Array, count: int, selection: str, threads: int) -> Landmarks:
    """Pick up to `count` of the candidates, which should be strongly connected, and tabulate them."""
    roots = np.random.default_rng(RANDOM_SEED).choice(candidates, min(count, len(candidates))).tolist()
    is_candidate = np.zeros(graph.vertex_count, np.bool_)
    is_candidate[candidates] = True
    chosen: list[int] = []
    with Progress("Landmarks", len(roots)) as progress:
        quantum, bits = _scale(graph, candidates, roots[0])
        rounded = _in_quanta(graph, quantum)
        cap = CAPS[bits]
        rows = aligned((graph.vertex_count, 2 * len(roots)), ROW_TYPES[bits])
        rows[:] = 0  # A column of zeros gives the bound 0, so unfilled columns do no harm.
        root_trees = [tree_from(rounded, roots[0], FORWARD)]
        for index in range(len(roots)):
            if selection == "avoid":
                landmark = _avoid(root_trees.pop(), rows, is_candidate, chosen)
            else:
                # "farthest" measures from the nearest landmark, or from the root while there is none.
                nearest = cap - rows[:, 1::2].max(axis=1) if index else root_trees.pop().costs
                landmark = int(np.where(is_candidate, nearest.astype(np.int32), NONE).argmax())
            chosen.append(landmark)
            is_candidate[landmark] = False
            starts = [(landmark, BACKWARD), (landmark, FORWARD)]
            # The next root's tree does not depend on this landmark, so it can grow in another thread now.
            if selection == "avoid" and index + 1 < len(roots):
                starts.append((roots[index + 1], FORWARD))
            trees = in_threads(lambda start: tree_from(rounded, *start), starts, min(threads, len(starts)))
            _put_columns(rows, index, next(trees), next(trees))
            root_trees = list(trees)
            progress.advance()
    table = LandmarkTable(rows=rows, quantum=quantum)
    return Landmarks(vertices=np.array(chosen, np.uint32), table=table, selection=selection)


def _cap_of(rows: Array) -> int:
    return CAPS[8 * rows.itemsize]


def _put_columns(rows: Array, index: int, to_landmark: Tree, from_landmark: Tree) -> None:
    """Fill in the two columns of the nth landmark."""
    cap = _cap_of(rows)
    rows[:, 2 * index] = to_landmark.costs.clip(max=cap)
    rows[:, 2 * index + 1] = cap - from_landmark.costs.clip(max=cap)


def _scale(graph: Graph, candidates: Array, root: int) -> tuple[int, int]:
    """Return the quantum and the number of bits in an entry, such that costs between the candidates fit."""
    # Estimate the costliest trip as the cost from the root to its farthest candidate, plus that to a far one
    # (the 90th percentile). Penalties must fit as well: a bound that cannot see one lets A* search the whole
    # map before paying it.
    farthest = far = 0
    for side in (FORWARD, BACKWARD):
        costs = tree_from(graph, root, side).costs[candidates]
        farthest = max(farthest, int(costs.max()))
        far = max(far, int(np.quantile(costs, 0.9)))
    quantum = min((farthest + far) // CAPS[16] + 1, UNREACHABLE // CAPS[16])
    costs = graph.arcs["cost"]
    costs = costs[(costs > 0) & (costs < UNREACHABLE)]
    wanted = LARGE_MAP_MIN_QUANTA_PER_ARC if graph.vertex_count > LARGE_MAP_VERTICES else MIN_QUANTA_PER_ARC
    if quantum == 1 or np.quantile(costs, 0.25, overwrite_input=True) >= wanted * quantum:
        return quantum, 16
    return 1, 32


def _in_quanta(graph: Graph, quantum: int) -> Graph:
    """Return the graph with its costs rounded down to whole quanta. A closed arc stays closed."""
    arcs = graph.arcs.copy()
    np.floor_divide(arcs["cost"], quantum, out=arcs["cost"], where=arcs["cost"] < UNREACHABLE)
    return graph._replace(arcs=arcs)


def _avoid(tree: Tree, rows: Array, is_candidate: Array, chosen: list[int]) -> int:
    """Return the next landmark: a leaf of the subtree on which the landmarks so far give the worst bounds."""
    shortfalls = np.empty(len(rows), np.int64)
    _find_shortfalls(LandmarkTable(rows=rows, quantum=1), int(tree.order[0]), tree.costs, shortfalls)
    is_landmark = np.zeros_like(is_candidate)
    is_landmark[chosen] = True
    tree = tree._replace(order=tree.order[(is_candidate | is_landmark)[tree.order]])
    leaf = _heaviest_free_leaf(tree, shortfalls, is_landmark, np.full(len(is_candidate), NONE, np.int32))
    return int(is_candidate.argmax()) if leaf == NONE else leaf


@kernel
def _find_shortfalls(table: LandmarkTable, root: int, costs: Array, shortfalls: Array) -> None:
    """Write by how much the landmarks' bound falls short of the true cost from the root to each vertex."""
    for vertex in range(len(costs)):
        # Adding 1 gives every subtree some weight, so a leaf is chosen even where the bound is perfect.
        shortfalls[vertex] = costs[vertex] - landmark_bound(table, root, vertex) + 1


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
def _is_consistent(graph: Graph, table: LandmarkTable) -> bool:
    """Tell whether the bound along every arc is at most the arc's cost, as exact searches need."""
    rows = table.rows
    wrong = False
    for vertex in range(len(rows)):
        for column in range(rows.shape[1]):
            wrong |= abs(signed(rows[vertex, column])) > UNREACHABLE
        for index in arc_range(graph, slot_of(vertex, FORWARD)):
            arc = graph.arcs[index]
            wrong |= landmark_bound(table, vertex, vertex_of(arc.to)) > arc.cost
    return not wrong

"""The graph of a map's closed streets, and the kernels that find walks on it. walks.py joins those to trips.

Its *nodes* number the walkable vertices of the turn graph. A stop has a *foothold* on each node by which it
may be left or reached. From there, Dijkstra's algorithm grows a tree of the shortest walks.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, offsets, ranges, records
from router.engine.seeds import leaving_vertex, may_pass, position, position_count
from router.engine.snapping import EITHER, STOP
from router.graph.extract import positions_in
from router.graph.network import Network
from router.graph.profile import WALKING
from router.graph.sections import ClosedStreets
from router.graph.streets import WELL_CONNECTED, edge_of, part_of_edge, reverse
from router.graph.turns import Permission, TurnGraph
from router.jit.kernels import Bundle, allocating_kernel, helper, inlined, signed
from router.search import heap
from router.search.dijkstra import ANY, NO_CEILING, Frontier, settle
from router.search.graph import (
    BACKWARD,
    FORWARD,
    NONE,
    SEED,
    UNREACHABLE,
    Graph,
    build_graph,
    cheapest_arc,
    slot_of,
    vertex_of,
)
from router.search.workspace import SETTLED, Workspace, new_workspace, relax, reset

_CLOSED = int(Permission.CLOSED)
NODES_PER_ROUND = 8  # A tree that grows towards one node settles so many before it looks for it again.
ROUNDING_MS = 3  # by how much a walk's parts of edges may be rounded down, together
_TOTALS = [("cost", "<i8"), ("duration_ms", "<i8"), ("length_cm", "<i8")]
# A way on foot between a stop and an open vertex, with the turn there, or between two stops.
# One of all zeros is *empty*, and stands for not walking.
WALK = np.dtype(
    [
        *_TOTALS,
        ("stop", "<i8"),  # its position among those that were given
        ("vertex", "<i8"),  # the first after a walk from a stop, or the last before one to a stop
        ("start_cm", "<i8"),  # where it begins on its first edge
        ("end_cm", "<i8"),  # where it ends on its last
        ("edge_count", "<i8"),
        ("root", "<i8"),  # the node at its stop
        ("tip", "<i8"),  # the node at its other end
    ]
)
# A stop's position on a node. The totals are those of the part of that edge which lies outward from the stop.
# A stop `is_stranded` if it has no open way to or from the main network.
FOOTHOLD = np.dtype([*_TOTALS, ("stop", "<i8"), ("node", "<i8"), ("offset_cm", "<i8"), ("is_stranded", "?")])
# The totals of a node are those of its whole edge. `reach_cm` is how far it is beyond that to the first
# junction of the main network. A node `is_joined` if open turns lead there, so that it needs no walk.
_NODE = np.dtype([*_TOTALS, ("edge", "<i8"), ("reach_cm", "<i8"), ("is_joined", "?")], align=True)
# A turn from a node to a vertex that is further from the stop.
_TURN = np.dtype([("node", "<i8"), ("vertex", "<i8"), ("cost", "<i8"), ("duration_ms", "<i8")])
# The shortest walk from the root of a tree to the far end of a node. It leaves out the root's own edge.
_BRANCH = np.dtype([*_TOTALS, ("edge_count", "<i8")])


class WalkGraph(NamedTuple):
    """The walkable part of the turn graph, as one side sees it: FORWARD here leads away from the stop."""

    search_side: int
    vertices: Array  # of each node, rising
    nodes: Array
    steps: Graph  # the turns between nodes; each costs the length of the node that it enters
    step_turns: Array  # a _TURN for each entry of steps.arcs
    first_exit: Array  # where each node's `exits` begin
    exits: Array  # a _TURN for each closed turn onto an open edge
    least_ms_per_cm: float  # no walk is quicker than this


class WalkTree(NamedTuple):
    """One thread's scratch, which holds the shortest walks from one node."""

    work: Workspace
    branches: Array  # one for each node, filled in by `_measure_branch` where it is needed


class WalkState(NamedTuple):
    """All that one thread needs to find walks."""

    edges: Array
    turns: TurnGraph
    is_near: Array  # see `Walks.is_near`
    graphs: tuple[WalkGraph, WalkGraph]  # one for each side
    tree: WalkTree


class Pairs(NamedTuple):
    """Pairs of a source and a target, in the order of their sources."""

    first: Array  # a source's pairs are first[source] to first[source + 1]
    targets: Array  # of each pair
    first_end: Array  # the same as `first`, for a target's footholds


def walking_ms(network: Network, directed: Array) -> Array:
    """Return how long it takes to walk these directed edges. That is never quicker than their usual time."""
    usual_ms: Array = network.turns.directed_edges["duration_ms"][directed].astype(np.int64)
    profile = network.info.profile
    if profile.mode == WALKING:
        return usual_ms
    lengths_cm = network.streets.edges["length_cm"][edge_of(directed)]
    on_foot_ms: Array = np.ceil(lengths_cm * (36 / profile.walking_kmh)).astype(np.int64)
    return np.maximum(on_foot_ms, usual_ms)


def new_tree(network: Network, closed: ClosedStreets) -> WalkTree:
    """Return scratch space for searching the walk graph of either side."""
    count = int(network.turns.directed_edges["vertex_count"][closed.walkable["at"]].sum())
    return WalkTree(new_workspace(count, len(closed.turns)), np.empty(count, _BRANCH))


def walk_graph(network: Network, closed: ClosedStreets, search_side: int) -> WalkGraph:
    """Return the graph of the walks from stops or, for BACKWARD, of those to stops."""
    turns = network.turns
    graph = turns.graph
    found = turns.directed_edges[closed.walkable["at"]]
    vertices = ranges(found["first_vertex"], found["vertex_count"])
    count = len(vertices)
    directed = turns.vertex_edges[vertices].astype(np.int64)
    nodes = records(_NODE, count, edge=directed, duration_ms=walking_ms(network, directed))
    nodes["length_cm"] = network.streets.edges["length_cm"][edge_of(directed)]
    penalties = closed.walkable["penalty"].repeat(found["vertex_count"])
    nodes["cost"] = penalties + np.ceil(network.rates(directed) * nodes["duration_ms"])

    arcs = closed.turns["at"]
    tails = vertex_of(graph.first.searchsorted(arcs, "right") - 1)
    heads = vertex_of(graph.arcs["to"][arcs])
    near_vertices, far_vertices = (tails, heads) if search_side == FORWARD else (heads, tails)
    near = positions_in(vertices, near_vertices)
    far = positions_in(vertices, far_vertices)
    each_turn = records(_TURN, len(arcs), node=near, vertex=far_vertices, duration_ms=turns.turn_ms(arcs))
    rates = network.rates(turns.vertex_edges[tails])
    each_turn["cost"] = closed.turns["penalty"] + np.ceil(rates * each_turn["duration_ms"])

    def graph_of(is_chosen: Array) -> tuple[Graph, Array]:
        return build_graph(count, near[is_chosen], far[is_chosen], nodes["length_cm"][far[is_chosen]])

    is_inner = (near != NONE) & (far != NONE)
    # A walk turns round only at a dead end. Otherwise both directions could end at one junction.
    is_u_turn = turns.vertex_edges[heads] == reverse(turns.vertex_edges[tails])
    is_step = is_inner & ~(is_u_turn & np.isin(tails, tails[~is_u_turn]))
    steps, step_rows = graph_of(is_step)

    far_edges = turns.vertex_edges[far_vertices]
    is_open_turn = graph.arcs["cost"][arcs] < UNREACHABLE
    leads_to_open = (near != NONE) & (turns.directed_edges["cost"][far_edges] < UNREACHABLE)
    leads_to_main = leads_to_open & (network.streets.edges["flags"][edge_of(far_edges)] & WELL_CONNECTED > 0)
    nodes["reach_cm"] = _distances_cm(steps, near[leads_to_main])
    open_steps, _ = graph_of(is_inner & is_open_turn)
    nodes["is_joined"] = _distances_cm(open_steps, near[leads_to_main & is_open_turn]) < UNREACHABLE

    exits = each_turn[leads_to_open & ~is_open_turn]
    exits = exits[exits["node"].argsort(kind="stable")]
    first_exit = offsets(np.bincount(exits["node"], minlength=count))
    step_turns = each_turn[is_step][step_rows]
    least_ms_per_cm = float((nodes["duration_ms"] / nodes["length_cm"].clip(1)).min(initial=math.inf))
    return WalkGraph(search_side, vertices, nodes, steps, step_turns, first_exit, exits, least_ms_per_cm)


def _distances_cm(steps: Graph, goals: Array) -> Array:
    """Return how far it is from each node to the nearest of these, or UNREACHABLE."""
    work = new_workspace(steps.vertex_count, len(steps.arcs))
    Frontier(steps, work, BACKWARD, records(SEED, len(goals), vertex=goals)).settle(NO_CEILING, ANY)
    distances_cm: Array = UNREACHABLE - work.labels["saving"][BACKWARD::2]
    return distances_cm


# Kernels


@inlined
def _plant(tree: WalkTree, root: int) -> int:
    """Begin a new tree, and return the size of its queue."""
    work = tree.work
    reset(work, 0)
    size = relax(work, FORWARD, 0, slot_of(root, FORWARD), 0, NONE)
    branch = tree.branches[root]
    branch.cost = branch.duration_ms = branch.length_cm = branch.edge_count = 0
    work.labels[slot_of(root, FORWARD)].extra = 1
    return size


@helper
def _grow(graph: WalkGraph, tree: WalkTree, size: int, limit_cm: int, goal: int) -> int:
    """Settle the nodes whose far ends lie within this distance of the root's, and return the queue's size.

    It stops soon after the node `goal`, unless that is NONE.
    """
    work = tree.work
    limit_cm = min(limit_cm, NO_CEILING)
    while size > 0 and heap.key_of(work.queues[FORWARD, 0]) <= limit_cm:
        if goal != NONE and _is_in(tree, goal):
            break
        size = settle(graph.steps, None, work, FORWARD, size, limit_cm, ANY, NODES_PER_ROUND)
    return size


@inlined
def _measure_branch(graph: WalkGraph, tree: WalkTree, tip: int) -> None:
    """Fill in the _BRANCH of a node in the tree. A label's `extra` is 1 once that is done."""
    labels = tree.work.labels
    stack = tree.work.path
    parent = slot_of(tip, FORWARD)
    depth = 0
    while labels[parent].extra == 0:
        stack[depth] = parent
        depth += 1
        parent = signed(labels[parent].parent)
    for index in range(depth - 1, -1, -1):
        slot = signed(stack[index])
        turn = graph.step_turns[cheapest_arc(graph.steps, parent, slot)]
        node = graph.nodes[vertex_of(slot)]
        before = tree.branches[vertex_of(parent)]
        branch = tree.branches[vertex_of(slot)]
        branch.cost = before.cost + turn.cost + node.cost
        branch.duration_ms = before.duration_ms + turn.duration_ms + node.duration_ms
        branch.length_cm = before.length_cm + node.length_cm
        branch.edge_count = before.edge_count + 1
        labels[slot].extra = 1
        parent = slot


@inlined
def _is_in(tree: WalkTree, node: int) -> bool:
    return bool(tree.work.labels[slot_of(node, FORWARD)].state == SETTLED)


@inlined
def _node_of(graph: WalkGraph, vertex: int) -> int:
    """Return the node of a vertex, or NONE if it is not walkable."""
    node = int(np.searchsorted(graph.vertices, vertex))
    return node if node < len(graph.vertices) and graph.vertices[node] == vertex else NONE


@inlined
def _vertices_at(stop: Record, record: Record, search_side: int) -> range:
    """Return the vertices of a DIRECTED_EDGE on which a trip may leave or reach the stop."""
    end = signed(record.first_vertex) + record.vertex_count
    first = leaving_vertex(stop, record)
    return range(first, min(first + 1, end) if stop.copy or search_side == FORWARD else end)


@helper
def _is_stranded(edges: Array, turns: TurnGraph, graph: WalkGraph, stop: Record) -> bool:
    """Tell whether a stop has no open edge to leave or be reached by, or only those that lead nowhere."""
    for index in range(position_count(turns, stop)):
        directed, _ = position(edges, turns, stop, graph.search_side, index)
        record = turns.directed_edges[directed]
        if not may_pass(stop, directed):
            continue
        for vertex in _vertices_at(stop, record, graph.search_side):
            node = _node_of(graph, vertex)
            if record.cost < UNREACHABLE if node == NONE else graph.nodes[node].is_joined:
                return False
    return True


@inlined
def _entry_cost(turns: TurnGraph, stop: Record, directed: int) -> int:
    """Return what a trip from a junction pays to enter a stricter road than the freest there."""
    junction = turns.junctions[stop.junction]
    own = turns.directed_edges[directed].access
    own_cost = least_cost = 0 if own == _CLOSED else signed(turns.entry_costs[own])
    for other in turns.exits[junction.first_exit : junction.first_exit + junction.exit_count]:
        record = turns.directed_edges[other]
        if record.vertex_count > 0:
            least_cost = min(least_cost, 0 if record.access == _CLOSED else turns.entry_costs[record.access])
    return own_cost - least_cost


@inlined
def _unsplit(edges: Array, stop: Record) -> None:
    """If a STOP is an approach (see via_stops.py), turn it back into the stop that it was split from."""
    if stop.copy:
        edge = edges[stop.edge]
        stop.junction = NONE
        if stop.along_cm == edge.length_cm:
            stop.junction = edge.end
        elif stop.along_cm == 0:
            stop.junction = edge.start
        stop.direction = EITHER
        stop.copy = 0


@allocating_kernel
def find_footholds(bundled: Bundle[WalkState], stops: Array, search_side: int) -> Array:
    """Return the FOOTHOLDs of some STOPs, in the stops' order."""
    state = bundled.contents
    edges = state.edges
    turns = state.turns
    graph = state.graphs[search_side]
    is_forward = search_side == FORWARD
    holds = np.empty(2, FOOTHOLD)
    judged = np.empty(1, STOP)
    count = 0
    for number, stop in enumerate(stops):
        if not state.is_near[stop.edge]:
            continue
        # An approach is not stranded if its stop has an open way by another.
        judged[0] = stop
        _unsplit(edges, judged[0])
        is_stranded = _is_stranded(edges, turns, graph, judged[0])
        for index in range(position_count(turns, stop)):
            directed, offset_cm = position(edges, turns, stop, graph.search_side, index)
            for vertex in _vertices_at(stop, turns.directed_edges[directed], graph.search_side):
                node = _node_of(graph, vertex)
                if node == NONE or not may_pass(stop, directed):
                    continue
                if count == len(holds):
                    holds = np.concatenate((holds, holds))
                hold = holds[count]
                count += 1
                whole = graph.nodes[node]
                from_cm, to_cm = (offset_cm, whole.length_cm) if is_forward else (0, offset_cm)
                hold.cost = part_of_edge(whole.cost, from_cm, to_cm, whole.length_cm)
                if is_forward and stop.junction != NONE:
                    hold.cost += _entry_cost(turns, stop, directed)
                hold.duration_ms = part_of_edge(whole.duration_ms, from_cm, to_cm, whole.length_cm)
                hold.length_cm = to_cm - from_cm
                hold.stop = number
                hold.node = node
                hold.offset_cm = offset_cm
                hold.is_stranded = is_stranded
    return holds[:count]


@inlined
def _set_walk(walk: Record, hold: Record, tree: WalkTree, tip: int) -> None:
    """Make a WALK lead from a foothold to the far end of a node in its tree."""
    branch = tree.branches[tip]
    walk.cost = hold.cost + branch.cost
    walk.duration_ms = hold.duration_ms + branch.duration_ms
    walk.length_cm = hold.length_cm + branch.length_cm
    walk.edge_count = 1 + branch.edge_count
    walk.stop = hold.stop
    walk.root = hold.node
    walk.tip = tip


@allocating_kernel
def find_exits(bundled: Bundle[WalkState], holds: Array, search_side: int) -> Array:
    """Return a WALK from each foothold to each open edge, up to the first junction of the main network.

    Footholds on one node share a tree if they follow each other.
    """
    graph = bundled.contents.graphs[search_side]
    tree = bundled.contents.tree
    walks = np.empty(len(holds), WALK)
    count = 0
    root = NONE
    for hold in holds:
        if not hold.is_stranded and hold.length_cm > 0:
            continue
        if hold.node != root:
            root = hold.node
            _grow(graph, tree, _plant(tree, root), graph.nodes[root].reach_cm, signed(NONE))
        # A stop at an open junction walks nowhere, but may turn off the closed edge that it came by. So it
        # takes only the root, which was touched first.
        node_count = signed(tree.work.touched[0]) if hold.is_stranded else 1
        for slot in tree.work.touched[1 : 1 + node_count]:
            node = vertex_of(slot)
            if graph.first_exit[node] == graph.first_exit[node + 1] or not _is_in(tree, node):
                continue
            _measure_branch(graph, tree, node)
            for turn in graph.exits[graph.first_exit[node] : graph.first_exit[node + 1]]:
                if count == len(walks):
                    walks = np.concatenate((walks, walks))
                walk = walks[count]
                count += 1
                _set_walk(walk, hold, tree, node)
                walk.cost += turn.cost
                walk.duration_ms += turn.duration_ms
                walk.vertex = turn.vertex
                walk.start_cm = hold.offset_cm if search_side == FORWARD else 0
                walk.end_cm = graph.nodes[node].length_cm if search_side == FORWARD else hold.offset_cm
    return walks[:count]


@inlined
def _allowance_cm(graph: WalkGraph, hold: Record) -> int:
    """Return how far a foothold's stop has to walk in any case, to or from the main network."""
    return signed(hold.length_cm + graph.nodes[hold.node].reach_cm) if hold.is_stranded else 0


@allocating_kernel
def find_whole_walks(
    bundled: Bundle[WalkState], starts: Array, ends: Array, pairs: Pairs, walks: Array
) -> None:
    """Give each pair the quickest WALK from one of its source's footholds to one of its target's.

    It may be as long as their two allowances together, so that it passes at most one open junction.
    Starts on one node share a tree if they follow each other.
    """
    graph, backward = bundled.contents.graphs
    tree = bundled.contents.tree
    root = NONE
    size = 0
    for start in starts:
        if start.node != root:
            root = start.node
            size = _plant(tree, root)
        for pair in range(pairs.first[start.stop], pairs.first[start.stop + 1]):
            walk = walks[pair]
            target = pairs.targets[pair]
            for row in range(pairs.first_end[target], pairs.first_end[target + 1]):
                end = ends[row]
                if not (start.is_stranded or end.is_stranded):
                    continue
                longest_cm = _allowance_cm(graph, start) + _allowance_cm(backward, end)
                if walk.edge_count > 0 and graph.least_ms_per_cm > 0:  # A longer one cannot be quicker.
                    longest_cm = min(
                        longest_cm, int((walk.duration_ms + ROUNDING_MS) / graph.least_ms_per_cm)
                    )
                # A branch runs from the end of the start's edge to the end of the target's.
                whole = graph.nodes[end.node]
                ends_cm = start.length_cm - whole.length_cm + end.length_cm
                if not _is_in(tree, end.node):
                    size = _grow(graph, tree, size, longest_cm - ends_cm, end.node)
                if not _is_in(tree, end.node):
                    continue
                _measure_branch(graph, tree, end.node)
                branch = tree.branches[end.node]
                length_cm = branch.length_cm + ends_cm
                duration_ms = start.duration_ms + branch.duration_ms - whole.duration_ms + end.duration_ms
                if 0 <= length_cm <= longest_cm and (walk.edge_count == 0 or duration_ms < walk.duration_ms):
                    _set_walk(walk, start, tree, end.node)
                    walk.cost += end.cost - whole.cost
                    walk.duration_ms = duration_ms
                    walk.length_cm = length_cm
                    walk.start_cm = start.offset_cm
                    walk.end_cm = end.offset_cm


@helper
def write_edges(graph: WalkGraph, tree: WalkTree, walk: Record, directed: Array, first: int) -> int:
    """Write a WALK's directed edges from index `first` on, in the order of travel. Return the next index."""
    if walk.edge_count > 0:
        _grow(graph, tree, _plant(tree, walk.root), signed(NO_CEILING), walk.tip)
    slot = slot_of(walk.tip, FORWARD)
    for step in range(walk.edge_count):
        index = walk.edge_count - 1 - step if graph.search_side == FORWARD else step
        directed[first + index] = graph.nodes[vertex_of(slot)].edge
        slot = signed(tree.work.labels[slot].parent)
    return first + signed(walk.edge_count)


@allocating_kernel
def edges_of(bundled: Bundle[WalkState], walk: Record, search_side: int) -> Array:
    """Return the directed edges of a WALK. One between two stops counts as FORWARD."""
    state = bundled.contents
    directed = np.empty(walk.edge_count, np.uint32)
    write_edges(state.graphs[search_side], state.tree, walk, directed, signed(0))
    return directed

"""Walking along closed streets, between a stop on one and the first junction that is open.

A stop keeps its door in every scenario, so it may lie where no search can go. Such a stop has several
*walks*, one to each turn onto an open edge. A leg is searched between the far ends of the walks, and the
cheapest whole is kept. Two stops on one closed stretch are also joined by a walk alone.

A walk takes only turns that the unchanged map allows, and pays at least their old cost. So each trip in a
scenario is also a trip on the unchanged map, at no higher cost there: a closure never lowers a cost.

As elsewhere, the side is FORWARD for leaving a stop and BACKWARD for reaching it.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import product
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Record, offsets, ranges, records
from router.engine.seeds import LEG, add_doors, share_door
from router.engine.snapping import AGAINST, ALONG, EITHER, STOP
from router.graph.closed import PENALTY, ClosedStreets
from router.graph.connectivity import components
from router.graph.network import Network
from router.graph.profile import WALKING
from router.graph.streets import (
    FERRY,
    WELL_CONNECTED,
    directed_edge,
    edge_of,
    is_against,
    reverse,
)
from router.graph.turns import Permission, TurnGraph
from router.search.graph import (
    BACKWARD,
    FORWARD,
    MEASURED_SEED,
    NONE,
    UNREACHABLE,
    slot_of,
    vertex_of,
)

MAX_KEPT_STOPS = 20_000  # how many stops keep their walks, since a job asks for them again and again
MAX_KEPT_TREES = 256


def closed_streets(old: Network, turns: TurnGraph, edges: Array) -> ClosedStreets:
    """Return a map's closures with these edges added. Their old costs are those in `turns`."""
    graph = turns.graph
    edges = edges[old.streets.edges["flags"][edges] & FERRY == 0]
    directed = directed_edge(edges[:, None], np.arange(2)).ravel()
    found = turns.directed_edges[directed]
    was_open = (found["vertex_count"] > 0) & (found["cost"] < UNREACHABLE)
    found = found[was_open]
    penalties = np.ceil(found["cost"] - old.rates(directed[was_open]) * found["duration_ms"])
    walkable = records(PENALTY, len(found), at=directed[was_open], penalty=penalties)

    vertices = ranges(found["first_vertex"], found["vertex_count"])
    before = vertex_of(graph.arcs["to"][graph.arcs_of(slot_of(vertices, BACKWARD))[0]])
    tails = np.union1d(vertices, before)
    arcs, owners = graph.leaving(tails)
    touches = np.isin(tails[owners], vertices) | np.isin(vertex_of(graph.arcs["to"][arcs]), vertices)
    is_kept = touches & (graph.arcs["cost"][arcs] < UNREACHABLE)
    arcs = arcs[is_kept]
    left = turns.vertex_edges[tails[owners[is_kept]]]
    edge_costs = turns.directed_edges["cost"][left]
    penalties = np.ceil(graph.arcs["cost"][arcs] - edge_costs - old.rates(left) * turns.turn_ms(arcs))
    earlier = old.closed or ClosedStreets.none(old.streets)
    return earlier.with_more(walkable, records(PENALTY, len(arcs), at=arcs, penalty=penalties))


def walking_ms(network: Network, directed: Array) -> Array:
    """Return how long it takes to walk these directed edges. That is never quicker than their usual time."""
    usual_ms: Array = network.turns.directed_edges["duration_ms"][directed].astype(np.int64)
    profile = network.info.profile
    if profile.mode == WALKING:
        return usual_ms
    lengths_cm = network.streets.edges["length_cm"][edge_of(directed)]
    on_foot_ms: Array = np.ceil(lengths_cm * (36 / profile.walking_kmh)).astype(np.int64)
    return np.maximum(on_foot_ms, usual_ms)


class Walk(NamedTuple):
    """A way on foot between a stop and an open `vertex`, with the turn there, or between two stops."""

    vertex: int  # the first one after a walk from a stop, the last before a walk to one, or else NONE
    cost: int
    duration_ms: int
    edges: tuple[int, ...]  # directed, in the order of travel
    parts_cm: tuple[int, ...]  # how much of each is walked
    start_cm: int  # where it begins on the first
    end_cm: int  # where it ends on the last

    @property
    def length_cm(self) -> int:
        return sum(self.parts_cm)


NO_WALK = Walk(NONE, 0, 0, (), (), 0, 0)


def join_walks(leg: Record, first: Walk, last: Walk) -> None:
    """Extend a LEG by the walks at its ends. A leg all on foot is an empty one with a `first` walk."""
    if first.edges:
        leg["start_cm"] = first.start_cm
    if last.edges or not leg["edge_count"]:
        leg["end_cm"] = last.end_cm if last.edges else first.end_cm
    leg["cost"] = min(leg["cost"] + first.cost + last.cost, UNREACHABLE)
    leg["duration_ms"] += first.duration_ms + last.duration_ms
    leg["length_cm"] += first.length_cm + last.length_cm
    leg["edge_count"] += len(first.edges) + len(last.edges)
    leg["walked_first"] = len(first.edges)
    leg["walked_last"] = len(last.edges)


def far_ends(network: Network, stops: Array, walks: list[Walk], search_side: int) -> Array:
    """Return the STOPs moved to the open ends of their walks, and without their doors."""
    moved = stops.copy()
    moved["off_road_cm"] = 0
    moved["off_road_ms"] = 0
    vertices = np.array([walk.vertex for walk in walks], np.int64)
    rows = np.flatnonzero(vertices != NONE)
    directed = network.turns.vertex_edges[vertices[rows]].astype(np.int64)
    is_at_way_end = is_against(directed) == (search_side == FORWARD)
    moved["edge"][rows] = edge_of(directed)
    moved["junction"][rows] = NONE
    moved["along_cm"][rows] = is_at_way_end * network.streets.edges["length_cm"][edge_of(directed)]
    moved["direction"][rows] = np.where(is_against(directed), AGAINST, ALONG)
    moved["copy"][rows] = 1 + vertices[rows] - network.turns.directed_edges["first_vertex"][directed]
    moved["passed_over"][rows] = 0
    return moved


class _Tree(NamedTuple):
    """The shortest walks from one node of the `_WalkGraph`. Its totals leave out that node's own edge."""

    nodes: Array  # sorted
    parents: Array  # for each, the row of the node before it; the root is its own parent
    totals: Array  # rows of cost, duration_ms and length_cm

    def path(self, row: int) -> list[int]:
        """Return the nodes from this row back to the root."""
        rows = [row]
        while (parent := self.parents.item(rows[-1])) != rows[-1]:
            rows.append(parent)
        return list(self.nodes[rows].tolist())


class _WalkGraph:
    """The walkable part of the turn graph, as one side sees it. Its *nodes* number the walkable vertices.

    Each of its turns leads from a `near` vertex to a `far` one, which is further from the stop.

    Attributes:
        wholes: For each node, the cost, duration_ms and length_cm of walking its whole edge.
        reach_cm: For each node, how far it is beyond its edge to the first junction of the main network.
        needs_no_walk: For each node, whether open turns join it to the main network.
    """

    def __init__(self, network: Network, closed: ClosedStreets, search_side: int) -> None:
        from scipy.sparse import csr_matrix  # SciPy is slow to import, and most scenarios need no walk.
        from scipy.sparse.csgraph import dijkstra

        turns = network.turns
        graph = turns.graph
        found = turns.directed_edges[closed.walkable["at"]]
        self.vertices = ranges(found["first_vertex"], found["vertex_count"])
        self.directed = turns.vertex_edges[self.vertices].astype(np.int64)
        durations_ms = walking_ms(network, self.directed)
        penalties = closed.walkable["penalty"].repeat(found["vertex_count"])
        costs = penalties + np.ceil(network.rates(self.directed) * durations_ms).astype(np.int64)
        lengths_cm = network.streets.edges["length_cm"][edge_of(self.directed)]
        self.wholes = np.column_stack((costs, durations_ms, lengths_cm))

        arcs = closed.turns["at"]
        tails = vertex_of(graph.first.searchsorted(arcs, "right") - 1)
        heads = vertex_of(graph.arcs["to"][arcs])
        near, self._far_vertices = (tails, heads) if search_side == FORWARD else (heads, tails)
        self._near = self.nodes_of(near)
        far = self.nodes_of(self._far_vertices)
        turns_ms = turns.turn_ms(arcs).astype(np.int64)
        rates = network.rates(turns.vertex_edges[tails])
        turn_costs = closed.turns["penalty"] + np.ceil(rates * turns_ms).astype(np.int64)
        self._turns = np.column_stack((turn_costs, turns_ms, np.zeros_like(turns_ms)))

        far_edges = turns.vertex_edges[self._far_vertices]
        is_closed_turn = graph.arcs["cost"][arcs] == UNREACHABLE
        leads_to_open = (self._near != NONE) & (turns.directed_edges["cost"][far_edges] < UNREACHABLE)
        leads_to_main = leads_to_open & (
            network.streets.edges["flags"][edge_of(far_edges)] & WELL_CONNECTED > 0
        )
        self._exits = np.flatnonzero(leads_to_open & is_closed_turn)
        # A walk turns round only at a dead end. Otherwise both directions could end at one junction.
        is_u_turn = turns.vertex_edges[heads] == reverse(turns.vertex_edges[tails])
        is_step = (self._near != NONE) & (far != NONE) & ~(is_u_turn & np.isin(tails, tails[~is_u_turn]))
        count = len(self.vertices)
        self._step_keys, first = np.unique((self._near * count + far)[is_step], return_index=True)
        self._steps = np.flatnonzero(is_step)[first]

        def links(steps: Array) -> Any:
            weights = lengths_cm[far[steps]].astype(np.float64)
            ends = self._near[steps].astype(np.int32), far[steps].astype(np.int32)
            return csr_matrix((weights, ends), shape=(count, count))

        def to_main_cm(steps: Array, is_last_turn: Array) -> Array:
            if not is_last_turn.any():
                return np.full(count, np.inf)
            distances_cm: Array = dijkstra(links(steps).T, indices=self._near[is_last_turn], min_only=True)
            return distances_cm

        self._links = links(self._steps)
        self.reach_cm = to_main_cm(self._steps, leads_to_main)
        open_steps = np.flatnonzero((self._near != NONE) & (far != NONE) & ~is_closed_turn)
        self.needs_no_walk = np.isfinite(to_main_cm(open_steps, leads_to_main & ~is_closed_turn))
        self.exits = lru_cache(MAX_KEPT_STOPS)(self._find_exits)
        self.kept_tree = lru_cache(MAX_KEPT_TREES)(self.tree)

    def nodes_of(self, vertices: Any) -> Array:
        """Return the node of each vertex, or NONE for one that is not walkable."""
        return _rows_in(self.vertices, vertices)

    def tree(self, node: int, limit_cm: float) -> _Tree:
        """Return the shortest walks from a node to all whose far ends lie within this distance of its own."""
        from scipy.sparse.csgraph import dijkstra

        found = dijkstra(self._links, indices=[node], limit=limit_cm, return_predecessors=True)
        distances_cm, before = (rows[0] for rows in found)
        nodes = np.flatnonzero(distances_cm < np.inf)
        is_child = nodes != node
        parent_nodes = np.where(is_child, before[nodes], node).astype(np.int64)
        parents = nodes.searchsorted(parent_nodes)
        steps = self._step_keys.searchsorted((parent_nodes * len(self.vertices) + nodes)[is_child])
        totals = np.zeros((len(nodes), 3), np.int64)
        totals[is_child] = self._turns[self._steps[steps]] + self.wholes[nodes[is_child]]
        # Each pass doubles how far back toward the root the totals reach.
        ancestors = parents
        while (nodes[ancestors] != node).any():
            totals += totals[ancestors]
            ancestors = ancestors[ancestors]
        return _Tree(nodes, parents, totals)

    def _find_exits(self, node: int) -> list[tuple[int, int, int, list[int]]]:
        """Return the turns onto open edges from this node up to the first junction of the main network.

        Each is given as its open vertex, the cost and milliseconds to there, and the nodes back to this one.
        """
        tree = self.tree(node, self.reach_cm[node])
        rows = _rows_in(tree.nodes, self._near[self._exits])
        exits = self._exits[rows != NONE]
        rows = rows[rows != NONE]
        costs, durations_ms, _ = (tree.totals[rows] + self._turns[exits]).T.tolist()
        paths = map(tree.path, rows.tolist())
        return list(zip(self._far_vertices[exits].tolist(), costs, durations_ms, paths, strict=True))


def _rows_in(sorted_values: Array, wanted: Any) -> Array:
    """Return the position of each wanted value, or NONE."""
    rows = sorted_values.searchsorted(wanted)
    return np.where(sorted_values.take(rows, mode="clip") == wanted, rows, NONE)


class _Spot(NamedTuple):
    """The fields of a STOP that decide its walks."""

    edge: int
    junction: int
    along_cm: int
    direction: int
    copy: int

    @classmethod
    def of(cls, stop: Record) -> "_Spot":
        return cls(*_SPOT_FIELDS(stop.item()))


_SPOT_FIELDS = itemgetter(*map((STOP.names or ()).index, _Spot._fields))


class _Foothold(NamedTuple):
    """A stop's position on one walkable node, with the part of that edge that lies outward from the stop."""

    node: int
    offset_cm: int
    cost: int
    duration_ms: int
    length_cm: int
    is_stranded: bool  # whether the stop needs a walk, having no open way to or from the main network


class Walks:
    """Finds the walks of one network that has closed streets. Any thread may use it."""

    def __init__(self, network: Network, closed: ClosedStreets) -> None:
        self._network = network
        self._closed = closed
        self._walks = lru_cache(MAX_KEPT_STOPS)(self._find_walks)
        self._footholds = lru_cache(MAX_KEPT_STOPS)(self._find_footholds)

    @classmethod
    def of(cls, network: Network) -> "Walks | None":
        """Return a network's walks, or None if it has no street that is closed and walkable."""
        closed = network.closed
        return cls(network, closed) if closed and len(closed.walkable) else None

    @cached_property
    def is_near(self) -> Array:
        """For each edge, whether it is walkable or meets one that is. Only stops on these have walks."""
        turns = self._network.turns
        edges = self._network.streets.edges
        walkable = edges[edge_of(self._closed.walkable["at"])]
        junctions = turns.junctions[np.union1d(walkable["start"], walkable["end"])]
        is_near = np.zeros(len(edges), np.bool_)
        is_near[edge_of(turns.exits[ranges(junctions["first_exit"], junctions["exit_count"])])] = True
        return is_near

    @cached_property
    def _graphs(self) -> list[_WalkGraph]:
        return [_WalkGraph(self._network, self._closed, search_side) for search_side in (FORWARD, BACKWARD)]

    # One stop

    def of_stop(self, stop: Record, search_side: int) -> list[Walk]:
        """Return the walks from a STOP to open vertices or, for BACKWARD, from those to the STOP."""
        return self._walks(_Spot.of(stop), search_side)

    def _find_walks(self, stop: _Spot, search_side: int) -> list[Walk]:
        walks = []
        for hold in self._footholds(stop, search_side):
            graph = self._graphs[search_side]
            for vertex, cost, duration_ms, nodes in graph.exits(hold.node):
                # A stop at an open junction walks nowhere, but may turn off the closed edge it came by.
                if not hold.is_stranded and (hold.length_cm or len(nodes) > 1):
                    continue
                edges = tuple(graph.directed[nodes].tolist())
                parts_cm = (*graph.wholes[nodes[:-1], 2].tolist(), hold.length_cm)
                totals = (vertex, hold.cost + cost, hold.duration_ms + duration_ms)
                if search_side == FORWARD:
                    last_cm = graph.wholes.item(nodes[0], 2)
                    walks.append(Walk(*totals, edges[::-1], parts_cm[::-1], hold.offset_cm, last_cm))
                else:
                    walks.append(Walk(*totals, edges, parts_cm, 0, hold.offset_cm))
        return walks

    def _find_footholds(self, stop: _Spot, search_side: int) -> list[_Foothold]:
        if stop.edge == NONE or not self.is_near[stop.edge]:
            return []
        turns = self._network.turns
        graph = self._graphs[search_side]
        positions = list(self._positions(stop, search_side))
        nodes = graph.nodes_of([vertex for vertex, _ in positions]).tolist()
        if all(node == NONE for node in nodes):
            return []
        is_stranded = self._is_stranded(stop, search_side)
        # As in `source_seeds`, a trip from a junction pays to enter a stricter road than the freest there.
        entry_costs = [0] * len(positions)
        if search_side == FORWARD and stop.junction != NONE:
            access = turns.directed_edges["access"][turns.vertex_edges[[vertex for vertex, _ in positions]]]
            entries = turns.entry_costs[access] * (access != Permission.CLOSED)
            entry_costs = (entries - entries.min()).tolist()
        holds = []
        for node, (_, offset_cm), entry_cost in zip(nodes, positions, entry_costs, strict=True):
            if node != NONE:
                whole = graph.wholes[node]
                behind = whole * offset_cm // whole[2]
                cost, duration_ms, length_cm = (whole - behind if search_side == FORWARD else behind).tolist()
                holds.append(
                    _Foothold(node, offset_cm, cost + entry_cost, duration_ms, length_cm, is_stranded)
                )
        return holds

    def _positions(self, stop: _Spot, search_side: int) -> Iterator[tuple[int, int]]:
        """Yield each vertex on which a trip may leave or reach the stop, with the stop's offset on it."""
        turns = self._network.turns
        lengths_cm = self._network.streets.edges["length_cm"]
        if stop.junction != NONE:
            record = turns.junctions[stop.junction]
            exits = turns.exits[record["first_exit"] :][: record["exit_count"]].tolist()
            if search_side == FORWARD:
                offsets_cm = dict.fromkeys(exits, 0)
            else:
                offsets_cm = {reverse(each): lengths_cm.item(edge_of(each)) for each in exits}
        else:
            edge = stop.edge
            offsets_cm = {}
            if stop.direction != AGAINST:
                offsets_cm[directed_edge(edge, 0)] = stop.along_cm
            if stop.direction != ALONG:
                offsets_cm[directed_edge(edge, 1)] = lengths_cm.item(edge) - stop.along_cm
        for directed, offset_cm in offsets_cm.items():
            first, count = turns.directed_edges[["first_vertex", "vertex_count"]][directed].tolist()
            vertices = range(first, first + count)
            if stop.copy or search_side == FORWARD:
                vertices = vertices[max(stop.copy - 1, 0) :][:1]
            for vertex in vertices:
                yield vertex, offset_cm

    def _is_stranded(self, stop: _Spot, search_side: int) -> bool:
        """Tell whether a stop has no open edge to leave or be reached by, or only those that lead nowhere.

        An approach (see via_stops.py) is judged as the stop that it was split from.
        """
        turns = self._network.turns
        graph = self._graphs[search_side]
        if stop.copy:
            edge = self._network.streets.edges[stop.edge]
            junction = {0: edge["start"], edge["length_cm"]: edge["end"]}.get(stop.along_cm, NONE)
            stop = stop._replace(junction=junction, direction=EITHER, copy=0)
        vertices = [vertex for vertex, _ in self._positions(stop, search_side)]
        nodes = graph.nodes_of(vertices)
        is_open = turns.directed_edges["cost"][turns.vertex_edges[vertices]] < UNREACHABLE
        return not np.where(nodes == NONE, is_open, graph.needs_no_walk[nodes]).any()

    # Two stops

    def between(self, source: Record, target: Record) -> Walk | None:
        """Return the quickest walk all the way from one STOP to another, along one closed stretch."""
        if not may_walk(source, target):
            return None
        ends = self._footholds(_Spot.of(target), BACKWARD)
        best = None
        for start in self._footholds(_Spot.of(source), FORWARD) if ends else ():
            graph = self._graphs[FORWARD]
            tree, rows, totals = self._walks_from(start, np.array(ends))
            for end, row, (cost, duration_ms, _) in zip(ends, rows.tolist(), totals.tolist(), strict=True):
                if row != NONE and (best is None or duration_ms < best.duration_ms):
                    nodes = tree.path(row)[::-1]
                    parts_cm = [*graph.wholes[nodes[:-1], 2].tolist(), end.offset_cm]
                    parts_cm[0] -= start.offset_cm
                    edges = tuple(graph.directed[nodes].tolist())
                    best = Walk(
                        NONE, cost, duration_ms, edges, tuple(parts_cm), start.offset_cm, end.offset_cm
                    )
        return best

    def _walks_from(self, start: _Foothold, ends: Array) -> tuple[_Tree, Array, Array]:
        """Return the tree from a foothold, each end's row in it or NONE, and the totals of the walks to them.

        `ends` has the fields of a `_Foothold` in each row. A walk between two stops may be as long as their
        ways to the first open junctions together, so that it passes at most one such junction.
        """
        graph, backward = self._graphs
        nodes = ends[:, 0]
        parts = ends[:, 2:5]
        is_stranded = ends[:, 5] > 0
        limits_cm = np.where(is_stranded, parts[:, 2] + backward.reach_cm[nodes], 0)
        if start.is_stranded:
            limits_cm += start.length_cm + graph.reach_cm[start.node]
        # The tree's size is rounded up to a power of two, so that neighbours can share it.
        tree = graph.kept_tree(start.node, 2 ** np.ceil(np.log2((limits_cm + graph.wholes[nodes, 2]).max())))
        rows = _rows_in(tree.nodes, nodes)
        totals = np.array(start[2:5]) + tree.totals[rows] - graph.wholes[nodes] + parts
        is_allowed = (is_stranded | start.is_stranded) & (totals[:, 2] >= 0) & (totals[:, 2] <= limits_cm)
        return tree, np.where(is_allowed, rows, NONE), totals

    # What the engine's queries need

    def legs(
        self, sources: Array, targets: Array, search: Callable[[Array, Array], tuple[Array, Array]]
    ) -> tuple[Array, Array]:
        """Return a LEG from each STOP to its target and their edges, given a search on the open streets."""
        pairs = []
        firsts = []
        lasts = []
        near = np.flatnonzero(self.is_near[sources["edge"]] | self.is_near[targets["edge"]]).tolist()
        for pair in near:
            if may_walk(sources[pair], targets[pair]):
                leaving = [NO_WALK, *self.of_stop(sources[pair], FORWARD)]
                arriving = [NO_WALK, *self.of_stop(targets[pair], BACKWARD)]
                for first, last in list(product(leaving, arriving))[1:]:
                    pairs.append(pair)
                    firsts.append(first)
                    lasts.append(last)
        legs, edges = search(sources, targets)
        new_edges: dict[int, list[int]] = {}

        def replace(pair: int, leg: Record, directed: list[int]) -> None:
            leg["settled"] += legs["settled"][pair]
            legs[pair] = leg
            new_edges[pair] = directed

        if pairs:
            starts = far_ends(self._network, sources.take(pairs), firsts, FORWARD)
            ends = far_ends(self._network, targets.take(pairs), lasts, BACKWARD)
            middles, middle_edges = search(starts, ends)
            for pair, first, leg, last in zip(pairs, firsts, middles, lasts, strict=True):
                if leg["cost"] + first.cost + last.cost < legs["cost"][pair]:
                    middle = middle_edges[leg["first_edge"] :][: leg["edge_count"]].tolist()
                    join_walks(leg, first, last)
                    add_doors(sources[pair], targets[pair], leg)
                    replace(pair, leg, [*first.edges, *middle, *last.edges])
        for pair in near:
            if walk := self.between(sources[pair], targets[pair]):
                leg = np.zeros(1, LEG)[0]
                join_walks(leg, walk, NO_WALK)
                add_doors(sources[pair], targets[pair], leg)
                if legs["cost"][pair] == UNREACHABLE or leg["duration_ms"] < legs["duration_ms"][pair]:
                    replace(pair, leg, list(walk.edges))
        return _with_new_edges(legs, edges, new_edges) if new_edges else (legs, edges)

    def seed(self, stop: Record, walk: Walk, search_side: int) -> tuple[int, int, int, int]:
        """Return the fields of the MEASURED_SEED at the open end of a STOP's walk."""
        cost = walk.cost
        duration_ms = walk.duration_ms + int(stop["off_road_ms"])
        length_cm = walk.length_cm + int(stop["off_road_cm"])
        if search_side == BACKWARD:  # A vertex is the start of its edge, and the walk begins at the end.
            directed = int(self._network.turns.vertex_edges[walk.vertex])
            record = self._network.turns.directed_edges[directed]
            cost += int(record["cost"])
            duration_ms += int(record["duration_ms"])
            length_cm += int(self._network.streets.edges["length_cm"][edge_of(directed)])
        return walk.vertex, min(cost, UNREACHABLE), min(duration_ms, UNREACHABLE), min(length_cm, UNREACHABLE)

    def add_seeds(self, stops: Array, search_side: int, first: Array, seeds: Array) -> tuple[Array, Array]:
        """Return what `seeds_of_stops` gave, with a further seed for each walk."""
        owners = []
        more = []
        for index in np.flatnonzero(self.is_near[stops["edge"]]).tolist():
            for walk in self.of_stop(stops[index], search_side):
                owners.append(index)
                more.append(self.seed(stops[index], walk, search_side))
        if not more:
            return first, seeds
        seeds = np.insert(seeds, first[1:][owners], np.array(more, MEASURED_SEED))
        return first + offsets(np.bincount(owners, minlength=len(stops))), seeds

    def mend_table(self, sources: Array, targets: Array, durations_s: Array, distances_m: Array) -> None:
        """Mend the cells of a table that seeds cannot decide, so that it agrees with `legs`.

        A walk all the way is put in where it is quicker. A source that lies on the very edge from which its
        target's walk begins gets NaN, as in `mark_neighbours`.
        """
        near_rows = np.flatnonzero(self.is_near[sources["edge"]])
        near_columns = np.flatnonzero(self.is_near[targets["edge"]]).tolist() if len(near_rows) else []
        holds = []
        for column in near_columns:
            holds += [(column, hold) for hold in self._footholds(_Spot.of(targets[column]), BACKWARD)]
            vertices = [walk.vertex for walk in self.of_stop(targets[column], BACKWARD)]
            for edge in edge_of(self._network.turns.vertex_edges[vertices]).tolist():
                durations_s[near_rows[sources["edge"][near_rows] == edge], column] = np.nan
        if not holds:
            return
        columns = np.array([column for column, _ in holds])
        ends = np.array([hold for _, hold in holds])
        doors = targets.take(columns)
        for row in near_rows.tolist():
            source = sources[row]
            is_apart = (doors["road_lat"] != source["road_lat"]) | (doors["road_lon"] != source["road_lon"])
            for start in self._footholds(_Spot.of(source), FORWARD):
                _, rows, totals = self._walks_from(start, ends)
                walks_s = (totals[:, 1] + source["off_road_ms"] + doors["off_road_ms"]) / 1000
                walks_m = (totals[:, 2] + source["off_road_cm"] + doors["off_road_cm"]) / 100
                is_quicker = (rows != NONE) & is_apart & (walks_s < durations_s[row, columns])
                # A column may have several footholds. The quickest is written last.
                for end in sorted(np.flatnonzero(is_quicker), key=walks_s.__getitem__, reverse=True):
                    durations_s[row, columns[end]] = walks_s[end]
                    distances_m[row, columns[end]] = walks_m[end]

    def beside(self, edges: Array) -> Array:
        """Return the walkable edges of the closed stretches that these edges meet."""
        graph = self._graphs[FORWARD]
        streets = self._network.streets.edges
        walkable = streets[edge_of(graph.directed)]
        ends = np.column_stack((walkable["start"], walkable["end"]))
        junctions, numbered = np.unique(ends, return_inverse=True)
        tails, heads = numbered.reshape(-1, 2).T
        labels = components(len(junctions), tails, heads, "weak")
        is_met = np.isin(junctions, np.union1d(streets["start"][edges], streets["end"][edges]))
        return np.unique(edge_of(graph.directed[np.isin(labels[tails], labels[is_met])]))


def may_walk(source: Record, target: Record) -> bool:
    """Tell whether a walk can matter to a leg. For two stops at one point, `direct_leg` has the last word."""
    if source["road_lat"] != target["road_lat"] or source["road_lon"] != target["road_lon"]:
        return True
    is_unknown = source["stand_in"] != target["stand_in"] and share_door(source, target)
    return not is_unknown and bool(source["direction"] != EITHER or target["copy"])


def _with_new_edges(legs: Array, edges: Array, new_edges: dict[int, list[int]]) -> tuple[Array, Array]:
    """Give some LEGs other edges, and lay the edges of all end to end again."""
    counts = [len(directed) for directed in new_edges.values()]
    legs["first_edge"][list(new_edges)] = len(edges) + offsets(counts)[:-1]
    both = np.concatenate([edges, *new_edges.values()]).astype(np.uint32)
    edges = both[ranges(legs["first_edge"], legs["edge_count"])]
    legs["first_edge"] = offsets(legs["edge_count"])[:-1]
    return legs, edges

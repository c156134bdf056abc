"""Walking along closed streets, between a stop on one and the first junction that is open.

A stop keeps its door in every scenario, so it may lie where no search can go. Such a stop has several
*walks*, one to each turn onto an open edge. A leg is searched between the far ends of the walks, and the
cheapest whole is kept. Two stops on one closed stretch are also joined by a walk alone.

A walk takes only turns that the unchanged map allows, and pays at least their old cost. So each trip in a
scenario is also a trip on the unchanged map, at no higher cost there: a closure never lowers a cost.

As elsewhere, the side is FORWARD for leaving a stop and BACKWARD for reaching it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges, records
from router.core.threads import Pool
from router.engine.seeds import LEG, add_doors
from router.engine.snapping import AGAINST, ALONG, EITHER
from router.engine.walk_graph import (
    FOOTHOLD,
    WALK,
    Pairs,
    WalkGraph,
    find_exits,
    find_footholds,
    find_whole_walks,
    new_tree,
    trace,
    walk_graph,
)
from router.graph.connectivity import components
from router.graph.network import Network
from router.graph.sections import PENALTY, ClosedStreets
from router.graph.streets import FERRY, directed_edge, edge_of, is_against
from router.graph.turns import TurnGraph
from router.jit.kernels import kernel
from router.search.graph import BACKWARD, FORWARD, MEASURED_SEED, NONE, UNREACHABLE, slot_of, vertex_of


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


class StopWalks(NamedTuple):
    """Some STOPs, with their FOOTHOLDs and their WALKs to or from open vertices, in the stops' order."""

    stops: Array
    footholds: Array
    walks: Array


class Walk(NamedTuple):
    """One WALK with its directed edges."""

    record: Array  # an array of one WALK
    edges: Array


def no_walks(count: int) -> Array:
    """Return an empty WALK for each of so many stops."""
    return records(WALK, count, stop=np.arange(count), vertex=NONE)


NO_WALK = Walk(no_walks(1), np.empty(0, np.uint32))


class Walks:
    """Finds the walks of one network that has closed streets. Any thread may use it."""

    def __init__(self, network: Network, closed: ClosedStreets) -> None:
        self._network = network
        self._closed = closed
        self._trees = Pool(lambda: new_tree(network, closed))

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
        # The last entry stays False, and is that of NONE.
        is_near = np.zeros(len(edges) + 1, np.bool_)
        is_near[edge_of(turns.exits[ranges(junctions["first_exit"], junctions["exit_count"])])] = True
        return is_near

    @cached_property
    def _graphs(self) -> tuple[WalkGraph, WalkGraph]:
        network = self._network
        return walk_graph(network, self._closed, FORWARD), walk_graph(network, self._closed, BACKWARD)

    def of_stops(self, stops: Array, search_side: int) -> StopWalks:
        """Return the walks from some STOPs to open vertices or, for BACKWARD, from those to the STOPs."""
        (near,) = self.is_near[stops["edge"]].nonzero()
        if not len(near):
            return StopWalks(stops, np.empty(0, FOOTHOLD), np.empty(0, WALK))
        edges = self._network.streets.edges
        graph = self._graphs[search_side]
        chosen = stops.take(near)
        holds = find_footholds(edges, self._network.turns, graph, chosen, _unsplit(edges, chosen))
        holds["stop"] = near[holds["stop"]]
        with self._trees.borrowed() as tree:
            walks = find_exits(graph, tree, _sorted_by("node", holds))
        return StopWalks(stops, holds, _sorted_by("stop", walks))

    def between(self, leaving: StopWalks, arriving: StopWalks, sources: Array, targets: Array) -> Array:
        """Return the quickest WALK all the way along one closed stretch for each pair, or an empty one.

        The pairs are given by the positions of their stops, with the sources rising.
        """
        walks = no_walks(len(sources))
        starts = leaving.footholds
        ends = arriving.footholds
        if len(starts) and len(ends):
            pairs = Pairs(
                first=sources.searchsorted(np.arange(len(leaving.stops) + 1)),
                targets=targets,
                first_end=ends["stop"].searchsorted(np.arange(len(arriving.stops) + 1)),
            )
            with self._trees.borrowed() as tree:
                find_whole_walks(self._graphs, tree, _sorted_by("node", starts), ends, pairs, walks)
        return walks

    def edges_of(self, walks: Array, search_side: int) -> Array:
        """Return the directed edges of some WALKs, end to end. One between two stops counts as FORWARD."""
        directed = np.empty(walks["edge_count"].sum(), np.uint32)
        if len(directed):
            with self._trees.borrowed() as tree:
                trace(self._graphs[search_side], tree, walks, directed)
        return directed

    def traced(self, walks: Array, search_side: int) -> list[Walk]:
        """Return each of these WALKs that is not empty, with its edges."""
        chosen = walks[walks["edge_count"] > 0]
        return [Walk(record, self.edges_of(record, search_side)) for record in chosen[:, None]]

    # What the engine's queries need

    def legs(
        self, sources: Array, targets: Array, search: Callable[[Array, Array], tuple[Array, Array]]
    ) -> tuple[Array, Array]:
        """Return a LEG from each STOP to its target and their edges, given a search on the open streets."""
        is_walkable = self.is_near[sources["edge"]] | self.is_near[targets["edge"]]
        if is_walkable.any():
            is_walkable &= may_walk(sources, targets)
        if not is_walkable.any():
            return search(sources, targets)
        leaving = self.of_stops(sources, FORWARD)
        arriving = self.of_stops(targets, BACKWARD)
        firsts, lasts = _combinations(leaving.walks, arriving.walks, is_walkable)
        pairs = firsts["stop"]
        starts = far_ends(self._network, sources.take(pairs), firsts, FORWARD)
        ends = far_ends(self._network, targets.take(pairs), lasts, BACKWARD)
        middles, middle_edges = search(starts, ends)
        join_walks(middles, firsts, lasts)
        first_rows = pairs.searchsorted(np.arange(len(sources)))
        best = np.lexsort((middles["cost"], pairs))[first_rows]
        legs = middles.take(best)
        firsts = firsts.take(best)
        lasts = lasts.take(best)

        pairs = np.flatnonzero(is_walkable)
        wholes = self.between(leaving, arriving, pairs, pairs)
        driven_ms = np.where(legs["cost"] < UNREACHABLE, legs["duration_ms"], np.inf)[pairs]
        is_quicker = (wholes["edge_count"] > 0) & (wholes["duration_ms"] < driven_ms)
        if len(on_foot := pairs[is_quicker]):
            firsts[on_foot] = wholes[is_quicker]
            lasts[on_foot] = NO_WALK.record
            legs[on_foot] = legs_on_foot(wholes[is_quicker])

        legs["settled"] = np.add.reduceat(middles["settled"], first_rows)
        _add_all_doors(np.ascontiguousarray(sources), np.ascontiguousarray(targets), legs)
        driven = legs["edge_count"] - firsts["edge_count"] - lasts["edge_count"]
        edges = _interleaved(
            (self.edges_of(firsts, FORWARD), firsts["edge_count"]),
            (middle_edges[ranges(legs["first_edge"], driven)], driven),
            (self.edges_of(lasts, BACKWARD), lasts["edge_count"]),
        )
        legs["first_edge"] = offsets(legs["edge_count"])[:-1]
        return legs, edges

    def seeds(self, found: StopWalks, search_side: int) -> Array:
        """Return the MEASURED_SEED at the open end of each walk."""
        walks = found.walks
        costs = walks["cost"]
        durations_ms = walks["duration_ms"] + found.stops["off_road_ms"][walks["stop"]]
        lengths_cm = walks["length_cm"] + found.stops["off_road_cm"][walks["stop"]]
        if search_side == BACKWARD:  # A vertex is the start of its edge, and the walk begins at the end.
            turns = self._network.turns
            directed = turns.vertex_edges[walks["vertex"]]
            costs = costs + turns.directed_edges["cost"][directed]
            durations_ms += turns.directed_edges["duration_ms"][directed]
            lengths_cm += self._network.streets.edges["length_cm"][edge_of(directed)]
        seeds = records(MEASURED_SEED, len(walks), vertex=walks["vertex"])
        seeds["cost"] = np.minimum(costs, UNREACHABLE)
        seeds["duration_ms"] = np.minimum(durations_ms, UNREACHABLE)
        seeds["length_cm"] = np.minimum(lengths_cm, UNREACHABLE)
        return seeds

    def add_seeds(self, stops: Array, search_side: int, first: Array, seeds: Array) -> tuple[Array, Array]:
        """Return what `seeds_of_stops` gave, with a further seed for each walk."""
        found = self.of_stops(stops, search_side)
        if not len(owners := found.walks["stop"]):
            return first, seeds
        seeds = np.insert(seeds, first[1:][owners], self.seeds(found, search_side))
        return first + owners.searchsorted(np.arange(len(first))), seeds

    def mend_table(
        self, leaving: StopWalks, arriving: StopWalks, durations_s: Array, distances_m: Array
    ) -> None:
        """Mend the cells of a table that seeds cannot decide, so that it agrees with `legs`.

        A walk all the way is put in where it is quicker. A source that lies on the very edge from which its
        target's walk begins gets NaN, as in `mark_neighbours`.
        """
        sources = leaving.stops
        targets = arriving.stops
        near_rows = np.flatnonzero(self.is_near[sources["edge"]])
        if not len(near_rows) or not len(arriving.footholds):
            return
        last_open_edges = edge_of(self._network.turns.vertex_edges[arriving.walks["vertex"]])
        rows, walks = np.nonzero(sources["edge"][near_rows, None] == last_open_edges)
        durations_s[near_rows[rows], arriving.walks["stop"][walks]] = np.nan

        near_columns = np.unique(arriving.footholds["stop"])
        rows = near_rows.repeat(len(near_columns))
        columns = np.tile(near_columns, len(near_rows))
        wholes = self.between(leaving, arriving, rows, columns)
        walks_ms = wholes["duration_ms"] + sources["off_road_ms"][rows] + targets["off_road_ms"][columns]
        walks_cm = wholes["length_cm"] + sources["off_road_cm"][rows] + targets["off_road_cm"][columns]
        is_quicker = (wholes["edge_count"] > 0) & (walks_ms / 1000 < durations_s[rows, columns])
        cells = rows[is_quicker], columns[is_quicker]
        durations_s[cells] = walks_ms[is_quicker] / 1000
        distances_m[cells] = walks_cm[is_quicker] / 100

    def beside(self, edges: Array) -> Array:
        """Return the walkable edges of the closed stretches that these edges meet."""
        streets = self._network.streets.edges
        walkable = np.unique(edge_of(self._closed.walkable["at"]))
        ends = np.column_stack((streets["start"][walkable], streets["end"][walkable]))
        junctions, numbered = np.unique(ends, return_inverse=True)
        tails, heads = numbered.reshape(-1, 2).T
        labels = components(len(junctions), tails, heads, "weak")
        is_met = np.isin(junctions, np.union1d(streets["start"][edges], streets["end"][edges]))
        found: Array = walkable[np.isin(labels[tails], labels[is_met])].astype(np.int64)
        return found


def _sorted_by(field: str, rows: Array) -> Array:
    return rows.take(rows[field].argsort(kind="stable"))


def _unsplit(edges: Array, stops: Array) -> Array:
    """Return the STOPs with each approach (see via_stops.py) put back as the stop that it was split from."""
    if not len(rows := np.flatnonzero(stops["copy"])):
        return stops
    whole = stops.copy()
    own = edges[stops["edge"][rows]]
    along_cm = stops["along_cm"][rows]
    whole["junction"][rows] = NONE
    whole["junction"][rows[along_cm == 0]] = own["start"][along_cm == 0]
    whole["junction"][rows[along_cm == own["length_cm"]]] = own["end"][along_cm == own["length_cm"]]
    whole["direction"][rows] = EITHER
    whole["copy"][rows] = 0
    return whole


# Joining walks to legs


def may_walk(sources: Array, targets: Array) -> Array:
    """Tell whether a walk can matter to each leg. Between stops at one point, `direct_leg` mostly decides."""
    is_apart = (sources["road_lat"] != targets["road_lat"]) | (sources["road_lon"] != targets["road_lon"])
    share_door = (sources["lat"] == targets["lat"]) & (sources["lon"] == targets["lon"])
    is_unknown = share_door & (sources["stand_in"] != targets["stand_in"])
    may_go_round = (sources["direction"] != EITHER) | (targets["copy"] > 0)
    found: Array = is_apart | (may_go_round & ~is_unknown)
    return found


def _combinations(leaving: Array, arriving: Array, is_walkable: Array) -> tuple[Array, Array]:
    """Return each pairing of a leg's first WALK, or none, with its last, or none. They come leg by leg."""

    def choices(walks: Array) -> Array:
        found = np.concatenate((no_walks(len(is_walkable)), walks[is_walkable[walks["stop"]]]), dtype=WALK)
        return _sorted_by("stop", found)

    firsts = choices(leaving)
    lasts = choices(arriving)
    starts = lasts["stop"].searchsorted(firsts["stop"])
    counts = lasts["stop"].searchsorted(firsts["stop"], "right") - starts
    return firsts.repeat(counts), lasts.take(ranges(starts, counts))


def far_ends(network: Network, stops: Array, walks: Array, search_side: int) -> Array:
    """Return the STOPs moved to the open ends of their WALKs, and without their doors."""
    moved = stops.copy()
    moved["off_road_cm"] = 0
    moved["off_road_ms"] = 0
    if not len(rows := np.flatnonzero(walks["vertex"] != NONE)):
        return moved
    vertices = walks["vertex"][rows]
    directed = network.turns.vertex_edges[vertices].astype(np.int64)
    is_at_way_end = is_against(directed) == (search_side == FORWARD)
    moved["edge"][rows] = edge_of(directed)
    moved["junction"][rows] = NONE
    moved["along_cm"][rows] = is_at_way_end * network.streets.edges["length_cm"][edge_of(directed)]
    moved["direction"][rows] = np.where(is_against(directed), AGAINST, ALONG)
    moved["copy"][rows] = 1 + vertices - network.turns.directed_edges["first_vertex"][directed]
    moved["passed_over"][rows] = 0
    return moved


def join_walks(legs: Array, firsts: Array, lasts: Array) -> None:
    """Extend each LEG by the WALKs at its ends."""
    legs["start_cm"] = np.where(firsts["edge_count"], firsts["start_cm"], legs["start_cm"])
    legs["end_cm"] = np.where(lasts["edge_count"], lasts["end_cm"], legs["end_cm"])
    legs["cost"] = np.minimum(legs["cost"] + firsts["cost"] + lasts["cost"], UNREACHABLE)
    for total in ("duration_ms", "length_cm", "edge_count"):
        legs[total] += firsts[total] + lasts[total]
    legs["walked_first"] = firsts["edge_count"]
    legs["walked_last"] = lasts["edge_count"]


def legs_on_foot(walks: Array) -> Array:
    """Return a LEG for each WALK between two stops."""
    fields = ("cost", "duration_ms", "length_cm", "edge_count", "start_cm", "end_cm")
    legs = records(
        LEG, len(walks), walked_first=walks["edge_count"], **{name: walks[name] for name in fields}
    )
    legs["cost"] = np.minimum(legs["cost"], UNREACHABLE)
    return legs


def _interleaved(*parts: tuple[Array, Array]) -> Array:
    """Return each leg's edges in turn, given for each part of the legs all its edges and each leg's count."""
    counts = np.column_stack([counts for _, counts in parts])
    part_of_each = np.tile(np.arange(len(parts)), len(counts)).repeat(counts.ravel())
    edges = np.empty(len(part_of_each), np.uint32)
    for index, (directed, _) in enumerate(parts):
        edges[part_of_each == index] = directed
    return edges


@kernel
def _add_all_doors(sources: Array, targets: Array, legs: Array) -> None:
    for index in range(len(legs)):
        add_doors(sources[index], targets[index], legs[index])

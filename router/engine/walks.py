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

from router.core.arrays import Array, Record, ranges, records
from router.core.threads import Pool
from router.engine.seeds import LEG, add_doors, share_door
from router.engine.snapping import AGAINST, ALONG, EITHER, STOP
from router.engine.walk_graph import (
    FOOTHOLD,
    WALK,
    Pairs,
    WalkState,
    edges_of,
    find_exits,
    find_footholds,
    find_whole_walks,
    new_tree,
    walk_graph,
    write_edges,
)
from router.graph.connectivity import components
from router.graph.network import Network
from router.graph.sections import PENALTY, ClosedStreets
from router.graph.streets import FERRY, directed_edge, edge_of, is_against
from router.graph.turns import TurnGraph
from router.jit.kernels import Bundle, allocating_kernel, bundle, inlined, signed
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
    """A WALK with its directed edges."""

    record: Record
    edges: Array


NO_WALK = Walk(np.zeros(1, WALK)[0], np.empty(0, np.uint32))


class Walks:
    """Finds the walks of one network that has closed streets. Any thread may use it."""

    def __init__(self, network: Network, closed: ClosedStreets) -> None:
        self._network = network
        self._closed = closed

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
    def _states(self) -> Pool[Bundle[WalkState]]:
        """The walk graphs, with scratch space for each thread. They are made when a stop first needs them."""
        network = self._network
        closed = self._closed
        graphs = walk_graph(network, closed, FORWARD), walk_graph(network, closed, BACKWARD)
        shared = network.streets.edges, network.turns, self.is_near, graphs
        return Pool(lambda: bundle(WalkState(*shared, new_tree(network, closed))))

    def of_stops(self, stops: Array, search_side: int) -> StopWalks:
        """Return the walks from some STOPs to open vertices or, for BACKWARD, from those to the STOPs."""
        stops = np.ascontiguousarray(stops)
        if not np.count_nonzero(self.is_near.take(stops["edge"])):
            return StopWalks(stops, np.empty(0, FOOTHOLD), np.empty(0, WALK))
        with self._states.borrowed() as state:
            holds = find_footholds(state, stops, search_side)
            if len(stops) == 1:
                return StopWalks(stops, holds, find_exits(state, holds, search_side))
            walks = find_exits(state, _sorted_by("node", holds), search_side)
        return StopWalks(stops, holds, _sorted_by("stop", walks))

    def between(self, leaving: StopWalks, arriving: StopWalks, sources: Array, targets: Array) -> Array:
        """Return the quickest WALK all the way along one closed stretch for each pair, or an empty one.

        The pairs are given by the positions of their stops, with the sources rising.
        """
        walks = np.zeros(len(sources), WALK)
        starts = leaving.footholds
        ends = arriving.footholds
        if len(starts) and len(ends):
            pairs = Pairs(
                first=sources.searchsorted(np.arange(len(leaving.stops) + 1)),
                targets=targets,
                first_end=ends["stop"].searchsorted(np.arange(len(arriving.stops) + 1)),
            )
            with self._states.borrowed() as state:
                find_whole_walks(state, _sorted_by("node", starts), ends, pairs, walks)
        return walks

    def traced(self, walks: Array, search_side: int) -> list[Walk]:
        """Return each of these WALKs that is not empty, with its edges."""
        if not len(chosen := walks[walks["edge_count"] > 0]):
            return []
        with self._states.borrowed() as state:
            return [Walk(walk, edges_of(state, walk, search_side)) for walk in chosen]

    # What the engine's queries need

    def legs(
        self, sources: Array, targets: Array, search: Callable[[Array, Array], tuple[Array, Array]]
    ) -> tuple[Array, Array]:
        """Return a LEG from each STOP to its target and their edges, given a search on the open streets."""
        leaving = self.of_stops(sources, FORWARD)
        arriving = self.of_stops(targets, BACKWARD)
        if not (len(leaving.footholds) or len(arriving.footholds)):
            return search(sources, targets)
        sources = leaving.stops
        targets = arriving.stops
        each = np.arange(len(sources))
        wholes = self.between(leaving, arriving, each, each)
        with self._states.borrowed() as state:
            choices, starts, ends = _list_choices(state, sources, targets, leaving.walks, arriving.walks)
            return _keep_best(state, sources, targets, choices, *search(starts, ends), wholes)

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

    def add_seeds(
        self, found: StopWalks, search_side: int, first: Array, seeds: Array
    ) -> tuple[Array, Array]:
        """Return what `seeds_of_stops` gave, with a further seed for each walk."""
        if not len(owners := found.walks["stop"]):
            return first, seeds
        seeds = np.insert(seeds, first[1:][owners], self.seeds(found, search_side))
        return first + owners.searchsorted(np.arange(len(first))), seeds

    def mend_table(
        self, leaving: StopWalks, arriving: StopWalks, field: str, durations_s: Array, hundreds: Array
    ) -> None:
        """Mend the cells of a table that seeds cannot decide, so that it agrees with `legs`.

        A walk all the way is put in where it is quicker. A source that lies on the very edge from which its
        target's walk begins gets NaN, as in `mark_neighbours`. The second table has a LEG's `field` in
        hundreds: its "length_cm" or its "cost".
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
        wholes["length_cm"] += sources["off_road_cm"][rows] + targets["off_road_cm"][columns]
        is_quicker = (wholes["edge_count"] > 0) & (walks_ms / 1000 < durations_s[rows, columns])
        cells = rows[is_quicker], columns[is_quicker]
        durations_s[cells] = walks_ms[is_quicker] / 1000
        hundreds[cells] = wholes[field][is_quicker] / 100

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


# Joining walks to legs. Timed trips call the first four functions from Python, where a record's fields can be
# read only as record["name"].


@inlined
def may_walk(source: Record, target: Record) -> bool:
    """Tell whether a walk can matter to a leg. Between STOPs at one point, `direct_leg` mostly decides."""
    if source["road_lat"] != target["road_lat"] or source["road_lon"] != target["road_lon"]:
        return True
    is_unknown = share_door(source, target) and source["stand_in"] != target["stand_in"]
    may_go_round = source["direction"] != EITHER or target["copy"] > 0
    return bool(may_go_round and not is_unknown)


@inlined
def move_to_far_end(edges: Array, turns: TurnGraph, stop: Record, walk: Record, search_side: int) -> None:
    """Take a STOP's door away, and move it to the open end of its WALK, unless that is empty."""
    stop["off_road_cm"] = 0
    stop["off_road_ms"] = 0
    if walk["edge_count"] == 0:
        return
    directed = signed(turns.vertex_edges[walk["vertex"]])
    is_at_way_end = is_against(directed) == (search_side == FORWARD)
    stop["edge"] = edge_of(directed)
    stop["junction"] = NONE
    stop["along_cm"] = edges[edge_of(directed)]["length_cm"] if is_at_way_end else 0
    stop["direction"] = AGAINST if is_against(directed) else ALONG
    stop["copy"] = 1 + walk["vertex"] - turns.directed_edges[directed]["first_vertex"]
    stop["passed_over"] = 0


@inlined
def join_walks(leg: Record, first: Record, last: Record) -> None:
    """Extend a LEG by the WALKs at its ends."""
    if first["edge_count"] > 0:
        leg["start_cm"] = first["start_cm"]
    if last["edge_count"] > 0:
        leg["end_cm"] = last["end_cm"]
    leg["cost"] = min(leg["cost"] + first["cost"] + last["cost"], UNREACHABLE)
    leg["duration_ms"] += first["duration_ms"] + last["duration_ms"]
    leg["length_cm"] += first["length_cm"] + last["length_cm"]
    leg["edge_count"] += first["edge_count"] + last["edge_count"]
    leg["walked_first"] = first["edge_count"]
    leg["walked_last"] = last["edge_count"]


@inlined
def put_on_foot(leg: Record, whole: Record) -> None:
    """Make a LEG consist of a WALK between its two stops."""
    leg["cost"] = min(whole["cost"], UNREACHABLE)
    leg["duration_ms"] = whole["duration_ms"]
    leg["length_cm"] = whole["length_cm"]
    leg["edge_count"] = whole["edge_count"]
    leg["start_cm"] = whole["start_cm"]
    leg["end_cm"] = whole["end_cm"]
    leg["walked_first"] = whole["edge_count"]
    leg["walked_last"] = 0


@inlined
def _rows_of(walks: Array, stop: int, is_wanted: bool) -> tuple[int, int]:
    """Return where one stop's WALKs begin and how many there are, or 0 if they are not wanted."""
    first = signed(np.searchsorted(walks["stop"], stop))
    return first, signed(np.searchsorted(walks["stop"], stop + 1)) - first if is_wanted else 0


@allocating_kernel
def _list_choices(
    bundled: Bundle[WalkState], sources: Array, targets: Array, leaving: Array, arriving: Array
) -> tuple[Array, Array, Array]:
    """Return every leg's *choices*, and for each the two STOPs between which to search.

    A choice is a row of two WALKs, one for each side, which may be empty. The first's `stop` is the number of
    the leg. They come leg by leg, and each leg's begin with the one that has no walk at all.
    """
    state = bundled.contents
    count = 0
    for leg in range(len(sources)):
        is_wanted = may_walk(sources[leg], targets[leg])
        count += (1 + _rows_of(leaving, leg, is_wanted)[1]) * (1 + _rows_of(arriving, leg, is_wanted)[1])
    choices = np.zeros((count, 2), WALK)
    starts = np.empty(count, STOP)
    ends = np.empty(count, STOP)
    row = 0
    for leg in range(len(sources)):
        is_wanted = may_walk(sources[leg], targets[leg])
        leaving_from, leaving_count = _rows_of(leaving, leg, is_wanted)
        arriving_from, arriving_count = _rows_of(arriving, leg, is_wanted)
        for first in range(NONE, leaving_count):
            for last in range(NONE, arriving_count):
                choice = choices[row]
                choice[FORWARD].stop = leg
                if first != NONE:
                    choice[FORWARD] = leaving[leaving_from + first]
                if last != NONE:
                    choice[BACKWARD] = arriving[arriving_from + last]
                starts[row] = sources[leg]
                ends[row] = targets[leg]
                move_to_far_end(state.edges, state.turns, starts[row], choice[FORWARD], signed(FORWARD))
                move_to_far_end(state.edges, state.turns, ends[row], choice[BACKWARD], signed(BACKWARD))
                row += 1
    return choices, starts, ends


@allocating_kernel
def _keep_best(
    bundled: Bundle[WalkState],
    sources: Array,
    targets: Array,
    choices: Array,
    middles: Array,
    middle_edges: Array,
    wholes: Array,
) -> tuple[Array, Array]:
    """Return the best LEG from each source to its target, and their directed edges.

    `middles` has the LEG that was found for each choice, and `wholes` each leg's WALK all the way.
    """
    state = bundled.contents
    legs: Array = np.empty(len(sources), LEG)
    kept = np.empty((len(sources), 2), WALK)
    row = 0
    edge_count = 0
    for index in range(len(legs)):
        best = row
        settled = 0
        while row < len(choices) and choices[row, FORWARD].stop == index:
            join_walks(middles[row], choices[row, FORWARD], choices[row, BACKWARD])
            settled += middles[row].settled
            if middles[row].cost < middles[best].cost:
                best = row
            row += 1
        legs[index] = middles[best]
        kept[index, FORWARD] = choices[best, FORWARD]
        kept[index, BACKWARD] = choices[best, BACKWARD]
        leg = legs[index]
        whole = wholes[index]
        is_quicker = leg.cost == UNREACHABLE or whole.duration_ms < leg.duration_ms
        if whole.edge_count > 0 and is_quicker and may_walk(sources[index], targets[index]):
            put_on_foot(leg, whole)
            kept[index, FORWARD] = whole
            kept[index, BACKWARD].edge_count = 0
        leg.settled = settled
        add_doors(sources[index], targets[index], leg)
        edge_count += leg.edge_count

    directed = np.empty(edge_count, np.uint32)
    used = 0
    for index, leg in enumerate(legs):
        driven = middle_edges[leg.first_edge :][: leg.edge_count - leg.walked_first - leg.walked_last]
        leg.first_edge = used
        used = write_edges(state.graphs[FORWARD], state.tree, kept[index, FORWARD], directed, used)
        for edge in driven:
            directed[used] = edge
            used += 1
        used = write_edges(state.graphs[BACKWARD], state.tree, kept[index, BACKWARD], directed, used)
    return legs, directed

"""The queries that every feature is made of: snap, route, table and tree.

Any thread may call them. Each query borrows the scratch arrays that its kernels need, and gives them back.
The last part of this module fills in the tables.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.place import Place
from router.core.progress import Progress
from router.core.threads import Lock, Pool, in_threads, thread_count
from router.engine.legs import (
    BOTH_WAYS,
    CH_POTENTIAL,
    GREAT_CIRCLE,
    HIERARCHY,
    LANDMARKS,
    LegSearch,
    Method,
    QueryState,
    find_legs,
    new_query_state,
)
from router.engine.placing import DEFAULT_SNAP, Placer, SnapOptions, check_max_snap
from router.engine.plain_routes import PlainRoute, PlainRouter
from router.engine.seeds import LEG, mark_neighbours, seeds_of_stops, totals_of
from router.engine.snapping import STOP
from router.engine.stops import Stops, no_route
from router.engine.trees import DURATION, Measure, best_paths, candidates, cheapest_of_each
from router.engine.trip import Trip
from router.engine.via_stops import Turning, join
from router.engine.walks import StopWalks, Walks
from router.geocode.locating import StopLike, read_pair
from router.graph.network import Network
from router.graph.streets import edge_of
from router.jit.kernels import LANES, bind, bundle
from router.maps.cached_maps import CachedMap
from router.maps.prepared import Prepared
from router.search.astar import lightest_path
from router.search.bounds import NO_POSITIONS, Bound
from router.search.ch.query import NO_HIERARCHY, Hierarchy
from router.search.ch.rphast import COST, LENGTH, descent_to, new_space, sweep
from router.search.ch.transit import NO_TRANSIT, transit_table
from router.search.dijkstra import NO_CEILING
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, opposite, side_of, vertex_of
from router.search.workspace import settled_slots

if TYPE_CHECKING:
    from router.geocode.online import Fallback

Searcher = TypeVar("Searcher")

METHODS = {
    "dijkstra": 0,
    "astar": GREAT_CIRCLE,
    "alt": LANDMARKS,
    "bidirectional-dijkstra": BOTH_WAYS,
    "bidirectional-astar": BOTH_WAYS | GREAT_CIRCLE,
    "bidirectional-alt": BOTH_WAYS | LANDMARKS,
    # The landmarks are for a path that is too long for the hierarchy to unpack.
    "ch": HIERARCHY | BOTH_WAYS | LANDMARKS,
}
ALGORITHMS = tuple(METHODS)

# How many searches without a hierarchy take as long as building one. Measured on Porto; all these times grow
# with the map at about the same rate.
ROUTES_PER_CONTRACTION = 15_000
TREES_PER_CONTRACTION = 200
LOCAL_TREES_PER_CONTRACTION = 1500
WEIGHTED_SLOWDOWN = 20  # A user's factors weaken the bounds, so a route takes about this many times as long.


class _Loan:
    """The scratch arrays that a thread borrows for one query, with the kernels that are bound to them."""

    def __init__(self, prepared: Prepared, transit: Callable[[], Array]) -> None:
        network = prepared.network
        landmarks = prepared.landmarks.table
        hierarchy = prepared.hierarchy or NO_HIERARCHY
        guide = prepared.guide or NO_HIERARCHY
        self.state = new_query_state(network.streets.edges, network.turns, hierarchy, guide, landmarks)
        self.searchers: dict[object, Any] = {}  # what `Engine.borrowed` has made, by its kind
        self._network = network
        self._transit = transit
        self._searches: dict[str, LegSearch] = {}

    @cached_property
    def plain(self) -> PlainRouter:
        return PlainRouter(self._network, self.state.directed)

    def legs(self, sources: Array, targets: Array, algorithm: str) -> tuple[Array, Array]:
        """Return a LEG from each source to its target, and their directed edges."""
        search = self.search(algorithm)
        directed = self.state.directed
        # This is quicker than np.empty.
        legs = np.ndarray(len(sources), LEG, bytearray(len(sources) * LEG.itemsize))
        done, used = search(sources, targets, legs)
        blocks = [directed[:used].copy()]
        # The kernel stops early when its buffer of edges is nearly full, so call it until all legs are done.
        while done < len(legs):
            count, more = search(sources[done:], targets[done:], legs[done:])
            legs["first_edge"][done : done + count] += used
            blocks.append(directed[:more].copy())
            done = done + count
            used = used + more
        return legs, blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def search(self, algorithm: str) -> LegSearch:
        """Return `find_legs`, bound to this loan's arrays and to an algorithm."""
        if search := self._searches.get(algorithm):
            return search
        self._network.require_unchanged()
        flags = METHODS[algorithm]
        if flags & HIERARCHY and self.state.hierarchy is NO_HIERARCHY:
            # A scenario with no hierarchy of its own uses that of the map before it as a bound for A*.
            flags = CH_POTENTIAL
        method = Method(
            flags=flags,
            positions=self._network.great_circle.positions if flags & GREAT_CIRCLE else NO_POSITIONS,
            transit=self._transit() if flags & HIERARCHY else NO_TRANSIT,
        )
        self._searches[algorithm] = bind(find_legs, bundle((self.state, method)), like=(STOP, STOP, LEG))
        return self._searches[algorithm]


class Engine:
    """Answers queries on one prepared map.

    Attributes:
        placer: Places stops in other ways than `snap` does: many at once, by bearing, or without doors.
        walks: Finds the ways along closed streets to the stops on them; None if no street is closed.
        fallback: Is asked for the addresses that the map lacks.
        entry: The map's entry in the cache, if it has one. A hierarchy that is built later is added to it.
    """

    def __init__(
        self,
        prepared: Prepared,
        fallback: "Fallback | None" = None,
        entry: CachedMap | None = None,
    ) -> None:
        self.prepared = prepared
        self.network = prepared.network
        self.fallback = fallback
        self.entry = entry
        self.placer = Placer(self.network, _geocoder(prepared, fallback))
        self.walks = Walks.of(self.network)
        self.sweep_spaces = Pool(lambda: new_space(prepared.network.turns.graph.vertex_count))
        self._loans = _new_loans(prepared)
        self._building = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the map alone: locks and scratch arrays belong to one process."""
        return Engine, (self.prepared, self.fallback)

    def geocode(self, text: str) -> Place:
        return self.placer.geocode(text)

    def snap(self, given: Sequence[StopLike], snap: SnapOptions = DEFAULT_SNAP) -> Stops:
        """Place the stops of one trip on the streets, or raise the reason why one cannot be placed."""
        return self.placer.all(given, snap)

    def route(self, stops: Stops, algorithm: str = "auto", turning: Turning = "paid") -> Trip:
        """Return the best trip through the stops, or raise a NoRouteError whose `leg` has none."""
        algorithm = self.choose(algorithm)
        records = stops.records
        if len(records) == 2:
            legs, edges = self.legs(records[:1], records[1:], algorithm)
        else:
            legs, edges = join(self.network, records, partial(self.legs, algorithm=algorithm), turning)
        if UNREACHABLE in (costs := legs["cost"].tolist()):
            raise no_route(self.network, stops, costs.index(UNREACHABLE))
        return Trip(self.network, stops, legs, edges, algorithm)

    def plain_route(self, start: Any, end: Any, algorithm: str, max_snap_m: float) -> PlainRoute:
        """Return the route between two (lat, lon) pairs. This equals `snap` and `route`, but is quicker."""
        ends = read_pair(start) + read_pair(end)
        check_max_snap(max_snap_m)
        algorithm = self.choose(algorithm)
        loans = self._loans
        loan = loans.take()
        try:
            search = loan.search(algorithm)
            if found := loan.plain.route(self.placer, self.walks, ends, max_snap_m, search, algorithm):
                return found
        finally:
            loans.give_back(loan)
        trip = self.route(self.snap([start, end], SnapOptions(max_snap_m)), algorithm)
        return totals_of(trip.legs), algorithm, None, lambda: trip

    def table(self, sources: Array, targets: Array, threads: int) -> tuple[Array, Array]:
        """Return the durations in seconds and distances in metres from some STOPs to others."""
        return _fill_table(self, sources, targets, threads)

    def costs(self, stops: Array, threads: int) -> Array:
        """Return the cost of the best leg from each STOP to each, as floats: inf where there is none."""
        _, hundreds = _fill_table(self, stops, stops, threads, of_costs=True)
        costs: Array = np.rint(100 * hundreds)
        return costs

    def tree(self, seeds: Array, search_side: int, goals: Array, ceilings: Array) -> Array:
        """Return the best PATH from any MEASURED_SEED to each goal vertex or, for BACKWARD, from each goal.

        A goal whose cost is above its ceiling may be reported as unreachable.
        """
        self.network.require_unchanged()
        with self._loans.borrowed() as loan:
            state = loan.state
            return best_paths(state.edges, state.turns, state.work, seeds, search_side, goals, ceilings)

    def near(self, seeds: Array, search_side: int, limit: float, measure: Measure = DURATION) -> Array:
        """Return the vertices that may lie within so many ms or cm, as SEEDs whose costs are ceilings."""
        self.network.require_unchanged()
        budget = self.network.turns.budget(self.network.streets.edges, limit, measure.is_length)
        with self._loans.borrowed() as loan:
            return candidates(loan.state.turns, loan.state.work, seeds, search_side, budget)

    @contextmanager
    def borrowed(self, kind: Callable[[Network, QueryState], Searcher]) -> Iterator[Searcher]:
        """Lend a feature's own searcher, which is made once for each set of scratch arrays that it shares."""
        self.network.require_unchanged()
        loans = self._loans
        loan = loans.take()
        if kind not in loan.searchers:
            loan.searchers[kind] = kind(self.network, loan.state)
        yield loan.searchers[kind]
        loans.give_back(loan)

    def legs(self, sources: Array, targets: Array, algorithm: str) -> tuple[Array, Array]:
        """Return a LEG from each STOP to its target, and their directed edges, by a chosen algorithm."""
        loans = self._loans  # Not `borrowed`, which would add a microsecond to every route.
        loan = loans.take()
        if self.walks is None:
            found = loan.legs(sources, targets, algorithm)
        else:
            found = self.walks.legs(sources, targets, partial(loan.legs, algorithm=algorithm))
        loans.give_back(loan)
        return found

    def seeds(self, stops: Array, search_side: int, walks: StopWalks | None = None) -> tuple[Array, Array]:
        """Return the index at which each STOP's seeds begin, and all the seeds as MEASURED_SEEDs.

        A caller that has already found the stops' `walks` may pass them.
        """
        with self._loans.borrowed() as loan:
            found = seeds_of_stops(loan.state.edges, loan.state.turns, stops, search_side, loan.state.sources)
        if self.walks is None:
            return found
        return self.walks.add_seeds(walks or self.walks.of_stops(stops, search_side), search_side, *found)

    def settled_edges(self, ends: Stops, algorithm: str) -> list[Array]:
        """Return the edges that an algorithm settles between two stops: from the start, then from the end."""
        algorithm = self.choose(algorithm)
        with self._loans.borrowed() as loan:
            loan.legs(ends.records[:1], ends.records[1:], algorithm)
            slots = settled_slots(loan.state.work)
        by_side = [vertex_of(slots[side_of(slots) == search_side]) for search_side in (FORWARD, BACKWARD)]
        # The hierarchy's search settles ranks, not vertices.
        if algorithm == "ch" and (hierarchy := self.prepared.hierarchy):
            by_side = [np.flatnonzero(np.isin(hierarchy.ranks, ranks)) for ranks in by_side]
        return [np.unique(edge_of(self.network.turns.vertex_edges[vertices])) for vertices in by_side]

    def lightest_path(self, weights: Array, weight_per_cost: float, sources: Array, targets: Array) -> Array:
        """Return the vertices of the lightest path between SEEDs, by a float weight for each vertex."""
        with self._loans.borrowed() as loan:
            state = loan.state
            bound = Bound(landmarks=state.landmarks)
            graph = state.turns.graph
            length = lightest_path(graph, weights, bound, weight_per_cost, state.work, sources, targets)
            return state.work.path[:length].copy()

    def choose(self, algorithm: str) -> str:
        """Return the algorithm that a name stands for, having built the hierarchy if it needs one."""
        lacks_hierarchy = self.prepared.hierarchy is None and self.prepared.guide is None
        if algorithm == "auto":
            return "bidirectional-alt" if lacks_hierarchy else "ch"
        if algorithm not in ALGORITHMS:
            raise InputError(f"Unknown algorithm {algorithm!r}. Choose from: auto, {', '.join(ALGORITHMS)}.")
        if algorithm == "ch" and lacks_hierarchy:
            self.hierarchy()
        return algorithm

    def expect(
        self, *, routes: float = 0, trees: float = 0, local_trees: float = 0, threads: int | None = None
    ) -> bool:
        """Build the hierarchy if it would speed up a coming job by more than it costs.

        Args:
            routes: How many single routes the job needs.
            trees: How many searches over the whole map.
            local_trees: How many searches that stay in one neighbourhood.

        Returns:
            Whether the map now has a hierarchy.
        """
        if self.network.weighting:
            routes *= WEIGHTED_SLOWDOWN
        contractions = (
            routes / ROUTES_PER_CONTRACTION
            + trees / TREES_PER_CONTRACTION
            + local_trees / LOCAL_TREES_PER_CONTRACTION
        )
        if not self.prepared.hierarchy_pays(contractions):
            return False
        self.hierarchy(threads)
        return True

    def hierarchy(self, threads: int | None = None) -> Hierarchy:
        """Return the hierarchy, building it first if there is none."""
        with self._building:
            self.network.require_unchanged()
            if (hierarchy := self.prepared.hierarchy) is None:
                hierarchy = self.prepared.new_hierarchy(thread_count(threads))
                prepared = dataclasses.replace(self.prepared, hierarchy=hierarchy)
                # Set this first, so that a thread which sees the hierarchy also gets loans that have it.
                self._loans = _new_loans(prepared)
                self.prepared = prepared
                if self.entry:
                    self.entry.add_hierarchy(hierarchy)
            return hierarchy


def _geocoder(prepared: Prepared, fallback: "Fallback | None") -> Callable[[str], Place]:
    def geocode(text: str) -> Place:
        prepared.network.require_unchanged()
        if fallback is None:
            return prepared.addresses.find(text)
        return fallback.find(text, prepared.addresses, prepared.network.bounds)

    return geocode


def _new_loans(prepared: Prepared) -> Pool[_Loan]:
    """Return a pool of loans for a map. They share one transit table, made when a route first needs it."""
    transit = cache(lambda: transit_table((prepared.hierarchy or NO_HIERARCHY).upward))
    return Pool(partial(_Loan, prepared, transit))


# Filling in a table. Depending on its size, each row comes from a sweep of the hierarchy, from one tree, or
# from single routes.


LEGS_PER_TREE = 50  # how many routes by ALT take as long as one tree over the whole map
LEGS_PER_CALL = 64
CELLS_PER_CALL = 64_000
CALLS_PER_THREAD = 3  # at least, so that the threads finish at about the same time


def _fill_table(
    engine: Engine, sources: Array, targets: Array, threads: int, of_costs: bool = False
) -> tuple[Array, Array]:
    """Return the two tables of a `RowFiller` between stops that are already snapped."""
    # A further row costs much more than a further column. So a tall table is filled in transposed, searching
    # backward from the targets.
    search_side = BACKWARD if len(sources) > 4 * len(targets) else FORWARD
    rows, columns = (sources, targets) if search_side == FORWARD else (targets, sources)
    durations_s = np.empty((len(rows), len(columns)))
    hundreds = np.empty((len(rows), len(columns)))
    filler = RowFiller(engine, len(rows), columns, search_side, of_costs, threads)
    # Nearby stops have nearby edge numbers, and share most of their search.
    neighbours_together = np.argsort(rows["edge"])

    def fill_block(start: int) -> None:
        block = neighbours_together[start : start + filler.rows_per_call]
        tables = np.empty((2, len(block), len(columns)))
        filler.fill(rows.take(block), *tables)
        durations_s[block], hundreds[block] = tables

    starts = range(0, len(rows) if len(columns) else 0, filler.rows_per_call)
    with Progress("Matrix", len(starts)) as progress:
        for _ in in_threads(fill_block, starts, min(threads, len(starts))):
            progress.advance()
    return (durations_s, hundreds) if search_side == FORWARD else (durations_s.T, hundreds.T)


class RowFiller:
    """Fills in rows against fixed columns. The rows' stops are the sources if `search_side` is FORWARD.

    One table has the durations. The other has the lengths in *hundreds* of centimetres, which are metres or,
    with `of_costs`, the costs in hundreds.
    """

    def __init__(
        self, engine: Engine, row_count: int, columns: Array, search_side: int, of_costs: bool, threads: int
    ) -> None:
        self.engine = engine
        self.columns = columns
        self.search_side = search_side
        self.measure = COST if of_costs else LENGTH
        self.field = "cost" if of_costs else "length_cm"
        self.column_walks = engine.walks.of_stops(columns, opposite(search_side)) if engine.walks else None
        self.first_seed, self.seeds = engine.seeds(columns, opposite(search_side), self.column_walks)
        self.rows_per_call = 1
        trees = row_count * min(len(columns) / LEGS_PER_TREE, 1)
        self.uses_hierarchy = engine.expect(trees=trees)
        if not self.uses_hierarchy:
            return
        self.hierarchy = engine.hierarchy()
        with engine.sweep_spaces.borrowed() as space:
            self.descent = descent_to(
                self.hierarchy, self.first_seed, self.seeds, opposite(search_side), space
            )
        # Take as many rows at once as the limits allow, so that Python's overhead is small.
        batches = min(
            row_count // (CALLS_PER_THREAD * threads * LANES), CELLS_PER_CALL // (LANES * len(columns) + 1)
        )
        self.rows_per_call = LANES * max(batches, 1)

    def fill(self, stops: Array, durations_s: Array, hundreds: Array) -> None:
        """Fill in a row of each contiguous table for each stop."""
        walks = self.engine.walks
        row_walks = walks.of_stops(stops, self.search_side) if walks else None
        if self.uses_hierarchy:
            self._by_sweep(stops, row_walks, durations_s, hundreds)
        elif len(self.columns) > LEGS_PER_TREE:
            self._by_tree(stops, durations_s, hundreds)
        else:
            durations_s[:] = np.nan
        width = len(self.columns)
        is_forward = self.search_side == FORWARD
        sources, targets = (stops, self.columns) if is_forward else (self.columns, stops)
        stride = (width, 1) if is_forward else (1, width)
        mark_neighbours(self.engine.network.streets.edges, sources, targets, durations_s.ravel(), stride)
        if walks and row_walks and self.column_walks:
            if is_forward:
                walks.mend_table(row_walks, self.column_walks, self.field, durations_s, hundreds)
            else:
                walks.mend_table(self.column_walks, row_walks, self.field, durations_s.T, hundreds.T)

        # Each cell that is still NaN is found as a single route.
        unknown = np.flatnonzero(np.isnan(durations_s))
        algorithm = self.engine.choose("auto")
        for first in range(0, len(unknown), LEGS_PER_CALL):
            cells = np.divmod(unknown[first : first + LEGS_PER_CALL], width)
            source_positions, target_positions = cells if is_forward else cells[::-1]
            ends = sources.take(source_positions), targets.take(target_positions)
            legs, _ = self.engine.legs(*ends, algorithm)
            is_found = legs["cost"] < UNREACHABLE
            durations_s[cells] = np.where(is_found, legs["duration_ms"] / 1000, np.inf)
            hundreds[cells] = np.where(is_found, legs[self.field] / 100, np.inf)

        unplaced_rows = np.flatnonzero(stops["edge"] == NONE)
        unplaced_columns = np.flatnonzero(self.columns["edge"] == NONE)
        for table in (durations_s, hundreds):
            table[unplaced_rows] = np.nan
            table[:, unplaced_columns] = np.nan

    def _by_sweep(self, stops: Array, walks: StopWalks | None, durations_s: Array, hundreds: Array) -> None:
        side = self.search_side
        seeds = self.engine.seeds(stops, side, walks)
        with self.engine.sweep_spaces.borrowed() as space:
            sweep(self.hierarchy, *seeds, side, self.descent, space, self.measure, durations_s, hundreds)

    def _by_tree(self, stops: Array, durations_s: Array, hundreds: Array) -> None:
        ends = self.seeds
        column_of_end = np.repeat(np.arange(len(self.columns)), np.diff(self.first_seed))
        ceilings = np.full(len(ends), NO_CEILING)
        durations_s[:] = np.inf
        hundreds[:] = np.inf
        for row in range(len(stops)):
            _, seeds = self.engine.seeds(stops[row : row + 1], self.search_side)
            paths = self.engine.tree(seeds, self.search_side, ends["vertex"], ceilings)
            best = cheapest_of_each(column_of_end, paths["cost"] + ends["cost"])
            columns = column_of_end[best]
            durations_s[row, columns] = (paths["duration_ms"] + ends["duration_ms"])[best] / 1000
            hundreds[row, columns] = (paths[self.field] + ends[self.field])[best] / 100

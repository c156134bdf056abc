"""Each origin's nearest destination, and those within a time, with no full matrix.

One search from all destinations finds the cheapest for each origin. Another may be quicker, since a cost
counts penalties and leaves out the walk to the door, so its time only bounds the answer. Neighbouring origins
then share a small table, of just the destinations that may lie within that bound or within the limit.
"""

import math
from numbers import Real
from typing import Any

import numpy as np

from router.core.arrays import Array, ranges, records
from router.core.errors import InputError
from router.core.geometry import great_circle_m
from router.core.notes import Note
from router.core.progress import Progress, progress_after
from router.core.threads import Pool, in_threads
from router.core.times import is_length_of_time
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.stops import Stops
from router.engine.trees import cheapest_of_each
from router.features.access.places import Places
from router.features.access.result import Access
from router.features.stop_list import StopList
from router.search.dijkstra import NO_CEILING, Frontier, clear
from router.search.graph import BACKWARD, FORWARD, NONE, SEED, UNREACHABLE, opposite, vertex_of
from router.search.workspace import new_workspace, settled_slots
from router.tables.arguments import Given, given_stops
from router.tables.weights import column_weights, given_weights

MAX_STOPS = 5_000_000  # on each side
ORIGINS_PER_TABLE = 512
DESTINATIONS_PER_TABLE = 2048
SAMPLED_TABLES = 8
ANSWER = np.dtype([("nearest", "<i8"), ("duration_s", "<f8"), ("within", "<f8")])


def check_minutes(minutes: Any) -> float:
    if not is_length_of_time(minutes):
        raise InputError(f"minutes must be one number above 0, such as 10, not {minutes!r:.60}.")
    return float(minutes)


def find_access(
    engine: Engine,
    origins: Any,
    destinations: Any,
    minutes: float,
    weights: Any,
    toward: bool,
    snap: SnapOptions,
    threads: int,
) -> Access:
    network = engine.network
    minutes = check_minutes(minutes)
    network.info.require_times()
    starts = _listed(origins, "origins")
    ends = _listed(destinations, "destinations")
    weighed_ends, amounts = _weighed(ends, weights)
    homes = engine.placer.each(starts.values, snap, threads)
    sites = engine.placer.each(weighed_ends, snap, threads)
    for role, stops in (("origin", homes), ("destination", sites)):
        if len(stops.problems) == len(stops):
            raise InputError(f"No {role} could be placed. The first: {stops.problems[0]}")

    entrances, owners = engine.placer.at_every_entrance(sites, snap)
    measurer = _Measurer(engine, entrances, owners, amounts, 60 * minutes, BACKWARD if toward else FORWARD)
    answers = measurer.answers(homes.records, threads)
    nearest = answers["nearest"].copy()
    notes = network.notes + _left_out(homes, sites)
    sought = ""
    if isinstance(ends.values, Places):
        notes += _near_the_edge(homes, sites, nearest)
        sought = ends.values.title
    return Access(
        nearest=nearest,
        duration_s=answers["duration_s"].copy(),
        within=answers["within"].astype(np.int64 if weights is None else np.float64),
        minutes=minutes,
        toward=bool(toward),
        notes=notes,
        _lists=(StopList("origin", starts, homes), StopList("destination", ends, sites)),
        _weights=amounts,
        _sought=sought,
    )


def _listed(stops: Any, what: str) -> Given:
    given = given_stops(stops, what)
    count = len(given.values)
    if not count:
        raise InputError(" ".join([f"There are no {what}.", *getattr(given.values, "notes", ())]))
    if count > MAX_STOPS:
        raise InputError(f"{count:,} {what} are over the limit of {MAX_STOPS:,}. Take a part at a time.")
    return given


def _weighed(destinations: Given, weights: Any) -> tuple[Any, Array]:
    """Return the destinations' stops and their weights. A row whose weight cannot be read is its error."""
    stops = destinations.values
    if isinstance(weights, str) and destinations.sheet:
        amounts, problems = column_weights(destinations.sheet, weights)
        if problems:
            stops = list(stops)
            for row, problem in problems.items():
                if not isinstance(stops[row], InputError):
                    stops[row] = InputError(problem)
        return stops, amounts
    if weights is None or isinstance(weights, Real):
        weights = np.full(len(stops), 1 if weights is None else weights)
    return stops, given_weights(weights, "destination", len(stops))


def _left_out(homes: Stops, sites: Stops) -> list[Note]:
    return [
        Note(
            "left_out",
            f"Left out {len(stops.problems):,} of {len(stops):,} {role}, which are listed as problems.",
        )
        for role, stops in (("origins", homes), ("destinations", sites))
        if stops.problems
    ]


def _near_the_edge(homes: Stops, sites: Stops, nearest: Array) -> list[Note]:
    """Warn of origins that are nearer to the map's edge than to their place, since it has none beyond."""
    if homes.network.info.is_whole or not (nearest != NONE).any():
        return []
    start = homes.records[nearest != NONE]
    end = sites.records[nearest[nearest != NONE]]
    apart_m = great_circle_m(start["lat"], start["lon"], end["lat"], end["lon"])
    count = int((homes.network.coverage.depth_m(start["lat"], start["lon"]) < apart_m).sum())
    note = f"For {count:,} origins the map ends before their destination, so a nearer one may lie outside."
    return [Note("map_edge", note)] if count else []


class _Measurer:
    """Measures origins against destinations. `side` is FORWARD if trips start at the origins.

    A destination has one or more `entrances`, which are placed STOPs, and is as near as the nearest of them.
    `owners` holds the destination of each, in rising order.
    """

    def __init__(
        self, engine: Engine, entrances: Array, owners: Array, weights: Array, limit_s: float, side: int
    ) -> None:
        self._engine = engine
        self._entrances = entrances
        self._owners = owners
        self._weights = weights
        self._limit_s = limit_s
        self._side = side
        self._candidates = _Candidates(engine, entrances, side)

    def answers(self, origins: Array, threads: int) -> Array:
        """Return an ANSWER for each STOP."""
        cheapest_s = self._time_to_cheapest(origins)
        bounds_s = np.fmax(cheapest_s, self._limit_s)
        # Edges are in Hilbert order, so sorting by edge groups nearby origins.
        in_order = np.argsort(origins["edge"], kind="stable")
        in_order = in_order[origins["edge"][in_order] != NONE]
        groups = np.array_split(in_order, math.ceil(len(in_order) / ORIGINS_PER_TABLE))

        def candidates(group: Array) -> Array:
            return self._candidates.within(origins[group], bounds_s[group])

        def answer(group: Array) -> Array:
            found = self._answers_among(origins[group], candidates(group))
            # The real trip may be slower than the bound, if it stays on one edge or is another route of the
            # same cost. Those origins are measured again, with the time that was found as their bound.
            is_unsure = (found["duration_s"] > bounds_s[group]) & ~np.isnan(cheapest_s[group])
            if is_unsure.any():
                unsure = origins[group[is_unsure]]
                found[is_unsure] = self._answers_among(
                    unsure, self._candidates.within(unsure, found["duration_s"][is_unsure])
                )
            return found

        if self._engine.prepared.hierarchy is None:
            sampled = groups[:: len(groups) // SAMPLED_TABLES + 1]
            trees = np.mean([min(len(group), len(candidates(group))) for group in sampled]) * len(groups)
            self._engine.expect(local_trees=float(trees), threads=threads)
        answers = np.full(len(origins), np.array((NONE, np.nan, 0), ANSWER))
        with Progress("Access", len(groups)) as progress:
            for group, found in zip(
                groups, in_threads(answer, groups, min(threads, len(groups))), strict=True
            ):
                answers[group] = found
                progress.advance()
        return answers

    def _time_to_cheapest(self, origins: Array) -> Array:
        """Return the seconds between each origin and the destination that costs least, or NaN."""
        first, ends = self._engine.seeds(origins, self._side)
        goals, goal_of = np.unique(ends["vertex"], return_inverse=True)
        ceilings = np.full(len(goals), NO_CEILING)
        paths = self._engine.tree(self._candidates.seeds, opposite(self._side), goals, ceilings)[goal_of]
        owners = np.repeat(np.arange(len(origins)), np.diff(first))
        best = cheapest_of_each(owners, paths["cost"] + ends["cost"])
        seconds = np.full(len(origins), np.nan)
        seconds[owners[best]] = (paths["duration_ms"] + ends["duration_ms"])[best] / 1000
        return seconds

    def _answers_among(self, origins: Array, chosen: Array) -> Array:
        """Return the origins' ANSWERs among some entrances. In a tie, the first is the nearest."""
        found = np.full(len(origins), np.array((NONE, np.inf, 0), ANSWER))
        # A table holds all the chosen entrances of a destination, so that it is counted once.
        firsts = np.flatnonzero(np.diff(self._owners[chosen], prepend=NONE))
        for some in np.split(chosen, firsts[::DESTINATIONS_PER_TABLE])[1:]:
            with progress_after(math.inf):
                if self._side == FORWARD:
                    seconds = self._engine.table(origins, self._entrances[some], 1)[0]
                else:
                    seconds = self._engine.table(self._entrances[some], origins, 1)[0].T
            destinations, columns = np.unique(self._owners[some], return_index=True)
            if len(destinations) < len(some):
                seconds = np.minimum.reduceat(seconds, columns, axis=1)
            least_s = seconds.min(axis=1)
            is_nearer = least_s < found["duration_s"]
            found["nearest"][is_nearer] = destinations[seconds.argmin(axis=1)[is_nearer]]
            found["duration_s"][is_nearer] = least_s[is_nearer]
            found["within"] += np.einsum("ij,j->i", seconds <= self._limit_s, self._weights[destinations])
        return found


class _Lookup:
    """The items that are filed under each key."""

    def __init__(self, keys: Array) -> None:
        self._items = np.argsort(keys)
        self._keys = keys[self._items].astype(np.int64)

    def under(self, keys: Array) -> tuple[Array, Array]:
        """Return the items under these keys, and how many each key has."""
        starts = self._keys.searchsorted(keys)
        counts = self._keys.searchsorted(keys, "right") - starts
        return self._items[ranges(starts, counts)], counts


class _Candidates:
    """Finds the destinations that may lie within some time of a group of origins. Threads may share it.

    It searches by time alone. A trip takes its cheapest route, which is never quicker than that, so no
    destination that matters is missed. `side` is FORWARD if trips start at the origins.
    """

    def __init__(self, engine: Engine, destinations: Array, side: int) -> None:
        self._engine = engine
        self._side = side
        self._count = len(destinations)
        self._edges = destinations["edge"]
        first, self.seeds = engine.seeds(destinations, opposite(side))
        self._owners = np.repeat(np.arange(len(destinations)), np.diff(first))
        self._seeds_at = _Lookup(self.seeds["vertex"])
        self._next_to = _Lookup(self._junctions_of(destinations))
        graph = engine.network.turns.graph
        self._workspaces = Pool(lambda: new_workspace(graph.vertex_count, len(graph.arcs)))

    def _junctions_of(self, stops: Array) -> Array:
        """Return the start of each stop's edge, and then the end of each."""
        edges = self._engine.network.streets.edges[stops["edge"]]
        return np.append(edges["start"], edges["end"]).astype(np.int64)

    def within(self, origins: Array, limits_s: Array) -> Array:
        """Return the rising positions of all destinations within any origin's limit, and of a few more."""
        if 1000 * limits_s.max() >= NO_CEILING - 1:
            return np.arange(self._count)
        network = self._engine.network
        limits_ms = (1000 * limits_s).astype(np.int64) + 1
        first, seeds = self._engine.seeds(origins, self._side)
        # An origin with a shorter limit starts later by the difference, so one search has one limit for all.
        longest_ms = int(limits_ms.max())
        start_ms = seeds["duration_ms"] + np.repeat(longest_ms - limits_ms, np.diff(first))
        starts = records(SEED, len(seeds), vertex=seeds["vertex"], cost=start_ms.clip(0, UNREACHABLE))
        with self._workspaces.borrowed() as work:
            clear(work, 0)
            Frontier(network.turns.graph, work, self._side, starts).settle_quickest(
                network.turns.timing(longest_ms)
            )
            slots = settled_slots(work)
            reached_ms = UNREACHABLE - work.labels["saving"][slots].astype(np.int64)
        ends, counts = self._seeds_at.under(vertex_of(slots).astype(np.int64))
        in_time = ends[reached_ms.repeat(counts) + self.seeds["duration_ms"][ends] <= longest_ms]
        # The search misses trips that stay on one edge, so destinations on neighbouring edges are added.
        neighbours, _ = self._next_to.under(np.unique(self._junctions_of(origins)))
        found = np.union1d(self._owners[in_time], neighbours % self._count)
        # It also misses short trips between two stops at closed streets.
        if (walks := self._engine.walks) and walks.is_near[origins["edge"]].any():
            return np.union1d(found, np.flatnonzero(walks.is_near[self._edges]))
        return found

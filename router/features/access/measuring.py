"""Each origin's nearest destination, and those within a time or a distance, with no full matrix.

One search from all destinations finds the cheapest for each origin. Another may be quicker, since a cost
counts penalties and leaves out the walk to the door, so its time only bounds the answer. Neighbouring origins
then share a small table, of just the destinations that may lie within that bound or within the limit.

A limit on distance works in the same way. An *amount* is in seconds or in metres, whichever the limit is on.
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
from router.core.units import is_length_of_time
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.stops import Stops
from router.engine.trees import Measure, cheapest_of_each, chosen_limit
from router.features.access.page import weight_text
from router.features.access.places import Places
from router.features.access.result import Access
from router.features.stop_list import StopList
from router.search.dijkstra import NO_CEILING, Frontier, clear
from router.search.graph import BACKWARD, FORWARD, NONE, SEED, UNREACHABLE, opposite, vertex_of
from router.search.workspace import new_workspace, settled_slots
from router.tables.arguments import Given, column_names, column_weights, given_stops, given_weights
from router.tables.columns import folded

MAX_STOPS = 5_000_000  # on each side
ORIGINS_PER_TABLE = 512
DESTINATIONS_PER_TABLE = 2048
SAMPLED_TABLES = 8
DEFAULT_MINUTES = 10
ANSWER = np.dtype([("nearest", "<i8"), ("duration_s", "<f8"), ("distance_m", "<f8"), ("within", "<f8")])


def read_limit(minutes: Any, metres: Any) -> tuple[Measure, float]:
    """Return what the user's limit is on, and its size in the unit in which it was given."""
    measure, limit = chosen_limit(minutes, metres, DEFAULT_MINUTES)
    if not is_length_of_time(limit):
        example = 500 if measure.is_length else DEFAULT_MINUTES
        raise InputError(
            f"{measure.argument} must be one number above 0, such as {example}, not {limit!r:.60}."
        )
    return measure, float(limit)


def find_access(
    engine: Engine,
    origins: Any,
    destinations: Any,
    *,
    minutes: Any,
    metres: Any,
    weights: Any,
    origin_weights: Any,
    toward: bool,
    snap: SnapOptions,
    threads: int,
) -> Access:
    network = engine.network
    measure, limit = read_limit(minutes, metres)
    measure.require(network.info)
    starts = _listed(origins, "origins")
    ends = _listed(destinations, "destinations")
    weighed_starts, people = _weighed(starts, origin_weights, "origin", "origin_weights")
    weighed_ends, sizes = _weighed(ends, weights, "destination", "weights")
    homes = engine.placer.each(weighed_starts, snap, threads)
    sites = engine.placer.each(weighed_ends, snap, threads)
    for role, stops in (("origin", homes), ("destination", sites)):
        if len(stops.problems) == len(stops):
            raise InputError(f"No {role} could be placed. The first: {stops.problems[0]}")
    people_left_out = float(people[list(homes.problems)].sum())
    if not np.delete(people, list(homes.problems)).any():
        raise InputError("Every origin that could be placed has a weight of 0, so there is no share to give.")

    entrances, owners = engine.placer.at_every_entrance(sites, snap)
    side = BACKWARD if toward else FORWARD
    measurer = _Measurer(engine, entrances, owners, sizes, measure, measure.unit_size * limit, side)
    answers = measurer.answers(homes.records, threads)
    nearest = answers["nearest"].copy()
    notes = network.notes + _left_out(homes, sites)
    if origin_weights is not None and people_left_out:
        text = f"The origins that were left out weigh {weight_text(people_left_out)}, which no figure counts."
        notes.append(Note("weights", text))
    for lacking in {"duration_s", "distance_m"}.intersection(network.info.lacks):
        answers[lacking] = np.nan
    weighed_by = _name_of_weights(starts, origin_weights)
    sought = ""
    if isinstance(ends.values, Places):
        notes += _near_the_edge(homes, sites, nearest, None if origin_weights is None else people, weighed_by)
        sought = ends.values.title
    return Access(
        nearest=nearest,
        duration_s=answers["duration_s"].copy(),
        distance_m=answers["distance_m"].copy(),
        within=answers["within"].astype(np.int64 if weights is None else np.float64),
        minutes=None if measure.is_length else limit,
        metres=limit if measure.is_length else None,
        origin_weights=None if origin_weights is None else people,
        toward=bool(toward),
        notes=notes,
        _lists=(StopList("origin", starts, homes), StopList("destination", ends, sites)),
        _weights=sizes,
        _weighed_by=weighed_by,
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


def _weighed(given: Given, weights: Any, role: str, argument: str) -> tuple[Any, Array]:
    """Return the stops and their weights. A row whose weight cannot be read is its error."""
    stops = given.values
    if isinstance(weights, str) and given.table is not None:
        amounts, problems = column_weights(given.table, weights)
        if problems:
            stops = list(stops)
            for row, problem in problems.items():
                if not isinstance(stops[row], InputError):
                    stops[row] = InputError(problem)
        return stops, amounts
    if weights is None or isinstance(weights, Real):
        weights = np.full(len(stops), 1 if weights is None else weights)
    return stops, given_weights(weights, role, len(stops), argument).copy()


def _left_out(homes: Stops, sites: Stops) -> list[Note]:
    return [
        Note(
            "left_out",
            f"Left out {len(stops.problems):,} of {len(stops):,} {role}, which are listed as problems.",
        )
        for role, stops in (("origins", homes), ("destinations", sites))
        if stops.problems
    ]


def _name_of_weights(given: Given, weights: Any) -> str:
    """Return the heading of the column that the user named, as the table spells it."""
    if not isinstance(weights, str) or given.table is None:
        return "weight"
    return next((name for name in column_names(given.table) if folded(name) == folded(weights)), weights)


def _near_the_edge(
    homes: Stops, sites: Stops, nearest: Array, people: Array | None, weighed_by: str
) -> list[Note]:
    """Warn of origins that are nearer to the map's edge than to their place, since it has none beyond."""
    if homes.network.info.is_whole or not (nearest != NONE).any():
        return []
    start = homes.records[nearest != NONE]
    end = sites.records[nearest[nearest != NONE]]
    apart_m = great_circle_m(start["lat"], start["lon"], end["lat"], end["lon"])
    is_in_doubt = homes.network.coverage.depth_m(start["lat"], start["lon"]) < apart_m
    count = is_in_doubt.sum() if people is None else people[nearest != NONE][is_in_doubt].sum()
    whom = f"For {count:,} origins" if people is None else f"By {weighed_by}, for {weight_text(count)}"
    note = f"{whom} the map ends before their destination, so a nearer one may lie outside."
    return [Note("map_edge", note)] if count else []


class _Measurer:
    """Measures origins against destinations. `side` is FORWARD if trips start at the origins.

    A destination has one or more `entrances`, which are placed STOPs, and is as near as the nearest of them.
    `owners` holds the destination of each, in rising order.
    """

    def __init__(
        self,
        engine: Engine,
        entrances: Array,
        owners: Array,
        weights: Array,
        measure: Measure,
        limit: float,
        side: int,
    ) -> None:
        self._engine = engine
        self._entrances = entrances
        self._owners = owners
        self._weights = weights
        self._measure = measure
        self._amount = "distance_m" if measure.is_length else "duration_s"  # the field of an ANSWER
        self._limit = limit
        self._side = side
        self._candidates = _Candidates(engine, entrances, measure, side)

    def answers(self, origins: Array, threads: int) -> Array:
        """Return an ANSWER for each STOP."""
        cheapest = self._amount_to_cheapest(origins)
        bounds = np.fmax(cheapest, self._limit)
        # Edges are in Hilbert order, so sorting by edge groups nearby origins.
        in_order = np.argsort(origins["edge"], kind="stable")
        in_order = in_order[origins["edge"][in_order] != NONE]
        groups = np.array_split(in_order, math.ceil(len(in_order) / ORIGINS_PER_TABLE))

        def candidates(group: Array) -> Array:
            return self._candidates.within(origins[group], bounds[group])

        def answer(group: Array) -> Array:
            found = self._answers_among(origins[group], candidates(group))
            # The real trip may be longer than the bound, if it stays on one edge or is another route of the
            # same cost. Those origins are measured again, with the amount that was found as their bound.
            is_unsure = (found[self._amount] > bounds[group]) & ~np.isnan(cheapest[group])
            if is_unsure.any():
                unsure = origins[group[is_unsure]]
                found[is_unsure] = self._answers_among(
                    unsure, self._candidates.within(unsure, found[self._amount][is_unsure])
                )
            return found

        if self._engine.prepared.hierarchy is None:
            sampled = groups[:: len(groups) // SAMPLED_TABLES + 1]
            trees = np.mean([min(len(group), len(candidates(group))) for group in sampled]) * len(groups)
            self._engine.expect(local_trees=float(trees), threads=threads)
        answers = np.full(len(origins), np.array((NONE, np.nan, np.nan, 0), ANSWER))
        with Progress("Access", len(groups)) as progress:
            for group, found in zip(
                groups, in_threads(answer, groups, min(threads, len(groups))), strict=True
            ):
                answers[group] = found
                progress.advance()
        return answers

    def _amount_to_cheapest(self, origins: Array) -> Array:
        """Return the amount between each origin and the destination that costs least, or NaN."""
        first, ends = self._engine.seeds(origins, self._side)
        goals, goal_of = np.unique(ends["vertex"], return_inverse=True)
        ceilings = np.full(len(goals), NO_CEILING)
        paths = self._engine.tree(self._candidates.seeds, opposite(self._side), goals, ceilings)[goal_of]
        owners = np.repeat(np.arange(len(origins)), np.diff(first))
        best = cheapest_of_each(owners, paths["cost"] + ends["cost"])
        field = self._measure.field
        amounts = np.full(len(origins), np.nan)
        amounts[owners[best]] = (paths[field] + ends[field])[best] / self._measure.scale
        return amounts

    def _answers_among(self, origins: Array, chosen: Array) -> Array:
        """Return the origins' ANSWERs among some entrances. In a tie, the first is the nearest."""
        found = np.full(len(origins), np.array((NONE, np.inf, np.inf, 0), ANSWER))
        # A table holds all the chosen entrances of a destination, so that it is counted once.
        firsts = np.flatnonzero(np.diff(self._owners[chosen], prepend=NONE))
        for some in np.split(chosen, firsts[::DESTINATIONS_PER_TABLE])[1:]:
            with progress_after(math.inf):
                if self._side == FORWARD:
                    seconds, metres = self._engine.table(origins, self._entrances[some], 1)
                else:
                    seconds, metres = (
                        each.T for each in self._engine.table(self._entrances[some], origins, 1)
                    )
            amounts = metres if self._measure.is_length else seconds
            least = amounts.argmin(axis=1)
            rows = np.flatnonzero(amounts[np.arange(len(origins)), least] < found[self._amount])
            found["nearest"][rows] = self._owners[some[least[rows]]]
            found["duration_s"][rows] = seconds[rows, least[rows]]
            found["distance_m"][rows] = metres[rows, least[rows]]
            destinations, columns = np.unique(self._owners[some], return_index=True)
            if len(destinations) < len(some):
                amounts = np.minimum.reduceat(amounts, columns, axis=1)
            found["within"] += np.einsum("ij,j->i", amounts <= self._limit, self._weights[destinations])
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
    """Finds the destinations that may lie within some amount of a group of origins. Threads may share it.

    It searches by that measure alone. A trip takes its cheapest route, which is never shorter, so no
    destination that matters is missed. `side` is FORWARD if trips start at the origins.
    """

    def __init__(self, engine: Engine, destinations: Array, measure: Measure, side: int) -> None:
        self._measure = measure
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

    def within(self, origins: Array, amounts: Array) -> Array:
        """Return the rising positions of all destinations within any origin's limit, and of a few more."""
        if self._measure.scale * amounts.max() >= NO_CEILING - 1:
            return np.arange(self._count)
        network = self._engine.network
        field = self._measure.field
        limits = (self._measure.scale * amounts).astype(np.int64) + 1
        first, seeds = self._engine.seeds(origins, self._side)
        # An origin with a shorter limit starts later by the difference, so one search has one limit for all.
        longest = int(limits.max())
        spent = seeds[field] + np.repeat(longest - limits, np.diff(first))
        starts = records(SEED, len(seeds), vertex=seeds["vertex"], cost=spent.clip(0, UNREACHABLE))
        with self._workspaces.borrowed() as work:
            clear(work, 0)
            budget = network.turns.budget(network.streets.edges, longest, self._measure.is_length)
            Frontier(network.turns.graph, work, self._side, starts).settle_by_any_path(budget)
            slots = settled_slots(work)
            reached = UNREACHABLE - work.labels["saving"][slots].astype(np.int64)
        ends, counts = self._seeds_at.under(vertex_of(slots).astype(np.int64))
        in_reach = ends[reached.repeat(counts) + self.seeds[field][ends] <= longest]
        # The search misses trips that stay on one edge, so destinations on neighbouring edges are added.
        neighbours, _ = self._next_to.under(np.unique(self._junctions_of(origins)))
        found = np.union1d(self._owners[in_reach], neighbours % self._count)
        # It also misses short trips between two stops at closed streets.
        if (walks := self._engine.walks) and walks.is_near[origins["edge"]].any():
            return np.union1d(found, np.flatnonzero(walks.is_near[self._edges]))
        return found

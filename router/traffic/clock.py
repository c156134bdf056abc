"""What a map needs to answer queries for a given time. It is worked out when a time is first given.

The exception is the landmarks' table for the week's peak delays, which `search.py` explains. It is built
only once searches have done about as much work as building it takes, so it can at worst about double the
total time.
"""

import dataclasses
from collections.abc import Callable
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError
from router.core.threads import Lock, Pool, thread_count
from router.engine.engine import Engine
from router.engine.scenario import find_cut_off
from router.engine.seeds import LEG, new_seeds
from router.engine.snapping import STOP
from router.engine.walks import Walks, closed_streets
from router.graph.info import Change, format_moment
from router.graph.network import Network
from router.graph.profile import DRIVING, WALKING
from router.graph.recosting import (
    landmarks_for_any_time,
    slowed,
    with_least_costs,
    with_least_delays,
    with_rules_applied,
)
from router.graph.sections import Traffic, Weighting, kind_of, strength_of
from router.graph.streets import CLOSED, WELL_CONNECTED, edge_of
from router.graph.turns import RULE, STATE, TimedRules
from router.jit.kernels import bind, bundle
from router.maps.prepared import Prepared
from router.search.bounds import LandmarkTable
from router.search.graph import FORWARD, SEED, UNREACHABLE, vertex_of
from router.search.landmarks import Landmarks
from router.search.workspace import max_seeds, new_workspace
from router.storage.scratch import untouched
from router.traffic.arc_costs import HOUR_MS, TimedRoads, Timetable
from router.traffic.calendar import Calendar, typical_traffic
from router.traffic.search import PEAK_MARGIN, Limits, TimedState, find_timed_leg

WEEK_MS = 7 * 24 * HOUR_MS
WEEKS_AROUND = 2  # A timetable reaches this many weeks each way, which is longer than any leg.

PAYS_FROM = 6  # The peak's table is built once searches have settled this many times the map's vertices.
# A larger map gets no such table, since building it would hold up a query for too long.
MAX_VERTICES = 500_000
MAX_KEPT_RULE_SETS = 8  # how many sets of conditions keep their walks

# `find_timed_leg`, bound to one thread's scratch arrays.
TimedSearch: TypeAlias = Callable[[Timetable, Array, Array, float, int, Limits, Array], tuple[float, Array]]

_clocks: "WeakKeyDictionary[Engine, Clock]" = WeakKeyDictionary()


class Clock:
    """A map's calendar, traffic and scratch arrays for timed searches. Each engine has one."""

    def __init__(self, prepared: Prepared) -> None:
        network = prepared.network
        self.network = network
        if network.info.lacks:
            raise InputError(f"This graph has no {network.info.lacks[0]}, so it takes no time of day.")
        if moment := network.info.scenario.moment:
            raise InputError(
                f"This map is fixed at {format_moment(moment)}. Use the map that it was made from."
            )
        self._own_landmarks = prepared.landmarks
        self.calendar = Calendar(network)
        self._conditions = network.timed.hours.tolist() if network.timed else []
        self._timetables = lru_cache(maxsize=256)(partial(_timetable, self.calendar, self._conditions))
        self._walks = lru_cache(MAX_KEPT_RULE_SETS)(partial(_walks_under_rules, network))
        self._searches: dict[str, Pool[TimedSearch]] = {}
        self._building = Lock()
        self._settled = 0  # by the searches that lacked the peak's table
        self._awaits_peak = _suits_peak_landmarks(network)

    @classmethod
    def of(cls, engine: Engine) -> "Clock":
        engine.network.require_unchanged()
        return _clocks.get(engine) or _clocks.setdefault(engine, cls(engine.prepared))

    @cached_property
    def traffic(self) -> Traffic:
        return self.network.traffic or typical_traffic(self.network)

    @cached_property
    def landmarks(self) -> Landmarks:
        """Landmarks whose bound holds at every time. A map's own do, unless 0.2.0 or earlier prepared it."""
        network = self.network
        own = self._own_landmarks
        if network.timed is None or own.hold_for(with_least_costs(network, network.timed).graph):
            return own
        return landmarks_for_any_time(network, len(own.vertices), own.selection, thread_count(None))

    def timetable(self, moment_ms: int) -> Timetable:
        """Return the timetable of the weeks around a moment."""
        return self._timetables(moment_ms // WEEK_MS)

    def conditions_at(self, moment_s: float) -> tuple[bool, ...]:
        """Tell which conditions of the timed rules hold at a Unix time."""
        return tuple(
            bool(hours and self.calendar.changes(hours, moment_s, moment_s + 0.001))
            for hours in self._conditions
        )

    def walks_between(self, first_ms: int, last_ms: int) -> list[Walks]:
        """Return the walks under each set of conditions that holds between two moments."""
        timetable = self.timetable(first_ms)
        changes_ms = timetable.changes_ms
        moments_ms = np.union1d(first_ms, changes_ms[(changes_ms > first_ms) & (changes_ms <= last_ms)])
        each_condition = np.split(changes_ms, timetable.first_change[1:])[:-1]
        # A condition holds after an odd number of its changes.
        rule_sets = dict.fromkeys(
            tuple(bool(own.searchsorted(moment_ms, "right") % 2) for own in each_condition)
            for moment_ms in moments_ms.tolist()
        )
        return list(filter(None, map(self._walks, rule_sets)))

    def find_leg(
        self,
        source: Array,
        target: Array,
        now_ms: int,
        search_side: int,
        algorithm: str,
        limits: Limits,
        leg: Array,
    ) -> tuple[float, Array]:
        """Call `find_timed_leg`, to search by "alt" or "dijkstra"."""
        searches = self._searches.get(algorithm) or self._first_searches(algorithm)
        search = searches.take()
        found = search(self.timetable(now_ms), source, target, float(now_ms), search_side, limits, leg)
        searches.give_back(search)
        if self._awaits_peak and algorithm == "alt":
            self._settled += leg["settled"].item()
            if self._settled > PAYS_FROM * self.network.turns.graph.vertex_count:
                self._use_peak_landmarks()
        return found

    def _first_searches(self, algorithm: str) -> Pool[TimedSearch]:
        with self._building:
            if algorithm not in self._searches:
                table = (
                    self.landmarks.table if algorithm == "alt" else _without_rows(self._own_landmarks.table)
                )
                self._searches[algorithm] = self._new_searches(table, _without_rows(table))
            return self._searches[algorithm]

    def _use_peak_landmarks(self) -> None:
        """Build the table for the week's peak delays, once. Meanwhile other threads search without it."""
        with self._building:
            if not self._awaits_peak:
                return
            self._awaits_peak = False
            network = self.network
            patterns = self.traffic.patterns
            delays = strength_of(patterns) * self.traffic.weeks.max(axis=1)[kind_of(patterns)]
            least = with_least_costs(network, network.timed) if network.timed else network.turns
            graph = with_least_delays(least, delays.repeat(2), PEAK_MARGIN).graph
            table = self.landmarks.table_for(graph, 1 + delays.mean(), thread_count(None))
            self._searches["alt"] = self._new_searches(self.landmarks.table, table)

    def _new_searches(self, landmarks: LandmarkTable, peak_landmarks: LandmarkTable) -> Pool[TimedSearch]:
        weeks = self.traffic.weeks
        peaks = weeks.max(axis=1, keepdims=True)
        # A kind of road that is never delayed has all of its peak delay at every hour.
        shares = np.divide(weeks, peaks, out=np.ones_like(weeks), where=peaks > 0).min(axis=0)
        return Pool(partial(_new_search, self._roads(), landmarks, peak_landmarks, shares))

    def _roads(self) -> TimedRoads:
        network = self.network
        timed = network.timed
        no_rules = np.empty(0, RULE)
        # Where distance is minimised, a wait costs as much as the way that could be covered meanwhile.
        profile = network.info.profile
        rate = network.cost_per_ms
        wait_rate = rate or profile.cost_per_m("distance") / profile.cost_per_m("time")
        weighting = network.weighting or Weighting.neutral(0)
        return TimedRoads(
            edges=network.streets.edges,
            turns=network.turns,
            patterns=self.traffic.patterns,
            weeks=self.traffic.weeks,
            edge_rules=timed.edges if timed else no_rules,
            gate_rules=timed.gates if timed else no_rules,
            turn_rules=timed.turns if timed else no_rules,
            listed=timed.listed if timed else np.empty(0, "<u4"),
            states=timed.states if timed else np.empty(0, STATE),
            is_unreadable=np.array([not hours for hours in self._conditions], np.bool_),
            cost_per_ms=rate,
            wait_cost_per_ms=wait_rate / weighting.unit,
            scales=weighting.scales,
            extras=weighting.extras,
        )


def _suits_peak_landmarks(network: Network) -> bool:
    """Tell whether a table for the peak delays would help on this map, and be a true bound.

    The search tells from a leg's cost which hours it may reach. So nothing may cost less than its duration,
    as a road does whose reluctance is below 1.
    """
    profile = network.info.profile
    return (
        profile.mode == DRIVING
        and network.cost_per_ms == 1
        and not network.weighting
        and min(profile.reluctance.values(), default=1) >= 1
        and network.turns.graph.vertex_count <= MAX_VERTICES
    )


def _without_rows(table: LandmarkTable) -> LandmarkTable:
    """Return a table that is switched off. It keeps its type, so that no kernel is compiled again."""
    return table._replace(rows=table.rows[:0])


def _new_search(
    roads: TimedRoads, landmarks: LandmarkTable, peak_landmarks: LandmarkTable, peak_shares: Array
) -> TimedSearch:
    count = roads.turns.graph.vertex_count
    work = new_workspace(count, len(roads.turns.graph.arcs))
    state = TimedState(
        roads=roads,
        landmarks=landmarks,
        peak_landmarks=peak_landmarks,
        peak_shares=peak_shares,
        peak_goal_rows=np.empty_like(work.goal_rows),
        work=work,
        moments_ms=untouched((count,), np.float64),
        sources=new_seeds(max_seeds(count)),
        targets=new_seeds(max_seeds(count)),
        goals=untouched((max_seeds(count),), SEED),
    )
    any_timetable = Timetable(0.0, np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float64))
    return bind(find_timed_leg, bundle(state), like=(any_timetable, STOP, STOP, 0.0, FORWARD, Limits(), LEG))


def _timetable(calendar: Calendar, conditions: list[str], week: int) -> Timetable:
    """Return the timetable around a week, which is counted from the start of Unix time."""
    start_s = (week - WEEKS_AROUND) * WEEK_MS // 1000
    # Move the start to half past an hour on the wall clock, where the hourly values of traffic hold.
    start_s += round(3600 * (0.5 - calendar.hour_of_week(week * WEEK_MS // 1000) % 1))
    moments_s = range(start_s, start_s + (2 * WEEKS_AROUND + 1) * WEEK_MS // 1000, 3600)
    hours = np.array([calendar.hour_of_week(moment_s) for moment_s in moments_s]).astype(np.int64)
    changes = [calendar.changes(each, start_s, moments_s[-1]) if each else [] for each in conditions]
    changes_ms = 1000 * np.array([change for own in changes for change in own], np.float64)
    return Timetable(
        1000.0 * start_s, hours, offsets([len(own) for own in changes]).astype(np.int64), changes_ms
    )


def _under_rules(network: Network, timed: TimedRules, holds: tuple[bool, ...]) -> Network:
    """Return the network in which just these conditions hold for ever, in light traffic."""
    turns = with_rules_applied(network, timed, np.array(holds, np.bool_))
    ruled = dataclasses.replace(network, turns=turns, timed=None)
    arcs = turns.graph.arcs
    is_newly_closed = (arcs["cost"] == UNREACHABLE) & (network.turns.graph.arcs["cost"] < UNREACHABLE)
    if not is_newly_closed.any():
        return ruled
    affected = np.unique(edge_of(turns.vertex_edges[vertex_of(arcs["to"][is_newly_closed])])).astype(np.int64)
    both = turns.directed_edges.reshape(-1, 2)[affected]
    shut = affected[((both["cost"] == UNREACHABLE) | (both["vertex_count"] == 0)).all(axis=1)]
    streets = dataclasses.replace(network.streets, edges=network.copy_of(network.streets.edges))
    streets.edges["flags"][shut] |= CLOSED
    ruled = dataclasses.replace(ruled, streets=streets)
    find_cut_off(ruled, affected)
    # What is cut off from vehicles can still be reached on foot. What is cut off from walkers cannot.
    if network.info.profile.mode != WALKING:
        cut_off = np.flatnonzero(network.streets.edges["flags"] & ~streets.edges["flags"] & WELL_CONNECTED)
        shut = np.union1d(shut, cut_off)
    return dataclasses.replace(ruled, closed=closed_streets(network, with_least_costs(network, timed), shut))


def _walks_under_rules(network: Network, holds: tuple[bool, ...]) -> Walks | None:
    return Walks.of(_under_rules(network, network.timed, holds) if network.timed else network)


def frozen(engine: Engine, moment: datetime) -> Prepared:
    """Return the scenario in which the traffic and the timed rules of one moment hold at all times."""
    clock = Clock.of(engine)
    old = engine.network
    now_s = moment.timestamp()
    ruled = _under_rules(old, old.timed, clock.conditions_at(now_s)) if old.timed else old
    turns = ruled.turns
    user_graph = old.user_graph
    factors = clock.traffic.slowing(slice(None), clock.calendar.hour_of_week(now_s)).repeat(2)
    if (factors > 1).any():
        turns = slowed(old, turns, factors)
    if user_graph and old.cost_per_ms:
        user_graph = dataclasses.replace(user_graph, weights=user_graph.weights * factors)
    info = dataclasses.replace(
        old.info, scenario=old.info.scenario.with_changes(Change("moment", moment.isoformat()))
    )
    network = dataclasses.replace(ruled, turns=turns, info=info, user_graph=user_graph, traffic=None)
    if (turns.graph.arcs["cost"] < old.turns.graph.arcs["cost"]).any():
        return engine.prepared.recosted(network, clock.landmarks)
    return engine.prepared.recosted(network)

"""Putting the schedules of timed ways, gates and turns into a map's table of timed rules."""

from collections.abc import Sequence

import numpy as np

from router.core.arrays import Array, Strings
from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.access import Access
from router.graph.directed import edge_of, reverse
from router.graph.streets import TIMED, Streets
from router.graph.timed import RULE, STATE, TimedRules
from router.profiles.conditions import Condition
from router.profiles.schedules import Schedule
from router.profiles.travel import cost_factor
from router.profiles.travel_record import TRAVEL, UNTIMED, Travel
from router.search.graph import UNREACHABLE


class Timetable:
    """Gathers the rules. Those of each kind must be added in order."""

    def __init__(self, streets: Streets, metric: str, penalty: int) -> None:
        self.streets, self.metric, self.penalty = streets, metric, penalty
        self.rules: dict[str, list[tuple[int, ...]]] = {"edges": [], "gates": [], "turns": []}
        self.conditions: dict[Condition, int] = {}
        self.listed: list[int] = []
        self.first_listed: dict[tuple[Condition, ...], int] = {}
        self.states: list[tuple[float, float, int, bool]] = []

    def add_edges(self, travel: Array, schedules: Sequence[Schedule[Travel]], directed_edges: Array) -> None:
        """Add the timed directed edges, and raise the cost of those that run against a timed one-way.

        The penalty on entry would not hold back one who starts on such an edge.
        """
        for directed in np.flatnonzero(travel["schedule"] != UNTIMED).tolist():
            conditions, states, untimed = schedules[travel["schedule"][directed]]
            record, length_cm = directed_edges[directed], self.streets.edges["length_cm"][edge_of(directed)]
            if record["access"] == Access.CLOSED:
                continue
            cost, duration_ms = int(record["cost"]), int(record["duration_ms"])
            *factors, usual = cost_factor(np.array([*states, untimed], TRAVEL), self.metric).tolist()
            self._begin("edges", directed, 0, conditions)
            for state, factor in zip(states, factors, strict=True):
                new_ms = _duration_ms(duration_ms, int(length_cm), untimed, state)
                new_cost = cost * (factor / usual) * (new_ms / duration_ms if self.metric == "time" else 1)
                new_cost = UNREACHABLE if state.access == Access.CLOSED else new_cost
                self._add_state(new_cost, new_ms, state.access, state.pushed)
            is_ever_closed = any(state.access == Access.CLOSED for state in states)
            if is_ever_closed and record["access"] > directed_edges["access"][reverse(directed)]:
                record["cost"] = min(cost + self.penalty, UNREACHABLE - 1)
            self._add_state(record["cost"], duration_ms, record["access"], record["pushed"])
            self.streets.edges["flags"][edge_of(directed)] |= TIMED

    def add_gates(self, schedules: dict[int, Schedule[Travel]]) -> None:
        """Add the schedule of each of these junctions."""
        for junction, (conditions, states, untimed) in sorted(schedules.items()):
            self._begin("gates", junction, 0, conditions)
            for state in (*states, untimed):
                self._add_state(0, 0, state.access)
        edges = self.streets.edges
        for end in ("start", "end") if schedules else ():
            edges["flags"][np.isin(edges[end], list(schedules))] |= TIMED

    def add_turns(self, arcs: list[tuple[int, int, Schedule[bool]]], vertex_edges: Array) -> None:
        """Add arcs, each as its two vertices and the schedule of whether it is banned."""
        for tail, head, (conditions, bans, is_avoided) in sorted(arcs):
            self._begin("turns", tail, head, conditions)
            for is_banned in bans:
                self._add_state(0, 0, Access.CLOSED if is_banned else Access.OPEN)
            self._add_state(self.penalty * is_avoided, 0, Access.OPEN)
            self.streets.edges["flags"][edge_of(int(vertex_edges[tail]))] |= TIMED

    def finish(self) -> TimedRules | None:
        if not self.states:
            return None
        return TimedRules(
            **{kind: np.array(rules, RULE) for kind, rules in self.rules.items()},
            listed=np.array(self.listed, "<u4"),
            states=np.array(self.states, STATE),
            texts=Strings.of(condition.text for condition in self.conditions),
            hours=Strings.of(condition.hours for condition in self.conditions),
        )

    def _begin(self, kind: str, at: int, to: int, conditions: tuple[Condition, ...]) -> None:
        if conditions not in self.first_listed:
            self.first_listed[conditions] = len(self.listed)
            self.listed += [self.conditions.setdefault(each, len(self.conditions)) for each in conditions]
        self.rules[kind].append((at, to, self.first_listed[conditions], len(conditions), len(self.states)))

    def _add_state(self, cost: float, duration_ms: float, access: int, pushed: bool = False) -> None:
        cost, duration_ms = (min(round(each), UNREACHABLE) for each in (cost, duration_ms))
        self.states.append((cost, duration_ms, access, pushed))


def _duration_ms(untimed_ms: int, length_cm: int, untimed: Travel, state: Travel) -> float:
    """Return an edge's duration in another state. A lower limit matters only if it is below its pace."""
    if state.access == Access.CLOSED:
        return untimed_ms
    if state.speed_kmh >= untimed.speed_kmh:
        return untimed_ms * (untimed.speed_kmh / state.speed_kmh)
    return max(untimed_ms, length_cm * MS_PER_CM_AT_1_KMH / state.speed_kmh)

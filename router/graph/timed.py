"""Timed rules: what becomes of an edge, a gate or a turn under each combination of its conditions.

The turn graph holds all that is ever open, at its cost with no time given. There the arc from e to f costs

    e's cost + the turn's own cost + a timed turn's cost + entry_costs[ahead] if ahead > e's access

where `ahead` is the stricter of f's access and, unless the arc turns round, that of the junction between.
So a search with a clock takes out the terms of each rule's `untimed` state, and puts in those of the state
that holds. A speed limit's state holds its whole edge's duration, with no junction delay.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from router.core.arrays import Array, Strings
from router.graph.turns import Access, TurnGraph
from router.search.graph import UNREACHABLE
from router.storage.store import Reader

MOST_CONDITIONS = 5  # of one rule
NEVER = "off"  # the hours of a condition that no clock decides, such as snow
NO_TIMED_RULES = {"timed_rules": 0, "timed_rules_unreadable": 0, "unreadable_conditions": []}

# A rule is `at` a directed edge, a junction, or the vertex that a turn leaves for the vertex `to`. Its
# conditions are consecutive in `listed`. It has a state for each combination of them, and then its untimed
# one: in states[first_state + n], those conditions hold whose bits are set in n.
RULE = np.dtype([(name, "<u4") for name in ("at", "to", "first_listed", "condition_count", "first_state")])
# A gate has only an access. A turn has an access, OPEN or CLOSED, and in its untimed state a cost.
STATE = np.dtype([("cost", "<i4"), ("duration_ms", "<i4"), ("access", "u1"), ("pushed", "u1")])


@dataclass(frozen=True, eq=False)
class TimedRules:
    edges: Array  # RULE records, in order of `at`, as are the next two
    gates: Array
    turns: Array  # an arc may have several, and is closed if any is
    listed: Array  # conditions, as positions in `texts` and `hours`
    states: Array
    texts: Strings  # each condition as it was tagged
    hours: Strings  # the same in the syntax of `opening_hours`, or empty if it cannot be read

    def conditions(self, rule: Any) -> list[int]:
        conditions: list[int] = self.listed[rule["first_listed"] :][: rule["condition_count"]].tolist()
        return conditions

    def timed_states(self, rule: Any) -> Array:
        return self.states[rule["first_state"] :][: 1 << int(rule["condition_count"])]

    def untimed(self, rules: Array) -> Array:
        """Return the state of each rule that the turn graph holds."""
        states: Array = self.states[rules["first_state"] + (1 << rules["condition_count"])]
        return states

    def when(self, rules: Array, holds: Array) -> Array:
        """Return the state of each rule, given whether each condition holds.

        A rule with a condition that cannot be read keeps its untimed state, which is the cautious one.
        """
        combination = np.zeros(len(rules), np.int64)
        for bit in range(MOST_CONDITIONS):
            has_bit = np.flatnonzero(rules["condition_count"] > bit)
            combination[has_bit] |= holds[self.listed[rules["first_listed"][has_bit] + bit]] * (1 << bit)
        combination = np.where(self.are_unreadable(rules), 1 << rules["condition_count"], combination)
        states: Array = self.states[rules["first_state"] + combination]
        return states

    def are_unreadable(self, rules: Array) -> Array:
        """Tell which of these rules have a condition that cannot be read."""
        before = np.append(0, (np.diff(self.hours.first) == 0)[self.listed].cumsum())
        first = rules["first_listed"]
        found: Array = before[first + rules["condition_count"]] > before[first]
        return found

    def describe(self) -> dict[str, Any]:
        rules = np.concatenate((self.edges, self.gates, self.turns))
        pairs = zip(self.texts.tolist(), self.hours.tolist(), strict=True)
        return {
            "timed_rules": len(rules),
            "timed_rules_unreadable": int(self.are_unreadable(rules).sum()),
            "unreadable_conditions": [text for text, hours in pairs if not hours],
        }

    def arrays(self) -> dict[str, Array | Strings]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader, graph: TurnGraph) -> "TimedRules":
        texts = file.strings("texts")
        hours = file.strings("hours")
        file.require(len(texts) == len(hours), "hours")
        listed = file.array("listed", "<u4", below=len(texts))
        limits = {"cost": UNREACHABLE + 1, "duration_ms": UNREACHABLE + 1, "access": len(Access)}
        states = file.array("states", STATE, below=limits)

        def rules(name: str, places: int) -> Array:
            limits = {"at": places, "to": places, "condition_count": MOST_CONDITIONS + 1}
            found = file.array(name, RULE, below=limits)
            if file.is_new:
                counts = found["condition_count"].astype(np.int64)
                file.require((found["at"][1:] >= found["at"][:-1]).all(), name)
                file.require((found["first_listed"] + counts <= len(listed)).all(), name)
                file.require((found["first_state"] + (1 << counts) < len(states)).all(), name)
            return found

        edges = rules("edges", len(graph.directed_edges))
        gates = rules("gates", len(graph.junctions))
        return cls(edges, gates, rules("turns", len(graph.vertex_edges)), listed, states, texts, hours)

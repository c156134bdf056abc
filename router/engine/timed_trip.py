"""A trip that is made at a given time."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.engine.timed_rules import Met
from router.engine.trip import Trip

# How a directed edge is passed: the Unix time at which it is left, how much of its time is spent waiting, the
# Access of the edge and of the junction before it, and whether a bicycle is pushed.
PASSAGE = np.dtype([(name, "<i8") for name in ("edge", "left_ms", "wait_ms", "access", "gate", "pushed")])


class Early(NamedTuple):
    """How much sooner a trip arrives than it was asked to, and the rule that it must get ahead of."""

    by_s: float
    met: Met
    changes_at: datetime


@dataclass(eq=False)
class TimedTrip(Trip):
    depart: datetime
    passages: Array  # one for each of `edges`
    durations_ms: Array  # likewise, with the turns and waits
    early: Early | None = field(default=None, kw_only=True)

    def after(self, seconds: float) -> datetime:
        """Return the time so long after the departure, even if the clocks change in between."""
        return (self.depart.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(self.depart.tzinfo)

    def leg(self, index: int) -> "TimedTrip":
        leg, first = super().leg(index), self.legs["first_edge"][index]
        own = slice(first, first + len(leg.edges))
        depart = self.after(int(self.legs["duration_ms"][:index].sum()) / 1000)
        return TimedTrip(
            self.network,
            leg.stops,
            leg.legs,
            leg.edges,
            self.algorithm,
            depart,
            self.passages[own],
            self.durations_ms[own],
        )

    def _measured_edges(self) -> Array:
        pieces = super()._measured_edges()
        pieces["duration_ms"] = self.durations_ms
        return pieces

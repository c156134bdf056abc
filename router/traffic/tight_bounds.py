"""Landmarks for busy hours, at which those of light traffic are a poor bound.

Within an hour of a given moment, each kind of road has at least some delay: its *floor*. Landmarks on costs
with that delay steer any search that stays within the hour. They are built only once searches under the same
floors have done about as much work as building them takes, so no user pays much more than they could have.
"""

from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeAlias, TypeVar

from router.core.threads import Lock
from router.graph.traffic import Traffic
from router.search.graph import FORWARD
from router.traffic.crossing import HOUR_MS, Span

FLOOR_STEP = 0.05
PAYS_FROM = 6  # times as many vertices settled as the map has
MOST_VERTICES = 500_000  # on a larger map, building would hold up one query for too long
MOST_KEPT = 4

Floors: TypeAlias = tuple[float, ...]
Tables = TypeVar("Tables")


def floors_at(traffic: Traffic, span: Span, now_ms: float, side: int) -> Floors:
    """Return each kind's least delay in the hour after this moment or, BACKWARD, in the hour before."""
    knot, share = divmod((now_ms - span.start_ms) / HOUR_MS - (side != FORWARD), 1)
    return tuple(
        min(before + (middle - before) * share, middle, middle + (after - middle) * share)
        // FLOOR_STEP
        * FLOOR_STEP
        for before, middle, after in traffic.weeks.take(span.hours[int(knot) :][:3], axis=1).tolist()
    )


class TightBounds(Generic[Tables]):
    """Keeps the tables of the floors that are searched most."""

    def __init__(self, vertex_count: int) -> None:
        self._vertex_count, self._lock = vertex_count, Lock()
        self._settled: Counter[Floors] = Counter()
        self.kept: dict[Floors, Tables] = {}

    def count(self, floors: Floors, settled: int, build: Callable[[Floors], Tables]) -> None:
        """Note the work of a search that had no tables, and build them if they have become worth it."""
        self._settled[floors] += settled
        is_due = self._settled[floors] > PAYS_FROM * self._vertex_count
        if is_due and any(floors) and self._vertex_count <= MOST_VERTICES:
            self._settled[floors] = 0
            with self._lock:
                newest = list(self.kept.items())[1 - MOST_KEPT :]
                self.kept = dict([*newest, (floors, self.kept.get(floors) or build(floors))])

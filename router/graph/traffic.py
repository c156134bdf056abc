"""How traffic slows each edge in the course of a week.

At an hour of the week, an edge and the turn at its end take `1 + strength * weeks[kind, hour]` times as long
as in light traffic. No term is negative, so the costs of light traffic bound those of every hour.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.kernel import inlined
from router.core.store import Reader
from router.graph.streets import Streets

HOURS = 7 * 24  # from Monday's first. A value holds at half past its hour, and changes evenly in between.
KINDS = FAST, MAIN, MINOR = range(3)
LEVELS = 64  # of strength
FULL_LEVEL = 24  # that of strength 1, which a dense town has
MOST_DELAY = 20


@dataclass(frozen=True, eq=False)
class Traffic:
    patterns: Array  # a byte for each edge, which holds its kind and its strength
    weeks: Array  # a row of HOURS for each kind

    def slowing(self, edges: Any, hours: Any) -> Array:
        """Return how many times as long these edges take at these hours of the week, which have fractions."""
        patterns, since = self.patterns[edges], np.asarray(hours) - 0.5
        before, kinds = np.floor(since).astype(np.int64), kind_of(patterns)
        earlier, later = self.weeks[kinds, before % HOURS], self.weeks[kinds, (before + 1) % HOURS]
        factors: Array = 1 + strength_of(patterns) * (earlier + (later - earlier) * (since - before))
        return factors

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "Traffic":
        patterns = file.array("patterns", "u1", len(streets.edges), below=len(KINDS) * LEVELS)
        weeks = file.array("weeks", "<f8", len(KINDS), dimensions=2)
        file.require(weeks.shape[1] == HOURS and ((weeks >= 0) & (weeks <= MOST_DELAY)).all(), "weeks")
        return cls(patterns, weeks)


def patterns_of(kinds: Array, strengths: Array) -> Array:
    patterns: Array = (kinds * LEVELS + np.rint(strengths * FULL_LEVEL).clip(0, LEVELS - 1)).astype(np.uint8)
    return patterns


@inlined
def kind_of(pattern: Any) -> Any:
    return pattern // LEVELS


@inlined
def strength_of(pattern: Any) -> Any:
    return pattern % LEVELS / FULL_LEVEL

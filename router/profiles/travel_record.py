"""How one way is travelled in one direction."""

from typing import NamedTuple

import numpy as np

from router.graph.access import Access

UNTIMED = -1
RESTRICTED_RELUCTANCE = 2  # so that a trip to a private road enters it near its stop
LAST_RESORT_RELUCTANCE = 10


class Travel(NamedTuple):
    access: int = Access.CLOSED
    speed_kmh: float = 1
    town_speed_kmh: float = 1  # where the way turns out to lie in a built-up area
    reluctance: float = 1
    pushed: bool = False
    last_resort: bool = False  # it is meant for others, so it costs more under any metric
    schedule: int = UNTIMED  # its place among the schedules of timed ways


TRAVEL = np.dtype(list(zip(Travel._fields, ("u1", "f8", "f8", "f8", "?", "?", "i4"), strict=True)))

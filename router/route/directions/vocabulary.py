"""A maneuver, in OSRM's words. Kernels know each word by its place in a list."""

import numpy as np

from router.core.arrays import Array, Record
from router.jit.kernels import helper, inlined
from router.route.directions.course import turn_deg

TYPES = (
    *("", "depart", "arrive", "notification", "new name", "merge", "on ramp", "off ramp"),
    *("roundabout", "exit roundabout", "turn", "end of road", "continue", "fork"),
)
NOTHING, DEPART, ARRIVE, NOTIFICATION, NEW_NAME, MERGE, ON_RAMP, OFF_RAMP = range(8)
ROUNDABOUT, EXIT_ROUNDABOUT, TURN, END_OF_ROAD, CONTINUE, FORK = range(8, len(TYPES))

MODIFIERS = (
    None,
    "uturn",
    "sharp left",
    "left",
    "slight left",
    "straight",
    "slight right",
    "right",
    "sharp right",
)
UNMODIFIED, U_TURN, SHARP_LEFT, LEFT, SLIGHT_LEFT, STRAIGHT, SLIGHT_RIGHT, RIGHT, SHARP_RIGHT = range(9)
STRAIGHT_DEG = 25
SLIGHT_DEG = 50
SHARP_DEG = 140

# It begins with the stretch `at`, is complete with the stretch `onto`, and is named after the stretch `road`.
# `exit` is that of a roundabout, or 0.
MANEUVER = np.dtype([(name, "<i8") for name in ("at", "onto", "road", "type", "modifier", "exit")])


@inlined
def put(maneuver: Record, at: int, kind: int, modifier: int) -> None:
    """Make it a maneuver at a single junction."""
    maneuver.at = maneuver.onto = maneuver.road = at
    maneuver.type = kind
    maneuver.modifier = modifier
    maneuver.exit = 0


@helper
def modifier_of(angle: float) -> int:
    degree = (
        0 if abs(angle) < STRAIGHT_DEG else 1 if abs(angle) < SLIGHT_DEG else 2 + (abs(angle) > SHARP_DEG)
    )
    return STRAIGHT + (degree if angle > 0 else -degree)


@inlined
def angle_between(leg: Array, at: int, onto: int) -> float:
    return turn_deg(leg[at].bearing_before, leg[onto].bearing_after)

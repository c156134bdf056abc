"""Units of distance and time, and figures as people read them. `tables/cells.py` reads what people write."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from numbers import Real
from typing import Any, TypeAlias

from router.core.errors import InputError

When: TypeAlias = datetime | str | float  # a moment as a caller may give it

HOUR_S = 3600
DAY_S = 86_400
MS_PER_CM_AT_1_KMH = 36
METRES_PER_FOOT = 0.3048
METRES_PER_MILE = 1609.344
KMH_PER_MPH = 1.609344
METRIC = "metric"
IMPERIAL = "imperial"
_NAMES = {METRIC: METRIC, "km": METRIC, IMPERIAL: IMPERIAL, "mi": IMPERIAL, "miles": IMPERIAL}

_asked: ContextVar[str | None] = ContextVar("units", default=None)


def is_length_of_time(given: Any) -> bool:
    """Tell whether a caller's minutes or seconds are a finite number above 0."""
    return isinstance(given, Real) and not isinstance(given, bool) and 0 < float(given) < math.inf


@contextmanager
def in_units(units: str | None) -> Iterator[None]:
    """Word all distances in these units, whatever the country. None changes nothing."""
    if units is not None and str(units).lower() not in _NAMES:
        raise InputError(f"There are no units {units!r:.40}. Choose metric (or km), or imperial (or miles).")
    token = _asked.set(_asked.get() if units is None else _NAMES[units.lower()])
    try:
        yield
    finally:
        _asked.reset(token)


def asked_units() -> str | None:
    return _asked.get()


def format_area(km2: float, units: str | None = None) -> str:
    if (units or asked_units()) == IMPERIAL:
        return f"{km2 / (METRES_PER_MILE / 1000) ** 2:,.2f} sq mi"
    return f"{km2:,.2f} km²"


def format_distance(metres: float, units: str | None = None) -> str:
    """Return a distance in words. `units` usually come from `profiles.countries.units_at`."""
    if (units or asked_units()) == IMPERIAL:
        feet = metres / METRES_PER_FOOT
        rounded = round(feet, -1 if feet > 100 else 0)  # A map is not accurate to one foot.
        return f"{rounded:.0f} ft" if rounded < 1000 else f"{metres / METRES_PER_MILE:,.1f} mi"
    if round(metres) < 1000:
        return f"{metres:.0f} m"
    return f"{metres / 1000:,.1f} km"


def format_duration(seconds: float) -> str:
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"

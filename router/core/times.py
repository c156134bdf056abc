"""Lengths of time. Times as people write them are read in `tables/cells.py`."""

import math
from datetime import datetime
from numbers import Real
from typing import Any, TypeAlias

When: TypeAlias = datetime | str | float  # a moment as a caller may give it

HOUR_S = 3600
DAY_S = 86_400


def is_length_of_time(given: Any) -> bool:
    """Tell whether a caller's minutes or seconds are a finite number above 0."""
    return isinstance(given, Real) and not isinstance(given, bool) and 0 < float(given) < math.inf

"""An unbroken stretch of a match, as a route with the times that were observed."""

from functools import cached_property
from typing import Any

import numpy as np

from router.core.arrays import Array, Record, records
from router.graph.network import Network
from router.matching.traces import Epoch
from router.matching.trips import plain_trip, trip_through
from router.route.result import Route
from router.search.graph import NONE

# The part of a directed edge that was travelled, `along_cm` into its stretch. `duration_ms` is what the map
# expects, with the turn at its end. `enter_s` is on the trace's clock; without times, both times are NaN.
OBSERVATION = np.dtype(
    [(name, "<i4") for name in ("trip", "stretch", "edge", "from_cm", "to_cm", "duration_ms")]
    + [("along_cm", "<i8"), ("enter_s", "<f8"), ("observed_s", "<f8")]
)


def observe(parts: Array, fixes: Array) -> Array:
    """Return an OBSERVATION for each PART of a stretch that has a length, given the fixes on the stretch.

    Between two fixes the speed is taken to be even, and the times add up to that from first fix to last.
    """
    parts = parts[parts["to_cm"] > parts["from_cm"]]
    names = ("stretch", "edge", "from_cm", "to_cm", "duration_ms", "along_cm")
    seen = records(OBSERVATION, len(parts), **{name: parts[name] for name in names})
    if len(parts):
        enter_s = np.interp(parts["along_cm"], fixes["along_cm"], fixes["time_s"])
        enter_s[0] = fixes["time_s"][0]
        seen["enter_s"], seen["observed_s"] = enter_s, np.diff(enter_s, append=fixes["time_s"][-1])
    return seen


def speeds_kmh(seen: Array) -> Array:
    observed_s = np.where(seen["observed_s"] > 0, seen["observed_s"], np.nan)
    speeds: Array = 0.036 * (seen["to_cm"] - seen["from_cm"]) / observed_s
    return speeds


def with_observations(frame: Any, seen: Array, epoch: Epoch) -> Any:
    """Add the observed times to a GeoDataFrame that has a row for each OBSERVATION."""
    time = seen["enter_s"]
    if epoch != "own":
        import pandas  # GeoPandas brings it

        time = pandas.to_datetime(time.round(3), unit="s", utc=epoch == "utc").round("ms")
    return frame.assign(time=time, observed_s=seen["observed_s"], speed_kmh=speeds_kmh(seen))


class MatchedRoute(Route):
    """An unbroken stretch of a match. It has a new leg wherever the traveller turned round in mid-street.

    Attributes:
        duration_s: The time that the map expects, as for any route.
        observed_s: The time from its first fix to its last, or NaN without times.
        confidence: From 0 to 1. It falls where fixes are far from the street or from each other, are left
            out, or need a detour. It ranks stretches, and is no probability.
    """

    def __init__(self, network: Network, stretch: Record, parts: Array, fixes: Array, epoch: Epoch) -> None:
        self._parts = parts[stretch["first_part"] : stretch["last_part"]]
        self._fixes, self._epoch = fixes[stretch["first_fix"] : stretch["last_fix"] + 1], epoch
        self._first_part = int(stretch["first_part"])
        if stretch["turns_round"]:
            super().__init__(trip_through(network, self._parts, self._first_part, self._fixes[[0, -1]])[0])
        else:
            super().__init__(plain_trip(network, stretch, self._parts, self._fixes))
        self.confidence = float(stretch["confidence"])
        self.observed_s = float(self._fixes["time_s"][-1] - self._fixes["time_s"][0])

    @cached_property
    def observations(self) -> Array:
        """An OBSERVATION for each edge travelled."""
        return observe(self._parts, self._fixes[self._fixes["stretch"] != NONE])

    def by_fixes(self) -> tuple[Route, list[int]]:
        """Return the same way with a stop at each of its fixes, and the indices of those among the stops."""
        fixes = self._fixes[self._fixes["stretch"] != NONE]
        trip, indices = trip_through(self.trip.network, self._parts, self._first_part, fixes)
        return Route(trip), indices

    def to_gdf(self) -> Any:
        """Return a row for each edge travelled, with the `time` of entry, `observed_s` and `speed_kmh`."""
        return with_observations(super().to_gdf(), self.observations, self._epoch)

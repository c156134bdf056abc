"""An unbroken stretch of a match, as a route with the times that were observed."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from router.core.arrays import Array, Record, records
from router.engine.seeds import LEG
from router.engine.snapping import STOP
from router.engine.stops import Stops
from router.engine.trip import PIECE, Trip, piece_shapes
from router.graph.directed import edge_of, is_against
from router.graph.network import Network
from router.matching.traces import Clock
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


def with_observations(frame: Any, seen: Array, clock: Clock) -> Any:
    """Add the observed times to a GeoDataFrame that has a row for each OBSERVATION."""
    time = seen["enter_s"]
    if clock != "own":
        import pandas  # GeoPandas brings it

        time = pandas.to_datetime(time.round(3), unit="s", utc=clock == "utc").round("ms")
    return frame.assign(time=time, observed_s=seen["observed_s"], speed_kmh=speeds_kmh(seen))


class MatchedRoute(Route):
    """An unbroken stretch of a match. It has a new leg wherever the traveller turned round in mid-street.

    Attributes:
        duration_s: The time that the map expects, as for any route.
        observed_s: The time from its first fix to its last, or NaN without times.
        confidence: From 0 to 1. It falls where fixes are far from the street or from each other, are left
            out, or need a detour. It ranks stretches, and is no probability.
    """

    def __init__(self, network: Network, stretch: Record, parts: Array, fixes: Array, clock: Clock) -> None:
        self._parts = parts[stretch["first_part"] : stretch["last_part"]]
        self._fixes, self._clock = fixes[stretch["first_fix"] : stretch["last_fix"] + 1], clock
        super().__init__(_trip(network, stretch, self._parts, self._fixes))
        self.confidence = float(stretch["confidence"])
        self.observed_s = float(self._fixes["time_s"][-1] - self._fixes["time_s"][0])

    @cached_property
    def observations(self) -> Array:
        """An OBSERVATION for each edge travelled."""
        return observe(self._parts, self._fixes[self._fixes["stretch"] != NONE])

    def to_gdf(self) -> Any:
        """Return a row for each edge travelled, with the `time` of entry, `observed_s` and `speed_kmh`."""
        return with_observations(super().to_gdf(), self.observations, self._clock)


def _trip(network: Network, stretch: Record, parts: Array, fixes: Array) -> Trip:
    turns = parts["turns_round"].nonzero()[0].tolist() if stretch["turns_round"] else []
    legs, stops = np.zeros(len(turns) + 1, LEG), np.zeros(len(turns) + 2, STOP)
    for number, (first, last) in enumerate(pairwise([0, *turns, len(parts)])):
        leg, own = legs[number], parts[first:last]
        start, end = own[0], own[-1]
        leg["first_edge"], leg["edge_count"], leg["turns_round"] = first, last - first, number > 0
        leg["start_cm"], leg["end_cm"] = start["from_cm"], end["to_cm"]
        leg["length_cm"] = end["along_cm"] + end["to_cm"] - end["from_cm"] - start["along_cm"]
        for total in ("cost", "duration_ms"):
            leg[total] = own[total].sum() if turns else stretch[total]
        if number:
            rest = records(PIECE, 1, edge=start["edge"], from_cm=start["from_cm"], to_cm=start["from_cm"])
            _put(network, stops[number], start["edge"], start["from_cm"], *piece_shapes(network, rest)[0][0])
    for end in (0, -1):
        fix = fixes[end]
        _put(network, stops[end], parts[end]["edge"], fix["offset_cm"], fix["road_lat"], fix["road_lon"])
    return Trip(network, Stops(network, stops), legs, parts["edge"].astype(np.uint32), "matching")


def _put(network: Network, stop: Record, directed: int, offset_cm: int, lat: float, lon: float) -> None:
    """Make a STOP of a point on a directed edge. It has no door, so nothing of the trip is off the road."""
    edge = edge_of(int(directed))
    if is_against(int(directed)):
        offset_cm = network.streets.edges[edge]["length_cm"] - offset_cm
    stop["edge"], stop["junction"], stop["along_cm"] = edge, NONE, offset_cm
    stop["lat"] = stop["road_lat"] = lat
    stop["lon"] = stop["road_lon"] = lon

"""An unbroken stretch of a match, as a route with the times that were observed."""

from datetime import UTC
from functools import cached_property
from typing import Any

import numpy as np

from router.core.arrays import Array, Record, offsets, ranges, records
from router.engine.seeds import LEG
from router.engine.snapping import STOP
from router.engine.stops import Stops
from router.engine.trip import PIECE, Trip, piece_shapes
from router.features.matching.times import Epoch
from router.graph.network import Network
from router.graph.streets import edge_of, is_against
from router.output.table import Table
from router.route.result import Route
from router.search.graph import NONE

ALGORITHM = "matching"


def _one_leg_trip(network: Network, stretch: Record, parts: Array, fixes: Array) -> Trip:
    """Return the trip of a stretch with no U-turn in mid-street. It is a quicker case of `_trip_through`."""
    legs = np.zeros(1, LEG)
    stops = np.zeros(2, STOP)
    leg = legs[0]
    leg["edge_count"] = len(parts)
    leg["start_cm"] = parts[0]["from_cm"]
    leg["end_cm"] = parts[-1]["to_cm"]
    for total in ("length_cm", "cost", "duration_ms"):
        leg[total] = stretch[total]
    for end in (0, -1):
        stop = stops[end]
        fix = fixes[end]
        directed = int(parts[end]["edge"])
        stop["edge"] = edge_of(directed)
        stop["junction"] = NONE
        stop["along_cm"] = fix["offset_cm"]
        if is_against(directed):
            stop["along_cm"] = network.streets.edges[edge_of(directed)]["length_cm"] - fix["offset_cm"]
        stop["lat"] = stop["road_lat"] = fix["road_lat"]
        stop["lon"] = stop["road_lon"] = fix["road_lon"]
    return Trip(network, Stops(network, stops), legs, parts["edge"].astype(np.uint32), ALGORITHM)


def _trip_through(network: Network, parts: Array, first_part: int, fixes: Array) -> tuple[Trip, list[int]]:
    """Return a trip with a stop at each of these fixes and at each U-turn, and which stops are the fixes.

    The stops lie on the street, so no part of the trip is off the road.
    """
    turns = parts["turns_round"].nonzero()[0]
    fix_parts = fixes["part"] - first_part
    # Sort the stops along the way. A U-turn is at the start of its part, so it comes before the fixes on it.
    order = np.argsort(np.append(2 * fix_parts + 1, 2 * turns), kind="stable")
    # At a U-turn, the traveller arrives on one part and leaves on the next.
    arriving = np.append(fix_parts, turns - 1)[order]
    leaving = np.append(fix_parts, turns)[order]
    arriving_cm = np.append(fixes["offset_cm"], parts["to_cm"][turns - 1])[order].astype(np.int64)
    leaving_cm = np.append(fixes["offset_cm"], parts["from_cm"][turns])[order].astype(np.int64)

    directed = parts["edge"]
    counts = arriving[1:] - leaving[:-1] + 1
    length_cm = network.streets.edges["length_cm"][edge_of(directed)]
    legs = records(LEG, len(counts), first_edge=offsets(counts)[:-1], edge_count=counts)
    legs["start_cm"] = leaving_cm[:-1]
    legs["end_cm"] = arriving_cm[1:]
    legs["turns_round"] = (leaving > arriving)[:-1]
    edge_records = network.turns.directed_edges[directed]
    # A leg's total is the difference between the running totals at its two stops. `before` is the running
    # total that each part would have at the very start of its edge.
    for total, of_part, of_edge in (
        ("length_cm", parts["to_cm"] - parts["from_cm"], length_cm),
        ("cost", parts["cost"], edge_records["cost"]),
        ("duration_ms", parts["duration_ms"], edge_records["duration_ms"]),
    ):
        before = offsets(of_part)[:-1] - of_edge * parts["from_cm"].astype(np.int64) // length_cm
        legs[total] = np.diff(before[leaving] + of_edge[leaving] * leaving_cm // length_cm[leaving])

    stop_edges = directed[arriving]
    # A piece of no length has the stop's own point as its shape.
    spots = records(PIECE, len(stop_edges), edge=stop_edges, from_cm=arriving_cm, to_cm=arriving_cm)
    lat, lon = piece_shapes(network, spots)[0].T
    stops = records(
        STOP,
        len(stop_edges),
        lat=lat,
        lon=lon,
        road_lat=lat,
        road_lon=lon,
        edge=edge_of(stop_edges),
        junction=NONE,
    )
    stops["along_cm"] = np.where(is_against(stop_edges), length_cm[arriving] - arriving_cm, arriving_cm)
    edges = directed[ranges(leaving[:-1], counts)].astype(np.uint32)
    trip = Trip(network, Stops(network, stops), legs, edges, ALGORITHM)
    return trip, np.flatnonzero(order < len(fixes)).tolist()


# The part of a directed edge that was travelled, `along_cm` into its stretch. `duration_ms` is what the map
# expects, with the turn at its end. `enter_s` is on the trace's clock; without times, both times are NaN.
OBSERVATION = np.dtype(
    [(name, "<i4") for name in ("trip", "stretch", "edge", "from_cm", "to_cm", "duration_ms")]
    + [("along_cm", "<i8"), ("enter_s", "<f8"), ("observed_s", "<f8")]
)


def observe(parts: Array, fixes: Array) -> Array:
    """Return an OBSERVATION for each of a stretch's parts that has a length, given the fixes on the stretch.

    Between two fixes the speed is taken to be even, and the times add up to that from first fix to last.
    """
    parts = parts[parts["to_cm"] > parts["from_cm"]]
    names = ("stretch", "edge", "from_cm", "to_cm", "duration_ms", "along_cm")
    observations = records(OBSERVATION, len(parts), **{name: parts[name] for name in names})
    if len(parts):
        enter_s = np.interp(parts["along_cm"], fixes["along_cm"], fixes["time_s"])
        enter_s[0] = fixes["time_s"][0]
        observations["enter_s"] = enter_s
        observations["observed_s"] = np.diff(enter_s, append=fixes["time_s"][-1])
    return observations


def speeds_kmh(observations: Array) -> Array:
    observed_s = np.where(observations["observed_s"] > 0, observations["observed_s"], np.nan)
    speeds: Array = 3.6 / 100 * (observations["to_cm"] - observations["from_cm"]) / observed_s
    return speeds


def observed_columns(observations: Array, epoch: Epoch) -> dict[str, Any]:
    """Return the columns of observed times. `time` is in seconds if the trace's times have no date."""
    time: Any = observations["enter_s"].round(3)
    if epoch != "own":
        time = _as_datetime64(observations["enter_s"]).tolist()
    if epoch == "utc":
        time = [moment and moment.replace(tzinfo=UTC) for moment in time]
    return {"time": time, "observed_s": observations["observed_s"], "speed_kmh": speeds_kmh(observations)}


def iso_times(times_s: Array, epoch: Epoch) -> list[str | None]:
    """Return seconds since 1970 as ISO 8601 text, or None for NaN."""
    zone = "Z" if epoch == "utc" else ""
    texts = np.datetime_as_string(_as_datetime64(times_s)).tolist()
    return [None if text == "NaT" else text + zone for text in texts]


def _as_datetime64(times_s: Array) -> Array:
    return (1000 * times_s).round().astype("datetime64[ms]")


class MatchedRoute(Route):
    """An unbroken stretch of a match. It has a new leg wherever the traveller turned round in mid-street.

    Its rows also have the `time` of entering each edge, `observed_s` and `speed_kmh`.

    Attributes:
        duration_s: The time that the map expects, as for any route.
        observed_s: The time from its first fix to its last, or NaN without times.
        confidence: From 0 to 1. It falls where fixes are far from the street or from each other, are left
            out, or need a detour. It ranks stretches, and is no probability.
    """

    def __init__(self, network: Network, stretch: Record, parts: Array, fixes: Array, epoch: Epoch) -> None:
        self._parts = parts[stretch["first_part"] : stretch["last_part"]]
        self._fixes = fixes[stretch["first_fix"] : stretch["last_fix"] + 1]
        self._epoch = epoch
        self._first_part = int(stretch["first_part"])
        if stretch["turns_round"]:
            super().__init__(_trip_through(network, self._parts, self._first_part, self._fixes[[0, -1]])[0])
        else:
            super().__init__(_one_leg_trip(network, stretch, self._parts, self._fixes))
        self.confidence = float(stretch["confidence"])
        self.observed_s = float(self._fixes["time_s"][-1] - self._fixes["time_s"][0])

    @cached_property
    def observations(self) -> Array:
        """A structured array with the observed time on each edge travelled."""
        return observe(self._parts, self._fixes[self._fixes["stretch"] != NONE])

    def _with_stop_at_each_fix(self) -> tuple[Route, list[int]]:
        """Return the same way with a stop at each of its fixes, and the indices of those among the stops."""
        fixes = self._fixes[self._fixes["stretch"] != NONE]
        trip, indices = _trip_through(self._trip.network, self._parts, self._first_part, fixes)
        return Route(trip), indices

    def _table(self) -> Table:
        return super()._table().with_columns(observed_columns(self.observations, self._epoch))

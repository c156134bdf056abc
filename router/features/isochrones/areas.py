"""Finding isochrones: the streets are timed, their land is painted on a grid, and that is outlined."""

import math
from collections.abc import Iterable
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry

from router.core.errors import InputError
from router.core.times import is_length_of_time
from router.engine.download_margin import exits_on
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.street_times import StreetTimes
from router.features.isochrones.land import ReachedLand
from router.features.isochrones.result import Isochrone, Isochrones
from router.geocode.locating import StopLike
from router.search.graph import BACKWARD, FORWARD

CLEARANCE_DEG = 1e-6  # between one outline and the next, so that rounding cannot make them cross


def find_isochrones(
    engine: Engine, origin: StopLike, minutes: float | Iterable[float], toward: bool, snap: SnapOptions
) -> Isochrones:
    """Return the areas within these times from the origin or, if `toward` is set, to it.

    Raises:
        InputError: A time is not a number above 0, or the map has no travel times.
        RouterError: The origin cannot be placed, as for `Router.route`.
    """
    network = engine.network
    limits = _read_minutes(minutes)
    placed = engine.snap([origin], snap)
    stops = placed.records
    network.info.require_times()

    times = StreetTimes.within(engine, stops, BACKWARD if toward else FORWARD, 60 * limits[-1])
    land = ReachedLand(network, times, stops[0])
    exits = exits_on(network, times.edges)
    leaving_s = times.at(exits.edges, exits.shares).min(initial=math.inf)
    if network.coverage.is_well_outside(stops["road_lat"], stops["road_lon"])[0]:
        leaving_s = 0  # beside a road that has left the area, the side streets are missing
    areas: list[Isochrone] = []
    traced = None
    for limit in limits:
        before = traced
        traced = land.within(60 * limit)
        if areas:
            polygon = areas[-1].polygon if traced == before else _holding(traced, areas[-1].polygon)
        else:
            polygon = traced
        cut_off = bool(land.start_s + leaving_s <= 60 * limit)
        areas.append(Isochrone(limit, polygon, cut_off))
    return Isochrones(areas, placed.described(0), bool(toward), network)


def _holding(outer: BaseGeometry, inner: BaseGeometry) -> BaseGeometry:
    """Return `outer`, grown to contain `inner`. Each is traced on a grid of its own, so they may cross."""
    # A mitre keeps one point for each corner, where any other join would double them with every area.
    return shapely.union(outer, inner.buffer(CLEARANCE_DEG, join_style="mitre"))


def _read_minutes(minutes: Any) -> list[float]:
    given = (
        list(minutes) if isinstance(minutes, Iterable) and not isinstance(minutes, str | bytes) else [minutes]
    )
    if not given or not all(map(is_length_of_time, given)):
        raise InputError(
            f"minutes must be one or more numbers above 0, such as 5 and 10, not {minutes!r:.60}."
        )
    return [int(each) if each.is_integer() else each for each in sorted(set(map(float, given)))]

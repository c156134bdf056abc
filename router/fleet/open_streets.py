"""Keeping stops off streets that a timed rule may close while a vehicle needs them."""

import dataclasses
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from router.core.arrays import Array
from router.core.threads import thread_count
from router.core.times import HOUR_S
from router.engine.engine import Engine
from router.engine.stops import Stops
from router.fleet.day import Day
from router.search.graph import NONE
from router.traffic.clock import frozen

STEP_S = HOUR_S // 2


def with_traffic_of(engine: Engine, moment: datetime) -> Engine:
    """Return an engine with a moment's traffic but not its closures, which a whole shift does not share."""
    network = dataclasses.replace(engine.network, timed=None)
    return Engine(frozen(Engine(dataclasses.replace(engine.prepared, network=network)), moment))


def move_to_open_streets(engine: Engine, stops: Stops, spans_s: Array, day: Day, max_snap_m: float) -> None:
    """Move each stop as far out as it must be at any time in its span. The driver walks from there."""
    records = stops.records
    for moment, times_s in _states(engine, day, spans_s.min(), spans_s.max()):
        meets = (spans_s[:, :1] - STEP_S < times_s) & (times_s < spans_s[:, 1:] + STEP_S)
        chosen = np.flatnonzero(meets.any(axis=1) & (records["edge"] != NONE))
        points = records[["lat", "lon"]][chosen].tolist()
        given = [stops.places[index] or point for index, point in zip(chosen.tolist(), points, strict=True)]
        moved = Engine(frozen(engine, moment)).placer.each(given, max_snap_m, thread_count(None)).records
        is_further = (moved["edge"] != NONE) & (moved["snap_m"] > records["snap_m"][chosen])
        records[chosen[is_further]] = moved[is_further]


def _states(engine: Engine, day: Day, first_s: float, last_s: float) -> Iterator[tuple[datetime, Array]]:
    """Yield a moment for each set of rules that hold together in a span, and the times at which they do."""
    if (timed := engine.network.timed) is None:
        return
    times_s = np.arange(first_s, last_s + STEP_S, STEP_S)
    unix_s = day.midnight_s + times_s
    changes = (
        day.calendar.changes(hours, unix_s[0], unix_s[-1] + 1) for hours in timed.hours.tolist() if hours
    )
    holds = [np.zeros(len(times_s)), *(np.searchsorted(each, unix_s, side="right") % 2 for each in changes)]
    _, firsts, state = np.unique(holds, axis=1, return_index=True, return_inverse=True)
    for index, first in enumerate(firsts):
        yield day.moment(times_s[first]), times_s[state.ravel() == index]

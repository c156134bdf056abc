"""The times of fixes: reading them, and keeping them running where the clock jumps."""

import datetime
from collections import Counter
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.units import DAY_S, HOUR_S
from router.tables.cells import decimal_mark_of, timestamp_in, with_years_first

QUARTER_S = 900  # Clocks are changed only at whole quarters of an hour.
NEARLY_S = 600  # Two fixes on either side of a change of the clocks are at most this far apart.
MIN_UNIX_TIME_S = 1e8  # a smaller number counts from a start of the user's own
UNIX_EPOCH = datetime.datetime(1970, 1, 1)

# What times count from: 1970 in UTC, 1970 on the wall clock at the map, or a start of the user's own.
Epoch = Literal["utc", "wall", "own"]
EPOCH_WORDS: dict[Epoch, str] = {"utc": "a date and a zone", "wall": "a date and no zone", "own": "no date"}


class Times(NamedTuple):
    seconds: Array | None  # None if every one is missing
    epoch: Epoch
    problems: dict[int, str]  # why a time cannot be read, by its position


def read_times(times: Any) -> Times:
    """Return times as seconds from one epoch, with NaN for each that is missing or cannot be read."""
    has_zone = getattr(getattr(times, "dtype", None), "tz", None) is not None
    if has_zone:
        cells = np.asarray(times, "datetime64[us]")  # pandas converts these to UTC
    else:
        cells = np.asarray(times, None if hasattr(times, "dtype") else object)
    if cells.ndim != 1:
        raise InputError("times must be a list of seconds or datetimes, with one for each fix.")
    epoch: Epoch = "own"
    problems: dict[int, str] = {}
    if cells.dtype.kind == "M":
        seconds = (cells - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        epoch = "utc" if has_zone else "wall"
    elif cells.dtype.kind == "m":
        seconds = cells / np.timedelta64(1, "s")
    elif cells.dtype.kind in "fiu":
        seconds = cells.astype(np.float64)
    else:
        seconds, epoch, problems = _read_cells(cells.tolist())

    seconds = np.where(np.isfinite(seconds), seconds, np.nan)
    if np.isnan(seconds).all():
        return Times(None, "own", problems)
    if epoch == "own" and np.nanmedian(seconds) > MIN_UNIX_TIME_S:
        # Unix times also come in ms, µs and ns. Divide each by the power of 1000 that makes it seconds.
        seconds = seconds / 1000 ** (np.log10(np.fmax(seconds / MIN_UNIX_TIME_S, 1)) // 3)
        epoch = "utc"
    return Times(seconds, epoch, problems)


def _read_cells(cells: list[Any]) -> tuple[Array, Epoch, dict[int, str]]:
    """Return the seconds, the epoch of most cells, and the problems. A time of another epoch is a problem."""
    decimal_mark = decimal_mark_of(cells)
    moments: dict[int, tuple[float, Epoch]] = {}
    problems = {}
    for row, cell in enumerate(with_years_first(cells)):
        try:
            if moment := _seconds_and_epoch(cell, decimal_mark):
                moments[row] = moment
        except InputError as problem:
            problems[row] = str(problem)

    counts = Counter(own_epoch for _, own_epoch in moments.values())
    epoch: Epoch = max(counts, key=counts.__getitem__) if counts else "own"
    seconds = np.full(len(cells), np.nan)
    for row, (own_seconds, own_epoch) in moments.items():
        if own_epoch == epoch:
            seconds[row] = own_seconds
        else:
            problems[row] = (
                f"The times are of several kinds: {cells[row]!r:.60} has {EPOCH_WORDS[own_epoch]}, "
                f"and most have {EPOCH_WORDS[epoch]}."
            )
    return seconds, epoch, problems


def _seconds_and_epoch(cell: Any, decimal_mark: str) -> tuple[float, Epoch] | None:
    """Return a fix's time, or None if its cell is blank. Raise an InputError if the cell is no time."""
    time = timestamp_in(cell, decimal_mark)
    if isinstance(time, datetime.datetime):
        return (time.timestamp(), "utc") if time.tzinfo else ((time - UNIX_EPOCH).total_seconds(), "wall")
    return None if time is None else (time, "own")


def run_on(times_s: Array) -> Array:
    """Return one trip's times of day as seconds that run on past midnight, and past clocks that go back."""
    is_known = np.isfinite(times_s)
    known_s = times_s[is_known]
    if len(known_s) < 2 or known_s.min() < 0 or known_s.max() > DAY_S:
        return times_s
    # Only a step of nearly a day counts, in either direction, so the rows may be in any order.
    known_s = np.unwrap(known_s, DAY_S - HOUR_S, period=DAY_S)
    steps_s = np.diff(known_s)
    if len(falls := np.flatnonzero(steps_s < 0)) == 1:
        after = falls[0] + 1
        is_at_night = known_s[after] % DAY_S < 4 * HOUR_S
        if is_at_night and 0 <= steps_s[falls[0]] + HOUR_S <= NEARLY_S:
            known_s[after:] += HOUR_S
    times_s = times_s.copy()
    times_s[is_known] = known_s - known_s.min() // DAY_S * DAY_S
    return times_s


def spans_clock_change(wall_s: Array, points: Array) -> bool:
    """Tell whether a trip's wall clock jumps between two fixes because the clocks there were changed.

    Times with no zone may really be in UTC. Those run on evenly, so they never count.
    """
    known_s = wall_s[np.isfinite(wall_s)]
    is_jump = abs(abs(np.diff(known_s)) - HOUR_S) <= NEARLY_S
    return bool(is_jump.any() and (abs(np.diff(unix_times(known_s, points))[is_jump]) <= NEARLY_S).any())


def unix_times(wall_s: Array, points: Array) -> Array:
    """Return the Unix times of a trip's times on the wall clock of the place where it begins.

    An hour that comes twice is told apart by the order of the fixes.
    """
    import tzfpy  # Loading its borders takes a while, and few traces need them.

    placed = points[(abs(points) <= (90, 180)).all(axis=1)]
    zone = ZoneInfo((tzfpy.get_tz(placed[0, 1], placed[0, 0]) if len(placed) else "") or "UTC")
    is_known = np.isfinite(wall_s)
    known_s = wall_s[is_known]
    is_newest_first = np.sign(np.diff(known_s)).sum() < 0
    order = slice(None, None, -1 if is_newest_first else 1)
    known_s = known_s[order]

    quarters, which = np.unique(known_s // QUARTER_S, return_inverse=True)
    offsets_s = np.array([_offsets_s(QUARTER_S * quarter, zone) for quarter in quarters.tolist()])
    first_s, second_s = offsets_s.reshape(-1, 2)[which].T
    comes_twice = first_s > second_s
    falls = (np.diff(known_s, prepend=known_s[:1]) < (second_s - first_s) / 2) & comes_twice
    # A fix is in the second of the two hours if the clock has fallen since the last fix outside them.
    fall_count = falls.cumsum()
    is_second = fall_count > np.maximum.accumulate(np.where(comes_twice, 0, fall_count))
    unix_s = wall_s.copy()
    unix_s[is_known] = (known_s - np.where(is_second, second_s, first_s))[order]
    return unix_s


def _offsets_s(wall_s: float, zone: ZoneInfo) -> list[float]:
    """Return how far the wall clock is ahead of UTC when it first shows this time, and when it last does."""
    moment = UNIX_EPOCH + datetime.timedelta(seconds=wall_s)
    offsets = (zone.utcoffset(moment.replace(fold=fold)) for fold in (0, 1))
    return [offset.total_seconds() if offset else 0.0 for offset in offsets]

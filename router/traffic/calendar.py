"""What time it is at a map, and what traffic is usual then.

`Calendar` reads users' times, and tells when holidays fall and conditions hold. `typical_traffic` gives the
built-in week, which is drawn from one city's taxis and is no forecast.
"""

from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.geometry import METRES_PER_DEGREE, lon_scale
from router.graph.network import Network
from router.graph.profile import DRIVING
from router.graph.sections import FAST, MAIN, MINOR, Traffic, patterns_of
from router.graph.streets import FERRY, MINOR_RANK
from router.profiles.hours import Locality, changes
from router.tables.cells import YEARS, WeeklyTime, moment_in, why_no_time

SUNDAY = 6


class Calendar:
    """The time zone and the public holidays of a map, which are those of a street near its middle.

    They serve for the times that users give, and for traffic. A timed rule has those of its own street.
    """

    def __init__(self, network: Network) -> None:
        points = network.streets.points
        sample = network.streets.coordinates(slice(None, None, len(points) // 256 + 1))
        middle = sample[np.abs(sample - np.median(sample, axis=0)).sum(axis=1).argmin()]
        self._locality = Locality.at(float(middle[0]), float(middle[1]))
        self.zone = ZoneInfo(self._locality.zone)
        self._holidays: dict[date, bool] = {}

    def read(self, when: Any) -> datetime:
        """Return the moment that a user means, in the map's zone."""
        moment = moment_in(when)
        if isinstance(moment, WeeklyTime):
            midnight = datetime.combine(self._next(moment.weekdays), time())
            moment = midnight + timedelta(seconds=moment.seconds)
        try:
            if moment is not None and moment.year in YEARS:
                # Converting through UTC turns a time that daylight saving skips, such as 02:30, into 03:30.
                zoned = moment if moment.tzinfo else moment.replace(tzinfo=self.zone)
                return zoned.astimezone(UTC).astimezone(self.zone)
        except (ValueError, OverflowError, OSError):
            pass
        raise InputError(why_no_time(when, 'Give a datetime, "2027-01-11 08:30", "Mon 08:30" or "08:30".'))

    def _next(self, weekdays: Any) -> date:
        """Return the first day from today that is one of these, and no public holiday."""
        day = datetime.now(self.zone).date()
        while day.weekday() not in weekdays or self._kind_of(day) != day.weekday():
            day += timedelta(1)
        return day

    def _kind_of(self, day: date) -> int:
        """Return the weekday whose traffic a day has: its own, or Sunday if it is a public holiday."""
        if day not in self._holidays:
            self._holidays[day] = self._locality.is_sure_holiday(day)
        return SUNDAY if self._holidays[day] else day.weekday()

    def hour_of_week(self, unix_s: float) -> float:
        """Return the hours since Monday began on the wall clock. A public holiday counts as a Sunday."""
        moment = datetime.fromtimestamp(unix_s, self.zone)
        return 24 * self._kind_of(moment.date()) + moment.hour + moment.minute / 60 + moment.second / 3600

    def changes(self, hours: str, start_s: float, end_s: float) -> list[float]:
        """Return the Unix times in a period at which a condition begins and ceases to hold, alternately."""
        return changes(hours, start_s, end_s, self._locality)


# The built-in week

# The time that traffic adds on a main road in a dense town, in percent, at half past each hour.
WEEKDAY = (12, 10, 8, 8, 8, 8, 14, 36, 70, 66, 56, 55, 53, 48, 58, 62, 64, 76, 78, 64, 42, 32, 28, 22)
WEEKEND = (18, 16, 14, 12, 10, 10, 12, 14, 20, 28, 36, 42, 43, 38, 40, 46, 46, 44, 40, 40, 38, 33, 32, 28)
SHARES = {FAST: 0.5, MAIN: 1.0, MINOR: 0.85}  # how much of that time each kind of road gets

# How built-up a place is, is judged by the length of streets in a square of cells around it. Traffic has no
# strength at the country's density, and full strength at the town's.
CELL_KM = 0.5
REACH = 2  # how many cells the square reaches in each direction
COUNTRY_KM_PER_KM2 = 2.5
TOWN_KM_PER_KM2 = 11
MIN_AREA_KM2 = 2


def typical_traffic(network: Network) -> Traffic:
    """Return the built-in week for a map. It slows only motor vehicles, and no ferry."""
    streets = network.streets
    ranks = streets.ranks(slice(None))
    kinds = np.select([ranks == 0, ranks <= 3], [FAST, MAIN], MINOR)
    strengths = np.zeros(len(ranks))
    if network.info.profile.mode == DRIVING:
        is_road = streets.edges["flags"] & FERRY == 0
        density = _km_per_km2(network, is_road & (ranks < MINOR_RANK))
        strengths = np.interp(density, (COUNTRY_KM_PER_KM2, TOWN_KM_PER_KM2), (0, 1)) * is_road
    week = np.array(5 * WEEKDAY + 2 * WEEKEND) / 100
    return Traffic(patterns_of(kinds, strengths), np.outer(list(SHARES.values()), week))


def middles_km(network: Network) -> Array:
    """Return each edge's middle in kilometres north and east of (0, 0), at the map's own scale."""
    streets = network.streets
    south, _, north, _ = network.bounds
    ends = (streets.coordinates(streets.edges[end]) for end in ("first_point", "last_point"))
    middles: Array = sum(ends) / 2 * _km_per_degree((south + north) / 2)
    return middles


def _km_per_degree(lat: float) -> Array:
    """Return the length of a degree of latitude, and of one of longitude."""
    lengths: Array = np.array([METRES_PER_DEGREE, METRES_PER_DEGREE * lon_scale(lat)]) / 1000
    return lengths


def _km_per_km2(network: Network, is_counted: Array) -> Array:
    """Return the density of the counted edges around each edge."""
    south, west, north, east = network.bounds
    rows, columns = np.floor(middles_km(network) / CELL_KM).astype(np.int64).T
    cells, first, cell_of = np.unique((rows << 32) + columns, return_index=True, return_inverse=True)
    side_km = (2 * REACH + 1) * CELL_KM
    own_km = np.bincount(
        cell_of, (network.streets.edges["length_cm"] / 100_000).clip(max=CELL_KM) * is_counted
    )
    around_km = np.zeros(len(cells))
    for up, across in product(range(-REACH, REACH + 1), repeat=2):
        wanted = cells + (up << 32) + across
        found = cells.searchsorted(wanted).clip(max=len(cells) - 1)
        around_km += own_km[found] * (cells[found] == wanted)
    # Divide only by the part of each square that is on the map: what lies beyond is unknown, not empty.
    scale = _km_per_degree((south + north) / 2)
    centres = (np.column_stack((rows[first], columns[first])) + 0.5) * CELL_KM
    lows = np.maximum(centres - side_km / 2, scale * (south, west))
    highs = np.minimum(centres + side_km / 2, scale * (north, east))
    density: Array = around_km / (highs - lows).prod(axis=1).clip(MIN_AREA_KM2)
    return density[cell_of]

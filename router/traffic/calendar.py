"""The wall clock at a map: reading times, and telling when holidays fall and conditions hold."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from router.core.errors import InputError
from router.graph.network import Network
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

"""Times as mappers write them, and the moments at which they hold in a place.

A map stores each condition's times as one text of five fields, with tabs between them:

- The expression is in the syntax of `opening_hours`. Parts that must all hold are joined by " && ", and a
  leading "!" stands for all other times.
- The time zone is that of the street. The regions are those whose public holidays may apply there, and the
  point is where the sun rises and sets. Both are empty unless the expression needs them.
- On a day that may or may not be a holiday, the condition is taken to hold if the last field is "holds".

Files of release 0.2.0 hold the expression alone.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
from opening_hours import OpeningHours, State, validate

from router.profiles.countries import countries_at

AND = " && "
OUTSIDE = "!"
WEEKDAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DAY = f"(?:{'|'.join(WEEKDAYS)})"
_MONTH = f"(?:{'|'.join(MONTHS)})"
_DAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"
_MONTH_NAMES = "january february march april may june july august september october november december"
# English names, cut to any length, and the German short ones that mappers let slip.
_STANDARD_WORDS = {
    **{name[:end]: name[:2].title() for name in _DAY_NAMES.split() for end in range(2, 10)},
    **{f"{name}s": name[:2].title() for name in _DAY_NAMES.split()},
    **{name[:end]: name[:3].title() for name in _MONTH_NAMES.split() for end in range(3, 10)},
    "di": "Tu",
    "mi": "We",
    "do": "Th",
    "so": "Su",
    "ph": "PH",
    "sh": "SH",
    "to": "-",
    "daily": "Mo-Su",
    "weekdays": "Mo-Fr",
    "weekends": "Sa,Su",
}
_TIME = r"(\d\d?)(?:[:.h](\d\d))?\s?(am|pm|h)?"
# The groups are the kind of holiday, an offset in days, and the weekdays on which it must fall.
_HOLIDAY = re.compile(rf"([PS]H)(?: ?([-+]\d+) days?)?(?: ({_DAY}(?:[-,]{_DAY})*))?")
# Weekdays such as "Su" or "Sa[1]" that only a space parts from a holiday. The "+Su" of a date is no such day.
_BEFORE_HOLIDAY = re.compile(rf"((?<![-+]){_DAY}(?:-{_DAY})?(?:\[[^]]*\](?: ?[-+]\d+ ?days?)?)?) (?=[PS]H)")

Span: TypeAlias = tuple[float, float]  # from one Unix time to another
IsHoliday: TypeAlias = Callable[[str, date], bool]  # takes "PH" or "SH", and a day


def standard_hours(text: str) -> str:
    """Return these times as an expression, or an empty text if they cannot be read."""
    # The library would read a quoted comment, such as "school days", as meaning always.
    if '"' in text:
        return ""
    tidy = _tidied(text)
    if validate(tidy):
        return tidy
    # The syntax fixes the order of dates, weekdays and times. In any other order, each is a part by itself.
    parts = re.split(rf"(?<=:\d\d) (?=[A-Z]|20\d\d )|(?<={_DAY}) (?={_MONTH}|20\d\d )", tidy)
    return AND.join(parts) if ";" not in tidy and all(map(validate, parts)) else ""


def _tidied(text: str) -> str:
    """Return the text with its names, dates and times spelt as `opening_hours` asks."""

    def standard_date(year: str, month: str, day: str) -> str:
        return f"{year} {MONTHS[int(month) - 1]} {int(day):02}"

    text = re.sub("[–—−]", "-", text.replace("),(", "), ("))
    # Brackets mean something only round a time such as "(sunset-01:00)".
    text = re.sub(r"(\((?:sunrise|sunset|dawn|dusk) ?[-+] ?\d\d:\d\d\))|[()]", r"\1", text)
    text = re.sub(
        r"\b[A-Za-z]+\b\.?", lambda word: _STANDARD_WORDS.get(word[0].lower().rstrip("."), word[0]), text
    )
    text = re.sub(rf"({_DAY}|{_MONTH}|[PS]H):", r"\1", text)
    month = "(0?[1-9]|1[0-2])"
    text = re.sub(rf"\b(20\d\d)[-/]{month}[-/](\d\d?)\b", lambda on: standard_date(*on.groups()), text)
    text = re.sub(rf"\b(\d\d?)\.{month}\.(20\d\d)\b", lambda on: standard_date(*on.groups()[::-1]), text)
    text = re.sub(r" ?- ?(?!\d+ days?)", "-", text)
    text = re.sub(rf"(?<![:\d])(\d\d?) ({_MONTH}) (20\d\d)\b", r"\3 \2 \1", text)
    text = re.sub(r"\b([01]\d)([0-5]\d)-([0-2]\d)([0-5]\d)\b", r"\1:\2-\3:\4", text)
    # A range of dates that gives no day runs from the first of a month, or to the last.
    text = re.sub(rf"(20\d\d {_MONTH})(?=-20\d\d {_MONTH})", r"\1 01", text)
    text = re.sub(rf"({_MONTH} \d\d?-(?:20\d\d )?{_MONTH})(?! \d\d?\b(?!:))", r"\1 31", text)
    not_after_a_date = rf"(?<![\d:\[])(?<!{_MONTH} )(?<!week )"
    text = re.sub(rf"{not_after_a_date}{_TIME}-{_TIME}(?![\d:]| {_MONTH}\b(?!-))", _standard_times, text)
    # A rule of bare times would replace all the rules before it, but in "07:00-09:00; 16:00-18:00" it adds.
    text = re.sub(r"(?<=:\d\d) ?; ?(?=\d\d:[-\d:, ]+(?:;|$))", ",", text)
    return " ".join(re.sub(rf"({_DAY}|[PS]H), (?={_DAY}|[PS]H)", r"\1,", text).split()).strip(";, ")


def _standard_times(match: re.Match[str]) -> str:
    """Return a range such as "7-9", "7.30-9h" or "7am-9pm" as "07:00-09:00"."""
    ends = []
    for hour, minute, half in (match.group(1, 2, 3), match.group(4, 5, 6)):
        hours = int(hour) % 12 + 12 * (half == "pm") if half in ("am", "pm") else int(hour)
        ends.append(f"{hours:02}:{minute or '00'}")
    return "-".join(ends) + " " * match[0].endswith(" ")


def is_over(expression: str, today: date) -> bool:
    """Tell whether an expression names years, and will never hold again."""
    now = datetime.combine(today, time())
    for part in expression.split(AND):
        if re.search(r"\d{4}", part):
            calendar = OpeningHours(_reworded(part, lambda holiday: "Mo"), max_interval_days=20 * 366)
            if calendar.is_closed(now) and calendar.next_change(now) is None:
                return True
    return False


# The south, west, north and east of each region that has holidays of its own. A point may lie in several
# boxes, and then a day is a sure holiday only if all those regions keep it. "-" stands for the rest of a
# country. In a country that is not listed, a point may lie in any region.
_REGION_BOXES = {
    "AU": "ACT -35.93 148.76 -35.12 149.4, NSW -37.51 140.99 -28.15 159.2, NT -26.01 128.99 -10.9 138.01, "
    "QLD -29.18 137.99 -9.1 153.6, SA -38.1 128.99 -25.99 141.01, TAS -43.7 143.8 -39.2 148.5, "
    "VIC -39.2 140.96 -33.98 150, WA -35.2 112.9 -13.6 129.01",
    "DE": "BB 51.35 11.26 53.56 14.77, BE 52.33 13.08 52.68 13.77, BW 47.53 7.51 49.8 10.5, "
    "BY 47.27 8.97 50.57 13.84, HB 53.01 8.48 53.61 9, HE 49.39 7.77 51.66 10.24, "
    "HH 53.39 9.73 53.75 10.33, MV 53.11 10.59 54.69 14.42, NI 51.29 6.65 53.9 11.6, "
    "NW 50.32 5.86 52.54 9.47, RP 48.96 6.11 50.95 8.51, SH 53.35 7.86 55.06 11.32, "
    "SL 49.11 6.35 49.64 7.41, SN 50.17 11.87 51.69 15.05, ST 50.93 10.56 53.05 13.19, "
    "TH 50.2 9.87 51.65 12.66",
    "ES": "AN 35.9 -7.53 38.73 -1.62, AR 39.84 -2.18 42.93 0.78, AS 42.88 -7.19 43.67 -4.5, "
    "CB 42.75 -4.86 43.52 -3.14, CE 35.86 -5.39 35.92 -5.27, CL 40.08 -7.08 43.24 -1.77, "
    "CM 38.02 -5.41 41.33 -0.91, CN 27.6 -18.2 29.5 -13.3, CT 40.52 0.15 42.87 3.34, "
    "EX 37.94 -7.55 40.49 -4.64, GA 41.8 -9.31 43.8 -6.73, IB 38.6 1.1 40.1 4.4, "
    "MC 37.37 -2.35 38.76 -0.64, MD 39.88 -4.58 41.17 -3.05, ML 35.26 -2.98 35.33 -2.92, "
    "NC 41.9 -2.5 43.32 -0.72, PV 42.47 -3.46 43.46 -1.72, RI 41.91 -3.14 42.65 -1.67, "
    "VC 37.84 -1.53 40.79 0.7",
    "FR": "- 41 -6 52 10, 57 48.52 5.89 49.52 7.64, 6AE 47.42 6.84 49.08 8.24",
    "GB": "ENG 49.8 -6.5 53.5 1.8, ENG 53.5 -3.7 55.82 0.2, NIR 54 -8.2 55.32 -5.4, "
    "SCT 54.63 -5.4 55.3 -2.4, SCT 55.27 -8.7 60.9 -0.7, WLS 51.37 -5.4 53.44 -2.64",
}


class Locality(NamedTuple):
    """What times depend on at a place."""

    zone: str = "UTC"
    regions: str = ""  # a country's code, and then those of its regions in which the place may lie
    point: str = ""  # lat and lon

    @classmethod
    def at(cls, lat: float, lon: float) -> "Locality":
        import tzfpy  # slow to load, and most routes never need it

        regions = [country := str(countries_at(np.array([(lat, lon)]))[0])]
        for entry in _REGION_BOXES[country].split(", ") if country in _REGION_BOXES else ():
            region, *box = entry.split()
            south, west, north, east = map(float, box)
            if south <= lat <= north and west <= lon <= east:
                regions.append(region)
        # Half a degree moves sunset by a few minutes, and lets many streets share one condition.
        point = f"{round(2 * lat) / 2} {round(2 * lon) / 2}"
        return cls(tzfpy.get_tz(lon, lat) or "UTC", " ".join(regions), point)

    def is_sure_holiday(self, day: date) -> bool:
        country, *regions = self.regions.split() or [""]
        return all(day in (_holidays(country, region, day.year) or ()) for region in regions or ["-"])

    def may_be_holiday(self, day: date) -> bool:
        """Where the region is not known, any region's holiday may be one. So may any day in no country."""
        country, *regions = self.regions.split() or [""]
        if _holidays(country, "-", day.year) is None:
            return True
        possible = regions or ["-", *_regions_of(country)]
        return any(day in (_holidays(country, region, day.year) or ()) for region in possible)


@cache
def _regions_of(country: str) -> tuple[str, ...]:
    import holidays

    return tuple(holidays.country_holidays(country).subdivisions)


@cache
def _holidays(country: str, region: str, year: int) -> frozenset[date] | None:
    """Return a year's public holidays, or None if they are unknown. The region "-" has the nation's."""
    import holidays  # slow to load, and only a trip with a time needs it

    try:
        subdivision = region if region in _regions_of(country) else None
    except NotImplementedError:
        return None
    return frozenset(holidays.country_holidays(country, subdiv=subdivision, years=year))


def located(expression: str, locality: Locality, holds_in_doubt: bool) -> str:
    """Return the text that a map stores for an expression that applies at a place."""
    if not expression:
        return ""
    regions = locality.regions if "PH" in expression else ""
    point = locality.point if re.search("sunrise|sunset|dawn|dusk", expression) else ""
    doubt = "holds" if holds_in_doubt and _HOLIDAY.search(expression) else ""
    return "\t".join((expression, locality.zone, regions, point, doubt))


def changes(hours: str, start_s: float, end_s: float, elsewhere: Locality) -> list[float]:
    """Return the Unix times in a period at which stored hours begin and cease to hold, alternately.

    `elsewhere` is the locality of hours that state none.
    """
    expression, *stated = hours.split("\t")
    locality = Locality(*stated[:3]) if stated else elsewhere
    holds_in_doubt = not stated or stated[-1] == "holds"
    # No calendar of school holidays is at hand, so any day may be one.
    readings: list[IsHoliday] = [lambda kind, day: kind == "PH" and locality.is_sure_holiday(day)]
    if "PH" in expression:
        readings.append(lambda kind, day: kind == "PH" and locality.may_be_holiday(day))
    if "SH" in expression:
        readings.append(lambda kind, day: kind == "SH" or locality.is_sure_holiday(day))
        readings.append(lambda kind, day: kind == "SH" or locality.may_be_holiday(day))
    spans = [
        span for reading in readings for span in spans_of(expression, (start_s, end_s), locality, reading)
    ]
    held = _covered(spans, 1 if holds_in_doubt else len(readings))
    return [moment for span in held for moment in span if moment < end_s]


def spans_of(expression: str, period: Span, locality: Locality, is_holiday: IsHoliday) -> list[Span]:
    """Return the spans of a period in which an expression holds, in order."""
    parts = expression.removeprefix(OUTSIDE).split(AND)
    spans = [span for part in parts for span in _spans_of_part(part, period, locality, is_holiday)]
    held = _covered(spans, len(parts))
    if not expression.startswith(OUTSIDE):
        return held
    ends = [period[0], *(moment for span in held for moment in span), period[1]]
    return [(begin, end) for begin, end in zip(ends[::2], ends[1::2], strict=True) if begin < end]


def _spans_of_part(part: str, period: Span, locality: Locality, is_holiday: IsHoliday) -> Iterator[Span]:
    """The library takes no calendar of ours, so hours with holidays are reworded for one day at a time."""
    zone = ZoneInfo(locality.zone)
    start = datetime.fromtimestamp(int(period[0]), zone)
    end = datetime.fromtimestamp(int(period[1]) + 1, zone)
    while start < end:
        midnight = datetime.combine(start.date() + timedelta(1), time(), zone)
        until = min(midnight, end) if _HOLIDAY.search(part) else end
        hours = _parsed(_without_holidays(part, start.date(), is_holiday), locality.zone, locality.point)
        for begins, ends, state, _ in hours.intervals(start, until):
            span = max(begins.timestamp(), period[0]), min((ends or until).timestamp(), period[1])
            if state != State.CLOSED and span[0] < span[1]:
                yield span
        start = until


def _without_holidays(part: str, day: date, is_holiday: IsHoliday) -> str:
    """Return hours that mean the same on this day, with weekdays in place of PH and SH."""

    def weekdays(match: re.Match[str]) -> str:
        kind, offset, falls_on = match.groups()
        days = [
            each
            for each in (day - timedelta(1), day)  # yesterday's hours may run past midnight
            if is_holiday(kind, each - timedelta(int(offset or 0)))
            and (not falls_on or _parsed(falls_on).is_open(datetime.combine(each, time(12))))
        ]
        unconcerned = day + timedelta(3)
        return ",".join(WEEKDAYS[each.weekday()] for each in days or [unconcerned])

    return _reworded(part, weekdays)


def _reworded(part: str, weekdays: Callable[[re.Match[str]], str]) -> str:
    """Put weekdays in place of each holiday. "Su PH" means both, and two weekdays need a comma for that."""
    return _HOLIDAY.sub(weekdays, _BEFORE_HOLIDAY.sub(r"\1,", part))


@lru_cache(maxsize=4096)
def _parsed(hours: str, zone: str = "", point: str = "") -> OpeningHours:
    place: dict[str, Any] = {"timezone": ZoneInfo(zone)} if zone else {}
    if point:
        place["coords"] = tuple(map(float, point.split()))
    return OpeningHours(hours, auto_country=False, **place)


def _covered(spans: list[Span], depth: int) -> list[Span]:
    """Return the times that at least `depth` of these spans cover, as spans that do not touch."""
    steps: dict[float, int] = {}
    for begin, end in spans:
        steps[begin] = steps.get(begin, 0) + 1
        steps[end] = steps.get(end, 0) - 1
    ends: list[float] = []
    covering = 0
    for moment in sorted(steps):
        covering += steps[moment]
        if (covering >= depth) != (len(ends) % 2 == 1):
            ends.append(moment)
    return list(zip(ends[::2], ends[1::2], strict=True))

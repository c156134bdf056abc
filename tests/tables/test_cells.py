"""Numbers, times, dates and durations as people write them."""

from datetime import datetime, time, timedelta

import pandas as pd
import pytest

from router import InputError
from router.tables.arguments import column_weights
from router.tables.cells import (
    TimesOfDay,
    date_and_time,
    duration_s,
    number_in,
    plain_numbers,
    quantity_in,
    time_of_day_s,
    window_ends,
    with_years_first,
)
from router.tables.records import from_frame
from router.tables.sheet import Row, Sheet


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-13 14:30", "2027-01-13t14:30:00", "2027/1/13 2:30 pm", "13.01.2027 14:30:00",
        "13. 1. 2027 14.30", "13/01/2027, 14:30", "1/13/2027 2:30:00 PM", "13 Jan 2027 14:30",
        "January 13, 2027 14:30",
    ],
)  # fmt: skip
def test_one_moment_in_many_forms(text):
    assert date_and_time(text) == datetime(2027, 1, 13, 14, 30)


@pytest.mark.parametrize(
    "text", ["2027-01-13 14:30 UTC", "13.01.2027 15:30 +01:00", "1/13/2027 9:30 am -0500"]
)
def test_a_zone_is_kept(text):
    assert date_and_time(text) == datetime.fromisoformat("2027-01-13T14:30Z")


@pytest.mark.parametrize(
    "text",
    [
        "03/04/2027 08:30",
        "13.13.2027 08:30",
        "30.02.2027 08:30",
        "13.01.27 08:30",
        "13.01.2027",
        "2027-01-13 8",
    ],
)
def test_what_is_in_doubt_or_impossible_is_not_read(text):
    assert date_and_time(text) is None


@pytest.mark.parametrize(
    ("column", "first"),
    [
        (["03/04/2027", "13/04/2027"], "2027-04-03"),
        (["03/04/2027", "04/13/2027"], "2027-03-04"),
        (["03/04/2027", "04/13/2027", "13/04/2027"], "03/04/2027"),
        (["03.04.2027", None], "2027-04-03"),
        (["04/04/2027"], "2027-04-04"),
    ],
)
def test_a_column_settles_the_order_of_day_and_month(column, first):
    assert with_years_first(column)[0] == first


def test_times_of_day_and_durations():
    assert {
        time_of_day_s(cell) for cell in ("14:30", "14.30", "1430", "2:30 P.M.", "14h30", time(14, 30))
    } == {52_200}
    assert {time_of_day_s(cell) for cell in ("24:01", "14:60", "13 pm", "", None)} == {None}
    assert {duration_s(cell) for cell in ("0:45", "00:45:00", time(0, 45), timedelta(minutes=45))} == {2700}
    assert duration_s("12:30") is None  # hours or minutes?


def first_number(column, separator=",", beside=None):
    sheet = Sheet("", ["size", "other"], [Row(1, [cell, beside]) for cell in column], separator)
    return quantity_in(column[0], sheet.decimal_mark(0))


@pytest.mark.parametrize(
    ("column", "separator", "beside", "expected"),
    [
        (["1.200"], ",", None, (1.2, "")),
        (["1,200", "3,5"], ",", None, (1.2, "")),
        (["1,200 t"], ";", "60,1652", (1.2, "t")),
        (["1 200 kg"], ";", None, (1200, "kg")),
        (["1'200"], ",", None, (1200, "")),
        (["2 m³"], ",", None, (2, "m3")),
        (["50 km/h"], ",", None, (50, "kmh")),
        ([1.234, "3,5"], ";", None, (1.234, "")),
        (["1e3"], ",", None, (1000, "")),
        (["many"], ",", None, None),
    ],
)
def test_a_number_is_read_as_its_column_shows(column, separator, beside, expected):
    assert first_number(column, separator, beside) == expected


@pytest.mark.parametrize(
    ("column", "separator", "beside"),
    [
        (["1,100", "900"], ",", "60.1652"),
        (["1.200", "3,5"], ",", None),
        (["1.200"], ",", "3,5"),
        (["1.200"], ";", "60.1652"),
        (["1,200"], ";", None),
    ],
)
def test_a_number_that_may_have_thousands_is_refused(column, separator, beside):
    with pytest.raises(InputError, match="thousands or decimals"):
        first_number(column, separator, beside)


def test_every_number_below_one_is_a_fraction_of_a_day():
    for hundredths in range(100):
        cell = hundredths / 100
        assert TimesOfDay([cell]).seconds(cell) == 864 * hundredths


@pytest.mark.parametrize(
    ("column", "hours"),
    [(["0.45", "0.375"], 10.8), (["0,45"], 10.8), (["0.45", "23.30"], 0.75), ([1, 0.5], 24), ([1, 9], 1)],
)
def test_a_column_settles_whether_a_time_is_a_fraction(column, hours):
    assert TimesOfDay(column).seconds(column[0]) == pytest.approx(3600 * hours)


def test_a_text_that_may_be_a_fraction_or_minutes_is_refused():
    with pytest.raises(InputError, match="fraction of a day"):
        TimesOfDay(["0.45", "9:00"]).seconds("0.45")


@pytest.mark.parametrize(
    ("text", "hours"),
    [("2-4pm", [14, 16]), ("10-4pm", [10, 16]), ("12 to 1 PM", [12, 13]), ("9-12pm", [9, 12])],
)
def test_pm_holds_for_both_ends_of_a_window_where_it_can(text, hours):
    assert [time_of_day_s(end) / 3600 for end in window_ends(text)] == hours


def test_learning_refuses_a_duration_that_may_have_thousands(sample):
    trip = {"from": (60.1652, 24.9385), "to": (60.1745, 24.9505), "depart": "2027-01-11 08:30"}
    with pytest.raises(InputError, match=r"row 2: '1,100' may have thousands"):
        sample.learn([trip | {"duration_s": "900"}, trip | {"duration_s": "1,100"}])


@pytest.mark.parametrize("odd", ["", "1,5", "1_000", "nan", "1e999", "1 200", "1.2.3", None, 2.5])
def test_a_column_is_read_at_once_only_if_every_cell_is_plain(odd):
    plain = ["60.1652", "-3", "+.5", " 2e-05", "1.5e-007", "1E100"]
    assert plain_numbers(plain).tolist() == list(map(number_in, plain))
    assert plain_numbers([*plain, odd]) is None


def test_a_number_that_no_float_holds_is_none():
    assert number_in("1e999") is None
    assert number_in("9" * 400) is None


def test_a_frames_weights_are_the_same_by_column_and_by_cell():
    frame = pd.DataFrame({"is_open": [True, False], "wait": pd.to_timedelta([1, 2], "s")})
    for table in (frame, from_frame(frame)):
        assert column_weights(table, "is_open").values.tolist() == [1, 0]
        with pytest.raises(InputError, match="holds no weights"):
            column_weights(table, "wait")

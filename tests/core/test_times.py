"""Times, dates and durations as people write them."""

from datetime import datetime, time, timedelta

import pytest

from router.core.times import date_and_time, duration_s, time_of_day_s, with_years_first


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

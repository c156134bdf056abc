"""Windows and days as dispatchers write them."""

from datetime import date, datetime

import pytest

from router.tables.cells import day_in, serial_moment, time_of_day_s, window_spans


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2-4pm", [(14, 16)]),
        ("1:00-3:00 PM", [(13, 15)]),
        ("9-5", [(9, 17)]),
        ("1pm-3", [(13, 15)]),
        ("22-6", [(22, 6)]),
        ("09:00-05:00", [(9, 5)]),
        ("08:00-12:00, 14:00-18:00", [(8, 12), (14, 18)]),
        ("8-12 and 2-6", [(8, 12), (14, 18)]),
        ("14-18 / 8-12", [(14, 18), (8, 12)]),
        ("Before noon; after 3pm", [(None, 12), (15, None)]),
        ("between 9 and 11", [(9, 11)]),
        ("PM", [(12, None)]),
        ("any time", [(None, None)]),
    ],
)
def test_a_window_has_these_spans(text, hours):
    spans = [tuple(time_of_day_s(end) / 3600 if end else None for end in span) for span in window_spans(text)]
    assert spans == hours


@pytest.mark.parametrize(
    "cell",
    ["2027-01-11", "11.01.2027", "Mon 11 Jan 2027", "Jan 11, 2027", 46398, "46398", datetime(2027, 1, 11)],
)
def test_a_day_is_read(cell):
    assert day_in(cell) == date(2027, 1, 11)


def test_a_weekday_is_a_day_and_a_doubtful_date_is_none():
    assert [day_in(cell) for cell in ("Tue", "03/04/2027", "soon")] == [1, None, None]
    assert serial_moment("46398,375") == datetime(2027, 1, 11, 9)

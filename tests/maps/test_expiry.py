"""A cached map and the calendar."""

import datetime
import os

from drawing import Drawing
from router.profiles import conditions


def test_a_cached_map_stops_avoiding_roadworks_that_have_ended(tmp_path, monkeypatch):
    today = datetime.date.today()
    works = f"access:conditional=no @ ({today.year} Jan 01-{today.year + 1} Dec 31)"
    town = Drawing("a b c d\n\n  e f", {"ab": "", "bc": works, "cd": "", "befc": ""})

    def passes():
        return town.spell(town.route(town.open(tmp_path, cache_dir=tmp_path), "ad"))

    assert passes() == "abefcd"
    (entry,) = (tmp_path / "maps").iterdir()
    os.utime(entry, (0, 0))
    assert passes() == "abefcd"

    class Later(datetime.date):
        @classmethod
        def today(cls):
            return datetime.date(today.year + 2, 6, 1)

    monkeypatch.setattr(conditions, "date", Later)
    os.utime(entry, (0, 0))
    assert passes() == "abcd"

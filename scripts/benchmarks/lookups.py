"""The section on the geocoder."""

import random
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress

from scipy.spatial import KDTree

from benchmarks.harness import Bench, Figure, require
from benchmarks.queries import open_city
from benchmarks.timing import over_floor

LOOKUPS = 1000
MIN_ADDRESSES = 200
ASIDE_DEGREES = 5e-5


def addresses(bench: Bench) -> Iterator[Figure]:
    """An exact address against SQLite's full-text search, and the address at a point against a k-d tree."""
    from router import RouterError

    city = open_city(bench.extract)
    houses = city.addresses()
    if len(houses) < MIN_ADDRESSES:
        yield Figure("Looking up addresses", "left out", detail=f"the map has only {len(houses)}")
        return
    chance = random.Random(bench.seed)
    labels = sorted({house.label for house in houses})
    asked = chance.sample(labels, min(LOOKUPS, len(labels)))

    def geocode() -> int:
        found = 0
        for text in asked:
            with suppress(RouterError):
                found += city.geocode(text).label.startswith(text)
        return found

    require(geocode() >= 0.9 * len(asked), "the geocoder misses over a tenth of the map's own addresses")
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("create virtual table houses using fts5(label)")
        index.executemany("insert into houses values (?)", [(label,) for label in labels])

        def search() -> None:
            for text in asked:
                quoted = '"{}"'.format('" "'.join(re.findall(r"\w+", text)))
                index.execute("select rowid from houses where label match ? limit 1", [quoted]).fetchone()

        yield over_floor(
            f"{len(asked):,} exact addresses", geocode, "SQLite's FTS5", search, 10, bench.repeats
        )

    tree = KDTree([(house.lat, house.lon) for house in houses])
    points = [(house.lat + ASIDE_DEGREES, house.lon) for house in chance.choices(houses, k=LOOKUPS)]
    yield over_floor(
        f"The addresses at {LOOKUPS:,} points",
        lambda: list(map(city.reverse, points)),
        "SciPy's KDTree, point by point",
        lambda: list(map(tree.query, points)),
        8,
        bench.repeats,
    )

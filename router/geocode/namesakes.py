"""Keeping a lookup short where every town has a street or shop of one name."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from router.core.arrays import Array
from router.geocode.areas import NEAR_M, Locality
from router.geocode.grid import may_reach
from router.geocode.houses import numbered
from router.geocode.records import Point
from router.geocode.tables import Tables

FEW = 8  # so many are simply all examined


def around(tables: Tables, features: list[int], points: list[Point], reach_m: float) -> list[int]:
    """Return at least those features that come this near to any of the points."""
    return _reaching(tables, features, np.tile(np.array(points, np.int64).reshape(-1, 2), 2), reach_m)


def within(tables: Tables, features: list[int], locality: Locality) -> list[int]:
    """Return at least those features that may be in the locality."""
    return _reaching(tables, features, locality.boxes(), NEAR_M) if len(features) > FEW else features


def _reaching(tables: Tables, features: list[int], boxes: Array, reach_m: float) -> list[int]:
    if len(features) <= FEW or not len(boxes):
        return features
    numbers = np.array(features)
    reaching: list[int] = numbers[may_reach(tables.whereabouts.take(numbers), boxes, reach_m)].tolist()
    return reaching


def with_number(tables: Tables, streets: list[int], number: str) -> Iterator[int]:
    return (street for street in streets if numbered(tables, street, number))


def with_witness(tables: Tables, kept: list[int], features: list[int], number: str) -> list[int]:
    """Return the kept features and one other, which shows that the name or address is elsewhere too."""
    if len(kept) == len(features):
        return kept
    taken = set(kept)
    others = list(islice((feature for feature in features if feature not in taken), 2 * FEW))
    witness = list(islice(with_number(tables, others, number), 1)) if number else []
    return sorted(kept + (witness or others[:1]))


def foremost(tables: Tables, features: list[int], number: str, count: int) -> list[int]:
    """Return so many of the features: streets that have the number, or else those of the first ranks."""
    if number and (streets := list(islice(with_number(tables, features, number), count))):
        return streets
    order = tables.whereabouts["rank"][features].argsort(kind="stable")
    return sorted(features[row] for row in order[:count].tolist())

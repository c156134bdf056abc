"""Houses: those that the map has, and where one that it lacks is likely to stand.

An estimate is worked out in a flat plane around the street, with points as complex numbers of metres.
"""

from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from router.core import words as lists
from router.core.arrays import Array
from router.core.geometry import E7, METRES_PER_E7, flat_distance_m
from router.geocode.index.records import (
    GUESSED_TOWN,
    House,
    Point,
    Source,
    box_gaps_m,
    metres,
    moved,
    offsets_m,
)
from router.geocode.index.tables import Tables
from router.geocode.match.score import Scorer
from router.geocode.parse.query import Label
from router.geocode.parse.tokens import leading, words_of
from router.jit.kernels import kernel

SAME_HOUSE_M = 500  # a campus or a works repeats its address on buildings this far apart
MAX_DOUBT_M = 1000  # a house that may be further off than this is not placed at all
SURE_M = 150  # an estimate with less doubt needs no second opinion from the streets around it
POSTCODE_REACH_M = 100  # a street's points this near to a postcode's houses are its stretch in that postcode
SEARCH_RADII_M = (30, 300)  # a short look around mostly finds the nearest house

# These were fitted on maps from which nine houses in ten were removed.
MIN_DOUBT_M = 40
METRES_PER_NUMBER = 4.5  # along a street whose own houses do not tell
METRES_PER_BLOCK_NUMBER = 1.2  # where each block begins a new hundred, as in America
BLOCK_NUMBERS_FROM = 400
MAX_METRES_PER_NUMBER = 25
# The two sides of a street are often out of step, and the more so the longer it is. A neighbour on the other
# side adds the *slack* to the doubt: this share of the doubt of the street's middle, up to a limit.
SLACK_SHARE = 0.7
MAX_SLACK_M = 350
MIN_BASELINE_M = 25  # two houses that are nearer to each other do not show the direction of numbering

# In a grid, parallel streets share their numbering.
GRID_REACH_M = 700  # to either side of the street
GRID_ERROR_M = 90  # a house fits the grid if its number puts it this near to where it is
GRID_HOUSES = 60  # at most so many are compared
MIN_GRID_STREETS = 3
OUT_OF_RANGE_M = 500


class Estimate(NamedTuple):
    point: Point
    doubt_m: float
    neighbours: tuple[int, ...] = ()  # the street's own numbers that it rests on
    is_by_grid: bool = False
    is_out_of_range: bool = False  # the house lies well beyond the street's end, which is the point


@lru_cache(maxsize=1 << 12)
def is_number_first(street: str) -> bool:
    """Tell whether the street's language puts the house number before the name."""
    words = words_of(street) or [""]
    return words[-1] in lists.TYPES_AFTER_NAME or words[0] in lists.TYPES_BEFORE_NAME


def address_label(street: str, number: str) -> str:
    return (f"{number} {street}" if is_number_first(street) else f"{street} {number}").strip()


def house_label(tables: Tables, house: House) -> str:
    shown = tables.texts[house.number]
    if "," in shown or ";" in shown:  # a list, or a number with a remark
        shown = tables.texts[house.key]
    return address_label(tables.texts[house.street], shown)


def houses_numbered(tables: Tables, street: int, number: str) -> list[House]:
    """Return the street's houses that have exactly this number."""
    rows = tables.houses_of(street)
    if not len(rows):  # as on most streets of a map with few addresses
        return []
    (alike,) = (rows["leading"] == leading(number)).nonzero()
    houses = [House._make(rows.item(row)) for row in alike.tolist()]
    texts = tables.texts
    found = [house for house in houses if texts[house.key] == number]
    if not found and "/" in number:  # a Czech double number, typed with the street's own first
        own, _, conscription = number.partition("/")
        wanted = own, f"{conscription}/{own}"
        return [house for house in houses if (texts[house.key], texts[house.number].lower()) == wanted]
    return [house for house in found if house.source != Source.CONSCRIPTION] or found


def nearest_house(tables: Tables, point: Point, within_m: float) -> tuple[int, House] | None:
    """Return the nearest house whose number the map spells out, and before it its street."""
    for reach_m in [*(radius_m for radius_m in SEARCH_RADII_M if radius_m < within_m), within_m]:
        streets = tables.streets_around(point, reach_m)
        houses, first = tables.houses_on(streets)
        if (row := _nearest_row(houses, *point, float(reach_m))) >= 0:
            return streets[bisect_right(first, row) - 1], House._make(houses.item(row))
    return None


@kernel
def _nearest_row(houses: Array, lat_e7: int, lon_e7: int, reach_m: float) -> int:
    """Return the first row of the nearest house whose number is spelt out, or -1 if none is within reach."""
    nearest = -1
    least_m = reach_m
    for row in range(len(houses)):
        house = houses[row]
        if house.source == Source.SPELT_OUT.value and abs(house.lat - lat_e7) * METRES_PER_E7 <= reach_m:
            apart_m = flat_distance_m(lat_e7 / E7, lon_e7 / E7, house.lat / E7, house.lon / E7)
            if apart_m < least_m:
                nearest = row
                least_m = apart_m
    return nearest


def place_missing_house(scorer: Scorer, street: int) -> tuple[Estimate, int]:
    """Return where the typed number is likely to be on a street that lacks it, and the locality there.

    The street's own houses come first, then those of parallel streets, then the typed postcode.
    """
    tables = scorer.tables
    facts = tables.feature(street)
    name = tables.texts[facts.name]
    whole = tables.shape_of(street)
    shape = whole
    houses = tables.houses_of(street)
    if in_town := _in_town(scorer, whole):
        shape = whole[np.isin(whole["locality"], in_town)]
        houses = houses[np.isin(houses["locality"], in_town)]
    middle = _middle_of(shape)
    if len(shape) == len(whole):  # the known points miss a dead end, which the radius does not
        reach_m = facts.radius_m - metres(middle.point, tables.spots_of(street)[0].point) / 2
        middle = middle._replace(doubt_m=max(middle.doubt_m, 1.5 * MIN_DOUBT_M + 0.9 * reach_m))
    number = scorer.parse.number
    # The house is the 14 of "Via Roma 14/2", of "2/14 Mill Road", and of the Czech "Lipová 1355/14".
    is_house_last = is_number_first(name) or (houses["source"] == Source.CONSCRIPTION.value).any()
    wanted = leading(number.rpartition("/")[2] if is_house_last and " " not in number else number)
    estimate = _by_own_houses(wanted, houses, shape, middle)
    if estimate.doubt_m > SURE_M and is_number_first(name):
        by_grid = _by_grid(tables, street, wanted, shape)
        if by_grid and (by_grid.doubt_m < estimate.doubt_m or by_grid.is_out_of_range):
            estimate = by_grid
    if estimate is middle or (estimate.doubt_m > MAX_DOUBT_M and not estimate.is_out_of_range):
        estimate = _narrowed_by_postcode(scorer, shape, estimate)

    locality = shape["locality"][np.abs(offsets_m(shape, estimate.point)).argmin()]
    return estimate, int(locality)


def _in_town(scorer: Scorer, shape: Array) -> list[int]:
    """Return the localities of a street that lie in the typed town, or none if the town narrows nothing."""
    localities = set(shape["locality"].tolist())
    town = next((part.areas for part in scorer.judged if part.label is Label.TOWN), None)
    if town is None or len({scorer.tables.town(locality) for locality in localities}) < 2:
        return []
    # Only an address or a boundary shows that a part of the street is in another town.
    kept = []
    for locality in localities:
        members = scorer.tables.memberships(locality)
        if GUESSED_TOWN in members or not town.isdisjoint(members):
            kept.append(locality)
    return kept


def _narrowed_by_postcode(scorer: Scorer, shape: Array, estimate: Estimate) -> Estimate:
    """Return the middle of the street's stretch in the typed postcode, if that is surer than the estimate."""
    for part in scorer.judged:
        if part.label is Label.POSTCODE and part.areas and len(extent := scorer.extent(part)):
            gaps_m = np.array([box_gaps_m(extent, (lat, lon)).min() for lat, lon, _ in shape.tolist()])
            if (is_inside := gaps_m <= POSTCODE_REACH_M).any() and not is_inside.all():
                stretch = _middle_of(shape[is_inside])
                # The map has only some of the postcode's houses, so its stretch may well be longer.
                doubt_m = (stretch.doubt_m + estimate.doubt_m) / 2
                if doubt_m < estimate.doubt_m:
                    return stretch._replace(doubt_m=doubt_m)
    return estimate


def _by_own_houses(number: int, houses: Array, shape: Array, middle: Estimate) -> Estimate:
    """Place a number by the street's mapped `houses`. `shape` holds its known points, as SPOT records.

    The number goes between its nearest lower and higher neighbours, on its own side if that has both.
    Failing that, it goes on past the last house in the direction of numbering. Where the houses tell
    less than the street's own length does, the answer is its `middle`.
    """
    houses = houses[houses["source"] != Source.CONSCRIPTION.value]
    if not len(houses):
        return middle
    houses = houses[houses["leading"].argsort(kind="stable")]
    numbers = houses["leading"]
    points = offsets_m(houses, middle.point)
    slack_m = min(SLACK_SHARE * middle.doubt_m, MAX_SLACK_M)
    if (numbers == number).any():  # 12 for 12a
        same = points[numbers == number]
        offset = same[0]
        doubt_m = MIN_DOUBT_M + np.abs(same - offset).max()
        neighbours: tuple[int, ...] = (number,)
    elif numbers[0] < number < numbers[-1]:
        offset, doubt_m, neighbours = _interpolate(number, numbers, points, slack_m)
    else:
        course = offsets_m(shape, middle.point)
        offset, doubt_m, neighbours = _extrapolate(number, numbers, points, course, slack_m)
        if doubt_m > 2 * middle.doubt_m + 2 * MIN_DOUBT_M:
            return middle
        doubt_m = min(doubt_m, abs(offset) + middle.doubt_m + MIN_DOUBT_M)
    return Estimate(moved(middle.point, offset), float(doubt_m), neighbours)


def _interpolate(
    number: int, numbers: Array, points: Array, slack_m: float
) -> tuple[complex, float, tuple[int, ...]]:
    """Return the offset, doubt and neighbours of a number within the range of the sorted `numbers`."""
    is_same_side = numbers % 2 == number % 2
    options = []
    for rows in (np.flatnonzero(is_same_side), np.arange(len(numbers))):
        above = int(numbers[rows].searchsorted(number))
        if 0 < above < len(rows):
            low, high = rows[above - 1 : above + 1]
            share = (number - numbers[low]) / (numbers[high] - numbers[low])
            gap = points[high] - points[low]
            # The error is greatest halfway between the neighbours.
            doubt_m = 1.5 * MIN_DOUBT_M + abs(gap) * np.sqrt(share * (1 - share))
            for row, weight in ((low, 1 - share), (high, share)):
                if not is_same_side[row]:
                    doubt_m += weight * (MIN_DOUBT_M + slack_m + 0.7 * min(number, 150))
            options.append((points[low] + share * gap, doubt_m, (int(numbers[low]), int(numbers[high]))))
    return min(options, key=lambda option: option[1])


def _extrapolate(
    number: int, numbers: Array, points: Array, shape: Array, slack_m: float
) -> tuple[complex, float, tuple[int, ...]]:
    """Return the offset, doubt and neighbour of a number outside the range of the sorted `numbers`."""
    if number < numbers[0]:
        numbers = numbers[::-1]
        points = points[::-1]
    last = points[-1]
    steps = abs(number - int(numbers[-1]))
    rate_m = METRES_PER_BLOCK_NUMBER if numbers[-1] >= BLOCK_NUMBERS_FROM else METRES_PER_NUMBER
    baseline = last - points[0]
    has_direction = abs(baseline) >= MIN_BASELINE_M and numbers[0] != numbers[-1]
    if has_direction:
        rate_m = min(abs(baseline) / abs(int(numbers[-1] - numbers[0])), MAX_METRES_PER_NUMBER)
    else:
        # Numbering begins at the end of the street whose distance suits the mapped number better.
        far_end = shape[np.abs(shape - last).argmax()]
        near_end = shape[np.abs(shape - far_end).argmax()]
        start = min((near_end, far_end), key=lambda end: abs(abs(end - last) - rate_m * numbers[-1]))
        finish = far_end if start == near_end else near_end
        baseline = finish - start if number > numbers[-1] else start - finish
    # Follow the street's known points that lie ahead, in the order of their distance.
    ahead = shape[((shape - last) * np.conj(baseline)).real > 0] - last
    ahead = np.append(0, ahead[np.abs(ahead).argsort()])
    walk_m = steps * rate_m
    offset = last + np.interp(walk_m, np.abs(ahead), ahead)
    # One house shows neither the direction nor the pace of the numbering.
    doubt_m = 2 * MIN_DOUBT_M + (walk_m if has_direction else 3.5 * walk_m + 0.3 * slack_m)
    if (number - numbers[-1]) % 2:
        doubt_m += MIN_DOUBT_M + slack_m
    return complex(offset), doubt_m, (int(numbers[-1]),)


def _by_grid(tables: Tables, street: int, number: int, shape: Array) -> Estimate | None:
    """Place a number by the houses of parallel streets, if they agree on how the numbers grow."""
    origin = _middle_of(shape).point
    course = offsets_m(shape, origin)
    axis = _direction(course)
    if not axis or number < 100:
        return None
    course = course / axis  # now the real part runs along the street, and the imaginary part across it
    course = course[course.real.argsort()]
    others = tables.streets_around(origin, np.abs(course).max() + GRID_REACH_M)
    houses, first = tables.houses_on(others)
    streets = np.repeat(others, np.diff(first))
    points = offsets_m(houses, origin) / axis
    is_beside = np.abs(points - points.real.clip(course[0].real, course[-1].real)) <= GRID_REACH_M
    parallel = [
        other
        for other in np.unique(streets[is_beside]).tolist()
        if abs((_direction(offsets_m(tables.shape_of(other), origin)) / axis).real) > 0.95
    ]
    if len(set(parallel) - {street}) < MIN_GRID_STREETS:
        return None
    is_used = is_beside & np.isin(streets, parallel)
    fitted = _fit_numbering(houses["leading"][is_used].astype(int), points.real[is_used], number)
    if fitted is None:
        return None
    position_m, doubt_m = fitted
    beyond_m = max(course[0].real - position_m, position_m - course[-1].real, 0)
    offset = complex(np.interp(position_m, course.real, course) * axis)
    return Estimate(
        moved(origin, offset), doubt_m + beyond_m, (), True, bool(beyond_m > OUT_OF_RANGE_M + doubt_m / 2)
    )


def _direction(points: Array) -> complex:
    """Return the unit vector from one end of a street to the other, or 0 if it is too short to tell."""
    one_end, other_end = _ends(points)
    length_m = abs(other_end - one_end)
    return (other_end - one_end) / length_m if length_m >= MIN_BASELINE_M else 0


def _ends(points: Array) -> tuple[complex, complex]:
    one_end = points[np.abs(points - points[0]).argmax()]
    return complex(one_end), complex(points[np.abs(points - one_end).argmax()])


def _fit_numbering(numbers: Array, along_m: Array, number: int) -> tuple[float, float] | None:
    """Return where a number lies along the street, and the doubt, or None if the houses fit no line.

    The line's slope is the median of those between all pairs (Theil, 1950), which stray houses do not move.
    """
    step = len(numbers) // GRID_HOUSES + 1
    numbers = numbers[::step]
    along_m = along_m[::step]
    rises = numbers[:, None] - numbers
    is_apart = rises >= 100
    if not is_apart.any():
        return None
    slope_m = np.median((along_m[:, None] - along_m)[is_apart] / rises[is_apart])
    guesses_m = along_m + slope_m * (number - numbers)  # where each house puts the number
    fits = np.abs(guesses_m - np.median(guesses_m)) <= GRID_ERROR_M
    if fits.mean() < 0.5 or abs(slope_m) < METRES_PER_BLOCK_NUMBER / 3:
        return None
    steps = np.abs(numbers[fits] - number)
    nearest = steps.argsort()[:5]
    return float(np.median(guesses_m[fits][nearest])), float(
        1.5 * GRID_ERROR_M + 0.3 * abs(slope_m) * steps.min()
    )


def _middle_of(shape: Array) -> Estimate:
    """Return the known point of a street, or of a stretch of it, that is nearest to all of the others."""
    origin: Point = shape.item(0)[:2]
    points = offsets_m(shape, origin)
    one_end, other_end = _ends(points)
    middle: Point = shape.item(np.abs(points - (one_end + other_end) / 2).argmin())[:2]
    reach_m = max(metres(middle, moved(origin, end)) for end in (one_end, other_end))
    return Estimate(middle, 1.5 * MIN_DOUBT_M + 0.9 * reach_m)

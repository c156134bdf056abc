"""The roads of a course with their texts, for wording."""

from collections.abc import Iterator
from typing import NamedTuple

from router.core.arrays import Array, Strings
from router.route.directions.course import Course


class Road(NamedTuple):
    """A ROAD whose texts have been read. The tests in `roads`, such as `is_same`, take it as well."""

    name: str
    ref: str
    road_class: str
    signposted: str  # in the direction of travel
    exit_number: str
    name_key: int
    numbers: Array
    number_count: int
    rank: int
    is_link: bool
    is_ring: bool
    is_ferry: bool
    is_square: bool
    mode: int


def listed(value: str) -> list[str]:
    """Split one of OSM's lists."""
    return [part for part in map(str.strip, value.split(";")) if part]


def shown_name(name: str) -> str:
    return " / ".join(listed(name)) if ";" in name else name


class Labelled:
    """A leg's stretches, each read when it is first asked for. Most never are."""

    def __init__(self, course: Course, texts: Strings) -> None:
        self._course, self._texts, self._read = course, texts, dict[int, Road]()
        self.marks: list[int] = course.stretches["marks"].tolist()
        self.climbs: list[int] = course.stretches["climb"].tolist()

    def __len__(self) -> int:
        return len(self.marks)

    def __getitem__(self, index: int) -> Road:
        if index not in self._read:
            self._read[index] = self._road(self._course.stretches, index)
        return self._read[index]

    def side_roads(self, index: int) -> Iterator[Road]:
        stretch = self._course.stretches[index]
        for side in range(stretch["first_side"], stretch["end_side"]):
            yield self._road(self._course.sides, side)

    def _road(self, roads: Array, index: int) -> Road:
        fields, texts = dict(zip(roads.dtype.names or (), roads.item(index), strict=True)), self._texts
        signs = f"{texts[fields['signposted']]}\n\n".split("\n")
        fields.update(
            name=shown_name(texts[fields["name"]]),
            ref=texts[fields["ref"]],
            road_class=texts[fields["road_class"]],
            signposted=signs[fields["is_against"]],
            exit_number="" if fields["is_against"] else signs[2],
        )
        return Road._make(map(fields.__getitem__, Road._fields))

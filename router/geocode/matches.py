"""The things on the map that a text may mean."""

from typing import NamedTuple

from router.core.geometry import E7
from router.core.place import Place, Precision
from router.geocode.records import Point
from router.geocode.spelling import words_of
from router.geocode.words import TYPES_AFTER_NAME, TYPES_BEFORE_NAME

NO_FEATURE = -1  # of a postcode


class Match(NamedTuple):
    point: Point
    setting: int
    feature: int
    label: str
    precision: Precision
    street: str
    note: str = ""
    qualifier: str = ""  # what told it from its namesakes
    missing_number: str = ""

    def place(self) -> Place:
        lat, lon = self.point
        label = self.label + self.qualifier
        return Place(
            lat / E7, lon / E7, label, self.precision, self.street, self.note, 0.0, self.missing_number
        )

    def noting(self, note: str) -> "Match":
        return self._replace(note=f"{self.note} {note}".strip())

    def is_same(self, other: "Match") -> bool:
        """A whole street is the same wherever on it the point lies."""
        is_whole = self.precision == "street" and self.label == self.street == other.label
        return self.point == other.point or (is_whole and self.feature == other.feature)


def address_label(street: str, number: str) -> str:
    """Put the number where the street's language has it."""
    words = words_of(street) or [""]
    number_first = words[-1] in TYPES_AFTER_NAME or words[0] in TYPES_BEFORE_NAME
    return (f"{number} {street}" if number_first else f"{street} {number}").strip()

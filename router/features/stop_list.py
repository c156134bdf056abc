"""The origins or the destinations of a call: the user's rows, and where each of them met the map."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, RouterError
from router.engine.stops import Stops
from router.output.result import checked_names
from router.output.table import Shapes, listed_shapes, point_shapes
from router.tables.arguments import Given

Role: TypeAlias = Literal["origin", "destination"]


class Problem(NamedTuple):
    """A stop that could not be placed: its `role`, its `position` in that list, and the `error`."""

    role: Role
    position: int
    error: RouterError

    def __str__(self) -> str:
        return f"{self.role} {self.position}: {self.error}"


@dataclass(frozen=True, eq=False)
class StopList:
    role: Role
    given: Given
    stops: Stops
    names: list[str] | None = None  # those that the user passed to `map` or `save`

    @property
    def problems(self) -> list[Problem]:
        return [Problem(self.role, *problem) for problem in sorted(self.stops.problems.items())]

    def titles(self) -> list[str]:
        """Return what to call each stop: the user's name for it, else its address, else its position."""
        if own := self.names or self.given.titles:
            return own
        noun = self.role.capitalize()
        return [place.label if place else f"{noun} {index}" for index, place in enumerate(self.stops.places)]

    def points(self) -> Array:
        """Return a (lat, lon) row for each stop, with NaN for one that could not be placed."""
        points = np.column_stack((self.stops.records["lat"], self.stops.records["lon"]))
        points[list(self.stops.problems)] = np.nan
        return points

    def shapes(self) -> Shapes:
        """Return each stop's point or, if the user's table gave a polygon for it, that polygon."""
        points = point_shapes(self.points())
        if not (sheet := self.given.sheet) or not sheet.polygons:
            return points
        pairs = zip(sheet.rows, points(slice(None)), strict=True)
        return listed_shapes([sheet.polygons.get(row.number, point) for row, point in pairs])

    def reasons(self) -> list[str | None]:
        """Return why each stop could not be placed, or None."""
        problems = self.stops.problems
        return [str(problems[row]) if row in problems else None for row in range(len(self.stops))]

    def labels_and_notes(self) -> tuple[list[str | None], list[str | None]]:
        """Return what each stop was taken to be, and its note. Either may be None."""
        return self.stops.labels_and_notes()


def named_lists(lists: tuple[StopList, StopList], names: Any) -> tuple[StopList, StopList]:
    """Return the origins and the destinations with the user's names. Either list of names may be None."""
    if not isinstance(names, tuple | list) or len(names) != 2:
        raise InputError("Give two lists of names: one for each origin, and one for each destination.")
    origins, destinations = (
        each if own is None else replace(each, names=checked_names(own, len(each.stops), f"{each.role}s"))
        for each, own in zip(lists, names, strict=True)
    )
    return origins, destinations

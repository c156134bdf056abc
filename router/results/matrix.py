"""Durations and distances from many stops to many others."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from router.core.arrays import Array
from router.core.errors import RouterError
from router.results.stops import Stops


class Problem(NamedTuple):
    """A stop that could not be placed."""

    role: Literal["origin", "destination"]
    position: int  # among the origins or the destinations
    error: RouterError

    def __str__(self) -> str:
        return f"{self.role} {self.position}: {self.error}"


@dataclass(frozen=True, eq=False)
class Matrix:
    """A row for each origin and a column for each destination, of the routes that `route` would give.

    A cell is inf where there is no route, and NaN where one of its stops is among the `problems`.
    """

    duration_s: Array
    distance_m: Array
    problems: list[Problem]
    origins: Stops
    destinations: Stops

    def __repr__(self) -> str:
        return f"<Matrix {len(self.origins):,} × {len(self.destinations):,}, {len(self.problems):,} problems>"

"""Durations and distances from many stops to many others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from router.core.arrays import Array
from router.core.errors import InputError, RouterError
from router.core.files import PathLike
from router.core.units import in_units
from router.engine.stops import Stops
from router.graph.network import Network
from router.output.saving import html_of, save_as

if TYPE_CHECKING:
    import folium

MAX_MAP_CELLS = 250_000


class Problem(NamedTuple):
    """A stop that could not be placed."""

    role: Literal["origin", "destination"]
    position: int  # among the origins or the destinations
    error: RouterError

    def __str__(self) -> str:
        return f"{self.role} {self.position}: {self.error}"


def problems_of(origins: Stops, destinations: Stops) -> list[Problem]:
    problems = [Problem("origin", *problem) for problem in sorted(origins.problems.items())]
    return problems + [Problem("destination", *problem) for problem in sorted(destinations.problems.items())]


@dataclass(frozen=True, eq=False)
class Matrix:
    """A row for each origin and a column for each destination, of the routes that `route` would give.

    A cell is inf where there is no route, and NaN where one of its stops is among the `problems`.

    Attributes:
        duration_s, distance_m: The two tables, from door to door.
        problems: The stops that could not be placed, with the reasons.
        origins, destinations: Where each stop met the road, or None.
        notes: The changes of a scenario.
    """

    duration_s: Array
    distance_m: Array
    problems: list[Problem]
    origins: Stops
    destinations: Stops
    notes: list[str]
    _network: Network

    def map(
        self,
        *,
        tiles: Any = None,
        names: tuple[Sequence[str], Sequence[str]] | None = None,
        reasons: tuple[Mapping[int, str], Mapping[int, str]] = ({}, {}),
        units: str | None = None,
    ) -> "folium.Map":
        """Return a map that colours the destinations by their time from the origin that is clicked.

        Args:
            tiles: A provider's name, a URL or a tile layer. Without it, the map needs no network.
            names: Your names for the origins, and for the destinations.
            reasons: Your words for why a stop failed, by position: the origins', and the destinations'.
            units: "metric" or "imperial"; by default, those of the country.

        Raises:
            InputError: There are over 250,000 cells, or not one name for each stop.
        """
        from router.features.matrix.page import matrix_map
        from router.output.result_page import check_room

        check_room(self.duration_s.size, MAX_MAP_CELLS, "cells")
        sides = {"origin": list(self.origins), "destination": list(self.destinations)}
        labels = names or [
            [stop.label if stop else f"Stop {index}" for index, stop in enumerate(side)]
            for side in sides.values()
        ]
        if tuple(len(side) for side in labels) != self.duration_s.shape:
            raise InputError("Give two lists of names: one for each origin, and one for each destination.")
        why = [
            {each.position: str(each.error) for each in self.problems if each.role == role} | dict(given)
            for role, given in zip(sides, reasons, strict=True)
        ]
        tables = self.duration_s, self.distance_m
        with in_units(units):
            stops = [list(self.origins), list(self.destinations)]  # their notes are worded in those units
            return matrix_map(stops, labels, why, tables, self.notes, self._network, tiles)

    def to_gdf(self) -> Any:
        """Return a GeoDataFrame with a row and a straight line for each pair, up to 4 million of them."""
        from router.features.matrix.frame import pairs_frame

        self._network.require_coordinates()
        return pairs_frame(self.origins, self.destinations, self.duration_s, self.distance_m, self.notes)

    def save(self, path: PathLike, **options: Any) -> None:
        """Write a .html map with the options of `map`, or `to_gdf()` as .gpkg or .parquet.

        Raises:
            InputError: The path has another ending, or `map` refuses.
        """
        save_as(path, {".html": lambda: html_of(self.map(**options))}, self.to_gdf)

    def __repr__(self) -> str:
        return f"<Matrix {len(self.origins):,} × {len(self.destinations):,}, {len(self.problems):,} problems>"


# What the command adds to say which stop is which. Parquet readers pass over names that begin with "_".
STOP_LISTS = ("_origins.csv", "_destinations.csv")


@dataclass(frozen=True, eq=False)
class StoredMatrix:
    """A folder of Parquet files with a row for each cell: origin, destination, duration_s and distance_m.

    The first two are positions among the given stops. The others are inf and NaN as in a `Matrix`.

    Attributes:
        folder: Where the files are. `pandas.read_parquet` reads it whole.
        problems: The stops that could not be placed, with the reasons.
        blocks: How many files it has.
        blocks_kept: How many of those an earlier run had written.
        notes: The changes of a scenario.
    """

    folder: Path
    problems: list[Problem]
    blocks: int
    blocks_kept: int
    notes: list[str]

    def __repr__(self) -> str:
        return f"<StoredMatrix in {self.folder}: {self.blocks:,} blocks, {len(self.problems):,} problems>"

"""Saving a result that is a table with a point or a line in each row."""

import csv
import io
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError
from router.core.files import PathLike
from router.output.formulas import defused
from router.output.geojson import feature_collection
from router.output.saving import geo_frame, html_of, save_as

if TYPE_CHECKING:
    import folium


class Rows(NamedTuple):
    """Row i has counts[i] of the (lat, lon) `points`: none, one for a point, or more for a line."""

    columns: dict[str, Any]  # each a list or an array
    points: Array
    counts: Array

    def cells(self) -> Iterator[list[Any]]:
        """Yield each row as plain values, with None for a number that is not finite."""
        lists = [column if isinstance(column, list) else column.tolist() for column in self.columns.values()]
        for row in zip(*lists, strict=True):
            yield [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in row]

    def shapes(self) -> Iterator[Array | None]:
        for start, count in zip(offsets(self.counts).tolist(), self.counts.tolist(), strict=False):
            yield self.points[start : start + count] if count else None

    def without(self, *names: str) -> "Rows":
        return self._replace(
            columns={name: cells for name, cells in self.columns.items() if name not in names}
        )

    def of_scenario(self, changes: Sequence[str]) -> "Rows":
        """Name the changes in every row, so that no copy of a row loses them."""
        added = {"scenario": ["; ".join(changes)] * len(self.counts)} if changes else {}
        return self._replace(columns=self.columns | added)

    def to_gdf(self) -> Any:
        import shapely

        shapes = np.full(len(self.counts), None, object)
        if self.counts.max(initial=0) > 1:
            owners = np.repeat(np.arange(len(shapes)), self.counts)
            shapely.linestrings(self.points[:, ::-1], indices=owners, out=shapes)
        else:
            shapes[self.counts > 0] = shapely.points(self.points[:, ::-1])
        return geo_frame(self.columns, shapes)

    def as_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.columns)
        writer.writerows(
            [defused(cell) if isinstance(cell, str) else cell for cell in row] for row in self.cells()
        )
        return text.getvalue()

    def as_geojson(self) -> str:
        properties = (dict(zip(self.columns, row, strict=True)) for row in self.cells())
        return "".join(feature_collection(zip(self.shapes(), properties, strict=True)))


class MappedRows(ABC):
    """A result that is saved as its `rows`, or drawn as its `map`."""

    @abstractmethod
    def rows(self) -> Rows: ...

    @abstractmethod
    def map(self) -> "folium.Map": ...

    def to_gdf(self) -> Any:
        """Return the `rows` as a GeoDataFrame."""
        return self.rows().to_gdf()

    def save(self, path: PathLike, **options: Any) -> None:
        """Write the `rows` as .csv, .geojson, .gpkg or .parquet, or a .html map with the options of `map`."""
        rows = partial(self.rows, **{name: options[name] for name in options.keys() & {"names"}})
        writers = {
            ".html": lambda: html_of(self.map(**options)),
            ".csv": lambda: rows().as_csv(),
            ".geojson": lambda: rows().as_geojson(),
        }
        save_as(path, writers, lambda: rows().to_gdf())


def checked_names(names: Iterable[Any], count: int, what: str) -> list[str]:
    """Return a user's own name for each of so many stops or trips."""
    listed = list(map(str, names))  # a pandas column would be indexed by its labels
    if isinstance(names, str) or len(listed) != count:
        raise InputError(f"Give a list with a name for each of the {count:,} {what}, not {len(listed):,}.")
    return listed

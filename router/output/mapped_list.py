"""What the results that are a short list, drawn on one map, have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from router.core.files import PathLike
from router.core.units import in_units
from router.output import geojson
from router.output.saving import features_frame, html_of, save_as

if TYPE_CHECKING:
    import folium

Item = TypeVar("Item")


class MappedList(Sequence[Item]):
    def __init__(self, items: list[Item]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Item: ...

    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...

    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        return self._items[index]

    @abstractmethod
    def map(self, *, tiles: Any = None, units: str | None = None) -> "folium.Map": ...

    @abstractmethod
    def _features(self) -> list[dict[str, Any]]: ...

    def to_gdf(self) -> Any:
        """Return a GeoDataFrame with a row for each item."""
        return features_frame(self._features())

    def save(self, path: PathLike, *, tiles: Any = None, units: str | None = None) -> None:
        """Write a .html map, with the options of `map`, or .geojson, .gpkg or .parquet."""
        writers = {
            ".html": lambda: html_of(self.map(tiles=tiles)),
            ".geojson": lambda: geojson.as_text(self.__geo_interface__),
        }
        with in_units(units):
            save_as(path, writers, self.to_gdf)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return geojson.collection(self._features())

    def _repr_html_(self) -> str:
        return str(self.map()._repr_html_())

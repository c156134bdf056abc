"""What every result can do: be a table, be a map, and be saved as either.

A new kind of result gives its `notes`, a `_table` and a `_page`. docs/architecture.md has an example.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias, TypeVar, overload

from router.core.errors import InputError
from router.core.files import PathLike
from router.core.language import in_language
from router.core.threads import collecting_seldom
from router.core.units import in_units
from router.output.geojson import crediting
from router.output.page import Page
from router.output.table import Table
from router.output.writers import ENDINGS, check_output, geojson_text, write_table, write_text

if TYPE_CHECKING:
    import folium

    Map: TypeAlias = folium.Map
else:
    Map = Any  # so that annotations resolve without loading folium, which is slow

Units: TypeAlias = Literal["metric", "imperial"]
Item = TypeVar("Item")


class Result(ABC):
    """The answer to any question. It shows as a map in a notebook, and it can be pickled.

    Attributes:
        notes: What its reader should know. Each is a string that also has a `kind`.
    """

    _endings: ClassVar[Sequence[str]] = ENDINGS  # a result with more writes them in its own `_write`

    @abstractmethod
    def _table(self) -> Table:
        """Return the rows that `to_frame`, `to_gdf` and `save` give."""

    @abstractmethod
    def _page(self) -> Page:
        """Return what `map` draws."""

    def _inputs(self) -> Iterable[object]:
        """Return the files that the result was read from, which `save` must not replace."""
        return ()

    def _reworded(self) -> Self:
        """Return the result with any text that it has kept worded afresh, in the units now asked for."""
        return self

    def _named(self, names: Any) -> Self:
        """Return a copy whose stops or trips have the user's names."""
        raise InputError(f"{type(self).__name__} has no stops or trips to name. Leave out names.")

    def _write(self, path: Path, tiles: Any) -> None:
        """Write a file whose name has passed its checks."""
        if path.suffix.lower() == ".html":
            with collecting_seldom():
                from router.output.folium_map import draw, html_of

            write_text(html_of(draw(self._page(), tiles)), path)
        else:
            write_table(self._table(), path)

    def _presented(self, names: Any, unknown: Iterable[str]) -> Self:
        """Return the result as the options of `map` and `save` ask for it."""
        for option in unknown:
            raise InputError(
                f"There is no option {option!r}. The options are tiles, units, language and names."
            )
        result = self._reworded()
        return result if names is None else result._named(names)

    def to_frame(self) -> Any:
        """Return its rows as a pandas DataFrame. They are those that `save` writes."""
        return self._table().to_frame()

    def to_gdf(self) -> Any:
        """Return its rows with their shapes, as a GeoDataFrame."""
        return self._table().to_gdf()

    def map(
        self,
        *,
        tiles: Any = None,
        units: Units | None = None,
        language: str | None = None,
        names: Any = None,
        **unknown: Any,
    ) -> Map:
        """Return a folium map.

        Args:
            tiles: A background: a provider's name, a URL or a tile layer. Without it, the map needs no
                network.
            units: How distances are worded. By default, as in the map's country.
            language: That of any directions: "en", "de", "fr", "es", "it" or "pt".
            names: Your name for each stop of a tour, or for each of many trips. A matrix or an access takes
                a pair: the origins' names and the destinations', either of which may be None.
            unknown: Any other option is an InputError.
        """
        from router.output.folium_map import draw

        with in_units(units), in_language(language):
            return draw(self._presented(names, unknown)._page(), tiles)

    def save(
        self,
        path: PathLike,
        *,
        tiles: Any = None,
        units: Units | None = None,
        language: str | None = None,
        names: Any = None,
        **unknown: Any,
    ) -> None:
        """Write a file, whole or not at all, in the format that its ending names.

        Args:
            path: A .html map, or the rows as .csv, .xlsx, .parquet, .geoparquet, .geojson or .gpkg. What is
                travelled also saves as .gpx.
            tiles, units, language, names, unknown: As in `map`.

        Raises:
            InputError: The file cannot be written, is one of the inputs, or would pass its format's limit.
            MissingExtraError: The format needs a library that is not installed.
        """
        with in_units(units), in_language(language), crediting(getattr(self, "notes", ())):
            result = self._presented(names, unknown)
            result._write(check_output(path, self._inputs(), self._endings), tiles)

    def _repr_html_(self) -> str | None:
        """Show the map in a notebook. A result that is too large for one shows as text."""
        try:
            return str(self.map()._repr_html_())
        except InputError:
            return None


class ListResult(Result, Sequence[Item]):
    """A result that is also a short list, such as of routes or areas."""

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

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return dict(json.loads("".join(geojson_text(self._table()))))


def checked_names(names: Any, count: int, what: str) -> list[str]:
    """Return the user's own name for each of so many stops or trips."""
    is_list = isinstance(names, Iterable) and not isinstance(names, str)
    listed = [str(name) for name in names] if is_list else [names]
    if not is_list or len(listed) != count:
        raise InputError(f"Give a list with a name for each of the {count:,} {what}, not {len(listed):,}.")
    return listed

"""A route through stops in their best order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from router.core.files import PathLike
from router.core.place import Stop
from router.core.units import in_units
from router.engine.trip import Trip
from router.output.rows import checked_names
from router.route.result import Route

if TYPE_CHECKING:
    import folium


class Tour(Route):
    """A route whose `stops` are in the order of the visit. A round trip lists its first stop twice.

    Attributes:
        order: The positions of the given stops, each once, in the order of the visit.
    """

    def __init__(self, trip: Trip, order: Sequence[int]) -> None:
        super().__init__(trip)
        self.order = list(order)

    def as_dict(self) -> dict[str, Any]:
        """Return the route as data that JSON can hold, with its `order`."""
        return {"order": self.order, **super().as_dict()}

    def named_stops(self, names: Sequence[str] | None) -> list[Stop]:
        """Return `stops` with your names before their labels. `names` is in the order that you gave them."""
        return [
            stop if stop.label.startswith(name) else replace(stop, label=f"{name}: {stop.label}")
            for name, stop in zip(self._visited(names), self.stops, strict=True)
        ]

    def map(
        self,
        onto: "folium.Map | None" = None,
        *,
        tiles: Any = None,
        names: Sequence[str] | None = None,
        units: str | None = None,
    ) -> "folium.Map":
        """Return a map with the stops numbered as they are visited, or add the tour to a map of your own.

        Args:
            onto: A folium map to draw on, and to return.
            tiles: A provider's name, a URL or a tile layer. Without it, the map needs no network.
            names: Your name for each stop, in the order that you gave them.
            units: "metric" or "imperial"; by default, those of the country.

        Raises:
            InputError: There is not one name for each stop.
        """
        from router.features.tours.page import tour_map

        with in_units(units):
            pairs = zip(self._visited(names), self._reworded().stops, strict=True)
            named = self._with([replace(stop, label=name) for name, stop in pairs])
            addresses = [stop.label for stop in self.stops]
            return tour_map(named, addresses, len(self.order), onto, tiles)

    def save(
        self,
        path: PathLike,
        *,
        tiles: Any = None,
        names: Sequence[str] | None = None,
        units: str | None = None,
    ) -> None:
        """Write a .html map, .geojson or .gpx, with the options of `map`.

        Raises:
            InputError: The path has another ending, or there is not one name for each stop.
        """
        with in_units(units):
            self._with(self._reworded().named_stops(names))._save(
                path, lambda: self.map(tiles=tiles, names=names)
            )

    def _visited(self, names: Sequence[str] | None) -> list[str]:
        """Return a name for each of `stops`: the user's, else its label."""
        if names is None:
            return [stop.label for stop in self.stops]
        given = checked_names(names, count := len(self.order), "stops")
        return [given[self.order[index % count]] or stop.label for index, stop in enumerate(self.stops)]

    def _with(self, stops: list[Stop]) -> Route:
        route = Route(self._trip)
        route.stops = stops
        return route

    def __repr__(self) -> str:
        return super().__repr__().replace("<Route", f"<Tour of {len(self.order)} stops,", 1)

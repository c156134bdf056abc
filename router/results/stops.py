"""Stops as users see them."""

from collections.abc import Sequence
from typing import overload

from router.core.arrays import Array, Record
from router.core.place import Place, Stop
from router.graph.streets import Streets
from router.search.graph import NONE


def describe_stop(streets: Streets, stop: Record, place: Place | None) -> Stop:
    fields = ("lat", "lon", "snap_m", "road_lat", "road_lon")
    lat, lon, snap_m, road_lat, road_lon = (float(stop[field]) for field in fields)
    if place:
        return Stop(place.label, lat, lon, snap_m, road_lat, road_lon, place.precision, place.note)
    names = (streets.text(stop["edge"], field) for field in ("name", "ref"))
    return Stop(next(filter(None, names), f"{lat:.5f}, {lon:.5f}"), lat, lon, snap_m, road_lat, road_lon)


class Stops(Sequence[Stop | None]):
    """Many stops, each described when it is asked for. One that could not be placed is None."""

    def __init__(self, streets: Streets, stops: Array, places: Sequence[Place | None]) -> None:
        self._streets, self._stops, self._places = streets, stops, places

    def __len__(self) -> int:
        return len(self._stops)

    @overload
    def __getitem__(self, index: int) -> Stop | None: ...
    @overload
    def __getitem__(self, index: slice) -> "Stops": ...
    def __getitem__(self, index: int | slice) -> "Stop | Stops | None":
        if isinstance(index, slice):
            return Stops(self._streets, self._stops[index], self._places[index])
        stop = self._stops[index]
        return None if stop["edge"] == NONE else describe_stop(self._streets, stop, self._places[index])

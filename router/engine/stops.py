"""Stops as users see them."""

from collections.abc import Sequence
from typing import overload

from router.core.arrays import Array, Record
from router.core.place import Place, Stop
from router.core.units import format_distance
from router.engine.doors import FAR_M
from router.graph.streets import Streets
from router.search.graph import NONE


def describe_stop(streets: Streets, stop: Record, place: Place | None) -> Stop:
    fields = ("lat", "lon", "snap_m", "road_lat", "road_lon")
    lat, lon, snap_m, road_lat, road_lon = (float(stop[field]) for field in fields)
    far = f"It is {format_distance(snap_m)} from the street." if snap_m > FAR_M else ""
    if place:
        note = f"{place.note} {far}".strip()
        return Stop(place.label, lat, lon, snap_m, road_lat, road_lon, place.precision, note)
    # A point that is far from its street is not on it, and does not take its name.
    names = (streets.text(stop["edge"], field) for field in ("name", "ref") if not far)
    label = next(filter(None, names), f"{lat:.5f}, {lon:.5f}")
    return Stop(label, lat, lon, snap_m, road_lat, road_lon, None, far)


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

"""Stops that have been placed on a map.

Kernels see each as a STOP record, and users as a `Stop`. `Stops` holds the one and hands out the other.
"""

from collections.abc import Sequence
from typing import overload

from router.core.arrays import Array
from router.core.errors import RouterError
from router.core.place import Place, Stop
from router.core.units import format_distance
from router.engine.doors import FAR_M
from router.graph.network import Network
from router.profiles.countries import units_at
from router.search.graph import NONE


class Stops(Sequence[Stop | None]):
    """Many stops, each described when it is asked for. One that could not be placed is None.

    Attributes:
        records: A STOP for each.
        places: For each, what its address was found as; None for one that was given as a point.
        problems: Why stops could not be placed, by their positions.
    """

    def __init__(
        self,
        network: Network,
        records: Array,
        places: Sequence[Place | None] | None = None,
        problems: dict[int, RouterError] | None = None,
    ) -> None:
        self.network = network
        self.records = records
        self.places = [None] * len(records) if places is None else places
        self.problems = problems or {}

    def __len__(self) -> int:
        return len(self.records)

    @overload
    def __getitem__(self, index: int) -> Stop | None: ...
    @overload
    def __getitem__(self, index: slice) -> "Stops": ...
    def __getitem__(self, index: int | slice) -> "Stop | Stops | None":
        if isinstance(index, slice):
            return Stops(self.network, self.records[index], self.places[index])
        return None if self.records["edge"][index] == NONE else self.described(index)

    def take(self, positions: Sequence[int]) -> "Stops":
        """Return copies of these stops, in this order."""
        return Stops(self.network, self.records.take(positions), [self.places[each] for each in positions])

    def name(self, index: int) -> str:
        """Return how a message names a stop, placed or not."""
        if place := self.places[index]:
            return repr(place.label)
        return "({}, {})".format(*(round(float(self.records[axis][index]), 7) for axis in ("lat", "lon")))

    def described(self, index: int) -> Stop:
        """Return a stop that has been placed."""
        self.network.require_unchanged()
        record = self.records[index]
        place = self.places[index]
        where = {name: float(record[name]) for name in ("lat", "lon", "snap_m", "road_lat", "road_lon")}
        far = ""
        if where["snap_m"] > FAR_M:
            distance = format_distance(where["snap_m"], units_at(where["lat"], where["lon"]))
            far = f"It is {distance} from the street."
        if place:
            note = f"{place.note} {far}".strip()
            return Stop(place.label, **where, precision=place.precision, note=note, doubt_m=place.doubt_m)
        # A point that is far from its street is not on it, and does not take its name.
        names = (self.network.streets.text(record["edge"], field) for field in ("name", "ref") if not far)
        label = next(filter(None, names), f"{where['lat']:.5f}, {where['lon']:.5f}")
        label = " / ".join(map(str.strip, label.split(";")))
        return Stop(label, **where, precision=None, note=far)

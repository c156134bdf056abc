"""A fleet's plan."""

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from router.core.files import PathLike, refuse_overwriting
from router.core.place import Stop
from router.core.units import format_distance, format_duration, in_units
from router.features.fleet.problem import Work
from router.features.fleet.travel_times import Roads
from router.features.fleet.vehicle_route import Duty
from router.output.saving import features_frame
from router.profiles.countries import units_at

if TYPE_CHECKING:
    import folium


class Visit(NamedTuple):
    """When a vehicle reaches an order, starts to serve it and leaves, in seconds from midnight."""

    vehicle: Hashable
    order: Hashable
    arrive_s: float
    start_s: float
    leave_s: float


class Plan:
    """Which vehicle serves which orders, and when. Orders and vehicles are known by their ids.

    Attributes:
        visits: A `Visit` for each order that is served, vehicle by vehicle, in driving order.
        routes: The `Route` of each vehicle that is used. The times of `visits` are those of its legs.
        unassigned: Why each other order is not served.
        distance_m, duration_s: How far and how long all vehicles drive, without waiting or service.
        notes: The traffic that is assumed, and how the tables were read.
    """

    def __init__(
        self,
        work: Work,
        duties: Mapping[int, Duty],
        reasons: Mapping[int, str],
        roads: Sequence[Roads],
        notes: Sequence[str],
    ) -> None:
        self.work = work
        self.duties = duties
        self.reasons = reasons
        self.network = roads[0].engine.network
        self._stops = [each.stops for each in dict.fromkeys(roads)]
        self.visits = [
            Visit(work.vehicles[vehicle].id, work.orders[order].id, *map(float, times))
            for vehicle, duty in duties.items()
            for order, *times in zip(duty.orders, *duty.schedule[:3], strict=False)
        ]
        self.routes = {work.vehicles[vehicle].id: duty.route for vehicle, duty in duties.items()}
        self.unassigned = {work.orders[order].id: reason for order, reason in reasons.items()}
        self.distance_m = sum(route.distance_m for route in self.routes.values())
        self.duration_s = sum(route.duration_s for route in self.routes.values())
        day = f"{work.day.date:%A %Y-%m-%d}" if work.day.is_named else "a weekday"
        timed = any(each.is_timed for each in roads)
        self.traffic_notes = [f"Times are for the typical traffic of each hour on {day}."] * timed
        of_maps = dict.fromkeys(note for each in roads for note in each.engine.network.notes)
        self.notes = [*notes, *self.traffic_notes, *of_maps, *work.notes]

    @property
    def units(self) -> str:
        return units_at(*self.network.streets.coordinates(slice(1))[0])

    @property
    def summary(self) -> str:
        """The plan in one line."""
        driving = f"{format_distance(self.distance_m, self.units)}, {format_duration(self.duration_s)}"
        return (
            f"{len(self.visits):,} of {len(self.work.orders):,} orders on {len(self.routes):,} of "
            f"{len(self.work.vehicles):,} vehicles: {driving} of driving"
        )

    def stop_of(self, order: int) -> Stop | None:
        """Return where the order at this position is, if it could be placed."""
        return next(filter(None, (stops[order] for stops in self._stops)), None)

    def as_dict(self) -> dict[str, Any]:
        """Return the plan as data that JSON can hold, as `--json` prints it."""
        from router.features.fleet.rows import vehicle_totals

        return {
            "distance_m": self.distance_m,
            "duration_s": self.duration_s,
            "vehicles": [vehicle_totals(self, vehicle) for vehicle in self.duties],
            "visits": [visit._asdict() for visit in self.visits],
            "unassigned": [{"order": order, "reason": reason} for order, reason in self.unassigned.items()],
            "notes": self.notes,
        }

    def to_gdf(self) -> Any:
        """Return a GeoDataFrame with a point for each order, served or not, and your own columns."""
        from router.features.fleet.rows import order_features

        frame = features_frame(order_features(self))
        for name in frame.columns[frame.dtypes == "object"]:  # no file format holds numbers among texts
            frame[name] = frame[name].map(str, na_action="ignore")
        return frame

    def map(self, vehicle: Hashable = None, *, tiles: Any = None, units: str | None = None) -> "folium.Map":
        """Return the overview, or the page for the driver of the vehicle with this id.

        Raises:
            InputError: No such vehicle has a route.
        """
        from router.features.fleet.pages import driver_page, overview

        with in_units(units):
            return overview(self, tiles) if vehicle is None else driver_page(self, vehicle, tiles)

    def save(self, path: PathLike, *, tiles: Any = None, units: str | None = None) -> None:
        """Write a folder with the overview, the workbook, and each driver's page and GPX file.

        A name with an ending gives one file: .html, .xlsx, .geojson, or `to_gdf()` as .gpkg or .parquet.
        """
        from router.features.fleet.files import save_file, save_folder

        is_folder = os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir() or not Path(path).suffix
        inputs = [self.work.order_sheet.table.source, self.work.vehicle_sheet.table.source]
        with in_units(units):
            if is_folder:
                save_folder(self, path, inputs, tiles)
            else:
                refuse_overwriting(path, inputs)
                save_file(self, path, tiles)

    def _repr_html_(self) -> str:
        return str(self.map()._repr_html_())

    def __repr__(self) -> str:
        return f"<Plan {self.summary}>"

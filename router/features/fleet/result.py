"""A fleet's plan, and the files that it is saved as."""

import os
import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.core.files import PathLike, refuse_overwriting, replacing
from router.core.language import in_language
from router.core.progress import Progress
from router.core.units import in_units
from router.features.fleet.pages import Pages
from router.features.fleet.rules import VisitKind
from router.features.fleet.solution import (
    Solution,
    gpx_of,
    order_table,
    workbook_tables,
)
from router.output.geojson import crediting
from router.output.page import Page
from router.output.result import Map, Result, Units
from router.output.spreadsheets import write_xlsx
from router.output.table import Table
from router.output.writers import TRAVELLED_ENDINGS, check_output, replacing_files, write_table, write_text

# The files of a plan's folder.
OVERVIEW = "overview.html"
WORKBOOK = "plan.xlsx"
DRIVER_PREFIX = "driver-"
OUR_GPX_MARK = b'creator="street-router"'


class Visit(NamedTuple):
    """When a vehicle reaches a stop, starts its work there and ends it, in seconds from midnight.

    Its `kind` is "delivery", "pickup", "reload" or "break". The last two have no `order`. A break is taken at
    the stop before it, and every other visit ends one leg of the vehicle's route.
    """

    vehicle: Hashable
    order: Hashable
    arrive_s: float
    start_s: float
    leave_s: float
    kind: VisitKind


class Plan(Result):
    """Which vehicle serves which orders, and when. Orders and vehicles are known by their ids.

    Its rows are the orders, served or not, with your own columns.

    Attributes:
        visits: A `Visit` for each delivery, pickup, reload and break, vehicle by vehicle, in driving order.
        routes: The `Route` of each vehicle that is used. The times of `visits` are those of its legs.
        unassigned: Why each other order is not served.
        distance_m, duration_s: How far and how long all vehicles drive, without waiting or service.
        notes: The traffic that is assumed, and how the tables were read.
    """

    _endings = TRAVELLED_ENDINGS

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        orders = solution.order_sheet.orders
        vehicles = solution.vehicle_sheet.vehicles
        self._vehicle_with_id = {vehicles[vehicle].id: vehicle for vehicle in solution.assignment}
        self.visits = [Visit(*(row[name] for name in Visit._fields)) for _, row in solution.visits()]
        self.routes = {vehicles[vehicle].id: driven.route for vehicle, driven in solution.assignment.items()}
        self.unassigned = {orders[order].id: reason for order, reason in solution.reasons.items()}
        self.distance_m = solution.distance_m
        self.duration_s = solution.duration_s
        self.notes = solution.notes

    @property
    def units(self) -> str:
        """How its distances are worded, "metric" or "imperial": by default, as in the map's country."""
        return self._solution.units

    @property
    def summary(self) -> str:
        """The plan in one line."""
        return self._solution.summary

    def as_dict(self) -> dict[str, Any]:
        """Return the plan as data that JSON can hold, as `--json` prints it."""
        return {
            "distance_m": self.distance_m,
            "duration_s": self.duration_s,
            "vehicles": [self._solution.totals(vehicle) for vehicle in self._solution.assignment],
            "visits": [visit._asdict() for visit in self.visits],
            "unassigned": [{"order": order, "reason": reason} for order, reason in self.unassigned.items()],
            "notes": self.notes,
        }

    def map(
        self,
        vehicle: Hashable = None,
        *,
        tiles: Any = None,
        units: Units | None = None,
        language: str | None = None,
        names: Any = None,
        **unknown: Any,
    ) -> Map:
        """Return the overview, or the page for the driver of the vehicle with this id.

        Raises:
            InputError: No such vehicle has a route.
        """
        from router.output.folium_map import draw

        if vehicle is None:
            return super().map(tiles=tiles, units=units, language=language, names=names, **unknown)
        if vehicle not in self.routes:
            raise InputError(
                f"The plan has no route for {vehicle!r:.40}, only for {list(self.routes)!s:.200}."
            )
        with in_units(units), in_language(language):
            solution = self._presented(names, unknown)._solution
            return draw(Pages(solution).driver(self._vehicle_with_id[vehicle]), tiles)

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
        """Write a folder with the overview, the workbook, and each driver's page and GPX file.

        An earlier plan in that folder is replaced whole or not at all. A name with an ending gives one file,
        as for any result: .xlsx is the workbook, and .geojson has the routes as well as the orders.
        """
        with in_units(units), in_language(language), crediting(self.notes):
            plan = self._presented(names, unknown)
            target = check_plan_output(path, self._inputs())
            if _names_folder(path):
                plan._write_folder(target, tiles)
            else:
                plan._write(target, tiles)

    def _table(self) -> Table:
        return order_table(self._solution)

    def _page(self) -> Page:
        return Pages(self._solution).overview()

    def _inputs(self) -> Iterable[object]:
        return self._solution.order_sheet.sheet.source, self._solution.vehicle_sheet.sheet.source

    def _write(self, path: Path, tiles: Any) -> None:
        ending = path.suffix.lower()
        if ending == ".xlsx":
            with replacing(path) as draft:
                write_xlsx(workbook_tables(self._solution), draft)
        elif ending == ".geojson":
            write_table(order_table(self._solution, with_routes=True), path)
        elif ending == ".gpx":
            write_text(gpx_of(self._solution, self._solution.assignment, "Plan"), path)
        else:
            super()._write(path, tiles)

    def _write_folder(self, folder: Path, tiles: Any) -> None:
        from router.output.folium_map import draw, html_of

        # An earlier plan's files all go, or they would send out a driver whom this plan leaves idle.
        with (
            replacing_files(folder, _is_drivers_file) as drafts,
            Progress("Writing", len(self.routes)) as progress,
        ):
            self._write(drafts / WORKBOOK, tiles)
            pages = Pages(self._solution)
            write_text(html_of(draw(pages.overview(), tiles)), drafts / OVERVIEW)
            for vehicle_id, stem in _file_stems(self.routes).items():
                vehicle = self._vehicle_with_id[vehicle_id]
                write_text(html_of(draw(pages.driver(vehicle), tiles)), drafts / f"{stem}.html")
                write_text(gpx_of(self._solution, [vehicle], f"Vehicle {vehicle_id}"), drafts / f"{stem}.gpx")
                progress.advance()

    def __repr__(self) -> str:
        return f"<Plan {self.summary}>"


def check_plan_output(path: PathLike, inputs: Iterable[object]) -> Path:
    """Refuse a file or a folder that a plan cannot be saved as. The command asks before any long work."""
    if not _names_folder(path):
        return check_output(path, inputs, TRAVELLED_ENDINGS)
    folder = Path(path).expanduser()
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise InputError(f"Cannot write a plan into {path}: {nearest} is a file. Name a folder.")
    refuse_overwriting(folder / WORKBOOK, inputs)
    return folder


def _names_folder(path: PathLike) -> bool:
    return (
        os.fspath(path).endswith(("/", os.sep)) or Path(path).expanduser().is_dir() or not Path(path).suffix
    )


def _is_drivers_file(path: Path) -> bool:
    """Tell whether a file is the page or the GPX of a driver in some plan, and not the user's own."""
    if not path.name.startswith(DRIVER_PREFIX) or path.suffix not in (".html", ".gpx"):
        return False
    gpx = path.with_suffix(".gpx")
    return gpx.is_file() and OUR_GPX_MARK in gpx.read_bytes()[:200]


def _file_stems(ids: Iterable[Hashable]) -> dict[Hashable, str]:
    """Return a file name for each id that is safe on any system, including those that ignore letter case."""
    stems = {}
    taken: set[str] = set()
    for vehicle_id in ids:
        stem = DRIVER_PREFIX + re.sub(r"\W+", "-", str(vehicle_id)).strip("-")[:50]
        while stem.casefold() in taken:
            stem += f"-{len(taken) + 1}"
        taken.add(stem.casefold())
        stems[vehicle_id] = stem
    return stems

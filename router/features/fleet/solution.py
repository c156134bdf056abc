"""The routes that were found, and how they are shown: as tables, as pages and as GPX."""

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from router.core.notes import Note
from router.core.place import Stop
from router.core.times import DAY_S
from router.core.units import format_distance, format_duration
from router.engine.stops import Stops
from router.features.fleet.dispatch import Assignment
from router.features.fleet.problem import Demands, clock_text, window_text
from router.features.fleet.tables import OrderSheet, VehicleSheet
from router.graph.network import Network
from router.output.backdrop import backdrop
from router.output.lines import marker_points
from router.output.page import LIST_ASSETS, TRAVEL, Page, stop_points
from router.output.table import Table, columns_of, lines_of, listed_shapes, point_shapes
from router.profiles.countries import units_at
from router.route.result import ROUND_PX, route_data, step_data, tracks_gpx
from router.tables.cells import is_blank, text_of
from router.tables.stops import stop_parts

FLEET_ASSETS = (*LIST_ASSETS, "fleet.css", "fleet.js")
MIN_REPORTED_WAIT_S = 60
VISIT_COLUMNS = (
    "vehicle", "stop", "order", "arrive_s", "start_s", "leave_s", "distance_m", "duration_s", "found_as",
    "place_note",
)  # fmt: skip
CLOCK_COLUMNS = ("arrive_s", "start_s", "leave_s", "depart_s", "finish_s")  # in seconds from midnight


@dataclass(frozen=True)
class Solution:
    """All that a plan is made from. It holds no engine or calendar, so that it can be pickled."""

    order_sheet: OrderSheet
    vehicle_sheet: VehicleSheet
    demands: Demands
    assignment: Assignment
    reasons: dict[int, str]  # why each other order is not served
    placed: Sequence[Stops]  # the sites, once for each profile
    network: Network  # the one that pages draw
    date: datetime.date | None  # None if no time names a day
    notes: list[Note]

    @property
    def units(self) -> str:
        return units_at(*self.network.streets.coordinates(slice(1))[0])

    @property
    def distance_m(self) -> float:
        return sum(driven.route.distance_m for driven in self.assignment.values())

    @property
    def duration_s(self) -> float:
        return sum(driven.route.duration_s for driven in self.assignment.values())

    @property
    def orders_summary(self) -> str:
        count = len(self.order_sheet.orders)
        return f"{count - len(self.reasons):,} of {count:,} orders"

    @property
    def vehicles_summary(self) -> str:
        driving = f"{format_distance(self.distance_m, self.units)}, {format_duration(self.duration_s)}"
        return (
            f"{len(self.assignment):,} of {len(self.vehicle_sheet.vehicles):,} vehicles: {driving} of driving"
        )

    @property
    def summary(self) -> str:
        return f"{self.orders_summary} on {self.vehicles_summary}"

    def stop_of(self, order: int) -> Stop | None:
        """Return where an order is, if any profile could place it."""
        return next(filter(None, (stops[order] for stops in self.placed)), None)

    def totals(self, vehicle: int) -> dict[str, Any]:
        """Return the figures of a vehicle that has a route."""
        driven = self.assignment[vehicle]
        capacity = float(self.demands.capacities[vehicle])
        return {
            "vehicle": self.vehicle_sheet.vehicles[vehicle].id,
            "profile": driven.route.profile,
            "orders": len(driven.orders),
            "load": round(float(self.demands.sizes[list(driven.orders)].sum()), 6),
            "capacity": capacity if math.isfinite(capacity) else None,
            "depart_s": float(self.demands.shifts_s[vehicle, 0]),
            "finish_s": float(driven.times.arrive_s[-1]),
            "distance_m": driven.route.distance_m,
            "duration_s": driven.route.duration_s,
            "waiting_s": round(float(driven.times.waits_s.sum()), 3),
        }

    def visits(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each order that is served, in driving order, with its VISIT_COLUMNS."""
        for vehicle, driven in self.assignment.items():
            lengths_cm = driven.route._trip.legs["length_cm"]
            for index, order in enumerate(driven.orders):
                stop = driven.route.stops[index + 1]
                row = {
                    "vehicle": self.vehicle_sheet.vehicles[vehicle].id,
                    "stop": index + 1,
                    "order": self.order_sheet.orders[order].id,
                    "arrive_s": float(driven.times.arrive_s[index]),
                    "start_s": float(driven.times.start_s[index]),
                    "leave_s": float(driven.times.leave_s[index]),
                    "distance_m": int(lengths_cm[index]) / 100,
                    "duration_s": float(driven.legs_s[index]),
                    "found_as": stop.label,
                    "place_note": stop.note,
                }
                yield order, row

    def title(self, subject: str) -> str:
        return f"{subject}, {self.date:%A %Y-%m-%d}" if self.date else subject


# Tables


def order_table(solution: Solution, with_routes: bool = False) -> Table:
    """Return a row with a point for each order: those that are served, in driving order, and then the rest.

    `with_routes` puts a row with a line for each vehicle before them.
    """
    rows_by_order = dict(solution.visits())
    for order, reason in solution.reasons.items():
        rows_by_order[order] = {"order": solution.order_sheet.orders[order].id, "problem": reason}
    stops = map(solution.stop_of, rows_by_order)
    points = np.array([(stop.lat, stop.lon) if stop else (np.nan, np.nan) for stop in stops])
    shapes = point_shapes(points)
    rows = list(rows_by_order.values())
    positions = list(rows_by_order)
    if with_routes and solution.assignment:
        lines = [driven.route.coordinates for driven in solution.assignment.values()]
        route_shapes = lines_of(np.vstack(lines), np.array([len(line) for line in lines]))
        shapes = listed_shapes([*route_shapes, *shapes(slice(None))])
        rows = [*map(solution.totals, solution.assignment), *rows]
        positions = [-1] * len(lines) + positions
    table = _table_of(rows, [*VISIT_COLUMNS, "problem"])
    table = replace(table, shapes=shapes).with_scenario(solution.network.info.scenario.changes)
    return table.with_user_columns(solution.order_sheet.sheet, np.array(positions), first=False)


def workbook_tables(solution: Solution) -> dict[str, Table]:
    """Return the worksheets for a dispatcher, by name."""
    orders = solution.order_sheet
    vehicles = solution.vehicle_sheet
    visits = {order: _for_reading(row) for order, row in solution.visits()}
    unassigned = [
        {"order": orders.orders[order].id, "row": orders.sheet.rows[order].number, "reason": reason}
        for order, reason in solution.reasons.items()
    ]
    totals = [
        _for_reading(solution.totals(index))
        if index in solution.assignment
        else {"vehicle": each.id, "orders": 0}
        for index, each in enumerate(vehicles.vehicles)
    ]
    return {
        "Visits": _table_of(list(visits.values()), ["vehicle", "stop", "order"]).with_user_columns(
            orders.sheet, np.array(list(visits), int), first=False
        ),
        "Unassigned": _table_of(unassigned, ["order", "row", "reason"]).with_user_columns(
            orders.sheet, np.array(list(solution.reasons), int), first=False
        ),
        "Vehicles": _table_of(totals, ["vehicle"]).with_user_columns(vehicles.sheet, first=False),
        "Notes": Table({"note": [solution.summary, *map(str, solution.notes)]}),
    }


def _table_of(rows: Sequence[dict[str, Any]], first_columns: Sequence[str]) -> Table:
    """Return a table that begins with these columns, even if no row has them."""
    return Table({**{name: [None] * len(rows) for name in first_columns}, **columns_of(rows)})


def _for_reading(row: dict[str, Any]) -> dict[str, Any]:
    """Turn seconds from midnight into times, other seconds into minutes, and metres into kilometres."""
    readable: dict[str, Any] = {}
    for name, value in row.items():
        if name in CLOCK_COLUMNS:
            since_midnight = datetime.timedelta(seconds=int(value))
            time_of_day = (datetime.datetime.min + since_midnight).time() if 0 <= value < DAY_S else None
            readable[name.removesuffix("_s")] = time_of_day or since_midnight
        elif name == "duration_s":
            readable["driving_min"] = round(value / 60, 1)
        elif name == "waiting_s":
            readable["waiting_min"] = round(value / 60, 1)
        elif name == "distance_m":
            readable["distance_km"] = round(value / 1000, 2)
        else:
            readable[name] = value
    return readable


# GPX


def gpx_of(solution: Solution, vehicles: Iterable[int], subject: str) -> str:
    """Return a track for each of these vehicles, with waypoints that name its orders and their times."""
    tracks = []
    waypoints = []
    for vehicle in vehicles:
        driven = solution.assignment[vehicle]
        route = driven.route._reworded()
        tracks.append((f"Vehicle {solution.vehicle_sheet.vehicles[vehicle].id}", route))
        stops = list(route.stops)
        for index, order in enumerate(driven.orders):
            stop = stops[index + 1]
            label = f"{index + 1}. {solution.order_sheet.orders[order].title}: {stop.label}"
            note = f"At {clock_text(driven.times.start_s[index])}. {stop.note}".strip()
            stops[index + 1] = replace(stop, label=label, note=note)
        waypoints += stops
    return tracks_gpx(solution.title(subject), tracks, waypoints)


# Pages


def overview_page(solution: Solution) -> Page:
    """Return the dispatcher's page, with every route and the orders that are not served."""
    routes = [driven.route for driven in solution.assignment.values()]
    unserved = {order: solution.stop_of(order) for order in solution.reasons}
    stops = [*(stop for route in routes for stop in route.stops), *filter(None, unserved.values())]
    points = stop_points(stops, solution.network)
    unassigned = [
        {
            "name": solution.order_sheet.orders[order].title,
            "problem": solution.reasons[order],
            "at": stop and marker_points(np.array([(stop.lat, stop.lon)]), points[0, 1])[0],
        }
        for order, stop in unserved.items()
    ]
    vehicles = solution.vehicle_sheet.vehicles
    idle = [str(vehicle.id) for index, vehicle in enumerate(vehicles) if index not in solution.assignment]
    idle_notes = [f"Not needed: {', '.join(idle)}."] if idle else []
    line = np.vstack([route.coordinates for route in routes] or [points[:1], points[:1]])
    data = {
        "heading": solution.orders_summary,
        "totals": solution.vehicles_summary,
        "notes": [*idle_notes, *solution.notes],
        "unassigned": unassigned,
        "vehicles": [_vehicle_data(solution, vehicle, with_columns=False) for vehicle in solution.assignment],
        "streets": backdrop(solution.network, line, points),
        "centre": points[0].tolist(),
    }
    return Page(solution.title("Plan"), solution.units, "showFleet", data, FLEET_ASSETS)


def driver_page(solution: Solution, vehicle: int) -> Page:
    route = solution.assignment[vehicle].route._reworded()
    described = _vehicle_data(solution, vehicle, with_columns=True)
    described["steps"] = step_data(route)
    described["notes"] = [*(note for note in solution.notes if note.kind == "traffic"), *described["notes"]]
    streets = backdrop(route._trip.network, route.coordinates, stop_points(route.stops, solution.network))
    title = solution.title(f"Vehicle {solution.vehicle_sheet.vehicles[vehicle].id}")
    return Page(title, solution.units, "showDriver", {"route": described, "streets": streets}, FLEET_ASSETS)


def _vehicle_data(solution: Solution, vehicle: int, with_columns: bool) -> dict[str, Any]:
    """Return a route as the scripts take it, with each stop's order and times."""
    driven = solution.assignment[vehicle]
    totals = solution.totals(vehicle)
    data = route_data(driven.route._reworded())
    stops = data["stops"]
    stops[0] |= {"mark": "S", "time": clock_text(totals["depart_s"])}
    has_end = len(stops) > len(driven.orders) + 1
    if has_end:
        is_back_at_start = stops[-1]["at"] == stops[0]["at"]
        stops[-1] |= {"mark": "S" if is_back_at_start else "E", "time": clock_text(totals["finish_s"])}
    for index, position in enumerate(driven.orders):
        order = solution.order_sheet.orders[position]
        stop = stops[index + 1]
        # A driver needs the address as the customer gave it, even where the map has only its street.
        address = order.stop if isinstance(order.stop, str) else stop["label"]
        stop |= {
            "mark": str(index + 1),
            "label": order.title,
            "address": "" if address == order.title else address,
            "time": clock_text(driven.times.arrive_s[index]),
            "totals": _timing_text(solution, vehicle, index),
            "columns": _other_cells(solution.order_sheet, position) if with_columns else [],
        }
    return data | {
        "name": str(totals["vehicle"]),
        "totals": _totals_text(totals),
        "distance": format_distance(driven.route.distance_m, solution.units),
        "duration": format_duration(driven.route.duration_s),
        "travel": TRAVEL.get(driven.route.profile, driven.route.profile),
        "weight": ROUND_PX,
    }


def _timing_text(solution: Solution, vehicle: int, index: int) -> str:
    """Return what a driver must know of the time at a stop, besides the arrival."""
    driven = solution.assignment[vehicle]
    order = driven.orders[index]
    facts = []
    if driven.times.waits_s[index] >= MIN_REPORTED_WAIT_S:
        facts.append(f"Wait until {clock_text(driven.times.start_s[index])}")
    if window := window_text(*solution.demands.windows_s[order]):
        facts.append(f"Window {window}")
    if solution.demands.service_s[order]:
        facts.append(f"Leave {clock_text(driven.times.leave_s[index])}")
    return " · ".join(facts)


def _totals_text(totals: dict[str, Any]) -> str:
    facts = ["1 order" if totals["orders"] == 1 else f"{totals['orders']:,} orders"]
    if totals["load"]:
        of_capacity = "" if totals["capacity"] is None else f" of {totals['capacity']:,.10g}"
        facts.append(f"load {totals['load']:,.10g}{of_capacity}")
    facts.append(window_text(totals["depart_s"], totals["finish_s"]))
    return " · ".join(facts)


def _other_cells(orders: OrderSheet, position: int) -> list[dict[str, str]]:
    """Return the cells of an order's row that its page does not already show as title, address or window."""
    order = orders.orders[position]
    cells = orders.sheet.rows[position].cells
    parts = stop_parts(orders.sheet.header)
    shown = {*orders.columns["id"], *orders.columns["window"]}
    shown.update(column for part in ("lat", "lon", "coordinates") for column in parts.get(part, ()))
    address = text_of(order.stop)
    shown.update(column for column in chain(*parts.values()) if text_of(cells[column]).strip() in address)
    customer = order.title.removeprefix(f"{order.id} ")

    others = []
    for column, (heading, cell) in enumerate(zip(orders.sheet.header, cells, strict=True)):
        text = f"{cell:%H:%M}" if isinstance(cell, datetime.time) else text_of(cell)
        is_shape = hasattr(cell, "geom_type")
        if not (column in shown or is_blank(cell) or is_shape or text.strip() == customer):
            others.append({"name": heading, "label": text})
    return others

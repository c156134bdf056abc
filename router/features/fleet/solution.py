"""The routes that were found, and their tables and GPX. `pages.py` draws them."""

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.notes import Note
from router.core.place import Stop
from router.core.units import DAY_S, format_distance, format_duration
from router.engine.stops import Stops
from router.features.fleet.dispatch import Assignment
from router.features.fleet.loads import Load
from router.features.fleet.problem import clock_text
from router.features.fleet.rules import Demands, VisitKind
from router.features.fleet.tables import OrderSheet, VehicleSheet
from router.graph.network import Network
from router.output.table import Table, columns_of, free_names, lines_of, listed_shapes, point_shapes
from router.profiles.countries import units_at
from router.route.result import tracks_gpx
from router.search.graph import NONE

VISIT_COLUMNS = (
    "vehicle", "stop", "order", "arrive_s", "start_s", "leave_s", "distance_m", "duration_s", "found_as",
    "place_note",
)  # fmt: skip
CLOCK_COLUMNS = ("arrive_s", "start_s", "leave_s", "pickup_s", "depart_s", "finish_s")  # from midnight


class Call(NamedTuple):
    """One entry of a vehicle's day."""

    kind: VisitKind
    stop: int  # the position in its route's stops; a break is taken at the stop before it
    site: int  # NONE for a break
    order: int  # NONE for a reload or a break
    arrive_s: float
    start_s: float
    leave_s: float


@dataclass(frozen=True)
class Solution:
    """All that a plan is made from. It holds no engine or calendar, so that it can be pickled."""

    order_sheet: OrderSheet
    vehicle_sheet: VehicleSheet
    demands: Demands
    loads: Sequence[Load]
    is_working: Array  # for each vehicle, whether it could have been used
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
        """Return the figures of a vehicle that has a route. Its load is the most that it has on board."""
        driven = self.assignment[vehicle]
        peaks = self.demands.loads(driven.sequence).max(axis=0).tolist()
        capacities = [
            each if math.isfinite(each) else None for each in self.demands.capacities[vehicle].tolist()
        ]
        loads = {"load": next(iter(peaks), 0.0), "capacity": next(iter(capacities), None)}
        if len(self.loads) > 1:
            for load, peak, capacity in zip(self.loads, peaks, capacities, strict=True):
                name = f"{load.name} {load.unit.name if load.unit else ''}".strip().replace(" ", "_")
                loads |= {f"load_{name}": peak, f"capacity_{name}": capacity}
        return {
            "vehicle": self.vehicle_sheet.vehicles[vehicle].id,
            "profile": driven.route.profile,
            "orders": len(self.demands.orders_in(driven.sequence)),
            **loads,
            "depart_s": driven.times.depart_s,
            "finish_s": driven.times.finish_s,
            "distance_m": driven.route.distance_m,
            "duration_s": driven.route.duration_s,
            "waiting_s": round(sum(call.start_s - call.arrive_s for call in self.calls(vehicle)), 3),
        }

    def load_texts(self, vehicle: int) -> list[str]:
        """Return a text such as "weight 640 of 800 kg" for each kind of load that a vehicle carries."""
        peaks = self.demands.loads(self.assignment[vehicle].sequence).max(axis=0)
        texts = []
        for load, peak, capacity in zip(self.loads, peaks, self.demands.capacities[vehicle], strict=True):
            amount = f"{peak:,.10g} of {load.text(capacity)}" if math.isfinite(capacity) else load.text(peak)
            if peak:
                texts.append(f"{'load' if load.name == 'size' else load.name} {amount}")
        return texts

    def calls(self, vehicle: int) -> list[Call]:
        sequence, _, _, times = self.assignment[vehicle]
        clock_s = np.column_stack((times.arrive_s[:-1], times.start_s, times.leave_s)).tolist()
        calls = [
            Call(
                self.demands.kind_of(site), index + 1, site, int(self.demands.order_at[site]), *clock_s[index]
            )
            for index, site in enumerate(sequence)
        ]
        if rest := times.rest:
            ready_s = calls[rest.leg - 1].leave_s if rest.leg else rest.start_s
            calls.insert(rest.leg, Call("break", rest.leg, NONE, NONE, ready_s, rest.start_s, rest.end_s))
        return calls

    def visits(self) -> Iterator[tuple[Call, dict[str, Any]]]:
        """Yield each call, vehicle by vehicle, with its kind and its VISIT_COLUMNS."""
        for vehicle, driven in self.assignment.items():
            lengths_cm = driven.route._trip.legs["length_cm"]
            for call in self.calls(vehicle):
                stop = driven.route.stops[call.stop]
                is_driven_to = call.kind != "break"
                row = {
                    "vehicle": self.vehicle_sheet.vehicles[vehicle].id,
                    "stop": call.stop if is_driven_to else None,
                    "order": None if call.order == NONE else self.order_sheet.orders[call.order].id,
                    "kind": call.kind,
                    "arrive_s": call.arrive_s,
                    "start_s": call.start_s,
                    "leave_s": call.leave_s,
                    "distance_m": int(lengths_cm[call.stop - 1]) / 100 if is_driven_to else 0.0,
                    "duration_s": float(driven.legs_s[call.stop - 1]) if is_driven_to else 0.0,
                    "found_as": stop.label,
                    "place_note": stop.note,
                }
                yield call, row

    def call_title(self, call: Call) -> str:
        if call.order == NONE:
            return call.kind.title()
        title = self.order_sheet.orders[call.order].title
        return f"Pick up for {title}" if call.kind == "pickup" else title

    def title(self, subject: str) -> str:
        return f"{subject}, {self.date:%A %Y-%m-%d}" if self.date else subject


# Tables


def order_table(solution: Solution, with_routes: bool = False) -> Table:
    """Return a row with a point for each order: those that are served, in driving order, and then the rest.

    `with_routes` puts a row with a line for each vehicle before them.
    """
    rows_by_order = {}
    pickups = {}
    for call, row in solution.visits():
        del row["kind"]
        if call.kind == "pickup":
            pickups[call.order] = {"pickup_stop": call.stop, "pickup_s": call.start_s}
        elif call.kind == "delivery":
            rows_by_order[call.order] = row | pickups.get(call.order, {})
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
        positions = [NONE] * len(lines) + positions
    table = _table_of(rows, [*VISIT_COLUMNS, "problem"])
    table = replace(table, shapes=shapes).with_scenario(solution.network.info.scenario.changes)
    return _with_orders(table, solution, positions)


def workbook_tables(solution: Solution) -> dict[str, Table]:
    """Return the worksheets for a dispatcher, by name."""
    orders = solution.order_sheet
    vehicles = solution.vehicle_sheet
    visits = list(solution.visits())
    visit_rows = [_for_reading(row) for _, row in visits]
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
        "Visits": _with_orders(
            _table_of(visit_rows, ["vehicle", "stop", "order", "kind"]),
            solution,
            [call.order for call, _ in visits],
        ),
        "Unassigned": _with_orders(
            _table_of(unassigned, ["order", "row", "reason"]), solution, list(solution.reasons)
        ),
        "Vehicles": _table_of(totals, ["vehicle"]).with_user_columns(vehicles.sheet, first=False),
        "Notes": Table({"note": [solution.summary, *map(str, solution.notes)]}),
    }


def _with_orders(table: Table, solution: Solution, orders: Sequence[int]) -> Table:
    """Add the user's columns of each row's order. If they have a `vehicle`, ours becomes `served_by`."""
    sheet = solution.order_sheet.sheet
    if free_names(["vehicle"], taken=sheet.header) != ["vehicle"]:
        columns = {"served_by" if name == "vehicle" else name: cells for name, cells in table.columns.items()}
        table = replace(table, columns=columns)
    return table.with_user_columns(sheet, np.array(orders, int), first=False)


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
        for call in solution.calls(vehicle):
            stop = stops[call.stop]
            if call.kind == "break":
                note = f"{stop.note} Break at {clock_text(call.start_s)}."
                stops[call.stop] = replace(stop, note=note.strip())
            else:
                label = f"{call.stop}. {solution.call_title(call)}: {stop.label}"
                note = f"At {clock_text(call.start_s)}. {stop.note}"
                stops[call.stop] = replace(stop, label=label, note=note.strip())
        waypoints += stops
    return tracks_gpx(solution.title(subject), tracks, waypoints)

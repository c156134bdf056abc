"""A plan as rows: the sheets of its workbook, and its GeoJSON features."""

import datetime
import math
from collections.abc import Iterator, Sequence
from typing import Any

from router.core.times import DAY_S
from router.features.fleet.result import Plan
from router.output.geojson import feature, line_string
from router.tables.cells import text_of

TIMES = ("arrive", "start", "leave")


def vehicle_totals(plan: Plan, vehicle: int) -> dict[str, Any]:
    duty = plan.duties[vehicle]
    demands = plan.work.demands
    capacity = float(demands.capacities[vehicle])
    return {
        "vehicle": plan.work.vehicles[vehicle].id,
        "profile": duty.route.profile,
        "orders": len(duty.orders),
        "load": round(float(demands.sizes[list(duty.orders)].sum()), 6),
        "capacity": capacity if math.isfinite(capacity) else None,
        "depart_s": float(demands.shifts_s[vehicle, 0]),
        "finish_s": float(duty.schedule.arrive_s[-1]),
        "distance_m": duty.route.distance_m,
        "duration_s": duty.route.duration_s,
        "waiting_s": round(float((duty.schedule.start_s - duty.schedule.arrive_s[:-1]).sum()), 3),
    }


def _visits(plan: Plan) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the position of each order that is served, and what the plan says of it."""
    visits = iter(plan.visits)
    for duty in plan.duties.values():
        for number, order in enumerate(duty.orders, 1):
            visit = next(visits)
            stop = duty.route.stops[number]
            yield (
                order,
                {"vehicle": visit.vehicle, "stop": number}
                | visit._asdict()
                | {
                    "distance_m": int(duty.route._trip.legs["length_cm"][number - 1]) / 100,
                    "duration_s": float(duty.legs_s[number - 1]),
                    "found_as": stop.label,
                    "place_note": stop.note,
                },
            )


def sheets(plan: Plan) -> dict[str, list[Sequence[Any]]]:
    """Return the workbook's sheets by name, each with its header first."""
    orders = plan.work.order_sheet.table
    vehicles = plan.work.vehicle_sheet.table
    visits = [(_readable(ours), orders.rows[order].cells) for order, ours in _visits(plan)]
    left = [
        ({"order": plan.work.orders[order].id, "row": orders.rows[order].number, "reason": reason}, cells)
        for order, reason in plan.reasons.items()
        for cells in [orders.rows[order].cells]
    ]
    fleet = [
        (
            _readable(vehicle_totals(plan, index))
            if index in plan.duties
            else {"vehicle": each.id, "orders": 0},
            row.cells,
        )
        for index, (each, row) in enumerate(zip(plan.work.vehicles, vehicles.rows, strict=True))
    ]
    return {
        "Visits": _sheet(visits, orders.header, ["vehicle", "stop", "order"]),
        "Unassigned": _sheet(left, orders.header, ["order", "row", "reason"]),
        "Vehicles": _sheet(fleet, vehicles.header, ["vehicle"]),
        "Notes": [["note"], [plan.summary], *([note] for note in plan.notes)],
    }


def _sheet(
    rows: Sequence[tuple[dict[str, Any], list[Any]]], own: list[str], first: list[str]
) -> list[Sequence[Any]]:
    ours = list(dict.fromkeys([*first, *(name for cells, _ in rows for name in cells)]))
    return [[*ours, *_beside(ours, own)], *([*map(cells.get, ours), *given] for cells, given in rows)]


def _readable(cells: dict[str, Any]) -> dict[str, Any]:
    """Turn seconds from midnight into times, other seconds into minutes, and metres into kilometres."""
    readable: dict[str, Any] = {}
    for name, value in cells.items():
        if (stem := name.removesuffix("_s")) in (*TIMES, "depart", "finish"):
            since = datetime.timedelta(seconds=int(value))
            readable[stem] = (datetime.datetime.min + since).time() if 0 <= value < DAY_S else since
        elif stem != name:
            readable[f"{stem.replace('duration', 'driving')}_min"] = round(value / 60, 1)
        elif name == "distance_m":
            readable["distance_km"] = round(value / 1000, 2)
        else:
            readable[name] = value
    return readable


def _beside(ours: Sequence[str], own: Sequence[str]) -> list[str]:
    """Return the names of the user's columns, changed only where one is taken."""
    taken = {*ours, "geometry"}
    names = []
    for name in (each or "column" for each in own):
        while name.strip().casefold() in taken:
            name = f"given_{name}"
        taken.add(name.strip().casefold())
        names.append(name)
    return names


def order_features(plan: Plan) -> list[dict[str, Any]]:
    table = plan.work.order_sheet.table
    features = []
    left = (
        (order, {"order": plan.work.orders[order].id, "problem": why}) for order, why in plan.reasons.items()
    )
    rows = [*_visits(plan), *left]
    first = ["vehicle", "stop", "order", *(f"{name}_s" for name in TIMES)]
    ours = list(dict.fromkeys([*first, *(name for _, cells in rows for name in cells), "problem"]))
    own = _beside(ours, table.header)
    for order, cells in rows:
        given = (
            cell if isinstance(cell, int | float | None) else text_of(cell)
            for cell in table.rows[order].cells
        )
        stop = plan.stop_of(order)
        point: Any = stop and {"type": "Point", "coordinates": [round(stop.lon, 7), round(stop.lat, 7)]}
        features.append(
            feature(point, {name: cells.get(name) for name in ours} | dict(zip(own, given, strict=True)))
        )
    return features


def route_features(plan: Plan) -> list[dict[str, Any]]:
    return [
        feature(line_string(duty.route.coordinates), vehicle_totals(plan, vehicle))
        for vehicle, duty in plan.duties.items()
    ]

"""The dispatcher's overview, and each driver's page."""

import datetime
from collections.abc import Hashable
from itertools import chain
from typing import Any

import folium
import numpy as np

from router.core.errors import InputError
from router.core.units import format_distance, format_duration
from router.features.fleet.problem import on_the_clock, span_in_words
from router.features.fleet.result import Plan
from router.features.fleet.rows import vehicle_totals
from router.features.fleet.tables import is_blank
from router.output.backdrop import backdrop
from router.output.lines import marker_points
from router.output.page import TRAVEL
from router.output.result_page import LIST_ASSETS, result_page, stop_points
from router.route.result import ROUND_PX, route_data, step_data
from router.tables.cells import text_of
from router.tables.stops import stop_parts

FLEET_ASSETS = (*LIST_ASSETS, "fleet.css", "fleet.js")
LEAST_WAIT_S = 60  # that is told of


def overview(plan: Plan, tiles: Any) -> folium.Map:
    routes = list(plan.routes.values())
    left = {order: plan.stop_of(order) for order in plan.reasons}
    stops = [*(stop for route in routes for stop in route.stops), *filter(None, left.values())]
    points = stop_points(stops, plan.network)
    unassigned = [
        {
            "name": plan.work.orders[order].title,
            "problem": plan.reasons[order],
            "at": stop and marker_points(np.array([(stop.lat, stop.lon)]), points[0, 1])[0],
        }
        for order, stop in left.items()
    ]
    idle = [str(each.id) for index, each in enumerate(plan.work.vehicles) if index not in plan.duties]
    served, _, driving = plan.summary.partition(" on ")
    line = np.vstack([route.coordinates for route in routes] or [points[:1], points[:1]])
    data = {
        "heading": served,
        "totals": driving,
        "notes": [f"Not needed: {', '.join(idle)}."] * bool(idle) + plan.notes,
        "unassigned": unassigned,
        "vehicles": [_duty_data(plan, vehicle, with_columns=False) for vehicle in plan.duties],
        "streets": backdrop(plan.network, line, points),
        "centre": points[0].tolist(),
    }
    return result_page(f"Plan{_dated(plan)}", plan.units, tiles, "showFleet", data, FLEET_ASSETS)


def driver_page(plan: Plan, vehicle_id: Hashable, tiles: Any) -> folium.Map:
    if vehicle_id not in plan.routes:
        raise InputError(
            f"The plan has no route for {vehicle_id!r:.40}, only for {list(plan.routes)!s:.200}."
        )
    vehicle = dict(zip(plan.routes, plan.duties, strict=True))[vehicle_id]
    route = plan.routes[vehicle_id]._reworded()
    data = {
        "route": _duty_data(plan, vehicle, with_columns=True) | {"steps": step_data(route)},
        "streets": backdrop(route._trip.network, route.coordinates, stop_points(route.stops, plan.network)),
    }
    data["route"]["notes"] = [*plan.traffic_notes, *data["route"]["notes"]]
    title = f"Vehicle {vehicle_id}{_dated(plan)}"
    return result_page(title, plan.units, tiles, "showDriver", data, FLEET_ASSETS)


def _dated(plan: Plan) -> str:
    return f", {plan.work.day.date:%A %Y-%m-%d}" * plan.work.day.is_named


def _duty_data(plan: Plan, vehicle: int, with_columns: bool) -> dict[str, Any]:
    """Return the data of a route's page, with each stop's order and times."""
    duty = plan.duties[vehicle]
    totals = vehicle_totals(plan, vehicle)
    demands = plan.work.demands
    data = route_data(duty.route._reworded())
    times = duty.schedule
    stops = data["stops"]
    stops[0] |= {"mark": "S", "time": on_the_clock(totals["depart_s"])}
    if len(stops) > len(duty.orders) + 1:
        is_back = stops[-1]["at"] == stops[0]["at"]
        stops[-1] |= {"mark": "S" if is_back else "E", "time": on_the_clock(totals["finish_s"])}
    for index, order in enumerate(duty.orders):
        stop = stops[index + 1]
        window = span_in_words(*demands.windows_s[order])
        waits = times.start_s[index] - times.arrive_s[index] >= LEAST_WAIT_S
        timing = [
            f"Wait until {on_the_clock(times.start_s[index])}" * bool(waits),
            window and f"Window {window}",
            f"Leave {on_the_clock(times.leave_s[index])}" * bool(demands.service_s[order]),
        ]
        title = plan.work.orders[order].title
        address = plan.work.orders[order].stop
        # A driver needs the address as the customer gave it, even where the map has only its street.
        address = address if isinstance(address, str) else stop["label"]
        stop |= {
            "mark": str(index + 1),
            "label": title,
            "address": "" if address == title else address,
            "time": on_the_clock(times.arrive_s[index]),
            "totals": " · ".join(filter(None, timing)),
            "columns": _own_columns(plan, order) if with_columns else [],
        }
    capacity = "" if totals["capacity"] is None else f" of {totals['capacity']:,.10g}"
    facts = [
        f"{totals['orders']:,} {'order' if totals['orders'] == 1 else 'orders'}",
        f"load {totals['load']:,.10g}{capacity}" * bool(totals["load"]),
        f"{on_the_clock(totals['depart_s'])}–{on_the_clock(totals['finish_s'])}",
    ]
    return data | {
        "name": str(totals["vehicle"]),
        "totals": " · ".join(filter(None, facts)),
        "distance": format_distance(duty.route.distance_m, plan.units),
        "duration": format_duration(duty.route.duration_s),
        "travel": TRAVEL.get(duty.route.profile, duty.route.profile),
        "weight": ROUND_PX,
    }


def _own_columns(plan: Plan, order: int) -> list[dict[str, str]]:
    """Return the order's cells, but for those that the page shows in its own way."""
    sheet = plan.work.order_sheet
    place = stop_parts(sheet.table.header)
    shown = {column for role in ("id", "window") for column in sheet.used.get(role, ())}
    shown.update(column for part in ("lat", "lon", "coordinates") for column in place.get(part, ()))
    row = sheet.table.rows[order].cells
    address = text_of(sheet.orders[order].stop)
    shown.update(column for column in chain(*place.values()) if text_of(row[column]).strip() in address)
    name = sheet.orders[order].title.removeprefix(f"{sheet.orders[order].id} ")
    cells = enumerate(zip(sheet.table.header, row, strict=True))
    return [
        {"name": heading, "label": f"{cell:%H:%M}" if isinstance(cell, datetime.time) else text_of(cell)}
        for column, (heading, cell) in cells
        if not (
            column in shown or is_blank(cell) or hasattr(cell, "geom_type") or text_of(cell).strip() == name
        )
    ]

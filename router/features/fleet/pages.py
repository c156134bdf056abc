"""The data of a plan's pages: the dispatcher's overview and each driver's page. assets/fleet.js shows it."""

import datetime
import re
from itertools import chain
from typing import Any

import numpy as np

from router.core.place import Stop
from router.core.units import format_distance, format_duration
from router.features.fleet.problem import clock_text, window_text
from router.features.fleet.solution import Call, Solution
from router.graph.network import Network
from router.graph.profile import by_profile
from router.output.backdrop import backdrop
from router.output.lines import marker_points
from router.output.page import LIST_ASSETS, Page, stop_points
from router.route.result import ROUND_PX, route_data, step_data
from router.search.graph import NONE
from router.tables.cells import is_blank, text_of
from router.tables.columns import words_in
from router.tables.stops import stop_parts

FLEET_ASSETS = (*LIST_ASSETS, "fleet.css", "fleet.js")
MIN_REPORTED_WAIT_S = 60
# A column with one of these words holds telephone numbers. In any other, a number must begin with a plus.
PHONE_WORDS = {
    "phone", "telephone", "tel", "mobile", "mob", "cell", "contact", "telefon", "telefone", "telefono",
    "handy", "telemovel", "puhelin", "phonenumber", "telefonnummer", "whatsapp",
}  # fmt: skip
_PHONE_NUMBER = re.compile(r"((?<!\d)\+?\(?\d(?:[ ().\-/]{0,2}\d){5,14}(?!\d))")
# The last word of a heading such as weight_kg.
LABEL_UNITS = {"kg": "kg", "t": "t", "lb": "lb", "m3": "m³", "l": "l", "min": "min", "mins": "min"}


class Pages:
    """The pages of one plan. They share the streets behind them, which take most of a page's time to make."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self._routes = [driven.route for driven in solution.assignment.values()]
        self._unserved = {order: solution.stop_of(order) for order in solution.reasons}
        stops = [
            *(stop for route in self._routes for stop in route.stops),
            *filter(None, self._unserved.values()),
        ]
        self._points = stop_points(stops, solution.network)
        self._backdrops: dict[str, dict[str, Any]] = {}

    def overview(self) -> Page:
        """Return the dispatcher's page, with every route and the orders that are not served."""
        solution = self._solution
        unassigned = [
            {
                "name": solution.order_sheet.orders[order].title,
                "title": _address(solution.order_sheet.orders[order].stop, stop),
                "problem": solution.reasons[order],
                "at": stop and marker_points(np.array([(stop.lat, stop.lon)]), self._points[0, 1])[0],
            }
            for order, stop in self._unserved.items()
        ]
        idle = [
            str(vehicle.id)
            for index, vehicle in enumerate(solution.vehicle_sheet.vehicles)
            if solution.is_working[index] and index not in solution.assignment
        ]
        idle_notes = [f"Not needed: {', '.join(idle)}."] if idle else []
        data = {
            "heading": solution.orders_summary,
            "totals": solution.vehicles_summary,
            "notes": [*idle_notes, *solution.notes],
            "unassigned": unassigned,
            "vehicles": [
                _vehicle_data(solution, vehicle, for_driver=False) for vehicle in solution.assignment
            ],
            "streets": self._backdrop(solution.network),
            "centre": self._points[0].tolist(),
        }
        return Page(solution.title("Plan"), solution.units, "showFleet", data, FLEET_ASSETS)

    def driver(self, vehicle: int) -> Page:
        solution = self._solution
        route = solution.assignment[vehicle].route._reworded()
        described = _vehicle_data(solution, vehicle, for_driver=True)
        described["name"] = solution.title(described["name"])  # so that no one drives yesterday's page
        described["steps"] = step_data(route)
        described["notes"] = [
            *(note for note in solution.notes if note.kind == "traffic"),
            *described["notes"],
        ]
        data = {"route": described, "streets": self._backdrop(route._trip.network)}
        title = solution.title(f"Vehicle {solution.vehicle_sheet.vehicles[vehicle].id}")
        return Page(title, solution.units, "showDriver", data, FLEET_ASSETS)

    def _backdrop(self, network: Network) -> dict[str, Any]:
        """Return a profile's streets around all routes."""
        profile = network.info.profile.name
        if profile not in self._backdrops:
            lines = [route.coordinates for route in self._routes] or [self._points[:1]] * 2
            self._backdrops[profile] = backdrop(network, np.vstack(lines), self._points)
        return self._backdrops[profile]


def _vehicle_data(solution: Solution, vehicle: int, for_driver: bool) -> dict[str, Any]:
    """Return a route as the scripts take it, with each stop's order and times."""
    driven = solution.assignment[vehicle]
    route = driven.route._reworded()
    totals = solution.totals(vehicle)
    data = route_data(route)
    stops = data["stops"]
    stops[0] |= {"mark": "S", "time": clock_text(totals["depart_s"])}
    if len(stops) > len(driven.sequence) + 1:
        is_back_at_start = stops[-1]["at"] == stops[0]["at"]
        stops[-1] |= {"mark": "S" if is_back_at_start else "E", "time": clock_text(totals["finish_s"])}
    for call in solution.calls(vehicle):
        stop = stops[call.stop]
        if call.kind == "break":
            when = "Then break" if call.stop else "Before leaving, break"
            stop["summary"] = f"{when} {window_text([(call.start_s, call.leave_s)])}"
            continue
        address = stop["label"]
        if call.order != NONE:
            order = solution.order_sheet.orders[call.order]
            address = _address(order.pickup if call.kind == "pickup" else order.stop, route.stops[call.stop])
            stop["columns"] = _other_cells(solution, call.order) if for_driver else []
        stop |= {
            "mark": str(call.stop),
            "label": solution.call_title(call),
            "address": address,
            "time": clock_text(call.arrive_s),
            "totals": _timing_text(solution, call),
        }
    if for_driver:
        for stop, placed in zip(stops[1:], route.stops[1:], strict=True):
            stop["navigate"] = f"{placed.road_lat:.6f},{placed.road_lon:.6f}"
    return data | {
        "name": str(totals["vehicle"]),
        "totals": _totals_text(solution, vehicle),
        "distance": format_distance(route.distance_m, solution.units),
        "duration": format_duration(route.duration_s),
        "travel": by_profile(route.profile),
        "weight": ROUND_PX,
    }


def _address(given: Any, placed: Stop | None) -> str:
    """Return the address as given, which a driver needs even where the map has only its street."""
    if isinstance(given, str):
        return given
    return placed.label if placed else ""


def _timing_text(solution: Solution, call: Call) -> str:
    """Return what a driver must know of the time at a stop, besides the arrival."""
    facts = []
    if call.start_s - call.arrive_s >= MIN_REPORTED_WAIT_S:
        facts.append(f"Wait until {clock_text(call.start_s)}")
    if window := window_text(solution.demands.spans_s[call.site]):
        facts.append(f"Window {window}")
    if call.leave_s > call.start_s:
        facts.append(f"Leave {clock_text(call.leave_s)}")
    return " · ".join(facts)


def _totals_text(solution: Solution, vehicle: int) -> str:
    sequence, _, _, times = solution.assignment[vehicle]
    count = len(solution.demands.orders_in(sequence))
    facts = ["1 order" if count == 1 else f"{count:,} orders"]
    facts += solution.load_texts(vehicle)
    facts.append(window_text([(times.depart_s, times.finish_s)]))
    return " · ".join(facts)


def _other_cells(solution: Solution, position: int) -> list[dict[str, Any]]:
    """Return the cells of an order's row that its page does not already show."""
    orders = solution.order_sheet
    order = orders.orders[position]
    cells = orders.sheet.rows[position].cells
    meanings = ("id", "window", "pickup", "pickup window", "service time", "vehicle", "day")
    shown = set(chain(*(orders.columns[meaning] for meaning in meanings)))
    # A part of the address that was not needed to find it, such as "Flat 2", is needed at the door.
    for column in orders.columns["place"]:
        if text_of(cells[column]).strip() in text_of(order.stop) or hasattr(cells[column], "geom_type"):
            shown.add(column)
    parts = stop_parts(orders.sheet.header)
    shown.update(column for part in ("lat", "lon", "coordinates") for column in parts.get(part, ()))

    others = []
    for column, (heading, cell) in enumerate(zip(orders.sheet.header, cells, strict=True)):
        text = f"{cell:%H:%M}" if isinstance(cell, datetime.time) else text_of(cell)
        if not (column in shown or is_blank(cell) or text.strip() == order.customer):
            others.append(
                {"name": plain_label(heading), "label": text, "parts": dialled_parts(heading, text)}
            )
    return others


def plain_label(heading: str) -> str:
    """Return a heading as a driver would write it: "Weight (kg)" for weight_kg."""
    *first, last = heading.replace("_", " ").split() or [""]
    if first and last.lower() in LABEL_UNITS:
        last = f"({LABEL_UNITS[last.lower()]})"
    label = " ".join((*first, last))
    return label[:1].upper() + label[1:]


def dialled_parts(heading: str, text: str) -> list[tuple[str, str]]:
    """Cut a cell's text into parts, each with what to dial if it is a telephone number."""
    holds_phones = not PHONE_WORDS.isdisjoint(words_in(heading))
    parts = []
    for index, part in enumerate(_PHONE_NUMBER.split(text)):
        is_phone = index % 2 == 1 and (holds_phones or part.startswith("+"))
        # The "(0)" of "+44 (0)20 ..." is dialled only without the country's code.
        parts.append((part, re.sub(r"(?<=.)\(0\)|[^+\d]", "", part) if is_phone else ""))
    return parts

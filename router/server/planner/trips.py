"""Stops, routes and searches, as the planner's scripts take them."""

from typing import Any

import numpy as np

from router.core.errors import BehindObstacleError, InputError, NoRouteError, OutsideMapError
from router.core.units import format_distance
from router.features.alternatives.result import why_first
from router.features.compare import PLAIN_NAMES, SETTLED, Exploration
from router.geocode.locating import locate
from router.graph.streets import WELL_CONNECTED, Streets
from router.output.backdrop import weights
from router.output.folium_map import html_of
from router.output.lines import degrees, pack, pixels
from router.route.result import Route, route_data, route_gpx, step_data
from router.router import Router
from router.server.planner.atlas import Lines
from router.server.planner.settings import map_units

MAX_EXPLORED_EDGES = 60_000
MAX_EXPLORED_POINTS = 200_000
EDGES_PER_CELL_PX = 400  # a larger search is seen from further away, so it needs less detail


def _route_data(city: Router, route: Route) -> dict[str, Any]:
    """Return a route for the page, without the notes on the scenario, which the form already shows."""
    data = route_data(route)
    of_scenario = city._engine.network.notes
    return data | {"notes": [note for note in data["notes"] if note not in of_scenario]}


def _found(city: Router, stops: list[str], times: dict[str, Any]) -> tuple[list[Route], list[str]]:
    """Return the routes and the road that tells each from the others.

    Only two stops with no time have alternatives.
    """
    if len(stops) > 2 or times:
        return [city.route(*stops, **times)], [""]
    found = city.alternatives(stops[0], stops[1])
    return list(found), found.via


def _no_route(city: Router, stops: list[str], leg: int) -> dict[str, Any]:
    """Return which leg has no route, and which stop is to blame if only one of its ends is cut off."""
    edges = city._engine.snap(stops).records["edge"][leg : leg + 2]
    is_cut_off = city._engine.network.streets.edges["flags"][edges] & WELL_CONNECTED == 0
    cut_off = leg + int(is_cut_off.argmax()) if is_cut_off.sum() == 1 else None
    return {"noRoute": {"leg": leg, "cutOff": cut_off}}


def routes(city: Router, stops: list[str], times: dict[str, Any]) -> dict[str, Any]:
    """Return the routes through the stops; where there is none, which leg lacks one."""
    try:
        found, roads = _found(city, stops, times)
    except NoRouteError as error:
        return _no_route(city, stops, error.leg)
    pairs = zip(found, roads, strict=True)
    return {
        "routes": [
            _route_data(city, route) | {"via": via, "steps": step_data(route)} for route, via in pairs
        ],
        "note": why_first(found),
    }


def file(city: Router, stops: list[str], times: dict[str, Any], rank: int, kind: str) -> dict[str, str]:
    """Return the text that `save` would write for one of the `routes`, counted from 1."""
    found, _ = _found(city, stops, times)
    if not 1 <= rank <= len(found):
        raise InputError(f"This trip has no route {rank}.")
    route = found[rank - 1]
    return {"text": route_gpx(route) if kind == "gpx" else html_of(route.map())}


def explored(city: Router, start: str, end: str, algorithm: str, middle_lon: float) -> dict[str, Any]:
    """Return how much every algorithm settled, and the streets that one of them did."""
    try:
        comparison = city.compare(start, end)
    except NoRouteError as error:
        return _no_route(city, [start, end], error.leg)
    [chosen] = (row for row in comparison.rows if row.algorithm == algorithm)
    streets = city._engine.network.streets
    settled = [edges for row in comparison.rows for edges in (row.forward_edges, row.backward_edges)]
    reached = streets.coordinates(streets.edges["first_point"][np.concatenate(settled).astype(np.int64)])
    xy = pixels(np.vstack((comparison.route.coordinates, reached)), middle_lon)
    rows = comparison.as_dict()["rows"]
    return {
        "searches": [row | {"name": PLAIN_NAMES.get(row["algorithm"], row["algorithm"])} for row in rows],
        "note": SETTLED,
        "bounds": degrees(np.array([xy.min(axis=0), xy.max(axis=0)])).tolist(),
        "route": _route_data(city, comparison.route),
        **_settled_lines(streets, chosen, middle_lon),
    }


def _settled_lines(streets: Streets, search: Exploration, middle_lon: float) -> dict[str, Any]:
    """Pack the settled edges, each tagged 0 if it was settled from the start, or 1 if from the end."""
    edges = np.concatenate((search.forward_edges, search.backward_edges)).astype(np.int64)
    if not len(edges):
        return {"lines": "", "thinned": False}
    is_backward = (np.arange(len(edges)) >= len(search.forward_edges)).astype(np.int64)
    # A large search keeps its outline without its minor and short streets.
    importance = weights(streets, edges) * streets.edges["length_cm"][edges]
    ranked = np.argsort(-importance, kind="stable")[:MAX_EXPLORED_EDGES]
    coordinates, counts = streets.shapes(edges[ranked])
    lines = Lines(pixels(coordinates, middle_lon), counts).coarsened(len(edges) // EDGES_PER_CELL_PX + 1)
    kept = np.argsort(ranked[: lines.count_within(MAX_EXPLORED_POINTS)])  # neighbours pack best
    return {"lines": pack(*lines.take(kept), is_backward[ranked[kept]]), "thinned": len(kept) < len(edges)}


def stop(city: Router, text: str) -> dict[str, Any]:
    """Return where a stop is, with the note for its box.

    One that is too far from the streets has `far` instead, and one behind an obstacle has an `error`.
    """
    lat, lon, place = locate(text, city.geocode)
    try:
        note = city.route(place or (lat, lon), place or (lat, lon)).stops[0].note
    except BehindObstacleError as error:
        return {"at": [lat, lon], "error": {"message": str(error)}}
    except OutsideMapError:
        may_be_swapped = place is None and abs(lon) <= 90 and _is_on_map(city, lon, lat)
        swapped = f"{lon}, {lat}" if may_be_swapped else None
        return {"at": [lat, lon], "far": {"how": _how_far(city, lat, lon), "swapped": swapped}}
    return {"at": [lat, lon], "note": note}


def _is_on_map(city: Router, lat: float, lon: float) -> bool:
    try:
        city.route((lat, lon), (lat, lon))
    except OutsideMapError:
        return False
    return True


def _how_far(city: Router, lat: float, lon: float) -> str:
    coverage = city._engine.network.coverage
    if coverage.is_well_outside(lat, lon)[0]:
        return f"lies {format_distance(-coverage.depth_m(lat, lon)[0], map_units(city))} outside the map"
    return "is too far from any street that you can use"

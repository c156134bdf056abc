"""Stops, routes and searches, as the page's scripts take them."""

from typing import Any

import numpy as np

from router.compare.result import Exploration
from router.core.errors import OutsideMapError
from router.geocode.locating import locate
from router.graph.streets import Streets
from router.render.backdrop import weights
from router.render.lines import pack, pixels
from router.route.page import route_data, step_data
from router.route.result import Route
from router.router import Router
from router.server.planner.flat_lines import Lines

MAX_EXPLORED_EDGES = 60_000
MAX_EXPLORED_POINTS = 200_000
EDGES_PER_CELL_PX = 400  # a larger search is seen from further away, so it needs less detail


def stop(city: Router, text: str) -> dict[str, Any]:
    """Return where a stop is, and the note for its box. One outside the map still gets its marker."""
    lat, lon, place = locate(text, city.geocode)
    try:
        note = city.route(place or (lat, lon), place or (lat, lon)).stops[0].note
    except OutsideMapError:
        note = place.note if place else ""
    return {"at": [lat, lon], "note": note}


def _route_data(city: Router, route: Route) -> dict[str, Any]:
    """The form names the scenario, so the route's notes do not."""
    data, of_scenario = route_data(route), city.engine.network.notes
    return data | {"notes": [note for note in data["notes"] if note not in of_scenario]}


def alternatives(city: Router, start: str, end: str) -> dict[str, Any]:
    found = city.alternatives(start, end)
    pairs = zip(found, found.via, strict=True)
    return {
        "routes": [_route_data(city, route) | {"via": via, "steps": step_data(route)} for route, via in pairs]
    }


def explored(city: Router, start: str, end: str, algorithm: str, middle_lon: float) -> dict[str, Any]:
    """Return how much every algorithm settled, and the streets that one of them did."""
    comparison = city.compare(start, end)
    [chosen] = (row for row in comparison.rows if row.algorithm == algorithm)
    return {
        "searches": comparison.as_dict()["rows"],
        "route": _route_data(city, comparison.route),
        **_settled_lines(city.engine.network.streets, chosen, middle_lon),
    }


def _settled_lines(streets: Streets, search: Exploration, middle_lon: float) -> dict[str, Any]:
    """Pack the settled edges, each tagged with the side of the search: 0 from the start, 1 from the end."""
    edges = np.concatenate((search.forward_edges, search.backward_edges)).astype(np.int64)
    if not len(edges):
        return {"lines": "", "thinned": False}
    sides = (np.arange(len(edges)) >= len(search.forward_edges)).astype(np.int64)
    # A large search keeps its outline without its minor and short streets.
    importance = weights(streets, edges) * streets.edges["length_cm"][edges]
    ranked = np.argsort(-importance, kind="stable")[:MAX_EXPLORED_EDGES]
    coordinates, counts = streets.shapes(edges[ranked])
    lines = Lines(pixels(coordinates, middle_lon), counts).coarsened(len(edges) // EDGES_PER_CELL_PX + 1)
    kept = np.argsort(ranked[: lines.count_within(MAX_EXPLORED_POINTS)])  # neighbours pack best
    return {"lines": pack(*lines.take(kept), sides[ranked[kept]]), "thinned": len(kept) < len(edges)}

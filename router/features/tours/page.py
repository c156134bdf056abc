"""A tour, with its stops numbered as the command prints them."""

from collections.abc import Sequence
from typing import Any

import folium

from router.route.page import ROUND_PX, draw_route, route_data
from router.route.result import Route


def tour_map(
    tour: Route, addresses: Sequence[str], count: int, onto: folium.Map | None, tiles: Any
) -> folium.Map:
    """`count` leaves out a round trip's return. A stop's address shows below its label, if they differ."""
    described = route_data(tour)
    described["weight"] = ROUND_PX
    described["travel"] += f", {count:,} stops"
    for index, (stop, address) in enumerate(zip(described["stops"], addresses, strict=True)):
        stop["mark"] = str(index % count + 1)
        stop["address"] = "" if address == stop["label"] else address
    title = f"Tour of {count:,} stops from {tour.stops[0].label}"
    return draw_route(tour, described, title, onto, tiles)

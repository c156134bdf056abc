"""A page with a band of colour for each travel time."""

from collections.abc import Sequence
from typing import Any, Protocol

import folium
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.core.place import Stop
from router.graph.network import Network
from router.profiles.units import units_at
from router.render.backdrop import backdrop
from router.render.lines import marker_points, pack, pixels
from router.render.page import PAGE_ASSETS, TRAVEL, add_call, blank_map
from router.render.tiles import tile_layer


class Area(Protocol):
    @property
    def minutes(self) -> float: ...
    @property
    def polygon(self) -> BaseGeometry: ...
    @property
    def size(self) -> str: ...


def isochrone_map(
    areas: Sequence[Area],
    origin: Stop,
    toward: bool,
    profile: str,
    notes: list[str],
    network: Network,
    tiles: Any,
) -> folium.Map:
    heading = "Time to get here" if toward else "Time from here"
    page = blank_map(
        f"Travel time {'to' if toward else 'from'} {origin.label}", units_at(origin.lat, origin.lon)
    )
    if tiles:
        page.add_child(tile_layer(tiles))
    ends = np.array([(origin.lat, origin.lon), (origin.road_lat, origin.road_lon)])
    at, road = marker_points(ends, origin.road_lon)
    # Spokes to the rim, so that the streets which are kept first cover the whole area.
    rim = shapely.get_coordinates(areas[-1].polygon.convex_hull)[:, ::-1]
    spokes = np.insert(rim, np.arange(len(rim)), ends[1], axis=0)
    data = {
        "heading": heading,
        "travel": TRAVEL.get(profile, profile) + network.ground + network.traffic_assumed,
        "stop": {"mark": "A", "label": origin.label, "note": origin.note, "at": at, "road": road},
        "notes": [note for note in notes if note != origin.note],  # that one is shown under the stop
        "areas": [_area_data(area, origin.road_lon) for area in areas],
        "streets": backdrop(network, spokes, ends),
    }
    add_call(page, "showIsochrones", data, (*PAGE_ASSETS, "legend.css", "isochrones.js"))
    return page


def _area_data(area: Area, middle_lon: float) -> dict[str, str]:
    rings = shapely.get_rings(shapely.get_parts(area.polygon))
    xy = pixels(shapely.get_coordinates(rings)[:, ::-1], middle_lon)
    return {
        "time": f"{area.minutes:g} min",
        "size": area.size,
        "rings": pack(xy, shapely.get_num_coordinates(rings), np.zeros(len(rings), np.int64)),
    }

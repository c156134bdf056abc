"""A page with a band of colour for each travel time."""

from typing import Any

import folium
import numpy as np
import shapely

from router.features.isochrones.result import Isochrone, Isochrones
from router.graph.network import Network
from router.output.backdrop import backdrop
from router.output.lines import marker_points, pack, pixels
from router.output.page import PAGE_ASSETS
from router.output.result_page import result_page, travel_words
from router.profiles.countries import units_at


def isochrone_map(areas: Isochrones, network: Network, tiles: Any) -> folium.Map:
    origin = areas.origin
    ends = np.array([(origin.lat, origin.lon), (origin.road_lat, origin.road_lon)])
    at, road = marker_points(ends, origin.road_lon)
    # Spokes to the rim, so that the streets which are kept first cover the whole area.
    rim = shapely.get_coordinates(areas[-1].polygon.convex_hull)[:, ::-1]
    spokes = np.insert(rim, np.arange(len(rim)), ends[1], axis=0)
    data = {
        "heading": "Time to get here" if areas.toward else "Time from here",
        "travel": travel_words(network) + network.traffic_suffix,
        "stop": {"mark": "A", "label": origin.label, "note": origin.note, "at": at, "road": road},
        "notes": [note for note in areas.notes if note != origin.note],  # that one is shown under the stop
        "areas": [_area_data(area, origin.road_lon) for area in areas],
        "streets": backdrop(network, spokes, ends),
    }
    title = f"Travel time {'to' if areas.toward else 'from'} {origin.label}"
    assets = (*PAGE_ASSETS, "legend.css", "isochrones.js")
    return result_page(title, units_at(origin.lat, origin.lon), tiles, "showIsochrones", data, assets)


def _area_data(area: Isochrone, middle_lon: float) -> dict[str, str]:
    rings = shapely.get_rings(shapely.get_parts(area.polygon))
    xy = pixels(shapely.get_coordinates(rings)[:, ::-1], middle_lon)
    return {
        "time": f"{area.minutes:g} min",
        "size": area.size,
        "rings": pack(xy, shapely.get_num_coordinates(rings), np.zeros(len(rings), np.int64)),
    }

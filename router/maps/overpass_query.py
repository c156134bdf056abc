"""The Overpass query for an area. Only numbers go into it, never a user's text."""

import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from router.build.land.tags import SHAPES
from router.core.area import size_km2
from router.profiles.kinds import WALKWAYS
from router.profiles.places import PLACE_KEYS, PLACE_VALUES

TIMEOUT_S = 180
# A busy server admits modest queries first, so the memory asked for follows the area. The least is
# Overpass's default, and a town like Aachen needs about 0.45 MB for each km².
LEAST_BYTES, BYTES_PER_KM2, MOST_BYTES = 512 << 20, 2_000_000, 2_000_000_000
MAX_MEMBERS = 50  # beyond this a relation is a forest or a sea, of which only the nearby ways are wanted

_LAND = [f'["{key}"~"^({"|".join(values)})$"]' for key, values in SHAPES.items()]
_PLACES = [f'["{key}"]' for key in PLACE_KEYS]
_PLACES += [f'["{key}"~"^({"|".join(values)})$"]' for key, values in PLACE_VALUES.items()]

_WALKWAYS = tuple(f'way["{key}"="{value}"]' for key, value in WALKWAYS)
# Road nodes all come with their tags, which brings barriers, signals and limits.
_STREET = '["type"~"^(associatedStreet|street)$"]'  # a street with its houses
_SELECTIONS = {
    "roads": ('way["highway"]', 'way["route"="ferry"]', 'way["route"="shuttle_train"]', *_WALKWAYS),
    "features": (
        'way["addr:housenumber"]',
        'way["addr:interpolation"]',
        'way["name"]',
        *(f"way{tags}" for tags in _PLACES),
    ),
    "land": tuple(f"way{tags}" for tags in _LAND),
    "points": (
        'node["addr:housenumber"]',
        'node["name"]',
        'node["place"]',
        *(f"node{tags}" for tags in _PLACES),
    ),
    "shapes": (
        'rel["type"~"^(multipolygon|boundary)$"]["name"]',
        'rel["type"~"^(multipolygon|boundary)$"]["addr:housenumber"]',
        'rel["type"="multipolygon"]["highway"]',
        *(f'rel["type"="multipolygon"]{tags}' for tags in _LAND if "railway" not in tags),
        *(f'rel["type"="multipolygon"]{tags}' for tags in _PLACES),
    ),
    "ferries": ('rel["route"="ferry"]', 'rel["route"="shuttle_train"]', 'rel["service"="car_shuttle"]'),
}


def query_for(area: BaseGeometry) -> str:
    filters = [_filter(part) for part in shapely.get_parts(area)]

    def within(*selectors: str) -> str:
        return " ".join(f"{selector}({where});" for selector in selectors for where in filters)

    maxsize = min(max(LEAST_BYTES, round(size_km2(area)) * BYTES_PER_KM2), MOST_BYTES)
    # A relation is in an area only where its outline is, so those all round it are found from a point.
    points = shapely.point_on_surface(shapely.get_parts(area))
    lookups = " ".join(f"is_in({point.y:.7f},{point.x:.7f});" for point in points)
    small = f"(if:count_members()<={MAX_MEMBERS})"
    return "\n".join(
        [
            f"[out:xml][timeout:{TIMEOUT_S}][maxsize:{maxsize}];",
            f'({lookups})->.areas; rel(pivot.areas)["boundary"="administrative"]["name"]->.enclosing;',
            *(f"({within(*selectors)})->.{name};" for name, selectors in _SELECTIONS.items()),
            'rel(bw.roads)["type"~"^restriction"]->.turns;',
            f"(rel(bw.roads){_STREET}; rel(bw.features){_STREET}; rel(bn.points){_STREET};)->.streets;",
            f'(rel.shapes["type"="multipolygon"]{small}; rel.ferries{small};)->.small;',
            f"(.roads; .features; .land; way(r.small); {within('way(r.shapes)')})->.lines;",
            "(.points; node(w.lines); .lines; .shapes; .ferries; .turns; .streets; .enclosing;);",
            "out body;",
            # The outlines of towns and districts come without tags, or a road along one would join the map.
            'rel.enclosing["admin_level"~"^([6-9]|1[01])$"]; way(r); (._; node(w););',
            "out skel;",
        ]
    )


def without_areas(query: str) -> str:
    """Return the query for a server that has built no areas. A set that is never filled is empty."""
    return "\n".join(line for line in query.splitlines() if "is_in(" not in line)


def _filter(part: Polygon) -> str:
    if part.equals(part.envelope):
        west, south, east, north = part.bounds
        return f"{south:.7f},{west:.7f},{north:.7f},{east:.7f}"
    return 'poly:"{}"'.format(" ".join(f"{lat:.5f} {lon:.5f}" for lon, lat in part.exterior.coords[:-1]))

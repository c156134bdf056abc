"""The Overpass query for an area. Only numbers go into it, never a user's text."""

import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

TIMEOUT_S = 180
MAX_MEMBERS = 50  # beyond this a relation is a forest or a sea, of which only the nearby ways are wanted

# Road nodes all come with their tags, which brings barriers, signals and limits.
_SELECTIONS = {
    "roads": ('way["highway"]', 'way["route"="ferry"]'),
    "features": ('way["addr:housenumber"]', 'way["addr:interpolation"]', 'way["name"]'),
    "points": ('node["addr:housenumber"]', 'node["name"]', 'node["place"]'),
    "shapes": (
        'rel["type"~"^(multipolygon|boundary)$"]["name"]',
        'rel["type"~"^(multipolygon|boundary)$"]["addr:housenumber"]',
    ),
    "ferries": ('rel["route"="ferry"]',),
}


def query_for(area: BaseGeometry) -> str:
    filters = [_filter(part) for part in shapely.get_parts(area)]

    def within(*selectors: str) -> str:
        return " ".join(f"{selector}({where});" for selector in selectors for where in filters)

    small = f"(if:count_members()<={MAX_MEMBERS})"
    return "\n".join(
        [
            f"[out:xml][timeout:{TIMEOUT_S}];",
            *(f"({within(*selectors)})->.{name};" for name, selectors in _SELECTIONS.items()),
            'rel(bw.roads)["type"~"^restriction"]->.turns;',
            '(rel(bw.roads)["type"="associatedStreet"]; rel(bw.features)["type"="associatedStreet"];'
            ' rel(bn.points)["type"="associatedStreet"];)->.streets;',
            f'(rel.shapes["type"="multipolygon"]{small}; rel.ferries{small};)->.small;',
            f"(.roads; .features; way(r.small); {within('way(r.shapes)')})->.lines;",
            "(.points; node(w.lines); .lines; .shapes; .ferries; .turns; .streets;);",
            "out body;",
        ]
    )


def _filter(part: Polygon) -> str:
    if part.equals(part.envelope):
        west, south, east, north = part.bounds
        return f"{south:.7f},{west:.7f},{north:.7f},{east:.7f}"
    return 'poly:"{}"'.format(" ".join(f"{lat:.5f} {lon:.5f}" for lon, lat in part.exterior.coords[:-1]))

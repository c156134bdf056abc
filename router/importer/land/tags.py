"""Which of OSM's tags make which kind of land."""

import numpy as np

from router.core.arrays import Array
from router.graph.extract import Tags, TagTable
from router.graph.land import KINDS

NO_KIND = -1
# The kind of each value of each key. Of an object's tags, the first that is listed here decides.
SHAPES = {
    "natural": {"coastline": "sea", "water": "water", "wood": "wood", "beach": "beach"},
    "waterway": {
        "riverbank": "water",
        "dock": "water",
        "river": "river",
        "canal": "river",
        "stream": "stream",
    },
    "landuse": {
        "reservoir": "water",
        "forest": "wood",
        "cemetery": "park",
        "recreation_ground": "park",
        "village_green": "park",
    },
    "leisure": {"park": "park", "garden": "park", "golf_course": "park", "common": "park"},
    "railway": {"rail": "railway", "narrow_gauge": "railway", "light_rail": "siding", "subway": "siding"},
}
PLACES = {
    "city": "city",
    "town": "town",
    "borough": "suburb",
    "suburb": "suburb",
    "village": "village",
    "quarter": "neighbourhood",
    "neighbourhood": "neighbourhood",
    "hamlet": "neighbourhood",
}
_KEYS = (*SHAPES, "tunnel", "covered", "location", "service")

# Where these run on the ground there is no water. Paths and service roads also run along piers.
_DRY_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary", "residential", "living_street")
_OFF_THE_GROUND = ("bridge", "tunnel", "layer", "ford", "ice_road", "tidal", "floating", "man_made")


def shape_kinds(tags: TagTable) -> Array:
    """Return the position in KINDS of each way or relation, or NO_KIND."""
    kinds = np.full(len(tags), NO_KIND, np.int8)
    may_be_land = tags.has(*SHAPES)
    sets, set_of = tags.subset(may_be_land).distinct(_KEYS)
    kinds[may_be_land] = np.array([_shape_kind(one) for one in sets], np.int8)[set_of]
    return kinds


def is_land(tags: TagTable) -> Array:
    found: Array = shape_kinds(tags) != NO_KIND
    return found


def is_dry_road(tags: TagTable) -> Array:
    found: Array = tags.is_in("highway", (*_DRY_ROADS, "unclassified")) & ~tags.has(*_OFF_THE_GROUND)
    return found


def _shape_kind(tags: Tags) -> int:
    kinds = (values.get(tags.get(key, "").strip()) for key, values in SHAPES.items())
    kind = next(filter(None, kinds), None)
    is_hidden = tags.get("tunnel", "no") != "no" or tags.get("covered") == "yes"
    if kind is None or (kind != "sea" and (is_hidden or tags.get("location") == "underground")):
        return NO_KIND
    return KINDS.index("siding" if kind == "railway" and "service" in tags else kind)

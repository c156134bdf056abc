"""The tags of what lies beside the roads: places that people go to, and the land that pages draw."""

import numpy as np

from router.core.arrays import Array
from router.graph.extract import Tags, TagTable
from router.graph.land import KINDS

PLACE_KEYS = (
    *("amenity", "shop", "healthcare", "leisure", "tourism", "office", "craft", "emergency", "historic"),
    "public_transport",
)
# Of these keys only some values are places; the others are the roads and tracks themselves.
PLACE_VALUES = {
    "highway": ("bus_stop",),
    "railway": ("station", "halt", "tram_stop", "subway_entrance"),
    "aeroway": ("aerodrome", "terminal"),
}
# These keys do not make an object a place, but are stored with it so that users can filter by them.
DETAIL_KEYS = (
    "access",
    "cuisine",
    "dispensing",
    "healthcare:speciality",
    "religion",
    "social_facility",
    "sport",
)


NO_KIND = -1
# The kind of land for each key and value. If an object has several of these keys, the first here decides.
LAND_KINDS = {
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
# The kind of label that a page gives each value of `place`.
SETTLEMENT_KINDS = {
    "city": "city",
    "town": "town",
    "borough": "suburb",
    "suburb": "suburb",
    "village": "village",
    "quarter": "neighbourhood",
    "neighbourhood": "neighbourhood",
    "hamlet": "neighbourhood",
}
_LAND_KEYS = (*LAND_KINDS, "tunnel", "covered", "location", "service")

# These roads show where there is dry land. Paths and service roads do not, since they also run along piers.
_DRY_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary", "residential", "living_street")
_OFF_THE_GROUND = ("bridge", "tunnel", "layer", "ford", "ice_road", "tidal", "floating", "man_made")


def is_place(tags: TagTable) -> Array:
    """Tell which objects are places that people go to."""
    found = tags.has(*PLACE_KEYS)
    may_be = tags.has(*PLACE_VALUES) & ~found
    for key, values in PLACE_VALUES.items():
        found[may_be] |= tags.subset(may_be).is_in(key, values)
    return found


def land_kinds(tags: TagTable) -> Array:
    """Return the kind of land of each way or relation, as an index into KINDS, or NO_KIND."""
    kinds = np.full(len(tags), NO_KIND, np.int8)
    may_be_land = tags.has(*LAND_KINDS)
    sets, set_of = tags.subset(may_be_land).distinct(_LAND_KEYS)
    kinds[may_be_land] = np.array([_land_kind(one) for one in sets], np.int8)[set_of]
    return kinds


def is_land(tags: TagTable) -> Array:
    found: Array = land_kinds(tags) != NO_KIND
    return found


def is_dry_road(tags: TagTable) -> Array:
    found: Array = tags.is_in("highway", (*_DRY_ROADS, "unclassified")) & ~tags.has(*_OFF_THE_GROUND)
    return found


def _land_kind(tags: Tags) -> int:
    kinds = (values.get(tags.get(key, "").strip()) for key, values in LAND_KINDS.items())
    kind = next(filter(None, kinds), None)
    is_hidden = tags.get("tunnel", "no") != "no" or tags.get("covered") == "yes"
    if kind is None or (kind != "sea" and (is_hidden or tags.get("location") == "underground")):
        return NO_KIND
    return KINDS.index("siding" if kind == "railway" and "service" in tags else kind)

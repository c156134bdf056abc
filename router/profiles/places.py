"""The tags that make an object a place that people go to."""

from router.core.arrays import Array
from router.graph.extract import TagTable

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
# These make no place, but tell one from another.
DETAIL_KEYS = (
    "access",
    "cuisine",
    "dispensing",
    "healthcare:speciality",
    "religion",
    "social_facility",
    "sport",
)


def is_place(tags: TagTable) -> Array:
    found = tags.has(*PLACE_KEYS)
    may_be = tags.has(*PLACE_VALUES) & ~found
    for key, values in PLACE_VALUES.items():
        found[may_be] |= tags.subset(may_be).is_in(key, values)
    return found

"""The tags of what lies beside the roads.

In order: places that people go to, the land that pages draw, and the names and addresses that the geocoder
looks up.
"""

import re
from functools import lru_cache

import numpy as np

from router.core.arrays import Array
from router.geocode.index.records import Rank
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


# Names, addresses and kinds of venue, for the address index.

_NAME_KEY = re.compile(r"(?:(?:alt|short|official|loc|int)_)?name(?::[a-z]{2,3}(?:[-_]\w+)?)?|brand")
_NAME_SEPARATOR = re.compile(r";| / ")

NOT_STREETS = {"bus_stop", "platform", "elevator", "services", "rest_area", "proposed", "corridor"}
_VENUE_KEYS = ("amenity", "tourism", "shop", "leisure", "historic", "office", "place", "aeroway", "building")
SIGHTS = {
    "aerodrome", "attraction", "castle", "department_store", "hospital", "mall", "museum", "park",
    "place_of_worship", "square", "stadium", "theatre", "townhall", "university", "zoo",
}  # fmt: skip
MINOR_KINDS = {
    "artwork", "atm", "bicycle_parking", "bicycle_rental", "car_sharing", "charging_station", "information",
    "parking", "parking_entrance", "post_box", "shelter", "taxi", "toilets", "vending_machine",
}  # fmt: skip
# These carry a name for miles, so they are no place to go to.
_LONG_KEYS = ("railway", "waterway", "power", "route", "boundary")
# These are named after what they lead to.
_ROADSIDE_KEYS = ("highway", "entrance", "barrier", "traffic_sign")
_KEYS_OF_KINDS = {*_VENUE_KEYS, *_LONG_KEYS, *_ROADSIDE_KEYS, "public_transport"}  # all that `kind_of` reads
ADDRESS_KEYS = ("addr:city", "addr:suburb", "addr:postcode", "addr:state", "addr:country", "addr:place")
NUMBER_KEYS = ("addr:housenumber", "addr:block_number", "addr:conscriptionnumber", "addr:streetnumber")
STREET_KEYS = ("addr:street", "addr:place", "addr:quarter", "addr:neighbourhood", "addr:hamlet")


@lru_cache(maxsize=4096)
def is_name_key(key: str) -> bool:
    return bool(_NAME_KEY.fullmatch(key))


def names_in(tags: Tags) -> list[str]:
    """Return every name that the object goes by. A bilingual name counts whole and in its halves."""
    names = [value for key, value in tags.items() if is_name_key(key)]
    return names + [
        part for name in names if ";" in name or " / " in name for part in _NAME_SEPARATOR.split(name)
    ]


def is_venue_key(key: str) -> bool:
    """Tell whether a key may bear on a venue's names, address or kind."""
    return key in _KEYS_OF_KINDS or key == "wikidata" or key.startswith("addr:") or is_name_key(key)


def street_of(tags: Tags) -> str:
    """Return what a house is numbered along: a street, a hamlet, or a Japanese neighbourhood."""
    return (
        tags.get("addr:street")
        or tags.get("addr:place")
        or tags.get("addr:quarter", "") + tags.get("addr:neighbourhood", "")
        or tags.get("addr:hamlet", "")
    )


def kind_of(tags: Tags, is_node: bool) -> tuple[str, Rank] | None:
    """Return the kind and rank of a named object, or None if it is no place."""
    if tags.get("place") in SETTLEMENT_KINDS:
        return tags["place"], Rank.SETTLEMENT
    if tags.get("railway") in ("subway_entrance", "train_station_entrance"):
        return "station", Rank.MINOR
    if tags.get("aeroway") == "aerodrome":
        return "aerodrome", Rank.SIGHT
    if tags.get("amenity") in ("bus_station", "ferry_terminal"):
        return tags["amenity"], Rank.SIGHT
    if (
        tags.get("railway") in ("station", "halt")
        or tags.get("public_transport") == "station"
        or tags.get("building") == "train_station"
    ):
        return "station", Rank.STATION
    if "public_transport" in tags or tags.get("highway") == "bus_stop" or tags.get("railway") == "platform":
        return "stop", Rank.MINOR
    if "railway" in tags and is_node:
        return "stop" if tags["railway"] == "tram_stop" else "station", Rank.MINOR
    if tags.get("highway") == "pedestrian" and not is_node:  # a multipolygon, since a way is a street
        return "square", Rank.SIGHT
    for key in _VENUE_KEYS:
        if key in tags:
            kind = key if tags[key] == "yes" else tags[key]
            return kind, Rank.SIGHT if kind in SIGHTS else Rank.MINOR if kind in MINOR_KINDS else Rank.VENUE
    if not is_node and any(key in tags for key in _LONG_KEYS):
        return None
    return "", Rank.MINOR if any(key in tags for key in _ROADSIDE_KEYS) else Rank.VENUE

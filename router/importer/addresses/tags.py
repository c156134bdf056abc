"""What OSM's tags say about names and kinds of place."""

import re
from functools import lru_cache

from router.geocode.index.records import Rank
from router.graph.extract import Tags

_NAME_KEY = re.compile(r"(?:(?:alt|short|official|loc|int)_)?name(?::[a-z]{2,3}(?:[-_]\w+)?)?|brand")
_NAME_SEPARATOR = re.compile(r";| / ")

SETTLEMENTS = {"city", "town", "village", "hamlet", "borough", "suburb", "quarter", "neighbourhood"}
NOT_STREETS = {"bus_stop", "platform", "elevator", "services", "rest_area", "proposed", "corridor"}
KIND_KEYS = ("amenity", "tourism", "shop", "leisure", "historic", "office", "place", "aeroway", "building")
SIGHTS = {
    "aerodrome", "attraction", "castle", "department_store", "hospital", "mall", "museum", "park",
    "place_of_worship", "square", "stadium", "theatre", "townhall", "university", "zoo",
}  # fmt: skip
MINOR_KINDS = {
    "artwork", "atm", "bicycle_parking", "bicycle_rental", "car_sharing", "charging_station", "information",
    "parking", "parking_entrance", "post_box", "shelter", "taxi", "toilets", "vending_machine",
}  # fmt: skip
# These carry a name for miles, so they are no place to go to.
LINE_KEYS = ("railway", "waterway", "power", "route", "boundary")
# These are named after what they lead to.
ROADSIDE_KEYS = ("highway", "entrance", "barrier", "traffic_sign")
_KIND_OF_READS = {*KIND_KEYS, *LINE_KEYS, *ROADSIDE_KEYS, "public_transport"}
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
    return key in _KIND_OF_READS or key == "wikidata" or key.startswith("addr:") or is_name_key(key)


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
    if tags.get("place") in SETTLEMENTS:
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
    for key in KIND_KEYS:
        if key in tags:
            kind = key if tags[key] == "yes" else tags[key]
            return kind, Rank.SIGHT if kind in SIGHTS else Rank.MINOR if kind in MINOR_KINDS else Rank.VENUE
    if not is_node and any(key in tags for key in LINE_KEYS):
        return None
    return "", Rank.MINOR if any(key in tags for key in ROADSIDE_KEYS) else Rank.VENUE

"""The tags of the last metres of a trip: entrances, the sites that have them, and obstacles on the way."""

from enum import IntEnum

import numpy as np

from router.core.arrays import Array
from router.graph.extract import Tags, TagTable
from router.graph.obstacles import MOTORWAY, NO_OBSTACLE, RAILWAY, RIVER
from router.graph.profile import WALKING, Profile
from router.graph.turns import Permission
from router.profiles.access import STATION_DOORS, node_access
from router.profiles.built_in import FOOT
from router.profiles.places import is_place

WALLS = ("wall", "retaining_wall", "city_wall", "fence", "hedge")  # values of `barrier`
HALLS = ("train_station", "terminal")  # values of `building`, which are kept even with no name

# Trams and light railways are left out, since they run in streets and are crossed anywhere.
_OBSTACLES = {
    "railway": dict.fromkeys(("rail", "narrow_gauge", "subway"), RAILWAY),
    "waterway": dict.fromkeys(("river", "canal"), RIVER),
    "highway": dict.fromkeys(("motorway", "motorway_link"), MOTORWAY),
}
_OFF_THE_GROUND = ("tunnel", "bridge", "indoor")
_GATES = ("gate", "entrance", "lift_gate", "swing_gate", "sliding_gate", "kissing_gate", "turnstile")
_NOT_FOR_VISITORS = ("no", "service", "emergency", "exit", "garage", "parking", "delivery", "cellar")
_CAMPUSES = {
    "amenity": ("hospital", "clinic", "university", "college", "school", "prison", "conference_centre"),
    "healthcare": ("hospital", "clinic"),
    "leisure": ("stadium", "sports_centre", "water_park"),
    "shop": ("mall",),
    "tourism": ("museum", "hotel"),
}


class Door(IntEnum):
    """What a node is to someone who wants to get in."""

    NONE = 0
    MAIN = 1
    SIDE = 2
    GATE = 3
    TO_TRAINS = 4  # it leads to a station, and need not lie on any outline
    TO_SUBWAY = 5


class Site(IntEnum):
    """What an object is to someone who looks for its entrance."""

    NONE = 0
    HOUSE = 1  # a building that is no place
    BUILDING = 2  # a place in one building
    GROUNDS = 3  # a place in the open, such as a park. A cafe within it is not its entrance.
    CAMPUS = 4  # a place that is entered at its main building, such as a hospital
    AIRPORT = 5
    TERMINAL = 6
    STATION = 7
    SUBWAY_STATION = 8
    STATION_HALL = 9


def is_wall_or_hall(tags: TagTable) -> Array:
    """Tell which ways matter to doors, though they may be no road, place or address."""
    found: Array = tags.is_in("barrier", WALLS) | tags.is_in("building", HALLS)
    return found


def is_station_door(tags: TagTable) -> Array:
    return tags.is_in("railway", STATION_DOORS)


def is_on_the_ground(tags: Tags) -> bool:
    is_underground = tags.get("location") == "underground"
    return not is_underground and all(tags.get(key, "no") == "no" for key in _OFF_THE_GROUND)


def are_on_the_ground(tags: TagTable) -> Array:
    sets, set_of = tags.distinct((*_OFF_THE_GROUND, "location"))
    found: Array = np.array([is_on_the_ground(one) for one in sets], np.bool_)[set_of]
    return found


def obstacle_kinds(tags: TagTable) -> Array:
    """Return RAILWAY, RIVER, MOTORWAY or NO_OBSTACLE for each way."""
    kinds = np.full(len(tags), NO_OBSTACLE, np.int8)
    may_be = tags.has("railway", "waterway") | tags.is_in("highway", _OBSTACLES["highway"])
    sets, set_of = tags.subset(may_be).distinct((*_OBSTACLES, *_OFF_THE_GROUND, "location", "service"))
    kinds[may_be] = np.array([_obstacle_kind(one) for one in sets], np.int8)[set_of]
    return kinds


def _obstacle_kind(tags: Tags) -> int:
    # Sidings and spurs run through yards and quays, where people do cross them.
    if not is_on_the_ground(tags) or ("railway" in tags and "service" in tags):
        return NO_OBSTACLE
    return next(
        (kinds[tags[key]] for key, kinds in _OBSTACLES.items() if tags.get(key) in kinds), NO_OBSTACLE
    )


def door_kinds(tags: TagTable, profile: Profile) -> tuple[Array, Array]:
    """Return each node's Door, and whether it is private. Drivers and cyclists go through a door on foot."""
    walker = profile if profile.mode == WALKING else FOOT
    kinds = np.zeros(len(tags), np.uint8)
    is_private = np.zeros(len(tags), np.bool_)
    may_be = tags.has("entrance", "barrier", "railway")
    sets, set_of = tags.subset(may_be).distinct(lambda key: not key.startswith(("name", "ref", "addr:")))
    access = np.array([node_access(one, walker) for one in sets], np.uint8)[set_of]
    kinds[may_be] = np.array([_door(one) for one in sets], np.uint8)[set_of] * (access != Permission.CLOSED)
    is_private[may_be] = access == Permission.PRIVATE
    return kinds, is_private


def _door(tags: Tags) -> Door:
    if tags.get("entrance") in _NOT_FOR_VISITORS:
        return Door.NONE
    if tags.get("railway") == "subway_entrance":
        return Door.TO_SUBWAY
    if tags.get("entrance") in ("main", "main_entrance"):
        return Door.MAIN
    if tags.get("railway") == "train_station_entrance":
        return Door.TO_TRAINS
    if "entrance" in tags:
        return Door.SIDE
    return Door.GATE if tags.get("barrier") in _GATES else Door.NONE


def site_kinds(tags: TagTable) -> Array:
    """Return each object's Site."""
    kinds = np.zeros(len(tags), np.uint8)
    is_building = tags.has("building")
    kinds[tags.has("addr:housenumber") | (is_building & tags.has("name", "addr:housename"))] = Site.HOUSE
    places = np.flatnonzero((is_place(tags) | tags.is_in("building", HALLS)) & ~tags.has("highway"))
    keys = (*_CAMPUSES, "aeroway", "railway", "public_transport", "station", "building")
    sets, set_of = tags.subset(places).distinct(keys)
    kinds[places] = np.array([_site(one) for one in sets], np.uint8)[set_of]
    return kinds


def _site(tags: Tags) -> Site:
    if tags.get("aeroway") == "aerodrome":
        return Site.AIRPORT
    if "terminal" in (tags.get("aeroway"), tags.get("building")):
        return Site.TERMINAL
    if tags.get("building") == "train_station":
        return Site.STATION_HALL
    if tags.get("railway") in ("station", "halt"):
        return Site.SUBWAY_STATION if tags.get("station") in ("subway", "light_rail") else Site.STATION
    if tags.get("public_transport") == "platform":
        return Site.NONE
    if any(tags.get(key) in values for key, values in _CAMPUSES.items()):
        return Site.CAMPUS
    return Site.BUILDING if "building" in tags else Site.GROUNDS

"""Kinds of way: walkways with no `highway` tag, squares, and what a traveller is told of or may avoid."""

import numpy as np

from router.core.arrays import Array
from router.graph.extract import Tags, TagTable
from router.graph.profile import DRIVING, Profile
from router.graph.streets import FORD, LIFT, STEPS, TOLL, UNPAVED, Streets
from router.graph.turns import Permission
from router.profiles.access import is_ford, tagged_access
from router.profiles.built_in import CAR

KIND_KEYS = ("highway", "surface", "tracktype", "ford")  # all that kind_flags reads
UNPAVED_SURFACES = {
    *("unpaved", "compacted", "fine_gravel", "gravel", "shells", "rock", "pebblestone", "ground", "dirt"),
    *("earth", "soil", "clay", "grass", "mud", "sand", "woodchips", "snow", "ice", "salt"),
}
# Ways that are walked though they have no `highway` tag, with the road class that each counts as.
WALKWAYS = {
    ("man_made", "pier"): "footway",
    ("public_transport", "platform"): "platform",
    ("railway", "platform"): "platform",
}


SIGN_KEYS = (
    *(
        f"destination{part}{direction}"
        for part in ("", ":ref", ":street")
        for direction in ("", ":forward", ":backward")
    ),
    "junction:ref",
)
AREA_KEYS = ("highway", *(key for key, _ in WALKWAYS))  # a multipolygon with one of them may be walked on
SQUARE_KEYS = (*AREA_KEYS, "area", "type")  # all that `is_square` reads
_SQUARE_CLASSES = (
    "pedestrian footway path platform corridor cycleway living_street residential unclassified service"
)
_NOT_EXITS = "footway path steps cycleway bridleway pedestrian track service construction proposed platform"


def road_class_of(tags: Tags) -> str:
    if "highway" in tags:
        return tags["highway"]
    return next((kind for (key, value), kind in WALKWAYS.items() if tags.get(key) == value), "")


def are_walkways(tags: TagTable) -> Array:
    found: Array = np.logical_or.reduce([tags.is_in(key, [value]) for key, value in WALKWAYS])
    return found


def are_raised_or_sunk(tags: TagTable) -> Array:
    """Tell which ways run above or below a raster's surface, other than bridges and tunnels."""
    kinds = {
        "man_made": ("pier", "breakwater", "groyne", "quay"),
        "floating": ("yes",),
        "covered": ("yes", "roof", "arcade", "colonnade"),
        "tunnel": ("building_passage",),
        "location": ("underground", "overground"),
        "embankment": ("yes", "both", "dyke"),
        "cutting": ("yes", "both"),
    }
    found: Array = np.logical_or.reduce([tags.is_in(key, kinds[key]) for key in kinds])
    return found


def mark_tolls(streets: Streets, way_tags: TagTable, profile: Profile) -> None:
    """Set TOLL on the edges on which this traveller pays, and clear it on all others."""
    modes = profile.modes
    if "hgv" in modes:  # N2 and N3 are the EU's classes of lorry, up to 12 t and above
        modes = ("N3" if profile.weight_t > 12 else "N2", *(mode for mode in modes if mode != "motorcar"))
    keys = (*(f"toll:{mode}" for mode in modes), "toll", *(f"toll:{mode}" for mode in profile.modes))
    sets, set_of = way_tags.distinct((*keys, "highway"))

    def is_charged(tags: Tags) -> bool:
        # On a road for cars, a toll that names no mode is for motor vehicles.
        ignores_plain_toll = profile.mode != DRIVING and tags.get("highway") in CAR.speeds_kmh
        for key in keys:  # the most specific comes first
            if key in tags and not (ignores_plain_toll and key == "toll"):
                return tags[key] != "no"
        return False

    pays = np.array([is_charged(tags) for tags in sets])
    streets.edges["flags"] &= ~np.uint32(TOLL)
    streets.edges["flags"][pays[set_of][streets.edges["way"]]] |= TOLL


def kind_flags(tags: Tags) -> int:
    """Return the edge flags that a way's tags call for."""
    applies = {
        STEPS: tags.get("highway") == "steps",
        UNPAVED: is_unpaved(tags),
        FORD: is_ford(tags),
        LIFT: tags.get("highway") == "elevator",
    }
    return sum(flag for flag in applies if applies[flag])


def is_unpaved(tags: Tags) -> bool:
    """With no surface tagged, bridleways and all tracks but the best grade count as unpaved."""
    if "surface" in tags:
        return any(part.strip() in UNPAVED_SURFACES for part in tags["surface"].replace("/", ";").split(";"))
    return tags.get("highway") in ("track", "bridleway") and tags.get("tracktype") != "grade1"


def is_square(tags: Tags) -> bool:
    """Tell whether a way or a relation outlines open ground, which can be crossed in any direction."""
    is_area = tags.get("area") == "yes" or tags.get("type") == "multipolygon"
    return is_area and road_class_of(tags) in _SQUARE_CLASSES.split()


def signpost(tags: Tags, direction: str) -> str:
    """Return the destinations on a way's sign in one direction, joined by semicolons, road numbers first.

    The way's own number is left out, since directions name that anyway.
    """
    numbers = [number for number in signed_numbers(tags, direction) if number != tags.get("ref")]
    places = _signed(tags, "destination", direction) or _signed(tags, "destination:street", direction)
    return ";".join(filter(None, (" / ".join(numbers), *places)))


def signed_numbers(tags: Tags, direction: str) -> list[str]:
    """Return all the road numbers on a way's sign in one direction."""
    return _signed(tags, "destination:ref", direction)


def _signed(tags: Tags, key: str, direction: str) -> list[str]:
    # A tag that names no direction is for the way's main direction of travel.
    is_main = (direction == "backward") == (tags.get("oneway") == "-1")
    text = tags.get(f"{key}:{direction}") or (tags.get(key, "") if is_main else "")
    return [" ".join(words) for part in text.split(";") if (words := part.split()) not in ([], ["none"])]


def looks_like_exit(tags: Tags) -> bool:
    """Tell whether a driver on a roundabout takes this way for an exit, even if it is for other vehicles."""
    access = tagged_access(tags, ("access",))
    return tags.get("highway", "") not in ("", *_NOT_EXITS.split()) and access != Permission.PRIVATE

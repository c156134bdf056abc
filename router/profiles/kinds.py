"""The kinds of way that a traveller is told of, or may ask to avoid."""

from router.graph.streets import FORD, LIFT, STEPS, UNPAVED
from router.graph.tags import Tags

KIND_KEYS = ("highway", "surface", "tracktype", "ford")  # all that kind_flags reads
UNPAVED_SURFACES = frozenset(
    [
        "unpaved",
        "compacted",
        "fine_gravel",
        "gravel",
        "shells",
        "rock",
        "pebblestone",
        "ground",
        "dirt",
        "earth",
        "soil",
        "clay",
        "grass",
        "mud",
        "sand",
        "woodchips",
        "snow",
        "ice",
        "salt",
    ]
)


def kind_flags(tags: Tags) -> int:
    """Return the edge flags that a way's or a node's tags call for."""
    return (
        STEPS * (tags.get("highway") == "steps")
        | UNPAVED * is_unpaved(tags)
        | FORD * is_ford(tags)
        | LIFT * (tags.get("highway") == "elevator")
    )


def is_ford(tags: Tags) -> bool:
    return tags.get("ford", "no") != "no" or tags.get("highway") == "ford"


def is_unpaved(tags: Tags) -> bool:
    """With no surface tagged, bridleways and all tracks but the best grade count as unpaved."""
    if "surface" in tags:
        return any(part.strip() in UNPAVED_SURFACES for part in tags["surface"].replace("/", ";").split(";"))
    return tags.get("highway") in ("track", "bridleway") and tags.get("tracktype") != "grade1"

"""What a traveller sees beside the road: signposts, squares and the exits of roundabouts."""

from router.graph.access import Access
from router.graph.tags import Tags
from router.profiles.access import tagged_access
from router.profiles.kinds import WALKWAYS, road_class_of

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
_CROSSED = "pedestrian footway path platform corridor cycleway living_street residential unclassified service"
_NOT_EXITS = "footway path steps cycleway bridleway pedestrian track service construction proposed platform"


def is_square(tags: Tags) -> bool:
    """Tell whether a way or a relation outlines open ground, which can be crossed in any direction."""
    is_area = tags.get("area") == "yes" or tags.get("type") == "multipolygon"
    return is_area and road_class_of(tags) in _CROSSED.split()


def signpost(tags: Tags, direction: str) -> str:
    """Return what the sign says in one direction, as a list apart by semicolons. Road numbers come first."""
    is_main = (direction == "backward") == (tags.get("oneway") == "-1")

    def read(key: str) -> list[str]:
        text = tags.get(f"{key}:{direction}") or (tags.get(key, "") if is_main else "")
        return [" ".join(words) for part in text.split(";") if (words := part.split()) not in ([], ["none"])]

    numbers = [number for number in read("destination:ref") if number != tags.get("ref")]
    places = read("destination") or read("destination:street")
    return ";".join(filter(None, (" / ".join(numbers), *places)))


def looks_like_exit(tags: Tags) -> bool:
    """Tell whether a driver on a roundabout takes this way for an exit, even if it is for other vehicles."""
    access = tagged_access(tags, ("access",))
    return tags.get("highway", "") not in ("", *_NOT_EXITS.split()) and access != Access.PRIVATE

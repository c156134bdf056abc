"""A road as a traveller sees it: what it is called, how much it matters, and which way it leads."""

import numpy as np

from router.core.arrays import Array, Record
from router.graph.streets import (
    FERRY,
    KEEPS_LEFT,
    MINOR_RANK,
    RANKED_CLASSES,
    ROUNDABOUT,
    SQUARE,
    is_against,
    road_rank,
)
from router.jit.kernels import helper, inlined, signed

# A road may have several numbers, as in "A 1;E 80".
MAX_NUMBERS = 8  # any after these are ignored
# The classes that maneuvers tell apart by more than their rank.
OTHER, MOTORWAY_LINK, FOOTWAY, STEPS, ELEVATOR = range(5)

# Kernels cannot compare texts quickly, so a ROAD holds a *key*, a 32-bit hash, of each that they compare.
ROAD = np.dtype(
    [
        # Indices into the map's texts, which are 0 for none.
        *((text, "<u4") for text in ("name", "ref", "signposted", "road_class")),
        ("name_key", "<u4"),  # shared by most spellings of the name
        ("numbers", "<u4", MAX_NUMBERS),  # a key for each part of `ref`
        ("number_count", "u1"),
        ("kind", "u1"),
        ("rank", "u1"),  # 0 for the greatest roads
        *((flag, "?") for flag in ("is_against", "is_link", "is_ring", "is_ferry", "is_square")),
        ("is_signed", "?"),  # it has a destination sign in the direction of travel
        ("keeps_left", "?"),
        ("angle", "<f8"),  # from straight on; right is positive
        # Of a side road: the public may turn into it from the stretch before, and it is not on a square.
        ("is_open", "?"),
        # The rest is only of a stretch, which is a road that the leg takes. `course` fills it in.
        ("turns_back", "?"),
        *((code, "u1") for code in ("mode", "climb")),
        ("marks", "<u4"),
        *((measure, "<f8") for measure in ("start_m", "end_m", "bearing_before", "bearing_after")),
        *((index, "<i8") for index in ("first_side_road", "end_side_road")),
    ],
    align=True,
)
_SPACE, _NEW_LINE, _SEMICOLON, _SLASH = b" \n;/"


@inlined
def _with_byte(key: int, byte: int) -> int:
    """Return the key of a text that is one byte longer. That of no text is 0."""
    return (key * 1_000_003 ^ signed(byte)) & 0xFFFF_FFFF


@inlined
def _key(text: Array) -> int:
    key = 0
    for byte in text:
        key = _with_byte(key, byte)
    return key


def _class_table() -> Array:
    """Return a row for each class of road that counts: its key, kind and rank, and whether it is a link."""
    kinds = {"motorway_link": MOTORWAY_LINK, "footway": FOOTWAY, "steps": STEPS, "elevator": ELEVATOR}
    names = {**dict.fromkeys(name + end for name in RANKED_CLASSES for end in ("", "_link")), **kinds}
    keys = (_key(np.frombuffer(name.encode(), np.uint8)) for name in names)
    facts = ((kinds.get(name, OTHER), road_rank(name), name.endswith("_link")) for name in names)
    return np.array([(key, *rest) for key, rest in zip(keys, facts, strict=True)], np.int64)


_CLASSES = _class_table()


@inlined
def _read_class(text: Array, road: Record) -> None:
    key = _key(text)
    road.kind = OTHER
    road.rank = MINOR_RANK
    road.is_link = False
    for row in range(len(_CLASSES)):
        if _CLASSES[row, 0] == key:
            road.kind = _CLASSES[row, 1]
            road.rank = _CLASSES[row, 2]
            road.is_link = _CLASSES[row, 3] != 0
            return


@inlined
def _read_numbers(ref: Array, road: Record) -> None:
    """Give each part of a `ref` its key, regardless of spaces. An empty part gets none."""
    index = 0
    for byte in ref:
        if byte in (_SEMICOLON, _SLASH):
            index = signed(road.number_count)
        elif byte != _SPACE and index < MAX_NUMBERS:
            road.numbers[index] = _with_byte(signed(road.numbers[index]), byte)
            road.number_count = index + 1


@inlined
def _has_line(text: Array, wanted: int) -> bool:
    """Tell whether the line with this index holds any text."""
    line = 0
    for byte in text:
        if byte == _NEW_LINE:
            line += 1
        elif line == wanted:
            return True
    return False


@helper
def read_road(edge: Record, directed: int, ways: Array, first_byte: Array, utf8: Array, road: Record) -> None:
    """Fill in a zeroed ROAD with what the map says of a directed edge.

    `first_byte` and `utf8` are its texts.
    """
    way = ways[edge.way]
    road.name = way.name
    road.ref = way.ref
    road.signposted = way.signposted
    road.road_class = way.road_class
    road.name_key = edge.name_key
    road.is_against = is_against(directed)
    road.is_ring = edge.flags & ROUNDABOUT != 0
    road.is_ferry = edge.flags & FERRY != 0
    road.is_square = edge.flags & SQUARE != 0
    road.keeps_left = edge.flags & KEEPS_LEFT != 0
    _read_class(utf8[first_byte[way.road_class] : first_byte[way.road_class + 1]], road)
    _read_numbers(utf8[first_byte[way.ref] : first_byte[way.ref + 1]], road)
    signs = utf8[first_byte[way.signposted] : first_byte[way.signposted + 1]]
    road.is_signed = _has_line(signs, 1 if road.is_against else 0)


@inlined
def is_named(road: Record) -> bool:
    return bool(road.name) or bool(road.ref)


@inlined
def is_fast(road: Record) -> bool:
    """Tell whether a road is the main carriageway of a road of the highest rank, such as a motorway."""
    return bool(road.rank == 0 and not road.is_link)


@helper
def is_same(one: Record, other: Record) -> bool:
    """Tell whether two ROADs are one road to a traveller.

    They are if they share a name. A shared number also counts, if either has no name or both are fast roads.
    """
    if one.name and other.name:
        if one.name == other.name or (one.name_key != 0 and one.name_key == other.name_key):
            return True
        if not (is_fast(one) and is_fast(other)):
            return False
    for index in range(one.number_count):
        for twin in range(other.number_count):
            if one.numbers[index] == other.numbers[twin]:
                return True
    return False

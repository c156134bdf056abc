"""Parsing OPL, osmium's line format.

pyosmium has no bulk interface, and handing each tag and node to Python takes several times longer than
letting it write the wanted objects as OPL and parsing that in bulk.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import numpy as np

from router.core.arrays import Array, offsets
from router.core.geometry import E7
from router.graph.extract import MISSING, Member, Node, Relation, Tags, Ways

FORMAT = "opl,add_metadata=version,locations_on_ways=true"
_ESCAPE = re.compile(r"%([0-9a-f]+)%")
_SEPARATORS = str.maketrans("nxy,\n", "     ")
_NOWHERE = 999


class ManyVersionsError(Exception):
    """The data holds deleted objects, or two versions of one."""


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "%" in text else text


@lru_cache(maxsize=1 << 16)
def _tag(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    return _unescaped(key), _unescaped(value).strip()


@lru_cache(maxsize=1 << 14)
def _tags(field: str) -> Tags:
    return dict(map(_tag, field[1:].split(","))) if len(field) > 1 else {}


def _objects(lines: Iterable[str]) -> Iterable[tuple[int, Tags, str]]:
    """Yield each object's id, tags and remaining fields. One that is listed twice counts once."""
    seen: dict[str, str] = {}
    for line in lines:
        name, version, state, tags, rest = line.split(" ", 4)
        earlier = seen.get(name, version)
        # v0 is no version: Overpass may list an object once with its version and once without.
        if state == "dD" or (earlier != version and "v0" not in (earlier, version)):
            raise ManyVersionsError(name)
        if name not in seen:
            seen[name] = version
            yield int(name[1:]), _tags(tags), rest


def parse_nodes(lines: Iterable[str]) -> list[Node]:
    nodes = []
    for node_id, tags, rest in _objects(lines):
        lon, lat = (field[1:] for field in rest.split())
        if lon and lat:
            nodes.append(Node(node_id, float(lat), float(lon), tags))
    return nodes


def parse_relations(lines: Iterable[str]) -> list[Relation]:
    relations = []
    for relation_id, tags, rest in _objects(lines):
        parts = (member.partition("@") for member in rest[1:].strip().split(",") if member)
        members = [Member(name[0], int(name[1:]), _unescaped(role)) for name, _, role in parts]
        relations.append(Relation(relation_id, members, tags))
    return relations


def parse_ways(lines: Iterable[str]) -> Ways:
    ids: list[int] = []
    tags: list[Tags] = []
    counts: list[int] = []
    node_ids: list[Array] = [np.empty(0, np.int64)]
    points: list[Array] = [np.empty((0, 2), np.int32)]
    objects = (way for way in _objects(lines) if "n" in way[2])
    while block := list(islice(objects, 20_000)):
        ids += [way[0] for way in block]
        tags += [way[1] for way in block]
        counts += [way[2].count("n") for way in block]
        text = "".join([way[2][1:] for way in block]).replace("xy", f"x{_NOWHERE}y{_NOWHERE}")
        numbers = np.fromstring(text.translate(_SEPARATORS), sep=" ").reshape(-1, 3)  # id, lon, lat
        node_ids.append(numbers[:, 0].astype(np.int64))
        lat_lon = numbers[:, :0:-1]
        points.append(np.where(lat_lon == _NOWHERE, MISSING, np.rint(lat_lon * E7)).astype(np.int32))
    ways = Ways(
        np.array(ids, np.int64), tags, offsets(counts), np.concatenate(node_ids), np.concatenate(points)
    )
    return ways.subset(np.argsort(ways.ids))

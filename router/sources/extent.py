"""How far an OSM file's data reaches."""

import contextlib
from pathlib import Path

import numpy as np
import osmium

from router.core.geometry import E7
from router.sources.extract import MISSING, Extract, Ways

# An extract holds the ways that touch its box, and a few more that complete its relations.
LEAST_SHARE_TOUCHING = 0.95
MAX_BOX_DEG = 90  # a box as wide as this is a tool's default, and says nothing of the data


def roads_of(ways: Ways) -> Ways:
    return ways.subset(np.flatnonzero(["highway" in tags for tags in ways.tags]))


def file_box(path: Path, roads: Ways) -> list[float] | None:
    """Return the south, west, north and east that a file states, unless its roads contradict them."""
    box, is_placed = _stated_box(path), roads.points_e7[:, 0] != MISSING
    if box is None or box[3] - box[1] >= MAX_BOX_DEG or not is_placed.any():
        return None
    points = roads.points_e7[is_placed] / E7
    way_of = np.repeat(roads.ids, np.diff(roads.first))[is_placed]
    is_inside = ((points >= box[:2]) & (points <= box[2:])).all(axis=1)
    touches = len(np.unique(way_of[is_inside])) >= LEAST_SHARE_TOUCHING * len(np.unique(way_of))
    return box if touches else None


def data_box(extract: Extract) -> list[float] | None:
    """Return the box of the roads and the houses. Ferries and rivers run on far beyond an extract."""
    ways = extract.ways
    counts = np.array(["highway" in tags or "addr:housenumber" in tags for tags in ways.tags], np.bool_)
    on_ways = ways.points_e7[counts.repeat(np.diff(ways.first)) & (ways.points_e7[:, 0] != MISSING)] / E7
    houses = [(node.lat, node.lon) for node in extract.nodes if "addr:housenumber" in node.tags]
    points = np.vstack((on_ways, np.reshape(houses, (-1, 2))))
    return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()] if len(points) else None


def _stated_box(path: Path) -> list[float] | None:
    for kind in ("pbf", "osm", "osm.gz", "osm.bz2"):  # the content decides, as names often lie
        with (
            contextlib.suppress(RuntimeError, ValueError, osmium.InvalidLocationError),
            osmium.io.Reader(osmium.io.File(str(path.absolute()), kind), osmium.osm.NOTHING) as reader,
        ):
            box = reader.header().box()
            low, high = box.bottom_left, box.top_right
            return [low.lat, low.lon, high.lat, high.lon] if box.valid() else None
    return None

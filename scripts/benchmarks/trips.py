"""Seeded random trips, drawn from the raw file so that no router's own graph picks them."""

import random
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import osmium

Point = tuple[float, float]
Trip = tuple[Point, Point]

PUBLIC_ROADS = (
    "motorway",
    "trunk",
    "primary",
    "secondary",
    "tertiary",
    "unclassified",
    "residential",
    "living_street",
)
ACCESS_KEYS = ("motorcar", "motor_vehicle", "vehicle", "access")  # most specific first
KERB_DEGREES = 3e-5  # a few metres off the road, so that snapping has work to do


def open_directions(tags: osmium.osm.TagList) -> tuple[bool, bool]:
    """Tell whether any car may plainly drive along the way, and against it."""
    access = next((tags[key] for key in ACCESS_KEYS if key in tags), "yes")
    if not tags["highway"].startswith(PUBLIC_ROADS) or access not in ("yes", "designated"):
        return False, False
    implied = tags["highway"] == "motorway" or "junction" in tags
    oneway = tags.get("oneway", "yes" if implied else "no")
    return oneway != "-1", oneway in ("no", "-1")


class Survey(NamedTuple):
    connected: set[int]  # the nodes of the largest network in which every node can reach every other
    doorsteps: list[Point]  # a point beside the middle of each of its residential streets


@cache
def survey(extract: Path) -> Survey:
    roads: nx.DiGraph[int] = nx.DiGraph()
    unusable: set[int] = set()
    middles: list[tuple[int, int, Point]] = []
    items = osmium.FileProcessor(str(extract), osmium.osm.NODE | osmium.osm.WAY).with_locations()
    for item in items.with_filter(osmium.filter.KeyFilter("highway", "barrier")):
        if isinstance(item, osmium.osm.Node) and "barrier" in item.tags:
            unusable.add(item.id)
        if not isinstance(item, osmium.osm.Way) or "highway" not in item.tags or len(item.nodes) < 2:
            continue
        nodes = list(item.nodes)
        refs = [node.ref for node in nodes]
        unusable.update(node.ref for node in nodes if not node.location.valid())
        forward, backward = open_directions(item.tags)
        if forward:
            roads.add_edges_from(pairwise(refs))
        if backward:
            roads.add_edges_from(pairwise(reversed(refs)))
        a = nodes[len(nodes) // 2 - 1]
        b = nodes[len(nodes) // 2]
        if item.tags["highway"] == "residential" and a.location.valid() and b.location.valid():
            point = ((a.lat + b.lat) / 2 + KERB_DEGREES, (a.lon + b.lon) / 2 + KERB_DEGREES)
            middles.append((a.ref, b.ref, point))
    roads.remove_nodes_from(unusable)
    connected: set[int] = max(nx.strongly_connected_components(roads), key=len, default=set())
    return Survey(connected, [point for a, b, point in middles if a in connected and b in connected])


def random_trips(extract: Path, count: int, seed: int) -> list[Trip]:
    candidates = survey(extract).doorsteps
    points = random.Random(seed).choices(candidates, k=2 * count) if candidates else []
    return list(zip(points[::2], points[1::2], strict=True))

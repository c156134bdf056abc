"""A larger map, made of copies of an extract in a grid, with main roads between neighbours."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import osmium
from osmium.osm import mutable

from benchmarks.harness import require
from benchmarks.trips import Point, survey

COLUMNS = 5
COUNT = 10
JOINS = 5  # roads between two neighbours, at most
MAIN_ROADS = ("motorway", "trunk", "primary", "secondary")
JOIN_TAGS = {"highway": "trunk", "oneway": "no", "maxspeed": "90"}
LAT = 0
LON = 1


class Copies:
    def __init__(self, extract: Path) -> None:
        self.extract = extract
        self.points: dict[int, Point] = {}
        connected = survey(extract).connected
        main = set()
        largest_id = 0
        for item in osmium.FileProcessor(str(extract)):
            largest_id = max(largest_id, abs(item.id))
            if isinstance(item, osmium.osm.Node) and item.id in connected:
                self.points[item.id] = item.lat, item.lon
            elif isinstance(item, osmium.osm.Way) and item.tags.get("highway") in MAIN_ROADS:
                main.update(node.ref for node in item.nodes)
        self.main_nodes = sorted(main & connected)
        require(self.main_nodes, f"{extract.name} has no main roads to join copies by")
        self.id_step = 2 * largest_id + 1
        self.step: list[float] = (1.02 * np.ptp(list(self.points.values()), axis=0)).tolist()

    def moved(self, point: Point, copy: int) -> Point:
        row, column = divmod(copy, COLUMNS)
        return point[LAT] + row * self.step[LAT], point[LON] + column * self.step[LON]

    def gates(self, axis: int) -> Iterator[tuple[int, int]]:
        """Yield the last and the first main-road node along an axis, in each of several bands across it."""
        across = sorted(self.main_nodes, key=lambda node: self.points[node][1 - axis])
        for band in np.array_split(across, min(JOINS, len(across))):
            along = sorted(band.tolist(), key=lambda node: self.points[node][axis])
            yield along[-1], along[0]

    def joins(self) -> Iterator[list[int]]:
        eastward = [(copy, copy + 1) for copy in range(COUNT) if (copy + 1) % COLUMNS]
        northward = [(copy, copy + COLUMNS) for copy in range(COUNT - COLUMNS)]
        for axis, neighbours in ((LON, eastward), (LAT, northward)):
            for last, first in self.gates(axis):
                yield from ([last + a * self.id_step, first + b * self.id_step] for a, b in neighbours)

    def write(self, path: Path) -> None:
        partial = path.with_name(f"partial-{path.name}")
        with osmium.SimpleWriter(str(partial), overwrite=True) as writer:
            for kind in (osmium.osm.NODE, osmium.osm.WAY, osmium.osm.RELATION):
                for copy in range(COUNT):
                    self._add_copy(writer, kind, copy)
                if kind == osmium.osm.WAY:
                    for way_id, nodes in enumerate(self.joins(), COUNT * self.id_step):
                        writer.add_way(mutable.Way(id=way_id, nodes=nodes, tags=JOIN_TAGS))
        partial.replace(path)

    def _add_copy(self, writer: osmium.SimpleWriter, kind: osmium.osm.osm_entity_bits, copy: int) -> None:
        shift = copy * self.id_step
        for item in osmium.FileProcessor(str(self.extract), kind):
            if isinstance(item, osmium.osm.Node):
                location = self.moved((item.lat, item.lon), copy)[::-1]
                writer.add_node(mutable.Node(id=item.id + shift, location=location, tags=item.tags))
            elif isinstance(item, osmium.osm.Way):
                nodes = [node.ref + shift for node in item.nodes]
                writer.add_way(mutable.Way(id=item.id + shift, nodes=nodes, tags=item.tags))
            elif isinstance(item, osmium.osm.Relation):
                members = [(member.type, member.ref + shift, member.role) for member in item.members]
                writer.add_relation(mutable.Relation(id=item.id + shift, members=members, tags=item.tags))

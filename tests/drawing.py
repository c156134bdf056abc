"""Maps drawn in ASCII, written out as OSM XML and read by the real importer.

A letter is a node and a digit a free point. Tags are written "key=value|key=value", and ways are
residential streets unless they say otherwise ("highway=" removes the tag).
"""

import math
from xml.etree.ElementTree import Element, SubElement, tostring

import router
from router.core.geometry import METRES_PER_DEGREE, wrapped
from router.importer.osm.inventory import Inventory
from router.importer.osm.reading import read_extract


def parse_tags(text, **defaults):
    given = text if isinstance(text, dict) else dict(pair.split("=", 1) for pair in text.split("|") if pair)
    return {key: value for key, value in (defaults | given).items() if value}


class Drawing:
    def __init__(self, picture, ways, nodes=None, turns=(), step_m=100, origin=(50.0, 10.0), missing=""):
        """Each turn is (from ways, via, to ways, tags): names apart by spaces, a single letter for a node."""
        step = step_m / METRES_PER_DEGREE
        lat, lon = origin
        self.points = {
            mark: (lat - row * step, wrapped(lon + column * step / math.cos(math.radians(lat))))
            for row, line in enumerate(picture.splitlines())
            for column, mark in enumerate(line)
            if mark != " "
        }
        self.node_id = {mark: index for index, mark in enumerate(filter(str.isalpha, self.points), 1)}
        self.way_id = {way: index for index, way in enumerate(ways, 1)}
        self.ways, self.nodes, self.turns, self.missing = ways, nodes or {}, turns, missing

    def element(self):
        osm = Element("osm", version="0.6")

        def add(kind, number, tags, children=(), **attributes):
            item = SubElement(osm, kind, id=str(number), version="1", **attributes)
            item.extend([*children, *(Element("tag", k=key, v=value) for key, value in tags.items())])

        for mark, number in self.node_id.items():
            if mark not in self.missing:
                lat, lon = self.points[mark]
                add("node", number, parse_tags(self.nodes.get(mark, "")), lat=f"{lat:.7f}", lon=f"{lon:.7f}")
        for way, number in self.way_id.items():
            refs = [Element("nd", ref=str(self.node_id[mark])) for mark in way]
            add("way", number, parse_tags(self.ways[way], highway="residential"), refs)
        for number, (*parts, tags) in enumerate(self.turns, 1):
            members = [
                Element("member", type="node", ref=str(self.node_id[name]), role=role)
                if len(name) == 1
                else Element("member", type="way", ref=str(self.way_id.get(name, 999)), role=role)
                for names, role in zip(parts, ("from", "via", "to"), strict=True)
                for name in names.split()
            ]
            add("relation", number, parse_tags(tags, type="restriction"), members)
        return osm

    def write(self, folder):
        path = folder / "drawing.osm"
        path.write_bytes(tostring(self.element(), encoding="utf-8"))
        return path

    def open(self, folder, **options):
        return router.Router.open(self.write(folder), **options)

    def route(self, city, marks):
        """Return the route through these marks, having checked that all algorithms agree on its cost."""
        routes = [city.route(*map(self.points.get, marks), algorithm=name) for name in router.ALGORITHMS]
        assert len({route.cost for route in routes}) == 1
        return routes[-1]

    def spell(self, route):
        """Return the letters of the nodes that a route passes."""
        letters = {number: mark for mark, number in self.node_id.items()}
        return "".join(letters[number] for number in route.node_ids)


def read_osm(path, area=None):
    """Return what one file holds within an area."""
    return read_extract(Inventory([path]), path.name, area)

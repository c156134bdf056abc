"""Small runs of every feature, which between them call every kernel with every set of types that it gets.

A kernel can be compiled only once the types of its arguments are known. A list of those would go out of date,
so they are learnt by running the features. jit/ahead.py runs each exercise in a process of its own.

To cover a new kernel, call its feature in one of these functions. tests/test_compiling.py names any that is
missed.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from router.core.errors import MissingExtraError, RouterError, require
from router.engine.snapping import STOP
from router.engine.trip import Trip
from router.geocode.geocoder import Geocoder
from router.graph.streets import WELL_CONNECTED
from router.importer.addresses.assembly import build_tables
from router.importer.from_osm import build_network
from router.importer.osm.inventory import Inventory
from router.importer.osm.reading import read_extract
from router.maps.prepared import Prepared
from router.profiles.built_in import CAR
from router.route.directions.maneuvers import MANEUVER
from router.route.directions.roads import ROAD
from router.route.directions.tidying import add_climbs
from router.route.result import Route
from router.router import Router
from router.search.bounds import LandmarkTable
from router.search.landmarks import ROW_TYPES, Landmarks

START = "Bulevardi 14"
END = "Unioninkatu 45"
ONE_STREET = """<osm version="0.6">
<node id="1" lat="60.17" lon="24.94"/><node id="2" lat="60.171" lon="24.94"/>
<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="residential"/></way>
</osm>"""


def search() -> None:
    """Reach the slowest kernel of a first route at once."""
    _find_no_legs(_one_street(16))


def wide_search() -> None:
    """Landmarks have 32 bits on some maps, and each kernel that reads them is then another."""
    _find_no_legs(_one_street(32))


def directions() -> None:
    """Describe a trip that is made by hand, so as not to wait for the search."""
    engine = _one_street(16)._engine
    ends = engine.snap([(60.17, 24.94), (60.171, 24.94)])
    length_cm = engine.network.streets.edges["length_cm"][0]
    trip = Trip.along(
        engine.network, ends, np.zeros(1, np.uint32), "alt", cost=0, start_cm=0, end_cm=length_cm
    )
    Route(trip).as_dict()


def clock() -> None:
    for city in _both_widths():
        city.route(START, END, depart="Mon 08:30").as_dict()
        city.route(START, END, arrive="Mon 08:30")
    Router.sample().scenario(closed="Bulevardi").route(START, "Bulevardi 5", depart="Mon 08:30")


def matching() -> None:
    fixes = [(60.1700, 24.94), (60.1705, 24.94), (60.1710, 24.94)]
    _one_street(16).match(fixes, times=[0, 10, 20])


def hierarchy() -> None:
    """Build, repair and sweep a hierarchy, and check it in a file."""
    for city in _both_widths():
        city.prepare()
        with tempfile.TemporaryDirectory() as folder:
            city.save(Path(folder) / "city.router")
            Router.open(Path(folder) / "city.router")
        closed = city.scenario(closed="Mannerheimintie")
        closed.prepare().matrix(city.addresses()[:60])


def studies() -> None:
    city = Router.sample()
    city.route(START, END)._page()
    _ = city.isochrones(START, 2).__geo_interface__
    city.reverse(START)
    city.loop(START, 2000)
    city.access([START, END], city.places(amenity="pharmacy"))
    city.matrix([START], city.addresses()[:60])
    city.alternatives(START, END)
    city.tour([START, END, START])
    city.tour(city.addresses()[:20], round_trip=False)
    city.loads([(START, END)])
    city.scenario(closed="Bulevardi").route(START, "Bulevardi 5")
    city.scenario(factors={int(city.streets().edge_ids[0]): 2})
    # A trip to a street that is cut off has no route, and a kernel finds out why.
    streets = city._engine.network.streets
    cut_off = streets.edges[streets.edges["flags"] & WELL_CONNECTED == 0]
    for point in streets.coordinates(cut_off["first_point"]):
        with suppress(RouterError):
            city.route(START, point, START)
    add_climbs(np.empty(0, ROAD), np.empty(0, MANEUVER), np.empty(0, MANEUVER))  # for a walk over steps


def graphs() -> None:
    """A user's own graph is searched by its float weights. One very heavy edge makes the landmarks wide."""
    with suppress(MissingExtraError):
        networkx = require("networkx", "osmnx")
        for heaviest in (1.5, 1e6):
            graph = networkx.path_graph(9)
            networkx.set_edge_attributes(graph, 1.1, "weight")
            graph.edges[0, 1]["weight"] = heaviest
            Router.from_networkx(graph, "weight").route_nodes(0, 8)


def server() -> None:
    with suppress(MissingExtraError):
        from router.server.app import warm_up

        warm_up(Router.sample())


def _both_widths() -> Iterator[Router]:
    """Yield the sample with landmarks of each width. Costs that are far apart make them wide."""
    city = Router.sample()
    yield city
    # Speeding one street up is what makes a scenario choose landmarks of its own.
    fast, *slow = city.route(START, END).way_ids
    yield city.scenario(speeds=dict.fromkeys(slow, 0.1) | {fast: 200})


def _one_street(landmark_bits: int) -> Router:
    """Return a map that needs no large kernel: it is read from XML, and its table of landmarks is empty."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "street.osm"
        path.write_text(ONE_STREET, encoding="utf-8")
        extract = read_extract(Inventory([path]), path.name, None)
    table = LandmarkTable(rows=np.empty((0, 2), ROW_TYPES[landmark_bits]), quantum=1)
    landmarks = Landmarks(vertices=np.empty(0, np.uint32), table=table, selection="avoid")
    return Router(
        Prepared(build_network(extract, CAR, "time"), Geocoder(build_tables(extract, ())), landmarks)
    )


def _find_no_legs(city: Router) -> None:
    no_stops = np.empty(0, STOP)
    city._engine.legs(no_stops, no_stops, "alt")


if __name__ == "__main__":
    globals()[sys.argv[1]]()

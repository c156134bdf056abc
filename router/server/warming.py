"""Compiling kernels before the first request. Small routes get no thread, so a wait would hold up all."""

from contextlib import suppress

import numpy as np

from router.core.errors import RouterError
from router.engine.failures import MAIN_NETWORK_WITHIN_M
from router.engine.snapping import STOP, new_queue, snap_to_main_network
from router.graph.streets import CLOSED, FERRY, WELL_CONNECTED
from router.route.directions.climbs import add_climbs
from router.route.directions.roads import ROAD
from router.route.directions.vocabulary import MANEUVER
from router.router import Router
from router.server.osrm.lines import geometry, simplified

EDGES_SEEN = 1000  # in looking for a street to try


def warm_up(city: Router) -> None:
    """Run each common kind of query once, along one long street."""
    network = city.engine.network
    edges = network.streets.edges[:EDGES_SEEN]
    is_usable = edges["flags"] & (WELL_CONNECTED | CLOSED | FERRY) == WELL_CONNECTED
    edge = edges[(edges["length_cm"] * is_usable).argmax()]
    ends = network.streets.coordinates(np.array([edge["first_point"], edge["last_point"]]))
    city.matrix(ends)
    city.engine.placer.nearest(ends[0, 0], ends[0, 1], 1, 1)
    for start, end in (ends, ends[::-1]):  # the street may be one-way
        with suppress(RouterError):
            city.route(start, end).as_dict()
            city.isochrones(start, 0.1)
    geometry(simplified([ends]), "polyline")
    # Only routes with steps or a lift need the first of these, and only those that do not exist the second.
    add_climbs(np.empty(0, ROAD), np.empty(0, MANEUVER), np.empty(0, MANEUVER))
    snap_to_main_network(network.index, new_queue(network.index), np.empty(0, STOP), MAIN_NETWORK_WITHIN_M)

"""The `Trip` along a stretch. Its stops lie on the street and have no doors, so none is off the road."""

import numpy as np

from router.core.arrays import Array, Record, offsets, ranges, records
from router.engine.seeds import LEG
from router.engine.snapping import STOP
from router.engine.stops import Stops
from router.engine.trip import PIECE, Trip, piece_shapes
from router.graph.directed import edge_of, is_against
from router.graph.network import Network
from router.search.graph import NONE

ALGORITHM = "matching"


def plain_trip(network: Network, stretch: Record, parts: Array, fixes: Array) -> Trip:
    """Return the one leg of a stretch that never turns round in mid-street. This is the quick way."""
    legs, stops = np.zeros(1, LEG), np.zeros(2, STOP)
    leg = legs[0]
    leg["edge_count"], leg["start_cm"], leg["end_cm"] = len(parts), parts[0]["from_cm"], parts[-1]["to_cm"]
    for total in ("length_cm", "cost", "duration_ms"):
        leg[total] = stretch[total]
    for end in (0, -1):
        stop, fix, directed = stops[end], fixes[end], int(parts[end]["edge"])
        stop["edge"], stop["junction"], stop["along_cm"] = edge_of(directed), NONE, fix["offset_cm"]
        if is_against(directed):
            stop["along_cm"] = network.streets.edges[edge_of(directed)]["length_cm"] - fix["offset_cm"]
        stop["lat"] = stop["road_lat"] = fix["road_lat"]
        stop["lon"] = stop["road_lon"] = fix["road_lon"]
    return Trip(network, Stops(network, stops), legs, parts["edge"].astype(np.uint32), ALGORITHM)


def trip_through(network: Network, parts: Array, first_part: int, fixes: Array) -> tuple[Trip, list[int]]:
    """Return the trip with a stop at each of these fixes and each turning round, and the fixes' stops."""
    turns, at = parts["turns_round"].nonzero()[0], fixes["piece"] - first_part
    order = np.argsort(np.append(2 * at + 1, 2 * turns), kind="stable")
    # Where one turns round, one arrives on a part and leaves on the next.
    arriving, leaving = np.append(at, turns - 1)[order], np.append(at, turns)[order]
    arriving_cm = np.append(fixes["offset_cm"], parts["to_cm"][turns - 1])[order].astype(np.int64)
    leaving_cm = np.append(fixes["offset_cm"], parts["from_cm"][turns])[order].astype(np.int64)

    directed, counts = parts["edge"], arriving[1:] - leaving[:-1] + 1
    length_cm = network.streets.edges["length_cm"][edge_of(directed)]
    legs = records(LEG, len(counts), first_edge=offsets(counts)[:-1], edge_count=counts)
    legs["start_cm"], legs["end_cm"] = leaving_cm[:-1], arriving_cm[1:]
    legs["turns_round"] = (leaving > arriving)[:-1]
    whole = network.turns.directed_edges[directed]
    for total, of_part, of_edge in (
        ("length_cm", parts["to_cm"] - parts["from_cm"], length_cm),
        ("cost", parts["cost"], whole["cost"]),
        ("duration_ms", parts["duration_ms"], whole["duration_ms"]),
    ):
        before = offsets(of_part)[:-1] - of_edge * parts["from_cm"].astype(np.int64) // length_cm
        legs[total] = np.diff(before[leaving] + of_edge[leaving] * leaving_cm // length_cm[leaving])

    on = directed[arriving]
    spots = records(PIECE, len(on), edge=on, from_cm=arriving_cm, to_cm=arriving_cm)
    lat, lon = piece_shapes(network, spots)[0].T
    stops = records(
        STOP, len(on), lat=lat, lon=lon, road_lat=lat, road_lon=lon, edge=edge_of(on), junction=NONE
    )
    stops["along_cm"] = np.where(is_against(on), length_cm[arriving] - arriving_cm, arriving_cm)
    edges = directed[ranges(leaving[:-1], counts)].astype(np.uint32)
    trip = Trip(network, Stops(network, stops), legs, edges, ALGORITHM)
    return trip, np.flatnonzero(order < len(fixes)).tolist()

"""What a traveller meets along a trip: each stretch of road, and the side roads where it begins."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.core.geometry import wrapped
from router.graph.access import Access
from router.graph.directed import edge_of, is_against, reverse
from router.graph.extract import positions_in
from router.graph.network import Network
from router.graph.streets import (
    CLOSED_EXIT,
    FERRY,
    FORD,
    LIFT_AT_END,
    LIFT_AT_START,
    ROUNDABOUT,
    SQUARE,
    TOLL,
    TRAIN,
)
from router.route.directions.roads import Road, roads_of
from router.search.graph import UNREACHABLE, vertex_of

SIGHT_CM = 2_000  # a road's direction is taken this far from the junction, past the flare of its mouth
PUSHING, ON_FERRY, ON_TRAIN = "pushing bike", "ferry", "train"  # beside the profiles' own modes
# What a stretch brings that its road does not tell of. The last two lie at its beginning.
HAS_TOLL, HAS_FORD, AFTER_LIFT, AFTER_CLOSED_EXIT = TOLL, FORD, LIFT_AT_START, CLOSED_EXIT


class SideRoad(NamedTuple):
    road: Road
    angle: float  # from straight on; right is positive
    is_open: bool  # the public may turn into it from the stretch before, and it is no line over a square


class Stretch(NamedTuple):
    """A piece of a trip. The side roads and `bearing_before` of a leg's first mean nothing."""

    road: Road
    mode: str
    start_m: float
    end_m: float
    bearing_before: float
    bearing_after: float
    angle: float  # from the one to the other; right is positive
    turns_back: bool
    marks: int
    side_roads: list[SideRoad]


def course(network: Network, pieces: Array) -> list[Stretch]:
    """Return a stretch for each of a trip's pieces."""
    if not len(pieces):
        return []
    streets, taken = network.streets, pieces["edge"]
    arrivals = np.append(taken[0], taken[:-1])
    owners, sides, is_open = _side_roads(network, arrivals, taken)
    directed, count = np.append(taken, sides), len(taken)
    edges, against = edge_of(directed), is_against(directed).astype(np.int64)
    bearings = streets.leaving_bearings(edges, np.minimum(SIGHT_CM, streets.edges["length_cm"][edges]))
    leaving = bearings[np.arange(len(edges)), against]
    previous = np.append(0, np.arange(count - 1))
    before, after = (bearings[previous, 1 - against[previous]] + 180) % 360, leaving[:count]

    roads, flags = roads_of(streets, directed), streets.edges["flags"][edges]
    is_open &= flags[count:] & SQUARE == 0
    angles = wrapped(leaving[count:] - before[owners]).tolist()
    side_roads = list(map(SideRoad, roads[count:], angles, is_open.tolist()))
    first = np.searchsorted(owners, np.arange(count + 1)).tolist()

    flags = flags[:count]
    after_lift = flags & np.where(against[:count], LIFT_AT_END, LIFT_AT_START) > 0
    marks = flags & (HAS_TOLL | HAS_FORD | AFTER_CLOSED_EXIT) | AFTER_LIFT * after_lift
    modes = (network.info.profile.mode, PUSHING, ON_FERRY, ON_TRAIN)
    pushed = network.turns.directed_edges["pushed"][taken]
    mode_numbers = np.where(flags & FERRY, 2 + (flags & TRAIN > 0), pushed)
    along_m = offsets(pieces["to_cm"] - pieces["from_cm"]) / 100
    turns_back = taken == reverse(arrivals)
    columns = along_m[:-1], along_m[1:], before, after, wrapped(after - before), turns_back, marks
    rows = zip(
        roads[:count],
        [modes[number] for number in mode_numbers.tolist()],
        *(column.tolist() for column in columns),
        [side_roads[start:end] for start, end in pairwise(first)],
        strict=True,
    )
    return list(map(Stretch._make, rows))


def _side_roads(network: Network, arrivals: Array, taken: Array) -> tuple[Array, Array, Array]:
    """Return the other exits of each junction: whose they are, their directed edges, and which are open."""
    turns, edges = network.turns, network.streets.edges[edge_of(taken)]
    junctions = turns.junctions[np.where(is_against(taken), edges["end"], edges["start"])]
    owners = np.repeat(np.arange(len(taken)), junctions["exit_count"])
    exits = turns.exits[ranges(junctions["first_exit"], junctions["exit_count"])].astype(np.int64)
    is_other = (exits != taken[owners]) & (exits != reverse(arrivals[owners]))
    owners, exits = owners[is_other], exits[is_other]

    arc_indices, arc_owners = turns.graph.leaving(turns.directed_edges["first_vertex"][arrivals])
    arcs, width = turns.graph.arcs[arc_indices], len(turns.directed_edges)
    legal = arc_owners * width + turns.vertex_edges[vertex_of(arcs["to"])]
    # An exit from a roundabout is there to be counted even while a scenario closes it.
    legal = legal[(arcs["cost"] < UNREACHABLE) | (edges["flags"][arc_owners] & ROUNDABOUT > 0)]
    is_legal = positions_in(np.sort(legal), owners * width + exits) >= 0
    directed_edges = turns.directed_edges[exits]
    return (
        owners,
        exits,
        is_legal & (directed_edges["access"] < Access.PRIVATE) & (directed_edges["pushed"] == 0),
    )

"""What a traveller meets along a trip: each stretch of road, and the side roads where it begins."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.core.geometry import wrapped
from router.graph.access import Access
from router.graph.directed import edge_of, is_against, reverse
from router.graph.network import Network
from router.graph.streets import CLOSED_EXIT, FORD, LIFT_AT_END, LIFT_AT_START, SQUARE, TOLL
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
    turns_back: bool
    marks: int
    side_roads: list[SideRoad]

    @property
    def angle(self) -> float:
        return float(wrapped(self.bearing_after - self.bearing_before))


def course(network: Network, pieces: Array) -> list[Stretch]:
    """Return a stretch for each of a trip's pieces."""
    if not len(pieces):
        return []
    streets, taken = network.streets, pieces["edge"]
    arrivals = np.append(taken[0], taken[:-1])
    owners, sides, is_open = _side_roads(network, arrivals, taken)
    directed = np.concatenate((taken, reverse(arrivals), sides))
    edges = edge_of(directed)
    bearings = streets.leaving_bearings(edges, np.minimum(SIGHT_CM, streets.edges["length_cm"][edges]))
    after, back, aside = np.split(
        bearings[np.arange(len(edges)), is_against(directed).astype(np.int64)], [len(taken), 2 * len(taken)]
    )
    before = (back + 180) % 360

    roads = roads_of(streets, np.append(taken, sides))
    flags = streets.edges["flags"][edges]
    is_open &= flags[2 * len(taken) :] & SQUARE == 0
    flags = flags[: len(taken)]
    after_lift = flags & np.where(is_against(taken), LIFT_AT_END, LIFT_AT_START) > 0
    marks = flags & (HAS_TOLL | HAS_FORD | AFTER_CLOSED_EXIT) | AFTER_LIFT * after_lift
    angles = wrapped(aside - before[owners]).tolist()
    side_roads = list(map(SideRoad, roads[len(taken) :], angles, is_open.tolist()))
    first = np.searchsorted(owners, np.arange(len(taken) + 1)).tolist()

    usual, pushed = network.info.profile.mode, network.turns.directed_edges["pushed"][taken].tolist()
    along_m = (offsets(pieces["to_cm"] - pieces["from_cm"]) / 100).tolist()
    turns = zip(
        before.tolist(), after.tolist(), (taken == reverse(arrivals)).tolist(), marks.tolist(), strict=True
    )
    return [
        Stretch(
            roads[index],
            (ON_TRAIN if roads[index].is_train else ON_FERRY)
            if roads[index].is_ferry
            else PUSHING
            if pushed[index]
            else usual,
            along_m[index],
            along_m[index + 1],
            *turn,
            side_roads[first[index] : first[index + 1]],
        )
        for index, turn in enumerate(turns)
    ]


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
    is_legal = np.isin(owners * width + exits, legal[arcs["cost"] < UNREACHABLE], kind="sort")
    directed_edges = turns.directed_edges[exits]
    return (
        owners,
        exits,
        is_legal & (directed_edges["access"] < Access.PRIVATE) & (directed_edges["pushed"] == 0),
    )

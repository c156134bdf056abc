"""Ferries and car trains: which ways they run on, and where one can get on, get off or change.

A *line* is the route of a ferry or a car train. It is tagged on a way, or on a relation of ways.
"""

import numpy as np

from router.core.arrays import Array
from router.core.geometry import wrapped
from router.graph.extract import Nodes, Relation, Relations, Tags, positions_in
from router.graph.streets import FERRY, TRAIN, Streets, edge_of, is_against, reverse
from router.profiles import values

# The speeds of lines with no tagged duration.
FERRY_KMH = 15
TRAIN_KMH = 60
TRAIN_SHARE_OF_LIMIT = 0.7
BRANCHING_DEG = 60  # where a line ends on another at a smaller angle, it is a branch of that one
LINE_KEYS = ("route", "service")  # all that `is_line` reads
_ASHORE = ("platform", "stop", "terminal")  # how the roles of a line's piers begin
_OF_WHOLE_LINE = ("type", "duration", "oneway")  # a relation does not pass these keys on to its ways


def is_train(tags: Tags) -> bool:
    route = tags.get("route")
    return route == "shuttle_train" or (route == "train" and tags.get("service") == "car_shuttle")


def is_line(tags: Tags) -> bool:
    """Tell whether a way or a relation is the route of a ferry or a car train."""
    return tags.get("route") == "ferry" or is_train(tags)


def lines_among(relations: Relations) -> Relations:
    sets, set_of = relations.tags.distinct(LINE_KEYS)
    return relations.subset(np.array([is_line(tags) for tags in sets], np.bool_)[set_of])


def way_ids_of(line: Relation) -> set[int]:
    """Return the ways that a line runs along, without its piers and platforms."""
    return {
        member.id for member in line.members if member.kind == "w" and not member.role.startswith(_ASHORE)
    }


def untimed_kmh(tags: Tags) -> float:
    """Return the speed of a line that states no duration."""
    if not is_train(tags):
        return FERRY_KMH
    limit_kmh = values.speed_kmh(tags.get("maxspeed", "")) or np.inf
    return TRAIN_SHARE_OF_LIMIT * limit_kmh if limit_kmh < np.inf else TRAIN_KMH


def tags_on_lines(own: Tags, lines: list[Tags]) -> Tags:
    """Return a way's own tags, with those that it inherits from the relations of the lines that use it.

    It inherits a tag if all the lines agree on it, or if its value is "yes" on any of them. Roads, piers and
    buildings inherit nothing.
    """
    if any(key in own for key in ("highway", "man_made", "public_transport", "building")):
        return own
    inherited = {
        key: value
        for line in lines
        for key, value in line.items()
        if key not in _OF_WHOLE_LINE and (value == "yes" or all(each.get(key) == value for each in lines))
    }
    if is_line(own):
        return inherited | own
    # The name and the access of a bare track are the railway's, and say nothing of the train.
    physical = {key: own[key] for key in ("tunnel", "bridge", "maxspeed") if key in own}
    return physical | inherited | {key: lines[0][key] for key in LINE_KEYS if key in lines[0]}


class FerryTurns:
    """Judges the turns onto, off and between ferries.

    Here all the ferry ways of one name count as one line, and a way with no name as a line of its own. An
    *arm* is one end of a ferry edge: arm 2i is the start of `ferry_edges[i]`, and arm 2i + 1 is its end.
    """

    def __init__(self, streets: Streets, nodes: Nodes) -> None:
        self.streets = streets
        edges = streets.edges
        self.ferry_edges = np.flatnonzero(edges["flags"] & FERRY)
        ends = np.column_stack((edges["start"][self.ferry_edges], edges["end"][self.ferry_edges])).ravel()
        # The junctions that ferries touch, the index among them of each arm's, and the arms at each.
        self.junctions, self.junction_of, self.line_arms = np.unique(
            ends, return_inverse=True, return_counts=True
        )
        rows = np.concatenate([positions_in(self.junctions, edges[end]) for end in ("start", "end")])
        self.land_arms = np.bincount(rows[rows >= 0], minlength=len(self.junctions)) - self.line_arms
        # A terminal is a place to change at, even if none of its streets is on this map.
        points = np.column_stack(
            (edges["first_point"][self.ferry_edges], edges["last_point"][self.ferry_edges])
        )
        terminals = nodes.ids[nodes.tags.is_in("amenity", ["ferry_terminal"])]
        self.is_quay = self.land_arms > 0
        self.is_quay[self.junction_of[np.isin(streets.node_ids[points.ravel()], terminals)]] = True

        ways = edges["way"][self.ferry_edges].astype(np.int64)
        names = streets.ways["name"][ways].astype(np.int64)
        # Each arm's line: the number of its name, or a negative number made from its way.
        self.lines = np.where(names > 0, names, -1 - ways).repeat(2)
        _, arm_of, counts = np.unique(
            np.column_stack((self.junction_of, self.lines)), axis=0, return_inverse=True, return_counts=True
        )
        self.line_ends = counts[arm_of.ravel()] == 1  # no other arm of the same line meets this one
        halfway_cm = edges["length_cm"][self.ferry_edges] / 2
        self.bearings = (
            streets.leaving_bearings(self.ferry_edges, halfway_cm.clip(max=10_000)).ravel()
            if len(self.ferry_edges)
            else np.empty(0)
        )

    def judge(self, arrivals: Array, departures: Array) -> tuple[Array, Array]:
        """Tell which turns are possible, and which lead from one boat onto another."""
        is_possible = np.ones(len(arrivals), np.bool_)
        changes = np.zeros(len(arrivals), np.bool_)
        flags_in, flags_out = (self.streets.edges["flags"][edge_of(each)] for each in (arrivals, departures))

        # Turns between a road and a car train. If both run through the junction, it is only a level crossing.
        road_and_rail = np.flatnonzero(
            ((flags_in ^ flags_out) & FERRY > 0) & ((flags_in | flags_out) & TRAIN > 0)
        )
        rails = np.where(
            flags_in[road_and_rail] & TRAIN, reverse(arrivals[road_and_rail]), departures[road_and_rail]
        )
        at = self.junction_of[self._arms(rails)]
        is_possible[road_and_rail] = (self.line_arms[at] != 2) | (self.land_arms[at] < 2)

        # Turns from one ferry edge into another. Away from a quay, two lines that merely cross do not
        # connect.
        aboard = np.flatnonzero(flags_in & flags_out & FERRY)
        arm_behind = self._arms(reverse(arrivals[aboard]))
        arm_ahead = self._arms(departures[aboard])
        at = self.junction_of[arm_ahead]
        stays_on_line = (self.lines[arm_behind] == self.lines[arm_ahead]) & (arm_behind != arm_ahead)
        branches = (self.line_ends[arm_behind] | self.line_ends[arm_ahead]) & (
            np.abs(wrapped(self.bearings[arm_ahead] - self.bearings[arm_behind] - 180)) < BRANCHING_DEG
        )
        is_mere_joint = (self.line_arms[at] == 2) & (arm_behind != arm_ahead)  # of two ways, end to end
        is_possible[aboard] = self.is_quay[at] | stays_on_line | branches | is_mere_joint
        changes[aboard] = self.is_quay[at] & ~stays_on_line
        return is_possible, changes

    def _arms(self, directed: Array) -> Array:
        """Return the arm by which each of these directed edges leaves its junction."""
        arms: Array = 2 * self.ferry_edges.searchsorted(edge_of(directed)) + is_against(directed)
        return arms

"""Ferries and car trains: which ways they run on, and where one can get on, get off or change."""

import numpy as np

from router.core.arrays import Array
from router.core.geometry import wrapped
from router.graph.extract import Nodes, Relation, Relations, Tags, positions_in
from router.graph.streets import FERRY, TRAIN, Streets, edge_of, is_against, reverse
from router.profiles import values

FERRY_KMH, TRAIN_KMH = 15, 60  # where no duration is tagged
TRAIN_SHARE_OF_LIMIT = 0.7
BRANCHING_DEG = 60  # a line that joins or leaves another's way turns less than this
LINE_KEYS = ("route", "service")  # all that `is_line` reads
_ASHORE = ("platform", "stop", "terminal")  # how the roles of a line's piers begin
_OF_WHOLE_LINE = ("type", "duration", "oneway")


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
    """Return the tags of a way with those of its lines: what all say, and whatever any of them allows."""
    if any(key in own for key in ("highway", "man_made", "public_transport", "building")):
        return own
    given = {
        key: value
        for line in lines
        for key, value in line.items()
        if key not in _OF_WHOLE_LINE and (value == "yes" or all(each.get(key) == value for each in lines))
    }
    if is_line(own):
        return given | own
    # The name and the access of a bare track are the railway's, and say nothing of the train.
    physical = {key: own[key] for key in ("tunnel", "bridge", "maxspeed") if key in own}
    return physical | given | {key: lines[0][key] for key in LINE_KEYS if key in lines[0]}


class Changes:
    """Judges the turns onto, off and between ferries. A line is one way, or all the ways of one name."""

    def __init__(self, streets: Streets, nodes: Nodes) -> None:
        self.streets = streets
        edges = streets.edges
        self.sailed = np.flatnonzero(edges["flags"] & FERRY)
        ends = np.column_stack((edges["start"][self.sailed], edges["end"][self.sailed])).ravel()
        self.junctions, self.junction_of, self.line_arms = np.unique(
            ends, return_inverse=True, return_counts=True
        )
        rows = np.concatenate([positions_in(self.junctions, edges[end]) for end in ("start", "end")])
        self.land_arms = np.bincount(rows[rows >= 0], minlength=len(self.junctions)) - self.line_arms
        # A terminal is a place to change at, even if none of its streets is on this map.
        points = np.column_stack((edges["first_point"][self.sailed], edges["last_point"][self.sailed]))
        terminals = nodes.ids[nodes.tags.is_in("amenity", ["ferry_terminal"])]
        self.is_quay = self.land_arms > 0
        self.is_quay[self.junction_of[np.isin(streets.node_ids[points.ravel()], terminals)]] = True

        ways = edges["way"][self.sailed].astype(np.int64)
        names = streets.ways["name"][ways].astype(np.int64)
        self.lines = np.where(names > 0, names, -1 - ways).repeat(2)
        _, arm_of, counts = np.unique(
            np.column_stack((self.junction_of, self.lines)), axis=0, return_inverse=True, return_counts=True
        )
        self.line_ends = counts[arm_of.ravel()] == 1
        halfway_cm = edges["length_cm"][self.sailed] / 2
        self.bearings = (
            streets.leaving_bearings(self.sailed, halfway_cm.clip(max=10_000)).ravel()
            if len(self.sailed)
            else np.empty(0)
        )

    def judge(self, arrivals: Array, departures: Array) -> tuple[Array, Array]:
        """Tell which turns are possible, and which lead from one boat onto another."""
        is_possible = np.ones(len(arrivals), np.bool_)
        changes = np.zeros(len(arrivals), np.bool_)
        flags_in, flags_out = (self.streets.edges["flags"][edge_of(each)] for each in (arrivals, departures))

        # Where a road and a railway both run on, there is a level crossing and no ramp.
        ashore = np.flatnonzero(((flags_in ^ flags_out) & FERRY > 0) & ((flags_in | flags_out) & TRAIN > 0))
        rails = np.where(flags_in[ashore] & TRAIN, reverse(arrivals[ashore]), departures[ashore])
        at = self.junction_of[self._arms(rails)]
        is_possible[ashore] = (self.line_arms[at] != 2) | (self.land_arms[at] < 2)

        aboard = np.flatnonzero(flags_in & flags_out & FERRY)
        back = self._arms(reverse(arrivals[aboard]))
        on = self._arms(departures[aboard])
        at = self.junction_of[on]
        stays = (self.lines[back] == self.lines[on]) & (back != on)
        branches = (self.line_ends[back] | self.line_ends[on]) & (
            np.abs(wrapped(self.bearings[on] - self.bearings[back] - 180)) < BRANCHING_DEG
        )
        is_split = (self.line_arms[at] == 2) & (back != on)
        is_possible[aboard] = self.is_quay[at] | stays | branches | is_split
        changes[aboard] = self.is_quay[at] & ~stays
        return is_possible, changes

    def _arms(self, directed: Array) -> Array:
        """Return the place of each of these directed edges among those of the ferries."""
        arms: Array = 2 * self.sailed.searchsorted(edge_of(directed)) + is_against(directed)
        return arms

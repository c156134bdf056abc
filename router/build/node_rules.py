"""What the tagged nodes of a map's ways mean for a profile."""

from functools import partial

import numpy as np

from router.core.arrays import Array
from router.core.spill import blocks
from router.graph.access import Access
from router.graph.extract import Nodes, positions_in
from router.graph.profile import Profile
from router.graph.streets import FORD, Streets
from router.graph.tags import Tags
from router.profiles.access import node_access
from router.profiles.delays import gate_wait_s, signal_wait_s
from router.profiles.difficulty import is_hard_crossing
from router.profiles.kinds import is_ford
from router.profiles.schedules import Schedule, numbered, schedule
from router.profiles.travel_record import UNTIMED, Travel

NODE_RULE = np.dtype(
    [("access", "u1"), ("schedule", "i4"), ("has_wait", "?"), ("is_hard_crossing", "?"), ("is_ford", "?")]
)
PLAIN = np.array((Access.OPEN, UNTIMED, False, False, False), NODE_RULE)


class NodeRules:
    def __init__(self, nodes: Nodes, profile: Profile) -> None:
        sets, set_of = nodes.tags.grouped(lambda key: not key.startswith(("name", "ref", "addr:")))
        self.ids, self.schedules = nodes.ids, list[Schedule[Travel]]()
        rules = []
        for tags in sets:
            passage = numbered(schedule(tags, profile, partial(_passage, profile=profile)), self.schedules)
            wait_s = signal_wait_s(tags, profile.delays) or gate_wait_s(tags, profile.delays)
            rules.append(
                (passage.access, passage.schedule, wait_s > 0, is_hard_crossing(tags, profile), is_ford(tags))
            )
        self.rules = np.array(rules, NODE_RULE)[set_of]

    def junction_ids(self) -> Array:
        """Return the nodes that must be junctions, since something happens to one who passes them."""
        rules = self.rules
        is_barrier = (
            (rules["access"] != Access.OPEN) | (rules["schedule"] != UNTIMED) | rules["is_hard_crossing"]
        )
        ids: Array = self.ids[is_barrier | rules["has_wait"]]
        return ids

    def at_junctions(self, streets: Streets) -> Array:
        """Return a NODE_RULE for each junction."""
        rules = np.full(streets.junction_count, PLAIN)
        rows = positions_in(self.ids, streets.node_ids[streets.tail_points()])
        rules[streets.tails()[rows >= 0]] = self.rules[rows[rows >= 0]]
        return rules

    def timed(self, junction_rules: Array) -> dict[int, Schedule[Travel]]:
        """Return the schedule of each junction that has one."""
        numbers = junction_rules["schedule"]
        return {
            junction: self.schedules[numbers[junction]]
            for junction in np.flatnonzero(numbers != UNTIMED).tolist()
        }

    def mark_fords(self, streets: Streets) -> None:
        ids, first_points = self.ids[self.rules["is_ford"]], streets.edges["first_point"].astype(np.int64)
        for block in blocks(len(streets.points)) if len(ids) else ():
            points = block.start + np.flatnonzero(positions_in(ids, streets.node_ids[block]) >= 0)
            streets.edges["flags"][first_points.searchsorted(points, side="right") - 1] |= FORD


def _passage(tags: Tags, profile: Profile) -> Travel:
    access = node_access(tags, profile)
    gets_off = tags.get("bicycle") == "dismount" or is_ford(tags) or tags.get("highway") == "elevator"
    if access == Access.CLOSED and profile.pushed_as and gets_off:
        access = node_access(tags, profile.pushed_as)
    return Travel(access)

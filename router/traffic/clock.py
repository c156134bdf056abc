"""What a map needs to answer for a given time. It is worked out when a time is first given."""

import dataclasses
from datetime import datetime
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from router.core.errors import InputError
from router.core.threads import thread_count
from router.engine.engine import Engine
from router.engine.scenario import find_cut_off
from router.graph.directed import edge_of
from router.graph.info import FROZEN
from router.graph.streets import CLOSED
from router.graph.traffic import Traffic
from router.maps.prepared import Prepared
from router.search.graph import UNREACHABLE, vertex_of
from router.search.landmarks import Landmarks
from router.traffic.calendar import Calendar, worded
from router.traffic.recosting import cost_per_ms, least, ruled, slowed
from router.traffic.week import typical_traffic

_clocks: "WeakKeyDictionary[Engine, Clock]" = WeakKeyDictionary()


class Clock:
    def __init__(self, prepared: Prepared) -> None:
        self.network = network = prepared.network
        if network.info.lacks:
            raise InputError(f"This graph has no {network.info.lacks[0]}, so it takes no time of day.")
        if moment := network.info.moment:
            raise InputError(f"This map is fixed at {moment}. Use the map that it was made from.")
        self._own_landmarks = prepared.landmarks
        self.calendar = Calendar(network)

    @classmethod
    def of(cls, engine: Engine) -> "Clock":
        engine.network.require_unchanged()
        return _clocks.get(engine) or _clocks.setdefault(engine, cls(engine.prepared))

    @cached_property
    def traffic(self) -> Traffic:
        return self.network.traffic or typical_traffic(self.network)

    @cached_property
    def landmarks(self) -> Landmarks:
        """Landmarks whose bound holds at every time: the map's own, unless a timed rule can lower a cost."""
        network, own = self.network, self._own_landmarks
        if network.timed is None:
            return own
        turns = least(network, network.timed)
        if (turns.graph.arcs["cost"] >= network.turns.graph.arcs["cost"]).all():
            return own
        lowest = dataclasses.replace(network, turns=turns)
        return lowest.landmarks(len(own.vertices), own.selection, thread_count(None))


def frozen(engine: Engine, moment: datetime) -> Prepared:
    """Return the scenario in which the speeds and rules of one moment last for ever."""
    clock, prepared, old, now_s = Clock.of(engine), engine.prepared, engine.network, moment.timestamp()
    turns, streets, user_graph = old.turns, old.streets, old.user_graph
    if old.timed:
        listed = old.timed.hours.tolist()
        holds = [bool(hours and clock.calendar.changes(hours, now_s, now_s + 0.001)) for hours in listed]
        turns = ruled(old, old.timed, np.array(holds, np.bool_))
    factors = clock.traffic.slowing(slice(None), clock.calendar.hour_of_week(now_s)).repeat(2)
    if (factors > 1).any():
        turns = slowed(old, turns, factors)
    if user_graph and cost_per_ms(old):
        user_graph = dataclasses.replace(user_graph, weights=user_graph.weights * factors)

    before, after = old.turns.graph.arcs, turns.graph.arcs
    is_shut = (after["cost"] == UNREACHABLE) & (before["cost"] < UNREACHABLE)
    beside_shut = np.unique(edge_of(turns.vertex_edges[vertex_of(after["to"][is_shut])])).astype(np.int64)
    if len(beside_shut):
        streets = dataclasses.replace(streets, edges=old.copy_of(streets.edges))
        both = turns.directed_edges.reshape(-1, 2)[beside_shut]
        is_closed = ((both["cost"] == UNREACHABLE) | (both["vertex_count"] == 0)).all(axis=1)
        streets.edges["flags"][beside_shut[is_closed]] |= CLOSED
    info = dataclasses.replace(old.info, scenario=[*old.info.scenario, FROZEN + worded(moment)])
    network = dataclasses.replace(
        old, streets=streets, turns=turns, info=info, user_graph=user_graph, timed=None, traffic=None
    )
    find_cut_off(network, beside_shut)
    if (after["cost"] < before["cost"]).any():
        return Prepared(network, prepared.addresses, clock.landmarks)
    return Prepared(
        network, prepared.addresses, prepared.landmarks, guide=prepared.hierarchy or prepared.guide
    )

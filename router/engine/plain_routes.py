"""A fast path for the commonest query: a route between two (lat, lon) points, with no options.

It runs the same kernels as any other route. But their arguments are bound beforehand, and the Trip and its
Stops are made only if they are asked for. In a city, that saves a fifth of the time.
"""

import struct
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from router.core.arrays import Array
from router.engine.legs import LegSearch
from router.engine.placing import Placer
from router.engine.seeds import LEG, TOTALS
from router.engine.snapping import STOP, bind_snap
from router.engine.stops import FAR_M, Stops, no_route
from router.engine.trip import Trip, trace_into
from router.engine.walks import Walks
from router.graph.network import Network
from router.jit.kernels import bind
from router.search.graph import UNREACHABLE

# A route's TOTALS, its algorithm, its coordinates (None if they are too many), and a function that makes its
# Trip.
PlainRoute: TypeAlias = tuple[tuple[int, ...], str, Array | None, Callable[[], Trip]]

# A longer shape is traced only when it is read, so that many long routes take little memory.
MAX_POINTS = 2048
_ENDS = struct.Struct("<" + f"dd{STOP.itemsize - 16}x" * 2)  # two STOPs that hold only `lat` and `lon`


class PlainRouter:
    """One thread's scratch arrays for plain routes. `directed` is where its searches write their edges."""

    def __init__(self, network: Network, directed: Array) -> None:
        self._network = network
        self._memory = bytearray(_ENDS.size + LEG.itemsize)
        self._stops, self._legs = _records(self._memory)
        self._source = self._stops[:1]
        self._target = self._stops[1:]
        self._edges = self._stops["edge"]
        self._snap = bind_snap(network.index)
        self._directed = directed.data
        self._line = np.empty((MAX_POINTS, 2))
        streets = network.streets
        passed = np.empty(MAX_POINTS, np.int64)
        self._trace = bind(
            trace_into, streets.edges, streets.points, self._stops, self._legs, self._line, passed, directed
        )

    def route(
        self,
        placer: Placer,
        walks: Walks | None,
        ends: tuple[float, ...],
        max_snap_m: float,
        search: LegSearch,
        algorithm: str,
    ) -> PlainRoute | None:
        """Return the route between (lat, lon, lat, lon), or raise the reason why there is none.

        Return None if an end is at a closed street, which this path does not handle.
        """
        self._network.require_unchanged()
        _ENDS.pack_into(self._memory, 0, *ends)
        if self._snap(self._stops, max_snap_m, placer.free_m, placer.ms_per_m) > FAR_M:
            placer.require_placed(Stops(self._network, self._stops), max_snap_m)
        if walks and True in walks.is_near.take(self._edges).tolist():
            return None
        _, used = search(self._source, self._target, self._legs)
        totals = TOTALS.unpack_from(self._memory, _ENDS.size)
        # Adding the two copies them, so the Trip stays valid when the scratch arrays are used again.
        make_trip = partial(_trip, self._network, self._memory + self._directed[:used], algorithm)
        if totals[0] == UNREACHABLE:
            raise no_route(self._network, make_trip().stops, 0)
        count = self._trace()
        return totals, algorithm, self._line[:count].copy() if count > 0 else None, make_trip


def _records(memory: bytearray) -> tuple[Array, Array]:
    return np.ndarray(2, STOP, memory), np.ndarray(1, LEG, memory, _ENDS.size)


def _trip(network: Network, memory: bytearray, algorithm: str) -> Trip:
    """Return the trip whose STOPs, LEG and directed edges lie in this memory, end to end."""
    stops, legs = _records(memory)
    edges = np.frombuffer(memory, np.uint32, offset=stops.nbytes + legs.nbytes)
    return Trip(network, Stops(network, stops), legs, edges, algorithm)

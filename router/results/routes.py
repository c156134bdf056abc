"""Many routes. Each `Route` is made when it is asked for, so that totals alone cost nothing."""

from collections.abc import Sequence
from typing import overload

import numpy as np

from router.core.arrays import Array
from router.core.errors import NoRouteError, RouterError
from router.core.place import Place
from router.graph.network import Network
from router.graph.trip import Trip
from router.results.route import Route


class Routes(Sequence[Route | RouterError]):
    """For each pair in order, its `Route`, or the error that `route` would have raised.

    Attributes:
        duration_s, distance_m: Arrays, with inf for no route and NaN for a stop that could not be placed.
        problems: The errors, by the index of their pair.
    """

    def __init__(
        self,
        network: Network,
        stops: Array,
        places: list[Place | None],
        legs: Array,
        edge_blocks: list[Array],
        legs_per_block: int,
        algorithm: str,
        problems: dict[int, RouterError],
    ) -> None:
        self._network, self._stops, self._places, self._legs = network, stops, places, legs
        self._edge_blocks, self._legs_per_block, self._algorithm = edge_blocks, legs_per_block, algorithm
        self.problems = problems
        self.duration_s: Array = legs["duration_ms"] / 1000
        self.distance_m: Array = legs["length_cm"] / 100
        for pair, problem in problems.items():
            self.duration_s[pair] = self.distance_m[pair] = (
                np.inf if isinstance(problem, NoRouteError) else np.nan
            )

    def __len__(self) -> int:
        return len(self._legs)

    @overload
    def __getitem__(self, index: int) -> Route | RouterError: ...
    @overload
    def __getitem__(self, index: slice) -> list[Route | RouterError]: ...
    def __getitem__(self, index: int | slice) -> Route | RouterError | list[Route | RouterError]:
        if isinstance(index, slice):
            return [self[pair] for pair in range(len(self))[index]]
        pair = range(len(self))[index]
        if pair in self.problems:
            return self.problems[pair]
        ends, edges = slice(2 * pair, 2 * pair + 2), self._edge_blocks[pair // self._legs_per_block]
        trip = Trip(self._network, self._stops[ends], self._legs[pair : pair + 1], edges).leg(0)
        return Route(trip, self._places[ends], self._algorithm)

    def __repr__(self) -> str:
        return f"<Routes: {len(self) - len(self.problems):,} found, {len(self.problems):,} failed>"

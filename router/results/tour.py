"""A route through stops in their best order."""

from collections.abc import Sequence
from typing import Any

from router.core.place import Place
from router.graph.trip import Trip
from router.results.route import Route


class Tour(Route):
    """A route whose `stops` are in the order of the visit. A round trip lists its first stop twice.

    Attributes:
        order: The positions of the given stops, each once, in the order of the visit.
    """

    def __init__(
        self, trip: Trip, places: Sequence[Place | None], algorithm: str, order: Sequence[int]
    ) -> None:
        super().__init__(trip, places, algorithm)
        self.order = list(order)

    def as_dict(self) -> dict[str, Any]:
        return {"order": self.order, **super().as_dict()}

    def __repr__(self) -> str:
        return super().__repr__().replace("<Route", f"<Tour of {len(self.order)} stops,", 1)

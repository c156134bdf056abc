"""What this package needs to know of the results that it draws, which are defined above it."""

from collections.abc import Sequence
from typing import Protocol

from router.core.arrays import Array
from router.core.place import Stop

OSM_CREDIT = "© OpenStreetMap contributors"
OSM_COPYRIGHT_URL = "https://www.openstreetmap.org/copyright"
ODBL_URL = "https://opendatacommons.org/licenses/odbl/1-0/"


class Leg(Protocol):
    @property
    def coordinates(self) -> Array: ...
    @property
    def distance_m(self) -> float: ...
    @property
    def duration_s(self) -> float: ...


class Step(Protocol):
    @property
    def instruction(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def modifier(self) -> str | None: ...
    @property
    def exit(self) -> int | None: ...
    @property
    def distance_label(self) -> str: ...
    @property
    def location(self) -> tuple[float, float]: ...


class Route(Leg, Protocol):
    @property
    def steps(self) -> Sequence[Step]: ...
    @property
    def stops(self) -> Sequence[Stop]: ...
    @property
    def legs(self) -> Sequence[Leg]: ...
    @property
    def off_road_m(self) -> float: ...
    @property
    def profile(self) -> str: ...
    @property
    def notes(self) -> Sequence[str]: ...


class Explored(Protocol):
    """One algorithm's search, with the edges that each of its two sides settled."""

    @property
    def algorithm(self) -> str: ...
    @property
    def cost(self) -> int: ...
    @property
    def settled(self) -> int: ...
    @property
    def time_ms(self) -> float: ...
    @property
    def forward_edges(self) -> Array: ...
    @property
    def backward_edges(self) -> Array: ...


def route_title(route: Route) -> str:
    return f"{route.stops[0].label} to {route.stops[-1].label}"

"""What each algorithm explored on one trip."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from router.core.arrays import Array
from router.core.files import PathLike
from router.core.units import in_units
from router.output.saving import html_of, save_as
from router.route.result import Route

if TYPE_CHECKING:
    import folium

COST_UNITS = {"time": "ms", "distance": "cm"}


@dataclass(frozen=True, eq=False)
class Exploration:
    """One algorithm's search.

    Attributes:
        algorithm: Its name.
        cost: That of the route it found.
        settled: How many vertices it settled.
        time_ms: The best of a few runs, with snapping.
        forward_edges, backward_edges: The edges that it settled from the start, and from the end.
    """

    algorithm: str
    cost: int
    settled: int
    time_ms: float
    forward_edges: Array = field(repr=False)
    backward_edges: Array = field(repr=False)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every algorithm's search for one trip.

    Attributes:
        route: The route, whose cost is the same by all of them.
        rows: An `Exploration` for each algorithm.
        landmarks: The map's landmarks, as (lat, lon) rows.
    """

    route: Route
    rows: list[Exploration]
    landmarks: Array = field(repr=False)

    @property
    def notes(self) -> list[str]:
        return self.route.notes

    @property
    def cost_heading(self) -> str:
        """The title of a column of costs, with their unit. A user's own weights have none that we know."""
        network = self.route._trip.network
        unit = COST_UNITS.get(network.info.metric) if network.user_graph is None else None
        return f"Cost ({unit})" if unit else "Cost"

    def as_dict(self) -> dict[str, Any]:
        """Return the rows, landmarks and notes as data that JSON can hold."""
        names = ("algorithm", "cost", "settled", "time_ms")
        rows = [{name: getattr(row, name) for name in names} for row in self.rows]
        return {"rows": rows, "landmarks": self.landmarks.tolist(), "notes": self.notes}

    def map(self, *, units: str | None = None) -> "folium.Map":
        """Return a folium map with a layer for each search. It needs no network. `units` as for a route."""
        from router.features.compare.page import compare_map

        with in_units(units):
            return compare_map(self.route._reworded(), self.rows, self.landmarks, self.cost_heading)

    def save(self, path: PathLike, *, units: str | None = None) -> None:
        """Write the map to a .html file. Any other ending raises InputError."""
        save_as(path, {".html": lambda: html_of(self.map(units=units))})

    def _repr_html_(self) -> str:
        return str(self.map()._repr_html_())

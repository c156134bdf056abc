"""The trips on each street, and how they change."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.core.errors import InputError, RouterError
from router.core.units import in_units
from router.graph.network import Network
from router.graph.streets import edge_of, is_against
from router.output.rows import MappedRows, Rows

if TYPE_CHECKING:
    import folium


def amount_text(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"


class _OnStreets(MappedRows):
    """An amount on some directed edges."""

    edge_ids: Array
    load: Array
    notes: list[str]
    _network: Network

    @property
    @abstractmethod
    def summary(self) -> str: ...

    def _amounts(self) -> dict[str, Array]:
        return {"load": self.load}

    def rows(self) -> Rows:
        """Return the table that `to_gdf` and `save` give. Each line runs in the direction of travel."""
        self._network.require_unchanged()
        streets = self._network.streets
        against = is_against(self.edge_ids)
        edges = streets.edges[edge_of(self.edge_ids)]
        ways = streets.ways[edges["way"]]
        text = cache(streets.texts.__getitem__)
        columns = {
            "edge_id": self.edge_ids,
            "way_id": ways["id"],
            "direction": np.where(against, "backward", "forward").tolist(),
            "name": [text(name) or text(ref) for name, ref in ways[["name", "ref"]].tolist()],
            "length_m": edges["length_cm"] / 100,
        }
        points, counts = streets.shapes(edge_of(self.edge_ids))
        steps = ranges(np.zeros_like(counts), counts)
        first = offsets(counts)
        order = np.where(
            against.repeat(counts), (first[1:] - 1).repeat(counts) - steps, np.arange(len(points))
        )
        return Rows(columns | self._amounts(), points[order], counts).of_scenario(
            self._network.info.scenario.changes
        )

    def map(self, *, tiles: Any = None, units: str | None = None) -> "folium.Map":
        """Return a map on which each direction of a street is as wide as its amount.

        Args:
            tiles: A provider's name, a URL or a tile layer. Without it, the map needs no network.
            units: "metric" or "imperial"; by default, those of the country.
        """
        from router.features.loads.page import loads_map

        with in_units(units):
            return loads_map(self.rows(), self.summary, self.notes, self._network, tiles)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"


@dataclass(frozen=True, eq=False, repr=False)
class Loads(_OnStreets):
    """How many trips use each directed edge. `after - before` is a `LoadChange`.

    Attributes:
        edge_ids: The directed edges in use, in rising order. An id holds for a map and all its scenarios.
        load: The trips, or the weight, on each. A trip counts on every edge of which it travels any part.
        total: The trips, or the weight, that found a route.
        pair_count: How many pairs were given.
        problems: Why a pair is on no street, by its position.
        notes: The changes of a scenario, the column of weights, and what was left out.
    """

    edge_ids: Array
    load: Array
    total: float
    pair_count: int
    problems: dict[int, RouterError]
    notes: list[str]
    _network: Network

    @property
    def summary(self) -> str:
        """The totals, in words."""
        routed = self.pair_count - len(self.problems)
        weight = f", with a weight of {amount_text(self.total)}," * (self.total != routed)
        heaviest = amount_text(self.load.max(initial=0))
        return f"{routed:,} pair{'s' * (routed != 1)}{weight} found a route. The heaviest load is {heaviest}."

    def on(self, edge_ids: Array) -> Array:
        """Return the load of each of these directed edges, which is 0 for one that is not in use."""
        rows = self.edge_ids.searchsorted(edge_ids)
        return np.where(np.append(self.edge_ids, -1)[rows] == edge_ids, np.append(self.load, 0)[rows], 0.0)

    def __sub__(self, before: "Loads") -> "LoadChange":
        if not isinstance(before, Loads):
            return NotImplemented
        edge_ids = np.union1d(self.edge_ids, before.edge_ids)
        ours = self._network.streets
        theirs = before._network.streets
        if len(ours.edges) != len(theirs.edges) or not all(
            map(np.array_equal, ours.shapes(edge_of(edge_ids)), theirs.shapes(edge_of(edge_ids)))
        ):
            raise InputError(
                "Only loads on one map and its scenarios can be subtracted: these have other streets."
            )
        after_load = self.on(edge_ids)
        before_load = before.on(edge_ids)
        # The same weights, added in another order, may differ in their last digits.
        differs = ~np.isclose(after_load, before_load, rtol=1e-12, atol=0)
        notes = self.notes + [f"Before: {note}" for note in before.notes if note not in self.notes]
        return LoadChange(
            edge_ids[differs], (after_load - before_load)[differs], before, self, notes, self._network
        )


@dataclass(frozen=True, eq=False, repr=False)
class LoadChange(_OnStreets):
    """One `Loads` less another.

    Attributes:
        edge_ids: The directed edges whose load differs, in rising order.
        load: How much more each carries; negative for less.
        before, after: The two sides. `to_gdf()` has a column for each.
    """

    edge_ids: Array
    load: Array
    before: Loads
    after: Loads
    notes: list[str]
    _network: Network

    @property
    def summary(self) -> str:
        """The greatest changes, in words."""
        routed = [amount_text(side.total) for side in (self.before, self.after)]
        totals = f" Trips with a route: {routed[0]} before, {routed[1]} after." * (routed[0] != routed[1])
        if not len(self.load):
            return f"No street's load changes.{totals}"
        rise, fall = (amount_text(abs(change.max(initial=0))) for change in (self.load, -self.load))
        return f"The greatest rise in load is {rise}, and the greatest fall {fall}.{totals}"

    def _amounts(self) -> dict[str, Array]:
        return {
            "load": self.load,
            "before": self.before.on(self.edge_ids),
            "after": self.after.on(self.edge_ids),
        }

"""The trips on each street, and how they change."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, RouterError
from router.core.notes import Note
from router.features.loads.page import LoadsPage, amount_text
from router.graph.network import Network
from router.graph.streets import edge_of, is_against
from router.output.page import Page, cut_list
from router.output.result import Result
from router.output.table import Column, Table, lines_of
from router.route.exports import directed_shapes
from router.tables.arguments import Given

MAX_DRAWN_EDGES = 150_000


class _OnStreets(Result):
    """What loads and their changes share: an amount on each of some directed edges."""

    edge_ids: Array
    load: Array
    notes: list[Note]
    _network: Network
    _given: Given

    @property
    @abstractmethod
    def summary(self) -> str: ...

    def _amounts(self) -> dict[str, Array]:
        return {"load": self.load}

    def _inputs(self) -> list[object]:
        return [self._given.file]

    def _street_names(self, edge_ids: Array) -> list[str]:
        self._network.require_unchanged()
        streets = self._network.streets
        ways = streets.ways[streets.edges["way"][edge_of(edge_ids)]]
        text = cache(streets.texts.__getitem__)
        return [text(name) or text(ref) for name, ref in ways[["name", "ref"]].tolist()]

    def _table(self) -> Table:
        names = self._street_names(self.edge_ids)
        streets = self._network.streets
        edges = streets.edges[edge_of(self.edge_ids)]
        columns: dict[str, Column] = {
            "edge_id": self.edge_ids,
            "way_id": streets.ways["id"][edges["way"]],
            "direction": np.where(is_against(self.edge_ids), "backward", "forward").tolist(),
            "name": names,
            "length_m": edges["length_cm"] / 100,
            **self._amounts(),
        }
        table = Table(columns, lambda rows: lines_of(*directed_shapes(self._network, self.edge_ids[rows])))
        if self._given.file:
            table = table.styled_like(self._given.sheet)
        return table.with_scenario(self._network.info.scenario.changes)

    @abstractmethod
    def _failures(self) -> dict[str, dict[int, RouterError]]:
        """Return the pairs that are on no street, under a heading for each kind."""

    def _page(self) -> Page:
        drawn = np.sort(np.argsort(-np.abs(self.load), kind="stable")[:MAX_DRAWN_EDGES])
        failures = {heading: problems for heading, problems in self._failures().items() if problems}
        # The page lists the pairs that are left out, so its notes only count them.
        notes: list[str] = [note for note in self.notes if note.kind != "left_out"]
        notes += [
            f"{heading}: {len(problems):,}. They are listed below." for heading, problems in failures.items()
        ]
        if len(drawn) < len(self.load):
            notes.append(
                f"The map has the {len(drawn):,} heaviest of {len(self.load):,} edges. A table has them all."
            )
        titles = self._given.titles

        def row(problem: tuple[int, RouterError]) -> dict[str, Any]:
            pair, error = problem
            return {"name": titles[pair] if titles else f"Pair {pair}", "problem": str(error)}

        lists = [cut_list(heading, sorted(problems.items()), row) for heading, problems in failures.items()]
        edge_ids = self.edge_ids[drawn]
        names = self._street_names(edge_ids)
        page = LoadsPage(
            self._network, edge_ids, names, self.load[drawn], *directed_shapes(self._network, edge_ids)
        )
        before = self._amounts().get("before")
        return page.page(self.summary, notes, None if before is None else before[drawn], lists)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"


@dataclass(frozen=True, eq=False, repr=False)
class Loads(_OnStreets):
    """How many trips use each directed edge. `after - before` is a `LoadChange`.

    As a table it has a row for each edge in use, whose line runs in the direction of travel.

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
    notes: list[Note]
    _network: Network
    _given: Given

    @property
    def summary(self) -> str:
        """The totals, in words."""
        routed = self.pair_count - len(self.problems)
        weight = f", with a weight of {amount_text(self.total)}," if self.total != routed else ""
        heaviest = amount_text(self.load.max(initial=0))
        pairs = "1 pair" if routed == 1 else f"{routed:,} pairs"
        return f"{pairs}{weight} found a route. The heaviest load is {heaviest}."

    def _failures(self) -> dict[str, dict[int, RouterError]]:
        return {"Pairs left out": self.problems}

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
        notes = [note for note in self.notes if note.kind != "left_out"]
        gone = (note for note in before.notes if note not in notes and note.kind != "left_out")
        notes += [Note("before", f"Before: {note}") for note in gone]
        for heading, problems in _failures_of_change(before, self).items():
            if problems:
                text = f"{heading}: {len(problems):,}, such as: {problems[min(problems)]}"
                notes.append(Note("left_out", text))
        return LoadChange(
            edge_ids[differs],
            (after_load - before_load)[differs],
            before,
            self,
            notes,
            self._network,
            self._given,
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
    notes: list[Note]
    _network: Network
    _given: Given

    @property
    def summary(self) -> str:
        """The greatest changes, in words."""
        before = amount_text(self.before.total)
        after = amount_text(self.after.total)
        totals = "" if before == after else f" Trips with a route: {before} before, {after} after."
        if not len(self.load):
            return f"No street's load changes.{totals}"
        rise = amount_text(self.load.max(initial=0))
        fall = amount_text(abs(self.load.min(initial=0)))
        return f"The greatest rise in load is {rise}, and the greatest fall {fall}.{totals}"

    def _amounts(self) -> dict[str, Array]:
        return {
            "load": self.load,
            "before": self.before.on(self.edge_ids),
            "after": self.after.on(self.edge_ids),
        }

    def _failures(self) -> dict[str, dict[int, RouterError]]:
        return _failures_of_change(self.before, self.after)


def _failures_of_change(before: Loads, after: Loads) -> dict[str, dict[int, RouterError]]:
    """Sort the failed pairs by when they failed. One that failed before keeps the reason that it had then."""
    if before.pair_count != after.pair_count:  # these are other pairs, and their positions mean nothing
        return {"Pairs left out before": before.problems, "Pairs left out after": after.problems}
    was = before.problems
    now = after.problems
    return {
        "Pairs that lose their route": {pair: now[pair] for pair in now if pair not in was},
        "Pairs that gain a route": {pair: was[pair] for pair in was if pair not in now},
        "Pairs left out both before and after": {pair: was[pair] for pair in was if pair in now},
    }

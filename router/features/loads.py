"""How many trips use each street, and how that changes.

`find_loads` adds the trips up a batch at a time, so that memory does not grow with their number. On the page,
each direction of a street is as wide as its amount.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array, offsets
from router.core.errors import InputError, RouterError
from router.core.geometry import METRES_PER_DEGREE, lon_scale
from router.core.notes import Note
from router.core.progress import Progress, progress_after
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.features.batch import find_routes
from router.graph.network import Network
from router.graph.streets import KEEPS_LEFT, edge_of, is_against, reverse
from router.jit.kernels import kernel
from router.output.lines import WORLD_PX, pack, pixels
from router.output.page import Page, cut_list, list_page, stop_points
from router.output.result import Result
from router.output.table import Column, Table, lines_of
from router.route.exports import directed_shapes
from router.search.graph import NONE
from router.storage.scratch import untouched
from router.tables.arguments import Given, column_weights, flow_column, given_trips, given_weights

# The results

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
        page = _LoadsPage(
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
        weight = f", with a weight of {_amount_text(self.total)}," if self.total != routed else ""
        heaviest = _amount_text(self.load.max(initial=0))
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
        before = _amount_text(self.before.total)
        after = _amount_text(self.after.total)
        totals = "" if before == after else f" Trips with a route: {before} before, {after} after."
        if not len(self.load):
            return f"No street's load changes.{totals}"
        rise = _amount_text(self.load.max(initial=0))
        fall = _amount_text(abs(self.load.min(initial=0)))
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


# Counting

TRIPS_PER_BATCH = 8192


def find_loads(engine: Engine, pairs: Any, weights: Any, snap: SnapOptions, threads: int) -> Loads:
    given = Given(None) if isinstance(pairs, Iterator) else given_trips(pairs)
    trips = pairs if given.values is None else given.values
    notes: list[Note] = []
    table = pairs if hasattr(pairs, "columns") else given.sheet  # a frame's column is quicker to read
    if table is not None:
        trips, weights, notes = _weighed_by_column(table, trips, weights)
    if given.file and given.sheet:
        notes += [Note("input", note) for note in given.sheet.notes]
    expected = len(trips) if isinstance(trips, Sized) else None
    if weights is None or isinstance(weights, Real):
        amounts = None
        same_for_all = given_weights([1 if weights is None else weights], "pair")[0]
    else:
        amounts = given_weights(weights, "pair", expected)

    tally = _Tally(engine)
    problems: dict[int, RouterError] = {}
    count = 0
    total = 0.0
    with Progress("Loads", expected, " trips") as progress:
        for batch in _batches(trips):
            engine.expect(routes=expected or count, threads=threads)
            rows = slice(count, count + len(batch))
            own = np.full(len(batch), same_for_all) if amounts is None else amounts[rows].copy()
            if len(own) < len(batch):
                raise InputError(
                    f"Give a weight for each pair: there are more than {count + len(own):,} pairs."
                )
            # Only a lone batch shows a bar of its own. With several, the outer bar tells the progress.
            is_lone = count == 0 and len(batch) < TRIPS_PER_BATCH
            with progress_after(1 if is_lone else np.inf):
                routes = find_routes(engine, Given(batch), "auto", snap, threads)
                if times := given.times:
                    from router.traffic.routing import retime

                    retime(engine, routes, times["depart"][rows], times["arrive"][rows], "auto", threads)
            problems |= {count + pair: problem for pair, problem in routes.problems.items()}
            own[list(routes.problems)] = 0
            tally.add(*routes._edge_runs(), own)
            count += len(batch)
            total += float(own.sum())
            progress.advance(len(batch))
    if not count:
        raise InputError("There are no pairs. Give at least one (start, end).")
    if amounts is not None:
        given_weights(amounts, "pair", count)  # a generator's length is known only now
    if problems:
        first = problems[min(problems)]
        notes.append(Note("left_out", f"Left out {len(problems):,} of {count:,} pairs, such as: {first}"))
    edge_ids, load = tally.finish()
    return Loads(edge_ids, load, total, count, problems, engine.network.notes + notes, engine.network, given)


def _weighed_by_column(table: Any, trips: Any, weights: Any) -> tuple[Any, Any, list[Note]]:
    """Return a table's trips, their weights and notes. A row whose weight cannot be read has its error."""
    name = flow_column(table) if weights is None else weights
    if not isinstance(name, str):
        return trips, weights, []
    values, problems = column_weights(table, name)
    if problems:
        is_flat = isinstance(trips, np.ndarray) and trips.shape[1:] == (4,)
        trips = list(trips.reshape(-1, 2, 2) if is_flat else trips)
        for row, problem in problems.items():
            trips[row] = (InputError(problem), InputError(problem))
    return trips, values, [Note("weights", f"Each row counts as much as its column {name!r} says.")]


def _batches(pairs: Iterable[Any]) -> Iterator[Any]:
    if isinstance(pairs, np.ndarray):
        return (pairs[start : start + TRIPS_PER_BATCH] for start in range(0, len(pairs), TRIPS_PER_BATCH))
    remaining = iter(pairs)
    return iter(lambda: list(islice(remaining, TRIPS_PER_BATCH)), [])


class _Tally:
    """The load of each directed edge. It takes memory only where trips have been."""

    def __init__(self, engine: Engine) -> None:
        shape = (2 * len(engine.network.streets.edges),)
        self._loads = untouched(shape, np.float64)
        self._in_use = untouched(shape, np.int64)
        self._count = 0

    def add(self, edges: Array, starts: Array, ends: Array, weights: Array) -> None:
        self._count = _add_runs(self._loads, self._in_use, self._count, edges, starts, ends, weights)

    def finish(self) -> tuple[Array, Array]:
        edge_ids = np.sort(self._in_use[: self._count])
        return edge_ids, self._loads[edge_ids]


@kernel
def _add_runs(
    loads: Array, in_use: Array, count: int, edges: Array, starts: Array, ends: Array, weights: Array
) -> int:
    """Add each weight to its run of edges, and return how many edges are now listed in `in_use`."""
    for pair, weight in enumerate(weights):
        if weight > 0:
            for edge in edges[starts[pair] : ends[pair]]:
                if loads[edge] == 0:  # weights are positive, so this is the edge's first trip
                    in_use[count] = edge
                    count += 1
                loads[edge] += weight
    return count


# The page

HEADINGS = ("Northbound", "Eastbound", "Southbound", "Westbound")
MAX_CARRIAGEWAY_GAP_M = 50  # between the two halves of a divided road
MAX_OPPOSITE_COSINE = -0.7  # those halves run within 45° of opposite ways


def _amount_text(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"


class _LoadsPage:
    """Some directed edges in rising order, each with a name, a load or its change, and a line.

    The lines are (lat, lon) `points` in the direction of travel, end to end, with `counts` for each.
    """

    def __init__(
        self, network: Network, edge_ids: Array, names: list[str], load: Array, points: Array, counts: Array
    ) -> None:
        self._network = network
        self._edge_ids = edge_ids
        self._names, self._name_of = np.unique(np.array(names, str), return_inverse=True)
        self._load = load
        self._around = stop_points(points, network)
        self._xy = pixels(points, self._around[0, 1])
        self._counts = counts
        first = offsets(counts)
        chords = self._xy[first[1:] - 1] - self._xy[first[:-1]]
        self._bearings_rad = np.arctan2(chords[:, 0], -chords[:, 1])  # y grows southward
        self._headings = np.rint(self._bearings_rad / (np.pi / 2)).astype(int) % len(HEADINGS)

    def page(self, summary: str, notes: Sequence[str], before: Array | None, failures: list[Any]) -> Page:
        """Return the page of loads or, given those `before`, of their change, with lists of `failures`."""
        if before is None:
            title = "Loads"
            ranked = [self._streets("Busiest streets, both ways together", self._load, "")]
        else:
            title = "Change in loads"
            ranked = [
                self._streets("Greatest rises, both ways together", self._load.clip(min=0), "+"),
                self._streets("Greatest falls, both ways together", (-self._load).clip(min=0), "−"),
            ]
        # A line's tag is twice the position of its name, plus one where traffic keeps left.
        keeps_left = self._network.streets.edges["flags"][edge_of(self._edge_ids)] & KEEPS_LEFT > 0
        data = {
            "title": title,
            "summary": summary,
            "notes": list(notes),
            "lists": [each for each in (*ranked, *failures) if each["total"]],
            "lines": pack(self._xy, self._counts, 2 * self._name_of + keeps_left) if len(self._xy) else "",
            "names": self._names.tolist(),
            "loads": [float(f"{amount:.7g}") for amount in self._load.tolist()],
            "before": None if before is None else before.round(2).tolist(),
            "headingNames": HEADINGS,
            "headings": self._headings.tolist(),
            "opposites": self._opposites.tolist(),
        }
        return list_page(title, "loads.js", "showLoads", data, self._around, self._network)

    @cached_property
    def _opposites(self) -> Array:
        """For each line, the one that carries its street's other direction at that place, or NONE."""
        reversed_ids = reverse(self._edge_ids)
        rows = self._edge_ids.searchsorted(reversed_ids)
        opposites = np.where(np.append(self._edge_ids, NONE)[rows] == reversed_ids, rows, NONE)
        is_one_way = self._network.turns.directed_edges["vertex_count"][reversed_ids] == 0
        halves = np.flatnonzero(is_one_way & (self._names[self._name_of] != ""))
        if len(halves):
            own, other = self._other_carriageways(halves)
            opposites[own] = other
        return opposites

    def _other_carriageways(self, halves: Array) -> tuple[Array, Array]:
        """Pair each of these one-way lines with the nearest that has its name and runs the other way."""
        owners = np.arange(len(self._counts)).repeat(self._counts)
        lines = np.asarray(shapely.linestrings(self._xy, indices=owners))
        middles = shapely.line_interpolate_point(lines[halves], 0.5, normalized=True)
        px_per_m = WORLD_PX / (360 * METRES_PER_DEGREE * lon_scale(self._around[0, 0]))
        asked, found = shapely.STRtree(lines[halves]).query(
            middles, "dwithin", MAX_CARRIAGEWAY_GAP_M * px_per_m
        )
        own = halves[asked]
        other = halves[found]
        is_opposite = np.cos(self._bearings_rad[own] - self._bearings_rad[other]) < MAX_OPPOSITE_COSINE
        pairs = np.flatnonzero(is_opposite & (self._name_of[own] == self._name_of[other]))
        pairs = pairs[np.argsort(shapely.distance(middles[asked[pairs]], lines[other[pairs]]), kind="stable")]
        paired, nearest = np.unique(own[pairs], return_index=True)
        return paired, other[pairs[nearest]]

    def _streets(self, heading: str, amounts: Array, sign: str) -> Any:
        """Return a list of the named streets, each at the place where both directions add up to most."""
        opposites = self._opposites
        both_ways = amounts + np.where(opposites == NONE, 0, amounts[opposites])
        lines = np.flatnonzero((amounts > 0) & (self._names[self._name_of] != ""))
        lines = lines[np.lexsort((-amounts[lines], -both_ways[lines]))]
        _, first_of_name = np.unique(self._name_of[lines], return_index=True)

        def direction_text(line: int) -> str:
            load = self._load[line]
            own_sign = sign and ("+" if load > 0 else "−")
            return f"{HEADINGS[self._headings[line]]} {own_sign}{_amount_text(abs(load))}"

        def row(line: int) -> dict[str, Any]:
            directions = [direction_text(each) for each in (line, opposites[line]) if each != NONE]
            return {
                "name": str(self._names[self._name_of[line]]),
                "value": sign + _amount_text(both_ways[line]),
                "totals": " · ".join(directions),
                "line": line,
            }

        return cut_list(heading, lines[np.sort(first_of_name)].tolist(), row)

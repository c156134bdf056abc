"""The routes of many separate trips.

`find_routes` finds a block of them in each call of the search. `Routes` makes each `Route` only when it is
asked for, so that totals alone cost nothing.
"""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError, NoRouteError, RouterError
from router.core.progress import Progress
from router.core.threads import in_threads
from router.core.units import asked_units, format_distance, format_duration
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.seeds import LEG
from router.engine.snapping import EITHER
from router.engine.stops import Stops, no_route
from router.engine.trip import Trip, trace
from router.engine.via_stops import MAX_ROUTE_STOPS
from router.features.streets import TripEdges
from router.graph.network import Network
from router.graph.streets import edge_of
from router.output.lines import pack, pixels
from router.output.page import Page, check_room, list_page, stop_points
from router.output.result import Result, checked_names
from router.output.table import Column, Table, joined, lines_of
from router.output.writers import TRAVELLED_ENDINGS, write_text
from router.profiles.countries import units_at
from router.route.heights import legs_with_notes
from router.route.notes import road_notes_by_leg
from router.route.result import Route, tracks_gpx
from router.search.graph import UNREACHABLE
from router.tables.arguments import Given

MAX_MAP_ROUTES = 5_000
LEGS_AT_ONCE = 1024  # how many routes have their roads examined together
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


class Routes(Result, Sequence[Route | RouterError]):
    """For each pair in order, its `Route`, or the error that `route` would have raised.

    As a table it has a row for each pair, after your own columns. Its map and its GPX take 5,000 pairs.

    Attributes:
        duration_s, distance_m: Arrays, with inf for no route and NaN for a stop that could not be placed.
        problems: The errors, by the index of their pair.
        notes: The changes of a scenario. Each route has notes of its own too.
    """

    _endings = TRAVELLED_ENDINGS

    def __init__(
        self,
        network: Network,
        given: Given,
        stops: Stops,
        legs: Array,
        edge_blocks: list[Array],
        legs_per_block: int,
        algorithm: str,
        problems: dict[int, RouterError],
        own_routes: dict[int, Route],
    ) -> None:
        """`stops` has each pair's start and end in turn. A block has the edges of so many `legs`."""
        self._network = network
        self._given = given
        self._names: list[str] | None = None
        self._stop_columns_by_units: dict[str | None, dict[str, Column]] = {}
        self._stops = stops
        self._legs = legs
        self._edge_blocks = edge_blocks
        self._legs_per_block = legs_per_block
        self._algorithm = algorithm
        self.problems = problems
        self._own_routes = own_routes  # routes found one by one, as they have a via stop or a time
        self.notes = network.notes
        self.duration_s: Array = legs["duration_ms"] / 1000
        self.distance_m: Array = legs["length_cm"] / 100
        for pair, outcome in (own_routes | problems).items():
            self._put(pair, outcome)

    def _put(self, pair: int, outcome: Route | RouterError) -> None:
        """Give a pair a route that was found by itself, or the reason why it has none."""
        if isinstance(outcome, Route):
            self._own_routes[pair] = outcome
            self.duration_s[pair] = outcome.duration_s
            self.distance_m[pair] = outcome.distance_m
        else:
            self.problems[pair] = outcome
            self._own_routes.pop(pair, None)
            no_value = np.inf if isinstance(outcome, NoRouteError) else np.nan
            self.duration_s[pair] = no_value
            self.distance_m[pair] = no_value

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
        if pair in self._own_routes:
            return self._own_routes[pair]
        ends = slice(2 * pair, 2 * pair + 2)
        edges = self._edge_blocks[pair // self._legs_per_block]
        trip = Trip(self._network, self._stops[ends], self._legs[pair : pair + 1], edges, self._algorithm)
        return Route(trip.leg(0))

    @property
    def origins(self) -> Stops:
        """Where each pair's start met the road, or None."""
        return self._stops[::2]

    @property
    def destinations(self) -> Stops:
        """Where each pair's end met the road, or None."""
        return self._stops[1::2]

    def edges(self, tags: str | Iterable[str] = ()) -> TripEdges:
        """Return a result with a row for each edge of each trip.

        Args:
            tags: OSM keys, each of which becomes a column.
        """
        pieces = self._as_trip(0, len(self._edge_blocks)).pieces
        pieces = pieces.compress(~np.isin(pieces["leg"], [*self.problems, *self._own_routes]))
        pairs = pieces["leg"].copy()
        pieces["leg"] = 0
        if self._own_routes:
            own = [route._trip.pieces for route in self._own_routes.values()]
            pairs = np.append(pairs, np.repeat(list(self._own_routes), [len(each) for each in own]))
            order = pairs.argsort(kind="stable")
            pairs = pairs[order]
            pieces = np.concatenate([pieces, *own])[order]
        return TripEdges(self._network, pairs, pieces, self._given, tags)

    def _edge_runs(self) -> tuple[Array, Array, Array]:
        """Return directed edges, and where each pair's run of them starts and ends.

        A run has the edges of which the route travels any part, and is empty if there is no route.
        """
        legs = self._legs
        edges = np.concatenate([np.empty(0, np.uint32), *self._edge_blocks])
        ends = np.cumsum(legs["edge_count"])
        starts = ends - legs["edge_count"]
        # A leg may begin at the very end of its first edge, or end at the very start of its last.
        moving = np.flatnonzero(legs["length_cm"] > legs["off_road_cm"])
        first_cm = self._network.streets.edges["length_cm"][edge_of(edges[starts[moving]])]
        starts[moving] += legs["start_cm"][moving] == first_cm
        ends[moving] -= legs["end_cm"][moving] == 0
        idle = np.append(np.flatnonzero(legs["length_cm"] <= legs["off_road_cm"]), list(self.problems))
        starts[idle.astype(int)] = ends[idle.astype(int)]
        runs = [edges]
        used = len(edges)
        for pair, route in self._own_routes.items():
            own = route._trip.pieces["edge"]
            runs.append(own[np.diff(own, prepend=-1) != 0].astype(np.uint32))  # a via cuts its edge in two
            starts[pair] = used
            used += len(runs[-1])
            ends[pair] = used
        return np.concatenate(runs) if self._own_routes else edges, starts, ends

    def _inputs(self) -> list[object]:
        return [self._given.file]

    def _named(self, names: Any) -> Self:
        named = copy.copy(self)
        named._names = checked_names(names, len(self), "trips")
        return named

    def _titles(self) -> list[str]:
        return self._names or self._given.titles or [f"Trip {pair}" for pair in range(len(self))]

    def _found(self) -> dict[int, Route]:
        """Return the routes by their pairs, with the notes on their streets found for all at once."""
        found = {pair: route._reworded() for pair, route in enumerate(self) if isinstance(route, Route)}
        for first, trip in self._as_trips():
            notes = road_notes_by_leg(trip)
            for leg in range(len(trip.legs)):
                if first + leg in found and first + leg not in self._own_routes:
                    found[first + leg]._street_notes = notes.get(leg, [])
        return found

    def _as_trip(self, first_block: int, last_block: int) -> Trip:
        """Return the routes of a range of blocks as the legs of one trip, to be measured all at once."""
        legs = self._legs[first_block * self._legs_per_block : last_block * self._legs_per_block].copy()
        legs["first_edge"] = offsets(legs["edge_count"])[:-1]
        directed = np.concatenate([np.empty(0, np.uint32), *self._edge_blocks[first_block:last_block]])
        return Trip(self._network, self._stops, legs, directed, self._algorithm)

    def _as_trips(self) -> Iterator[tuple[int, Trip]]:
        """Yield all the routes as trips of a bounded size, each with the pair that is its first leg."""
        step = max(LEGS_AT_ONCE // self._legs_per_block, 1)
        for block in range(0, len(self._edge_blocks), step):
            yield block * self._legs_per_block, self._as_trip(block, block + step)

    def _table(self) -> Table:
        sheet = self._given.sheet
        columns: dict[str, Column] = {} if sheet else {"pair": np.arange(len(self))}
        if self._names:
            columns["name"] = self._names
        columns |= {"distance_m": self.distance_m, "duration_s": self.duration_s}
        columns |= self._time_columns()
        columns |= self._stop_columns()
        columns["problem"] = self._spread({pair: str(error) for pair, error in self.problems.items()})
        columns["off_road_m"] = self._off_road_m()
        columns["road_note"] = self._spread(self._road_notes())
        table = Table(columns, lambda rows: lines_of(*self._coordinates(rows))).with_user_columns(sheet)
        return table.with_scenario(self._network.info.scenario.changes)

    def _spread(self, cells: Mapping[int, Any]) -> list[Any]:
        """Return a column from the cells of some of the pairs."""
        return [cells.get(pair) for pair in range(len(self))]

    def _time_columns(self) -> dict[str, Column]:
        """Return when each route departs and arrives, on the wall clock at the map, if any has a time."""
        timed = {pair: route for pair, route in self._own_routes.items() if route.depart}
        if not timed:
            return {}
        return {
            "departs": self._spread({pair: f"{route.depart:{TIME_FORMAT}}" for pair, route in timed.items()}),
            "arrives": self._spread({pair: f"{route.arrive:{TIME_FORMAT}}" for pair, route in timed.items()}),
        }

    def _stop_columns(self) -> dict[str, Any]:
        """Return what each trip's stops were taken to be, and their notes. This is slow, so it is kept."""
        if asked_units() not in self._stop_columns_by_units:
            self._stop_columns_by_units[asked_units()] = self._describe_stops()
        return self._stop_columns_by_units[asked_units()]

    def _describe_stops(self) -> dict[str, Column]:
        vias = {pair: route._reworded().stops[1:-1] for pair, route in self._own_routes.items()}
        labels, notes = self._stops.labels_and_notes()
        columns: dict[str, Column] = {"from_found": labels[::2]}
        if any(vias.values()):
            via_labels = {pair: joined(*(via.label for via in stops)) for pair, stops in vias.items()}
            columns["via_found"] = self._spread(via_labels)
        via_notes = {
            pair: joined(*(f"Via: {via.note}" for via in stops if via.note)) for pair, stops in vias.items()
        }
        of_pairs = [
            joined(start and f"From: {start}", via_notes.get(pair), end and f"To: {end}")
            for pair, (start, end) in enumerate(zip(notes[::2], notes[1::2], strict=True))
        ]
        return columns | {"to_found": labels[1::2], "note": of_pairs}

    def _off_road_m(self) -> Array:
        metres: Array = self._legs["off_road_cm"] / 100
        for pair, route in self._own_routes.items():
            metres[pair] = route.off_road_m
        metres[list(self.problems)] = np.nan
        return metres

    def _road_notes(self) -> dict[int, str | None]:
        """Return the notes on each pair's roads."""
        notes: dict[int, str | None] = {}
        one_by_one = set(self._own_routes)
        for first, trip in self._as_trips():
            notes |= {first + leg: joined(*own) for leg, own in road_notes_by_leg(trip).items()}
            if heights := self._network.heights:
                one_by_one.update(first + leg for leg in legs_with_notes(trip, heights))
        for pair in one_by_one:
            if isinstance(route := self[pair], Route):
                notes[pair] = joined(*route._road_notes())
        return {pair: text for pair, text in notes.items() if pair not in self.problems}

    def _coordinates(self, rows: slice) -> tuple[Array, Array]:
        """Return the (lat, lon) rows of some pairs' routes, end to end, and how many each has."""
        self._network.require_coordinates()
        self._network.require_unchanged()
        streets = self._network.streets
        no_line = np.empty((0, 2))
        lines = []
        for pair in range(len(self))[rows]:
            if pair in self.problems:
                lines.append(no_line)
            elif pair in self._own_routes:
                lines.append(self._own_routes[pair].coordinates)
            else:
                ends = self._stops.records[2 * pair : 2 * pair + 2]
                edges = self._edge_blocks[pair // self._legs_per_block]
                lines.append(
                    trace(streets.edges, streets.points, ends, self._legs[pair : pair + 1], edges)[0]
                )
        return np.concatenate([no_line, *lines]), np.array([len(line) for line in lines], int)

    def _page(self) -> Page:
        """The page draws the routes that were found, and its panel also lists the trips that failed."""
        check_room(len(self), MAX_MAP_ROUTES, "routes")
        network = self._network
        found = self._found()
        points = stop_points([stop for route in found.values() for stop in route.stops], network)
        units = units_at(*points[0])
        trips: list[dict[str, Any]] = [{"name": name, "problem": None} for name in self._titles()]
        for pair, error in self.problems.items():
            trips[pair]["problem"] = str(error)
        for pair, route in found.items():
            trips[pair] |= {
                "title": route.title,
                "totals": f"{format_duration(route.duration_s)} · {format_distance(route.distance_m, units)}",
                "note": " ".join(note for note in route.notes if note not in self.notes),
            }
        coordinates, counts = self._coordinates(slice(None))
        lines = pack(pixels(coordinates, points[0, 1]), counts[counts > 0], np.flatnonzero(counts))
        data = {"trips": trips, "lines": lines, "notes": self.notes}
        return list_page("Trips", "routes.js", "showRoutes", data, points, network)

    def _write(self, path: Path, tiles: Any) -> None:
        if path.suffix.lower() != ".gpx":
            super()._write(path, tiles)
            return
        if len(self) > MAX_MAP_ROUTES:
            raise InputError(f"GPX takes {MAX_MAP_ROUTES:,} routes, not {len(self):,}. Save them as .gpkg.")
        titles = self._titles()
        tracks = [(titles[pair], route) for pair, route in self._found().items()]
        write_text(tracks_gpx("Trips", tracks), path)

    def __repr__(self) -> str:
        return f"<Routes: {len(self) - len(self.problems):,} found, {len(self.problems):,} failed>"


# Finding the routes


def find_routes(
    engine: Engine,
    given: Given,
    algorithm: str,
    snap: SnapOptions,
    threads: int,
) -> Routes:
    ends, with_vias = _ends(given.values)
    if algorithm == "auto":
        engine.expect(routes=len(ends) / 2)
    algorithm = engine.choose(algorithm)
    placed = engine.placer.each(ends, snap, threads, arrivals=slice(1, None, 2))
    legs = np.empty(len(ends) // 2, LEG)
    # Each call stays under a second even on a large map, so that Ctrl-C acts soon.
    if algorithm == "ch" and engine.prepared.hierarchy:
        per_call = 256
    else:
        per_call = 32 if algorithm.endswith(("alt", "ch")) else 2

    def find_from(start: int) -> Array:
        stops = placed.records[2 * start : 2 * (start + per_call)]
        sources, targets = (stops.take(np.arange(end, len(stops), 2)) for end in (0, 1))
        legs[start : start + per_call], edges = engine.legs(sources, targets, algorithm)
        return edges

    edge_blocks = []
    starts = range(0, len(legs), per_call)
    with Progress("Routes", len(starts)) as progress:
        for edges in in_threads(find_from, starts, min(threads, len(starts))):
            edge_blocks.append(edges)
            progress.advance()
    problems = {}
    for pair in np.flatnonzero(legs["cost"] == UNREACHABLE).tolist():
        start = 2 * pair
        end = 2 * pair + 1
        problems[pair] = (
            placed.problems.get(start)
            or placed.problems.get(end)
            or no_route(engine.network, placed[start : end + 1], 0)
        )

    # A trip with stops on the way is found as `route` finds it, and takes the place of its ends' leg.
    via_routes: dict[int, Route] = {}
    on_the_way = engine.placer.each([stop for trip in with_vias.values() for stop in trip], snap, threads)
    first = offsets([len(trip) for trip in with_vias.values()]).tolist()
    with Progress("Routes with stops on the way", len(with_vias)) as progress:
        for pair, own in zip(with_vias, map(range, first, first[1:]), strict=True):
            outcome = _via_route(engine, on_the_way, own, algorithm)
            problems.pop(pair, None)
            if isinstance(outcome, Route):
                via_routes[pair] = outcome
            else:
                problems[pair] = outcome
            progress.advance()
    return Routes(
        network=engine.network,
        given=given,
        stops=placed,
        legs=legs,
        edge_blocks=edge_blocks,
        legs_per_block=per_call,
        algorithm=algorithm,
        problems=problems,
        own_routes=via_routes,
    )


def _via_route(engine: Engine, placed: Stops, own: range, algorithm: str) -> Route | RouterError:
    if problem := next(filter(None, map(placed.problems.get, own)), None):
        return problem
    stops = placed.take(own)
    stops.records["direction"][0] = EITHER  # A trip may leave its start either way.
    try:
        return Route(engine.route(stops, algorithm))
    except NoRouteError as error:
        return error.with_traceback(None)


def _ends(pairs: Any) -> tuple[Any, dict[int, Any]]:
    """Return each trip's start and end in turn, and by index the trips that have stops between them."""
    if isinstance(pairs, np.ndarray) and pairs.shape[1:] in ((2, 2), (4,)):
        return pairs.reshape(-1, 2), {}
    if set(map(type, pairs)) <= {tuple, list} and set(map(len, pairs)) <= {2}:
        return list(chain.from_iterable(pairs)), {}
    for index, trip in enumerate(pairs):
        is_trip = isinstance(trip, tuple | list | np.ndarray) and 2 <= len(trip) <= MAX_ROUTE_STOPS
        if not is_trip or (len(trip) > 2 and all(isinstance(stop, Real) for stop in trip)):
            raise InputError(f"pairs[{index}] is {trip!r:.60}, not (start, end) or (start, via, end).")
    with_vias = {index: trip for index, trip in enumerate(pairs) if len(trip) > 2}
    return [stop for trip in pairs for stop in (trip[0], trip[-1])], with_vias

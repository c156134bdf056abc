"""A round trip of about some length or duration, from a stop and back to it.

A *plan* is three points, which at first lie on a circle through the start. A few options are scattered round
each point, and the best route through each choice of options is a *candidate*. Candidates share their legs,
so a few searches give many. Where one goes out and comes back the same way, that *spur* is cut off.

Each round tries a new circle, and the plan of the best loop so far. The best candidates are routed again with
no turning round, so the loop is as legal and as truly timed as any other route.
"""

import math
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Record, records
from router.core.errors import InputError, NoRouteError
from router.core.geometry import METRES_PER_DEGREE, lon_scale, wrapped
from router.core.notes import Note
from router.core.units import format_distance, format_duration, is_length_of_time
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.snapping import AGAINST, ALONG, STOP
from router.engine.stops import Stops
from router.engine.trees import DURATION, LENGTH, Measure
from router.engine.trip import Trip
from router.engine.via_stops import join
from router.geocode.locating import StopLike
from router.graph.streets import FERRY, THROUGH, edge_of, is_against
from router.graph.turns import Permission
from router.jit.kernels import inlined, kernel
from router.profiles.countries import units_at
from router.route.result import Route
from router.search.graph import NONE, UNREACHABLE

VIAS = 3  # the points of a plan
OPTIONS = 3  # for each point
# A search takes the usual rounds at most, unless its loop has one of the three faults below. It then goes on
# until it has routed so many PIECEs, so that long loops, whose rounds are slow, get fewer.
USUAL_ROUNDS = 5
MAX_PIECES = 40_000
MIN_ROUNDS_IF_FLAWED = 7
MAX_ROUNDS = 22
FINALISTS = 2  # how many of a round's candidates may be routed again
LENGTH_PER_RADIUS = 7.5  # a first guess at how long the streets round a circle are
JITTER = 0.4  # how far an option may lie from its point, as a share of the radius
SPREAD_PER_ROUND = math.radians(30)  # how much further from the seed's own bearing each round looks
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))  # between the bearings of one seed and the next
MAX_SPUR = 0.3  # a spur may end in a ring, if it is no more than this share of the wanted size
# Where there are few good ways round, searches from any bearing end on the same one. So each loop belongs to
# one of this many seeds in a row, by the remainder of its length in centimetres, and a seed prefers its own.
SEEDS_APART = 6
MAX_DISTANCE_M = 1_000_000
MAX_DURATION_S = 86_400

# A loop is good enough at these. Its *roundness* is its area, as a share of that of a circle as long.
GOOD_ERROR = 0.025
GOOD_TWICE = 0.06
GOOD_ROUNDNESS = 0.2
# One that misses by more than these has a note, or is refused.
NOTED_ERROR = 0.05
NOTED_TWICE = 0.1
REFUSED_ERROR = 0.5


# What these faults add to a loop's flaw. The least outweighs all that a loop without them can lack.
NOTED_ERROR_FLAW = 0.17
OTHER_SEEDS_FLAW = 0.35
NOTED_TWICE_FLAW = 0.45

# A PIECE as the kernel needs it. `street` numbers the edges of one round from 0, `amount` is in seconds or
# metres, and `north_m` and `east_m` say where its edge begins, seen from the start.
PART = np.dtype(
    [(name, "<i8") for name in ("street", "is_against", "from_cm", "to_cm", "edge_cm", "is_open", "is_ferry")]
    + [(name, "<f8") for name in ("amount", "north_m", "east_m")]
)
# The measures of one candidate. `twice_cm` lies on street that is travelled more than once, on each pass.
TOTALS = np.dtype(
    [(name, "<i8") for name in ("part_count", "length_cm", "twice_cm", "is_allowed")]
    + [(name, "<f8") for name in ("amount", "area_m2")]
)


class _Candidate(NamedTuple):
    pieces: Array  # the PIECEs of all the legs of its round
    kept: Array  # the positions of its own among them, in order
    length_cm: int
    amount: float  # its seconds or metres, from door to door
    twice: float  # the share of its length that lies on streets which it travels more than once
    flaw: float  # 0 if it is good enough, and inf if it may not be travelled


def find_loop(
    engine: Engine, start: StopLike, distance_m: Any, duration_s: Any, seed: Any, snap: SnapOptions
) -> Route:
    """Return the loop for a seed. See `Router.loop`."""
    measure, wanted = _read_size(distance_m, duration_s)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r:.40}.")
    network = engine.network
    network.require_coordinates()
    measure.require(network.info)
    ends = engine.snap([start], snap).take([0, 0])
    search = _LoopSearch(engine, ends, measure, wanted, int(seed))
    trip, loop = search.best()

    units = units_at(*ends.records[["lat", "lon"]][0].tolist())
    worded = partial(format_distance, units=units) if measure.is_length else format_duration
    error = abs(loop.amount / wanted - 1) if loop else math.inf
    if trip is None or loop is None or error > REFUSED_ERROR:
        nearest = f" The nearest was {worded(loop.amount)}." if loop else ""
        raise NoRouteError(
            f"No loop of about {worded(wanted)} was found from {ends.name(0)}.{nearest} "
            "Try another size or start, or a larger map.",
            0,
        )
    route = Route(trip)
    if error > NOTED_ERROR:
        route._own_notes += (Note("loop", f"It misses the {worded(wanted)} asked for by {error:.0%}."),)
    if loop.twice > NOTED_TWICE:
        route._own_notes += (Note("loop", f"{loop.twice:.0%} of it is on streets that it travels twice."),)
    return route


def _read_size(distance_m: Any, duration_s: Any) -> tuple[Measure, float]:
    """Return what the user's size is of, and its metres or seconds."""
    if (distance_m is None) == (duration_s is None):
        raise InputError("Give the loop either a distance or a duration.")
    if duration_s is None:
        measure, size, name, most = LENGTH, distance_m, "distance_m", MAX_DISTANCE_M
    else:
        measure, size, name, most = DURATION, duration_s, "duration_s", MAX_DURATION_S
    if not is_length_of_time(size) or size > most:
        raise InputError(f"{name} must be a number above 0 and at most {most:,}, not {size!r:.40}.")
    return measure, float(size)


class _LoopSearch:
    """Points are complex numbers, in metres from the start: north is real, and east is imaginary."""

    def __init__(self, engine: Engine, ends: Stops, measure: Measure, wanted: float, seed: int) -> None:
        self._seed = seed
        self._pieces_routed = 0
        self._random = np.random.default_rng(seed)
        self._engine = engine
        self._network = engine.network
        self._ends = ends
        self._start = ends.records[:1]
        self._measure = measure
        self._wanted = wanted
        self._to_door = (
            self._start["off_road_cm" if measure.is_length else "off_road_ms"].item() / measure.scale
        )
        self._algorithm = engine.choose("auto")
        self._centre = np.array(self._start[["road_lat", "road_lon"]][0].tolist())
        self._m_per_degree = METRES_PER_DEGREE * np.array([1, lon_scale(self._centre[0])])

    def best(self) -> tuple[Trip, _Candidate] | tuple[None, None]:
        """Return the least flawed loop that is found."""
        radius_m = first_radius_m = self._first_length_m() / LENGTH_PER_RADIUS
        best: tuple[Trip, _Candidate] | None = None
        best_plan = np.empty(0)
        tried_cm: set[int] = set()  # candidates of one length are taken to be the same
        for done in range(MAX_ROUNDS):
            options = [self._scattered(self._circle(done, radius_m), radius_m)]
            if best:
                # The best plan is varied much and little by turns. Its own points stay among the options.
                varied_m = radius_m / (2 if done % 2 else 5)
                options.append(self._scattered(best_plan * self._growth(best[1].amount), varied_m))
                options[1][:, 0] = best_plan
            plans, candidates = self._candidates(np.array(options))
            on_circle = [each.amount for each in candidates[: OPTIONS**VIAS]]
            radius_m *= math.sqrt(self._growth(float(np.median(on_circle))))
            # Past the map's edge or a coast, a larger circle gives no longer loop.
            radius_m = min(radius_m, 2 * first_radius_m)

            untried = {each.length_cm: row for row, each in enumerate(candidates)}
            rows = [row for length_cm, row in untried.items() if length_cm not in tried_cm]
            for row in sorted(rows, key=lambda row: candidates[row].flaw)[:FINALISTS]:
                least_flaw = best[1].flaw if best else math.inf
                if candidates[row].flaw >= least_flaw:
                    break
                tried_cm.add(candidates[row].length_cm)
                loop = self._finish(candidates[row])
                if loop and loop[1].flaw < least_flaw:
                    best = loop
                    best_plan = plans[row]
            if self._may_stop(done + 1, best[1].flaw if best else math.inf):
                break
        return best or (None, None)

    def _may_stop(self, rounds: int, flaw: float) -> bool:
        if flaw < NOTED_ERROR_FLAW:
            return flaw == 0 or rounds >= USUAL_ROUNDS
        return rounds >= MIN_ROUNDS_IF_FLAWED and self._pieces_routed >= MAX_PIECES

    def _growth(self, amount: float) -> float:
        """Return by what to scale a plan whose loop has this amount. With no loop at all, it is doubled."""
        return float(np.clip(self._wanted / amount, 0.2, 2)) if amount else 2.0

    def _first_length_m(self) -> float:
        """Guess the loop's length. For a duration, take the usual speed of the streets near the start."""
        if self._measure.is_length:
            return self._wanted
        edges = self._network.streets.edges
        # Edges with near numbers lie near each other.
        near = (self._start["edge"][0] + np.arange(-50, 50)).clip(0, len(edges) - 1)
        durations_ms = self._network.turns.directed_edges["duration_ms"].reshape(-1, 2)[near]
        speeds = 10 * edges["length_cm"][near, None] / durations_ms.clip(1)
        is_timed = (durations_ms > 0) & (durations_ms < UNREACHABLE)
        return self._wanted * float(np.median(speeds[is_timed]) if is_timed.any() else 1)

    def _circle(self, rounds_done: int, radius_m: float) -> Array:
        """Return a plan on a circle through the start. Each round looks further left or right."""
        aside = (-1) ** rounds_done * rounds_done * SPREAD_PER_ROUND
        bearing = (self._seed % 2**32) * GOLDEN_ANGLE + aside
        angles = self._random.choice((-1, 1)) * np.arange(1, VIAS + 1) * 2 * math.pi / (VIAS + 1)
        plan: Array = (1 - np.exp(1j * angles)) * radius_m * np.exp(1j * bearing)
        return plan

    def _scattered(self, plan: Array, radius_m: float) -> Array:
        """Return a row of OPTIONS for each point of a plan."""
        shifts = self._random.uniform(-1, 1, (VIAS, OPTIONS, 2)) @ (1, 1j)
        options: Array = plan[:, None] + JITTER * radius_m * shifts
        return options

    def _candidates(self, options: Array) -> tuple[Array, list[_Candidate]]:
        """Return each plan that can be chosen from some tables of options, and its candidate."""
        points = options.ravel()
        lat, lon = (self._centre + np.column_stack((points.real, points.imag)) / self._m_per_degree).T
        vias = self._engine.placer.on_main_network(
            np.column_stack((lat.clip(-90, 90), wrapped(lon))), math.inf
        )
        vias[vias["edge"] == NONE] = self._start
        stops = np.concatenate((vias, self._start))

        # A row of `visits` holds the positions of one candidate's stops. Each distinct leg is routed once.
        tables = np.arange(len(points)).reshape(options.shape)
        home = [len(points)]
        visits = np.array([choice for table in tables for choice in product(home, *table, home)])
        pairs, legs_of = np.unique(visits[:, :-1] * len(stops) + visits[:, 1:], return_inverse=True)
        tails, heads = np.divmod(pairs, len(stops))
        legs, edges = self._engine.legs(stops.take(tails), stops.take(heads), self._algorithm)
        legs_of = legs_of.reshape(len(visits), -1)
        trip = Trip(self._network, self._ends, legs, edges, self._algorithm)
        self._pieces_routed += len(edges)
        return points[visits[:, 1:-1]], self._judged(trip, legs_of, MAX_SPUR * self._wanted)

    def _judged(self, trip: Trip, legs_of: Array, max_spur: float) -> list[_Candidate]:
        """Return a candidate for each row of numbers of a trip's legs, less its spurs up to some amount."""
        pieces = trip.pieces
        first = np.searchsorted(pieces["leg"], np.arange(len(trip.legs) + 1))
        kept = np.empty((len(legs_of), np.diff(first)[legs_of].sum(axis=1).max()), np.int64)
        totals = np.zeros(len(legs_of), TOTALS)
        scratch = np.zeros((len(pieces), 2), np.int64)
        _measure_loops(self._parts(pieces), first, legs_of, float(max_spur), scratch, kept, totals)
        is_routed = (trip.legs["cost"] < UNREACHABLE)[legs_of].all(axis=1)
        totals["is_allowed"] &= is_routed
        return [self._candidate(pieces, rows, totals.item(index)) for index, rows in enumerate(kept)]

    def _parts(self, pieces: Array) -> Array:
        """Return a PART for each PIECE."""
        streets = self._network.streets
        directed = pieces["edge"]
        edges = streets.edges.take(edge_of(directed))
        is_open = self._network.turns.directed_edges["access"][directed] == Permission.OPEN
        # A path that is reached only by restricted roads, as on a campus, counts as one of them.
        if (edges["flags"] & THROUGH).any():  # A user's graph, or a file from an earlier release, marks none.
            is_open &= edges["flags"] & THROUGH > 0
        points = np.where(is_against(directed), edges["last_point"], edges["first_point"])
        north_m, east_m = (wrapped(streets.coordinates(points) - self._centre) * self._m_per_degree).T
        lengths_cm = pieces["to_cm"] - pieces["from_cm"]
        return records(
            PART,
            len(pieces),
            street=np.unique(edge_of(directed), return_inverse=True)[1],
            is_against=is_against(directed),
            from_cm=pieces["from_cm"],
            to_cm=pieces["to_cm"],
            edge_cm=edges["length_cm"],
            is_open=is_open,
            is_ferry=edges["flags"] & FERRY > 0,
            amount=(lengths_cm if self._measure.is_length else pieces["duration_ms"]) / self._measure.scale,
            north_m=north_m,
            east_m=east_m,
        )

    def _candidate(self, pieces: Array, kept: Array, totals: Any) -> _Candidate:
        """Judge one row of TOTALS, which is given as a tuple."""
        part_count, length_cm, twice_cm, is_allowed, on_streets, area_m2 = totals
        if not length_cm:
            return _Candidate(pieces, kept[:0], 0, 0.0, 1.0, math.inf)
        amount = on_streets + 2 * self._to_door
        error = abs(amount / self._wanted - 1)
        twice = twice_cm / length_cm
        roundness = area_m2 / ((length_cm / 100) ** 2 / (4 * math.pi))
        flaw = (
            3 * max(error - GOOD_ERROR, 0)
            + max(twice - GOOD_TWICE, 0)
            + max(GOOD_ROUNDNESS - roundness, 0) / 4
            + OTHER_SEEDS_FLAW * (length_cm % SEEDS_APART != self._seed % SEEDS_APART)
            + NOTED_ERROR_FLAW * (error > NOTED_ERROR)
            + NOTED_TWICE_FLAW * (twice > NOTED_TWICE)
        )
        return _Candidate(
            pieces, kept[:part_count], length_cm, amount, twice, flaw if is_allowed else math.inf
        )

    def _finish(self, candidate: _Candidate) -> tuple[Trip, _Candidate] | None:
        """Route a candidate without turning round, through the last piece that is left of each leg.

        Return it as a trip of one leg, and judged anew, or None if that cannot be done.
        """
        pieces = candidate.pieces.take(candidate.kept)
        last = pieces[:-1][np.diff(pieces["leg"]) != 0]
        edges = edge_of(last["edge"])
        middles_cm = (last["from_cm"] + last["to_cm"]) // 2
        lengths_cm = self._network.streets.edges["length_cm"][edges]
        vias = records(
            STOP,
            len(last),
            edge=edges,
            junction=NONE,
            along_cm=np.where(is_against(last["edge"]), lengths_cm - middles_cm, middles_cm),
            direction=np.where(is_against(last["edge"]), AGAINST, ALONG),
            **dict.fromkeys(("lat", "lon", "road_lat", "road_lon"), math.nan),  # NaN equals no other stop's
        )
        stops = np.concatenate((self._start, vias, self._start))
        find_legs = partial(self._engine.legs, algorithm=self._algorithm)
        legs, directed = join(self._network, stops, find_legs, "never")
        if not len(vias) or (legs["cost"] >= UNREACHABLE).any():
            return None
        if legs["walked_first"][1:].any() or legs["walked_last"][:-1].any():
            return None
        trip = Trip(self._network, self._ends, *_as_one_leg(legs, directed), self._algorithm)
        (loop,) = self._judged(trip, np.zeros((1, 1), np.int64), max_spur=-math.inf)
        return trip, loop


@kernel
def _measure_loops(
    parts: Array, first: Array, legs_of: Array, max_spur: float, scratch: Array, kept: Array, totals: Array
) -> None:
    """For each row of `legs_of`, write which PARTs are kept, and fill in its zeroed TOTALS.

    Leg n has parts[first[n] : first[n + 1]]. `scratch` has a zero for each street in each direction.
    """
    for row, own in enumerate(totals):
        own.part_count = _without_spurs(parts, first, legs_of[row], max_spur, scratch, kept[row])
        loop = kept[row, : own.part_count]
        for index in loop:
            own.length_cm += parts[index].to_cm - parts[index].from_cm
            own.amount += parts[index].amount
        own.twice_cm = _twice_cm(parts, loop, scratch)
        own.area_m2 = _area_m2(parts, loop)
        own.is_allowed = _keeps_to_open_roads(parts, loop)


@inlined
def _without_spurs(
    parts: Array, first: Array, legs: Array, max_spur: float, place_of: Array, kept: Array
) -> int:
    """Write the PARTs of some legs to `kept`, and return their number.

    A part that undoes an earlier one is dropped with it, and with what lies between, up to `max_spur`.
    `place_of` says where in `kept` each street was last entered in each direction. It is left as zeros.
    """
    count = 0
    for leg in legs:
        for index in range(first[leg], first[leg + 1]):
            part = parts[index]
            earlier = place_of[part.street, 1 - part.is_against]
            if earlier < count and _undoes(part, parts[kept[earlier]]):
                spur = 0.0
                for between in kept[earlier + 1 : count]:
                    spur += parts[between].amount
                if spur <= max_spur:
                    count = earlier
                    continue
            # Where a point of the plan cuts an edge in two parts, the first stands for both.
            if count == 0 or part.from_cm == 0 or parts[kept[count - 1]].is_against != part.is_against:
                place_of[part.street, part.is_against] = count
            kept[count] = index
            count += 1
    for leg in legs:
        for index in range(first[leg], first[leg + 1]):
            place_of[parts[index].street, parts[index].is_against] = 0
    return count


@inlined
def _undoes(part: Record, earlier: Record) -> bool:
    is_reverse = part.street == earlier.street and part.is_against != earlier.is_against
    return bool(is_reverse and part.edge_cm - part.to_cm == earlier.from_cm)


@inlined
def _twice_cm(parts: Array, loop: Array, travelled_cm: Array) -> int:
    """Return how much of a loop is on street that it travels again. `travelled_cm` is left as zeros."""
    for index in loop:
        travelled_cm[parts[index].street, parts[index].is_against] += (
            parts[index].to_cm - parts[index].from_cm
        )
    twice_cm = 0
    for index in loop:
        street = parts[index].street
        along_cm = travelled_cm[street, 0]
        against_cm = travelled_cm[street, 1]
        again_cm = max(along_cm + against_cm - parts[index].edge_cm, min(along_cm, against_cm))
        twice_cm += min(2 * again_cm, along_cm + against_cm)
        travelled_cm[street, 0] = 0
        travelled_cm[street, 1] = 0
    return twice_cm


@inlined
def _area_m2(parts: Array, loop: Array) -> float:
    """Return the area within the junctions that a loop passes, by the shoelace formula."""
    doubled_m2 = 0.0
    for position in range(len(loop)):
        here = parts[loop[position]]
        ahead = parts[loop[(position + 1) % len(loop)]]
        doubled_m2 += here.north_m * ahead.east_m - here.east_m * ahead.north_m
    return abs(doubled_m2) / 2


@inlined
def _keeps_to_open_roads(parts: Array, loop: Array) -> bool:
    """Tell whether a loop takes no ferry, and restricted roads only to leave its start and to come back.

    A route may use one to reach any of its stops, but a loop has no business at those on its way.
    """
    open_runs = 0
    was_open = 0
    for index in loop:
        if parts[index].is_ferry:
            return False
        open_runs += parts[index].is_open > was_open
        was_open = parts[index].is_open
    return open_runs <= 1


def _as_one_leg(legs: Array, directed: Array) -> tuple[Array, Array]:
    """Join LEGs, each of which begins on the edge where the one before ends. Return the LEG and its edges."""
    leg = legs[:1].copy()
    for name in ("cost", "duration_ms", "length_cm", "settled", "off_road_cm", "off_road_ms"):
        leg[name] = legs[name].sum()
    for name in ("end_cm", "walked_last"):
        leg[name] = legs[name][-1]
    directed = np.delete(directed, legs["first_edge"][1:])
    leg["edge_count"] = len(directed)
    return leg, directed

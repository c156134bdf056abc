"""A round trip of about some length or duration, from a stop and back to it.

A *candidate* is the best route through three points on a circle that passes through the start. Where it goes
out to one of them and comes straight back, that *spur* is cut off. Several candidates are routed at once, and
in each round their circles are scaled by how far they missed. The best are then routed again with no turning
round, so the loop is as legal and as truly timed as any other route.
"""

import math
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, records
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
from router.graph.network import Network
from router.graph.streets import FERRY, PUBLIC, edge_of, is_against, reverse
from router.graph.turns import Permission
from router.profiles.countries import units_at
from router.route.result import Route
from router.search.graph import NONE, UNREACHABLE

VIAS = 3
CANDIDATES = 8  # in each round
MAX_ROUNDS = 10
FINALISTS = 4
LENGTH_PER_RADIUS = 7.5  # a first guess at how long the streets round a circle are
JITTER = 0.15  # how far a point may be moved off its circle, as a share of the radius
SPREAD_PER_ROUND = math.radians(25)  # how much further from the seed's own bearing each round may look
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))  # between the bearings of two seeds, so that no two are alike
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


class _Candidate(NamedTuple):
    pieces: Array
    amount: float  # its seconds or metres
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
    search = _LoopSearch(engine, ends, measure, wanted)
    trip, loop = search.best(int(seed))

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
        route._own_notes += (Note("loop", f"No loop was found that is nearer to {worded(wanted)}."),)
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
    def __init__(self, engine: Engine, ends: Stops, measure: Measure, wanted: float) -> None:
        self._engine = engine
        self._network = engine.network
        self._ends = ends
        self._start = ends.records[:1]
        self._measure = measure
        self._wanted = wanted
        self._algorithm = engine.choose("auto")
        self._centre = np.array(self._start[["road_lat", "road_lon"]][0].tolist())
        self._m_per_degree = METRES_PER_DEGREE * np.array([1, lon_scale(self._centre[0])])

    def best(self, seed: int) -> tuple[Trip, _Candidate] | tuple[None, None]:
        """Return the least flawed loop that is found."""
        random = np.random.default_rng(seed)
        own_bearing = (seed % 2**32) * GOLDEN_ANGLE
        bearings = own_bearing + SPREAD_PER_ROUND * random.uniform(-1, 1, CANDIDATES)
        radii_m = np.full(CANDIDATES, self._first_length_m() / LENGTH_PER_RADIUS)
        found: list[_Candidate] = []
        finished: list[tuple[Trip, _Candidate]] = []
        for done in range(1, MAX_ROUNDS + 1):
            candidates = self._candidates(self._circles(bearings, radii_m, random))
            for candidate in candidates:
                if candidate.flaw > 0:
                    found.append(candidate)
                elif loop := self._finish(candidate):
                    if loop[1].flaw == 0:
                        return loop
                    finished.append(loop)
            amounts = np.array([candidate.amount or self._wanted / 2 for candidate in candidates])
            radii_m *= (self._wanted / amounts).clip(0.2, 2)
            # The worse half look elsewhere, with circles like those of the better half.
            better, worse = np.split(np.argsort([each.flaw for each in candidates], kind="stable"), 2)
            bearings[worse] = own_bearing + (done + 1) * SPREAD_PER_ROUND * random.uniform(-1, 1, len(worse))
            radii_m[worse] = np.median(radii_m[better])
        finalists = sorted((each for each in found if each.flaw < math.inf), key=lambda each: each.flaw)
        finished += filter(None, map(self._finish, finalists[:FINALISTS]))
        return min(finished, key=lambda loop: loop[1].flaw, default=(None, None))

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

    def _circles(self, bearings: Array, radii_m: Array, random: np.random.Generator) -> Array:
        """Return VIAS (lat, lon) rows round each circle. Its middle lies on its bearing from the start."""
        senses = random.choice((-1, 1), (len(bearings), 1))
        angles = senses * np.arange(1, VIAS + 1) * 2 * math.pi / (VIAS + 1)
        # As complex numbers, north is real and east is imaginary.
        on_unit_circle = 1 - np.exp(1j * angles)
        on_unit_circle += JITTER * random.uniform(-1, 1, (*angles.shape, 2)) @ (1, 1j)
        offsets_m = (on_unit_circle * (radii_m * np.exp(1j * bearings))[:, None]).ravel()
        lat, lon = (self._centre + np.column_stack((offsets_m.real, offsets_m.imag)) / self._m_per_degree).T
        return np.column_stack((lat.clip(-90, 90), wrapped(lon)))

    def _candidates(self, points: Array) -> list[_Candidate]:
        """Route from the start through each VIAS points, and back."""
        vias = self._engine.placer.on_main_network(points, math.inf)
        stops = np.tile(self._start, (len(points) // VIAS, VIAS + 2))
        stops[:, 1:-1] = vias.reshape(-1, VIAS)
        stops[stops["edge"] == NONE] = self._start
        legs, edges = self._engine.legs(stops[:, :-1].ravel(), stops[:, 1:].ravel(), self._algorithm)
        pieces = Trip(self._network, self._ends, legs, edges, self._algorithm).pieces
        is_routed = (legs["cost"] < UNREACHABLE).reshape(-1, VIAS + 1).all(axis=1)
        each = np.split(pieces, np.searchsorted(pieces["leg"], (VIAS + 1) * np.arange(1, len(stops))))
        return [
            self._judged(_without_spurs(self._network, own if is_whole else own[:0]))
            for own, is_whole in zip(each, np.ravel(is_routed), strict=True)
        ]

    def _judged(self, pieces: Array) -> _Candidate:
        if not len(pieces):
            return _Candidate(pieces, 0.0, 1.0, math.inf)
        lengths_cm = pieces["to_cm"] - pieces["from_cm"]
        length_m = lengths_cm.sum() / 100
        if self._measure.is_length:
            amount = length_m + 2 * self._start["off_road_cm"][0] / 100
        else:
            amount = (pieces["duration_ms"].sum() + 2 * self._start["off_road_ms"][0]) / 1000
        twice = _twice_cm(self._network, pieces) / lengths_cm.sum()
        roundness = self._area_m2(pieces) / (length_m**2 / (4 * math.pi))
        flaw = (
            2 * max(abs(amount / self._wanted - 1) - GOOD_ERROR, 0)
            + max(twice - GOOD_TWICE, 0)
            + max(GOOD_ROUNDNESS - roundness, 0) / 4
        )
        is_allowed = _keeps_to_open_roads(self._network, pieces["edge"])
        return _Candidate(pieces, float(amount), float(twice), float(flaw) if is_allowed else math.inf)

    def _area_m2(self, pieces: Array) -> float:
        """Return the area within the junctions that a loop passes, by the shoelace formula."""
        streets = self._network.streets
        edges = streets.edges[edge_of(pieces["edge"])]
        points = np.where(is_against(pieces["edge"]), edges["last_point"], edges["first_point"])
        north, east = (wrapped(streets.coordinates(points) - self._centre) * self._m_per_degree).T
        return abs(float(north @ np.roll(east, 1) - east @ np.roll(north, 1))) / 2

    def _finish(self, candidate: _Candidate) -> tuple[Trip, _Candidate] | None:
        """Route a candidate without turning round, through the last piece that is left of each leg.

        Return it as a trip of one leg, and judged anew, or None if that cannot be done.
        """
        pieces = candidate.pieces
        last = pieces[:-1][np.diff(pieces["leg"]) > 0]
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
        loop = self._judged(trip.pieces)
        return (trip, loop) if loop.flaw < math.inf else None


def _without_spurs(network: Network, pieces: Array) -> Array:
    """Return the PIECEs that are left when each that undoes the one before is dropped with it."""
    lengths_cm = network.streets.edges["length_cm"][edge_of(pieces["edge"])]
    forth = list(zip(pieces["edge"].tolist(), pieces["from_cm"].tolist(), strict=True))
    back = zip(reverse(pieces["edge"]).tolist(), (lengths_cm - pieces["to_cm"]).tolist(), strict=True)
    kept: list[int] = []
    for index, undone in enumerate(back):
        if kept and forth[kept[-1]] == undone:
            kept.pop()
        else:
            kept.append(index)
    return pieces.take(np.array(kept, np.int64))


def _twice_cm(network: Network, pieces: Array) -> float:
    """Return how much of some PIECEs lies on street that is travelled more than once. Each pass counts."""
    edges, which = np.unique(edge_of(pieces["edge"]), return_inverse=True)
    travelled_cm = pieces["to_cm"] - pieces["from_cm"]
    along, against = (
        np.bincount(2 * which + is_against(pieces["edge"]), travelled_cm, 2 * len(edges)).reshape(-1, 2).T
    )
    again_cm = np.maximum(
        along + against - network.streets.edges["length_cm"][edges], np.minimum(along, against)
    )
    return float(np.minimum(2 * again_cm, along + against).sum())


def _keeps_to_open_roads(network: Network, directed: Array) -> bool:
    """Tell whether a loop takes no ferry, and restricted roads only to leave its start and to come back.

    A route may use one to reach any of its stops, but a loop has no business at those on its way.
    """
    flags = network.streets.edges["flags"][edge_of(directed)]
    is_open = network.turns.directed_edges["access"][directed] == Permission.OPEN
    if (flags & PUBLIC).any():  # A user's graph, or a file from an earlier release, marks none.
        is_open &= flags & PUBLIC > 0
    return not (flags & FERRY).any() and bool(np.trim_zeros(is_open).all())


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

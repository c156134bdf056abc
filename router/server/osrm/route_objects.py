"""A route with its legs, steps and annotations, in OSRM's shape.

The option `waypoints` can make a coordinate *silent*: the route passes through it, but does not arrive there.
One of OSRM's legs may then span several of ours, which are called its *parts* here.

Annotations describe each *segment*: the straight line between two neighbouring points of a leg's shape.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Strings
from router.engine.trip import Trip
from router.graph.streets import Streets, edge_of, is_against, reverse
from router.jit.kernels import kernel
from router.route.directions.course import MODES
from router.route.directions.guidance import Guidance, guidance_of, runs_through
from router.route.directions.maneuvers import ARRIVE, CONTINUE, DEPART, MODIFIERS, TYPES, U_TURN
from router.route.directions.wording import shown_name
from router.route.result import Route
from router.search.graph import NONE
from router.server import options
from router.server.osrm.lines import geometries, geometry, joined, simplified
from router.server.query import Query

Shape = tuple[Array, Array]  # as from `Trip.shape`: the line, and the map's point at each of its rows


def exact_shape(leg: Trip) -> Shape:
    """Return a leg's shape, with ends that are its stops to the last digit, as clients expect."""
    line, passed = leg.shape()
    for end in (0, -1):
        if passed[end] != NONE:
            stop = leg.stops.records[end]
            line[end] = stop["road_lat"], stop["road_lon"]
    return line, passed


def directions(runs: list[tuple[Trip, Shape]], kind: str, per_m: float, per_s: float) -> dict[str, Any]:
    """Return the summary and the steps of one leg, which is given as runs with a U-turn between each two.

    `kind` is the kind of geometry. A step's weight is `per_m` for each metre plus `per_s` for each second.
    """
    steps: list[dict[str, Any]] = []
    lengths_m: dict[str, float] = {}
    for trip, (line, passed) in runs:
        guidance = guidance_of(trip, line, passed)
        cues = guidance.cues
        texts = trip.network.streets.texts
        if steps:  # replace the last run's arrival and this one's departure with a U-turn
            arrival = steps.pop()["maneuver"]
            cues[["type", "modifier", "bearing_before"]][0] = CONTINUE, U_TURN, arrival["bearing_before"]
        starts = cues["first_row"].copy()
        places = (np.rint(line.take(starts, axis=0) * 1e6) / 1e6).tolist()
        for cue, (lat, lon), part in zip(cues.tolist(), places, geometries(line, starts, kind), strict=True):
            steps.append(_step(cue, (lon, lat), part, texts, per_m, per_s))
        if np.count_nonzero(guidance.course.stretches["signposted"]):
            _add_signs(steps[-len(cues) : -1], guidance, texts)
    for step in steps:
        if called := step["name"] or step.get("ref"):
            lengths_m[called] = lengths_m.get(called, 0) + step["distance"]
    # The summary names the two roads that are followed furthest, in the order in which they are met.
    longest = sorted(lengths_m, key=lengths_m.__getitem__, reverse=True)[:2]
    return {"summary": ", ".join([name for name in lengths_m if name in longest]), "steps": steps}


def _step(
    cue: tuple[int, ...],
    where: tuple[float, float],
    geometry: Any,
    texts: Strings,
    per_m: float,
    per_s: float,
) -> dict[str, Any]:
    kind, modifier, exit, name, ref, mode, keeps_left, length_cm, duration_ms, before, after, _, _ = cue
    maneuver = {"location": where, "bearing_before": before, "bearing_after": after, "type": TYPES[kind]}
    if modifier:
        maneuver["modifier"] = MODIFIERS[modifier]
    if exit:
        maneuver["exit"] = exit
    step = {
        "distance": round(length_cm / 10) / 10,
        "duration": round(duration_ms / 100) / 10,
        "weight": round(per_m * length_cm / 10 + per_s * duration_ms / 100) / 10,
        "geometry": geometry,
        "name": shown_name(texts[name]) if name else "",
        "mode": MODES[mode],
        "driving_side": "left" if keeps_left else "right",
        "maneuver": maneuver,
        "intersections": [_intersection(where, kind, (before + 180) % 360, after)],
    }
    if ref:
        step["ref"] = texts[ref]
    return step


def _add_signs(steps: list[dict[str, Any]], guidance: Guidance, texts: Strings) -> None:
    """Give the step of each maneuver the `destinations` and the `exits` that its road is signed with."""
    stretches = guidance.course.stretches
    signs = stretches["signposted"].tolist()
    are_links = stretches["is_link"].tolist()
    roads = guidance.maneuvers["road"].tolist()
    ends = [*guidance.maneuvers["at"][1:].tolist(), len(signs)]
    for step, road, end in zip(steps, roads, ends, strict=True):
        if not (signs[road] or are_links[road]):
            continue
        # A ramp's sign is often mapped on a later part of it, so look along it up to the next maneuver.
        for at in range(road, max(end, road + 1)):
            if signs[at]:
                along, against, exits = _sign_texts(texts[signs[at]])
                is_against = stretches["is_against"][at]
                if destinations := against if is_against else along:
                    step.setdefault("destinations", destinations)
                if exits and at == road and are_links[at] and not is_against:
                    step["exits"] = exits
            if not all(are_links[at : at + 2]):
                break


@lru_cache(4096)
def _sign_texts(signposted: str) -> tuple[str, str, str]:
    """Return a WAY's destinations along it and against it, and its exits, as OSRM writes them."""
    along, against, exits, numbers_along, numbers_against, *_ = signposted.split("\n") + [""] * 4
    exits = "; ".join(map(str.strip, exits.split(";")))
    return _destinations(along, numbers_along), _destinations(against, numbers_against), exits


def _destinations(sign: str, numbers: str) -> str:
    """Return a sign as "A 5, A 6: Basel, Karlsruhe". Its own text may begin with some of its numbers."""
    roads = numbers.split(" / ")
    places = [part for part in sign.split(";") if not set(part.split(" / ")).issubset(roads)]
    return ": ".join(filter(None, (", ".join(roads), ", ".join(places))))


def _intersection(where: tuple[float, float], kind: int, back: int, ahead: int) -> dict[str, Any]:
    """Return a junction with the bearings of the roads in and out, clockwise from north."""
    if kind == DEPART:
        return {"location": where, "bearings": (ahead,), "entry": (True,), "out": 0}
    if kind == ARRIVE:
        return {"location": where, "bearings": (back,), "entry": (True,), "in": 0}
    if back <= ahead:
        return {"location": where, "bearings": (back, ahead), "entry": (False, True), "in": 0, "out": 1}
    return {"location": where, "bearings": (ahead, back), "entry": (True, False), "in": 1, "out": 0}


class Output(NamedTuple):
    """What a request wants each route in the reply to hold."""

    geometries: str
    overview: str
    has_steps: bool
    annotations: frozenset[str]

    @classmethod
    def of(cls, query: Query) -> "Output":
        annotations = query[options.ANNOTATIONS] - {"false"}
        if "true" in annotations:
            annotations = frozenset(options.SEGMENT_FACTS)
        return cls(
            geometries=query[options.GEOMETRIES],
            overview=query[options.OVERVIEW],
            has_steps=query[options.STEPS],
            annotations=annotations,
        )


def route_object(route: Route, output: Output, waypoints: Sequence[int] | None = None) -> dict[str, Any]:
    """Return a route in OSRM's shape. `waypoints` are the indices of the stops that are not silent."""
    parts = [route] if len(route._trip.legs) == 1 else route.legs
    has_lines = output.overview != "false" or output.has_steps or output.annotations
    shapes = [exact_shape(part._trip) for part in parts] if has_lines else []
    legs = [
        _leg_object(parts[start:end], shapes[start:end], output)
        for start, end in pairwise(waypoints or range(len(parts) + 1))
    ]
    if len(parts) == 1:  # Its leg has its totals, and rounding them is slow.
        found = {name: legs[0][name] for name in ("distance", "duration", "weight")}
    else:
        found = _totals(route.distance_m, route.duration_s, route.weight)
    found["weight_name"] = "distance" if route._trip.network.info.metric == "distance" else "routability"
    found["legs"] = legs
    if output.overview in ("simplified", "full"):
        lines = [line for line, _ in shapes]
        line = joined(lines) if output.overview == "full" else simplified(lines)
        found["geometry"] = geometry(line, output.geometries)
    return found


def _totals(distance_m: float, duration_s: float, weight: float) -> dict[str, Any]:
    return {"distance": round(distance_m, 1), "duration": round(duration_s, 1), "weight": round(weight, 1)}


def _leg_object(parts: list[Route], shapes: list[Shape], output: Output) -> dict[str, Any]:
    distance_m = duration_s = weight = 0.0
    for part in parts:
        distance_m += part.distance_m
        duration_s += part.duration_s
        weight += part.weight
    info = parts[0]._trip.network.info
    # A leg's weight includes penalties that belong to no one step, so it is spread evenly over the leg.
    per_m = per_s = 0.0
    if info.metric == "distance":
        per_m = weight / (distance_m or 1)
    else:
        per_s = weight / (duration_s or 1)

    found = _totals(distance_m, duration_s, weight)
    if not output.has_steps:
        found["summary"] = ""
        found["steps"] = []
    elif len(parts) == 1:
        found |= directions([(parts[0]._trip, shapes[0])], output.geometries, per_m, per_s)
    else:
        runs = [(run, exact_shape(run)) for run in runs_through([part._trip for part in parts])]
        found |= directions(runs, output.geometries, per_m, per_s)
    if output.overview == "by_legs":
        found["geometry"] = geometry(joined([line for line, _ in shapes]), output.geometries)
    if output.annotations:
        found["annotation"] = _annotation(parts, shapes, output.annotations, per_m, per_s)
    return found


def _annotation(
    parts: list[Route], shapes: list[Shape], wanted: frozenset[str], per_m: float, per_s: float
) -> dict[str, Any]:
    network = parts[0]._trip.network
    traced = [(part._trip, passed) for part, (_, passed) in zip(parts, shapes, strict=True)]
    distances_m, durations_s = map(np.concatenate, zip(*starmap(segment_measures, traced), strict=True))
    facts: dict[str, Callable[[], Any]] = {
        "nodes": lambda: network.node_names(joined(list(starmap(segment_points, traced)))),
        "distance": lambda: distances_m,
        "duration": lambda: durations_s.round(2),
        "speed": lambda: (distances_m / np.where(durations_s > 0, durations_s, np.inf)).round(1),
        "weight": lambda: (per_m * distances_m + per_s * durations_s).round(2),
        "datasources": lambda: np.zeros(len(distances_m), np.uint8),
    }
    annotation = {name: facts[name]() for name in options.SEGMENT_FACTS if name in wanted}
    if "datasources" in wanted:
        annotation["metadata"] = {"datasource_names": [f"{network.info.profile.name} profile"]}
    return annotation


def points_around(streets: Streets, edge: int, along_cm: int) -> slice:
    """Return the two points between which a place on an edge lies, in the edge's direction."""
    first = streets.edges["first_point"].item(edge)
    inner_cm = streets.points["along_cm"][first + 1 : streets.edges["last_point"].item(edge)]
    before = first + bisect_left(inner_cm, along_cm)
    return slice(before, before + 2)


def segment_points(leg: Trip, passed: Array) -> Array:
    """Return the points of a leg's shape. An end that lies between two points becomes the outer one."""
    points = passed.copy()
    for end in (0, -1):
        if points[end] == NONE:
            is_backward = len(leg.pieces) > 0 and is_against(leg.pieces["edge"][end])
            stops = leg.stops.records
            around = points_around(leg.network.streets, stops["edge"].item(end), stops["along_cm"].item(end))
            points[end] = (around.start, around.stop - 1)[-1 - end if is_backward else end]
    return points


def segment_measures(leg: Trip, passed: Array) -> tuple[Array, Array]:
    """Return each segment's metres and seconds. The wait at a junction is spread over the edge before it."""
    streets = leg.network.streets
    distances_m = np.zeros(len(passed) - 1)
    durations_s = np.zeros(len(passed) - 1)
    if len(leg.pieces):
        shape = passed, leg.piece_rows(passed), *_untravelled_segments(leg)
        _measure_segments(streets.edges, streets.points, leg.pieces, *shape, distances_m, durations_s)
    else:
        durations_s[:1] = (leg.legs["duration_ms"] - leg.legs["off_road_ms"]) / 1000
    return distances_m, durations_s


@kernel
def _measure_segments(
    edges: Array,
    points: Array,
    pieces: Array,
    passed: Array,
    piece_rows: Array,
    untravelled_before: int,
    untravelled_after: int,
    distances_m: Array,
    durations_s: Array,
) -> None:
    for index, piece in enumerate(pieces):
        origin_cm = edges[edge_of(piece.edge)].length_cm * is_against(piece.edge)
        ms_per_cm = piece.duration_ms / (piece.to_cm - piece.from_cm)
        from_cm = piece.from_cm
        end_row = min(piece_rows[index + 1], len(distances_m) - untravelled_after)
        for row in range(max(piece_rows[index], untravelled_before), end_row):
            to_cm = piece.to_cm if row + 1 == end_row else abs(points[passed[row + 1]].along_cm - origin_cm)
            distances_m[row] = (to_cm - from_cm) / 100
            durations_s[row] = (to_cm - from_cm) * ms_per_cm / 1000
            from_cm = to_cm


def _untravelled_segments(leg: Trip) -> tuple[int, int]:
    """Return how many segments lie before a leg's first piece, and after its last.

    A leg may begin or end with an edge that it only touches. Its shape then has that edge's repeated points.
    """
    if len(leg.edges) == len(leg.pieces):
        return 0, 0
    streets = leg.network.streets
    first = int(leg.edges[0])
    last = int(leg.edges[-1])
    touches_first = leg.legs["start_cm"][0] == streets.edges["length_cm"][edge_of(first)]
    return (
        _repeats_at_start(streets, reverse(first)) if touches_first else 0,
        _repeats_at_start(streets, last) if leg.legs["end_cm"][0] == 0 else 0,
    )


def _repeats_at_start(streets: Streets, directed: int) -> int:
    """Return how many of a directed edge's inner points lie exactly at its start."""
    edge = streets.edges[edge_of(directed)]
    inner_cm = streets.points["along_cm"][edge["first_point"] + 1 : edge["last_point"]]
    return int(np.count_nonzero(inner_cm == edge["length_cm"] * is_against(directed)))

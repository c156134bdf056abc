"""A route and its legs, in OSRM's shape."""

from collections.abc import Callable, Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from router.route.result import Route
from router.route.segments import segment_measures, segment_points
from router.server import options
from router.server.osrm.lines import geometry, joined, simplified
from router.server.osrm.silent import runs_through
from router.server.osrm.step_objects import Shape, directions, exact_shape
from router.server.query import Query


class Output(NamedTuple):
    geometries: str
    overview: str
    has_steps: bool
    annotations: frozenset[str]

    @classmethod
    def of(cls, query: Query) -> "Output":
        annotations = query[options.ANNOTATIONS]
        return cls(
            geometries=query[options.GEOMETRIES],
            overview=query[options.OVERVIEW],
            has_steps=query[options.STEPS],
            annotations=frozenset(options.SEGMENT_FACTS)
            if "true" in annotations
            else annotations - {"false"},
        )


def route_object(route: Route, output: Output, waypoints: Sequence[int] | None = None) -> dict[str, Any]:
    """`waypoints` are the indices of the stops at which legs begin and end; by default all of them.

    A leg is made of parts, which end at silent coordinates.
    """
    parts = [route] if len(route.trip.legs) == 1 else route.legs
    has_lines = output.overview != "false" or output.has_steps or output.annotations
    shapes = [exact_shape(part.trip) for part in parts] if has_lines else []
    found = _totals(route.distance_m, route.duration_s, route.weight)
    found["weight_name"] = "distance" if route.trip.network.info.metric == "distance" else "routability"
    found["legs"] = [
        _leg_object(parts[start:end], shapes[start:end], output)
        for start, end in pairwise(waypoints or range(len(parts) + 1))
    ]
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
    info = parts[0].trip.network.info
    # A leg's penalties belong to no one stretch of it, so each stretch takes its share.
    per_m, per_s = (
        (weight / (distance_m or 1), 0) if info.metric == "distance" else (0, weight / (duration_s or 1))
    )

    found = _totals(distance_m, duration_s, weight)
    if not output.has_steps:
        found["summary"], found["steps"] = "", []
    elif len(parts) == 1:
        found |= directions([(parts[0].trip, shapes[0])], output.geometries, per_m, per_s)
    else:
        runs = [(run, exact_shape(run)) for run in runs_through([part.trip for part in parts])]
        found |= directions(runs, output.geometries, per_m, per_s)
    if output.overview == "by_legs":
        found["geometry"] = geometry(joined([line for line, _ in shapes]), output.geometries)
    if output.annotations:
        found["annotation"] = _annotation(parts, shapes, output.annotations, per_m, per_s)
    return found


def _annotation(
    parts: list[Route], shapes: list[Shape], wanted: frozenset[str], per_m: float, per_s: float
) -> dict[str, Any]:
    network = parts[0].trip.network
    traced = [(part.trip, passed) for part, (_, passed) in zip(parts, shapes, strict=True)]
    distances_m, durations_s = map(np.concatenate, zip(*starmap(segment_measures, traced), strict=True))
    facts: dict[str, Callable[[], Any]] = {
        "nodes": lambda: network.node_names(joined(list(starmap(segment_points, traced)))),
        "distance": lambda: distances_m,
        "duration": lambda: durations_s.round(2),
        "speed": lambda: (distances_m / np.where(durations_s > 0, durations_s, np.inf)).round(1),
        "weight": lambda: (per_m * distances_m + per_s * durations_s).round(2),
        "datasources": lambda: [0] * len(distances_m),
    }
    annotation = {name: facts[name]() for name in options.SEGMENT_FACTS if name in wanted}
    if "datasources" in wanted:
        annotation["metadata"] = {"datasource_names": [f"{network.info.profile.name} profile"]}
    return annotation

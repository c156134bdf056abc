"""A route, its legs and its steps, in OSRM's shape."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.route.directions.steps import Step
from router.route.result import Route
from router.route.segments import segments_of
from router.server import options
from router.server.osrm.coordinates import geometry, joined, location, simplified
from router.server.osrm.silent import steps_through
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


class Leg:
    """The travel from one waypoint to the next, in parts that end at silent coordinates."""

    def __init__(self, parts: list[Route]) -> None:
        self.parts, self.info = parts, parts[0].trip.network.info
        self.distance_m = sum(part.distance_m for part in parts)
        self.duration_s = sum(part.duration_s for part in parts)
        self.weight = sum(part.weight for part in parts)

    @cached_property
    def lines(self) -> list[Array]:
        """Each part's shape, whose ends are its stops to the last digit."""
        lines = [part.coordinates.copy() for part in self.parts]
        for line, part in zip(lines, self.parts, strict=True):
            line[0], line[-1] = part.trip.stops.records[["road_lat", "road_lon"]].tolist()
        return lines

    def share_of_weight(self, distance_m: Any, duration_s: Any) -> Any:
        """A leg's penalties belong to no one stretch of it, so each stretch takes its share."""
        if self.info.metric == "distance":
            return self.weight * distance_m / (self.distance_m or 1)
        return self.weight * duration_s / (self.duration_s or 1)


def route_object(route: Route, output: Output, waypoints: Sequence[int] | None = None) -> dict[str, Any]:
    """`waypoints` are the indices of the stops at which legs begin and end; by default all of them."""
    parts = [route] if len(route.trip.legs) == 1 else route.legs
    legs = [Leg(parts[start:end]) for start, end in pairwise(waypoints or range(len(parts) + 1))]
    found = _totals(route.distance_m, route.duration_s, route.weight)
    found["weight_name"] = "distance" if route.trip.network.info.metric == "distance" else "routability"
    found["legs"] = [_leg_object(leg, output) for leg in legs]
    if output.overview in ("simplified", "full"):
        lines = [line for leg in legs for line in leg.lines]
        line = joined(lines if output.overview == "full" else simplified(lines))
        found["geometry"] = geometry(line, output.geometries)
    return found


def _totals(distance_m: float, duration_s: float, weight: float) -> dict[str, Any]:
    return {"distance": round(distance_m, 1), "duration": round(duration_s, 1), "weight": round(weight, 1)}


def _leg_object(leg: Leg, output: Output) -> dict[str, Any]:
    found = _totals(leg.distance_m, leg.duration_s, leg.weight)
    found |= _directions(leg, output) if output.has_steps else {"summary": "", "steps": []}
    if output.overview == "by_legs":
        found["geometry"] = geometry(joined(leg.lines), output.geometries)
    if output.annotations:
        nodes, distances_m, durations_s = segments_of(leg.parts)
        known = {
            "nodes": nodes,
            "distance": distances_m.round(2),
            "duration": durations_s.round(2),
            "speed": (distances_m / np.where(durations_s > 0, durations_s, np.inf)).round(1),
            "weight": leg.share_of_weight(distances_m, durations_s).round(2),
            "datasources": [0] * len(distances_m),
        }
        found["annotation"] = {
            name: known[name] for name in options.SEGMENT_FACTS if name in output.annotations
        }
        if "datasources" in output.annotations:
            found["annotation"]["metadata"] = {"datasource_names": [f"{leg.info.profile.name} profile"]}
    return found


def _directions(leg: Leg, output: Output) -> dict[str, Any]:
    steps, lengths_m = steps_through(leg.parts), Counter[str]()
    for step in steps:
        lengths_m[step.name or step.ref] += round(step.distance_m)
    del lengths_m[""]
    longest = dict(lengths_m.most_common(2))
    # A step's ends are found to a centimetre along the street, but the leg's must be its waypoints exactly.
    lines = [step.coordinates.copy() for step in steps]
    lines[0][0] = leg.lines[0][0]
    lines[-2][-1] = lines[-1][:] = leg.lines[-1][-1]
    return {
        "summary": ", ".join(name for name in lengths_m if name in longest),
        "steps": [_step_object(leg, step, line, output) for step, line in zip(steps, lines, strict=True)],
    }


def _step_object(leg: Leg, step: Step, line: Array, output: Output) -> dict[str, Any]:
    where = location(*line[0].tolist())
    maneuver = {
        "location": where,
        "bearing_before": step.bearing_before,
        "bearing_after": step.bearing_after,
        "type": step.type,
        **_given(modifier=step.modifier, exit=step.exit),
    }
    return {
        **_totals(step.distance_m, step.duration_s, leg.share_of_weight(step.distance_m, step.duration_s)),
        "geometry": geometry(line, output.geometries),
        "name": step.name,
        **_given(ref=step.ref),
        "mode": step.mode,
        "driving_side": step.driving_side,
        "maneuver": maneuver,
        "intersections": [{"location": where, **_roads_used(step)}],
    }


def _roads_used(step: Step) -> dict[str, Any]:
    roads = {"in": (step.bearing_before + 180) % 360, "out": step.bearing_after}
    roads.pop({"depart": "in", "arrive": "out"}.get(step.type, ""), None)
    clockwise = sorted(roads, key=roads.__getitem__)
    return {
        "bearings": [roads[side] for side in clockwise],
        "entry": [side == "out" or len(roads) == 1 for side in clockwise],
        **{side: index for index, side in enumerate(clockwise)},
    }


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}

"""A route, its legs and its steps, in OSRM's shape."""

from collections import Counter
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from router.results.route import Route
from router.results.segments import segments_of
from router.results.steps import Step
from router.server.osrm.coordinates import geometry, location, simplified
from router.server.query import Query

ANNOTATIONS = ("nodes", "distance", "duration", "speed", "weight", "datasources")


class Output(NamedTuple):
    geometries: str
    overview: str
    has_steps: bool
    annotations: frozenset[str]

    @classmethod
    def of(cls, query: Query) -> "Output":
        annotations = query.choices("annotations", ("true", "false", *ANNOTATIONS))
        return cls(
            query.choice("geometries", "polyline", "polyline6", "geojson"),
            query.choice("overview", "simplified", "full", "false", "by_legs"),
            query.flag("steps"),
            frozenset(ANNOTATIONS) if "true" in annotations else annotations - {"false"},
        )


def route_object(route: Route, output: Output) -> dict[str, Any]:
    legs = [route] if len(route._trip.legs) == 1 else route.legs
    found = _totals(route.distance_m, route.duration_s, route.weight)
    found["weight_name"] = "distance" if _is_by_distance(route) else "routability"
    found["legs"] = [_leg_object(leg, output) for leg in legs]
    if output.overview in ("simplified", "full"):
        line = route.coordinates if output.overview == "full" else simplified(route.coordinates)
        found["geometry"] = geometry(line, output.geometries)
    if output.has_steps:
        for leg_object, leg, (_, steps) in zip(
            found["legs"], legs, groupby(route.steps, lambda step: step.leg), strict=True
        ):
            leg_object |= _directions(leg, list(steps), output)
    return found


def _totals(distance_m: float, duration_s: float, weight: float) -> dict[str, Any]:
    return {"distance": round(distance_m, 1), "duration": round(duration_s, 1), "weight": round(weight, 1)}


def _is_by_distance(route: Route) -> bool:
    return bool(route._network.facts["metric"] == "distance")


def _share_of_weight(leg: Route, distance_m: Any, duration_s: Any) -> Any:
    """A leg's penalties belong to no one part of it, so each part takes its share."""
    part, whole = (distance_m, leg.distance_m) if _is_by_distance(leg) else (duration_s, leg.duration_s)
    return leg.weight * part / (whole or 1)


def _leg_object(leg: Route, output: Output) -> dict[str, Any]:
    found = _totals(leg.distance_m, leg.duration_s, leg.weight)
    found |= {"summary": "", "steps": []}
    if output.overview == "by_legs":
        found["geometry"] = geometry(leg.coordinates, output.geometries)
    if output.annotations:
        nodes, distances_m, durations_s = segments_of(leg)
        known = {
            "nodes": nodes,
            "distance": distances_m.round(2),
            "duration": durations_s.round(2),
            "speed": (distances_m / np.where(durations_s > 0, durations_s, np.inf)).round(1),
            "weight": _share_of_weight(leg, distances_m, durations_s).round(2),
            "datasources": [0] * len(distances_m),
        }
        found["annotation"] = {name: known[name] for name in ANNOTATIONS if name in output.annotations}
        if "datasources" in output.annotations:
            found["annotation"]["metadata"] = {"datasource_names": [f"{leg.profile} profile"]}
    return found


def _directions(leg: Route, steps: list[Step], output: Output) -> dict[str, Any]:
    lengths_m = Counter[str]()
    for step in steps:
        lengths_m[step.name or step.ref] += round(step.distance_m)
    del lengths_m[""]
    longest = dict(lengths_m.most_common(2))
    return {
        "summary": ", ".join(name for name in lengths_m if name in longest),
        "steps": [_step_object(leg, step, output) for step in steps],
    }


def _step_object(leg: Route, step: Step, output: Output) -> dict[str, Any]:
    where = location(*step.location)
    maneuver = {
        "location": where,
        "bearing_before": step.bearing_before,
        "bearing_after": step.bearing_after,
        "type": step.type,
        **_given(modifier=step.modifier, exit=step.exit),
    }
    return {
        **_totals(step.distance_m, step.duration_s, _share_of_weight(leg, step.distance_m, step.duration_s)),
        "geometry": geometry(step.coordinates, output.geometries),
        "name": step.name,
        **_given(ref=step.ref),
        "mode": step.mode,
        "driving_side": "left" if leg._network.facts["keeps_left"] else "right",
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

"""A leg's steps, in OSRM's shape."""

from typing import Any

from router.core.arrays import Array, Strings
from router.engine.trip import Trip
from router.route.directions.course import MODES
from router.route.directions.guidance import guidance_of
from router.route.directions.labels import shown_name
from router.route.directions.vocabulary import ARRIVE, CONTINUE, DEPART, MODIFIERS, TYPES, U_TURN
from router.search.graph import NONE
from router.server.osrm.lines import geometries

Shape = tuple[Array, Array]


def exact_shape(leg: Trip) -> Shape:
    """Return a leg's shape, with ends that are its stops to the last digit, as clients expect."""
    line, passed = leg.shape()
    for end in (0, -1):
        if passed[end] != NONE:
            stop = leg.stops.records[end]
            line[end] = stop["road_lat"], stop["road_lon"]
    return line, passed


def directions(runs: list[tuple[Trip, Shape]], kind: str, per_m: float, per_s: float) -> dict[str, Any]:
    """Return the summary and steps of a leg that turns round between its runs.

    `kind` is that of the geometries. A step's weight is so much for each metre and each second.
    """
    steps: list[dict[str, Any]] = []
    lengths_m: dict[str, float] = {}
    for trip, (line, passed) in runs:
        cues, texts = guidance_of(trip, line, passed).cues, trip.network.streets.texts
        if steps:
            arrival = steps.pop()["maneuver"]
            cues[["type", "modifier", "bearing_before"]][0] = CONTINUE, U_TURN, arrival["bearing_before"]
        starts = cues["first_row"].copy()
        places = ((line.take(starts, axis=0) * 1e6).round() / 1e6).tolist()
        for cue, (lat, lon), part in zip(cues.tolist(), places, geometries(line, starts, kind), strict=True):
            steps.append(_step(cue, (lon, lat), part, texts, per_m, per_s))
    for step in steps:
        if called := step["name"] or step.get("ref"):
            lengths_m[called] = lengths_m.get(called, 0) + step["distance"]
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


def _intersection(where: tuple[float, float], kind: int, back: int, ahead: int) -> dict[str, Any]:
    """Return a junction with the bearings of the roads in and out, clockwise from north."""
    if kind == DEPART:
        return {"location": where, "bearings": (ahead,), "entry": (True,), "out": 0}
    if kind == ARRIVE:
        return {"location": where, "bearings": (back,), "entry": (True,), "in": 0}
    if back <= ahead:
        return {"location": where, "bearings": (back, ahead), "entry": (False, True), "in": 0, "out": 1}
    return {"location": where, "bearings": (ahead, back), "entry": (True, False), "in": 1, "out": 0}

"""The service table."""

from typing import Any

import numpy as np
import orjson
from starlette.responses import Response

from router.core.arrays import Array
from router.core.geometry import great_circle_m
from router.server import limits
from router.server.osrm.call import Call
from router.server.replies import Refusal, to_json

LIGHT_CELLS = 10_000
KINDS = ("duration", "distance")


async def table(call: Call) -> Response:
    query, rows, columns = call.query, call.indices("sources"), call.indices("destinations")
    limits.at_most(limits.TABLE_CELLS, len(rows) * len(columns), "cells")
    if not (wanted := query.choices("annotations", KINDS, "duration")):
        raise query.misread("annotations", "duration, distance or both")
    speed_m_s, scale = _positive(call, "fallback_speed"), _positive(call, "scale_factor")
    prefix = "road_" if query.choice("fallback_coordinate", "input", "snapped") == "snapped" else ""

    def work() -> dict[str, Any]:
        stops, is_far = call.snapped_or_far()
        sources, targets = stops.take(rows), stops.take(columns)
        durations_s, distances_m = call.engine.table(sources, targets, threads=1)
        for values in (durations_s, distances_m):
            values[is_far[rows]] = values[:, is_far[columns]] = np.inf
        results: dict[str, Any] = {}
        if "fallback_speed" in query:
            cells = np.nonzero(~np.isfinite(durations_s))
            ends = zip((sources, targets), cells, strict=True)
            distances_m[cells] = great_circle_m(
                *(end[prefix + axis][at] for end, at in ends for axis in ("lat", "lon"))
            )
            durations_s[cells] = distances_m[cells] / speed_m_s
            results["fallback_speed_cells"] = _rows_json(np.column_stack(cells))
        for kind, values in zip(KINDS, (durations_s * scale, distances_m), strict=True):
            if kind in wanted:
                results[f"{kind}s"] = _rows_json(values.round(1))
        waypoints = call.waypoints(stops)
        return call.answer(
            results,
            sources=[waypoints[row] for row in rows],
            destinations=[waypoints[each] for each in columns],
        )

    is_light = len(rows) * len(columns) <= LIGHT_CELLS and not (call.excluded or call.bearings)
    return await (call.site.light(work) if is_light else call.site.heavy(call.request, work))


def _positive(call: Call, name: str) -> float:
    if (number := call.query.number(name, 1)) <= 0:
        raise Refusal("InvalidOptions", f"The option {name} must be above 0.")
    return number


def _rows_json(values: Array) -> orjson.Fragment:
    """Write a table in parts, since other requests can run only between them."""
    parts = np.array_split(np.ascontiguousarray(values), min(values.size // LIGHT_CELLS, len(values)) or 1)
    return orjson.Fragment(b"[%b]" % b",".join(to_json(part)[1:-1] for part in parts))

"""The service table."""

from typing import Any

import numpy as np
import orjson

from router.core.arrays import Array
from router.core.geometry import great_circle_m
from router.server import limits, options
from router.server.osrm.call import Call, Job
from router.server.replies import to_json

LIGHT_CELLS = 10_000


def table(call: Call) -> Job:
    query, rows, columns = call.query, call.indices(options.SOURCES), call.indices(options.DESTINATIONS)
    limits.at_most(limits.TABLE_CELLS, len(rows) * len(columns), "cells")
    if not (wanted := query[options.TABLES]):
        raise options.TABLES.misread("", "duration, distance or both")
    speed_m_s, scale = query.given(options.FALLBACK_SPEED), query[options.SCALE_FACTOR]
    prefix = "road_" if query[options.FALLBACK_COORDINATE] == "snapped" else ""

    def work() -> dict[str, Any]:
        stops, is_far = call.snapped_or_far()
        sources, targets = stops.take(rows), stops.take(columns)
        durations_s, distances_m = call.engine.table(sources, targets, threads=1)
        for values in (durations_s, distances_m):
            values[is_far[rows]] = values[:, is_far[columns]] = np.inf
        results: dict[str, Any] = {}
        if speed_m_s:
            cells = np.nonzero(~np.isfinite(durations_s))
            ends = zip((sources, targets), cells, strict=True)
            distances_m[cells] = great_circle_m(
                *(end[prefix + axis][at] for end, at in ends for axis in ("lat", "lon"))
            )
            durations_s[cells] = distances_m[cells] / speed_m_s
            results["fallback_speed_cells"] = _rows_json(np.column_stack(cells))
        for kind, values in (("duration", durations_s * scale), ("distance", distances_m)):
            if kind in wanted:
                results[f"{kind}s"] = _rows_json(values.round(1))
        waypoints = call.waypoints(stops)
        return call.answer(
            results,
            sources=[waypoints[row] for row in rows],
            destinations=[waypoints[each] for each in columns],
        )

    is_light = len(rows) * len(columns) <= LIGHT_CELLS and not (
        call.excluded or call.bearings or call.fixed_at
    )
    return Job(work, call.site.light if is_light else call.site.heavy)


def _rows_json(values: Array) -> orjson.Fragment:
    """Write a table in parts, since other requests can run only between them."""
    parts = np.array_split(np.ascontiguousarray(values), min(values.size // LIGHT_CELLS, len(values)) or 1)
    return orjson.Fragment(b"[%b]" % b",".join(to_json(part)[1:-1] for part in parts))

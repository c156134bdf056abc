"""The service match."""

from itertools import pairwise
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import OutsideMapError
from router.core.geometry import great_circle_m
from router.engine.placing import DEFAULT_MAX_SNAP_M
from router.matching.matcher import MAX_ACCURACY_M, Matcher
from router.matching.traces import Trace
from router.search.graph import NONE
from router.server import options
from router.server.osrm.call import Call, Job
from router.server.osrm.route_objects import Output, route_object
from router.server.osrm.routing import waypoint_indices
from router.server.replies import Refusal

DEFAULT_ACCURACY_M = 5.0
GAP_INTERVALS = 10  # with gaps=split, a silence of more than this many usual intervals ends a matching
FEW_FIXES = 100


def match(call: Call) -> Job:
    output, count = Output.of(call.query), len(call.points)
    times_s, accuracies_m, waypoints = _timestamps(call), _accuracies_m(call), set(waypoint_indices(call))
    if call.bearings or {"curb", "opposite"} & set(call.for_each(options.APPROACHES)):
        raise Refusal("NotImplemented", "The service match takes no bearings or approaches. Leave them out.")
    starts = [0]
    if times_s is not None and call.query[options.GAPS] == "split":
        intervals_s = np.diff(times_s)
        usual_s = max(np.sort(intervals_s)[len(intervals_s) // 2], 1)
        starts += (np.flatnonzero(intervals_s > GAP_INTERVALS * usual_s) + 1).tolist()

    def work() -> dict[str, Any]:
        trace, matchings = Trace(call.points, times_s), list[dict[str, Any]]()
        tracepoints: list[Any] = [None] * count
        for start, end in pairwise([*starts, count]):
            if end - start < 2:
                continue
            try:
                found = Matcher.of(call.engine).match(
                    trace.take(np.arange(start, end)), accuracies_m[start:end]
                )
            except OutsideMapError:
                continue
            for number, stretch in enumerate(found.routes):
                rows = (start + found.rows[found.fixes["stretch"] == number]).tolist()
                route, indices = stretch.by_fixes()
                stops = route.trip.stops.records[indices]
                lat, lon = call.points[rows].T
                stops["snap_m"] = great_circle_m(lat, lon, stops["lat"], stops["lon"])
                ends: list[int] = []
                for row, index, point in zip(rows, indices, call.waypoints(stops), strict=True):
                    place = len(ends) if row in waypoints else None
                    ends += [index] * (row in waypoints)
                    places = {"matchings_index": len(matchings), "waypoint_index": place}
                    tracepoints[row] = point | places | {"alternatives_count": 0}
                if len(waypoints) < count and len(ends) < len(waypoints):
                    raise Refusal("NoMatch", "The waypoints are not all matched, or not in one matching.")
                matchings.append(route_object(route, output, ends) | {"confidence": stretch.confidence})
        if not matchings:
            if (call.engine.placer.on_streets(call.points, DEFAULT_MAX_SNAP_M)["edge"] == NONE).all():
                raise Refusal("NoSegment", "No coordinate is near a usable street. The order is lon,lat.")
            raise Refusal("NoMatch", "The trace fits no way that the profile may take (see radiuses).")
        return call.answer({"matchings": matchings}, tracepoints=tracepoints)

    return Job(work, call.site.heavy if count > FEW_FIXES else call.site.medium)


def _timestamps(call: Call) -> Array | None:
    if not call.query[options.TIMESTAMPS]:
        return None
    times_s = np.array([options.TIMESTAMPS.number(text) for text in call.for_each(options.TIMESTAMPS)])
    if (np.diff(times_s) < 0).any():
        raise Refusal("InvalidValue", "The option timestamps takes seconds that never fall.")
    return times_s


def _accuracies_m(call: Call) -> Array:
    is_given = np.array(call.for_each(options.RADIUSES)) != ""
    accuracies_m = np.where(is_given, call.radiuses_m, DEFAULT_ACCURACY_M)
    if accuracies_m.max() > MAX_ACCURACY_M:
        raise Refusal("TooBig", f"The service match takes radiuses of up to {MAX_ACCURACY_M} m.")
    return accuracies_m.clip(min=1)

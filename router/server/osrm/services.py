"""OSRM's five services: route, trip, table, nearest and match.

Each checks its options at once, and returns a `Job`: the work, and the queue that suits its size.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from router.core.arrays import Array
from router.core.errors import NoRouteError, OutsideMapError
from router.core.geometry import great_circle_m
from router.engine.placing import DEFAULT_MAX_SNAP_M, facing
from router.engine.snapping import AGAINST
from router.engine.via_stops import Turning
from router.features.alternatives.choosing import other_routes
from router.features.matching.matcher import MAX_ACCURACY_M, Matcher
from router.features.matching.traces import Trace
from router.features.tours.tour import tour_through
from router.route.result import Route
from router.search.graph import NONE
from router.server import options
from router.server.osrm.call import Call, Job, stop_fields
from router.server.osrm.route_objects import Output, points_around, route_object
from router.server.replies import Refusal, at_most, to_json
from router.traffic.routing import read_time, timed_trip

# These sizes decide which queue a request goes to.
FEW_STOPS = 10
MANY_STOPS = 25
FEW_FIXES = 100
LIGHT_CELLS = 10_000
TURNING: dict[str, Turning] = {"default": "paid", "true": "never", "false": "free"}  # by continue_straight

CANDIDATES = 512  # with a bearing, `nearest` chooses among this many of the nearest streets, as a route does
_POSITION_FIELDS = stop_fields("edge", "along_cm", "direction")

DEFAULT_ACCURACY_M = 5.0
GAP_INTERVALS = 10  # with gaps=split, a silence of more than this many usual intervals ends a matching


def route(call: Call) -> Job:
    query = call.query
    count = call.count
    output = Output.of(query)
    turning = TURNING[query[options.CONTINUE_STRAIGHT]]
    waypoints = waypoint_indices(call)
    others = query[options.ALTERNATIVES]
    at_most(options.MAX_ALTERNATIVES, others, "alternatives")
    times = query.given(options.DEPART), query.given(options.ARRIVE)
    is_timed = times != (None, None)

    def work() -> dict[str, Any]:
        best = _best_route(call, turning, *times)
        found = [best]
        if others and count == 2 and not is_timed:  # as in OSRM, a route with stops on the way has none
            found += other_routes(call.engine, best, others)
        routes = [route_object(each, output, waypoints) for each in found]
        if best.depart and best.arrive:
            routes[0]["depart"] = best.depart.isoformat(timespec="seconds")
            routes[0]["arrive"] = best.arrive.isoformat(timespec="seconds")
        return call.answer({"routes": routes}, waypoints=call.waypoints(best._trip.stops.records))

    if count > (2 if is_timed else MANY_STOPS):
        return Job(work, call.site.heavy)
    if is_timed or call.excluded or count > FEW_STOPS or (others and not call.engine.prepared.hierarchy):
        return Job(work, call.site.medium)
    if call.bearings:
        return Job(work, call.site.light)
    return Job(work, None)  # handing it to a thread would take as long as doing it


def waypoint_indices(call: Call) -> list[int]:
    """Return the indices of the coordinates that are not silent."""
    indices = call.indices(options.WAYPOINTS)
    if indices[0] != 0 or indices[-1] != call.count - 1 or indices != sorted(set(indices)):
        raise Refusal(
            "InvalidValue",
            f"The option waypoints takes rising indices from 0 that end with {call.count - 1}.",
        )
    return indices


def _best_route(call: Call, turning: Turning, depart: str | None, arrive: str | None) -> Route:
    try:
        if depart is not None or arrive is not None:
            when = read_time(call.engine, depart, arrive)
            return Route(timed_trip(call.engine, call.snapped(), *when, turning=turning))
        return Route(call.engine.route(call.snapped(), turning=turning))
    except NoRouteError as error:
        legs = f"from coordinate {error.leg} to coordinate {error.leg + 1}"
        raise Refusal("NoRoute", f"No legal route leads {legs}.") from None


def trip(call: Call) -> Job:
    query = call.query
    count = call.count
    output = Output.of(call.query)
    is_round = query[options.ROUNDTRIP]
    first = 0 if query[options.SOURCE] == "first" else None
    last = count - 1 if query[options.DESTINATION] == "last" else None

    def work() -> dict[str, Any]:
        stops = call.snapped()
        try:
            tour = tour_through(call.engine, stops, is_round, first, last)
        except NoRouteError as error:
            position = error.position
            raise Refusal(
                "NoTrips", f"No legal trip visits coordinate {position} and all the others."
            ) from None
        waypoints = call.waypoints(stops.records)
        for place, index in enumerate(tour.order):
            # R's client takes these two fields by their position.
            waypoints[index] = {"waypoint_index": place, "trips_index": 0, **waypoints[index]}
        return call.answer({"trips": [route_object(tour, output)]}, waypoints=waypoints)

    return Job(work, call.site.heavy)


def table(call: Call) -> Job:
    query = call.query
    rows = call.indices(options.SOURCES)
    columns = call.indices(options.DESTINATIONS)
    at_most(options.MAX_TABLE_CELLS, len(rows) * len(columns), "cells")
    if not (wanted := query[options.TABLES]):
        raise options.TABLES.misread("", "duration, distance or both")
    speed_m_s = query.given(options.FALLBACK_SPEED)
    scale = query[options.SCALE_FACTOR]
    # The fields of a STOP between which the crow flies.
    lat, lon = ("road_lat", "road_lon") if query[options.FALLBACK_COORDINATE] == "snapped" else ("lat", "lon")

    def work() -> dict[str, Any]:
        stops, is_far = call.snapped_or_far()
        sources = stops.take(rows)
        targets = stops.take(columns)
        durations_s, distances_m = call.engine.table(sources, targets, threads=1)
        for values in (durations_s, distances_m):
            values[is_far[rows]] = values[:, is_far[columns]] = np.inf
        results: dict[str, Any] = {}
        if speed_m_s:
            cells = np.nonzero(~np.isfinite(durations_s))
            starts = sources[cells[0]]
            ends = targets[cells[1]]
            distances_m[cells] = great_circle_m(starts[lat], starts[lon], ends[lat], ends[lon])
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

    has_slow_options = call.excluded or call.bearings or call.fixed_at
    is_light = len(rows) * len(columns) <= LIGHT_CELLS and not has_slow_options
    return Job(work, call.site.light if is_light else call.site.heavy)


def _rows_json(values: Array) -> orjson.Fragment:
    """Return a table as JSON, written in parts: orjson holds the GIL, and would block other requests."""
    parts = np.array_split(np.ascontiguousarray(values), min(values.size // LIGHT_CELLS, len(values)) or 1)
    return orjson.Fragment(b"[%b]" % b",".join(to_json(part)[1:-1] for part in parts))


def nearest(call: Call) -> Job:
    if (count := call.query[options.NUMBER]) < 1:
        raise Refusal("InvalidOptions", "The option number must be at least 1.")
    at_most(options.MAX_NEAREST, count, "results")

    def work() -> dict[str, Any]:
        network = call.engine.network
        wanted = CANDIDATES if call.bearings else count
        stops = call.engine.placer.nearest(call.lats[0], call.lons[0], wanted, call.radiuses_m[0])
        if call.bearings and len(stops):
            stops = facing(network, stops, *call.bearings[0])[:count]
        if not len(stops):
            raise call.no_segment(0)
        waypoints = []
        for stop in stops.tolist():
            edge, along_cm, direction = _POSITION_FIELDS(stop)
            nodes = network.node_names(points_around(network.streets, edge, along_cm))
            waypoint = call.waypoint(stop)
            waypoint["nodes"] = nodes[::-1] if direction == AGAINST else nodes
            waypoints.append(waypoint)
        return call.answer({}, waypoints=waypoints)

    if call.excluded:
        return Job(work, call.site.medium)
    return Job(work, call.site.light if call.bearings or count > FEW_STOPS else None)


def match(call: Call) -> Job:
    output = Output.of(call.query)
    count = call.count
    times_s = _timestamps(call)
    accuracies_m = _accuracies_m(call)
    waypoints = set(waypoint_indices(call))
    if call.bearings or {"curb", "opposite"} & set(call.for_each(options.APPROACHES)):
        raise Refusal("NotImplemented", "The service match takes no bearings or approaches. Leave them out.")
    starts = [0]
    if times_s is not None and call.query[options.GAPS] == "split":
        intervals_s = np.diff(times_s)
        usual_s = max(np.sort(intervals_s)[len(intervals_s) // 2], 1)
        starts += (np.flatnonzero(intervals_s > GAP_INTERVALS * usual_s) + 1).tolist()

    def work() -> dict[str, Any]:
        points = call.points
        trace = Trace(points, times_s)
        matchings = list[dict[str, Any]]()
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
                rows = (start + found._rows_of(number)).tolist()
                route, indices = stretch._with_stop_at_each_fix()
                stops = route._trip.stops.records[indices]
                lat, lon = points[rows].T
                stops["snap_m"] = great_circle_m(lat, lon, stops["lat"], stops["lon"])
                ends: list[int] = []  # the route's stops that are waypoints, and so end its legs
                for row, index, point in zip(rows, indices, call.waypoints(stops), strict=True):
                    place = None
                    if row in waypoints:
                        place = len(ends)
                        ends.append(index)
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

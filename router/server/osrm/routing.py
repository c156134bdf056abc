"""The services route and trip."""

from typing import Any

from router.alternatives.choosing import other_routes
from router.core.errors import NoRouteError
from router.engine.driving_on import Turning
from router.route.result import Route
from router.server import limits, options
from router.server.osrm.call import Call, Job
from router.server.osrm.route_objects import Output, route_object
from router.server.replies import Refusal
from router.tours.planning import tour_through
from router.traffic.routing import read_time, timed_trip

FEW_STOPS = 10
MANY_STOPS = 25
TURNING: dict[str, Turning] = {"default": "paid", "true": "never", "false": "free"}  # by continue_straight


def route(call: Call) -> Job:
    query, count, output = call.query, len(call.points), Output.of(call.query)
    turning = TURNING[query[options.CONTINUE_STRAIGHT]]
    waypoints = waypoint_indices(call)
    others = query[options.ALTERNATIVES]
    limits.at_most(limits.ALTERNATIVES, others, "alternatives")
    times = query.given(options.DEPART), query.given(options.ARRIVE)
    is_timed = times != (None, None)

    def work() -> dict[str, Any]:
        found = [best := _best_route(call, turning, *times)]
        if others and count == 2 and not is_timed:  # as in OSRM, a route with stops on the way has none
            found += other_routes(call.engine, best, others)
        routes = [route_object(each, output, waypoints) for each in found]
        if best.depart and best.arrive:
            routes[0]["depart"] = best.depart.isoformat(timespec="seconds")
            routes[0]["arrive"] = best.arrive.isoformat(timespec="seconds")
        return call.answer({"routes": routes}, waypoints=call.waypoints(best.trip.stops.records))

    if count > (2 if is_timed else MANY_STOPS):
        return Job(work, call.site.heavy)
    if others or is_timed or call.excluded or count > FEW_STOPS:
        return Job(work, call.site.medium)
    if "nodes" in output.annotations or call.bearings:
        return Job(work, call.site.light)
    return Job(work, None)  # handing it to a thread would take as long as doing it


def waypoint_indices(call: Call) -> list[int]:
    """Return the indices of the coordinates that are not silent."""
    indices = call.indices(options.WAYPOINTS)
    if indices[0] != 0 or indices[-1] != len(call.points) - 1 or indices != sorted(set(indices)):
        raise Refusal(
            "InvalidValue",
            f"The option waypoints takes rising indices from 0 that end with {len(call.points) - 1}.",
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
    query, count, output = call.query, len(call.points), Output.of(call.query)
    is_round = query[options.ROUNDTRIP]
    first = 0 if query[options.SOURCE] == "first" else None
    last = count - 1 if query[options.DESTINATION] == "last" else None

    def work() -> dict[str, Any]:
        stops = call.snapped()
        try:
            tour = tour_through(call.engine, stops, is_round, first, last)
        except NoRouteError as error:
            position = vars(error).get("position", 0)
            raise Refusal(
                "NoTrips", f"No legal trip visits coordinate {position} and all the others."
            ) from None
        waypoints = call.waypoints(stops.records)
        for place, index in enumerate(tour.order):
            # R's client takes these two fields by their position.
            waypoints[index] = {"waypoint_index": place, "trips_index": 0, **waypoints[index]}
        return call.answer({"trips": [route_object(tour, output)]}, waypoints=waypoints)

    return Job(work, call.site.heavy)

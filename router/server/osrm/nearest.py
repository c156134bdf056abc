"""The service nearest."""

from typing import Any

from router.engine.facing import facing
from router.engine.snapping import AGAINST
from router.route.segments import points_around
from router.server import limits, options
from router.server.osrm.call import Call, Job
from router.server.replies import Refusal

CANDIDATES = 512  # the nearest streets among which a bearing chooses, as it does for a route


def nearest(call: Call) -> Job:
    if (count := call.query[options.NUMBER]) < 1:
        raise Refusal("InvalidOptions", "The option number must be at least 1.")
    limits.at_most(limits.NEAREST, count, "results")

    def work() -> dict[str, Any]:
        network, (lat, lon) = call.engine.network, call.points[0]
        stops = call.engine.placer.nearest(
            lat, lon, CANDIDATES if call.bearings else count, call.radiuses_m[0]
        )
        if call.bearings and len(stops):
            stops = facing(network, stops, *call.bearings[0])[:count]
        if not len(stops):
            raise call.no_segment(0)
        waypoints = call.waypoints(stops)
        for waypoint, stop in zip(waypoints, stops, strict=True):
            nodes = network.node_names(points_around(network.streets, stop))
            waypoint["nodes"] = nodes[::-1] if stop["direction"] == AGAINST else nodes
        return call.answer({}, waypoints=waypoints)

    return Job(work, call.site.medium if call.excluded else call.site.light)

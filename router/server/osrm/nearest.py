"""The service nearest."""

from typing import Any

from starlette.responses import Response

from router.api.nearest import nearest_streets
from router.results.segments import points_around
from router.server import limits
from router.server.osrm.call import Call
from router.server.replies import Refusal


async def nearest(call: Call) -> Response:
    if (count := call.query.as_count("number", call.query.text("number", "1"))) < 1:
        raise Refusal("InvalidOptions", "The option number must be at least 1.")
    limits.at_most(limits.NEAREST, count, "results")

    def work() -> dict[str, Any]:
        network, (lat, lon) = call.engine.network, call.points[0]
        stops = nearest_streets(network, lat, lon, count, call.radiuses_m[0])
        if not len(stops):
            raise call.no_segment(0)
        waypoints = call.waypoints(stops)
        for waypoint, stop in zip(waypoints, stops, strict=True):
            waypoint["nodes"] = network.node_names(points_around(network.streets, stop))
        return call.answer({}, waypoints=waypoints)

    return await (call.site.medium(call.request, work) if call.excluded else call.site.light(work))

"""A route as GPX 1.1: a waypoint for each stop, and a track with a segment for each leg."""

from router.core.units import format_distance, format_duration
from router.output.gpx import add_point, add_track, gpx_text, new_gpx
from router.route.result import Route


def route_gpx(route: Route) -> str:
    gpx = new_gpx(route.title)
    for stop in route.stops:
        add_point(gpx, "wpt", stop.lat, stop.lon, name=stop.label, desc=stop.note)
    totals = f"{format_distance(route.distance_m, route.units)}, {format_duration(route.duration_s)}"
    summary = f"{totals}{route._hills_suffix}."
    segments = add_track(gpx, route.title, " ".join([summary, *route.notes]), route.profile, len(route.legs))
    for segment, leg in zip(segments, route.legs, strict=True):
        for index, (lat, lon) in enumerate(leg.coordinates.tolist()):
            height = "" if leg.heights_m is None else f"{leg.heights_m[index]:.2f}"
            add_point(segment, "trkpt", lat, lon, ele=height)
    return gpx_text(gpx)

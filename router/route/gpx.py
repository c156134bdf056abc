"""A route as GPX 1.1: a waypoint for each stop, and a track with a segment for each leg."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from router.core.geometry import wrapped
from router.core.text import xml_safe
from router.core.units import format_distance, format_duration
from router.output.credit import ODBL_URL, OSM_COPYRIGHT_URL, OSM_CREDIT
from router.route.result import Route

NAMESPACE = "http://www.topografix.com/GPX/1/1"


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


def new_gpx(title: str) -> Element:
    # The schema fixes the order of each element's children.
    gpx = Element("gpx", version="1.1", creator="street-router", xmlns=NAMESPACE)
    metadata = SubElement(gpx, "metadata")
    _add_texts(metadata, name=title)
    _add_texts(SubElement(metadata, "copyright", author="OpenStreetMap contributors"), license=ODBL_URL)
    _add_texts(SubElement(metadata, "link", href=OSM_COPYRIGHT_URL), text=OSM_CREDIT)
    return gpx


def add_track(gpx: Element, name: str, description: str, profile: str, segment_count: int) -> list[Element]:
    """Add a track, and return its empty segments."""
    track = SubElement(gpx, "trk")
    _add_texts(track, name=name, desc=description, type=profile)
    return [SubElement(track, "trkseg") for _ in range(segment_count)]


def add_point(parent: Element, tag: str, lat: float, lon: float, **texts: str) -> None:
    # The schema allows -180 but not 180, which rounding alone could produce.
    _add_texts(SubElement(parent, tag, lat=f"{lat:.7f}", lon=f"{wrapped(round(lon, 7)):.7f}"), **texts)


def gpx_text(gpx: Element) -> str:
    indent(gpx)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(gpx, encoding="unicode")}\n'


def _add_texts(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        if text:
            SubElement(parent, tag).text = xml_safe(text)

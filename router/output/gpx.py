"""The parts of a GPX 1.1 file: waypoints, and tracks of segments."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from router.core.geometry import wrapped
from router.core.text import xml_safe
from router.output.geojson import OSM_COPYRIGHT_URL, OSM_CREDIT, other_credits

NAMESPACE = "http://www.topografix.com/GPX/1/1"
ODBL_URL = "https://opendatacommons.org/licenses/odbl/1-0/"


def new_gpx(title: str) -> Element:
    # The schema fixes the order of each element's children.
    gpx = Element("gpx", version="1.1", creator="street-router", xmlns=NAMESPACE)
    metadata = SubElement(gpx, "metadata")
    _add_texts(metadata, name=title)
    if credits := other_credits():
        _add_texts(metadata, desc=" ".join(credits))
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

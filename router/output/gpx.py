"""The parts of GPX 1.1, as text. It holds no table, so a result builds its file from waypoints and tracks.

A file may have millions of points, and a tree of elements takes twenty times as long as this. The schema
fixes the order of each element's children.
"""

import html
from collections.abc import Iterable, Sequence

import numpy as np

from router.core.arrays import Array
from router.core.geometry import wrapped
from router.core.text import xml_safe
from router.output.geojson import OSM_COPYRIGHT_URL, OSM_CREDIT, other_credits

GPX_NAMESPACE = "http://www.topografix.com/GPX/1/1"
ODBL_URL = "https://opendatacommons.org/licenses/odbl/1-0/"


def document(title: str, parts: Iterable[str]) -> str:
    """Return a file of any waypoints, and then tracks."""
    start = f"""\
<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" creator="street-router" xmlns="{GPX_NAMESPACE}">
  <metadata>
{_children(name=title, desc=" ".join(other_credits()))}\
    <copyright author="OpenStreetMap contributors">
      <license>{ODBL_URL}</license>
    </copyright>
    <link href="{OSM_COPYRIGHT_URL}">
      <text>{OSM_CREDIT}</text>
    </link>
  </metadata>
"""
    return "".join([start, *parts, "</gpx>\n"])


def waypoint(lat: float, lon: float, name: str, description: str) -> str:
    children = _children(name=name, desc=description)
    return f'  <wpt lat="{lat:.7f}" lon="{_below_180(lon):.7f}">\n{children}  </wpt>\n'


def track(name: str, description: str, profile: str, segments: Iterable[str]) -> str:
    return f"  <trk>\n{_children(name=name, desc=description, type=profile)}{''.join(segments)}  </trk>\n"


def segment(coordinates: Array, heights_m: Array | None = None, times: Sequence[str | None] = ()) -> str:
    """Return a track's segment through (lat, lon) rows. Each may have a height, and a time in ISO 8601."""
    columns = [coordinates[:, 0], _below_180(coordinates[:, 1])]
    children = ""
    if heights_m is not None:
        columns.append(heights_m)
        children += "        <ele>%.2f</ele>\n"
    if any(times):
        columns.append(np.array([f"        <time>{time}</time>\n" if time else "" for time in times], object))
        children += "%s"
    point = '      <trkpt lat="%.7f" lon="%.7f"' + (f">\n{children}      </trkpt>\n" if children else " />\n")
    # The template is repeated for every point, and filled in at once.
    points = (point * len(coordinates)) % tuple(np.column_stack(columns).ravel().tolist())
    return f"    <trkseg>\n{points}    </trkseg>\n"


def _below_180(lon: Array | float) -> Array:
    """The schema allows -180 but not 180, which rounding alone could produce."""
    return np.where(np.abs(lon) < 179.9999999, lon, wrapped(np.round(lon, 7)))


def _children(**texts: str) -> str:
    """Return an element for each text that is not empty."""
    escaped = {tag: html.escape(xml_safe(text), quote=False) for tag, text in texts.items() if text}
    return "".join(f"    <{tag}>{text}</{tag}>\n" for tag, text in escaped.items())

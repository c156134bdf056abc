"""The tracks of GPX and FIT files."""

import datetime
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

import fitdecode
import gpxpy
import gpxpy.gpx

from router.core.errors import InputError

Track: TypeAlias = list[tuple[float, float, datetime.datetime | None]]
MAX_BYTES = 100_000_000
DEGREES_PER_SEMICIRCLE = 180 / 2**31


def read_tracks(path: Path) -> dict[str, Track]:
    """Return the fixes of each track, by a name that no other has."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        return _read_fit(path) if path.suffix.lower() == ".fit" else _read_gpx(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def _read_gpx(path: Path) -> dict[str, Track]:
    """A file with no recorded track may hold a planned route, which serves as well."""
    try:
        # The XML parser honours the encoding that a file declares, which gpxpy takes to be UTF-8.
        root = ElementTree.fromstring(path.read_bytes().lstrip())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        gpx = gpxpy.parse(ElementTree.tostring(root, encoding="unicode"))
    except (ElementTree.ParseError, gpxpy.gpx.GPXException, ValueError, LookupError) as error:
        raise InputError(f"{path} is damaged, or is not a GPX file: {error!s:.100}.") from error
    recorded = [(track.name, [*track.walk(only_points=True)]) for track in gpx.tracks]
    planned = [(route.name, route.points) for route in gpx.routes]
    lines = [line for line in recorded if line[1]] or [line for line in planned if line[1]]
    if not lines:
        instead = ", only waypoints" if gpx.waypoints else ""
        raise InputError(f"{path} holds no track{instead}. Export the recorded activity or track.")
    tracks: dict[str, Track] = {}
    for number, (given, points) in enumerate(lines, 1):
        name = given or f"Track {number}"
        while name in tracks:
            name = f"{name} ({number})"
        tracks[name] = [(point.latitude, point.longitude, _in_utc(point.time)) for point in points]
    return tracks


def _in_utc(time: datetime.datetime | None) -> datetime.datetime | None:
    """GPX's times are in UTC unless they say otherwise."""
    return time.replace(tzinfo=datetime.UTC) if time and not time.tzinfo else time


def _read_fit(path: Path) -> dict[str, Track]:
    track: Track = []
    try:
        with fitdecode.FitReader(
            path, check_crc=fitdecode.CrcCheck.RAISE, error_handling=fitdecode.ErrorHandling.IGNORE
        ) as frames:
            for frame in frames:
                if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                    lat, lon, time = (
                        frame.get_value(name, fallback=None)
                        for name in ("position_lat", "position_long", "timestamp")
                    )
                    if lat is not None and lon is not None:
                        track.append((lat * DEGREES_PER_SEMICIRCLE, lon * DEGREES_PER_SEMICIRCLE, time))
    except (fitdecode.FitError, ValueError, LookupError, TypeError, AssertionError) as error:
        raise InputError(f"{path} is damaged, or is not a FIT file: {error!s:.100}.") from error
    if not track:
        raise InputError(f"{path} holds no track. It may be of settings, or of an activity indoors.")
    return {path.stem: track}

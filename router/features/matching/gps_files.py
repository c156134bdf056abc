"""Reading the tracks of GPX, TCX and FIT files, each also as .gz."""

import gzip
import zlib
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import fitdecode
from gpxpy.gpxfield import TIME_TYPE

from router.core.errors import InputError
from router.core.files import PathLike

FORMATS = ("GPX", "TCX", "FIT")
MAX_FILE_BYTES = 100_000_000  # once unpacked
GZIP_MAGIC = b"\x1f\x8b"
DEGREES_PER_SEMICIRCLE = 180 / 2**31


class Fix(NamedTuple):
    lat: float
    lon: float
    time: datetime | None


# A track is a list of segments. A device begins a new one after a pause, or after losing its signal.
Track: TypeAlias = list[list[Fix]]
NamedTracks: TypeAlias = list[tuple[str | None, Track]]


def format_of(path: PathLike) -> str | None:
    """Return the one of FORMATS that a file's name ends in, if any."""
    ending = Path(Path(path).name.upper().removesuffix(".GZ")).suffix[1:]
    return ending if ending in FORMATS else None


def gps_files_in(folder: Path) -> list[Path]:
    """Return a folder's own GPS files by name, but for hidden ones such as the ._ files of macOS."""
    files = sorted(path for path in folder.iterdir() if format_of(path) and not path.name.startswith("."))
    if not files:
        raise InputError(f"The folder {folder} holds no GPX, TCX or FIT file.")
    return files


def read_tracks(path: Path) -> dict[str, Track]:
    """Return each track that has fixes, by a name that no other has. None has an empty segment."""
    kind = format_of(path)
    try:
        content = _content(path)
        found = _read_fit(path, content) if kind == "FIT" else _read_xml(path, content)
    except InputError:
        raise
    except (
        *(gzip.BadGzipFile, zlib.error, EOFError, ElementTree.ParseError, fitdecode.FitError),
        *(ValueError, LookupError, TypeError, AssertionError),
    ) as error:
        raise InputError(f"{path} is damaged, or is not a {kind} file: {error!s:.100}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error

    tracks: dict[str, Track] = {}
    for number, (given, segments) in enumerate(_with_fixes(found), 1):
        name = given or f"Track {number}"
        while name in tracks:
            name = f"{name} ({number})"
        tracks[name] = list(filter(None, segments))
    if not tracks:
        raise InputError(f"{path} holds no track. It may be of settings, or of an activity indoors.")
    return tracks


def _with_fixes(tracks: NamedTracks) -> NamedTracks:
    return [(name, segments) for name, segments in tracks if any(segments)]


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        source = gzip.open(file) if file.peek().startswith(GZIP_MAGIC) else file  # noqa: SIM115
        content = source.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return content


def _read_xml(path: Path, content: bytes) -> NamedTracks:
    root = ElementTree.fromstring(content.lstrip())  # Strava's files begin with spaces, which XML forbids
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return _tcx_tracks(root) if root.tag == "TrainingCenterDatabase" else _gpx_tracks(path, root)


def _gpx_tracks(path: Path, root: Element) -> NamedTracks:
    """Return the recorded tracks or, if the file has none, its planned routes."""
    recorded = [
        (track.findtext("name"), [_gpx_fixes(each.iterfind("trkpt")) for each in track.iterfind("trkseg")])
        for track in root.iterfind("trk")
    ]
    tracks = _with_fixes(recorded) or _with_fixes(list(map(_gpx_route, root.iterfind("rte"))))
    if not tracks:
        instead = ", only waypoints" if root.find("wpt") is not None else ""
        raise InputError(f"{path} holds no track{instead}. Export the recorded activity or track.")
    return tracks


def _gpx_route(route: Element) -> tuple[str | None, Track]:
    """Return a planned route. Garmin keeps the way from each of its points to the next in `rpt` elements.

    The times are dropped, since they tell when each point was made and not when it is passed.
    """
    fixes = _gpx_fixes(point for point in route.iter() if point.tag in ("rtept", "rpt"))
    return route.findtext("name"), [[fix._replace(time=None) for fix in fixes]]


def _gpx_fixes(points: Iterable[Element]) -> list[Fix]:
    return [
        Fix(float(point.attrib["lat"]), float(point.attrib["lon"]), _moment(point.findtext("time")))
        for point in points
    ]


def _tcx_tracks(root: Element) -> NamedTracks:
    """Return each activity, with a segment for each `Track` in its laps; and each planned course."""
    return [
        (each.findtext("Name") or each.findtext("Id"), list(map(_tcx_fixes, each.iter("Track"))))
        for each in root.iter()
        if each.tag in ("Activity", "Course")
    ]


def _tcx_fixes(track: Element) -> list[Fix]:
    fixes = []
    for point in track.iterfind("Trackpoint"):
        lat = point.findtext("Position/LatitudeDegrees")
        lon = point.findtext("Position/LongitudeDegrees")
        if lat and lon:  # other points hold only the pulse or the like
            fixes.append(Fix(float(lat), float(lon), _moment(point.findtext("Time"))))
    return fixes


def _moment(text: str | None) -> datetime | None:
    """Return a time, or None if it cannot be read. It is in UTC unless it says otherwise."""
    text = (text or "").strip()
    try:
        time: datetime | None = datetime.fromisoformat(text)
    except ValueError:
        time = TIME_TYPE.from_string(text)  # It is far slower, but also takes times such as 2027-1-5T8:00:00.
    return time.replace(tzinfo=UTC) if time and not time.tzinfo else time


def _read_fit(path: Path, content: bytes) -> NamedTracks:
    segments: Track = [[]]
    with fitdecode.FitReader(
        content, check_crc=fitdecode.CrcCheck.RAISE, error_handling=fitdecode.ErrorHandling.IGNORE
    ) as frames:
        for frame in frames:
            if frame.frame_type != fitdecode.FIT_FRAME_DATA:
                continue
            if frame.name == "event" and frame.get_value("event", fallback=None) == "timer":
                segments.append([])  # the recording was paused or resumed
            elif frame.name == "record":
                lat, lon, time = (
                    frame.get_value(name, fallback=None)
                    for name in ("position_lat", "position_long", "timestamp")
                )
                if lat is not None and lon is not None:
                    segments[-1].append(Fix(lat * DEGREES_PER_SEMICIRCLE, lon * DEGREES_PER_SEMICIRCLE, time))
    return [(path.name[: path.name.upper().rindex(".FIT")], segments)]

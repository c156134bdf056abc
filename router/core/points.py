"""Reading points as people paste them: in degrees, as WKT, or as a link to a map. No request is made.

A polygon may be given in place of a point, and stands for its middle.
"""

import re
from collections.abc import Iterable
from itertools import compress
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

import numpy as np
import shapely

from router.core.errors import InputError

Point = tuple[float, float]
MAX_LINK_LENGTH = 4000
POLYGONS = ("Polygon", "MultiPolygon")

_MARKS = str.maketrans("−–º˚′’‘´″“”，\u00a0", "--°°''''\"\"\", ")
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e-?[0-9]+)?|nan|-?inf"
_DECIMAL = r"[-+]?[0-9]+[.,][0-9]{3,}"
_PAIRS = (
    re.compile(rf"({_NUMBER})°?\s*[,;]\s*({_NUMBER})°?", re.I),
    re.compile(rf"({_DECIMAL})°?[,;/]?\s*(?<![0-9])({_DECIMAL})°?"),
    re.compile(r"([-+]?[0-9]+\.[0-9]+) ([-+]?[0-9]+\.[0-9]+)"),
)
_PART = r"[0-9]+(?:[.,][0-9]+)?"
_ANGLE = re.compile(
    rf"""(?P<before>[NSEWO]?)\ ?(?P<sign>[-+]?)(?P<degrees>{_PART})
    (?:(?:\ ?°\ ?|[ :d])(?P<minutes>{_PART})(?:(?:\ ?'\ ?|[ :m])(?P<seconds>{_PART})\ ?"?|\ ?'?)|\ ?°?)
    \ ?(?P<after>[NSEWO]?)""",
    re.I | re.X,
)
# Text that begins with a word is an address, so most addresses skip the other patterns.
_WORDED = re.compile(r"(?!lat|lon|lng|poi|sri|nan|inf)[^\W\d]{3}", re.I)
_MAY_BE_ANGLES = re.compile(r"""[-+0-9NSEWOdm°'".,;:/ ]{5,80}""", re.I)
_LABELLED = re.compile(r"""\b(lat|lon|lng)[a-z]*["']?\s*[:=]?\s*(""" + _NUMBER + ")°?", re.I)
_WKT = re.compile(r"(?:SRID=(\d+); ?)?POINT ?Z?M? ?\( ?(\S+) (\S+?)(?: [-+.\d]+){0,2} ?\)", re.I)
_WKT_POLYGON = re.compile(r"\s*(?:SRID=4326; ?)?((?:MULTI)?POLYGON ?Z?M? ?\(.*)", re.I | re.S)
_WKT_LINE = re.compile(r"\s*(?:SRID=\d+; ?)?(?:MULTI)?LINESTRING ?Z?M? ?\(", re.I)
_LINK = re.compile(
    r"geo:|https?://|www\.|(?:maps\.(?:app\.)?)?(?:google|goo|openstreetmap|osm)\.[a-z.]+/", re.I
)
_SHORT_LINK_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_~"


def is_link(text: str) -> bool:
    return bool(_LINK.match(text.lstrip(" <")))


def read_point(text: str) -> Point | str:
    """Return the (lat, lon) that a text gives or, if it gives none, the address to look up.

    That address is the text itself, or what a link searches for.
    """
    if is_link(text):
        if len(text) > MAX_LINK_LENGTH:
            raise InputError(f"The link {text[:40]!r}... is longer than {MAX_LINK_LENGTH:,} characters.")
        return _in_link(text.strip().strip("<>"))
    if wkt := _WKT_POLYGON.match(text):
        polygon = shapely.from_wkt(wkt[1], on_invalid="ignore")
        if polygon is None or polygon.is_empty:
            raise InputError(f"The polygon {text[:40]!r}... is cut short, or is not closed.")
        middle = middle_of(polygon)
        return middle.y, middle.x
    if _WKT_LINE.match(text):
        raise InputError("The geometry is a line, not a point or a polygon.")
    return _written_out(text) or text


def middle_of(shapes: Any) -> Any:
    """Return the shapely Point that stands for a shape, or an array with one for each of many.

    It is the centroid, unless that lies outside, as it does for a ring or for a district round a bay.
    """
    middles = np.array(shapely.centroid(shapes))
    is_outside = ~shapely.intersects(shapes, middles)
    shapely.point_on_surface(shapes, out=middles, where=is_outside)
    return middles[()]


def polygon_middles(texts: Iterable[str]) -> dict[str, Point]:
    """Return the point that `read_point` gives for each sound polygon among these texts, all at once."""
    wkts = {text: wkt[1] for text in texts if (wkt := _WKT_POLYGON.match(text))}
    polygons = shapely.from_wkt(np.array(list(wkts.values()), object), on_invalid="ignore")
    is_sound = np.isfinite(shapely.area(polygons)) & ~shapely.is_empty(polygons)
    middles = middle_of(polygons[is_sound])
    points = zip(shapely.get_y(middles).tolist(), shapely.get_x(middles).tolist(), strict=True)
    return dict(zip(compress(wkts, is_sound), points, strict=True))


def read_angle(text: str, hemispheres: str) -> float | None:
    """Return the degrees of one coordinate. `hemispheres` is "NS" for a latitude and "EW" for a longitude."""
    angle = _ANGLE.fullmatch(_plain(text))
    return _degrees(angle) if angle and _hemisphere(angle) in ("", *hemispheres) else None


def _plain(text: str) -> str:
    """Replace typographic quotes, dashes and spaces by plain ones."""
    return " ".join(text.translate(_MARKS).replace("''", '"').split())


def _written_out(text: str) -> Point | None:
    """Return the point of a text that is not a link, or None if it does not give one."""
    if len(text) > 120 or _WORDED.match(text):
        return None
    text = _plain(text)
    if wkt := _WKT.fullmatch(text):
        if wkt[1] not in (None, "4326", "4258", "4269"):
            raise InputError(f"{text!r} is not in degrees. Give it in WGS 84 (SRID=4326).")
        return _written_out(f"{wkt[3]};{wkt[2]}")
    text = text.strip("()[]{} ")
    for pattern in _PAIRS:
        if pair := pattern.fullmatch(text):
            return float(pair[1].replace(",", ".")), float(pair[2].replace(",", "."))
    named = {name.lower() == "lat": float(number) for name, number in _LABELLED.findall(text)}
    if len(named) == 2 and not _LABELLED.sub("", text).strip(",;&\"' "):
        return named[True], named[False]
    return _two_angles(text) if _MAY_BE_ANGLES.fullmatch(text) else None


def _two_angles(text: str) -> Point | None:
    """Read two angles, such as 60°10'N 24°57'E, by trying each place at which the text could be split.

    Whole numbers alone, as in "50 N 100 W", are taken for an address.
    """
    points = set()
    for cut in re.finditer(r" ?[,;/] ?| |(?<=[NSEW])(?=\d)|(?<=[\d'\"°])(?=[NSEW])", text, re.I):
        first = _ANGLE.fullmatch(text[: cut.start()])
        second = _ANGLE.fullmatch(text[cut.end() :])
        if not (first and second) or any(each["before"] and each["after"] for each in (first, second)):
            continue
        hemispheres = _hemisphere(first) + _hemisphere(second)
        if not hemispheres:
            is_point = "°" in first[0] and "°" in second[0]
        else:
            is_point = all(each["minutes"] or re.search("[.,°]", each[0]) for each in (first, second))
        if is_point and re.fullmatch("[NS]O|O[NS]", hemispheres):
            raise InputError(f"In {text!r}, O may be east (Ost) or west (ouest, oeste). Write E or W.")
        if is_point and re.fullmatch("|[NS][EW]|[EW][NS]", hemispheres):
            lat, lon = (second, first) if hemispheres.startswith(("E", "W")) else (first, second)
            points.add((_degrees(lat), _degrees(lon)))
    if len(points) > 1:
        raise InputError(f"{text!r} can be read as several points. Put a semicolon between lat and lon.")
    return points.pop() if points else None


def _hemisphere(angle: re.Match[str]) -> str:
    return (angle["before"] + angle["after"]).upper()


def _degrees(angle: re.Match[str]) -> float:
    texts = [text.replace(",", ".") for text in angle.group("degrees", "minutes", "seconds") if text]
    parts = list(map(float, texts))
    if any(part > 60 for part in parts[1:]) or not all(map(str.isdigit, texts[:-1])):
        raise InputError(f"{angle[0]!r} is no angle: minutes and seconds go to 60, after whole degrees.")
    if angle["sign"] == "-" and _hemisphere(angle) in ("N", "E"):
        raise InputError(f"{angle[0]!r} has both a minus sign and {_hemisphere(angle)}. Keep one.")
    size = sum(part / 60.0**place for place, part in enumerate(parts))
    return -size if angle["sign"] == "-" or _hemisphere(angle) in ("S", "W") else size


def _in_link(link: str) -> Point | str:
    """Return a link's point or search text. Prefer its pin, then its search, then the centre of its view."""
    path, *rest = re.split("[?#]", link)
    query = dict(parse_qsl("&".join(rest).replace("&amp;", "&")))
    searched = (query.get(key, "") for key in ("q", "query", "destination", "daddr", "coordinate"))
    asked = re.sub(r"^loc:|\(.*\)$", "", next(filter(None, searched), "")).strip()
    if path.lower().startswith("geo:"):
        position, *settings = unquote_plus(path[4:]).lower().split(";")
        if any(each.startswith("crs=") and each != "crs=wgs84" for each in settings):
            raise InputError(f"{link!r:.80} is not in degrees of WGS 84.")
        point = _written_out(";".join(position.split(",")[:2]))
        found = _written_out(asked) or (asked if point == (0, 0) and asked else point)
    elif re.search("/dir/[^?@]|/directions", path) or query.keys() & {"origin", "saddr", "route"}:
        raise InputError(f"The link {link!r:.80} is of a route. Give a link to one place.")
    else:
        segment = re.search("/(?:place|search)/([^/@]+)", path)
        pins = re.findall(r"!3d([-.\d]+)!4d([-.\d]+)", unquote_plus(link))
        views = re.findall(r"(?:/@|\bmap=[\d.]+/)([-.\d]+)[,/]([-.\d]+)", unquote_plus(link))
        named = unquote_plus(segment[1]) if segment else ""
        texts = [
            *(";".join(pin) for pin in pins[-1:]),
            f"{query.get('mlat')};{query.get('mlon')}",
            asked,
            named,
            f"{query.get('lat')};{query.get('lon')}",
            query.get("ll", ""),
        ]
        in_view = _written_out(";".join(views[0])) if views else _in_short_link(path)
        searches = (asked, named if "/search/" in path else "")
        found = next(filter(None, [*map(_written_out, texts), *searches, in_view, named]), None)
    if not found or (isinstance(found, str) and found.startswith("place_id:")):
        raise InputError(
            f"The link {link!r:.80} holds no point, and links are never followed. Open it in a browser, and "
            "copy the coordinates or the full address of the page."
        )
    return found


def _in_short_link(path: str) -> Point | None:
    """Decode OpenStreetMap's short links: each letter is six bits, alternately of longitude and latitude."""
    code = re.search(r"(?:osm|openstreetmap)\.org/go/([A-Za-z0-9_~]{4,12})", path)
    if not code:
        return None
    bits = "".join(f"{_SHORT_LINK_DIGITS.index(letter):06b}" for letter in code[1])
    cells = 2.0 ** (len(bits) // 2)
    return int(bits[1::2], 2) / cells * 180 - 90, int(bits[::2], 2) / cells * 360 - 180

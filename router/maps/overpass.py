"""Writing the Overpass query for an area, and fetching its reply.

Only numbers go into a query, never a user's text.
"""

import gzip
import html
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from router.core.area import size_km2
from router.core.errors import DownloadError
from router.core.progress import Progress, announce, progress_after
from router.core.service import USER_AGENT, Service, TryAgainError, endpoint, host_of, retry_after_s
from router.profiles.access import STATION_DOORS
from router.profiles.doors import HALLS, WALLS
from router.profiles.kinds import WALKWAYS
from router.profiles.places import LAND_KINDS, PLACE_KEYS, PLACE_VALUES

if TYPE_CHECKING:
    import requests

TIMEOUT_S = 180
# A busy server admits modest queries first, so the memory that we ask for grows with the area. The minimum is
# Overpass's default. A town like Aachen needs about 0.45 MB for each km².
MIN_BYTES = 512 << 20
BYTES_PER_KM2 = 2_000_000
MAX_BYTES = 2_000_000_000
# A relation with more members is a forest or a sea, of which only the ways in the area are fetched.
MAX_MEMBERS = 50

_LAND = [f'["{key}"~"^({"|".join(values)})$"]' for key, values in LAND_KINDS.items()]
_PLACES = [f'["{key}"]' for key in PLACE_KEYS]
_PLACES += [f'["{key}"~"^({"|".join(values)})$"]' for key, values in PLACE_VALUES.items()]

_WALKWAYS = tuple(f'way["{key}"="{value}"]' for key, value in WALKWAYS)
# The query fetches every road's nodes with their tags, so barriers, signals and limits need no selector.
_STREET = '["type"~"^(associatedStreet|street)$"]'  # a street with its houses
_SELECTIONS = {
    "roads": ('way["highway"]', 'way["route"="ferry"]', 'way["route"="shuttle_train"]', *_WALKWAYS),
    "features": (
        'way["addr:housenumber"]',
        'way["addr:interpolation"]',
        'way["name"]',
        *(f"way{tags}" for tags in _PLACES),
        f'way["barrier"~"^({"|".join(WALLS)})$"]',
        f'way["building"~"^({"|".join(HALLS)})$"]',
    ),
    # Railways and rivers, which are also obstacles, come with the land. Entrances come with their outlines.
    "land": tuple(f"way{tags}" for tags in _LAND),
    "points": (
        'node["addr:housenumber"]',
        'node["name"]',
        'node["place"]',
        'node["entrance"="main"]',
        f'node["railway"~"^({"|".join(STATION_DOORS)})$"]',
        *(f"node{tags}" for tags in _PLACES),
    ),
    "shapes": (
        'rel["type"~"^(multipolygon|boundary)$"]["name"]',
        'rel["type"~"^(multipolygon|boundary)$"]["addr:housenumber"]',
        'rel["type"="multipolygon"]["highway"]',
        *(f'rel["type"="multipolygon"]{tags}' for tags in _LAND if "railway" not in tags),
        *(f'rel["type"="multipolygon"]{tags}' for tags in _PLACES),
    ),
    "ferries": ('rel["route"="ferry"]', 'rel["route"="shuttle_train"]', 'rel["service"="car_shuttle"]'),
}


def query_for(area: BaseGeometry) -> str:
    filters = [_filter(part) for part in shapely.get_parts(area)]

    def within(*selectors: str) -> str:
        return " ".join(f"{selector}({where});" for selector in selectors for where in filters)

    maxsize = min(max(MIN_BYTES, round(size_km2(area)) * BYTES_PER_KM2), MAX_BYTES)
    # A filter by area finds only the relations whose outline crosses it. Boundaries that enclose the whole
    # area are found from a point inside it.
    points = shapely.point_on_surface(shapely.get_parts(area))
    lookups = " ".join(f"is_in({point.y:.7f},{point.x:.7f});" for point in points)
    small = f"(if:count_members()<={MAX_MEMBERS})"
    return "\n".join(
        [
            f"[out:xml][timeout:{TIMEOUT_S}][maxsize:{maxsize}];",
            f'({lookups})->.areas; rel(pivot.areas)["boundary"="administrative"]["name"]->.enclosing;',
            *(f"({within(*selectors)})->.{name};" for name, selectors in _SELECTIONS.items()),
            'rel(bw.roads)["type"~"^restriction"]->.turns;',
            'rel(bw.roads)["route"="bicycle"]->.signed;',
            f"(rel(bw.roads){_STREET}; rel(bw.features){_STREET}; rel(bn.points){_STREET};)->.streets;",
            f'(rel.shapes["type"="multipolygon"]{small}; rel.ferries{small};)->.small;',
            f"(.roads; .features; .land; way(r.small); {within('way(r.shapes)')})->.lines;",
            "(.points; node(w.lines); .lines; .shapes; .ferries; .turns; .signed; .streets; .enclosing;);",
            "out body;",
            # The outlines of towns and districts come without tags, or a road along one would join the map.
            'rel.enclosing["admin_level"~"^([6-9]|1[01])$"]; way(r); (._; node(w););',
            "out skel;",
        ]
    )


def without_areas(query: str) -> str:
    """Return the query for a server that cannot answer `is_in`. Overpass takes the unfilled set as empty."""
    return "\n".join(line for line in query.splitlines() if "is_in(" not in line)


def _filter(part: Polygon) -> str:
    if part.equals(part.envelope):
        west, south, east, north = part.bounds
        return f"{south:.7f},{west:.7f},{north:.7f},{east:.7f}"
    return 'poly:"{}"'.format(" ".join(f"{lat:.5f} {lon:.5f}" for lon, lat in part.exterior.coords[:-1]))


PUBLIC_URL = "https://overpass-api.de/api/interpreter"
CONNECT_TIMEOUT_S = 15
READ_TIMEOUT_S = TIMEOUT_S + 30  # the server may queue a query, then be silent while it runs
DEADLINE_S = 1800
AFTER_429_S = 30  # the pause after HTTP 429 that Overpass's operators ask for
HEAD_BYTES = 8192  # If a reply is an error page, the message lies within this many bytes.
_NO_AREAS = re.compile(r"runtime error: open64: [^<]*area")
_ADVICE = "Try later, set ROUTER_OVERPASS_URL to another server, or open an OSM extract instead."
# How Overpass says that a query needs more time or memory than it may have.
RAN_OUT = re.compile(r"runtime error: Query (timed out|r[au]n out of memory)")


class TooHeavyError(DownloadError):
    """Overpass ran out of time or memory, so an extract is the better source for this area."""


def fetch(query: str, target: Path) -> None:
    """Write the reply to `target`, gzipped. The importer checks later whether it is complete OSM data."""
    url = endpoint("ROUTER_OVERPASS_URL", PUBLIC_URL)
    service = Service("Overpass", host_of(url), 1, _ADVICE)
    announce(f"Asking Overpass at {service.host}. Data © OpenStreetMap contributors, ODbL.")
    service.ask(lambda: _attempt(service, url, query, target))
    if _NO_AREAS.search(_head(target)):
        announce(f"Overpass at {service.host} cannot look up the boundaries round the area. Asking without.")
        service.ask(lambda: _attempt(service, url, without_areas(query), target))
    if reason := _reason(_head(target)):
        kind = TooHeavyError if RAN_OUT.search(reason) else DownloadError
        raise service.error(f"answered with an error{reason}", kind)


def _head(reply: Path) -> str:
    """Return the beginning of a saved reply."""
    with gzip.open(reply) as file:
        return file.read(HEAD_BYTES).decode(errors="replace")


def _reason(page: str) -> str:
    """Return what one of Overpass's error pages says, as the end of a sentence. Other text gives ""."""
    detail = re.search(r"Error</strong>:\s*([^<]{1,300})", page)
    return f": {' '.join(html.unescape(detail[1]).split())!r}" if detail else ""


def _attempt(service: Service, url: str, query: str, target: Path) -> None:
    """Send the query once, and save the reply."""
    # These are slow to import, and a download that is already cached does not need them.
    import requests
    from urllib3.exceptions import ReadTimeoutError

    try:
        with requests.post(
            url,
            data={"data": query},
            headers={"User-Agent": USER_AGENT},
            timeout=(CONNECT_TIMEOUT_S, READ_TIMEOUT_S),
            stream=True,
        ) as reply:
            _check_status(service, reply)
            _save(service, reply, target)
    except requests.RequestException as error:
        cause = error.args[0] if error.args else None
        if isinstance(error, requests.ReadTimeout) or isinstance(cause, ReadTimeoutError):
            # Do not retry: the query may still be running on the server, and a second would add to its load.
            raise service.error(f"sent nothing for {READ_TIMEOUT_S} s", TooHeavyError) from error
        if isinstance(error, requests.exceptions.ChunkedEncodingError):
            raise TryAgainError("broke off its reply") from error
        raise service.error(f"could not be reached ({type(error).__name__})") from error


def _check_status(service: Service, reply: "requests.Response") -> None:
    status = reply.status_code
    if status == 429:
        raise TryAgainError("is limiting requests (HTTP 429)", max(AFTER_429_S, retry_after_s(reply.headers)))
    if status in (502, 503, 504):
        raise TryAgainError(f"is busy (HTTP {status})", retry_after_s(reply.headers))
    if status in (403, 406):
        raise service.error(f"refuses this client (HTTP {status} for the User-Agent {USER_AGENT})")
    if status != 200:
        page = next(reply.iter_content(HEAD_BYTES), b"").decode(errors="replace")
        raise service.error(f"answered HTTP {status}{_reason(page)}")


def _save(service: Service, reply: "requests.Response", target: Path) -> None:
    deadline = time.monotonic() + DEADLINE_S
    with (
        gzip.GzipFile(target, "wb", compresslevel=3, mtime=0) as file,
        progress_after(0),
        Progress("Downloading", None, "B") as progress,
    ):
        for block in reply.iter_content(1 << 16):
            file.write(block)
            progress.advance(len(block))
            if time.monotonic() > deadline:
                raise service.error(f"took over {DEADLINE_S // 60} minutes", TooHeavyError)

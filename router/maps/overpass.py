"""Fetching the reply to an Overpass query."""

import gzip
import html
import re
import time
from pathlib import Path

import requests
from urllib3.exceptions import ReadTimeoutError

from router.core.progress import Progress, announce, progress_after
from router.core.service import USER_AGENT, Service, TryAgainError, endpoint, host_of, retry_after_s
from router.maps.overpass_query import TIMEOUT_S, without_areas

PUBLIC_URL = "https://overpass-api.de/api/interpreter"
CONNECT_TIMEOUT_S = 15
READ_TIMEOUT_S = TIMEOUT_S + 30  # the server may queue a query, then be silent while it runs
DEADLINE_S = 1800
AFTER_429_S = 30  # what the operators ask for
HEAD_BYTES = 8192  # an error that comes in place of the data is told within these
_NO_AREAS = re.compile(r"runtime error: open64: [^<]*area")
_ADVICE = "Try later, set ROUTER_OVERPASS_URL to another server, or open an OSM extract instead."


def fetch(query: str, target: Path) -> None:
    """Write the reply to `target`, gzipped. Whether it is whole OSM data is for the loader to say."""
    url = endpoint("ROUTER_OVERPASS_URL", PUBLIC_URL)
    service = Service("Overpass", host_of(url), 1, _ADVICE)
    announce(f"Asking Overpass at {service.host}. Data © OpenStreetMap contributors, ODbL.")
    service.ask(lambda: _attempt(service, url, query, target))
    if _NO_AREAS.search(_head(target)):
        announce(f"Overpass at {service.host} cannot look up the boundaries round the area. Asking without.")
        service.ask(lambda: _attempt(service, url, without_areas(query), target))
    if reason := _reason(_head(target)):
        raise service.error(f"answered with an error{reason}")


def _head(reply: Path) -> str:
    with gzip.open(reply) as file:
        return file.read(HEAD_BYTES).decode(errors="replace")


def _reason(page: str) -> str:
    """Return what one of Overpass's error pages says, as the end of a sentence. Other text gives ""."""
    detail = re.search(r"Error</strong>:\s*([^<]{1,300})", page)
    return f": {' '.join(html.unescape(detail[1]).split())!r}" if detail else ""


def _attempt(service: Service, url: str, query: str, target: Path) -> None:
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
            # The query may still be running there, and a second would run beside it.
            raise service.error(f"sent nothing for {READ_TIMEOUT_S} s") from error
        if isinstance(error, requests.exceptions.ChunkedEncodingError):
            raise TryAgainError("broke off its reply") from error
        raise service.error(f"could not be reached ({type(error).__name__})") from error


def _check_status(service: Service, reply: requests.Response) -> None:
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


def _save(service: Service, reply: requests.Response, target: Path) -> None:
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
                raise service.error(f"took over {DEADLINE_S // 60} minutes")

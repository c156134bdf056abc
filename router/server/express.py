"""Answering a small route at once, without the ASGI application.

A request's way through uvicorn and Starlette takes longer than its route does. So the plainest request is
recognised whole, and given the reply that the application would give. All else, every refusal included, is
left to the application.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from router.server.guards import HEADERS, Hosts
from router.server.osrm.call import Call
from router.server.osrm.services import route
from router.server.replies import to_json
from router.server.site import Site

MOST_BYTES = 4000
_REQUEST = re.compile(
    rb"GET /route/v1/(\w++)/([!$->@-~]++)(?:\?([!$-~]*+))? HTTP/1\.1\r\n(.*)\r\n", re.DOTALL
)
_HEADER_LINES = re.compile(rb"(?:[\w-]++:[ -~]*+\r\n)++")
# With these, a request has a body or asks for more than a reply.
_UNUSUAL = frozenset(("content-length", "transfer-encoding", "expect", "upgrade"))
_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n" + b"".join(
    b"%b: %b\r\n" % each for each in HEADERS
)
_KEEP_OPEN, _CLOSE = b"", b"connection: close\r\n"  # a reply's Connection header


class Express:
    def __init__(self, site: Site, hosts: Hosts) -> None:
        self._site = site
        self._hosts = hosts
        self._connection_header = lru_cache(32)(self._read_headers)  # a client sends the same ones each time

    def reply(self, data: bytes, usual_headers: Iterable[tuple[bytes, bytes]]) -> tuple[bytes, bool] | None:
        """If the bytes are one plain request, return its reply and whether the connection then closes."""
        if len(data) > MOST_BYTES or not (request := _REQUEST.fullmatch(data)):
            return None
        profile, coordinates, query, headers = request.groups(b"")
        if (connection := self._connection_header(headers)) is None:
            return None
        try:
            job = route(Call(self._site, "route", profile.decode(), unquote(coordinates.decode()), query))
            if job.queue:
                return None
            body = to_json(job.work())
        except Exception:  # the application will meet the same error, and it words refusals and logs failures
            return None
        head = b"".join([b"%b: %b\r\n" % header for header in usual_headers])
        reply = b"%b%b%bcontent-length: %d\r\n\r\n%b" % (_HEAD, head, connection, len(body), body)
        return reply, connection == _CLOSE

    def _read_headers(self, lines: bytes) -> bytes | None:
        """Return the reply's Connection header, or None if the request is not a plain one."""
        if not _HEADER_LINES.fullmatch(lines):
            return None
        fields = [line.partition(":") for line in lines.decode().lower().splitlines()]
        headers = {name: value.strip() for name, _, value in fields}
        if (
            len(headers) < len(fields)
            or _UNUSUAL & headers.keys()
            or self._hosts.refuses(headers.get("host", ""))
        ):
            return None
        return {"keep-alive": _KEEP_OPEN, "close": _CLOSE}.get(headers.get("connection", "keep-alive"))

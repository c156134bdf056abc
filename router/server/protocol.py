"""One connection to the server: uvicorn's HTTP, with limits, and with small requests answered at once."""

import asyncio
import re
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from router.server.guards import HEADERS, Hosts
from router.server.osrm import SERVICES
from router.server.osrm.call import Call
from router.server.replies import to_json
from router.server.site import Site

MAX_REQUEST_BYTES = 64_000  # the URL and headers together; the HTTP parser reads no URL past 65,535
STALLED_S = 10  # how long a client may take over a request, or leave a reply unread
MAX_EXPRESS_BYTES = 4000
PIECE_BYTES = 1000  # the parser is fed so many at a time
# The groups are the service, the profile, the coordinates, the query and the header lines. The ranges are
# printable ASCII without the space, '"' and "#", and in the coordinates also without "?".
_REQUEST = re.compile(
    rb"GET /(route|nearest)/v1/(\w++)/([!$->@-~]++)(?:\?([!$-~]*+))? HTTP/1\.1\r\n(.*)\r\n", re.DOTALL
)
_HEADER_LINES = re.compile(rb"(?:[\w-]++:[ -~]*+\r\n)++")
# With these, a request has a body or asks for more than a reply.
_UNUSUAL = frozenset(("content-length", "transfer-encoding", "expect", "upgrade"))
_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n" + b"".join(
    b"%b: %b\r\n" % each for each in HEADERS
)
_KEEP_OPEN, _CLOSE = b"", b"connection: close\r\n"  # a reply's Connection header


class Express:
    """Answers a plain request for a small route or the nearest street from its bytes, without ASGI.

    Uvicorn and Starlette take longer over a request than finding a small route does. So one pattern matches
    the usual request, which gets the reply that the application would give. All else, every refusal included,
    is left to the application.
    """

    def __init__(self, site: Site, hosts: Hosts) -> None:
        self._site = site
        self._hosts = hosts
        self._connection_header = lru_cache(32)(self._read_headers)  # a client sends the same ones each time

    def reply(self, data: bytes, usual_headers: Iterable[tuple[bytes, bytes]]) -> tuple[bytes, bool] | None:
        """If the bytes are one plain request, return its reply and whether the connection then closes."""
        if len(data) > MAX_EXPRESS_BYTES or not (request := _REQUEST.fullmatch(data)):
            return None
        service, profile, coordinates, query, headers = request.groups(b"")
        if (connection := self._connection_header(headers)) is None:
            return None
        try:
            name = service.decode()
            call = Call(self._site, name, profile.decode(), unquote(coordinates.decode()), query)
            job = SERVICES[name](call)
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


class _Flow(FlowControl):
    """Reads no more from the socket while bytes wait to be parsed. Uvicorn would read on after each reply."""

    def __init__(self, transport: asyncio.Transport, unparsed: bytearray) -> None:
        super().__init__(transport)
        self._unparsed = unparsed

    def resume_reading(self) -> None:
        if not self._unparsed:
            super().resume_reading()


class Protocol(HttpToolsProtocol):
    """Uvicorn's HTTP, with limits on a request's size, on requests sent ahead, and on stalling clients.

    `express` returns the `Express` of the maps that are served at the moment, if one may be used.
    """

    def __init__(self, *arguments: Any, express: Callable[[], Express | None], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._express = express
        self._is_mid_request = False
        self._head_bytes = 0  # of the request that is being read, without its body
        self._reply_count = 0
        self._unanswered = deque[RequestResponseCycle]()
        self._unparsed = bytearray()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport, self._unparsed)
        self._watch = self.loop.call_later(STALLED_S, self._drop_if_stalled, (0, 0))

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        # Uvicorn tells only the latest request. An earlier one would write to the closed socket, and fail.
        for cycle in self._unanswered:
            cycle.disconnected = True
            cycle.message_event.set()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        self._reply_count += 1
        super().on_response_complete()
        if self._unparsed:
            self._parse()
            self.flow.resume_reading()

    def _drop_if_stalled(self, progress_before: tuple[int, int]) -> None:
        """Drop the connection unless a reply is being worked on, or was sent or read since the last check.

        Incoming bytes do not count, so a client cannot keep its connection by sending a request very slowly.
        """
        unsent_bytes = self.transport.get_write_buffer_size()
        progress = self._reply_count, unsent_bytes
        is_working = self._unanswered and not self._unanswered[0].more_body and not unsent_bytes
        if is_working or progress != progress_before:
            self._watch = self.loop.call_later(STALLED_S, self._drop_if_stalled, progress)
        else:
            self.transport.abort()  # closing would wait until the client had read everything

    def data_received(self, data: bytes) -> None:
        if not self._is_answered_at_once(data):
            self._unparsed += data
            self._parse()

    def _parse(self) -> None:
        """Parse what has arrived, until a request has to wait for the reply to an earlier one.

        A parsed request takes many times the memory of its bytes. So the rest stays as bytes, and the client
        is held back. Fed in pieces, the parser never holds much more than the limit of one request.
        """
        while self._unparsed and not self.transport.is_closing():
            if self.pipeline:
                self.flow.pause_reading()
                return
            piece = bytes(self._unparsed[:PIECE_BYTES])
            del self._unparsed[:PIECE_BYTES]
            self._head_bytes += len(piece)
            if self._head_bytes > MAX_REQUEST_BYTES:
                limit = f"A URL and its headers may have {MAX_REQUEST_BYTES:,} bytes."
                self._refuse("TooBig", f"{limit} Send the coordinates as polyline(…), or by POST.")
            else:
                super().data_received(piece)

    def _is_answered_at_once(self, data: bytes) -> bool:
        """Answer by `Express` if it can, and tell whether it did.

        The connection must be idle. Otherwise the bytes may be a body, or the reply may overtake another.
        """
        is_busy = self._is_mid_request or self._unanswered or self._unparsed or self.flow.write_paused
        if is_busy or (express := self._express()) is None:
            return False
        answer = express.reply(data, self.server_state.default_headers)
        if answer is None:
            return False
        reply, closes = answer
        self._unset_keepalive_if_required()  # if no more comes, the connection is dropped as stalled
        self._reply_count += 1
        self.transport.write(reply)
        if closes:
            self.transport.close()
        return True

    def on_message_begin(self) -> None:
        self._is_mid_request = True
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._head_bytes -= len(body)  # the application limits a body
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        self._is_mid_request = False
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse("InvalidUrl", "This is not valid HTTP. Percent-encode spaces and accents in a URL.")

    def _refuse(self, code: str, message: str) -> None:
        body = to_json({"code": code, "message": message})
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(head + b"content-length: %d\r\n\r\n" % len(body) + body)
        self.transport.close()

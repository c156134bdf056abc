"""One connection to the server: uvicorn's HTTP, with limits, and with small routes answered at once."""

import asyncio
from collections import deque
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from router.server import limits
from router.server.express import Express
from router.server.limits import REQUEST_BYTES
from router.server.replies import to_json


class Protocol(HttpToolsProtocol):
    """Uvicorn would gather a request's head without limit, and wait for ever on a client that stalls."""

    def __init__(self, *arguments: Any, express: Express | None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._express = express
        self._is_mid_request = False
        self._unfinished_bytes = self._reply_count = 0
        self._unanswered = deque[RequestResponseCycle]()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch = self.loop.call_later(limits.STALLED_S, self._drop_if_stalled, (0, 0))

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

    def _drop_if_stalled(self, progress_before: tuple[int, int]) -> None:
        """Only replies count as progress, so a request that trickles in does not keep its connection."""
        unsent_bytes = self.transport.get_write_buffer_size()
        progress = self._reply_count, unsent_bytes
        is_working = self._unanswered and not unsent_bytes
        if is_working or progress != progress_before:
            self._watch = self.loop.call_later(limits.STALLED_S, self._drop_if_stalled, progress)
        else:
            self.transport.abort()  # closing would wait until the client had read everything

    def data_received(self, data: bytes) -> None:
        if self._is_answered_at_once(data):
            return
        # Fed in pieces, the parser never holds much more than the limit, even behind a finished request.
        for start in range(0, len(data), 1000):
            if self.transport.is_closing():
                return
            piece = data[start : start + 1000]
            self._unfinished_bytes += len(piece)
            if self._unfinished_bytes > REQUEST_BYTES:
                advice = "Send fewer coordinates, or send them as polyline(…)."
                self._refuse("TooBig", f"A request may have {REQUEST_BYTES:,} bytes. {advice}")
            else:
                super().data_received(piece)

    def _is_answered_at_once(self, data: bytes) -> bool:
        """Try only on a quiet connection. Elsewhere the bytes may be a body, or the reply out of turn."""
        is_busy = self._is_mid_request or self._unanswered or self.flow.write_paused
        if is_busy or not (
            reply := self._express and self._express.reply(data, self.server_state.default_headers)
        ):
            return False
        self._unset_keepalive_if_required()  # if no more comes, the connection is dropped as stalled
        self._reply_count += 1
        self.transport.write(reply[0])
        if reply[1]:
            self.transport.close()
        return True

    def on_message_begin(self) -> None:
        self._is_mid_request = True
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._unfinished_bytes = 0
        self._is_mid_request = False
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse("InvalidUrl", "This is not valid HTTP. Percent-encode spaces and accents in a URL.")

    def _refuse(self, code: str, message: str) -> None:
        body = to_json({"code": code, "message": message})
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(head + b"content-length: %d\r\n\r\n" % len(body) + body)
        self.transport.close()

"""Running the application on uvicorn."""

import asyncio
import ipaddress
import os
import socket
import sys
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from router.core.errors import InputError
from router.server import limits
from router.server.app import LOCAL_HOSTS
from router.server.limits import REQUEST_BYTES
from router.server.replies import Refusal, error_reply, to_json

SWITCH_S = 0.0005  # how long a thread in Python code keeps a small route waiting; the default is ten times it
FINISH_S = 5  # how long requests under way may take once the server is told to stop


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn would gather a request's head without limit, and wait for ever on a client that stalls."""

    _unfinished_bytes = 0
    _reply_count = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch = self.loop.call_later(limits.STALLED_S, self._drop_if_stalled, (0, 0))

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._reply_count += 1
        super().on_response_complete()

    def _drop_if_stalled(self, progress_before: tuple[int, int]) -> None:
        """Only replies count as progress, so a request that trickles in does not keep its connection."""
        unsent_bytes = self.transport.get_write_buffer_size()
        progress = self._reply_count, unsent_bytes
        is_working = self.cycle is not None and not self.cycle.response_complete and not unsent_bytes
        if is_working or progress != progress_before:
            self._watch = self.loop.call_later(limits.STALLED_S, self._drop_if_stalled, progress)
        else:
            self.transport.abort()  # closing would wait until the client had read everything

    def data_received(self, data: bytes) -> None:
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

    def on_message_complete(self) -> None:
        self._unfinished_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse("InvalidUrl", "This is not valid HTTP. Percent-encode spaces and accents in a URL.")

    def _refuse(self, code: str, message: str) -> None:
        body = to_json({"code": code, "message": message})
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(head + b"content-length: %d\r\n\r\n" % len(body) + body)
        self.transport.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}. "
            "Choose another --port or --host."
        ) from error


def address_of(listener: socket.socket) -> str:
    """Return the address as a URL has it."""
    address = ipaddress.ip_address(listener.getsockname()[0])
    if address.is_unspecified:
        address = ipaddress.ip_address("127.0.0.1" if address.version == 4 else "::1")
    return str(address) if address.version == 4 else f"[{address}]"


def is_local(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def hosts_for(listener: socket.socket, named: Iterable[str]) -> list[str]:
    """On loopback, a foreign Host means a web page that has pointed its own name at this machine."""
    names = list(named)
    return [*LOCAL_HOSTS, address_of(listener), *names] if names or is_local(listener) else ["*"]


async def _unless_cancelled(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Uvicorn cancels the requests that outlast FINISH_S, and would log each as a crash."""
    try:
        await app(scope, receive, send)
    except asyncio.CancelledError:
        with suppress(RuntimeError):  # the reply had begun
            await error_reply(Refusal("Stopping", "The server is stopping."), 503)(scope, receive, send)


def new_server(app: ASGIApp, log_requests: bool = False) -> uvicorn.Server:
    config = uvicorn.Config(
        partial(_unless_cancelled, app),
        interface="asgi3",
        http=BoundedProtocol,
        ws="none",
        lifespan="off",
        log_level="info" if log_requests else "error",
        access_log=log_requests,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=FINISH_S,
    )
    return uvicorn.Server(config)


def until_stopped(server: uvicorn.Server, serving: Coroutine[Any, Any, None]) -> None:
    """Serve on the server's kind of loop until it has stopped, and then end the process."""
    sys.setswitchinterval(SWITCH_S)
    with suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=server.config.get_loop_factory()) as runner:
        runner.run(serving)
    # Python would wait for the threads, and one in the middle of a long job cannot be interrupted.
    sys.stdout.flush()
    os._exit(0)

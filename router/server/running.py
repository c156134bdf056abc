"""Running the application on uvicorn."""

import asyncio
import ipaddress
import os
import socket
import sys
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, cast

import uvicorn
from starlette.applications import Starlette
from starlette.types import ASGIApp, Receive, Scope, Send

from router.core.errors import InputError
from router.server.app import LOCAL_HOSTS
from router.server.protocol import Protocol
from router.server.replies import Refusal, error_reply

SWITCH_S = 0.0005  # how long a thread in Python code keeps a small route waiting; the default is ten times it
FINISH_S = 5  # how long requests under way may take once the server is told to stop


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


def new_server(app: Starlette, log_requests: bool = False) -> uvicorn.Server:
    config = uvicorn.Config(
        partial(_unless_cancelled, app),
        interface="asgi3",
        http=cast(Any, partial(Protocol, express=None if log_requests else app.state.express)),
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

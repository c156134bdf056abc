"""Running the application on uvicorn, in one process or in several workers.

Workers are forked, so they share the maps that were open by then. The first process only accepts connections
and deals them out in turn. If the workers raced for them instead, one might win all of a client's few
long-lived connections while the others stood idle. When the maps change, new workers are forked, and the old
ones finish their requests and end.
"""

import asyncio
import ipaddress
import multiprocessing
import multiprocessing.connection
import os
import select
import socket
import string
import sys
import threading
import time
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, cast
from urllib.parse import quote

import uvicorn
from starlette.applications import Starlette
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from router.core.errors import InputError
from router.core.progress import announce
from router.server.app import LOCAL_HOSTS
from router.server.protocol import Protocol
from router.server.replies import Refusal, error_reply

# How long a busy thread may hold the GIL while a small route waits for it. Python's default is 5 ms.
SWITCH_S = 0.0005
FINISH_S = 5  # how long requests under way may take once the server is told to stop
CHECK_S = 0.2  # how often the first process looks for a new application
USUAL_PORTS = range(5000, 5020)  # OSRM's is the first, which AirPlay holds on macOS
RESTART_S = 0.2  # the pause before a worker is replaced, so that one that cannot start does not spin


def listen(host: str, port: int | None) -> socket.socket:
    """Listen on this port or, if none is named, on the first of the usual ones that is free."""
    if port is None:
        for usual in USUAL_PORTS:
            with suppress(InputError):
                return listen(host, usual)
        port = USUAL_PORTS[0]  # all are taken, so try the first again to report why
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
    """Return the names to answer to. A server on the open network answers to any, unless some are named.

    One on loopback answers only to local names, since any other means a web page that has pointed its own
    name at this machine (DNS rebinding).
    """
    names = list(named)
    return [*LOCAL_HOSTS, address_of(listener), *names] if names or is_local(listener) else ["*"]


class Server(uvicorn.Server):
    """Serves an application, which may be replaced at any time. A request stays with its first one.

    Attributes:
        reloading: Is held while a new application is made. No worker may be forked meanwhile, since it would
            inherit the locks of a thread that it lacks.
    """

    def __init__(self, app: Starlette, log_requests: bool = False) -> None:
        self.serve_instead(app)
        self.reloading = threading.Lock()
        express = (lambda: None) if log_requests else (lambda: self._express)
        config = uvicorn.Config(
            partial(_logged, self._answer) if log_requests else self._answer,
            interface="asgi3",
            http=cast(Any, partial(Protocol, express=express)),
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=FINISH_S,
        )
        super().__init__(config)

    def serve_instead(self, app: Starlette) -> None:
        self._express = app.state.express
        self.app = app

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Run the application, and answer 503 to a request that is cancelled because the server is stopping.

        Uvicorn cancels those that outlast FINISH_S, and would log each as a crash.
        """
        try:
            await self.app(scope, receive, send)
        except asyncio.CancelledError:
            with suppress(RuntimeError):  # the reply had begun
                await error_reply(Refusal("Stopping", "The server is stopping."))(scope, receive, send)


async def _logged(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Run the application, and print a line with the request's time, client, URL, status and duration."""
    arrived = datetime.now().astimezone().isoformat(timespec="milliseconds")
    start_s = time.perf_counter()
    status = "-"

    async def send_and_note_status(message: Message) -> None:
        nonlocal status
        status = message.get("status", status)
        await send(message)

    await app(scope, receive, send_and_note_status)
    duration_ms = 1000 * (time.perf_counter() - start_s)
    client = scope["client"][0] if scope["client"] else "-"
    url = b"?".join(filter(None, (scope["raw_path"], scope["query_string"])))
    shown_url = quote(url, safe=string.punctuation)
    # One write keeps the lines of several workers apart.
    sys.stdout.write(f"{arrived} {client} {scope['method']} {shown_url} {status} {duration_ms:.1f} ms\n")
    sys.stdout.flush()


def until_stopped(server: uvicorn.Server, serving: Coroutine[Any, Any, None]) -> None:
    """Serve on the server's kind of loop until it has stopped, and then end the process."""
    sys.setswitchinterval(SWITCH_S)
    with suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=server.config.get_loop_factory()) as runner:
        runner.run(serving)
    # Python would wait for the threads, and one in the middle of a long job cannot be interrupted.
    sys.stdout.flush()
    os._exit(0)


class _Worker(NamedTuple):
    process: BaseProcess
    channel: socket.socket  # connections go down it, and closing it tells the worker to stop


def require_fork() -> None:
    if not hasattr(os, "fork"):
        raise InputError(
            "This system cannot fork, so leave out --workers. Run several servers behind a proxy."
        )


def run_workers(server: Server, listener: socket.socket, count: int) -> None:
    """Serve until interrupted. A worker that dies is replaced."""
    workers: list[_Worker] = []
    served = server.app
    listener.setblocking(False)
    listener.listen(server.config.backlog)  # as uvicorn does for a single process
    try:
        while True:
            if served is not server.app:
                served = server.app
                while workers:
                    workers.pop().channel.close()
            multiprocessing.active_children()  # reaps the workers that have ended
            while len(workers) < count:
                workers.append(_start(server, [listener, *(each.channel for each in workers)]))
            sentinels = [each.process.sentinel for each in workers]
            if not (ready := multiprocessing.connection.wait([listener, *sentinels], CHECK_S)):
                continue
            if ended := [each for each in workers if each.process.sentinel in ready]:
                time.sleep(RESTART_S)
                for worker in ended:
                    workers.remove(worker)
                    worker.channel.close()
                    worker.process.join()
                    announce(f"A worker ended with the code {worker.process.exitcode}. Starting another.")
                continue
            channel = _next_channel(workers)
            with suppress(OSError), listener.accept()[0] as connection:  # the client may have left
                socket.send_fds(channel, [b"."], [connection.fileno()])
    finally:
        listener.close()
        for worker in workers:
            worker.channel.close()
        for worker in workers:
            worker.process.join()


def _next_channel(workers: list[_Worker]) -> socket.socket:
    """Return the next worker's channel in turn. Skip one that is full, since sending to it would block."""
    _, with_room, _ = select.select([], [each.channel for each in workers], [])
    while True:
        workers.append(workers.pop(0))
        if workers[-1].channel in with_room:
            return workers[-1].channel


def _start(server: Server, parents_sockets: list[socket.socket]) -> _Worker:
    ours, theirs = socket.socketpair()

    def work() -> None:
        for inherited in (ours, *parents_sockets):  # a channel ends only when every copy of it is closed
            inherited.close()
        until_stopped(server, _serve(server, theirs))

    with theirs, server.reloading:
        process = multiprocessing.get_context("fork").Process(target=work)
        process.start()
    return _Worker(process, ours)


async def _serve(server: uvicorn.Server, channel: socket.socket) -> None:
    """Serve, in a worker, the connections that arrive on the channel, until that is closed."""
    loop = asyncio.get_running_loop()
    connecting = set[asyncio.Task[object]]()

    def protocol() -> Any:
        return cast(Any, server.config.http)(server.config, server.server_state, {})

    def take_connection() -> None:
        message, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
        if not message:
            loop.remove_reader(channel)
            server.should_exit = True
        for descriptor in descriptors:
            task = loop.create_task(loop.connect_accepted_socket(protocol, socket.socket(fileno=descriptor)))
            connecting.add(task)  # the loop itself keeps only a weak reference
            task.add_done_callback(connecting.discard)

    loop.add_reader(channel, take_connection)
    await server.serve(sockets=[])

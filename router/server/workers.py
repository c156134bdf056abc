"""Serving from several processes, which share the maps that were open when they were forked.

The first process only accepts connections and deals them out in turn. Left to race for them, one worker may
win all of a client's few long-lived connections while the others idle.
"""

import asyncio
import multiprocessing
import multiprocessing.connection
import os
import select
import socket
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, cast

import uvicorn

from router.core.errors import InputError
from router.core.progress import announce
from router.server.running import until_stopped

RESTART_S = 0.2  # so that a worker that cannot start does not keep a core busy


class _Worker(NamedTuple):
    process: BaseProcess
    channel: socket.socket  # connections go down it, and closing it tells the worker to stop


def require_fork() -> None:
    if not hasattr(os, "fork"):
        raise InputError(
            "This system cannot fork, so leave out --workers. Run several servers behind a proxy."
        )


def run(server: uvicorn.Server, listener: socket.socket, count: int) -> None:
    """Serve until interrupted. A worker that dies is replaced."""
    workers: list[_Worker] = []
    listener.setblocking(False)
    listener.listen(server.config.backlog)  # as uvicorn does for a single process
    try:
        while True:
            while len(workers) < count:
                workers.append(_start(server, [listener, *(each.channel for each in workers)]))
            ready = multiprocessing.connection.wait([listener, *(each.process.sentinel for each in workers)])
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
    """Take the workers in turn. Pass over one whose channel is full, since sending would hold up them all."""
    _, with_room, _ = select.select([], [each.channel for each in workers], [])
    while True:
        workers.append(workers.pop(0))
        if workers[-1].channel in with_room:
            return workers[-1].channel


def _start(server: uvicorn.Server, parents_sockets: list[socket.socket]) -> _Worker:
    ours, theirs = socket.socketpair()

    def work() -> None:
        for inherited in (ours, *parents_sockets):  # a channel ends only when every copy of it is closed
            inherited.close()
        until_stopped(server, _serve(server, theirs))

    with theirs:
        process = multiprocessing.get_context("fork").Process(target=work)
        process.start()
    return _Worker(process, ours)


async def _serve(server: uvicorn.Server, channel: socket.socket) -> None:
    loop, connecting = asyncio.get_running_loop(), set[asyncio.Task[object]]()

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

"""Servers on loopback, and clients that keep them busy."""

import itertools
import os
import selectors
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import ALL_CORES, require

START_S = 120


class Server(NamedTuple):
    port: int
    pid: int

    @property
    def processes(self) -> list[psutil.Process]:
        return [first := psutil.Process(self.pid), *first.children()]

    def cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)


class Load(NamedTuple):
    per_second: float
    cpu_s: float  # of the server, for each request


@contextmanager
def started(*command: str | Path) -> Iterator[Server]:
    """Run a server that takes --port, on this process's core, until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL) as child:
        try:
            deadline = time.monotonic() + START_S
            while not _answers(port):
                require(child.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start")
                time.sleep(0.2)
            yield Server(port, child.pid)
        finally:
            child.terminate()


def _answers(port: int) -> bool:
    try:
        return get(port, "/")[0] > 0
    except OSError:
        return False


def get(port: int, path: str) -> tuple[int, bytes]:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(_request(path))
        return _reply(connection)[:2]


def _request(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: keep-alive\r\n\r\n".encode()


def _reply(connection: socket.socket) -> tuple[int, bytes, bool]:
    """Return a reply's status and body, and whether the connection may be used again."""
    received = b""
    while b"\r\n\r\n" not in received:
        if not (more := connection.recv(1 << 16)):
            raise ConnectionResetError("the server closed the connection")
        received += more
    head, _, body = received.partition(b"\r\n\r\n")
    head = head.lower() + b"\r"
    length = int(head.partition(b"content-length:")[2].partition(b"\r")[0])
    if len(body) < length:
        body += connection.recv(length - len(body), socket.MSG_WAITALL)
    # osrm-routed counts down the requests that a connection has left.
    return int(head[9:12]), body, not (b"connection: close" in head or b"max=1\r" in head)


def load(
    server: Server,
    paths: Sequence[str],
    connections: int,
    seconds: float,
    check: Callable[[str, int, bytes], None],
) -> Load:
    """Ask for the paths in turn, from the other cores, and hand each reply to `check`."""
    require(ALL_CORES and len(ALL_CORES) > 1, "it needs two cores, and a system that can pin to one")
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, ALL_CORES - pinned)
    try:
        start_s = time.perf_counter()
        cpu_before_s = server.cpu_s()
        count = _keep_busy(server.port, itertools.cycle(paths), connections, start_s + seconds, check)
        return Load(count / (time.perf_counter() - start_s), (server.cpu_s() - cpu_before_s) / count)
    finally:
        os.sched_setaffinity(0, pinned)


def _keep_busy(
    port: int,
    paths: Iterator[str],
    connections: int,
    until_s: float,
    check: Callable[[str, int, bytes], None],
) -> int:
    """Return how many replies came. Plain sockets leave the most of the cores to the server."""
    asked: dict[socket.socket, str] = {}
    count = 0
    with selectors.DefaultSelector() as selector:

        def ask(connection: socket.socket | None) -> None:
            if connection is None:
                connection = socket.create_connection(("127.0.0.1", port))
                selector.register(connection, selectors.EVENT_READ, connection)
            asked[connection] = next(paths)
            connection.sendall(_request(asked[connection]))

        for _ in range(connections):
            ask(None)
        while asked:
            for key, _ in selector.select():
                connection = key.data
                is_running = time.perf_counter() < until_s
                status, body, is_open = _reply(connection)
                check(asked.pop(connection), status, body)
                count += 1
                if not (is_open and is_running):
                    selector.unregister(connection)
                    connection.close()
                if is_running:
                    ask(connection if is_open else None)
    return count

"""Servers on loopback, and clients that keep them busy."""

import asyncio
import itertools
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ALL_CORES, require

START_S = 120


class Server(NamedTuple):
    port: int
    pid: int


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
    return asyncio.run(_Connection(port).get(path, "close"))


class _Connection:
    def __init__(self, port: int) -> None:
        self.port, self.writer = port, None

    async def get(self, path: str, then: str = "keep-alive") -> tuple[int, bytes]:
        if self.writer is None:
            self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writer.write(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: {then}\r\n\r\n".encode())
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        body = await self.reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        # osrm-routed counts down the requests that a connection has left.
        if then == "close" or b"connection: close" in head or b"max=1\r" in head:
            self.close()
        return int(head.split()[1]), body

    def close(self) -> None:
        if self.writer is not None:
            self.writer.close()
        self.writer = None


def requests_per_second(
    port: int,
    paths: Sequence[str],
    connections: int,
    seconds: float,
    check: Callable[[str, int, bytes], None],
) -> float:
    """Ask for the paths in turn, from the other cores, and hand each reply to `check`."""
    upcoming, start = itertools.cycle(paths), time.perf_counter()

    async def client() -> int:
        connection, count = _Connection(port), 0
        while time.perf_counter() < start + seconds:
            path, count = next(upcoming), count + 1
            check(path, *await connection.get(path))
        connection.close()
        return count

    async def clients() -> list[int]:
        return await asyncio.gather(*(client() for _ in range(connections)))

    require(ALL_CORES and len(ALL_CORES) > 1, "it needs two cores, and a system that can pin to one")
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, ALL_CORES - pinned)
    try:
        return sum(asyncio.run(clients())) / (time.perf_counter() - start)
    finally:
        os.sched_setaffinity(0, pinned)

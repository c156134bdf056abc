"""What runs on a Dask worker."""

import shutil
import threading
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from router.core.arrays import Array
from router.core.extras import require
from router.engine.engine import Engine
from router.maps.prepared import Prepared
from router.matrix.blocks import Block, encode

distributed = require("distributed", "dask")

_opening = threading.Lock()


class MapPlugin(distributed.WorkerPlugin):  # type: ignore[misc, name-defined]
    """Keeps a job's prepared file in a worker's own folder.

    The workers of a machine hold hard links to one file. So they map the same memory, and the file lasts
    until the last of them lets go.
    """

    def __init__(self) -> None:
        self._folder_name = f"router-{uuid.uuid4().hex}"  # so that no other job's map is taken for this one
        self._engine: Engine | None = None

    def setup(self, worker: Any) -> None:
        self._path = Path(worker.local_directory, self._folder_name, "map.router")
        self._path.parent.mkdir(exist_ok=True)
        self.has_map()

    def teardown(self, worker: Any) -> None:
        self._engine = None
        shutil.rmtree(self._path.parent, ignore_errors=True)

    def has_map(self) -> bool:
        """Tell whether the file is here, having linked to another worker's if there is one."""
        scratch = self._path.parents[2]
        for neighbours in scratch.glob(f"*/{self._folder_name}/{self._path.name}"):
            with suppress(OSError):  # it is linked already, the neighbour has left, or the disk has no links
                self._path.hardlink_to(neighbours)
        return self._path.exists()

    def receive(self, start: int, piece: bytes, total_bytes: int) -> None:
        """Write the next piece of the file, which gets its name only once it is whole."""
        draft = self._path.with_suffix(".part")
        with draft.open("ab" if start else "wb") as file:
            file.write(piece)
        if draft.stat().st_size == total_bytes:
            draft.replace(self._path)

    def engine(self) -> Engine | None:
        """Open the map in the first task, since compiling in `setup` would stop the worker's heartbeat."""
        with _opening:
            if self._engine is None and self.has_map():
                self._engine = Engine(Prepared.read(self._path))
            return self._engine


class LacksMap(NamedTuple):
    """A task's answer on a machine that joined after the map was sent."""

    worker: str


# Dask passes the worker to a function that has an argument named `dask_worker`.
def has_map(plugin: str, dask_worker: Any) -> bool:
    return bool(dask_worker.plugins[plugin].has_map())


def receive(plugin: str, start: int, piece: bytes, total_bytes: int, dask_worker: Any) -> None:
    dask_worker.plugins[plugin].receive(start, piece, total_bytes)


def encode_on_worker(plugin: str, row: int, column: int, sources: Array, targets: Array) -> bytes | LacksMap:
    worker = distributed.get_worker()
    if (engine := worker.plugins[plugin].engine()) is None:
        return LacksMap(worker.address)
    block = Block(slice(row, row + len(sources)), slice(column, column + len(targets)))
    # Arrays may arrive read-only or unaligned, for which the kernels would be compiled anew.
    return bytes(encode(engine, block, sources.copy(), targets.copy(), 1))

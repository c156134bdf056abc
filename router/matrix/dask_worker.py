"""What runs on a Dask worker."""

import shutil
import tempfile
import threading
from pathlib import Path
from typing import Any

from router.core.arrays import Array
from router.core.extras import require
from router.engine.engine import Engine
from router.maps.prepared import Prepared
from router.matrix.blocks import Block, encode

distributed = require("distributed", "dask")

_opening = threading.Lock()


class MapPlugin(distributed.WorkerPlugin):  # type: ignore[misc, name-defined]
    """Carries a prepared file to a worker's own disk."""

    def __init__(self, contents: bytes) -> None:
        self._contents = contents
        self._engine: Engine | None = None

    def setup(self, worker: Any) -> None:
        self._path = Path(tempfile.mkdtemp(prefix="router-", dir=worker.local_directory)) / "map.router"
        self._path.write_bytes(self._contents)
        self._contents = b""

    def teardown(self, worker: Any) -> None:
        self._engine = None
        shutil.rmtree(self._path.parent, ignore_errors=True)

    def engine(self) -> Engine:
        """Open the map in the first task, since compiling in `setup` would stop the worker's heartbeat."""
        with _opening:
            if self._engine is None:
                self._engine = Engine(Prepared.read(self._path))
            return self._engine


def encode_on_worker(plugin: str, row: int, column: int, sources: Array, targets: Array) -> bytes:
    engine = distributed.get_worker().plugins[plugin].engine()
    block = Block(slice(row, row + len(sources)), slice(column, column + len(targets)))
    # Arrays may arrive read-only or unaligned, for which the kernels would be compiled anew.
    return bytes(encode(engine, block, sources.copy(), targets.copy(), 1))

"""Handing a matrix's blocks to a Dask cluster, and storing what comes back."""

import shutil
import tempfile
import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from router.core.arrays import Array
from router.core.errors import InputError, RouterError, require
from router.core.progress import Progress, announce
from router.engine.engine import Engine
from router.features.matrix.folder import Block, encode, store
from router.maps.prepared import Prepared

distributed = require("distributed", "dask")

# What runs on a Dask worker.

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


# What runs in the user's own process.

BLOCKS_PER_THREAD = 2  # one under way and one waiting; more would pile up results if the disk is slow
PIECE_BYTES = 16_000_000
SENDING_ATTEMPTS = 3
SILENT_WAIT_S = 1


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """Yield the user's client, which stays open, or one of our own for an address."""
    if isinstance(client, distributed.Client):
        yield client
        return
    if not isinstance(client, str) or not client.strip():
        raise InputError(f"client must be a Dask Client or a scheduler's address, not {client!r:.60}.")
    # Dask keeps trying for half a minute, in case the scheduler is still starting.
    notice = threading.Timer(SILENT_WAIT_S, announce, [f"Waiting for a Dask scheduler at {client}."])
    notice.start()
    try:
        own = distributed.Client(client, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {client}: {error}. Check the address, and that it is running."
        ) from error
    finally:
        notice.cancel()
    with own:
        yield own


def _require_connection(client: Any) -> None:
    """Fail now, as a call would first wait for Dask to give up reconnecting."""
    if client.status != "running":
        raise ConnectionError(f"The client is {client.status}.")


def write_blocks(
    client: Any, job: str, engine: Engine, folder: Path, blocks: list[Block], sources: Array, targets: Array
) -> Generator[None, None, None]:
    """Yield after each block is stored. Only this process writes, so workers need no shared disk."""
    plugin = f"router-map-{job}"
    waiting = deque(blocks)
    pending: dict[Any, Block] = {}
    finished = distributed.as_completed(loop=client.loop)

    def top_up() -> None:
        _require_connection(client)
        room = BLOCKS_PER_THREAD * max(sum(client.nthreads().values()), 1)
        while waiting and len(pending) < room:
            block = waiting.popleft()
            stops = sources[block.rows], targets[block.columns]
            future = client.submit(
                encode_on_worker, plugin, block.rows.start, block.columns.start, *stops, pure=False
            )
            pending[future] = block
            finished.add(future)

    is_lost = False
    try:
        with tempfile.TemporaryDirectory(prefix="router-") as scratch:
            map_file = Path(scratch) / "map.router"
            engine.prepared.write(map_file)
            # The scheduler keeps a plugin, and gives it to each worker that is there or joins later.
            _retry(client, partial(client.register_plugin, MapPlugin(), name=plugin))
            for worker in client.nthreads():
                _retry(client, partial(_send_map, client, plugin, map_file, worker))
            top_up()
            if not client.nthreads():
                announce("Waiting for a worker to join the Dask cluster.")
            for future in finished:
                # While the future is held, Dask redoes a block whose worker was lost.
                result = future.result()
                block = pending.pop(future)
                future.release()
                if isinstance(result, LacksMap):
                    _retry(client, partial(_send_map, client, plugin, map_file, result.worker))
                    waiting.appendleft(block)
                else:
                    store(folder, block, result)
                    yield
                top_up()
    except Exception as error:
        advice = f"The blocks in {folder} are kept; run again to go on."
        # A client that has lost its scheduler fails in many ways, some of them before its status changes.
        is_lost = client.status != "running" or isinstance(error, distributed.comm.CommClosedError)
        if is_lost:
            raise RouterError(f"The connection to the Dask scheduler was lost. {advice}") from error
        if isinstance(error, distributed.KilledWorker | CancelledError | OSError):
            raise RouterError(f"The Dask cluster failed: {error} {advice}") from error
        raise
    finally:
        if client.status == "running" and not is_lost:
            with suppress(OSError, ValueError):  # the cluster may be gone, or never have had the map
                client.cancel(list(pending))
                client.unregister_worker_plugin(plugin)


def _send_map(client: Any, plugin: str, map_file: Path, worker: str) -> None:
    """Send the map to a worker whose machine lacks it, in pieces, so that no process holds it whole."""
    if worker not in client.nthreads() or client.run(has_map, plugin, workers=[worker])[worker]:
        return
    total_bytes = map_file.stat().st_size
    starts = range(0, total_bytes, PIECE_BYTES)
    with map_file.open("rb") as file, Progress("Sending the map", len(starts)) as progress:
        for start in starts:
            client.run(receive, plugin, start, file.read(PIECE_BYTES), total_bytes, workers=[worker])
            progress.advance()


def _retry(client: Any, call: Callable[[], object]) -> None:
    """Repeat a call that fails because a worker is lost on the way, which must not end the job."""
    for _ in range(SENDING_ATTEMPTS - 1):
        _require_connection(client)
        with suppress(OSError):
            call()
            return
    call()

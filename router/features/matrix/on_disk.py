"""Writing a matrix of any size to a folder, block by block."""

import json
import platform
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from router.core.arrays import Array
from router.core.errors import require
from router.core.files import PathLike
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.placing import NO_STOP, SnapOptions
from router.features.matrix.folder import Block, Layout, claimed, encode, store
from router.features.matrix.result import StoredMatrix, problems_of
from router.graph.network import Network
from router.storage.store import named_arrays
from router.tables.arguments import as_sequence

FORMAT_VERSION = 1
BLOCKS_AT_ONCE = 4  # further threads share these blocks, so that memory does not grow with the cores
DIGESTED_ROWS = 1 << 18  # at a time, so that no array of a large map is copied whole
# Not the point on the road, whose last digit may vary between machines.
STOP_FIELDS = (
    "lat",
    "lon",
    "edge",
    "junction",
    "along_cm",
    "passed_over",
    "stand_in",
    "direction",
    "off_road_cm",
)


def stream_matrix(
    engine: Engine,
    folder: PathLike,
    origins: Any,
    destinations: Any,
    snap: SnapOptions,
    threads: int,
    client: Any,
) -> StoredMatrix:
    """`client` is None for this machine, else a Dask client or its scheduler's address."""
    require("pyarrow.parquet", "parquet")
    path = Path(folder).expanduser()
    with ExitStack() as held:
        if client is not None:
            from router.features.matrix import cluster as dask_client

            client = held.enter_context(dask_client.connected(client))
        rows = columns = engine.placer.each(as_sequence(origins, "origins"), snap, threads, NO_STOP)
        if destinations is not None and destinations is not origins:
            given = as_sequence(destinations, "destinations")
            columns = engine.placer.each(given, snap, threads, NO_STOP)
        sources = rows.records
        targets = engine.placer.as_arrivals(columns.records, snap)
        layout = Layout.of(len(sources), len(targets))
        blocks = list(layout.blocks())
        manifest = _manifest(engine.network, sources, targets, layout)
        missing = held.enter_context(claimed(path, manifest, blocks))
        if missing:
            engine.hierarchy()  # once, here, rather than on every worker
            if client is None:
                written = _write_here(engine, path, missing, sources, targets, threads)
            else:
                # A resumed job takes the name of the killed one, and so replaces the map that it left.
                job = xxhash.xxh3_64_hexdigest(json.dumps([platform.node(), str(path.resolve())]).encode())
                written = dask_client.write_blocks(client, job, engine, path, missing, sources, targets)
            with closing(written), Progress("Matrix", len(missing)) as progress:
                for _ in written:
                    progress.advance()
    return StoredMatrix(
        folder=path,
        problems=problems_of(rows, columns),
        blocks=len(blocks),
        blocks_kept=len(blocks) - len(missing),
        notes=engine.network.notes,
    )


def _write_here(
    engine: Engine, folder: Path, blocks: list[Block], sources: Array, targets: Array, threads: int
) -> Generator[None, None, None]:
    at_once = min(threads, BLOCKS_AT_ONCE, len(blocks))

    def write(block: Block) -> None:
        stops = sources[block.rows], targets[block.columns]
        store(folder, block, encode(engine, block, *stops, threads // at_once))

    yield from in_threads(write, blocks, at_once)


def _manifest(network: Network, sources: Array, targets: Array, layout: Layout) -> dict[str, Any]:
    """The map counts by its content: its file's name, landmarks and hierarchy change no cost."""
    return {
        "format": FORMAT_VERSION,
        "map": _digest(_arrays_of(network)),
        "origins": _digest(sources[field] for field in STOP_FIELDS),
        "destinations": _digest(targets[field] for field in STOP_FIELDS),
        "layout": layout._asdict(),
    }


def _arrays_of(network: Network) -> Iterator[Array]:
    for array in named_arrays(network.sections()).values():
        if array.dtype.names:  # field by field, since the padding in a record may hold anything
            yield from (array[field] for field in array.dtype.names)
        else:
            yield array


def _digest(arrays: Iterable[Array]) -> str:
    digest = xxhash.xxh3_128()
    for array in arrays:
        digest.update(str(array.shape).encode())
        for start in range(0, len(array), DIGESTED_ROWS):
            rows = np.ascontiguousarray(array[start : start + DIGESTED_ROWS])
            digest.update(rows.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()

"""Writing a matrix of any size to a folder, block by block."""

import json
import platform
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from router.core.arrays import Array
from router.core.errors import require
from router.core.files import PathLike, refuse_overwriting
from router.core.notes import Note
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.features.matrix.folder import STOP_LISTS, Block, Layout, claimed, encode, store
from router.features.matrix.result import place_both, read_both
from router.features.stop_list import Problem, StopList
from router.graph.network import Network
from router.output.table import Table
from router.output.writers import write_table
from router.storage.store import named_arrays

FORMAT_VERSION = 1
BLOCKS_AT_ONCE = 4  # further threads share these blocks, so that memory does not grow with the cores
DIGESTED_ROWS = 1 << 18  # at a time, so that no array of a large map is copied whole
# What identifies a stop. Its point on the road is left out, since the last digit may vary between machines.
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


@dataclass(frozen=True, eq=False)
class StoredMatrix:
    """A folder of Parquet files with a row for each cell: origin, destination, duration_s and distance_m.

    The first two are positions among the given stops. The others are inf and NaN as in a `Matrix`. If the
    stops came as tables, `_origins.csv` and `_destinations.csv` match the positions to your rows.

    Attributes:
        folder: Where the files are. `pandas.read_parquet` reads it whole.
        problems: The stops that could not be placed, with the reasons.
        blocks: How many files it has.
        blocks_kept: How many of those an earlier run had written.
        notes: The changes of a scenario.
    """

    folder: Path
    problems: list[Problem]
    blocks: int
    blocks_kept: int
    notes: list[Note]
    _lists: tuple[StopList, StopList]

    def __repr__(self) -> str:
        return f"<StoredMatrix in {self.folder}: {self.blocks:,} blocks, {len(self.problems):,} problems>"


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
    starts, ends = read_both(origins, destinations)
    for name in STOP_LISTS:
        refuse_overwriting(path / name, (starts.file, ends.file))
    with ExitStack() as held:
        if client is not None:
            from router.features.matrix import cluster

            client = held.enter_context(cluster.connected(client))
        lists = place_both(engine, starts, ends, snap, threads)
        sources = lists[0].stops.records
        targets = engine.placer.as_arrivals(lists[1].stops.records, snap)
        layout = Layout.of(len(sources), len(targets))
        blocks = list(layout.blocks())
        manifest = _manifest(engine.network, sources, targets, layout)
        missing = held.enter_context(claimed(path, manifest, blocks))
        for stops, name in zip(lists, STOP_LISTS, strict=True):
            if stops.given.sheet:
                write_table(_listing(stops), path / name)
        if missing:
            engine.hierarchy()  # once, here, rather than on every worker
            if client is None:
                written = _write_here(engine, path, missing, sources, targets, threads)
            else:
                # A resumed job takes the name of the killed one, and so replaces the map that it left.
                job = xxhash.xxh3_64_hexdigest(json.dumps([platform.node(), str(path.resolve())]).encode())
                written = cluster.write_blocks(client, job, engine, path, missing, sources, targets)
            with closing(written), Progress("Matrix", len(missing)) as progress:
                for _ in written:
                    progress.advance()
    return StoredMatrix(
        folder=path,
        problems=lists[0].problems + lists[1].problems,
        blocks=len(blocks),
        blocks_kept=len(blocks) - len(missing),
        notes=engine.network.notes,
        _lists=lists,
    )


def _listing(stops: StopList) -> Table:
    """Return the user's rows, each after the position by which the blocks know it."""
    labels, notes = stops.labels_and_notes()
    table = Table({stops.role: np.arange(len(labels))}).with_user_columns(stops.given.sheet, first=False)
    table = table.with_columns({"found": labels, "note": notes, "problem": stops.reasons()})
    return table.with_scenario(stops.stops.network.info.scenario.changes)


def _write_here(
    engine: Engine, folder: Path, blocks: list[Block], sources: Array, targets: Array, threads: int
) -> Generator[None, None, None]:
    at_once = min(threads, BLOCKS_AT_ONCE, len(blocks))

    def write(block: Block) -> None:
        stops = sources[block.rows], targets[block.columns]
        store(folder, block, encode(engine, block, *stops, threads // at_once))

    yield from in_threads(write, blocks, at_once)


def _manifest(network: Network, sources: Array, targets: Array, layout: Layout) -> dict[str, Any]:
    """Return what identifies a job. The map's name, landmarks and hierarchy change no cell."""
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

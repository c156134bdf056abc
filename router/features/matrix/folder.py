"""A stored matrix's files: how it is cut into blocks, and how a job holds its folder."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from router.core.arrays import Array
from router.core.errors import InputError, require
from router.core.files import replacing
from router.core.progress import progress_after
from router.engine.engine import Engine
from router.output.geojson import CREDIT

CELLS_PER_BLOCK = 2_000_000
LONGEST_SIDE = 25_000  # a block's stops travel with its task, and their seeds take memory too
COLUMNS = ("origin", "destination", "duration_s", "distance_m")


class Block(NamedTuple):
    rows: slice
    columns: slice

    @property
    def name(self) -> str:
        return f"part-{self.rows.start:010}-{self.columns.start:010}.parquet"

    @property
    def cells(self) -> int:
        return int((self.rows.stop - self.rows.start) * (self.columns.stop - self.columns.start))


class Layout(NamedTuple):
    """How a matrix is cut into blocks. Only its shape decides, so a job can resume on any machine."""

    origins: int
    destinations: int
    block_rows: int
    block_columns: int

    @classmethod
    def of(cls, origins: int, destinations: int) -> "Layout":
        columns = math.ceil(destinations / math.ceil(destinations / LONGEST_SIDE)) if destinations else 1
        return cls(origins, destinations, min(max(CELLS_PER_BLOCK // columns, 1), LONGEST_SIDE), columns)

    def blocks(self) -> Iterator[Block]:
        """An empty matrix has one block, so that its folder can be read like any other."""
        for row in range(0, max(self.origins, 1), self.block_rows):
            for column in range(0, max(self.destinations, 1), self.block_columns):
                yield Block(
                    slice(row, min(row + self.block_rows, self.origins)),
                    slice(column, min(column + self.block_columns, self.destinations)),
                )


def encode(engine: Engine, block: Block, sources: Array, targets: Array, threads: int) -> Any:
    """Return a buffer with the Parquet file of a block, given the block's own stops."""
    arrow = require("pyarrow", "parquet")
    parquet = require("pyarrow.parquet", "parquet")
    with progress_after(math.inf):
        tables = engine.table(sources, targets, threads) if block.cells else (np.empty(0), np.empty(0))
    origins, destinations = (np.arange(side.start, side.stop, dtype=np.int32) for side in block)
    positions = np.repeat(origins, len(destinations)), np.tile(destinations, len(origins))
    sink = arrow.BufferOutputStream()
    parquet.write_table(
        arrow.table(
            [*positions, *(table.ravel() for table in tables)],
            names=COLUMNS,
            metadata={"attribution": CREDIT},
        ),
        sink,
        # Positions shrink to next to nothing as differences. A dictionary of the measures only costs time.
        use_dictionary=False,
        column_encoding=dict.fromkeys(COLUMNS[:2], "DELTA_BINARY_PACKED"),
        write_statistics=COLUMNS[:2],
        compression="snappy",
    )
    return sink.getvalue()


# The folder's other files. Parquet readers pass over names that begin with "_" or ".".
MANIFEST = "_manifest.json"
LOCK = "_lock"
SUCCESS = "_SUCCESS"
STOP_LISTS = ("_origins.csv", "_destinations.csv")
_DRAFT = re.compile(
    r"\.(part-\d+-\d+\.parquet|_manifest\.json|_(origins|destinations)\.csv)\.[0-9a-f]+\.part"
)
_HARMLESS = {LOCK, ".DS_Store"}


@contextmanager
def claimed(folder: Path, manifest: dict[str, Any], blocks: list[Block]) -> Iterator[list[Block]]:
    """Hold the folder for one job and yield the blocks that it lacks. Mark it finished once they are in."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _check(folder, manifest, blocks)  # first, so that a refused folder is left as it was
            held.enter_context(FileLock(folder / LOCK, timeout=0))
            _check(folder, manifest, blocks)
            for path in folder.iterdir():
                if _DRAFT.fullmatch(path.name):
                    path.unlink()
            if not (folder / MANIFEST).exists():
                with replacing(folder / MANIFEST) as draft:
                    draft.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
            missing = [block for block in blocks if not _is_whole(folder, block)]
            if missing:
                (folder / SUCCESS).unlink(missing_ok=True)
        except Timeout:
            raise InputError(f"Another run is writing to {folder}. Wait for it, or stop it.") from None
        except OSError as error:
            raise InputError(
                f"Cannot use {folder} as a folder: {error.strerror or error}. Choose another place."
            ) from error
        yield missing
        if not (folder / SUCCESS).exists():
            (folder / SUCCESS).touch()


def store(folder: Path, block: Block, parquet: Any) -> None:
    with replacing(folder / block.name) as draft:
        draft.write_bytes(parquet)


def _check(folder: Path, manifest: dict[str, Any], blocks: list[Block]) -> None:
    names = {path.name for path in folder.iterdir() if not _DRAFT.fullmatch(path.name)} - _HARMLESS
    if MANIFEST in names:
        try:
            found = dict(json.loads((folder / MANIFEST).read_bytes()))
        except (ValueError, TypeError):
            found = {}
        if differing := [key for key in manifest if found.get(key) != manifest[key]]:
            raise InputError(
                f"{folder} holds another matrix, which differs in its {', '.join(differing)}. "
                "Choose a new folder, or delete this one."
            )
        names -= {MANIFEST, SUCCESS, *STOP_LISTS, *(block.name for block in blocks)}
    if names:
        raise InputError(
            f"{folder} holds files that are no part of this matrix, such as {min(names)!r}. "
            "Choose a new folder, or move them."
        )


def _is_whole(folder: Path, block: Block) -> bool:
    """Writes are atomic, but an interrupted copy of the folder may have cut a file short."""
    parquet = require("pyarrow.parquet", "parquet")
    try:
        with (folder / block.name).open("rb") as file:
            return bool(parquet.read_metadata(file).num_rows == block.cells)
    except (OSError, ValueError):
        return False

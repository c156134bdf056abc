"""The folder of a stored matrix: whose it is, and which blocks it has."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from router.core.errors import InputError
from router.core.extras import require
from router.core.files import replacing
from router.matrix.blocks import Block
from router.matrix.result import STOP_LISTS

# Parquet readers pass over names that begin with "_" or ".".
MANIFEST, LOCK, SUCCESS = "_manifest.json", "_lock", "_SUCCESS"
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

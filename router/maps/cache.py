"""Listing and clearing the cache. This module loads no numba, so that `router cache` starts at once."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from router.core.errors import InputError
from router.core.files import STAMPS, remove_file

# The names of our entries, by subfolder. No other file is touched, since a user may choose a folder that
# holds other things too.
ENTRY_NAMES = {
    "maps": r"[\w-]+-[0-9a-f]{32}\.router",
    "downloads": r"[0-9a-f]{32}",
    "elevation": r"[NS][0-9]{2}[EW][0-9]{3}\.hgt\.gz",
    "geocoder": r"[0-9a-f]{32}\.json",
    "kernels": r"[0-9a-f]{16}",
}


class CacheEntry(NamedTuple):
    kind: str
    path: Path
    size_bytes: int

    def remove(self) -> None:
        try:
            if self.path.is_dir() and not self.path.is_symlink():
                shutil.rmtree(self.path)
            else:
                remove_file(self.path)
        except OSError as error:
            raise InputError(f"Cannot remove {self.path}: {error.strerror}.") from error


def entries(folder: Path, kinds: list[str]) -> Iterator[CacheEntry]:
    """Yield the cache's entries of these kinds, or of all kinds if none is named."""
    if unknown := set(kinds) - ENTRY_NAMES.keys():
        raise InputError(f"The cache has no {min(unknown)!r}. Choose from: {', '.join(ENTRY_NAMES)}.")
    for kind in kinds or ENTRY_NAMES:
        for path in sorted((folder / kind).glob("*")):
            if re.fullmatch(ENTRY_NAMES[kind], path.name):
                yield CacheEntry(
                    kind,
                    path,
                    sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()),
                )


def forget_files(folder: Path) -> None:
    """Remove the cache's records of which files have been read and checked."""
    for path in (folder / STAMPS).glob("*.json"):
        if re.fullmatch("[0-9a-f]{32}", path.stem):
            CacheEntry(STAMPS, path, 0).remove()

"""Refusing at once a file that this machine plainly has no room to prepare.

The rates are well below those that were measured, so that no file is refused which might have fitted.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from router.build.osm.formats import UNPACKERS, blaming
from router.build.osm.pbf import is_pbf
from router.core.errors import MapFileError

# Bytes that are needed for each byte of PBF.
LEAST_MEMORY = 0.5
LEAST_DISK = 2.0
LEAST_DISK_FOR_AREA = 1.0  # every node's position is kept, wherever it lies
# At most so many bytes of other formats hold what one byte of PBF does.
PACKED_TEXT_BYTES = 3
TEXT_BYTES = 30
ALWAYS_FITS_BYTES = 20_000_000
CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def refuse_if_too_large(paths: Sequence[Path], is_cut: bool) -> None:
    """Raise MapFileError if memory or disk will not do. `is_cut` says that only an area is wanted."""
    size = sum(map(_pbf_bytes, paths))
    if size <= ALWAYS_FITS_BYTES:
        return
    names = " and ".join(path.name for path in paths)
    if not is_cut and (needed := LEAST_MEMORY * size) > (memory := memory_limit_bytes()):
        raise MapFileError(
            f"Preparing {names} needs over {_in_words(needed)} of memory, and this process may use "
            f"{_in_words(memory)}. Cut out the area that you need with within= (--within), or download "
            "a smaller extract. A map that was prepared on a larger machine also opens here."
        )
    folder = tempfile.gettempdir()
    needed = (LEAST_DISK_FOR_AREA if is_cut else LEAST_DISK) * size
    if needed > (free := shutil.disk_usage(folder).free):
        raise MapFileError(
            f"Preparing {names} needs over {_in_words(needed)} of temporary files, and {folder} has "
            f"{_in_words(free)} free. Set TMPDIR to a folder with more room, or download a smaller extract."
        )


def memory_limit_bytes() -> int:
    """Return the machine's memory with its swap, or the limit of this process's container if that is less."""
    import psutil

    return int(min([psutil.virtual_memory().total + psutil.swap_memory().total, *_cgroup_limits()]))


def _cgroup_limits() -> Iterator[int]:
    """Yield the memory limit of this process's control group on Linux, and of each group above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):  # version 2 names no controller
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # a group with no limit says "max"
                    yield int((CGROUPS / controllers / folder / name).read_text())


def _pbf_bytes(path: Path) -> float:
    """Return about the least size that this file's data would have as PBF."""
    with blaming(path), path.open("rb") as file:
        head, size = file.peek(), path.stat().st_size
    return size if is_pbf(head) else size / (PACKED_TEXT_BYTES if head[:2] in UNPACKERS else TEXT_BYTES)


def _in_words(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"

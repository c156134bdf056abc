"""Large scratch arrays that hold as little memory as they can.

A `Column` lies in a temporary file, so the system can take its memory back when it needs to. The file has no
name, so it disappears with the last array that maps it, however the process ends. An `untouched` array takes
memory only where it has been written.
"""

import ctypes
import math
import mmap
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from router.core.arrays import Array
from router.core.errors import MapFileError

SMALL_BYTES = 1 << 18  # a column stays in memory up to this size
BLOCK_ROWS = 1 << 16


class Column:
    """An array that is written piece by piece. Its rows are single values, or have the given shape."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._dtype = np.dtype(dtype)
        self._row_shape = row_shape
        self._file = tempfile.SpooledTemporaryFile(SMALL_BYTES)  # noqa: SIM115
        self._row_count = 0

    def __len__(self) -> int:
        return self._row_count

    def __del__(self) -> None:
        with suppress(OSError):  # closing tries again to write what a full disk has refused
            self._file.close()

    def append(self, rows: ArrayLike) -> None:
        """Add rows at the end. Raises MapFileError if the disk is full."""
        rows = np.ascontiguousarray(rows, self._dtype)
        with _needing_room():
            self._file.write(rows.reshape(-1).view(np.uint8).data)
            self._file.flush()
        self._row_count += len(rows)

    def finish(self) -> Array:
        """Return all the rows as a writable array. Nothing can be added afterwards."""
        with self._file as file:
            size = file.tell()
            file.seek(0)
            data = mmap.mmap(file.fileno(), size) if size > SMALL_BYTES else bytearray(file.read())
        return np.frombuffer(data, self._dtype).reshape(-1, *self._row_shape)


def spilled(array: Array) -> Array:
    """Return a copy of an array that lies in a temporary file, unless it is small."""
    column = Column(array.dtype, *array.shape[1:])
    for block in blocks(len(array)):
        column.append(array[block])
    return column.finish()


def blocks(count: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    """Yield slices that together cover so many rows. There is always one, even for no rows."""
    for start in range(0, max(count, 1), size):
        yield slice(start, min(start + size, count))


@contextmanager
def _needing_room() -> Iterator[None]:
    """Turn a failure to write a temporary file into an error that says what to do."""
    try:
        yield
    except OSError as error:
        raise MapFileError(
            f"Preparing a map needs temporary files, and {tempfile.gettempdir()} has no room for them "
            f"({error.strerror}). Free some space there, or set TMPDIR to another folder."
        ) from error


def untouched(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that take no memory until they are written, and then only a small page at a time.

    np.zeros asks for huge pages for a large array, so the first write to each clears two megabytes.
    """
    count = math.prod(shape)
    size = max(count * np.dtype(dtype).itemsize, 1)
    # The pages are private, so that a forked child gets its own. Windows would charge twice for those.
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY if hasattr(os, "fork") else mmap.ACCESS_WRITE)
    if hasattr(mmap, "MADV_NOHUGEPAGE"):
        with suppress(OSError):  # a system that has no huge pages refuses the advice
            pages.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(pages, dtype, count).reshape(shape)


def give_back_memory() -> None:
    """Return freed memory to the system.

    Glibc keeps the memory that small arrays have freed, and a large array cannot use it.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

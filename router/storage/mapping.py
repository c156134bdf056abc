"""Mapping a file into memory, and copying its arrays at the cost of only the pages that change."""

import ctypes
import mmap
import os
import sys
import weakref
from pathlib import Path

import numpy as np

from router.core.arrays import Array
from router.core.errors import MapFileError


class MappedFile:
    """A file whose bytes are mapped as `content`. The mapping is private, so changes never reach the file."""

    def __init__(self, descriptor: int, path: Path) -> None:
        self._descriptor = os.dup(descriptor)
        self._path = path
        weakref.finalize(self, os.close, self._descriptor)
        self._as_mapped = self._state()
        self.content = self._map(0, self._as_mapped[0])

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle as None. A pickled map carries copies of its arrays, so it needs no file."""
        return type(None), ()

    def require_unchanged(self) -> None:
        """Refuse to go on if the file has been written over, which changes the arrays under the kernels.

        A file that is replaced or deleted does no harm: the old one lives on while it is mapped.
        """
        if self._state() != self._as_mapped:
            raise MapFileError(f"{self._path} was written over while it was open. Open it again.")

    def copy_of(self, array: Array) -> Array:
        """Return a copy of an array. If it lies in this file, the copy takes memory only where it is changed.

        That copy is mapped from the file again, so it would lack any change made to the original in place.
        """
        start = array.ctypes.data - self.content.ctypes.data
        if not (array.size and 0 <= start < len(self.content)):
            return array.copy()
        return self._map(start, array.nbytes).view(array.dtype)

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def _map(self, start: int, size: int) -> Array:
        """Map these bytes and no more, since Windows counts all of a private mapping as memory in use."""
        lead = start % mmap.ALLOCATIONGRANULARITY  # a mapping can begin only at a multiple of that
        try:
            return _private_pages(self._descriptor, start - lead, lead + size)[lead:]
        except OSError as error:
            raise MapFileError(
                f"Cannot map {self._path} into memory: {error.strerror}. Keep fewer maps and scenarios open."
            ) from error


if sys.platform == "win32":

    def _private_pages(descriptor: int, start: int, size: int) -> Array:
        return np.frombuffer(mmap.mmap(descriptor, size, access=mmap.ACCESS_COPY, offset=start), np.uint8)

else:
    # Each of Python's mappings keeps a file descriptor, of which a process may have as few as 256. The
    # system's own need none. From Python 3.13 on, mmap.mmap(trackfd=False) does the same.
    _LIBC = ctypes.CDLL(None, use_errno=True)
    _LIBC.mmap.argtypes = ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long
    _LIBC.mmap.restype = ctypes.c_void_p
    _LIBC.munmap.argtypes = ctypes.c_void_p, ctypes.c_size_t
    _FAILED = ctypes.c_void_p(-1).value
    # Without this flag, Linux refuses a file that is larger than the machine's memory.
    _NO_RESERVE = 0x4000 if sys.platform == "linux" else 0

    def _private_pages(descriptor: int, start: int, size: int) -> Array:
        protection = mmap.PROT_READ | mmap.PROT_WRITE
        address = _LIBC.mmap(None, size, protection, mmap.MAP_PRIVATE | _NO_RESERVE, descriptor, start)
        if address == _FAILED:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        pages = (ctypes.c_uint8 * size).from_address(address)
        # At exit, other threads may still be reading the pages.
        weakref.finalize(pages, _LIBC.munmap, address, size).atexit = False
        return np.ctypeslib.as_array(pages)

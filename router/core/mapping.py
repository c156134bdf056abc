"""Files that are mapped into memory, so that they open at once and processes share one copy."""

import mmap
import os
import sys
import weakref
from pathlib import Path

import numpy as np

from router.core.arrays import Array
from router.core.errors import MapFileError

_NO_RESERVE = 0x4000  # Linux's flag; without it, a file larger than the machine's memory is refused


class MappedFile:
    """A file's `content`. The mapping is private: nothing that is done to the arrays reaches the file."""

    def __init__(self, descriptor: int, path: Path) -> None:
        self._descriptor, self._path = os.dup(descriptor), path
        weakref.finalize(self, os.close, self._descriptor)
        self._as_mapped = self._state()
        self.content = self._map()

    def __reduce__(self) -> tuple[object, ...]:
        """A pickled map takes its arrays along, and has no file."""
        return type(None), ()

    def require_unchanged(self) -> None:
        """Refuse to go on if the file has been written over, which changes the arrays under the kernels.

        A file that is replaced or deleted does no harm: the old one lives on while it is mapped.
        """
        if self._state() != self._as_mapped:
            raise MapFileError(f"{self._path} was written over while it was open. Open it again.")

    def copy_of(self, array: Array) -> Array:
        """Return a copy that, if the array lies in this file, takes memory only where it is changed.

        It is a copy of the file's bytes, so an array that is to be copied must never be changed in place.
        """
        start = array.ctypes.data - self.content.ctypes.data
        if not 0 <= start < len(self.content):
            return array.copy()
        return self._map()[start : start + array.nbytes].view(array.dtype)

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def _map(self) -> Array:
        if sys.platform == "linux":
            mapped = mmap.mmap(self._descriptor, self._as_mapped[0], mmap.MAP_PRIVATE | _NO_RESERVE)
        else:
            mapped = mmap.mmap(self._descriptor, self._as_mapped[0], access=mmap.ACCESS_COPY)
        return np.frombuffer(mapped, np.uint8)

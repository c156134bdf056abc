"""Scratch arrays that take memory and time only where they are used."""

import ctypes
import math
import mmap
import sys
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from router.core.arrays import Array


def untouched(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that begin on a page, and whose pages the system supplies when they are first written.

    NumPy's own large arrays ask for huge pages, so that the first write to each clears two megabytes.
    """
    count = math.prod(shape)
    size = max(count * np.dtype(dtype).itemsize, 1)
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # private, so a forked child gets its own
    if hasattr(mmap, "MADV_NOHUGEPAGE"):
        with suppress(OSError):  # a system that has no huge pages refuses the advice
            pages.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(pages, dtype, count).reshape(shape)


def give_back_memory() -> None:
    """Return freed memory to the system. Glibc keeps that of small arrays, and no large one can use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

"""Small tools for the flat arrays that everything is stored in."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array; kernels read its fields as attributes

CACHE_LINE = 64


def offsets(counts: ArrayLike) -> Array:
    """Return `first`, such that group i of the given sizes lies at first[i]:first[i + 1]."""
    first = np.concatenate(([0], counts), axis=None, dtype=np.int64, casting="unsafe")
    return first.cumsum(out=first)


def ranges(starts: Array, counts: Array) -> Array:
    """Return the concatenation of range(start, start + count) for each pair."""
    counts = counts.astype(np.int64)
    first = offsets(counts)
    indices: Array = np.repeat(starts.astype(np.int64) - first[:-1], counts) + np.arange(first[-1])
    return indices


def records(dtype: np.dtype[Any], size: int, **columns: ArrayLike) -> Array:
    """Return a structured array with the given columns, and zero in the others."""
    table = np.zeros(size, dtype)
    for name, column in columns.items():
        table[name] = column
    return table


def zigzag(numbers: Array) -> Array:
    """Store 0, -1, 1, -2 as 0, 1, 2, 3, so that a small number has no high bits, whatever its sign."""
    stored: Array = (numbers << 1) ^ (numbers >> 8 * numbers.itemsize - 1)
    return stored


def from_zigzag(stored: Array) -> Array:
    """Undo `zigzag`. Both take and return signed integers."""
    numbers: Array = (stored.view(f"u{stored.itemsize}") >> 1).view(stored.dtype) ^ -(stored & 1)
    return numbers


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an empty array that begins on a cache line, so that its rows span as few lines as possible."""
    size = np.dtype(dtype).itemsize * math.prod(shape)
    room = np.empty(size + CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


class Strings:
    """A list of strings held as UTF-8 bytes with offsets, as a prepared file holds them."""

    def __init__(self, first: Array, utf8: Array) -> None:
        self.first = first
        self.utf8 = utf8
        self._bytes = utf8.data  # Making this view takes longer than decoding a string.

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (self.first, self.utf8)

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Strings":
        encoded = [text.encode(errors="replace") for text in texts]
        # A file's arrays are writable. This one must be too, or numba would compile each kernel twice.
        utf8 = bytearray().join(encoded)
        return cls(offsets([len(text) for text in encoded]), np.frombuffer(utf8, np.uint8))

    def __len__(self) -> int:
        return len(self.first) - 1

    def __getitem__(self, index: int) -> str:
        return str(self._bytes[self.first.item(index) : self.first.item(index + 1)], "utf-8", "replace")

    def take(self, indices: Array) -> list[str]:
        spans = zip(self.first[:-1][indices].tolist(), self.first[1:][indices].tolist(), strict=True)
        return [str(self._bytes[start:end], "utf-8", "replace") for start, end in spans]

    def tolist(self) -> list[str]:
        return self.take(np.arange(len(self)))


class Numbering(dict[str, int]):
    """Gives each new string the next number; 0 is the empty string."""

    def __init__(self) -> None:
        super().__init__({"": 0})

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]

"""Whole numbers that are seldom read, kept compressed."""

import zlib
from typing import Any

import numpy as np

from router.core.arrays import Array, from_zigzag, offsets, zigzag

BLOCK = 256  # numbers; a larger block packs a little better, and takes longer to read one number from


class PackedNumbers:
    """An array of int64 in blocks, each compressed by itself, so that a read unpacks only what it needs.

    A block holds the differences between neighbours, with their bytes sorted by place value.
    """

    def __init__(self, first: Array, data: Array, count: int) -> None:
        self.first = first
        self.data = data
        self._count = count

    @classmethod
    def of(cls, numbers: "Array | PackedNumbers") -> "PackedNumbers":
        if isinstance(numbers, PackedNumbers):
            return numbers
        blocks = []
        for start in range(0, len(numbers), BLOCK):
            steps = np.diff(numbers[start : start + BLOCK], prepend=0).astype("<i8")
            folded = zigzag(steps)
            blocks.append(zlib.compress(folded.view(np.uint8).reshape(-1, 8).T.tobytes(), wbits=-9))
        data = np.frombuffer(b"".join(blocks), np.uint8)
        return cls(offsets([len(block) for block in blocks]), data, len(numbers))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, positions: Any) -> Any:
        """Return the numbers at a position, or at an array of them."""
        blocks, within = np.divmod(positions, BLOCK)
        wanted, which = np.unique(blocks, return_inverse=True)
        unpacked = np.zeros((len(wanted), BLOCK), np.int64)
        for row, block in zip(unpacked, wanted.tolist(), strict=True):
            numbers = self._block(block)
            row[: len(numbers)] = numbers
        return unpacked[which, within]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.concatenate([np.empty(0, np.int64), *map(self._block, range(len(self.first) - 1))])

    def is_whole(self) -> bool:
        """Tell whether every block unpacks to as many numbers as it should."""
        sizes = [min(self._count - start, BLOCK) for start in range(0, self._count, BLOCK)]
        try:
            return [len(self._block(block)) for block in range(len(self.first) - 1)] == sizes
        except (zlib.error, ValueError):
            return False

    def _block(self, block: int) -> Array:
        packed = self.data[self.first[block] : self.first[block + 1]].data
        places = np.frombuffer(zlib.decompressobj(wbits=-9).decompress(packed, 8 * BLOCK), np.uint8)
        return from_zigzag(places.reshape(8, -1).T.copy().view("<i8").ravel()).cumsum()

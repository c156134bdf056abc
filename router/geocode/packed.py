"""Tables and lists of texts in small blocks, each compressed by itself.

A lookup reads a few dozen rows of an index that may hold a country, so it unpacks only their blocks.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Generic, Self, TypeVar

import numpy as np

from router.core.arrays import Array, from_zigzag, offsets, zigzag
from router.storage.store import Reader

BLOCK_ROWS = 128
KEPT_BLOCKS = 512  # of each table, unpacked
MAX_BLOCK_BYTES = 1 << 26  # a damaged block must not unpack without end
TEXT_END = b"\xff"  # UTF-8 never uses this byte

Block = TypeVar("Block")


class _Blocks(Generic[Block]):
    """Block b is the zlib stream data[first[b] : first[b + 1]], and holds BLOCK_ROWS rows or the rest."""

    def __init__(self, length: int, first: Array, data: Array) -> None:
        self._length = length
        self._first = first
        self._data = data
        self._kept: dict[int, Block] = {}

    def __len__(self) -> int:
        return self._length

    def _decoded(self, raw: bytes) -> Block:
        raise NotImplementedError

    def _unpacked(self, number: int) -> Block:
        stream = self._data[self._first[number] : self._first[number + 1]]
        return self._decoded(zlib.decompressobj().decompress(stream.data, MAX_BLOCK_BYTES))

    def _block(self, number: int) -> Block:
        if (block := self._kept.get(number)) is None:
            if len(self._kept) >= KEPT_BLOCKS:
                self._kept.clear()
            block = self._kept[number] = self._unpacked(number)
        return block

    def _checked_blocks(self, file: Reader, name: str) -> Iterator[Any]:
        """Yield every block, and refuse the file unless each unpacks to its number of rows."""
        for number, start in enumerate(range(0, len(self), BLOCK_ROWS)):
            try:
                block: Any = self._unpacked(number)
            except (zlib.error, ValueError) as error:
                raise file.damaged(f"a block of its array {name} is unreadable") from error
            file.require(len(block) == min(BLOCK_ROWS, len(self) - start), name)
            yield block

    def arrays(self, name: str) -> dict[str, Array]:
        length = np.array([self._length], "<i8")
        return {f"{name}.length": length, f"{name}.first": self._first, f"{name}.zlib": self._data}


def _compressed(blocks: Iterable[bytes]) -> tuple[Array, Array]:
    data = bytearray()
    sizes = []
    for block in blocks:
        # Short matches cost more than they save among the nearly random low bytes of coordinates.
        compressor = zlib.compressobj(strategy=zlib.Z_FILTERED)
        stream = compressor.compress(block) + compressor.flush()
        data += stream
        sizes.append(len(stream))
    return offsets(sizes).astype("<u4"), np.frombuffer(data, np.uint8)


def _stored(file: Reader, name: str) -> tuple[int, Array, Array]:
    length = int(file.array(f"{name}.length", "<i8", 1, 2**31)[0])
    data = file.array(f"{name}.zlib", np.uint8)
    return length, file.offsets(f"{name}.first", "<u4", -(-length // BLOCK_ROWS), len(data)), data


class PackedTexts(_Blocks[list[bytes]]):
    """A list of strings. In a block, each is UTF-8 followed by TEXT_END."""

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        remaining = iter(texts)
        counts = []

        def blocks() -> Iterator[bytes]:
            while some := list(islice(remaining, BLOCK_ROWS)):
                counts.append(len(some))
                yield TEXT_END.join([text.encode(errors="replace") for text in some]) + TEXT_END

        first, data = _compressed(blocks())
        return cls(sum(counts), first, data)

    def _decoded(self, raw: bytes) -> list[bytes]:
        return raw.split(TEXT_END)[:-1]

    def __getitem__(self, row: int) -> str:
        number, place = divmod(int(row), BLOCK_ROWS)
        return self._block(number)[place].decode(errors="replace")

    def around(self, row: int, blocks: int) -> set[str]:
        """Return the distinct texts in a row's block and in so many on either side."""
        middle = row // BLOCK_ROWS
        count = len(self._first) - 1
        numbers = range(max(middle - blocks, 0), min(middle + blocks + 1, count))
        return {text.decode(errors="replace") for text in set().union(*map(self._block, numbers))}

    @classmethod
    def read(cls, file: Reader, name: str) -> Self:
        texts = cls(*_stored(file, name))
        if file.needs_check:
            for _ in texts._checked_blocks(file, name):
                pass
        return texts


class PackedTable(_Blocks[Array]):
    """Records of 32-bit integers.

    A block holds each value's difference from the row before, with the sign in the lowest bit. All their
    lowest bytes come first, column by column, then all their second bytes, and so on.
    """

    def __init__(self, dtype: np.dtype[Any], length: int, first: Array, data: Array) -> None:
        super().__init__(length, first, data)
        self._dtype = dtype

    @classmethod
    def of(cls, table: Array, order: Array | None = None) -> Self:
        """Pack a table's rows, or table[order] without making that copy."""

        def encoded(start: int) -> bytes:
            rows = slice(start, start + BLOCK_ROWS)
            block = np.ascontiguousarray(table[rows if order is None else order[rows]])
            values = block.view("<i4").reshape(len(block), -1)
            steps = values.copy()
            steps[1:] -= values[:-1]
            planes: Array = zigzag(steps).view(np.uint8).reshape(len(block), -1, 4).T
            return planes.tobytes()

        return cls(table.dtype, len(table), *_compressed(map(encoded, range(0, len(table), BLOCK_ROWS))))

    def _decoded(self, raw: bytes) -> Array:
        planes = np.frombuffer(raw, np.uint8).reshape(4, -1)
        interleaved = np.empty((planes.shape[1], 4), np.uint8)
        for place, plane in enumerate(planes):
            interleaved[:, place] = plane
        steps = from_zigzag(interleaved.view("<i4").reshape(self._dtype.itemsize // 4, -1))
        columns: Array = steps.cumsum(axis=1, dtype="<i4")
        return columns.T.copy().view(self._dtype).ravel()

    def __getitem__(self, row: int) -> Any:
        """Return a row as a tuple, or as a number if the table has no fields."""
        number, place = divmod(int(row), BLOCK_ROWS)
        return self._block(number).item(place)

    def rows(self, start: int, end: int) -> Array:
        """Return the rows from `start` up to `end`."""
        if start >= end:
            return np.empty(0, self._dtype)
        number, place = divmod(start, BLOCK_ROWS)
        block = self._block(number)
        if place + end - start > BLOCK_ROWS:
            numbers = range(number, (end - 1) // BLOCK_ROWS + 1)
            block = np.frombuffer(b"".join([self._block(one).tobytes() for one in numbers]), self._dtype)
        return block[place : place + end - start]

    @classmethod
    def read(cls, file: Reader, name: str, dtype: np.dtype[Any], below: int | Mapping[str, int]) -> Self:
        """Return a table whose values (or named fields) lie in 0 <= x < below."""
        table = cls(dtype, *_stored(file, name))
        if file.needs_check:
            limits = np.array(
                [below] if isinstance(below, int) else [below.get(f, 2**32) for f in dtype.names or ()]
            )
            for block in table._checked_blocks(file, name):
                file.require((block.view("<u4").reshape(len(block), -1) < limits).all(), name)
        return table

"""Arrays and texts in small blocks, each compressed by itself, so that a read unpacks only what it needs.

Numbers are stored as differences from the row before, with the sign in the lowest bit. All their lowest
bytes come first, column by column, then all their second bytes, and so on, which zlib packs well.

Format 2 has two layouts of this. PackedNumbers holds 64-bit numbers in raw deflate streams. PackedTable and
PackedTexts hold the address index in zlib streams. All keep recent blocks unpacked.
"""

import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from router.core.arrays import Array, offsets, zigzag
from router.jit.kernels import kernel, signed, unsigned

BLOCK = 256  # of PackedNumbers; a larger block packs a little better, and takes longer to read one from
BLOCK_ROWS = 128  # of PackedTable and PackedTexts
KEPT_BLOCKS = 512  # of each table, unpacked
KEPT_NUMBER_BLOCKS = 4096  # of each PackedNumbers; 8 MB, which holds all the node ids of a large city
MAX_BLOCK_BYTES = 1 << 26  # a damaged block must not unpack without end
TEXT_END = b"\xff"  # UTF-8 never uses this byte

Block = TypeVar("Block")


class _File(Protocol):
    """What reading a table needs of store.Reader, which itself imports this module."""

    needs_check: bool

    def array(
        self, name: str, dtype: DTypeLike, length: int | None = ..., below: int | None = ...
    ) -> Array: ...
    def offsets(self, name: str, dtype: DTypeLike, groups: int | None, total: int) -> Array: ...
    def require(self, holds: object, name: str) -> None: ...
    def damaged(self, why: str) -> Exception: ...


def _to_planes(rows: Array) -> bytes:
    """Return the bytes that store a two-dimensional array of integers."""
    steps = rows.copy()
    steps[1:] -= rows[:-1]
    planes: Array = zigzag(steps).view(np.uint8).reshape(len(rows), -1, rows.itemsize).T
    return planes.tobytes()


def _from_planes(raw: bytes, integer: np.dtype[Any], columns: int) -> Array:
    """Undo `_to_planes`. Raises ValueError if the bytes make no whole rows."""
    count, rest = divmod(len(raw), columns * integer.itemsize)
    if rest:
        raise ValueError("The bytes make no whole rows.")
    rows = np.empty((count, columns), integer)
    _add_up_steps(np.frombuffer(raw, np.uint8), rows)
    return rows


@kernel
def _add_up_steps(planes: Array, rows: Array) -> None:
    count, columns = rows.shape
    for column in range(columns):
        total = 0
        for row in range(count):
            stored = 0
            for place in range(rows.itemsize):
                stored |= signed(planes[unsigned((place * columns + column) * count + row)]) << 8 * place
            total += signed(unsigned(stored) >> unsigned(1)) ^ -(stored & 1)
            rows[row, column] = total


class PackedNumbers:
    """An array of int64. Block b is the deflate stream data[first[b] : first[b + 1]]."""

    def __init__(self, first: Array, data: Array, count: int) -> None:
        self.first = first
        self.data = data
        self._count = count
        self._kept: dict[int, Array] = {}

    @classmethod
    def of(cls, numbers: "Array | PackedNumbers") -> "PackedNumbers":
        if isinstance(numbers, PackedNumbers):
            return numbers
        blocks = []
        for start in range(0, len(numbers), BLOCK):
            column = np.asarray(numbers[start : start + BLOCK], "<i8").reshape(-1, 1)
            compressor = zlib.compressobj(wbits=-9, memLevel=6)  # Larger tables only take longer to clear.
            blocks.append(compressor.compress(_to_planes(column)) + compressor.flush())
        data = np.frombuffer(b"".join(blocks), np.uint8)
        return cls(offsets([len(block) for block in blocks]), data, len(numbers))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, positions: Any) -> Any:
        """Return the numbers at a position, at an array of them, or in a slice that has no step."""
        if isinstance(positions, slice):
            start, end, _ = positions.indices(self._count)
            number, place = divmod(start, BLOCK)
            if start < end and place + end - start <= BLOCK:
                return self._block(number)[place : place + end - start]
            positions = np.arange(start, end)
        numbers, within = np.divmod(positions, BLOCK)
        wanted = np.unique(numbers)
        unpacked = _joined([self._block(number) for number in wanted.tolist()])
        return unpacked[wanted.searchsorted(numbers) * BLOCK + within]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return _joined([self._unpacked(number) for number in range(len(self.first) - 1)])

    def is_whole(self) -> bool:
        """Tell whether every block unpacks to as many numbers as it should."""
        sizes = [min(self._count - start, BLOCK) for start in range(0, self._count, BLOCK)]
        try:
            return [len(self._unpacked(number)) for number in range(len(self.first) - 1)] == sizes
        except (zlib.error, ValueError):
            return False

    def _block(self, number: int) -> Array:
        block = self._kept.get(number)
        return (
            _keep(self._kept, number, self._unpacked(number), KEPT_NUMBER_BLOCKS) if block is None else block
        )

    def _unpacked(self, number: int) -> Array:
        packed = self.data[self.first[number] : self.first[number + 1]].data
        raw = zlib.decompressobj(wbits=-9).decompress(packed, 8 * BLOCK)
        return _from_planes(raw, np.dtype("<i8"), 1).ravel()


def _joined(blocks: list[Array]) -> Array:
    return np.concatenate(blocks) if blocks else np.empty(0, np.int64)


def _keep(kept: dict[int, Block], number: int, block: Block, most: int) -> Block:
    """Keep an unpacked block among at most so many, and return it."""
    if len(kept) >= most:
        kept.clear()
    kept[number] = block
    return block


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
        try:
            return self._kept[number]
        except KeyError:
            return _keep(self._kept, number, self._unpacked(number), KEPT_BLOCKS)

    def _checked_blocks(self, file: _File, name: str) -> Iterator[Any]:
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


def _stored(file: _File, name: str) -> tuple[int, Array, Array]:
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
        return self._block(row // BLOCK_ROWS)[row % BLOCK_ROWS].decode("utf-8", "replace")

    def count_before(self, text: str) -> int:
        """Return how many texts of a sorted list come before this one. UTF-8 sorts as the texts do."""
        wanted = text.encode(errors="replace")
        numbers = range(len(self._first) - 1)
        number = bisect_left(numbers, wanted, key=lambda number: self._block(number)[-1])
        if number == len(numbers):
            return len(self)
        return number * BLOCK_ROWS + bisect_left(self._block(number), wanted)

    def around(self, row: int, blocks: int) -> set[str]:
        """Return the distinct texts in a row's block and in so many on either side."""
        middle = row // BLOCK_ROWS
        count = len(self._first) - 1
        numbers = range(max(middle - blocks, 0), min(middle + blocks + 1, count))
        return {text.decode(errors="replace") for text in set().union(*map(self._block, numbers))}

    @classmethod
    def read(cls, file: _File, name: str) -> Self:
        texts = cls(*_stored(file, name))
        if file.needs_check:
            for _ in texts._checked_blocks(file, name):
                pass
        return texts


class PackedTable(_Blocks[Array]):
    """Records of 32-bit integers."""

    def __init__(self, dtype: np.dtype[Any], length: int, first: Array, data: Array) -> None:
        super().__init__(length, first, data)
        self._dtype = dtype

    @classmethod
    def of(cls, table: Array, order: Array | None = None) -> Self:
        """Pack a table's rows, or table[order] without making that copy."""

        def encoded(start: int) -> bytes:
            rows = slice(start, start + BLOCK_ROWS)
            block = np.ascontiguousarray(table[rows if order is None else order[rows]])
            return _to_planes(block.view("<i4").reshape(len(block), -1))

        return cls(table.dtype, len(table), *_compressed(map(encoded, range(0, len(table), BLOCK_ROWS))))

    def _decoded(self, raw: bytes) -> Array:
        return _from_planes(raw, np.dtype("<i4"), self._dtype.itemsize // 4).view(self._dtype).ravel()

    def __getitem__(self, row: int) -> Any:
        """Return a row as a tuple, or as a number if the table has no fields."""
        return self._block(row // BLOCK_ROWS).item(row % BLOCK_ROWS)

    def with_next(self, row: int) -> list[Any]:
        """Return a row and the next. Where a field tells where a run starts, the next row's is its end."""
        number, place = divmod(int(row), BLOCK_ROWS)
        block = self._block(number)
        return [block.item(place), block.item(place + 1) if place + 1 < BLOCK_ROWS else self[row + 1]]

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
    def read(cls, file: _File, name: str, dtype: np.dtype[Any], below: int | Mapping[str, int]) -> Self:
        """Return a table whose values (or named fields) lie in 0 <= x < below."""
        table = cls(dtype, *_stored(file, name))
        if file.needs_check:
            limits = np.array(
                [below] if isinstance(below, int) else [below.get(f, 2**32) for f in dtype.names or ()]
            )
            for block in table._checked_blocks(file, name):
                file.require((block.view("<u4").reshape(len(block), -1) < limits).all(), name)
        return table

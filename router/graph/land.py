"""What a map shows beside its streets: water, green, railways and the names of places.

It is held at several levels of detail, in deflated blocks of the text that a page reads: the lines of
output/lines.py, in the level's units, and then a name on each further line. A line's tag is its kind plus
len(KINDS) times the number of its name. Positions are Web Mercator pixels at zoom 19.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array
from router.storage.store import Reader

# Each kind has a style in output/assets/land.js. Files hold these positions, so the order is fixed.
KINDS = (
    *("beyond", "sea", "park", "wood", "beach", "water"),  # areas; "beyond" lies past the end of the sea
    *("stream", "river", "siding", "railway"),  # lines
    *("city", "town", "suburb", "village", "neighbourhood"),  # names
)
UNITS_PX = (4, 32, 256, 2048)  # the grid of each level, which is one pixel on a screen at its zoom
LEVEL_ZOOMS = (17, 14, 11, 8)
# A block holds shapes that begin in one square cell and are no larger than it, so they reach only into the
# next. Cells have sides of 2 ** bits pixels.
CELL_BITS = range(15, 30, 2)
MAX_BLOCK_BYTES = 1 << 26
BLOCK = np.dtype([("left", "<i4"), ("top", "<i4"), ("right", "<i4"), ("bottom", "<i4"), ("size", "<i4")])


def row_key(level: int, bits: Array, y: Array) -> Array:
    """Return the number by which the blocks of one row of cells are sorted."""
    key: Array = level << 40 | bits << 32 | np.maximum(y, 0) >> bits
    return key


@dataclass(frozen=True, eq=False)
class Land:
    """Block i is data[first[i] : first[i + 1]]."""

    rows: Array  # each block's `row_key`, in order
    blocks: Array  # BLOCK records: the box of its shapes, and its size when inflated
    first: Array
    data: Array

    def blocks_in(self, level: int, box: Array) -> Array:
        """Return the level's blocks that touch (left, top, right, bottom)."""
        left, top, right, bottom = np.clip(box, -(1 << 30), 1 << 30).astype(np.int64)
        bits = np.array(CELL_BITS)
        starts = self.rows.searchsorted(row_key(level, bits, top - (1 << bits)))
        ends = self.rows.searchsorted(row_key(level, bits, bottom), "right")
        near = np.concatenate([np.arange(start, end) for start, end in zip(starts, ends, strict=True)])
        boxes = self.blocks[near]
        is_across = (boxes["left"] <= right) & (boxes["right"] >= left)
        found: Array = near[is_across & (boxes["top"] <= bottom) & (boxes["bottom"] >= top)]
        return found

    def text(self, block: int) -> str:
        return self._inflated(block).decode(errors="replace")

    def _inflated(self, block: int) -> bytes:
        packed = self.data[self.first[block] : self.first[block + 1]].data
        return zlib.decompressobj().decompress(packed, MAX_BLOCK_BYTES)

    def arrays(self) -> dict[str, Array]:
        return {"rows": self.rows, "blocks": self.blocks, "first": self.first, "data": self.data}

    @classmethod
    def read(cls, file: Reader) -> "Land":
        rows = file.array("rows", "<i8")
        data = file.array("data", np.uint8)
        blocks = file.array("blocks", BLOCK, len(rows))
        land = cls(rows, blocks, file.offsets("first", "<i8", len(rows), len(data)), data)
        if file.is_new:
            file.require((rows[:-1] <= rows[1:]).all(), "rows")
            try:
                sizes = [len(land._inflated(block)) for block in range(len(rows))]
            except zlib.error as error:
                raise file.damaged("its land cannot be unpacked") from error
            file.require(sizes == blocks["size"].tolist(), "data")
        return land

"""What a map shows beside its streets: water, green, railways and the names of places.

The shapes are held at several levels of detail, in compressed blocks. A block holds the very text that a page
reads: first the shapes, packed as lines in the level's units, and then one name on each further text line.
Each shape has a tag, which is kind + len(KINDS) * the number of its name. Positions are Web Mercator pixels
at zoom 19.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array
from router.storage.store import Reader

# Each kind has a style in output/assets/land.js. Files hold these positions, so the order is fixed.
KINDS = (
    # Areas. "beyond" covers what lies past the point to which the sea is known.
    *("beyond", "sea", "park", "wood", "beach", "water"),
    *("stream", "river", "siding", "railway"),  # lines
    *("city", "town", "suburb", "village", "neighbourhood"),  # names
)
UNITS_PX = (4, 32, 256, 2048)  # each level's unit, which is one screen pixel at that level's zoom
LEVEL_ZOOMS = (17, 14, 11, 8)
# Shapes are filed in square cells of 2 ** bits pixels. A block holds shapes that begin in one cell and are no
# larger than it, so they reach at most into the next cell.
CELL_BITS = range(15, 30, 2)
MAX_BLOCK_BYTES = 1 << 26
BLOCK = np.dtype([("left", "<i4"), ("top", "<i4"), ("right", "<i4"), ("bottom", "<i4"), ("size", "<i4")])


def row_key(level: int, bits: Array, y: Array) -> Array:
    """Return the key that sorts blocks: by level, then by cell size, then by row of cells."""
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
        if file.needs_check:
            file.require((rows[:-1] <= rows[1:]).all(), "rows")
            try:
                sizes = [len(land._inflated(block)) for block in range(len(rows))]
            except zlib.error as error:
                raise file.damaged("its land cannot be unpacked") from error
            file.require(sizes == blocks["size"].tolist(), "data")
        return land

"""Telling that part of an OSM file is lost, where osmium would read the rest without a word."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import osmium

from router.core.arrays import Array
from router.core.errors import MapFileError
from router.graph.extract import Ways

MAX_HEADER_BYTES = 64 << 10  # the format's own limit
FULL_BLOCK = 8000  # the objects that osmium and Osmosis put in a block before they begin another
_DATA_SIZE_KEY = 3 << 3  # protobuf's key for field 3, a number
_HAS_LENGTH = 2  # protobuf's wire type for text and bytes


def refuse_broken_pbf(path: Path) -> None:
    """Follow the chain of blocks to the file's last byte.

    osmium takes zeros or a stub in place of a block for the end of the file. Damage inside a block fails
    its checksum later.
    """
    size, starts = path.stat().st_size, [0]
    with path.open("rb") as file:
        while (start := starts[-1]) < size:
            header_bytes = int.from_bytes(file.read(4))
            data_bytes = _data_bytes(file.read(min(header_bytes, MAX_HEADER_BYTES)))
            if not 0 < data_bytes <= size - file.tell():
                raise MapFileError(
                    f"{path} cannot be read as OSM data: it is cut short or blank after byte {start:,} "
                    f"of {size:,}. Download or copy it again."
                )
            starts.append(file.seek(data_bytes, os.SEEK_CUR))
        file.seek(0)
        header_block = file.read(starts[1])
        file.seek(max(starts[-2], starts[1]))
        last_block = osmium.io.FileBuffer(header_block + file.read(), "pbf")
    # A writer that is stopped leaves whole blocks. One whole file in thousands also ends so.
    kinds = [item.type_str() for item in osmium.FileProcessor(last_block)]
    if len(kinds) == FULL_BLOCK and kinds[-1] == "w":
        raise MapFileError(
            f"{path} seems cut short: it ends with a full block of ways, before any turn restriction. "
            "Download or export it again, or if it is whole, convert it to .osm.gz with `osmium cat`."
        )


def _data_bytes(header: bytes) -> int:
    """Return the size that a block's header gives its data, or 0 if it gives none."""
    at = 0
    while at < len(header):
        key, at = _varint(header, at)
        value, at = _varint(header, at)
        if key == _DATA_SIZE_KEY:
            return value
        if key & 7 == _HAS_LENGTH:
            at += value
    return 0


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Return protobuf's number at this place, and the place after it."""
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    return 0, len(data)


class Census(NamedTuple):
    """How much of its streets a file gives a position. A node counts once for each street that passes it."""

    missing_nodes: int = 0
    nodes: int = 0
    missing_streets: int = 0  # those with no node at all
    streets: int = 0

    def counting(self, ways: Ways, is_placed: Array) -> "Census":
        """Return this census with more ways added. `is_placed` has a flag for each of their nodes."""
        is_street = np.array(["highway" in tags for tags in ways.tags], bool)
        nodes, placed = np.diff(ways.first)[is_street], ways.count_in_each(is_placed)[is_street]
        return Census(
            self.missing_nodes + int((nodes - placed).sum()),
            self.nodes + int(nodes.sum()),
            self.missing_streets + int((placed == 0).sum()),
            self.streets + len(nodes),
        )

    def refuse_fragment(self, path: Path) -> None:
        """A clipped extract lacks the far ends of streets, however long, but holds part of every one."""
        lacks_most_nodes = 2 * self.missing_nodes > self.nodes
        if self.missing_streets > (0 if lacks_most_nodes else self.streets / 5):
            raise MapFileError(
                f"{path} is incomplete: it lacks {self.missing_nodes / self.nodes:.0%} of its streets' "
                f"nodes, and {self.missing_streets:,} of {self.streets:,} streets have none. If it was cut "
                "short, download it again, and if it was filtered, keep the nodes that ways refer to."
            )

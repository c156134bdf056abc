"""Reading OSM's PBF format, as wiki.openstreetmap.org/wiki/PBF_Format defines it.

A block of a PBF file holds thousands of small Protocol Buffers messages (the encoding is at protobuf.dev).
Libraries hand each to Python as an object, which takes many times longer than all the rest of preparing a
map. `Messages` instead reads one field of thousands of messages at a time, as an array.
"""

import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import lz4.block
import numpy as np

from router.core.arrays import Array, Strings, from_zigzag, offsets, ranges, records
from router.core.errors import MapFileError
from router.core.geometry import E7
from router.graph.extract import KINDS, MEMBER, MISSING, TAG, Nodes, Relations, TagTable, Ways
from router.importer.osm.batches import Batch, Block, FileBlocks, Objects, history_error, unsupported_error
from router.jit.kernels import inlined, kernel, signed, unsigned

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

# The payload of a field is data[start:end], whether it is a number, a list of numbers, a text or a message.
FIELD = np.dtype([("message", "i8"), ("number", "i8"), ("start", "i8"), ("end", "i8")])
VARINT, FIXED_64, HAS_LENGTH, FIXED_32 = 0, 1, 2, 5  # the wire types
MALFORMED = -1


# The numbers of the fields that are read, by message.
BLOB_HEADER = SimpleNamespace(type=1, datasize=3)
BLOB = SimpleNamespace(raw=1, raw_size=2, zlib_data=3, lzma_data=4, bzip2_data=5, lz4_data=6, zstd_data=7)
HEADER = SimpleNamespace(bbox=1, required_features=4, timestamp=32)
BBOX = SimpleNamespace(left=1, right=2, top=3, bottom=4)
BLOCK = SimpleNamespace(stringtable=1, groups=2, granularity=17, lat_offset=19, lon_offset=20)
STRING_TABLE = SimpleNamespace(strings=1)
GROUP = SimpleNamespace(nodes=1, dense=2, ways=3, relations=4)
OBJECT = SimpleNamespace(id=1, keys=2, vals=3, info=4)
INFO = SimpleNamespace(version=1, visible=6)
NODE = SimpleNamespace(lat=8, lon=9)
DENSE = SimpleNamespace(id=1, info=5, lat=8, lon=9, keys_vals=10)
WAY = SimpleNamespace(refs=8, lat=9, lon=10)
RELATION = SimpleNamespace(roles=8, memids=9, types=10)

MAX_HEADER_BYTES = 64 << 10  # these two limits are the format's own
MAX_BLOCK_BYTES = 32 << 20
KNOWN_FEATURES = {b"OsmSchema-V0.6", b"DenseNodes", b"LocationsOnWays", b"Sort.Type_then_ID"}
DECOMPRESSORS: dict[int, Callable[[], Any]] = {
    BLOB.zlib_data: zlib.decompressobj,
    BLOB.lzma_data: lzma.LZMADecompressor,
    BLOB.zstd_data: zstd.ZstdDecompressor,
}
NANODEGREES_PER_E7 = 100


class Messages:
    """Messages of one type. Methods take a field's number, and raise ValueError if the data is malformed."""

    def __init__(self, data: Array, spans: Array) -> None:
        self.data = data
        self._count = len(spans)
        field_count = _checked(_list_fields(data, spans, np.empty(0, FIELD)))
        self._fields = np.empty(field_count, FIELD)
        _list_fields(data, spans, self._fields)
        self._numbers = self._fields["number"].copy()  # which are compared far sooner when they lie together

    @classmethod
    def of(cls, data: bytes) -> "Messages":
        """Return the one message that these bytes are."""
        return cls(np.frombuffer(data, np.uint8), np.array([(0, 0, 0, len(data))], FIELD))

    def __len__(self) -> int:
        return self._count

    def spans(self, number: int) -> Array:
        """Return a FIELD record for each time that the field occurs."""
        return self._fields.take(np.flatnonzero(self._numbers == number))

    def children(self, number: int) -> "Messages":
        return Messages(self.data, self.spans(number))

    def payloads(self, number: int) -> list[bytes]:
        return [self.data[span["start"] : span["end"]].tobytes() for span in self.spans(number)]

    def lists(self, number: int) -> tuple[Array, Array]:
        """Return the field's numbers in all the messages, end to end, and how many each message has."""
        spans = self.spans(number)
        values = np.empty((spans["end"] - spans["start"]).sum(), np.int64)
        counts = np.zeros(len(self), np.int64)
        return values[: _checked(_read_varints(self.data, spans, values, counts))], counts

    def numbers(self, number: int, default: int = 0) -> Array:
        """Return the field's one number in each message."""
        values, counts = self.lists(number)
        numbers = np.full(len(self), default)
        numbers[counts > 0] = values
        return numbers

    def sums(self, number: int) -> tuple[Array, Array]:
        """Like `lists`, for a field that stores each number as its difference from the one before."""
        values, counts = self.lists(number)
        _add_up(values, counts)
        return values, counts


def _checked(count: int) -> int:
    if count == MALFORMED:
        raise ValueError("a block is malformed")
    return count


@inlined
def _varint(data: Array, at: int, end: int) -> tuple[int, int]:
    """Return the number at this place and the place after it, which is past `end` if it is malformed."""
    value = 0
    shift = 0
    while at < end and shift < 64:
        byte = signed(data[at])
        value |= (byte & 0x7F) << shift
        at += 1
        if byte < 0x80:
            return value, at
        shift += 7
    return 0, end + 1


@kernel
def _list_fields(data: Array, spans: Array, fields: Array) -> int:
    """Count the fields of the messages in `spans`, and record as many as `fields` has room for."""
    count = 0
    for message in range(len(spans)):
        at = spans[message].start
        end = spans[message].end
        while at < end:
            key, start = _varint(data, at, end)
            wire_type = key & 7
            if wire_type == VARINT:
                at = _varint(data, start, end)[1]
            elif wire_type == HAS_LENGTH:
                length, start = _varint(data, start, end)
                at = start + length
            elif wire_type == FIXED_64:
                at = start + 8
            elif wire_type == FIXED_32:
                at = start + 4
            else:
                return MALFORMED
            if not start <= at <= end:
                return MALFORMED
            if count < len(fields):
                fields[count].message = message
                fields[count].number = key >> 3
                fields[count].start = start
                fields[count].end = at
            count += 1
    return count


@kernel
def _read_varints(data: Array, spans: Array, values: Array, counts: Array) -> int:
    """Read the numbers in `spans` into `values`, count them by message, and return how many there are."""
    count = 0
    for index in range(len(spans)):
        at = spans[index].start
        end = spans[index].end
        before = count
        while at < end:
            values[count], at = _varint(data, at, end)
            count += 1
        if at > end:
            return MALFORMED
        counts[spans[index].message] += count - before
    return count


@kernel
def _add_up(values: Array, counts: Array) -> None:
    """Replace each list of differences by its running totals. A difference's lowest bit is its sign."""
    start = 0
    for count in counts:
        total = 0
        for at in range(start, start + count):
            total += signed(unsigned(values[at]) >> unsigned(1)) ^ -(values[at] & 1)
            values[at] = total
        start += count


def is_pbf(head: bytes) -> bool:
    """Tell whether a file that begins with these bytes is PBF."""
    return head[:2] == b"\0\0" and b"\x0a\x09OSMHeader" in head


def open_pbf(path: Path) -> FileBlocks:
    """Find a file's blocks. Raises MapFileError if it is cut short, or holds history."""
    blobs: dict[bytes, list[tuple[int, int]]] = {b"OSMHeader": [], b"OSMData": []}
    for kind, start, size in _blobs(path):
        if kind in blobs:  # the format lets writers add blocks of their own, which readers skip
            blobs[kind].append((start, size))
    header = _unpacked(path, *blobs[b"OSMHeader"][0])
    features = set(header.payloads(HEADER.required_features))
    if b"HistoricalInformation" in features:
        raise history_error(path)
    if unknown := features - KNOWN_FEATURES:
        raise unsupported_error(path, f"it needs the feature {min(unknown).decode()!r}")
    blocks: list[Block] = [partial(_load, path, *blob) for blob in blobs[b"OSMData"]]
    bbox = header.children(HEADER.bbox)
    box = [
        nanodegrees // NANODEGREES_PER_E7 / E7
        for field in (BBOX.bottom, BBOX.left, BBOX.top, BBOX.right)
        for nanodegrees in from_zigzag(bbox.numbers(field)).tolist()  # none if the file states no box
    ]
    return FileBlocks(blocks, box or None, int(header.numbers(HEADER.timestamp)[0]))


def _blobs(path: Path) -> Iterator[tuple[bytes, int, int]]:
    """Yield each packed block's type, start and size. The chain must end at the file's last byte."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while (start := file.tell()) < size:
            header = file.read(min(int.from_bytes(file.read(4)), MAX_HEADER_BYTES))
            blob_bytes = 0
            with suppress(ValueError):
                fields = Messages.of(header)
                (kind,) = fields.payloads(BLOB_HEADER.type)
                blob_bytes = int(fields.numbers(BLOB_HEADER.datasize)[0])
            if not 0 < blob_bytes <= min(size - file.tell(), MAX_BLOCK_BYTES):
                raise MapFileError(
                    f"{path} cannot be read as OSM data: it is cut short or blank after byte {start:,} "
                    f"of {size:,}. Download or copy it again."
                )
            yield kind, file.tell(), blob_bytes
            file.seek(blob_bytes, os.SEEK_CUR)


def _unpacked(path: Path, start: int, size: int) -> Messages:
    with path.open("rb") as file:
        file.seek(start)
        blob = Messages.of(file.read(size))
    if raw := blob.payloads(BLOB.raw):
        return Messages.of(raw[0])
    for number, new_decompressor in DECOMPRESSORS.items():
        if packed := blob.payloads(number):
            decompressor = new_decompressor()
            data = decompressor.decompress(packed[0], MAX_BLOCK_BYTES)
            _require(decompressor.eof)
            return Messages.of(data)
    if packed := blob.payloads(BLOB.lz4_data):
        raw_size = int(blob.numbers(BLOB.raw_size)[0])
        _require(0 < raw_size <= MAX_BLOCK_BYTES)
        return Messages.of(lz4.block.decompress(packed[0], raw_size))
    if blob.payloads(BLOB.bzip2_data):
        raise unsupported_error(path, "its blocks are packed with bzip2, not with zlib, lz4, lzma or zstd")
    raise ValueError("a block is blank")


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("a block is malformed")


def _load(path: Path, start: int, size: int) -> list[Batch]:
    return _Block(path, _unpacked(path, start, size)).batches()


class _Block:
    """One unpacked block, whose objects share a table of texts and a grid for their coordinates."""

    def __init__(self, path: Path, block: Messages) -> None:
        self.path = path
        self.block = block
        spans = block.children(BLOCK.stringtable).spans(STRING_TABLE.strings)
        lengths = spans["end"] - spans["start"]
        self.texts = Strings(offsets(lengths), block.data[ranges(spans["start"], lengths)])

    def batches(self) -> list[Batch]:
        groups = self.block.children(BLOCK.groups)
        dense = groups.spans(GROUP.dense)
        batches = [self.dense_nodes(Messages(groups.data, span)) for span in dense.reshape(-1, 1)]
        readers: dict[int, Callable[[Messages], Objects]] = {
            GROUP.nodes: self.nodes,
            GROUP.ways: self.ways,
            GROUP.relations: self.relations,
        }
        for number, read in readers.items():
            if objects := groups.children(number):
                batches.append(Batch(read(objects), self.versions(objects, OBJECT.info, len(objects))))
        return batches

    def dense_nodes(self, dense: Messages) -> Batch:
        ids = dense.sums(DENSE.id)[0]
        points_e7 = self.points_e7(dense.sums(DENSE.lat)[0], dense.sums(DENSE.lon)[0])
        # Keys and values alternate. A 0 in a key's place ends a node's tags.
        listed = dense.lists(DENSE.keys_vals)[0]
        zeros = np.flatnonzero(listed == 0)
        ends = zeros[np.diff(zeros, prepend=-1) % 2 == 1]
        counts = (np.diff(ends, prepend=-1) - 1) // 2 if len(listed) else np.zeros_like(ids)
        _require(len(ids) == len(points_e7) == len(counts))
        keys, values = np.delete(listed, ends).reshape(-1, 2).T
        nodes = Nodes(ids, self.tag_table(keys, values, counts), points_e7)
        return Batch(nodes, self.versions(dense, DENSE.info, len(ids)))

    def nodes(self, nodes: Messages) -> Nodes:
        ids, lat, lon = (from_zigzag(nodes.numbers(number)) for number in (OBJECT.id, NODE.lat, NODE.lon))
        return Nodes(ids, self.tags(nodes), self.points_e7(lat, lon))

    def ways(self, ways: Messages) -> Ways:
        node_ids, counts = ways.sums(WAY.refs)
        lat, located_counts = ways.sums(WAY.lat)
        points_e7 = np.full((len(node_ids), 2), MISSING, np.int32)
        if len(lat):
            points_e7[np.repeat(located_counts > 0, counts)] = self.points_e7(lat, ways.sums(WAY.lon)[0])
        return Ways(ways.numbers(OBJECT.id), self.tags(ways), offsets(counts), node_ids, points_e7)

    def relations(self, relations: Messages) -> Relations:
        ids, counts = relations.sums(RELATION.memids)
        roles = relations.lists(RELATION.roles)[0]
        kinds = relations.lists(RELATION.types)[0]
        _require(len(ids) == len(roles) == len(kinds))
        _require(_are_below(roles, len(self.texts)) and _are_below(kinds, len(KINDS)))
        members = records(MEMBER, len(ids), id=ids, role=roles, kind=kinds)
        return Relations(relations.numbers(OBJECT.id), self.tags(relations), offsets(counts), members)

    def versions(self, objects: Messages, number: int, count: int) -> Array:
        """Return each object's version, or 0 if the file gives none. A deleted object raises MapFileError."""
        info = objects.children(number)
        if not info.lists(INFO.visible)[0].all():
            raise history_error(self.path)
        versions = info.lists(INFO.version)[0]
        return versions.clip(min=0) if len(versions) == count else np.zeros(count, np.int64)

    def tags(self, objects: Messages) -> TagTable:
        keys, counts = objects.lists(OBJECT.keys)
        return self.tag_table(keys, objects.lists(OBJECT.vals)[0], counts)

    def tag_table(self, keys: Array, values: Array, counts: Array) -> TagTable:
        _require(len(keys) == len(values) == counts.sum())
        _require(_are_below(keys, len(self.texts)) and _are_below(values, len(self.texts)))
        is_key = np.bincount(keys) > 0
        names = [self.texts[text] for text in np.flatnonzero(is_key).tolist()]
        pairs = records(TAG, len(keys), key=offsets(is_key)[keys], value=values)
        return TagTable(offsets(counts)[:-1], counts, pairs, names, self.texts)

    def points_e7(self, lat: Array, lon: Array) -> Array:
        """Return (lat, lon) rows, with MISSING for those that are nowhere on Earth."""
        step = self.block.numbers(BLOCK.granularity, default=NANODEGREES_PER_E7)
        lat_e7 = (self.block.numbers(BLOCK.lat_offset) + step * lat) // NANODEGREES_PER_E7
        lon_e7 = (self.block.numbers(BLOCK.lon_offset) + step * lon) // NANODEGREES_PER_E7
        points_e7 = np.column_stack((lat_e7, lon_e7)).astype(np.int32)
        points_e7[(abs(lat_e7) > 90 * E7) | (abs(lon_e7) > 180 * E7)] = MISSING
        return points_e7


def _are_below(numbers: Array, limit: int) -> bool:
    return bool(((numbers >= 0) & (numbers < limit)).all())

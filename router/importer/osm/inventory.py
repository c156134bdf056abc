"""The first pass over OSM files: which objects each holds, in which version, and where its nodes lie.

All of it is kept on disk in order of id, so that the second pass can find any way's nodes, whatever the order
of the file. A file's format is told by its content, since names often mislead.
"""

import bz2
import gzip
import lzma
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.parsers.expat import ExpatError

import numpy as np
from lz4.block import LZ4BlockError

from router.core.arrays import Array
from router.core.errors import MapFileError, RouterError
from router.core.progress import Progress
from router.graph.extract import KINDS, MISSING, Nodes, Relations, Ways, positions_in
from router.importer.osm.batches import HISTORY_ADVICE, Batch, Block, FileBlocks, Kind, Objects, is_ascending
from router.importer.osm.pbf import is_pbf, open_pbf, zstd
from router.importer.osm.text_formats import XmlReader, read_overpass_json
from router.storage.scratch import Column, spilled

UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_PIECE_BYTES = 1 << 20
MAX_EXPANSION = 100  # OSM XML packs about tenfold
ALWAYS_UNPACKED_BYTES = 32 << 20
# Files that are this small in all are decoded only once, and stay in memory for the second pass.
KEPT_IN_MEMORY_BYTES = 5 << 20
# What reading raises when the data is not what its format says.
_DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, OverflowError)
_BAD_ENCODING = (ExpatError, RecursionError, zlib.error, lzma.LZMAError, LZ4BlockError, zstd.ZstdError)


# osmium and osmosis put this many objects into each block of a PBF file, for as long as there are enough.
FULL_BLOCK_OBJECTS = 8000
MAX_STRAY_NODES = 100  # A whole file may have this many nodes that have no tags and belong to no way.

ALL_KINDS = (Nodes, Ways, Relations)  # in the order of KINDS
NO_FILE = -1


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn the errors that damaged data causes within the block into a MapFileError."""
    try:
        yield
    except RouterError:
        raise
    except (*_DAMAGE, *_BAD_ENCODING) as error:
        raise MapFileError(
            f"{path} cannot be read as OSM data ({error}). If it was cut short, download it again."
        ) from error


def open_blocks(path: Path) -> FileBlocks:
    """Return the blocks of a file in any format. Raises MapFileError if it is no map, or is damaged."""
    with reporting_damage(path), path.open("rb") as raw:
        head = raw.peek()
        if is_pbf(head):
            return open_pbf(path)
        unpacker = UNPACKERS.get(head[:2])
        with (unpacker or nullcontext)(raw) as file:
            if unpacker:
                _refuse_expansion(path, file)
            head = file.read(4096)
            file.seek(0)
            if not head:
                raise MapFileError(f"{path} is empty. Download or export it again.")
            opening = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
            if opening == b"{":
                return read_overpass_json(path, file)
            if opening == b"<" or head[:2] in (b"\xff\xfe", b"\xfe\xff"):
                return _read_xml(path, file, raw)
    raise MapFileError(
        f"{path} is not a map that router reads. Give it OSM data (.osm.pbf, .osm, .osm.gz, "
        ".osm.bz2 or Overpass JSON) or a prepared .router file."
    )


def _read_xml(path: Path, file: IO[bytes], raw: IO[bytes]) -> FileBlocks:
    reader = XmlReader(path)
    done = 0
    with Progress(f"Parsing {path.name}", path.stat().st_size) as progress:
        while piece := file.read(_PIECE_BYTES):
            reader.feed(piece)
            progress.advance(raw.tell() - done)
            done = raw.tell()
    return reader.finish()


def _refuse_expansion(path: Path, file: IO[bytes]) -> None:
    """Stop as soon as a compressed file has unpacked to far more than map data ever does."""
    limit = max(MAX_EXPANSION * path.stat().st_size, ALWAYS_UNPACKED_BYTES)
    if file.seek(limit + 1) > limit:
        raise MapFileError(
            f"{path} unpacks to over {MAX_EXPANSION} times its size. If it is a map, unpack it first."
        )
    file.seek(0)


class Listing(NamedTuple):
    """A file's objects of one kind, in order of id."""

    ids: Array
    versions: Array
    points_e7: Array  # for nodes only


class OsmFile:
    """One file, after the first pass. Making it raises MapFileError if it is damaged or holds history."""

    def __init__(self, path: Path, keeps_batches: bool) -> None:
        self.path = path
        opened = open_blocks(path)
        if keeps_batches:
            opened = opened._replace(blocks=[cache(block) for block in opened.blocks])
        self.box = opened.box
        self.timestamp_s = opened.timestamp_s
        self.edits = opened.edits
        self.has_points_on_ways = False
        self.blocks: dict[type, list[Block]] = defaultdict(list)  # those with objects of each kind
        columns: dict[type, tuple[Column, Column, Column]] = {
            kind: (Column(np.int64), Column(np.int32), Column(np.int32, 2)) for kind in ALL_KINDS
        }
        batches: list[Batch] = []
        with Progress(f"Scanning {path.name}", len(opened.blocks)) as progress:
            for block in opened.blocks:
                with reporting_damage(path):
                    batches = block()
                for objects, versions in batches:
                    ids_column, versions_column, points_column = columns[type(objects)]
                    is_real = _is_real(objects)
                    ids_column.append(objects.ids[is_real])
                    versions_column.append(versions[is_real])
                    if isinstance(objects, Nodes):
                        points_column.append(objects.points_e7.compress(is_real, axis=0))
                    elif isinstance(objects, Ways):
                        self.has_points_on_ways |= bool((objects.points_e7 != MISSING).any())
                for kind in {type(batch.objects) for batch in batches}:
                    self.blocks[kind].append(block)
                progress.advance()
        self.listings: dict[type, Listing] = {
            kind: self._sorted(Listing(*(column.finish() for column in columns[kind])), letter)
            for kind, letter in zip(ALL_KINDS, KINDS, strict=True)
        }
        if sum(len(batch.objects) for batch in batches) == FULL_BLOCK_OBJECTS:  # those of the last block
            self._refuse_lost_ways()

    def objects(self, kind: type[Kind], progress: Progress) -> Iterator[Kind]:
        """Read the objects of one kind again, batch by batch."""
        for block in self.blocks[kind]:
            with reporting_damage(self.path):
                batches = block()
            for objects, _ in batches:
                if isinstance(objects, kind):
                    is_real = _is_real(objects)
                    yield objects if is_real.all() else objects.subset(is_real)
            progress.advance()

    def holds(self, kind: type, ids: Array) -> Array:
        return positions_in(self.listings[kind].ids, ids) >= 0

    def has_edited(self, kind: type, ids: Array) -> Array:
        """Tell which of these objects the file marks as changed or deleted by its user."""
        if kind not in self.edits:
            return np.zeros(len(ids), np.bool_)
        return positions_in(self.edits[kind], ids) >= 0

    def versions(self, kind: type, ids: Array) -> Array:
        """Return the version of each of these objects, which the file must hold."""
        listing = self.listings[kind]
        versions: Array = listing.versions[listing.ids.searchsorted(ids)]
        return versions

    def _refuse_lost_ways(self) -> None:
        """Raise MapFileError if the file was cut between two blocks of ways, as when its writer is killed.

        PBF has no end mark. But such a file has no relations, which come last, and its last block is full.
        A whole file may be like that by chance, so the proof is that the lost ways' nodes are left over.
        """
        way_count = len(self.listings[Ways].ids)
        if self.blocks[Relations] or not way_count:
            return
        with self.path.open("rb") as file:
            if not is_pbf(file.peek()):
                return
        node_ids = self.listings[Nodes].ids
        is_used = np.zeros(len(node_ids) + 1, np.bool_)  # A node that the file lacks marks the last entry.
        with Progress(f"Checking {self.path.name}", len(self.blocks[Nodes] + self.blocks[Ways])) as progress:
            for nodes in self.objects(Nodes, progress):
                is_used[positions_in(node_ids, nodes.ids[nodes.tags.counts > 0])] = True
            for ways in self.objects(Ways, progress):
                is_used[positions_in(node_ids, ways.node_ids)] = True
        if (stray_count := np.count_nonzero(~is_used[:-1])) > MAX_STRAY_NODES:
            raise MapFileError(
                f"{self.path} is cut short: it ends after {way_count:,} ways, and {stray_count:,} of its "
                "nodes belong to none of them. Download or export it again."
            )

    def _sorted(self, listing: Listing, letter: str) -> Listing:
        """Put a listing in order. An object that is listed twice counts once."""
        if is_ascending(listing.ids):
            return listing
        order = listing.ids.argsort(kind="stable")
        ids = spilled(listing.ids[order])
        versions = listing.versions[order]
        starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
        latest = np.maximum.reduceat(versions, starts)
        # Overpass may list an object once with its version and once without.
        earliest = np.minimum.reduceat(np.where(versions > 0, versions, latest.max()), starts)
        if len(clashes := starts[(latest > 0) & (earliest < latest)]):
            raise MapFileError(
                f"{self.path} holds several versions of {letter}{ids[clashes[0]]}, as a history file does. "
                + HISTORY_ADVICE
            )
        points_e7 = listing.points_e7[order[starts]] if len(listing.points_e7) else listing.points_e7
        return Listing(spilled(ids[starts]), spilled(latest), spilled(points_e7))


def _is_real(objects: Objects) -> Any:
    """Tell which objects are usable. A node with no position and a way with no nodes count as absent."""
    if isinstance(objects, Nodes):
        return objects.points_e7[:, 0] != MISSING
    return np.diff(objects.first) > 0 if isinstance(objects, Ways) else np.ones(len(objects), np.bool_)


class Inventory:
    """The files of one map, the newest first. Of an object that several hold, the latest version counts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        is_small = sum(map(_size_bytes, paths)) <= KEPT_IN_MEMORY_BYTES
        files = [OsmFile(path, keeps_batches=is_small) for path in paths]
        are_dated = all(file.timestamp_s for file in files)
        # OSM numbers nodes as they are made, so the highest id dates a file that states no date.
        self.files = sorted(
            files,
            key=lambda file: (file.timestamp_s if are_dated else 0, file.listings[Nodes].ids[-1:].tolist()),
            reverse=True,
        )
        for one, other in combinations(files, 2):
            _refuse_shared_drafts(one, other)
            _refuse_rival_edits(one, other)

    def best(self, kind: type, ids: Array) -> tuple[Array, Array]:
        """Return the number of the file with the best copy of each object, or NO_FILE, and its row there.

        The best copy has the highest version. If versions are equal or missing, it is that of the newest
        file. A user's edit outranks any version, since an editor leaves that as it was.
        """
        rows = positions_in(self.files[0].listings[kind].ids, ids)
        owners = np.where(rows >= 0, 0, NO_FILE)
        for number, file in enumerate(self.files[1:], 1):
            listing = file.listings[kind]
            own_rows = positions_in(listing.ids, ids)
            is_better = (own_rows >= 0) & (owners == NO_FILE)
            for rival_number, rival in enumerate(self.files[:number]):
                shared = np.flatnonzero((own_rows >= 0) & (owners == rival_number))
                to_beat = rival.listings[kind].versions[rows[shared]]
                is_better[shared] = (to_beat > 0) & (listing.versions[own_rows[shared]] > to_beat)
            owners[is_better] = number
            rows[is_better] = own_rows[is_better]
        for number, file in enumerate(self.files):
            if kind in file.edits:
                is_edited = file.has_edited(kind, ids)
                rows[is_edited] = positions_in(file.listings[kind].ids, ids[is_edited])
                owners[is_edited] = np.where(rows[is_edited] >= 0, number, NO_FILE)
        return owners, rows

    def is_edited_elsewhere(self, file: OsmFile, objects: Objects) -> Array:
        """Tell which of a file's objects another file marks as changed or deleted."""
        is_edited = np.zeros(len(objects), np.bool_)
        for other in self.files:
            if other is not file:
                is_edited |= other.has_edited(type(objects), objects.ids)
        return is_edited

    def is_best_copy(self, file: OsmFile, objects: Objects) -> Array:
        """Tell for each of a file's objects whether this copy is the one that the map uses."""
        is_best: Array = self.best(type(objects), objects.ids)[0] == self.files.index(file)
        return is_best

    def locate(self, ways: Ways) -> None:
        """Fill in the points of the ways' nodes. One that no file lists keeps what the way itself gives."""
        owners, rows = self.best(Nodes, ways.node_ids)
        for number, file in enumerate(self.files):
            entries = np.flatnonzero(owners == number)
            ways.points_e7[entries] = file.listings[Nodes].points_e7.take(rows[entries], axis=0)


def _size_bytes(path: Path) -> int:
    with reporting_damage(path):
        return path.stat().st_size


def _refuse_shared_drafts(one: OsmFile, other: OsmFile) -> None:
    """Refuse two files that share a negative id.

    Editors number new objects from -1 in each file, so the same id there may stand for different objects.
    """
    for kind, listing in one.listings.items():
        if other.holds(kind, listing.ids[: listing.ids.searchsorted(0)]).any():
            raise MapFileError(
                f"{one.path} and {other.path} use the same negative ids, which may stand for different "
                "objects. Merge them in the editor that made them, and open the result."
            )


def _refuse_rival_edits(one: OsmFile, other: OsmFile) -> None:
    """Refuse two files that both edit an object, unless both delete it. One edit would be lost."""
    for kind, ids in one.edits.items():
        is_kept = one.holds(kind, ids) | other.holds(kind, ids)
        if len(rivals := ids[is_kept & other.has_edited(kind, ids)]):
            raise MapFileError(
                f"{one.path} and {other.path} both edit {KINDS[ALL_KINDS.index(kind)]}{rivals[0]}. "
                "Merge them in JOSM, and open the result."
            )

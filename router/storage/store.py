"""Writing and reading the `.router` file: named arrays behind a checksum. docs/format.md describes it.

A large file is mapped into memory, so that it opens at once and processes share one copy.
"""

import copy
import json
import math
import os
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import xxhash
from numpy.typing import DTypeLike

from router.core.arrays import CACHE_LINE, Array, Strings, aligned
from router.core.errors import MapFileError
from router.core.files import CacheRecord, PathLike, cache_folder, open_shared, replacing, stamp_of
from router.core.progress import Progress
from router.core.version import VERSION
from router.storage.mapping import MappedFile
from router.storage.packed import BLOCK, PackedNumbers

MAGIC = b"\x89ROUTER\n"
FORMAT_VERSION = 2
HEADER = struct.Struct("<8sI16s")  # magic, version, and the checksum of all that follows
SIZE = struct.Struct("<I")  # the length of the manifest
# A smaller file is read and checked on every opening, which takes a few milliseconds.
MAPPED_FROM_BYTES = 16_000_000
BYTES_AT_ONCE = 1 << 25

Sections = Mapping[str, Mapping[str, Array | Strings | PackedNumbers]]


def named_arrays(sections: Sections) -> dict[str, Array]:
    """Return the arrays of these sections, by the names that they have in a file."""
    arrays: dict[str, Array] = {}
    for section, members in sections.items():
        for name, member in members.items():
            if isinstance(member, Strings):
                arrays |= {f"{section}.{name}.first": member.first, f"{section}.{name}.utf8": member.utf8}
            elif isinstance(member, PackedNumbers):
                arrays |= {f"{section}.{name}.first": member.first, f"{section}.{name}.packed": member.data}
            else:
                arrays[f"{section}.{name}"] = member
    return arrays


def is_prepared(path: Path) -> bool:
    """Tell whether a file is meant to be a `.router` file, by its first bytes or its name."""
    with open_shared(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC or path.suffix.lower() == ".router"


def _described(dtype: np.dtype[Any]) -> str | list[list[str]]:
    """Return a dtype as the manifest writes it."""
    return [[name, dtype[name].str] for name in dtype.names] if dtype.names else dtype.str


def _parts(content: Array, title: str) -> Iterator[Array]:
    """Yield the content in pieces, with a progress bar."""
    with Progress(title, len(content)) as progress:
        for start in range(0, len(content), BYTES_AT_ONCE):
            yield (part := content[start : start + BYTES_AT_ONCE])
            progress.advance(len(part))


class Writer:
    """Adds sections to a file one by one. The manifest comes last, so each can be freed once written."""

    def __init__(self, file: BinaryIO, path: Path, facts: Mapping[str, Any]) -> None:
        self._file = file
        self._path = path
        self._checksum = xxhash.xxh3_128()
        self._manifest: dict[str, Any] = {"facts": facts, "arrays": {}}
        file.write(bytes(HEADER.size))

    def add(self, sections: Sections) -> None:
        arrays = named_arrays(sections)
        with Progress("Writing", sum(array.nbytes for array in arrays.values())) as progress:
            for name, array in arrays.items():
                self._write(bytes(-self._file.tell() % CACHE_LINE))
                entry = {"type": _described(array.dtype), "shape": array.shape, "offset": self._file.tell()}
                self._manifest["arrays"][name] = entry
                self._write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
                progress.advance(array.nbytes)

    def so_far(self) -> "Reader | None":
        """Return a reader of what has been added, if that is large enough to be worth mapping."""
        self._file.flush()
        if self._file.tell() < MAPPED_FROM_BYTES:
            return None
        content = MappedFile(self._file.fileno(), self._path).content
        self._file.seek(0, os.SEEK_END)  # on Windows, mapping a file rewinds it
        return Reader(
            self._path, content, FORMAT_VERSION, json.loads(self._manifest_text()), needs_check=False
        )

    def finish(self) -> None:
        manifest = self._manifest_text()
        self._write(manifest + SIZE.pack(len(manifest)))
        self._file.seek(0)
        self._file.write(HEADER.pack(MAGIC, FORMAT_VERSION, self._checksum.digest()))

    def _manifest_text(self) -> bytes:
        return json.dumps(self._manifest, default=float).encode()

    def _write(self, content: Any) -> None:
        self._checksum.update(content)
        self._file.write(content)


@contextmanager
def writing(path: PathLike, facts: Mapping[str, Any], cache_dir: PathLike | None = None) -> Iterator[Writer]:
    """Yield a writer whose file takes the place of `path` once the block has succeeded."""
    target = Path(path).expanduser()
    with replacing(path) as draft, open_shared(draft, "rb+") as file:
        writer = Writer(file, target, facts)
        yield writer
        writer.finish()
        written = os.fstat(file.fileno())
    # Record a large file as checked, since we wrote it, unless another process has already replaced it.
    if written.st_size >= MAPPED_FROM_BYTES and os.path.samestat(written, status := target.stat()):
        _check_record(target, cache_dir).write(_passed(status))


def _check_record(path: Path, cache_dir: PathLike | None) -> CacheRecord:
    """Return the cache's record of when this file last passed its checks."""
    return CacheRecord(cache_folder(cache_dir), ("checked", str(path.resolve())))


def _passed(status: os.stat_result) -> dict[str, Any]:
    """Return the record of a file that has passed. It holds only for this stamp and this release."""
    return {"stamp": stamp_of(status), "release": VERSION}


_to_copy: ContextVar[frozenset[Path]] = ContextVar("to_copy", default=frozenset())


@contextmanager
def reading_copies_of(paths: Iterable[Path]) -> Iterator[None]:
    """Within the block, map these files from temporary copies, so that writing over them does no harm."""
    token = _to_copy.set(frozenset(path.expanduser() for path in paths))
    try:
        yield
    finally:
        _to_copy.reset(token)


def _mapped(file: BinaryIO, path: Path) -> MappedFile:
    if path in _to_copy.get():
        # With no room for a copy, the file itself serves for as long as it stays unchanged.
        with suppress(OSError), tempfile.TemporaryFile() as private:
            shutil.copyfileobj(file, private, 1 << 20)
            private.flush()
            return MappedFile(private.fileno(), path)
    return MappedFile(file.fileno(), path)


@contextmanager
def reading(path: Path, cache_dir: PathLike | None = None) -> Iterator["Reader"]:
    """Yield a reader of a file. If the block succeeds, a large one counts as checked until it changes."""
    with open_shared(path, "rb") as file:
        status = os.fstat(file.fileno())
        mapped = _mapped(file, path) if status.st_size >= MAPPED_FROM_BYTES else None
        if mapped:
            content = mapped.content
        else:
            content = aligned((status.st_size,), np.uint8)
            content = content[: cast(BufferedReader, file).readinto(content.data)]
        has_changed = stamp_of(os.fstat(file.fileno())) != stamp_of(status)
    version, checksum = _header(path, content)
    needs_check = not mapped or has_changed or _check_record(path, cache_dir).read() != _passed(status)
    if needs_check:
        found = xxhash.xxh3_128()
        for part in _parts(content[HEADER.size :], "Checking the map"):
            found.update(part.data)
        if found.digest() != checksum:
            raise _damaged(path, "its checksum is wrong, so it was cut short or changed")
    try:
        manifest, arrays = _manifest(content, version)
        reader = Reader(path, arrays, version, manifest, needs_check, mapped)
    except (ValueError, KeyError, TypeError, RecursionError, struct.error) as error:
        raise _damaged(path, "its table of contents is unreadable") from error
    yield reader
    if mapped and needs_check:
        mapped.require_unchanged()
        _check_record(path, cache_dir).write(_passed(status))


def _header(path: Path, content: Array) -> tuple[int, bytes]:
    """Return the format's version and the checksum."""
    if len(content) < HEADER.size + SIZE.size:
        raise _damaged(path, "it is cut short")
    magic, version, checksum = HEADER.unpack_from(content.data)
    if magic != MAGIC or version == 0:
        raise _damaged(path, "it does not begin as a prepared map does")
    if version > FORMAT_VERSION:
        raise MapFileError(
            f"{path} is in format {version}, and this release reads formats up to {FORMAT_VERSION}. "
            "Upgrade street-router, or prepare the map again."
        )
    return version, checksum


def _manifest(content: Array, version: int) -> tuple[Any, Array]:
    """Return the manifest, and the bytes from which its offsets count."""
    if version == 1:  # Its manifest comes before the arrays. maps/format_1.py converts all the rest.
        start = HEADER.size + SIZE.size
        end = start + SIZE.unpack_from(content.data, HEADER.size)[0]
        return json.loads(content[start:end].tobytes()), content[end:]
    end = len(content) - SIZE.size
    return json.loads(content[end - SIZE.unpack_from(content.data, end)[0] : end].tobytes()), content


def _damaged(path: Path, why: str) -> MapFileError:
    return MapFileError(f"{path} is damaged: {why}. Copy it again, or rerun `router prepare`.")


def _are_below(values: Array, limit: int) -> bool:
    """Tell whether 0 <= value < limit for all of these values."""
    return bool(values.max() < limit and (values.dtype.kind == "u" or values.min() >= 0))


class Reader:
    """Hands out a file's arrays. Kernels check no bounds, so every array is checked before one sees it.

    Attributes:
        needs_check: Whether the values must be checked. They need not be if this very file has passed before.
        mapped: The file, if the arrays are views of it and not copies.
    """

    def __init__(
        self,
        path: Path,
        content: Array,
        version: int,
        manifest: Mapping[str, Any],
        needs_check: bool,
        mapped: MappedFile | None = None,
    ) -> None:
        self.path = path
        self.version = version
        self.needs_check = needs_check
        self.mapped = mapped
        self.facts: dict[str, Any] = dict(manifest["facts"])
        self._content = content
        self._entries = dict(manifest["arrays"])
        self._replaced: dict[str, Array] = {}
        self._prefix = ""

    def damaged(self, why: str) -> MapFileError:
        return _damaged(self.path, why)

    def has(self, section: str) -> bool:
        return any(name.startswith(f"{self._prefix}{section}.") for name in (*self._entries, *self._replaced))

    def fact(self, name: str, kind: Any) -> Any:
        """Return one of the manifest's facts, which must be an instance of `kind`."""
        if not isinstance(value := self.facts.get(name), kind):
            raise self.damaged(f"it does not state its {name}")
        return value

    def section(self, name: str) -> "Reader":
        """Return a reader of the arrays saved under this section's name."""
        part = copy.copy(self)
        part._prefix = f"{name}."
        return part

    def with_replaced(self, sections: Sections, **facts: Any) -> "Reader":
        """Return a reader that gives these arrays and facts in place of the file's. A migration uses this."""
        migrated = copy.copy(self)
        migrated._replaced = self._replaced | named_arrays(sections)
        migrated.facts = self.facts | facts
        return migrated

    def require(self, holds: object, name: str) -> None:
        """Refuse the file unless a condition on the named array holds."""
        if not holds:
            raise self.damaged(f"its array {self._prefix}{name} is impossible")

    def array(
        self,
        name: str,
        dtype: DTypeLike,
        length: int | None = None,
        below: int | Mapping[str, int] | None = None,
        dimensions: int = 1,
    ) -> Array:
        """Return an array of this type and length whose values (or named fields) lie in 0 <= x < below."""
        array = self._replaced.get(self._prefix + name)
        if array is None:
            array = self._stored(name, np.dtype(dtype))
        self.require(array.dtype == dtype and array.ndim == dimensions and length in (None, len(array)), name)
        if self.needs_check and below is not None and array.size:
            if isinstance(below, int):
                self.require(_are_below(array, below), name)
            else:
                self.require(all(_are_below(array[field], limit) for field, limit in below.items()), name)
        return array

    def _stored(self, name: str, dtype: np.dtype[Any]) -> Array:
        """Return a view of an array in the file, which must have this type and begin on a cache line."""
        try:
            entry = self._entries[self._prefix + name]
            shape = tuple(entry["shape"])
            start = entry["offset"]
            self.require(entry["type"] == _described(dtype) and len(shape) > 0 and min(shape) >= 0, name)
            array = np.frombuffer(self._content, dtype, math.prod(shape), start).reshape(shape)
            self.require((self._content.ctypes.data + start) % CACHE_LINE == 0, name)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise self.damaged(f"its array {self._prefix}{name} is missing") from error
        return array

    def offsets(self, name: str, dtype: DTypeLike, groups: int | None, total: int) -> Array:
        """Return an array that divides `total` items into consecutive groups."""
        first = self.array(name, dtype, None if groups is None else groups + 1)
        self.require(len(first) and first[0] == 0 and first[-1] == total, name)
        self.require(not self.needs_check or (first[:-1] <= first[1:]).all(), name)
        return first

    def packed(self, name: str, count: int) -> PackedNumbers:
        data = self.array(f"{name}.packed", np.uint8)
        first = self.offsets(f"{name}.first", "<i8", math.ceil(count / BLOCK), len(data))
        numbers = PackedNumbers(first, data, count)
        self.require(not self.needs_check or numbers.is_whole(), name)
        return numbers

    def strings(self, name: str) -> Strings:
        utf8 = self.array(f"{name}.utf8", np.uint8)
        return Strings(self.offsets(f"{name}.first", "<i8", None, len(utf8)), utf8)

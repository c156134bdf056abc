"""The `.router` file: named arrays behind a checksum. docs/format.md describes it."""

import json
import math
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import DTypeLike

from router.core.arrays import CACHE_LINE, Array, Strings, aligned
from router.core.errors import MapFileError
from router.core.files import PathLike, replacing

MAGIC = b"\x89ROUTER\n"
FORMAT_VERSION = 1
HEADER = struct.Struct("<8sI16sI")  # magic, version, checksum of all that follows it, manifest bytes
CHECKED_FROM = HEADER.size - 4

Sections = Mapping[str, Mapping[str, Array | Strings]]


def named_arrays(sections: Sections) -> dict[str, Array]:
    """Return the arrays of these sections, by the names that they have in a file."""
    arrays: dict[str, Array] = {}
    for section, members in sections.items():
        for name, member in members.items():
            if isinstance(member, Strings):
                arrays |= {f"{section}.{name}.first": member.first, f"{section}.{name}.utf8": member.utf8}
            else:
                arrays[f"{section}.{name}"] = member
    return arrays


def write(path: PathLike, facts: Mapping[str, Any], sections: Sections) -> None:
    entries, size = {}, 0
    body: list[Any] = []
    for name, array in named_arrays(sections).items():
        entries[name] = {"type": _described(array.dtype), "shape": array.shape, "offset": size}
        padding = bytes(-array.nbytes % CACHE_LINE)
        body += [np.ascontiguousarray(array).reshape(-1).view(np.uint8), padding]
        size += array.nbytes + len(padding)
    manifest = json.dumps({"facts": facts, "arrays": entries}, default=float).encode()
    manifest += b" " * (-(HEADER.size + len(manifest)) % CACHE_LINE)
    checksum = xxhash.xxh3_128(struct.pack("<I", len(manifest)) + manifest)
    for part in body:
        checksum.update(part)
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(
            [HEADER.pack(MAGIC, FORMAT_VERSION, checksum.digest(), len(manifest)), manifest, *body]
        )


def is_prepared(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC or path.suffix.lower() == ".router"


def _described(dtype: np.dtype[Any]) -> str | list[list[str]]:
    return [[name, dtype[name].str] for name in dtype.names] if dtype.names else dtype.str


class Reader:
    """A file whose checksum holds. Kernels check no bounds, so each array is checked here.

    It is read, not memory-mapped: a mapped file that someone copies over would change under the kernels.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._prefix = ""
        with path.open("rb") as file:
            if len(header := file.read(HEADER.size)) < HEADER.size:
                raise self.damaged("it is cut short")
            magic, version, checksum, manifest_size = HEADER.unpack(header)
            if magic != MAGIC or version == 0:
                raise self.damaged("it does not begin as a prepared map does")
            if version > FORMAT_VERSION:
                raise MapFileError(
                    f"{path} is in format {version}, and this release reads formats up to {FORMAT_VERSION}. "
                    "Upgrade street-router, or prepare the map again."
                )
            room = aligned((os.fstat(file.fileno()).st_size,), np.uint8).data
            file.seek(0)
            self._bytes = room[: file.readinto(room)]
        if xxhash.xxh3_128_digest(self._bytes[CHECKED_FROM:]) != checksum:
            raise self.damaged("its checksum is wrong, so it was cut short or changed")
        self._body = HEADER.size + manifest_size
        try:
            manifest = json.loads(bytes(self._bytes[HEADER.size : self._body]))
            self.facts: dict[str, Any] = dict(manifest["facts"])
            self._entries: dict[str, Any] = dict(manifest["arrays"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise self.damaged("its table of contents is unreadable") from error

    def damaged(self, why: str) -> MapFileError:
        return MapFileError(f"{self.path} is damaged: {why}. Copy it again, or rerun `router prepare`.")

    def has(self, section: str) -> bool:
        return any(name.startswith(f"{self._prefix}{section}.") for name in self._entries)

    def fact(self, name: str, kind: Any) -> Any:
        if not isinstance(value := self.facts.get(name), kind):
            raise self.damaged(f"it does not state its {name}")
        return value

    def section(self, name: str) -> "Reader":
        """Return a reader of the arrays saved under this section's name."""
        part = object.__new__(Reader)
        vars(part).update(vars(self), _prefix=f"{name}.")
        return part

    def require(self, holds: object, name: str) -> None:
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
        dtype = np.dtype(dtype)
        try:
            entry = self._entries[self._prefix + name]
            shape, start = tuple(entry["shape"]), self._body + entry["offset"]
            self.require(entry["type"] == _described(dtype) and start % CACHE_LINE == 0, name)
            self.require(len(shape) == dimensions and min(shape) >= 0 and length in (None, shape[0]), name)
            array = np.frombuffer(self._bytes, dtype, math.prod(shape), start).reshape(shape)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise self.damaged(f"its array {self._prefix}{name} is missing") from error
        if below is not None and array.size:
            limits = [(array, below)] if isinstance(below, int) else [(array[f], n) for f, n in below.items()]
            for values, limit in limits:
                self.require(values.max() < limit and (values.dtype.kind == "u" or values.min() >= 0), name)
        return array

    def offsets(self, name: str, dtype: DTypeLike, groups: int | None, total: int) -> Array:
        """Return an array that divides `total` items into consecutive groups."""
        first = self.array(name, dtype, None if groups is None else groups + 1)
        self.require(len(first) and first[0] == 0 and first[-1] == total, name)
        self.require((first[:-1] <= first[1:]).all(), name)
        return first

    def strings(self, name: str) -> Strings:
        utf8 = self.array(f"{name}.utf8", np.uint8)
        return Strings(self.offsets(f"{name}.first", "<i8", None, len(utf8)), utf8)

"""Remembering what is known of a file for as long as it stays the same, so that it need not be read again."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from router.core.errors import InputError
from router.core.files import replacing

STAMPS = "stamps"  # their folder in the cache


def stamp_of(status: os.stat_result) -> list[int]:
    """Return what any write to a file changes. A program can set `mtime` back, but not `ctime`."""
    return [status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class Note:
    """A small record in the cache. One that is missing, damaged or cannot be written only costs time."""

    def __init__(self, cache: Path, subject: object) -> None:
        self._path = cache / STAMPS / f"{xxhash.xxh3_128_hexdigest(ascii(subject).encode())}.json"

    def read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def write(self, record: dict[str, Any]) -> None:
        with suppress(OSError, InputError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as draft:
                draft.write_text(json.dumps(record), encoding="utf-8")

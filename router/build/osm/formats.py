"""Telling an OSM file's format by its content, as names often lie, and saying what is wrong with it."""

import bz2
import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any
from xml.parsers.expat import ExpatError

from lz4.block import LZ4BlockError

from router.build.osm.pbf import is_pbf, open_pbf
from router.build.osm.source import Source
from router.build.osm.text_formats import XmlReader, read_overpass_json
from router.core.errors import MapFileError, RouterError
from router.core.progress import Progress

UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
_PIECE_BYTES = 1 << 20
MAX_EXPANSION = 100  # OSM XML packs about tenfold
ALWAYS_UNPACKED = 32 << 20
# What reading raises when the data is not what its format says.
_DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, OverflowError)
_BAD_ENCODING = (ExpatError, RecursionError, zlib.error, LZ4BlockError)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn the errors that damaged data causes within the block into a MapFileError."""
    try:
        yield
    except RouterError:
        raise
    except (*_DAMAGE, *_BAD_ENCODING) as error:
        raise MapFileError(
            f"{path} cannot be read as OSM data ({error}). If it was cut short, download it again."
        ) from error


def open_source(path: Path) -> Source:
    """Return the blocks of a file in any format. Raises MapFileError if it is no map, or is damaged."""
    with blaming(path), path.open("rb") as raw:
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


def _read_xml(path: Path, file: IO[bytes], raw: IO[bytes]) -> Source:
    reader, done = XmlReader(path), 0
    with Progress(f"Parsing {path.name}", path.stat().st_size) as progress:
        while piece := file.read(_PIECE_BYTES):
            reader.feed(piece)
            progress.advance(raw.tell() - done)
            done = raw.tell()
    return reader.finish()


def _refuse_expansion(path: Path, file: IO[bytes]) -> None:
    """Stop as soon as a compressed file has unpacked to far more than map data ever does."""
    limit = max(MAX_EXPANSION * path.stat().st_size, ALWAYS_UNPACKED)
    if file.seek(limit + 1) > limit:
        raise MapFileError(
            f"{path} unpacks to over {MAX_EXPANSION} times its size. If it is a map, unpack it first."
        )
    file.seek(0)

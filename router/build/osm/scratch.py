"""Writing temporary OSM files."""

import ctypes
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import osmium

from router.core.errors import MapFileError


@contextmanager
def writing(file: osmium.io.File) -> Iterator[osmium.SimpleWriter]:
    writer = osmium.SimpleWriter(file, overwrite=True)
    try:
        yield writer
    finally:
        try:
            writer.close()
        except RuntimeError as error:
            # Its destructor would close it again and abort the process, so it must never be freed.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))
            raise no_room_error() from error


@contextmanager
def locations_on_disk(folder: Path) -> Iterator[osmium.NodeLocationsForWays]:
    """Yield a handler that keeps nodes' locations in a file. It must not be used after the block."""
    # osmium checks for room before it maps more of the file, except on a disk with none at all.
    if (disk := shutil.disk_usage(folder)).total and not disk.free:
        raise no_room_error()
    with (folder / "locations").open("wb") as file:
        name = f"/dev/fd/{file.fileno()}" if "," in file.name else file.name  # a comma would end the name
        locations = osmium.NodeLocationsForWays(osmium.index.create_map(f"sparse_file_array,{name}"))
        locations.ignore_errors()
        try:
            yield locations
        finally:
            with suppress(OSError):  # osmium never closes the file, so deleting it would free no space
                file.truncate(0)


def is_out_of_room(error: Exception) -> bool:
    """Go by the system's words, since osmium's errors carry no number."""
    return any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


def no_room_error() -> MapFileError:
    return MapFileError(
        f"Reading a map needs temporary files, and {tempfile.gettempdir()} has no room for them. "
        "Free some space there, or set TMPDIR to another folder."
    )

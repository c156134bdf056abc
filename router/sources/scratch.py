"""Writing temporary OSM files."""

import ctypes
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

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
            raise MapFileError(
                f"Reading a map needs temporary files, and {tempfile.gettempdir()} has no room for them. "
                "Free some space there, or set TMPDIR to another folder."
            ) from error

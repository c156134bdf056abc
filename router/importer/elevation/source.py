"""What `elevation=` names."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from router.core.errors import InputError, MapFileError
from router.core.files import PathLike, cache_folder
from router.graph.sections import DOWNLOADED_TILES

ElevationLike: TypeAlias = PathLike | Sequence[PathLike] | bool | None

SUFFIXES = (".tif", ".tiff", ".hgt", ".hgt.zip", ".hgt.gz", ".asc")


class ElevationError(MapFileError):
    """The rasters cannot be used, though the streets may be sound."""


@dataclass(frozen=True)
class Elevation:
    files: tuple[Path, ...] = ()
    tile_folder: Path | None = None  # if public tiles are to be downloaded, where they are kept

    @classmethod
    def of(cls, given: "ElevationLike | Elevation", cache_dir: PathLike | None) -> "Elevation | None":
        """Return the source that a user names, if any. Raises MapFileError if its files are not there."""
        if given is None or given is False:
            return None
        if given is True:
            return cls(tile_folder=cache_folder(cache_dir) / "elevation")
        if isinstance(given, Elevation):
            return given
        paths = list(given) if isinstance(given, list | tuple) else [given]
        named = [Path(path).expanduser() for path in paths if path and isinstance(path, str | os.PathLike)]
        if not named or len(named) < len(paths):
            raise InputError(
                f"elevation must be a raster file, a folder of them, or True to download tiles, "
                f"not {given!r:.60}."
            )
        return cls(tuple(sorted({file.absolute() for path in named for file in _rasters_in(path)})))

    @property
    def name(self) -> str:
        if self.tile_folder:
            return DOWNLOADED_TILES
        first, *others = (file.name for file in self.files)
        return f"{first} and {len(others):,} more" if others else first


def _rasters_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise MapFileError(f"Cannot read heights from {path}: there is no such file or folder.")
    # Hidden files, such as those that macOS puts beside a copy, have a raster's name but are none.
    visible = (file for file in path.rglob("[!.]*") if file.is_file())
    if not (rasters := [file for file in visible if file.name.lower().endswith(SUFFIXES)]):
        raise MapFileError(f"{path} holds no elevation raster. Their names end in {', '.join(SUFFIXES)}.")
    return rasters

"""The height of the ground at many points, from rasters in any CRS.

The rasters are the user's own files, or the public Terrain Tiles, which are downloaded here. Those are
gzipped SRTM files of one degree square.
"""

import gzip
import math
import time
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from router.core.arrays import Array
from router.core.errors import DownloadError, require
from router.core.files import replacing
from router.core.geometry import great_circle_m
from router.core.progress import Progress, announce
from router.core.service import USER_AGENT, Service, TryAgainError, endpoint, host_of, retry_after_s
from router.graph.sections import TILES_CREDIT_URL
from router.importer.elevation.source import ElevationError
from router.storage.scratch import blocks

DRIVERS = ["GTiff", "SRTMHGT", "AAIGrid"]  # others, such as VRT, can name files on the network
# By default GDAL writes an index beside a gzipped file, and caches its contents under its name, which goes
# stale if the file is replaced.
LEAVING_NO_TRACE = {"CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO", "CPL_VSIL_GZIP_SAVE_INFO": "NO"}
WGS_84 = "EPSG:4326"
WINDOW = 1024  # so many cells square are read at a time
POSSIBLE_M = (-500, 9000)  # a value beyond these marks a void, whether or not its file says so
FOOT_M = 0.3048


PUBLIC_URL = "https://s3.amazonaws.com/elevation-tiles-prod/skadi"
MAX_TILES = 100
TILE_BYTES = (2 * 1201**2, 2 * 3601**2)  # unpacked, at three and at one second of arc
INTERVAL_S = 0.2
TIMEOUT_S = 60
DEADLINE_S = 900
_ADVICE = "Try later, set ROUTER_ELEVATION_URL to another server, or give raster files instead."


def ground_heights(files: Sequence[Path], lat: Array, lon: Array) -> tuple[Array, Array]:
    """Return the height at each point, and the size of the cell that gave it, in metres; or else NaN.

    The finest raster that has a value gives it. Raises ElevationError if a file is no elevation raster.
    """
    heights_m, cells_m = np.full((2, len(lat)), np.nan, np.float32)
    with Progress("Reading heights", len(files)) as progress:
        for file in files:
            with _opened(file) as raster:
                cell_m = _cell_m(raster)
                # A point with no height yet has a cell size of NaN, so the negated test also chooses it.
                wanted = np.flatnonzero(_is_near(raster, lat, lon) & ~(cells_m <= cell_m))
                unit_m = _unit_m(raster, file) if len(wanted) else 1
                for block in blocks(len(wanted)):
                    found_m = _heights_m(raster, unit_m, lat[wanted[block]], lon[wanted[block]])
                    known = ~np.isnan(found_m)
                    heights_m[wanted[block][known]] = found_m[known]
                    cells_m[wanted[block][known]] = cell_m
            progress.advance()
    return heights_m, cells_m


def finest_cell_m(files: Sequence[Path]) -> float:
    """Return the size of the smallest cells of these rasters, which is infinite if there are none."""
    finest_m = math.inf
    for file in files:
        with _opened(file) as raster:
            finest_m = min(finest_m, _cell_m(raster))
    return finest_m


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    rasterio = require("rasterio", "elevation")
    errors = require("rasterio._err", "elevation")
    name = f"/vsigzip/{file}" if file.suffix.lower() == ".gz" else str(file)
    try:
        with rasterio.Env(**LEAVING_NO_TRACE), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.io.DatasetReader(name, driver=DRIVERS) as raster:
                if not raster.crs or raster.transform.is_identity:
                    raise ElevationError(f"{file} does not say where on Earth it lies. Save it with its CRS.")
                if raster.count >= 3 and raster.dtypes[0] == "uint8":
                    raise ElevationError(f"{file} is a picture in colour. Give a raster of heights.")
                yield raster
    except (rasterio.errors.RasterioError, rasterio.errors.CRSError, errors.CPLE_BaseError) as error:
        raise ElevationError(
            f"Cannot read heights from {file}: {str(error.__cause__ or error).rstrip('.')}. Give a whole "
            "GeoTIFF, or an SRTM tile under its own name, such as N42E001.hgt."
        ) from error


def _cell_m(raster: Any) -> float:
    """Return the side of a square as large as the raster's middle cell."""
    from rasterio.warp import transform

    rows = raster.height // 2 + np.array([0, 1, 0])
    columns = raster.width // 2 + np.array([0, 0, 1])
    lon, lat = np.array(transform(raster.crs, WGS_84, *raster.xy(rows, columns, offset="ul")))
    return float(np.float32(math.sqrt(great_circle_m(lat[0], lon[0], lat[1:], lon[1:]).prod())))


def _is_near(raster: Any, lat: Array, lon: Array) -> Array:
    """Tell which points lie in the raster's box. A projection may be undefined for those far outside."""
    from rasterio.warp import transform_bounds

    rows = [0, 0, raster.height, raster.height]
    columns = [0, raster.width] * 2
    x, y = raster.xy(rows, columns, offset="ul")
    west, south, east, north = transform_bounds(raster.crs, WGS_84, min(x), min(y), max(x), max(y))
    width = east - west if east > west else east - west + 360
    is_near: Array = (lat >= south) & (lat <= north) & ((lon - west) % 360 <= width)
    return is_near


def _unit_m(raster: Any, file: Path) -> float:
    """Return the unit of a raster's heights, in metres."""
    unit = (raster.units[0] or raster.crs.to_dict().get("vunits") or "").lower()
    if not unit and raster.crs.is_projected and raster.crs.linear_units_factor[1] != 1:
        announce(f"{file} gives no unit for its heights, so metres are assumed. If they are feet, set 'ft'.")
    return FOOT_M if any(word in unit for word in ("ft", "foot", "feet")) else 1


def _heights_m(raster: Any, unit_m: float, lat: Array, lon: Array) -> Array:
    """Interpolate between the four cells round each point, leaving out those that are void."""
    from rasterio.warp import transform
    from scipy.ndimage import map_coordinates

    x, y = np.array(transform(WGS_84, raster.crs, lon, lat))
    if raster.crs.is_geographic:
        west = min(raster.bounds.left, raster.bounds.right)
        x = west + (x - west) % 360
    columns, rows = np.reshape(~raster.transform, (3, 3))[:2] @ [x, y, np.ones(len(x))]
    inside = np.flatnonzero(
        (rows >= 0) & (rows <= raster.height) & (columns >= 0) & (columns <= raster.width)
    )
    windows = rows[inside] // WINDOW * raster.width + columns[inside] // WINDOW
    heights_m = np.full(len(lat), np.nan)
    for window in np.unique(windows):
        points = inside[windows == window]
        at = np.array([rows[points], columns[points]]) - 0.5  # a value belongs to its cell's centre
        low = at.min(axis=1).clip(0).astype(int)
        high = np.minimum(at.max(axis=1) + 2, raster.shape).astype(int)
        cells = raster.read(1, window=((low[0], high[0]), (low[1], high[1])), masked=True)
        cells_m = (cells.astype(float).filled(np.nan) * raster.scales[0] + raster.offsets[0]) * unit_m
        is_known = (cells_m > POSSIBLE_M[0]) & (cells_m < POSSIBLE_M[1])
        total_m, share = (
            map_coordinates(layer, at - low[:, None], order=1, mode="nearest")
            for layer in (np.where(is_known, cells_m, 0), is_known.astype(float))
        )
        heights_m[points] = total_m / np.where(share >= 0.5, share, np.nan)
    return heights_m


def tiles_at(lat: Array, lon: Array, folder: Path) -> list[Path]:
    """Return the tiles that hold these points, downloading those that the folder lacks.

    One that the server lacks too, as over the sea, is left out. Raises DownloadError if a request fails.
    """
    corners = np.unique((np.floor(lat) + 90) * 360 + (np.floor(lon) + 180) % 360).astype(int).tolist()
    tiles = [folder / _name(corner // 360 - 90, corner % 360 - 180) for corner in corners]
    missing = [tile for tile in tiles if not tile.is_file()]
    if len(missing) > MAX_TILES:
        raise DownloadError(
            f"This map needs {len(missing):,} elevation tiles, and the limit is {MAX_TILES}. "
            "Give a folder of rasters instead."
        )
    if missing:
        _download(missing, folder)
    return [tile for tile in tiles if tile.is_file()]


def _name(south: int, west: int) -> str:
    return f"{'S' if south < 0 else 'N'}{abs(south):02}{'W' if west < 0 else 'E'}{abs(west):03}.hgt.gz"


def _download(tiles: list[Path], folder: Path) -> None:
    base = urlsplit(endpoint("ROUTER_ELEVATION_URL", PUBLIC_URL))
    service = Service("The elevation service", host_of(base.geturl()), INTERVAL_S, _ADVICE)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DownloadError(
            f"Cannot keep a download in {folder}: {error.strerror}. Choose another cache folder."
        ) from error
    announce(f"Asking {service.host} for elevation tiles ({len(tiles)}). Their sources: {TILES_CREDIT_URL}")
    with Progress("Downloading heights", len(tiles)) as progress:
        for tile in tiles:
            url = base._replace(path=f"{base.path.rstrip('/')}/{tile.name[:3]}/{tile.name}").geturl()
            service.ask(partial(_attempt, service, url, tile))
            progress.advance()
    if not any(map(Path.is_file, tiles)):
        announce(f"{service.host} has no tile {tiles[0].name} (HTTP 404). Check ROUTER_ELEVATION_URL.")


def _attempt(service: Service, url: str, tile: Path) -> None:
    """Try once to download a tile. It is kept only if it is whole."""
    import requests  # slow to import, and most maps are prepared without a download

    try:
        with requests.get(url, headers={"User-Agent": USER_AGENT}, timeout=TIMEOUT_S, stream=True) as reply:
            if (status := reply.status_code) == 404:
                return
            if status in (429, 500, 502, 503, 504):
                raise TryAgainError(f"is busy (HTTP {status})", retry_after_s(reply.headers))
            if status != 200:
                raise service.error(f"answered HTTP {status}")
            content = bytearray()
            deadline = time.monotonic() + DEADLINE_S
            for block in reply.iter_content(1 << 16):
                content += block
                if len(content) > 2 * max(TILE_BYTES) or time.monotonic() > deadline:
                    raise service.error(f"did not finish sending {tile.name}")
    except requests.exceptions.ChunkedEncodingError as error:
        raise TryAgainError("broke off its reply") from error
    except requests.RequestException as error:
        raise service.error(f"could not be reached ({type(error).__name__})") from error
    with replacing(tile) as draft:
        draft.write_bytes(content)
        if _unpacked_bytes(draft) not in TILE_BYTES:
            raise service.error(f"sent something other than the tile {tile.name}")


def _unpacked_bytes(file: Path) -> int:
    try:
        with gzip.open(file) as unpacked:
            return len(unpacked.read(max(TILE_BYTES) + 1))
    except (OSError, EOFError, zlib.error):
        return 0

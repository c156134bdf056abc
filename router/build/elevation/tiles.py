"""Downloading the public Terrain Tiles: gzipped SRTM files of one degree square."""

import gzip
import time
import zlib
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import requests

from router.core.arrays import Array
from router.core.errors import DownloadError
from router.core.files import replacing
from router.core.progress import Progress, announce
from router.core.service import USER_AGENT, Service, TryAgainError, endpoint, host_of, retry_after_s

PUBLIC_URL = "https://s3.amazonaws.com/elevation-tiles-prod/skadi"
CREDIT_URL = "https://github.com/tilezen/joerd/blob/master/docs/attribution.md"
MAX_TILES = 100
TILE_BYTES = (2 * 1201**2, 2 * 3601**2)  # unpacked, at three and at one second of arc
INTERVAL_S = 0.2
TIMEOUT_S = 60
DEADLINE_S = 900
_ADVICE = "Try later, set ROUTER_ELEVATION_URL to another server, or give raster files instead."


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
    announce(f"Asking {service.host} for elevation tiles ({len(tiles)}). Their sources: {CREDIT_URL}")
    with Progress("Downloading heights", len(tiles)) as progress:
        for tile in tiles:
            url = base._replace(path=f"{base.path.rstrip('/')}/{tile.name[:3]}/{tile.name}").geturl()
            service.ask(partial(_attempt, service, url, tile))
            progress.advance()
    if not any(map(Path.is_file, tiles)):
        announce(f"{service.host} has no tile {tiles[0].name} (HTTP 404). Check ROUTER_ELEVATION_URL.")


def _attempt(service: Service, url: str, tile: Path) -> None:
    try:
        with requests.get(url, headers={"User-Agent": USER_AGENT}, timeout=TIMEOUT_S, stream=True) as reply:
            if (status := reply.status_code) == 404:
                return
            if status in (429, 500, 502, 503, 504):
                raise TryAgainError(f"is busy (HTTP {status})", retry_after_s(reply.headers))
            if status != 200:
                raise service.error(f"answered HTTP {status}")
            content, deadline = bytearray(), time.monotonic() + DEADLINE_S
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

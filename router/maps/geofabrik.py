"""Finding and downloading the smallest of Geofabrik's extracts that holds a place.

A download grows in a file that is named after the checksum that it should have, so a later attempt adds
only to a part of the same file. It gets the extract's own name once it has that checksum. A *seal* beside it
keeps the checksum, so that a later change to the file is found out too.
"""

import hashlib
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import shapely
import xxhash
from shapely.errors import ShapelyError
from shapely.geometry.base import BaseGeometry

from router.core.errors import DownloadError, InputError
from router.core.files import DRAFT_SUFFIX, replacing, stamp_of
from router.core.progress import Progress, announce, progress_after
from router.core.service import USER_AGENT, Service, TryAgainError, endpoint, host_of, retry_after_s

if TYPE_CHECKING:
    import requests

PUBLIC_URL = "https://download.geofabrik.de"
INDEX = "index-v1.json"
SEAL = "seal.json"
TIMEOUT_S = 60
BLOCK_BYTES = 1 << 16
# An extract holds a place if it has this share of its area, since both outlines are simplified.
WHOLE_SHARE = 0.999
# An extract that has the place's name needs less, since it may leave out territorial waters.
NAMESAKE_SHARE = 0.5
_ADVICE = "Try again, or set ROUTER_GEOFABRIK_URL to a mirror. A download that broke off is resumed."


class Region(NamedTuple):
    """An entry of Geofabrik's index."""

    id: str
    name: str
    url: str
    shape: BaseGeometry

    def share_of(self, place: BaseGeometry) -> float:
        return self.shape.intersection(place).area / place.area


class Geofabrik:
    """The extracts at ROUTER_GEOFABRIK_URL, and the copies of them in the cache's folder of downloads."""

    def __init__(self, downloads: Path) -> None:
        self._downloads = downloads
        self._url = endpoint("ROUTER_GEOFABRIK_URL", PUBLIC_URL).rstrip("/")
        self._service = Service("Geofabrik", host_of(self._url), 1, _ADVICE)

    def extract_for(self, place: BaseGeometry, names: list[str], refresh: bool) -> tuple[Region, Path]:
        """Return the smallest region that holds a place, and its file, which is downloaded if need be."""
        index = self._folder(INDEX) / INDEX
        if not refresh:
            with suppress(OSError, ValueError):
                region = _smallest_holding(_regions(index.read_bytes()), place, names)
                if region and _is_sound(self._file(region)):
                    return region, self._file(region)
        try:
            region = _smallest_holding(self._fetch_index(index), place, names)
            if region is None:
                raise DownloadError(
                    f"No extract at {self._service.host} holds {names[0]!r}. Name a part of it, or join "
                    "several extracts with Router.open([file, file]) or --network FILE --network FILE."
                )
            self._service.ask(lambda: self._fetch_extract(region, refresh))
        except OSError as error:
            raise DownloadError(
                f"Cannot keep a download in {self._downloads}: {error.strerror}. Choose another cache folder."
            ) from error
        return region, self._file(region)

    def _folder(self, name: str) -> Path:
        return self._downloads / xxhash.xxh3_128_hexdigest(ascii(("geofabrik", name)).encode())

    def _file(self, region: Region) -> Path:
        stem = "-".join(re.findall(r"[a-z0-9]+", region.id.lower()))[:40] or "extract"
        return self._folder(region.id) / f"{stem}.osm.pbf"

    def _fetch_index(self, index: Path) -> list[Region]:
        announce(f"Looking for an extract at {self._service.host}. Data © OpenStreetMap contributors, ODbL.")
        content = self._service.ask(lambda: self._get(f"{self._url}/{INDEX}", stream=False).content)
        try:
            regions = _regions(content)
        except ValueError as error:
            raise self._service.error("sent no list of extracts") from error
        index.parent.mkdir(parents=True, exist_ok=True)
        with replacing(index) as draft:
            draft.write_bytes(content)
        return regions

    def _fetch_extract(self, region: Region, refresh: bool) -> None:
        """Make one attempt. Only one process at a time gets here, so another may have done the work."""
        file = self._file(region)
        if not refresh and _is_sound(file):
            return
        # A mirror's index still names Geofabrik's own server.
        url = self._url + region.url.removeprefix(PUBLIC_URL) if _is_public(region.url) else region.url
        checksum = self._checksum(url)
        if file.exists() and _md5(file) == checksum:
            announce(f"The extract of {region.name} is up to date.")
            _seal(file, checksum)
            return
        part = file.with_name(f"{checksum}{DRAFT_SUFFIX}")
        file.parent.mkdir(parents=True, exist_ok=True)
        for outdated in set(file.parent.glob(f"*{DRAFT_SUFFIX}")) - {part}:
            outdated.unlink()
        part.touch()
        is_resumed = part.stat().st_size > 0
        final_url = self._append_the_rest(region, url, part)
        found = _md5(part)
        # The "latest" file may be a redirection to a dated one, whose own checksum is then the right one.
        if found != checksum and found != self._checksum(final_url):
            part.unlink()
            reason = "sent a file that does not match its checksum, which was not kept"
            raise TryAgainError(reason) if is_resumed else self._service.error(reason)
        with replacing(file) as draft:
            os.replace(part, draft)
        _seal(file, found)

    def _checksum(self, url: str) -> str:
        if found := re.match(rb"[0-9a-f]{32}\b", self._get(f"{url}.md5", stream=False).content.lower()):
            return found[0].decode()
        raise self._service.error("sent no checksum for the extract")

    def _append_the_rest(self, region: Region, url: str, part: Path) -> str:
        """Download what a part lacks, and return the URL that it came from after any redirection."""
        import requests

        held = part.stat().st_size
        with self._get(url, stream=True, from_byte=held) as reply:
            if reply.status_code == 416:  # there is no rest
                return reply.url
            if reply.status_code != 206:  # the server sends all of it
                held = 0
            length = reply.headers.get("Content-Length", "")
            rest = int(length) if length.isdecimal() else 0
            size = f"{(held + rest) / 1e6:,.1f} MB" if rest else "size unknown"
            resumed = f", of which {held / 1e6:,.1f} MB are here" if held else ""
            announce(f"Downloading Geofabrik's extract of {region.name} ({size}{resumed}).")
            if rest > (free := shutil.disk_usage(part.parent).free):
                raise DownloadError(
                    f"The extract of {region.name} needs {rest / 1e6:,.0f} MB, and {self._downloads} has "
                    f"{free / 1e6:,.0f} MB free. Choose another cache folder."
                )
            with (
                part.open("ab" if held else "wb") as file,
                progress_after(0),
                Progress("Downloading", rest or None, "B") as progress,
            ):
                try:
                    for block in reply.iter_content(BLOCK_BYTES):
                        file.write(block)
                        progress.advance(len(block))
                except requests.RequestException as error:
                    raise TryAgainError("broke off the download") from error
            if part.stat().st_size < held + rest:
                raise TryAgainError("broke off the download")
            return reply.url

    def _get(self, url: str, stream: bool, from_byte: int = 0) -> "requests.Response":
        import requests  # This is slow to import, and a download that is already cached does not need it.

        headers = {"User-Agent": USER_AGENT}
        if stream:
            headers["Accept-Encoding"] = "identity"  # so that lengths and ranges count the file's own bytes
        if from_byte:
            headers["Range"] = f"bytes={from_byte}-"
        try:
            reply = requests.get(url, headers=headers, timeout=TIMEOUT_S, stream=stream)
        except (requests.ReadTimeout, requests.exceptions.ChunkedEncodingError) as error:
            raise TryAgainError("broke off its reply") from error
        except requests.RequestException as error:
            raise self._service.error(f"could not be reached ({type(error).__name__})") from error
        if reply.status_code == 200 or (from_byte and reply.status_code in (206, 416)):
            return reply
        reply.close()
        if reply.status_code in (429, 502, 503, 504):
            raise TryAgainError(f"is busy (HTTP {reply.status_code})", retry_after_s(reply.headers))
        raise self._service.error(f"answered HTTP {reply.status_code}")


def _is_public(url: str) -> bool:
    return url.startswith(f"{PUBLIC_URL}/")


def _seal(extract: Path, checksum: str) -> None:
    """Note that an extract has this checksum for as long as it has its present stamp."""
    with suppress(InputError), replacing(extract.with_name(SEAL)) as draft:
        draft.write_text(json.dumps([checksum, stamp_of(extract.stat())]), encoding="utf-8")


def _is_sound(extract: Path) -> bool:
    """Tell whether an extract is there, and is still as it was downloaded. An unchanged one is not read."""
    try:
        checksum, stamp = json.loads(extract.with_name(SEAL).read_bytes())
        if stamp == stamp_of(extract.stat()):
            return True
    except (OSError, ValueError, TypeError):
        return False
    if _md5(extract) != checksum:
        return False
    _seal(extract, checksum)
    return True


def _md5(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file, Progress("Checking the extract", path.stat().st_size) as progress:
        while block := file.read(1 << 20):
            digest.update(block)
            progress.advance(len(block))
    return digest.hexdigest()


def _regions(index: bytes) -> list[Region]:
    """Return the entries of an index that have an outline and a file. Raises ValueError if there are none."""
    regions = []
    with suppress(LookupError, TypeError):
        for feature in json.loads(index)["features"]:
            with suppress(LookupError, TypeError, ValueError, AttributeError, ShapelyError):
                facts = feature["properties"]
                shape = shapely.make_valid(shapely.geometry.shape(feature["geometry"]))
                regions.append(Region(str(facts["id"]), str(facts["name"]), str(facts["urls"]["pbf"]), shape))
    if not regions:
        raise ValueError("The index lists no extract.")
    return regions


def _smallest_holding(regions: list[Region], place: BaseGeometry, names: list[str]) -> Region | None:
    """Return the smallest region that holds a place or, failing that, its largest part.

    No extract holds all of a country that has lands on several continents, as Spain and France have.
    """
    namesakes = {name.partition(",")[0].strip().casefold() for name in names}
    mainland = max(shapely.get_parts(place), key=lambda part: part.area)
    by_size = sorted(regions, key=lambda region: region.shape.area)
    for wanted in (place, mainland):
        for region in by_size:
            needed = NAMESAKE_SHARE if region.name.casefold() in namesakes else WHOLE_SHARE
            is_large_enough = region.shape.area >= needed * wanted.area  # far quicker to tell than the share
            if is_large_enough and region.share_of(wanted) >= needed:
                return region
    return None

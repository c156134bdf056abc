"""The cache's entry for a map that is prepared from source files."""

import contextlib
import dataclasses
import re
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from router.core.errors import InputError, MapFileError
from router.core.files import CacheRecord, stamp_of
from router.core.progress import Progress
from router.graph.profile import Profile
from router.importer.elevation.source import Elevation
from router.jit.cache import KERNEL_FOLDER, module_digest
from router.maps.cache import ENTRY_NAMES
from router.maps.prepared import Prepared
from router.search.ch.query import Hierarchy
from router.storage import store

# A file's times have a coarse tick, so one that was written just now may change again and keep its stamp.
SETTLED_AFTER_NS = 2_000_000_000
# An entry is good for at least this long. In a country some roadworks end every day, and preparing is slow.
MAP_LASTS_S = 3600
LARGE_MAP_LASTS_S = 7 * 86_400


class CachedMap:
    """An entry is named after all that it depends on, except the date.

    A note remembers which entry was last made for the same files and options, so that the next replaces it.
    """

    def __init__(
        self,
        folder: Path,
        sources: Sequence[Path],
        profile: Profile,
        metric: str,
        area: bytes,
        is_download: bool,
        elevation: Elevation | None = None,
    ) -> None:
        rasters = elevation.files if elevation else ()
        self._folder = folder
        self._sources = [*sources, *rasters]
        self._options = (
            [source.name for source in sources],
            profile.digest(),
            metric,
            area,
            elevation and elevation.name,
        )
        # A download is read from a scratch folder first, so only its name and area tell which it is.
        places = [] if is_download else [str(source.resolve()) for source in sources]
        places += map(str, rasters[:1])
        self._note = CacheRecord(folder, ("source", places, self._options))
        words = f"{sources[0].name.partition('.')[0][:40]} {profile.name[:20]} {metric}"
        self._title = re.sub(r"\W+", "-", words, flags=re.ASCII)
        self._contents = self._digest_contents()
        key = self._options, self._contents["digest"], store.FORMAT_VERSION, builder_digest()
        self.path = folder / "maps" / f"{self._title}-{xxhash.xxh3_128_hexdigest(ascii(key).encode())}.router"

    def read(self) -> Prepared | None:
        """Return the map, unless the entry is absent or damaged, or avoids roadworks that have ended."""
        try:
            prepared = Prepared.read(self.path, self._folder)
            if self._has_expired(prepared):
                return None
        except (OSError, MapFileError):
            return None
        self._take_over()
        return prepared

    def require_same_sources(self) -> None:
        if (
            all(map(Path.exists, self._sources))
            and self._digest_contents()["digest"] != self._contents["digest"]
        ):
            names = " or ".join(map(str, self._sources))
            raise MapFileError(f"{names} changed while it was being read. Open it again once it is complete.")

    def keep(self, prepared: Prepared) -> Prepared:
        """Write the entry. Return the same map, which if it is large lies in the file and not in memory."""
        # Without a cache, routes only start later.
        with contextlib.suppress(OSError, InputError, MapFileError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            prepared.write(self.path, self._folder)
            self._take_over()
            if self.path.stat().st_size >= store.MAPPED_FROM_BYTES:
                return Prepared.read(self.path, self._folder)
        return prepared

    def add_hierarchy(self, hierarchy: Hierarchy) -> None:
        if prepared := self.read():
            self.keep(dataclasses.replace(prepared, hierarchy=hierarchy))

    def _has_expired(self, prepared: Prepared) -> bool:
        timed = prepared.network.timed
        age_s = time.time() - self.path.stat().st_mtime
        if timed is None or age_s < (LARGE_MAP_LASTS_S if prepared.network.file else MAP_LASTS_S):
            return False
        if not (dated := [text for text in timed.texts.tolist() if re.search(r"20\d\d", text)]):
            return False
        from router.profiles.conditions import has_ended

        return any(map(has_ended, dated))

    def _take_over(self) -> None:
        """Record this entry as the one for these files, and remove the one that it replaces."""
        noted = self._note.read()
        record = self._contents | {"entry": self.path.name}
        if noted != record:
            self._note.write(record)
        old = str(noted.get("entry"))
        if old != self.path.name and re.fullmatch(ENTRY_NAMES["maps"], old):
            with contextlib.suppress(OSError):
                self.path.with_name(old).unlink()

    def _digest_contents(self) -> dict[str, Any]:
        """Return a digest of the files, and the stamps that it holds for. A noted one spares reading them."""
        now_ns = time.time_ns()
        states = [source.stat() for source in self._sources]
        stamps = list(map(stamp_of, states))
        noted = self._note.read()
        if noted.get("stamps") == stamps and "digest" in noted:
            return {"stamps": stamps, "digest": noted["digest"]}
        digest = xxhash.xxh3_128(ascii([state.st_size for state in states]).encode())
        with Progress("Comparing with the cache", sum(state.st_size for state in states)) as progress:
            for source in self._sources:
                with source.open("rb") as file:
                    while block := file.read(1 << 20):
                        digest.update(block)
                        progress.advance(len(block))
        is_settled = all(now_ns - state.st_ctime_ns > SETTLED_AFTER_NS for state in states)
        return {"stamps": stamps if is_settled else None, "digest": digest.hexdigest()}


@cache
def builder_digest() -> str:
    return module_digest("router.importer.preparing", KERNEL_FOLDER)

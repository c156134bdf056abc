"""The cache's entry for a map that is prepared from source files."""

import contextlib
import dataclasses
import re
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from router.core.errors import InputError, MapFileError
from router.core.files import ENTRY_NAMES, CacheRecord, remove_file, stamp_of
from router.core.progress import Progress
from router.graph.profile import Profile
from router.importer.elevation.source import Elevation
from router.jit.cache import KERNEL_FOLDER
from router.jit.digests import module_digest
from router.maps.prepared import Prepared
from router.search.ch.query import Hierarchy
from router.storage import store

# A file's times are coarse, so a file that was written just now could change again and keep the same stamp.
# Its stamp is trusted only once it is this old.
SETTLED_AFTER_NS = 2_000_000_000
# On Windows `ctime` is when a file was created. An edit that keeps the size and the date then keeps the whole
# stamp, so the source files are read every time.
STAMPS_SHOW_EVERY_EDIT = sys.platform != "win32"
# A map expires when roadworks on it have ended, but never sooner than this. In a whole country some roadworks
# end every day, and preparing it again is slow.
MAP_LASTS_S = 3600
LARGE_MAP_LASTS_S = 7 * 86_400


class CachedMap:
    """The cache's file for one set of source files and options.

    Its name is a digest of all that the map depends on, except the date. A record in the cache remembers
    which file was last made for the same paths and options, so that a newer one can replace it.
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
        self._held: Prepared | None = None  # the map as it was read from the entry
        self._sources = [*sources, *rasters]
        self._options = (
            [source.name for source in sources],
            profile.digest(),
            metric,
            area,
            elevation and elevation.name,
        )
        # A download is first read from a temporary folder, so its path cannot identify it. Its name and area
        # do.
        places = [] if is_download else [str(source.resolve()) for source in sources]
        places += map(str, rasters[:1])
        self._record = CacheRecord(folder, ("source", places, self._options))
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
        self._replace_older_entry()
        self._held = prepared
        return prepared

    def require_same_sources(self) -> None:
        """Raise if the source files have changed since this entry was named."""
        if (
            all(map(Path.exists, self._sources))
            and self._digest_contents()["digest"] != self._contents["digest"]
        ):
            names = " or ".join(map(str, self._sources))
            raise MapFileError(f"{names} changed while it was being read. Open it again once it is complete.")

    def keep(self, prepared: Prepared) -> Prepared:
        """Write the map to the cache, and return it as a later run will read it.

        A large one is then mapped, which frees memory. A small one is checked, so a later run need not
        compile the kernels of the checks.
        """
        # Failing to write is no error: the next run only has to prepare the map again.
        with contextlib.suppress(OSError, InputError, MapFileError):
            self._write(prepared)
            self._held = Prepared.read(self.path, self._folder)
        return self._held or prepared

    def add_hierarchy(self, hierarchy: Hierarchy) -> None:
        """Write the map again with its hierarchy, unless the entry has gone or expired."""
        with contextlib.suppress(OSError, InputError, MapFileError):
            if self._held and self.path.exists() and not self._has_expired(self._held):
                self._write(dataclasses.replace(self._held, hierarchy=hierarchy))

    def _write(self, prepared: Prepared) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        prepared.write(self.path, self._folder)
        self._replace_older_entry()

    def _has_expired(self, prepared: Prepared) -> bool:
        """Tell whether the map is old enough to be replaced, and has a dated closure that has ended."""
        timed = prepared.network.timed
        age_s = time.time() - self.path.stat().st_mtime
        if timed is None or age_s < (LARGE_MAP_LASTS_S if prepared.network.file else MAP_LASTS_S):
            return False
        if not (dated := [text for text in timed.texts.tolist() if re.search(r"20\d\d", text)]):
            return False
        from router.profiles.conditions import has_ended

        return any(map(has_ended, dated))

    def _replace_older_entry(self) -> None:
        """Record this entry as the one for these files, and remove the one that it replaces."""
        recorded = self._record.read()
        record = self._contents | {"entry": self.path.name}
        if recorded != record:
            self._record.write(record)
        old = str(recorded.get("entry"))
        if old != self.path.name and re.fullmatch(ENTRY_NAMES["maps"], old):
            with contextlib.suppress(OSError):
                remove_file(self.path.with_name(old))

    def _digest_contents(self) -> dict[str, Any]:
        """Return the source files' digest and stamps. Files with unchanged stamps are not read."""
        now_ns = time.time_ns()
        states = [source.stat() for source in self._sources]
        stamps = list(map(stamp_of, states))
        recorded = self._record.read()
        if STAMPS_SHOW_EVERY_EDIT and recorded.get("stamps") == stamps and "digest" in recorded:
            return {"stamps": stamps, "digest": recorded["digest"]}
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
    """Return a digest of the importer's code, so that a changed importer never uses an old entry."""
    return module_digest("router.importer.preparing", KERNEL_FOLDER)

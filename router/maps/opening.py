"""Opening a map file, by way of the cache."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash

from router.core import store
from router.core.errors import InputError, MapFileError
from router.core.files import PACKAGE, PathLike, cache_folder
from router.core.fingerprints import module_digest
from router.core.kernel_cache import KERNEL_FOLDER
from router.graph.info import METRICS
from router.graph.profile import Profile
from router.maps.prepared import Prepared
from router.profiles.built_in import find_profile
from router.search.ch.query import Hierarchy

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

    from router.core.area import AreaLike
    from router.geocode.fallback import Fallback

SAMPLE = PACKAGE / "data" / "helsinki.osm.pbf"


def open_map(
    path: PathLike,
    profile: str | Profile | None,
    metric: str | None,
    cache_dir: PathLike | None,
    within: "AreaLike | None" = None,
    downloaded: "BaseGeometry | None" = None,
) -> tuple[Prepared, Path | None]:
    """Return the prepared map, and the cache entry that holds it if it came from a source file."""
    check_metric(metric)
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r:.60} is not a file's path. For a NetworkX graph, use from_networkx.")
    area = None
    if within is not None:
        from router.core.area import as_area

        area = as_area(within)
    source = Path(path).expanduser()
    try:
        if store.is_prepared(source):
            if area is not None:
                raise InputError(f"{path} is already prepared, and cannot be cut. Cut the OSM file instead.")
            return _open_prepared(source, profile, metric), None
        rules, metric = find_profile(profile or "car"), metric or "time"
        shapes = b"/".join(shape.wkb if shape else b"" for shape in (area, downloaded))
        entry_name = partial(_entry_name, source, rules, metric, shapes)
        entry = cache_folder(cache_dir) / "maps" / entry_name()
    except OSError as error:
        raise MapFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with contextlib.suppress(OSError, MapFileError):  # an entry that is absent or damaged is made again
        return Prepared.read(entry), entry

    from router.build.preparing import prepare_file

    prepared = Prepared(*prepare_file(source, rules, metric, area, downloaded))
    prepared.network.mark_cut_ways()
    if source.exists() and entry_name() != entry.name:
        raise MapFileError(f"{path} changed while it was being read. Open it again once it is complete.")
    keep_in_cache(prepared, entry)
    return prepared, entry


def fallback_to(geocoder: Any, cache_dir: PathLike | None) -> "Fallback | None":
    if geocoder is None:
        return None
    from router.geocode.fallback import Fallback
    from router.geocode.online import OnlineGeocoder

    return Fallback(OnlineGeocoder(geocoder, cache_dir))


def check_metric(metric: str | None) -> None:
    if metric not in (None, *METRICS):
        raise InputError(f"Unknown metric {metric!r}. Choose from: {', '.join(METRICS)}.")


def keep_in_cache(prepared: Prepared, entry: Path) -> None:
    with contextlib.suppress(OSError, InputError):  # without a cache, routes are only slower to start
        entry.parent.mkdir(parents=True, exist_ok=True)
        prepared.write(entry)


def hierarchy_keeper(prepared: Prepared, entry: Path | None) -> Callable[[Hierarchy], None] | None:
    """Return what adds a hierarchy to the map's cache entry, if it has one."""
    if entry is None:
        return None
    return lambda hierarchy: keep_in_cache(dataclasses.replace(prepared, hierarchy=hierarchy), entry)


def _open_prepared(path: Path, profile: str | Profile | None, metric: str | None) -> Prepared:
    prepared = Prepared.read(path)
    name = profile.name if isinstance(profile, Profile) else profile
    info = prepared.network.info
    for fact, held, wanted in (("profile", info.profile.name, name), ("metric", info.metric, metric)):
        if wanted is not None and wanted.lower() != held.lower():
            raise MapFileError(
                f"{path} was prepared for the {fact} {held!r}, not {wanted!r}. "
                "Prepare another from the OSM file."
            )
    if isinstance(profile, Profile) and profile.as_dict() != info.profile.as_dict():
        raise MapFileError(
            f"{path} was prepared with other rules for {name!r}. Prepare it again from the OSM file."
        )
    return prepared


@cache
def _builder_digest() -> str:
    return module_digest("router.build.preparing", KERNEL_FOLDER)


def _entry_name(source: Path, profile: Profile, metric: str, area: bytes = b"") -> str:
    """Name an entry after all that it depends on, so that it can never be stale."""
    key = xxhash.xxh3_128(
        repr((source.name, profile.digest(), metric, area, store.FORMAT_VERSION, _builder_digest())).encode()
    )
    with source.open("rb") as file:
        while block := file.read(1 << 20):
            key.update(block)
    readable = re.sub(
        r"\W+", "-", f"{source.name.partition('.')[0][:40]} {profile.name[:20]} {metric}", flags=re.ASCII
    )
    return f"{readable}-{key.hexdigest()}.router"

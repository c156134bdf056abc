"""Opening a map's files, by way of the cache."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from router.core.errors import InputError, MapFileError
from router.core.files import PACKAGE, PathLike, cache_folder
from router.core.threads import collecting_seldom
from router.graph.info import METRICS, MapInfo
from router.graph.profile import Profile
from router.importer.elevation.source import Elevation, ElevationLike
from router.jit.ahead import hasten_first_route
from router.maps.cached_maps import CachedMap
from router.maps.prepared import Prepared
from router.profiles.built_in import find_profile
from router.storage import store
from router.tables.options import TableLike

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

    from router.core.area import AreaLike
    from router.geocode.online import Fallback
    from router.importer.addresses.own import OwnHouses

SAMPLE = PACKAGE / "data" / "helsinki.osm.pbf"

Paths: TypeAlias = PathLike | Sequence[PathLike]


def open_map(
    path: Paths,
    profile: str | Profile | None,
    metric: str | None,
    cache_dir: PathLike | None,
    within: "AreaLike | BaseGeometry | None" = None,
    downloaded: "BaseGeometry | None" = None,
    keep: bool = True,
    elevation: ElevationLike | Elevation = None,
    own_houses: "OwnHouses | None" = None,
) -> tuple[Prepared, CachedMap | None]:
    """Open a prepared file, or prepare source files by way of the cache.

    Args:
        within: The area to cut out of the source files.
        downloaded: The area that was asked for, if the source is a download.
        keep: Whether a newly prepared map is written to the cache.
        own_houses: The user's houses, to be indexed with the map's.

    Returns:
        The map and, if it came from source files and is kept, its entry in the cache.
    """
    check_metric(metric)
    sources = _sources(path)
    hasten_first_route()
    area = None
    ground = Elevation.of(elevation, cache_dir)
    if within is not None:
        from router.core.area import as_area

        area = as_area(within)
    try:
        if ready := next(filter(store.is_prepared, sources), None):
            if area is not None or len(sources) > 1:
                verb = "joined" if area is None else "cut"
                raise InputError(
                    f"{ready} is already prepared, and cannot be {verb}. Use its OSM file instead."
                )
            if own_houses:
                raise InputError(
                    f"{ready} is already prepared, and takes no more addresses. Use its OSM file instead."
                )
            return _open_prepared(ready, profile, metric, cache_dir, ground), None
        rules = find_profile(profile or "car")
        metric = metric or "time"
        contents = b"/".join(shape.wkb if shape else b"" for shape in (area, downloaded))
        contents += own_houses.digest if own_houses else b""
        entry = CachedMap(
            cache_folder(cache_dir), sources, rules, metric, contents, downloaded is not None, ground
        )
    except OSError as error:
        raise MapFileError(
            f"Cannot read {error.filename or path}: {error.strerror}. Check the path."
        ) from error
    if prepared := entry.read():
        return prepared, entry if keep else None

    if own_houses:
        own_houses.read()
    with collecting_seldom():
        from router.importer.preparing import prepare_file

        prepared = Prepared(*prepare_file(sources, rules, metric, area, downloaded, ground, own_houses))
    entry.require_same_sources()
    return (entry.keep(prepared), entry) if keep else (prepared, None)


def read_own_houses(addresses: TableLike | None) -> "OwnHouses | None":
    if addresses is None:
        return None
    from router.importer.addresses.own import OwnHouses

    return OwnHouses(addresses)


def fallback_to(geocoder: Any, cache_dir: PathLike | None) -> "Fallback | None":
    """Return what finds the addresses that a map lacks, or None if the user gave no geocoder."""
    if geocoder is None:
        return None
    from router.geocode.online import Fallback, OnlineGeocoder

    return Fallback(OnlineGeocoder(geocoder, cache_dir))


def check_metric(metric: str | None) -> None:
    if metric not in (None, *METRICS):
        raise InputError(f"Unknown metric {metric!r}. Choose from: {', '.join(METRICS)}.")


def _sources(path: Any) -> list[Path]:
    """Return each file once, in an order that does not depend on how they were given."""
    given = list(path) if isinstance(path, list | tuple) else [path]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise InputError(f"{path!r:.60} is not a file's path. For a NetworkX graph, use from_networkx.")
    return sorted({Path(each).expanduser() for each in given}, key=lambda source: (source.name, source))


def _open_prepared(
    path: Path,
    profile: str | Profile | None,
    metric: str | None,
    cache_dir: PathLike | None,
    ground: Elevation | None,
) -> Prepared:
    """Open a `.router` file, and refuse it if it was prepared with other options than those asked for."""
    prepared = Prepared.read(path, cache_dir)
    name = profile.name if isinstance(profile, Profile) else profile
    info = prepared.network.info
    for what, held, wanted in (("profile", info.profile.name, name), ("metric", info.metric, metric)):
        if wanted is not None and wanted.lower() != held.lower():
            raise MapFileError(
                f"{path} was prepared for the {what} {held!r}, not {wanted!r}. "
                "Prepare another from the OSM file."
            )
    heights = prepared.network.heights
    if ground and not (heights and heights.source[0] == ground.name):
        held = f"with heights from {heights.source[0]}" if heights else "without elevation"
        raise MapFileError(f"{path} was prepared {held}. Prepare another from the OSM file.")
    if isinstance(profile, Profile) and not _was_prepared_by(info, profile):
        raise MapFileError(
            f"{path} was prepared with other rules for {name!r}. Prepare it again from the OSM file."
        )
    return prepared


def _was_prepared_by(info: MapInfo, profile: Profile) -> bool:
    """Compare a map's rules with a profile's. A map from a file of format 1 knows only their digest."""
    if info.profile_digest is not None:
        from router.maps.format_1 import format_1_digest

        return format_1_digest(profile) == info.profile_digest
    return profile.as_dict() == info.profile.as_dict()

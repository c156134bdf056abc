"""Maps that are downloaded once, then opened from the cache."""

import gzip
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import xxhash
from shapely.geometry.base import BaseGeometry

from router.core.area import as_area, outlines, size_km2, widened
from router.core.arrays import Array
from router.core.errors import AddressNotFoundError, DownloadError, InputError, MapFileError, require
from router.core.files import PathLike, cache_folder, replacing
from router.core.geometry import great_circle_m
from router.core.place import Place
from router.core.progress import announce
from router.core.text import MAX_TEXT_LENGTH
from router.geocode.locating import StopLike, locate
from router.geocode.online import NOMINATIM, Fallback, OnlineGeocoder, find_online
from router.graph.profile import Profile
from router.importer.elevation.source import Elevation, ElevationError, ElevationLike
from router.maps import opening
from router.maps.cached_maps import CachedMap
from router.maps.geofabrik import WHOLE_SHARE, Geofabrik
from router.maps.overpass import RAN_OUT, TooHeavyError, fetch, query_for
from router.maps.prepared import Prepared
from router.profiles.built_in import find_profile
from router.tables.options import TableLike

MAX_AREA_KM2 = 2500  # the most that Overpass is asked for
TOO_HEAVY = "too-heavy"  # an empty file in place of a reply, so that Overpass is not asked in vain again
PLACE_MARGIN_M = 500  # Streets along a town's boundary dip in and out of it.
STOP_MARGIN_M = 2000
DETOUR_SHARE = 0.25  # The margin is at least this share of the distance across the stops.
WIDENING = 2  # The margin is multiplied by this whenever a better route may lie beyond it.
EXTRACT_ADVICE = (
    "Name a region that holds it, with Router.from_place or --place. Or download an extract, and cut your "
    "area out of it with Router.open(file, within=...) or --network FILE --within S,W,N,E."
)

Opened = tuple[Prepared, CachedMap | None, Fallback | None]


class Download:
    """Downloads and opens an area: a place, a box, or that around some stops. Options are checked first."""

    def __init__(
        self,
        profile: str | Profile,
        metric: str,
        cache_dir: PathLike | None,
        refresh: bool,
        geocoder: Any,
        elevation: ElevationLike,
        addresses: TableLike | None = None,
    ) -> None:
        opening.check_metric(metric)
        self.profile = find_profile(profile)
        self.metric = metric
        self.cache_dir = cache_dir
        self.downloads = cache_folder(cache_dir) / "downloads"
        self.refresh = refresh
        self.elevation = Elevation.of(elevation, cache_dir)
        if self.elevation:
            require("rasterio", "elevation")
        self.own_houses = opening.read_own_houses(addresses)
        self.finder = OnlineGeocoder(NOMINATIM if geocoder is None else geocoder, cache_dir)
        # Later addresses are geocoded online only if the user passed a geocoder.
        self.online = None if geocoder is None else self.finder

    def place(self, name: str) -> Opened:
        """Open a named place: from Overpass if that can send so much, and otherwise from an extract."""
        if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_TEXT_LENGTH:
            raise InputError(
                f"{name!r:.80} is not the name of a place. Give one like 'Piedmont, California'."
            )
        with self.finder.refreshing(self.refresh):
            replies = self.finder.search(name, outlines=True)
            if not replies:
                raise _not_found(name)
            best = replies[0]
            centre = shapely.Point(best.lon, best.lat)
            # The best match is often only a town's centre point. Prefer a match whose outline contains that
            # point.
            for reply in replies:
                outline = reply.outline()
                if outline and (reply is best or outline.covers(centre)):
                    best = reply
                    break
            announce(f"Matched {name!r} to {best.label}.")
            shape = best.outline() or best.box() or widened(centre, STOP_MARGIN_M)
            area = outlines(shape, PLACE_MARGIN_M)
            too_heavy = self._folder(query_for(area)) / TOO_HEAVY
            if size_km2(area) <= MAX_AREA_KM2 and not too_heavy.exists():
                try:
                    return self._open(area, name, {})
                except TooHeavyError:
                    announce(f"{name!r} is too much for Overpass.")
                    with suppress(OSError):
                        too_heavy.parent.mkdir(exist_ok=True)
                        too_heavy.touch()
            return self._cut_from_extract(shape, area, [name, best.label])

    def box(self, *sides: float) -> Opened:
        return self._open(as_area(sides), "the box", {})

    def around(self, stops: Sequence[StopLike], is_too_small: Callable[[Prepared, Array], bool]) -> Opened:
        """Open the area around some stops, widening it while `is_too_small(map, points)` is true."""
        if not stops:
            raise InputError("Give at least one address or (lat, lon) to download the streets around.")
        known: dict[str, Place] = {}

        def find(text: str) -> Place:
            if (place := find_online(self.finder, text)) is None:
                raise _not_found(text)
            announce(f"Matched {text!r} to {place.label}.")
            return known.setdefault(text, place)

        with self.finder.refreshing(self.refresh):
            located = np.array([locate(stop, find)[:2] for stop in stops])
            points = shapely.MultiPoint(located[:, ::-1])
            west, south, east, north = points.bounds
            margin_m = max(STOP_MARGIN_M, DETOUR_SHARE * great_circle_m(south, west, north, east))
            area = widened(points, margin_m).envelope
            name = "the area around the stops"
            while True:
                opened = self._open(area, name, known)
                if not is_too_small(opened[0], located):
                    return opened
                margin_m *= WIDENING
                if size_km2(area := widened(points, margin_m).envelope) > MAX_AREA_KM2:
                    announce(
                        f"A better route may lie outside the area, which cannot be widened. {EXTRACT_ADVICE}"
                    )
                    return opened
                name = "a wider area around the stops"

    def _open(self, area: BaseGeometry, name: str, known: dict[str, Place]) -> Opened:
        """Open an area, downloading it unless it is cached. `known` has addresses found online."""
        _check_size(area, name)
        query = query_for(area)
        folder = self._folder(query)
        source = next(folder.glob("*.osm.gz"), None)
        opened = self._read_cached(source, area) if source and not self.refresh else None
        if opened is None:
            if self.own_houses:
                self.own_houses.read()
            announce(f"Downloading {name} ({size_km2(area):,.1f} km²).")
            stem = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40] or "place"
            opened = self._fetch(query, area, source or folder / f"{stem}.osm.gz")
        return *opened, Fallback(self.online, known) if self.online or known else None

    def _folder(self, query: str) -> Path:
        """Return the folder for a query's reply. It leaves out the server, since all hold the same map."""
        return self.downloads / xxhash.xxh3_128_hexdigest(query.encode())

    def _cut_from_extract(self, place: BaseGeometry, area: BaseGeometry, names: list[str]) -> Opened:
        """Open an area, which is a place with a margin, from the smallest extract that holds the place."""
        region, source = Geofabrik(self.downloads).extract_for(place, names, self.refresh)
        if (share := region.share_of(place)) < WHOLE_SHARE:
            announce(
                f"The extract of {region.name} covers {share:.1%} of {names[0]!r}. The rest is left out."
            )
        opened = opening.open_map(
            source,
            self.profile,
            self.metric,
            self.cache_dir,
            within=area & region.shape,
            elevation=self.elevation,
            own_houses=self.own_houses,
        )
        return *opened, Fallback(self.online) if self.online else None

    def _read(self, source: Path, area: BaseGeometry) -> tuple[Prepared, CachedMap | None]:
        options = self.profile, self.metric, self.cache_dir
        return opening.open_map(
            source, *options, downloaded=area, elevation=self.elevation, own_houses=self.own_houses
        )

    def _read_cached(self, source: Path, area: BaseGeometry) -> tuple[Prepared, CachedMap | None] | None:
        """Open a reply that was kept. Return None if it has been damaged since, and must be fetched again."""
        try:
            return self._read(source, area)
        except MapFileError:
            if _unpacks(source):
                raise
            return None

    def _fetch(self, query: str, area: BaseGeometry, source: Path) -> tuple[Prepared, CachedMap | None]:
        """Keep a reply only once a map has been made of it, so that a bad one never replaces a good one."""
        try:
            self.downloads.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=self.downloads) as scratch:
                reply = Path(scratch) / source.name
                fetch(query, reply)
                try:
                    opened = self._read(reply, area)
                except (ElevationError, DownloadError):
                    # The streets are sound, and need not be fetched again.
                    _keep(reply, source)
                    raise
                except MapFileError as error:
                    raise _unusable(error, reply) from error
                _keep(reply, source)
        except OSError as error:
            raise DownloadError(
                f"Cannot keep a download in {self.downloads}: {error.strerror}. Choose another cache folder."
            ) from error
        return opened


def _keep(reply: Path, source: Path) -> None:
    source.parent.mkdir(exist_ok=True)
    with replacing(source) as draft:
        shutil.move(reply, draft)


def _unpacks(reply: Path) -> bool:
    """Tell whether a gzipped file has some content, and its right checksum."""
    try:
        with gzip.open(reply) as file:
            return file.seek(0, os.SEEK_END) > 0
    except (OSError, EOFError, zlib.error):
        return False


def _unusable(error: MapFileError, reply: Path) -> DownloadError:
    # The message must not name the temporary file, which is about to be deleted.
    fault = str(error).replace(str(reply), "The reply")
    kind = TooHeavyError if RAN_OUT.search(fault) else DownloadError
    return kind(f"{fault} Nothing was cached. Check the area, or try later. Or: {EXTRACT_ADVICE}")


def _check_size(area: BaseGeometry, name: str) -> None:
    if (size := size_km2(area)) > MAX_AREA_KM2:
        raise DownloadError(
            f"Cannot download {name}: {size:,.0f} km² is too much for Overpass "
            f"(the limit is {MAX_AREA_KM2:,} km²). {EXTRACT_ADVICE}"
        )


def _not_found(text: str) -> AddressNotFoundError:
    return AddressNotFoundError(
        f"The online geocoder does not know {text!r}. Check the spelling, or add the town and country."
    )

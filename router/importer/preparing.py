"""Preparing a map from its source, and refusing at once a file that this machine has no room to prepare.

Opening a map that is already prepared imports none of this.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.core.area import rings_of
from router.core.errors import InputError, MapFileError
from router.core.geometry import E7
from router.core.progress import announce
from router.core.threads import thread_count
from router.geocode.geocoder import Geocoder
from router.graph.extract import Extract
from router.graph.info import box_rings
from router.graph.network import Network
from router.graph.profile import Profile
from router.graph.recosting import landmarks_for_any_time
from router.importer import from_networkx, from_osm
from router.importer.addresses.assembly import build_tables
from router.importer.addresses.own import OwnHouses
from router.importer.elevation.source import Elevation
from router.importer.entrances import build_entrances, mark_approaches
from router.importer.from_networkx import is_graphml, read_graph, read_graphml
from router.importer.land import build_land
from router.importer.obstacles import build_obstacles
from router.importer.osm.extent import Extent
from router.importer.osm.inventory import UNPACKERS, Inventory, reporting_damage
from router.importer.osm.pbf import is_pbf
from router.importer.osm.reading import read_extract
from router.importer.places import build_places
from router.profiles.values import keys_of
from router.search.landmarks import Landmarks, default_landmark_count

Built: TypeAlias = tuple[Network, Geocoder, Landmarks]


# The bytes that preparing needs for each byte of PBF. These are well below the measured rates, so that no
# file is refused which might have fitted.
MIN_MEMORY_PER_BYTE = 0.5
MIN_DISK_PER_BYTE = 2.0
MIN_DISK_PER_BYTE_IF_CUT = 1.0  # every node's position is kept, wherever it lies
# XML or JSON takes at most so many bytes, compressed and plain, for the data in one byte of PBF.
PACKED_TEXT_PER_PBF_BYTE = 3
TEXT_PER_PBF_BYTE = 30
ALWAYS_FITS_BYTES = 20_000_000
CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def prepare_file(
    paths: Sequence[Path],
    profile: Profile,
    metric: str,
    area: BaseGeometry | None = None,
    downloaded: BaseGeometry | None = None,
    elevation: Elevation | None = None,
    own_houses: OwnHouses | None = None,
) -> Built:
    """Prepare one file, or several OSM files as one map.

    Only the part within `area` is kept. `downloaded` is the area that the file was asked to hold.
    Raises MapFileError if a file cannot be used or the machine is too small for it, and InputError if
    GraphML is to be cut or joined.
    """
    paths = list({path.resolve(): path for path in paths}.values())
    if graphml := next(filter(is_graphml, paths), None):
        if area is not None:
            raise InputError(
                f"{graphml} is GraphML, which cannot be cut. Truncate the graph with OSMnx first."
            )
        if len(paths) > 1:
            raise InputError(f"{graphml} is GraphML, which cannot be joined. Compose the graphs in NetworkX.")
        weight = "length" if metric == "distance" else "travel_time"
        return prepare_graph(
            read_graphml(graphml),
            weight,
            profile,
            graphml.name,
            may_estimate=True,
            elevation=elevation,
            own_houses=own_houses,
        )

    refuse_if_too_large(paths, is_cut=area is not None)
    inventory = Inventory(paths)
    extract = read_extract(
        inventory, " + ".join(path.name for path in paths), area, keys_of(profile.closed_by)
    )
    extent = Extent(extract, inventory)
    coverage, cut_ends = _where_it_ends(extent, area, downloaded)
    is_whole = not (area or downloaded or cut_ends or extent.is_stated())
    del extent, inventory  # their temporary files are the largest
    network = from_osm.build_network(extract, profile, metric, elevation)
    if profile.is_vehicle and not extract.relations.are_restrictions().any():
        announce(
            f"{extract.name} has no turn restrictions, so routes may take banned turns. If the area has "
            "some, they were filtered out, or the file was cut short: they come last in it."
        )
    network = replace(
        network, info=replace(network.info, coverage=coverage, cut_ends=cut_ends, is_whole=is_whole)
    )
    network = replace(network, land=build_land(extract, network.info))
    mark_approaches(extract, network)
    network = replace(
        network, obstacles=build_obstacles(extract, network), entrances=build_entrances(extract, network)
    )
    addresses = _geocoder(extract, network, own_houses)
    network = replace(network, places=build_places(extract, addresses.tables.texts))
    del extract
    return _with_landmarks(network, addresses)


def _where_it_ends(
    extent: Extent, area: BaseGeometry | None, downloaded: BaseGeometry | None
) -> tuple[list[list[list[float]]], list[list[int]]]:
    """Return the rings round the area that a map covers, and the places where its roads are cut off."""
    if area is None and downloaded is not None:
        ends = extent.cut_ends(lambda points: np.asarray(shapely.intersects_xy(downloaded, points[:, ::-1])))
        return rings_of(downloaded), ends
    if not (boxes := extent.boxes()):  # there are no streets, which building the network reports
        return [], []
    if area is None and len(boxes) == 1:
        return box_rings(boxes[0]), extent.cut_ends()
    # The box of one straight street has no width, and would vanish from a union.
    shapes = (
        shapely.box(west, south, max(east, west + 1 / E7), max(north, south + 1 / E7))
        for south, west, north, east in boxes
    )
    covered = shapely.union_all(list(shapes))
    if area is not None:
        covered = area & covered if (area & covered).area else area
    return rings_of(covered), extent.cut_ends()


def prepare_graph(
    graph: Any,
    weight: str | None,
    profile: Profile,
    source: str,
    may_estimate: bool,
    elevation: Elevation | None = None,
    own_houses: OwnHouses | None = None,
) -> Built:
    """Prepare a NetworkX graph. The arguments are those of `from_networkx.build_network`."""
    edges = read_graph(graph)
    network = from_networkx.build_network(edges, weight, profile, source, may_estimate, elevation)
    named = edges.ways if edges.has_coordinates else edges.ways.subset(np.empty(0, np.int64))
    return _with_landmarks(network, _geocoder(Extract.of_ways(source, named), network, own_houses))


def _geocoder(extract: Extract, network: Network, own_houses: OwnHouses | None) -> Geocoder:
    return Geocoder(build_tables(extract, own_houses.within(network.bounds) if own_houses else ()))


def _with_landmarks(network: Network, addresses: Geocoder) -> Built:
    count = default_landmark_count(network.turns.graph.vertex_count)
    return network, addresses, landmarks_for_any_time(network, count, "avoid", thread_count(None))


def refuse_if_too_large(paths: Sequence[Path], is_cut: bool) -> None:
    """Raise MapFileError if memory or disk will not do. `is_cut` says that only an area is wanted."""
    size = sum(map(_pbf_bytes, paths))
    if size <= ALWAYS_FITS_BYTES:
        return
    names = " and ".join(path.name for path in paths)
    if not is_cut and (needed := MIN_MEMORY_PER_BYTE * size) > (memory := memory_limit_bytes()):
        raise MapFileError(
            f"Preparing {names} needs over {_in_words(needed)} of memory, and this process may use "
            f"{_in_words(memory)}. Cut out the area that you need with within= (--within), or download "
            "a smaller extract. A map that was prepared on a larger machine also opens here."
        )
    folder = tempfile.gettempdir()
    needed = (MIN_DISK_PER_BYTE_IF_CUT if is_cut else MIN_DISK_PER_BYTE) * size
    if needed > (free := shutil.disk_usage(folder).free):
        raise MapFileError(
            f"Preparing {names} needs over {_in_words(needed)} of temporary files, and {folder} has "
            f"{_in_words(free)} free. Set TMPDIR to a folder with more room, or download a smaller extract."
        )


def memory_limit_bytes() -> int:
    """Return the machine's memory with its swap, or the limit of this process's container if that is less."""
    import psutil

    total = psutil.virtual_memory().total
    with suppress(RuntimeError):  # Windows tells of its swap by performance counters, which may be disabled.
        total += psutil.swap_memory().total
    return int(min([total, *_cgroup_limits()]))


def _cgroup_limits() -> Iterator[int]:
    """Yield the memory limit of this process's control group on Linux, and of each group above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):  # version 2 names no controller
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # a group with no limit says "max"
                    yield int((CGROUPS / controllers / folder / name).read_text())


def _pbf_bytes(path: Path) -> float:
    """Return about the least size that this file's data would have as PBF."""
    with reporting_damage(path), path.open("rb") as file:
        head = file.peek()
        size = path.stat().st_size
    if is_pbf(head):
        return size
    return size / (PACKED_TEXT_PER_PBF_BYTE if head[:2] in UNPACKERS else TEXT_PER_PBF_BYTE)


def _in_words(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"

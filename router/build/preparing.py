"""Preparing a map from its source. Opening a prepared map imports none of this."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from router.build import from_networkx, from_osm
from router.build.addresses.assembly import build_tables
from router.build.networkx_graph import is_graphml, read_graph, read_graphml
from router.build.osm.extent import Extent
from router.build.osm.reading import read_osm
from router.core.errors import InputError
from router.core.threads import thread_count
from router.geocode.index import Addresses
from router.graph.coverage import box_rings
from router.graph.extract import Extract
from router.graph.network import Network
from router.graph.profile import Profile
from router.search.bounds import DEFAULT_LANDMARKS
from router.search.landmarks import Landmarks

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

Built: TypeAlias = tuple[Network, Addresses, Landmarks]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading a map makes a great many objects and no cycles, so looking for those only costs time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def prepare_file(
    path: Path,
    profile: Profile,
    metric: str,
    area: "BaseGeometry | None" = None,
    downloaded: "BaseGeometry | None" = None,
) -> Built:
    """Prepare the part of a file within `area`. `downloaded` is the area that the file was asked to hold."""
    if is_graphml(path):
        if area is not None:
            raise InputError(f"{path} is GraphML, which cannot be cut. Truncate the graph with OSMnx first.")
        weight = "travel_time" if metric == "time" else "length"
        return prepare_graph(read_graphml(path), weight, profile, path.name, may_estimate=True)
    if area is None:
        extract = read_osm(path)
    else:
        from router.build.osm.clipping import read_osm_within

        extract = read_osm_within(path, area)
    network, addresses = from_osm.build_network(extract, profile, metric), Addresses(build_tables(extract))
    network = replace(network, info=replace(network.info, **_where_it_ends(path, extract, area, downloaded)))
    del extract
    return _with_landmarks(network, addresses)


def _where_it_ends(
    path: Path, extract: Extract, area: "BaseGeometry | None", downloaded: "BaseGeometry | None"
) -> dict[str, Any]:
    """Return what a map records of where it ends."""
    extent = Extent(path, extract)
    if (asked := area or downloaded) is None:
        return {"coverage": box_rings(extent.box()), "cut_ends": extent.cut_ends()}
    import shapely

    from router.core.area import rings_of

    if area is not None:
        return {"coverage": rings_of(area, extent.box()), "cut_ends": extent.cut_ends()}
    ends = extent.cut_ends(lambda points: np.asarray(shapely.intersects_xy(asked, points[:, ::-1])))
    return {"coverage": rings_of(asked, None), "cut_ends": ends}


def prepare_graph(graph: Any, weight: str | None, profile: Profile, source: str, may_estimate: bool) -> Built:
    edges = read_graph(graph)
    network = from_networkx.build_network(edges, weight, profile, source, may_estimate)
    named = edges.ways if edges.has_coordinates else edges.ways.subset(np.empty(0, np.int64))
    return _with_landmarks(network, Addresses(build_tables(Extract.of_ways(source, named))))


def _with_landmarks(network: Network, addresses: Addresses) -> Built:
    return network, addresses, network.landmarks(DEFAULT_LANDMARKS, "avoid", thread_count(None))

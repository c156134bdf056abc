"""Preparing a map from its source. Opening a prepared map imports none of this."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.build import from_networkx, from_osm
from router.build.addresses.assembly import build_tables
from router.build.elevation.source import Elevation
from router.build.land.assembly import build_land
from router.build.networkx_graph import is_graphml, read_graph, read_graphml
from router.build.osm.extent import Extent
from router.build.osm.inventory import Inventory
from router.build.osm.reading import read_extract
from router.build.places import build_places
from router.build.room import refuse_if_too_large
from router.core.area import rings_of
from router.core.errors import InputError
from router.core.geometry import E7
from router.core.threads import thread_count
from router.geocode.index import Addresses
from router.graph.coverage import box_rings
from router.graph.extract import Extract
from router.graph.network import Network
from router.graph.profile import Profile
from router.search.landmarks import Landmarks, default_landmark_count

Built: TypeAlias = tuple[Network, Addresses, Landmarks]


def prepare_file(
    paths: Sequence[Path],
    profile: Profile,
    metric: str,
    area: BaseGeometry | None = None,
    downloaded: BaseGeometry | None = None,
    elevation: Elevation | None = None,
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
        weight = "travel_time" if metric == "time" else "length"
        return prepare_graph(
            read_graphml(graphml), weight, profile, graphml.name, may_estimate=True, elevation=elevation
        )

    refuse_if_too_large(paths, is_cut=area is not None)
    inventory = Inventory(paths)
    extract = read_extract(inventory, " + ".join(path.name for path in paths), area)
    extent = Extent(extract, inventory)
    coverage, cut_ends = _where_it_ends(extent, area, downloaded)
    is_whole = not (area or downloaded or cut_ends or extent.is_stated())
    del extent, inventory  # their temporary files are the largest
    network = from_osm.build_network(extract, profile, metric, elevation)
    network = replace(
        network, info=replace(network.info, coverage=coverage, cut_ends=cut_ends, is_whole=is_whole)
    )
    network = replace(network, land=build_land(extract, network.info))
    addresses = Addresses(build_tables(extract))
    network = replace(network, places=build_places(extract, addresses.tables.texts))
    del extract
    return _with_landmarks(network, addresses)


def _where_it_ends(
    extent: Extent, area: BaseGeometry | None, downloaded: BaseGeometry | None
) -> tuple[list[list[list[float]]], list[list[int]]]:
    """Return the rings of a map's coverage, and its cut ends."""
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
) -> Built:
    edges = read_graph(graph)
    network = from_networkx.build_network(edges, weight, profile, source, may_estimate, elevation)
    named = edges.ways if edges.has_coordinates else edges.ways.subset(np.empty(0, np.int64))
    return _with_landmarks(network, Addresses(build_tables(Extract.of_ways(source, named))))


def _with_landmarks(network: Network, addresses: Addresses) -> Built:
    count = default_landmark_count(network.turns.graph.vertex_count)
    return network, addresses, network.landmarks(count, "avoid", thread_count(None))

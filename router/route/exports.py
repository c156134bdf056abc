"""Edges as rows of a table, and a map's streets as a graph for NetworkX and OSMnx."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array, offsets, ranges, records
from router.core.errors import InputError, MapFileError, require
from router.engine.trip import PIECE, piece_shapes
from router.graph.network import Network
from router.graph.sections import STREET_KEYS
from router.graph.streets import BRIDGE, ROUNDABOUT, TUNNEL, Streets, edge_of, is_against, reverse
from router.graph.turns import Permission
from router.output.table import Column, Picked, Table, listed_cells

CRS = "epsg:4326"


def piece_lines(network: Network, pieces: Array) -> Array:
    """Return a shapely line for each PIECE."""
    network.require_coordinates()
    points, first = piece_shapes(network, pieces)
    lines = shapely.linestrings(points[:, ::-1], indices=np.repeat(np.arange(len(pieces)), np.diff(first)))
    return np.asarray(lines)


def directed_shapes(network: Network, directed: Array) -> tuple[Array, Array]:
    """Return the (lat, lon) rows of whole edges in the direction of travel, and how many each has."""
    network.require_coordinates()
    points, counts = network.streets.shapes(edge_of(directed))
    steps = ranges(np.zeros_like(counts), counts)
    backwards = (offsets(counts)[1:] - 1).repeat(counts) - steps
    order = np.where(is_against(directed).repeat(counts), backwards, np.arange(len(points)))
    return points[order], counts


def way_columns(network: Network, directed: Array) -> dict[str, Any]:
    """Return the id, name, number and class of each directed edge's OSM way."""
    network.require_unchanged()
    streets = network.streets
    ways = streets.edges["way"][edge_of(directed)]
    texts = {field: _texts(streets, ways, field) for field in ("name", "ref", "road_class")}
    return {"way_id": streets.ways["id"][ways], **texts}


def _texts(streets: Streets, ways: Array, field: str) -> Picked:
    used, positions = np.unique(streets.ways[field][ways], return_inverse=True)
    return Picked([streets.texts[text] or None for text in used.tolist()], positions)


def tag_columns(network: Network, directed: Array, tags: str | Iterable[str]) -> dict[str, Picked]:
    """Return a column for each key: its value on each directed edge's way, or None."""
    keys = list(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else [tags]
    if not all(isinstance(key, str) and key for key in keys):
        raise InputError(f'tags must be OSM keys, such as ["surface", "lit"], not {tags!r:.60}.')
    if not keys:
        return {}
    if network.user_graph:
        raise InputError("A map that was made from a graph has no OSM tags. Open an OSM file instead.")
    if network.tags is None:
        raise MapFileError(
            "This map was saved by a release that kept no tags. Prepare it again from the OSM file."
        )
    network.require_unchanged()
    ways = network.streets.edges["way"][edge_of(directed)]
    used, way_of = np.unique(ways, return_inverse=True)
    sets, set_of = network.tags.distinct(used)
    return {
        key: _texts(network.streets, ways, key)
        if key in STREET_KEYS
        else Picked([each.get(key) for each in sets], set_of[way_of])
        for key in keys
    }


def with_tags(table: Table, tags: Mapping[str, Picked]) -> Table:
    """Return a table that has the `way_columns`, with the tags that are not among those."""
    return table.with_columns({key: column for key, column in tags.items() if key not in STREET_KEYS})


def edge_table(network: Network, pieces: Array, tags: Mapping[str, Picked]) -> Table:
    """Return a row for each PIECE of a trip, with its `tag_columns`."""
    columns: dict[str, Column] = {
        **way_columns(network, pieces["edge"]),
        "leg": pieces["leg"],
        "distance_m": (pieces["to_cm"] - pieces["from_cm"]) / 100,
        "duration_s": pieces["duration_ms"] / 1000,
        "edge_id": pieces["edge"],
    }
    table = Table(columns, lambda rows: piece_lines(network, pieces[rows]))
    return with_tags(table, tags).with_scenario(network.info.scenario.changes)


def metres_by_tag(network: Network, pieces: Array, tag: str) -> dict[str | None, float]:
    """Return the length of the PIECEs by a tag's value, longest first."""
    column = tag_columns(network, pieces["edge"], [tag])[tag]
    lengths_cm = np.bincount(column.positions, pieces["to_cm"] - pieces["from_cm"])
    totals_cm: Counter[str | None] = Counter()
    for value, length_cm in zip(column.values, lengths_cm.tolist(), strict=True):
        totals_cm[value] += length_cm
    return {value: length_cm / 100 for value, length_cm in totals_cm.most_common()}


def street_graph(network: Network) -> Any:
    """Return the streets as a simplified MultiDiGraph in OSMnx's conventions."""
    network.require_unchanged()
    streets = network.streets
    directed_edges = network.turns.directed_edges
    graph = require("networkx", "osmnx").MultiDiGraph(crs=CRS, simplified=True, created_with="street-router")
    tails = streets.tails()
    tail_points = streets.tail_points()
    points = np.empty(streets.junction_count, np.int64)
    points[tails] = tail_points
    nodes = network.node_names(points)
    junctions = zip(
        nodes, streets.coordinates(points).tolist(), network.turns.junctions.tolist(), strict=True
    )
    for node, (lat, lon), (_, street_count, _, access) in junctions:
        graph.add_node(node, x=lon, y=lat, street_count=street_count, **_access_tag(access))

    is_open = directed_edges["access"] != Permission.CLOSED
    directed = np.flatnonzero(is_open)
    edges = streets.edges[edge_of(directed)]
    length_m = edges["length_cm"] / 100
    time_s = directed_edges["duration_ms"][directed] / 1000
    ways = {name: listed_cells(column) for name, column in way_columns(network, directed).items()}
    columns = {
        "osmid": ways["way_id"],
        "highway": ways["road_class"],
        "name": ways["name"],
        "ref": ways["ref"],
        "oneway": (~is_open[reverse(directed)]).tolist(),
        "reversed": (is_against(directed)).tolist(),
        "length": length_m.tolist(),
        "travel_time": time_s.tolist(),
        "speed_kph": (3.6 * length_m / time_s.clip(min=0.001)).tolist(),
        "geometry": piece_lines(
            network, records(PIECE, len(directed), edge=directed, to_cm=edges["length_cm"])
        ),
        "access": [
            _access_tag(access).get("access") for access in directed_edges["access"][directed].tolist()
        ],
    }
    for key, value, flag in (
        ("bridge", "yes", BRIDGE),
        ("tunnel", "yes", TUNNEL),
        ("junction", "roundabout", ROUNDABOUT),
    ):
        columns[key] = [value if flags & flag else None for flags in edges["flags"].tolist()]
    for tail, head, *values in zip(
        tails[directed].tolist(), tails[reverse(directed)].tolist(), *columns.values(), strict=True
    ):
        data = {key: value for key, value in zip(columns, values, strict=True) if value is not None}
        graph.add_edge(nodes[tail], nodes[head], **data)
    return graph


def _access_tag(access: int) -> dict[str, str]:
    return {"access": ("destination", "private", "no")[access - 1]} if access else {}

"""Edges as rows of a table, and a map's streets as a graph for NetworkX and OSMnx."""

from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array, records
from router.core.errors import require
from router.engine.trip import PIECE, piece_shapes
from router.graph.network import Network
from router.graph.streets import BRIDGE, ROUNDABOUT, TUNNEL, edge_of, is_against, reverse
from router.graph.turns import Permission
from router.output.table import Column, Table

CRS = "epsg:4326"


def piece_lines(network: Network, pieces: Array) -> Array:
    """Return a shapely line for each PIECE."""
    network.require_coordinates()
    points, first = piece_shapes(network, pieces)
    lines = shapely.linestrings(points[:, ::-1], indices=np.repeat(np.arange(len(pieces)), np.diff(first)))
    return np.asarray(lines)


def way_columns(network: Network, directed: Array) -> dict[str, list[Any]]:
    """Return the id, name, number and class of each directed edge's OSM way."""
    streets = network.streets
    ways = streets.ways[streets.edges["way"][edge_of(directed)]]
    texts = {
        field: [streets.texts[text] or None for text in ways[field].tolist()]
        for field in ("name", "ref", "road_class")
    }
    return {"way_id": ways["id"].tolist(), **texts}


def edge_table(network: Network, pieces: Array) -> Table:
    """Return a row for each PIECE of a trip."""
    columns: dict[str, Column] = {
        **way_columns(network, pieces["edge"]),
        "leg": pieces["leg"],
        "distance_m": (pieces["to_cm"] - pieces["from_cm"]) / 100,
        "duration_s": pieces["duration_ms"] / 1000,
    }
    table = Table(columns, lambda rows: piece_lines(network, pieces[rows]))
    return table.with_scenario(network.info.scenario.changes)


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
    ways = way_columns(network, directed)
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

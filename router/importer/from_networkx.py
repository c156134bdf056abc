"""From a user's own graph to a network. Its weights stand as given, with no rules or turn costs added.

`read_graphml` loads a file, `read_graph` turns a NetworkX graph in OSMnx's conventions into ways, and
`build_network` makes the network of those.
"""

import ast
import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import shapely

from router.core.arrays import Array, offsets, records
from router.core.errors import InputError, MapFileError, require
from router.core.geometry import E7
from router.core.text import name_key
from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.extract import Tags, TagTable, Ways
from router.graph.info import MapInfo
from router.graph.network import Network
from router.graph.profile import Profile
from router.graph.scaling import scaled_costs
from router.graph.sections import MERGED, Heights, UserGraph
from router.graph.streets import CLOSED, MOTORWAY, STEPS, Streets, reverse
from router.graph.turns import DIRECTED_EDGE, Permission
from router.importer.cutting import assemble, flags_of
from router.importer.elevation.measuring import measure_heights
from router.importer.elevation.source import Elevation
from router.importer.turn_graph import TURN, build_turn_graph, possible_turns
from router.profiles.countries import mark_driving_side
from router.profiles.restrictions import Restrictions
from router.profiles.slopes import follow_slopes
from router.profiles.travel import traversal_table
from router.search.graph import UNREACHABLE

TAGS = ("highway", "name", "ref", "maxspeed", "junction", "tunnel", "bridge", "toll")
NO_EDGE = -1

Shape = tuple[tuple[float, float], ...]


METRIC_OF = {"travel_time": "time", "length": "distance"}
MAX_TURNS = 100_000_000


@dataclass(frozen=True, eq=False)
class GraphEdges:
    """A graph as ways.

    An edge and its reverse make one two-way street, so a stop on it can leave either way.
    """

    nodes: list[Hashable]
    edges: list[tuple[Hashable, Hashable, dict[str, Any]]]
    ways: Ways  # a node id is an index into `nodes`, or negative for a point between two nodes
    edge_of: Array  # for each way, the index of its edge along it and of that against it, or NO_EDGE
    has_coordinates: bool

    def numbers(self, attribute: str) -> Array:
        """Return an attribute of each edge, with NaN where it is missing."""
        values = [data.get(attribute, math.nan) for _, _, data in self.edges]
        for index, value in enumerate(values):
            try:
                values[index] = math.nan if value is None else float(value)
            except (TypeError, ValueError, OverflowError):
                raise InputError(f"{self.describe(index, attribute)}, which is not one number.") from None
        numbers = np.array(values, np.float64)
        if (numbers < 0).any():
            raise InputError(
                f"{self.describe(int((numbers < 0).argmax()), attribute)}; it must be 0 or more."
            )
        return numbers

    def weights(self, attribute: str | None) -> Array:
        weights = np.ones(len(self.edges)) if attribute is None else self.numbers(attribute)
        if np.isnan(weights).any():
            edge = int(np.isnan(weights).argmax())
            raise InputError(
                f"{self.describe(edge, str(attribute))}. Give every edge a number there, or name another "
                f"weight: this edge has {', '.join(map(str, self.edges[edge][2])) or 'no attributes'}. "
                "OSMnx adds travel_time with add_edge_speeds and add_edge_travel_times."
            )
        return weights

    def describe(self, edge: int, attribute: str) -> str:
        tail, head, data = self.edges[edge]
        held = f"{attribute}={data[attribute]!r:.60}" if attribute in data else f"no {attribute!r}"
        return f"The edge from {tail!r} to {head!r} has {held}"


def read_graph(graph: Any) -> GraphEdges:
    if not hasattr(graph, "is_directed") or graph.number_of_edges() == 0:
        raise InputError(f"{graph!r:.60} is not a NetworkX graph with at least one edge.")
    nodes = list(graph.nodes)
    edges = list(graph.edges(data=True))
    index_of = {node: index for index, node in enumerate(nodes)}
    positions = _positions(graph)
    runs: list[tuple[int, int, Shape]] = []  # for each way: its two nodes, and the points between them
    edge_of: list[list[int]] = []
    # The ways whose reverse edge has not been met yet, by their ends, their shape and their road.
    unmatched: dict[tuple[int, int, Shape, Any], list[int]] = {}
    for edge, (tail, head, data) in enumerate(edges):
        start = index_of[tail]
        end = index_of[head]
        between = _between(data.get("geometry"), positions[start]) if positions else ()
        road = _rounded(data.get("length")), _values(data.get("osmid")), _values(data.get("name"))
        if reversed_ways := unmatched.get((end, start, between[::-1], road)):
            edge_of[reversed_ways.pop()][1] = edge
            continue
        if graph.is_directed():
            unmatched.setdefault((start, end, between, road), []).append(len(runs))
        runs.append((start, end, between))
        edge_of.append([edge, NO_EDGE if graph.is_directed() else edge])
    for lone in (index_of[node] for node, degree in graph.degree if degree == 0):
        runs.append((lone, lone, ()))  # a closed loop, which gives the node a place among the streets
        edge_of.append([NO_EDGE, NO_EDGE])

    first = offsets([len(between) + 2 for _, _, between in runs])
    node_ids = -1 - np.arange(first[-1])
    node_ids[first[:-1]] = [run[0] for run in runs]
    node_ids[first[1:] - 1] = [run[1] for run in runs]
    points_e7 = None
    if positions:
        points = [
            point for start, end, between in runs for point in (positions[start], *between, positions[end])
        ]
        points_e7 = _lat_lon_e7(np.array(points), graph.graph.get("crs"))
    attributes: list[dict[str, Any]] = [edges[along][2] if along != NO_EDGE else {} for along, _ in edge_of]
    ids = np.array([_way_id(_first(data.get("osmid"))) for data in attributes], np.int64)
    located = np.zeros((first[-1], 2), np.int32) if points_e7 is None else points_e7
    ways = Ways(
        ids=ids,
        tags=TagTable.of([_tags(data) for data in attributes]),
        first=first,
        node_ids=node_ids,
        points_e7=located,
    )
    return GraphEdges(nodes, edges, ways, np.array(edge_of), points_e7 is not None)


def _rounded(length: Any) -> Any:
    """Return a length in a form that is equal for both directions of a street.

    The two sum their segments in different orders, and GraphML holds the sums as text.
    """
    try:
        return f"{float(length):.2f}"
    except (TypeError, ValueError, OverflowError):
        return str(length)


def _values(value: Any) -> frozenset[str]:
    """Return an attribute's values as a set, since an edge and its reverse may order them differently."""
    return frozenset(map(str, _listed(value)))


def _positions(graph: Any) -> list[tuple[float, float]]:
    """Return every node's (x, y), or nothing if no node has them."""
    placed = [(node, data) for node, data in graph.nodes(data=True) if "x" in data or "y" in data]
    positions = []
    for node, data in graph.nodes(data=True) if placed else ():
        try:
            positions.append((float(data["x"]), float(data["y"])))
        except (KeyError, TypeError, ValueError):
            raise InputError(f"The node {node!r} lacks a numeric x or y, which other nodes have.") from None
    return positions


def _between(geometry: Any, start: tuple[float, float]) -> Shape:
    """Return the inner points of an edge's geometry, in order from its start."""
    if getattr(geometry, "geom_type", "") != "LineString" or geometry.is_empty:
        return ()
    points = [(x, y) for x, y in shapely.get_coordinates(geometry).tolist()]
    is_reversed = math.dist(points[-1], start) < math.dist(points[0], start)
    return tuple(points[-2:0:-1] if is_reversed else points[1:-1])


def _lat_lon_e7(points: Array, crs: Any) -> Array | None:
    """Return (x, y) rows as stored (lat, lon) rows, or None if they are not on the Earth, as in a drawing."""
    lon, lat = points.T
    if crs is not None and str(crs).lower() != "epsg:4326":
        pyproj = require("pyproj", "osmnx")
        try:
            lon, lat = pyproj.Transformer.from_crs(crs, "epsg:4326", always_xy=True).transform(lon, lat)
        except pyproj.exceptions.ProjError as error:
            raise InputError(f"The graph's crs {crs!r:.60} is unusable: {error}") from error
    if (np.abs(lat) <= 90).all() and (np.abs(lon) <= 180).all():
        return np.array(np.rint(np.column_stack((lat, lon)) * E7), np.int32)
    if crs is not None:
        raise InputError(f"Some of the graph's x and y are not points of its crs {crs!r:.60}.")
    return None


def _listed(value: Any) -> list[Any]:
    """Return an attribute's values. An edge that OSMnx simplified lists those of all the ways it merged."""
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _first(value: Any) -> Any:
    return next(iter(_listed(value)), None)


def _way_id(way_id: Any) -> int:
    return int(way_id) if isinstance(way_id, Integral) and abs(int(way_id)) < 1 << 63 else 0


def _tags(data: dict[str, Any]) -> Tags:
    tags = {key: str(value) for key in TAGS if isinstance(value := _first(data.get(key)), str | Integral)}
    if "ref" in tags:  # as OSM writes the numbers of a road that has several
        tags["ref"] = ";".join(map(str, _listed(data["ref"])))
    return {"highway": "road"} | tags


def is_graphml(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<graphml" in file.read(1024) or ".graphml" in path.name.lower()


def read_graphml(path: Path) -> Any:
    """Read a GraphML file. OSMnx saves every value as text, so turn back those that are used."""
    networkx = require("networkx", "osmnx")
    try:
        graph = networkx.read_graphml(path, force_multigraph=True)
        for _, _, data in graph.edges(data=True):
            for key in data.keys() & {"osmid", *TAGS}:
                if isinstance(text := data[key], str) and (text[:2] in ("['", '["') or key == "osmid"):
                    data[key] = _literal(text)
            if isinstance(data.get("geometry"), str):
                data["geometry"] = shapely.from_wkt(data["geometry"])
    except (
        ParseError,
        networkx.NetworkXError,
        shapely.errors.ShapelyError,
        LookupError,
        ValueError,
        OSError,
        EOFError,
    ) as error:
        raise MapFileError(f"{path} cannot be read as GraphML ({error}). Save it again.") from error
    numbered = {node: _literal(node) for node in graph}
    if all(type(number) is int and str(number) == node for node, number in numbered.items()):
        return networkx.relabel_nodes(graph, numbered)
    return graph


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def build_network(
    graph: GraphEdges,
    weight: str | None,
    profile: Profile,
    source: str,
    may_estimate: bool,
    elevation: Elevation | None = None,
) -> Network:
    """Return the network of a graph's edges, weighted by the attribute `weight`.

    `profile` gives speeds to edges with no travel_time, and `may_estimate` lets those times be the weights.
    Raises InputError if the weights cannot be used, or if the graph has too many turns.
    """
    ways = graph.ways
    streets = assemble(
        ways, np.arange(len(ways)), ways.first[:-1], ways.first[1:] - 1, ways.node_ids, ways.points_e7
    ).streets
    _mark_merged_kinds(graph, streets)
    edge_of = graph.edge_of[streets.edges["way"]].ravel()

    def by_directed_edge(values: Array, otherwise: float) -> Array:
        return np.where(edge_of == NO_EDGE, otherwise, values[edge_of])

    if elevation and not graph.has_coordinates:
        raise InputError("This graph's nodes have no x and y, so no heights can be found for them.")
    lengths_m = graph.numbers("length")
    times_s = graph.numbers("travel_time")
    _set_lengths(streets, by_directed_edge(lengths_m, np.nan).reshape(-1, 2)[:, 0])
    heights = measure_heights(streets, graph.ways.tags, elevation, profile) if elevation else None
    durations_s = by_directed_edge(times_s, 0)
    durations_s = np.where(np.isnan(durations_s), _estimated_s(graph, streets, profile, heights), durations_s)
    if may_estimate and weight in METRIC_OF and graph.has_coordinates:
        known = durations_s if weight == "travel_time" else by_directed_edge(lengths_m, 0)
        known = np.where(np.isnan(known), streets.edges["length_cm"].repeat(2) / 100, known)
        weights = np.where(edge_of == NO_EDGE, np.inf, known)
    else:
        weights = by_directed_edge(graph.weights(weight), np.inf)

    usable = weights < np.inf
    streets.edges["flags"][~usable.reshape(-1, 2).any(axis=1)] |= CLOSED
    costs, cost_per_weight = scaled_costs(streets, weights)
    directed_edges = records(
        DIRECTED_EDGE,
        len(weights),
        cost=costs,
        duration_ms=np.rint(np.minimum(1000 * durations_s, UNREACHABLE)) * usable,
        access=np.where(usable, Permission.OPEN, Permission.CLOSED),
    )
    has_lengths = graph.has_coordinates or not np.isnan(lengths_m).any()
    unknown = {
        "coordinates": not graph.has_coordinates,
        "distance_m": not has_lengths,
        "duration_s": not has_lengths and np.isnan(times_s).any(),
    }
    metric = METRIC_OF.get(weight or "", str(weight or "edge count"))
    info = MapInfo(
        source=source,
        profile=profile,
        metric=metric,
        keeps_left=mark_driving_side(streets, usable, profile),
        lacks=[name for name, is_unknown in unknown.items() if is_unknown],
    )
    open_junctions = np.zeros(streets.junction_count, np.uint8)
    turns = build_turn_graph(
        streets,
        directed_edges,
        _free_turns(streets, usable),
        Restrictions(),
        open_junctions,
        np.zeros(len(Permission)),
    )
    user_graph = UserGraph(graph.nodes, weights, cost_per_weight, *_merged_ids_and_names(graph, streets))
    return replace(Network.of(streets, turns, info, user_graph), heights=heights)


def _further_values(graph: GraphEdges, streets: Streets, attribute: str) -> list[tuple[int, Any]]:
    """Return each value of an attribute but the first, with the edge of the streets that has it."""
    own_edges = graph.edge_of[streets.edges["way"], 0].tolist()
    return [
        (edge, value)
        for edge, own in enumerate(own_edges)
        if own != NO_EDGE
        for value in _listed(graph.edges[own][2].get(attribute))[1:]
    ]


def _merged_ids_and_names(graph: GraphEdges, streets: Streets) -> tuple[Array, Array]:
    """Return MERGED records of the further way ids, and of the further names."""
    way_ids = [(edge, _way_id(value)) for edge, value in _further_values(graph, streets, "osmid")]
    name_keys = [(edge, name_key(str(value))) for edge, value in _further_values(graph, streets, "name")]
    return np.array(way_ids, MERGED), np.array(name_keys, MERGED)


def _mark_merged_kinds(graph: GraphEdges, streets: Streets) -> None:
    """Flag each edge of which any part is steps or a motorway, so that a scenario can avoid it."""
    for edge, road_class in _further_values(graph, streets, "highway"):
        streets.edges["flags"][edge] |= flags_of({"highway": str(road_class)}) & (STEPS | MOTORWAY)


def _set_lengths(streets: Streets, lengths_m: Array) -> None:
    """Stretch each edge to the length that the graph gives it, if it gives one."""
    drawn_cm = streets.edges["length_cm"]
    if (lengths_m * 100 >= UNREACHABLE)[np.isfinite(lengths_m)].any():
        lengths_m = np.full_like(lengths_m, np.nan)  # an edge of 10,000 km: these are weights, not metres
    length_cm = np.where(np.isfinite(lengths_m), np.rint(100 * lengths_m).clip(min=1), drawn_cm)
    stretch = np.repeat(length_cm / drawn_cm, streets.point_counts())
    streets.points["along_cm"] = np.rint(streets.points["along_cm"] * stretch)
    streets.edges["length_cm"] = length_cm


def _estimated_s(graph: GraphEdges, streets: Streets, profile: Profile, heights: Heights | None) -> Array:
    """Return each directed edge's duration at the profile's speed for its class of road."""
    traversals = traversal_table(graph.ways.tags, profile)[0][streets.edges["way"], 0]
    speed_kmh = np.where(
        traversals["access"] == Permission.CLOSED,
        profile.speeds_kmh.get("road", 20),
        traversals["town_speed_kmh"],
    )
    speed_kmh = speed_kmh.repeat(2)
    follow_slopes(streets, graph.ways.tags, heights, profile, traversals.repeat(2), speed_kmh)
    seconds: Array = streets.edges["length_cm"].repeat(2) / speed_kmh * MS_PER_CM_AT_1_KMH / 1000
    return seconds


def _free_turns(streets: Streets, usable: Array) -> Array:
    """Return a TURN of no cost for every pair of usable edges that meet. Raises InputError if too many do."""
    tails = streets.tails()
    directed = np.flatnonzero(usable)
    leaving, arriving = (
        np.bincount(tails[ends], minlength=streets.junction_count) for ends in (directed, reverse(directed))
    )
    if leaving @ arriving > MAX_TURNS:
        raise InputError(
            f"The graph has nodes with up to {leaving.max():,} edges, which make over {MAX_TURNS:,} turns. "
            "Router is built for street networks."
        )
    pairs = possible_turns(streets, usable)
    return np.concatenate([records(TURN, len(a), arrival=a, departure=d) for a, d in pairs])

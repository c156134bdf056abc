"""OSMnx and NetworkX as their users run them, from the local file alone."""

import hashlib
import math
import pickle
import warnings
from importlib import metadata
from pathlib import Path

import networkx as nx
import numpy as np

from benchmarks.trips import Point


def load(extract: Path) -> nx.MultiDiGraph:
    """Build the usual simplified driving graph, with travel times."""
    import osmnx as ox  # takes seconds, and a kept graph does not need it

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Removed incomplete ways")
        # "drive" leaves out the service roads that router keeps: the smaller graph favours the peer.
        graph = ox.graph.graph_from_pbf(extract, network_type="drive")
    return ox.routing.add_edge_travel_times(ox.routing.add_edge_speeds(graph, fallback=30))


def load_kept(extract: Path, folder: Path) -> nx.MultiDiGraph:
    """Like `load`, but keep the graph in `folder`, so that timing queries again is quick."""
    recipe = f"{metadata.version('osmnx')} {nx.__version__} {Path(__file__).read_text()}"
    key = hashlib.sha256(recipe.encode() + extract.read_bytes()).hexdigest()[:16]
    path = folder / f"osmnx-{key}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(pickle.dumps(load(extract)))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


class NetworkxPeer:
    def __init__(self, graph: nx.MultiDiGraph) -> None:
        self.graph = graph
        # Only nodes that can reach each other, so that no search ends early for want of a path.
        self.nodes: list[int] = sorted(max(nx.strongly_connected_components(graph), key=len))
        self.lats = np.array([graph.nodes[node]["y"] for node in self.nodes])
        self.lons = np.array([graph.nodes[node]["x"] for node in self.nodes])

    def nearest_node(self, point: Point) -> int:
        lat, lon = point
        east = (self.lons - lon) * math.cos(math.radians(lat))
        return self.nodes[int(np.hypot(self.lats - lat, east).argmin())]

    def search(self, origin: int, destination: int) -> object:
        return nx.bidirectional_dijkstra(self.graph, origin, destination, weight="travel_time")

    def distance_m(self, origin: int, destination: int) -> float:
        _, path = nx.bidirectional_dijkstra(self.graph, origin, destination, weight="travel_time")
        return float(nx.path_weight(self.graph, path, "length"))

    def durations(self, origins: list[int], destinations: list[int]) -> list[list[float]]:
        trees = (
            nx.single_source_dijkstra_path_length(self.graph, node, weight="travel_time") for node in origins
        )
        return [[tree[node] for node in destinations] for tree in trees]

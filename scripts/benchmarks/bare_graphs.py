"""Graphs as plain arrays, for timing searches without snapping or geometry."""

import gzip
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

if TYPE_CHECKING:
    from router import Router


class BareGraph(NamedTuple):
    tails: NDArray[np.integer]
    heads: NDArray[np.integer]
    costs: NDArray[np.integer]
    points: NDArray[np.float64]  # each vertex's latitude and longitude

    def connected(self) -> NDArray[np.intp]:
        """Return the largest set of vertices that can all reach each other."""
        arcs = coo_array((np.ones(len(self.tails)), (self.tails, self.heads)), shape=(len(self.points),) * 2)
        _, labels = connected_components(arcs, connection="strong")
        return np.flatnonzero(labels == np.bincount(labels).argmax())


def turn_graph(city: "Router") -> BareGraph:
    from router.search.graph import UNREACHABLE

    network = city._engine.network
    tails, heads, costs = network.turns.graph.arc_list()
    points = network.vertex_coordinates(np.arange(network.turns.graph.vertex_count))
    usable = costs < UNREACHABLE
    return BareGraph(tails[usable], heads[usable], costs[usable], points)


def coordinates_file(arcs_file: Path) -> Path:
    return arcs_file.with_name(".co".join(arcs_file.name.rsplit(".gr", 1)))


def dimacs_rows(path: Path, kind: str) -> NDArray[np.int64]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return np.loadtxt(
            (line for line in file if line.startswith(kind)), np.int64, usecols=(1, 2, 3), ndmin=2
        )


def read_dimacs(arcs_file: Path) -> BareGraph:
    tails, heads, costs = dimacs_rows(arcs_file, "a").T
    vertices = dimacs_rows(coordinates_file(arcs_file), "v")
    return BareGraph(tails - 1, heads - 1, costs, vertices[vertices[:, 0].argsort()][:, [2, 1]] / 1e6)

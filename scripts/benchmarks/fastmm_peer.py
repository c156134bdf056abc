"""fastmm, called in this process. It reads no OSM, so it is given our streets, without turn restrictions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.harness import package_folder
from router.core.arrays import Array
from router.core.geometry import METRES_PER_DEGREE, lon_scale

if TYPE_CHECKING:
    from router import Router

TABLE_M = 1000  # it tabulates every shortest path up to this length beforehand, and can find no other


class FastmmPeer:
    def __init__(self, city: "Router", folder: Path) -> None:
        package_folder("fastmm")
        import fastmm

        network = city._engine.network
        self.scale = METRES_PER_DEGREE * np.array([1, lon_scale(network.bounds[0])])
        points = network.streets.coordinates() * self.scale
        tails = network.streets.tails().tolist()
        ends = network.streets.edges[["first_point", "last_point"]].tolist()
        self.fastmm = fastmm
        self.graph = fastmm.Network()
        for directed in np.flatnonzero(network.turns.directed_edges["vertex_count"]).tolist():
            first, last = ends[directed // 2]
            line = list(map(tuple, points[first : last + 1][:: -1 if directed % 2 else 1].tolist()))
            self.graph.add_edge(directed, source=tails[directed], target=tails[directed ^ 1], geom=line)
        self.graph.finalize()
        self.matcher = fastmm.FastMapMatch(
            self.graph,
            fastmm.TransitionMode.SHORTEST,
            max_distance_between_candidates=TABLE_M,
            cache_dir=folder,
        )

    def match(self, fixes: Array, _times_s: Array, accuracy_m: float) -> Any:
        return self.matcher.match(
            self.fastmm.Trajectory.from_xy_tuples(list(map(tuple, (fixes * self.scale).tolist()))),
            max_candidates=8,
            candidate_search_radius=max(4 * accuracy_m, 40),
            gps_error=accuracy_m,
            reverse_tolerance=4 * accuracy_m,
        )

    def matched_lines(self, reply: Any) -> list[Array]:
        found = (part for part in reply.subtrajectories if part.error_code == self.fastmm.SUCCESS)
        lines = (
            [(point.x, point.y) for step in part.segments for edge in step.edges for point in edge.points]
            for part in found
        )
        return [np.array(line) / self.scale for line in lines if line]

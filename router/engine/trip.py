"""The legs that a search found, and what lies along them."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges, records
from router.core.geometry import wrapped
from router.graph.network import Network

# The part of a directed edge that a trip covers. Its duration includes the turn at its end.
PIECE = np.dtype([(name, "<i8") for name in ("edge", "leg", "from_cm", "to_cm", "duration_ms")])


class Trip(NamedTuple):
    network: Network
    stops: Array  # STOP records
    legs: Array  # a LEG from each stop to the next
    edges: Array  # the legs' directed edges, end to end

    def leg(self, index: int) -> "Trip":
        leg = self.legs[index : index + 1].copy()
        first, count = leg["first_edge"][0], leg["edge_count"][0]
        leg["first_edge"] = 0
        return Trip(self.network, self.stops[index : index + 2], leg, self.edges[first : first + count])

    def pieces(self) -> Array:
        """Return a PIECE for each edge travelled. They add up to the legs' parts on the streets exactly."""
        turns, edges = self.network.turns, self.edges.astype(np.int64)
        length_cm = self.network.streets.edges["length_cm"][edges // 2].astype(np.int64)
        firsts = self.legs["first_edge"]
        lasts = firsts + self.legs["edge_count"] - 1
        from_cm, to_cm = np.zeros_like(length_cm), length_cm.copy()
        from_cm[firsts], to_cm[lasts] = self.legs["start_cm"], self.legs["end_cm"]

        whole_ms = turns.directed_edges["duration_ms"][edges].astype(np.int64)
        up_to_end_ms = whole_ms * to_cm // length_cm
        turning = np.setdiff1d(np.arange(len(edges)), lasts, assume_unique=True)
        arcs, owners = turns.graph.leaving(turns.directed_edges["first_vertex"][edges[turning]])
        piece = turning[owners]
        taken = turns.vertex_edges[turns.graph.arcs["to"][arcs] // 2] == edges[piece + 1]
        up_to_end_ms[piece[taken]] = turns.measures["duration_ms"][arcs[taken]]

        leg = np.repeat(np.arange(len(self.legs)), self.legs["edge_count"])
        duration_ms = up_to_end_ms - whole_ms * from_cm // length_cm
        pieces = records(
            PIECE, len(edges), edge=edges, leg=leg, from_cm=from_cm, to_cm=to_cm, duration_ms=duration_ms
        )
        travelled: Array = pieces[to_cm > from_cm]
        # A turn that is made at a stop belongs to no piece, so the first after it takes its time.
        moving, starts = np.unique(travelled["leg"], return_index=True)
        on_streets_ms = (self.legs["duration_ms"] - self.legs["off_road_ms"])[moving]
        travelled["duration_ms"][starts] += on_streets_ms - np.add.reduceat(travelled["duration_ms"], starts)
        return travelled


def piece_shapes(network: Network, pieces: Array) -> tuple[Array, Array]:
    """Return the (lat, lon) rows of these pieces, end to end as travelled, and where each begins."""
    streets, edges, backward = network.streets, pieces["edge"] // 2, pieces["edge"] % 2 == 1
    if not len(pieces):
        return np.empty((0, 2)), offsets([]).astype(np.int64)
    counts = streets.point_counts(edges)
    piece, steps = np.repeat(np.arange(len(pieces)), counts), ranges(np.zeros_like(counts), counts)
    edge = streets.edges[edges][piece]
    points = np.where(backward[piece], edge["last_point"] - steps, edge["first_point"] + steps)
    along_cm = streets.points["along_cm"][points].astype(np.int64)
    along_cm = np.where(backward[piece], edge["length_cm"] - along_cm, along_cm)
    # Laid end to end with gaps, the edges form one line, on which points beyond a piece slide to its ends.
    start_cm = offsets(streets.edges["length_cm"][edges] + 1)[piece]
    kept_cm = start_cm + along_cm.clip(pieces["from_cm"][piece], pieces["to_cm"][piece])
    distinct = np.append(True, np.diff(kept_cm) > 0)
    lat, lon = streets.coordinates(points).T
    lat, lon = (
        np.interp(kept_cm[distinct], start_cm + along_cm, axis) for axis in (lat, np.unwrap(lon, period=360))
    )
    lon = np.where(np.abs(lon) > 180, wrapped(lon), lon)
    return np.column_stack((lat, lon)), offsets(np.bincount(piece[distinct]))

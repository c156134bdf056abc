"""The legs that a search found, and what lies along them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from router.core.arrays import Array, offsets, ranges, records
from router.core.geometry import wrapped
from router.engine.seeds import LEG
from router.engine.shape import trace
from router.engine.stops import Stops
from router.graph.directed import edge_of, is_against
from router.graph.network import Network
from router.search.graph import vertex_of

# The part of a directed edge that a trip covers. Its duration includes the turn at its end.
PIECE = np.dtype([(name, "<i8") for name in ("edge", "leg", "from_cm", "to_cm", "duration_ms")])


@dataclass(eq=False)
class Trip:
    network: Network
    stops: Stops
    legs: Array  # a LEG from each stop to the next
    edges: Array  # the legs' directed edges, end to end
    algorithm: str

    @classmethod
    def along(cls, network: Network, ends: Stops, edges: Array, algorithm: str, **leg: int) -> "Trip":
        """Return the trip of one leg over these directed edges, with its duration and length measured.

        `leg` gives its other fields: at least `cost`, `start_cm` and `end_cm`.
        """
        off_road = {name: ends.records[name].sum() for name in ("off_road_cm", "off_road_ms")}
        trip = cls(network, ends, records(LEG, 1, edge_count=len(edges), **off_road, **leg), edges, algorithm)
        pieces = trip._measured_edges()
        trip.legs["duration_ms"] = pieces["duration_ms"].sum() + off_road["off_road_ms"]
        trip.legs["length_cm"] = (pieces["to_cm"] - pieces["from_cm"]).sum() + off_road["off_road_cm"]
        return trip

    def leg(self, index: int) -> "Trip":
        leg = self.legs[index : index + 1].copy()
        first, count = leg["first_edge"][0], leg["edge_count"][0]
        leg["first_edge"] = 0
        stops, edges = self.stops[index : index + 2], self.edges[first : first + count]
        return Trip(self.network, stops, leg, edges, self.algorithm)

    def shape(self) -> tuple[Array, Array]:
        """Return its (lat, lon) rows, and the point that each is (NONE for a stop between points)."""
        self.network.require_unchanged()
        streets = self.network.streets
        return trace(streets.edges, streets.points, self.stops.records, self.legs, self.edges)

    @cached_property
    def pieces(self) -> Array:
        """A PIECE for each edge travelled. They add up to the legs' parts on the streets exactly."""
        pieces = self._measured_edges()
        travelled: Array = pieces[pieces["to_cm"] > pieces["from_cm"]]
        # A turn that is made at a stop belongs to no piece, so the first after it takes its time.
        moving, starts = np.unique(travelled["leg"], return_index=True)
        on_streets_ms = (self.legs["duration_ms"] - self.legs["off_road_ms"])[moving]
        travelled["duration_ms"][starts] += on_streets_ms - np.add.reduceat(travelled["duration_ms"], starts)
        return travelled

    def _measured_edges(self) -> Array:
        """Return a PIECE for each of `edges`, even one of which nothing is travelled."""
        self.network.require_unchanged()
        turns, edges = self.network.turns, self.edges.astype(np.int64)
        length_cm = self.network.streets.edges["length_cm"][edge_of(edges)].astype(np.int64)
        firsts = self.legs["first_edge"]
        lasts = firsts + self.legs["edge_count"] - 1
        from_cm, to_cm = np.zeros_like(length_cm), length_cm.copy()
        from_cm[firsts], to_cm[lasts] = self.legs["start_cm"], self.legs["end_cm"]

        whole_ms = turns.directed_edges["duration_ms"][edges].astype(np.int64)
        up_to_end_ms = whole_ms * to_cm // length_cm
        turning = np.setdiff1d(np.arange(len(edges)), lasts, assume_unique=True)
        arcs, owners = turns.graph.leaving(turns.directed_edges["first_vertex"][edges[turning]])
        piece = turning[owners]
        taken = turns.vertex_edges[vertex_of(turns.graph.arcs["to"][arcs])] == edges[piece + 1]
        up_to_end_ms[piece[taken]] += turns.turn_ms(arcs[taken])

        leg = np.repeat(np.arange(len(self.legs)), self.legs["edge_count"])
        duration_ms = up_to_end_ms - whole_ms * from_cm // length_cm
        return records(
            PIECE, len(edges), edge=edges, leg=leg, from_cm=from_cm, to_cm=to_cm, duration_ms=duration_ms
        )


def piece_shapes(network: Network, pieces: Array) -> tuple[Array, Array]:
    """Return the (lat, lon) rows of these pieces, end to end as travelled, and where each begins."""
    streets, edges, backward = network.streets, edge_of(pieces["edge"]), is_against(pieces["edge"])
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

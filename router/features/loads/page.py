"""The page of loads or of their change: each direction as wide as its amount, and lists of streets."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array, offsets
from router.core.geometry import METRES_PER_DEGREE, lon_scale
from router.graph.network import Network
from router.graph.streets import KEEPS_LEFT, edge_of, reverse
from router.output.lines import WORLD_PX, pack, pixels
from router.output.page import Page, cut_list, list_page, stop_points
from router.search.graph import NONE

HEADINGS = ("Northbound", "Eastbound", "Southbound", "Westbound")
MAX_CARRIAGEWAY_GAP_M = 50  # between the two halves of a divided road
MAX_OPPOSITE_COSINE = -0.7  # those halves run within 45° of opposite ways


def amount_text(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"


class LoadsPage:
    """Some directed edges in rising order, each with a name, a load or its change, and a line.

    The lines are (lat, lon) `points` in the direction of travel, end to end, with `counts` for each.
    """

    def __init__(
        self, network: Network, edge_ids: Array, names: list[str], load: Array, points: Array, counts: Array
    ) -> None:
        self._network = network
        self._edge_ids = edge_ids
        self._names, self._name_of = np.unique(np.array(names, str), return_inverse=True)
        self._load = load
        self._around = stop_points(points, network)
        self._xy = pixels(points, self._around[0, 1])
        self._counts = counts
        first = offsets(counts)
        chords = self._xy[first[1:] - 1] - self._xy[first[:-1]]
        self._bearings_rad = np.arctan2(chords[:, 0], -chords[:, 1])  # y grows southward
        self._headings = np.rint(self._bearings_rad / (np.pi / 2)).astype(int) % len(HEADINGS)

    def page(self, summary: str, notes: Sequence[str], before: Array | None, failures: list[Any]) -> Page:
        """Return the page of loads or, given those `before`, of their change, with lists of `failures`."""
        if before is None:
            title = "Loads"
            ranked = [self._streets("Busiest streets, both ways together", self._load, "")]
        else:
            title = "Change in loads"
            ranked = [
                self._streets("Greatest rises, both ways together", self._load.clip(min=0), "+"),
                self._streets("Greatest falls, both ways together", (-self._load).clip(min=0), "−"),
            ]
        # A line's tag is twice the position of its name, plus one where traffic keeps left.
        keeps_left = self._network.streets.edges["flags"][edge_of(self._edge_ids)] & KEEPS_LEFT > 0
        data = {
            "title": title,
            "summary": summary,
            "notes": list(notes),
            "lists": [each for each in (*ranked, *failures) if each["total"]],
            "lines": pack(self._xy, self._counts, 2 * self._name_of + keeps_left) if len(self._xy) else "",
            "names": self._names.tolist(),
            "loads": [float(f"{amount:.7g}") for amount in self._load.tolist()],
            "before": None if before is None else before.round(2).tolist(),
            "headingNames": HEADINGS,
            "headings": self._headings.tolist(),
            "opposites": self._opposites.tolist(),
        }
        return list_page(title, "loads.js", "showLoads", data, self._around, self._network)

    @cached_property
    def _opposites(self) -> Array:
        """For each line, the one that carries its street's other direction at that place, or NONE."""
        reversed_ids = reverse(self._edge_ids)
        rows = self._edge_ids.searchsorted(reversed_ids)
        opposites = np.where(np.append(self._edge_ids, NONE)[rows] == reversed_ids, rows, NONE)
        is_one_way = self._network.turns.directed_edges["vertex_count"][reversed_ids] == 0
        halves = np.flatnonzero(is_one_way & (self._names[self._name_of] != ""))
        if len(halves):
            own, other = self._other_carriageways(halves)
            opposites[own] = other
        return opposites

    def _other_carriageways(self, halves: Array) -> tuple[Array, Array]:
        """Pair each of these one-way lines with the nearest that has its name and runs the other way."""
        owners = np.arange(len(self._counts)).repeat(self._counts)
        lines = np.asarray(shapely.linestrings(self._xy, indices=owners))
        middles = shapely.line_interpolate_point(lines[halves], 0.5, normalized=True)
        px_per_m = WORLD_PX / (360 * METRES_PER_DEGREE * lon_scale(self._around[0, 0]))
        asked, found = shapely.STRtree(lines[halves]).query(
            middles, "dwithin", MAX_CARRIAGEWAY_GAP_M * px_per_m
        )
        own = halves[asked]
        other = halves[found]
        is_opposite = np.cos(self._bearings_rad[own] - self._bearings_rad[other]) < MAX_OPPOSITE_COSINE
        pairs = np.flatnonzero(is_opposite & (self._name_of[own] == self._name_of[other]))
        pairs = pairs[np.argsort(shapely.distance(middles[asked[pairs]], lines[other[pairs]]), kind="stable")]
        paired, nearest = np.unique(own[pairs], return_index=True)
        return paired, other[pairs[nearest]]

    def _streets(self, heading: str, amounts: Array, sign: str) -> Any:
        """Return a list of the named streets, each at the place where both directions add up to most."""
        opposites = self._opposites
        both_ways = amounts + np.where(opposites == NONE, 0, amounts[opposites])
        lines = np.flatnonzero((amounts > 0) & (self._names[self._name_of] != ""))
        lines = lines[np.lexsort((-amounts[lines], -both_ways[lines]))]
        _, first_of_name = np.unique(self._name_of[lines], return_index=True)

        def direction_text(line: int) -> str:
            load = self._load[line]
            own_sign = sign and ("+" if load > 0 else "−")
            return f"{HEADINGS[self._headings[line]]} {own_sign}{amount_text(abs(load))}"

        def row(line: int) -> dict[str, Any]:
            directions = [direction_text(each) for each in (line, opposites[line]) if each != NONE]
            return {
                "name": str(self._names[self._name_of[line]]),
                "value": sign + amount_text(both_ways[line]),
                "totals": " · ".join(directions),
                "line": line,
            }

        return cut_list(heading, lines[np.sort(first_of_name)].tolist(), row)

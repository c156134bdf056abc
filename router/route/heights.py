"""The ups and downs of a trip."""

from functools import cached_property
from typing import Any

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.core.geometry import great_circle_m
from router.core.notes import Note
from router.core.units import IMPERIAL, METRES_PER_FOOT, format_distance
from router.engine.trip import TimedTrip, Trip, piece_shapes
from router.graph.sections import STEEP, Heights
from router.graph.streets import directed_edge, edge_of, is_against
from router.route.notes import road_name

MIN_CLIMB_M = 4  # a smaller rise between two falls, or fall between two rises, may well be noise
CHART_POINTS = 300
SLOPE_RUN_M = 100  # slopes are means over this far, since over less the heights' errors would rule
MIN_NAMED_SLOPE_PERCENT = 3


class HeightProfile:
    """The height all along a trip's streets.

    Attributes:
        along_m, heights_m: Samples that lie close enough to miss no hill between the points of the shape.
    """

    def __init__(self, trip: Trip, heights: Heights) -> None:
        self._trip = trip
        pieces = trip.pieces
        self._piece_starts_m = offsets(pieces["to_cm"] - pieces["from_cm"]) / 100
        is_guessed = heights.is_guessed[edge_of(pieces["edge"])]
        self._guessed_m = float(np.diff(self._piece_starts_m) @ is_guessed)
        is_steep = trip.network.streets.edges["flags"][edge_of(pieces["edge"])] & STEEP > 0
        self._steep_m = float(np.diff(self._piece_starts_m) @ is_steep)
        if len(pieces):
            edges = pieces["edge"]
            from_cm = pieces["from_cm"]
            to_cm = pieces["to_cm"]
        else:  # the trip stays where it is
            stop = trip.stops.records[:1]
            edges = directed_edge(stop["edge"].astype(np.int64), False)
            from_cm = to_cm = stop["along_cm"]

        samples_m, counts = heights.samples(edge_of(edges))
        piece = np.arange(len(edges)).repeat(counts)
        steps = ranges(np.zeros_like(counts), counts)
        step_cm = (trip.network.streets.edges["length_cm"][edge_of(edges)] / (counts - 1))[piece]
        # A piece may be only part of its edge. Samples outside that part are moved to its nearer end.
        at_cm = (steps * step_cm).clip(from_cm[piece], to_cm[piece])
        in_edge = np.where(is_against(edges)[piece], (counts - 1)[piece] - at_cm / step_cm, at_cm / step_cm)
        self.heights_m = np.interp(offsets(counts)[piece] + in_edge, np.arange(len(samples_m)), samples_m)
        self.along_m = self._piece_starts_m[piece] + (at_cm - from_cm[piece]) / 100
        self._legs = pieces["leg"][piece] if len(pieces) else piece

    @cached_property
    def climbs_m(self) -> tuple[float, float]:
        """The ascent and the descent. Each is the sum of the legs' own."""
        legs = np.split(self.heights_m, np.flatnonzero(np.diff(self._legs)) + 1)
        changes_m = np.concatenate([np.diff(_turning_points(leg.tolist())) for leg in legs])
        return round(float(changes_m.clip(0).sum()), 2), round(float((-changes_m).clip(0).sum()), 2)

    def at(self, coordinates: Array) -> Array:
        """Return the height at each point of the trip's own shape."""
        # A user's graph may state lengths that its shapes do not have, so each piece is stretched to fit.
        points, first = piece_shapes(self._trip.network, self._trip.pieces)
        drawn_m = distances_along_m(points)[np.append(0, first[1:] - 1)]
        along_m = np.interp(distances_along_m(coordinates), drawn_m, self._piece_starts_m)
        heights_m: Array = np.interp(along_m, self.along_m, self.heights_m).round(2)
        return heights_m

    def summary(self, units: str) -> str:
        """Return words such as ", 40 m up and 12 m down"."""
        unit = "ft" if units == IMPERIAL else "m"
        up, down = np.divide(self.climbs_m, METRES_PER_FOOT if units == IMPERIAL else 1)
        return f", {up:,.0f} {unit} up and {down:,.0f} {unit} down"

    def notes(self, units: str) -> list[Note]:
        notes = []
        if self._guessed_m:
            guessed = format_distance(self._guessed_m, units)
            text = f"The elevation data misses {guessed} of this route, where heights are guessed."
            notes.append(Note("guessed_heights", text))
        if self._steep_m:
            steep = format_distance(self._steep_m, units)
            limit = self._trip.network.info.profile.max_slope_percent
            notes.append(
                Note("steep", f"Slopes of over {limit:g}% are measured along {steep} of this route.")
            )
        return notes

    def chart(self, units: str) -> dict[str, Any]:
        """Return the `heights` that the scripts' heightsSection takes."""
        along_m = np.linspace(0, self.along_m[-1], CHART_POINTS)
        ascent_m, descent_m = self.climbs_m
        return {
            "imperial": units == IMPERIAL,
            "ascent_m": ascent_m,
            "descent_m": descent_m,
            "low_m": round(float(self.heights_m.min()), 1),
            "high_m": round(float(self.heights_m.max()), 1),
            "length_m": round(self.along_m[-1]),
            "heights_m": np.interp(along_m, self.along_m, self.heights_m).round(1).tolist(),
            "slopes_percent": self._slopes_percent(along_m).round().astype(int).tolist(),
            "stretches": self._steepest() + self._pushed(),
        }

    def _runs_m(self, middles_m: Array) -> tuple[Array, Array]:
        """Return where the run around each distance starts and ends. Near an end, it slides to fit."""
        length_m = self.along_m[-1]
        run_m = min(SLOPE_RUN_M, length_m)
        from_m = (middles_m - run_m / 2).clip(0, length_m - run_m)
        return from_m, from_m + run_m

    def _slopes_percent(self, middles_m: Array) -> Array:
        from_m, to_m = self._runs_m(middles_m)
        rises_m = np.interp(to_m, self.along_m, self.heights_m) - np.interp(
            from_m, self.along_m, self.heights_m
        )
        slopes_percent: Array = 100 * rises_m / (to_m - from_m).clip(min=1)
        return slopes_percent

    def _steepest(self) -> list[dict[str, Any]]:
        """Return the steepest climb and the steepest descent, unless they are gentle."""
        # The heights are straight between samples, so the steepest run starts or ends at one.
        middles_m = np.concatenate((self.along_m - SLOPE_RUN_M / 2, self.along_m + SLOPE_RUN_M / 2))
        slopes_percent = self._slopes_percent(middles_m)
        from_m, to_m = self._runs_m(middles_m)
        stretches = []
        for kind, signed in (("climb", slopes_percent), ("descent", -slopes_percent)):
            run = signed.argmax()
            if (percent := round(signed[run])) >= MIN_NAMED_SLOPE_PERCENT:
                stretches.append(self._stretch(kind, from_m[run], to_m[run]) | {"percent": percent})
        return stretches

    def _pushed(self) -> list[dict[str, Any]]:
        """Return the stretches along which a bicycle is pushed, longest first."""
        trip = self._trip
        if isinstance(trip, TimedTrip):
            is_pushed = np.isin(trip.pieces["edge"], trip.passages["edge"][trip.passages["pushed"] > 0])
        else:
            is_pushed = trip.network.turns.directed_edges["pushed"][trip.pieces["edge"]] > 0
        # The rider gets off and on again by turns.
        changes = np.flatnonzero(np.diff(is_pushed, prepend=False, append=False))
        spans_m = sorted(
            self._piece_starts_m[changes].reshape(-1, 2).tolist(), key=lambda span: span[0] - span[1]
        )
        return [self._stretch("pushed", from_m, to_m) for from_m, to_m in spans_m]

    def _stretch(self, kind: str, from_m: float, to_m: float) -> dict[str, Any]:
        piece = self._piece_starts_m[1:-1].searchsorted((from_m + to_m) / 2)
        street = road_name(self._trip, int(self._trip.pieces["edge"][piece]), "")
        return {"kind": kind, "from_m": round(from_m), "to_m": round(to_m), "street": street}


def legs_with_notes(trip: Trip, heights: Heights) -> list[int]:
    """Return the legs whose own `HeightProfile` would have notes, which is quicker than making each."""
    edges = edge_of(trip.pieces["edge"])
    is_noted = (heights.is_guessed[edges] > 0) | (trip.network.streets.edges["flags"][edges] & STEEP > 0)
    return list(np.unique(trip.pieces["leg"][is_noted]).tolist())


def distances_along_m(points: Array) -> Array:
    return np.append(0, great_circle_m(*points[:-1].T, *points[1:].T).cumsum())


def _turning_points(heights_m: list[float]) -> list[float]:
    """Return the two ends, and between them each top and bottom that stands out by MIN_CLIMB_M."""
    kept = heights_m[:1]
    extreme = heights_m[0]
    direction = 0
    for height in heights_m:
        if (height - extreme) * direction > 0:
            extreme = height
        elif abs(height - extreme) >= MIN_CLIMB_M:
            kept.append(extreme)
            direction = 1 if height > extreme else -1
            extreme = height
    # A last top or bottom that does not stand out is dropped, so the last climb or fall runs to the end.
    return [*kept, heights_m[-1]]

"""Stops that have been placed on a map, the walk to their doors, and why two of them may have no route.

Kernels see each stop as a STOP record, and users as a `Stop`. `Stops` holds the records, and makes a `Stop`
when one is asked for.

A stop's *door* is the point that was asked for, or the entrance of the place that was. A trip covers the
straight way between door and street at walking pace.
"""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, NoRouteError, RouterError
from router.core.place import Place, Stop
from router.core.units import format_distance
from router.engine.snapping import new_queue, snap_to_main_network
from router.graph.network import Network
from router.graph.profile import DRIVING, WALKING, by_profile
from router.graph.sections import OF_LARGE_PLACE
from router.graph.streets import WELL_CONNECTED
from router.profiles.countries import units_at
from router.search.graph import NONE

# A stop further than this from its street gets a note. A vehicle is assumed to get this near to any door.
FAR_M = 50
MAIN_NETWORK_WITHIN_M = 2000.0  # how far an error message looks for the main network


def uncounted_door_m(network: Network) -> float:
    """Return how much of the way between door and street is free: none on foot, and FAR_M by vehicle."""
    return 0.0 if network.info.profile.mode == WALKING else float(FAR_M)


def off_road_m(network: Network, snap_m: Any) -> Any:
    """Return how much of the way between door and street a trip counts, for stops so far from theirs."""
    return np.maximum(snap_m - uncounted_door_m(network), 0)


def walking_s(network: Network, metres: Any) -> Any:
    return metres * 3.6 / network.info.profile.walking_kmh


class Stops(Sequence[Stop | None]):
    """Many stops, each described when it is asked for. One that could not be placed is None.

    Attributes:
        records: A STOP for each.
        places: For each, what its address was found as; None for one that was given as a point.
        problems: Why stops could not be placed, by their positions.
    """

    def __init__(
        self,
        network: Network,
        records: Array,
        places: Sequence[Place | None] | None = None,
        problems: dict[int, RouterError] | None = None,
    ) -> None:
        self.network = network
        self.records = records
        self.places = [None] * len(records) if places is None else places
        self.problems = problems or {}

    def __len__(self) -> int:
        return len(self.records)

    @overload
    def __getitem__(self, index: int) -> Stop | None: ...
    @overload
    def __getitem__(self, index: slice) -> "Stops": ...
    def __getitem__(self, index: int | slice) -> "Stop | Stops | None":
        if isinstance(index, slice):
            return Stops(self.network, self.records[index], self.places[index])
        return None if self.records["edge"][index] == NONE else self.described(index)

    def take(self, positions: Sequence[int]) -> "Stops":
        """Return copies of these stops, in this order."""
        return Stops(self.network, self.records.take(positions), [self.places[each] for each in positions])

    def name(self, index: int) -> str:
        """Return how a message names a stop, placed or not."""
        if place := self.places[index]:
            return repr(place.label)
        return "({}, {})".format(*(round(float(self.records[axis][index]), 7) for axis in ("lat", "lon")))

    def are_cut_off(self) -> Array:
        """Tell for each stop whether a scenario has taken its street out of the main network."""
        edges = self.records["edge"]
        lost = self.network.index.edges["flags"][edges] & ~self.network.streets.edges["flags"][edges]
        is_cut_off: Array = (lost & WELL_CONNECTED > 0) & (edges != NONE)
        return is_cut_off

    def described(self, index: int) -> Stop:
        """Return the `Stop` at this position, which must have been placed."""
        self.network.require_unchanged()
        record = self.records[index]
        place = self.places[index]
        where = {name: float(record[name]) for name in ("lat", "lon", "snap_m", "road_lat", "road_lon")}
        label, note = self._in_words(place, record["edge"], where["lat"], where["lon"], where["snap_m"])
        if not place:
            return Stop(label, **where, precision=None, note=note)
        # The doubt of a large place is its size, which no longer matters at its entrance.
        doubt_m = 0.0 if record["entrance"] == OF_LARGE_PLACE else place.doubt_m
        return Stop(label, **where, precision=place.precision, note=note, doubt_m=doubt_m)

    def labels_and_notes(self) -> tuple[list[str | None], list[str | None]]:
        """Return each stop's label and note, without making a `Stop`. Either may be None."""
        self.network.require_unchanged()
        fields = (self.records[name].tolist() for name in ("edge", "lat", "lon", "snap_m"))
        labels: list[str | None] = []
        notes: list[str | None] = []
        for place, edge, lat, lon, snap_m in zip(self.places, *fields, strict=True):
            label, note = (None, None) if edge == NONE else self._in_words(place, edge, lat, lon, snap_m)
            labels.append(label)
            notes.append(note or None)
        return labels, notes

    def _in_words(
        self, place: Place | None, edge: int, lat: float, lon: float, snap_m: float
    ) -> tuple[str, str]:
        """Return the label and the note of a stop that has been placed."""
        far = (
            f"It is {format_distance(snap_m, units_at(lat, lon))} from the street." if snap_m > FAR_M else ""
        )
        if place:
            return place.label, f"{place.note} {far}".strip()
        # A point that is far from its street is not on it, and does not take its name.
        streets = self.network.streets
        name = "" if far else streets.text(edge, "name") or streets.text(edge, "ref")
        return " / ".join(map(str.strip, name.split(";"))) if name else f"{lat:.5f}, {lon:.5f}", far


def no_route(network: Network, through: Stops, leg: int) -> NoRouteError:
    """Return why there is no route from one of these stops to the next."""
    return NoRouteError(_why_no_route(network, through[leg : leg + 2]), leg)


def _why_no_route(network: Network, ends: Stops) -> str:
    start = ends.name(0)
    end = ends.name(1)
    stops = ends.records
    # More house numbers than points means that two unmapped houses fell back to the same point.
    if len(set(stops["stand_in"].tolist())) > len(set(stops[["lat", "lon"]].tolist())):
        notes = " ".join(place.note for place in ends.places if place and place.note)
        return (
            f"Cannot tell the way between two stops that both fall back to {start}. {notes} "
            "Give their coordinates."
        )
    changes = "; ".join(network.info.scenario.changes)
    if cut_off := [ends.name(index) for index in np.flatnonzero(ends.are_cut_off()).tolist()]:
        why = f"the scenario cuts off {' and '.join(cut_off)} ({changes:.200})"
        return f"No route {by_profile(network.info.profile.name)} from {start} to {end}: {why}."
    edges = network.index.edges[stops["edge"]]
    start_connected, end_connected = edges["flags"] & WELL_CONNECTED > 0
    if stops["passed_over"].any() and len(set(stops[["road_lat", "road_lon"]].tolist())) == 1:
        why = "the streets between them are cut off from the main network"
    elif start_connected != end_connected:
        why = f"the streets at {end if start_connected else start} are cut off from the main network"
        why += _gap(network, ends, int(start_connected))
    elif len(set(network.turns.junctions["island"][edges["start"]])) > 1:
        why = "no street or ferry joins the two"
    else:
        why = "one-way streets, barriers or turn bans are in the way, or it is longer than a route may be"
    advice = (
        f"The scenario may be the cause ({changes:.200})."
        if changes
        else "Move the stop, or try another profile or a larger map."
    )
    return f"No route {by_profile(network.info.profile.name)} from {start} to {end}: {why}. {advice}"


def _gap(network: Network, ends: Stops, cut_off: int) -> str:
    """Return the words that say what separates a stop from the main network, and where that is nearest."""
    main = ends.records[[cut_off]]
    snap_to_main_network(network.index, new_queue(network.index), main, MAIN_NETWORK_WITHIN_M)
    edge, lat, lon, away_m = main[["edge", "road_lat", "road_lon", "snap_m"]][0].tolist()
    if edge == NONE:
        return ""
    junctions = network.streets.edges["start"][[edge, ends.records["edge"][cut_off]]]
    profile = network.info.profile
    if len(set(network.turns.junctions["island"][junctions])) == 1:
        cause = "a barrier or a one-way street"
    elif profile.mode == DRIVING:
        cause = f"roads that are missing, or closed to a vehicle of {profile.weight_t:g} t and this size"
    elif "highway=steps" in profile.closed_by:
        cause = "paths that are missing, or have steps, a steep slope or a rough surface"
    else:
        cause = "paths that are missing or closed"
    distance = format_distance(away_m, units_at(lat, lon))
    return f" by {cause}. It comes nearest {distance} away, at ({lat:.6f}, {lon:.6f})"


def unknown_to(network: Network, what: str, advice: str) -> InputError:
    """Return the error for a street or way that this map does not have."""
    source = network.info.source
    profile = network.info.profile.name
    return InputError(f"{source} has no {what} that the profile {profile!r} uses. {advice}")

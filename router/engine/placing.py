"""From the stops that users give, addresses or points, to STOP records on a map's streets."""

import math
import struct
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, starmap
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, ranges, records
from router.core.errors import BehindObstacleError, DownloadError, InputError, OutsideMapError, RouterError
from router.core.geometry import E7, bearing_deg, wrapped
from router.core.place import Place
from router.core.progress import Progress
from router.core.text import name_key
from router.core.threads import Pool, in_threads
from router.core.units import format_distance
from router.engine.snapping import (
    AGAINST,
    ALONG,
    EITHER,
    STOP,
    WELL_CONNECTED_EXTRA_M,
    bind_snap,
    nearest_edges,
    new_queue,
    snap_to_main_network,
)
from router.engine.stops import FAR_M, Stops, uncounted_door_m, walking_s
from router.geocode.locating import StopLike, locate
from router.graph import obstacles
from router.graph.network import Network
from router.graph.profile import WALKING, by_profile
from router.graph.streets import KEEPS_LEFT, WELL_CONNECTED
from router.graph.turns import Permission
from router.jit.kernels import bind
from router.profiles.countries import units_at
from router.search.graph import NONE

DEFAULT_MAX_SNAP_M = 1000.0
SIDES = ("any", "kerb")
ON_THE_LINE_M = 1  # A stop that is nearer than this to its street's centre line is on neither side.
STOPS_PER_CALL = 512
EVERY_STOP = slice(None)
NO_STOP = slice(0)
AT_A_SITE = ("house", "place")  # the precisions of a Place that may have entrances
_OBSTACLE_WORDS = {
    obstacles.STEPS: "take steps",
    obstacles.BARRED_WAY: "follow a way that is too rough, steep or narrow, or is otherwise closed to it",
    obstacles.RAILWAY: "cross a railway",
    obstacles.RIVER: "cross a river or a canal",
    obstacles.MOTORWAY: "cross a motorway",
}
_NUMBERS = (float, int, np.number)
_LAT_LON = struct.Struct(f"<dd{STOP.itemsize - 16}x")  # a STOP that holds only `lat` and `lon`


class SnapOptions(NamedTuple):
    """How stops are put on the streets."""

    max_snap_m: float = DEFAULT_MAX_SNAP_M  # how far a stop may lie from the nearest usable street
    kerb: bool = False  # whether a vehicle must arrive with the stop on its own side of the street

    @classmethod
    def of(cls, side: str, max_snap_m: float) -> "SnapOptions":
        """Return the options for the public arguments `side` and `max_snap_m`."""
        if side not in (*SIDES, "curb"):
            raise InputError(f"Unknown side {side!r}. Choose from: {', '.join(SIDES)}.")
        return cls(max_snap_m, kerb=side != "any")


DEFAULT_SNAP = SnapOptions()


def keep_to_kerb(network: Network, stops: Array, opposite: bool = False) -> None:
    """Set each STOP's direction so that its door is on the vehicle's own side, or on the `opposite` one.

    A stop is left as it is if it is on a one-way street, at a junction or on the centre line, or if the
    traveller is on foot.
    """
    chosen = np.flatnonzero((stops["edge"] != NONE) & (stops["junction"] == NONE))
    is_two_way = _are_two_way(network, stops[chosen])
    chosen = chosen[is_two_way & (stops["snap_m"][chosen] >= ON_THE_LINE_M)]
    if network.info.profile.mode == WALKING or not len(chosen):
        return
    beside = stops[chosen]
    to_door = bearing_deg(beside["road_lat"], beside["road_lon"], beside["lat"], beside["lon"])
    is_left = wrapped(to_door - network.streets.bearings_at(beside["edge"], beside["along_cm"])) < 0
    keeps_left = network.streets.edges["flags"][beside["edge"]] & KEEPS_LEFT > 0
    stops["direction"][chosen] = np.where(is_left == (keeps_left != opposite), ALONG, AGAINST)


def facing(network: Network, stops: Array, bearing: float, range_deg: float) -> Array:
    """Return those STOPs whose streets can be travelled at about this bearing, with that direction set."""
    along = network.streets.bearings_at(stops["edge"], stops["along_cm"])
    fits = np.abs(wrapped(along[:, None] + (0, 180) - bearing)) <= range_deg
    fits &= network.turns.directed_edges["vertex_count"].reshape(-1, 2)[stops["edge"]] > 0
    found: Array = stops.copy()
    found["direction"] = np.select([fits.all(axis=1), fits[:, 0]], [EITHER, ALONG], AGAINST)
    found["junction"][found["direction"] != EITHER] = NONE
    return found.compress(fits.any(axis=1))


def _are_two_way(network: Network, stops: Array) -> Array:
    """Tell which stops are on a street that can be ridden both ways, and that no timed rule makes one-way."""
    directed_edges = network.turns.directed_edges.reshape(-1, 2)[stops["edge"]]
    may_ride = (directed_edges["vertex_count"] > 0) & (directed_edges["pushed"] == 0)
    is_shut = directed_edges["access"] == Permission.CLOSED
    found: Array = may_ride.all(axis=1) & (is_shut[:, 0] == is_shut[:, 1])
    return found


class Placer:
    """Places stops on one map, from any thread. `geocode` finds those that are addresses."""

    def __init__(self, network: Network, geocode: Callable[[str], Place]) -> None:
        self._network = network
        self.geocode = geocode
        self._queues = Pool(lambda: new_queue(network.index))
        self._snappers = Pool(lambda: bind_snap(network.index))
        self._open_snappers = Pool(lambda: bind_snap(network.open_index))
        self._finders = Pool(
            lambda: bind(nearest_edges, network.open_index, new_queue(network.index), like=(STOP, 0.0))
        )
        self.free_m = uncounted_door_m(network)
        self.ms_per_m = 1000 * walking_s(network, 1)

    def all(self, given: Sequence[StopLike], snap: SnapOptions) -> Stops:
        """Place the stops of one trip, or raise the reason why the first bad one cannot be placed.

        The trip may leave its first stop in either direction, so `snap.kerb` applies only to the others.
        """
        memory = bytearray(len(given) * STOP.itemsize)  # For a few records, struct is quicker than NumPy.
        places = []
        snapped = np.ndarray(len(given), STOP, memory)
        for index, stop in enumerate(given):
            lat, lon, place = locate(stop, self.geocode)
            _LAT_LON.pack_into(memory, index * STOP.itemsize, lat, lon)
            places.append(place)
            if place:
                _record_address(snapped[index], place)
        stops = Stops(self._network, snapped, places)
        if any(places):
            self._move_to_entrances(stops)
        if self._snap(snapped, snap.max_snap_m, self.free_m) > FAR_M:
            self.require_placed(stops, snap.max_snap_m)
        if snap.kerb:
            keep_to_kerb(self._network, snapped[1:])
        return stops

    def as_arrivals(self, stops: Array, snap: SnapOptions) -> Array:
        """Return these STOPs as a vehicle must arrive at them. The given array is left as it is."""
        if not snap.kerb:
            return stops
        directed = stops.copy()
        keep_to_kerb(self._network, directed)
        return directed

    def require_placed(self, stops: Stops, max_snap_m: float) -> None:
        """Raise OutsideMapError for the first stop that has no street.

        Callers may skip this if all the stops are within FAR_M of a street.
        """
        self._drop_outside(stops.records, max_snap_m)
        self._try_other_entrances(stops, max_snap_m)
        if NONE in (edges := stops.records["edge"].tolist()):
            raise self._outside_map(stops, edges.index(NONE), max_snap_m)

    def each(
        self, given: Sequence[Any], snap: SnapOptions, threads: int, arrivals: slice = EVERY_STOP
    ) -> Stops:
        """Place many stops. One that cannot be placed gets an entry in `problems`, and holds up no other.

        `snap.kerb` applies only to the `arrivals`, since a trip may leave its start in either direction.
        """
        stops = self._locate_each(given)
        snapped = stops.records

        def snap_from(start: int) -> None:
            self._snap_doors(snapped[start : start + STOPS_PER_CALL], snap.max_snap_m)

        starts = range(0, len(stops), STOPS_PER_CALL)
        list(in_threads(snap_from, starts, min(threads, len(starts))))
        self._try_other_entrances(stops, snap.max_snap_m)
        not_found = list(stops.problems)
        snapped["edge"][not_found] = NONE
        snapped["junction"][not_found] = NONE
        for index in np.flatnonzero(snapped["edge"] == NONE).tolist():
            if index not in stops.problems:
                stops.problems[index] = self._outside_map(stops, index, snap.max_snap_m)
        if snap.kerb:
            keep_to_kerb(self._network, snapped[arrivals])
        return stops

    def at_every_entrance(self, stops: Stops, snap: SnapOptions) -> tuple[Array, Array]:
        """Return a placed STOP for each entrance of these stops, and the position of its stop, in that order.

        A stop with no entrances stands for itself.
        """
        further, owners = self._further_entrances(stops, snap.max_snap_m)
        owners = np.append(np.arange(len(stops)), owners)
        snapped = np.concatenate((stops.records, self.as_arrivals(further, snap)))
        order = owners.argsort(kind="stable")
        is_placed = (snapped["edge"] != NONE) & (stops.records["edge"][owners] != NONE)
        order = order[is_placed[order]]
        return snapped[order], owners[order]

    def on_streets(self, points: Iterable[Sequence[float]], max_snap_m: float) -> Array:
        """Return a STOP on an open street for each (lat, lon) pair. It has no door, so no time is counted."""
        snapped = _stops_at(points)
        self._snap(snapped, max_snap_m, math.inf)
        return snapped

    def on_main_network(self, points: Array, max_snap_m: float) -> Array:
        """Return `on_streets`, passing over any number of streets that are cut off."""
        snapped = _stops_at(points)
        self._network.require_unchanged()
        with self._queues.borrowed() as queue:
            snap_to_main_network(self._network.open_index, queue, snapped, float(max_snap_m))
        return snapped

    def nearest(self, lat: float, lon: float, count: int, within_m: float) -> Array:
        """Return a STOP on each of the nearest edges, nearest first, even those that are cut off."""
        snapped = np.ndarray(count + 1, STOP, bytearray(_LAT_LON.pack(lat, lon)) * (count + 1))
        self._network.require_unchanged()
        finder = self._finders.take()
        found = finder(snapped, float(within_m))
        self._finders.give_back(finder)
        return snapped[:found]

    def facing(self, lat: float, lon: float, bearing_deg: float, range_deg: float, within_m: float) -> Array:
        """Return one STOP, on the nearest street that runs at about this bearing."""
        found = records(STOP, 1, lat=lat, lon=lon, edge=NONE, junction=NONE)
        for count in (8, 64, 512):
            near = self.nearest(lat, lon, count, within_m)
            if len(near) and len(fitting := facing(self._network, near, bearing_deg, range_deg)):
                # As in `snap_stops`, it is worth going a little further to reach the main network.
                reach_m = fitting["snap_m"][0] + WELL_CONNECTED_EXTRA_M
                is_connected = self._network.streets.edges["flags"][fitting["edge"]] & WELL_CONNECTED > 0
                is_better = is_connected & (fitting["snap_m"] <= reach_m)
                found[0] = fitting[is_better.argmax()]
                if is_better.any() or near["snap_m"][-1] > reach_m:
                    break
        return found

    def _locate_each(self, given: Sequence[Any]) -> Stops:
        """Find each stop's coordinates, but not yet its street. Plain points are taken all at once."""
        points = _as_points(given)
        snapped = records(STOP, len(given), lat=points[:, 0], lon=points[:, 1])
        places: list[Place | None] = [None] * len(given)
        problems: dict[int, RouterError] = {}
        # What is not a valid pair of degrees is NaN or out of range here, and is read one by one.
        others = np.flatnonzero(~((np.abs(points[:, 0]) <= 90) & (np.abs(points[:, 1]) <= 180))).tolist()

        def attempt(stop: Any) -> tuple[float, float, Place | None] | RouterError:
            # The reader of a table gives an error in place of a stop that it cannot read.
            if isinstance(stop, RouterError):
                return stop
            try:
                return locate(stop, self.geocode)
            except DownloadError:
                raise  # The service failed, not this stop, so do not send it the others.
            except RouterError as problem:
                return problem.with_traceback(None)

        attempt_once = cache(attempt)
        with Progress("Finding addresses", len(others)) as progress:
            for index in others:
                stop = given[index]
                record = snapped[index]
                outcome = attempt_once(stop) if isinstance(stop, str) else attempt(stop)
                if isinstance(outcome, RouterError):
                    problems[index] = outcome
                    outcome = (0, 0, None)
                record["lat"], record["lon"], places[index] = outcome
                if place := places[index]:
                    _record_address(record, place)
                progress.advance()
        stops = Stops(self._network, snapped, places, problems)
        if others:
            self._move_to_entrances(stops)
        return stops

    def _entrance_rows(self, stops: Stops) -> tuple[Array, Array, Array]:
        """Return which of the stops have entrances, the first row of each, and how many it has."""
        named = {at: place for at, place in enumerate(stops.places) if place and place.precision in AT_A_SITE}
        positions = np.fromiter(named, np.int64, len(named))
        if not named or (entrances := self._network.entrances) is None:
            return positions[:0], positions[:0], positions[:0]
        self._network.require_unchanged()
        first, counts = entrances.of_sites(*np.array([(place.lat, place.lon) for place in named.values()]).T)
        return positions[counts > 0], first[counts > 0], counts[counts > 0]

    def _move_to_entrances(self, stops: Stops) -> None:
        """Move the door of each house or place to its best entrance, if the map knows any."""
        positions, first, _ = self._entrance_rows(stops)
        self._set_doors(stops.records, positions, first)

    def _further_entrances(self, stops: Stops, max_snap_m: float) -> tuple[Array, Array]:
        """Return a snapped STOP for each entrance but a stop's best, and the position of that stop."""
        positions, first, counts = self._entrance_rows(stops)
        owners = positions.repeat(counts - 1)
        further = stops.records[owners]
        further["direction"] = EITHER
        self._set_doors(further, np.arange(len(further)), ranges(first + 1, counts - 1))
        self._snap_doors(further, max_snap_m)
        return further, owners

    def _try_other_entrances(self, stops: Stops, max_snap_m: float) -> None:
        """Move each stop whose entrance is behind an obstacle, such as steps, to the best that is not."""
        blocked = np.flatnonzero(stops.records["obstacle"] != obstacles.NO_OBSTACLE)
        if len(blocked):
            further, owners = self._further_entrances(stops.take(blocked.tolist()), max_snap_m)
            is_placed = further["edge"] != NONE
            mended, best = np.unique(owners[is_placed], return_index=True)
            stops.records[blocked[mended]] = further[is_placed][best]

    def _set_doors(self, snapped: Array, positions: Array, rows: Array) -> None:
        if len(rows) and (entrances := self._network.entrances):
            snapped["lat"][positions] = entrances.points["lat_e7"][rows] / E7
            snapped["lon"][positions] = entrances.points["lon_e7"][rows] / E7
            snapped["entrance"][positions] = entrances.kinds[rows]

    def _snap_doors(self, snapped: Array, max_snap_m: float) -> None:
        if self._snap(snapped, max_snap_m, self.free_m) > FAR_M:
            self._drop_outside(snapped, max_snap_m)

    def _drop_outside(self, snapped: Array, max_snap_m: float) -> None:
        """Unplace the stops that lie well outside the map, unless the user has raised `max_snap_m`.

        The street that such a stop belongs to is probably missing, so the nearest one on the map would be
        wrong.
        """
        if max_snap_m <= DEFAULT_MAX_SNAP_M and not self._network.info.is_whole:
            far = np.flatnonzero(snapped["snap_m"] > FAR_M)
            outside = far[self._network.coverage.is_well_outside(snapped["lat"][far], snapped["lon"][far])]
            snapped["edge"][outside] = NONE
            snapped["junction"][outside] = NONE

    def _snap(self, snapped: Array, max_snap_m: float, free_m: float) -> float:
        """Snap these STOPs in place, and return the greatest distance from one to its street."""
        check_max_snap(max_snap_m)
        self._network.require_coordinates()
        self._network.require_unchanged()
        snappers = self._open_snappers if free_m == math.inf else self._snappers
        snapper = snappers.take()
        furthest_m = snapper(snapped, max_snap_m, free_m, self.ms_per_m)
        snappers.give_back(snapper)
        return furthest_m

    def _outside_map(self, stops: Stops, index: int, max_snap_m: float) -> OutsideMapError:
        """Return the error for a stop that has no street."""
        lat, lon = stops.records[["lat", "lon"]][index].tolist()
        info = self._network.info
        coverage = self._network.coverage
        may_be_swapped = stops.places[index] is None and abs(lon) <= 90
        if may_be_swapped and self.on_streets([(lon, lat)], max_snap_m)["edge"][0] != NONE:
            advice = f"Swapped, it would fit: the order is (lat, lon), so try ({lon}, {lat})."
        else:
            advice = f"{coverage.describe()} Move the stop, or use a map that covers it."
        units = units_at(*self._network.streets.coordinates(slice(1))[0])
        if coverage.is_well_outside(lat, lon)[0]:
            outside = format_distance(-coverage.depth_m(lat, lon)[0], units)
            return OutsideMapError(f"{stops.name(index)} lies {outside} outside {info.source}. {advice}")
        if words := _OBSTACLE_WORDS.get(int(stops.records["obstacle"][index])):
            return BehindObstacleError(
                f"{stops.name(index)} cannot be reached {by_profile(info.profile.name)}: the way from the "
                f"nearest street would {words}. Move the stop, or try another profile.",
                leg=max(index - 1, 0),
            )
        how_far = (
            f"more than {format_distance(max_snap_m, units)} from any" if max_snap_m < np.inf else "near no"
        )
        return OutsideMapError(
            f"{stops.name(index)} is {how_far} street in {info.source} that the profile "
            f"{info.profile.name!r} may use. {advice}"
        )


def check_max_snap(max_snap_m: Any) -> None:
    if not (isinstance(max_snap_m, _NUMBERS) and max_snap_m > 0):
        raise InputError(f"max_snap_m must be a number above 0, not {max_snap_m!r}.")


def _stops_at(points: Iterable[Sequence[float]]) -> Array:
    """Return a STOP for each (lat, lon). For a few records, struct is quicker than NumPy."""
    memory = bytearray().join(starmap(_LAT_LON.pack, points))
    return np.ndarray(len(memory) // STOP.itemsize, STOP, memory)


def _record_address(record: Any, place: Place) -> None:
    """Write into a STOP what snapping and routing need to know of its address."""
    record["is_address"] = 1
    record["name_key"] = name_key(place.street)
    if place.missing_number and place.precision in ("street", "place"):
        record["stand_in"] = zlib.crc32(place.missing_number.encode(errors="replace"))


def _as_points(given: Sequence[Any]) -> Array:
    """Return the stops as (lat, lon) rows if all are plain pairs of numbers. Otherwise return rows of NaN."""
    try:
        if isinstance(given, np.ndarray):
            if given.shape == (len(given), 2):
                return given.astype(np.float64)
        elif set(map(type, given)) <= {tuple, list} and set(map(len, given)) == {2}:
            return np.fromiter(chain.from_iterable(given), np.float64, 2 * len(given)).reshape(-1, 2)
    except (TypeError, ValueError, OverflowError):
        pass
    return np.full((len(given), 2), np.nan)

"""What the services share: the profile, the coordinates, the common options and the waypoints."""

from collections.abc import Awaitable, Callable
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from router.core.arrays import Array
from router.engine.engine import Engine
from router.engine.placing import DEFAULT_MAX_SNAP_M, keep_to_kerb
from router.engine.snapping import STOP
from router.engine.stops import Stops
from router.graph.info import Coverage, box_rings
from router.graph.streets import WELL_CONNECTED
from router.search.graph import NONE, UNREACHABLE
from router.server import options
from router.server.osrm.lines import location, read_coordinates
from router.server.query import ForEach, Indices, Query
from router.server.replies import Refusal, at_most
from router.server.site import Site

UNLIMITED_M = 3e7  # further than any two places are apart
MIN_RADIUS_M = 0.1  # coordinates with six decimals are no more exact


def stop_fields(*names: str) -> Callable[[tuple[Any, ...]], Any]:
    """Return what picks these fields from a STOP that is a tuple, which is far quicker than from a record."""
    return itemgetter(*map((STOP.names or ()).index, names))


_WAYPOINT_FIELDS = stop_fields("edge", "road_lat", "road_lon", "snap_m")


class Job(NamedTuple):
    """What a service makes of a call: the work that gives the reply, and where it is done."""

    work: Callable[[], dict[str, Any]]
    queue: Callable[[Request, Callable[[], Any]], Awaitable[Response]] | None  # None for at once


@lru_cache(32)
def _query(service: str, query_string: bytes) -> Query:
    """Return a parsed query. These are cached, since a client mostly sends the same options each time."""
    return Query(query_string, options.SERVICES[service].options)


class Call:
    """One request to an OSRM service.

    Making it only reads and checks the request, which is quick. Slow work begins when `engine` is first used.
    """

    def __init__(self, site: Site, service: str, profile: str, coordinates: str, query_string: bytes) -> None:
        self.site = site
        self._city = site.city(profile)
        self.lats, self.lons = read_coordinates(coordinates)
        self.query = query = _query(service, query_string)
        self.count = count = len(self.lats)
        if service == "nearest" and count > 1:
            raise Refusal("InvalidOptions", "The service nearest takes one coordinate.")
        if service != "nearest" and count < 2:
            raise Refusal("InvalidOptions", f"The service {service} takes at least two coordinates.")
        at_most(options.MAX_COORDINATES[service], count, "coordinates")
        if query[options.SNAPPING] == "any":
            raise Refusal("NotImplemented", "The option snapping=any is not supported. Leave it out.")

        self.bearings: dict[int, tuple[float, float]] = {}
        self.radiuses_m = [DEFAULT_MAX_SNAP_M] * count
        self._approaches: list[str] = []
        if query[options.BEARINGS] or query[options.RADIUSES] or query[options.APPROACHES]:
            self._read_coordinate_options()
        self.excluded = query[options.EXCLUDE]
        # A route is timed as it goes. The other services use the map as it is at the moment of departure.
        self.fixed_at = None if service == "route" else query.given(options.DEPART)
        if not self.excluded and self.fixed_at is None:
            self.engine = self._city._engine  # the usual case, which needs no copy of the map
        self._has_hints = query[options.GENERATE_HINTS]
        self._skips_waypoints = query[options.SKIP_WAYPOINTS]

    def _read_coordinate_options(self) -> None:
        bearings = enumerate(self.for_each(options.BEARINGS))
        self.bearings = {index: self._bearing(text) for index, text in bearings if text}
        self.radiuses_m = list(map(self._radius_m, self.for_each(options.RADIUSES)))
        self._approaches = self.for_each(options.APPROACHES)
        if unknown := set(self._approaches) - {"", "unrestricted", "curb", "opposite"}:
            raise options.APPROACHES.misread(
                min(unknown), "unrestricted, curb or opposite for each coordinate"
            )

    def for_each(self, option: ForEach) -> list[str]:
        """Return an option's text for each coordinate. It is empty where the request gives none."""
        values = self.query[option] or [""] * self.count
        if len(values) != self.count:
            raise Refusal(
                "InvalidOptions",
                f"The option {option.name} has {len(values):,} values for {self.count:,} coordinates.",
            )
        return values

    def indices(self, option: Indices) -> list[int]:
        """Return the coordinates that an option lists; by default all."""
        if (indices := self.query[option]) is None:
            return list(range(self.count))
        if max(indices) >= self.count:
            raise Refusal(
                "InvalidOptions", f"The option {option.name} takes indices from 0 to {self.count - 1}."
            )
        return indices

    def _bearing(self, text: str) -> tuple[float, float]:
        """Return degrees clockwise from north, and by how many a street may differ."""
        if text.count(",") != 1:
            raise options.BEARINGS.misread(text, "a bearing and its range, like 90,20, for each coordinate")
        bearing_deg, range_deg = map(options.BEARINGS.number, text.split(","))
        if not (0 <= bearing_deg <= 360 and 0 <= range_deg <= 180):
            raise Refusal("InvalidOptions", "The option bearings takes 0 to 360, and a range of 0 to 180.")
        return bearing_deg, range_deg

    def _radius_m(self, text: str) -> float:
        if text in ("", "unlimited"):
            return UNLIMITED_M if text else DEFAULT_MAX_SNAP_M
        if (radius_m := options.RADIUSES.number(text)) < 0:
            raise Refusal("InvalidOptions", "The option radiuses takes no number below 0.")
        return min(max(radius_m, MIN_RADIUS_M), UNLIMITED_M)

    @property
    def points(self) -> Array:
        """The coordinates as (lat, lon) rows. Each use makes a new array."""
        return np.array((self.lats, self.lons)).T

    @cached_property
    def engine(self) -> Engine:
        """The map without the excluded roads, and fixed at any time of departure."""
        return self.site.at(self.site.avoiding(self._city, self.excluded), self.fixed_at)._engine

    def snapped(self) -> Stops:
        """Return a stop on a street for each coordinate."""
        stops = self._snap()
        if NONE in (edges := stops["edge"].tolist()):
            raise self.no_segment(edges.index(NONE))
        return Stops(self.engine.network, stops)

    def snapped_or_far(self) -> tuple[Array, Array]:
        """Return a STOP for each coordinate, and which of them are off the map and far from any street.

        A far one is put on the nearest street, however distant. As in OSRM, it is refused instead if the
        request gave it a radius or a bearing. So is a request in which all are far.
        """
        stops = self._snap()
        is_far = stops["edge"] == NONE
        radiuses = self.for_each(options.RADIUSES)
        for index in np.flatnonzero(is_far).tolist():
            if radiuses[index] or index in self.bearings or is_far.all():
                raise self.no_segment(index)
        stops[is_far] = self.engine.placer.on_streets(self.points[is_far], UNLIMITED_M)
        return stops, is_far

    def _snap(self) -> Array:
        placer = self.engine.placer
        if len(set(self.radiuses_m)) == 1:
            stops = placer.on_streets(zip(self.lats, self.lons, strict=True), self.radiuses_m[0])
        else:
            stops = np.concatenate(list(map(placer.on_streets, self.points[:, None], self.radiuses_m)))
        edges = stops["edge"].tolist()
        flags = self.engine.network.streets.edges["flags"]
        if NONE in edges or not all(flags.item(edge) & WELL_CONNECTED for edge in edges):
            self._move_to_main_network(stops)
        stops["passed_over"] = 0  # Two coordinates that end up at one point are 0 m apart, as in OSRM.
        if self._approaches or self.bearings:
            self._set_directions(stops)
        return stops

    def _set_directions(self, stops: Array) -> None:
        """Make the STOPs heed the options approaches and bearings."""
        for approach in {"curb", "opposite"}.intersection(self._approaches):
            is_chosen = np.array(self._approaches) == approach
            chosen = stops[is_chosen]
            keep_to_kerb(self.engine.network, chosen, opposite=approach == "opposite")
            stops[is_chosen] = chosen
        placer = self.engine.placer
        # A bearing overrules a side of the street, since it tells which way a vehicle is really moving.
        for index, (bearing_deg, range_deg) in self.bearings.items():
            if range_deg < 180:
                lat = self.lats[index]
                lon = self.lons[index]
                stops[index] = placer.facing(lat, lon, bearing_deg, range_deg, self.radiuses_m[index])[0]

    def _move_to_main_network(self, stops: Array) -> None:
        """Move the STOPs that are on cut-off streets, or on the map but near no street, as OSRM does.

        There is no limit to how far, unless the request gives a radius. Stops that all lie on one small
        network stay there.
        """
        network = self.engine.network
        is_placed = stops["edge"] != NONE
        is_on_main = is_placed & (network.streets.edges["flags"][stops["edge"]] & WELL_CONNECTED > 0)
        if is_placed.all() and not is_on_main.any() and self._are_joined(stops):
            return
        is_off_map = Coverage.of(box_rings(network.bounds)).is_well_outside(stops["lat"], stops["lon"])
        radiuses = self.for_each(options.RADIUSES)
        points = self.points
        for index in np.flatnonzero(~is_on_main & (is_placed | ~is_off_map)).tolist():
            within_m = self.radiuses_m[index] if radiuses[index] else UNLIMITED_M
            moved = self.engine.placer.on_main_network(points[[index]], within_m)[0]
            if moved["edge"] != NONE:
                stops[index] = moved

    def _are_joined(self, stops: Array) -> bool:
        """Tell whether a round trip can pass all these STOPs."""
        legs, _ = self.engine.legs(stops, np.roll(stops, 1), self.engine.choose("auto"))
        return bool((legs["cost"] < UNREACHABLE).all())

    def no_segment(self, index: int) -> Refusal:
        south, west, north, east = self.engine.network.bounds
        street = "usable street at its bearing" if index in self.bearings else "usable street"
        return Refusal(
            "NoSegment",
            f"Coordinate {index} has no {street} within {self.radiuses_m[index]:,g} m (see radiuses). "
            f"The order is lon,lat, and the map covers {west:.3f},{south:.3f} to {east:.3f},{north:.3f}.",
        )

    def waypoints(self, stops: Array) -> list[dict[str, Any]]:
        return list(map(self.waypoint, stops.tolist()))

    def waypoint(self, stop: tuple[Any, ...]) -> dict[str, Any]:
        """Return a STOP, which is given as a tuple, in OSRM's shape."""
        edge, lat, lon, snap_m = _WAYPOINT_FIELDS(stop)
        waypoint = {
            "name": self.engine.network.streets.text(edge, "name"),
            "location": location(lat, lon),
            "distance": round(100 * snap_m) / 100,
        }
        if self._has_hints:
            waypoint["hint"] = ""
        return waypoint

    def answer(self, results: dict[str, Any], **waypoints: list[dict[str, Any]]) -> dict[str, Any]:
        answer = {"code": "Ok", **results}
        if not self._skips_waypoints:
            answer.update(waypoints)
        if (scenario := self._city._engine.network.info.scenario).history:
            answer["scenario"] = scenario.changes
        return answer

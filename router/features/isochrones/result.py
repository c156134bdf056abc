"""The areas within some travel times of a stop. `land.py` turns times on the streets into areas."""

import dataclasses
import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.geometry import METRES_PER_DEGREE, lon_scale
from router.core.notes import Note
from router.core.place import Stop
from router.core.times import is_length_of_time
from router.core.units import format_area
from router.engine.download_margin import exits_on
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.street_times import StreetTimes
from router.features.isochrones.land import ReachedLand
from router.geocode.locating import StopLike
from router.graph.network import Network
from router.output import geojson
from router.output.backdrop import backdrop
from router.output.lines import marker_points, pack, pack_line, pixels
from router.output.page import PAGE_ASSETS, Page, travel_words
from router.output.result import ListResult
from router.output.table import Table, columns_of, listed_shapes
from router.profiles.countries import units_at
from router.search.graph import BACKWARD, FORWARD

MAX_TIMES = 100
CLEARANCE_DEG = 1e-6  # between one outline and the next, so that rounding cannot make them cross
LABEL_GRID = 80  # a band's label may stand on a grid of this many points each way
MAX_LABEL_PLACES = 300


@dataclasses.dataclass(frozen=True)
class Isochrone:
    """The area within one travel time.

    Attributes:
        minutes: The travel time.
        polygon: A shapely Polygon or MultiPolygon, with longitude as x.
        cut_off: Whether the map's edge is reached in that time. The true area is then at least this one.
    """

    minutes: float
    polygon: BaseGeometry = dataclasses.field(repr=False)
    cut_off: bool = False

    @property
    def area_km2(self) -> float:
        """The polygon's size in square kilometres."""
        return float(self.polygon.area * lon_scale(self.polygon.centroid.y) * (METRES_PER_DEGREE / 1000) ** 2)

    @property
    def size(self) -> str:
        """The area in words, such as "at least 1.48 km²"."""
        lon, lat = self.polygon.centroid.coords[0]
        size = format_area(self.area_km2, units_at(lat, lon))
        return f"at least {size}" if self.cut_off else size

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        geometry = geojson.multi_polygon(self.polygon)  # one type for all suits a GIS layer
        names = ("minutes", "area_km2", "cut_off", "size")
        return geojson.feature(geometry, {name: getattr(self, name) for name in names})


class Isochrones(ListResult[Isochrone]):
    """An `Isochrone` for each time, shortest first. Each contains those before it.

    Attributes:
        origin: The stop that times are counted from or, if `toward` is set, to.
        toward: Whether trips end at the origin.
        profile: The name of the profile that was timed.
        notes: What the reader should know: a scenario's changes, the origin's note, and areas cut off.
    """

    def __init__(self, areas: list[Isochrone], origin: Stop, toward: bool, network: Network) -> None:
        super().__init__(areas)
        self.origin = origin
        self.toward = toward
        self._network = network
        self.profile = str(network.info.profile.name)
        self.notes = list(network.notes)
        if origin.note:
            self.notes.append(Note("stop", origin.note))
        if cut := [area.minutes for area in areas if area.cut_off]:
            text = (
                f"The map's edge is reached within {cut[0]:g} min, so from there on areas are cut off: "
                "each is at least the size given. Use a larger map for the whole."
            )
            self.notes.append(Note("map_edge", text))

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        features = (area.__geo_interface__ for area in self)
        return {
            "origin": dataclasses.asdict(self.origin),
            "toward": self.toward,
            "profile": self.profile,
            "notes": list(self.notes),
            "isochrones": [feature["properties"] | {"polygon": feature["geometry"]} for feature in features],
        }

    def _table(self) -> Table:
        features = [area.__geo_interface__ for area in self]
        shared = {
            "origin": self.origin.label,
            "toward": self.toward,
            "profile": self.profile,
            "notes": self.notes,
        }
        columns = columns_of([feature["properties"] | shared for feature in features])
        shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
        return Table(columns, listed_shapes(shapes))

    def _page(self) -> Page:
        """The page has a band of colour for each time."""
        origin = self.origin
        network = self._network
        ends = np.array([(origin.lat, origin.lon), (origin.road_lat, origin.road_lon)])
        at, road = marker_points(ends, origin.road_lon)
        # The backdrop keeps the streets nearest to a line. Spokes from the stop to the rim cover the area.
        rim = shapely.get_coordinates(self[-1].polygon.convex_hull)[:, ::-1]
        spokes = np.insert(rim, np.arange(len(rim)), ends[1], axis=0)
        data = {
            "heading": "Time to get here" if self.toward else "Time from here",
            "travel": travel_words(network) + network.traffic_suffix,
            "stop": {
                "mark": "A",
                "label": origin.label,
                "note": origin.note,
                "doubt_m": origin.doubt_m,
                "at": at,
                "road": road,
            },
            "notes": [note for note in self.notes if note.kind != "stop"],  # that is shown under the stop
            "areas": [
                _area_data(area, self[index - 1] if index else None, origin.road_lon)
                for index, area in enumerate(self)
            ],
            "streets": backdrop(network, spokes, ends),
        }
        title = f"Travel time {'to' if self.toward else 'from'} {origin.label}"
        assets = (*PAGE_ASSETS, "legend.css", "isochrones.js")
        return Page(title, units_at(origin.lat, origin.lon), "showIsochrones", data, assets)

    def __repr__(self) -> str:
        times = ", ".join(f"{area.minutes:g}" for area in self)
        cut = ", cut off" if self[-1].cut_off else ""
        return f"<Isochrones {'to' if self.toward else 'from'} {self.origin.label}: {times} min{cut}>"


def _area_data(area: Isochrone, inner: Isochrone | None, middle_lon: float) -> dict[str, str]:
    rings = shapely.get_rings(shapely.get_parts(area.polygon))
    xy = pixels(shapely.get_coordinates(rings)[:, ::-1], middle_lon)
    return {
        "time": f"{area.minutes:g} min",
        "size": area.size,
        "rings": pack(xy, shapely.get_num_coordinates(rings), np.zeros(len(rings), np.int64)),
        "labelPlaces": pack_line(_deep_inside(area.polygon, inner.polygon if inner else None), middle_lon),
    }


def _deep_inside(outer: BaseGeometry, inner: BaseGeometry | None) -> Array:
    """Return (lat, lon) rows in the band between two areas, those furthest from its edges first."""
    west, south, east, north = outer.bounds
    lons, lats = np.meshgrid(np.linspace(west, east, LABEL_GRID), np.linspace(south, north, LABEL_GRID))
    is_inside = shapely.contains_xy(outer, lons, lats) & ~shapely.intersects_xy(inner, lons, lats)
    points = np.column_stack((lats[is_inside], lons[is_inside]))
    rims = shapely.segmentize(shapely.boundary([outer, inner]), (north - south) / LABEL_GRID)
    to_square = (1, lon_scale(north))
    depths, _ = KDTree(shapely.get_coordinates(rims)[:, ::-1] * to_square).query(points * to_square)
    deepest: Array = points[np.argsort(-depths, kind="stable")[:MAX_LABEL_PLACES]]
    return deepest


def find_isochrones(
    engine: Engine, origin: StopLike, minutes: float | Iterable[float], toward: bool, snap: SnapOptions
) -> Isochrones:
    """Return the areas within these times from the origin or, if `toward` is set, to it.

    Raises:
        InputError: A time is not a number above 0, or the map has no travel times.
        RouterError: The origin cannot be placed, as for `Router.route`.
    """
    network = engine.network
    limits = _read_minutes(minutes)
    placed = engine.snap([origin], snap)
    stops = placed.records
    network.info.require_times()

    times = StreetTimes.within(engine, stops, BACKWARD if toward else FORWARD, 60 * limits[-1])
    land = ReachedLand(network, times, stops[0])
    # An area is cut off if there is time to reach a street that leaves the map.
    exits = exits_on(network, times.edges)
    leaving_s = times.at(exits.edges, exits.shares).min(initial=math.inf)
    if network.coverage.is_well_outside(stops["road_lat"], stops["road_lon"])[0]:
        leaving_s = 0  # beside a road that has left the area, the side streets are missing
    areas: list[Isochrone] = []
    traced = None
    for limit in limits:
        before = traced
        traced = land.within(60 * limit)
        if not areas:
            polygon = traced
        elif traced == before:
            polygon = areas[-1].polygon
        else:
            polygon = _holding(traced, areas[-1].polygon)
        cut_off = bool(land.start_s + leaving_s <= 60 * limit)
        areas.append(Isochrone(limit, polygon, cut_off))
    return Isochrones(areas, placed.described(0), bool(toward), network)


def _holding(outer: BaseGeometry, inner: BaseGeometry) -> BaseGeometry:
    """Return `outer`, grown to contain `inner`. Each is traced on a grid of its own, so they may cross."""
    # A mitre keeps one point for each corner, where any other join would double them with every area.
    return shapely.union(outer, inner.buffer(CLEARANCE_DEG, join_style="mitre"))


def _read_minutes(minutes: Any) -> list[float]:
    given = (
        list(islice(minutes, MAX_TIMES + 1))
        if isinstance(minutes, Iterable) and not isinstance(minutes, str | bytes)
        else [minutes]
    )
    if len(given) > MAX_TIMES:
        raise InputError(f"minutes may hold {MAX_TIMES} times, and this has more. Give fewer.")
    if not given or not all(map(is_length_of_time, given)):
        raise InputError(
            f"minutes must be one or more numbers above 0, such as 5 and 10, not {minutes!r:.60}."
        )
    return [int(each) if each.is_integer() else each for each in sorted(set(map(float, given)))]

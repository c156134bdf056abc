"""The areas within some travel times or distances of one stop or many. `land.py` draws each."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from numbers import Number
from typing import Any, Self

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.geometry import METRES_PER_DEGREE, lon_scale
from router.core.notes import Note
from router.core.progress import Progress
from router.core.threads import in_threads
from router.core.units import format_area, is_length_of_time
from router.engine.download_margin import exits_on
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.street_times import StreetTimes
from router.engine.trees import Measure, chosen_limit
from router.features.isochrones.land import ReachedLand
from router.features.stop_list import StopList
from router.output import geojson
from router.output.backdrop import backdrop
from router.output.lines import marker_points, pack, pack_line, pixels
from router.output.page import PAGE_ASSETS, Page, cut_list, list_page, packed_points, travel_words
from router.output.result import ListResult, checked_names
from router.output.table import Table, columns_of, listed_shapes
from router.profiles.countries import units_at
from router.search.graph import BACKWARD, FORWARD
from router.tables.arguments import Given, given_stops
from router.tables.reading import is_table

DEFAULT_MINUTES = (5, 10)
MAX_LIMITS = 100
MAX_ORIGINS = 10_000
LABEL_GRID = 80  # a band's label may stand on a grid of this many points each way
MAX_LABEL_PLACES = 300
OUTLINE_DETAIL = 300  # on a page of many origins, each one's own outline is true to this part of its width


@dataclasses.dataclass(frozen=True)
class Isochrone:
    """The area within one travel time or distance.

    Attributes:
        minutes, metres: The limit. The other one is None.
        polygon: A shapely Polygon or MultiPolygon, with longitude as x.
        cut_off: Whether the map's edge is reached within the limit. The true area is then at least this one.
        origin_index: The position of its origin among those given; None for an area of them all.
    """

    minutes: float | None
    polygon: BaseGeometry = dataclasses.field(repr=False)
    cut_off: bool = False
    metres: float | None = None
    origin_index: int | None = 0

    @property
    def limit(self) -> str:
        """The limit in words, such as "5 min" or "800 m"."""
        return f"{self.minutes:g} min" if self.metres is None else f"{self.metres:,.10g} m"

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

    def _properties(self) -> dict[str, Any]:
        names = ("minutes" if self.metres is None else "metres", "area_km2", "cut_off", "size")
        return {name: getattr(self, name) for name in names}

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return geojson.feature(geojson.multi_polygon(self.polygon), self._properties())


class Isochrones(ListResult[Isochrone]):
    """For each origin in turn, an `Isochrone` for each limit, smallest first. Each contains those before it.

    Attributes:
        origins: The stops that trips start from or, if `toward` is set, end at. One that could not be placed
            is None, and has no areas.
        origin: The first of those that was placed.
        problems: Why origins could not be placed.
        toward: Whether trips end at the origins.
        profile: The name of the profile that was timed.
        notes: What the reader should know: a scenario's changes, origins in doubt, and areas cut off.
    """

    def __init__(
        self, areas: dict[int, list[Isochrone]], sites: StopList, is_single: bool, toward: bool
    ) -> None:
        super().__init__([area for own in areas.values() for area in own])
        self._by_origin = areas
        self._sites = sites
        self._is_single = is_single
        self._network = sites.stops.network
        self.origins = sites.stops
        self.origin = sites.stops.described(next(iter(areas)))
        self.problems = sites.problems
        self.toward = toward
        self.profile = str(self._network.info.profile.name)
        self.notes = list(self._network.notes)
        if is_single and self.origin.note:
            self.notes.append(Note("stop", self.origin.note))
        if self.problems:
            part = f"{len(self.problems):,} of {len(self.origins):,} origins"
            self.notes.append(Note("left_out", f"Left out {part}, which are listed as problems."))
        if cut := [area for area in self if area.cut_off]:
            what = f"is reached within {cut[0].limit}, so from there on areas are cut off"
            if not is_single:
                what = f"cuts off areas of {len({area.origin_index for area in cut}):,} of the origins"
            text = f"The map's edge {what}: each is at least the size given. Use a larger map for the whole."
            self.notes.append(Note("map_edge", text))

    @cached_property
    def merged(self) -> list[Isochrone]:
        """For each limit, the area that is within it of any origin."""
        return [
            dataclasses.replace(
                areas[0],
                polygon=shapely.union_all([area.polygon for area in areas]),
                cut_off=any(area.cut_off for area in areas),
                origin_index=None,
            )
            for areas in zip(*self._by_origin.values(), strict=True)
        ]

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        shared = {"toward": self.toward, "profile": self.profile, "notes": list(self.notes)}
        areas = [area._properties() | {"polygon": geojson.multi_polygon(area.polygon)} for area in self]
        if self._is_single:
            return {"origin": dataclasses.asdict(self.origin), **shared, "isochrones": areas}
        return {
            "origins": [stop and dataclasses.asdict(stop) for stop in self.origins],
            "errors": self._sites.reasons(),
            **shared,
            "isochrones": [
                {"origin_index": area.origin_index} | data for area, data in zip(self, areas, strict=True)
            ],
        }

    def _inputs(self) -> Iterable[object]:
        return [self._sites.given.file] if self._sites.given.file else []

    def _named(self, names: Any) -> Self:
        if self._is_single:
            return super()._named(names)
        sites = dataclasses.replace(self._sites, names=checked_names(names, len(self.origins), "origins"))
        return type(self)(self._by_origin, sites, self._is_single, self.toward)

    def _rows(self) -> Iterator[tuple[int, Isochrone | None]]:
        """Yield each area with its origin's position. An origin that was not placed has one empty row."""
        for index in range(len(self.origins)):
            if index in self._by_origin:
                yield from ((index, area) for area in self._by_origin[index])
            else:
                yield index, None

    def _table(self) -> Table:
        labels, notes = self._sites.labels_and_notes()
        names = self._sites.names or labels
        errors = self._sites.reasons()
        blank = dict.fromkeys(self[0]._properties())
        shared = {"toward": self.toward, "profile": self.profile, "notes": self.notes}
        records = []
        shapes = []
        positions = []
        for index, area in self._rows():
            record = (area._properties() if area else blank) | {"origin": names[index]} | shared
            if not self._is_single:
                record |= {"origin_index": index, "origin_note": notes[index], "error": errors[index]}
            records.append(record)
            # A GIS layer wants one type of shape in all its rows.
            shapes.append(area and geojson.as_multi_polygon(area.polygon))
            positions.append(index)
        table = Table(columns_of(records), listed_shapes(shapes))
        return table.with_user_columns(self._sites.given.sheet, np.array(positions))

    @property
    def _way(self) -> str:
        """Words such as "Travel time from", to go before the origin's name."""
        return f"{'Travel time' if self[0].metres is None else 'Distance'} {'to' if self.toward else 'from'}"

    @property
    def _travel(self) -> str:
        return travel_words(self._network) + (self._network.traffic_suffix if self[0].metres is None else "")

    def _page(self) -> Page:
        """The page has a band of colour for each limit."""
        if not self._is_single:
            return self._page_of_many()
        origin = self.origin
        ends = np.array([(origin.lat, origin.lon), (origin.road_lat, origin.road_lon)])
        at, road = marker_points(ends, origin.road_lon)
        # The backdrop keeps the streets nearest to a line. Spokes from the stop to the rim cover the area.
        rim = shapely.get_coordinates(self[-1].polygon.convex_hull)[:, ::-1]
        spokes = np.insert(rim, np.arange(len(rim)), ends[1], axis=0)
        measured = "Time" if self[0].metres is None else "Distance"
        data = {
            "heading": f"{measured} to get here" if self.toward else f"{measured} from here",
            "travel": self._travel,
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
                _area_data(area, origin.road_lon)
                | {"labelPlaces": pack_line(_deep_inside(area.polygon, inner), origin.road_lon)}
                for area, inner in zip(self, [None, *(area.polygon for area in self)], strict=False)
            ],
            "streets": backdrop(self._network, spokes, ends),
        }
        assets = (*PAGE_ASSETS, "legend.css", "isochrones.js")
        title = f"{self._way} {origin.label}"
        return Page(title, units_at(origin.lat, origin.lon), "showIsochrones", data, assets)

    def _page_of_many(self) -> Page:
        """The bands are those of all origins together. An origin's own outlines show when it is chosen."""
        titles = self._sites.titles()
        placed = list(self._by_origin)
        points = self._sites.points()[placed]
        middle_lon = float(points[0, 1])

        def site_row(index: int) -> dict[str, Any]:
            areas = self._by_origin[index]
            _, south, _, north = areas[-1].polygon.bounds
            tolerance = (north - south) / OUTLINE_DETAIL
            shells = (shapely.get_exterior_ring(shapely.get_parts(area.polygon)) for area in areas)
            return {
                "name": titles[index],
                "totals": " · ".join(f"{area.limit}: {area.size}" for area in areas),
                "note": self.origins.described(index).note,
                "outlines": [_packed(shapely.simplify(rings, tolerance), middle_lon) for rings in shells],
            }

        title = (
            f"{self._way} the nearest of {len(placed):,} places"
            if len(placed) > 1
            else f"{self._way} {titles[placed[0]]}"
        )
        words: dict[str, Any] = {"title": title, "travel": self._travel, "notes": list(self.notes)}
        sites = cut_list("Places", placed, site_row)
        data = words | {
            "areas": [_area_data(area, middle_lon) for area in self.merged],
            "names": [titles[index] for index in placed],
            "dots": packed_points(points, np.zeros(len(placed), int), middle_lon),
            "sites": sites,
            "problems": cut_list(
                "Left out",
                self.problems,
                lambda each: {"name": titles[each.position], "problem": str(each.error)},
            ),
        }
        rim = shapely.get_coordinates(self.merged[-1].polygon.convex_hull)[:, ::-1]
        summary = " ".join(f"Within {area.limit}: {area.size}." for area in self.merged)
        plain = words | {
            "summary": summary,
            "places": [{"name": row["name"]} for row in sites["rows"]],
        }
        page = list_page(
            title, "isochrones.js", "showManyIsochrones", data, np.vstack((points, rim)), self._network, plain
        )
        return page._replace(assets=("legend.css", *page.assets))

    def __repr__(self) -> str:
        own = next(iter(self._by_origin.values()))
        limits = ", ".join([*(area.limit.split()[0] for area in own[:-1]), own[-1].limit])
        name = self.origin.label if len(self.origins) == 1 else f"{len(self.origins):,} origins"
        cut = ", cut off" if any(area.cut_off for area in self) else ""
        return f"<Isochrones {'to' if self.toward else 'from'} {name}: {limits}{cut}>"


def _area_data(area: Isochrone, middle_lon: float) -> dict[str, str]:
    rings = shapely.get_rings(shapely.get_parts(area.polygon))
    return {"time": area.limit, "size": area.size, "rings": _packed(rings, middle_lon)}


def _packed(rings: Any, middle_lon: float) -> str:
    xy = pixels(shapely.get_coordinates(rings)[:, ::-1], middle_lon)
    return pack(xy, shapely.get_num_coordinates(rings), np.zeros(len(rings), np.int64))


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
    engine: Engine, origins: Any, minutes: Any, metres: Any, toward: bool, snap: SnapOptions, threads: int
) -> Isochrones:
    """Return the areas within these limits from the origins or, if `toward` is set, to them.

    Raises:
        InputError: A limit is not a number above 0, or the map lacks what it is a limit on.
        RouterError: No origin can be placed, as for `Router.route`.
    """
    measure, limits = read_limits(minutes, metres)
    is_single = _is_one_stop(origins)
    given = Given([origins]) if is_single else given_stops(origins, "origins")
    count = len(given.values)
    if not count:
        raise InputError(" ".join(["There are no origins.", *getattr(given.values, "notes", ())]))
    if count > MAX_ORIGINS:
        raise InputError(
            f"{count:,} origins are over the limit of {MAX_ORIGINS:,}. Take a part at a time, or use access."
        )
    stops = engine.snap(given.values, snap) if is_single else engine.placer.each(given.values, snap, threads)
    if len(stops.problems) == count:
        raise InputError(f"No origin could be placed. The first: {stops.problems[0]}")
    measure.require(engine.network.info)

    def areas_of(index: int) -> list[Isochrone]:
        return _areas(engine, stops.records, index, BACKWARD if toward else FORWARD, measure, limits)

    placed = [index for index in range(count) if index not in stops.problems]
    areas = {}
    with Progress("Isochrones", len(placed)) as progress:
        for index, own in zip(placed, in_threads(areas_of, placed, min(threads, len(placed))), strict=True):
            areas[index] = own
            progress.advance()
    return Isochrones(areas, StopList("origin", given, stops), is_single, bool(toward))


def _areas(
    engine: Engine, stops: Array, index: int, search_side: int, measure: Measure, limits: list[float]
) -> list[Isochrone]:
    """Return the areas of one of some STOPs."""
    network = engine.network
    stop = stops[index : index + 1]
    amounts = [measure.unit_size * limit for limit in limits]
    times = StreetTimes.within(engine, stop, search_side, amounts[-1], measure)
    land = ReachedLand(network, times, stop[0])
    # An area is cut off if a street that leaves the map is reached within its limit.
    exits = exits_on(network, times.edges)
    leaving = times.at(exits.edges, exits.shares).min(initial=math.inf)
    if network.coverage.is_well_outside(stop["road_lat"], stop["road_lon"])[0]:
        leaving = 0  # beside a road that has left the area, the side streets are missing
    return [
        Isochrone(
            minutes=None if measure.is_length else limit,
            metres=limit if measure.is_length else None,
            polygon=polygon,
            cut_off=bool(land.start + leaving <= amount),
            origin_index=index,
        )
        for limit, amount, polygon in zip(limits, amounts, land.areas(amounts), strict=True)
    ]


def _is_one_stop(given: Any) -> bool:
    """Tell one stop from a list or a table of them. A pair of numbers is a point, even if they are text."""
    if is_table(given) or hasattr(given, "geometry") or isinstance(given, Given | Iterator):
        return False
    if isinstance(given, str | bytes | dict | set) or not isinstance(given, Iterable):
        return True
    first = list(islice(given, 2))
    return bool(first) and all(_is_number(item) for item in first)


def _is_number(item: Any) -> bool:
    return isinstance(item, Number) or (
        isinstance(item, str) and item.strip(" +-").replace(".", "", 1).isdigit()
    )


def read_limits(minutes: Any, metres: Any) -> tuple[Measure, list[float]]:
    """Return what the user's limits are on, and their distinct sizes in order, in the user's unit."""
    measure, limits = chosen_limit(minutes, metres, DEFAULT_MINUTES)
    is_list = isinstance(limits, Iterable) and not isinstance(limits, str | bytes)
    given = list(islice(limits, MAX_LIMITS + 1)) if is_list else [limits]
    noun, example = ("distances", "400 and 800") if measure.is_length else ("times", "5 and 10")
    if len(given) > MAX_LIMITS:
        raise InputError(f"{measure.argument} may hold {MAX_LIMITS} {noun}, and this has more. Give fewer.")
    if not given or not all(map(is_length_of_time, given)):
        raise InputError(
            f"{measure.argument} must be one or more numbers above 0, such as {example}, not {limits!r:.60}."
        )
    return measure, [int(each) if each.is_integer() else each for each in sorted(set(map(float, given)))]

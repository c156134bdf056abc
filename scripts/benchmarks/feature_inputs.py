"""The maps, tables and files that the section `features` works on. All come from the extract and the seed."""

import gzip
import math
import random
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import shapely

from benchmarks.harness import Bench
from benchmarks.queries import prepared_city
from benchmarks.trips import Point, Trip

if TYPE_CHECKING:
    from router import Place, Router

T = TypeVar("T")
ZONE_DEGREES = 0.001  # a zone's radius: about 100 m
ASIDE_DEGREES = 1e-4  # how far a made house typically is from its street
NOISE_DEGREES = 4e-5  # and a GPS fix
FIX_EVERY_S = 4
ORDERS_PER_VEHICLE = 20


class LackingError(Exception):
    """The map has nothing to make an input from."""


class Inputs:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.chance = random.Random(bench.seed)
        self.city = prepared_city(bench.extract, bench.scratch)
        self.city_file = self.saved(self.city)

    @cached_property
    def on_foot(self) -> "Router":
        from router import Router

        return Router.open(self.bench.extract, "foot", keep=False).prepare(hierarchy=False)

    @cached_property
    def streets(self) -> Any:
        return self.city.streets().to_frame()

    def path(self, name: str) -> Path:
        return Path(self.bench.empty_folder(), name)

    def saved(self, city: "Router") -> Path:
        city.save(path := self.path("map.router"))
        return path

    def file(self, table: Any) -> Path:
        """Save a table as CSV or, if it has shapes, as GeoParquet."""
        if hasattr(table, "geometry"):
            table.to_parquet(path := self.path("table.parquet"))
        else:
            pd.DataFrame(table).to_csv(path := self.path("table.csv"), index=False)
        return path

    def some(self, items: list[T], count: int, what: str) -> list[T]:
        if not items:
            raise LackingError(f"the map has no {what}")
        return self.chance.choices(items, k=count)

    def trips(self, count: int) -> list[Trip]:
        return self.bench.many_trips(count)

    def points(self, count: int) -> list[Point]:
        return [start for start, _ in self.trips(count)]

    def point_table(self, count: int) -> Any:
        return pd.DataFrame(self.points(count), columns=["lat", "lon"])

    def trip_table(self, count: int) -> Any:
        rows = [(*start, *end) for start, end in self.trips(count)]
        return pd.DataFrame(rows, columns=["from_lat", "from_lon", "to_lat", "to_lon"])

    @cached_property
    def centre(self) -> Point:
        """A point by a street, in the thick of the others."""
        points = self.points(1000)
        return min(points, key=partial(math.dist, np.median(points, axis=0)))

    def middle(self, percent: int) -> tuple[float, float, float, float]:
        """Return a box (south, west, north, east) around that share of the streets which is most central."""
        middle = np.array(self.centre)
        half = np.percentile(np.abs(self.points(1000) - middle).max(axis=1), percent)
        return (*(middle - half).tolist(), *(middle + half).tolist())

    def ways(self, count: int) -> list[int]:
        """Return the ids of some residential ways, or of all if there are fewer."""
        ids = self.streets.way_id[self.streets.road_class == "residential"].unique().tolist()
        return self.chance.sample(ids, min(count, len(ids)))

    def houses(self, count: int) -> list["Place"]:
        return self.some([house for house in self.city.addresses() if house.street], count, "houses")

    def letters(self, count: int) -> list[str]:
        """Return addresses with a recipient, a floor or a remark, and some in capitals."""
        forms = ("Mrs Doe, {}", "Flat 2, {}", "{} (ring twice)", "Quux Ltd\n{}", "{}, Tel. 01633 000000")
        texts = [self.chance.choice(forms).format(house.label) for house in self.houses(count)]
        return [text.upper() if self.chance.random() < 0.3 else text for text in texts]

    def missing_houses(self, count: int) -> list[str]:
        """Return random numbers on streets that have houses, of which the map lacks most."""
        return [f"{house.street} {self.chance.randint(1, 150)}" for house in self.houses(count)]

    def sights(self, count: int) -> list["Place"]:
        """Return named places of the kinds that visitors ask for, and that have entrances."""
        kinds = {
            "amenity": ["hospital", "school", "university", "theatre", "place_of_worship"],
            "tourism": ["hotel", "museum", "attraction"],
            "leisure": ["park", "stadium"],
        }
        places = [place for key, values in kinds.items() for place in self.city.places(**{key: values})]
        return self.some([place for place in places if len(place.label.split()) > 1], count, "sights")

    def visitors_names(self, count: int) -> list[str]:
        """Return the names of sights in lower case, and without one word if they have over two."""
        names = [place.label.partition(",")[0].lower().split() for place in self.sights(count)]
        for words in names:
            if len(words) > 2:
                del words[self.chance.randrange(len(words))]
        return [" ".join(words) for words in names]

    def own_houses(self, count: int) -> Any:
        """Return houses beside the named streets, numbered along each. They depend on the seed alone."""
        streets = self.city.streets().to_gdf().dropna(subset="name").query("name != ''")
        if streets.empty:
            raise LackingError("the map has no named streets")
        rng = np.random.default_rng(self.bench.seed)
        chosen = streets.iloc[np.sort(rng.integers(len(streets), size=count))]
        beside = shapely.line_interpolate_point(chosen.geometry.values, rng.random(count), normalized=True)
        lon, lat = (shapely.get_coordinates(beside) + rng.normal(0, ASIDE_DEGREES, (count, 2))).round(7).T
        numbers = chosen.groupby("name").cumcount().to_numpy() + 1
        return pd.DataFrame({"street": chosen["name"].to_numpy(), "number": numbers, "lat": lat, "lon": lon})

    def zones(self, count: int) -> Any:
        """Return small round areas, each with its number of people."""
        centres = shapely.points(np.array(self.points(count))[:, ::-1])
        people = [self.chance.randint(1, 500) for _ in range(count)]
        return _frame(shapely.buffer(centres, ZONE_DEGREES, quad_segs=4), people=people)

    def grid(self, count: int) -> Any:
        """Return about so many square cells over the whole map, each with a factor and a penalty."""
        south, west, north, east = self.middle(100)
        side = round(math.sqrt(count))
        x, y = np.meshgrid(np.linspace(west, east, side + 1), np.linspace(south, north, side + 1))
        cells = shapely.box(x[:-1, :-1], y[:-1, :-1], x[1:, 1:], y[1:, 1:]).ravel()
        amounts = np.random.default_rng(self.bench.seed).uniform(1, 3, len(cells))
        return _frame(cells, factor=amounts, penalty_s=amounts)

    def day(self, count: int) -> tuple[Any, Any]:
        """Return orders and vehicles with two loads, skills, priorities, two windows, reloads and breaks."""
        depot, *points = self.points(count + 1)
        orders = [
            {
                "id": number,
                "lat": lat,
                "lon": lon,
                "weight_kg": self.chance.randint(5, 60),
                "volume_m3": self.chance.randint(1, 5) / 10,
                "skills": self.chance.choice(["", "", "", "cold"]),
                "priority": self.chance.randint(0, 2),
                "window": self.chance.choice(["", "08:00-12:00", "09:00-11:00, 14:00-17:00"]),
                "service_min": 4,
            }
            for number, (lat, lon) in enumerate(points)
        ]
        van = {"start_lat": depot[0], "start_lon": depot[1], "capacity_kg": 500, "capacity_m3": 5}
        van |= {"shift": "08:00-18:00", "reloads": 1, "break_min": 30, "max_stops": 40}
        vans = [
            {"id": f"Van {number}", "skills": "" if number % 2 else "cold", **van}
            for number in range(count // ORDERS_PER_VEHICLE + 1)
        ]
        return pd.DataFrame(orders), pd.DataFrame(vans)

    def gps_folder(self, count: int) -> Path:
        """Return a folder of gzipped GPX files, each of a drive with noise."""
        folder = Path(self.bench.empty_folder())
        start = datetime(2026, 5, 4, 9, tzinfo=UTC)
        for number, route in enumerate(self.city.routes(self.trips(count))):
            if isinstance(route, Exception):
                continue
            shares = np.linspace(0, 1, 2 + int(route.duration_s / FIX_EVERY_S))
            on_line = shapely.line_interpolate_point(shapely.LineString(route.coordinates), shares, True)
            fixes = "".join(
                f'<trkpt lat="{self.chance.gauss(lat, NOISE_DEGREES):.6f}" '
                f'lon="{self.chance.gauss(lon, NOISE_DEGREES):.6f}">'
                f"<time>{start + timedelta(seconds=FIX_EVERY_S * index):%Y-%m-%dT%H:%M:%SZ}</time></trkpt>"
                for index, (lat, lon) in enumerate(shapely.get_coordinates(on_line))
            )
            track = f'<gpx version="1.1"><trk><trkseg>{fixes}</trkseg></trk></gpx>'
            (folder / f"{number}.gpx.gz").write_bytes(gzip.compress(track.encode()))
        return folder


def _frame(shapes: Any, **columns: Any) -> Any:
    import geopandas

    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326)

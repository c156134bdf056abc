"""The sections on what is within reach: access beside pandarm, and isochrones beside Valhalla."""

import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from benchmarks.harness import Bench, Figure, duration, package_folder, require
from benchmarks.queries import prepared_city
from benchmarks.valhalla_peer import ValhallaPeer
from router.core.arrays import Array
from router.core.geometry import lon_scale

if TYPE_CHECKING:
    from router import Router

LIMIT_S = 600
FURTHEST_S = 3600  # pandarm looks for the nearest only so far
CHECKED_ORIGINS = 40
MINUTES = (5, 10, 15)
ISOCHRONE_ORIGINS = 10
DOORS = 10_000
DOOR_SCATTER_DEG = 0.000135  # 15 m


def beside_pandarm(bench: Bench) -> Iterator[Figure]:
    """Each address's nearest pharmacy on foot, and those within 10 minutes, against pandarm."""
    package_folder("pandarm")
    from router import Router

    file = bench.scratch / "access.router"
    city = Router.open(bench.extract, "foot")
    city.prepare(hierarchy=False).save(file)
    homes = city.addresses()
    sites = city.places(amenity="pharmacy")
    require(homes and sites, f"{bench.extract.name} has no addresses, or no pharmacies")
    peer = _Pandarm(city, homes, sites)

    def ours() -> Any:
        """Start from the bare streets, as pandarm does, so that building any hierarchy is timed too."""
        return Router.open(file).access(homes, sites, LIMIT_S / 60, threads=1)

    found = ours()
    checked = slice(None, None, len(homes) // CHECKED_ORIGINS + 1)
    cells = np.nan_to_num(city.matrix(homes[checked], sites, threads=1).duration_s, nan=np.inf, posinf=np.inf)
    equal = np.isclose(cells.min(axis=1), found.duration_s[checked]) | np.isnan(found.duration_s[checked])
    require(equal.all(), "the times to the nearest are not the matrix's")
    our_times_s = []
    their_times_s = []
    for _ in range(bench.repeats):
        our_times_s.append(_cpu_s(ours)[0])
        seconds, (their_nearest_s, _) = _cpu_s(peer.access)
        their_times_s.append(seconds)
    ours_s = median(our_times_s)
    theirs_s = median(their_times_s)
    their_median_s = float(np.median(their_nearest_s))
    require(0.67 < their_median_s / found.median_s < 1.5, "pandarm's times are not like ours")
    detail = (
        f"{len(homes):,} addresses, {len(sites):,} pharmacies; CPU: router {duration(ours_s)}, pandarm "
        f"{duration(theirs_s)} with its precomputation; "
        f"median walk {found.median_s:.0f} s and {their_median_s:.0f} s"
    )
    yield Figure(
        "Access, speed-up over pandarm", f"{theirs_s / ours_s:.1f}×", "> 1×", ours_s < theirs_s, detail
    )


def isochrones(bench: Bench) -> Iterator[Figure]:
    """The areas within 5, 10 and 15 minutes by car, against Valhalla, and how true they are to a matrix."""
    city = prepared_city(bench.extract, bench.scratch)
    valhalla = ValhallaPeer(bench.extract, bench.kept)
    origins = [origin for origin, _ in bench.trips[:ISOCHRONE_ORIGINS]]

    def ours() -> list[Any]:
        return [city.isochrones(origin, MINUTES) for origin in origins]

    def theirs() -> list[str]:
        return [valhalla.isochrones(origin, MINUTES) for origin in origins]

    found = ours()
    require(all("Polygon" in reply for reply in theirs()), "Valhalla gave no polygons")
    turns = [(_cpu_s(ours)[0], _cpu_s(theirs)[0]) for _ in range(bench.repeats)]
    ours_s, theirs_s = np.median(turns, axis=0) / len(origins)
    detail = f"CPU: router {duration(ours_s)}, Valhalla {duration(theirs_s)}"
    ratio = ours_s / theirs_s
    yield Figure("Isochrones, times Valhalla's", f"{ratio:.2f}×", "≤ 1×", ratio <= 1, detail)

    streets = city._engine.network.streets
    random = np.random.default_rng(bench.seed)
    doors = streets.coordinates(random.choice(streets.edges["first_point"], DOORS))
    doors += random.normal(0, DOOR_SCATTER_DEG, doors.shape)
    is_reached = city.matrix(origins, doors, threads=1).duration_s[:, None] <= 60 * np.array(MINUTES)[:, None]
    is_inside = [[shapely.contains_xy(area.polygon, *doors.T[::-1]) for area in areas] for areas in found]
    wrong = (is_reached != np.array(is_inside)).sum(axis=(0, 2)) / is_reached.sum(axis=(0, 2))
    detail = "; ".join(f"{minutes} min {share:.1%}" for minutes, share in zip(MINUTES, wrong, strict=True))
    yield Figure("Doors on the wrong side, of those reached", f"{wrong.max():.1%}", detail=detail)


def _cpu_s(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


class _Pandarm:
    """pandarm reads no OSM, so it is given our junctions and edges with their times. That is not timed."""

    def __init__(self, city: "Router", homes: Any, sites: Any) -> None:
        import pandarm
        import pandas

        streets = city._engine.network.streets
        directed = city._engine.network.turns.directed_edges
        junctions = np.empty((streets.junction_count, 2))
        junctions[streets.tails()] = streets.coordinates(streets.tail_points())
        east_scale = lon_scale(junctions[0, 0])  # pandarm snaps on a plane

        def plane(points: Array) -> tuple[Any, Any]:
            return pandas.Series(points[:, 1] * east_scale), pandas.Series(points[:, 0])

        self._pandarm = pandarm
        self._junctions = plane(junctions)
        self._homes, self._sites = (
            plane(np.array([(place.lat, place.lon) for place in places])) for places in (homes, sites)
        )
        is_open = directed["vertex_count"].reshape(-1, 2).any(axis=1)
        seconds = directed["duration_ms"].reshape(-1, 2).max(axis=1)[is_open] / 1000
        self._ends = [pandas.Series(streets.edges[end][is_open].astype(np.int64)) for end in ("start", "end")]
        self._seconds = pandas.DataFrame({"seconds": seconds})

    def access(self) -> tuple[Array, Array]:
        network = self._pandarm.Network(*self._junctions, *self._ends, self._seconds, twoway=True)
        network.precompute(LIMIT_S)
        homes = network.get_node_ids(*self._homes)
        network.set_pois("sites", FURTHEST_S, 1, *self._sites)
        nearest = network.nearest_pois(FURTHEST_S, "sites", num_pois=1, include_poi_ids=True)
        network.set(network.get_node_ids(*self._sites), name="sites")
        within = network.aggregate(LIMIT_S, "count", decay="flat", name="sites")
        return nearest[1].loc[homes].to_numpy(), within.loc[homes].to_numpy()

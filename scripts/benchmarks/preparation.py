"""Sections on preparing a map, and on opening the prepared file."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import osrm_peer, valhalla_peer
from benchmarks.harness import Bar, Bench, Figure, duration, folder_mb, require, run_job
from benchmarks.jobs import Report
from benchmarks.queries import prepared_city, read_route, require_osmnx, routable_trips
from benchmarks.timing import median_calls, timed


def prepare_afresh(bench: Bench, extract: Path, output: Path, repeats: int) -> Report:
    """Prepare in new processes, with warm kernels and an empty map cache, and return the medians."""
    trip = json.dumps(routable_trips(bench)[0])  # this also leaves the kernels compiled
    reports = [
        run_job("prepare", str(extract), trip, str(output), ROUTER_CACHE=bench.empty_folder()).report
        for _ in range(repeats)
    ]
    for part in ("points", "landmarks", "hierarchy_arcs"):
        require(all(report[part] for report in reports), f"preparing {extract.name} gave no {part}")
    return {name: median(report[name] for report in reports) for name in reports[0]}


def from_osm(bench: Bench) -> Iterator[Figure]:
    """CPU time from the OSM file to ready, against osrm-extract plus osrm-contract."""
    require_osmnx()
    extract = bench.extract
    ours = prepare_afresh(bench, extract, bench.scratch / "map.router", bench.repeats)
    osrm_folder, valhalla_folder = (
        peer.kept_folder(extract, bench.kept) for peer in (osrm_peer, valhalla_peer)
    )
    extracting, contracting = osrm_peer.prepare(extract, osrm_folder)
    tiling = valhalla_peer.prepare(extract, valhalla_folder)
    osmnx = run_job("osmnx-load", str(extract)).report

    trips = routable_trips(bench)
    osrm = osrm_peer.OsrmPeer(extract, bench.kept)
    require(any(osrm.route(*trip)[1] for trip in trips), "OSRM's map gives no routes")
    require(folder_mb(valhalla_folder / "tiles") and osmnx["nodes"], "a peer's map is empty")
    bars = [
        Bar("prepare", "router", ours["cpu_seconds"]),
        Bar("prepare", "OSRM", extracting + contracting),
        Bar("prepare", "Valhalla", tiling),
        Bar("prepare", "NetworkX", osmnx["cpu_seconds"], "OSMnx's graph, no index"),
    ]
    bench.bars += bars
    speedup = (extracting + contracting) / ours["cpu_seconds"]
    yield Figure(
        "OSM file to ready, speed-up over OSRM",
        f"{speedup:.1f}×",
        "≥ 5×",
        speedup >= 5,
        f"CPU time, with imports: {'; '.join(map(str, bars))}\n"
        f"    osrm-extract {duration(extracting)}, osrm-contract {duration(contracting)}; peers run once\n"
        f"    router: {ours['vertices']:,.0f} vertices, {ours['hierarchy_arcs']:,.0f} hierarchy arcs, "
        f"{ours['addresses']:,.0f} addresses, {ours['landmarks']:.0f} landmarks; "
        f"peak {ours['peak_mb']:.0f} MB\n"
        f"    files: OSM {extract.stat().st_size / 1e6:.1f} MB; router {ours['file_mb']:.1f} MB; "
        f"OSRM {folder_mb(osrm_folder):.1f} MB; Valhalla {folder_mb(valhalla_folder):.1f} MB",
    )


def reopen(bench: Bench) -> Iterator[Figure]:
    """Opening a prepared file, with its checks, against preparing it."""
    from router import Router

    city = prepared_city(bench.extract, bench.scratch)
    trip = routable_trips(bench)[0]
    path = bench.scratch / "reopened.router"
    city.save(path)
    reopened = Router.open(path)
    require(reopened.info() == city.info(), "the prepared file holds another map")
    first_route, found = timed(lambda: read_route(reopened, *trip))
    require(found[:2] == read_route(city, *trip)[:2], "the prepared file gives another route")
    calls = {
        "prepare": lambda: Router.open(bench.extract, cache_dir=bench.empty_folder()).prepare(threads=1),
        "open": lambda: Router.open(path),
    }
    seconds = median_calls(calls, bench.repeats)
    fresh = run_job("first-route", str(path), json.dumps(trip)).report
    ratio = seconds["prepare"] / seconds["open"]
    yield Figure(
        "Opening a prepared file, share of preparing",
        f"1/{ratio:.0f}",
        "≤ 1/50",
        ratio >= 50,
        f"in a running process: open {duration(seconds['open'])}, prepare {duration(seconds['prepare'])}; "
        f"the first route then takes {duration(first_route)}\n"
        f"    a new process, from its imports to a first route: {duration(fresh['seconds'])}, "
        f"peak {fresh['peak_mb']:.0f} MB",
    )

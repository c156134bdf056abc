"""Work that needs a process of its own: `python -m benchmarks.jobs JOB ARGUMENT...` prints a JSON report.

Each job does its own importing, which is part of what it measures.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

Report = dict[str, float]


def peak_mb() -> float:
    # Linux carries ru_maxrss over from the parent process; VmHWM is this program's own.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # macOS counts bytes


def first_route(extract: str, trip: str) -> Report:
    start = time.perf_counter()
    from router import Router

    points = len(Router.open(extract).route(*map(tuple, json.loads(trip))).coordinates)
    return {"seconds": time.perf_counter() - start, "peak_mb": peak_mb(), "points": points}


def prepare(extract: str, trip: str, output: str) -> Report:
    from router import Router

    city = Router.open(extract).prepare(threads=1)
    points = len(city.route(*map(tuple, json.loads(trip))).coordinates)  # with whatever waits for first use
    report = {"cpu_seconds": time.process_time(), "peak_mb": peak_mb(), "points": points}
    city.save(output)
    counts = {name: city.info()[name] for name in ("vertices", "addresses", "landmarks", "hierarchy_arcs")}
    return report | counts | {"file_mb": Path(output).stat().st_size / 1e6}


def osmnx_load(extract: str) -> Report:
    start = time.perf_counter()
    import osmnx  # noqa: F401

    from benchmarks.osmnx_peer import load

    imported = time.perf_counter()
    graph = load(Path(extract))
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "import_seconds": imported - start,
        "peak_mb": peak_mb(),
        "nodes": len(graph),
        "cpu_seconds": time.process_time(),
    }


def every_search(extract: str, trip: str) -> Report:
    from numba.core import event

    with event.install_recorder("numba:compile") as recorder:
        from router import ALGORITHMS, Router

        # "time" comes twice: arrays mapped from the cache may differ in type from freshly built ones.
        for metric in ("time", "distance", "time"):
            city = Router.open(extract, metric=metric)
            for algorithm in ALGORITHMS:
                _ = city.route(*map(tuple, json.loads(trip)), algorithm=algorithm).coordinates
    return {"compilations": sum(happened.is_start for _, happened in recorder.buffer)}


JOBS: dict[str, Callable[..., Report]] = {
    "first-route": first_route,
    "prepare": prepare,
    "osmnx-load": osmnx_load,
    "every-search": every_search,
}

if __name__ == "__main__":
    print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))

"""Valhalla with its car costing, called in this process."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import osmium

from benchmarks.harness import kept_path, package_folder, run_program
from benchmarks.trips import Point

SORTED = "sorted.osm.pbf"
MAX_STOPS = 50  # by default, it refuses a matrix of over 2,500 cells


def kept_folder(extract: Path, kept: Path) -> Path:
    return kept_path(kept, "valhalla", extract)


def tiling_command(extract: Path, folder: Path) -> tuple[str | Path, ...]:
    """Return the command that builds tiles in the folder. It needs a sorted file, which is made here."""
    program = package_folder("valhalla") / "bin" / "valhalla_build_tiles"
    import valhalla

    shutil.rmtree(folder, ignore_errors=True)
    (folder / "tiles").mkdir(parents=True)
    config = valhalla.get_config(tile_extract="", tile_dir=folder / "tiles")
    config["mjolnir"]["concurrency"] = 1
    (folder / "config.json").write_text(json.dumps(config))
    source = folder / SORTED
    reader = osmium.MergeInputReader()
    reader.add_file(str(extract))
    with osmium.SimpleWriter(str(source)) as writer:
        reader.apply(writer)
    return program, "-c", folder / "config.json", source


def prepare(extract: Path, folder: Path) -> float:
    """Return the CPU seconds of valhalla_build_tiles."""
    seconds = run_program(*tiling_command(extract, folder))
    (folder / SORTED).unlink()
    (folder / "complete").touch()
    return seconds


def locations(points: Sequence[Point]) -> list[dict[str, float]]:
    return [{"lat": lat, "lon": lon} for lat, lon in points]


class ValhallaPeer:
    def __init__(self, extract: Path, kept: Path) -> None:
        package_folder("valhalla")
        import valhalla

        folder = kept_folder(extract, kept)
        if not (folder / "complete").exists():
            prepare(extract, folder)
        self.actor = valhalla.Actor(folder / "config.json")

    def route(self, origin: Point, destination: Point, depart: str | None = None) -> str:
        """Return the totals and the full shape, without directions, as JSON that is not yet parsed."""
        request: dict[str, Any] = {
            "locations": locations([origin, destination]),
            "costing": "auto",
            "directions_type": "none",
        }
        if depart:
            request["date_time"] = {"type": 1, "value": depart}
        return str(self.actor.route(json.dumps(request)))

    def distance_m(self, origin: Point, destination: Point, depart: str | None = None) -> float:
        return float(1000 * json.loads(self.route(origin, destination, depart))["trip"]["summary"]["length"])

    def matrix(self, origins: Sequence[Point], destinations: Sequence[Point]) -> str:
        stops = {"sources": locations(origins), "targets": locations(destinations)}
        return str(self.actor.matrix(json.dumps(stops | {"costing": "auto", "verbose": False})))

    def isochrones(self, origin: Point, minutes: Sequence[int]) -> str:
        """Return the polygons, largest first, as GeoJSON that is not yet parsed."""
        request = {"locations": locations([origin]), "contours": [{"time": each} for each in minutes]}
        return str(self.actor.isochrone(json.dumps(request | {"costing": "auto", "polygons": True})))

    def match(self, fixes: Any, times_s: Any, accuracy_m: float) -> str:
        """Return the matched shape, as JSON that is not yet parsed."""
        timed = zip(locations(fixes.tolist()), times_s.tolist(), strict=True)
        request = {
            "shape": [point | {"time": time_s} for point, time_s in timed],
            "costing": "auto",
            "shape_match": "map_snap",
            "trace_options": {"gps_accuracy": accuracy_m, "search_radius": max(4 * accuracy_m, 50)},
            "filters": {"attributes": ["shape"], "action": "include"},
        }
        try:
            return str(self.actor.trace_attributes(json.dumps(request)))
        except RuntimeError:  # it found no match
            return "{}"

    def matched_lines(self, reply: str) -> list[Any]:
        from valhalla.utils import decode_polyline

        shape = json.loads(reply).get("shape")
        return [np.array(decode_polyline(shape, order="latlng"))] if shape else []

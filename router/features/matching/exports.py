"""Matches as a row for each edge travelled, and as GPX tracks. A lone match has None for its trip."""

import datetime
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from router.core.arrays import Array, offsets
from router.core.files import PathLike
from router.engine.trip import piece_shapes
from router.features.matching.result import Match
from router.features.matching.stretches import OBSERVATION, speeds_kmh, with_observations
from router.features.matching.traces import EPOCH, Epoch
from router.graph.network import Network
from router.output.gpx import add_point, add_track, gpx_text, new_gpx
from router.output.rows import Rows
from router.output.saving import html_of, save_as
from router.route.exports import way_columns
from router.route.heights import distances_along_m
from router.tables.cells import text_of

if TYPE_CHECKING:
    import folium


def edge_frame(network: Network, matches: Mapping[Hashable, Match]) -> Any:
    seen, rows = _rows(network, matches)
    return with_observations(rows.to_gdf(), seen, _epoch(matches))


def save_matches(
    path: PathLike, network: Network, matches: Mapping[Hashable, Match], draw: Callable[[], "folium.Map"]
) -> None:
    writers = {
        ".html": lambda: html_of(draw()),
        ".gpx": lambda: _gpx(matches),
        ".geojson": lambda: _plain_rows(network, matches).as_geojson(),
        ".csv": lambda: _plain_rows(network, matches).as_csv(),
    }
    save_as(path, writers, lambda: edge_frame(network, matches))


def _epoch(matches: Mapping[Hashable, Match]) -> Epoch:
    return next((match.trace.epoch for match in matches.values() if match.trace.times_s is not None), "own")


def _rows(network: Network, matches: Mapping[Hashable, Match]) -> tuple[Array, Rows]:
    """Return all OBSERVATIONs, and their rows with the columns that do not depend on times."""
    seen = np.concatenate([np.empty(0, OBSERVATION), *(match.observations for match in matches.values())])
    trips = [trip for trip, match in matches.items() for _ in range(len(match.observations))]
    confidences = (match.stretches["confidence"][match.observations["stretch"]] for match in matches.values())
    columns = {
        **({} if list(matches) == [None] else {"trip": trips}),
        "stretch": seen["stretch"].tolist(),
        "confidence": np.concatenate([[], *confidences]).round(3).tolist(),
        **way_columns(network, seen["edge"]),
        "distance_m": ((seen["to_cm"] - seen["from_cm"]) / 100).tolist(),
        "duration_s": (seen["duration_ms"] / 1000).tolist(),
    }
    points, first = piece_shapes(network, seen)
    return seen, Rows(columns, points, np.diff(first))


def _plain_rows(network: Network, matches: Mapping[Hashable, Match]) -> Rows:
    """Return the same with the times, in cells that JSON can hold."""
    seen, rows = _rows(network, matches)
    columns = rows.columns
    epoch = _epoch(matches)
    if "trip" in columns:
        columns["trip"] = [trip if isinstance(trip, int) else text_of(trip) for trip in columns["trip"]]
    timed = {"time": seen["enter_s"], "observed_s": seen["observed_s"], "speed_kmh": speeds_kmh(seen)}
    for name, values in timed.items():
        columns[name] = [None if math.isnan(value) else round(value, 3) for value in values.tolist()]
    if epoch != "own":
        columns["time"] = [time_s and _iso(time_s, epoch) for time_s in columns["time"]]
    return rows


def _iso(time_s: float, epoch: Epoch) -> str:
    moment = EPOCH + datetime.timedelta(seconds=round(time_s, 3))
    return moment.isoformat(timespec="milliseconds") + "Z" * (epoch == "utc")


def _gpx(matches: Mapping[Hashable, Match]) -> str:
    """Return a track for each match, with a segment for each stretch."""
    gpx = new_gpx("Match")
    for trip, match in matches.items():
        name = "Match" if trip is None else text_of(trip)
        segments = add_track(
            gpx, name, " ".join(match.notes), match.network.info.profile.name, len(match.routes)
        )
        for segment, points in zip(segments, _timed_points(match), strict=True):
            for lat, lon, time in points:
                add_point(segment, "trkpt", lat, lon, time=time)
    return gpx_text(gpx)


def _timed_points(match: Match) -> Iterator[list[tuple[float, float, str]]]:
    """Yield the points of each stretch. They have times only if those are known in UTC, as GPX wants."""
    for route in match.routes:
        line = route.coordinates
        seen = route.observations
        times = [""] * len(line)
        if match.trace.epoch == "utc" and len(seen) and not math.isnan(route.observed_s):
            along = distances_along_m(line)
            ends_cm = offsets(seen["to_cm"] - seen["from_cm"])
            ends_s = np.append(seen["enter_s"], seen["enter_s"][0] + route.observed_s)
            times_s = np.interp(along / (along[-1] or 1) * ends_cm[-1], ends_cm, ends_s)
            times = [_iso(time_s, "utc") for time_s in times_s.tolist()]
        yield [(lat, lon, time) for (lat, lon), time in zip(line.tolist(), times, strict=True)]

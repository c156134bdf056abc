"""Matching one trace, or many."""

from collections.abc import Hashable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError, NoRouteError, OutsideMapError, RouterError
from router.core.progress import Progress
from router.core.threads import Pool, in_threads
from router.engine.engine import Engine
from router.features.matching.model import FIX, Model, assign_roles
from router.features.matching.paths import unwind
from router.features.matching.result import Match, Matches
from router.features.matching.traces import MAX_FIXES, Trace
from router.features.matching.transitions import new_match_workspace
from router.features.matching.viterbi import Trellis, advance
from router.graph.network import Network
from router.jit.kernels import bundle
from router.search.graph import NONE

MAX_ACCURACY_M = 200
TRIPS_PER_TASK = 16


class Matcher:
    """Matches traces to one map, from any thread."""

    def __init__(self, network: Network) -> None:
        network.require_coordinates()
        self.network = network
        model = Model.of(network.info.profile)
        self._scratch = Pool(lambda: (bundle(new_match_workspace(network, model)), Trellis.new()))

    @classmethod
    def of(cls, engine: Engine) -> "Matcher":
        """Return the engine's matcher, which keeps its scratch arrays for as long as the engine lives."""
        return _matchers.get(engine) or _matchers.setdefault(engine, cls(engine.network))

    def match(self, trace: Trace, accuracy_m: Any) -> Match:
        with Progress("Matching", len(trace.points)) as progress:
            return self._match(trace, _accuracies(accuracy_m, len(trace.points)), progress)

    def matches(self, traces: Mapping[Hashable, Trace], accuracy_m: float, threads: int) -> Matches:
        """Match each trace. One that fails gets its reason, and holds up no other."""
        accuracy = _accuracies(accuracy_m, None)
        listed = list(traces.values())

        def attempt(trace: Trace) -> Match | RouterError:
            try:
                match = self._match(trace, accuracy, None)
            except (InputError, OutsideMapError) as problem:
                return problem.with_traceback(None)
            return match if len(match._stretches) else NoRouteError(" ".join(match.notes))

        tasks = [listed[start : start + TRIPS_PER_TASK] for start in range(0, len(listed), TRIPS_PER_TASK)]
        if len(tasks) < 4 * threads:  # too few to keep every thread busy
            tasks = [[trace] for trace in listed]
        outcomes: list[Match | RouterError] = []
        with Progress("Matching", sum(len(trace.points) for trace in listed)) as progress:
            done = in_threads(lambda task: [attempt(trace) for trace in task], tasks, threads)
            for task, found in zip(tasks, done, strict=True):
                outcomes += found
                progress.advance(sum(len(trace.points) for trace in task))
        files = {trace.file for trace in listed}
        return Matches(self.network, dict(zip(traces, outcomes, strict=True)), files)

    def _match(self, trace: Trace, accuracy_m: Array, progress: Progress | None) -> Match:
        fixes, rows = _in_order(trace, accuracy_m)
        self.network.require_unchanged()
        assign_roles(fixes)
        scratch = self._scratch.take()
        work, trellis = scratch
        done = 0
        trellis.tally.fill(0)
        while (reached := advance(work, trellis, fixes)) < len(fixes):
            if progress:
                progress.advance(max(reached - done, 0))
            trellis = trellis.with_room()
            done = max(reached, done)
        stretches, parts = unwind(work, trellis, fixes)
        self._scratch.give_back(scratch)
        if progress and done:
            progress.advance(len(trace.points) - done)
        if not len(stretches) and fixes["is_off_map"].all():
            raise self._outside_map(float(fixes["lat"][0]), float(fixes["lon"][0]))
        _doubt_fixes_off_map(stretches, fixes)
        return Match(self.network, trace, fixes, rows, stretches, parts)

    def _outside_map(self, lat: float, lon: float) -> OutsideMapError:
        info = self.network.info
        south, west, north, east = self.network.bounds
        advice = self.network.coverage.describe()
        if south <= lon <= north and west <= lat <= east:
            advice = "Swapped, it would fit: the order is (lat, lon)."
        return OutsideMapError(
            f"The trace, which starts at ({lat:.5f}, {lon:.5f}), is near no street in {info.source} "
            f"that the profile {info.profile.name!r} may use. {advice}"
        )


_matchers: WeakKeyDictionary[Engine, Matcher] = WeakKeyDictionary()


def _doubt_fixes_off_map(stretches: Array, fixes: Array) -> None:
    """Lower each stretch's confidence by its share of fixes with no street near. The model skips those."""
    if fixes["is_off_map"].any():
        counts_before = offsets(fixes["is_off_map"] & (fixes["stretch"] == NONE))
        first = stretches["first_fix"]
        end = stretches["last_fix"] + 1
        stretches["confidence"] *= 1 - (counts_before[end] - counts_before[first]) / (end - first)


def _accuracies(given: Any, count: int | None) -> Array:
    """Return one accuracy for all fixes, or one for each of `count`."""
    accuracy_m = np.asarray(given)
    is_numbers = accuracy_m.dtype.kind in "fiu" and accuracy_m.shape in ((), (count,))
    if not (is_numbers and ((accuracy_m > 0) & (accuracy_m <= MAX_ACCURACY_M)).all()):
        raise InputError(f"accuracy_m must be a number above 0, up to {MAX_ACCURACY_M}, not {given!r:.60}.")
    return accuracy_m


def _in_order(trace: Trace, accuracy_m: Array) -> tuple[Array, Array]:
    """Return a FIX for each fix that has a position, piece by piece in order of time, and the row of each."""
    points = trace.points
    if trace.problem:
        raise InputError(trace.problem)
    if len(points) > MAX_FIXES:
        raise InputError(f"A trace may have {MAX_FIXES:,} fixes, not {len(points):,}. Split it into trips.")
    rows = np.flatnonzero((np.abs(points) <= (90, 180)).all(axis=1))
    if len(rows) < 2:
        raise InputError(
            f"A trace needs at least two fixes with a latitude and a longitude in degrees, not {len(rows)}."
        )
    if not trace.breaks:
        return _piece_in_order(trace, rows, accuracy_m)
    # Each piece is sorted by itself, since two tracks of a file may have been recorded at the same time.
    rows_of = np.split(rows, rows.searchsorted(trace.breaks))
    pieces = [_piece_in_order(trace, own, accuracy_m) for own in rows_of if len(own)]
    pieces.sort(key=lambda piece: np.nan_to_num(piece[0]["time_s"][0], nan=np.inf))
    for number, (fixes, _) in enumerate(pieces):
        fixes["piece"] = number
    all_fixes, all_rows = zip(*pieces, strict=True)
    return np.concatenate(all_fixes, dtype=FIX), np.concatenate(all_rows)


def _piece_in_order(trace: Trace, rows: Array, accuracy_m: Array) -> tuple[Array, Array]:
    times_s = None if trace.times_s is None else trace.times_s[rows]
    if times_s is not None and not (times_s[1:] > times_s[:-1]).all():
        rows, times_s = _sorted_by_time(trace.points, rows, times_s)
    fixes = np.zeros(len(rows), FIX)
    fixes["lat"], fixes["lon"] = trace.points[rows].T
    fixes["time_s"] = np.nan if times_s is None else times_s
    fixes["accuracy_m"] = accuracy_m[rows] if accuracy_m.ndim else accuracy_m
    return fixes, rows


def _sorted_by_time(points: Array, rows: Array, times_s: Array) -> tuple[Array, Array | None]:
    """Return the rows in order of time, and their mended times; or no times if they tell nothing.

    A fix with no time gets one from its neighbours. Fixes that have the same time but differ in position are
    spread evenly over the interval up to the next time.
    """
    known = np.flatnonzero(np.isfinite(times_s))
    if len(known) < 2 or np.ptp(times_s[known]) == 0:
        return rows, None
    times_s = np.interp(np.arange(len(rows)), known, times_s[known])
    order = np.argsort(times_s, kind="stable")
    rows = rows[order]
    times_s = times_s[order]

    has_new_time = np.append(True, np.diff(times_s) > 0)
    has_moved = np.append(True, np.diff(points[rows], axis=0).any(axis=1))
    # Number the fixes, with one number for exact repeats, and interpolate between those with a new time.
    numbers = np.cumsum(has_new_time | has_moved)
    anchors = numbers[has_new_time]
    anchors_s = times_s[has_new_time]
    # The fixes after the last new time have no next time, so they follow at the mean interval.
    mean_interval_s = (anchors_s[-1] - anchors_s[0]) / (anchors[-1] - anchors[0])
    last_s = anchors_s[-1] + (numbers[-1] - anchors[-1]) * mean_interval_s
    last_anchor = numbers[-1] + 1e-9  # `interp` needs anchors that rise strictly
    return rows, np.interp(numbers, np.append(anchors, last_anchor), np.append(anchors_s, last_s))

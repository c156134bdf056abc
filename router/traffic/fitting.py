"""Fitting the times of edges and hours to those of trips, by a robust regression with partial pooling.

A directed edge, with the turn at its end, takes `light * pace * (1 + strength * weeks[kind, hour])`, where
`light` is the map's own time in light traffic. That time includes the junction's delay and is scaled as a
whole, so no delay is counted twice.

The pace, the strength and the week each start from what the map has, and change by a sum of *effects*: one
for each group that the edge or the hour is in, from the whole map down to one street. Each effect has a
normal prior with some *spread*, so a small group with few trips stays close to the larger groups that it is
in.

The data are *spans*: whole trips, or parts of traces of about a minute.

No one's trips may be read from the map. So a group gets an effect only if several *journeys* use it, where
all the trips between the same two places are one journey. And a journey does not count toward the streets
near its own ends, or someone who drives from home to many places would still show where they live.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from router.core.arrays import Array
from router.core.progress import Progress
from router.graph.network import Network
from router.graph.sections import (
    FULL_LEVEL,
    HOURS,
    KINDS,
    LEVELS,
    MAX_DELAY,
    Traffic,
    kind_of,
    patterns_of,
    strength_of,
)
from router.graph.streets import FERRY, directed_edge, edge_of, is_against
from router.traffic.calendar import middles_km

MIN_JOURNEYS = 5  # that a group needs to get an effect
SMALL_GROUPINGS = ("block", "way", "edge")  # those that could show where a trip ends
ROUNDS = 90  # iterations of the optimiser, in each of its two stages
PACES = (0.25, 8)  # the least and the greatest pace
MAX_STRENGTH = (LEVELS - 1) / FULL_LEVEL
# An hour's effects scale only the part of its delay that lies above the quietest hour's, plus this margin. So
# quiet hours stay quiet, and slowness that lasts all week goes into the pace instead.
MIN_DELAY = 0.04
# The logarithm of a trip's time varies about its expected value with the variance TRIP_SPREAD² * (1 + SHORT_S
# / seconds), so short trips vary more. The errors follow Student's t distribution with FREEDOM degrees of
# freedom, so outliers count for little.
TRIP_SPREAD = 0.17
SHORT_S = 200
FREEDOM = 4
SPAN_VARIANCE_S = 25  # The variance of a span's time, for each second that it is expected to take.
MAX_RATIO = 5  # A span counts as at most this many times slower than the rest of its trip.

# The spreads of the effects, by grouping: on the logarithm of the pace, on the strength, and on the logarithm
# of the delay.
PACE = {"map": 0.3, "town": 0.08, "class": 0.12, "district": 0.05, "block": 0.08, "way": 0.15, "edge": 0.25}
STRENGTH = {"district": 0.25, "block": 0.4, "way": 0.6}
DELAY = {"week": 0.3, "kind": 0.2, "day": 0.07, "kind_hour": 0.08, "hours": 0.09, "hour": 0.07, "own": 0.06}
REGION_STRENGTH = 0.15
REGION_KM = 16.0
DISTRICT_KM = 2.0
BLOCK_KM = 0.5


class Fitted(NamedTuple):
    paces: Array  # for each directed edge
    traffic: Traffic


class Sample(NamedTuple):
    """The spans that are learnt from, with a row for each."""

    light_s: Any  # a sparse matrix of each span's time in light traffic on each directed edge
    near_ends_s: Any  # the same, for only the edges near the ends of the span's trip
    trips: Array  # the trip of each span, numbered from 0
    journeys: Array  # the journey of each span
    hours: Array  # the hour of the week at each span's middle
    observed_s: Array

    def take(self, rows: Array) -> "Sample":
        trips = np.unique(self.trips[rows], return_inverse=True)[1]
        return Sample(
            self.light_s[rows],
            self.near_ends_s[rows],
            trips,
            self.journeys[rows],
            self.hours[rows],
            self.observed_s[rows],
        )

    def expected_s(self, fitted: Fitted) -> Array:
        """Return the time of each span along its own streets."""
        parts = self.light_s.tocoo()
        slowing = fitted.paces[parts.col] * fitted.traffic.slowing(edge_of(parts.col), self.hours[parts.row])
        return np.bincount(parts.row, parts.data * slowing, len(self.trips))


def fit(network: Network, prior: Traffic, sample: Sample) -> Fitted:
    """Return the paces and the traffic that best explain the sample, starting from the `prior` traffic."""
    used = np.unique(sample.light_s.indices)
    by_trip = _ones(sample.trips, np.arange(len(sample.trips)), (sample.trips.max() + 1, len(sample.trips)))
    groups = dict(_edge_groups(network, prior))
    both_ways = groups | {"way": groups["way"] // 2}
    edges = _by_journey(sample) @ sample.light_s
    near_ends = _by_journey(sample) @ sample.near_ends_s

    def effects_on_edges(keys: dict[str, Array], spreads: dict[str, float]) -> list[Any]:
        return [
            _effects(keys[name], spread, edges, near_ends if name in SMALL_GROUPINGS else None)
            for name, spread in spreads.items()
        ]

    paces = sparse.hstack(effects_on_edges(groups, PACE), format="csr")
    regions = _effects(groups["region"], REGION_STRENGTH, edges)
    strengths = sparse.hstack([regions, *effects_on_edges(both_ways, STRENGTH)], format="csr")
    model = _Model(prior, sample, used, paces[used], strengths[used], by_trip)
    # Fit in two stages: first with the local strengths held fixed, then with the week held fixed. If both
    # were free, the optimiser would inflate the delays, so that smaller effects on the strength, which the
    # prior penalises less, would do the same work.
    effects, is_week, is_local = np.zeros((3, model.size))
    model.split(is_week)[2][:] = 1
    model.split(is_local)[1][regions.shape[1] :] = 1
    with Progress("Fitting", 2 * ROUNDS) as progress:
        for is_fixed in (is_local, is_week):
            options: Any = {"maxiter": ROUNDS}
            effects = optimize.minimize(
                model.loss,
                effects,
                (1 - is_fixed,),
                jac=True,
                method="L-BFGS-B",
                options=options,
                callback=lambda _: progress.advance(),
            ).x
    of_paces, of_strengths, of_delays = model.split(effects)
    is_road = network.streets.edges["flags"] & FERRY == 0
    strength = (strength_of(prior.patterns) + (strengths @ of_strengths)[::2]) * is_road
    pace = np.where(is_road.repeat(2), np.exp(paces @ of_paces).clip(*PACES), 1)
    weeks = model.weeks(of_delays).clip(max=MAX_DELAY)
    return Fitted(pace, Traffic(patterns_of(kind_of(prior.patterns), strength), weeks))


def _ones(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    """Return a sparse matrix that has a 1 at each of these places."""
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


def _edge_groups(network: Network, prior: Traffic) -> Iterator[tuple[str, Array]]:
    """Yield each way of grouping the directed edges, as a key for each."""
    streets = network.streets
    middles = middles_km(network)
    directed = np.arange(2 * len(streets.edges))
    ways = streets.edges["way"].astype(np.int64).repeat(2)

    def cells(size_km: float) -> Array:
        rows, columns = np.floor(middles / size_km).astype(np.int64).T
        keys: Array = ((rows << 32) + columns).repeat(2)
        return keys

    yield "map", np.zeros_like(directed)
    yield "class", streets.ways["road_class"][ways]
    yield "town", np.rint(3 * strength_of(prior.patterns)).repeat(2)
    yield "region", cells(REGION_KM)
    yield "district", cells(DISTRICT_KM)
    yield "block", cells(BLOCK_KM) * len(KINDS) + kind_of(prior.patterns).repeat(2)
    yield "way", directed_edge(ways, is_against(directed))
    yield "edge", directed


def _by_journey(sample: Sample) -> Any:
    """Return the matrix that adds up the spans of each journey."""
    count = len(sample.journeys)
    return _ones(sample.journeys, np.arange(count), (sample.journeys.max() + 1, count))


def _effects(keys: Array, spread: float, uses: Any, ends: Any = None) -> Any:
    """Return the matrix that turns a grouping's effects, in units of its spread, into each item's effect.

    An item is a directed edge or an hour, and its key names its group. `uses` is a sparse matrix with a row
    for each journey, which is above zero at the items that it uses. `ends` is the same for the items near its
    ends, and the journey does not count toward the groups of those.
    """
    distinct, group = np.unique(keys, return_inverse=True)
    members = _ones(np.arange(len(keys)), group, (len(keys), len(distinct)))
    counts = ((uses @ members) > 0).sum(axis=0)
    if ends is not None:
        counts -= ((ends @ members) > 0).sum(axis=0)
    is_all = len(distinct) == 1  # a group that holds everything shows no place and no hour
    return spread * members[:, np.flatnonzero((counts >= MIN_JOURNEYS) | is_all)]


def _hour_groups() -> list[tuple[Array, float]]:
    """Return the ways of grouping the cells of `weeks`, each with its spread."""
    kind, hour = np.divmod(np.arange(len(KINDS) * HOURS), HOURS)
    day, of_day = np.divmod(hour, 24)
    of_kind_of_day = of_day + 24 * (day >= 5)
    keys = {"week": 0 * kind, "kind": kind, "day": day, "kind_hour": kind * HOURS + of_kind_of_day // 2}
    keys |= {"hour": of_kind_of_day, "own": hour}
    # Overlapping groups of three hours make neighbouring hours alike.
    runs = [((of_day + shift) % 24 // 3 + 8 * (day >= 5), DELAY["hours"]) for shift in range(3)]
    return [(key, DELAY[name]) for name, key in keys.items()] + runs


class _Model:
    """The loss of some effects, and its gradient, over the directed edges that are used."""

    def __init__(
        self, prior: Traffic, sample: Sample, used: Array, paces: Any, strengths: Any, by_trip: Any
    ) -> None:
        patterns = prior.patterns[edge_of(used)]
        count = len(sample.trips)
        self._trips = sample.trips
        self._paces = paces
        self._strengths = strengths
        self._prior_strengths = strength_of(patterns)
        self._prior_weeks = prior.weeks
        self._floor = prior.weeks.min(axis=1, keepdims=True) - MIN_DELAY
        # Both matrices have a row for each kind of road in each span. `_light` holds its time on each edge,
        # and `_when` the weights of the two hours of the week that it lies between.
        parts = sample.light_s[:, used].tocoo()
        rows = np.arange(len(KINDS) * count)
        kinds = kind_of(patterns).astype(np.int64)
        self._light = sparse.csr_array(
            (parts.data, (kinds[parts.col] * count + parts.row, parts.col)), (len(rows), len(used))
        )
        before, share = np.divmod(np.tile(sample.hours, len(KINDS)) - 0.5, 1)
        cells = [rows // count * HOURS + (before.astype(np.int64) + step) % HOURS for step in (0, 1)]
        self._when = sparse.csr_array(
            (np.append(1 - share, share), (np.tile(rows, 2), np.concatenate(cells))),
            (len(rows), prior.weeks.size),
        )
        hours = sparse.hstack([_by_journey(sample)] * len(KINDS), format="csr") @ self._when
        self._delays = sparse.hstack(
            [_effects(keys, spread, hours) for keys, spread in _hour_groups()], format="csr"
        )
        self._trips_s = np.bincount(sample.trips, sample.observed_s)
        light_s = sample.light_s.sum(axis=1)
        even_s = light_s * (self._trips_s / (by_trip @ light_s))[sample.trips]
        self._counts = sample.observed_s.clip(0, MAX_RATIO * even_s) / SPAN_VARIANCE_S
        self._variances = TRIP_SPREAD**2 * (1 + SHORT_S / (by_trip @ light_s))
        self._cuts = np.cumsum([paces.shape[1], strengths.shape[1]])
        self.size = int(self._cuts[-1] + self._delays.shape[1])

    def split(self, effects: Array) -> list[Array]:
        """Return views of the effects on the paces, on the strengths, and on the delays."""
        return np.split(effects, self._cuts)

    def _scaled(self, effects: Array) -> Array:
        """Return each hour's delay above the floor, given the effects on the delays."""
        weeks: Array = (self._prior_weeks - self._floor).ravel() * np.exp(self._delays @ effects)
        return weeks

    def weeks(self, effects: Array) -> Array:
        weeks: Array = (self._scaled(effects).reshape(-1, HOURS) + self._floor).clip(0)
        return weeks

    def loss(self, effects: Array, is_free: Array) -> tuple[float, Array]:
        """Return the negative log posterior, and its gradient by the effects that are free."""
        of_paces, of_strengths, of_delays = self.split(effects)
        pace = np.exp(self._paces @ of_paces)
        weeks = self.weeks(of_delays).ravel()
        unclipped = self._prior_strengths + self._strengths @ of_strengths
        strength = unclipped.clip(0, MAX_STRENGTH)
        delay = self._when @ weeks
        free_s = self._light @ pace
        slowed_s = self._light @ (pace * strength)
        loss, slope = self._misfit((free_s + delay * slowed_s).reshape(len(KINDS), -1).sum(axis=0))
        slope = np.tile(slope, len(KINDS))
        by_free = slope @ self._light
        by_slowed = (slope * delay) @ self._light
        gradients = (
            (pace * (by_free + strength * by_slowed)) @ self._paces,
            (pace * by_slowed * (strength == unclipped)) @ self._strengths,
            ((slope * slowed_s) @ self._when * self._scaled(of_delays) * (weeks > 0)) @ self._delays,
        )
        return loss + float(np.square(effects).sum()) / 2, (np.concatenate(gradients) + effects) * is_free

    def _misfit(self, expected_s: Array) -> tuple[float, Array]:
        """Return how badly these times of the spans fit the observed ones, and the derivative for each.

        The first term compares whole trips' durations. The second compares only how each trip's time is
        shared among its spans, so that one slow driver does not count once for every span.
        """
        trips = self._trips
        counts = self._counts
        totals_s = np.bincount(trips, expected_s)
        errors = np.log(totals_s / self._trips_s)
        scales = FREEDOM * self._variances
        loss = (FREEDOM + 1) / 2 * np.log1p(errors**2 / scales).sum()
        slope = ((FREEDOM + 1) * errors / (scales + errors**2) / totals_s)[trips]
        loss -= (counts * np.log(expected_s / totals_s[trips])).sum()
        slope += (np.bincount(trips, counts) / totals_s)[trips] - counts / expected_s
        return float(loss), slope

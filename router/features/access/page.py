"""The page of an access or of its change: origins as dots in bands of colour, and lists of the worst off.

Amounts come in the reader's unit, such as minutes. inf is no route, and NaN an origin that was not placed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.features.stop_list import StopList
from router.output.page import MAX_DOTS, Page, check_room, cut_list, list_page, packed_points, stop_points

MAX_MARKED_DESTINATIONS = 2000  # more than this would hide the origins
MAX_NAMED_DESTINATIONS = 3  # in the heading
MAX_BANDS_PAST_LIMIT = 6
MAX_BANDS_OF_CHANGE = 4  # of losses, and of gains
MIN_BAND_SHARE = 0.03  # of the greatest change; no band ends sooner
# Bands past the limit end at these multiples of it. Bands of change end at these round amounts.
LIMIT_MULTIPLES = np.outer(2.0 ** np.arange(16), (1.5, 2)).ravel()
ROUND_AMOUNTS = np.outer(10.0 ** np.arange(7), (1, 2, 5)).ravel()


def share_text(share: float) -> str:
    """Return a percentage, which is never rounded to 0% or 100% unless it is exactly that."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def amount_text(amount: float, unit: str) -> str:
    return f"{amount:,.{_decimals(unit)}f} {unit}"


def weight_text(weight: float) -> str:
    """Return a count of origins or of people. Only a small one shows its fraction."""
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"


def _decimals(unit: str) -> int:
    return 0 if unit == "m" else 1


class Band(NamedTuple):
    """A row of the key. `colour` names one in palette.js, or a scale there, of which `share` picks one."""

    name: str
    colour: str
    share: float = 0
    is_change: bool = False


@dataclass(frozen=True)
class AccessPage:
    """What both pages show. Each array has an entry for each origin.

    Attributes:
        amounts: How far its nearest destination is, in the `unit`.
        weights: How much it counts, or None if all count alike. `weighed_by` is their name.
        sought: What the destinations are, if they are the map's own places.
    """

    origins: StopList
    destinations: StopList
    nearest: Array
    amounts: Array
    within: Array
    weights: Array | None
    weighed_by: str
    limit: float
    unit: str
    toward: bool
    sought: str
    summary: str
    notes: Sequence[str]

    def of_access(self, title: str) -> Page:
        amounts = self.amounts
        longest = amounts[np.isfinite(amounts)].max(initial=0)
        past_limit = _spread(self.limit * LIMIT_MULTIPLES, 0, longest, MAX_BANDS_PAST_LIMIT - 1)
        edges = [self.limit / 2, self.limit, *past_limit, max(longest, self.limit)]
        names = self._band_names(edges)
        bands = [Band(names[0], "blue", 0.7), Band(names[1], "blue", 0.1)]
        bands += _along_scale(names[2:], "heat")
        bands.append(Band("No route", "ink"))
        band_of = np.searchsorted(edges, amounts)  # inf lies past the last edge, in the band of no route
        lists = [
            self._streets("Worst-served streets", amounts, amounts > self.limit, "over the limit"),
            self._cut_off("No route", np.isinf(amounts)),
        ]
        return self._page(title, bands, band_of, lists, {})

    def of_change(self, before: Array, change: Array) -> Page:
        """`change` is 0 where it is too small to count."""
        is_loss = np.isfinite(change) & (change > 0)
        is_gain = np.isfinite(change) & (change < 0)
        bands = [Band("No change", "faint")]
        band_of = np.zeros(len(change), int)
        sentences = []
        sides = ((is_loss, "Losses", "more", "heat"), (is_gain, "Gains", "less", "blue"))
        for is_counted, noun, word, scale in sides:
            if not is_counted.any():
                continue
            sizes = np.abs(change[is_counted])
            greatest = sizes.max()
            edges = [
                *_spread(ROUND_AMOUNTS, MIN_BAND_SHARE * greatest, greatest, MAX_BANDS_OF_CHANGE - 1),
                greatest,
            ]
            names = [f"{name} {word}" for name in self._band_names(edges)]
            band_of[is_counted] = len(bands) + np.searchsorted(edges, sizes)
            bands += _along_scale(names, scale, is_change=True)
            if (weights := self._counted[is_counted]).any():
                mean = float(np.average(sizes, weights=weights))
                sentences.append(f"{noun}: {self._text(mean)} on average, {self._text(greatest)} at most.")
        band_of[change == -np.inf] = len(bands)
        bands.append(Band("A route at last", "start", is_change=True))
        band_of[change == np.inf] = len(bands)
        bands.append(Band("No route any more", "ink", is_change=True))
        lists = [
            self._streets("Greatest losses", np.where(is_loss, change, np.nan), is_loss, "worse off", "+"),
            self._cut_off("No route any more", change == np.inf),
            self._streets("Greatest gains", np.where(is_gain, -change, np.nan), is_gain, "better off", "−"),
            self._cut_off("No route before or after", np.isinf(self.amounts) & np.isinf(before)),
        ]
        more = {
            "before": _listed(before[self._shown], self.unit),
            "summary": " ".join([*sentences, self.summary]),
        }
        return self._page("Change in access", bands, band_of, lists, more)

    @cached_property
    def _shown(self) -> Array:
        """The origins that get a dot. Sorted by edge, they lie near one another and pack smaller."""
        check_room(len(self.amounts), MAX_DOTS, "points")
        placed = np.flatnonzero(~np.isnan(self.amounts))
        shown: Array = placed[np.argsort(self.origins.stops.records["edge"][placed], kind="stable")]
        return shown

    @cached_property
    def _counted(self) -> Array:
        """How much each origin counts."""
        return np.ones(len(self.amounts)) if self.weights is None else self.weights

    @cached_property
    def _names(self) -> list[str]:
        """The name of each dot."""
        titles = self.origins.titles()
        return [titles[origin] for origin in self._shown.tolist()]

    @cached_property
    def _street_names(self) -> list[str]:
        """The street of each dot: that of its address, or else the one that it is on."""
        stops = self.origins.stops
        stops.network.require_unchanged()
        streets = stops.network.streets
        ways = streets.ways[streets.edges["way"][stops.records["edge"][self._shown]]]
        text = cache(streets.texts.__getitem__)
        places = (stops.places[origin] for origin in self._shown.tolist())
        return [
            (place and place.street) or text(name) or text(ref) or f"Way {way_id}"
            for place, (name, ref, way_id) in zip(places, ways[["name", "ref", "id"]].tolist(), strict=True)
        ]

    def _text(self, amount: float) -> str:
        return amount_text(amount, self.unit)

    def _band_names(self, edges: Sequence[float]) -> list[str]:
        """Return a name for the band that ends at each edge. The last edge is a measured amount."""
        ends = [f"{edge:,g}" for edge in (*edges[:-1], round(edges[-1], _decimals(self.unit)))]
        return [
            f"Up to {ends[0]} {self.unit}",
            *(f"{low} to {high} {self.unit}" for low, high in pairwise(ends)),
        ]

    def _streets(self, heading: str, amounts: Array, is_counted: Array, counted: str, sign: str = "") -> Any:
        """Return a list of the streets by their greatest amount. A row leads to the origin that has it.

        With weights, the streets with the most people counted come first, and not the remotest hut.
        """
        amounts = amounts[self._shown]
        weights = self._counted[self._shown]
        dots = np.flatnonzero(np.isfinite(amounts) & (weights > 0))
        dots_by_street: dict[str, list[int]] = {}
        for dot in dots[np.argsort(-amounts[dots], kind="stable")].tolist():
            dots_by_street.setdefault(self._street_names[dot], []).append(dot)

        counted_weights = weights * is_counted[self._shown]
        counts = {street: float(counted_weights[own].sum()) for street, own in dots_by_street.items()}
        streets = list(counts) if self.weights is None else sorted(counts, key=lambda street: -counts[street])

        def row(street: str) -> dict[str, Any]:
            own = dots_by_street[street]
            count = counts[street]
            if self.weights is None:
                totals = f"{weight_text(count)} origin{'s' * (count > 1)} {counted}"
            else:
                totals = f"{self.weighed_by} {counted}: {weight_text(count)}"
            return {
                "name": street,
                "value": sign + self._text(amounts[own[0]]),
                "totals": totals if count else "",
                "dot": own[0],
            }

        return cut_list(heading, streets, row)

    def _cut_off(self, heading: str, is_listed: Array) -> Any:
        def row(dot: int) -> dict[str, Any]:
            street = self._street_names[dot]
            return {
                "name": self._names[dot],
                "title": "" if street in self._names[dot] else street,
                "dot": dot,
            }

        return cut_list(heading, np.flatnonzero(is_listed[self._shown]).tolist(), row)

    def _destination_words(self) -> str:
        """Return words such as "the nearest of 12 destinations in schools.csv"."""
        count = len(self.destinations.stops)
        if count <= MAX_NAMED_DESTINATIONS:
            return ("the nearest of " if count > 1 else "") + " and ".join(self.destinations.titles())
        if self.sought:
            return f"the nearest of {count:,} places with {self.sought}"
        file = self.destinations.given.file
        return f"the nearest of {count:,} destinations" + (f" in {Path(file).name}" if file else "")

    def _page(
        self, title: str, bands: list[Band], band_of: Array, lists: list[Any], more: dict[str, Any]
    ) -> Page:
        shown = self._shown
        counts = np.bincount(band_of[shown], self._counted[shown], len(bands)).tolist()
        has_dots = np.isin(range(len(bands)), band_of[shown]).tolist()
        key = [
            {
                "name": band.name,
                "value": f"{weight_text(count)} · {share_text(count / sum(counts))}" if is_used else "",
                "colour": band.colour,
                "share": band.share,
                "isChange": band.is_change,
            }
            for band, count, is_used in zip(bands, counts, has_dots, strict=True)
        ]
        titles = {"origin": self.origins.titles(), "destination": self.destinations.titles()}
        failures = cut_list(
            "Left out",
            self.origins.problems + self.destinations.problems,
            lambda problem: {"name": titles[problem.role][problem.position], "problem": str(problem.error)},
        )
        network = self.origins.stops.network
        points = self.origins.points()[shown]
        around = stop_points(points, network)
        sites = self.destinations.points()
        marked = np.flatnonzero(~np.isnan(sites[:, 0]))
        site_count = len(marked)
        if site_count > MAX_MARKED_DESTINATIONS:
            marked = marked[:0]
        # The page gets the names only of destinations that are marked or are some origin's nearest.
        named, renumbered = np.unique(np.append(self.nearest[shown], marked), return_inverse=True)
        data = {
            "title": title,
            "way": f"{'From' if self.toward else 'To'} {self._destination_words()}",
            "summary": self.summary,
            "notes": list(self.notes),
            "bands": key,
            "lists": [each for each in (*lists, failures) if each["total"]],
            "preposition": "from" if self.toward else "to",
            "unit": self.unit,
            "limit": f"{self.limit:,g} {self.unit}",
            "names": self._names,
            "amounts": _listed(self.amounts[shown], self.unit),
            "within": self.within[shown].round(2).tolist(),
            "weights": None if self.weights is None else self.weights[shown].round(2).tolist(),
            "weighedBy": self.weighed_by,
            "nearest": renumbered[: len(shown)].tolist(),
            "siteCount": site_count,
            "siteNames": [titles["destination"][site] for site in named.tolist()],
            "sites": packed_points(sites[marked], renumbered[len(shown) :], around[0, 1]),
            "dots": packed_points(points, band_of[shown], around[0, 1]),
        } | more
        plain = data | {"bands": [row for row in key if row["value"]]}
        return list_page(f"Access: {title}", "access.js", "showAccess", data, around, network, plain)


def _spread(ladder: Array, low: float, high: float, count: int) -> list[float]:
    """Return at most `count` rungs of a rising ladder, evenly spread over those between two amounts."""
    rungs = ladder[(ladder > low) & (1.1 * ladder < high)]  # a rung just under the top would leave a sliver
    chosen = np.linspace(0, len(rungs) - 1, min(count, len(rungs))).round().astype(int)
    return list(rungs[chosen])


def _along_scale(names: list[str], scale: str, is_change: bool = False) -> list[Band]:
    shares = np.linspace(0.15, 1, max(len(names), 3)).tolist()
    return [Band(name, scale, share, is_change) for name, share in zip(names, shares, strict=False)]


def _listed(amounts: Array, unit: str) -> list[float | None]:
    """Return amounts for the script, with None for no route."""
    return np.where(np.isfinite(amounts), amounts.round(_decimals(unit)), np.array(None)).tolist()  # type: ignore[no-any-return]

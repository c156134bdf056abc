"""The matches of many trips."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import RouterError
from router.core.files import PathLike
from router.core.units import in_units
from router.features.matching.result import Match
from router.features.matching.stretches import OBSERVATION
from router.graph.network import Network

if TYPE_CHECKING:
    import folium


class Matches(Mapping[Any, Match | RouterError]):
    """For each trip, by its name in the table, its `Match` or the error that says why it has none.

    Attributes:
        found, problems: The matches alone, and the errors alone.
    """

    def __init__(self, network: Network, outcomes: dict[Hashable, Match | RouterError]) -> None:
        self._network = network
        self._outcomes = outcomes
        self.found = {trip: each for trip, each in outcomes.items() if isinstance(each, Match)}
        self.problems = {trip: each for trip, each in outcomes.items() if isinstance(each, RouterError)}

    def __getitem__(self, trip: Hashable) -> Match | RouterError:
        return self._outcomes[trip]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._outcomes)

    def __len__(self) -> int:
        return len(self._outcomes)

    @cached_property
    def observations(self) -> Array:
        """All matches' OBSERVATIONs, end to end. `trip` is the position of each one's trip among the keys."""
        none = np.empty(0, OBSERVATION)
        each = [match.observations if isinstance(match, Match) else none for match in self.values()]
        seen: Array = np.concatenate([none, *each], dtype=OBSERVATION)
        seen["trip"] = np.repeat(np.arange(len(each)), [len(own) for own in each])
        return seen

    @property
    def notes(self) -> list[str]:
        """How many trips failed or are broken. Each match has notes of its own too."""
        counts = {
            "could not be matched": len(self.problems),
            "are matched in several stretches": sum(len(each.stretches) > 1 for each in self.found.values()),
        }
        told = [f"{count:,} of {len(self):,} trips {what}." for what, count in counts.items() if count]
        return [*self._network.notes, *told]

    def to_gdf(self) -> Any:
        """Return the rows of every match's `to_gdf`, with their `trip`."""
        from router.features.matching.exports import edge_frame

        return edge_frame(self._network, self.found)

    def map(self, *, tiles: Any = None, units: str | None = None) -> "folium.Map":
        """Return a map of the matches and their fixes, whose panel also lists the trips that failed."""
        from router.features.matching.page import match_map

        with in_units(units):
            return match_map(self._network, self.found, self.problems, tiles)

    def save(self, path: PathLike, *, tiles: Any = None, units: str | None = None) -> None:
        """Write a .html map, .gpx tracks, or a row for each edge as .geojson, .gpkg or .csv."""
        from router.features.matching.exports import save_matches

        save_matches(path, self._network, self.found, lambda: self.map(tiles=tiles, units=units))

    def __repr__(self) -> str:
        return f"<Matches: {len(self.found):,} found, {len(self.problems):,} failed>"

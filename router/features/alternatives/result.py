"""Different routes between the same two stops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from shapely.geometry import shape

from router.core.notes import Note
from router.core.units import format_duration
from router.graph.profile import DRIVING
from router.output.backdrop import backdrop
from router.output.page import PAGE_ASSETS, Page, stop_points
from router.output.result import ListResult
from router.output.table import Table, columns_of, listed_shapes
from router.output.writers import TRAVELLED_ENDINGS, write_text
from router.route.notes import road_name
from router.route.result import Route, route_data, step_data, tracks_gpx


class Alternatives(ListResult[Route]):
    """The best route, then the others by rising cost. Where no other is worth taking, the best is alone.

    It is a sequence of `Route`s. As a table it has a row for each.
    """

    _endings = TRAVELLED_ENDINGS

    @property
    def notes(self) -> list[Note]:
        """The notes that hold for every route."""
        return [note for note in self[0].notes if all(note in route.notes for route in self)]

    @property
    def via(self) -> list[str]:
        """For each route, the road that best tells it from the others; empty if none has a name.

        Where an earlier route has the same one, a second road is added.
        """
        roads = [self._lengths_by_road(route) for route in self]
        names: list[str] = []
        for own in roads:
            others = [other for other in roads if other is not own]
            # How much further this route follows each of its roads than any other route does.
            lead = {
                name: length - max((other.get(name, 0) for other in others), default=0)
                for name, length in own.items()
            }
            first, *further = sorted(lead, key=lead.__getitem__, reverse=True) or [""]
            wordings = (first, *(f"{first} and {name}" for name in further))
            names.append(next((each for each in wordings if each not in names), first))
        return names

    def _lengths_by_road(self, route: Route) -> dict[str, int]:
        lengths_cm: dict[str, int] = {}
        for directed, from_cm, to_cm in route._trip.pieces[["edge", "from_cm", "to_cm"]].tolist():
            if name := road_name(route._trip, directed, ""):
                lengths_cm[name] = lengths_cm.get(name, 0) + to_cm - from_cm
        return lengths_cm

    def as_dict(self) -> dict[str, Any]:
        """Return the routes as plain data, as `--json` prints them."""
        return {"routes": [route.as_dict() for route in self], "via": self.via}

    def _reworded(self) -> Self:
        return type(self)([route._reworded() for route in self])

    def _table(self) -> Table:
        features = [route.__geo_interface__ for route in self]
        columns = columns_of([feature["properties"] for feature in features])
        columns |= {"rank": np.arange(1, len(self) + 1), "via": self.via}
        return Table(columns, listed_shapes([shape(feature["geometry"]) for feature in features]))

    def _page(self) -> Page:
        best = self[0]
        network = best._trip.network
        # The backdrop follows one line. With every second route reversed, they join into one with no jump.
        line = np.vstack([route.coordinates[:: -1 if index % 2 else 1] for index, route in enumerate(self)])
        data = {
            "routes": [
                route_data(route) | {"via": via, "steps": step_data(route)}
                for route, via in zip(self, self.via, strict=True)
            ],
            "note": why_first(self),
            "streets": backdrop(network, line, stop_points(best.stops, network)),
        }
        assets = (*PAGE_ASSETS, "legend.css", "alternatives.js")
        return Page(f"Routes from {best.title}", best.units, "showAlternatives", data, assets)

    def _write(self, path: Path, tiles: Any) -> None:
        if path.suffix.lower() == ".gpx":
            tracks = [(f"{rank}. {route.title}", route) for rank, route in enumerate(self, 1)]
            write_text(tracks_gpx(self[0].title, tracks, self[0].stops), path)
        else:
            super()._write(path, tiles)

    def __repr__(self) -> str:
        times = ", ".join(format_duration(route.duration_s) for route in self)
        return f"<Alternatives {self[0].title}: {times}>"


def why_first(routes: Sequence[Route]) -> str:
    """Say why the best route is not the quickest, if the times that are shown would make one wonder."""
    best = routes[0]
    quickest_s = min(route.duration_s for route in routes)
    if format_duration(best.duration_s) == format_duration(quickest_s):
        return ""
    info = best._trip.network.info
    if best._trip.network.weighting:
        return "The first route is not the quickest, because of the scenario's factors and penalties."
    if info.metric == "duration":
        return "The first route is not the quickest, because it keeps off roads that are meant for others."
    if info.metric != "time":
        return f"The first route is not the quickest, because routes are chosen by {info.metric}."
    likes = (
        "main roads and simple turns" if info.profile.mode == DRIVING else "quieter streets and easier ways"
    )
    return f"The first route is not the quickest, because it prefers {likes}."

"""Different routes between the same two stops."""

from typing import TYPE_CHECKING, Any

from router.core.units import format_duration, in_units
from router.output.mapped_list import MappedList
from router.route.result import Route
from router.route.timed_notes import road_name

if TYPE_CHECKING:
    import folium


class Alternatives(MappedList[Route]):
    """The best route, then the others by rising cost. Where no other is worth taking, the best is alone.

    It is a sequence of `Route`s. `save(path)` writes them all as one page or as GeoJSON.
    """

    @property
    def notes(self) -> list[str]:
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

    def map(self, *, tiles: Any = None, units: str | None = None) -> "folium.Map":
        """Return one Folium map of them all.

        Args:
            tiles: A background, as for `Route.map`. Without one, the page needs no network.
            units: "metric" or "imperial"; by default, those of the country.
        """
        from router.features.alternatives.page import alternatives_map

        with in_units(units):
            return alternatives_map([route._reworded() for route in self], self.via, tiles)

    def _features(self) -> list[dict[str, Any]]:
        features = [route.__geo_interface__ for route in self]
        for rank, (feature, via) in enumerate(zip(features, self.via, strict=True), 1):
            feature["properties"] |= {"rank": rank, "via": via}
        return features

    def __repr__(self) -> str:
        times = ", ".join(format_duration(route.duration_s) for route in self)
        return f"<Alternatives {self[0].title}: {times}>"

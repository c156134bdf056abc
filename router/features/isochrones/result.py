"""Isochrones as users get them."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
from shapely.geometry.base import BaseGeometry

from router.core.geometry import METRES_PER_DEGREE
from router.core.place import Stop
from router.core.units import format_area, in_units
from router.graph.network import Network
from router.output import geojson
from router.output.mapped_list import MappedList
from router.profiles.countries import units_at

if TYPE_CHECKING:
    import folium


@dataclasses.dataclass(frozen=True)
class Isochrone:
    """The area within one travel time.

    Attributes:
        minutes: The travel time.
        polygon: A shapely Polygon or MultiPolygon, with longitude as x.
        cut_off: Whether the map's edge is reached in that time. The true area is then at least this one.
    """

    minutes: float
    polygon: BaseGeometry = dataclasses.field(repr=False)
    cut_off: bool = False

    @property
    def area_km2(self) -> float:
        """The polygon's size in square kilometres."""
        narrowing = np.cos(np.radians(self.polygon.centroid.y))
        return float(self.polygon.area * narrowing * (METRES_PER_DEGREE / 1000) ** 2)

    @property
    def size(self) -> str:
        """The area in words, such as "at least 1.48 km²"."""
        lon, lat = self.polygon.centroid.coords[0]
        return "at least " * self.cut_off + format_area(self.area_km2, units_at(lat, lon))

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        geometry = geojson.multi_polygon(self.polygon)  # one type for all suits a GIS layer
        names = ("minutes", "area_km2", "cut_off", "size")
        return geojson.feature(geometry, {name: getattr(self, name) for name in names})


class Isochrones(MappedList[Isochrone]):
    """An `Isochrone` for each time, shortest first. Each contains those before it.

    Attributes:
        origin: The stop that times are counted from or, if `toward` is set, to.
        toward: Whether trips end at the origin.
        profile: The name of the profile that was timed.
        notes: What the reader should know: a scenario's changes, the origin's note, and areas cut off.
    """

    def __init__(self, areas: list[Isochrone], origin: Stop, toward: bool, network: Network) -> None:
        super().__init__(areas)
        self.origin = origin
        self.toward = toward
        self._network = network
        self.profile = str(network.info.profile.name)
        self.notes = [*network.notes, *filter(None, [origin.note])]
        if cut := [area.minutes for area in areas if area.cut_off]:
            self.notes.append(
                f"The map's edge is reached within {cut[0]:g} min, so from there on areas are cut off: "
                "each is at least the size given. Use a larger map for the whole."
            )

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        features = (area.__geo_interface__ for area in self)
        return {
            "origin": dataclasses.asdict(self.origin),
            "toward": self.toward,
            "profile": self.profile,
            "notes": list(self.notes),
            "isochrones": [feature["properties"] | {"polygon": feature["geometry"]} for feature in features],
        }

    def map(self, *, tiles: Any = None, units: str | None = None) -> "folium.Map":
        """Return a Folium map with a band of colour for each time.

        Args:
            tiles: A background, as for `Route.map`. Without one, the page needs no network.
            units: "metric" or "imperial"; by default, those of the country.
        """
        from router.features.isochrones.page import isochrone_map

        with in_units(units):
            return isochrone_map(self, self._network, tiles)

    def _features(self) -> list[dict[str, Any]]:
        features = [area.__geo_interface__ for area in self]
        for feature in features:
            feature["properties"] |= {
                "origin": self.origin.label,
                "toward": self.toward,
                "profile": self.profile,
                "notes": list(self.notes),
            }
        return features

    def __repr__(self) -> str:
        times = ", ".join(f"{area.minutes:g}" for area in self)
        cut = ", cut off" * self[-1].cut_off
        return f"<Isochrones {'to' if self.toward else 'from'} {self.origin.label}: {times} min{cut}>"

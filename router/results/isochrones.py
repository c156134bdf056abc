"""The areas within some travel times of a place."""

import dataclasses
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient

from router.core.files import PathLike
from router.core.geometry import METRES_PER_DEGREE
from router.core.place import Stop
from router.graph.network import Network
from router.render.drawable import OSM_COPYRIGHT_URL, OSM_CREDIT
from router.results.saving import html_of, save_as

if TYPE_CHECKING:
    import folium


@dataclasses.dataclass(frozen=True)
class Isochrone:
    """All that lies within `minutes`. Its polygon, which may have several parts, has longitude as x."""

    minutes: float
    polygon: BaseGeometry = dataclasses.field(repr=False)

    @property
    def area_km2(self) -> float:
        narrowing = np.cos(np.radians(self.polygon.centroid.y))
        return float(self.polygon.area * narrowing * (METRES_PER_DEGREE / 1000) ** 2)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        # RFC 7946 wants outer rings anticlockwise. One type for all suits a GIS layer.
        parts = [orient(part) for part in shapely.get_parts(self.polygon)]
        rings = [
            [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(part)] for part in parts
        ]
        return {
            "type": "Feature",
            "geometry": {"type": "MultiPolygon", "coordinates": rings},
            "properties": {"minutes": self.minutes, "area_km2": self.area_km2},
        }


class Isochrones(Sequence[Isochrone]):
    """An `Isochrone` for each time, shortest first. Each contains those before it.

    Attributes:
        origin: The stop that times are counted from or, if `toward` is set, to.
    """

    def __init__(self, areas: list[Isochrone], origin: Stop, toward: bool, network: Network) -> None:
        self._areas, self.origin, self.toward, self._streets = areas, origin, toward, network.streets
        self.profile = str(network.facts["profile"])

    def __len__(self) -> int:
        return len(self._areas)

    @overload
    def __getitem__(self, index: int) -> Isochrone: ...
    @overload
    def __getitem__(self, index: slice) -> list[Isochrone]: ...
    def __getitem__(self, index: int | slice) -> Isochrone | list[Isochrone]:
        return self._areas[index]

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        features = (area.__geo_interface__ for area in self)
        return {
            "origin": dataclasses.asdict(self.origin),
            "toward": self.toward,
            "profile": self.profile,
            "isochrones": [feature["properties"] | {"polygon": feature["geometry"]} for feature in features],
        }

    def map(self, *, tiles: Any = None) -> "folium.Map":
        """Return a map that needs no network."""
        from router.render.isochrone_map import isochrone_map

        return isochrone_map(self, self.origin, self.toward, self.profile, self._streets, tiles)

    def save(self, path: PathLike, *, tiles: Any = None) -> None:
        """Write a .html map or .geojson."""
        writers = {
            ".html": lambda: html_of(self.map(tiles=tiles)),
            ".geojson": lambda: json.dumps(self.__geo_interface__, allow_nan=False) + "\n",
        }
        save_as(path, writers)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        features = [area.__geo_interface__ for area in self]
        for feature in features:
            feature["properties"] |= {
                "origin": self.origin.label,
                "toward": self.toward,
                "profile": self.profile,
            }
        credit = f"{OSM_CREDIT}, {OSM_COPYRIGHT_URL}"
        return {"type": "FeatureCollection", "attribution": credit, "features": features}

    def _repr_html_(self) -> str:
        return str(self.map()._repr_html_())

    def __repr__(self) -> str:
        times = ", ".join(f"{area.minutes:g}" for area in self)
        return f"<Isochrones {'to' if self.toward else 'from'} {self.origin.label}: {times} min>"

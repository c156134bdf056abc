"""Reading what online geocoders say. geopy unifies only the point and the label, not the rest."""

import contextlib
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from router.core.place import Place
from router.geocode.words import FLAT_WORDS

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

_NUMBER = re.compile(r"(?<!\w)(\d{1,5})(?: ?([^\W\d]))?(?!\w)")
_FLAT_WORD = "|".join(sorted(FLAT_WORDS))
_FLAT = re.compile(rf"\b(?:{_FLAT_WORD})\b\.? ?#?\d+[^\W\d]?\b|#\d+|\b\d+\.? (?:{_FLAT_WORD})\b(?!\.? ?#?\d)")


class Reply(NamedTuple):
    lat: float
    lon: float
    label: str
    raw: dict[str, Any]

    def field(self, *names: str) -> str:
        """Return a part of the address, from where Nominatim, Photon, Pelias and others keep it."""
        for section in (*map(self.raw.get, ("address", "properties", "components")), self.raw):
            for name in names:
                if isinstance(section, dict) and isinstance(section.get(name), str | int):
                    return str(section[name])
        return ""

    def place(self, asked: str) -> Place:
        """Call it a house only if the reply gives a house number, and it is the one asked for."""
        number = self.field("house_number", "housenumber", "houseNumber", "streetNumber")
        street = self.field("road", "street", "streetName")
        is_street = not number and (
            self.field("class", "category", "osm_key") == "highway"
            or self.field("layer", "resultType", "type").lower() == "street"
        )
        name = self.field("name")
        street = street or (name if is_street else "")
        where = self.lat, self.lon, self.label
        rest = asked.casefold()
        # "Route 66" and "Terminal 2" name no house, though a building may be named after its address.
        for known in (street, self.field("postcode", "postalcode", "postalCode"), "" if number else name):
            rest = rest.replace(known.casefold(), ",", 1) if known else rest
        # A flat's number is not the house's, unless it is the only one, as in "#7 Griffin Street".
        wanted = set(_NUMBER.findall(_FLAT.sub(",", rest)) or _NUMBER.findall(rest))
        if wanted & set(_NUMBER.findall(number.casefold())):
            # Nominatim reports a point along an interpolation line as a house that is a way.
            if [self.raw.get(key) for key in ("osm_type", "type")] == ["way", "house"] and (
                self.field("class", "category") == "place"
            ):
                return Place(
                    *where, "interpolated", street, "the online geocoder estimated where the house is"
                )
            return Place(*where, "house", street)
        missing = "".join(min(wanted, default=()))
        if is_street:
            note = "The online geocoder found only the street, which stands in for the house."
            return Place(*where, "street", street, note if wanted else "", missing_number=missing)
        note = "The online geocoder did not confirm the house number; its best match stands in."
        return Place(*where, "place", street, note if wanted else "", missing_number=missing)

    def outline(self) -> "BaseGeometry | None":
        import shapely
        from shapely.errors import ShapelyError
        from shapely.geometry import shape

        with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError, ShapelyError):
            if (found := shapely.make_valid(shape(self.raw["geojson"]))).area:
                return found
        return None

    def box(self) -> "BaseGeometry | None":
        import shapely

        for holder, key, order in (
            (self.raw, "boundingbox", (2, 0, 3, 1)),  # Nominatim
            (self.raw.get("properties"), "extent", (0, 3, 2, 1)),  # Photon
            (self.raw, "bbox", (0, 1, 2, 3)),  # GeoJSON
        ):
            with contextlib.suppress(LookupError, TypeError, ValueError):
                west, south, east, north = (float((holder or {})[key][index]) for index in order)
                if west < east and south < north:
                    return shapely.box(west, south, east, north)
        return None

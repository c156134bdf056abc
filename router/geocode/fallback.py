"""When to turn from a map's own addresses to an online geocoder, and which answer to believe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from router.core.errors import AddressNotFoundError, AmbiguousAddressError
from router.core.geometry import great_circle_m
from router.core.place import Place
from router.core.text import name_key
from router.geocode.houses import SAME_HOUSE_M
from router.geocode.online import Box, OnlineGeocoder

MARGIN_DEGREES = 0.003  # houses stand a little beyond the outermost street


def find_online(online: OnlineGeocoder, text: str, box: Box | None = None) -> Place | None:
    places = [reply.place(text) for reply in online.search(text, box)]
    houses: list[Place] = []
    for place in filter(_is_house, places):
        if all(great_circle_m(place.lat, place.lon, h.lat, h.lon) > SAME_HOUSE_M for h in houses):
            houses.append(place)
    if len(houses) > 1:
        listed = "; ".join(house.label for house in houses)
        raise AmbiguousAddressError(
            f"{text!r} is in several places: {listed}. Add a town or postcode.", houses
        )
    return next(iter(houses or places), None)


def _is_house(place: Place) -> bool:
    return place.precision in ("house", "interpolated")


@dataclass(frozen=True)
class Fallback:
    online: OnlineGeocoder | None = None
    known: Mapping[str, Place] = field(default_factory=dict)  # looked up to choose the map's area

    def find(self, text: str, offline: Callable[[str], Place], bounds: Box) -> Place:
        """An ambiguity is passed on as it is: a service would only pick one of the candidates."""
        try:
            place = offline(text)
        except AddressNotFoundError as error:
            if found := self._second_opinion(text, bounds):
                return found
            if self.online is None:
                raise
            message = f"{error} The online geocoder has nothing for it on this map either."
            raise AddressNotFoundError(message, error.suggestions) from None
        if place.precision == "street" and place.note:
            found = self._second_opinion(text, bounds)
            # Services match loosely, and the right street beats the right number on another.
            if found and _is_house(found) and name_key(found.street) in (0, name_key(place.street)):
                return found
        return place

    def _second_opinion(self, text: str, bounds: Box) -> Place | None:
        if text in self.known or self.online is None:
            return self.known.get(text)
        box = tuple(
            round(min(max(side + sign * MARGIN_DEGREES, -limit), limit), 4)
            for side, sign, limit in zip(bounds, (-1, -1, 1, 1), (90, 180, 90, 180), strict=True)
        )
        return find_online(self.online, text, box)

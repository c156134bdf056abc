"""Online geocoders: reading their replies, asking them politely, and when to turn to one.

Nothing here runs unless the user has named a geocoder or asked for a download.
"""

import contextlib
import functools
import inspect
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

import xxhash

from router.core.errors import AddressNotFoundError, AmbiguousAddressError, InputError
from router.core.files import PathLike, cache_folder, replacing
from router.core.geometry import great_circle_m
from router.core.place import Place, Precision
from router.core.progress import announce
from router.core.service import USER_AGENT, Service, TryAgainError, endpoint, host_of
from router.core.text import name_key
from router.core.words import FLAT_WORDS
from router.geocode.geocoder import Geocoder, require_placed
from router.geocode.match.houses import SAME_HOUSE_M

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

NOMINATIM = "nominatim"
PUBLIC_URL = "https://nominatim.openstreetmap.org"
POLICY_URL = "https://operations.osmfoundation.org/policies/nominatim/"
TIMEOUT_S = 15  # geopy's own default of 1 s fails on a busy service
AFTER_429_S = 30
MAX_REPLIES = 5
_BOX_PARAMETERS = ("viewbox", "bbox", "bounds", "boundary_rect")

Box = tuple[float, ...]  # south, west, north, east

ASK_FROM_DOUBT_M = 250  # the map's own estimate of a house is kept if it is surer than this
MARGIN_DEGREES = 0.003  # houses stand a little beyond the outermost street
# The note and the doubt of each answer that is not the house. Services state no doubt, so it is nominal.
STAND_INS = {
    "interpolated": ("The online geocoder estimated where the house is.", 100.0),
    "street": ("The online geocoder found only the street, which stands in for the house.", 500.0),
    "place": ("The online geocoder did not confirm the house number; its best match stands in.", 500.0),
}

_NUMBER = re.compile(r"(?<!\w)(\d{1,5})(?: ?([^\W\d]))?(?!\w)")
_FLAT_WORD = "|".join(sorted(FLAT_WORDS))
_FLAT = re.compile(rf"\b(?:{_FLAT_WORD})\b\.? ?#?\d+[^\W\d]?\b|#\d+|\b\d+\.? (?:{_FLAT_WORD})\b(?!\.? ?#?\d)")


class Reply(NamedTuple):
    """One match of a service. geopy unifies only the point and the label, not the rest."""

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
        rest = asked.casefold()
        # "Route 66" and "Terminal 2" name no house, though a building may be named after its address.
        for known in (street, self.field("postcode", "postalcode", "postalCode"), "" if number else name):
            rest = rest.replace(known.casefold(), ",", 1) if known else rest
        # A flat's number is not the house's, unless it is the only one, as in "#7 Griffin Street".
        wanted = set(_NUMBER.findall(_FLAT.sub(",", rest)) or _NUMBER.findall(rest))
        missing = "".join(min(wanted, default=()))
        precision: Precision
        if not wanted & set(_NUMBER.findall(number.casefold())):
            precision = "street" if is_street else "place"
        elif self._is_interpolated():
            precision = "interpolated"
        else:
            return Place(self.lat, self.lon, self.label, "house", street)
        if not missing:
            return Place(self.lat, self.lon, self.label, precision, street)
        note, doubt_m = STAND_INS[precision]
        return Place(self.lat, self.lon, self.label, precision, street, note, doubt_m, missing)

    def _is_interpolated(self) -> bool:
        """Nominatim reports a point along an interpolation line as a house that is a way."""
        is_way = self.raw.get("osm_type") == "way"
        return is_way and self.raw.get("type") == "house" and self.field("class", "category") == "place"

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


class OnlineGeocoder:
    """A geopy geocoder, or "nominatim" for the one at ROUTER_NOMINATIM_URL, behind a cache."""

    def __init__(self, geocoder: Any, cache_dir: PathLike | None) -> None:
        if geocoder != NOMINATIM and (
            isinstance(geocoder, type) or not callable(getattr(geocoder, "geocode", None))
        ):
            raise InputError(f"{geocoder!r:.80} is not a geocoder. Give one of geopy's, or {NOMINATIM!r}.")
        self._given = geocoder
        self._folder = cache_folder(cache_dir) / "geocoder"
        self._unsaved: dict[Path, list[Reply]] = {}
        self._refreshing = False

    def search(self, text: str, box: Box | None = None, outlines: bool = False) -> list[Reply]:
        """Return the matches, best first, and only those in the box."""
        text = " ".join(text.split())
        if not text:
            return []
        who = type(self._given).__name__, getattr(self._given, "domain", None)
        key = xxhash.xxh3_128_hexdigest(ascii((who, text.casefold(), box, outlines)).encode())
        entry = self._folder / f"{key}.json"
        replies = self._unsaved.get(entry)
        if replies is None and not self._refreshing:
            with contextlib.suppress(OSError, ValueError, TypeError):  # absent or damaged: ask again
                replies = [Reply(*fields) for fields in json.loads(entry.read_bytes())]
        if replies is None:
            replies = self._unsaved[entry] = self._ask(text, box, outlines)
            if not self._refreshing:
                self._save()
        # To many services a box is only a hint.
        return [r for r in replies if not box or (box[0] <= r.lat <= box[2] and box[1] <= r.lon <= box[3])]

    @contextlib.contextmanager
    def refreshing(self, wanted: bool) -> Iterator[None]:
        """Ask afresh, but keep the old answers unless the block succeeds: they lead to the old download."""
        self._refreshing = wanted
        try:
            yield
        except BaseException:
            self._unsaved.clear()
            raise
        finally:
            self._refreshing = False
        self._save()

    def _save(self) -> None:
        with contextlib.suppress(OSError, InputError):  # without a cache, answers last as long as this object
            for entry, replies in list(self._unsaved.items()):
                self._folder.mkdir(parents=True, exist_ok=True)
                with replacing(entry) as draft:
                    draft.write_text(json.dumps(replies, default=str))
                self._unsaved.pop(entry, None)

    @functools.cached_property
    def _geocoder(self) -> Any:
        if self._given != NOMINATIM:
            return self._given
        from geopy.adapters import RequestsAdapter
        from geopy.geocoders import Nominatim
        from requests.utils import get_environ_proxies

        url = endpoint("ROUTER_NOMINATIM_URL", PUBLIC_URL)
        announce(
            f"Asking Nominatim at {host_of(url)}. Data © OpenStreetMap contributors, ODbL. "
            f"The public service allows light use only: {POLICY_URL}"
        )
        parts = urlsplit(url)
        return Nominatim(
            domain=parts.netloc + parts.path,
            scheme=parts.scheme,
            user_agent=USER_AGENT,
            proxies=get_environ_proxies(url),
            # The adapter's own retries would not keep to the rate limit.
            adapter_factory=functools.partial(RequestsAdapter, max_retries=0),
        )

    def _ask(self, text: str, box: Box | None, outlines: bool) -> list[Reply]:
        geocoder = self._geocoder
        options: dict[str, Any] = {
            "exactly_one": False,
            "limit": MAX_REPLIES,
            "addressdetails": True,
            "timeout": max(getattr(geocoder, "timeout", 0) or 0, TIMEOUT_S),
        }
        if box:
            options |= dict.fromkeys(_BOX_PARAMETERS, (box[:2], box[2:])) | {"bounded": True}
        if outlines:
            options["geometry"] = "geojson"
        accepted = inspect.signature(geocoder.geocode).parameters
        options = {name: value for name, value in options.items() if name in accepted}
        host = host_of(f"//{getattr(geocoder, 'domain', type(geocoder).__name__)}")
        advice = "Try later, or give 'lat, lon'."
        if self._given == NOMINATIM:
            advice = f"Try later, or set ROUTER_NOMINATIM_URL to another server. See {POLICY_URL}"
        service = Service("The geocoder", host, _interval_s(), advice)
        return service.ask(lambda: _attempt(service, geocoder, text, options))


def _interval_s() -> float:
    given = os.environ.get("ROUTER_GEOCODER_INTERVAL_S") or "1"
    with contextlib.suppress(ValueError):
        if 1 <= float(given) <= 3600:
            return float(given)
    raise InputError(f"ROUTER_GEOCODER_INTERVAL_S is {given!r}. Give seconds from 1 to 3600.")


def _attempt(service: Service, geocoder: Any, text: str, options: dict[str, Any]) -> list[Reply]:
    from geopy import exc

    # geopy's messages are not passed on, since they may quote a URL with its API key.
    try:
        found = geocoder.geocode(text, **options) or []
        if inspect.iscoroutine(found):
            found.close()
            raise InputError("The geocoder is asynchronous. Give one with geopy's default adapter.")
        return [_reply(location, text) for location in (found if isinstance(found, list) else [found])]
    except exc.GeocoderRateLimited as error:
        wait_s = error.retry_after or AFTER_429_S
        raise TryAgainError("is limiting requests (HTTP 429)", wait_s) from error
    except exc.GeocoderInsufficientPrivileges as error:
        raise service.error(f"refused to look up {text!r} (HTTP 403)") from error
    except exc.GeopyError as error:
        status = getattr(error.__cause__, "status_code", None)
        if isinstance(error, exc.GeocoderTimedOut) or status == 502:
            from geopy.adapters import get_retry_after

            wait_s = get_retry_after(getattr(error.__cause__, "headers", {})) or 0
            raise TryAgainError(f"is busy (HTTP {status})" if status else "timed out", wait_s) from error
        how = (
            "it could not be reached" if isinstance(error, exc.GeocoderUnavailable) else type(error).__name__
        )
        raise service.error(f"failed on {text!r} ({f'HTTP {status}' if status else how})") from error
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise service.error(f"gave an answer for {text!r} that cannot be read") from error


def _reply(location: Any, text: str) -> Reply:
    lat = float(location.latitude)
    lon = float(location.longitude)
    if lat == lon == 0:  # what geopy makes of a match without a point
        raise ValueError("The match has no point.")
    return Reply(
        lat, lon, str(location.address or text), location.raw if isinstance(location.raw, dict) else {}
    )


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

    def find(self, text: str, offline: Geocoder, bounds: Box) -> Place:
        """An ambiguity is passed on as it is: a service would only pick one of the candidates."""
        try:
            place = offline.estimate(text)
        except AddressNotFoundError as error:
            if found := self._second_opinion(text, bounds):
                return found
            if self.online is None:
                raise
            message = f"{error} The online geocoder has nothing for it on this map either."
            raise AddressNotFoundError(message, error.suggestions) from None
        if place.missing_number and (place.precision == "street" or place.doubt_m > ASK_FROM_DOUBT_M):
            found = self._second_opinion(text, bounds)
            # Services match loosely, and the right street beats the right number on another.
            if found and _is_house(found) and name_key(found.street) in (0, name_key(place.street)):
                return found
        return require_placed(text, place)

    def _second_opinion(self, text: str, bounds: Box) -> Place | None:
        if text in self.known or self.online is None:
            return self.known.get(text)
        box = tuple(
            round(min(max(side + sign * MARGIN_DEGREES, -limit), limit), 4)
            for side, sign, limit in zip(bounds, (-1, -1, 1, 1), (90, 180, 90, 180), strict=True)
        )
        return find_online(self.online, text, box)

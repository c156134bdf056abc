"""Asking a geopy geocoder, at a polite rate and never twice for the same thing."""

import contextlib
import functools
import inspect
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import xxhash

from router.core.errors import InputError
from router.core.files import PathLike, cache_folder, replacing
from router.core.progress import announce
from router.core.service import USER_AGENT, Service, TryAgainError, endpoint, host_of
from router.geocode.replies import Reply

NOMINATIM = "nominatim"
PUBLIC_URL = "https://nominatim.openstreetmap.org"
POLICY_URL = "https://operations.osmfoundation.org/policies/nominatim/"
TIMEOUT_S = 15  # geopy's own default of 1 s fails on a busy service
AFTER_429_S = 30
MAX_REPLIES = 5
_BOX_PARAMETERS = ("viewbox", "bbox", "bounds", "boundary_rect")

Box = tuple[float, ...]  # south, west, north, east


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

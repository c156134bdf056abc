"""Using online services politely: identify ourselves, send one request at a time, and back off when told."""

import contextlib
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from router.core.errors import DownloadError, InputError
from router.core.files import cache_folder
from router.core.progress import announce
from router.core.version import VERSION

USER_AGENT = f"street-router/{VERSION}"
ATTEMPTS = 4
FIRST_BACKOFF_S = 5
# We wait this long for a service at most. If it wants a longer pause, the user gets an error.
MAX_WAIT_S = 300
# A pause that a service asks for is remembered for this long at most.
MAX_HOLD_S = 3600

T = TypeVar("T")

_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_not_before: dict[str, float] = {}


class TryAgainError(Exception):
    """A failure that may be temporary. The message says what the service did."""

    def __init__(self, reason: str, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.wait_s = wait_s


def endpoint(variable: str, default: str) -> str:
    """Return the URL in this environment variable, or the default if it is not set."""
    url = os.environ.get(variable, "").strip() or default
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise InputError(f"{variable} is not a URL. Give one such as {default}.")


def host_of(url: str) -> str:
    """Return the host and port alone: the rest of a URL may hold a key."""
    return urlsplit(url).netloc.rpartition("@")[2]


def retry_after_s(headers: Mapping[str, str]) -> float:
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        return Retry().parse_retry_after(headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError, OverflowError):
        return 0


@dataclass(frozen=True)
class Service:
    """Spaces out the requests to one service, and retries those that fail temporarily.

    No library does this for us. urllib3's Retry sees neither a body that breaks off nor geopy's calls, and
    geopy's RateLimiter ignores Retry-After. Neither remembers a pause from one run of a command to the next.
    """

    kind: str
    host: str
    interval_s: float
    advice: str

    def error(self, reason: str, kind: type[DownloadError] = DownloadError) -> DownloadError:
        return kind(f"{self.kind} at {self.host} {reason}. {self.advice}")

    def ask(self, request: Callable[[], T]) -> T:
        """Make a request, and repeat it while it raises TryAgainError. A lock makes processes take turns."""
        from filelock import FileLock

        pause_file = (
            cache_folder() / "services" / re.sub(r"\W", "-", f"{self.kind} {self.host}".lower())[:100]
        )
        with _locks[pause_file.name], contextlib.ExitStack() as locks:
            with contextlib.suppress(OSError):  # without a cache, each process paces only itself
                pause_file.parent.mkdir(parents=True, exist_ok=True)
                locks.enter_context(FileLock(pause_file.with_suffix(".lock")))
            reason = "asked for a pause"
            for attempt in range(ATTEMPTS):
                self._wait(pause_file, reason)
                pause_s = self.interval_s
                try:
                    return request()
                except TryAgainError as failure:
                    reason = str(failure)
                    pause_s = max(pause_s, failure.wait_s, FIRST_BACKOFF_S << attempt)
                finally:
                    _not_before[pause_file.name] = time.time() + min(pause_s, MAX_HOLD_S)
                    with contextlib.suppress(OSError):
                        pause_file.write_text(repr(_not_before[pause_file.name]))
        raise self.error(f"{reason}, and {ATTEMPTS} attempts have failed")

    def _wait(self, pause_file: Path, reason: str) -> None:
        """Sleep until the next request is allowed, or raise if that is too far off."""
        due = _not_before.get(pause_file.name, 0)
        with contextlib.suppress(OSError, ValueError):
            due = max(due, float(pause_file.read_text()))
        wait_s = due - time.time()
        if wait_s > max(MAX_WAIT_S, self.interval_s):
            raise self.error(f"{reason}, and wants no request for another {wait_s / 60:.0f} minutes")
        if wait_s > self.interval_s:
            announce(f"{self.kind} at {self.host} {reason}. Waiting {wait_s:.0f} s.")
        if wait_s > 0:
            time.sleep(wait_s)

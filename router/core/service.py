"""Manners towards online services: say who asks, ask one at a time, and back off when told to."""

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
MAX_WAIT_S = 300
MAX_HOLD_S = 3600

T = TypeVar("T")

_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_not_before: dict[str, float] = {}


class TryAgainError(Exception):
    """A failure that may pass. The message says what the service did."""

    def __init__(self, reason: str, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.wait_s = wait_s


def endpoint(variable: str, default: str) -> str:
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
    """Paces and repeats requests.

    urllib3's Retry sees neither a body that breaks off nor geopy's calls, and geopy's RateLimiter ignores
    Retry-After. Neither remembers a wait from one run of a command to the next.
    """

    kind: str
    host: str
    interval_s: float
    advice: str

    def error(self, reason: str) -> DownloadError:
        return DownloadError(f"{self.kind} at {self.host} {reason}. {self.advice}")

    def ask(self, request: Callable[[], T]) -> T:
        from filelock import FileLock

        stamp = cache_folder() / "services" / re.sub(r"\W", "-", f"{self.kind} {self.host}".lower())[:100]
        with _locks[stamp.name], contextlib.ExitStack() as locks:
            with contextlib.suppress(OSError):  # without a cache, each process paces only itself
                stamp.parent.mkdir(parents=True, exist_ok=True)
                locks.enter_context(FileLock(stamp.with_suffix(".lock")))
            reason = "asked for a pause"
            for attempt in range(ATTEMPTS):
                self._wait(stamp, reason)
                pause_s = self.interval_s
                try:
                    return request()
                except TryAgainError as failure:
                    reason = str(failure)
                    pause_s = max(pause_s, failure.wait_s, FIRST_BACKOFF_S << attempt)
                finally:
                    _not_before[stamp.name] = time.time() + min(pause_s, MAX_HOLD_S)
                    with contextlib.suppress(OSError):
                        stamp.write_text(repr(_not_before[stamp.name]))
        raise self.error(f"{reason}, and {ATTEMPTS} attempts have failed")

    def _wait(self, stamp: Path, reason: str) -> None:
        due = _not_before.get(stamp.name, 0)
        with contextlib.suppress(OSError, ValueError):
            due = max(due, float(stamp.read_text()))
        wait_s = due - time.time()
        if wait_s > max(MAX_WAIT_S, self.interval_s):
            raise self.error(f"{reason}, and wants no request for another {wait_s / 60:.0f} minutes")
        if wait_s > self.interval_s:
            announce(f"{self.kind} at {self.host} {reason}. Waiting {wait_s:.0f} s.")
        if wait_s > 0:
            time.sleep(wait_s)

"""Notices on stderr, and progress bars for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from router.core.text import one_line

_delay_s: ContextVar[float] = ContextVar("delay_s", default=1.0)


def announce(message: str) -> None:
    """Print a notice on stderr. Control characters are removed, since it may quote a service's text."""
    if sys.stderr is not None:
        print(one_line(message), file=sys.stderr, flush=True)


@contextmanager
def progress_after(delay_s: float) -> Iterator[None]:
    """Within the block, show bars once work has taken this long: 0 for always, inf for never."""
    token = _delay_s.set(delay_s)
    try:
        yield
    finally:
        _delay_s.reset(token)


class Progress:
    """A bar that appears only after a delay, so that quick work prints nothing and costs nothing.

    With a total, it estimates the time left from the average pace so far. So callers should advance it in
    amounts that are proportional to time.
    """

    def __init__(self, title: str, total: float | None, unit: str = "") -> None:
        self._title = title
        self._total = total
        self._unit = unit
        self._done = 0.0
        self._due = time.monotonic() + _delay_s.get()
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        self.advance(0)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: float = 1) -> None:
        if self._total:
            amount = min(amount, self._total - self._done)
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif time.monotonic() >= self._due and sys.stderr is not None:
            from tqdm import tqdm

            known = "{desc:<22}{percentage:3.0f}% |{bar:24}| {elapsed}, {remaining} left"
            self._bar = tqdm(
                desc=self._title,
                total=self._total,
                initial=self._done,
                unit=self._unit,
                unit_scale=True,
                smoothing=0,
                bar_format=known if self._total else "{desc:<22}{n_fmt}{unit} {elapsed}",
                mininterval=0.1 if sys.stderr.isatty() else 5,
            )

"""Spreading short kernel calls over threads."""

import gc
import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Generic, TypeVar

from router.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

SELDOM_OBJECTS = 300_000  # how many new objects set off a collection; Python's own threshold is 700 or 2,000


def thread_count(threads: Any) -> int:
    """Return the number asked for, or else the number of cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number, at least 1, not {threads!r}.")
    return int(threads)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Yield each item's result in order. Only a few items are queued at once, so Ctrl-C acts soon."""
    if threads <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Hold back the garbage collector, which every thread waits for, while many lasting objects are made."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < SELDOM_OBJECTS:  # It is off, or held back already, perhaps by another thread.
        yield
        return
    module_count = len(sys.modules)
    gc.set_threshold(SELDOM_OBJECTS)
    try:
        yield
    finally:
        # What an import makes lasts for good. These two calls move it straight to the oldest generation,
        # which spares examining it twice on the way. A program that freezes objects itself is left alone.
        if len(sys.modules) > module_count and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*usual)


class Lock:
    """A lock that is released in a forked child, where the thread that held it no longer exists."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


_locks: weakref.WeakSet[Lock] = weakref.WeakSet()


def _free_locks() -> None:
    for lock in _locks:
        lock._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_locks)


class Pool(Generic[Item]):
    """Costly scratch objects, lent to one thread at a time and kept for the next."""

    def __init__(self, make: Callable[[], Item]) -> None:
        self._make = make
        self._idle: list[Item] = []

    def take(self) -> Item:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make()

    def give_back(self, item: Item) -> None:
        self._idle.append(item)

    @contextmanager
    def borrowed(self) -> Iterator[Item]:
        item = self.take()
        yield item
        self.give_back(item)  # This is skipped after an error, which may have left the item in a bad state.

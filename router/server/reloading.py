"""Taking up changed files without a restart.

An application never changes its maps. When a file changes, a whole new application is made beside the old
one, which answers until the new one is ready, and goes on answering if that cannot be made.
"""

import contextvars
import gc
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from starlette.applications import Starlette

from router.core.errors import RouterError
from router.core.files import stamp_of
from router.core.progress import announce
from router.server.running import Server

POLL_S = 0.5


class Watch:
    """Tells when any of some files has changed. Make it before they are read, so that no change is missed."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = [path.expanduser() for path in paths]
        self._as_read = self._as_last_seen = self._stamps()

    def changed(self) -> list[Path]:
        """Return the files that have changed, once for each change.

        Nothing is returned until all have stood still since the last call: they may be half written.
        """
        stamps = self._stamps()
        stand_still = stamps == self._as_last_seen
        self._as_last_seen = stamps
        if not stand_still:
            return []
        changed = [path for path in self._paths if stamps[path] != self._as_read[path]]
        self._as_read = stamps
        return changed

    def _stamps(self) -> dict[Path, list[int] | None]:
        return {path: _stamp(path) for path in self._paths}


def _stamp(path: Path) -> list[int] | None:
    try:
        return stamp_of(path.stat())
    except OSError:
        return None


@contextmanager
def following_changes(server: Server, watch: Watch, make_app: Callable[[], Starlette]) -> Iterator[None]:
    """Within the block, a thread gives the server a new application whenever the files change."""
    ended = threading.Event()

    def follow() -> None:
        while not ended.wait(POLL_S):
            if (changed := watch.changed()) and reload(server, changed, make_app):
                # Once their requests have ended, only circles of references hold the old maps. Those were
                # frozen when the server started.
                ended.wait(POLL_S)
                gc.unfreeze()
                gc.collect()

    # The thread needs the command's settings, such as its units.
    threading.Thread(target=contextvars.copy_context().run, args=(follow,), daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def reload(server: Server, changed: list[Path], make_app: Callable[[], Starlette]) -> bool:
    """Replace the server's application, and tell whether that worked. The outcome is announced."""
    names = " and ".join(path.name for path in changed)
    try:
        with server.reloading:
            app = make_app()
            if lost := server.app.state.profiles - app.state.profiles:
                raise RouterError(f"The profile {min(lost)!r} would no longer be served.")
            server.serve_instead(app)
    except Exception as error:  # whatever went wrong, the old maps still work
        reason = error if isinstance(error, RouterError) else repr(error)
        announce(f"{names} changed, but the old data is still served. {reason}")
        return False
    announce(f"{names} changed, and the new data is now served.")
    return True

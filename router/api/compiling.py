"""Compiling every kernel in one go, so that only the first run ever waits for it."""

import contextlib
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from router.api import nodes
from router.core.kernel import KERNEL_FOLDER
from router.core.progress import announce, progress_after

if TYPE_CHECKING:
    from router.api.front import Router

_ONE_STREET = """<osm version="0.6">
<node id="1" lat="0" lon="0"/><node id="2" lat="0" lon="0.01"/>
<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="residential"/></way>
</osm>"""

_has_begun = False


def compile_once(open_map: Callable[..., "Router"]) -> None:
    """Unless an earlier run did, put a tiny map through everything that calls a kernel."""
    global _has_begun
    if _has_begun:
        return
    _has_begun = True
    if KERNEL_FOLDER is not None and (KERNEL_FOLDER / "complete").exists():
        return
    if KERNEL_FOLDER is None or not _is_writable(KERNEL_FOLDER):
        announce(
            "Compiling the search kernels, on every run since the cache is not writable (see ROUTER_CACHE)."
        )
        return
    done = KERNEL_FOLDER / "complete"

    from filelock import FileLock

    announce("Compiling the search kernels. This takes about half a minute, on the first run only.")
    with FileLock(KERNEL_FOLDER / "lock"):  # numba's own index takes no lock
        if not done.exists():
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, progress_after(math.inf):
                _exercise(open_map, Path(folder))
            with contextlib.suppress(OSError):
                done.touch()


def _is_writable(folder: Path) -> bool:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _exercise(open_map: Callable[..., "Router"], folder: Path) -> None:
    source = folder / "street.osm"
    source.write_text(_ONE_STREET, encoding="utf-8")
    city = open_map(source, cache_dir=folder)
    city.matrix([(0, 0)], [(0, 0.01)] * 100)  # by trees, for want of a hierarchy
    city.prepare()
    city = open_map(source, cache_dir=folder)  # from the cache this time, through the file's checks
    city.route((0, 0), (0, 0.01)).as_dict()
    city.matrix([(0, 0), (0, 0.01)])
    # This kernel serves users' graphs alone, and making one would need NetworkX.
    nodes.lightest_edges(city._engine, np.ones(2), 1.0, np.zeros(2, np.int64))

"""Compiling kernels before they are called, on several cores.

Numba compiles one kernel at a time in a process, so each of the exercises in router/exercises.py runs in a
process of its own. They share the cache, and `CachedKernel` sees to it that no kernel is compiled twice.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from router.core.errors import RouterError
from router.core.progress import Progress
from router.core.threads import thread_count
from router.jit.cache import KERNEL_FOLDER, SHIPPED_PATH, SUFFIX, has_any_kernel, processor_level

# The longest come first, and those that need the search's kernel last.
EXERCISES = (
    *("search", "clock", "wide_search", "matching", "directions"),
    *("hierarchy", "studies", "graphs", "server"),
)
POLL_S = 0.1
_RUNS_AN_EXERCISE = "ROUTER_EXERCISE"  # is set in an exercise's process, so that it starts no others


@cache
def hasten_first_route() -> None:
    """If nothing has ever been compiled here, have other cores begin on the slow kernels of a route.

    This only saves time. If it fails, each kernel is still compiled when it is called.
    """
    # Where Python is embedded, as in QGIS, `sys.executable` is the host program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if has_any_kernel() or thread_count(None) < 2 or not is_python or _RUNS_AN_EXERCISE in os.environ:
        return
    with suppress(OSError):
        _require_writable_cache()
        for exercise in ("search", "directions"):
            atexit.register(_stop, _start(exercise, dict(os.environ), subprocess.DEVNULL))


def compile_all() -> None:
    """Compile every kernel that is not yet compiled, into the cache."""
    try:
        _require_writable_cache()
    except OSError as error:
        raise RouterError(
            f"Cannot keep kernels in {KERNEL_FOLDER}: {error.strerror}. Set ROUTER_CACHE to another folder."
        ) from error
    _run_exercises(os.environ | {"NUMBA_CACHE_DIR": str(KERNEL_FOLDER.parent)})


def compile_for_wheel(target: Path) -> None:
    """Compile every kernel for this processor's level, into a folder that stands for the wheel's root."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    with tempfile.TemporaryDirectory() as scratch:
        environment["NUMBA_CACHE_DIR"] = scratch
        environment["NUMBA_CPU_NAME"] = processor_level()
        environment["NUMBA_CPU_FEATURES"] = ""  # otherwise numba adds all of this processor's own
        _run_exercises(environment)
        (target / SHIPPED_PATH).mkdir(parents=True)
        for kernel in Path(scratch).rglob(f"*{SUFFIX}"):
            shutil.move(kernel, target / SHIPPED_PATH)


def _require_writable_cache() -> None:
    KERNEL_FOLDER.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=KERNEL_FOLDER).close()


def _run_exercises(environment: dict[str, str]) -> None:
    """Run them all, or raise with the output of the first that fails."""
    # One process more than there are cores makes up for those that wait for another's kernel.
    at_once = thread_count(None) + 1
    waiting = list(EXERCISES)
    running: dict[subprocess.Popen[bytes], IO[bytes]] = {}
    with ExitStack() as stack:
        progress = stack.enter_context(Progress("Compiling", len(waiting)))
        maps = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        while waiting or running:
            while waiting and len(running) < at_once:
                output = stack.enter_context(tempfile.TemporaryFile())
                process = _start(waiting.pop(0), environment | {"ROUTER_CACHE": maps}, output)
                stack.callback(_stop, process)
                running[process] = output
            time.sleep(POLL_S)
            ended = [process for process in running if process.poll() is not None]
            for process in ended:
                _require_success(process, running.pop(process))
            progress.advance(len(ended))


def _require_success(process: "subprocess.Popen[bytes]", output: IO[bytes]) -> None:
    if process.returncode:
        output.seek(0)
        said = output.read().decode(errors="replace")[-2000:]
        raise RouterError(f"Compiling failed with the status {process.returncode}:\n{said}")


def _start(exercise: str, environment: dict[str, str], output: Any) -> "subprocess.Popen[bytes]":
    """Start a Python that imports what this one does, and runs an exercise."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "router.exercises", exercise],
        env=environment | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), _RUNS_AN_EXERCISE: exercise},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()

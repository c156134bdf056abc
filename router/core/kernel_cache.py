"""Keeping compiled kernels on disk: one file for each kernel and set of argument types.

Numba's own cache misses a change to a callee in another file, passes over a folder that it cannot write to,
and keeps an index that two processes can corrupt. Here a file's name covers all that went into it, so a file
is never stale and there is no index.
"""

import os
import pickle
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import xxhash
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from router.core.errors import InputError
from router.core.files import cache_folder, replacing
from router.core.fingerprints import function_digest
from router.core.progress import announce

if hasattr(os, "register_at_fork"):  # a child could never load a kernel if another thread was loading one
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def _kernel_folder() -> Path:
    """Return the folder for this compiler on this machine."""
    machine = platform.machine(), llvmlite.binding.get_host_cpu_features().flatten()
    compiler = sys.version, numba.__version__, numba.config.BOUNDSCHECK
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "kernels")
    return root / xxhash.xxh3_64_hexdigest(repr((machine, compiler)).encode())


KERNEL_FOLDER = _kernel_folder()


class KernelCache(NullCache):  # type: ignore[misc]
    """A damaged file, a read-only folder or a full disk costs a compilation, and is no error."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            return CompileResult._rebuild(context, *pickle.loads(self._path(signature).read_bytes()))
        announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, InputError):
            KERNEL_FOLDER.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(signature)) as draft:
                draft.write_bytes(serialize.dumps(compiled._reduce()))

    def _path(self, signature: Any) -> Path:
        key = function_digest(self._function), self._options, [*map(_layout, signature)]
        digest = xxhash.xxh3_128_hexdigest(repr(key).encode())
        return KERNEL_FOLDER / f"{self._function.__name__}-{digest}.nbc"


def _layout(kind: Any) -> Any:
    """Describe one of numba's types, with the names of fields, which its own text leaves out."""
    if isinstance(kind, types.StructRef):
        return [*map(_layout, kind.field_dict.values())]
    if isinstance(kind, types.BaseNamedTuple):
        return kind.instance_class, kind.fields, [*map(_layout, kind.types)]
    if isinstance(kind, types.BaseTuple):
        return [*map(_layout, kind.types)]
    return str(kind)


@cache
def announce_compiling() -> None:
    """Say why nothing seems to happen, once in a process."""
    announce("Compiling kernels that have not been used before. This happens once, and takes some seconds.")

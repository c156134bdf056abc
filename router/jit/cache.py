"""Keeping compiled kernels on disk, and finding those that came with the package.

Numba's own cache misses a change to a callee in another file, ignores a folder that it cannot write to, and
keeps an index that two processes can corrupt. Here each kernel and set of argument types has one file, whose
name covers all the code that went into it. So a file is never stale, and there is no index. The folder's name
covers the compiler and the processor, so code that does not fit is never looked at.
"""

import os
import pickle
import platform
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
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
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from router.core.errors import InputError
from router.core.files import PACKAGE, cache_folder, replacing
from router.core.progress import announce
from router.core.threads import collecting_seldom
from router.jit.digests import function_digest

SUFFIX = ".nbc"
MAX_WAIT_S = 300  # for another process that is compiling the same kernel, and may have been suspended
# What code for x86-64-v3 may use, by LLVM's names. Most processors made since 2015 have it all.
X86_64_V3 = (
    *("cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"),
    *("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
)

# Never fork while another thread holds the compiler's lock: the child would wait for it for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def processor_level() -> str:
    """Return LLVM's name for a family of processors that includes this one, and whose code is as fast."""
    features = llvmlite.binding.get_host_cpu_features()
    return "x86-64-v3" if all(map(features.get, X86_64_V3)) else "generic"


def _shipped_path() -> Path:
    """Return where a wheel holds its kernels, if it was built for this Python, numba and processor level."""
    # Such as ".cpython-311-x86_64-linux-gnu.so", which names all that an extension module depends on.
    python = sysconfig.get_config_var("EXT_SUFFIX").split(".")[1]
    name = f"{python}-{processor_level()}-numba-{numba.__version__}-llvmlite-{llvmlite.__version__}"
    return Path(PACKAGE.name, "compiled", name)


def _shipped_folders() -> list[Path]:
    """Return the folders of kernels that came in a wheel, and that fit.

    A script that runs in a clone imports the clone's package, though a wheel of it may be installed. That
    wheel's kernels serve too, as far as their code is the same.
    """
    if numba.config.BOUNDSCHECK or numba.config.CPU_NAME:  # other machine code is asked for
        return []
    roots = [PACKAGE.parent, *map(Path, sys.path)]
    folders = dict.fromkeys(root.absolute() / SHIPPED_PATH for root in roots)
    return list(filter(os.path.isdir, folders))


def _kernel_folder() -> Path:
    """Return the cache's folder for this compiler on this machine."""
    machine = platform.machine(), llvmlite.binding.get_host_cpu_features().flatten()
    compiler = sys.version, numba.__version__, numba.config.BOUNDSCHECK
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "kernels")
    return root / xxhash.xxh3_64_hexdigest(repr((machine, compiler)).encode())


SHIPPED_PATH = _shipped_path()
KERNEL_FOLDER = _kernel_folder()
_FOLDERS = [*_shipped_folders(), KERNEL_FOLDER]


def has_any_kernel() -> bool:
    """Tell whether any kernel has been compiled that fits this machine."""
    return any(any(folder.glob(f"*{SUFFIX}")) for folder in _FOLDERS)


class CachedKernel(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit` returns, but with our cache. Of processes that share it, only one compiles."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions={"nopython": True, "boundscheck": None, **options})
        self._cache = KernelCache(function, options)

    def compile(self, signature: tuple[Any, ...]) -> Any:
        if compiled := self.overloads.get(signature):
            return compiled.entry_point
        with global_compiler_lock, collecting_seldom(), self._cache.sole_right_to_compile(signature):
            return super().compile(signature)

    def _compilation_chain_init_hook(self) -> None:
        """Do not look through all installed packages for extensions to numba, since kernels use none."""


class KernelCache(NullCache):  # type: ignore[misc]
    """Loads and saves one kernel. A damaged file or a failed write only costs a compilation."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options
        self._names: dict[Any, str] = {}

    @contextmanager
    def sole_right_to_compile(self, signature: Any) -> Iterator[None]:
        """If the kernel has no file, wait for any process that is making it, and make later ones wait."""
        with ExitStack() as locks:
            if not any(map(os.path.exists, self._paths(signature))):
                from filelock import FileLock

                announce_compiling()
                with suppress(OSError, NotImplementedError):  # with no lock, work may only be done twice
                    KERNEL_FOLDER.mkdir(parents=True, exist_ok=True)
                    lock = FileLock(KERNEL_FOLDER / f"{self._name(signature)}.lock", MAX_WAIT_S)
                    locks.enter_context(lock)
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Compiled code needs only numba's runtime. Its own cache loads the whole compiler, which takes 0.3 s.
        rtsys.initialize(context)
        for path in self._paths(signature):
            with suppress(Exception), path.open("rb") as file:  # unpickling damaged bytes can raise anything
                return CompileResult._rebuild(context, *_KernelUnpickler(file).load())
        announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # The annotation is a listing of the source, with its path on this machine.
        content = serialize.dumps(compiled._replace(type_annotation=None)._reduce())
        with suppress(OSError, InputError):
            KERNEL_FOLDER.mkdir(parents=True, exist_ok=True)
            with replacing(KERNEL_FOLDER / f"{self._name(signature)}{SUFFIX}") as draft:
                draft.write_bytes(content)

    def _paths(self, signature: Any) -> list[Path]:
        return [folder / f"{self._name(signature)}{SUFFIX}" for folder in _FOLDERS]

    def _name(self, signature: Any) -> str:
        if signature not in self._names:
            key = function_digest(self._function), self._options, [*map(_layout, signature)]
            digest = xxhash.xxh3_128_hexdigest(repr(key).encode())
            self._names[signature] = f"{self._function.__name__}-{digest}"
        return self._names[signature]


class _KernelUnpickler(pickle.Unpickler):
    """Reads a kernel without importing numba's implementations of arrays and lists, which take 60 ms.

    Each of numba's own functions within a kernel has an *environment*, which names its module. Machine code
    never reads that module's globals, so any other module will do.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_rebuild_env":
            return found
        return lambda home, *rest: found("numba" if home.startswith("numba.") else home, *rest)


def _layout(kind: Any) -> Any:
    """Describe one of numba's types, including the names of fields, which its own text leaves out."""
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
    announce(
        "Compiling kernels for their first use, which takes some seconds. `router compile` does them all."
    )

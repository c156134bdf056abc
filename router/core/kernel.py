"""How kernels are compiled and where the machine code is kept.

Most kernels allocate nothing: callers pass every buffer. That lets numba leave out reference counting,
which otherwise costs more than the search itself wherever arrays are passed to a helper.
"""

import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numpy as np
import xxhash
from llvmlite import ir
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.extending import intrinsic, register_jitable

from router.core.arrays import Array
from router.core.files import cache_folder, code_digest

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
KERNELS: list[Any] = []


def _kernel_folder() -> Path | None:
    """Return the folder for this very code on this very machine, if there is one. It may be read-only.

    Numba notices a change to a kernel's own file only, so the name covers every file that it may call.
    """
    code = code_digest(
        "core/kernel.py", "core/bundle.py", "core/lanes.py", "core/geometry.py", "search/*.py", "graph/*.py"
    )
    machine = (platform.machine(), llvmlite.binding.get_host_cpu_features().flatten())
    settings = (code, __file__, sys.version, numba.__version__, numba.config.BOUNDSCHECK, machine)
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "kernels")
    folder = root / xxhash.xxh3_64_hexdigest(repr(settings).encode())
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder


KERNEL_FOLDER = _kernel_folder()


class _Locator(UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba's own locators pass over a folder that they cannot write to, whatever it holds."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        locator = cls(function, file)
        locator._cache_path = os.path.join(str(KERNEL_FOLDER), cls.get_suitable_cache_subpath(file))
        return locator


class _Storage(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, in our folder. A damaged entry or a full disk costs a compilation, not an error."""

    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.njit(**OPTIONS | options)(function)
    if KERNEL_FOLDER is not None:
        compiled._cache = _Cache(function)  # what cache=True does, with the class above
    KERNELS.append(compiled)
    return cast(Function, compiled)


def allocating_kernel(function: Function) -> Function:
    """Compile a kernel that may make arrays and lists, at the price of reference counting."""
    return kernel(function, _nrt=True)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a small helper into each of its callers."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def pasted(function: Function) -> Function:
    """Paste a function into its one caller before compiling, which spares optimising its callees again."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))


# Numba turns a mix of signed and unsigned integers into floats, so stored unsigned values are made signed
# before arithmetic. An unsigned index, on the other hand, spares the test for counting from the end.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)


def _prefetch(_typing: Any, array: Any, row: Any) -> tuple[Any, Any]:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        row_bytes = builder.extract_value(view.strides, 0)
        offset = builder.mul(context.cast(builder, arguments[1], row, numba.intp), row_bytes)
        address = builder.gep(builder.bitcast(view.data, ir.IntType(8).as_pointer()), [offset])
        options = [ir.IntType(32)(value) for value in (0, 3, 1)]  # for reading, into every level, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *options])
        return context.get_dummy_value()

    return numba.none(array, row), emit


# prefetch(array, row) starts loading array[row] into the processor's cache. Any row is safe.
prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))

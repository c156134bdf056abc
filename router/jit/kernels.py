"""The decorators that compile kernels, and the few low-level operations that kernels need.

A *kernel* is a function that numba compiles and Python calls. It releases the GIL, and checks no bounds.

Most kernels allocate nothing: callers pass every buffer. That lets numba leave out reference counting, which
otherwise costs more than the search itself wherever arrays are passed to a helper.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NewType, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.experimental import structref
from numba.extending import intrinsic, models, register_jitable, register_model

from router.core.arrays import Array
from router.core.geometry import flat_distance_m, lon_scale, wrapped
from router.jit.cache import CachedKernel

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
KERNELS: list[Any] = []


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls, when it is first called."""
    compiled = CachedKernel(function, OPTIONS | options)
    KERNELS.append(compiled)
    return cast(Function, compiled)


def allocating_kernel(function: Function) -> Function:
    """Compile a kernel that may make arrays and lists, at the price of reference counting."""
    return kernel(function, _nrt=True)


def bind(compiled: Any, *fixed: Any, like: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """Return a kernel with its first arguments fixed. Calling it has a third of the usual overhead.

    The overhead is numba's check of the arguments' types, which a bound kernel skips. So the remaining
    arguments must have exactly the types of the examples in `like`. A dtype there stands for a
    one-dimensional array of it, with any stride.
    """
    others = [
        numba.typeof(np.empty(0, each)).copy(layout="A") if isinstance(each, np.dtype) else numba.typeof(each)
        for each in like
    ]
    return partial(compiled.compile((*map(numba.typeof, fixed), *others)), *fixed)


# Compiling helpers with less work.
#
# Numba optimises each helper and makes machine code of it. Then it copies the helper's intermediate code into
# each caller, and does both again. The helper's own machine code never runs, so here it is not made.


class HelperCompiler(Compiler):  # type: ignore[misc]
    """Compiles a function that only kernels call, as far as LLVM's intermediate code."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _IntermediateCode(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _IntermediateCode(JITCodeLibrary):  # type: ignore[misc]
    """A helper's code, which can be linked into a kernel but cannot be run."""

    def _optimize_functions(self, module: Any) -> None:
        """Simplify the code, so that less is copied. Numba also sets up its passes for each declaration."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Leave the optimising to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """Return a null address, as numba does for any function that Python cannot call."""
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Stand in for the execution engine, which has not seen this code. Numba calls only `set_env`."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Do nothing: an environment holds Python objects, and helpers use none."""


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, register_jitable(pipeline_class=HelperCompiler, **OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a small helper into each of its callers.

    Numba also inlines all that it calls, even a `helper`, and compiles that again for the purpose.
    """
    # This makes its callers' digests change if it becomes a plain helper.
    vars(function)["is_inlined"] = True
    return cast(
        Function, register_jitable(pipeline_class=HelperCompiler, forceinline=True, **OPTIONS)(function)
    )


def pasted(function: Function) -> Function:
    """Inline a large function into its only caller early, so that its callees are optimised only once."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))


for _function in (wrapped, lon_scale, flat_distance_m):
    inlined(_function)  # This registers the plain function itself, so kernels can call it by its own name.


# Numba turns a mix of signed and unsigned integers into floats, so stored unsigned values are made signed
# before arithmetic. An unsigned index is quicker, since numba need not test whether it is negative.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)


def _prefetch(_typing: Any, array: Any, row: Any) -> tuple[Any, Any]:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        row_bytes = builder.extract_value(view.strides, 0)
        offset = builder.mul(context.cast(builder, arguments[1], row, numba.intp), row_bytes)
        address = builder.gep(builder.bitcast(view.data, ir.IntType(8).as_pointer()), [offset])
        # LLVM's flags for: a read, kept in every level of cache, of data and not code.
        options = [ir.IntType(32)(value) for value in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *options])
        return context.get_dummy_value()

    return numba.none(array, row), emit


# prefetch(array, row) starts loading array[row] into the processor's cache. Any row is safe.
prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))


# Bundles: passing many arrays to a kernel as one argument.
#
# Numba checks and unwraps each array at each call, which for a whole map takes as long as a quarter of a
# search. A bundle holds its arrays already unwrapped, and without reference counts. So a kernel must never
# return a view of an array in a bundle.


Contents = TypeVar("Contents")


@structref.register
class _BundleType(types.StructRef):  # type: ignore[misc]
    pass


class Bundle(structref.StructRefProxy, Generic[Contents]):  # type: ignore[misc]
    contents: Contents  # for kernels only
    owner: Contents  # the same in Python, which keeps the arrays alive


structref.define_proxy(Bundle, _BundleType, ["contents"])


def _uncounted(_typing: Any, contents: Any) -> tuple[Any, Any]:
    """Return a copy of nested tuples in which no array has a reference count."""

    def stripped(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for index, part in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            item = stripped(context, builder, part, builder.extract_value(value, index))
            value = builder.insert_value(value, item, index)
        return value

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return stripped(context, builder, contents, arguments[0])

    return contents(contents), emit


uncounted = intrinsic(_uncounted)


@allocating_kernel
def _wrap(contents: Contents) -> Bundle[Contents]:
    return Bundle(uncounted(contents))


def bundle(contents: Contents) -> Bundle[Contents]:
    """Return a bundle of arrays and numbers, in tuples of any depth."""
    bundled = _wrap(contents)
    bundled.owner = contents
    return bundled


# Lanes: a row of 32-bit integers that a kernel holds in vector registers.
#
# The compiler vectorises an ordinary loop over such a row only by way of memory, which takes four times as
# long. These few operations emit vector instructions directly, and LLVM maps them to the processor's own.

LANES = 16
Lanes = NewType("Lanes", object)

_VECTOR = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


def _load(_typing: Any, array: Any, _index: Any) -> tuple[Any, Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, *arguments), align=4)

    return _lanes(array, types.intp), emit


def _store(_typing: Any, array: Any, _index: Any, _value: Any) -> tuple[Any, Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, *arguments[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _lanes), emit


def _filled(_typing: Any, _number: Any) -> tuple[Any, Any]:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _VECTOR(None))

    return _lanes(types.int32), emit


def _add(_typing: Any, _a: Any, _b: Any) -> tuple[Any, Any]:
    return _lanes(_lanes, _lanes), lambda _context, builder, _signature, arguments: builder.add(*arguments)


def _where_less(_typing: Any, _a: Any, _b: Any, _then: Any, _otherwise: Any) -> tuple[Any, Any]:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *arguments[:2]), *arguments[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), emit


# `load` and `store` see a contiguous int32 array as a list of rows of LANES, whatever its shape.
load = cast(Callable[[Array, int], Lanes], intrinsic(_load))
store = cast(Callable[[Array, int, Lanes], None], intrinsic(_store))
filled = cast(Callable[[int], Lanes], intrinsic(_filled))
add = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_add))
# where_less(a, b, then, otherwise) is np.where(a < b, then, otherwise).
where_less = cast(Callable[[Lanes, Lanes, Lanes, Lanes], Lanes], intrinsic(_where_less))

"""Rows of 32-bit integers that kernels hold in vector registers.

The compiler vectorises a loop over lanes only through memory, which takes four times as long. These few
operations say it outright, and LLVM maps them to whatever the processor has.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from router.core.arrays import Array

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

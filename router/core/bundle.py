"""Handing many arrays to a kernel for the price of one.

Numba checks and unwraps each array at each call, which for a whole map takes as long as a quarter of a
search. A bundle holds them already unwrapped, and without the counts of references that numba would
otherwise raise and lower for each. So a kernel must not return a view of one.
"""

from typing import Any, Generic, TypeVar

from numba import types
from numba.experimental import structref
from numba.extending import intrinsic

from router.core.kernel import allocating_kernel

Contents = TypeVar("Contents")


@structref.register
class _BundleType(types.StructRef):  # type: ignore[misc]
    pass


class Bundle(structref.StructRefProxy, Generic[Contents]):  # type: ignore[misc]
    contents: Contents  # for kernels only
    owner: Contents  # the same in Python, which keeps the arrays alive


structref.define_proxy(Bundle, _BundleType, ["contents"])


def _uncounted(_typing: Any, contents: Any) -> tuple[Any, Any]:
    def stripped(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for index, part in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            item = stripped(context, builder, part, builder.extract_value(value, index))
            value = builder.insert_value(value, item, index)
        return value

    return contents(contents), lambda context, builder, _, values: stripped(
        context, builder, contents, *values
    )


uncounted = intrinsic(_uncounted)


@allocating_kernel
def _wrap(contents: Contents) -> Bundle[Contents]:
    return Bundle(uncounted(contents))


def bundle(contents: Contents) -> Bundle[Contents]:
    """Return a bundle of arrays and numbers, in tuples of any depth."""
    bundled = _wrap(contents)
    bundled.owner = contents
    return bundled

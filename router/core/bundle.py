"""Handing many arrays to a kernel for the price of one.

Numba checks and unwraps each array at each call, which for a whole map takes as long as a quarter of a
search. A bundle holds them already unwrapped.
"""

from typing import Generic, TypeVar

from numba import types
from numba.experimental import structref

from router.core.kernel import allocating_kernel

Contents = TypeVar("Contents")


@structref.register
class _BundleType(types.StructRef):  # type: ignore[misc]
    pass


class Bundle(structref.StructRefProxy, Generic[Contents]):  # type: ignore[misc]
    contents: Contents  # for kernels only


structref.define_proxy(Bundle, _BundleType, ["contents"])


@allocating_kernel
def bundle(contents: Contents) -> Bundle[Contents]:
    return Bundle(contents)

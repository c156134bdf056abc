"""Directed edges, by number.

Edge e is travelled along its way as directed edge 2e, and against it as 2e + 1. These functions take single
numbers or arrays, in Python or in kernels.
"""

from typing import Any, TypeVar

from router.core.arrays import Array
from router.core.kernel import inlined

Numbers = TypeVar("Numbers", int, Array)


@inlined
def edge_of(directed: Numbers) -> Numbers:
    return directed >> 1


@inlined
def reverse(directed: Numbers) -> Numbers:
    """Return the same edge, travelled the other way."""
    return directed ^ 1


@inlined
def is_against(directed: Any) -> Any:
    """Tell whether it runs against its way's own direction."""
    return directed & 1 == 1


@inlined
def directed_edge(edge: Any, against: Any) -> Any:
    return 2 * edge + against

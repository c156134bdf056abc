"""Checks that what is timed gives real answers."""

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.harness import require


def require_alike(what: str, ours: ArrayLike, theirs: ArrayLike, factor: float = 1.25) -> None:
    """Require that both routers answer most trips, and that the median ratio is within `factor`.

    Their rules differ, so their answers cannot be required to be equal.
    """
    a = np.asarray(ours, float)
    b = np.asarray(theirs, float)
    both = np.isfinite(a) & np.isfinite(b) & (a > 0) & (b > 0)
    require(both.mean() >= 0.8, f"{what} can be compared with ours on only {both.mean():.0%} of the trips")
    ratio = np.median(b[both] / a[both])
    require(1 / factor <= ratio <= factor, f"{what} are typically {ratio:.2f} times ours")

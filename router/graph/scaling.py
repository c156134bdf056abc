"""Turning a user's float weights into integer costs, as finely as the longest route allows."""

import math

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from router.core.arrays import Array
from router.core.errors import InputError
from router.graph.connectivity import components
from router.graph.streets import Streets, reverse
from router.search.graph import UNREACHABLE


def scaled_costs(streets: Streets, weights: Array, cost_per_weight: float = math.inf) -> tuple[Array, float]:
    """Return each directed edge's cost, and the scale: the one given, unless a route could overflow with it.

    An infinite weight marks a closed edge, whose cost is left at 0.
    """
    usable = weights < np.inf
    longest = _longest_path_bound(streets, weights, usable)
    # No shortest path uses an edge that is heavier than the bound.
    capped = np.minimum(weights, 1.01 * longest) * usable
    # The costliest leg is a whole path plus a part of an edge at each end, and must stay below UNREACHABLE.
    if (longest + 2 * capped.max()) * cost_per_weight >= UNREACHABLE:
        cost_per_weight = UNREACHABLE / 3.1 / longest
    return np.floor(capped * cost_per_weight), cost_per_weight


def _longest_path_bound(streets: Streets, weights: Array, usable: Array) -> float:
    """Return an upper bound on the weight of any shortest path. The tighter it is, the finer the rounding."""
    count = streets.junction_count
    directed = np.flatnonzero(usable)
    tails = streets.tails()[directed]
    heads = streets.tails()[reverse(directed)]
    weights = weights[directed]
    labels = components(count, tails, heads, "strong")
    in_main = labels == np.bincount(labels).argmax()
    lightest_first = np.argsort(weights)
    _, chosen = np.unique((tails * count + heads)[lightest_first], return_index=True)
    # Keep only the lightest of parallel edges, which a sparse matrix would add up.
    kept = lightest_first[chosen]
    links = csr_matrix((weights[kept], (tails[kept], heads[kept])), shape=(count, count))
    hub = int(in_main.argmax())
    # Within the main component, no shortest path is heavier than the way to one hub and on from it.
    across_main = sum(dijkstra(matrix, indices=[hub])[0, in_main].max() for matrix in (links, links.T))
    # Outside it, a path leaves each junction at most once, and it leaves the main component at most once.
    heaviest_exit = np.zeros(count)
    outside = ~(in_main[tails] & in_main[heads])
    np.maximum.at(heaviest_exit, np.where(in_main[tails], hub, tails)[outside], weights[outside])
    bound = float(across_main + heaviest_exit.sum()) or float(weights.max(initial=0)) or 1.0
    if not 1e-290 < bound < 1e290:
        raise InputError(f"The graph's paths weigh about {bound:.0e}. Scale its weights toward 1.")
    return bound

"""The solver of loops through one node of each stop, held against every choice."""

from itertools import pairwise, permutations

import numpy as np
import pytest

from router.features.tours import tsp
from router.features.tours.tsp import best_loop


def random_problem(random, count, most_nodes):
    """Return costs, each node's stop and its opposite, for stop 0 and so many others."""
    stops = np.append(0, np.arange(1, count + 1).repeat(random.integers(1, most_nodes, count, endpoint=True)))
    opposites = np.concatenate([np.flatnonzero(stops == stop)[::-1] for stop in range(count + 1)])
    return random.integers(1, 100, (len(stops), len(stops))).astype(float), stops, opposites


def loop_cost(costs, stops, order):
    least = np.zeros(1)
    for before, after in pairwise([0, *order, 0]):
        least = (least[:, None] + costs[np.ix_(stops == before, stops == after)]).min(axis=0)
    return least.item()


@pytest.mark.parametrize("most_nodes", [1, 3])
def test_small_loops_are_exact_even_with_missing_legs(most_nodes):
    random = np.random.default_rng(0)
    for count in [1, 2, 3, 4, 5] * 4:
        costs, stops, opposites = random_problem(random, count, most_nodes)
        costs[random.random(costs.shape) < 0.25] = np.inf
        order = best_loop(costs, stops, opposites)
        assert sorted(order) == list(range(1, count + 1))
        assert loop_cost(costs, stops, order) == min(
            loop_cost(costs, stops, each) for each in permutations(order)
        )


@pytest.mark.parametrize("count", [9, 13])
def test_the_search_pays_for_each_leg_in_its_own_direction(monkeypatch, count):
    random = np.random.default_rng(count)
    problems = [random_problem(random, count, 1) for _ in range(5)]

    def solved():
        return [
            loop_cost(costs, stops, best_loop(costs, stops, opposites))
            for costs, stops, opposites in problems
        ]

    exact = solved()
    monkeypatch.setattr(tsp, "MAX_EXACT_STOPS", 3)
    assert solved() == exact


def test_the_search_keeps_to_the_only_legal_order():
    along = np.append(0, 1 + np.random.default_rng(0).permutation(40)).astype(float)
    costs = np.where(along >= along[:, None], along - along[:, None], np.inf)
    costs[:, 0] = 0
    stops = np.arange(len(along))
    assert best_loop(costs, stops, stops) == np.argsort(along)[1:].tolist()

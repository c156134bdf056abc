"""Routes on random towns are legal, and no legal route is shorter, says an independent oracle."""

import math
import random
import string
from itertools import pairwise, product

import pytest

from drawing import Drawing
from oracle import Oracle
from router import ALGORITHMS, CAR, NoRouteError

TURNS_FREELY = CAR.derive(u_turn_detour_m=0)
ROUNDING_M = 0.2  # lengths are whole centimetres for each edge


def random_town(rng):
    """Draw an uneven grid with gaps, bends, one-ways, ways through junctions and crowded restrictions."""
    rows, columns = (sorted(rng.sample(range(0, 28, 4), count)) for count in (3, rng.choice([3, 4])))
    letters, marks = iter(string.ascii_letters), {}

    def mark(cell):
        return marks.get(cell) or marks.setdefault(cell, next(letters))

    lines = [[(r, c) for c in columns] for r in rows] + [[(r, c) for r in rows] for c in columns]
    names = []
    for line in lines:
        for a, b in pairwise(line):
            if rng.random() < 0.1:
                continue
            bend = (a[0] + 1, a[1] + 2) if a[0] == b[0] else (a[0] + 2, a[1] + 1)
            rest = (mark(bend) if rng.random() < 0.3 else "") + mark(b)
            if a != line[0] and names and names[-1][-1] == mark(a) and rng.random() < 0.25:
                names[-1] += rest
            else:
                names.append(mark(a) + rest)
    ways = {name: rng.choice(["", "", "", "", "", "oneway=yes", "oneway=-1"]) for name in names}
    picture = "\n".join("".join(marks.get((r, c), " ") for c in range(28)) for r in range(28))
    return Drawing(picture, ways, turns=random_restrictions(rng, ways), step_m=25)


def random_high_street(rng):
    """Draw one street with side turnings. Long restrictions overlap there, and no trip can ignore them."""
    ways = dict.fromkeys(["ab", "bc", "cd", "de", "ef", "bg", "ch", "di", "ej"], "")
    turns = random_restrictions(rng, ways, least_ways=3)
    return Drawing("a b  c d   e f\n  g    i\n     h     j", ways, turns=turns)


def random_restrictions(rng, ways, least_ways=2):
    """Return restrictions that may overlap but never contradict, as those are settled by other rules."""
    runs = [name for name in ways if ways[name] != "oneway=-1"]
    runs += [name[::-1] for name in ways if ways[name] != "oneway=yes"]
    walks, only, banned, turns = [], [], [], []
    for _ in range(rng.randint(4, 16)):
        # Half begin with a part of an earlier one.
        walk = (
            rng.choice(walks)[rng.randrange(2) :][:2] if walks and rng.random() < 0.5 else [rng.choice(runs)]
        )
        for _ in range(rng.randint(least_ways, 5) - len(walk)):
            onward = [run for run in runs if run[0] == walk[-1][-1] and all(run[-1] != w[0] for w in walk)]
            walk += rng.sample(onward, min(1, len(onward)))
        if rng.random() < 0.2 or len(walk) == 1:
            walk = [walk[0], walk[0][::-1]]
        if walk[-1] not in runs:
            continue
        nodes = walk[0][-2:] + "".join(run[1:] for run in walk[1:-1]) + walk[-1][1]
        is_only = rng.random() < 0.3
        if is_only and (any(nodes[:2] == o[:2] for o in only) or any(ban in nodes for ban in banned)):
            continue
        if not is_only and any(nodes in o for o in only):
            continue
        (only if is_only else banned).append(nodes)
        walks.append(walk)
        start, *vias, end = (run if run in ways else run[::-1] for run in walk)
        kind = ("only_" if is_only else "no_") + ("u_turn" if start == end else "straight_on")
        turns.append((start, " ".join(vias) or walk[0][-1], end, f"restriction={kind}"))
    return turns


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("draw", [random_town, random_high_street])
def test_routes_are_legal_and_shortest(draw, seed, tmp_path):
    rng = random.Random(seed)
    town = draw(rng)
    city, oracle = town.open(tmp_path, profile=TURNS_FREELY, metric="distance"), Oracle(town.write(tmp_path))
    assert city.info()["restrictions_applied"] == len(town.turns)
    segments = [pair for nodes in oracle.ways.values() for pair in pairwise(nodes)]
    chosen = rng.sample(segments, 5)
    stops = [(*segment, rng.uniform(0.1, 0.9)) for segment in [*chosen, *chosen[:2]]]
    stops += rng.sample(sorted({node for segment in segments for node in segment}), 5)

    for start, end in product(stops, repeat=2):
        shortest_m, ends = oracle.shortest_m(start, end), (oracle.point(start), oracle.point(end))
        # A short reach keeps a stop from moving to a better connected street.
        options = {"algorithm": rng.choice(ALGORITHMS), "max_snap_m": 1}
        if shortest_m == math.inf:
            with pytest.raises(NoRouteError):
                city.route(*ends, **options)
            continue
        route = city.route(*ends, **options)
        trip = (start, route.node_ids, end, options)
        driven_m = sum(oracle.metres(a, b) for a, b in pairwise([start, *route.node_ids, end]))
        assert oracle.is_legal(start, route.node_ids, end), trip
        assert driven_m == pytest.approx(shortest_m, abs=ROUNDING_M), trip
        assert route.distance_m == pytest.approx(shortest_m, abs=ROUNDING_M), trip


@pytest.mark.parametrize(
    ("turn", "legal", "illegal"),
    [
        (("ab", "b", "be", "restriction=no_right_turn"), ["abc", "eba", "abcbe"], ["abe"]),
        (("ab", "b", "bc", "restriction=only_straight_on"), ["ab", "abc", "cbe"], ["abe", "aba"]),
        (("ab", "bc", "cf", "restriction=no_right_turn"), ["abcd", "ebcf", "fcba"], ["abcf", "ebabcf"]),
        (("ab", "bc", "cf", "restriction=only_right_turn"), ["abc", "abcf", "ebcd"], ["abcd", "abe"]),
    ],
)
def test_the_oracle_reads_restrictions(turn, legal, illegal, tmp_path):
    town = Drawing("abcd\n ef", dict.fromkeys(["ab", "bc", "cd", "be", "cf"], ""), turns=[turn])
    oracle = Oracle(town.write(tmp_path))
    for walk in legal + illegal:
        nodes = [town.node_id[mark] for mark in walk]
        assert oracle.is_legal(nodes[0], nodes, nodes[-1]) == (walk in legal), walk

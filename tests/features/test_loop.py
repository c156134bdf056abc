"""Loops, held against the turn graph and against their own pieces."""

import json
import pickle

import numpy as np
import pytest

from command import run
from drawing import Drawing
from router import InputError, NoRouteError, Router
from router.search.graph import UNREACHABLE, vertex_of

HOME = "Bulevardi 14"


def is_legal(route):
    """Tell whether the turn graph has a path along the route's edges."""
    turns = route._trip.network.turns
    first, *others = route._trip.edges
    vertices = turns.directed_edges["first_vertex"][[first]]
    for edge in others:
        arcs = turns.graph.arcs[turns.graph.leaving(vertices)[0]]
        ahead = vertex_of(arcs["to"][arcs["cost"] < UNREACHABLE])
        vertices = ahead[turns.vertex_edges[ahead] == edge]
    return len(vertices) > 0


@pytest.mark.parametrize(
    ("profile", "size", "wanted"),
    [("foot", "distance_m", 2000), ("bike", "duration_s", 600), ("car", "distance_m", 3000)],
)
def test_loops_are_legal_and_of_the_size_and_each_seed_has_its_own(profile, size, wanted):
    city = Router.sample(profile)
    loops = [city.loop(HOME, **{size: wanted}, seed=seed) for seed in range(6)]
    assert np.median([abs(getattr(loop, size) / wanted - 1) for loop in loops]) <= 0.05
    assert len({tuple(loop.node_ids) for loop in loops}) >= 5  # by car, the sample has few
    assert city.loop(HOME, **{size: wanted}, seed=3).node_ids == loops[3].node_ids
    twice = []
    for loop in loops:
        assert is_legal(loop)
        assert loop.coordinates[0].tolist() == loop.coordinates[-1].tolist()
        assert sum(step.distance_m for step in loop.steps) == pytest.approx(loop.distance_m)
        on_streets_ms = 1000 * loop.duration_s - loop._trip.legs["off_road_ms"][0]
        assert loop._trip.pieces["duration_ms"].sum() == pytest.approx(on_streets_ms, abs=2)
        segments = np.sort(np.column_stack((loop.node_ids[:-1], loop.node_ids[1:])))
        twice.append(1 - len(np.unique(segments, axis=0)) / len(segments))
    assert max(twice) <= 0.1


BLOCK = "a 1 b   e\n\n\n\nd   c   f"


def test_a_loop_keeps_to_one_way_streets_and_leaves_out_spurs(tmp_path):
    town = Drawing(BLOCK, {"ab": "", "bc": "oneway=yes", "cd": "", "da": "", "be": "", "cf": ""}, step_m=100)
    city = town.open(tmp_path)
    for seed in range(4):
        loop = city.loop(town.points["1"], 1700, seed=seed)
        assert loop.distance_m == pytest.approx(1600, rel=0.01)
        assert loop.coordinates[1].tolist() == pytest.approx(town.points["b"])
    assert [note.kind for note in pickle.loads(pickle.dumps(loop)).notes] == ["loop"]
    assert loop.title.startswith("Loop from")


def test_a_spur_that_ends_in_a_ring_is_left_out(tmp_path):
    plan = "a 1 b   ef\n        hg\n\n\nd   c"
    ways = {"ab": "", "bc": "", "cd": "", "da": "", "be": "", "efghe": "oneway=yes"}
    town = Drawing(plan, ways, step_m=100)
    city = town.open(tmp_path)
    for seed in range(4):
        # With the spur it would be just this long, and over a quarter of it would be travelled twice.
        assert city.loop(town.points["1"], 2800, seed=seed).distance_m == pytest.approx(1600, rel=0.01)


@pytest.mark.parametrize("tags", ["access=private", "access=destination"])
def test_a_loop_has_no_business_on_a_restricted_road(tmp_path, tags):
    town = Drawing(
        BLOCK, {"ab": "", "bc": "", "cd": "", "da": "", "be": "", "ef": tags, "fc": ""}, step_m=100
    )
    city = town.open(tmp_path)
    for seed in range(4):
        # The way round by that road would be just this long.
        assert not city.loop(town.points["1"], 2400, seed=seed).restricted


@pytest.mark.parametrize("tags", ["access=private", "access=destination"])
def test_a_loop_may_start_on_an_open_path_behind_a_restricted_road(tmp_path, tags):
    plan = "f1e a   b\n\n\n\n    d   c"
    town = Drawing(plan, {"ab": "", "bc": "", "cd": "", "da": "", "ae": tags, "ef": ""}, step_m=100)
    loop = town.open(tmp_path, profile="foot").loop(town.points["1"], 2200)
    assert loop.distance_m == pytest.approx(2200, rel=0.01)


def test_a_loop_keeps_off_closed_streets_and_may_start_on_one(sample):
    closed = sample.scenario(closed=["Mannerheimintie", "Bulevardi"])
    loop = closed.loop(HOME, 2500)
    assert loop.distance_m == pytest.approx(2500, rel=0.15)
    assert "Mannerheimintie" not in set(loop.to_frame()["name"])


def test_a_loop_that_the_map_cannot_hold_is_refused(sample):
    with pytest.raises(NoRouteError, match=r"No loop of about 200.* km .* larger map"):
        sample.loop(HOME, 200_000)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"distance_m": 1, "duration_s": 1},
        {"distance_m": 0},
        {"duration_s": "5"},
        {"distance_m": 9, "seed": 0.5},
    ],
)
def test_a_bad_size_or_seed_is_refused(sample, given):
    with pytest.raises(InputError, match=r"either|must be"):
        sample.loop(HOME, **given)


def test_the_command_gives_the_loop_of_the_call(sample, tmp_path):
    ran = run("loop", HOME, "--sample", "--km", "3", "--seed", "2", "--json", "-o", tmp_path / "loop.gpx")
    assert json.loads(ran.out)["node_ids"] == sample.loop(HOME, 3000, seed=2).node_ids
    assert "<trkpt" in (tmp_path / "loop.gpx").read_text()
    assert "--km or --minutes" in run("loop", HOME, "--sample").err

"""Profiles that users derive from the built-in ones."""

import math

import numpy as np
import pytest

from atlas import Atlas, shortcut
from router import BIKE, CAR, FOOT, InputError

LORRY = CAR.derive("lorry", height_m=4, width_m=2.5, length_m=16, weight_t=12)
TOO_SMALL = [
    "maxheight=3.8",
    "maxheight=12'6\"",
    "maxheight=12 ft 6 in",
    "maxwidth=2,3 m",
    "maxlength=12",
    "maxweight=7.5",
    "maxweight=10 st",
    "maxweight=20,000 lbs",
    "maxweightrating=7.5",
    "maxweightrating:hgv=7.5",
    "hgv=no",
    "hgv=destination",
]
LARGE_ENOUGH = ["maxheight=4", "maxheight=none", "maxweight=12 t", "maxweight:bus=3", "maxaxleload=10"]
OTHERS = ["", "highway=footway", "highway=footway|bicycle=yes", "toll=yes", "ref=B 1", "maxspeed=50"]
LIMITS = ["highway=primary|maxspeed=100|maxspeed:hgv=30", "highway=primary|maxspeed=30|maxspeed:hgv=60"]


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    pages = {tags: shortcut(tags) for tags in TOO_SMALL + LARGE_ENOUGH + OTHERS + LIMITS}
    return Atlas(tmp_path_factory.mktemp("profiles"), pages)


def speed_kmh(route):
    return 3.6 * route.distance_m / route.duration_s


@pytest.mark.parametrize("tags", TOO_SMALL + LARGE_ENOUGH)
def test_size_limits_bind_the_vehicles_that_exceed_them(tags, atlas):
    assert atlas.spell(tags, "ad", LORRY) == ("abefcd" if tags in TOO_SMALL else "abmcd")
    assert atlas.spell(tags, "ad") == "abmcd"


@pytest.mark.parametrize("tags", LIMITS)
def test_a_lorry_keeps_the_lower_of_its_own_limit_and_the_general_one(tags, atlas):
    assert speed_kmh(atlas.route(tags, "bc", LORRY)) == pytest.approx(
        30 * CAR.share_of_limit.get("primary", CAR.share_of_limit["*"]), rel=0.01
    )


def test_a_lorry_made_light_again_is_a_car():
    assert LORRY.derive(weight_t=2).modes == CAR.modes
    assert LORRY.derive(height_m=3).modes == LORRY.derive(weight_t=40).modes == ("hgv", *CAR.modes)


@pytest.mark.parametrize("tags", ["", "maxspeed=50"])
@pytest.mark.parametrize("changes", [{"speeds_kmh": {"residential": 9}}, {"max_speed_kmh": np.int64(9)}])
def test_a_new_speed_holds_with_or_without_a_limit(tags, changes, atlas):
    assert speed_kmh(atlas.route(tags, "bc", CAR.derive(**changes))) == pytest.approx(9, rel=0.01)


def test_a_new_speed_opens_no_closed_class(atlas):
    assert atlas.spell("highway=footway", "ad", CAR.derive(speeds_kmh={"footway": 20})) == "abefcd"
    careful = BIKE.derive(speeds_kmh={"footway": 9})
    assert "pushed" in atlas.route("highway=footway", "bc", careful).notes[0]
    assert speed_kmh(atlas.route("highway=footway|bicycle=yes", "bc", careful)) == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize("tag", ["toll=yes", "ref=B 1"])
def test_any_tag_can_close_a_road_or_put_one_off_it(tag, atlas):
    for changes in ({"closed_by": (*CAR.closed_by, tag)}, {"reluctance": {tag: 50}}):
        assert atlas.spell(tag, "ad", CAR.derive(**changes)) == "abefcd"


def test_reluctance_never_shows_in_the_time(atlas):
    wary, plain = (atlas.route("toll=yes", "bc", p) for p in (CAR.derive(reluctance={"toll=yes": 2}), CAR))
    assert wary.duration_s == plain.duration_s
    assert wary.cost > plain.cost


@pytest.mark.parametrize("profile", [CAR, BIKE, FOOT], ids=["car", "bike", "foot"])
def test_deriving_updates_a_copy(profile):
    before = repr(profile)
    derived = profile.derive("mine", speeds_kmh={"service": 3}, delays={"signal_s": 99})
    assert derived.speeds_kmh == {**profile.speeds_kmh, "service": 3}
    assert vars(derived.delays) == vars(profile.delays) | {"signal_s": 99}
    assert (derived.name, repr(profile), profile.derive()) == ("mine", before, profile)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"height": 3}, "height_m"),
        ({"height_m": "3 m"}, "height_m"),
        ({"height_m": {"roof": 3}}, "height_m"),
        ({"weight_t": -1}, "weight_t"),
        ({"speeds_kmh": 30}, "speeds_kmh"),
        ({"speeds_kmh": {"residental": 30}}, "residental"),
        ({"speeds_kmh": {"residential": 0}}, "residential"),
        ({"speeds_kmh": {"residential": math.nan}}, "residential"),
        ({"delays": 5}, "delays"),
        ({"delays": {"signal": 5}}, "signal_s"),
        ({"delays": {"signal_s": math.inf}}, "signal_s"),
        ({"closed_by": "toll=yes"}, "closed_by"),
        ({"modes": ()}, "modes"),
    ],
    ids=str,
)
def test_a_mistake_is_named(changes, named):
    with pytest.raises(InputError, match=named):
        CAR.derive(**changes)

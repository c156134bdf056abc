"""Time lost at junctions. Each cause is measured alone, by a profile that has no other delay."""

import dataclasses
from xml.etree.ElementTree import tostring

import numpy as np
import pytest

from atlas import Atlas
from drawing import Drawing
from router import CAR, Router
from router.profiles.countries import countries_at

# Not quite 0, since a signal that costs nothing is no signal, and the usual priorities hold there.
NO_DELAYS = dict.fromkeys(dataclasses.asdict(CAR.delays), 0.001)
SIGNAL, STOP, GIVE_WAY = "highway=traffic_signals", "highway=stop", "highway=give_way"
MAIN = "highway=secondary|maxspeed=50"
CROSS = "\n".join(["       n", *[""] * 5, "       a", "w     bmc     e", "       d", *[""] * 5, "       s"])


def cross(nodes=None, across=MAIN):
    """Return a crossroads m, with the nodes a, b, c and d 15 m from it on its four arms."""
    return {"picture": CROSS, "ways": {"wbmce": across, "namds": ""}, "nodes": nodes, "step_m": 15}


PAGES = {
    "plain": cross(),
    "equals": cross(across=""),
    "signal": cross({"m": SIGNAL}),
    "stop lines": cross(dict.fromkeys("abcd", SIGNAL)),
    "signals everywhere": cross(dict.fromkeys("abcdm", SIGNAL)),
    "facing": cross({"b": f"{SIGNAL}|traffic_signals:direction=forward"}),
    "blinker": cross({"m": f"{SIGNAL}|traffic_signals=blinker"}),
    "dual": {
        "picture": "     n o\n\nw    a b    e\n\n     s t",
        "ways": {"wabe": MAIN, "nas": "oneway=yes", "tbo": "oneway=yes"},
        "nodes": dict.fromkeys("ab", SIGNAL),
        "step_m": 10,
    },
    "two junctions": {"picture": "w a b e", "ways": {"wabe": MAIN}, "nodes": dict.fromkeys("ab", SIGNAL)},
    "stop sign": cross({"a": STOP}),
    "stop sign facing": cross({"d": f"{STOP}|direction=backward"}),
    "stop on junction": cross({"m": STOP}),
    "all-way stop": cross({"m": f"{STOP}|stop=all"}),
    "give way": cross({"a": GIVE_WAY}, across=""),
    "gate": cross({"b": "barrier=lift_gate"}),
    "seven signals": {
        "picture": "  y               z\na b c d e f g h i j k",
        "ways": dict.fromkeys(("ab", "jk", "bcdefghij", "byzj"), MAIN),
        "nodes": dict.fromkeys("cdefghi", SIGNAL),
    },
}


def with_only(cause, **changes):
    return CAR.derive(delays=NO_DELAYS | {cause: 10}, **changes)


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return Atlas(tmp_path_factory.mktemp("delays"), PAGES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "page", "counts"),
    [
        ("signal_s", "plain", {"we": 0}),
        ("signal_s", "signal", {"we": 1, "ns": 1, "wn": 1}),
        ("signal_s", "stop lines", {"we": 1, "ew": 1, "ns": 1, "wn": 1}),
        ("signal_s", "signals everywhere", {"we": 1, "sw": 1}),
        ("signal_s", "facing", {"we": 1, "ew": 0}),
        ("signal_s", "blinker", {"we": 0}),
        ("signal_s", "dual", {"we": 1, "ew": 1}),
        ("signal_s", "two junctions", {"we": 2}),
        ("stop_s", "stop sign", {"ns": 1, "sn": 0, "we": 0}),
        ("stop_s", "stop sign facing", {"ns": 0, "sn": 1}),
        ("stop_s", "stop on junction", {"ns": 1, "sn": 1, "we": 0}),
        ("stop_s", "all-way stop", {"ns": 1, "we": 1}),
        ("give_way_s", "give way", {"ns": 1, "sn": 0, "we": 0}),
        ("give_way_s", "plain", {"ns": 1, "ne": 1, "we": 0, "ws": 0}),
        ("give_way_s", "signal", {"ns": 0}),
        ("give_way_s", "stop lines", {"ns": 0}),
        ("crossroads_s", "equals", {"we": 1, "ns": 1}),
        ("side_street_s", "plain", {"we": 1, "ns": 0}),
        ("right_angle_s", "plain", {"we": 0, "wn": 1, "ws": 1}),
        ("oncoming_s", "plain", {"we": 0, "wn": 1, "ws": 0}),
        ("gate_s", "gate", {"we": 1, "ew": 1, "ns": 0}),
    ],
)
def test_how_often_a_delay_is_met(cause, page, counts, atlas):
    profiles = with_only(cause), CAR.derive(delays=NO_DELAYS)
    for trip, count in counts.items():
        delayed, free = (atlas.route(page, trip, profile).duration_s for profile in profiles)
        assert (delayed - free) / 10 == pytest.approx(count, abs=0.01), trip


def test_seven_signals_cost_more_than_a_short_detour(atlas):
    assert atlas.spell("seven signals", "ak") == "abyzjk"
    assert atlas.spell("seven signals", "ak", metric="distance") == "abcdefghijk"


@pytest.mark.parametrize(
    ("origin", "setting", "keeps_left"),
    [
        ((51.5, -0.1), None, True),
        ((35.7, 139.7), None, True),
        ((-33.9, 151.2), None, True),
        ((50.95, 1.85), None, False),
        ((40.7, -74.0), None, False),
        ((40.7, -74.0), True, True),
    ],
    ids=["London", "Tokyo", "Sydney", "Calais", "New York", "told so"],
)
def test_oncoming_traffic_is_mirrored_where_traffic_keeps_left(origin, setting, keeps_left, tmp_path):
    drawing = Drawing(**cross(), origin=origin)
    city = drawing.open(tmp_path, profile=with_only("oncoming_s", keeps_left=setting))
    left, right = (drawing.route(city, trip).duration_s for trip in ("wn", "ws"))
    assert right - left == pytest.approx(10 if keeps_left else -10, abs=0.1)


@pytest.mark.parametrize(("origin", "clockwise"), [((50.0, 10.0), True), ((51.5, -0.1), False)])
def test_roundabouts_overrule_the_position(origin, clockwise, tmp_path):
    rings = ["abcda", "efghe", "ijkli"]
    ways = {ring if clockwise else ring[::-1]: "junction=roundabout" for ring in rings}
    drawing = Drawing("ab ef ij\ndc hg lk", ways, step_m=20, origin=origin)
    assert drawing.open(tmp_path).info()["keeps_left"] is clockwise


def test_each_side_of_a_border_keeps_its_own_side_of_the_road(tmp_path):
    dover, calais = (Drawing(**cross(), origin=origin) for origin in ((51.13, 1.3), (50.95, 1.85)))
    osm = calais.element()
    for item in osm.iter():
        item.attrib |= {key: f"10{item.get(key)}" for key in {"id", "ref"} & item.attrib.keys()}
    osm.extend(dover.element())
    (tmp_path / "strait.osm").write_bytes(tostring(osm))
    city = Router.open(tmp_path / "strait.osm", profile=with_only("oncoming_s"))
    for town, right_less_left_s in ((dover, 10), (calais, -10)):
        left, right = (town.route(city, trip).duration_s for trip in ("wn", "ws"))
        assert right - left == pytest.approx(right_less_left_s, abs=0.1)


def test_countries_are_told_apart_near_their_borders():
    towns = {
        "VN": (21.03, 105.85),  # Hanoi, which keeps Bangkok's time
        "TH": (17.87, 102.74),
        "LA": (17.97, 102.6),
        "HK": (22.5, 114.13),
        "CN": (22.55, 114.11),
        "GI": (36.14, -5.35),
        "": (30, -40),
    }
    assert countries_at(np.array(list(towns.values()))).tolist() == list(towns)

"""Input past a stated limit is refused, and no text breaks a parser."""

import gzip
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drawing import Drawing
from router import BIKE, CAR, FOOT, InputError, MapFileError, NoRouteError, Router
from router.geocode.locating import locate
from router.profiles import values
from router.profiles.access import node_access
from router.profiles.conditions import read_condition, working_hour_combinations
from router.profiles.travel import traversal_along

POINT = (60.17, 24.94)
PIECES = [
    *"0159.,:;|'\"()@<>=- \t²٣",
    "mph",
    "km/h",
    "t",
    "kg",
    "ft",
    "DE:",
    "zone",
    "PT",
    "H",
    "M",
    "none",
    "weight",
    "1e9",
    "nan",
]
tag_values = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=20)
KEYS = [
    "maxspeed",
    "maxspeed:forward",
    "maxheight",
    "maxweight",
    "access",
    "oneway",
    "surface",
    "barrier",
    "bicycle",
]


@given(st.lists(tag_values, min_size=10, max_size=10))
def test_any_tag_value_is_a_positive_amount_or_unknown(texts):
    for text in texts:
        for parse in (values.speed_kmh, values.length_m, values.weight_t, values.duration_s):
            assert parse(text) is None or parse(text) > 0
        for condition in (text, *(condition for _, condition in values.conditional_values(text))):
            found, _ = read_condition(condition, CAR)
            assert found is None or set(working_hour_combinations((found,))) in ({0}, {1}, {0, 1})


@given(st.dictionaries(st.sampled_from(KEYS), tag_values), st.sampled_from([CAR, BIKE, FOOT]))
def test_any_tags_give_a_usable_speed(tags, profile):
    assert 0 < traversal_along(tags | {"highway": "primary"}, profile, 0).speed_kmh < math.inf
    assert 0 <= node_access(tags, profile) <= 3


@given(tag_values)
def test_any_text_is_a_point_an_address_or_an_error(text):
    try:
        lat, lon, _ = locate(text, lambda _: POINT)
    except InputError:
        return
    assert abs(lat) <= 90 and abs(lon) <= 180


def test_too_many_stops_cells_or_characters(sample):
    for call, said in (
        (lambda: sample.route(*[POINT] * 10_001), "10,000 stops"),
        (lambda: sample.matrix([POINT] * 16_000), "250,000,000 cells"),
        (lambda: sample.route("a" * 10**6, POINT), "500 characters"),
        (lambda: sample.geocode("a " * 10**6), "characters"),
    ):
        with pytest.raises(InputError, match=said):
            call()


@pytest.mark.slow
def test_xml_that_expands_without_end(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    doctype = f'<?xml version="1.0"?><!DOCTYPE osm [<!ENTITY e0 "ha">{entities}]>'
    files = {
        "entities.osm": f'{doctype}<osm version="0.6"><remark>&e10;</remark></osm>'.encode(),
        "entities.graphml": f"{doctype}<graphml><graph>&e10;</graph></graphml>".encode(),
        "spaces.osm.gz": gzip.compress(b'<osm version="0.6">') + gzip.compress(b" " * 10**7) * 100,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(MapFileError, match=name):
            Router.open(tmp_path / name)


def test_the_longest_edge_and_route(tmp_path):
    with pytest.raises(MapFileError, match="Way 1 "):
        Drawing("a b", {"ab": ""}, step_m=6e6, origin=(0, -80)).open(tmp_path)
    long_walk = Drawing("abc", {"ab": "", "bc": ""}, step_m=1e6, origin=(0, 0))
    city = long_walk.open(tmp_path, profile="foot")
    assert long_walk.route(city, "ab").duration_s == pytest.approx(1000 / 4.8 * 3600, rel=1e-3)
    with pytest.raises(NoRouteError, match="longer than a route may be"):
        long_walk.route(city, "ac")

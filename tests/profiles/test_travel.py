"""Danger, walkways, last resorts, countries, lorries and wheelchairs."""

import pytest

from atlas import Atlas, shortcut
from drawing import Drawing, parse_tags
from router import BIKE, CAR, FOOT, LORRY, WHEELCHAIR, InputError
from router.cli.options import SIZES, sized_profile
from router.graph.turns import Permission
from router.maps.format_1 import format_1_digest
from router.profiles.access import node_access
from router.profiles.travel import traversal_along
from router.profiles.values import speed_kmh

NO_STEPS = FOOT.derive(closed_by=(*FOOT.closed_by, "highway=steps"))
WAYS = [
    (FOOT, "highway=path|sac_scale=mountain_hiking", "open"),
    (FOOT, "highway=path|sac_scale=difficult_alpine_hiking|foot=yes", "closed"),
    (FOOT, "highway=path|via_ferrata_scale=1+", "closed"),
    (FOOT, "highway=path|via_ferrata_scale=B/C", "closed"),
    (FOOT, "highway=path|via_ferrata_scale=0", "open"),
    (FOOT, "ice_road=yes|foot=yes", "closed"),
    (FOOT, "highway=trunk|motorroad=yes|foot=yes", "open"),
    (FOOT, "highway=path|ford=yes|depth=1.2", "closed"),
    (FOOT, "highway=cycleway", "last resort"),
    (FOOT, "highway=cycleway|segregated=yes", "open"),
    (FOOT, "highway=cycleway|foot=no", "closed"),
    (FOOT, "highway=cycleway|access=no", "closed"),
    (FOOT, "foot=use_sidepath", "last resort"),
    (FOOT, "highway=motorway|foot=use_sidepath", "closed"),
    (NO_STEPS, "highway=steps|foot=yes", "closed"),
    (BIKE, "highway=motorway|vehicle=yes", "closed"),
    (BIKE, "highway=trunk|motorroad=yes|vehicle=yes", "closed"),
    (BIKE, "highway=motorway|bicycle=yes", "open"),
    (BIKE, "highway=path|mtb:scale=1", "open"),
    (BIKE, "highway=path|mtb:scale=3-|bicycle=designated", "pushed"),
    (BIKE, "highway=path|mtb:scale:imba=4", "pushed"),
    (BIKE, "highway=path|sac_scale=alpine_hiking|bicycle=yes", "closed"),
    (BIKE, "bicycle=use_sidepath", "last resort"),
    (BIKE, "highway=|man_made=pier", "pushed"),
    (CAR, "highway=|man_made=pier", "closed"),
    (CAR, "winter_road=yes", "closed"),
    (CAR, "4wd_only=yes|motor_vehicle=yes", "closed"),
    (CAR, "smoothness=impassable|motor_vehicle=yes", "closed"),
    (CAR, "hov:lanes=designated", "closed"),
    (CAR, "hov:lanes=yes|maxaxleload=5", "open"),
    (LORRY, "maxaxleload=10", "closed"),
    (LORRY.derive(weight_t=7.5), "maxaxleload=10", "open"),
    (LORRY, "maxheight=3.7", "closed"),
    (LORRY, "hgv=no", "closed"),
    (LORRY, "maxweight=7.5|maxweight:destination=none", "destination"),
    (LORRY, "maxweight=7.5|maxweight:hgv=26", "open"),
    (WHEELCHAIR, "highway=steps|foot=designated", "closed"),
    (WHEELCHAIR, "highway=steps|ramp:wheelchair=yes", "open"),
    (WHEELCHAIR, "highway=footway|foot=no|wheelchair=yes", "closed"),
    (WHEELCHAIR, "highway=footway|wheelchair=no", "closed"),
    (WHEELCHAIR, "highway=footway|incline=-15%", "closed"),
    (WHEELCHAIR, "highway=footway|incline=7°", "closed"),
    (WHEELCHAIR, "highway=footway|incline=5%", "open"),
    (WHEELCHAIR, "highway=footway|width=0.6", "closed"),
    (WHEELCHAIR, "highway=path|surface=asphalt;sand", "closed"),
]
COUNTRIES = [
    (FOOT, "highway=cycleway", "GB", "open"),
    (FOOT, "highway=cycleway|access=private", "GB", "private"),
    (FOOT, "highway=bridleway", "GB", "open"),
    (FOOT, "highway=bridleway", "DE", "closed"),
    (BIKE, "highway=trunk", "GB", "open"),
    (BIKE, "highway=trunk", "DK", "closed"),
    (BIKE, "highway=trunk|vehicle=yes", "DK", "closed"),
    (BIKE, "highway=trunk|cycleway=lane", "DK", "open"),
    (BIKE, "highway=footway", "NO", "open"),
    (CAR, "highway=trunk", "DK", "open"),
]
NODES = [
    (FOOT, "highway=elevator|access=private", Permission.PRIVATE),
    (FOOT, "barrier=kerb", Permission.OPEN),
    (WHEELCHAIR, "barrier=kerb", Permission.CLOSED),
    (WHEELCHAIR, "barrier=kerb|kerb=lowered", Permission.OPEN),
    (WHEELCHAIR, "kerb=lowered|kerb:height=6 cm", Permission.CLOSED),
    (WHEELCHAIR, "barrier=stile|foot=yes", Permission.CLOSED),
    (WHEELCHAIR, "highway=elevator|wheelchair=no", Permission.CLOSED),
    (WHEELCHAIR, "highway=bus_stop|wheelchair=no", Permission.OPEN),
    (WHEELCHAIR, "amenity=atm|wheelchair=no", Permission.OPEN),
    (WHEELCHAIR, "tourism=viewpoint|wheelchair=no", Permission.OPEN),
    (WHEELCHAIR, "shop=books|entrance=yes|wheelchair=no", Permission.CLOSED),
    (WHEELCHAIR, "railway=subway_entrance|wheelchair=no", Permission.CLOSED),
    (WHEELCHAIR, "amenity=ferry_terminal|wheelchair=no", Permission.CLOSED),
    (FOOT, "amenity=toilets|access=customers", Permission.OPEN),
    (CAR, "amenity=parking_entrance|access=private", Permission.PRIVATE),
    (CAR, "railway=level_crossing", Permission.OPEN),
    (CAR.derive(closed_by=("railway=level_crossing",)), "railway=level_crossing", Permission.CLOSED),
    (CAR, "ford=yes|depth=1", Permission.CLOSED),
]
RAISED = "highway=crossing|kerb=raised"
NEAR_DETOUR = {"picture": "a bmc d\n  e f"}
PAGES = {
    "pier": shortcut("highway=|man_made=pier"),
    "platform": shortcut("highway=|railway=platform"),
    "cycleway": shortcut("highway=cycleway"),
    "only link": {"picture": "a b c d", "ways": {"ab": "", "cd": "", "bc": "highway=cycleway"}},
    "pavement": shortcut("sidewalk=separate") | {"picture": "a b" + " " * 20 + "m c d\n  e" + " " * 22 + "f"},
    "ford": shortcut(node="ford=yes") | NEAR_DETOUR,
    "far bridge": shortcut(node="ford=yes"),
    "lift": shortcut("highway=footway", "highway=elevator"),
    "steps": shortcut("highway=steps"),
    "unpaved": shortcut("surface=gravel"),
    "tunnel": shortcut("tunnel=yes"),
    "toll": shortcut("toll:hgv=yes"),
    "crossing": shortcut("highway=footway", RAISED),
    "past a crossing": shortcut("", RAISED),
}


def outcome(profile, tags, region=""):
    found = traversal_along(parse_tags(tags, highway="residential"), profile, 0, region)
    return (
        "pushed"
        if found.pushed
        else "last resort"
        if found.last_resort
        else Permission(found.access).name.lower()
    )


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return Atlas(tmp_path_factory.mktemp("ground"), PAGES)


@pytest.mark.parametrize(("profile", "tags", "expected"), WAYS)
def test_who_can_take_a_way(profile, tags, expected):
    assert outcome(profile, tags) == expected


@pytest.mark.parametrize(("profile", "tags", "region", "expected"), COUNTRIES)
def test_a_country_s_defaults(profile, tags, region, expected):
    assert outcome(profile, tags, region) == expected


@pytest.mark.parametrize(("profile", "tags", "expected"), NODES)
def test_who_can_pass_a_node(profile, tags, expected):
    assert node_access(parse_tags(tags), profile) == expected


def test_implied_limits():
    limits = {"SE:rural": 70, "NO:rural": 80, "NO:motorway": 110, "BE-BRU:urban": 30, "BE-VLG:rural": 70}
    assert {text: speed_kmh(text) for text in limits} == limits
    assert traversal_along({"highway": "primary"}, CAR, 0, "SE").speed_kmh == pytest.approx(0.9 * 70)
    assert traversal_along({"highway": "primary"}, CAR, 0, "BE-BRU").town_speed_kmh == pytest.approx(0.9 * 30)


def test_a_road_obeys_the_country_in_which_it_lies(tmp_path):
    drawing = Drawing(**shortcut("highway=cycleway"), origin=(51.6, -3.0))
    assert drawing.spell(drawing.route(drawing.open(tmp_path, profile="foot"), "ad")) == "abmcd"


@pytest.mark.parametrize(
    ("profile", "page", "expected"),
    [
        ("foot", "pier", "abmcd"),
        ("foot", "platform", "abmcd"),
        ("foot", "cycleway", "abefcd"),
        ("foot", "only link", "abcd"),
        ("foot", "pavement", "abefcd"),
        ("foot", "ford", "abefcd"),
        ("foot", "far bridge", "abmcd"),
        ("foot", "crossing", "abmcd"),
        ("wheelchair", "crossing", "abefcd"),
        ("wheelchair", "past a crossing", "abmcd"),
    ],
)
def test_the_way_taken(profile, page, expected, atlas):
    assert atlas.spell(page, "ad", profile) == expected


def test_a_last_resort_is_no_short_cut_by_distance_either(atlas):
    assert atlas.spell("cycleway", "ad", "foot", "distance") == "abefcd"


def test_a_last_resort_is_told_of(atlas):
    (note,) = atlas.route("only link", "ad", "foot").notes
    assert "meant for other traffic" in note


def test_a_pier_is_no_ferry(atlas):
    assert atlas.route("pier", "ad", "foot").notes == []


def test_a_lift_takes_time(atlas):
    by_lift, level = (atlas.route(page, "ad", "foot").duration_s for page in ("lift", "pier"))
    assert by_lift - level == pytest.approx(FOOT.delays.lift_s, abs=0.5)


@pytest.mark.parametrize(
    ("profile", "kind", "is_avoided"),
    [
        *(("foot", kind, True) for kind in ("steps", "unpaved", "tunnel")),
        ("foot", "toll", False),
        ("lorry", "toll", True),
    ],
)
def test_avoiding(profile, kind, is_avoided, atlas):
    drawing, city = atlas.pages[kind], atlas.city(profile)
    assert "m" in drawing.spell(drawing.route(city, "ad"))
    assert ("m" not in drawing.spell(drawing.route(city.scenario(avoid=kind), "ad"))) == is_avoided


def test_sizes_from_the_command_line():
    none = dict.fromkeys(field for field, _ in SIZES.values())
    assert sized_profile("bike", none) == "bike"
    van = sized_profile(None, none | {"height_m": "12ft6in", "weight_t": "7500kg"})
    assert (van.height_m, van.weight_t, van.modes[0]) == (pytest.approx(3.81), 7.5, "hgv")
    for text in ("7500", "heavy", "-1"):
        with pytest.raises(InputError, match=r"--weight.*tonnes"):
            sized_profile("lorry", none | {"weight_t": text})


def test_profiles_are_known_by_the_digests_that_format_1_saved():
    lorry = CAR.derive(
        "lorry", weight_t=12, speeds_kmh={"residential": 20}, closed_by=(*CAR.closed_by, "toll=yes")
    )
    assert list(map(format_1_digest, (CAR, BIKE, FOOT, lorry))) == [
        "6462229e0e7550c0",
        "c196d5436605337c",
        "e87c8583446e15c3",
        "33ac949e3d65c0ca",
    ]

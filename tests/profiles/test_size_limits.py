"""Limits, hours and rules in the forms that mappers and users write, and those that cannot be read."""

import random
from datetime import date, datetime
from xml.etree.ElementTree import SubElement, tostring
from zoneinfo import ZoneInfo

import pytest

from atlas import Atlas, shortcut
from drawing import Drawing
from router import BIKE, CAR, CARGO_BIKE, EBIKE, FOOT, LORRY, WHEELCHAIR, InputError, Profile, Router
from router.graph.turns import Permission
from router.profiles import values
from router.profiles.access import node_access
from router.profiles.conditions import read_condition, read_opening_hours, with_standard_keys
from router.profiles.hours import Locality, changes, is_over, located, standard_hours
from router.profiles.travel import traversal_along
from router.profiles.values import rules_met

OPEN, ENDS, CLOSED = Permission.OPEN, Permission.DESTINATION, Permission.CLOSED
AACHEN, HAMBURG, LONDON, EDINBURGH = (50.77, 6.08), (53.55, 10.0), (51.41, -0.07), (55.95, -3.19)


def tags_of(text):
    return dict(pair.split("=", 1) for pair in text.split(" & ") if pair)


def along(text, profile, region=""):
    return traversal_along(with_standard_keys({"highway": "residential"} | tags_of(text)), profile, 0, region)


@pytest.mark.parametrize(
    ("profile", "tags", "access"),
    [
        (LORRY, "width=2", CLOSED),
        (CAR, "width=2", OPEN),
        (LORRY, "maxheight=below_default", ENDS),
        (LORRY, "maxweight=heavy", ENDS),
        (CAR, "maxheight=below_default", OPEN),
        (LORRY, "maxheight=default", OPEN),
        (LORRY, "maxweight=7.5 ton", CLOSED),
        (LORRY, "maxheight=3200 mm", CLOSED),
        (LORRY, "maxheight=11 ft 6 inches", CLOSED),
        (LORRY, "maxheight:lanes=3.2|3.4", CLOSED),
        (LORRY, "maxheight=3.2 & maxheight:lanes=|4.2", OPEN),
        (LORRY, "maxheight=3.2 & maxheight:forward=4.2", OPEN),
        (LORRY, "maxheight:forward=4.2 & maxheight:physical=3.5", CLOSED),
        (LORRY, "access:hgv=no", CLOSED),
        (LORRY, "hgv:lanes=no|no", CLOSED),
        (LORRY, "hgv:lanes=no|", OPEN),
        (CAR, "highway=service & service=bus", CLOSED),
        (WHEELCHAIR, "surface=unhewn_cobblestone & sidewalk:left:surface=asphalt", OPEN),
        (WHEELCHAIR, "surface=unhewn_cobblestone & sidewalk=separate & sidewalk:surface=asphalt", CLOSED),
        (BIKE, "highway=steps", OPEN),
        (BIKE.derive(closed_by=(*BIKE.closed_by, "highway=steps")), "highway=steps", CLOSED),
        (CARGO_BIKE, "highway=steps", CLOSED),
        (CARGO_BIKE, "highway=footway & width=0.8", CLOSED),
    ],
)
def test_who_fits_along_a_way(profile, tags, access):
    assert along(tags, profile).access == access


@pytest.mark.parametrize(
    ("tags", "access"),
    [
        ("kerb=lowered & kerb:height=80 mm", CLOSED),
        ("barrier=kerb & kerb:height=20 mm", OPEN),
        ("barrier=kerb & kerb:height=2", OPEN),
        ("kerb=lowered & kerb:height=2-5 cm", CLOSED),
        ("barrier=cycle_barrier & opening=0.5", CLOSED),
        ("barrier=cycle_barrier & opening=1.2", OPEN),
        ("entrance=yes & step_count=2", CLOSED),
        ("entrance=yes & step_count=2 & ramp:wheelchair=yes", OPEN),
        ("entrance=yes & door:width=70 cm", CLOSED),
    ],
)
def test_what_stops_a_wheelchair(tags, access):
    assert node_access(tags_of(tags), WHEELCHAIR) == access


@pytest.mark.parametrize(
    ("profile", "region", "tags", "limit_kmh"),
    [
        (LORRY, "DE", "highway=trunk & maxspeed=100", 60),
        (LORRY.derive(weight_t=7), "DE", "highway=trunk & maxspeed=100", 80),
        (LORRY, "DE", "highway=trunk & maxspeed=100 & maxspeed:hgv=70", 70),
        (LORRY, "GB-SCT", "highway=trunk", 64.37),
        (CAR, "ES", "highway=secondary", 30),
        (CAR, "ES", "highway=secondary & lanes=4", 50),
        (CAR, "DE", "highway=living_street", 7),
        (CAR, "NL", "highway=living_street", 15),
    ],
)
def test_national_speed_limits(profile, region, tags, limit_kmh):
    assert along(tags, profile, region).town_speed_kmh == pytest.approx(0.9 * limit_kmh, abs=0.01)


def test_a_height_bar_with_no_number_keeps_out_only_tall_vehicles():
    assert [node_access({"barrier": "height_restrictor"}, each) for each in (CAR, LORRY)] == [OPEN, ENDS]


def test_a_limit_is_named_by_its_country():
    assert [values.speed_kmh(text) for text in ("FR:living_street", "ES:urban", "RU:urban")] == [20, 30, 60]


@pytest.mark.parametrize(
    ("text", "standard"),
    [
        ("Mon-Fri 7-9", "Mo-Fr 07:00-09:00"),
        ("Monday to Friday 7am - 6.30pm", "Mo-Fr 07:00-18:30"),
        ("Mo-So 19:00-7:00", "Mo-Su 19:00-07:00"),
        ("15:00-05:00; Su: 12:00-05:00", "15:00-05:00; Su 12:00-05:00"),
        ("07:00-09:00 Mo-Fr", "07:00-09:00 && Mo-Fr"),
        ("2022 Jun 06-2025 Jun", "2022 Jun 06-2025 Jun 31"),
        ("25.04.2016 - 2016-09-26", "2016 Apr 25-2016 Sep 26"),
        ("0700-2015", "07:00-20:15"),
        ("Dec 24-26", "Dec 24-26"),
        ("Nov 01-Apr 15 22:00-06:00", "Nov 01-Apr 15 22:00-06:00"),
        ("week 10-20", "week 10-20"),
        ("(sunset-01:00)-(sunrise+01:00)", "(sunset-01:00)-(sunrise+01:00)"),
        ("winter", ""),
    ],
)
def test_loose_hours(text, standard):
    assert standard_hours(text) == standard


def test_dates_are_over_from_the_day_after():
    hours = standard_hours("2022 Jun 06-2025 Jun")
    assert [is_over(hours, day) for day in (date(2025, 6, 30), date(2025, 7, 1))] == [False, True]


def holds(expression, place, when, in_doubt=True):
    locality = Locality.at(*place)
    moment_s = datetime.fromisoformat(when).replace(tzinfo=ZoneInfo(locality.zone)).timestamp()
    return bool(changes(located(expression, locality, in_doubt), moment_s, moment_s + 0.001, Locality()))


@pytest.mark.parametrize(
    ("text", "place", "held", "not_held"),
    [
        ("07:00-09:00 AND Mo-Fr", AACHEN, "2028-11-07 08:00", "2028-11-05 08:00"),
        ("Mo-Fr AND 07:00-09:00,16:00-18:00", AACHEN, "2028-11-07 17:00", "2028-11-07 12:00"),
        ("Su,PH 00:00-22:00", AACHEN, "2028-11-01 10:00", "2028-11-22 10:00"),
        ("PH", HAMBURG, "2028-10-03 10:00", "2028-11-01 10:00"),
        ("PH", LONDON, "2029-01-01 10:00", "2029-01-02 10:00"),
        ("PH", EDINBURGH, "2029-01-02 10:00", "2029-04-02 10:00"),
        ("PH 22:00-06:00", AACHEN, "2028-11-02 03:00", "2028-11-01 03:00"),
        ("PH -1 day", AACHEN, "2028-10-02 10:00", "2028-10-03 10:00"),
        ("Mo-Fr 07:00-09:00; PH off", AACHEN, "2028-11-02 08:00", "2028-11-01 08:00"),
        ("Mo-Fr 07:00-09:00; SH off", AACHEN, "2028-08-01 08:00", "2028-08-01 10:00"),
        ("Mo-Fr 07:00-09:00 || Sa", AACHEN, "2028-11-04 12:00", "2028-11-05 08:00"),
        ("SH Mo-Fr", AACHEN, "2028-11-07 08:00", "2028-11-05 08:00"),
        ("07:00-09:00; Su PH off", AACHEN, "2028-11-02 08:00", "2028-11-01 08:00"),
        ("07:00-09:00; Su PH off", AACHEN, "2028-11-04 08:00", "2028-11-05 08:00"),
        ("Sa[1] PH", AACHEN, "2028-11-04 08:00", "2028-11-11 08:00"),
        ("07:30-09:00; 13:00-16:00; Su PH Off", AACHEN, "2028-11-07 08:00", "2028-11-07 10:00"),
        ("Mo-Fr 07:00-09:00; 16:00-18:00", AACHEN, "2028-11-07 08:00", "2028-11-05 17:00"),
        ("07:00-19:00; 12:00-13:00 off", AACHEN, "2028-11-07 08:00", "2028-11-07 12:30"),
    ],
)
def test_when_a_closure_holds(text, place, held, not_held):
    hours = read_condition(text, CAR)[0].hours
    assert [holds(hours, place, when) for when in (held, not_held)] == [True, False]


def test_any_hours_that_are_read_can_be_worked_out():
    selectors = (
        "PH|SH|PH +1 day|Su|Mo-Fr|Sa,Su|Sa[1]|Su[1] -1 day|Dec 25 +Su|easter -2 days|2028|22:00-06:00|off"
    )
    draw = random.Random(1)
    read = 0
    for _ in range(1000):
        first, *others = draw.choices(selectors.split("|"), k=3)
        text = first + "".join(draw.choice((" ", " ", ",", "; ")) + other for other in others)
        if hours := standard_hours(text):
            read += 1
            is_over(hours, date(2027, 1, 1))
            moments = changes(located(hours, Locality(), True), 1.8e9, 1.8e9 + 86_400, Locality())
            assert moments == sorted(moments), text
    assert read > 200


def test_a_gate_is_shut_outside_its_hours():
    hours = read_opening_hours("08:00-20:00").hours
    assert [holds(hours, AACHEN, f"2028-11-07 {hour}:00") for hour in (12, 23)] == [False, True]


PAGES = {
    "park": shortcut("highway=footway|opening_hours=08:00-20:00"),
    "gate": shortcut("highway=footway", "barrier=gate|opening_hours=Sa,Su 08:00-20:00"),
    "shut in school holidays": shortcut("motor_vehicle:conditional=no @ (SH)"),
    "open in school holidays": shortcut("motor_vehicle=no|motor_vehicle:conditional=yes @ (SH)"),
    "no brackets": shortcut("motor_vehicle:conditional=no @ Fr 16:00-24:00; Sa,Su 00:00-24:00"),
    "hour_on": shortcut("motor_vehicle=no|hour_on=07:00|hour_off=09:00"),
    "low": shortcut("maxheight=below_default"),
    "ferry": shortcut("highway=|route=ferry|duration=1|opening_hours=06:00-22:00")
    | {"picture": "a bmc d" + "\n" * 30 + "  e f"},
}


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return Atlas(tmp_path_factory.mktemp("limits"), PAGES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "profile", "depart", "is_taken"),
    [
        ("park", "foot", None, True),
        ("park", "foot", "Tue 23:00", False),
        ("gate", "foot", None, False),
        ("gate", "foot", "Sat 12:00", True),
        ("shut in school holidays", "car", "Tue 12:00", False),
        ("open in school holidays", "car", "Tue 12:00", False),
        ("ferry", "car", None, True),
        ("ferry", "car", "Tue 12:00", True),
        ("ferry", "car", "Tue 23:00", False),
        ("no brackets", "car", "Sat 12:00", False),
        ("no brackets", "car", "Tue 12:00", True),
        ("hour_on", "car", "Tue 07:30", False),
        ("hour_on", "car", "Tue 12:00", True),
    ],
)
def test_routes_keep_the_hours(page, profile, depart, is_taken, atlas):
    points = atlas.pages[page].points
    route = atlas.city(profile).route(points["a"], points["d"], depart=depart)
    assert (route.distance_m < 700) == is_taken


def test_what_cannot_be_judged_is_counted(atlas):
    assert atlas.city("lorry").info()["unreadable_limits"] == {"maxheight=below_default": 1}
    assert atlas.city().info()["unreadable_limits"] == {}
    assert atlas.city().info()["unreadable_conditions"] == ["SH"]


def test_a_rule_keeps_the_clock_of_its_own_street():
    in_spain = located("08:00-09:00", Locality.at(38.88, -6.97), False)
    midnight_s = datetime.fromisoformat("2028-02-01T00:00+01:00").timestamp()
    found = changes(in_spain, midnight_s, midnight_s + 86_400, Locality("Europe/Lisbon"))
    assert [(each - midnight_s) / 3600 for each in found] == [8, 9]


@pytest.mark.parametrize("rule", ["steps", "maxspeed>fast", "highway==steps", "=steps", "highway="])
def test_a_rule_that_cannot_be_read_is_an_error(rule):
    with pytest.raises(InputError, match="rules such as"):
        BIKE.derive(closed_by=(rule,))
    with pytest.raises(InputError, match="rules such as"):
        BIKE.derive(reluctance={rule: 2})


def test_a_saved_profile_with_such_a_rule_still_opens():
    assert Profile.from_dict(FOOT.as_dict() | {"closed_by": ["steps", "lit=no"]}).closed_by == ("lit=no",)


def test_numbers_are_compared_in_any_unit():
    rules = ["maxspeed>30", "maxspeed>20 mph", "width<1.5", "incline>=6", "lit!=yes", "ford=*", "lanes>2"]
    tags = tags_of("maxspeed=20 mph & width=120 cm & incline=-6% & lit=no & lanes=2")
    assert set(rules_met(tags, rules)) == {"maxspeed>30", "width<1.5", "incline>=6", "lit!=yes"}


def test_a_rule_that_nothing_meets_is_reported(atlas):
    typo = CAR.derive("typo", closed_by=(*CAR.closed_by, "higway=steps", "highway=footway"))
    assert atlas.city(typo).info()["unmatched_rules"] == ["higway=steps"]
    assert "higway=steps" in atlas.route("low", "ad", typo).notes[0]


def test_power_sets_a_riders_speed():
    riders = (BIKE.derive(power_w=30), BIKE, CARGO_BIKE, EBIKE)
    assert [along("", each).speed_kmh for each in riders] == pytest.approx([11.4, 16, 16.4, 21.9], abs=0.3)


def fork(direct, round_about):
    """Two ways from b to c, of which that by m is a little shorter."""
    ways = {"ab": "", "cd": "", "bmc": direct, "bec": round_about}
    drawing = Drawing("ab    m    cd\n      e", ways)
    return drawing, drawing.element()


def opened(tmp_path, osm, *options):
    (tmp_path / "map.osm").write_bytes(tostring(osm))
    return Router.open(tmp_path / "map.osm", *options)


@pytest.mark.parametrize(("metric", "passes"), [("time", "abecd"), ("duration", "abmcd")])
def test_duration_has_no_dislikes(metric, passes, tmp_path):
    drawing, osm = fork("highway=primary", "")
    route = drawing.route(opened(tmp_path, osm, "bike", metric), "ad")
    assert drawing.spell(route) == passes
    assert (route.cost == pytest.approx(1000 * route.duration_s, abs=5)) == (metric == "duration")


def test_a_signed_cycle_route_is_preferred(tmp_path):
    drawing, osm = fork("", "")
    assert drawing.spell(drawing.route(opened(tmp_path, osm, "bike"), "ad")) == "abmcd"
    relation = SubElement(osm, "relation", id="1")
    SubElement(relation, "member", type="way", ref=str(drawing.way_id["bec"]), role="")
    SubElement(relation, "tag", k="type", v="route")
    SubElement(relation, "tag", k="route", v="bicycle")
    assert drawing.spell(drawing.route(opened(tmp_path, osm, "bike"), "ad")) == "abecd"

"""Conditional tags: what holds with no time given, and what is kept for a search with a clock."""

import numpy as np
import pytest

from atlas import Atlas, shortcut
from router import LORRY, Router
from router.engine.trip import rules_met
from router.graph.turns import Permission
from router.profiles.conditions import ALWAYS, read_condition

DAY, NIGHT = "(Mo-Fr 07:00-19:00)", "(22:00-06:00)"
# The tags on the short cut, and whether a car takes it.
CASES = {
    f"motor_vehicle:conditional=no @ {DAY}": False,
    "motor_vehicle:conditional=no@We 18:30-20:00": False,
    "access:conditional=no @ (Nov-Apr)": False,
    "access:conditional=no @ winter": False,
    "access:conditional=no @ (2020 Jan 01-2099 Dec 31)": False,
    f"oneway:conditional=-1 @ {DAY}": False,
    f"motor_vehicle=no|motor_vehicle:conditional=yes @ {NIGHT}": False,
    f"motor_vehicle=no|motor_vehicle:conditional=disabled @ {DAY}": False,
    f"maxweight:conditional=1 @ {DAY}": False,
    f"motor_vehicle:conditional=no @ {NIGHT}": True,
    "motor_vehicle:conditional=no @ (Sa,Su,PH)": True,
    "motor_vehicle:conditional=no @ snow": True,
    "motor_vehicle=no|motor_vehicle:conditional=yes @ (05:00-23:00)": True,
    "motor_vehicle:conditional=no @ (06:00-22:00); yes @ (Mo-Fr)": True,
    f"access:conditional=no @ {DAY}|motorcar=yes": True,
    "access:conditional=no @ (2016 Apr 25-2016 Sep 26)": True,
    "access:conditional=no @ (2016-04-25 - 2016-09-26)": True,
    "motor_vehicle:conditional=no @ (7:30-19:00 AND weight>7.5)": True,
    f"maxspeed:conditional=10 @ {DAY}": True,
    "access:conditional=" + "; ".join(f"no @ 0{hour}:00-0{hour}:30" for hour in range(1, 9)): False,
}
BLOCK = {
    "picture": "  d e\nc b f\n  a",
    "ways": {"ab": "name=A", "bc": "name=C", "bd": "oneway=yes", "defb": "oneway=yes"},
}
TURNS = {
    "ban by day": ("ab", "b", "bc", f"restriction:conditional=no_left_turn @ {DAY}"),
    "ban by night": ("ab", "b", "bc", f"restriction:conditional=no_left_turn @ {NIGHT}"),
    "only by day": ("ab", "b", "bd", f"restriction:conditional=only_straight_on @ {DAY}"),
    "lifted by day": ("ab", "b", "bc", f"restriction=no_left_turn|restriction:conditional=none @ {DAY}"),
}
STREET = {"picture": "a b m c d"}
PAGES = {
    **{tags: shortcut(tags) for tags in CASES},
    **{name: BLOCK | {"turns": [turn]} for name, turn in TURNS.items()},
    "via ways": STREET
    | {
        "ways": dict.fromkeys(("ab", "bm", "mc", "cd"), "oneway=yes"),
        "turns": [("ab", "bm mc", "cd", f"restriction:conditional=no_straight_on @ {DAY}")],
    },
    "plain": STREET | {"ways": {"abmcd": ""}},
    "gate": shortcut(node=f"access:conditional=no @ {DAY}"),
    "only road": STREET
    | {"ways": {"ab": "", "cd": "", "bmc": f"name=High Street|access:conditional=no @ {DAY}"}},
    "only gate": STREET | {"ways": {"abmcd": "name=Lane"}, "nodes": {"m": f"access:conditional=no @ {DAY}"}},
    "one-way": shortcut(f"oneway=yes|oneway:conditional=no @ {NIGHT}"),
    "weight": shortcut("hgv:conditional=no @ (weight>7.5)"),
    "deliveries": shortcut("maxweight=7.5|maxweight:conditional=none @ destination"),
}


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return Atlas(tmp_path_factory.mktemp("timed"), PAGES)


@pytest.mark.parametrize(("tags", "is_taken"), CASES.items())
def test_what_can_hold_in_working_hours_is_avoided(tags, is_taken, atlas):
    assert ("m" in atlas.spell(tags, "ad")) == is_taken


@pytest.mark.parametrize(
    ("page", "trip", "expected"),
    [
        ("ban by day", "ac", "abdefbc"),
        ("only by day", "ac", "abdefbc"),
        ("ban by night", "ac", "abc"),
        ("lifted by day", "ac", "abc"),
        ("gate", "ad", "abefcd"),
        ("one-way", "ma", "mcfeba"),
        ("one-way", "am", "abm"),
    ],
)
def test_turns_gates_and_one_ways(page, trip, expected, atlas):
    assert atlas.spell(page, trip) == expected


def test_conditions_on_size_and_purpose_need_no_clock(atlas):
    assert atlas.spell("weight", "ad") == "abmcd"
    assert atlas.spell("weight", "ad", "lorry") == atlas.spell("deliveries", "ad", "lorry") == "abefcd"
    assert atlas.route("deliveries", "am", "lorry").restricted == ["destination"]
    assert read_condition("(weight > 3,5 t AND length>=10)", LORRY) == (ALWAYS, False)
    assert read_condition("weight<7.5", LORRY)[0] is None


@pytest.mark.parametrize(
    ("page", "trip", "note"),
    [
        ("only road", "ad", f"Timed rule on High Street: closed {DAY}."),
        ("only gate", "ad", f"Timed rule on a gate on Lane: closed {DAY}."),
        ("ban by night", "ac", f"Timed rule on the turn from A into C: closed {NIGHT}."),
        ("lifted by day", "ac", f"Timed rule on the turn from A into C: open only {DAY}."),
        (
            f"maxspeed:conditional=10 @ {DAY}",
            "ad",
            f"Timed rule on an unnamed road: a lower speed limit {DAY}.",
        ),
    ],
)
def test_a_route_says_which_and_when(page, trip, note, atlas):
    assert atlas.route(page, trip).notes == [note]


def test_a_turn_over_several_ways_is_met_only_from_its_start(atlas):
    assert [met.kind for met in rules_met(atlas.route("via ways", "ad")._trip)] == ["turn"]
    assert rules_met(atlas.route("via ways", "bd")._trip) == []


def states_met(route):
    """Return the untimed state of the route's one rule, and those when its condition fails and holds."""
    timed, (met,) = route._trip.network.timed, rules_met(route._trip)
    rules = np.array([met.rule])
    at_times = (timed.when(rules, np.full(len(timed.texts), holds))[0] for holds in (False, True))
    return timed.untimed(rules)[0], *at_times


def test_the_cost_of_having_no_time_can_be_taken_out(atlas):
    route = atlas.route("only road", "ad")
    untimed, by_night, by_day = states_met(route)
    assert [state["access"] for state in (untimed, by_night, by_day)] == [
        Permission.DESTINATION,
        Permission.OPEN,
        Permission.CLOSED,
    ]
    entry_cost = route._trip.network.turns.entry_costs[Permission.DESTINATION]
    open_cost = route.cost - entry_cost - untimed["cost"] + by_night["cost"]
    assert open_cost == pytest.approx(atlas.route("plain", "ad").cost, abs=10)

    banned = atlas.route("via ways", "ad")
    assert banned.cost - states_met(banned)[0]["cost"] == pytest.approx(
        atlas.route("plain", "ad").cost, abs=10
    )


def test_a_timed_limit_is_kept_but_not_applied(atlas):
    untimed, usual, limited = states_met(atlas.route(f"maxspeed:conditional=10 @ {DAY}", "ad"))
    assert untimed == usual
    assert limited["duration_ms"] == pytest.approx(200 / (0.9 * 10) * 3600, rel=0.01)


def test_timed_rules_are_saved_and_counted(atlas, tmp_path):
    atlas.city().save(tmp_path / "timed.router")
    city, drawing = Router.open(tmp_path / "timed.router"), atlas.pages["only road"]
    assert drawing.route(city, "ad").notes == atlas.route("only road", "ad").notes
    assert city.info()["timed_rules_unreadable"] == 4  # two ways, in both directions
    assert "winter" in city.info()["unreadable_conditions"]

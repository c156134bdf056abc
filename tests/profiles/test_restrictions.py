"""Turn restrictions: whom they bind, how they combine, and what becomes of broken ones."""

import pytest

from atlas import Atlas
from router import CAR, NoRouteError

LORRY = CAR.derive("lorry", weight_t=12)
PROFILES = {"car": "car", "bike": "bike", "foot": "foot", "lorry": LORRY}
BAN = "restriction=no_left_turn"
BOUND = {
    BAN: "car bike lorry",
    f"{BAN}|except=bicycle": "car lorry",
    f"{BAN}|except=psv; motor_vehicle": "bike",
    f"{BAN}|except=hgv,bicycle": "car",
    f"{BAN}|except=taxi": "car bike lorry",
    f"{BAN}|restriction:bicycle=give_way": "car lorry",
    f"{BAN}|restriction:conditional=none @ (Sa-Su)": "car bike lorry",
    f"{BAN}|day_on=Monday|hour_on=07:00": "car bike lorry",
    f"{BAN}|type=restriction:hgv": "lorry",
    "restriction:hgv=no_left_turn": "lorry",
    "restriction:motorcar=no_left_turn": "car lorry",
    "restriction:bicycle=no_left_turn": "bike",
    "restriction:foot=no_left_turn": "foot",
    "restriction:bus=no_left_turn": "",
    "restriction=no_left_turn_on_red": "",
    "restriction:conditional=no_left_turn @ (Mo-Fr 07:00-09:00; Sa 10:00-12:00)": "car bike lorry",
    "restriction:conditional=no_left_turn @ Mo-Fr|type=restriction:conditional": "car bike lorry",
    "restriction:conditional=no_left_turn @ (weight>7.5)": "lorry",
    "restriction:motor_vehicle:conditional=no_left_turn @ (07:00-09:00)": "car lorry",
}
ONLY = "restriction=only_straight_on"
AT_TIMES = "restriction:conditional={} @ (07:00-09:00)".format
BROKEN = {
    "do not join up": ("ab", "b", "cx", ONLY),
    "not in the file": ("ab", "b", "zz", ONLY),
    "lacks a from, via or to": ("ab", "", "bd", ONLY),
    "against a one-way": ("ab", "b", "defb", ONLY),
    "closed to this profile": ("ab", "b", "by", ONLY),
    "missing or unknown": ("ab", "b", "bc", "restriction=left"),
}


def block(*turns, **changes):
    """Return a junction b whose left turn from a to c can be replaced by a drive round the block."""
    ways = {"ab": "", "bc": "", "cx": "", "bd": "oneway=yes", "defb": "oneway=yes", "by": "highway=busway"}
    return {"picture": "    d e\nx c b f\n    a y", "ways": ways, "turns": turns} | changes


def carriageways(*turns):
    """Return a dual carriageway with a gap b-m-e in its middle, and a side road g."""
    ways = dict.fromkeys(("ab", "bc", "cd", "de", "ef", "fa", "cg", "gb"), "oneway=yes") | {
        "bm": "",
        "em": "",
    }
    return {"picture": "f   e   d\n    m\n    1\na   b   c\n\n    g", "ways": ways, "turns": turns}


def crossroads(*turns):
    """Return a crossroads m inside a ring road."""
    ways = dict.fromkeys(("nm", "em", "sm", "wm", "npeqsrwon"), "")
    return {"picture": "o n p\nw m e\nr s q", "ways": ways, "turns": turns, "step_m": 50}


U_TURN = ("ab", "bm em", "ef", "restriction=no_u_turn")
PAGES = {
    "only": block(("ab", "b", "bd", ONLY)),
    "short block": block(("ab", "b", "bc", BAN), step_m=50) | {"ways": block()["ways"] | {"bd": ""}},
    "via ways": carriageways(U_TURN),
    "via ways out of order": carriageways(("ab", "em bm", "ef", "restriction=no_u_turn")),
    "only via ways": carriageways(("ab", "bm em", "ef", "restriction=only_u_turn")),
    "overlapping": carriageways(U_TURN, ("gb", "bm", "em", "restriction=no_straight_on")),
    "no entry": crossroads(("wm sm", "m", "em", "restriction=no_entry")),
    "no exit": crossroads(("wm", "m", "em nm", "restriction=no_exit")),
    "contradiction": block(("ab", "b", "bd", ONLY), ("ab", "b", "bd", "restriction=no_straight_on")),
    "ban at times": block(("ab", "b", "bd", ONLY), ("ab", "b", "bd", AT_TIMES("no_straight_on"))),
    "only at times": block(("ab", "b", "bd", ONLY), ("ab", "b", "bc", AT_TIMES("only_left_turn"))),
    "both in one": block(("ab", "b", "bd", f"{ONLY}|{AT_TIMES('no_straight_on')}")),
    "unsplit": crossroads(("wme", "m", "nm", BAN)) | {"ways": {"wme": "", "nm": ""}},
}


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    pages = {tags: block(("ab", "b", "bc", tags)) for tags in BOUND}
    pages |= {reason: block(turn) for reason, turn in BROKEN.items()}
    return Atlas(tmp_path_factory.mktemp("restrictions"), pages | PAGES)


@pytest.mark.parametrize(("tags", "bound"), BOUND.items())
def test_whom_a_ban_binds(tags, bound, atlas):
    detoured = [name for name, profile in PROFILES.items() if atlas.spell(tags, "ac", profile) != "abc"]
    assert detoured == bound.split()
    assert atlas.spell(tags, "ca") == "cba"
    assert atlas.dropped(tags) == []


@pytest.mark.parametrize("metric", ["time", "distance"])
@pytest.mark.parametrize(
    ("page", "trip", "expected"),
    [
        (BAN, "ac", "abdefbc"),
        ("short block", "ac", "abdefbc"),
        ("only", "ac", "abdefbc"),
        ("only", "ad", "abd"),
        ("only", "ca", "cba"),
        ("via ways", "af", "abcdef"),
        ("via ways", "gf", "gbmef"),
        ("via ways", "a1", "ab"),
        ("via ways", "ae", "abme"),
        ("via ways", "1f", "mef"),
        ("via ways out of order", "af", "abcdef"),
        ("only via ways", "af", "abmef"),
        ("only via ways", "gc", "gbc"),
        ("overlapping", "af", "abcdef"),
        ("overlapping", "ge", "gbcde"),
        ("overlapping", "ae", "abme"),
        ("no entry", "ew", "emw"),
        ("no exit", "ew", "emw"),
    ],
)
def test_the_route_under_restrictions(page, trip, expected, metric, atlas):
    assert atlas.spell(page, trip, metric=metric) == expected


@pytest.mark.parametrize(
    ("page", "turn"), [("no entry", "wme"), ("no entry", "sme"), ("no exit", "wme"), ("no exit", "wmn")]
)
def test_every_member_of_no_entry_and_no_exit_counts(page, turn, atlas):
    drawing = atlas.pages[page]
    ends = [
        [(a + 9 * b) / 10 for a, b in zip(drawing.points[end], drawing.points["m"], strict=True)]
        for end in turn[::2]
    ]
    assert atlas.city().route(*ends).distance_m > 50
    assert atlas.city("foot").route(*ends).distance_m < 25


def test_only_binds_to_the_end_of_its_via_ways(atlas):
    with pytest.raises(NoRouteError):  # from a, the U-turn leads only back to a
        atlas.route("only via ways", "ac")


@pytest.mark.parametrize("reason", BROKEN)
def test_a_broken_relation_is_counted_and_seals_nothing(reason, atlas):
    (given,) = atlas.dropped(reason)
    assert reason in given
    assert (atlas.spell(reason, "ac"), atlas.spell(reason, "ad")) == ("abc", "abd")


def test_a_relation_that_could_mean_two_turns_is_counted(atlas):
    (given,) = atlas.dropped("unsplit")
    assert "not split" in given
    assert atlas.spell("unsplit", "en") == "emn"


def test_contradicting_relations_seal_nothing(atlas):
    assert atlas.spell("contradiction", "ac") == "abc"
    assert atlas.dropped("contradiction") == ["another restriction bans the only turn it allows"]


@pytest.mark.parametrize("page", ["ban at times", "only at times", "both in one"])
def test_a_conditional_never_lifts_a_plain_ban(page, atlas):
    assert atlas.spell(page, "ac") == "abdefbc"

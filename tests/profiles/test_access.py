"""Who may pass: access tags, one-ways, barriers, and roads that serve only a trip's ends."""

import pytest

from atlas import Atlas, shortcut

# The profile, where the tags go, the tags, and the directions in which the short cut is ridden or walked.
CASES = [
    ("car", "way", "", "both"),
    ("car", "way", "oneway=yes", "along"),
    ("car", "way", "oneway=true", "along"),
    ("car", "way", "oneway=-1", "against"),
    ("car", "way", "oneway=reversible", "neither"),
    ("car", "way", "oneway=alternating", "both"),
    ("car", "way", "highway=motorway", "along"),
    ("car", "way", "highway=motorway_link|oneway=no", "both"),
    ("car", "way", "junction=roundabout", "along"),
    ("car", "way", "junction=circular", "along"),
    ("car", "way", "motor_vehicle:backward=no", "along"),
    ("car", "way", "access=no", "neither"),
    ("car", "way", "vehicle=no", "neither"),
    ("car", "way", "access=private", "neither"),
    ("car", "way", "access=destination", "neither"),
    ("car", "way", "access=customers", "neither"),
    ("car", "way", "access=permissive", "both"),
    ("car", "way", "motor_vehicle=agricultural;forestry", "neither"),
    ("car", "way", "motor_vehicle=no|motorcar=yes", "both"),
    ("car", "way", "access=private|motor_vehicle=yes", "both"),
    ("car", "way", "highway=footway|access=yes", "neither"),
    ("car", "way", "highway=busway", "neither"),
    ("car", "way", "highway=construction|construction=primary", "neither"),
    ("car", "way", "highway=service|service=emergency_access", "neither"),
    ("car", "way", "highway=road", "both"),
    ("car", "way", "maxheight=1.4", "neither"),
    ("car", "way", "maxheight=12'6\"", "both"),
    ("car", "way", "oneway=1", "along"),
    ("car", "way", "oneway=reverse", "against"),
    ("car", "way", "highway=motorway_link", "both"),
    ("car", "way", "junction=roundabout|oneway=no", "both"),
    ("car", "way", "oneway=yes|oneway:bicycle=no", "along"),
    ("car", "way", "oneway=yes|oneway:motor_vehicle=no", "both"),
    ("car", "way", "oneway:motorcar=yes", "along"),
    ("car", "way", "oneway=yes|oneway:conditional=no @ (Sa-Su)", "along"),
    ("car", "way", "access:forward=no", "against"),
    ("car", "way", "motor_vehicle=no|motor_vehicle:forward=yes", "along"),
    ("car", "way", "vehicle:backward=no|motorcar=yes", "both"),
    ("car", "way", "motorcar:backward=destination", "along"),
    ("car", "way", "motor_vehicle=no|motor_vehicle:conditional=yes @ (19:00-07:00)", "neither"),
    ("car", "way", "motor_vehicle:conditional=no @ (Su 10:00-12:00)", "both"),
    ("car", "way", "access=no|bus=yes", "neither"),
    ("car", "way", "access=private; yes", "both"),
    ("car", "way", "access=no|motor_vehicle=unheard_of", "neither"),
    ("car", "way", "hgv=no", "both"),
    ("car", "way", "goods=no", "both"),
    ("lorry", "way", "goods=no", "neither"),
    ("lorry", "way", "goods:forward=destination", "against"),
    ("lorry", "way", "goods:conditional=no @ (Mo-Fr 07:00-19:00)", "neither"),
    ("lorry", "way", "goods=no|hgv=yes", "both"),
    ("lorry", "way", "motor_vehicle=no|goods=yes", "neither"),
    ("lorry", "node", "goods=no", "neither"),
    ("wheelchair", "node", "wheelchair=no", "neither"),
    ("car", "way", "highway=pedestrian|motor_vehicle=delivery", "neither"),
    ("car", "way", "highway=proposed", "neither"),
    ("car", "way", "highway=steps|motorcar=yes", "neither"),
    ("car", "way", "highway=service|area=yes", "neither"),
    ("car", "way", "maxheight=default", "both"),
    ("car", "way", "maxheight=4;1.4", "neither"),
    ("car", "way", "maxheight:physical=1,4", "neither"),
    ("car", "way", "maxheight:backward=140 cm", "along"),
    ("car", "way", "maxwidth=4'-6\"", "neither"),
    ("car", "way", "maxweight=1000 kg", "neither"),
    ("car", "way", "maxweight:motor_vehicle=1", "neither"),
    ("car", "way", "maxweight:hgv=1", "both"),
    ("car", "way", "maxweight:conditional=1 @ wet", "both"),
    ("car", "node", "barrier=bollard", "neither"),
    ("car", "node", "barrier=bollard|motorcar=yes", "both"),
    ("car", "node", "barrier=bollard|access=private", "neither"),
    ("car", "node", "barrier=gate", "both"),
    ("car", "node", "barrier=gate|access=no|foot=yes", "neither"),
    ("car", "node", "barrier=gate|access=private", "neither"),
    ("car", "node", "barrier=gate|locked=yes", "neither"),
    ("car", "node", "barrier=kerb|kerb=lowered", "both"),
    ("car", "node", "barrier=toll_booth", "both"),
    ("car", "node", "barrier=lift_gate|motor_vehicle=destination", "neither"),
    ("car", "node", "barrier=block", "neither"),
    ("car", "node", "barrier=kerb", "neither"),
    ("car", "node", "barrier=cattle_grid", "both"),
    ("car", "node", "barrier=height_restrictor|maxheight=1.4", "neither"),
    ("car", "node", "maxweight=1", "neither"),
    ("car", "node", "motor_vehicle=no", "neither"),
    ("car", "node", "highway=crossing|access=no", "both"),
    ("bike", "way", "oneway=yes", "along"),
    ("bike", "way", "oneway=yes|oneway:bicycle=no", "both"),
    ("bike", "way", "oneway=yes|cycleway=opposite_lane", "both"),
    ("bike", "way", "highway=footway|bicycle=designated", "both"),
    ("bike", "way", "highway=steps", "neither"),
    ("bike", "way", "highway=motorway", "neither"),
    ("bike", "way", "highway=trunk|motorroad=yes", "neither"),
    ("bike", "way", "motor_vehicle=no", "both"),
    ("bike", "way", "oneway=-1|cycleway:left=opposite_track", "both"),
    ("bike", "way", "oneway=yes|cycleway:left=lane|cycleway:left:oneway=-1", "both"),
    ("bike", "way", "oneway=yes|cycleway:right=lane", "along"),
    ("bike", "way", "oneway=yes|cycleway:left=no|cycleway:left:oneway=no", "along"),
    ("bike", "way", "oneway=yes|bicycle:backward=yes", "both"),
    ("bike", "way", "oneway=yes|bicycle=yes", "along"),
    ("bike", "way", "junction=roundabout", "along"),
    ("bike", "way", "bicycle:forward=no", "against"),
    ("bike", "way", "vehicle=no", "neither"),
    ("bike", "way", "vehicle=no|bicycle=yes", "both"),
    ("bike", "way", "bicycle=use_sidepath", "neither"),
    ("bike", "way", "highway=footway", "neither"),
    ("bike", "way", "highway=cycleway", "both"),
    ("bike", "node", "barrier=bollard", "both"),
    ("bike", "node", "barrier=stile", "neither"),
    ("bike", "node", "barrier=cycle_barrier|bicycle=dismount", "both"),
    ("bike", "node", "highway=crossing|bicycle=no", "both"),
    ("foot", "way", "oneway=yes", "both"),
    ("foot", "way", "highway=steps", "both"),
    ("foot", "way", "highway=cycleway|foot=designated", "both"),
    ("foot", "way", "highway=motorway", "neither"),
    ("foot", "way", "access=no|foot=yes", "both"),
    ("foot", "way", "foot=no", "neither"),
    ("foot", "way", "highway=service|access=private", "neither"),
    ("foot", "way", "oneway:foot=yes", "along"),
    ("foot", "way", "highway=steps|conveying=backward", "against"),
    ("foot", "way", "foot:backward=no", "along"),
    ("foot", "way", "vehicle=no|maxheight=1.4", "both"),
    ("foot", "way", "highway=cycleway", "neither"),
    ("foot", "way", "highway=trunk|motorroad=yes", "neither"),
    ("foot", "node", "barrier=lift_gate", "both"),
    ("foot", "node", "barrier=wall", "neither"),
    ("foot", "node", "barrier=stile", "both"),
    ("foot", "node", "barrier=gate|access=no|foot=yes", "both"),
    ("foot", "node", "barrier=fence", "neither"),
]
PUSHED = [
    "highway=footway",
    "highway=steps",
    "oneway=-1",
    "bicycle=dismount",
    "highway=cycleway|bicycle=dismount",
]
NOT_PUSHED = ["access=no", "highway=motorway", "highway=cycleway|bicycle=dismount|foot=no"]
PUSHING_NOTE = "The bicycle must be pushed for part of the way."
NOTES = {
    "destination": "Uses a road that is for local access only.",
    "private": "Uses a private road or gate.",
}
LONG_DETOUR = "a b1mc d" + "\n" * 25 + "  e  f"


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    pages = {(where, tags): shortcut(**{where: tags}) for _, where, tags, _ in CASES}
    pages |= {("way", tags): shortcut(tags) for tags in PUSHED + NOT_PUSHED}
    return Atlas(tmp_path_factory.mktemp("access"), pages)


@pytest.mark.parametrize(("profile", "where", "tags", "expected"), CASES)
def test_who_takes_the_short_cut(profile, where, tags, expected, atlas):
    routes = [atlas.route((where, tags), trip, profile) for trip in ("ad", "da")]
    along, against = (route.distance_m < 700 and PUSHING_NOTE not in route.notes for route in routes)
    assert ["neither", "along", "against", "both"][along + 2 * against] == expected


@pytest.mark.parametrize("tags", PUSHED)
def test_a_bicycle_is_pushed_at_walking_pace(tags, atlas):
    pushed = atlas.route(("way", tags), "bc", "bike", "distance")
    notes = ["Uses steps."] * ("highway=steps" in tags) + [PUSHING_NOTE]
    assert (round(pushed.distance_m), pushed.notes) == (200, notes)
    assert pushed.duration_s >= atlas.route(("way", ""), "bc", "foot").duration_s - 1


@pytest.mark.parametrize("tags", NOT_PUSHED)
def test_a_bicycle_is_not_pushed_where_nobody_may_walk(tags, atlas):
    assert atlas.spell(("way", tags), "ad", "bike", "distance") == "abefcd"


@pytest.fixture(scope="module")
def estates(tmp_path_factory):
    pages = {"open": shortcut() | {"picture": LONG_DETOUR}}
    for access in NOTES:
        pages["road", access] = shortcut(way=f"access={access}") | {"picture": LONG_DETOUR}
        pages["gate", access] = shortcut(node=f"barrier=gate|access={access}") | {"picture": LONG_DETOUR}
        pages["drive", access] = {
            "picture": "a   b   e\n    g\n    c",
            "ways": {"abe": "", "bgc": "highway=service"},
            "nodes": {"g": f"barrier=gate|access={access}"},
        }
    pages["bollard"] = shortcut(node="barrier=bollard") | {"picture": "a b1m2c d\n\n  e   f"}
    return Atlas(tmp_path_factory.mktemp("estates"), pages)


@pytest.mark.parametrize("metric", ["time", "distance"])
@pytest.mark.parametrize("profile", ["car", "bike", "foot"])
@pytest.mark.parametrize("access", NOTES)
class TestRestrictedRoads:
    @pytest.mark.parametrize("trip", ["ad", "da", "bc", "bd", "ac"])
    @pytest.mark.parametrize("kind", ["road", "gate"])
    def test_a_detour_of_5_km_wins(self, kind, trip, access, profile, metric, estates):
        route = estates.route((kind, access), trip, profile, metric)
        assert route.distance_m > 5000
        assert route.restricted == route.notes == []

    @pytest.mark.parametrize("trip", ["a1", "1a", "1m"])
    def test_they_serve_their_own_houses_at_no_added_time(self, trip, access, profile, metric, estates):
        route, public = (estates.route(page, trip, profile, metric) for page in (("road", access), "open"))
        assert route.duration_s == pytest.approx(public.duration_s, rel=0.01)
        assert (route.restricted, route.notes) == ([access], [NOTES[access]])

    @pytest.mark.parametrize("trip", ["ac", "ca"])
    def test_a_home_behind_a_gate_is_reached_and_left(self, trip, access, profile, metric, estates):
        route = estates.route(("drive", access), trip, profile, metric)
        assert (round(route.distance_m), route.restricted) == (600, [access])


def test_a_car_reaches_both_sides_of_a_bollard_without_passing_it(estates):
    assert estates.spell("bollard", "a1") == "ab"
    assert estates.spell("bollard", "d2") == "dc"
    assert estates.spell("bollard", "12") == "befc"

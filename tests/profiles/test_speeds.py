"""Speeds: limits as mappers spell them, surfaces, ferries, and the roads that each traveller prefers."""

import pytest

from atlas import Atlas
from drawing import Drawing
from router import BIKE, CAR, FOOT, NoRouteError
from router.profiles.ferries import FERRY_KMH

MPH = 1.609344


def under(limit_kmh, road="primary"):
    """Return a car's speed under this limit."""
    share = CAR.share_of_limit.get(road, CAR.share_of_limit["*"])
    return min(share * limit_kmh, CAR.top_speeds_kmh[road])


SPELLINGS = {
    **dict.fromkeys(("50", " 50 ", "50.0", "50 km/h", "50kmh", "50 KPH", "DE:urban", "70; 50", "70|50"), 50),
    **dict.fromkeys(("DE:zone30", "DE:zone:30", "DE:30", "30;40", "none;30"), 30),
    **dict.fromkeys(("20 mph", "20mph", "GB:zone20"), 20 * MPH),
    "GB:nsl_single": 60 * MPH,
    "FR:rural": 80,
    "RU:urban": 60,
    "10 knots": 18.52,
    "walk": 7,
}
USUAL = CAR.speeds_kmh["primary"]
# The profile, a primary road's tags, and the speed along it and (if it differs) against it.
SPEEDS = [
    *(("car", {"maxspeed": text}, [under(kmh)]) for text, kmh in SPELLINGS.items()),
    *(("car", {"maxspeed": text}, [USUAL]) for text in ("", "0", "-50", "signals", "none", "fixme", "nan")),
    ("car", {"maxspeed": "signals", "source:maxspeed": "DE:urban"}, [under(50)]),
    ("car", {"maxspeed": "30", "maxspeed:type": "DE:rural"}, [under(30)]),
    ("car", {"maxspeed": "70", "maxspeed:backward": "30"}, [under(70), under(30)]),
    ("car", {"maxspeed": "70", "maxspeed:advisory": "40"}, [under(40)]),
    ("car", {"maxspeed": "70", "maxspeed:advisory:forward": "40"}, [under(40), under(70)]),
    ("car", {"maxspeed": "70", "maxspeed:hgv": "30"}, [under(70)]),
    ("car", {"maxspeed": "70", "maxspeed:conditional": "30 @ (22:00-06:00)"}, [under(70)]),
    ("car", {"highway": "motorway", "oneway": "no", "maxspeed": "120"}, [under(120, "motorway")]),
    ("car", {"highway": "motorway", "oneway": "no", "maxspeed": "none"}, [CAR.top_speeds_kmh["motorway"]]),
    ("car", {"highway": "residential", "maxspeed": "none"}, [CAR.speeds_kmh["residential"]]),
    ("car", {"highway": "residential", "maxspeed": "100"}, [CAR.top_speeds_kmh["residential"]]),
    ("car", {"maxspeed": "100", "surface": "gravel"}, [CAR.speed_caps_kmh["surface=gravel"]]),
    ("car", {"surface": "asphalt; mud"}, [CAR.speed_caps_kmh["surface=mud"]]),
    ("car", {"maxspeed": "10", "surface": "compacted"}, [under(10)]),
    ("car", {"surface": "gravel", "smoothness": "horrible"}, [CAR.speed_caps_kmh["smoothness=horrible"]]),
    ("bike", {"maxspeed": "100"}, [BIKE.speeds_kmh["primary"]]),
    ("bike", {"maxspeed": "10"}, [10]),
    ("bike", {"surface": "cobblestone"}, [BIKE.speed_caps_kmh["surface=cobblestone"]]),
    ("foot", {"maxspeed": "100"}, [FOOT.speeds_kmh["primary"]]),
    ("foot", {"maxspeed": "3"}, [FOOT.speeds_kmh["primary"]]),
    ("foot", {"highway": "steps"}, [FOOT.speeds_kmh["steps"]]),
]
UNTIMED_S = 3600 / FERRY_KMH  # for 1 km
DURATIONS = {
    **dict.fromkeys(("20", "00:20", "0:20:00", "PT20M", "20 min", "20 minutes"), 1200),
    **dict.fromkeys(("1:30", "01:30", "90", "PT1H30M", "1h30", "1 hr 30 mins", "1.5 hours"), 5400),
    **dict.fromkeys(("", "0", "varies", "00:00:01", "99:00"), UNTIMED_S),
}
CARRIED = {
    "": "car bike foot",
    "foot=yes": "foot",
    "foot=yes|bicycle=yes": "bike foot",
    "foot=yes|bicycle=dismount": "bike foot",
    "foot=yes|motor_vehicle=no": "foot",
    "foot=yes|motorcar=yes": "car bike foot",
    "motor_vehicle=yes|foot=no|bicycle=no": "car",
    "ferry=footway": "bike foot",
    "motorcar=yes|maxweight=1": "bike foot",
    "access=no": "",
}
# The profile, a direct road, one that is a tenth longer, and whether the longer is taken.
CHOICES = [
    ("bike", "highway=primary", "highway=cycleway", True),
    ("bike", "highway=primary", "highway=residential", True),
    ("bike", "highway=secondary", "highway=secondary|cycleway:both=lane", True),
    ("bike", "highway=cycleway", "highway=primary|maxspeed=100", False),
    ("foot", "highway=trunk", "highway=footway", True),
    ("foot", "highway=footway", "highway=primary|maxspeed=100", False),
    ("car", "highway=living_street", "highway=primary|maxspeed=70", True),
    ("car", "highway=service|service=parking_aisle", "highway=service", True),
]


def crossing(tags):
    ways = {"ab": "", "cd": "", "bmc": f"highway=|route=ferry|{tags}"}
    return {"picture": "a  b1   m    c  d", "ways": ways}


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    pages = {
        repr(tags): {"picture": "ab", "ways": {"ab": {"highway": "primary"} | tags}, "step_m": 1000}
        for _, tags, _ in SPEEDS
    }
    pages |= {("duration", text): crossing(f"duration={text}") for text in DURATIONS}
    pages |= {("carried", tags): crossing(tags) for tags in CARRIED}
    for _, direct, longer, _ in CHOICES:
        picture = f"e{' ' * 19}f\nb{' ' * 19}c"
        pages[direct, longer] = {"picture": picture, "ways": {"bc": direct, "befc": longer}}
    pages["timetable"] = {
        "picture": "a  b    m    c  d",
        "ways": {"ab": "", "cd": "", "bm": "highway=|route=ferry", "mc": "highway=|route=ferry"},
        "turns": [("bm", "", "mc", "type=route|route=ferry|duration=00:45")],
    }
    return Atlas(tmp_path_factory.mktemp("speeds"), pages)


@pytest.mark.parametrize(("profile", "tags", "expected_kmh"), SPEEDS, ids=str)
def test_the_speed_on_an_open_road(profile, tags, expected_kmh, atlas):
    routes = [atlas.route(repr(tags), trip, profile) for trip in ("ab", "ba")]
    speeds_kmh = [3.6 * route.distance_m / route.duration_s for route in routes]
    assert speeds_kmh == pytest.approx([expected_kmh[0], expected_kmh[-1]], rel=0.001)


def test_an_empty_motorway_runs_near_its_limit():
    assert 0.85 * 120 <= under(120, "motorway") <= 120


@pytest.mark.parametrize(("profile", "direct", "longer", "goes_round"), CHOICES)
def test_the_road_that_is_preferred(profile, direct, longer, goes_round, atlas):
    assert atlas.spell((direct, longer), "bc", profile) == ("befc" if goes_round else "bc")
    assert atlas.spell((direct, longer), "bc", profile, "distance") == "bc"


@pytest.mark.parametrize(("text", "seconds"), DURATIONS.items())
@pytest.mark.parametrize("profile", [CAR, FOOT], ids=["car", "foot"])
def test_a_ferry_takes_its_stated_time(text, seconds, profile, atlas):
    route = atlas.route(("duration", text), "ad", profile)
    ashore_s = 600 * 3.6 / profile.speeds_kmh["residential"]
    assert route.duration_s == pytest.approx(seconds + profile.delays.boarding_s + ashore_s, abs=2)
    assert route.notes == ["Takes a ferry. The wait for its departure is not counted."]


def test_a_relation_times_a_ferry_of_several_ways(atlas):
    assert atlas.route("timetable", "bc").duration_s == pytest.approx(45 * 60, abs=2)


@pytest.mark.parametrize(("tags", "carried"), CARRIED.items())
@pytest.mark.parametrize("profile", ["car", "bike", "foot"])
def test_whom_a_ferry_carries(tags, carried, profile, atlas):
    if profile in carried:
        assert atlas.spell(("carried", tags), "ad", profile) == "abmcd"
    else:
        with pytest.raises(NoRouteError):
            atlas.route(("carried", tags), "ad", profile)


def test_nobody_starts_on_a_ferry(atlas):
    route = atlas.route(("duration", "20"), "1a")
    assert (round(route.distance_m - route.off_road_m), round(route.stops[0].snap_m)) == (300, 100)
    assert len(route.notes) == 1 and route.notes[0].endswith("the street.") and "ferry" not in route.notes[0]


def test_a_winding_road_is_slower_than_its_limit(tmp_path):
    tags = "highway=secondary|maxspeed=80"
    picture = "a c e g i k\n b d f h j"
    speeds_kmh = []
    for way in ("acegik", "abcdefghijk"):
        road = Drawing(picture, {way: tags}, step_m=20)
        route = road.route(road.open(tmp_path), "ak")
        speeds_kmh.append(3.6 * route.distance_m / route.duration_s)
    # Right angles 28 m apart make curves of 18 m radius, which 3 m/s² allows at 26 km/h.
    assert speeds_kmh == [pytest.approx(72, rel=0.01), pytest.approx(28, abs=2)]

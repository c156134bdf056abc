"""Houses and large places are reached at their entrances."""

import pytest

import router
from router.core.geometry import great_circle_m
from tests.drawing import Drawing

AREA = "highway=|"
PATH = "highway=footway"


def end_of(city, town, goal):
    """Return the marks that are nearest to a route's door and to its last point on the streets."""
    stop = city.route(town.points["a"], goal).stops[-1]
    return tuple(
        min(town.points, key=lambda mark: great_circle_m(*town.points[mark], *point))
        for point in ((stop.lat, stop.lon), (stop.road_lat, stop.road_lon))
    )


HOSPITAL = """
a  1  2     b
   p  m  q

e
   s  n  r
c     3     d
"""


def hospital(doors, back="access=private", tags=""):
    outline = AREA + f"building=yes|amenity=hospital|name=Mercy Hospital|{tags}"
    return Drawing(HOSPITAL, {"ab": "name=Front Street", "aecd": back, "pmqrnsp": outline}, doors, step_m=30)


@pytest.mark.parametrize("profile", ["car", "foot"])
def test_the_main_entrance_wins_and_is_kept_in_a_file(tmp_path, profile):
    town = hospital({"m": "entrance=yes", "n": "entrance=main"}, back="")
    town.open(tmp_path, profile=profile).save(tmp_path / "town.router")
    city = router.Router.open(tmp_path / "town.router")
    assert end_of(city, town, "Mercy Hospital") == ("n", "3")
    assert end_of(city, town, city.places(amenity="hospital")[0]) == ("n", "3")


def test_a_large_place_is_reached_from_a_public_road(tmp_path):
    town = hospital({"n": "entrance=main"})
    assert end_of(town.open(tmp_path), town, "Mercy Hospital") == ("n", "2")


@pytest.mark.parametrize("closed", ["entrance=emergency", "entrance=main|wheelchair=no"])
def test_a_door_that_the_traveller_cannot_use_is_passed_over(tmp_path, closed):
    town = hospital({"m": "entrance=yes", "n": closed}, back="")
    assert end_of(town.open(tmp_path, profile="wheelchair"), town, "Mercy Hospital") == ("m", "2")


@pytest.mark.parametrize(("street", "end"), [("Front Street", ("m", "2")), ("Back Lane", ("n", "3"))])
def test_with_no_door_the_side_on_its_own_street_is_taken(tmp_path, street, end):
    town = hospital({}, back="name=Back Lane", tags=f"addr:street={street}")
    door, road = end_of(town.open(tmp_path), town, "Mercy Hospital")
    assert door in {"m": "pmq", "n": "snr"}[end[0]]
    assert town.points[road][0] == town.points[end[1]][0]


def test_an_airport_is_reached_at_its_largest_terminal(tmp_path):
    picture = """
a               1   b
  p                 q
   gh         t m u
   ji         w   v

c                   d
  s                 r
"""
    ways = {
        "ab": "",
        "acd": "",
        "pqrsp": AREA + "aeroway=aerodrome|name=Town Airport",
        "tmuvwt": AREA + "aeroway=terminal",
        "ghijg": AREA + "aeroway=terminal",
    }
    town = Drawing(picture, ways, {"m": "entrance=yes", "g": "entrance=main"}, step_m=50)
    city = town.open(tmp_path)
    assert end_of(city, town, "Town Airport") == ("m", "1")
    assert city.route(town.points["a"], "Town Airport").stops[-1].doubt_m == 0


def test_a_map_with_no_public_street_has_entrances(tmp_path):
    ways = {"ab": "access=private", "pmqrnsp": AREA + "amenity=hospital|name=Mercy Hospital"}
    town = Drawing(HOSPITAL, ways, {"m": "entrance=main", "n": "entrance=yes"}, step_m=30)
    assert end_of(town.open(tmp_path), town, "Mercy Hospital") == ("m", "2")


def test_a_station_is_reached_at_its_hall(tmp_path):
    picture = """
a   1   b
  p m q
  s   r

    x
c       d
"""
    ways = {"ab": "", "acd": "", "pmqrsp": AREA + "building=train_station"}
    town = Drawing(picture, ways, {"m": "entrance=main", "x": "railway=station|name=Central"}, step_m=20)
    assert end_of(town.open(tmp_path), town, "Central") == ("m", "1")


def test_access_counts_a_park_once_at_its_nearest_gate(tmp_path):
    picture = """
  p       q
a g       h b
  s       r
"""
    town = Drawing(
        picture, {"aghb": PATH, "pqhrsgp": AREA + "leisure=park"}, {"g": "entrance=main"}, step_m=50
    )
    city = town.open(tmp_path, profile="foot")
    access = city.access([town.points["a"], town.points["b"]], city.places(leisure="park"), minutes=20)
    assert access.duration_s.tolist() == pytest.approx([75, 75], abs=1)
    assert access.nearest.tolist() == [0, 0]
    assert access.within.tolist() == [1, 1]


HOUSE = """
a     1       b



     p q
     sdr
      e       c
"""


@pytest.mark.parametrize(
    ("approach", "road"),
    [("highway=service", "1"), ("highway=service|service=driveway", "e")],
)
def test_a_house_uses_its_driveway_and_otherwise_its_own_street(tmp_path, approach, road):
    house = AREA + "building=yes|addr:street=Elm Road|addr:housenumber=1"
    town = Drawing(HOUSE, {"ab": "name=Elm Road", "bce": approach, "pqrdsp": house}, step_m=10)
    assert end_of(town.open(tmp_path), town, "1 Elm Road")[1] == road


def test_a_house_uses_the_path_to_its_door(tmp_path):
    house = AREA + "building=yes|addr:street=Elm Road|addr:housenumber=1"
    town = Drawing(
        HOUSE, {"ab": "name=Elm Road", "bced": PATH, "pqrdsp": house}, {"d": "entrance=yes"}, step_m=10
    )
    assert end_of(town.open(tmp_path, profile="foot"), town, "1 Elm Road") == ("d", "d")


def test_an_address_and_a_shop_that_are_one_node_are_no_time_apart(tmp_path):
    shop = {"d": "shop=bakery|addr:street=Elm Road|addr:housenumber=1"}
    town = Drawing(HOUSE, {"ab": "name=Elm Road", "bce": PATH}, shop, step_m=11)
    city = town.open(tmp_path, profile="foot")
    assert city.access(city.addresses(), city.places(shop="bakery")).duration_s.tolist() == [0]
    assert city.route("1 Elm Road", city.places(shop="bakery")[0]).duration_s == 0


@pytest.mark.parametrize(
    ("line", "is_straight"),
    [("highway=steps", False), (AREA + "barrier=retaining_wall", False), ("highway=steps|tunnel=yes", True)],
)
def test_no_line_across_a_square_crosses_steps_or_a_wall(tmp_path, line, is_straight):
    picture = """
  p   q
    x
a w   e b
    y
  s   r
"""
    ways = {"aw": PATH, "eb": PATH, "pqerswp": "highway=pedestrian|area=yes", "xy": line}
    town = Drawing(picture, ways, step_m=20)
    route = town.open(tmp_path, profile="wheelchair").route(town.points["a"], town.points["b"])
    assert route.distance_m == pytest.approx(160 if is_straight else 240, abs=1)


def test_a_station_with_no_hall_is_reached_from_a_public_road(tmp_path):
    station = {"s": "railway=station|name=Halt Lane End"}
    town = Drawing("a   1   b\n\n    s\nc       d", {"ab": "", "acd": "access=private"}, station, step_m=20)
    assert end_of(town.open(tmp_path), town, "Halt Lane End") == ("s", "1")

"""Addresses as guides print them, on maps that lack most houses, and places as visitors name them."""

import pytest
from test_geocode import candidates, house, index, is_at

from drawing import Drawing
from router import AddressNotFoundError
from router.core.geometry import great_circle_m

HAVN = {"city": "København", "postcode": "2100", "country": "DK"}
CITY = Drawing(
    """
    A 1 B 2 C   F
    a   b   c   d
     D       E      W     S T
    e           f   V  K    L
    """,
    {"abcd": "name=Ellevej", "ef": "name=Im Langen Feld", "ae": "", "df": "name=Havnegade"},
    {
        "A": house("Ellevej", "2", **HAVN),
        "B": house("Ellevej", "10", **HAVN),
        "D": house("Im Langen Feld", "40", **HAVN | {"postcode": "2200"}),
        "E": house("Im Langen Feld", "40", **HAVN | {"postcode": "2200"}),
        "F": "name=Fort Saint Elmo|historic=fort",
        "W": "name=København|traffic_sign=city_limit",
        "V": "name=København|railway=station",
        "S": "name=Københavner Schloss|historic=castle|wikidata=Q1",
        "T": "name=Schloss|railway=station",
        "K": "name=København Bus Station|amenity=bus_station",
        "L": "name=København|place=city",
    },
    step_m=40,
)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return index(tmp_path_factory.mktemp("published"), CITY)


@pytest.mark.parametrize(
    ("text", "mark", "noted"),
    [
        ("Ellevej 10, Copenhagen, 2100 Ø, Denmark", "B", ""),
        ("Ellevej 10, 2200 København", "B", "under 2100, not 2200"),
        ("Ellevej 10, 2100 København V", "B", ""),
        ("Ellevej 10, 2150 København", "B", "2150"),
        ("Hotel Quux, Ellevej 10, 2. sal, Østerbro, København", "B", "hotel quux"),
        ("Fort St. Elmo, Grand Waterfront, København, Denmark", "F", "Waterfront"),
        ("Fort St. Elmo, Ellevej 99, København", "F", ""),
        ("Ellevej 10, 2100 København, Tel. +45 3312 4455", "B", ""),
        ("Ellevej 10 | København (410) 732-6400", "B", ""),
        ("Ellevej 10, Postboks 8000, 2100 København", "B", ""),
        ("Ellevej, n.º 10, København", "B", ""),
        ("Se do No, Ellevej 10, København", "B", "Passed over 'se do no'"),
        ("København", "L", ""),
        ("København station", "V", "Read"),
        ("Schloss København", "S", "Read"),
    ],
)
def test_a_published_address_or_a_visitor_s_name_is_found(city, text, mark, noted):
    place = city.find(text)
    assert is_at(place, CITY, mark)
    assert noted in place.note
    assert bool(place.note) == bool(noted)


@pytest.mark.parametrize(
    "text",
    [
        "Ellevej 10, 8000 København", "Ellevej 10, Aarhus", "Ellevej 10, 8000 Aarhus",
        "Ellevej 10, 2150 Aarhus",
        "Ellevej 10, København, Sweden", "Ellevej 10, København, Oregon", "Nowhere Road 5, København",
    ],
)  # fmt: skip
def test_evidence_of_another_place_refuses(city, text):
    with pytest.raises(AddressNotFoundError):
        city.find(text)


def test_two_points_of_one_address_are_one_answer_whose_doubt_covers_both(city):
    assert city.find("Langen Feld 40").doubt_m == pytest.approx(320, abs=5)


@pytest.mark.parametrize(("number", "mark"), [("6", "1"), ("14", "2"), ("18", "C")])
def test_a_missing_house_is_placed_by_the_numbering(city, number, mark):
    place = city.find(f"Ellevej {number}")
    off_m = great_circle_m(place.lat, place.lon, *CITY.points[mark])
    assert (place.precision, place.missing_number) == ("interpolated", number)
    assert off_m <= place.doubt_m < 250
    assert place.lon > CITY.points["A" if number == "6" else "B"][1]


def test_a_house_that_may_be_over_a_kilometre_off_is_refused_and_its_street_suggested(tmp_path):
    town = index(tmp_path, Drawing("a b c", {"abc": "name=Long Lane"}, step_m=1000))
    with pytest.raises(AddressNotFoundError, match="within 1,000 m") as caught:
        town.find("7 Long Lane")
    assert caught.value.suggestions == ["Long Lane"]
    assert "7 Long Lane" not in [place.label for place in town.suggest("7 Long La")]
    assert town.find("Long Lane").doubt_m > 1000


def test_parallel_streets_of_a_grid_lend_their_numbers(tmp_path):
    rows = ("abcde", "fghij", "klmno", "pqrst")
    names = dict(zip(rows, ("Ash", "Birch", "Cedar", "Dale"), strict=True))
    ways = {row: f"name={name} Street" for row, name in names.items()}
    ways |= {"".join(column): f"name=Avenue {column[0]}" for column in zip(*rows, strict=True)}
    houses = {row[at]: house(f"{names[row]} Street", f"{at + 10}00") for row in rows[:3] for at in (0, 2, 4)}
    grid = Drawing("\n".join(rows), ways, houses, step_m=150)
    assert is_at(index(tmp_path, grid).find("1300 Dale Street"), grid, "s")


def test_a_town_known_from_one_house_chooses_the_nearest_namesake(tmp_path):
    ways = dict.fromkeys(("ab", "cd", "ef"), "name=Rua das Flores")
    nodes = {"h": house("Rua Nova", "1", city="Porto", postcode="4000-100")}
    drawing = Drawing("h ab      cd" + " " * 30 + "ef", ways, nodes, step_m=400)
    town = index(tmp_path, drawing)
    assert is_at(town.find("Rua das Flores 69, 4050-265 Porto"), drawing, "a")
    assert len(candidates(town, "Rua das Flores")) == 3
    with pytest.raises(AddressNotFoundError):
        town.find("Rua das Flores 69, 1200-195 Lisboa")


def test_a_confused_street_type_needs_a_town_or_postcode_that_agrees(city):
    place = city.find("Ellegade 10, 2100 København")
    assert is_at(place, CITY, "B")
    assert "as 'Ellevej 10'" in place.note
    for text in ("Ellegade 10", "Ellegade 10, Aarhus", "Elleplads 10, København"):
        with pytest.raises(AddressNotFoundError):
            city.find(text)


def test_a_street_with_the_typed_type_is_never_given_up_for_its_sibling(tmp_path):
    ways = {"ab": "name=Mill Road", "cd": "name=Mill Lane"}
    town = index(tmp_path, Drawing("a b\n\nc d\n h", ways, {"h": house("Mill Lane", "7", city="Ashby")}))
    assert town.find("7 Mill Road, Ashby").street == "Mill Road"


def test_a_village_beyond_the_map_is_known_by_the_road_to_it(tmp_path):
    ways = {"ab": "name=High Street", "cd": "name=Elmton Road"}
    centre = {"city": "Ashby", "suburb": "Centre", "postcode": "NP20 1GL"}
    nodes = {"h": house("High Street", "7", **centre), "i": house("Elmton Road", "2", **centre)}
    town = index(tmp_path, Drawing("a b       c d\n h         i", ways, nodes, step_m=100))
    with pytest.raises(AddressNotFoundError):
        town.find("7 High Street, Elmton, Ashby")
    for text in ("7 High Street, Old Quarter", "7 High Street, Elmton, NP20 1GL", "2 Elmton Road, Elmton"):
        assert town.find(f"{text}, Ashby").precision == "house"


def test_without_towns_a_sign_or_a_like_postcode_confirms_and_neighbours_tell_apart(tmp_path):
    ways = dict.fromkeys(("ab", "ef"), "name=Rua das Flores") | {
        "bc": "name=Rua Alta",
        "fg": "name=Rua Baixa",
    }
    nodes = {"h": house("Rua Alta", "1", postcode="4450-100"), "s": "name=Leça|railway=station"}
    drawing = Drawing("habc" + " " * 150 + "efg s", ways, nodes, step_m=100)
    town = index(tmp_path, drawing)
    assert town.find("Rua das Flores 69, 4454-265 Quux").lon < drawing.points["c"][1]
    assert town.find("Rua das Flores 69, Leça").lon > drawing.points["c"][1]
    with pytest.raises(AddressNotFoundError):
        town.find("Rua das Flores 69, 4700-123 Braga")
    labels = candidates(town, "Rua das Flores")
    assert labels == ["Rua das Flores near Rua Baixa", "Rua das Flores, 4450-100"]


def test_a_stub_does_not_stand_for_the_long_street_beside_it(tmp_path):
    ways = {"abcde": "name=Rua de Santa Luzia", "fg": "name=Rua Santa Luzia"}
    nodes = {"h": house("Rua Nova", "1", city="Porto"), "i": house("Rua Nova", "3", city="Maia")}
    drawing = Drawing("a     b     c     d     e" + " " * 90 + "i\nfg h", ways, nodes, step_m=50)
    assert index(tmp_path, drawing).find("Rua Santa Luzia 84, Porto").doubt_m < 1000


def test_the_town_after_a_village_may_be_ten_kilometres_off(tmp_path):
    nodes = {"h": house("Mill Road", "7", city="Elmton"), "t": house("High Street", "1", city="Ashby")}
    town = index(tmp_path, Drawing("ab      cd\nh       t", {"ab": "", "cd": ""}, nodes, step_m=1000))
    assert town.find("7 Mill Road, Elmton, Ashby").precision == "house"
    with pytest.raises(AddressNotFoundError):
        town.find("7 Mill Road, Ashby")


def test_a_house_across_the_street_leaves_a_doubt_that_grows_with_the_street(tmp_path):
    nodes = {"h": house("Long Lane", "2"), "i": house("Long Lane", "12")}
    drawing = Drawing("a          b          c\nh  i   x", {"abc": "name=Long Lane"}, nodes, step_m=50)
    town = index(tmp_path, drawing)
    across = town.find("5 Long Lane")
    assert great_circle_m(across.lat, across.lon, *drawing.points["x"]) < across.doubt_m
    assert town.find("6 Long Lane").doubt_m < 150

"""A map on which every town has a street of one name: answers stay right, and few streets are read."""

from itertools import product

import pytest

from atlas import Atlas
from router import AddressNotFoundError, AmbiguousAddressError, Router
from router.core.geometry import great_circle_m
from router.geocode.index.tables import Tables

TOWNS = [
    f"{a}{b}ton"
    for a, b in product(
        ["Al", "Bre", "Cor", "Dun", "Ems", "Fal", "Gro"],
        ["ba", "cle", "di", "fro", "gu", "kma", "lpe", "nsi", "sto", "wy"],
    )
]
LAST = TOWNS[-1]


def town(name):
    address = {"addr:street": "Station Road", "addr:city": name}
    houses = {"h": address | {"addr:housenumber": "1"}}
    if name == LAST:
        houses["i"] = address | {"addr:housenumber": "77"}
    ways = {"ab": "name=Station Road", "bc": "name=Church Lane", "cda": ""}
    return {"picture": "a  b\n hi\nd  c", "ways": ways, "nodes": houses | {"d": f"name={name}|place=village"}}


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return Atlas(tmp_path_factory.mktemp("namesakes"), {name: town(name) for name in TOWNS})


@pytest.fixture(scope="module")
def city(atlas) -> Router:
    return atlas.city()


@pytest.fixture
def streets_read(monkeypatch):
    read, houses_of = set(), Tables.houses_of
    monkeypatch.setattr(Tables, "houses_of", lambda self, street: read.add(street) or houses_of(self, street))
    return read


def metres_off(place, atlas, name, mark):
    return great_circle_m(place.lat, place.lon, *atlas.pages[name].points[mark])


@pytest.mark.parametrize("name", [TOWNS[0], TOWNS[33], LAST])
@pytest.mark.parametrize(
    ("text", "mark"), [("1 Station Road", "h"), ("1 Statoin Road", "h"), ("Station Road & Church Lane", "b")]
)
def test_a_town_chooses_among_namesakes_without_reading_them(city, atlas, streets_read, name, text, mark):
    assert metres_off(city.geocode(f"{text}, {name}"), atlas, name, mark) < 1
    assert len(streets_read) < 5


def test_reverse_names_the_town_without_reading_the_namesakes(city, atlas, streets_read):
    assert city.reverse(atlas.pages[LAST].points["h"]).label == f"1 Station Road, {LAST}"
    assert len(streets_read) < 8


def test_a_number_that_one_namesake_has_is_found_and_not_lent_to_another_town(city, atlas):
    assert metres_off(city.geocode("77 Station Road"), atlas, LAST, "i") < 1
    assert city.geocode(f"77 Station Road, {TOWNS[0]}").missing_number == "77"
    with pytest.raises(AddressNotFoundError):
        city.geocode("78 Statoin Road")


@pytest.mark.parametrize("text", ["1 Station Road", "Station Road"])
def test_a_list_of_candidates_that_is_cut_short_says_so(city, text):
    with pytest.raises(AmbiguousAddressError, match=r"fits at least .* Add the town") as caught:
        city.geocode(text)
    assert len(caught.value.candidates) == 10
    for candidate in caught.value.candidates:
        place = city.geocode(candidate.label)
        assert (place.lat, place.lon) == (candidate.lat, candidate.lon)


def test_closing_a_namesake_closes_it_alone(city, atlas):
    closed = city.scenario(closed=[f"Station Road, {LAST}"])
    for name, is_open in ((LAST, False), (TOWNS[-2], True)):
        page = atlas.pages[name]
        assert (page.way_id["ab"] in page.route(closed, "ab").way_ids) == is_open
    with pytest.raises(AmbiguousAddressError, match="at least 10 separate streets"):
        city.scenario(closed=["Station Road"])

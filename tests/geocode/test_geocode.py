"""Finding addresses on small drawn maps: what is forgiven, and what is refused."""

from xml.etree.ElementTree import SubElement, tostring

import numpy as np
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from drawing import Drawing, read_osm
from router import AddressNotFoundError, AmbiguousAddressError, MapFileError, RouterError
from router.core.geometry import great_circle_m
from router.core.place import Place
from router.core.text import name_key
from router.geocode.geocoder import Geocoder
from router.geocode.index.records import SPOT
from router.geocode.index.tables import Tables
from router.importer.addresses.assembly import build_tables
from router.storage import store
from router.storage.packed import PackedTable, PackedTexts


def house(street, number, **more):
    address = {"street": street, "housenumber": number, **more}
    return {f"addr:{key}": value for key, value in address.items()}


def index(folder, drawing, relations=()):
    """Each relation is (tags, [(way or node, role), ...])."""
    osm = drawing.element()
    for number, (tags, members) in enumerate(relations, 1):
        relation = SubElement(osm, "relation", id=str(number), version="1")
        for name, role in members:
            kind, ids = ("node", drawing.node_id) if len(name) == 1 else ("way", drawing.way_id)
            SubElement(relation, "member", type=kind, ref=str(ids[name]), role=role)
        for key, value in tags.items():
            SubElement(relation, "tag", k=key, v=value)
    (folder / "map.osm").write_bytes(tostring(osm, encoding="utf-8"))
    return Geocoder(build_tables(read_osm(folder / "map.osm")))


def is_at(place, drawing, mark):
    return great_circle_m(place.lat, place.lon, *drawing.points[mark]) < 20


def candidates(addresses, text):
    """Return the labels of an ambiguous text's candidates, having checked that each leads back."""
    with pytest.raises(AmbiguousAddressError) as caught:
        addresses.find(text)
    for candidate in caught.value.candidates:
        again = addresses.find(candidate.label)
        assert (again.lat, again.lon) == (candidate.lat, candidate.lon)
    return sorted(candidate.label for candidate in caught.value.candidates)


ASHBY = {"city": "Ashby", "postcode": "NP20 1GL", "state": "Wales", "country": "GB"}
TOWNS = Drawing(
    """
    A B C D E F    P                         Q  R
    a    b    c    d                         w    x
     G H I J K      S T U                      V
    e    f    g    h
     L 1 M   N O    W X Y Z
    i    j    k    l
    """,
    {
        "ab": "name=Griffin Street|name:cy=Stryd Griffin",
        "bcd": "name=Griffin Street",
        "bfj": "name=1st Avenue",
        "ef": "name=Jülicher Straße",
        "gh": "name=North Mill Road",
        "ij": "name=Hilton Close",
        "kl": "name=Hinton Close",
        "wx": "name=Griffin Street",
        "LM": "highway=|addr:interpolation=even",
    },
    {
        "A": house("Griffin Street", "7", **ASHBY) | {"name": "Bakers", "shop": "bakery"},
        "B": house("Griffin Street", "12a", **ASHBY),
        "C": house("Griffin Street", "14-20", **ASHBY),
        "D": house("Griffin Street", "3;5", **ASHBY),
        "E": house("Griffin Street", "1", **ASHBY),
        "F": house("Griffin Street", "1", **ASHBY) | {"name": "Bakers", "shop": "bakery"},
        "G": house("Jülicher Straße", "394", **ASHBY),
        "H": house("улица Гончарова", "17А к3"),
        "I": house("North Mill Road", "100", **ASHBY),
        "J": {"addr:place": "Theta", "addr:housenumber": "4"},
        "K": {"addr:quarter": "道玄坂", "addr:neighbourhood": "二丁目", "addr:block_number": "24"}
        | {"addr:housenumber": "1"},
        "L": house("Hilton Close", "2"),
        "M": house("Hilton Close", "6"),
        "N": "name=渋谷駅|name:en=Shibuya Station|railway=station",
        "O": "name=St. Mary's Hospital|alt_name=The Infirmary|amenity=hospital",
        "P": "name=Ashby|place=village",
        "Q": house("Griffin Street", "1", city="Brook", postcode="NP26 4AA"),
        "R": "name=Brook|place=village",
        "S": "name=Central|railway=station",
        "T": "name=Central|public_transport=platform",
        "U": "name=Central|railway=subway_entrance",
        "V": house("Griffin Street", "99", city="Brook"),
        "W": "name=Kiosk|shop=kiosk",
        "X": "name=Kiosk|shop=kiosk",
        "Y": "name=Central|highway=bus_stop",
        "Z": house("1st Avenue", "21"),
    },
    step_m=50,
)


def read_back(folder, arrays):
    with store.writing(folder / "x.router", {}) as writer:
        writer.add({"addresses": arrays})
    with store.reading(folder / "x.router") as file:
        return Geocoder(Tables.read(file.section("addresses")))


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    """The index as it is read back from a file."""
    folder = tmp_path_factory.mktemp("towns")
    return read_back(folder, index(folder, TOWNS).arrays())


HOUSES = {
    "A": [
        "7 Griffin Street", "griffin st. 7", "  7  GRIFFINSTREET ", "Flat 2, 7 Griffin St", "7 Griffin St #4",
        "7 Griffin Street, Ashby NP20 1GL", "7 Griffin Street, Wales, UK", "Ashby, Griffin Street, No. 7",
        "7 Stryd Griffin", "7 Griffin Street, 2nd floor", "7 Griffin Street NP20 9ZZ",
    ],
    "B": ["12a Griffin Street", "Griffin Street 12 A", "Griffin Street 12-A"],
    "C": ["14-20 Griffin Street", "14 – 20 Griffin Street", "16 Griffin Street"],
    "D": ["3 Griffin Street", "5 Griffin Street", "3;5 Griffin Street"],
    "G": ["Jülicher Straße 394", "juelicher strasse 394", "Julicherstr. 394", "Ju\u0308licher Str 394"],
    "H": ["ул. Гончарова, д. 17а, корп. 3", "Гончарова улица 17Aк3, кв. 5"],
    "I": ["100 N Mill Rd", "100 Mill Road North"],
    "J": ["Theta 4"],
    "K": ["道玄坂2-24-1", "道玄坂二丁目24番1号", "道玄坂２丁目２４－１"],
    "Q": ["1 Griffin Street, Brook", "1 Griffin Street NP26 4AA", "1 Griffin Street, NP26"],
    "Z": ["21 First Ave", "1st Avenue 21"],
}  # fmt: skip


@pytest.mark.parametrize(("mark", "text"), [(mark, text) for mark in HOUSES for text in HOUSES[mark]])
def test_a_house_is_found_however_it_is_typed(towns, mark, text):
    place = towns.find(text)
    assert is_at(place, TOWNS, mark)
    assert (place.precision, place.note) == ("house", "")


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("Griffin St & 1st Ave", "b"),
        ("corner of First Avenue and Griffin Street, Ashby", "b"),
        ("渋谷駅", "N"),
        ("shibuya station", "N"),
        ("Saint Marys Hospital", "O"),
        ("Infirmary", "O"),
        ("Central", "S"),
        ("Central railway station", "S"),
        ("Bakers, 7 Griffin Street", "A"),
    ],
)
def test_junctions_and_named_places(towns, text, mark):
    assert is_at(towns.find(text), TOWNS, mark)


@pytest.mark.parametrize(
    "text", ["7 Grifin Street", "7 Grfifin St", "7 Griffin Stret", "7 Griffin", "7 Griffin Street, Ashbi"]
)
def test_a_guess_is_noted(towns, text):
    place = towns.find(text)
    assert is_at(place, TOWNS, "A")
    assert text in place.note


@pytest.mark.parametrize(
    "text",
    [
        "100 South Mill Road", "100 S Mill Rd", "100 Mill Street", "21 2nd Avenue", "21 21st Avenue",
        "7 Griffin Road", "2 Milton Close", "2 Hixton Close", "Griffin", "Hilton Close & Griffin Street", "",
    ],
)  # fmt: skip
def test_one_name_is_not_taken_for_another(towns, text):
    with pytest.raises(AddressNotFoundError):
        towns.find(text)


def test_a_real_name_is_not_corrected_to_the_street_that_has_the_number(towns):
    place = towns.find("2 Hinton Close")
    assert (place.label, place.precision) == ("Hinton Close, Ashby", "street")


def test_a_slip_that_fits_two_names_is_ambiguous(towns):
    assert candidates(towns, "Hilnton Close, Ashby") == ["Hilton Close, Ashby", "Hinton Close, Ashby"]


@pytest.mark.parametrize("text", ["100 Grifin Street", "Hiltn Close"])
def test_a_slip_is_only_suggested_unless_the_house_or_the_town_confirms_it(towns, text):
    with pytest.raises(AddressNotFoundError) as caught:
        towns.find(text)
    assert {"Griffin Street", "Hilton Close"} & set(caught.value.suggestions)


@pytest.mark.parametrize("ending", ["Manchester", "France", "M1 1AA", "Scotland", "Ashby, England, UK"])
def test_an_unknown_ending_is_refused_with_the_bare_address(towns, ending):
    with pytest.raises(AddressNotFoundError) as caught:
        towns.find(f"7 Griffin Street, {ending}")
    assert caught.value.suggestions == ["7 Griffin Street"]


def test_namesakes_are_ambiguous(towns):
    assert candidates(towns, "1 Griffin Street") == ["1 Griffin Street, Ashby", "1 Griffin Street, Brook"]
    assert candidates(towns, "Griffin Street") == ["Griffin Street, Ashby", "Griffin Street, Brook"]
    assert candidates(towns, "Bakers") == [
        "Bakers, 1 Griffin Street, Ashby",
        "Bakers, 7 Griffin Street, Ashby",
    ]
    assert len(candidates(towns, "Kiosk")) == 2


def test_the_typed_town_is_not_traded_for_a_house_elsewhere(towns):
    place = towns.find("7 Griffin Street, Brook")
    assert (place.label, place.missing_number) == ("7 Griffin Street, Brook", "7")
    with pytest.raises(AddressNotFoundError):
        towns.find("100 North Mill Road, Brook")


@pytest.mark.parametrize(
    ("text", "precision", "mark"),
    [
        ("4 Hilton Close", "interpolated", "1"),
        ("7b Griffin Street, Ashby", "interpolated", "A"),
        ("987 Hinton Close", "street", "k"),
    ],
)
def test_a_stand_in_says_so(towns, text, precision, mark):
    place = towns.find(text)
    assert place.precision == precision
    assert text.split()[0] in place.note
    assert is_at(place, TOWNS, mark)


def test_reverse(towns):
    assert towns.reverse(*TOWNS.points["a"]).label == "7 Griffin Street, Ashby"
    assert towns.reverse(*TOWNS.points["w"]).label == "1 Griffin Street, Brook"
    with pytest.raises(AddressNotFoundError, match="within 1,000 m"):
        towns.reverse(10, 50)


@pytest.mark.parametrize("text", ["Kasarmit 12", "R-kio", "Bulevardi 999", "Mannerh", "Rauta"])
def test_a_suggestion_is_found_where_it_was_suggested(sample, text):
    places = sample._engine.prepared.addresses.suggest(text)
    assert places
    for place in places:
        found = sample.geocode(place.label)
        assert (found.lat, found.lon) == (place.lat, place.lon)


def test_suggestions_for_partly_typed_text(towns):
    assert [place.label for place in towns.suggest("jüli", 5)] == ["Jülicher Straße, Ashby"]
    assert [place.label for place in towns.suggest("Hilton Cl 6", 5)] == ["6 Hilton Close, Ashby"]
    assert [place.label for place in towns.suggest("7 Griffin Street, As", 5)] == ["7 Griffin Street, Ashby"]
    assert len(towns.suggest("1 Grif", 3)) == 3
    assert towns.suggest("", 5) == []


def test_relations_give_houses_streets_and_towns(tmp_path):
    drawing = Drawing(
        "a      b\n  ef\n  hg  m                   n\nd      c",
        {"abc": "highway=", "cda": "highway=", "efghe": "highway=", "gm": "name=Long Lane"},
        {"m": "addr:housenumber=5", "n": house("Long Lane", "5", city="Brook")},
    )
    border = {"type": "boundary", "boundary": "administrative", "admin_level": "8", "name": "Ashby"}
    relations = [
        (border, [("abc", "outer"), ("cda", "outer")]),
        ({"type": "multipolygon", **house("Long Lane", "3")}, [("efghe", "outer")]),
        ({"type": "associatedStreet"}, [("gm", "street"), ("m", "house")]),
    ]
    addresses = index(tmp_path, drawing, relations)
    assert len(addresses) == 3
    assert addresses.find("3 Long Lane, Ashby").precision == "house"
    assert candidates(addresses, "5 Long Lane") == ["5 Long Lane, Ashby", "5 Long Lane, Brook"]


def test_a_long_street_is_one_answer_even_if_the_file_cuts_it(tmp_path):
    ways = dict.fromkeys(("ab", "bc", "cd", "de"), "name=Long Lane")
    addresses = index(tmp_path, Drawing("a b c d e", ways, step_m=1000, missing="e"))
    assert addresses.find("Long Ln").precision == "street"


def test_streets_meet_at_a_roundabout(tmp_path):
    ways = {"ab": "name=West Road", "bcdb": "junction=roundabout", "de": "name=East Road"}
    addresses = index(tmp_path, Drawing("a  b d  e\n    c", ways, step_m=10))
    assert addresses.find("West Rd / East Rd").label == "West Road & East Road"


def test_a_map_without_names(tmp_path):
    addresses = read_back(tmp_path, index(tmp_path, Drawing("", {})).arrays())
    assert (len(addresses), addresses.suggest("Main", 5)) == (0, [])
    with pytest.raises(AddressNotFoundError):
        addresses.find("7 Griffin Street")
    with pytest.raises(AddressNotFoundError, match="no house numbers"):
        addresses.reverse(50, 10)


@pytest.mark.parametrize("name", ["names", "bearers", "spelt_names", "parts", "houses", "word_spellings"])
def test_an_impossible_table_is_refused(towns, tmp_path, name):
    table = (vars(towns.tables) | vars(towns.tables.index))[name]
    impossible = PackedTable.of(np.full_like(table.rows(0, len(table)), 10**6))
    with pytest.raises(MapFileError, match=name):
        read_back(tmp_path, towns.arrays() | impossible.arrays(name))


@pytest.mark.parametrize("name", ["texts.zlib", "houses.zlib", "hashed_spellings", "cell_streets"])
def test_an_impossible_array_is_refused(towns, tmp_path, name):
    arrays = towns.arrays()
    with pytest.raises(MapFileError, match=name.removesuffix(".zlib")):
        read_back(tmp_path, arrays | {name: np.full_like(arrays[name], 200)})


@seed(1)
@given(
    st.lists(st.integers(-(2**31), 2**31 - 1), min_size=1, max_size=9),
    st.integers(0, 400),
    st.integers(0, 400),
)
def test_packed_rows_come_back_as_they_were(values, start, count):
    table = np.resize(np.array(values, "<i4"), 3 * (start + count)).view(SPOT)
    assert PackedTable.of(table).rows(start, start + count).tolist() == table[start:].tolist()


def test_packed_rows_are_found_across_blocks():
    numbers = PackedTable.of(np.arange(300, dtype="<i4"))
    assert all(numbers.with_next(row) == [row, row + 1] for row in range(299))
    words = sorted(["a", "ab", "b", "ß", "渋", "𠮷"] * 64)
    texts = PackedTexts.of(words)
    for word in ("", *words[::64], "aa", "b\0", "\uffff", "\U0010ffff"):
        assert texts.count_before(word) == sum(other < word for other in words)


def test_the_spellings_of_a_street_share_a_key():
    assert len(set(map(name_key, ["Jülicher Straße", "Juelicher Strasse", "Julicherstr."]))) == 1
    assert name_key("N Mill Rd") == name_key("North Mill Road") != name_key("South Mill Road")
    assert name_key("") == 0


PIECES = [
    "Griffin", "Street", "St", "7", "12a", "14-20", "1st", "Avenue", "Ashby", "NP20", "UK", "flat", "#", "&",
    "and", ",", "/", "-", "Bakers", "Central", "道玄坂", "к", "²", "٣", "9" * 30, "near 50.0, 10.0", "\ud800",
]  # fmt: skip


@pytest.mark.slow
@seed(1)
@given(st.text() | st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=9).map(" ".join))
def test_any_text_gives_a_place_or_a_router_error(towns, text):
    try:
        outcome = towns.find(text)
    except RouterError as error:
        outcome = error
    assert isinstance(outcome, Place | AddressNotFoundError | AmbiguousAddressError)
    assert all(isinstance(place, Place) for place in towns.suggest(text, 3))


def test_a_boundary_that_the_file_cuts_off_needs_another_part_to_confirm_the_place(tmp_path):
    drawing = Drawing(
        "a  b                    c\n h\n                        d",
        {"ab": "name=Long Lane", "cd": "highway="},
        {"h": house("Long Lane", "5", city="Ashby")},
    )
    border = {"type": "boundary", "boundary": "administrative", "admin_level": "6", "name": "Brook"}
    addresses = index(tmp_path, drawing, [(border, [("cd", "outer")])])
    place = addresses.find("5 Long Lane, Ashby, Brook")
    assert is_at(place, drawing, "h")
    assert place.note == "The map does not say whether this is in Brook."
    for ending in ("Brook", "Brook CF10 2BU", "Brook, UK"):
        with pytest.raises(AddressNotFoundError, match="does not confirm"):
            addresses.find(f"5 Long Lane, {ending}")


def test_a_range_of_floors_is_passed_over(towns):
    assert towns.find("7 Griffin Street, Floors 1-3") == towns.find("7 Griffin Street")


BORDER = Drawing(
    """
    A B   C  P       D   Q                             E
    a      b        c  d                              e  f
    """,
    {"ab": "name=Marktweg", "cd": "name=Feldweg", "ef": "name=Kerkstraat"},
    {
        "A": house("Marktweg", "1", city="Altdorf", postcode="52062", state="NRW", country="DE"),
        "B": house("Marktweg", "3", city="Altdorf", postcode="52064", suburb="Oberviertel"),
        "C": house("Marktweg", "5", city="Altdorf"),
        "D": house("Feldweg", "2", city="Neudorf", postcode="52134", country="DE"),
        "E": house("Kerkstraat", "4", city="Veld", postcode="6291 AB", country="NL"),
        "P": "name=Altdorf|place=town",
        "Q": "name=Neudorf|place=village",
    },
    step_m=25,
)


@pytest.fixture(scope="module")
def border(tmp_path_factory):
    return index(tmp_path_factory.mktemp("border"), BORDER)


@pytest.mark.parametrize(
    "text",
    [
        "Marktweg 1, Berlin", "Berlin, Marktweg 1", "Marktweg 1, 52062 Berlin", "Marktweg 5, Altdorf, Bayern",
        "Marktweg 5, Altdorf, Netherlands", "Marktweg 5, Limburg", "Kerkstraat 4, Veld, Germany",
        "Marktweg 5, 52999", "Marktweg 5, D-10115 Altdorf",
        "Marktweg, 10115", "Marktweg 10115", "Marktweg, Altdorf 10115", "Feldweg 2, Altdorf",
        "Marktweg 5, Neudorf", "Marktweg, Bayern near 50.0, 10.0",
    ],
)  # fmt: skip
def test_a_part_that_the_map_contradicts_or_nothing_confirms_is_refused(border, text):
    with pytest.raises(AddressNotFoundError) as caught:
        border.find(text)
    assert any(suggestion.split()[0] in text for suggestion in caught.value.suggestions)


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("Marktweg 1, D-52062 Altdorf, Nordrhein-Westfalen, Deutschland", "A"),
        ("Marktweg 3, Oberviertel", "B"),
        ("Marktweg 5, 52064", "C"),
        ("Marktweg 1, 52064", "A"),
        ("Marktweg 1, 52999 Altdorf", "A"),
        ("Feldweg 2, 52134 Altdorf", "D"),
        ("Marktweg 5, Germany", "C"),
        ("Marktweg 5, 52999 Altdorf", "C"),
        ("Kerkstraat 4, 6291AB Veld, Limburg, Netherlands", "E"),
    ],
)
def test_parts_that_the_map_confirms_are_accepted(border, text, mark):
    assert is_at(border.find(text), BORDER, mark)


def test_a_postcode_after_a_street_is_no_house_number(border):
    place = border.find("Marktweg, 52062")
    assert (place.precision, place.note) == ("street", "")


@pytest.mark.parametrize(
    "text",
    [
        "Marktweg 1, Unterviertel, Altdorf",
        "Altdorf, Unterviertel, Marktweg 1",
        "1 Marktweg, Unterviertel, 52062 Altdorf",
    ],
)
def test_an_unknown_district_is_passed_over_if_the_town_confirms_the_place(border, text):
    place = border.find(text)
    assert is_at(place, BORDER, "A")
    assert "unterviertel" in place.note.lower()


@pytest.mark.parametrize(
    "ending",
    [
        "Unterviertel",
        "Unterviertel, Veld",
        "Bayern, Altdorf",
    ],
)
def test_an_unknown_district_needs_the_right_town_beside_it(border, ending):
    with pytest.raises(AddressNotFoundError):
        border.find(f"Marktweg 1, {ending}")


def test_two_names_of_one_place_are_no_distance_apart(sample):
    assert sample.route("Cathedral", "Helsinki Cathedral").distance_m == 0
    assert sample.geocode("Cathedral").osm_id.startswith("way/")

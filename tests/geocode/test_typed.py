"""Addresses and places as the people of several countries type them."""

import pytest
from test_geocode import candidates, house, index, is_at, read_back

from drawing import Drawing
from router import AddressNotFoundError, AmbiguousAddressError
from router.geocode.index.records import Rank
from router.profiles.places import kind_of

MARKS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
OAKBY = {"city": "Oakby", "postcode": "NP20 9ZZ", "state": "Wales", "country": "GB"}
LAGO = {"city": "Lago", "postcode": "20121", "state": "Lombardia", "country": "IT"}
HAVN = {"city": "Havn", "postcode": "2200", "country": "DK"}
DUBICE = {"city": "Dubice", "place": "Dubice", "postcode": "120 00"}


def double(conscription, own):
    parts = {"conscriptionnumber": conscription, "streetnumber": own}
    return house("Lipová", f"{conscription}/{own}", **parts, **DUBICE)


THINGS = {
    "alder": house("Alder Street", "5", **OAKBY),
    "alder 9": house("Alder Street", "9", **OAKBY),
    "victoria": house("Victoria Park Road", "7", **OAKBY),
    "east 3005": house("East Birch Road", "3005"),
    "east 7": house("East Birch Road", "7"),
    "west 7": house("West Birch Road", "7"),
    "26th": house("West 26th Street", "30"),
    "king": house("Northeast Martin Luther King Junior Boulevard", "50"),
    "verdi": house("Via Giuseppe Verdi", "10", **LAGO),
    "verdi 2": house("Via Giuseppe Verdi", "2", **LAGO),
    "other verdi": house("Via Verdi", "2", city="Borgo"),
    "settembre": house("Via XX Settembre", "8", **LAGO),
    "novembre": house("Via Quattro Novembre", "2", **LAGO),
    "carlo": house("Via Carlo Rossi", "1", **LAGO),
    "anna": house("Via Anna Rossi", "1", **LAGO),
    "fermi": house("Viale Enrico Fermi", "3", **LAGO),
    "dante": house("Via Dante Alighieri", "4", **LAGO),
    "orso": house("Via dell'Orso", "6", **LAGO),
    "king II": house("Corso Vittorio Emanuele II", "15", **LAGO),
    "saint": house("Via San Marco", "12", **LAGO),
    "loreto": house("Piazzale Loreto", "1", **LAGO),
    "olmos": house("Calle de los Olmos", "6"),
    "abril": house("Rua 25 de Abril", "15"),
    "ebert": house("Friedrich-Ebert-Allee", "89"),
    "adam": house("Adama Mickiewicza", "3"),
    "elle": house("Gammel Ellevej", "12", **HAVN),
    "nytorv": house("Kongens Nytorv", "8", **HAVN),
    "1355/4": double("1355", "4"),
    "202/6": double("202", "6"),
    "6/10": double("6", "10"),
    "flat": house("Bachweg", "12/1"),
    "airport": "name=Aeroporto di Lago-Linate|aeroway=aerodrome",
    "inn": "name=Linate Airport Inn|tourism=hotel",
    "exit": "name=San Siro|highway=motorway_junction",
    "stadium": "name=Stadio San Siro|leisure=stadium|wikidata=Q1",
    "theatre": "name=Finnish National Theatre|amenity=theatre",
    "station": "name=Centrale|railway=station",
    "chapel": "name=Kamppi Chapel|amenity=place_of_worship",
    "duomo": "name=Duomo|amenity=place_of_worship|wikidata=Q2",
    "mary": "name=St Mary|amenity=place_of_worship|wikidata=Q3",
    "park": "name=Esplanadinpuisto|leisure=park",
    "entrance": "name=Centrale|railway=subway_entrance|public_transport=station",
    "bar": "name=Duomo|amenity=bar",
    "other mary": "name=St Mary|amenity=place_of_worship",
}
MARK = dict(zip(THINGS, MARKS, strict=False))
WORLD = Drawing("".join(MARK.values()), {}, {MARK[name]: tags for name, tags in THINGS.items()}, step_m=290)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    return read_back(folder, index(folder, WORLD).arrays())


def cases(texts):
    return pytest.mark.parametrize(("name", "text"), [(name, text) for name in texts for text in texts[name]])


@cases({
    "east 3005": ["3005 Birch Rd", "3005 E Birch", "3005 Birch"],
    "26th": ["30 26th St", "30 W Twenty-Sixth Street", "30 26 St", "30 W 26th"],
    "king": ["50 MLK Blvd", "50 MLK Jr Blvd", "50 NE M L King Blvd"],
    "verdi": [
        "Via Verdi 10", "Via G. Verdi, 10", "v. Gius. Verdi 10",
        "Via Verdi n. 10, 20121 Lago (MI), Italia",
        "Via Verdi 10, Lago, Provincia di Milano",
    ],
    "verdi 2": ["Via Verdi 2, Lago"],
    "settembre": ["Via 20 Settembre 8", "Via Venti Settembre 8"],
    "novembre": ["Via 4 Novembre 2", "Via IV Novembre 2"],
    "carlo": ["Via C. Rossi 1"],
    "fermi": ["V.le E. Fermi 3", "Viale Fermi 3"],
    "dante": ["Via Dante 4", "Via Alighieri 4"],
    "orso": ["Via Orso 6"],
    "king II": ["C.so Vittorio Emanuele 15", "Corso V. Emanuele II 15", "Corso Vittorio Emanuele Secondo 15"],
    "abril": ["Rua Vinte e Cinco de Abril 15"],
    "ebert": ["Ebert-Allee 89", "Ebertallee 89"],
    "adam": ["ul. Mickiewicza 3"],
})  # fmt: skip
def test_a_short_form_finds_the_house_and_says_so(world, name, text):
    place = world.find(text)
    assert is_at(place, WORLD, MARK[name])
    assert place.precision == "house"
    assert f"Read {text!r} as" in place.note


@cases({
    "loreto": ["P.le Loreto 1", "P.le Loreto 1, scala B int. 5", "Piazzale Loreto 1 - 3° piano"],
    "nytorv": ["Kgs. Nytorv 8"],
    "elle": [
        "Gl. Ellevej 12, 3. sal", "Gammel Ellevej 12, 2. th., 2200 Havn N", "Gammel Ellevej 12, st. tv",
        "Gammel Ellevej 12 2 mf 2200 Havn", "Gammel Ellevej 12, 4., 2200", "Gammel Ellevej 12 st, Havn",
        "Gammel Ellevej 12, 2.th", "Gammel Ellevej 12, kl.", "Gammel Ellevej 12, 3. 2, Havn",
    ],
    "abril": [
        f"Rua 25 de Abril 15{end}"
        for end in (", 2º Esq", ", R/C", " r/c dto", ", 1.º andar", " - 3º D", " 2º")
    ],
    "olmos": ["Calle Olmos 6", "C/ Olmos, 6, 3º 2ª", "Calle Olmos 6, bajo", "Calle Olmos 6, esc. 2, 4º izda"],
    "ebert": ["Friedrich-Ebert-Allee 89, 2. OG links", "Friedrich-Ebert-Allee 89 Hinterhaus"],
    "alder": ["Ground Floor Flat, 5 Alder Street", "5, NP20 9ZZ", "NP20 9ZZ 5", "5 NP209ZZ, Oakby"],
    "1355/4": ["Lipová 4", "Lipová 1355/4", "Lipova 4/1355", "Lipová 1355", "Dubice č.p. 1355"],
    "202/6": ["Lipová 6", "Lipová 202/6, 120 00 Dubice 2", "Lipová 6, 12000 Dubice"],
    "6/10": ["Dubice 6", "Lipová 10", "Lipová 10, Dubice"],
})  # fmt: skip
def test_floors_abbreviations_and_other_numbers_need_no_note(world, name, text):
    place = world.find(text)
    assert is_at(place, WORLD, MARK[name])
    assert (place.precision, place.note) == ("house", "")


@pytest.mark.parametrize(
    ("text", "noted"),
    [
        ("Mrs Doe, 5 Alder Street", "mrs doe"),
        ("Mrs Doe 5 Alder Street", "mrs doe"),
        ("J. Doe, Acme Ltd, 5 Alder St", "acme ltd"),
        ("Mill Road, 5 Alder Street, Oakby", "mill road"),
        ("5 Alder Street, Exonym NP20 9ZZ", "Exonym"),
        ("Quux, 5 Alder Street, Oakby", "quux"),
        ("Mrs Doe, 5 Adler Street, Oakby", "mrs doe"),
        ("c/o Doe, 5 Alder Street", "doe"),
        ("Duomo, 5 Alder Street", "duomo"),
        ("5 Alder Street (ring twice)", "ring twice"),
        ("5 Alder Street (door code 1234), Oakby", "1234"),
        ("5 Alder Street, Oakby [blue bin]", "Blue Bin"),
        ("5 Alder Street - leave at gate", "leave at gate"),
        ("5 Alder Street, Anywhere, NP20 9ZZ", "Anywhere"),
        ("5 Alder Street, Oakby, Anyshire", "Anyshire"),
        ("5 Alder Street Oakby Gwent NP20 9ZZ", "Gwent"),
    ],
)
def test_what_surrounds_an_address_is_passed_over_with_a_note(world, text, noted):
    place = world.find(text)
    assert is_at(place, WORLD, MARK["alder"])
    assert noted in place.note


@pytest.mark.parametrize(
    "text",
    [
        "Elmton, 5 Alder Street", "Great Elmton, 5 Alder Street", "5 Alder Street (Elmton)",
        "5 Alder Street (Lago)", "5 Alder Street, Anyshire, CF10 9ZZ",
        "5 Alder Street, Anyshire", "5 Alder Street, Oakby, Kent", "5 Alder Street, Texas, NP20 9ZZ",
        "5 Alder Street, Oakby (France)", "Mrs Doe, 5 Alder Street, Lago",
        "Via Verdi 10, Lago (RM)", "Via Verdi 10, Oakby",
        "Via M. Verdi 10", "Via Giuseppe 10", "Via Marco 12", "Via Settembre 8", "Via 21 Settembre 8",
        "7 Park Road", "3005 N Birch Rd", "3005 Birch St", "30 27th St", "NP20 8YY", "77, NP20 9ZZ",
        "Via Verdi 10, Lago, Provincia di Roma",
        "Lago NP20 9ZZ", "Linate station", "Siro Road", "Piazza Verdi 10",
    ],
)  # fmt: skip
def test_another_place_is_not_taken_for_the_typed_one(world, text):
    with pytest.raises(AddressNotFoundError):
        world.find(text)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("7 Birch Rd", ["7 East Birch Road", "7 West Birch Road"]),
        ("Birch Rd", ["East Birch Road", "West Birch Road"]),
        ("Via Rossi 1", ["Via Anna Rossi 1, Lago", "Via Carlo Rossi 1, Lago"]),
        ("Via Rossi", ["Via Anna Rossi, Lago", "Via Carlo Rossi, Lago"]),
        ("Via Verdi 2", ["Via Giuseppe Verdi 2, Lago", "Via Verdi 2, Borgo"]),
    ],
)
def test_a_short_form_that_fits_two_streets_is_ambiguous(world, text, labels):
    assert candidates(world, text) == labels


def test_a_number_before_a_name_makes_it_a_street_without_its_type(world):
    place = world.find("1200 Alder")
    assert (place.label, place.precision) == ("Alder Street, Oakby", "street")


def test_one_number_on_two_neighbouring_streets_is_two_houses(tmp_path):
    nodes = {mark: house(f"{side} Birch Road", "7", postcode="NP20 9ZZ") for mark, side in ("eE", "wW")}
    addresses = index(tmp_path, Drawing("ew", {}, nodes, step_m=40))
    for text in ("7 Birch Road", "7, NP20 9ZZ"):
        assert candidates(addresses, text) == ["7 E Birch Road", "7 W Birch Road"]


def test_a_whole_name_is_not_ambiguous_with_one_that_differs_in_a_particle(tmp_path):
    nodes = {"a": house("Calle Olmos", "1", city="Alba"), "b": house("Calle de Olmos", "6", city="Vega")}
    addresses = index(tmp_path, Drawing("ab", {}, nodes, step_m=5000))
    assert addresses.find("Calle Olmos").label == "Calle Olmos, Alba"
    assert addresses.find("Calle Olmos 6, Vega").label == "Calle de Olmos 6, Vega"


def test_a_slash_is_a_double_number_only_where_the_tags_say_so(world):
    assert world.find("Bachweg 1").precision == "street"
    assert world.reverse(*WORLD.points[MARK["1355/4"]]).label == "Lipová 1355/4, Dubice"


@pytest.mark.parametrize("text", ["NP20 9ZZ", "np209zz", "Oakby NP20 9ZZ", "NP20 9ZZ, Wales, UK", "Oakby"])
def test_a_postcode_or_town_alone_gives_its_middle(world, text):
    place = world.find(text)
    assert is_at(place, WORLD, MARK["alder 9"])
    assert place.precision == "place"
    assert "middle" in place.note


@cases({
    "airport": ["Linate airport", "Linate", "aeroporto Linate", "the airport"],
    "stadium": ["San Siro", "San Siro stadium"],
    "theatre": ["National Theatre"],
    "station": ["Centrale"],
    "chapel": ["Kamppi"],
    "duomo": ["Duomo"],
    "bar": ["Duomo bar"],
    "park": ["Esplanade Park"],
})  # fmt: skip
def test_the_weightiest_place_is_found_by_a_part_of_its_name(world, name, text):
    assert is_at(world.find(text), WORLD, MARK[name])


def test_places_of_like_weight_are_ambiguous_with_the_weightier_first(world):
    with pytest.raises(AmbiguousAddressError) as caught:
        world.find("St Mary")
    assert is_at(caught.value.candidates[0], WORLD, MARK["mary"])


def test_a_junction_of_short_forms_a_street_relation_and_a_country_without_tags(tmp_path):
    ways = {
        "abc": "name=Southwest 5th Avenue",
        "db": "name=Southwest Morrison Street",
        "ef": "name=Southeast Morrison Street",
    }
    drawing = Drawing("a b c\n h\n  d   e f", ways, {"h": "addr:housenumber=3"})
    addresses = index(tmp_path, drawing, [({"type": "street"}, [("db", "street"), ("h", "house")])])
    for text in ("SW 5th & Morrison", "Fifth and Morrison", "Morrison St / 5th Ave"):
        assert is_at(addresses.find(text), drawing, "b")
    assert addresses.find("3 SW Morrison St, Germany").label == "3 Southwest Morrison Street"
    for text in ("SW 5th & SE Morrison", "3 SW Morrison St, France"):
        with pytest.raises(AddressNotFoundError):
            addresses.find(text)


def test_an_index_without_hints_answers(world, tmp_path):
    arrays = {name: array for name, array in world.arrays().items() if not name.startswith("hints.")}
    assert is_at(read_back(tmp_path, arrays).find("Via Verdi 10"), WORLD, MARK["verdi"])


def test_a_county_s_title_needs_no_note_before_a_known_name(world):
    assert world.find("5 Alder Street, Oakby, County Oakby").note == ""


@pytest.mark.parametrize("postcodes", [("101", "105"), ()])
def test_a_postcode_of_three_digits_is_no_house_number(tmp_path, postcodes):
    here, there = [{"postcode": code} for code in postcodes] or ({}, {})
    houses = {
        "a": house("Laugavegur", "1", city="Vík", **here),
        "b": house("Laugavegur", "101", city="Vík", **there),
    }
    drawing = Drawing("a   b", {}, houses, step_m=290)
    town = index(tmp_path, drawing)
    texts = {"Laugavegur 1, 101 Vík": "a", "Laugavegur 101, 105 Vík": "b", "Laugavegur 101 Vík": "b"}
    if postcodes:
        texts |= {"Laugavegur 1 101 Vík": "a", "Laugavegur 1, 101": "a", "Flat 2, 101 Laugavegur, Vík": "b"}
        assert is_at(town.find("101 Vík"), drawing, "a")
        with pytest.raises(AddressNotFoundError):
            town.find("Laugavegur 1, 600 Vík")
    for text, mark in texts.items():
        assert is_at(town.find(text), drawing, mark), text
        assert town.find(text).precision == "house", text


def test_a_postcode_that_is_only_near_a_house_is_not_confirmed(tmp_path):
    houses = {
        "a": house("Bulevardi", "14"),
        "b": house("Bulevardi", "16", postcode="00120"),
        "c": house("Mikonkatu", "1", postcode="00100"),
    }
    town = index(tmp_path, Drawing("ab      c", {}, houses, step_m=40))
    assert town.find("Bulevardi 14, 00120").note == ""
    assert "does not say whether this is in 00100" in town.find("Bulevardi 14, 00100").note


def test_a_square_is_not_outweighed_by_a_street_of_its_name():
    assert kind_of({"highway": "pedestrian", "type": "multipolygon"}, is_node=False) == ("square", Rank.SIGHT)


def test_a_county_is_refused_where_the_map_names_its_counties_and_has_no_such(tmp_path):
    drawing = Drawing("a b\nc", {"ab": "name=Bachweg"}, {"c": house("Bachweg", "2", city="Eichen")})
    border = {"type": "boundary", "boundary": "administrative", "admin_level": "6", "name": "Landkreis Düren"}
    bounded, unbounded = index(tmp_path, drawing, [(border, [("ab", "outer")])]), index(tmp_path, drawing)
    for text in (
        "Eichen, Kreis Passau",
        "Eichen (Lkr. Passau)",
        "Kreis Passau, Eichen",
        "Eichen, Ostalbkreis",
    ):
        assert unbounded.find(f"Bachweg 2, {text}").note
        with pytest.raises(AddressNotFoundError, match="Did you mean 'Bachweg 2'"):
            bounded.find(f"Bachweg 2, {text}")
    for text in (
        "Eichen, Kreis Düren",
        "Eichen, Landkreis Düren",
        "Eichen, Dürenkreis",
        "Eichen, Kreis Eichen",
    ):
        assert bounded.find(f"Bachweg 2, {text}").precision == "house"

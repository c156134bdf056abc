"""The options of a table, and the user's own rows."""

import pickle

import pandas as pd
import pytest

from router import Input, InputError
from router.tables.arguments import given_stops, given_trips
from tests.command import run


@pytest.fixture
def odd_file(tmp_path):
    path = tmp_path / "odd.csv"
    path.write_bytes("Kuka,Minne,Mistä\nÄ,Bulevardi 14,Annankatu 1\n".encode("cp1252"))
    return path


def test_a_table_carries_its_own_options(odd_file):
    stops = given_stops(Input(odd_file, address="Minne", encoding="cp1252"))
    assert (stops.values, stops.file, stops.sheet.rows[0].cells[0]) == (["Bulevardi 14"], odd_file, "Ä")
    trips = given_trips(Input(odd_file, from_address="Mistä", to_address="Minne", encoding="cp1252"))
    assert trips.values == [("Annankatu 1", "Bulevardi 14")]


def test_an_option_that_does_not_apply_is_refused(odd_file):
    with pytest.raises(InputError, match="from_lat= does not apply"):
        given_stops(Input(odd_file, from_lat="Minne"))


def test_python_is_advised_an_argument(odd_file):
    with pytest.raises(InputError, match=r'Input\(table, encoding="cp1252"\)'):
        given_stops(odd_file)
    with pytest.raises(InputError, match=r"Input\(table, address=") as caught:
        given_stops(Input(odd_file, encoding="cp1252"))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("words", "flag"),
    [(["matrix"], " --address"), (["batch"], " --from-lat"), (["access", "--to"], " --to-address")],
)
def test_a_command_is_advised_its_own_flags(odd_file, words, flag):
    options = ["--sample", "-o", str(odd_file.with_name("out.csv"))]
    assert "--encoding cp1252" in run(*words, str(odd_file), *options).err
    message = run(*words, str(odd_file), *options, "--encoding", "cp1252").err
    assert flag in message
    assert "Input(" not in message


def test_a_frame_keeps_its_rows_as_they_were_given():
    frame = pd.DataFrame({"id": ["007"], "lat": [60.1], "lon": [24.9]})
    given = given_stops(frame)
    frame.loc[0, "id"] = "008"
    assert (given.values.tolist(), given.names) == ([[60.1, 24.9]], ["007"])
    assert given_stops([(60.1, 24.9)]).sheet is None

"""Tables with awkward cells, read back by other libraries; and folders that are replaced whole."""

import csv
import datetime
import json
import os

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from router import InputError
from router.output import spreadsheets, writers
from router.output.spreadsheets import defused
from router.output.table import CsvStyle, Picked, Table, line_shapes, point_shapes
from router.output.writers import replacing_files, write_table

NUMBERS = st.floats() | st.integers(-1000, 10**15).map(lambda thousandths: thousandths / 1000)


@given(
    st.lists(st.tuples(st.text(st.characters(codec="utf-8", min_codepoint=1)), NUMBERS), min_size=1),
    st.sampled_from([CsvStyle(), CsvStyle(";", ",", True), CsvStyle(",", ",")]),
)
def test_csv_gives_back_every_text_and_number(tmp_path_factory, rows, style):
    texts, numbers = zip(*rows, strict=True)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    spreadsheets.write_csv(Table({"text": list(texts), "number": np.array(numbers)}, csv_style=style), path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        _, *read = csv.reader(file, delimiter=style.separator)
    assert [text for text, _ in read] == list(map(defused, texts))
    assert [float(number.replace(",", ".")) if number else None for _, number in read] == [
        number if np.isfinite(number) else None for number in numbers
    ]


@given(
    st.lists(
        st.tuples(st.text(), NUMBERS, st.integers(-(2**63), 2**63 - 1) | st.integers(0, 10**7)), min_size=1
    )
)
def test_geojson_spells_properties_as_the_json_module_does(rows):
    texts, floats, integers = zip(*rows, strict=True)
    table = Table({'a "text"': list(texts), "float": np.array(floats) + 0.0, "integer": np.array(integers)})
    lines = "".join(writers.geojson_text(table)).split("\n")[1:-2]
    for line, (text, number, integer) in zip(lines, rows, strict=True):
        properties = {
            'a "text"': text,
            "float": number + 0.0 if np.isfinite(number) else None,
            "integer": integer,
        }
        assert line.rstrip(",") == json.dumps({"type": "Feature", "geometry": None, "properties": properties})


def test_a_workbook_keeps_each_type(tmp_path):
    moment = datetime.datetime(2027, 3, 1, 8, 30, 15)
    kept = [
        " a <b> & ",
        "=1+1",
        "007",
        3,
        -2.5,
        True,
        moment,
        moment.time(),
        datetime.timedelta(hours=30),
        None,
    ]
    as_text = [2**60, moment.replace(tzinfo=datetime.UTC), datetime.date(1850, 1, 2)]
    write_table(Table({"row": np.arange(13), "cell": kept + as_text}), tmp_path / "out.xlsx")
    expected = kept + list(map(str, as_text))
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["B"][1:]] == expected
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine")["cell"].tolist()[:9] == kept[:9]


@pytest.mark.parametrize("count", [0, 7])
def test_slices_of_rows_join_up_in_every_format(count, tmp_path, monkeypatch):
    monkeypatch.setattr("router.output.rows.ROWS_AT_ONCE", 3)
    rows = np.arange(count)
    names = [None, "b", "c", "d", "e", "f", "g"]
    columns = {"row": rows, "name": Picked(names, rows), "late": [None, None, None, None, 4, 5, 6.5][:count]}
    table = Table(columns, point_shapes(np.column_stack((rows, rows)).astype(float)))
    expected = list(zip(range(count), names, columns["late"], strict=False))
    for ending in writers.FORMATS:
        write_table(table, tmp_path / f"out{ending}")
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[1:] == expected
    assert [
        tuple(row.values())[:3] for row in pq.read_table(tmp_path / "out.parquet").to_pylist()
    ] == expected
    features = json.loads((tmp_path / "out.geojson").read_bytes())["features"]
    assert [tuple(feature["properties"].values()) for feature in features] == expected
    assert [feature["geometry"]["coordinates"][0] for feature in features] == rows.tolist()
    assert len((tmp_path / "out.csv").read_text().splitlines()) == count + 1


def test_a_line_is_cut_at_the_antimeridian():
    points = np.array([(0, 179.5), (0, -179.5), (0, 10), (0, 11)])
    over, missing, plain = line_shapes(points, np.array([2, 0, 2]))(slice(None))
    assert (over.geom_type, over.length, missing, plain.length) == ("MultiLineString", 1, None, 1)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("failing_move", [None, 0, 1, 2, 3])
def test_a_folder_is_replaced_whole_or_not_at_all(failing_move, tmp_path, monkeypatch):
    before = {"plan": "old", "outdated": "old", "mine": "kept"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    moves = iter(range(99))
    replace = os.replace

    def move(source, target):
        if next(moves) == failing_move:
            raise PermissionError(13, "It is open in another program")
        replace(source, target)

    def write():
        with replacing_files(tmp_path, lambda path: path.name == "outdated") as drafts:
            (drafts / "plan").write_text("new")
            (drafts / "added").write_text("new")

    monkeypatch.setattr(os, "replace", move)
    if failing_move is None:
        write()
        assert contents(tmp_path) == {"plan": "new", "added": "new", "mine": "kept"}
    else:
        with pytest.raises(InputError, match="open in another program"):
            write()
        assert contents(tmp_path) == before


@pytest.mark.parametrize("ending", [".parquet", ".gpkg"])
def test_text_that_is_not_unicode_is_named_and_leaves_no_file(tmp_path, ending):
    table = Table({"name": ["Caf\udce9"]}, point_shapes(np.ones((1, 2))))
    with pytest.raises(InputError, match=r"Caf.udce9' is not valid Unicode"):
        write_table(table, tmp_path / f"out{ending}")
    assert not list(tmp_path.iterdir())

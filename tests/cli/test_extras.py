"""A command that needs an extra names it, before it opens a map."""

import sys

import pytest

from command import run
from router.core import errors


@pytest.mark.parametrize(
    ("words", "module", "extra"),
    [
        ("fleet in.csv in.csv", "pyvrp", "tour"),
        ("batch in.csv -o out.parquet", "pyarrow", "parquet"),
        ("batch in.csv -o out.geoparquet", "pyarrow", "parquet"),
        ("loads in.csv -o out.gpkg", "pyogrio", "gis"),
        ("geocode in.csv -o out.gpkg", "geopandas", "gis"),
        ("access --to in.csv -o out.gpkg", "geopandas", "gis"),
    ],
)
def test_the_extra_is_named_at_once(words, module, extra, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    outcome = run(*words.split(), "--network", "absent.osm.pbf")
    assert outcome.status == 1 and f'pip install "street-router[{extra}]"' in outcome.err


def test_an_environment_without_pip_is_told_to_use_uv(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    with pytest.raises(ImportError, match=r"Run: uv pip install .* --python "):
        errors.require("no_such_module", "gis")

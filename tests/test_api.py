"""The public names: their annotations, their options and their reference page."""

import inspect
import runpy
import typing
from pathlib import Path

import pytest

import router
from command import run
from router import Router, sheets
from router.router import Algorithm

ROOT = Path(__file__).parents[1]
CALLS = {name: call for name, call in inspect.getmembers(Router, inspect.isroutine) if name[0] != "_"}


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "api_docs.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["page"](), "Run: python scripts/api_docs.py"


def test_annotations_resolve():
    results = [getattr(router, name) for name in router.__all__]
    results = [each for each in results if inspect.isclass(each) and issubclass(each, router.Result)]
    methods = [getattr(each, name) for each in results for name in ("map", "save", "to_frame", "to_gdf")]
    for call in (*CALLS.values(), *methods, sheets.batch, sheets.matrix, sheets.geocode):
        assert "return" in typing.get_type_hints(call), call
    assert typing.get_type_hints(Router.fleet)["return"] is router.Plan
    assert typing.get_args(Algorithm) == ("auto", *router.ALGORITHMS)


@pytest.mark.parametrize("name", CALLS)
def test_shared_options_are_keywords_in_one_order(name):
    shared = ["depart", "arrive", "side", "algorithm", "max_snap_m", "threads"]
    found = [each for each in inspect.signature(CALLS[name]).parameters.values() if each.name in shared]
    assert [each.name for each in found] == sorted((each.name for each in found), key=shared.index)
    assert all(each.kind is each.KEYWORD_ONLY for each in found)


def test_the_version_is_printed():
    assert run("--version")[:2] == (0, f"router {router.__version__}\n")

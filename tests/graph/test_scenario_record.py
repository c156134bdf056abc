"""A scenario's record, and how files keep it."""

from datetime import datetime

import pytest

from router import MapFileError, Router
from router.graph.info import Change, MapInfo

SENTENCES = [
    "avoiding toll",
    "Kaisaniemenkatu closed",
    "other speeds on 1 ways",
    "the traffic and rules of Mon 2027-01-11 08:30",
]


@pytest.fixture(scope="module")
def changed(sample):
    way_id = sample.route("Bulevardi 14", "Unioninkatu 45").way_ids[0]
    return sample.scenario(avoid="toll", closed="Kaisaniemenkatu", speeds={way_id: 5}).at("2027-01-11 08:30")


def saved_with(city, path, monkeypatch, **facts):
    as_dict = MapInfo.as_dict
    monkeypatch.setattr(MapInfo, "as_dict", lambda info: as_dict(info) | facts)
    city.save(path)
    return path


@pytest.mark.parametrize("facts", [{}, {"scenario_history": None}], ids=["records", "sentences alone"])
def test_a_saved_scenario_opens_as_the_same_record(changed, facts, tmp_path, monkeypatch):
    opened = Router.open(saved_with(changed, tmp_path / "a.router", monkeypatch, **facts))
    scenario = opened._engine.network.info.scenario
    assert (scenario.avoided, scenario.closed, scenario.speeds) == (["toll"], ["Kaisaniemenkatu"], 1)
    assert scenario.moment.replace(tzinfo=None) == datetime(2027, 1, 11, 8, 30)
    assert opened.info()["scenario"] == SENTENCES


@pytest.mark.parametrize("history", [[["flooded", "x"]], [["moment", "soon"]], [["speeds"]], [7]])
def test_an_impossible_scenario_is_a_damaged_file(changed, history, tmp_path, monkeypatch):
    with pytest.raises(MapFileError, match="scenario"):
        Router.open(saved_with(changed, tmp_path / "a.router", monkeypatch, scenario_history=history))


def test_a_released_sentence_is_read_whatever_it_names():
    assert Change.of_released_sentence("avoiding Lane closed") == Change("closed", "avoiding Lane")
    assert Change.of_released_sentence("other speeds on 1,200 ways") == Change("speeds", "1200")

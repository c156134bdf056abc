"""Directions in other languages."""

import json
from string import Formatter

import pytest

from router import InputError
from router.cli import main
from router.core.language import LANGUAGES
from router.route.directions.wording import KINDS, PHRASES, phrases_of

ENDS = "Bulevardi 14", "Unioninkatu 45"


def slots_of(table):
    """Return the phrases' tables with each phrase replaced by its slots."""
    if isinstance(table, str):
        assert table
        return sorted(
            name.replace("clause", "sentence") for _, name, _, _ in Formatter().parse(table) if name
        )
    return {key: slots_of(value) for key, value in table.items() if key != "irregular_ordinals"}


def test_every_file_of_phrases_is_a_language():
    assert {file.stem for file in PHRASES.iterdir()} == set(LANGUAGES)
    assert set(KINDS) <= set(phrases_of("en")["roads"])


@pytest.mark.parametrize("language", sorted(set(LANGUAGES) - {"en"}))
def test_a_language_is_complete(language, sample):
    phrases, english = phrases_of(language), phrases_of("en")
    assert slots_of(phrases) == slots_of(english)
    for group in english.keys() - {"numbers"}:
        assert not [key for key, phrase in phrases[group].items() if phrase == english[group][key]]
        if group != "roads":  # left and right, above all, must not be worded alike
            assert len({str(phrase) for phrase in phrases[group].values()}) == len(phrases[group])
    route = sample.route(*ENDS)
    for line, step in zip(route.directions(language), route.steps, strict=True):
        assert step.name in line or step.type == "arrive"
        assert step.instruction not in line


def test_lines_have_the_language_and_units_asked_for_and_leave_the_route_as_it_was(sample):
    route = sample.route(*ENDS)
    first = route.steps[0]
    assert route.directions()[0] == f"{first.instruction} ({first.distance_m:.0f} m)"
    assert route.directions("de-AT") == route.directions("German") != route.directions()
    assert route.directions("de", "imperial")[-1].startswith("Sie erreichen Unioninkatu 45")
    assert any(line.endswith(" mi)") and "(0," in line for line in route.directions("de", "imperial"))
    assert route.steps[0] is first
    with pytest.raises(InputError, match=r"no directions in 'nl'.*de \(German\)"):
        route.directions("nl")


@pytest.mark.slow
def test_pages_and_the_command_take_a_language(sample, tmp_path, capsys):
    page = tmp_path / "page.html"
    for result in (sample.route(*ENDS), sample.alternatives(*ENDS), sample.tour([*ENDS, "Fabianinkatu 12"])):
        for language, words in (("it", "Sei a destinazione"), (None, "Arrive at")):
            result.save(page, language=language)
            assert words in page.read_text("utf-8")
        assert "Chegou a" in result.map(language="pt").get_root().render()
    with pytest.raises(SystemExit):
        main(["route", *ENDS, "--sample", "--language", "fr", "--json"])
    assert json.loads(capsys.readouterr().out)["steps"][-1]["instruction"].startswith("Vous arrivez")

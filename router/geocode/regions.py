"""The names of countries and states, from ISO 3166. They take a while to load, so only some lookups do."""

import gettext
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from router.geocode.records import Fit
from router.geocode.spelling import words_of
from router.geocode.tables import Tables
from router.geocode.words import COMMON_NAMES, COUNTRY_LANGUAGES, STATE_ENDINGS, STATE_LANGUAGES

_CITY_TYPES = ("Metropolitan district", "London borough")


@cache
def region_codes(map_countries: tuple[str, ...]) -> dict[str, set[str]]:
    """Return the codes, such as "US" and "US-MD", of these countries and their states; of all, given none.

    The keys are their names, each as joined words.
    """
    import pycountry

    everywhere: list[Any] = list(pycountry.countries)
    tagged = {name.casefold() for name in map_countries}
    countries = [c for c in everywhere if tagged & set(map(str.casefold, _country_names(c)))] or everywhere
    names = [(name, country.alpha_2) for country in countries for name in _country_names(country)]
    names += _translated(names, "iso3166-1", COUNTRY_LANGUAGES)

    codes = {country.alpha_2 for country in countries}
    subdivisions: list[Any] = list(pycountry.subdivisions)
    # Lower levels are counties and cities, such as Manchester.
    states = [state for state in subdivisions if state.country_code in codes and not state.parent_code]
    state_names = [(name, s.code) for s in states for name in (s.name, *COMMON_NAMES.get(s.code, ()))]
    state_names += _translated(state_names, "iso3166-2", STATE_LANGUAGES)
    # As in "Wales [Cymru GB-CYM]" and "Madrid, Comunidad de".
    names += [(part, code) for name, code in state_names for part in re.split(r"[\[\],]| [A-Z]{2}-\w+", name)]
    names += [(s.code[3:], s.code) for s in states if s.code[3:].isalpha() and len(s.code) > 4]
    found: dict[str, set[str]] = {}
    for name, code in set(names):
        for key in {"".join(words_of(name, keyboard)) for keyboard in (True, False)} - {""}:
            endings = STATE_ENDINGS if code.startswith("JP") and "\u4e00" <= key[-1] <= "\u9fff" else ""
            for ending in ("", *endings):
                found.setdefault(key + ending, set()).add(code)
    return found


def is_region(name: str) -> bool:
    """Tell whether any country or state of the world has this name, as `Query.words` gives it."""
    return name.replace(" ", "") in region_codes(())


def county_states(tables: Tables, name: str) -> tuple[str, ...]:
    """Return the names of the states that have a county or province of this name or code."""
    return _counties(tuple(tables.countries.tolist())).get(name.replace(" ", ""), ())


@cache
def _counties(map_countries: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    import pycountry

    known = {code for codes in region_codes(map_countries).values() for code in codes}
    subdivisions: list[Any] = list(pycountry.subdivisions)
    found: dict[str, tuple[str, ...]] = {}
    for county in subdivisions:
        if county.parent_code in known and county.type not in _CITY_TYPES:
            state = re.split(r"[\[,]", county.parent.name)[0]
            # A code alone, as in "Milano (MI)", means too many things on a map of no known country.
            for name in (re.split(r"[\[,]", county.name)[0], *[county.code[3:]] * bool(map_countries)):
                key = "".join(words_of(name))
                found[key] = (*found.get(key, ()), state)
    return found


def codes_of(tables: Tables, names: Iterable[str]) -> set[str]:
    """Return the countries and states that bear any of these names. A bilingual name counts in halves."""
    known = region_codes(tuple(tables.countries.tolist()))
    return {code for name in names for key in _keys(name) for code in known.get(key, ())}


@lru_cache(maxsize=1024)
def _keys(name: str) -> list[str]:
    return ["".join(words_of(part)) for part in name.split("/")]


def region_fit(tables: Tables, name: str, setting: int) -> Fit:
    """Return how well a setting agrees with the country or state of this name."""
    own = codes_of(tables, _regions_in(tables, tables.areas_of([setting])))
    countries = _countries_in(own) or _likely_countries(tables, setting)
    named = codes_of(tables, _regions_in(tables, tables.region_texts))

    def fit(code: str) -> Fit:
        country = code[:2]
        if countries and country not in countries:
            return Fit.ELSEWHERE
        # Without a state of its own, a point is in one of those that the map names at all.
        states = _states_in(own, country) or _states_in(named, country)
        if code != country and code not in states:
            return Fit.ELSEWHERE if states else Fit.UNKNOWN
        # Time zones give the country of a map without tags, but too coarsely to contradict a text.
        return Fit.WITHIN if countries or [code] == tables.hints.countries.tolist() else Fit.UNKNOWN

    return max(map(fit, codes_of(tables, [name])), default=Fit.UNKNOWN)


def _likely_countries(tables: Tables, setting: int) -> set[str]:
    """Return the map's only country, or else those that it gives for the setting's town."""
    countries = _countries_in(codes_of(tables, tables.countries.tolist()))
    if len(countries) < 2:
        return countries
    if not (town := tables.settings[setting]["town"]):
        return set()
    regions = _regions_in(tables, tables.areas_of(tables.settings_in_town(town)))
    # In a small country, the town may itself be a state.
    return _countries_in(codes_of(tables, regions) or codes_of(tables, [tables.texts[town]]))


def _regions_in(tables: Tables, areas: frozenset[int]) -> list[str]:
    return [tables.texts[area] for area in areas & tables.region_texts]


def _countries_in(codes: set[str]) -> set[str]:
    return {code[:2] for code in codes}


def _states_in(codes: set[str], country: str) -> set[str]:
    return {code for code in codes if code.startswith(f"{country}-")}


def _country_names(country: Any) -> list[str]:
    fields = ("alpha_2", "alpha_3", "name", "common_name", "official_name")
    names = [name for field in fields if (name := getattr(country, field, None))]
    return [*names, *COMMON_NAMES.get(country.alpha_2, ())]


def _translated(names: list[tuple[str, str]], domain: str, languages: Iterable[str]) -> list[tuple[str, str]]:
    import pycountry

    folder = pycountry.LOCALES_DIR
    catalogues = [gettext.translation(domain, folder, [language], fallback=True) for language in languages]
    return [(catalogue.gettext(name), code) for catalogue in catalogues for name, code in names]

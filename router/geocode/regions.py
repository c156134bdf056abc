"""The names of countries and states, from ISO 3166. They take a while to load, so only some lookups do."""

import gettext
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from router.geocode.spelling import words_of
from router.geocode.words import COUNTRY_LANGUAGES, COUNTRY_NAMES, STATE_ENDINGS, STATE_LANGUAGES


@cache
def region_keys(map_countries: tuple[str, ...]) -> frozenset[str]:
    """Return the names of these countries and their states, each as joined words; of all, given none."""
    import pycountry

    everywhere: list[Any] = list(pycountry.countries)
    tagged = {name.casefold() for name in map_countries}
    countries = [c for c in everywhere if tagged & set(map(str.casefold, _country_names(c)))] or everywhere
    names = [name for country in countries for name in _country_names(country)]
    names += _translated(names, "iso3166-1", COUNTRY_LANGUAGES)

    codes = {country.alpha_2 for country in countries}
    subdivisions: list[Any] = list(pycountry.subdivisions)
    # Lower levels are counties and cities, such as Manchester.
    states = [state for state in subdivisions if state.country_code in codes and not state.parent_code]
    state_names = [state.name for state in states]
    state_names += _translated(state_names, "iso3166-2", STATE_LANGUAGES)
    # As in "Wales [Cymru GB-CYM]" and "Madrid, Comunidad de".
    names += [part for name in state_names for part in re.split(r"[\[\],]| [A-Z]{2}-\w+", name)]
    names += [state.code[3:] for state in states if state.code[3:].isalpha() and len(state.code) > 4]
    keys = {"".join(words_of(name, keyboard)) for name in set(names) for keyboard in (True, False)}
    if "JP" in codes:
        keys |= {key + end for key in keys if "\u4e00" <= key[-1:] <= "\u9fff" for end in STATE_ENDINGS}
    return frozenset(keys - {""})


def _country_names(country: Any) -> list[str]:
    fields = ("alpha_2", "alpha_3", "name", "common_name", "official_name")
    names = [name for field in fields if (name := getattr(country, field, None))]
    return [*names, *COUNTRY_NAMES.get(country.alpha_2, ())]


def _translated(names: list[str], domain: str, languages: Iterable[str]) -> list[str]:
    import pycountry

    folder = pycountry.LOCALES_DIR
    catalogues = [gettext.translation(domain, folder, [language], fallback=True) for language in languages]
    return [catalogue.gettext(name) for catalogue in catalogues for name in names]

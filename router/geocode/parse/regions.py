"""The names of countries, states and counties, from ISO 3166.

They take a while to load, so only a text with words that the map does not know asks for them.
"""

import gettext
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from router.core.words import COMMON_NAMES, COUNTRY_LANGUAGES, STATE_ENDINGS, STATE_LANGUAGES
from router.geocode.parse.tokens import words_of

# Addresses in these countries name their state, so "Newport, Oregon" is known on any map to be abroad.
# Other foreign states are left out, since their names ("Centro", "Western") are also those of districts.
WRITTEN_WITH_STATES = ("AU", "CA", "US")
_CITY_TYPES = ("Metropolitan district", "London borough")

Codes = dict[str, set[str]]  # from a name, as joined words, to codes such as "US" and "US-MD"


@cache
def countries() -> Codes:
    """Return the countries of the world, by their codes and their names in the major languages."""
    import pycountry

    everywhere: list[Any] = list(pycountry.countries)
    fields = ("name", "common_name", "official_name")
    names = [(getattr(each, field, ""), each.alpha_2) for each in everywhere for field in fields]
    names += _translated([pair for pair in names if pair[0]], "iso3166-1", COUNTRY_LANGUAGES)
    for country in everywhere:
        others = country.alpha_2, country.alpha_3, *COMMON_NAMES.get(country.alpha_2, ())
        names += [(name, country.alpha_2) for name in others]
    return _by_key(names)


@cache
def states(map_countries: frozenset[str]) -> Codes:
    """Return the states of these countries, and of those WRITTEN_WITH_STATES."""
    chosen = [
        each for each in _subdivisions(map_countries.union(WRITTEN_WITH_STATES)) if not each.parent_code
    ]
    names = [
        (name, state.code) for state in chosen for name in (state.name, *COMMON_NAMES.get(state.code, ()))
    ]
    names += _translated(names, "iso3166-2", STATE_LANGUAGES)
    # ISO has names such as "Wales [Cymru GB-CYM]" and "Madrid, Comunidad de".
    names = [(part, code) for name, code in names for part in re.split(r"[\[\],]| [A-Z]{2}-\w+", name)]
    names += [(name + end, code) for name, code in names if code.startswith("JP") for end in STATE_ENDINGS]
    names += [(state.code[3:], state.code) for state in chosen if state.code[3:].isalpha()]
    return _by_key(names)


@cache
def counties(map_countries: frozenset[str]) -> Codes:
    """Return the counties and provinces of these countries. Each gives the code of its state."""
    chosen = [
        each for each in _subdivisions(map_countries) if each.parent_code and each.type not in _CITY_TYPES
    ]
    names = [(re.split(r"[\[,]", county.name)[0], county.parent_code) for county in chosen]
    return _by_key(names + [(county.code[3:], county.parent_code) for county in chosen])


@lru_cache(maxsize=1024)
def codes_of(name: str, map_countries: frozenset[str]) -> frozenset[str]:
    """Return the countries and states of this name. A bilingual name counts in halves."""
    codes = set[str]()
    for half in name.split("/"):
        key = "".join(words_of(half))
        codes |= countries().get(key, set())
        if not codes & map_countries:  # the map's own country needs no look at the states
            codes |= states(map_countries).get(key, set())
    return frozenset(codes)


@cache
def country_codes(names: tuple[str, ...]) -> frozenset[str]:
    """Return the codes of the countries that a map's tags name."""
    return frozenset(code for name in names for code in countries().get("".join(words_of(name)), ()))


def _subdivisions(codes: frozenset[str]) -> list[Any]:
    import pycountry

    everywhere: list[Any] = list(pycountry.subdivisions)
    return [subdivision for subdivision in everywhere if subdivision.country_code in codes]


def _by_key(names: Iterable[tuple[str, str]]) -> Codes:
    found: Codes = {}
    for name, code in set(names):
        for keyboard in (True,) if name.isascii() else (True, False):
            key = "".join(words_of(name, keyboard))
            if len(key) > 1 and not key.isdigit():
                found.setdefault(key, set()).add(code)
    return found


def _translated(names: list[tuple[str, str]], domain: str, languages: Iterable[str]) -> list[tuple[str, str]]:
    import pycountry

    folder = pycountry.LOCALES_DIR
    catalogues = [gettext.translation(domain, folder, [language], fallback=True) for language in languages]
    return [(catalogue.gettext(name), code) for catalogue in catalogues for name, code in names]

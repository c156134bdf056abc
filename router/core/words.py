"""The word lists of words.toml, which explains each of them."""

import tomllib
from pathlib import Path

_FILE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _list(section: str, name: str) -> tuple[str, ...]:
    return tuple(_FILE[section][name].split())


def _set(section: str, name: str) -> frozenset[str]:
    return frozenset(_list(section, name))


def _pairs(section: str, name: str) -> dict[str, str]:
    return dict(entry.split("=") for entry in _list(section, name))


def _table(section: str, name: str) -> dict[str, tuple[str, ...]]:
    return {key: tuple(values.split(",")) for key, values in _pairs(section, name).items()}


def _groups(section: str, name: str) -> dict[str, tuple[str, ...]]:
    """Return for each word the others that share an entry with it."""
    others: dict[str, tuple[str, ...]] = {}
    for entry in _list(section, name):
        group = entry.split(",")
        for word in group:
            others[word] = (*others.get(word, ()), *(other for other in group if other != word))
    return others


def _counted(name: str, first: int, step: int) -> dict[str, int]:
    rows = _FILE["numbers"][name]
    return {word: first + step * place for row in rows for place, word in enumerate(row.split())}


ABBREVIATIONS = _table("spelling", "abbreviations")
KEY_ABBREVIATIONS = _pairs("spelling", "key_abbreviations")
SYNONYMS = _groups("spelling", "synonyms")
PLACE_SYNONYMS = _groups("spelling", "place_synonyms")
EXONYMS = _table("spelling", "exonyms")
CONTRACTIONS = _pairs("spelling", "contractions")
SHORT_ENDINGS = _table("spelling", "short_endings")
DOTTED_ENDINGS = _table("spelling", "dotted_endings")
ORDINALS = {word: f"{number}th" for number, word in enumerate(_list("spelling", "ordinals"), 1)}

TYPES_AFTER_NAME = _set("streets", "types_after_name")
TYPES_BEFORE_NAME = _set("streets", "types_before_name")
COMPOUND_TYPES = _list("streets", "compound_types")
STREET_TYPES = TYPES_AFTER_NAME.union(TYPES_BEFORE_NAME, COMPOUND_TYPES, _list("streets", "other_types"))
CONFUSED_TYPES = _groups("streets", "confused_types")
LEADING_TYPES = _set("streets", "leading_types")
UNMAPPED_TYPES = _set("streets", "unmapped_types")
PARTICLES = _set("streets", "particles")
ELISIONS = _list("streets", "elisions")
COMPASS = _set("streets", "compass")
TITLES = _set("streets", "titles")
INITIALISMS = _table("streets", "initialisms")
KNOWN_BY_FIRST_NAME = _set("streets", "known_by_first_name")
INSEPARABLE = _set("streets", "inseparable")
PREPOSITIONS = _set("streets", "prepositions")

NUMBER_WORDS = _counted("counts", 1, 1) | _counted("tens", 20, 10)
NUMBER_JOINERS = _set("numbers", "joiners")

CONTRASTS = _list("typos", "contrasts")
SHORT_CONTRASTS = _set("typos", "short_contrasts")
NEIGHBOURING_KEYS = _set("typos", "neighbouring_keys")
LIKE_SOUNDS = tuple(map(frozenset, _list("typos", "like_sounds")))

KIND_WORDS = {kind: frozenset(words) for kind, words in _table("places", "kinds").items()}
KIND_WEIGHTS = {kind: int(weight) for kind, weight in _pairs("places", "weights").items()}
TRANSLATED_KINDS = _set("places", "translated_kinds")
RARE_KIND_WORDS = frozenset(word for kind in _list("places", "rare_kinds") for word in KIND_WORDS[kind])
ANY_KIND_WORD = frozenset[str]().union(*KIND_WORDS.values())
GENERIC_WORDS = STREET_TYPES | PARTICLES | ANY_KIND_WORD

NUMBER_MARKS = _set("houses", "number_marks")
NUMBER_PARTS = _pairs("houses", "number_parts")
JUNCTION_WORDS = _set("houses", "junction_words")
JUNCTION_OPENINGS = _set("houses", "junction_openings")

FLAT_WORDS = _set("floors", "flat_words")
FLOOR_NAMES = _set("floors", "floor_names")
DOOR_WORDS = _set("floors", "door_words")
LONE_DOOR_WORDS = _set("floors", "lone_words")
POSTAL_DISTRICTS = _set("floors", "postal_districts")

RECIPIENT_WORDS = _set("surroundings", "recipients")
TELEPHONE_WORDS = _list("surroundings", "telephone_words")
NUMBERED_REMARKS = _set("surroundings", "numbered_remarks").union(TELEPHONE_WORDS)
REMARK_WORDS = _set("surroundings", "remarks") | NUMBERED_REMARKS
COUNTY_TITLES = _set("surroundings", "county_words")
COUNTY_WORDS = COUNTY_TITLES | _set("surroundings", "old_counties")
COUNTY_ENDINGS = _list("surroundings", "county_endings")

COUNTRY_LANGUAGES = _list("regions", "country_languages")
STATE_LANGUAGES = _list("regions", "state_languages")
STATE_ENDINGS: str = _FILE["regions"]["state_endings"]
COMMON_NAMES: dict[str, list[str]] = _FILE["regions"]["common_names"]

"""The language that directions are worded in. Like the units, it is chosen round a whole piece of work."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from router.core.errors import InputError

ENGLISH = "en"
LANGUAGES = {
    ENGLISH: "English",
    "de": "German",
    "fr": "French",
    "es": "Spanish",
    "it": "Italian",
    "pt": "Portuguese",
}

_asked: ContextVar[str] = ContextVar("language", default=ENGLISH)


@contextmanager
def in_language(language: str | None) -> Iterator[None]:
    """Word all directions in a language, such as "de", "de-AT" or "German". None changes nothing."""
    token = _asked.set(_asked.get() if language is None else _code_of(language))
    try:
        yield
    finally:
        _asked.reset(token)


def asked_language() -> str:
    return _asked.get()


def _code_of(language: str) -> str:
    without_region = re.split("[-_]", str(language).strip().lower())[0]
    for code, name in LANGUAGES.items():
        if without_region in (code, name.lower()):
            return code
    choices = ", ".join(f"{code} ({name})" for code, name in LANGUAGES.items())
    raise InputError(f"There are no directions in {language!r:.40}. Choose one of {choices}.")

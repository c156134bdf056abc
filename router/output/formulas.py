"""Keeping a spreadsheet from running text as a formula."""

import re

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Signed numbers, points and telephone numbers: with no name in them, they can call nothing.
_HARMLESS = re.compile(r" *(?:-[\d .,°%]*(?:[eE][-+]?\d+|[,;] ?-[\d.,]+)?|\+[\d .,()-]*)")


def defused(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text

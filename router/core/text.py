"""Comparing names regardless of how they were typed."""

import re
import unicodedata
import zlib


def name_key(name: str) -> int:
    """Return a number that equal street names share, whatever their case and punctuation; 0 for none."""
    return zlib.crc32(
        re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name.casefold())).encode(errors="replace")
    )

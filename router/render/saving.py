"""Saving a result in the format that the file's name asks for."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from router.core.errors import InputError
from router.core.files import PathLike, replacing

if TYPE_CHECKING:
    import folium


def save_as(path: PathLike, writers: Mapping[str, Callable[[], str]]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in writers:
        raise InputError(f"Cannot tell what to write to {path}: end its name in {' or '.join(writers)}.")
    text = writers[suffix]()
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def html_of(drawn: "folium.Map") -> str:
    from router.render.page import page_html

    return page_html(drawn)

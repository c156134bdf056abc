"""A table of speeds by way."""

import re
from collections.abc import Sequence
from typing import Any

from router.core.errors import InputError
from router.tables import words
from router.tables.cells import quantity_in, text_of
from router.tables.columns import find_column, folded, refuse_twins, words_in
from router.tables.options import TableLike
from router.tables.reading import read_table
from router.tables.sheet import Row, Sheet

_SPEED_WORDS = set(words.SPEEDS.split())
_NEW_WORDS = set(words.NEW_SPEED.split())
_OLD_WORDS = set(words.OLD_SPEED.split())
_NOT_UNITS = _SPEED_WORDS | _NEW_WORDS | _OLD_WORDS | set(words.SPEED_FILLERS.split())
_WAY_ID = re.compile(r"(?:way/|w)?(-?\d{1,18})(?:[.,]0+)?")


def read_speeds(path: TableLike) -> dict[Any, float]:
    """Return km/h by way id, or by way id and direction.

    A bad row is an error: skipping it would change the routes unnoticed.
    """

    def is_header(header: Sequence[str]) -> bool:
        return find_column(header, words.WAYS) is not None and any(map(_names_speed, header))

    # Ids and numbers are ASCII, so the encoding of any other column does not matter.
    sheet = read_table(path, is_header, "way_id and speed_kmh.", errors="replace")
    way_column = find_column(sheet.header, words.WAYS)
    speed_column = _speed_column(sheet)
    assert way_column is not None
    refuse_twins(sheet, (way_column, speed_column))
    unit_column = find_column(sheet.header, words.SPEED_UNIT_COLUMNS)
    usual_unit = _unit_in(sheet.header[speed_column]) or "kmh"
    direction_column = find_column(sheet.header, ["direction"])
    decimal_mark = sheet.decimal_mark(speed_column)

    def text_in(row: Row, column: int | None) -> str:
        return "" if column is None else text_of(row.cells[column]).strip()

    speeds: dict[Any, float] = {}
    for position, row in enumerate(sheet.rows):
        try:
            if row.problem:
                raise InputError(row.problem)
            way = text_in(row, way_column)
            key = _key(way, folded(text_in(row, direction_column)))
            unit = folded(text_in(row, unit_column)) or usual_unit
            speed_kmh = _speed_kmh(row.cells[speed_column], decimal_mark, unit)
            if speeds.setdefault(key, speed_kmh) != speed_kmh:
                raise InputError(f"way {way} has another speed further up.")
        except InputError as problem:
            raise InputError(sheet.in_row(position, problem)) from None
    return speeds


def _key(way: str, direction: str) -> int | tuple[int, str]:
    if (way_id := _WAY_ID.fullmatch(way)) is None:
        raise InputError(f"{way!r:.40} is not a way id.")
    if direction in ("", "both"):
        return int(way_id[1])
    if direction not in ("forward", "backward"):
        raise InputError(f"the direction {direction!r:.40} is none of forward, backward and both.")
    return int(way_id[1]), direction


def _speed_kmh(cell: Any, decimal_mark: str, usual_unit: str) -> float:
    speed = quantity_in(cell, decimal_mark)
    if speed is None or speed.number <= 0:
        raise InputError(f"{text_of(cell).strip()!r:.40} is not a speed above 0.")
    unit = speed.unit or usual_unit
    if unit not in words.KMH_IN:
        raise InputError(f"the unit {unit!r:.40} is none of km/h, mph and m/s.")
    return speed.number * words.KMH_IN[unit]


def _holds_number(cell: Any) -> bool:
    try:
        return quantity_in(cell, "") is not None
    except InputError:
        return True  # it is a number, though which one is in doubt


def _unit_in(name: str) -> str:
    """Return what a name says besides "speed", "new" and the like: nothing, a unit, or something unknown."""
    return "".join(word for word in words_in(name.replace("%", " percent")) if word not in _NOT_UNITS)


def _names_speed(name: str) -> bool:
    return (
        "speed" in folded(name) or bool(_SPEED_WORDS & set(words_in(name))) or _unit_in(name) in words.KMH_IN
    )


def _speed_column(sheet: Sheet) -> int:
    """Choose the column of speeds. "new_speed" outranks a plain "speed", which outranks "old_speed"."""
    named = {index: name for index, name in enumerate(sheet.header) if _names_speed(name)}
    numeric = [index for index in named if any(map(_holds_number, sheet.column(index)))]
    # A column of new speeds that is still empty is an error, and no reason to take the old ones.
    new = [index for index, name in named.items() if _NEW_WORDS & set(words_in(name))]
    not_old = [index for index in numeric if not _OLD_WORDS & set(words_in(named[index]))]
    choice = new or not_old or numeric or list(named)
    names = " and ".join(repr(named[index]) for index in choice)
    if len(choice) > 1:
        raise InputError(f"{sheet.source} has speeds in {names}. Keep one, or name it new_speed.")
    if _unit_in(named[choice[0]]) not in ("", *words.KMH_IN):
        raise InputError(
            f"{sheet.source}: cannot tell what the column {names} measures. "
            "Name it speed_kmh, speed_mph or speed (m/s)."
        )
    return choice[0]

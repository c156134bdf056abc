"""A table of speeds by way."""

import re
from collections.abc import Sequence
from typing import Any

from router.core.errors import InputError
from router.tables import words
from router.tables.cells import number_in, text_of
from router.tables.columns import find_column, folded, refuse_twins, words_in
from router.tables.reading import TableLike, read_table
from router.tables.sheet import Sheet

_SPEEDS, _NEW, _OLD = (set(each.split()) for each in (words.SPEEDS, words.NEW_SPEED, words.OLD_SPEED))
_NO_UNIT = _SPEEDS | _NEW | _OLD | set(words.SPEED_FILLERS.split())
_SPEED = re.compile(r"(.*?)\s*([a-z][a-z/ ]*)?", re.IGNORECASE | re.DOTALL)


def read_speeds(path: TableLike) -> dict[Any, float]:
    """Return km/h by way id, or by way id and direction.

    A bad row is an error: skipping it would change the routes unnoticed.
    """

    def is_header(header: Sequence[str]) -> bool:
        return find_column(header, words.WAYS) is not None and any(map(_tells_of_speed, header))

    # Ids and numbers are ASCII, so the encoding of any other column does not matter.
    table = read_table(path, is_header, "way_id and speed_kmh.", errors="replace")
    way_column = find_column(table.header, words.WAYS)
    speed_column = _speed_column(table)
    assert way_column is not None
    refuse_twins(table, (way_column, speed_column))
    unit_column = find_column(table.header, words.SPEED_UNIT_COLUMNS)
    usual_unit = _unit_in(table.header[speed_column]) or "kmh"
    direction_column = find_column(table.header, ["direction"])
    speeds: dict[Any, float] = {}
    for position, row in enumerate(table.rows):
        way, speed = (text_of(row.cells[index]).strip() for index in (way_column, speed_column))
        way_id = re.fullmatch(r"(?:way/|w)?(-?\d{1,18})(?:[.,]0+)?", way)
        number, unit = _number_and_unit(speed)
        unit = unit or ("" if unit_column is None else folded(text_of(row.cells[unit_column]))) or usual_unit
        direction = "" if direction_column is None else folded(text_of(row.cells[direction_column]))
        if row.problem:
            problem = row.problem
        elif way_id is None:
            problem = f"{way!r:.40} is not a way id."
        elif number is None or number <= 0:
            problem = f"{speed!r:.40} is not a speed above 0."
        elif unit not in words.KMH_IN:
            problem = f"the unit {unit!r:.40} is none of km/h, mph and m/s."
        elif direction not in ("", "both", "forward", "backward"):
            problem = f"the direction {direction!r:.40} is none of forward, backward and both."
        else:
            key = int(way_id[1]) if direction in ("", "both") else (int(way_id[1]), direction)
            if speeds.setdefault(key, kmh := number * words.KMH_IN[unit]) == kmh:
                continue
            problem = f"way {way} has another speed further up."
        raise InputError(table.in_row(position, problem))
    return speeds


def _number_and_unit(text: str) -> tuple[float | None, str]:
    match = _SPEED.fullmatch(text[:100])
    assert match is not None
    return number_in(match[1]), folded(match[2] or "")


def _unit_in(name: str) -> str:
    """Return what a name says besides "speed", "new" and the like: nothing, a unit, or something unknown."""
    return "".join(word for word in words_in(name.replace("%", " percent")) if word not in _NO_UNIT)


def _tells_of_speed(name: str) -> bool:
    return "speed" in folded(name) or bool(_SPEEDS & set(words_in(name))) or _unit_in(name) in words.KMH_IN


def _speed_column(table: Sheet) -> int:
    """Return the one column of speeds: that of the new ones, or else the one that is not of the old ones."""
    named = {index: name for index, name in enumerate(table.header) if _tells_of_speed(name)}
    numeric = [
        index
        for index in named
        if any(_number_and_unit(text_of(row.cells[index]).strip())[0] is not None for row in table.rows)
    ]
    # A column of new speeds that is still empty is an error, and no reason to take the old ones.
    new = [index for index, name in named.items() if _NEW & set(words_in(name))]
    not_old = [index for index in numeric if not _OLD & set(words_in(named[index]))]
    choice = new or not_old or numeric or list(named)
    names = " and ".join(repr(named[index]) for index in choice)
    if len(choice) > 1:
        raise InputError(f"{table.source} has speeds in {names}. Keep one, or name it new_speed.")
    if _unit_in(named[choice[0]]) not in ("", *words.KMH_IN):
        raise InputError(
            f"{table.source}: cannot tell what the column {names} measures. "
            "Name it speed_kmh, speed_mph or speed (m/s)."
        )
    return choice[0]

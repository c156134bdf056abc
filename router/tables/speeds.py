"""A sheet of speeds by way."""

import re
from collections.abc import Sequence

from router.core.errors import InputError
from router.core.files import PathLike
from router.tables.columns import find_column, refuse_twins
from router.tables.reading import read_table
from router.tables.table import number_in, text_of

WAY_NAMES = ("way_id", "osm_way_id", "way", "osm_way", "osm_id", "id")
SPEED_NAMES = ("speed_kmh", "speed_kph", "kmh", "kph", "speed", "maxspeed")


def read_speeds(path: PathLike) -> dict[int, float]:
    """Return km/h by way id. A bad row is an error: skipping it would change the routes unnoticed."""
    # Ids and numbers are ASCII, so the encoding of any other column does not matter.
    table = read_table(
        path, lambda header: len(_columns(header)) == 2, "way_id and speed_kmh.", errors="replace"
    )
    columns = _columns(table.header)
    refuse_twins(table, columns)
    if "mph" in table.header[columns[1]].lower():
        raise InputError(f"The speeds in {path} are in mph. Give them in km/h.")
    speeds: dict[int, float] = {}
    for row in table.rows:
        way, speed = (text_of(row.cells[index]).strip() for index in columns)
        way_id = re.fullmatch(r"(?:way/|w)?(-?\d{1,18})(?:[.,]0+)?", way)
        kmh = number_in(re.sub(r"(?i)km/?h$", "", speed))
        if row.problem:
            problem = row.problem
        elif way_id is None:
            problem = f"{way!r:.40} is not a way id."
        elif kmh is None or kmh <= 0:
            problem = f"{speed!r:.40} is not a speed in km/h above 0."
        elif speeds.setdefault(int(way_id[1]), kmh) != kmh:
            problem = f"way {way} has another speed further up."
        else:
            continue
        raise InputError(f"{path}, row {row.number}: {problem}")
    return speeds


def _columns(header: Sequence[str]) -> list[int]:
    found = (find_column(header, names) for names in (WAY_NAMES, SPEED_NAMES))
    return [index for index in found if index is not None]

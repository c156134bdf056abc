"""What every format of OSM file is turned into: blocks of objects that can be loaded again and again."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from router.core.arrays import Array
from router.core.errors import MapFileError
from router.graph.extract import Nodes, Relations, Ways

Objects: TypeAlias = Nodes | Ways | Relations

HISTORY_ADVICE = "Use a plain extract, or make one with `osmium time-filter`."


class Batch(NamedTuple):
    """Some thousands of objects of one kind, in the file's order, with keys and texts of their own."""

    objects: Objects
    versions: Array  # 0 where the file gives none


Block: TypeAlias = Callable[[], list[Batch]]


class Source(NamedTuple):
    blocks: list[Block]
    box: list[float] | None = None  # the south, west, north and east that the file states
    timestamp_s: int = 0  # the moment at which its data was current, or 0 if it does not say


def history_error(path: Path) -> MapFileError:
    return MapFileError(f"{path} is a history or change file, not a map. {HISTORY_ADVICE}")

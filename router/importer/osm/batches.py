"""Batches of OSM objects: every format of file is read as these, and they are gathered into columns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from router.core.arrays import Array, Numbering, Strings, offsets, ranges, records
from router.core.errors import MapFileError
from router.graph.extract import BLOCK_OBJECTS, MEMBER, TAG, Nodes, Relations, TagTable, Ways
from router.storage.scratch import Column, blocks, spilled

Objects: TypeAlias = Nodes | Ways | Relations
Kind = TypeVar("Kind", Nodes, Ways, Relations)

HISTORY_ADVICE = "Use a plain extract, or make one with `osmium time-filter`."


class Batch(NamedTuple):
    """Some thousands of objects of one kind, in the file's order, with keys and texts of their own."""

    objects: Objects
    versions: Array  # 0 where the file gives none


# A block of a file is a function that loads its batches. Each pass calls it again, to save memory.
Block: TypeAlias = Callable[[], list[Batch]]


class FileBlocks(NamedTuple):
    """An opened file, in any format."""

    blocks: list[Block]
    box: list[float] | None = None  # the south, west, north and east that the file states
    timestamp_s: int = 0  # the moment at which its data was current, or 0 if it does not say
    # For each kind that has any, the sorted ids of the objects that JOSM marks as changed or deleted.
    edits: Mapping[type, Array] = {}


def history_error(path: Path) -> MapFileError:
    return MapFileError(f"{path} is a history or change file, not a map. {HISTORY_ADVICE}")


def unsupported_error(path: Path, reason: str) -> MapFileError:
    """Return the error for a file that is whole, so that fetching it again would not help."""
    return MapFileError(f"{path} cannot be read as OSM data: {reason}.")


class Vocabulary:
    """Gives each key and each text one number for the whole extract."""

    def __init__(self) -> None:
        self._keys = Numbering()
        self._texts = Numbering()

    def renumbered(self, objects: Kind) -> Kind:
        """Return a batch with its keys and texts in the extract's numbers.

        Its tags cannot be read until a `Gatherer` has finished it with the result of `names`.
        """
        tags = objects.tags
        pairs = tags.pairs.take(ranges(tags.starts, tags.counts))
        keys = np.array([self._keys[key] for key in tags.keys], np.uint32)[pairs["key"]]
        pairs = records(TAG, len(pairs), key=keys, value=self._numbers(tags.texts, pairs["value"]))
        if isinstance(objects, Relations):
            members = objects.members.copy()
            members["role"] = self._numbers(tags.texts, members["role"])
            objects = replace(objects, members=members)
        return replace(objects, tags=replace(tags, starts=offsets(tags.counts)[:-1], pairs=pairs))

    def names(self) -> tuple[list[str], Strings]:
        """Return the keys and the texts, by number."""
        texts = Strings.of(self._texts)
        return list(self._keys), Strings(spilled(texts.first), spilled(texts.utf8))

    def _numbers(self, texts: Strings, local: Array) -> Array:
        """Return the extract's number for each of these numbers in a batch's own `texts`."""
        used = np.flatnonzero(np.bincount(local))
        numbers = np.zeros(len(texts), np.uint32)
        numbers[used] = [self._texts[text.strip()] for text in texts.take(used)]
        return numbers[local]


class Gatherer(Generic[Kind]):
    """Appends batches of one kind, which share their numbers for keys and texts, to columns on disk."""

    def __init__(self, kind: type[Kind]) -> None:
        self._kind: type[Kind] = kind
        self._ids = Column(np.int64)
        self._tag_starts = Column(np.int64)
        self._tag_counts = Column(np.int32)
        self._pairs = Column(TAG)
        self._first = Column(np.int64)
        self._first.append([0])
        self._parts = Column(MEMBER if kind is Relations else np.int64)  # members, or node ids
        self._points_e7 = Column(np.int32, 2)

    def add(self, objects: Kind) -> None:
        tags = objects.tags
        self._ids.append(objects.ids)
        self._tag_starts.append(len(self._pairs) + offsets(tags.counts)[:-1])
        self._tag_counts.append(tags.counts)
        self._pairs.append(tags.pairs.take(ranges(tags.starts, tags.counts)))
        if not isinstance(objects, Nodes):
            self._first.append(len(self._parts) + objects.first[1:])
            self._parts.append(objects.node_ids if isinstance(objects, Ways) else objects.members)
        if not isinstance(objects, Relations):
            self._points_e7.append(objects.points_e7)

    def finish(self, keys: list[str], texts: Strings) -> Kind:
        """Return the objects in order of id. Of those with one id, the first with the most tags is kept."""
        tags = TagTable(
            self._tag_starts.finish(), self._tag_counts.finish(), self._pairs.finish(), keys, texts
        )
        ids = self._ids.finish()
        first = self._first.finish()
        parts = self._parts.finish()
        objects: Any
        if self._kind is Nodes:
            objects = Nodes(ids, tags, self._points_e7.finish())
        elif self._kind is Ways:
            objects = Ways(ids, tags, first, parts, self._points_e7.finish())
        else:
            objects = Relations(ids, tags, first, parts)
        if is_ascending(ids):
            return cast(Kind, objects)
        order = np.lexsort((-tags.counts, ids))
        return gathered(cast(Kind, objects), order[np.append(True, np.diff(ids[order]) != 0)])


def gathered(objects: Kind, chosen: Array) -> Kind:
    """Return the objects at these positions, in columns on disk."""
    gatherer = Gatherer(type(objects))
    for block in blocks(len(chosen), BLOCK_OBJECTS):
        gatherer.add(objects.subset(chosen[block]))
    return gatherer.finish(objects.tags.keys, objects.tags.texts)


def is_ascending(ids: Array) -> bool:
    return all((ids[1:][block] > ids[:-1][block]).all() for block in blocks(len(ids)))

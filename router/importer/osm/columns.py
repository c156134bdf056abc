"""Gathering batches of objects into the columns of an extract."""

from dataclasses import replace
from typing import Any, Generic, cast

import numpy as np

from router.core.arrays import Array, Numbering, Strings, offsets, ranges, records
from router.graph.extract import BLOCK_OBJECTS, MEMBER, TAG, Nodes, Relations, TagTable, Ways
from router.importer.osm.inventory import Kind, is_ascending
from router.storage.scratch import Column, blocks, spilled


class Vocabulary:
    """Gives each key and each text one number for the whole extract."""

    def __init__(self) -> None:
        self._keys = Numbering()
        self._texts = Numbering()

    def renumbered(self, objects: Kind) -> Kind:
        """Return a batch in these numbers. Its tags cannot be read until it has been gathered and named."""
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
        used = np.flatnonzero(np.bincount(local))
        utf8 = texts.utf8.tobytes()
        spans = zip(texts.first[used].tolist(), texts.first[used + 1].tolist(), strict=True)
        numbers = np.zeros(len(texts), np.uint32)
        numbers[used] = [self._texts[utf8[a:b].decode(errors="replace").strip()] for a, b in spans]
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

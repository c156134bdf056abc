"""The tags of many OSM objects, with each key and value held once and named by a number."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from router.core.arrays import Array, Numbering, Strings, offsets, ranges
from router.core.spill import blocks

Tags: TypeAlias = dict[str, str]
Keys: TypeAlias = Collection[str] | Callable[[str], object]  # the keys themselves, or a test of a key

TAG = np.dtype([("key", "<u4"), ("value", "<u4")])
BLOCK_OBJECTS = 1 << 14


@dataclass(frozen=True, eq=False)
class TagTable:
    """Object i has the tags pairs[starts[i] : starts[i] + counts[i]].

    All the tables of one extract share `keys` and `texts`, so their numbers can be compared. Every method
    works in blocks, and needs little more memory than its result.
    """

    starts: Array
    counts: Array
    pairs: Array  # TAG records
    keys: list[str]
    texts: Strings  # the values. Number 0 is the empty text.

    @classmethod
    def of(cls, all_tags: Collection[Tags], texts: Numbering | None = None) -> "TagTable":
        """Return the table of these dicts. `texts` may hold further texts, which keep their numbers."""
        keys, texts = Numbering(), texts or Numbering()
        pairs = [(keys[key], texts[value]) for tags in all_tags for key, value in tags.items()]
        counts = np.array([len(tags) for tags in all_tags], np.int32)
        return cls(offsets(counts)[:-1], counts, np.array(pairs, TAG), list(keys), Strings.of(texts))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> Tags:
        pairs = self.pairs[self.starts[index] : self.starts[index] + self.counts[index]]
        return {self.keys[key]: self.texts[value] for key, value in pairs.tolist()}

    def __iter__(self) -> Iterator[Tags]:
        return self.dicts(lambda _: True)

    def subset(self, chosen: Array | slice) -> "TagTable":
        """Return the table of the chosen objects. Their tags are not copied."""
        return replace(self, starts=self.starts[chosen], counts=self.counts[chosen])

    def has(self, *keys: str) -> Array:
        """Tell which objects have any of these keys."""
        return self.has_any(keys)

    def has_any(self, keys: Keys) -> Array:
        """Tell which objects have any of the chosen keys."""
        found = np.zeros(len(self), np.bool_)
        for block, owners, _ in self._matching(keys):
            found[block][owners] = True
        return found

    def column(self, key: str) -> Array:
        """Return each object's value for a key, as a number in `texts`: 0 where it has none."""
        values = np.zeros(len(self), np.uint32)
        for block, owners, pairs in self._matching([key]):
            values[block][owners] = pairs["value"]
        return values

    def is_in(self, key: str, values: Collection[str]) -> Array:
        """Tell which objects have one of these values for a key."""
        column = self.column(key)
        return np.isin(column, [text for text in np.unique(column).tolist() if self.texts[text] in values])

    def dicts(self, keys: Keys) -> Iterator[Tags]:
        """Yield each object's tags, as far as they have the chosen keys."""
        for block, owners, pairs in self._matching(keys):
            yield from self._as_dicts(pairs, _first(block, owners))

    def distinct(self, keys: Keys) -> tuple[list[Tags], Array]:
        """Return the distinct sets of tags over the chosen keys, and the position of each object's set."""
        sets, set_of = self.grouped(keys)
        return list(sets), set_of

    def grouped(self, keys: Keys) -> tuple["TagTable", Array]:
        """Do as `distinct`, but return the sets as a table, which suits keys with very many values."""
        numbers: dict[bytes, int] = {}
        set_of = np.empty(len(self), np.int32)
        for block, owners, pairs in self._matching(keys):
            data, first = pairs.tobytes(), (_first(block, owners) * TAG.itemsize).tolist()
            set_of[block] = [numbers.setdefault(data[a:b], len(numbers)) for a, b in pairwise(first)]
        counts = np.fromiter(map(len, numbers), np.int32, len(numbers)) // TAG.itemsize
        pairs = np.frombuffer(b"".join(numbers), TAG)
        return replace(self, starts=offsets(counts)[:-1], counts=counts, pairs=pairs), set_of

    def _matching(self, keys: Keys) -> Iterator[tuple[slice, Array, Array]]:
        """Yield each block of objects, with the owner within it of each chosen tag, and those tags."""
        chooses = keys if callable(keys) else set(keys).__contains__
        is_chosen = np.array([bool(chooses(key)) for key in self.keys], np.bool_)
        for block in blocks(len(self), BLOCK_OBJECTS):
            counts = self.counts[block]
            pairs = self.pairs.take(ranges(self.starts[block], counts))
            chosen = np.flatnonzero(is_chosen.take(pairs["key"]))
            yield block, np.repeat(np.arange(len(counts)), counts)[chosen], pairs.take(chosen)

    def _as_dicts(self, pairs: Array, first: Array) -> Iterable[Tags]:
        used, which = np.unique(pairs["value"], return_inverse=True)
        texts = [self.texts[text] for text in used.tolist()]
        keys = [self.keys[key] for key in pairs["key"].tolist()]
        values = [texts[text] for text in which.tolist()]
        return (dict(zip(keys[a:b], values[a:b], strict=True)) for a, b in pairwise(first.tolist()))


def _first(block: slice, owners: Array) -> Array:
    return offsets(np.bincount(owners, minlength=block.stop - block.start))

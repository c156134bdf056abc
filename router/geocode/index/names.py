"""The names of streets and places, found by their whole spelling or by the beginning of a word.

A name has several *spellings*, which are numbered from the shortest. Each is filed under short hashes of
its keys. A hash only proposes a spelling, whose words then confirm it.
"""

import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from xxhash import xxh32_intdigest

from router.core.arrays import Array, Numbering
from router.geocode.index.records import INTEGER
from router.geocode.parse.tokens import loose_key
from router.storage.packed import PackedTable, PackedTexts
from router.storage.store import Reader

BATCH = 4096  # spellings hashed at once
MAX_USES = 4000  # of a word, for its spellings to be narrowed down by another word
MAX_READ = 400  # words that more spellings share do not tell which name is meant

_DOUBLED = re.compile(r"(.)(?=\1)")


class Spelling(NamedTuple):
    words: list[str]
    name: int

    @property
    def key(self) -> str:
        return "".join(self.words)


def exact_key(words: Sequence[str]) -> str:
    return "".join(words)


def any_order_key(words: Sequence[str]) -> str:
    return loose_key(words) or exact_key(words)


def _hash(key: str) -> int:
    """Doubled letters count as one, so that a search for slips need not try doubling each."""
    return xxh32_intdigest(f"{_DOUBLED.sub('', key)}.".encode(errors="replace"))


def _hashed(keys: Sequence[str]) -> Array:
    """Return the `_hash` of each key. For hundreds of keys this is several times as quick."""
    letters = np.frombuffer(".\n".join(["", *keys]).encode("utf-32-le", "replace"), "<u4")
    single = letters[1:][letters[1:] != letters[:-1]].tobytes().decode("utf-32-le")
    lines = f"{single}.".encode().split(b"\n")[1:]
    return np.fromiter(map(xxh32_intdigest, lines), "<u4", len(keys))


@dataclass(frozen=True, eq=False)
class Names:
    spellings: PackedTexts  # words with spaces between them
    spelt_names: PackedTable  # the name of each spelling
    hashes: Array  # sorted
    hashed_spellings: Array  # the spelling of each hash
    words: PackedTexts  # every word of every spelling, sorted
    word_spellings: PackedTable  # the spelling of each word

    @classmethod
    def of(cls, spellings: list[str], names: Array) -> "Names":
        """Index spellings, each of which belongs to the name at the same position."""
        by_text = np.array(spellings, object).argsort(kind="stable")
        lengths = np.fromiter((len(text) - text.count(" ") for text in spellings), np.int32, len(spellings))
        order = by_text[lengths[by_text].argsort(kind="stable")]
        texts = PackedTexts.of(spellings[row] for row in order)
        names = names[order].astype(INTEGER)
        ordered = (spellings[row].split() for row in order)
        vocabulary = Numbering()
        filed = array("Q")
        used = array("Q")
        for start in range(0, len(order), BATCH):
            keys = list[str]()
            rows = list[int]()
            for row, words in enumerate(islice(ordered, BATCH), start):
                own = {exact_key(words), any_order_key(words)}
                keys += own
                rows += [row] * len(own)
                used.extend([vocabulary[word] << 32 | row for word in dict.fromkeys(words)])
            filed.frombytes((_hashed(keys).astype("u8") << 32 | np.array(rows, "u8")).tobytes())
        words = sorted(vocabulary)
        position = np.empty(len(words), "u8")
        position[np.fromiter(map(vocabulary.__getitem__, words), np.int64)] = np.arange(len(words))
        del vocabulary
        uses = np.frombuffer(used, "u8")
        pairs = np.frombuffer(filed, "u8")
        uses[:] = position[uses >> 32] << 32 | uses & 0xFFFFFFFF
        uses.sort()
        pairs.sort()
        return cls(
            spellings=texts,
            spelt_names=PackedTable.of(names),
            hashes=(pairs >> 32).astype("<u4"),
            hashed_spellings=pairs.astype("<u4"),
            words=PackedTexts.of(map(words.__getitem__, uses >> 32)),
            word_spellings=PackedTable.of(uses.astype(INTEGER)),
        )

    def spelling(self, row: int) -> Spelling:
        return Spelling(self.spellings[row].split(), self.spelt_names[row])

    def proposed(self, keys: Sequence[str]) -> list[Spelling]:
        """Return the spellings filed under any of very many keys, and perhaps a few others."""
        hashes = _hashed(keys)
        starts = self.hashes.searchsorted(hashes).tolist()
        ends = self.hashes.searchsorted(hashes, "right").tolist()
        rows = set[int]()
        for start, end in zip(starts, ends, strict=True):
            if start < end:
                rows.update(self.hashed_spellings[start:end].tolist())
        return [self.spelling(row) for row in sorted(rows)]

    def look_up(self, key: str, key_of: Callable[[Sequence[str]], str] = exact_key) -> list[Spelling]:
        """Return the spellings that have this key."""
        hashes = self.hashes.data
        found: list[Spelling] = []
        wanted = _hash(key)
        at = bisect_left(hashes, wanted)
        while at < len(hashes) and hashes[at] == wanted:
            spelling = self.spelling(self.hashed_spellings.item(at))
            # A spelling is filed twice under one hash if its two keys differ by a doubled letter.
            if key_of(spelling.words) == key and spelling not in found[-1:]:
                found.append(spelling)
            at += 1
        return found

    def has_word(self, word: str) -> bool:
        return bool(self.word_uses(word))

    def word_uses(self, word: str) -> range:
        """Return the positions in `words` of this word."""
        first = self.words.count_before(word)
        if first == len(self.words) or self.words[first] != word:
            return range(0)
        return range(first, self.words.count_before(word + "\0"))

    def words_starting(self, start: str) -> range:
        """Return the positions in `words` of those that begin so."""
        return range(self.words.count_before(start), self.words.count_before(start + "\U0010ffff"))

    def using(self, positions: Iterable[range]) -> list[int]:
        """Return the spellings that have the words at these positions, the shortest first."""
        runs = (self.word_spellings.rows(run.start, run.stop).tolist() for run in positions)
        return sorted({row for run in runs for row in run})

    def having(self, words: Sequence[Sequence[range]]) -> list[Spelling]:
        """Return at least those spellings that have every word, or none if they are very many.

        Each word is given as the positions of its forms in `words`.
        """
        counted = sorted(((sum(map(len, runs)), runs) for runs in words), key=lambda pair: pair[0])
        if not counted or not 0 < counted[0][0] <= MAX_USES:
            return []
        rows = set(self.using(counted[0][1]))
        for count, runs in counted[1:]:
            if len(rows) > 4 and count <= MAX_USES:
                rows.intersection_update(self.using(runs))
        return [self.spelling(row) for row in sorted(rows)] if len(rows) <= MAX_READ else []

    @classmethod
    def read(cls, file: Reader, name_count: int) -> "Names":
        spellings = PackedTexts.read(file, "spellings")
        words = PackedTexts.read(file, "words")
        spelt_names = PackedTable.read(file, "spelt_names", INTEGER, name_count)
        word_spellings = PackedTable.read(file, "word_spellings", INTEGER, len(spellings))
        file.require(len(spelt_names) == len(spellings), "spelt_names")
        file.require(len(word_spellings) == len(words), "word_spellings")
        hashes = file.array("hashes", "<u4")
        return cls(
            spellings=spellings,
            spelt_names=spelt_names,
            hashes=hashes,
            hashed_spellings=file.array("hashed_spellings", "<u4", len(hashes), len(spellings)),
            words=words,
            word_spellings=word_spellings,
        )

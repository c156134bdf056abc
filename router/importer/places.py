"""Gathering an extract's places. A way or an area stands at its middle."""

import json
import zlib
from collections.abc import Iterator

import numpy as np

from router.core.arrays import Array, Strings, offsets, records
from router.core.geometry import E7
from router.graph.extract import BLOCK_OBJECTS, Extract, TagTable
from router.graph.sections import UNITS_PER_DEGREE, PlaceTable
from router.importer.outlines import centres, outlines, placed_ways
from router.profiles.places import DETAIL_KEYS, PLACE_KEYS, PLACE_VALUES, is_place
from router.storage.packed import PackedNumbers, PackedTexts
from router.storage.scratch import Column, blocks

KEYS = (*PLACE_KEYS, *PLACE_VALUES, *DETAIL_KEYS)
ROW = np.dtype([("kind", "<i4"), ("lat", "<i4"), ("lon", "<i4"), ("name", "<u4")])
# Places of one kind and name are sorted along bands of latitude this many units tall. Neighbouring rows then
# have similar coordinates, which compress well.
BAND_UNITS = 512


def build_places(extract: Extract, index_texts: PackedTexts) -> PlaceTable:
    """Return the table of places.

    Names are stored as positions in `index_texts`, the address index's texts.
    """
    # A place's kind is its combination of the tags in KEYS. Kinds are numbered as they are met, and sorted
    # later.
    numbers: dict[tuple[tuple[str, str], ...], int] = {}
    gathered = Column(ROW)
    for tags, points_e7 in _places_in(extract):
        sets, set_of = tags.distinct(KEYS)
        kinds = np.array([numbers.setdefault(tuple(sorted(one.items())), len(numbers)) for one in sets], int)
        lat, lon = np.rint(points_e7 * (UNITS_PER_DEGREE / E7)).T
        gathered.append(
            records(ROW, len(tags), kind=kinds[set_of], lat=lat, lon=lon, name=tags.column("name"))
        )
    rows = gathered.finish()
    in_order = sorted(numbers)
    kinds = np.argsort([numbers[kind] for kind in in_order]).astype(np.int32)[rows["kind"]]
    names = _positions(extract.nodes.tags.texts, rows["name"], index_texts)
    order = np.lexsort((rows["lon"], rows["lat"] // BAND_UNITS, names, kinds))
    counts = np.bincount(kinds, minlength=len(in_order)).tolist()
    catalogue = json.dumps([KEYS, list(map(dict, in_order)), counts], separators=(",", ":"))
    return PlaceTable(
        catalogue=np.frombuffer(zlib.compress(catalogue.encode(), 9), np.uint8),
        lat=PackedNumbers.of(rows["lat"][order]),
        lon=PackedNumbers.of(rows["lon"][order]),
        names=PackedNumbers.of(names[order]),
    )


def _positions(texts: Strings, numbers: Array, index_texts: PackedTexts) -> Array:
    """Return where each of these texts stands among the index's, or 0 for one that is not there."""
    distinct, which = np.unique(numbers, return_inverse=True)
    wanted = {texts[number]: row for row, number in enumerate(distinct.tolist()) if number}
    positions = np.zeros(len(distinct), np.int32)
    for position in range(len(index_texts)):
        if (row := wanted.get(index_texts[position])) is not None:
            positions[row] = position
    found: Array = positions[which]
    return found


def _places_in(extract: Extract) -> Iterator[tuple[TagTable, Array]]:
    """Yield the tags and points of the places, a block at a time."""
    chosen = np.flatnonzero(is_place(extract.nodes.tags))
    for block in blocks(len(chosen), BLOCK_OBJECTS):
        if len(nodes := extract.nodes.subset(chosen[block])):
            yield nodes.tags, nodes.points_e7
    for ways in map(placed_ways, extract.ways.in_blocks(is_place(extract.ways.tags))):
        if len(ways):
            yield ways.tags, centres(ways.points_e7, ways.first)[0]
    relations = extract.relations
    chosen = np.flatnonzero(
        is_place(relations.tags) & relations.tags.is_in("type", ["multipolygon", "boundary"])
    )
    for block in blocks(len(chosen), 256):  # each may have a long outline
        areas = relations.subset(chosen[block])
        shapes = [outlines(extract.ways, relation) for relation in areas]
        counts = np.array([sum(map(len, lines)) for lines in shapes], int)
        if counts.any():
            points = np.concatenate([line for lines in shapes for line in lines])
            yield areas.tags.subset(counts > 0), centres(points, offsets(counts[counts > 0]))[0]

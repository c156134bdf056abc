"""Turning plain arrays, from the builder or from a format 1 file, into the address index's tables."""

from collections.abc import Iterable
from statistics import mode
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Strings, offsets, records
from router.geocode.index.names import Names
from router.geocode.index.records import INTEGER, MEMBER, NAME, PARTS, Role, cells_of, whereabouts_of
from router.geocode.index.tables import FACTS, Hints, Tables
from router.storage.packed import PackedTable, PackedTexts


class Grouped(NamedTuple):
    """Rows of which group i is rows[first[i] : first[i + 1]]."""

    first: Array
    rows: PackedTable

    @classmethod
    def of(cls, table: Array, owners: Array, group_count: int) -> "Grouped":
        first = offsets(np.bincount(owners, minlength=group_count)).astype(INTEGER)
        return cls(first, PackedTable.of(table, owners.argsort(kind="stable")))


class Houses(NamedTuple):
    """The houses of each street, and the streets of each cell."""

    grouped: Grouped
    cells: Array
    cell_streets: Array

    @classmethod
    def of(cls, houses: Array, streets: Array, feature_count: int) -> "Houses":
        pairs = cells_of(houses["lat"], houses["lon"]).astype("u8")
        pairs <<= 32
        pairs |= streets.astype("u4")
        pairs = np.unique(pairs)
        grouped = Grouped.of(houses, streets, feature_count)
        return cls(grouped, (pairs >> 32).astype("<u4"), pairs.astype("<u4"))


def pack_tables(
    *,
    texts: PackedTexts,
    index: Names,
    names: Array,
    bearers: Grouped,
    features: Array,
    spots: Grouped,
    houses: Houses,
    crossings: Grouped,
    area_hashes: Array,
    area_keys: Array,
    localities: Array,
    members: Array,
    countries: Iterable[str],
    house_count: int,
    notable: Iterable[int] = (),
    located_in: Iterable[str] = (),
    osm_ids: Iterable[int] = (),
) -> Tables:
    """Return the tables, with all that can be derived from these parts. `names` holds each one's text."""
    centres = spots.rows.rows(0, len(spots.rows))[spots.first[:-1]]
    parts = records(
        PARTS,
        len(features) + 1,
        first_spot=spots.first,
        first_house=houses.grouped.first,
        first_crossing=crossings.first,
    )
    name_rows = records(NAME, len(names) + 1, text=np.append(names, 0), first_bearer=bearers.first)
    by_hash = area_hashes.argsort(kind="stable")
    by_area = members["area"].argsort(kind="stable")
    postcodes = (texts[code] for code in np.unique(localities["postcode"]).tolist() if code)
    postcode_digits = mode([len(code) * code.isdigit() for code in postcodes] or [0])
    return Tables(
        texts=texts,
        index=index,
        names=PackedTable.of(name_rows),
        bearers=bearers.rows,
        features=PackedTable.of(features),
        whereabouts=whereabouts_of(features, centres),
        parts=PackedTable.of(parts),
        spots=spots.rows,
        houses=houses.grouped.rows,
        crossings=crossings.rows,
        cells=houses.cells,
        cell_streets=houses.cell_streets,
        area_hashes=area_hashes[by_hash],
        area_keys=area_keys[by_hash],
        localities=localities,
        first_member=offsets(np.bincount(members["locality"], minlength=len(localities))).astype("<u4"),
        members=members.astype(MEMBER),
        member_areas=members["area"][by_area],
        area_members=by_area.astype("<u4"),
        regions=np.unique(area_keys["value"][area_keys["role"] == Role.REGION]),
        countries=Strings.of(countries),
        facts=records(FACTS, 1, house_count=house_count, postcode_digits=postcode_digits),
        hints=Hints.of(localities["town"][centres["locality"]], notable, located_in, osm_ids),
    )

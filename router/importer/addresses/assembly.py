"""Laying an extract's streets, houses and places out as the address index's tables."""

from array import array
from collections.abc import Sequence

import numpy as np

from router.core.arrays import Array, Numbering, records
from router.core.geometry import E7
from router.core.progress import Progress
from router.core.words import PARTICLES
from router.geocode.index.names import Names
from router.geocode.index.records import AREA_KEY, CROSSING, INTEGER, SPOT, Role
from router.geocode.index.tables import Tables, area_hashes
from router.geocode.parse.tokens import name_spellings
from router.graph.extract import Extract
from router.importer.addresses.localities import Localities
from router.importer.addresses.objects import Objects, gather
from router.importer.addresses.own import OwnHouse
from router.importer.addresses.packing import Grouped, Houses, pack_tables
from router.importer.addresses.streets import Pieces, crossing_entries
from router.profiles.countries import countries_at
from router.storage.packed import PackedTexts
from router.storage.scratch import blocks

COUNTRY_SAMPLE = 200  # points

# Each stage's share of the time, in whole parts, so that the sum never passes the total.
GATHERING, LOCALITIES, STREETS, HOUSES, SPELLING, FILING = SHARES = (
    35_000,
    5_000,
    15_000,
    10_000,
    15_000,
    20_000,
)


def build_tables(extract: Extract, own_houses: Sequence[OwnHouse] = ()) -> Tables:
    """Return the address index of an extract and a user's houses. Streets are its first features."""
    with Progress("Indexing addresses", sum(SHARES)) as progress:
        numbering = Numbering()
        objects = gather(extract, own_houses, numbering, progress, GATHERING)
        localities = Localities(extract, objects, numbering)
        texts = PackedTexts.of(numbering)
        numbering.clear()
        progress.advance(LOCALITIES)

        pieces = Pieces(objects, texts, localities.village)
        streets, spot_items, spot_streets = pieces.streets(localities.of_item)
        features = np.concatenate((streets, objects.venues))
        spot_features = np.concatenate((spot_streets, np.arange(len(streets), len(features))))
        spot_items = np.concatenate((spot_items, objects.venue_items))
        lat, lon = objects.points_e7[spot_items].T
        spot_rows = records(SPOT, len(spot_items), lat=lat, lon=lon, locality=localities.of_item[spot_items])
        spots = Grouped.of(spot_rows, spot_features, len(features))
        crossings = Grouped.of(*_crossings(extract, objects, pieces, localities), len(features))
        progress.advance(STREETS)

        houses = Houses.of(_placed_houses(objects, localities), pieces.street_of_house, len(features))
        names, borne_names, bearers = _bearers(objects, pieces, len(streets))
        osm_ids = objects.venue_osm_ids
        house_count = objects.house_count
        notable = objects.notable_venues + len(streets)
        located_in = [] if localities.countries else _countries_of(objects.points_e7)
        del objects, pieces, streets, spot_items, spot_streets, spot_features, spot_rows, lat, lon
        progress.advance(HOUSES)

        index = Names.of(*_spellings(texts, names, progress))
        hashes, keys = _area_keys(localities)
        tables = pack_tables(
            texts=texts,
            index=index,
            names=names,
            bearers=Grouped.of(bearers, borne_names, len(names)),
            features=features,
            spots=spots,
            houses=houses,
            crossings=crossings,
            area_hashes=hashes,
            area_keys=keys,
            localities=localities.table,
            members=localities.members,
            countries=sorted(localities.countries),
            house_count=house_count,
            notable=notable,
            located_in=located_in,
            osm_ids=osm_ids,
        )
        progress.advance(FILING)
    return tables


def _countries_of(points_e7: Array) -> list[str]:
    some = points_e7[:: len(points_e7) // COUNTRY_SAMPLE + 1]
    return sorted(set(countries_at(some / E7).tolist()) - {""})


def _placed_houses(objects: Objects, localities: Localities) -> Array:
    for block in blocks(len(objects.houses)):
        houses = objects.houses[block]
        items = objects.house_items[block]
        houses["lat"], houses["lon"] = objects.points_e7[items].T
        houses["locality"] = localities.of_item[items]
    return objects.houses


def _crossings(
    extract: Extract, objects: Objects, pieces: Pieces, localities: Localities
) -> tuple[Array, Array]:
    """Return the crossings, and the street of each."""
    entries, ways, junctions = crossing_entries(objects.ways, pieces.street_of_way, extract.ways)
    lat, lon = objects.ways.points_e7[entries].T
    rows = records(
        CROSSING, len(entries), lat=lat, lon=lon, locality=localities.of_item[ways], junction=junctions
    )
    return rows, pieces.street_of_way[ways]


def _bearers(objects: Objects, pieces: Pieces, street_count: int) -> tuple[Array, Array, Array]:
    """Return the distinct names' texts, and two columns that pair each name with each feature that has it.

    In those columns, a name is its position among the distinct ones.
    """
    (ways, way_names), (venues, venue_names) = objects.way_names.T, objects.venue_names.T
    named = [
        (way_names, pieces.street_of_way[ways]),
        (objects.houses["street"], pieces.street_of_house),
        (venue_names, venues + street_count),
    ]
    pairs = [
        np.unique(texts[block].astype(np.int64) << 32 | features[block])
        for texts, features in named
        for block in blocks(len(texts))
    ]
    distinct = np.unique(np.concatenate(pairs))
    names, borne_names = np.unique(distinct >> 32, return_inverse=True)
    return names.astype(INTEGER), borne_names.astype(INTEGER), distinct.astype(INTEGER)


def _spellings(texts: PackedTexts, names: Array, progress: Progress) -> tuple[list[str], Array]:
    """Return every spelling of these texts, and the position in `names` of each."""
    spellings = list[str]()
    spelt_names = array("i")
    for block in blocks(len(names), 4096):
        for name, text in enumerate(names[block].tolist(), block.start):
            own = dict.fromkeys(map(" ".join, name_spellings(texts[text])))
            spellings += own
            spelt_names.extend([name] * len(own))
        progress.advance(SPELLING * (block.stop - block.start) // max(len(names), 1))
    return spellings, np.frombuffer(spelt_names, np.intc)


def _area_keys(localities: Localities) -> tuple[Array, Array]:
    """Return the hash of each way to write an area's name, and what it stands for."""
    keys = []
    meanings = []
    for name, role, area in sorted(localities.areas):
        for spelling in name_spellings(name):
            # People say "Ħamrun" for "Il-Ħamrun".
            has_article = len(spelling) > 1 and spelling[0] in PARTICLES and role == Role.TOWN
            for words in (spelling, spelling[1:]) if has_article else (spelling,):
                keys.append("".join(words))
                meanings.append((int(role), area))
    return area_hashes(keys), np.array(meanings, AREA_KEY)

"""Gathering an extract's streets, houses and named places into columns, a block of objects at a time.

An *item* is anything with a point and an address: the ways of streets first, then nodes, ways, areas and
interpolated houses. A *venue* is a named place. Each house and venue refers to its item. A *text* is the
number of a string in the index's table of strings, where 0 is the empty one.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, Numbering, offsets, ranges, records
from router.core.geometry import E7, lon_scale
from router.core.progress import Progress
from router.geocode.index.records import FEATURE, HOUSE, Feature, Rank, Source
from router.geocode.parse.tokens import leading, mapped_numbers, numbers_between
from router.graph.extract import BLOCK_OBJECTS, KINDS, Extract, Keys, Tags, TagTable, Ways, positions_in
from router.importer.addresses.own import OwnHouse
from router.importer.outlines import centres, outlines, placed_ways
from router.profiles.places import (
    ADDRESS_KEYS,
    NOT_STREETS,
    NUMBER_KEYS,
    STREET_KEYS,
    is_name_key,
    is_venue_key,
    kind_of,
    names_in,
    street_of,
)
from router.storage.scratch import Column, blocks

Address: TypeAlias = tuple[str | None, ...]  # the values of ADDRESS_KEYS

# These are the first texts, so that most houses' number, key and leading number are equal and pack well.
PLAIN_NUMBERS = range(1, 1000)


class Settlement(NamedTuple):
    item: int
    kind: str
    names: list[str]  # its own first


class StreetWays(NamedTuple):
    """The named ways of streets. Way i is item i, and has the entries first[i] : first[i + 1]."""

    names: Array
    first: Array
    node_ids: Array
    points_e7: Array


class Objects(NamedTuple):
    points_e7: Array  # of each item
    address_of: Array  # each item's position in `addresses`
    addresses: list[Address]
    ways: StreetWays
    way_names: Array  # rows of a way and the text of any name that it goes by
    houses: Array  # HOUSE records, as yet without point and locality
    house_items: Array
    house_count: int  # a range or a list of numbers is one house, and an interpolated one is none
    venues: Array  # FEATURE records
    venue_items: Array
    venue_names: Array  # rows of a venue and the text of any name that it goes by
    venue_osm_ids: Array  # as Hints.osm_ids holds them
    notable_venues: Array  # those with a wikidata tag
    settlements: list[Settlement]


def gather(
    extract: Extract, own_houses: Sequence[OwnHouse], texts: Numbering, progress: Progress, share: int
) -> Objects:
    """Return what the index needs of an extract, and advance `progress` by up to `share`."""
    nodes = extract.nodes
    ways = extract.ways
    is_named = ways.tags.has("name")
    is_street = is_named & ways.tags.has("highway") & ~ways.tags.is_in("highway", NOT_STREETS)
    is_site = ways.tags.has("addr:housenumber") | (is_named & ~is_street)
    chosen_nodes = np.flatnonzero(nodes.tags.has("name", "addr:housenumber"))
    count = max(int(is_street.sum() + is_site.sum()) + len(chosen_nodes), 1)
    gatherer = _Gatherer(extract, texts)
    for some in ways.in_blocks(is_street):
        gatherer.add_streets(placed_ways(some))
        progress.advance(share * len(some) // count)
    for block in blocks(len(chosen_nodes), BLOCK_OBJECTS):
        tagged = nodes.subset(chosen_nodes[block])
        gatherer.add_sites("n", tagged.ids, tagged.tags, tagged.points_e7, np.zeros(len(tagged), int))
        progress.advance(share * len(tagged) // count)
    for some in ways.in_blocks(is_site):
        placed = placed_ways(some)
        gatherer.add_sites("w", placed.ids, placed.tags, *centres(placed.points_e7, placed.first))
        progress.advance(share * len(some) // count)
    gatherer.add_areas()
    for some in ways.in_blocks(ways.tags.has("addr:interpolation")):
        gatherer.add_interpolations(placed_ways(some))
    for block in blocks(len(own_houses), BLOCK_OBJECTS):
        gatherer.add_own_houses(own_houses[block])
    return gatherer.finish()


def _decided(tags: TagTable, keys: Keys, decide: Callable[[Tags], int]) -> Array:
    """Return a number for each object, deciding each distinct set of these keys once."""
    sets, set_of = tags.grouped(keys)
    decided: Array = np.fromiter(map(decide, sets), np.int32, len(sets))[set_of]
    return decided


class _Gatherer:
    def __init__(self, extract: Extract, texts: Numbering) -> None:
        self.extract = extract
        self.texts = texts
        texts.update({str(number): number for number in PLAIN_NUMBERS})
        self.associated = _AssociatedStreets(extract, texts)
        self.houses_numbered = cache(self._houses_numbered)
        self.points = Column("<i4", 2)
        self.address_of = Column("<i4")
        self.addresses: dict[Address, int] = {}
        self.main_names = Column("<i4")
        self.entry_counts = Column("<i4")
        self.node_ids = Column("<i8")
        self.way_points = Column("<i4", 2)
        self.houses = Column(HOUSE)
        self.house_items = Column("<i4")
        self.house_count = 0
        self.venues = array("i")
        self.venue_items = array("i")
        self.venue_osm_ids = array("q")
        self.way_names = array("i")
        self.venue_names = array("i")
        self.notable_venues = array("i")
        self.settlements: list[Settlement] = []

    def finish(self) -> Objects:
        first = offsets(self.entry_counts.finish())
        return Objects(
            points_e7=self.points.finish(),
            address_of=self.address_of.finish(),
            addresses=list(self.addresses),
            ways=StreetWays(
                self.main_names.finish(), first, self.node_ids.finish(), self.way_points.finish()
            ),
            way_names=np.frombuffer(self.way_names, np.intc).reshape(-1, 2),
            houses=self.houses.finish(),
            house_items=self.house_items.finish(),
            house_count=self.house_count,
            venues=np.frombuffer(self.venues, FEATURE),
            venue_items=np.frombuffer(self.venue_items, np.intc),
            venue_names=np.frombuffer(self.venue_names, np.intc).reshape(-1, 2),
            venue_osm_ids=np.frombuffer(self.venue_osm_ids, np.int64),
            notable_venues=np.frombuffer(self.notable_venues, np.intc),
            settlements=self.settlements,
        )

    def _address(self, tags: Tags) -> int:
        return self.addresses.setdefault(tuple(map(tags.get, ADDRESS_KEYS)), len(self.addresses))

    def _add_items(self, points: Array, addresses: Array) -> Array:
        items = np.arange(len(self.points), len(self.points) + len(points))
        self.points.append(points)
        self.address_of.append(addresses)
        return items

    def add_streets(self, ways: Ways) -> None:
        middles = ways.points_e7[(ways.first[:-1] + ways.first[1:] - 1) // 2]
        items = self._add_items(middles, _decided(ways.tags, ADDRESS_KEYS, self._address))
        sets, set_of = ways.tags.distinct(is_name_key)
        names = [[self.texts[name] for name in dict.fromkeys([t["name"], *names_in(t)])] for t in sets]
        self.main_names.append([names[one][0] for one in set_of.tolist()])
        for item, one in zip(items.tolist(), set_of.tolist(), strict=True):
            for name in names[one]:
                self.way_names.extend((item, name))
        self.entry_counts.append(np.diff(ways.first))
        self.node_ids.append(ways.node_ids)
        self.way_points.append(ways.points_e7)

    def add_sites(self, kind: str, ids: Array, tags: TagTable, points: Array, radii_m: Array) -> None:
        """Add objects of one of the KINDS that may be a house, a venue, or both."""
        items = self._add_items(points, _decided(tags, ADDRESS_KEYS, self._address))
        streets = _decided(tags, STREET_KEYS, lambda some: self.texts[street_of(some)])
        streets = np.where(streets, streets, self.associated.streets_of(kind, ids))
        is_unparsed = self._add_houses(items, tags, streets)
        self._add_conscription_numbers(items, tags)
        chosen = np.flatnonzero(tags.has("name", "addr:housename") | is_unparsed)
        for row, own in zip(chosen.tolist(), tags.subset(chosen).dicts(is_venue_key), strict=True):
            item = int(items[row])
            radius_m = int(radii_m[row])
            if is_unparsed[row]:  # such as "Block C"
                street = street_of(own) or self.associated.names[streets[row]]
                number = _number_of(own)
                self._add_venue(item, own, [f"{street} {number}", f"{number} {street}"], "", Rank.VENUE, 0)
            if "name" in own and (kind_and_rank := kind_of(own, is_node=kind == "n")):
                self._add_venue(item, own, [own["name"], *names_in(own)], *kind_and_rank, radius_m)
            if "addr:housename" in own and own["addr:housename"] != own.get("name"):
                self._add_venue(item, own, [own["addr:housename"]], "", Rank.MINOR, radius_m)
            added = len(self.venue_items) - len(self.venue_osm_ids)
            self.venue_osm_ids.extend([int(ids[row]) * len(KINDS) + KINDS.index(kind)] * added)

    def _add_houses(self, items: Array, tags: TagTable, streets: Array) -> Array:
        """Add a house for each number of each item on a street. Tell which have no number that parses."""
        is_house = (streets > 0) & (tags.column("addr:housenumber") > 0)
        sets, set_of = tags.subset(is_house).distinct(NUMBER_KEYS)
        choices = [
            self.houses_numbered(_number_of(one), bool(one.get("addr:block_number")), *_double_number(one))
            for one in sets
        ]
        counts = self._append_houses(items[is_house], streets[is_house], choices, set_of)
        self.house_count += int(np.count_nonzero(counts))
        is_unparsed = np.zeros(len(items), bool)
        is_unparsed[is_house] = counts == 0
        return is_unparsed

    def _add_conscription_numbers(self, items: Array, tags: TagTable) -> None:
        """File the Czech and Slovak houses that have a street under their village too: "Dubice 1355"."""
        is_double = tags.has("addr:conscriptionnumber") & tags.has("addr:street") & tags.has("addr:place")
        if is_double.any():
            doubles = tags.subset(is_double)
            villages = _decided(doubles, ("addr:place",), lambda one: self.texts[one["addr:place"]])
            sets, set_of = doubles.distinct(("addr:conscriptionnumber",))
            keys = [mapped_numbers(one["addr:conscriptionnumber"])[0][:1] for one in sets]
            choices = [
                self._house_rows(
                    key, number=[self.texts[k] for k in key], source=Source.CONSCRIPTION
                ).tobytes()
                for key in keys
            ]
            self._append_houses(items[is_double], villages, choices, set_of)

    def _append_houses(self, items: Array, streets: Array, choices: list[bytes], set_of: Array) -> Array:
        """Give each item the HOUSE records of its choice, and return how many those are."""
        sizes = np.array([len(choice) // HOUSE.itemsize for choice in choices], int)
        counts = sizes[set_of]
        houses = np.frombuffer(b"".join(choices), HOUSE).take(ranges(offsets(sizes)[set_of], counts))
        houses["street"] = streets.repeat(counts)
        self.houses.append(houses)
        self.house_items.append(items.repeat(counts))
        return np.asarray(counts)

    def _houses_numbered(self, number: str, is_block: bool, conscription: str, own: str) -> bytes:
        """Return the HOUSE records that a mapped number stands for."""
        if own:
            keys = [mapped_numbers(part)[0][:1] for part in (own, conscription, f"{conscription}/{own}")]
            if all(keys):
                double = [Source.SPELT_OUT, Source.CONSCRIPTION, Source.CONSCRIPTION]
                shown = self.texts[f"{conscription}/{own}"]
                return self._house_rows([key for (key,) in keys], number=shown, source=double).tobytes()
        spelt_out, implied = mapped_numbers(number, is_block)
        sources = [Source.SPELT_OUT] * len(spelt_out) + [Source.IN_RANGE] * len(implied)
        return self._house_rows(spelt_out + implied, number=self.texts[number], source=sources).tobytes()

    def _house_rows(self, keys: list[str], **columns: int | list[int] | list[Source]) -> Array:
        numbered = [self.texts[key] for key in keys]
        return records(HOUSE, len(keys), leading=list(map(leading, keys)), key=numbered, **columns)

    def _add_venue(
        self, item: int, tags: Tags, names: list[str], kind: str, rank: Rank, radius_m: int
    ) -> None:
        texts = self.texts
        for name in dict.fromkeys(names):
            self.venue_names.extend((len(self.venue_items), texts[name]))
        feature = Feature(
            name=texts[names[0]],
            kind=texts[kind],
            street=texts[street_of(tags)],
            number=texts[tags.get("addr:housenumber", "")],
            rank=rank,
            radius_m=radius_m,
        )
        if "wikidata" in tags:
            self.notable_venues.append(len(self.venue_items))
        self.venues.extend(feature)
        self.venue_items.append(item)
        if rank == Rank.SETTLEMENT:
            self.settlements.append(Settlement(item, kind, names))

    def add_own_houses(self, houses: Sequence[OwnHouse]) -> None:
        """Add houses as if the map had a node for each, with the id 0."""
        if houses:
            points_e7 = np.rint(np.array([(house.lat, house.lon) for house in houses]) * E7).astype(np.int32)
            zeros = np.zeros(len(houses), np.int64)
            self.add_sites("n", zeros, TagTable.of([house.tags() for house in houses]), points_e7, zeros)

    def add_areas(self) -> None:
        relations = self.extract.relations
        is_site = relations.tags.has("name", "addr:housenumber", "addr:housename")
        chosen = np.flatnonzero(is_site & relations.tags.is_in("type", ["multipolygon"]))
        for block in blocks(len(chosen), 256):  # each may have a long outline
            areas = relations.subset(chosen[block])
            shapes = [outlines(self.extract.ways, relation) for relation in areas]
            counts = np.array([sum(map(len, lines)) for lines in shapes], int)
            if len(areas := areas.subset(counts > 0)):
                points = np.concatenate([line for lines in shapes for line in lines])
                self.add_sites("r", areas.ids, areas.tags, *centres(points, offsets(counts[counts > 0])))

    def add_interpolations(self, lines: Ways) -> None:
        nodes = positions_in(self.extract.nodes.ids, lines.node_ids)
        for tags, (start, end) in zip(lines.tags, pairwise(lines.first.tolist()), strict=True):
            points = lines.points_e7[start:end].astype(float)
            steps = np.diff(points, axis=0) * (1, lon_scale(points[0, 0] / E7))
            along = np.append(0, np.hypot(*steps.T).cumsum())
            for first, last in pairwise(self._numbered_ends(nodes[start:end].tolist(), along.tolist())):
                merged = tags | last.tags | first.tags
                street = self.texts[street_of(merged)] or int(self.associated.streets_of("n", first.ids)[0])
                if street and (numbers := numbers_between(first.key, last.key, tags["addr:interpolation"])):
                    positions = np.linspace(first.along, last.along, len(numbers) + 2)[1:-1]
                    between = np.column_stack([np.interp(positions, along, axis) for axis in points.T])
                    self.house_items.append(
                        self._add_items(between, np.full(len(numbers), self._address(merged)))
                    )
                    houses = self._house_rows(numbers, street=street, source=Source.INTERPOLATED)
                    houses["number"] = houses["key"]
                    self.houses.append(houses)

    def _numbered_ends(self, nodes: Iterable[int], along: Iterable[float]) -> Iterator["_End"]:
        tagged = self.extract.nodes
        for node, position in zip(nodes, along, strict=True):
            tags = tagged.tags[node] if node >= 0 else {}
            if "addr:housenumber" in tags and (keys := mapped_numbers(tags["addr:housenumber"])[0]):
                yield _End(position, tagged.ids[node : node + 1], tags, keys[0])


class _End(NamedTuple):
    """A numbered node on an interpolation line."""

    along: float
    ids: Array  # holds only the node's own id
    tags: Tags
    key: str


def _number_of(tags: Tags) -> str:
    block = tags.get("addr:block_number")
    number = tags["addr:housenumber"]
    return f"{block}-{number}" if block else number


def _double_number(tags: Tags) -> tuple[str, str]:
    """Return the two parts of a Czech or Slovak "1355/4", or two empty texts."""
    first, _, second = tags["addr:housenumber"].partition("/")
    conscription = tags.get("addr:conscriptionnumber")
    own = tags.get("addr:streetnumber")
    if conscription and own:
        return conscription, own
    return (first, second) if second and (first == conscription or second == own) else ("", "")


class _AssociatedStreets:
    """The streets of the houses that associatedStreet and street relations list."""

    def __init__(self, extract: Extract, texts: Numbering) -> None:
        self.names: dict[int, str] = {}  # each street's name, by its number in `texts`
        ways = extract.ways
        relations = extract.relations
        members = array("q")
        streets = array("i")
        for relation in relations.subset(relations.tags.is_in("type", ["associatedStreet", "street"])):
            ids = [member.id for member in relation.members if (member.kind, member.role) == ("w", "street")]
            names = (ways.tags[way].get("name") for way in positions_in(ways.ids, np.array(ids)) if way >= 0)
            if name := next(filter(None, names), relation.tags.get("name")):
                self.names[texts[name]] = name
                houses = [member for member in relation.members if member.role != "street"]
                members.extend([house.id * len(KINDS) + KINDS.index(house.kind) for house in houses])
                streets.extend([texts[name]] * len(houses))
        # Of two relations that list one house, the later holds.
        self._members, rows = np.unique(np.array(members, np.int64)[::-1], return_index=True)
        self._streets = np.append(np.array(streets, np.int32)[::-1][rows], 0)

    def streets_of(self, kind: str, ids: Array) -> Array:
        """Return the text of each object's street, or 0."""
        streets: Array = self._streets[positions_in(self._members, ids * len(KINDS) + KINDS.index(kind))]
        return streets

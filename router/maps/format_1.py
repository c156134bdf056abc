"""The migration from format 1, so that all other code reads only today's format.

`as_format_2` converts in memory the arrays and facts that differ, and works out those that format 1 lacks.
The usual readers then check the result like any other file. docs/format.md lists the differences.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xxhash

from router.core.arrays import Array, Strings, records
from router.core.text import name_key
from router.core.units import MS_PER_CM_AT_1_KMH
from router.geocode.geocoder import Geocoder
from router.geocode.index.names import Names
from router.geocode.index.records import (
    AREA_KEY,
    CROSSING,
    FEATURE,
    HOUSE,
    LOCALITY,
    OWN_AREAS,
    SPOT,
    Membership,
    Rank,
    Role,
    Source,
    as_saved,
)
from router.geocode.index.tables import Tables
from router.graph.info import dropped_arrays
from router.graph.profile import Delays, Profile
from router.graph.streets import KEEPS_LEFT, POINT, STEPS, Streets, build_boxes
from router.graph.turns import DIRECTED_EDGE, Permission, tabulated_delays
from router.importer.addresses.packing import Grouped, Houses, pack_tables
from router.profiles.built_in import CAR, FOOT, PROFILES
from router.search.ch.query import HALVES, Hierarchy
from router.search.graph import FORWARD, MEASURE, UNREACHABLE, Graph, side_of, vertex_of
from router.search.landmarks import SCALE
from router.storage.packed import PackedNumbers, PackedTexts
from router.storage.store import Reader

FASTEST_WALKER_KMH = 7
# Format 1's record of a directed edge: today's, with the penalty for entering it.
PASSAGE = np.dtype([*DIRECTED_EDGE.descr[:2], ("entry_cost", "<i4"), *DIRECTED_EDGE.descr[2:]])


def as_format_2(file: Reader) -> Reader:
    """Return a reader that gives a file of format 1 as if it had been saved in format 2."""
    node_ids = file.array("streets.node_ids", "<i8", len(file.array("streets.points", POINT)))
    file = file.with_replaced({"streets": {"node_ids": PackedNumbers.of(node_ids)}})
    streets = Streets.read(file.section("streets"))
    vertex_edges = file.array("turns.vertex_edges", "<u4", below=2 * len(streets.edges))
    turns = _turn_costs(file.section("turns"), vertex_edges, 2 * len(streets.edges))
    dropped = _dropped_restrictions(file)
    sections = {
        "streets": {"edges": _edges(streets, file.fact("keeps_left", bool))},
        "turns": turns,
        "index": {"boxes": build_boxes(streets)},
        "dropped": dropped_arrays(dropped),
        "landmarks": {"scale": records(SCALE, 1, quantum=1, bits=32)},
    }
    if file.has("hierarchy"):
        sections["hierarchy"] = {"halves": _packed_halves(file.section("hierarchy"), len(vertex_edges))}
    profile = _profile(file.fact("profile", str), streets, turns["directed_edges"])
    return file.with_replaced(sections, profile=profile.as_dict(), restrictions_dropped=list(dropped))


def _edges(streets: Streets, keeps_left: bool) -> Array:
    """Return the edges with the flags that format 1 lacks, and with today's name keys."""
    edges = streets.edges.copy()
    ways = streets.ways[edges["way"]]
    texts = streets.texts.tolist()
    if keeps_left:
        edges["flags"] |= KEEPS_LEFT
    is_steps = np.array([text == "steps" for text in texts])
    edges["flags"][is_steps[ways["road_class"]]] |= STEPS
    # The stored keys do not tell "Rua A" from "Rua E".
    edges["name_key"] = np.array(list(map(name_key, texts)), np.uint32)[ways["name"]]
    return edges


def _turn_costs(file: Reader, vertex_edges: Array, directed_count: int) -> dict[str, Array]:
    """Return the directed edges, the entry penalties and the turns' delays.

    Format 1 repeats the penalty on each directed edge, and gives each arc the duration of its edge and its
    turn together.
    """
    graph = Graph.read(file, len(vertex_edges))
    passages = file.array("passages", PASSAGE, directed_count, below={"entry_cost": UNREACHABLE + 1})
    kept_fields = {field[0]: passages[field[0]] for field in DIRECTED_EDGE.descr}
    entry_costs = [
        passages["entry_cost"][passages["access"] == access].min(initial=UNREACHABLE) for access in Permission
    ]
    slots = graph.slots()
    tails = np.where(side_of(slots) == FORWARD, vertex_of(slots), vertex_of(graph.arcs["to"]))
    whole_ms = file.array("measures", MEASURE, len(slots))["duration_ms"].astype(np.int64)
    turns_ms = (whole_ms - passages["duration_ms"][vertex_edges[tails]]).clip(0, UNREACHABLE)
    return {
        "directed_edges": records(DIRECTED_EDGE, directed_count, **kept_fields),
        "entry_costs": np.array(entry_costs, "<i4"),
        **tabulated_delays(turns_ms),
    }


def _packed_halves(file: Reader, vertex_count: int) -> Array:
    """Return the halves of the hierarchy's shortcuts as one number each. Format 1 has two."""
    upward = Graph.read(file, vertex_count)
    measures = file.array("measures", MEASURE, len(upward.arcs))
    ranks = file.array("ranks", "<u4", vertex_count, below=vertex_count)
    return Hierarchy.of(upward, measures, file.array("halves", HALVES, len(upward.arcs)), ranks).halves


def _dropped_restrictions(file: Reader) -> dict[str, list[int]]:
    """Return the ids of the dropped restrictions by reason, which format 1 holds in its manifest."""
    dropped: dict[str, Any] = file.fact("restrictions_dropped", dict)
    for ids in dropped.values():
        if not (isinstance(ids, list) and all(isinstance(each, int) and abs(each) < 1 << 63 for each in ids)):
            raise file.damaged("what it states of itself is impossible")
    return dropped


def _profile(name: str, streets: Streets, directed_edges: Array) -> Profile:
    """Return the profile of this name, which is all that was saved.

    One that is not built in is taken for a walker's if the map's speeds are a walker's, and else for a car's.
    """
    if name in PROFILES:
        return PROFILES[name]
    durations_ms = directed_edges["duration_ms"].reshape(-1, 2).max(axis=1).clip(1)
    kmh = np.median(MS_PER_CM_AT_1_KMH * streets.edges["length_cm"].astype(float) / durations_ms)
    return replace(FOOT if kmh < FASTEST_WALKER_KMH else CAR, name=name)


# Format 1 identifies a profile's rules by a digest of the profile's repr. These were its fields at the time.
_FIELDS = {
    Profile: "name modes speeds_kmh speeds_if_allowed_kmh top_speeds_kmh share_of_limit speed_caps_kmh "
    "max_speed_kmh town_limit_kmh cornering_m_s2 closed_by reluctance relieved_by barriers pushed_as "
    "height_m width_m length_m weight_t delays u_turn_detour_m keeps_left",
    Delays: "signal_s crossing_signal_s stop_s give_way_s crossroads_s side_street_s right_angle_s "
    "oncoming_s u_turn_s gate_s boarding_s",
}
# The tags that the built-in profiles have gained since. They are left out of every profile's digest, because
# a user's own entry for one cannot be told from the built-in one.
_LATER_TAGS = (
    *("ice_road=", "winter_road=", "seasonal=", "4wd_only=", "surface=ice", "surface=snow", "mtb:scale="),
    *(f"sidewalk{side}=separate" for side in ("", ":both", ":left", ":right")),
)


def format_1_digest(profile: Profile) -> str:
    """Return the digest that a file of format 1 holds if it was prepared with this profile."""
    return xxhash.xxh3_64_hexdigest(_repr(profile).encode())


def _repr(value: Any) -> str:
    """Return the repr that a profile, or one of its fields, had when format 1 was written."""
    if isinstance(value, Profile | Delays):
        names = _FIELDS[Profile if isinstance(value, Profile) else Delays].split()
        fields = ", ".join(f"{name}={_repr(getattr(value, name))}" for name in names)
        return f"{type(value).__qualname__}({fields})"
    if isinstance(value, Mapping):
        value = {key: entry for key, entry in value.items() if not key.startswith(_LATER_TAGS)}
    elif isinstance(value, tuple):
        value = tuple(tag for tag in value if not tag.startswith(_LATER_TAGS))
    return repr(value)


# The address index, which format 1 holds as plain arrays.

WIDE_MEMBER = np.dtype([("locality", "<i4"), ("area", "<i4"), ("fit", "<i4")])


def geocoder(file: Reader) -> Geocoder:
    """Check the index now, but pack it only when an address is first asked for, since that takes a while."""
    plain = _PlainIndex.read(file)
    return Geocoder(plain.packed, plain.house_count)


def _owners(first: Array) -> Array:
    return np.repeat(np.arange(len(first) - 1), np.diff(first))


@dataclass(frozen=True, eq=False)
class _PlainIndex:
    """The arrays of format 1, where one table of keys serves names and areas alike."""

    texts: Strings
    hashes: Array
    keys: Array
    names: Array
    first_bearer: Array
    bearers: Array
    spellings: Array  # UTF-8, one spelling's words a line
    spelt_names: Array
    features: Array
    first_spot: Array
    spots: Array
    first_house: Array
    houses: Array
    first_crossing: Array
    crossings: Array
    localities: Array
    members: Array
    countries: Strings
    house_count: int

    def packed(self) -> Tables:
        feature_count = len(self.features)
        borne_names = _owners(self.first_bearer)
        lines = self.spellings.tobytes().decode(errors="replace").split("\n")[:-1]
        is_area = self.keys["role"] >= Role.TOWN
        return pack_tables(
            texts=PackedTexts.of(self.texts.tolist()),
            index=Names.of([line.strip() for line in lines], self.spelt_names),
            names=self.names,
            bearers=Grouped.of(self.bearers, borne_names, len(self.names)),
            features=self.features,
            spots=Grouped.of(self.spots, _owners(self.first_spot), feature_count),
            houses=Houses.of(self.houses, _owners(self.first_house), feature_count),
            crossings=Grouped.of(self.crossings, _owners(self.first_crossing), feature_count),
            area_hashes=self.hashes[is_area],
            area_keys=self.keys[is_area],
            localities=self.localities,
            members=self.members,
            countries=self.countries.tolist(),
            house_count=self.house_count,
        )

    @classmethod
    def read(cls, file: Reader) -> "_PlainIndex":
        texts = file.strings("texts")

        def text_fields(*names: str) -> dict[str, int]:
            return dict.fromkeys(names, len(texts))

        names = file.array("names", "<i4", below=len(texts))
        hashes = file.array("hashes", "<u8")
        limits = text_fields("name", "kind", "street", "number") | {"rank": len(Rank)}
        features = file.array("features", FEATURE, below=limits)
        bearers = file.array("bearers", "<i4", below=len(features))
        spellings = file.array("spellings", np.uint8)
        lines = int(np.count_nonzero(spellings == ord("\n")))
        localities = file.array("settings", LOCALITY, below=text_fields(*OWN_AREAS))
        placed = {"setting": len(localities)}
        spots = file.array("spots", as_saved(SPOT), below=placed).view(SPOT)
        first_spot = file.offsets("first_spot", "<i8", len(features), len(spots))
        file.require(np.diff(first_spot).all(), "first_spot")
        limits = placed | text_fields("key", "number", "street") | {"source": len(Source)}
        houses = file.array("houses", as_saved(HOUSE), below=limits).view(HOUSE)
        crossings = file.array("crossings", as_saved(CROSSING), below=placed).view(CROSSING)
        return cls(
            texts=texts,
            hashes=hashes,
            keys=file.array("keys", AREA_KEY, len(hashes), {"role": max(Role) + 1, "value": len(texts)}),
            names=names,
            first_bearer=file.offsets("first_bearer", "<i8", len(names), len(bearers)),
            bearers=bearers,
            spellings=spellings,
            spelt_names=file.array("spelt_names", "<i4", lines, len(names)),
            features=features,
            first_spot=first_spot,
            spots=spots,
            first_house=file.offsets("first_house", "<i8", len(features), len(houses)),
            houses=houses,
            first_crossing=file.offsets("first_crossing", "<i8", len(features), len(crossings)),
            crossings=crossings,
            localities=localities,
            members=file.array(
                "members",
                as_saved(WIDE_MEMBER),
                below=placed | text_fields("area") | {"fit": max(Membership) + 1},
            ).view(WIDE_MEMBER),
            countries=file.strings("countries"),
            house_count=int(file.array("house_count", "<i8", 1, len(houses) + 1)[0]),
        )

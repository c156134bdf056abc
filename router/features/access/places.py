"""The map's own places and houses, as stops."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from router.core.arrays import Array, ranges
from router.core.errors import InputError, MapFileError
from router.core.geometry import E7
from router.core.notes import Note
from router.core.place import Place
from router.geocode.index.records import Source, cells_of
from router.geocode.index.tables import Tables
from router.geocode.match.houses import address_label
from router.graph.extract import positions_in
from router.graph.network import Network
from router.graph.sections import site_keys
from router.maps.prepared import Prepared
from router.output.page import Page, dots_page
from router.output.result import Result
from router.output.table import Table, point_shapes
from router.profiles.places import DETAIL_KEYS, PLACE_VALUES
from router.search.graph import NONE

MAX_SUGGESTED = 8


class Places(list[Place], Result):
    """A list of the map's own `Place`s, which serves wherever stops do. Its rows have a `name` and a point.

    Attributes:
        title: What was asked for, such as "amenity=pharmacy".
        notes: Why the list is empty, if it is.
    """

    def __init__(self, places: Iterable[Place], title: str, notes: list[Note], network: Network) -> None:
        super().__init__(places)
        self.title = title
        self.notes = notes
        self._network = network

    def _points(self) -> Array:
        return np.array([(place.lat, place.lon) for place in self]).reshape(-1, 2)

    def _table(self) -> Table:
        points = self._points()
        names = [place.label for place in self]
        return Table({"name": names, "lat": points[:, 0], "lon": points[:, 1]}, point_shapes(points))

    def _page(self) -> Page:
        names = [place.label for place in self]
        return dots_page(self.title, names, self._points(), self.notes, self._network)

    def __repr__(self) -> str:
        return f"<Places: {len(self):,} {self.title}>"


def find_places(prepared: Prepared, tags: Mapping[str, Any]) -> Places:
    """Return the places that have all these tags."""
    network = prepared.network
    if (table := network.places) is None:
        raise MapFileError(
            f"The map {network.info.source} holds no places, since it was made from a graph or by an earlier "
            "release. Prepare it again from its OSM file, or give the places as a table."
        )
    network.require_unchanged()
    keys, kinds, first = table.kinds()
    if not tags:
        raise InputError(f'Say which places, as in amenity="pharmacy". The keys are {", ".join(keys)}.')
    wanted = {key: _values(key, given, keys) for key, given in tags.items()}
    title = ", ".join(
        key if values is None else f"{key}={' or '.join(values)}" for key, values in wanted.items()
    )
    names_wanted = wanted.pop("name", None)
    is_chosen = [all(_fits(kind.get(key), values) for key, values in wanted.items()) for kind in kinds]
    chosen = np.flatnonzero(is_chosen)
    counts = np.diff(first)[chosen]
    rows = ranges(first[chosen], counts)
    points, streets = _at_their_addresses(prepared.addresses.tables, table.points(rows))
    places = [
        Place(lat, lon, name or _kind_name(kinds[kind], [*wanted, *keys]), "place", street)
        for (lat, lon), street, name, kind in zip(
            points.tolist(),
            streets,
            map(prepared.addresses.tables.texts.__getitem__, table.names[rows].tolist()),
            chosen.repeat(counts).tolist(),
            strict=True,
        )
        if "name" not in tags or _fits(name, names_wanted)
    ]
    notes = []
    if not places:
        advice = _advice(wanted, kinds)
        notes.append(Note("empty", f"{network.info.source} has no place with {title}.{advice}"))
    return Places(places, title, notes, network)


def _at_their_addresses(tables: Tables, points: Array) -> tuple[Array, list[str]]:
    """Return the places' points and streets. One that is also a house takes the house's, and so its door.

    The table of places rounds its points, so a place and a house are one if they round to the same.
    """
    points_e7 = np.rint(points * E7).astype(np.int64)
    cells = np.unique(cells_of(*points_e7.T))
    first = tables.cells.searchsorted(cells)
    counts = tables.cells.searchsorted(cells, "right") - first
    near = np.unique(tables.cell_streets[ranges(first, counts)])
    by_street = [tables.houses_of(street) for street in near.tolist()]
    if not by_street:
        return points, [""] * len(points)
    houses = np.concatenate(by_street)
    mapped = np.flatnonzero(houses["source"] == Source.SPELT_OUT.value)
    houses_e7 = np.column_stack((houses["lat"], houses["lon"]))
    keys, first_with_key = np.unique(site_keys(houses_e7[mapped]), return_index=True)
    found = positions_in(keys, site_keys(points_e7))
    is_house = found >= 0
    rows = mapped[first_with_key[found[is_house]]]
    points_e7[is_house] = houses_e7[rows]
    streets = np.full(len(points), NONE)
    streets[is_house] = near.repeat(list(map(len, by_street)))[rows]
    name = cache(lambda street: "" if street == NONE else tables.texts[tables.feature(street).name])
    return points_e7 / E7, list(map(name, streets.tolist()))


def _values(key: str, given: Any, keys: list[str]) -> list[str] | None:
    """Return the values that are asked for, or None for any."""
    if key not in (*keys, "name"):
        raise InputError(f"Places cannot be found by {key!r:.60}. The keys are {', '.join(keys)} and name.")
    if given is True:
        return None
    values = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not values or not all(isinstance(value, str) and value.strip() for value in values):
        raise InputError(f"{key} must be a value, a list of values, or True for any; not {given!r:.60}.")
    values = [value.strip() for value in values]
    if key in PLACE_VALUES and not {value.casefold() for value in values} <= set(PLACE_VALUES[key]):
        raise InputError(f"Of {key}, a map keeps as places only: {', '.join(PLACE_VALUES[key])}.")
    return values


def _fits(mapped: str | None, values: list[str] | None) -> bool:
    """Tell whether a tag has one of the values, or any if they are None. A tag may list several: "a;b"."""
    if not mapped or values is None:
        return bool(mapped) and mapped != "no"
    parts = {part.strip().casefold() for part in (mapped, *mapped.split(";"))}
    return any(value.casefold() in parts for value in values)


def _kind_name(tags: Mapping[str, str], keys: list[str]) -> str:
    key = next(key for key in keys if key in tags and key not in DETAIL_KEYS)
    return (key if tags[key] == "yes" else tags[key]).replace("_", " ").capitalize()


def _advice(wanted: Mapping[str, list[str] | None], kinds: list[dict[str, str]]) -> str:
    from difflib import get_close_matches

    keys_of: dict[str, set[str]] = {}
    for kind in kinds:
        for key, value in kind.items():
            keys_of.setdefault(value, set()).add(key)
    near = [
        f"{key}={value}"
        for asked_key, values in wanted.items()
        for asked in values or ()
        for value in get_close_matches(asked, keys_of, cutoff=0.8)
        for key in sorted(keys_of[value])
        if (key, value) != (asked_key, asked)
    ]
    return f" Did you mean {' or '.join(near[:MAX_SUGGESTED])}?" if near else ""


def find_addresses(prepared: Prepared) -> Places:
    """Return each house whose number the map spells out. A range or a list of numbers is one house."""
    network = prepared.network
    tables = prepared.addresses.tables
    network.require_unchanged()
    houses = tables.houses.rows(0, len(tables.houses))
    first_house = tables.parts.rows(0, len(tables.parts))["first_house"]
    streets = np.repeat(np.arange(len(first_house) - 1), np.diff(first_house))
    is_mapped = houses["source"] == Source.SPELT_OUT.value
    text = cache(tables.texts.__getitem__)
    street_name = cache(lambda street: text(tables.feature(street).name))
    # Whether the number goes before or after the name is worked out once for each street, with a placeholder.
    label = cache(lambda street: address_label(text(street), "\0"))
    fields = houses[is_mapped][["lat", "lon", "number", "street"]].tolist()
    places = [
        Place(lat / E7, lon / E7, label(written).replace("\0", text(number)), "house", street_name(street))
        for (lat, lon, number, written), street in dict(
            zip(fields, streets[is_mapped].tolist(), strict=True)
        ).items()
    ]
    notes = [] if places else [Note("empty", f"{network.info.source} holds no house numbers.")]
    return Places(places, "addresses", notes, network)

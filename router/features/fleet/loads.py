"""Finding the columns of loads and of capacities, and pairing them by their kind and unit.

A heading gives a kind, such as weight or pallets, and perhaps a unit. Its other words narrow the kind, as in
"chilled pallets". A plain "size" or "capacity" has no kind, and pairs with the one column that is left over.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from router.core.errors import InputError
from router.features.fleet.columns import AmountColumn
from router.tables.cells import count_filled, is_blank, text_of
from router.tables.columns import words_in
from router.tables.sheet import Row, Sheet

# The words for each kind. Of two in one heading, as in "parcel weight", the earlier kind counts.
KINDS = {
    "weight": "weight wt wgt mass payload gewicht nutzlast zuladung poids peso",
    "volume": "volume vol cube volumen ladevolumen",
    "loading metres": "ldm lademeter",
    "pallets": "pallets pallet plt plts paletten palettes paletes stellplatze",
    "cages": "cages cage rollcages",
    "parcels": "parcels parcel packages pkgs pakete colis colli",
    "boxes": "boxes box cartons cases kartons caixas",
    "crates": "crates crate totes kisten",
    "seats": "seats passengers pax",
    "units": "units quantity qty items pieces pcs menge stuck quantidade",
}
KIND_OF_WORD = {word: kind for kind, listed in KINDS.items() for word in listed.split()}


class Unit(NamedTuple):
    name: str
    kind: str
    factor: float  # in kilograms or cubic metres


UNITS = {
    word: Unit(listed.split()[0], kind, factor)
    for listed, kind, factor in (
        ("kg kgs kilo kilos kilograms", "weight", 1),
        ("t tonne tonnes", "weight", 1000),
        ("tons ton", "weight", 1000),
        ("g grams", "weight", 0.001),
        ("lb lbs pounds", "weight", 0.45359237),
        ("m3 cbm", "volume", 1),
        ("l litres liters ltr", "volume", 0.001),
        ("ft3 cuft cbf", "volume", 0.028316846592),
    )
    for word in listed.split()
}
LIMIT_WORDS = {"max", "maximum", "limit"}
CAPACITY_WORDS = {"capacity", "cap", "payload", "kapazitat", "nutzlast", "capacidade"}
SIZE_WORDS = {"size", "load", "demand", "amount"}
FILLERS = {
    "total", "gross", "brutto", "bruto", "order", "shipment", "delivery", "cargo", "van", "vehicle", "truck",
    "no", "nr", "num", "number", "count", "anzahl", "of", "in", "spaces", "places", "positions", "roll",
}  # fmt: skip
# A heading with one of these words is no load, as in "price per kg" and "PO box".
OTHER_WORDS = {"per", "price", "cost", "rate", "value", "id", "ref", "type", "class", "code", "po", "tare"}
LOAD_WORDS = {*KIND_OF_WORD, *UNITS, *CAPACITY_WORDS, *SIZE_WORDS}
# "Parcel no" names one parcel, where "No of parcels" counts them.
_NUMBERS_ONE = re.compile(r"(?i)[^\Ws_][ _-]*(?:#|(?<![a-z])(?:no|nr|number))\.?\s*$")
# Headings are also written as one word, such as "maxweight" or "capacitykg".
_KNOWN = "|".join(sorted(LOAD_WORDS, key=len, reverse=True))
_RUN_TOGETHER = re.compile(rf"(max|total)?({_KNOWN})({_KNOWN})?")


class LoadColumn(AmountColumn):
    """A column of sizes or of capacities.

    Attributes:
        kind: One of KINDS, or "" if neither the heading nor the cells name one.
        unit: That of its numbers, if the heading or the cells name one.
        narrowed_by: The heading's other words.
        is_limit: Whether the heading has a word such as "max".
    """

    def __init__(self, sheet: Sheet, index: int) -> None:
        super().__init__(sheet, index)
        heading = _heading_words(self.name)
        self.is_limit = not (CAPACITY_WORDS | LIMIT_WORDS).isdisjoint(heading)
        self.narrowed_by = set(heading) - LOAD_WORDS - LIMIT_WORDS - FILLERS
        in_cells = set()
        for row in sheet.rows:
            with suppress(InputError):  # `number` reports it
                if amount := self.amount(row):
                    in_cells.add(amount.unit)
        cell_units = sorted({UNITS[word] for word in in_cells if word in UNITS})
        heading_units = [UNITS[word] for word in heading if word in UNITS]
        self._needs_cell_unit = not heading_units and len(cell_units) > 1
        self.unit = next(iter(heading_units or cell_units), None)
        self.kind = _kind_among(heading) or _kind_among(in_cells)

    def number(self, row: Row) -> float | None:
        """Return a row's amount in the column's unit, or None if it is blank."""
        if (amount := self.amount(row)) is None:
            return None
        kind = _kind_among([amount.unit])
        is_count = kind in ("", "units") and not (amount.unit and self.kind in ("weight", "volume"))
        if kind != self.kind and not is_count:
            raise InputError(
                f"The {self.name} {self.text(row)!r:.40} is not in {self.unit_name or self.kind}."
            )
        if self._needs_cell_unit and not amount.unit:
            raise InputError(f"The {self.name} {self.text(row)!r:.40} needs a unit, as the others have.")
        return amount.number * _conversion(UNITS.get(amount.unit), self.unit)

    @property
    def unit_name(self) -> str:
        return self.unit.name if self.unit else ""


def _heading_words(name: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", name)
    plain = re.sub(r"(?i)m\^?3|cubic[ _]met\w+", " cbm ", plain)
    plain = re.sub(r"(?i)ft\^?3|cu(bic)?[ _.]+f(ee)?t", " cuft ", plain)
    found: list[str] = []
    for word in words_in(plain):
        parts = _RUN_TOGETHER.fullmatch(word)
        found += filter(None, parts.groups()) if parts else [word]
    return found


def _kind_among(named: Collection[str]) -> str:
    kinds = {UNITS[word].kind if word in UNITS else KIND_OF_WORD.get(word) for word in named}
    return next((kind for kind in KINDS if kind in kinds), "")


def _conversion(source: Unit | None, target: Unit | None) -> float:
    """Return the factor from one unit to another. A number with no unit is taken to be in the other's."""
    if source is None or target is None:
        return 1
    if {source.name, target.name} == {"tons", "lb"}:
        raise InputError("A ton may have 2,000, 2,205 or 2,240 lb. Give all weights in one unit.")
    return source.factor / target.factor


def load_columns(sheet: Sheet, taken: Collection[int]) -> list[LoadColumn]:
    """Return the columns, other than those taken, whose headings name a load or a capacity."""
    found = []
    for index, name in enumerate(sheet.header):
        heading = set(_heading_words(name))
        if index in taken or not heading & LOAD_WORDS or heading & OTHER_WORDS or _NUMBERS_ONE.search(name):
            continue
        column = LoadColumn(sheet, index)
        # A sure name with bad cells is reported. "Items" or "Parcel notes" may well hold words.
        is_sure = not column.narrowed_by and (column.is_limit or column.kind in ("", "weight", "volume"))
        if is_sure or (column.kind and not _are_mostly_words(sheet.column(index))):
            found.append(column)
    # Beside another load, an "amount" is money.
    return [each for each in found if _heading_words(each.name) != ["amount"]] or found


def _are_mostly_words(column: Sequence[object]) -> bool:
    texts = [text_of(cell).strip() for cell in column if not is_blank(cell)]
    return 2 * sum(text[0].isalpha() for text in texts) > len(texts)


class Load(NamedTuple):
    """One limit: the columns of the orders that add up to it, and that of the vehicles, if they have one."""

    sizes: list[LoadColumn]
    capacity: LoadColumn | None

    @property
    def unit(self) -> Unit | None:
        return (self.capacity.unit if self.capacity else None) or self.sizes[0].unit

    @property
    def name(self) -> str:
        """What it is called in a message, such as "weight" or "chilled pallets"."""
        named = self.capacity if self.capacity and self.capacity.kind else self.sizes[0]
        return " ".join([*sorted(named.narrowed_by), named.kind or "size"])

    def text(self, amount: float) -> str:
        return f"{amount:,.10g} {self.unit.name if self.unit else ''}".rstrip()

    def size_in(self, row: Row) -> float:
        return sum((each.number(row) or 0) * _conversion(each.unit, self.unit) for each in self.sizes)

    def capacity_in(self, row: Row) -> float:
        number = self.capacity.number(row) if self.capacity else None
        return math.inf if number is None else number


def pair_loads(sizes: list[LoadColumn], capacities: list[LoadColumn], orders: Sheet) -> list[Load]:
    """Return a `Load` for each capacity that some order takes up. Refuse a size that has no capacity."""
    sizes = [each for each in sizes if count_filled(orders.column(each.used[0]))]
    if not capacities:
        return [Load([each], None) for each in sizes]
    # Beside a "payload", a vehicle's "weight" is its own.
    limited = {each.kind for each in capacities if each.is_limit}
    capacities = [
        each for each in capacities if each.is_limit or each.narrowed_by or each.kind not in limited
    ]

    loads = []
    spare = []
    for capacity in capacities:
        same_kind = [each for each in sizes if each.kind == capacity.kind]
        alike = [each for each in same_kind if each.narrowed_by == capacity.narrowed_by]
        if capacity.narrowed_by and not alike:
            continue
        # Two columns of one load each hold. Without any, its parts add up, as chilled and dry pallets do.
        loads += [Load([each], capacity) for each in alike]
        if same_kind and not alike:
            loads.append(Load(same_kind, capacity))
        elif not same_kind:
            spare.append(capacity)

    held = {load.capacity.kind for load in loads if load.capacity and not load.capacity.narrowed_by}
    paired = [each for load in loads for each in load.sizes]
    unpaired = [each for each in sizes if each not in paired and each.kind not in held]
    if len(unpaired) == 1:
        partners = [each for each in spare if not (each.kind and unpaired[0].kind)]
        if len(partners) == 1:
            loads.append(Load([unpaired.pop()], partners[0]))
    if unpaired:
        listed = " and ".join(repr(each.name) for each in unpaired)
        limits = " and ".join(repr(each.name) for each in capacities)
        raise InputError(
            f"The orders have {listed}, but the vehicles have no capacity of that kind, only {limits}. Give "
            f"the vehicles a column {unpaired[-1].name!r}, empty for no limit, or remove the orders'."
        )
    return sorted(loads, key=lambda load: ["", *KINDS].index(load.sizes[0].kind))

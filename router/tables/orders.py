"""A table with an order in each row."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.core.times import SECONDS_IN, duration_s
from router.tables import words
from router.tables.columns import words_in
from router.tables.fleet_columns import AMOUNTS, SpanColumns, amount_in, column_of, ids_in, limit_in, units_in
from router.tables.reading import TableLike
from router.tables.stops import read_stops, row_titles
from router.tables.table import Row, Table, text_of

MAX_ORDERS = 3000
IDS = (
    "id orderid order orderno ordernumber ordernr orderref ref reference jobid job jobno auftrag auftragsnr "
    "auftragsnummer commande encomenda pedido " + " ".join(label.replace(" ", "") for label in words.LABELS)
)
SERVICE = (
    "servicemin serviceminutes servicemins service servicetime servicetimemin serviceduration services "
    "serviceseconds stopmin stoptime duration durationmin minutes mins dwell unloading "
    "standzeit dauer serviço"
)
UNITS_S = SECONDS_IN | {"m": 60}  # of a stop's length, m can only be minutes


class Order(NamedTuple):
    id: Hashable
    title: str  # its id, with the customer's name if there is one
    stop: Any
    size: float = 0
    window: Sequence[Any] = (None, None)  # the cells of its earliest and latest time
    service_s: float = 0
    problem: str = ""


class OrderSheet(NamedTuple):
    table: Table
    orders: list[Order]
    units: set[str]  # of the sizes
    used: dict[str, list[int]]  # the columns that were read, by what they were read as


def read_orders(
    source: TableLike,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    encoding: str = "utf-8",
) -> OrderSheet:
    """Read every row. One that makes no sense has a `problem`."""
    is_empty = isinstance(source, list | tuple) and not source
    if is_empty or not (sheet := read_stops(source, address, lat, lon, encoding=encoding)).stops:
        raise InputError("There are no orders. Give a table with a row for each.")
    table = sheet.table
    if len(table.rows) > MAX_ORDERS:
        raise InputError(
            f"A plan takes up to {MAX_ORDERS:,} orders, not {len(table.rows):,}. Split them by area."
        )
    label, size, service = (column_of(table, names) for names in (IDS, f"size {AMOUNTS}", SERVICE))
    ids, span, orders, units = ids_in(table, label), SpanColumns(table), [], set()
    titles = row_titles(table, list(map(str, ids)))
    for index, row in enumerate(table.rows):
        order = Order(ids[index], titles[index], sheet.stops[index], problem=sheet.problems.get(index, ""))
        try:
            amount, unit = amount_in(table, row, size)
            units.add(unit)
            service_s = _service_s(table, row, service)
            order = order._replace(size=amount or 0, window=span.cells_in(row), service_s=service_s)
        except InputError as problem:
            order = order._replace(problem=order.problem or str(problem))
        orders.append(order)
    single = {"id": label, "size": size, "service time": service}
    used = {name: [column] for name, column in single.items() if column is not None} | {"window": span.used}
    return OrderSheet(table, orders, units_in("" if size is None else table.header[size], units), used)


def _service_s(table: Table, row: Row, column: int | None) -> float:
    if column is None or (cell := limit_in(row, column)) is None:
        return 0
    if (seconds := duration_s(cell)) is not None:
        return max(seconds, 0)
    number, unit = amount_in(table, row, column)
    unit = unit or next((word for word in words_in(table.header[column]) if word in UNITS_S), "min")
    if unit not in UNITS_S:
        raise InputError(f"The {table.header[column]} {text_of(cell)!r:.40} is not in minutes.")
    return (number or 0) * UNITS_S[unit]

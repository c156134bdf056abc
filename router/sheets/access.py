"""Access from a sheet of origins to a sheet of destinations. The map itself can stand in for either."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from router.core.errors import InputError
from router.core.files import PathLike
from router.engine.stops import FAR_M, Stops
from router.features.access.measuring import check_minutes
from router.features.access.result import MAX_MAP_ORIGINS, Access, AccessChange
from router.sheets.report import Column, Report, Summary, columns_of, distinct, own_columns, report_of
from router.sheets.writing import check_rows, checked_output, is_map, write_report
from router.tables.columns import UNNAMED, Named
from router.tables.reading import TableLike
from router.tables.stops import StopSheet, read_stops
from router.tables.weights import column_weights

if TYPE_CHECKING:
    from router.router import Router

Tags = Mapping[str, Any]


class _Side(NamedTuple):
    """A sheet, or else the tags of the map's places, or else its addresses."""

    sheet: StopSheet | None
    tags: Tags | None

    @classmethod
    def read(cls, given: TableLike | Tags | None, named: Named, encoding: str) -> "_Side":
        if given is None or isinstance(given, Mapping):
            return cls(None, given)
        return cls(read_stops(given, *named, encoding=encoding), None)

    def stops(self, city: "Router") -> Any:
        if self.sheet:
            return self.sheet.stops_or_errors()
        return city.addresses() if self.tags is None else city.places(**self.tags)

    def names(self) -> list[str] | None:
        return self.sheet.titles if self.sheet else None

    def problems(self, stops: Stops) -> list[str]:
        found = sorted(stops.problems.items())
        return [self.sheet.table.in_row(row, str(why)) if self.sheet else str(why) for row, why in found]

    def notes(self, stops: Stops) -> list[str]:
        if self.sheet is None:
            return []
        may_have_one = (stops.records["snap_m"] > FAR_M) | [place is not None for place in stops.places]
        found = ((row, stops[row]) for row in np.flatnonzero(may_have_one).tolist())
        return [self.sheet.table.in_row(row, stop.note) for row, stop in found if stop and stop.note]


def access(
    city: "Router | Callable[[], Router]",
    origins: TableLike | Tags | None,
    destinations: TableLike | Tags | None,
    output: PathLike,
    *,
    minutes: float = 10,
    weights: str | None = None,
    toward: bool = False,
    before: "Callable[[], Router] | None" = None,
    origin_columns: Named = UNNAMED,
    destination_columns: Named = UNNAMED,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> tuple[Access | AccessChange, Summary]:
    """Write each origin's row with its nearest destination, the time, and how many lie within the limit.

    Args:
        city, output, encoding, threads: As for `batch`.
        origins, destinations: A table of stops, the tags of the map's places, or None for its addresses.
        minutes, toward: As for `Router.access`.
        weights: The column of the destinations to add up.
        before: Opens another map, to write the change from that one.
        origin_columns, destination_columns: Columns that lack the usual names.
    """
    target = checked_output(output, origins, destinations, of_points=True)
    minutes = check_minutes(minutes)
    homes = _Side.read(origins, origin_columns, encoding)
    sites = _Side.read(destinations, destination_columns, encoding)
    amounts = None
    if weights is not None:
        if sites.sheet is None:
            raise InputError("Weights are a column of the destinations, so those must be a table.")
        amounts, unread = column_weights(sites.sheet.table, weights)
        sites.sheet.problems.update(unread | sites.sheet.problems)
    opened = city() if callable(city) else city
    starts = homes.stops(opened)
    ends = sites.stops(opened)
    check_rows(target, len(starts), "origins", MAX_MAP_ORIGINS)
    after = opened.access(starts, ends, minutes, amounts, toward=toward, threads=threads)
    result: Access | AccessChange = after
    if before:
        result = after - before().access(starts, ends, minutes, amounts, toward=toward, threads=threads)
    names = (homes.names(), sites.names())
    scenario = opened.info()["scenario"]
    if is_map(target):
        result.save(target, names=names)
    else:
        write_report(_report(result, after.origins, homes.sheet, names), target, scenario)
    sheets = [side.sheet for side in (homes, sites) if side.sheet]
    return result, Summary(
        output=target,
        trips=len(starts),
        failed=int((~np.isfinite(after.duration_s)).sum()),
        problems=sites.problems(after.destinations) + homes.problems(after.origins),
        notes=sites.notes(after.destinations) + homes.notes(after.origins),
        scenario=scenario,
        input_notes=[note for sheet in sheets for note in sheet.table.notes],
    )


def _report(result: Access | AccessChange, origins: Stops, sheet: StopSheet | None, names: Any) -> Report:
    """A position among the destinations means nothing in a spreadsheet, so the nearest goes by its name."""
    rows = result.rows(names).without("nearest", "scenario")
    within = enumerate(rows.columns["within"].tolist())
    rows.columns["within"] = [None if row in origins.problems else amount for row, amount in within]
    if sheet is None:
        return report_of(rows, of_points=True)
    rows = rows.without("name", "lat", "lon")
    own = own_columns(sheet.table)
    added = distinct([*columns_of(rows), Column("found"), Column("note")], own)
    cells = (
        [*row.cells, *measures, stop and stop.label, (stop and stop.note) or None]
        for row, measures, stop in zip(sheet.table.rows, rows.cells(), origins, strict=True)
    )
    return Report([*own, *added], cells, len(origins), sheet.table, rows.shapes(), of_points=True)

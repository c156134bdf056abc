"""The loads of a sheet with a trip, or a flow of trips, in each row."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from router.core.errors import InputError
from router.core.files import PathLike
from router.features.loads.counting import weighed_trips
from router.features.loads.result import LoadChange, Loads
from router.sheets.report import Summary, report_of
from router.sheets.writing import check_rows, checked_output, is_map, write_report
from router.tables.columns import UNNAMED, Named
from router.tables.reading import TableLike
from router.tables.trips import read_trips

if TYPE_CHECKING:
    from router.router import Router


def loads(
    city: "Router | Callable[[], Router]",
    trips: TableLike,
    output: PathLike,
    *,
    weights: str | float | None = None,
    before: "Callable[[], Router] | None" = None,
    from_columns: Named = UNNAMED,
    to_columns: Named = UNNAMED,
    side: str = "any",
    encoding: str = "utf-8",
    threads: int | None = None,
) -> tuple[Loads | LoadChange, Summary]:
    """Write a row for each direction of a street that the trips use, or a map of them.

    Args:
        city, trips, output, side, encoding, threads: As for `batch`.
        weights: As for `Router.loads`: the column that says how much each row counts, or one number for all.
        before: Opens another map, to write the change from that one.
        from_columns, to_columns: Columns that lack the usual names.
    """
    target = checked_output(output, trips)
    sheet = read_trips(trips, from_columns, to_columns, encoding)
    pairs, amounts, notes = weighed_trips(sheet.table, sheet.trips_or_errors(), weights)
    opened = city() if callable(city) else city
    after = opened.loads(pairs, amounts, side=side, threads=threads)
    problems = [sheet.table.in_row(row, str(why)) for row, why in sorted(after.problems.items())]
    if len(problems) == len(pairs) and not before:
        raise InputError(f"No trip could be routed. {problems[0]}")
    result = after - before().loads(pairs, amounts, side=side, threads=threads) if before else after
    result.notes.extend(notes)
    scenario = opened.info()["scenario"]
    if is_map(target):
        result.save(target)
    else:
        check_rows(target, len(result.load))
        write_report(report_of(result.rows().without("scenario"), sheet.table), target, scenario)
    read = notes + sheet.table.notes
    return result, Summary(
        target, len(pairs), len(problems), problems, [], scenario=scenario, input_notes=read
    )

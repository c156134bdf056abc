"""The command that orders stops."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from router.cli.options import (
    AddressColumn,
    Encoding,
    Json,
    LatColumn,
    LonColumn,
    MapOptions,
    Side,
    StreetSide,
    Tiles,
    output_option,
    with_map_options,
)
from router.cli.output import say, say_json, say_saved, say_stop, totals
from router.core.errors import InputError, RouterError
from router.core.progress import announce

if TYPE_CHECKING:
    from router.features.tours.result import Tour

OUTPUTS = (".html", ".geojson", ".gpx", ".gpkg", ".parquet", ".geoparquet")


class End(StrEnum):
    FIRST = "first"
    LAST = "last"
    ANY = "any"


class Given(NamedTuple):
    """The stops, and if they come from a file, each one's name and row. A bad row is its error."""

    stops: list[Any]
    names: list[str] | None
    row_numbers: list[int]
    titles: list[str] | None = None  # the names as people read them


@with_map_options
def tour(
    streets: MapOptions,
    stops: Annotated[
        list[str],
        Argument(metavar="STOPS...", help='A spreadsheet or GIS file, or several addresses or "lat, lon".'),
    ],
    end: Annotated[
        End, Option(case_sensitive=False, help="End back at the first stop, at the last one, or at any.")
    ] = End.FIRST,
    side: Side = StreetSide.ANY,
    address: AddressColumn = None,
    lat: LatColumn = None,
    lon: LonColumn = None,
    encoding: Encoding = "utf-8",
    output: Annotated[Path | None, output_option(".html, .geojson, .gpx, .gpkg or .parquet")] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Visit stops in the best order, starting from the first."""
    if output and output.suffix.lower() not in OUTPUTS:
        from router.output.saving import unknown_ending

        raise unknown_ending(output, OUTPUTS)
    if len(stops) == 1:
        given = _read(Path(stops[0]), address, lat, lon, encoding)
    elif address or lat or lon:
        raise InputError(
            "--address, --lat and --lon name a file's columns. Give one file, or leave them out."
        )
    else:
        given = Given(stops, None, [])
    city = streets.open(*(stop for stop in given.stops if not isinstance(stop, InputError)))
    try:
        found = city.tour(given.stops, round_trip=end is End.FIRST, keep_last=end is End.LAST, side=side)
    except RouterError as error:
        if given.row_numbers and (problems := error.problems):
            lines = [f"{stops[0]}, row {given.row_numbers[at]}: {why}" for at, why in problems.items()]
            raise error.restated("\n".join(lines)) from None
        raise
    if output:
        found.save(output, tiles=tiles, names=given.titles)
    if as_json:
        from_file = {"names": given.names, "row_numbers": given.row_numbers} if given.names else {}
        say_json(found.as_dict() | from_file)
    else:
        _say_tour(found, given.titles)
    if output:
        say_saved(output)


def _read(path: Path, address: str | None, lat: str | None, lon: str | None, encoding: str) -> Given:
    from router.tables.stops import read_stops

    if not os.path.exists(path):  # unlike Path.exists, it takes a long address calmly
        raise InputError(f"There is no file {path}. Give a file of stops, or at least two stops.")
    sheet = read_stops(path, address, lat, lon, encoding=encoding)
    for note in sheet.table.notes:
        announce(note)
    return Given(sheet.stops_or_errors(), sheet.names, sheet.row_numbers, sheet.titles)


def _say_tour(found: "Tour", names: list[str] | None) -> None:
    for index, stop in enumerate(found.named_stops(names)):
        say_stop(f"{index % len(found.order) + 1:>4}  ", stop, found.legs[index - 1] if index else None)
    say(
        f"{len(found.order)} stops: {totals(found)} by {found.profile}"
        f"{found._hills_suffix}{found._traffic_suffix}",
        *found.notes,
    )

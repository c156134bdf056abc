"""The command that orders stops."""

import os
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from router.cli.options import Json, MapOptions, with_map_options
from router.cli.output import say, say_json, say_saved
from router.cli.trips import FAR_FROM_ROAD_M
from router.core.errors import InputError, RouterError
from router.core.units import format_distance, format_duration

if TYPE_CHECKING:
    from router.results.route import Route
    from router.results.tour import Tour

OUTPUTS = (".html", ".geojson", ".gpx")


class End(StrEnum):
    FIRST = "first"
    LAST = "last"
    ANY = "any"


class Given(NamedTuple):
    """The stops, and if they come from a file, each one's name and row."""

    stops: list[Any]
    names: list[str]
    row_numbers: list[int]


def _column(holding: str) -> Any:
    return Option(metavar="COLUMN", help=f"The file's column of {holding}, if its name is unusual.")


@with_map_options
def tour(
    streets: MapOptions,
    stops: Annotated[
        list[str],
        Argument(metavar="STOPS...", help='A CSV or xlsx file, or several addresses or "lat, lon".'),
    ],
    end: Annotated[
        End, Option(case_sensitive=False, help="End back at the first stop, at the last one, or at any.")
    ] = End.FIRST,
    address: Annotated[str | None, _column("addresses")] = None,
    lat: Annotated[str | None, _column("latitudes")] = None,
    lon: Annotated[str | None, _column("longitudes")] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="The CSV file's encoding.")] = "utf-8",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Save as .html, .geojson or .gpx.")
    ] = None,
    tiles: Annotated[
        str | None, Option(metavar="NAME", help="Online tiles for the map, such as OpenStreetMap.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Visit stops in the best order, starting from the first."""
    if output and output.suffix.lower() not in OUTPUTS:
        raise InputError(f"Cannot save a tour as {output}: its name must end in {', '.join(OUTPUTS)}.")
    if len(stops) == 1:
        given = _read(Path(stops[0]), output, address, lat, lon, encoding)
    elif address or lat or lon:
        raise InputError(
            "--address, --lat and --lon name a file's columns. Give one file, or leave them out."
        )
    else:
        given = Given(stops, [], [])
    city = streets.open(*given.stops)
    try:
        found = city.tour(given.stops, round_trip=end is End.FIRST, keep_last=end is End.LAST)
    except RouterError as error:
        if given.row_numbers and (position := getattr(error, "position", None)) is not None:
            error.args = (f"{stops[0]}, row {given.row_numbers[position]}: {error}",)
        raise
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        from_file = {"names": given.names, "row_numbers": given.row_numbers} if given.names else {}
        say_json(found.as_dict() | from_file)
    else:
        _say_tour(found, given.names)
    if output:
        say_saved(output)


def _read(
    path: Path, output: Path | None, address: str | None, lat: str | None, lon: str | None, encoding: str
) -> Given:
    from router.sheets.stops import read_stops

    if not os.path.exists(path):  # unlike Path.exists, it takes a long address calmly
        raise InputError(f"There is no file {path}. Give a file of stops, or at least two stops.")
    if output and output.exists() and output.samefile(path):
        raise InputError(f"The output would replace the input, {path}. Choose another name.")
    sheet = read_stops(path, address, lat, lon, encoding=encoding)
    if sheet.problems:
        position, problem = min(sheet.problems.items())
        raise InputError(f"{path}, row {sheet.row_numbers[position]}: {problem}")
    return Given(sheet.stops, sheet.names, sheet.row_numbers)


def _say_tour(found: "Tour", names: list[str]) -> None:
    for index, stop in enumerate(found.stops):
        visit = index % len(found.order)
        name = names[found.order[visit]] if names else stop.label
        label = stop.label if stop.label.startswith(name) else f"{name}: {stop.label}"
        far = f"{format_distance(stop.snap_m)} from the road" if stop.snap_m >= FAR_FROM_ROAD_M else ""
        remarks = stop.note, far, _totals(found.legs[index - 1]) if index else ""
        say(f"{visit + 1:>4}  {label}" + "".join(f" ({remark})" for remark in remarks if remark))
    say(f"{len(found.order)} stops: {_totals(found)} by {found.profile}", *found.notes)


def _totals(found: "Route") -> str:
    return f"{format_distance(found.distance_m)}, {format_duration(found.duration_s)}"


COMMANDS: list[Callable[..., None]] = [tour]

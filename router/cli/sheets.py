"""The commands that add columns to a spreadsheet: batch, matrix and geocode."""

import dataclasses
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from router.cli import options
from router.cli.options import (
    FORMATS,
    TRAVELLED_FORMATS,
    AddressColumn,
    Encoding,
    Json,
    LatColumn,
    LonColumn,
    MapOptions,
    Side,
    Threads,
    output_option,
    with_map_options,
)
from router.cli.output import say, say_json, say_saved, say_some
from router.core.errors import InputError, require

if TYPE_CHECKING:
    from router.sheets import Summary

MAX_LISTED_ROWS = 5


@with_map_options
def batch(
    streets: MapOptions,
    trips: Annotated[Path, Argument(metavar="TRIPS", help="A spreadsheet with a trip in each row.")],
    output: Annotated[Path, output_option(TRAVELLED_FORMATS)],
    from_address: options.FromColumn = None,
    from_lat: options.FromLatColumn = None,
    from_lon: options.FromLonColumn = None,
    to_address: options.ToColumn = None,
    to_lat: options.ToLatColumn = None,
    to_lon: options.ToLonColumn = None,
    side: Side = "any",
    edges: Annotated[bool, Option("--edges", help="Write a row for each edge of each trip.")] = False,
    tags: options.Tags = "",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Route each row of a spreadsheet, and add its distance and time."""
    from router import sheets

    summary = sheets.batch(
        streets.at_any_time().open,
        trips,
        output,
        from_address=from_address,
        from_lat=from_lat,
        from_lon=from_lon,
        to_address=to_address,
        to_lat=to_lat,
        to_lon=to_lon,
        depart=streets.depart,
        arrive=streets.arrive,
        side=side,
        edge_tags=options.read_keys(tags) if edges or tags else None,
        encoding=encoding,
        threads=threads,
    )
    say_summary(summary, "Trips", as_json)


@with_map_options
def matrix(
    streets: MapOptions,
    stops: Annotated[
        Path, Argument(metavar="STOPS", help="A spreadsheet or GIS file with a stop in each row.")
    ],
    # Text, since a Path would drop the slash that asks for a folder.
    output: Annotated[str, output_option(f"{FORMATS}, or in blocks to a FOLDER/")],
    destinations: Annotated[
        Path | None, Argument(metavar="[DESTINATIONS]", help="Another such file; by default, STOPS.")
    ] = None,
    address: AddressColumn = None,
    lat: LatColumn = None,
    lon: LonColumn = None,
    blocks: Annotated[bool, Option("--blocks", help="Write a folder of Parquet files, of any size.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Work out the blocks on Dask.")] = None,
    side: Side = "any",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Find the distance and time from every stop of a spreadsheet to every other."""
    from router import sheets

    if scheduler:
        # Dask logs a lost connection with tracebacks, which say no more than the error that follows.
        require("distributed", "dask")  # first, since importing it sets these levels
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
    summary = sheets.matrix(
        streets.open,
        stops,
        output,
        destinations=destinations,
        address=address,
        lat=lat,
        lon=lon,
        side=side,
        encoding=encoding,
        threads=threads,
        blocks=blocks,
        client=scheduler,
    )
    say_summary(summary, "Pairs", as_json, lists_all=True)


def say_summary(
    summary: "Summary",
    noun: str,
    as_json: bool,
    done: str = "routed",
    lists_all: bool = False,
    figures: dict[str, Any] | None = None,
) -> None:
    """Print how a job went.

    Args:
        noun, done: What was counted, and the word for those that succeeded.
        lists_all: List every bad row, since the output does not make them easy to find.
        figures: More to put in the JSON.
    """
    if as_json:
        say_json((figures or {}) | vars(summary) | {"output": str(summary.output)})
    else:
        if summary.failed is None:
            say(f"{noun}: {summary.trips:,}. Blocks: {summary.blocks:,} ({summary.blocks_kept:,} kept).")
        else:
            say(f"{noun}: {summary.trips - summary.failed:,} {done}, {summary.failed:,} failed.")
        if summary.scenario:
            say(f"Scenario: {'; '.join(summary.scenario)}")
        say(*summary.input_notes)
        for title, remarks, shown in (
            ("a problem", summary.problems, len(summary.problems) if lists_all else MAX_LISTED_ROWS),
            ("a note on a stop", summary.notes, MAX_LISTED_ROWS),
        ):
            if remarks:
                say(f"Rows with {title}: {len(remarks):,}")
                say_some([f"  {each}" for each in remarks], shown, "  and {} more, in the output")
    say_saved(summary.output)


@with_map_options
def geocode(
    streets: MapOptions,
    text: Annotated[
        str, Argument(metavar="TEXT|FILE", help='An address, "lat, lon", or a file with one in each row.')
    ],
    output: Annotated[Path | None, output_option(".csv, .xlsx, .parquet, .geojson or .gpkg")] = None,
    address: AddressColumn = None,
    lat: LatColumn = None,
    lon: LonColumn = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Find an address, the address nearest to a point, or every address of a spreadsheet."""
    from router.tables.reading import is_table

    if output:
        from router import sheets

        if not is_table(text) and not os.path.exists(text):
            raise InputError(f"There is no file {text}. Leave out -o to find a single address.")
        summary = sheets.geocode(
            streets.open, text, output, address=address, lat=lat, lon=lon, encoding=encoding
        )
        say_summary(summary, "Addresses", as_json, "found")
    elif is_table(text) or address or lat or lon:
        raise InputError("Say where to write the rows of a file, as in: router geocode in.csv -o found.csv")
    else:
        _say_place(streets, text, as_json)


def _say_place(streets: MapOptions, text: str, as_json: bool) -> None:
    from router.geocode.locating import locate

    city = streets.open()
    lat, lon, place = locate(text, city.geocode)
    place = place or city.reverse((lat, lon))
    if as_json:
        say_json(dataclasses.asdict(place))
    else:
        note = f" ({place.note})" if place.note else ""
        say(place.label + note, f"{place.lat:.6f}, {place.lon:.6f} ({place.precision})")

"""The command that counts the trips on each street."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from router.cli import options
from router.cli.changes import Change, maps_of
from router.cli.options import (
    Encoding,
    Json,
    MapOptions,
    Side,
    StreetSide,
    column_option,
    output_option,
    with_map_options,
)
from router.cli.output import say
from router.cli.sheets import FORMATS, Threads, say_summary


@with_map_options
def loads(
    streets: MapOptions,
    trips: Annotated[
        Path, Argument(metavar="TRIPS", help="A spreadsheet with a trip or a flow in each row.")
    ],
    output: Annotated[Path, output_option(FORMATS)],
    change: Change = False,
    weights: Annotated[
        str | None, column_option("--weights", "how much each row counts; or 1 for each")
    ] = None,
    from_address: options.FromColumn = None,
    from_lat: options.FromLatColumn = None,
    from_lon: options.FromLonColumn = None,
    to_address: options.ToColumn = None,
    to_lat: options.ToLatColumn = None,
    to_lon: options.ToLonColumn = None,
    side: Side = StreetSide.ANY,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Count how many of a spreadsheet's trips use each street, by direction."""
    from router.sheets.loads import loads
    from router.tables.columns import Named

    city, before = maps_of(streets, change)
    result, summary = loads(
        city,
        trips,
        output,
        weights=1 if weights == "1" else weights,
        before=before,
        from_columns=Named(from_address, from_lat, from_lon),
        to_columns=Named(to_address, to_lat, to_lon),
        side=side,
        encoding=encoding,
        threads=threads,
    )
    if not as_json:
        say(result.summary)
    say_summary(
        summary,
        "Rows",
        as_json,
        lists_all=True,
        figures={"summary": result.summary, "edges": len(result.load)},
    )

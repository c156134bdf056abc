"""The command that counts the trips on each street."""

from pathlib import Path
from typing import Annotated

from typer import Argument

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
from router.cli.output import say, say_json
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
    from_address: Annotated[str | None, column_option("--from", "start addresses, or several")] = None,
    from_lat: Annotated[str | None, column_option("--from-lat", "start latitudes")] = None,
    from_lon: Annotated[str | None, column_option("--from-lon", "start longitudes")] = None,
    to_address: Annotated[str | None, column_option("--to", "end addresses, or several")] = None,
    to_lat: Annotated[str | None, column_option("--to-lat", "end latitudes")] = None,
    to_lon: Annotated[str | None, column_option("--to-lon", "end longitudes")] = None,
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
    if as_json:
        say_json(
            {"summary": result.summary, "edges": len(result.load)}
            | vars(summary)
            | {"output": str(summary.output)}
        )
    else:
        say(result.summary)
        say_summary(summary, "Rows", False, lists_all=True)

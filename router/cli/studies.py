"""The command that measures what each origin can reach."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

from router.cli import options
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
from router.core.errors import InputError

# Asking a command for what a scenario changes.

if TYPE_CHECKING:
    from router import Router

Opener: TypeAlias = Callable[[], "Router"]
Change = Annotated[
    bool, Option("--change", help="Give the difference that the scenario makes.", rich_help_panel="Scenario")
]


def maps_of(streets: MapOptions, change: bool) -> tuple[Opener, Opener | None]:
    """Return what opens the map with its scenario and, if the change is asked for, the map without."""
    if not change:
        return streets.open, None
    if not (streets.avoid or streets.close or streets.speeds):
        raise InputError(
            "--change compares a scenario with the map as it is. Add --close, --avoid or --speeds."
        )
    unchanged = cache(streets.unchanged)
    plain = replace(streets, avoid=None, close=None, speeds=None)  # at the same time of day
    return lambda: streets.changed(unchanged()), lambda: plain.changed(unchanged())


# The command that measures what each origin can reach.

ADDRESSES = "addresses"
STOPS = f"a spreadsheet, tags such as amenity=pharmacy, or `{ADDRESSES}` for the map's houses"


@with_map_options
def access(
    streets: MapOptions,
    destinations: Annotated[str, Option("--to", metavar="STOPS", help=f"The destinations: {STOPS}.")],
    output: Annotated[Path, output_option(FORMATS)],
    origins: Annotated[str, Option("--from", metavar="STOPS", help="The origins, likewise.")] = ADDRESSES,
    minutes: Annotated[float, Option(metavar="N", help="Count the destinations within this time.")] = 10,
    toward: Annotated[bool, Option("--toward", help="Time the trips to the origins, not from them.")] = False,
    change: Change = False,
    weights: Annotated[str | None, column_option("--weights", "the destinations' sizes, to add up")] = None,
    from_address: Annotated[str | None, column_option("--from-address", "the origins' addresses")] = None,
    from_lat: Annotated[str | None, column_option("--from-lat", "their latitudes")] = None,
    from_lon: Annotated[str | None, column_option("--from-lon", "their longitudes")] = None,
    to_address: Annotated[str | None, column_option("--to-address", "the destinations' addresses")] = None,
    to_lat: Annotated[str | None, column_option("--to-lat", "their latitudes")] = None,
    to_lon: Annotated[str | None, column_option("--to-lon", "their longitudes")] = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Find each origin's nearest destination, and how many lie within some minutes."""
    from router.features.access.result import Access
    from router.sheets.access import access
    from router.tables.columns import Named

    city, before = maps_of(streets, change)
    result, summary = access(
        city,
        _stops(origins),
        _stops(destinations),
        output,
        minutes=minutes,
        weights=weights,
        toward=toward,
        before=before,
        origin_columns=Named(from_address, from_lat, from_lon),
        destination_columns=Named(to_address, to_lat, to_lon),
        encoding=encoding,
        threads=threads,
    )
    after = result if isinstance(result, Access) else result.after
    if not as_json:
        say(result.summary, *(note for note in after.notes if not note.startswith(("Left out", "In this"))))
    median_s = after.median_s if math.isfinite(after.median_s) else None
    figures = {"summary": result.summary, "median_s": median_s, "share_within": after.share_within}
    say_summary(summary, "Origins", as_json, "with a destination", len(summary.problems) <= 50, figures)


def _stops(given: str) -> Path | dict[str, Any] | None:
    """Return a file, or tags such as "shop=bakery,butcher" and "amenity=school,religion=*", or None."""
    from router.tables.reading import is_table

    if given.strip().lower() == ADDRESSES:
        return None
    if is_table(given) or Path(given).is_file():
        return Path(given)
    if "=" not in given.split(",")[0]:
        raise InputError(f"Cannot tell what {given!r:.80} is. Give {STOPS}.")
    tags: dict[str, list[str]] = {}
    key = ""
    for part in given.split(","):
        named, _, value = part.rpartition("=")
        key = named.strip().lower() or key
        tags.setdefault(key, []).append(value.strip())
    return {key: "*" in values or values for key, values in tags.items()}


# The command that counts the trips on each street.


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

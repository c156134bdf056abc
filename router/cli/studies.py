"""The commands streets, isochrone, access and loads. The last two can give a scenario's change."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from router.cli import options
from router.cli.options import (
    FORMATS,
    Encoding,
    Json,
    MapOptions,
    Side,
    Threads,
    Tiles,
    column_option,
    output_option,
    with_map_options,
)
from router.cli.output import say, say_json, say_saved, say_stop, say_table
from router.cli.sheets import say_summary
from router.core.errors import InputError
from router.tables.options import Input

if TYPE_CHECKING:
    from router import Isochrones, Router

Change = Annotated[
    bool, Option("--change", help="Give the difference that the scenario makes.", rich_help_panel="Scenario")
]


MAX_LISTED_PROBLEMS = 50
ADDRESSES = "addresses"
STOPS = f"a spreadsheet, tags such as amenity=pharmacy, or `{ADDRESSES}` for the map's houses"


@with_map_options
def streets(
    streets: MapOptions, output: Annotated[Path, output_option(FORMATS)], tags: options.Tags = ""
) -> None:
    """Save every street, by edge and direction, with its OSM tags."""
    from router.output.writers import check_output

    check_output(output)
    found = streets.open().streets(options.read_keys(tags))
    found.save(output)
    say(f"Saved {len(found):,} directed edges as {output}.", *found.notes)


@with_map_options
def isochrone(
    streets: MapOptions,
    origins: Annotated[
        list[str], Argument(metavar="FROM...", help=f'One or more addresses or "lat, lon"; or {STOPS}.')
    ],
    minutes: Annotated[
        str | None, Option(metavar="LIST", help="Travel times, with commas between; by default 5,10.")
    ] = None,
    metres: Annotated[str | None, Option(metavar="LIST", help="Distances instead, likewise.")] = None,
    toward: Annotated[bool, Option("--toward", help="Take trips to the place, not from it.")] = False,
    address: options.AddressColumn = None,
    lat: options.LatColumn = None,
    lon: options.LonColumn = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    output: Annotated[Path | None, output_option(FORMATS)] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the areas within some travel times or distances of one place or many."""
    from router.features.isochrones.result import read_limits
    from router.output.writers import check_output
    from router.tables.reading import is_table

    limits: dict[str, Any] = {
        "minutes": _numbers(minutes, "--minutes", "5,10"),
        "metres": _numbers(metres, "--metres", "400,800"),
    }
    read_limits(**limits)
    if output:
        check_output(output)
    first = origins[0]
    is_tags = re.fullmatch(r"[\w:]+ ?=.*", first) and not first.upper().startswith("SRID")
    if len(origins) == 1 and (is_table(first) or is_tags or first.strip().lower() == ADDRESSES):
        stops_on = _stops(first, address=address, lat=lat, lon=lon, encoding=encoding)
        city = streets.open()
        stops = stops_on(city)
    elif address or lat or lon:
        raise InputError(
            "--address, --lat and --lon name a file's columns. Give one file, or leave them out."
        )
    else:
        city = streets.open(*origins)
        stops = origins if len(origins) > 1 else first
    found = city.isochrones(stops, **limits, toward=toward, threads=threads)
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        say_json(found.as_dict())
    else:
        _say_isochrones(found)
    if output:
        say_saved(output)


def _numbers(text: str | None, option: str, example: str) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"Cannot read {option} {text!r:.60}. Give numbers, such as {example}.") from None


def _say_isochrones(found: "Isochrones") -> None:
    from router.sheets import in_rows

    lead = "To" if found.toward else "From"
    if found._is_single:
        say_stop(lead, found.origin)
    else:
        say(f"{lead} the nearest of {len(found.origins) - len(found.problems):,} places")
    network = found.origins.network
    traffic = network.traffic_suffix if found[0].metres is None else ""
    rows = [(area.limit, area.size) for area in found.merged]
    say_table([(f"By {found.profile}{traffic}{network.terrain_suffix}", "Area"), *rows])
    say(*(note for note in found.notes if note.kind != "stop"))
    problems = in_rows(found._sites.given, sorted(found.origins.problems.items()))
    say(*(f"  {problem}" for problem in problems[:MAX_LISTED_PROBLEMS]))


@with_map_options
def access(
    streets: MapOptions,
    destinations: Annotated[str, Option("--to", metavar="STOPS", help=f"The destinations: {STOPS}.")],
    output: Annotated[Path, output_option(FORMATS)],
    origins: Annotated[str, Option("--from", metavar="STOPS", help="The origins, likewise.")] = ADDRESSES,
    minutes: Annotated[
        float | None, Option(metavar="N", help="Count the destinations within this time; by default 10.")
    ] = None,
    metres: Annotated[
        float | None, Option(metavar="N", help="Count those within this distance instead.")
    ] = None,
    toward: Annotated[bool, Option("--toward", help="Time the trips to the origins, not from them.")] = False,
    change: Change = False,
    weights: Annotated[str | None, column_option("--weights", "the destinations' sizes, to add up")] = None,
    origin_weights: Annotated[
        str | None, column_option("--origin-weights", "the origins' people, for the share and the median")
    ] = None,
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
    """Find each origin's nearest destination, and how many lie within some minutes or metres."""
    from router.features.access.measuring import read_limit
    from router.output.writers import check_output
    from router.sheets import summary_of_stops

    _check_change(streets, change)
    check_output(output)
    read_limit(minutes, metres)
    starts_on = _stops(origins, address=from_address, lat=from_lat, lon=from_lon, encoding=encoding)
    ends_on = _stops(destinations, address=to_address, lat=to_lat, lon=to_lon, encoding=encoding)
    city, before = _maps(streets, change)
    question = starts_on(city), ends_on(city), minutes, weights
    named: dict[str, Any] = {
        "metres": metres,
        "origin_weights": origin_weights,
        "toward": toward,
        "threads": threads,
    }
    after = city.access(*question, **named)
    result = after - before.access(*question, **named) if before else after
    result.save(output)

    failed = int((after.nearest < 0).sum())
    summary = summary_of_stops(city, output, len(after.origins), failed, after._lists[::-1])
    if not as_json:
        told_below = ("left_out", "scenario")
        say(result.summary, *(note for note in after.notes if note.kind not in told_below))
    medians = {"median_s": after.median_s, "median_m": after.median_m}
    figures = {
        "summary": result.summary,
        **{name: median if math.isfinite(median) else None for name, median in medians.items()},
        "share_within": after.share_within,
    }
    lists_all = len(summary.problems) <= MAX_LISTED_PROBLEMS
    say_summary(summary, "Origins", as_json, "with a destination", lists_all, figures)


def _stops(given: str, **columns: Any) -> Callable[["Router"], Any]:
    """Return a function that gives the stops on a map. A file is read at once, before any map is opened."""
    from router.tables.arguments import given_stops
    from router.tables.reading import is_table

    if given.strip().lower() == ADDRESSES:
        return lambda city: city.addresses()
    if is_table(given) or Path(given).is_file():
        stops = given_stops(Input(Path(given), **columns))
        return lambda _: stops
    tags = _tags(given)
    return lambda city: city.places(**tags)


def _tags(given: str) -> dict[str, Any]:
    """Read tags such as "shop=bakery,butcher" and "amenity=school,religion=*"."""
    if "=" not in given.split(",")[0]:
        raise InputError(f"Cannot tell what {given!r:.80} is. Give {STOPS}.")
    tags: dict[str, list[str]] = {}
    key = ""
    for part in given.split(","):
        named, _, value = part.rpartition("=")
        key = named.strip().lower() or key
        tags.setdefault(key, []).append(value.strip())
    return {key: True if "*" in values else values for key, values in tags.items()}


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
    side: Side = "any",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Count how many of a spreadsheet's trips use each street, by direction."""
    from router.output.writers import check_output
    from router.sheets import Summary, in_rows
    from router.tables.arguments import given_trips

    _check_change(streets, change)
    check_output(output)
    source = Input(
        trips,
        from_address=from_address,
        from_lat=from_lat,
        from_lon=from_lon,
        to_address=to_address,
        to_lat=to_lat,
        to_lon=to_lon,
        encoding=encoding,
    )
    given = given_trips(source)
    amounts = 1 if weights == "1" else weights
    city, before = _maps(streets, change)
    after = city.loads(given, amounts, side=side, threads=threads)
    problems = in_rows(given, sorted(after.problems.items()))
    if len(problems) == after.pair_count and not before:
        raise InputError(f"No trip could be routed. {problems[0]}")
    result = after - before.loads(given, amounts, side=side, threads=threads) if before else after
    result.save(output)

    summary = Summary(
        output=output,
        trips=after.pair_count,
        failed=len(problems),
        problems=problems,
        notes=[],
        scenario=city.info()["scenario"],
        input_notes=[note for note in after.notes if note.kind in ("weights", "input")],
    )
    if not as_json:
        say(result.summary)
    figures = {"summary": result.summary, "edges": len(result.load)}
    say_summary(summary, "Rows", as_json, lists_all=True, figures=figures)


def _check_change(streets: MapOptions, change: bool) -> None:
    if change and not streets.has_scenario:
        raise InputError(
            "--change compares a scenario with the map as it is. Add --close, --avoid, --speeds, "
            "--factors or --penalties."
        )


def _maps(streets: MapOptions, change: bool) -> "tuple[Router, Router | None]":
    """Return the map with its scenario and, if the change is asked for, that without, at one hour."""
    unchanged = streets.unchanged()
    return streets.changed(unchanged), streets.without_scenario().changed(unchanged) if change else None

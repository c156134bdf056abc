"""The commands that give routes: route, compare, alternatives, tour, loop and match."""

import os
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from router.cli.options import (
    FORMATS,
    TRAVELLED_FORMATS,
    AddressColumn,
    Encoding,
    From,
    Json,
    LatColumn,
    LonColumn,
    MapOptions,
    Side,
    Threads,
    Tiles,
    To,
    output_option,
    read_keys,
    with_map_options,
)
from router.cli.output import say, say_json, say_saved, say_some, say_stop, say_table, summary_line
from router.core.errors import InputError, RouterError
from router.core.progress import announce
from router.core.units import format_distance
from router.tables.options import Input

if TYPE_CHECKING:
    from router import Match, Matches, Route

MAX_LISTED = 10  # of a match's stretches, or of the trips that could not be matched
MORE = "And {} more, which --json lists."


@with_map_options
def route(
    streets: MapOptions,
    start: From,
    end: To,
    via: Annotated[
        list[str] | None, Option(metavar="STOP", help="A stop on the way; may be repeated.")
    ] = None,
    side: Side = "any",
    algorithm: Annotated[str, Option(metavar="NAME", help="One of those that `compare` lists.")] = "auto",
    breakdown: Annotated[
        str, Option(metavar="KEYS", help="Give its length by the values of OSM tags, such as surface,lit.")
    ] = "",
    output: Annotated[Path | None, output_option(TRAVELLED_FORMATS)] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the best route between two stops."""
    _check_output(output, is_travelled=True)
    search: Any = algorithm  # the call checks the name
    stops = start, *(via or ()), end
    city = streets.at_any_time().open(*stops)
    found = city.route(*stops, depart=streets.depart, arrive=streets.arrive, side=side, algorithm=search)
    metres_by_key = {key: found.breakdown(key) for key in read_keys(breakdown)}
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        pairs_by_key = {key: list(metres.items()) for key, metres in metres_by_key.items()}
        say_json(found.as_dict() | ({"breakdown": pairs_by_key} if pairs_by_key else {}))
    else:
        say_route(found, steps=True)
        for key, metres in metres_by_key.items():
            say("", f"By {key}:")
            say(
                *(
                    f"  {value or 'not tagged'}: {format_distance(m, found.units)}"
                    for value, m in metres.items()
                )
            )
    if output:
        say_saved(output)


def say_route(found: "Route", steps: bool = False) -> None:
    roles = ["From", *["Via"] * (len(found.stops) - 2), "To"]
    for index, (role, stop) in enumerate(zip(roles, found.stops, strict=True)):
        say_stop(role, stop, found.legs[index - 1] if index and len(roles) > 2 else None)
    say(summary_line(found), *found.notes)
    if steps:
        say("")
        width = len(str(len(found.steps)))
        for number, step in enumerate(found.steps, 1):
            time = f"{step.time + timedelta(seconds=30):%H:%M} " if step.time else ""  # the nearest minute
            say(f"{number:>{width}}. {time}{step._line()}")


@with_map_options
def compare(
    streets: MapOptions,
    start: From,
    end: To,
    output: Annotated[Path | None, output_option(FORMATS)] = None,
    as_json: Json = False,
) -> None:
    """Run every algorithm on one trip, and show what each explored."""
    _check_output(output)
    comparison = streets.open(start, end).compare(start, end)
    if output:
        comparison.save(output)
    if as_json:
        say_json(comparison.as_dict())
    else:
        say_route(comparison.route)
        say("")
        rows = [
            (row.algorithm, f"{row.cost:,}", f"{row.settled:,}", f"{row.time_ms:.3f}")
            for row in comparison.rows
        ]
        say_table([("Algorithm", comparison.cost_heading, "Settled", "Search (ms)"), *rows])
    if output:
        say_saved(output)


@with_map_options
def alternatives(
    streets: MapOptions,
    start: From,
    end: To,
    count: Annotated[int, Option(metavar="N", help="The most routes to give, with the best.")] = 3,
    output: Annotated[Path | None, output_option(TRAVELLED_FORMATS)] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the best route between two stops, and others that really differ."""
    _check_output(output, is_travelled=True)
    found = streets.open(start, end).alternatives(start, end, count)
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        say_json(found.as_dict())
    else:
        for role, stop in zip(("From", "To"), found[0].stops, strict=True):
            say_stop(role, stop)
        for rank, (route, via) in enumerate(zip(found, found.via, strict=True), 1):
            say(f"{rank}. {summary_line(route)}" + (f", via {via}" if via else ""))
            say(*(f"   {note}" for note in route.notes))
        if len(found) == 1 < count:
            say("No other route is both different enough and nearly as good.")
    if output:
        say_saved(output)


@with_map_options
def tour(
    streets: MapOptions,
    stops: Annotated[
        list[str],
        Argument(metavar="STOPS...", help='A spreadsheet or GIS file, or several addresses or "lat, lon".'),
    ],
    end: Annotated[
        Literal["first", "last", "any"],
        Option(case_sensitive=False, help="End back at the first stop, at the last one, or at any."),
    ] = "first",
    side: Side = "any",
    address: AddressColumn = None,
    lat: LatColumn = None,
    lon: LonColumn = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    output: Annotated[Path | None, output_option(TRAVELLED_FORMATS)] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Visit stops in the best order, starting from the first."""
    from router.tables.arguments import given_stops

    _check_output(output, is_travelled=True)
    if len(stops) == 1:
        if not os.path.exists(stops[0]):  # Path.exists would raise for a long address
            raise InputError(f"There is no file {stops[0]}. Give a file of stops, or at least two stops.")
        given = given_stops(Input(Path(stops[0]), address=address, lat=lat, lon=lon, encoding=encoding))
    elif address or lat or lon:
        raise InputError(
            "--address, --lat and --lon name a file's columns. Give one file, or leave them out."
        )
    else:
        given = given_stops(stops)
    for note in given.sheet.notes if given.sheet else ():
        announce(note)
    city = streets.open(*(stop for stop in given.values if not isinstance(stop, InputError)))
    found = city.tour(given, round_trip=end == "first", keep_last=end == "last", side=side, threads=threads)
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        described = found.as_dict()
        if given.sheet:
            described |= {"names": given.names, "row_numbers": [row.number for row in given.sheet.rows]}
        say_json(described)
    else:
        for index, stop in enumerate(found._named_stops()):
            say_stop(f"{index % len(found.order) + 1:>4}  ", stop, found.legs[index - 1] if index else None)
        say(f"{len(found.order)} stops: {summary_line(found)}", *found.notes)
    if output:
        say_saved(output)


@with_map_options
def loop(
    streets: MapOptions,
    start: From,
    km: Annotated[float | None, Option(metavar="N", help="About how long it should be.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="Or about how long it should take.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Each number gives another loop.")] = 0,
    output: Annotated[Path | None, output_option(TRAVELLED_FORMATS)] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find a round walk or ride of some length or time."""
    from router.features.loop import MAX_DISTANCE_M, MAX_DURATION_S

    if (km is None) == (minutes is None):
        raise InputError("Give either --km or --minutes.")
    for name, size, most in (
        ("--km", km, MAX_DISTANCE_M // 1000),
        ("--minutes", minutes, MAX_DURATION_S // 60),
    ):
        if size is not None and not 0 < size <= most:
            raise InputError(f"{name} must be above 0 and at most {most:,}, not {size:g}.")
    _check_output(output, is_travelled=True)
    found = streets.open(start).loop(start, km and 1000 * km, minutes and 60 * minutes, seed)
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        say_json(found.as_dict())
    else:
        say_route(found, steps=True)
    if output:
        say_saved(output)


def _check_output(output: Path | None, is_travelled: bool = False) -> None:
    """Refuse a file that cannot be written, before a map is prepared for nothing."""
    from router.output.writers import ENDINGS, TRAVELLED_ENDINGS, check_output

    if output:
        check_output(output, endings=TRAVELLED_ENDINGS if is_travelled else ENDINGS)


@with_map_options
def match(
    streets: MapOptions,
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="GPX, TCX or FIT, a folder of those, or a table with lat, lon, time and trip.",
        ),
    ],
    accuracy: Annotated[float, Option(metavar="METRES", help="How far a fix typically is off.")] = 10,
    output: Annotated[Path | None, output_option(TRAVELLED_FORMATS)] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the streets that GPS traces followed."""
    from router.features.matching.result import Match
    from router.features.matching.traces import read_traces

    # The files are checked first, since preparing a map may take long.
    _check_output(output, is_travelled=True)
    traces: Any = read_traces(file)  # `matches` takes these in place of the file
    city = streets.open()
    result: Match | Matches
    if len(traces) == 1:
        (trace,) = traces.values()
        result = city.match(trace, accuracy_m=accuracy)
        if not result.routes:
            raise RouterError(" ".join(result.notes))
    else:
        result = city.matches(traces, accuracy_m=accuracy)
        if not result.found:
            raise RouterError(f"No trip could be matched. {next(iter(result.problems.values()))}")
    if output:
        result.save(output, tiles=tiles)
    if as_json:
        say_json(result.as_dict())
    elif isinstance(result, Match):
        _say_match(result)
    else:
        _say_matches(result)
    if output:
        say_saved(output)


def _say_match(found: "Match") -> None:
    say(f"Matched {len(found.points) - len(found.left_out):,} of {len(found.points):,} fixes")
    stretches = [
        f"{route.title}: {format_distance(route.distance_m, route.units)}, confidence {route.confidence:.2f}"
        for route in found.routes
    ]
    say_some(stretches, MAX_LISTED, MORE)
    say(*found.notes)


def _say_matches(matches: "Matches") -> None:
    found = list(matches.found.values())
    distance = format_distance(sum(each.distance_m for each in found), found[0].units)
    say(f"Matched {len(found):,} of {len(matches):,} trips, {distance} in all", *matches.notes)
    say_some([f"Trip {trip}: {why}" for trip, why in matches.problems.items()], MAX_LISTED, MORE)

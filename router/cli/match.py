"""The command that puts GPS traces onto streets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from router.cli.options import TRAVELLED_FORMATS, Json, MapOptions, Tiles, output_option, with_map_options
from router.cli.output import say, say_json, say_saved, say_some
from router.core.errors import RouterError
from router.core.units import format_distance

if TYPE_CHECKING:
    from router.features.matching.result import Match, Matches

MAX_LISTED = 10
MORE = "And {} more, which --json lists."


@with_map_options
def match(
    streets: MapOptions,
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="GPX, TCX, FIT, or a table with lat, lon, and perhaps time and trip."),
    ],
    accuracy: Annotated[float, Option(metavar="METRES", help="How far a fix typically is off.")] = 10,
    output: Annotated[Path | None, output_option(TRAVELLED_FORMATS)] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the streets that GPS traces followed."""
    from router.features.matching.result import Match
    from router.features.matching.traces import read_traces
    from router.output.writers import TRAVELLED_ENDINGS, check_output

    # The files are checked first, since preparing a map may take long.
    if output:
        check_output(output, [file], TRAVELLED_ENDINGS)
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

"""The command that puts GPS traces onto streets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from router.cli.options import Json, MapOptions, Tiles, output_option, with_map_options
from router.cli.output import say, say_json, say_saved, say_some
from router.core.errors import RouterError
from router.core.units import format_distance

if TYPE_CHECKING:
    from router.features.matching.result import Match

MOST_LISTED = 10
MORE = "And {} more, which --json lists."


@with_map_options
def match(
    streets: MapOptions,
    file: Annotated[
        Path, Argument(metavar="FILE", help="GPX, FIT, or a table with lat, lon and perhaps time and trip.")
    ],
    accuracy: Annotated[float, Option(metavar="METRES", help="How far a fix typically is off.")] = 10,
    output: Annotated[Path | None, output_option(".html, .gpx, .geojson, .gpkg, .parquet or .csv")] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the streets that GPS traces followed."""
    from router.features.matching.traces import read_traces

    traces = read_traces(file)  # first, since preparing a map takes longer than finding a fault here
    city = streets.open()
    if len(traces) == 1:
        (trace,) = traces.values()
        one = city.match(trace, accuracy_m=accuracy)
        if not one.routes:
            raise RouterError(" ".join(one.notes))
        if output:
            one.save(output, tiles=tiles)
        if as_json:
            say_json(_as_dict(one))
        else:
            say(f"Matched {len(one.points) - len(one.left_out):,} of {len(one.points):,} fixes")
            stretches = [
                f"{way.title}: {format_distance(way.distance_m, way.units)}, confidence {way.confidence:.2f}"
                for way in one.routes
            ]
            say_some(stretches, MOST_LISTED, MORE)
            say(*one.notes)
    else:
        many = city.matches(traces, accuracy_m=accuracy)
        if not many.found:
            raise RouterError(f"No trip could be matched. {next(iter(many.problems.values()))}")
        if output:
            many.save(output, tiles=tiles)
        if as_json:
            say_json({"trips": [{"trip": str(trip), **_as_dict(each)} for trip, each in many.items()]})
        else:
            found = list(many.found.values())
            distance = format_distance(sum(each.distance_m for each in found), found[0].units)
            say(f"Matched {len(many.found):,} of {len(many):,} trips, {distance} in all", *many.notes)
            say_some([f"Trip {trip}: {why}" for trip, why in many.problems.items()], MOST_LISTED, MORE)
    if output:
        say_saved(output)


def _as_dict(outcome: "Match | RouterError") -> dict[str, Any]:
    return {"problem": str(outcome)} if isinstance(outcome, RouterError) else outcome.as_dict()

"""Commands about what lies within reach, and the different ways to get there."""

from pathlib import Path
from typing import Annotated

from typer import Option

from router.cli.options import From, Json, MapOptions, Tiles, To, output_option, with_map_options
from router.cli.output import say, say_json, say_saved, say_stop, say_table, totals
from router.core.errors import InputError


@with_map_options
def isochrone(
    streets: MapOptions,
    origin: From,
    minutes: Annotated[str, Option(metavar="LIST", help="Travel times, with commas between.")] = "5,10",
    toward: Annotated[bool, Option("--toward", help="Time trips to the place, not from it.")] = False,
    output: Annotated[Path | None, output_option(".html, .geojson, .gpkg or .parquet")] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the areas within some travel times of a place."""
    try:
        limits = [float(word) for word in minutes.split(",")]
    except ValueError:
        raise InputError(f"Cannot read --minutes {minutes!r:.60}. Give numbers, such as 5,10.") from None
    city = streets.open(origin)
    found = city.isochrones(origin, limits, toward=toward)
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        say_json(found.as_dict())
    else:
        say_stop("To" if toward else "From", found.origin)
        network = city.engine.network
        rows = [(f"{area.minutes:g} min", area.size) for area in found]
        say_table([(f"By {found.profile}{network.traffic_assumed}{network.ground}", "Area"), *rows])
        say(*(note for note in found.notes if note != found.origin.note))
    if output:
        say_saved(output)


@with_map_options
def alternatives(
    streets: MapOptions,
    start: From,
    end: To,
    count: Annotated[int, Option(metavar="N", help="The most routes to give, with the best.")] = 3,
    output: Annotated[Path | None, output_option(".html, .geojson, .gpkg or .parquet")] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the best route between two stops, and others that really differ."""
    found = streets.open(start, end).alternatives(start, end, count)
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        say_json(found.as_dict())
    else:
        for role, stop in zip(("From", "To"), found[0].stops, strict=True):
            say_stop(role, stop)
        for rank, (route, via) in enumerate(zip(found, found.via, strict=True), 1):
            say(
                f"{rank}. {totals(route)} by {route.profile}{route.hills}{route.traffic}"
                + f", via {via}" * bool(via)
            )
            say(*(f"   {note}" for note in route.notes))
        if len(found) == 1 < count:
            say("No other route is both different enough and nearly as good.")
    if output:
        say_saved(output)

"""Commands about one trip."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from router.cli.options import (
    From,
    Json,
    MapOptions,
    Side,
    StreetSide,
    Tiles,
    To,
    output_option,
    with_map_options,
)
from router.cli.output import say, say_json, say_saved, say_stop, say_table, totals
from router.core.errors import InputError

if TYPE_CHECKING:
    from router import Route


@with_map_options
def route(
    streets: MapOptions,
    start: From,
    end: To,
    via: Annotated[
        list[str] | None, Option(metavar="STOP", help="A stop on the way; may be repeated.")
    ] = None,
    side: Side = StreetSide.ANY,
    algorithm: Annotated[str, Option(metavar="NAME", help="One of those that `compare` lists.")] = "auto",
    output: Annotated[Path | None, output_option(".html, .geojson, .gpx, .gpkg or .parquet")] = None,
    tiles: Tiles = None,
    as_json: Json = False,
) -> None:
    """Find the best route between two stops."""
    stops = start, *(via or ()), end
    city = streets.at_any_time().open(*stops)
    found = city.route(*stops, depart=streets.depart, arrive=streets.arrive, side=side, algorithm=algorithm)
    if output:
        found.save(output, tiles=tiles)
    if as_json:
        say_json(found.as_dict())
    else:
        say_route(found, steps=True)
    if output:
        say_saved(output)


def say_route(found: "Route", steps: bool = False) -> None:
    roles = ["From", *["Via"] * (len(found.stops) - 2), "To"]
    for index, (role, stop) in enumerate(zip(roles, found.stops, strict=True)):
        say_stop(role, stop, found.legs[index - 1] if index and len(roles) > 2 else None)
    say(f"{totals(found)} by {found.profile}{found._hills_suffix}{found._traffic_suffix}", *found.notes)
    if steps:
        say("")
        width = len(str(len(found.steps)))
        for number, step in enumerate(found.steps, 1):
            onward = f" ({step.distance_label})" if step.distance_label else ""
            time = f"{step.time:%H:%M} " if step.time else ""
            say(f"{number:>{width}}. {time}{step.instruction}{onward}")


@with_map_options
def compare(
    streets: MapOptions,
    start: From,
    end: To,
    output: Annotated[Path | None, output_option("a .html map of the searches")] = None,
    as_json: Json = False,
) -> None:
    """Run every algorithm on one trip, and show what each explored."""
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


# Commands about what lies within reach, and the different ways to get there.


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
        network = city._engine.network
        rows = [(f"{area.minutes:g} min", area.size) for area in found]
        say_table([(f"By {found.profile}{network.traffic_suffix}{network.terrain_suffix}", "Area"), *rows])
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
                f"{rank}. {totals(route)} by {route.profile}{route._hills_suffix}{route._traffic_suffix}"
                + f", via {via}" * bool(via)
            )
            say(*(f"   {note}" for note in route.notes))
        if len(found) == 1 < count:
            say("No other route is both different enough and nearly as good.")
    if output:
        say_saved(output)

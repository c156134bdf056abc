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
    say(f"{totals(found)} by {found.profile}{found.hills}{found.traffic}", *found.notes)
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

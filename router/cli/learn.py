"""The command that fits a map's times to the user's own trips."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from router.cli.options import Json, MapOptions, output_option, with_map_options
from router.cli.output import say, say_json, say_saved
from router.core.files import check_prepared_name


@with_map_options
def learn(
    streets: MapOptions,
    trips: Annotated[
        Path,
        Argument(
            metavar="TRIPS",
            help="A table with from, to, depart and duration_s; or GPS traces with trip, time, lat and lon.",
        ),
    ],
    output: Annotated[Path, output_option("a .router file")],
    as_json: Json = False,
) -> None:
    """Fit a map's times to your own trips."""
    check_prepared_name(output)
    city = streets.open().learn(trips)
    city.prepare(city.info()["landmarks"], selection=city.info()["landmark_selection"], save_as=output)
    learnt = city.info()["learnt"]
    if as_json:
        say_json(learnt)
    else:
        say(f"Learnt from {learnt['trips']:,} trips; {learnt['left_out']:,} could not be used")
        if learnt["held_back"]:
            errors = f"{learnt['error_before']:.1%} before, {learnt['error_after']:.1%} after"
            say(f"Median error on {learnt['held_back']:,} trips held back: {errors}")
    say_saved(output)

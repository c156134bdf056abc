"""The `router` command: text in, text and JSON out."""

import atexit
import gc
import re
import sys

import typer

from router.cli import addresses, maps, reach, sheets, tours, trips
from router.cli.output import printable
from router.core.errors import RouterError

app = typer.Typer(
    help="Legal, exact road routes on OpenStreetMap data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    trips.route,
    trips.compare,
    addresses.geocode,
    maps.prepare,
    maps.info,
    *sheets.COMMANDS,
    *reach.COMMANDS,
    *tours.COMMANDS,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    # Importing numba makes a great many objects and next to no garbage; looking for it takes 0.3 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    given = sys.argv[1:] if arguments is None else arguments
    try:
        # A space keeps "-33.9,-70.7" from being taken for an option.
        app([f" {word}" if re.match(r"-[\d.]+°?[,; ]", word) else word for word in given], prog_name="router")
    except RouterError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)

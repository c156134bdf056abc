"""The `router` command: text in, text and JSON out."""

import atexit
import errno
import gc
import io
import os
import re
import signal
import sys
import threading
from typing import Annotated

import typer

from router.cli import fleet, maps, serve, sheets, studies, trips
from router.cli.options import PlainHelp
from router.core.errors import RouterError
from router.core.text import one_line
from router.core.version import VERSION
from router.tables.options import OptionError

app = typer.Typer(
    cls=PlainHelp,
    help="Legal, exact road routes on OpenStreetMap data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    trips.route,
    trips.compare,
    sheets.geocode,
    maps.prepare,
    maps.info,
    sheets.batch,
    sheets.matrix,
    studies.isochrone,
    studies.streets,
    studies.access,
    studies.loads,
    trips.alternatives,
    trips.tour,
    trips.loop,
    fleet.fleet,
    trips.match,
    maps.learn,
    serve.serve,
    maps.cache,
):
    app.command()(command)
app.command("compile")(maps.compile_kernels)


def _say_version(is_asked: bool) -> None:
    if is_asked:
        print(f"router {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_say_version, is_eager=True)
    ] = False,
) -> None:
    """Declare the options that come before a command."""


def main(arguments: list[str] | None = None) -> None:
    # Importing numba makes many objects and little garbage. Collecting less often saves 0.3 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        # A pipe or a file would get the local code page, which holds one alphabet. A console has UTF-8.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # With line buffering, a closed pipe raises inside the command, where typer handles it quietly.
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    if threading.current_thread() is threading.main_thread():
        # On SIGTERM, unwind as on Ctrl-C, so that unfinished and temporary files are removed.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    given = sys.argv[1:] if arguments is None else arguments
    try:
        # A space keeps "-33.9,-70.7" from being taken for an option.
        app([f" {word}" if re.match(r"-[\d.]+°?[,; ]", word) else word for word in given], prog_name="router")
    except OptionError as error:
        _fail(error.for_command(_flags_of(given[0])))
    except (RouterError, OSError) as error:
        if _is_closed_windows_pipe(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit.
            sys.exit(1)
        _fail(str(error))
    except MemoryError:
        _fail("This needs more memory than there is. Use a smaller map (--within) or fewer stops.")


def _is_closed_windows_pipe(error: Exception) -> bool:
    """Windows reports a closed pipe as an invalid argument, so typer does not know it for one."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return sys.platform == "win32" and is_invalid and not sys.stdout.isatty()


def _flags_of(command: str) -> dict[str, str]:
    """Return the flag of each of a command's options, by the name of its parameter."""
    parameters = typer.main.get_group(app).commands[command].params
    return {str(each.name): each.opts[0] for each in parameters if each.opts[0].startswith("--")}


def _fail(message: str) -> None:
    print(*map(one_line, f"Error: {message}".split("\n")), sep="\n", file=sys.stderr)
    sys.exit(1)

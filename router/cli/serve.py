"""The command that serves a map."""

import dataclasses
import gc
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from router.cli.options import MapOptions, with_map_options
from router.core.errors import InputError

SAMPLE_PROFILES = "car,bike,foot"


def _access_option(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Access", **settings)


@with_map_options
def serve(
    streets: MapOptions,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any that is free.")] = 5000,
    also: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Another profile's .router file; may be repeated.")
    ] = None,
    tiles: Annotated[
        str | None, Option(metavar="NAME", help="Draw the page on a provider's tiles, or on a URL's.")
    ] = None,
    host: Annotated[
        str, _access_option(metavar="ADDRESS", help="0.0.0.0 lets in every machine that can reach this one.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, _access_option(metavar="NAME", help="A name to answer to, such as a proxy's.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, _access_option(metavar="URL", help="A web site whose pages may call the API, or *.")
    ] = None,
    log_requests: Annotated[
        bool, _access_option("--log-requests", help="Log each URL, with its addresses and coordinates.")
    ] = False,
) -> None:
    """Serve a route planner and OSRM's HTTP API. --profile takes several: car,bike,foot."""
    if streets.online:
        raise InputError("A server sends no one's addresses to Nominatim. Leave out --online.")
    from router.server import create_app, running

    with running.listen(host, port) as listener:  # first, since a map may take long to prepare
        profiles = streets.profile or (SAMPLE_PROFILES if streets.sample and not also else "")
        choices = [
            dataclasses.replace(streets, profile=name.strip() or None, refresh=streets.refresh and not index)
            for index, name in enumerate(profiles.split(","))
        ]
        choices += [
            MapOptions(path, avoid=streets.avoid, close=streets.close, speeds=streets.speeds)
            for path in also or ()
        ]
        app = create_app(
            [choice.open() for choice in choices],
            hosts=running.hosts_for(listener, allow_host or ()),
            origins=[origin.rstrip("/") for origin in allow_origin or ()],
            tiles=tiles,
        )
        url = f"http://{running.address_of(listener)}:{listener.getsockname()[1]}"
        reach = "" if running.is_local(listener) else " Other machines can reach it too, with no password."
        gc.freeze()
        # Uvicorn raises the signal again once it has shut down.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            print(f"Serving {url}/ (API: {url}/docs).{reach} Ctrl-C stops it.", file=sys.stderr, flush=True)
            running.run(app, listener, log_requests)

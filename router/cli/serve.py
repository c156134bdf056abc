"""The command that serves a map."""

import dataclasses
import gc
import os
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from router.cli.options import SIZES, MapFile, MapOptions, with_map_options
from router.core.errors import InputError

if TYPE_CHECKING:
    from starlette.applications import Starlette

    from router import Router

SAMPLE_PROFILES = "car,bike,foot"
MAX_WORKERS = 256


def _access_option(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Access", **settings)


@with_map_options
def serve(
    streets: MapOptions,
    file: MapFile = None,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="By default 5000, or the next that is free. 0 takes any."),
    ] = None,
    also: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Another profile's .router file; may be repeated.")
    ] = None,
    tiles: Annotated[
        str | None, Option(metavar="NAME", help="Draw the page on a provider's tiles, or on a URL's.")
    ] = None,
    workers: Annotated[
        int, Option(min=1, max=MAX_WORKERS, metavar="N", help="Processes that answer. They share the map.")
    ] = 1,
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
        bool,
        _access_option(
            "--log-requests", help="Log each request's time, duration and URL, addresses included."
        ),
    ] = False,
) -> None:
    """Serve a route planner and OSRM's HTTP API. --profile takes several: car,bike,foot."""
    if streets.online:
        raise InputError("A server sends no one's addresses to Nominatim. Leave out --online.")
    from router.server import create_app, guards, reloading, running
    from router.storage import store

    if workers > 1:
        running.require_fork()
    hosts = list(map(guards.host_name, allow_host or ()))
    origins = list(map(guards.origin, allow_origin or ()))

    streets = streets.of_file(file)
    map_files = [*(streets.network or ()), *(also or ())]
    watch = reloading.Watch([*map_files, *_other_files(streets)])

    with running.listen(host, port) as listener:  # first, since a map may take long to prepare

        def make_app(streets: MapOptions) -> "Starlette":
            with store.reading_copies_of(map_files):
                cities = _cities(streets, also or [])
            return create_app(cities, hosts=running.hosts_for(listener, hosts), origins=origins, tiles=tiles)

        server = running.Server(make_app(streets), log_requests)
        remake_app = partial(make_app, dataclasses.replace(streets, refresh=False))
        url = f"http://{running.address_of(listener)}:{listener.getsockname()[1]}"
        reach = "" if running.is_local(listener) else " Other machines can reach it too, with no password."
        gc.freeze()
        # Uvicorn raises the signal again once it has shut down.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), reloading.following_changes(server, watch, remake_app):
            print(f"Serving {url}/ (API: {url}/docs).{reach} Ctrl-C stops it.", file=sys.stderr, flush=True)
            if workers > 1:
                running.run_workers(server, listener, workers)
            else:
                running.until_stopped(server, server.serve([listener]))


def _other_files(streets: MapOptions) -> list[Path]:
    """Return the files that the options name, apart from maps. Some options take either a file or a word."""
    tables = (streets.speeds, streets.factors, streets.penalties, streets.addresses)
    given = (*tables, streets.within, streets.elevation, *(streets.close or ()))
    return [Path(each) for each in given if each and os.path.exists(os.path.expanduser(each))]


def _cities(streets: MapOptions, also: list[Path]) -> list["Router"]:
    """Open a router for each profile that was named, and for each further file."""
    profiles = streets.profile or (SAMPLE_PROFILES if streets.sample and not also else "")
    names = list(dict.fromkeys(filter(None, map(str.strip, profiles.split(",")))))
    choices = [
        dataclasses.replace(streets, profile=name or None, refresh=streets.refresh and not index)
        for index, name in enumerate(names or [""])
    ]
    no_sizes: dict[str, Any] = dict.fromkeys(field for field, _ in SIZES.values())
    sized = names.index("lorry") if "lorry" in names else 0  # a lorry's size is not a walker's
    choices = [
        each if index == sized else dataclasses.replace(each, **no_sizes)
        for index, each in enumerate(choices)
    ]
    cities = [choice.unchanged() for choice in (*choices, *(MapOptions([path]) for path in also))]
    closed = streets.close or []
    # A closure applies to the profiles whose maps have that street: a car's has no footpaths. One that no map
    # has is given to them all, so that it raises its error.
    knowing = {text: [city for city in cities if len(cities) > 1 and _knows(city, text)] for text in closed}
    return [
        dataclasses.replace(
            streets,
            close=[text for text in closed if city in (knowing[text] or cities)],
            speeds=None if index else streets.speeds,  # a driver's speeds are not a walker's
            factors=None if index else streets.factors,
            penalties=None if index else streets.penalties,
        ).changed(city)
        for index, city in enumerate(cities)
    ]


def _knows(city: "Router", closure: str) -> bool:
    try:
        MapOptions(close=[closure]).changed(city)
    except InputError:
        return False
    return True

"""Asking a command for what a scenario changes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Option

from router.cli.options import MapOptions
from router.core.errors import InputError

if TYPE_CHECKING:
    from router import Router

Opener: TypeAlias = Callable[[], "Router"]
Change = Annotated[
    bool, Option("--change", help="Give the difference that the scenario makes.", rich_help_panel="Scenario")
]


def maps_of(streets: MapOptions, change: bool) -> tuple[Opener, Opener | None]:
    """Return what opens the map with its scenario and, if the change is asked for, the map without."""
    if not change:
        return streets.open, None
    if not (streets.avoid or streets.close or streets.speeds):
        raise InputError(
            "--change compares a scenario with the map as it is. Add --close, --avoid or --speeds."
        )
    unchanged = cache(streets.unchanged)
    plain = replace(streets, avoid=None, close=None, speeds=None)  # at the same time of day
    return lambda: streets.changed(unchanged()), lambda: plain.changed(unchanged())

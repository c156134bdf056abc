"""The options that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import router
from router.core.errors import InputError

if TYPE_CHECKING:
    from router import Router

From = Annotated[str, Argument(metavar="FROM", help='An address, or "lat, lon".')]
To = Annotated[str, Argument(metavar="TO", help='An address, or "lat, lon".')]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]


def _streets_option(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Streets", **settings)


@dataclass
class MapOptions:
    network: Annotated[
        Path | None, _streets_option(metavar="FILE", help="An OSM file or a prepared .router file.")
    ] = None
    sample: Annotated[bool, _streets_option("--sample", help="The bundled centre of Helsinki.")] = False
    profile: Annotated[
        str | None, _streets_option(metavar="NAME", help="car (the default), bike or foot.")
    ] = None
    metric: Annotated[str | None, _streets_option(metavar="NAME", help="time (the default) or distance.")] = (
        None
    )

    def open(self) -> "Router":
        if (self.network is not None) + self.sample != 1:
            raise InputError("Say which streets to use, with one of --network FILE and --sample.")
        if self.network is None:
            return router.Router.sample(self.profile or "car", self.metric or "time")
        return router.Router.open(self.network, self.profile, self.metric)


def with_map_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of MapOptions as options, and hand them to the command as its first argument."""
    shared = inspect.signature(MapOptions).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(MapOptions(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run

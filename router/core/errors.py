"""The errors that users see. Each names the input at fault and what to do next."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from router.core.place import Place


class RouterError(Exception):
    """The base of every error that this package raises on purpose.

    Attributes:
        problems: If several stops are at fault, the reason for each, by its position. Otherwise empty.
    """

    problems: Mapping[int, str] = MappingProxyType({})

    @property
    def position(self) -> int:
        """The position of the first stop among `problems`, or 0 if there are none."""
        return min(self.problems, default=0)

    def restated(self, message: str, problems: Mapping[int, str] | None = None) -> Self:
        """Return a new error with this one's type and attributes, and another message."""
        error = type(self)(message)
        vars(error).update(vars(self))
        if problems is not None:
            error.problems = problems
        return error


class InputError(RouterError, ValueError):
    """An argument makes no sense, or passes a stated limit."""


class NoRouteError(RouterError):
    """No legal route joins two stops; `leg` says which of a route's legs has none, counting from 0."""

    def __init__(self, message: str, leg: int = 0) -> None:
        super().__init__(message)
        self.leg = leg


class OutsideMapError(RouterError):
    """A stop is too far from every usable street."""


class BehindObstacleError(NoRouteError, OutsideMapError):
    """An obstacle parts a stop from every street. So it cannot be placed, and it has no route."""


class AddressNotFoundError(RouterError):
    """The map has no such address; `suggestions` holds similar ones that it has."""

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.suggestions = list(suggestions)


class AmbiguousAddressError(RouterError):
    """An address fits several places; `candidates` holds them."""

    def __init__(self, message: str, candidates: Sequence[Place] = ()) -> None:
        super().__init__(message)
        self.candidates = list(candidates)


class MapFileError(RouterError):
    """A map file is missing, damaged, or of a kind that cannot be routed on."""


class DownloadError(RouterError):
    """An online service failed or refused."""


class MissingExtraError(RouterError, ImportError):
    """A feature needs a library that is not installed."""


def require(module: str, extra: str) -> Any:
    """Import an optional library, or raise an error that says how to install the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        wanted = f'"street-router[{extra}]"'
        python = sys.executable
        # An environment that uv made has no pip.
        by_pip = f"{python} -m pip install {wanted}"
        by_uv = f"uv pip install {wanted} --python {python}"
        raise MissingExtraError(
            f"This needs {module.partition('.')[0]}, which the extra {extra!r} of street-router brings. "
            f"Run: {by_pip if find_spec('pip') else by_uv}"
        ) from error

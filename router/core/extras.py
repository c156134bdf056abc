"""Libraries that are installed only on request."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from router.core.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        wanted, python = f'"street-router[{extra}]"', sys.executable
        # An environment that uv made has no pip.
        by_pip, by_uv = f"{python} -m pip install {wanted}", f"uv pip install {wanted} --python {python}"
        raise MissingExtraError(
            f"This needs {module.partition('.')[0]}, which the extra {extra!r} of street-router brings. "
            f"Run: {by_pip if find_spec('pip') else by_uv}"
        ) from error

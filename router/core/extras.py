"""Libraries that are installed only on request."""

import sys
from importlib import import_module
from typing import Any

from router.core.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module.partition('.')[0]}, which the extra {extra!r} of street-router brings. "
            f'Run: {sys.executable} -m pip install "street-router[{extra}]"'
        ) from error

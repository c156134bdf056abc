"""Keeping a job from writing over what it reads."""

import os
from collections.abc import Iterable
from contextlib import suppress

from router.core.errors import InputError
from router.core.files import PathLike


def refuse_overwriting(output: PathLike, inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the inputs, under any name or link. Lists of inputs are looked into."""
    for given in inputs:
        if isinstance(given, list | tuple):
            refuse_overwriting(output, given)
        elif isinstance(given, str | os.PathLike) and _is_same_file(output, given):
            raise InputError(f"Writing {output} would overwrite the input {given}. Choose another name.")


def _is_same_file(output: PathLike, given: PathLike) -> bool:
    with suppress(OSError, ValueError):  # text that names no file, such as an address
        # Writers resolve the path first, so "absent/../x" is x to them.
        return os.path.samefile(os.path.realpath(os.path.expanduser(output)), os.path.expanduser(given))
    return False

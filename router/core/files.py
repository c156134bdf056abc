"""The cache folder, and writing files so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import platformdirs

from router.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
PACKAGE = Path(__file__).parents[1]
DRAFT_SUFFIX = ".part"


def cache_folder(chosen: PathLike | None = None) -> Path:
    folder = chosen or os.environ.get("ROUTER_CACHE") or platformdirs.user_cache_dir("street-router")
    return Path(folder).expanduser().absolute()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded."""
    target = Path(path).expanduser().resolve()
    draft = target.parent / f".{target.name[:40]}.{secrets.token_hex(4)}{DRAFT_SUFFIX}"
    try:
        draft.touch(exist_ok=False)
        try:
            if target.is_file():
                shutil.copymode(target, draft)  # a private file stays private
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())  # or a power cut could leave the new name with no content
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def check_prepared_name(path: PathLike) -> None:
    """Refuse, before any long work, a name under which a prepared map cannot be saved."""
    if Path(path).suffix.lower() != ".router":
        raise InputError(f"Cannot save a prepared map as {path}: its name must end in .router.")
    if not Path(path).expanduser().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Choose another place.")

"""The cache folder, and writing files so that a failure leaves the old one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import platformdirs
import xxhash

from router.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
PACKAGE = Path(__file__).parents[1]


def cache_folder(chosen: PathLike | None = None) -> Path:
    folder = chosen or os.environ.get("ROUTER_CACHE") or platformdirs.user_cache_dir("street-router")
    return Path(folder).expanduser().absolute()


def code_digest(*patterns: str) -> str:
    """Return a digest of the package's files that match, for keys that must change with the code."""
    digest = xxhash.xxh3_64()
    for path in sorted(path for pattern in patterns for path in PACKAGE.glob(pattern)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded."""
    target = Path(path).expanduser().resolve()
    draft = target.parent / f".{target.name[:40]}.{secrets.token_hex(4)}.part"
    try:
        draft.touch(exist_ok=False)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error

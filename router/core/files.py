"""The cache folder, and writing files so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import platformdirs
import xxhash

from router.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
PACKAGE = Path(__file__).parents[1]
DRAFT_SUFFIX = ".part"
LOCK_SUFFIX = "-lock"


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
    from filelock import FileLock

    target = Path(path).expanduser().resolve()
    draft = target.parent / f".{target.name[:40]}.{secrets.token_hex(4)}{DRAFT_SUFFIX}"
    lock = draft.with_name(draft.name + LOCK_SUFFIX)
    try:
        draft.touch(exist_ok=False)
        try:
            with FileLock(lock):
                _remove_dead_drafts(target.parent, lock)
                if target.is_file():
                    shutil.copymode(target, draft)  # a private file stays private
                yield draft
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            lock.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


_tidied: set[Path] = set()


def _remove_dead_drafts(folder: Path, own_lock: Path) -> None:
    """Remove what killed writers left, which the system's release of their locks gives away."""
    from filelock import FileLock

    if folder in _tidied:  # once a process: listing a large folder for each file in it would be slow
        return
    _tidied.add(folder)
    for lock in set(folder.glob(f".*{DRAFT_SUFFIX}{LOCK_SUFFIX}")) - {own_lock}:
        with suppress(OSError):  # a lock that is held raises a TimeoutError
            with FileLock(lock, timeout=0):
                lock.with_name(lock.name.removesuffix(LOCK_SUFFIX)).unlink(missing_ok=True)
            lock.unlink(missing_ok=True)

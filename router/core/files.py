"""Files: writing that never loses an old file or an input, and the cache folder with its entries."""

import json
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, TypeAlias

import platformdirs
import xxhash

from router.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
PACKAGE = Path(__file__).parents[1]
DRAFT_SUFFIX = ".part"


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has succeeded."""
    target = Path(path).expanduser().resolve()
    draft = _hidden_beside(target, DRAFT_SUFFIX)
    try:
        draft.touch(exist_ok=False)
        try:
            if target.is_file():
                shutil.copymode(target, draft)  # a private file stays private
            yield draft
            with draft.open("rb+") as written:
                # Otherwise a power cut could leave an empty file under the new name.
                os.fsync(written.fileno())
            _replace(draft, target)
        finally:
            remove_file(draft)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def _hidden_beside(path: Path, suffix: str) -> Path:
    return path.parent / f".{path.name[:40]}.{secrets.token_hex(4)}{suffix}"


# Other systems let a file be renamed, replaced or removed while it is open or mapped. Windows allows renaming
# and removing only if every user of the file has agreed, and replacing never. The next three functions make
# up for that.

_WINDOWS_SHARE_ALL = 7  # FILE_SHARE_READ, FILE_SHARE_WRITE and FILE_SHARE_DELETE


def open_shared(path: Path, mode: Literal["rb", "rb+"]) -> BinaryIO:
    """Open an existing file so that `replacing` and `remove_file` work on it, even while it is mapped."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        access = _winapi.GENERIC_READ | (_winapi.GENERIC_WRITE if mode == "rb+" else 0)
        handle = _winapi.CreateFile(str(path), access, _WINDOWS_SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0)
        return open(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), mode)
    return path.open(mode)


def remove_file(path: Path) -> None:
    """Remove a file if it exists. On Windows, one that is mapped goes when its last user lets go of it."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if sys.platform != "win32":
            raise
        path.chmod(0o600)  # Windows also refuses to remove a read-only file
        os.close(os.open(path, os.O_RDONLY | os.O_TEMPORARY))


def _replace(draft: Path, target: Path) -> None:
    """Put a draft in the target's place. On Windows, a target that is open is first moved aside."""
    try:
        os.replace(draft, target)
    except PermissionError:
        if sys.platform != "win32" or not target.is_file():
            raise
        old = target.rename(_hidden_beside(target, ".old"))
        try:
            draft.rename(target)
        except BaseException:
            old.rename(target)
            raise
        with suppress(OSError):
            remove_file(old)


def check_prepared_name(path: PathLike) -> None:
    """Refuse, before any long work, a name under which a prepared map cannot be saved."""
    if Path(path).suffix.lower() != ".router":
        raise InputError(f"Cannot save a prepared map as {path}: its name must end in .router.")
    if not Path(path).expanduser().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Choose another place.")


def refuse_overwriting(output: PathLike, inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the inputs, under any name or link. Lists of inputs are looked into."""
    for given in inputs:
        if isinstance(given, list | tuple):
            refuse_overwriting(output, given)
        elif isinstance(given, str | os.PathLike) and _is_same_file(output, given):
            raise InputError(f"Writing {output} would overwrite the input {given}. Choose another name.")


def _is_same_file(output: PathLike, given: PathLike) -> bool:
    with suppress(OSError, ValueError):  # text that names no file, such as an address
        # Resolve the output as `replacing` does, to which "absent/../x" means x.
        return os.path.samefile(os.path.realpath(os.path.expanduser(output)), os.path.expanduser(given))
    return False


# The cache

STAMPS = "stamps"  # the subfolder for CacheRecords
# The names of our entries, by subfolder. No other file is touched, since a user may choose a folder that
# holds other things too.
ENTRY_NAMES = {
    "maps": r"[\w-]+-[0-9a-f]{32}\.router",
    "downloads": r"[0-9a-f]{32}",
    "elevation": r"[NS][0-9]{2}[EW][0-9]{3}\.hgt\.gz",
    "geocoder": r"[0-9a-f]{32}\.json",
    "kernels": r"[0-9a-f]{16}",
}


def cache_folder(chosen: PathLike | None = None) -> Path:
    folder = chosen or os.environ.get("ROUTER_CACHE") or platformdirs.user_cache_dir("street-router")
    return Path(folder).expanduser().absolute()


def stamp_of(status: os.stat_result) -> list[int]:
    """Return a file's *stamp*: numbers that change with any write to it.

    A program can set `mtime` back, but not `ctime`.
    """
    return [status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class CacheRecord:
    """A small JSON record in the cache that remembers something about a file, to spare reading it again.

    A record that is missing, damaged or cannot be written is no error: it only costs time.
    """

    def __init__(self, cache: Path, subject: object) -> None:
        self._path = cache / STAMPS / f"{xxhash.xxh3_128_hexdigest(ascii(subject).encode())}.json"

    def read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def write(self, record: dict[str, Any]) -> None:
        with suppress(OSError, InputError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as draft:
                draft.write_text(json.dumps(record), encoding="utf-8")


class CacheEntry(NamedTuple):
    """A file or folder that `router cache` lists, and can clear."""

    kind: str
    path: Path
    size_bytes: int

    def remove(self) -> None:
        try:
            if self.path.is_dir() and not self.path.is_symlink():
                shutil.rmtree(self.path)
            else:
                remove_file(self.path)
        except OSError as error:
            raise InputError(f"Cannot remove {self.path}: {error.strerror}.") from error


def cache_entries(folder: Path, kinds: list[str]) -> Iterator[CacheEntry]:
    """Yield the cache's entries of these kinds, or of all kinds if none is named."""
    if unknown := set(kinds) - ENTRY_NAMES.keys():
        raise InputError(f"The cache has no {min(unknown)!r}. Choose from: {', '.join(ENTRY_NAMES)}.")
    for kind in kinds or ENTRY_NAMES:
        for path in sorted((folder / kind).glob("*")):
            if re.fullmatch(ENTRY_NAMES[kind], path.name):
                files = filter(Path.is_file, (path, *path.rglob("*")))
                yield CacheEntry(kind, path, sum(file.stat().st_size for file in files))


def forget_files(folder: Path) -> None:
    """Remove the cache's records of which files have been read and checked."""
    for path in (folder / STAMPS).glob("*.json"):
        if re.fullmatch("[0-9a-f]{32}", path.stem):
            CacheEntry(STAMPS, path, 0).remove()

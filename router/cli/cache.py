"""The command about the cache."""

from typing import Annotated

from typer import Argument, Option

from router.cli.options import Json
from router.cli.output import say, say_json, say_table
from router.core.files import cache_folder
from router.maps.cache import entries, forget_files


def cache(
    kinds: Annotated[
        list[str] | None,
        Argument(metavar="KIND", help="maps, downloads, elevation, geocoder or kernels; by default all."),
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Remove them. They are made again when needed.")] = False,
    as_json: Json = False,
) -> None:
    """List or clear what is cached."""
    folder = cache_folder()
    found = list(entries(folder, kinds or []))
    for entry in found if clear else ():
        entry.remove()
    if clear and "maps" in (kinds or ["maps"]):
        forget_files(folder)
    if as_json:
        say_json([entry._asdict() | {"path": str(entry.path)} for entry in found])
        return
    if found:
        say_table(
            [(f"{entry.kind}/{entry.path.name}", f"{entry.size_bytes / 1e6:,.1f} MB") for entry in found]
        )
    total_mb = sum(entry.size_bytes for entry in found) / 1e6
    count = "1 entry" if len(found) == 1 else f"{len(found):,} entries"
    say(f"{count}, {total_mb:,.1f} MB, {'removed from' if clear else 'in'} {folder}")

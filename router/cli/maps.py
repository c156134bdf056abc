"""The commands about a map as a whole: prepare, info, cache and learn. Also compile."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import router
from router.cli.options import Json, MapFile, MapOptions, output_option, with_map_options
from router.cli.output import say, say_json, say_saved, say_table
from router.core.errors import InputError, RouterError
from router.core.files import (
    cache_entries,
    cache_folder,
    check_prepared_name,
    forget_files,
    refuse_overwriting,
)
from router.core.progress import progress_after

EXAMPLE_IDS = 3
SPEED_UPS = {"landmarks", "landmark_selection", "hierarchy_arcs"}  # facts that change no route


@with_map_options
def prepare(
    streets: MapOptions,
    file: MapFile = None,
    landmarks: Annotated[
        int | None,
        Option(metavar="N", help="More make ALT faster and the file larger. 16, or 8 on a large map."),
    ] = None,
    selection: Annotated[
        str, Option(metavar="NAME", help="How to choose them: avoid or farthest.")
    ] = "avoid",
    hierarchy: Annotated[
        bool, Option(help="Build the contraction hierarchy, for the fastest queries.")
    ] = True,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default NAME.router, here.")
    ] = None,
) -> None:
    """Precompute a map, and write it as one .router file."""
    from router.search.landmarks import check_landmark_options

    check_landmark_options(1 if landmarks is None else landmarks, selection)  # before the long part
    if output:
        check_prepared_name(output)
    streets = streets.of_file(file)
    with progress_after(0):
        city = streets.open(keep=False)  # the one file that is written is the user's
        output = output or _own_name(streets, city.info())
        checked: Any = selection
        city.prepare(landmarks, hierarchy, selection=checked, save_as=output)
    _say_facts(city.info())
    say_saved(output)


def _own_name(streets: MapOptions, facts: dict[str, Any]) -> Path:
    """Return a file name made from the map's source. Refuse it if a file of that name holds another map."""
    variant = "".join(
        f"-{facts[fact]}" for fact in ("profile", "metric") if facts[fact] not in ("car", "time")
    )
    if facts["scenario"]:
        variant += "-scenario"
    path = Path(Path(f"{facts['source'].partition('.')[0]}{variant}.router").name)
    refuse_overwriting(path, vars(streets).values())
    if path.exists() and not _holds(path, facts):
        raise InputError(
            f"{path} exists, and may hold another map. "
            f"Name the new one with -o FILE, or replace that one with -o {path}."
        )
    return path


def _holds(path: Path, facts: dict[str, Any]) -> bool:
    """Tell whether a file holds this map. A scenario never counts as held: its facts do not identify it."""
    try:
        held = router.Router.open(path).info()
    except RouterError:
        return False
    return not facts["scenario"] and all(held.get(name) == facts[name] for name in facts.keys() - SPEED_UPS)


@with_map_options
def info(streets: MapOptions, file: MapFile = None, as_json: Json = False) -> None:
    """Tell what a map holds, and what was dropped from it."""
    facts = streets.of_file(file).open().info()
    if as_json:
        say_json(facts)
    else:
        _say_facts(facts)


def _say_facts(facts: dict[str, Any]) -> None:
    dropped = facts["restrictions_dropped"]
    side = "left" if facts["keeps_left"] else "right"
    dropped_count = sum(map(len, dropped.values()))
    lines = {
        "Source": facts["source"],
        "Profile": f"{facts['profile']}, by {facts['metric']}; traffic keeps {side}",
        "Area": "lat {0:.4f} to {2:.4f}, lon {1:.4f} to {3:.4f}".format(*facts["bounds"]),
        "Streets": "{streets_km:,} km, {junctions:,} junctions, {edges:,} edges".format(**facts),
        "Turn graph": "{vertices:,} vertices, {arcs:,} arcs".format(**facts),
        "Addresses": f"{facts['addresses']:,}",
        "Landmarks": "{landmarks} ({landmark_selection})".format(**facts),
        "Hierarchy": "not built" if facts["hierarchy_arcs"] is None else f"{facts['hierarchy_arcs']:,} arcs",
        "Timed rules": "{timed_rules:,}, of which {timed_rules_unreadable:,} cannot be read".format(**facts),
    }
    if limits := facts["unreadable_limits"]:
        lines["Size limits"] = f"{sum(limits.values()):,} cannot be read, such as {next(iter(limits))}"
    if facts["unmatched_rules"]:
        lines["Unmet rules"] = ", ".join(facts["unmatched_rules"])
    if facts["elevation"]:
        lines["Elevation"] = facts["elevation"]
    if facts["scenario"]:
        lines["Scenario"] = "; ".join(facts["scenario"])
    # This comes last, since the reasons follow it.
    lines["Restrictions"] = f"{facts['restrictions_applied']:,} applied, {dropped_count:,} dropped"
    say(*(f"{title:<14}{text}" for title, text in lines.items()))
    for reason, ids in dropped.items():
        examples = ", ".join(map(str, ids[:EXAMPLE_IDS])) + (", ..." if len(ids) > EXAMPLE_IDS else "")
        say(f"{len(ids):>18,}: {reason} (relation {examples})")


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
    found = list(cache_entries(folder, kinds or []))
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


def compile_kernels() -> None:
    """Compile all kernels now, on all cores, so that nothing waits for them later."""
    from router.jit.ahead import compile_all

    with progress_after(0):
        compile_all()
    say("All kernels are compiled.")


@with_map_options
def learn(
    streets: MapOptions,
    trips: Annotated[
        Path,
        Argument(
            metavar="TRIPS",
            help="A table with from, to, depart and duration_s; or GPS traces with trip, time, lat and lon.",
        ),
    ],
    output: Annotated[Path, output_option("a .router file")],
    as_json: Json = False,
) -> None:
    """Fit a map's times to your own trips."""
    check_prepared_name(output)
    city = streets.open().learn(trips)
    city.prepare(city.info()["landmarks"], selection=city.info()["landmark_selection"], save_as=output)
    learnt = city.info()["learnt"]
    if as_json:
        say_json(learnt)
    else:
        say(f"Learnt from {learnt['trips']:,} trips; {learnt['left_out']:,} could not be used")
        if learnt["held_back"]:
            errors = f"{learnt['error_before']:.1%} before, {learnt['error_after']:.1%} after"
            say(f"Median error on {learnt['held_back']:,} trips held back: {errors}")
    say_saved(output)

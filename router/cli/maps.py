"""Commands about a map as a whole."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import router
from router.cli.options import Json, MapFile, MapOptions, with_map_options
from router.cli.output import say, say_json, say_saved
from router.core.errors import InputError, RouterError
from router.core.files import check_prepared_name
from router.core.overwriting import refuse_overwriting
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
        city.prepare(landmarks, hierarchy, selection=selection, save_as=output)
    _say_facts(city.info())
    say_saved(output)


def _own_name(streets: MapOptions, facts: dict[str, Any]) -> Path:
    """Return a file name made from the map's source. It is free, or holds this very map."""
    variant = "".join(
        f"-{facts[fact]}" for fact in ("profile", "metric") if facts[fact] not in ("car", "time")
    )
    variant += "-scenario" * bool(facts["scenario"])
    path = Path(Path(f"{facts['source'].partition('.')[0]}{variant}.router").name)
    refuse_overwriting(path, vars(streets).values())
    if path.exists() and not _holds(path, facts):
        raise InputError(
            f"{path} exists, and may hold another map. "
            f"Name the new one with -o FILE, or replace that one with -o {path}."
        )
    return path


def _holds(path: Path, facts: dict[str, Any]) -> bool:
    """Tell whether a file holds this map. Two scenarios can differ though their descriptions agree."""
    try:
        held = router.Router.open(path).info()
    except RouterError:
        return False
    return not facts["scenario"] and all(held.get(name) == facts[name] for name in facts.keys() - SPEED_UPS)


@with_map_options
def info(streets: MapOptions, file: MapFile = None, as_json: Json = False) -> None:
    """Tell what a map holds, and what was dropped from it."""
    (say_json if as_json else _say_facts)(streets.of_file(file).open().info())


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
    if facts["elevation"]:
        lines["Elevation"] = facts["elevation"]
    if facts["scenario"]:
        lines["Scenario"] = "; ".join(facts["scenario"])
    # This comes last, since the reasons follow it.
    lines["Restrictions"] = f"{facts['restrictions_applied']:,} applied, {dropped_count:,} dropped"
    say(*(f"{title:<14}{text}" for title, text in lines.items()))
    for reason, ids in dropped.items():
        examples = ", ".join(map(str, ids[:EXAMPLE_IDS])) + ", ..." * (len(ids) > EXAMPLE_IDS)
        say(f"{len(ids):>18,}: {reason} (relation {examples})")

"""Commands about a map as a whole."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from router.cli.options import Json, MapFile, MapOptions, with_map_options
from router.cli.output import say, say_json, say_saved
from router.core.progress import progress_after

EXAMPLE_IDS = 3


@with_map_options
def prepare(
    streets: MapOptions,
    file: MapFile = None,
    landmarks: Annotated[int, Option(help="More make ALT faster and the file larger.")] = 16,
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

    check_landmark_options(landmarks, selection)  # before the long part
    with progress_after(0):
        city = streets.of_file(file).open().prepare(landmarks, hierarchy, selection=selection)
    facts = city.info()
    variant = "".join(
        f"-{facts[fact]}" for fact in ("profile", "metric") if facts[fact] not in ("car", "time")
    )
    variant += "-scenario" * bool(facts["scenario"])
    output = output or Path(Path(f"{facts['source'].partition('.')[0]}{variant}.router").name)
    city.save(output)
    _say_facts(facts)
    say_saved(output)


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
        "Restrictions": f"{facts['restrictions_applied']:,} applied, {dropped_count:,} dropped",
    }
    if facts["scenario"]:
        lines["Scenario"] = "; ".join(facts["scenario"])
    say(*(f"{title:<14}{text}" for title, text in lines.items()))
    for reason, ids in dropped.items():
        examples = ", ".join(map(str, ids[:EXAMPLE_IDS])) + ", ..." * (len(ids) > EXAMPLE_IDS)
        say(f"{len(ids):>18,}: {reason} (relation {examples})")

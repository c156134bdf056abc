"""Printing results."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from router.core.text import one_line
from router.core.units import format_distance, format_duration
from router.graph.profile import by_profile

if TYPE_CHECKING:
    from router.core.place import Stop
    from router.route.result import Route


def say(*lines: str) -> None:
    for line in lines:
        print(one_line(line))


def say_some(lines: Sequence[str], limit: int, rest: str) -> None:
    """Print the first lines of a list, and then `rest`, with the number of the others in its braces."""
    say(*lines[:limit])
    if len(lines) > limit:
        say(rest.format(f"{len(lines) - limit:,}"))


def say_json(result: Any) -> None:
    print(json.dumps(result))


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows in columns, the first flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        say("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]))


def totals(route: "Route") -> str:
    return f"{format_distance(route.distance_m, route.units)}, {format_duration(route.duration_s)}"


def summary_line(route: "Route") -> str:
    """Return words such as "1.2 km, 4 min by car in light traffic"."""
    return f"{totals(route)} {by_profile(route.profile)}{route._hills_suffix}{route._traffic_suffix}"


def say_stop(lead: str, stop: "Stop", leg: "Route | None" = None) -> None:
    """Print a stop with the leg that ends there. Its note is printed later, with the result's."""
    say(f"{lead:<5}{stop.label}" + (f" ({totals(leg)})" if leg else ""))


def say_saved(path: Path) -> None:
    print(f"Saved {path}", file=sys.stderr)

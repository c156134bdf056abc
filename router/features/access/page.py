"""The pages of access, of its change, and of places: many dots, in a few bands of colour."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.core.units import in_units
from router.features.access.result import (
    MAX_MAP_ORIGINS,
    NOTICEABLE_S,
    Access,
    AccessChange,
    Names,
    labels_of,
    points_of,
    share_text,
)
from router.graph.network import Network
from router.output.lines import pack, pixels
from router.output.result_page import check_room, page_of_stops, stop_points
from router.profiles.countries import units_at

MOST_MARKED = 2000  # more destinations than this would hide the origins
MOST_LISTED = 50
# Blue against orange, which those who confuse red and green can tell apart.
DARK_BLUE = "#1f66b5"
BLUE = "#74b3dd"
GREY = "#b4bac2"
ORANGE = "#f5a142"
RED = "#d9480f"
PURPLE = "#7a1a4e"
BLACK = "#22262b"


def access_map(access: Access, names: Names, tiles: Any, units: str | None) -> folium.Map:
    steps = access.minutes * np.array([0.5, 1, 1.5, 2])
    titles = [
        f"Up to {steps[0]:g} min",
        *(f"{a:g} to {b:g} min" for a, b in pairwise(steps)),
    ]
    titles += [f"Over {steps[-1]:g} min", "No route"]
    bands = np.searchsorted(60 * steps, access.duration_s) + np.isinf(access.duration_s)
    legend = list(zip(titles, (DARK_BLUE, BLUE, ORANGE, RED, PURPLE, BLACK), strict=True))
    title = f"{share_text(access.share_within)} in {access.minutes:g} min"
    return _origins_map(title, access, access, bands, legend, names, tiles, units)


def change_map(change: AccessChange, names: Names, tiles: Any, units: str | None) -> folium.Map:
    seconds = change.duration_s
    step_min = change.after.minutes / 5
    legend = [  # in the order of drawing, so that what changes lies on top
        ("No change", GREY),
        (f"Up to {step_min:g} min quicker", BLUE),
        (f"Over {step_min:g} min quicker", DARK_BLUE),
        (f"Up to {step_min:g} min longer", ORANGE),
        (f"Over {step_min:g} min longer", RED),
        ("No route any more", BLACK),
    ]
    step_s = 60 * step_min
    tests = [
        seconds == np.inf,
        seconds > step_s,
        seconds >= NOTICEABLE_S,
        seconds < -step_s,
        seconds <= -NOTICEABLE_S,
    ]
    bands = np.select(tests, [5, 4, 3, 2, 1], 0)
    return _origins_map("Change in access", change, change.after, bands, legend, names, tiles, units)


def places_map(
    title: str, points: Array, names: list[str], notes: list[str], network: Network, tiles: Any
) -> folium.Map:
    check_room(len(points), MAX_MAP_ORIGINS, "points")
    words = {"title": title, "summary": f"{len(points):,} on the map.", "notes": notes, "travel": ""}
    plain = words | {"places": [{"name": name} for name in names[:MOST_MARKED]]}
    data = words | {"names": names, "legend": [{"colour": DARK_BLUE}]}
    return _dots_map(title, data, plain, points, np.zeros(len(points), int), network, tiles)


def _origins_map(
    title: str,
    result: Access | AccessChange,
    access: Access,
    bands: Array,
    legend: Sequence[tuple[str, str]],
    names: Names,
    tiles: Any,
    units: str | None,
) -> folium.Map:
    """`access` is the result itself, or the later side of a change."""
    check_room(len(access.origins), MAX_MAP_ORIGINS, "points")
    shown = np.flatnonzero(~np.isnan(result.duration_s))
    shown = shown[np.argsort(access.origins.records["edge"][shown], kind="stable")]  # neighbours pack smaller
    labels = {
        "origin": labels_of(access.origins, "Origin", names[0]),
        "destination": labels_of(access.destinations, "Destination", names[1]),
    }
    counts = np.bincount(bands[shown], minlength=len(legend)).tolist()
    rows = [
        {"name": name, "colour": colour, "totals": count and f"{count:,} · {share_text(count / len(shown))}"}
        for (name, colour), count in zip(legend, counts, strict=True)
    ]
    problems = access.problems[:MOST_LISTED]
    words = {
        "title": title,
        "summary": result.summary,
        "notes": result.notes,
        "failures": [
            {"name": labels[role][position], "problem": str(why)} for role, position, why in problems
        ],
    }
    plain = words | {"legend": [row for row in rows if row["totals"]]}

    def whole_seconds(of: Access) -> Any:
        return np.nan_to_num(of.duration_s[shown], posinf=-1).round().astype(np.int64).tolist()

    points = points_of(access.origins)[shown]
    sites = points_of(access.destinations)
    marked = np.flatnonzero(~np.isnan(sites[:, 0]))[: None if len(sites) <= MOST_MARKED else 0]
    used, nearest = np.unique(np.append(access.nearest[shown], marked), return_inverse=True)
    data = words | {
        "legend": rows,
        "way": "From the nearest destination" if access.toward else "To the nearest destination",
        "minutes": access.minutes,
        "names": [labels["origin"][row] for row in shown.tolist()],
        "seconds": whole_seconds(access),
        "before": whole_seconds(result.before) if isinstance(result, AccessChange) else None,
        "within": access.within[shown].round(2).tolist(),
        "nearest": nearest[: len(shown)].tolist(),
        "siteNames": [labels["destination"][site] for site in used.tolist()],
        "sites": _packed(sites[marked], nearest[len(shown) :], points[0, 1]),
    }
    with in_units(units):
        return _dots_map(f"Access: {title}", data, plain, points, bands[shown], access.origins.network, tiles)


def _packed(points: Array, tags: Array, middle_lon: float) -> str:
    return pack(pixels(points, middle_lon), np.ones(len(points), int), tags) if len(points) else ""


def _dots_map(
    title: str,
    data: dict[str, Any],
    plain: dict[str, Any],
    points: Array,
    bands: Array,
    network: Network,
    tiles: Any,
) -> folium.Map:
    around = stop_points(points, network)
    data = data | {"dots": _packed(points, bands, around[0, 1])}
    return page_of_stops(
        title, "dots.js", "showDots", data, around, network, tiles, units_at(*around[0]), plain
    )

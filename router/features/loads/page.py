"""The page of loads, or of their change."""

from typing import Any

import folium
import numpy as np

from router.core.arrays import offsets, ranges
from router.features.loads.result import amount_text
from router.graph.network import Network
from router.graph.streets import KEEPS_LEFT, edge_of
from router.output.lines import pack, pixels
from router.output.result_page import page_of_stops, stop_points
from router.output.rows import Rows
from router.profiles.countries import units_at

MOST_DRAWN = 150_000
MOST_LISTED = 10


def loads_map(rows: Rows, summary: str, notes: list[str], network: Network, tiles: Any) -> folium.Map:
    load = rows.columns["load"]
    names = rows.columns["name"]
    is_change = "before" in rows.columns
    heaviest = np.argsort(-np.abs(load), kind="stable")[:MOST_DRAWN]
    if len(heaviest) < len(load):
        notes = [
            *notes,
            f"The map has the {MOST_DRAWN:,} heaviest of {len(load):,} edges. A table has them all.",
        ]
    drawn = np.sort(heaviest)
    counts = rows.counts[drawn]
    points = rows.points[ranges(offsets(rows.counts)[drawn], counts)]
    around = stop_points(points, network)
    keeps_left = network.streets.edges["flags"][edge_of(rows.columns["edge_id"][drawn])] & KEEPS_LEFT > 0
    distinct_names, name_of = np.unique([names[row] for row in drawn.tolist()], return_inverse=True)

    # A street is listed by its heaviest edge; in a change, once for its rise and once for its fall.
    listed: dict[tuple[str, bool], int] = {}
    for row in heaviest.tolist():
        if names[row] and len(listed) < MOST_LISTED:
            listed.setdefault((names[row], load[row] > 0), row)
    busiest = [
        {
            "name": name,
            "totals": "+" * int(is_change and rises) + amount_text(load[row]),
            "line": int(drawn.searchsorted(row)),
        }
        for (name, rises), row in listed.items()
    ]
    title = "Change in loads" if is_change else "Loads"
    words = {"title": title, "summary": summary, "notes": notes, "busiest": busiest}
    data = words | {
        "lines": pack(pixels(points, around[0, 1]), counts, 2 * name_of + keeps_left) if len(drawn) else "",
        "names": distinct_names.tolist(),
        "loads": [float(f"{amount:.7g}") for amount in load[drawn].tolist()],
        "before": rows.columns["before"][drawn].round(2).tolist() if is_change else None,
    }
    return page_of_stops(
        title, "loads.js", "showLoads", data, around, network, tiles, units_at(*around[0]), words
    )

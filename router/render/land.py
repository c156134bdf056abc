"""The land that a page draws under its streets: which blocks of it, at which level of detail.

A page gets *sheets*, coarsest first. Each holds one level's blocks, and the boxes in which it is complete.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.graph.land import KINDS, LEVEL_ZOOMS, UNITS_PX, Land
from router.graph.network import Network
from router.render.lines import WORLD_PX

VIEW_BYTES = 1_000_000
ZOOMS_PAST = 0.5  # a level still looks sharp this far beyond its own zoom
SHIFTS_PX = (-WORLD_PX, 0, WORLD_PX)  # near the antimeridian, x runs on into the next copy of the world


def land_around(network: Network, extents: Sequence[Array], budget_bytes: int) -> dict[str, Any]:
    """Return the data for a saved page, which may be looked at from any zoom.

    `extents` are ever smaller parts of the map, each as rows of (left, top, right, bottom). Each level, from
    the finest, covers the largest that it can afford, until one covers the first.
    """
    sheets: list[dict[str, Any]] = []
    covered = len(extents)
    for level in range(len(UNITS_PX)):
        for number, boxes in enumerate(extents[:covered]):
            is_last = number == 0 or level == len(UNITS_PX) - 1
            if sheet := _sheet(network, level, boxes, budget_bytes if is_last else budget_bytes * 2 // 3):
                sheets.insert(0, sheet)
                budget_bytes -= len(ascii(sheet))
                covered = number
                break
    return {"kinds": KINDS, "sheets": sheets}


def land_in_view(network: Network, box: Sequence[float], zoom: float) -> dict[str, Any]:
    """Return the data for (left, top, right, bottom) at one zoom."""
    sharp = max(sum(zoom <= own + ZOOMS_PAST for own in LEVEL_ZOOMS) - 1, 0)
    sheets = (_sheet(network, level, np.array([box]), VIEW_BYTES) for level in range(sharp, len(UNITS_PX)))
    sheet = next(filter(None, sheets), None)
    return {"kinds": KINDS, "sheets": [sheet] if sheet else []}


def _sheet(network: Network, level: int, boxes: Array, budget_bytes: int) -> dict[str, Any] | None:
    """Return a level's blocks in the boxes, or None if the map has no land or they are over the budget."""
    if (land := network.land) is None:
        return None
    network.require_unchanged()
    found = {shift: _blocks(land, level, boxes - (shift, 0, shift, 0)) for shift in SHIFTS_PX}
    if sum(land.blocks["size"][blocks].sum() for blocks in found.values()) > budget_bytes:
        return None
    return {
        "unit": UNITS_PX[level],
        "boxes": boxes.round().tolist(),
        "blocks": [[shift, land.text(block)] for shift, blocks in found.items() for block in blocks],
    }


def _blocks(land: Land, level: int, boxes: Array) -> Array:
    in_world = boxes[(boxes[:, 2] >= 0) & (boxes[:, 0] <= WORLD_PX)]
    return np.unique(np.concatenate([np.empty(0, int), *(land.blocks_in(level, box) for box in in_world)]))

"""The outline of a set of grid cells, by marching squares."""

import contourpy
import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array

TOLERANCE_CELLS = 0.25
# Heights on either side of the outline stay in this range, so that it passes at least 0.3 cells from each
# cell's middle. That is more than the tolerance, so simplifying moves no cell in or out.
LEAST_HEIGHT, MOST_HEIGHT = 0.15, 0.35


def outline(cells: Array) -> BaseGeometry:
    """Return a valid area around the true cells, in which x is the column and y the row."""
    inside = np.pad(cells, 1)
    # The outline is the zero contour of the blurred cells, which rounds off their steps.
    blurred = ndimage.uniform_filter(inside.astype(np.float32), 3) - 0.5
    heights = np.where(inside, blurred.clip(min=LEAST_HEIGHT), blurred.clip(max=-LEAST_HEIGHT))
    heights = heights.clip(-MOST_HEIGHT, MOST_HEIGHT)
    # Two cells that touch only at a corner are joined if their square's mean height is above zero. Without
    # that, a thin road that runs diagonally would fall into beads.
    is_even = (inside[:-1, :-1] == inside[1:, 1:]) & (inside[:-1, 1:] == inside[1:, :-1])
    rows, columns = np.nonzero(is_even & (inside[:-1, :-1] != inside[:-1, 1:]))
    saddles = rows[:, None] + (0, 0, 1, 1), columns[:, None] + (0, 1, 0, 1)
    heights[saddles] = np.where(inside[saddles], 0.2, -0.19)
    rings = contourpy.contour_generator(z=heights, line_type="Separate").lines(0)
    if not rings:
        return shapely.Polygon()
    lines = shapely.multilinestrings([shapely.linestrings(np.asarray(ring) - 1) for ring in rings])
    area: BaseGeometry = shapely.build_area(shapely.simplify(lines, TOLERANCE_CELLS))
    return area if area.is_valid else area.buffer(0)

"""The shapes of ways and areas, as far as the file holds their nodes.

The first part gives the lines and middles of ways. The second completes the areas that an extract has
clipped.
"""

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, offsets
from router.core.geometry import E7, METRES_PER_E7, lon_scale
from router.graph.extract import MISSING, Relation, Ways, positions_in


def placed_ways(ways: Ways) -> Ways:
    """Return the ways without the nodes that the file lacks, and only those that have any left."""
    known = ways.points_e7[:, 0] != MISSING
    if known.all():
        return ways
    first = offsets(known)[ways.first]
    kept = np.flatnonzero(np.diff(first))
    first = np.append(first[kept], first[-1])
    return Ways(ways.ids[kept], ways.tags.subset(kept), first, ways.node_ids[known], ways.points_e7[known])


def unbroken_lines(ways: Ways, xy: Array) -> tuple[Array, Array]:
    """Return each run of two or more placed nodes as a line, and the position of its way.

    `xy` holds the coordinates that the lines are to have, a row for each of the ways' nodes.
    """
    is_placed = ways.points_e7[:, 0] != MISSING
    way_of = np.repeat(np.arange(len(ways)), np.diff(ways.first))
    runs = way_of + np.cumsum(~is_placed)
    is_kept = is_placed & (np.bincount(runs, is_placed)[runs] > 1)
    if not is_kept.any():
        return np.empty(0, object), way_of[:0]
    _, starts, numbers = np.unique(runs[is_kept], return_index=True, return_inverse=True)
    return np.asarray(shapely.linestrings(xy[is_kept], indices=numbers)), way_of[is_kept][starts]


def outline(ways: Ways, way: int) -> Array:
    """Return those of a way's points that the file holds."""
    points = ways.points_e7[ways.first[way] : ways.first[way + 1]]
    known: Array = points[points[:, 0] != MISSING]
    return known


def outlines(ways: Ways, relation: Relation) -> list[Array]:
    """Return the points of each of the relation's ways that the file holds."""
    ids = np.array([member.id for member in relation.members if member.kind == "w"], np.int64)
    lines = (outline(ways, way) for way in positions_in(ways.ids, ids).tolist() if way >= 0)
    return [line for line in lines if len(line)]


def centres(points: Array, first: Array) -> tuple[Array, Array]:
    """Return the middle of each run of points, and its radius in metres."""
    counts = np.diff(first)
    # Measured from each run's first point, so that a run may cross the 180th meridian.
    origins = points[first[:-1]].astype(np.int64)
    away = points - np.repeat(origins, counts, axis=0)
    away -= (away + 180 * E7) // (360 * E7) * (360 * E7)  # NumPy's remainder is many times as slow
    middles = origins + np.add.reduceat(away, first[:-1]) // counts[:, None]
    middles[:, 1] = (middles[:, 1] + 180 * E7) % (360 * E7) - 180 * E7
    sides = np.maximum.reduceat(away, first[:-1]) - np.minimum.reduceat(away, first[:-1])
    radii_m = np.hypot(sides[:, 0], sides[:, 1] * lon_scale(middles[:, 0] / E7)) * METRES_PER_E7 / 2
    return middles, radii_m.astype(int)


# Areas whose outlines an extract holds only in part: the sea, and clipped multipolygons.
#
# The *frame* is the area that the map covers. The outlines divide it into *faces*, and each face is either
# inside the area or not. A face in doubt is left out, since missing water misleads less than a flooded town.
# `dry` holds (x, y) points on ordinary streets, which are the evidence of where there is no water.

# A pixel is 30 cm at the equator, and half that at 60 degrees.
RIM_PX = 1_500  # an outline that ends this near the frame's edge is taken to have been clipped there
COAST_RIM_PX = 600  # a coast that ends this near is joined straight to the edge
HEADING_PX = 10_000  # the direction in which a coast ends is measured over this length
OFFSHORE_PX = 80_000  # where a coast had to be guessed, the sea is drawn only this far from it
QUAY_PX = 250  # a street this little way into the water is just loosely drawn, and is no evidence
ISLET_PX = 600  # the radius of the land that is left round a street further out
MAX_WET_SHARE = 0.05  # a face that holds more than this share of all the dry points is not water
SEGMENTS_PER_VOTE = 8  # of a coast's short segments, only one in so many is sampled
MIN_MAJORITY = 4  # the evidence for one side must be this many times that for the other


def sea(coast: Array, frame: BaseGeometry, dry: Array) -> tuple[Array, BaseGeometry]:
    """Return the sea's polygons, and the part of the frame in which land can be told from sea."""
    chains = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(coast), directed=True))
    closings, is_guessed = _coast_closings(chains, frame)
    faces = _faces([*chains, *closings], frame)
    seaward, landward = (_votes(faces, chains, side) for side in (1, -1))
    waters = [face for face in faces[seaward > MIN_MAJORITY * landward] if _may_be_water(face, dry)]
    water = _without_streets(shapely.union_all(waters), dry) if waters else Polygon()
    if is_guessed:
        frame = frame & shapely.MultiLineString(list(chains)).convex_hull.buffer(OFFSHORE_PX)
        water &= frame
    return polygons_in([water]), frame


def clipped_area(outer: Array, inner: Array, frame: BaseGeometry, dry: Array) -> BaseGeometry:
    """Return the area, as far as it can be known, of outlines that lack some nodes or members."""
    outer, inner = (
        shapely.get_parts(shapely.line_merge(shapely.multilinestrings(s))) for s in (outer, inner)
    )
    chains = np.append(outer, inner)
    is_open = ~shapely.is_closed(chains) & shapely.intersects(frame, chains)
    ends = np.append(shapely.get_point(chains[is_open], 0), shapely.get_point(chains[is_open], -1))
    ends = ends[shapely.intersects(frame, ends)]
    if is_open.any() and shapely.dwithin(frame.boundary, ends, RIM_PX).all():
        lines = [*chains, *(_to_rim(end, frame) for end in ends)]
        return _side_without_streets(lines, frame, dry)
    if is_open[len(outer) :].any():  # an island's shore is missing
        return Polygon()
    rings = outer[shapely.is_closed(outer)]
    return (enclosed(rings) - enclosed(inner[shapely.is_closed(inner)])) & frame


def enclosed(lines: Array) -> BaseGeometry:
    """Return what lies within an odd number of the rings that the lines make."""
    area = shapely.build_area(shapely.union_all(lines))
    return Polygon() if area.is_empty else area


def polygons_in(shapes: Array | list[BaseGeometry]) -> Array:
    parts = shapely.get_parts(shapely.get_parts(np.array(shapes, object)))
    polygons: Array = parts[shapely.area(parts) > 0]
    return polygons


def _faces(lines: list[BaseGeometry], frame: BaseGeometry) -> Array:
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all([*lines, frame.boundary])]))
    within: Array = faces[shapely.contains(frame, shapely.point_on_surface(faces))]
    return within


def _to_rim(end: Point, frame: BaseGeometry) -> LineString:
    """Return the shortest line out of the frame. It runs on a little, so that it is sure to cross."""
    start, rim = shapely.get_coordinates(shapely.shortest_line(end, frame.boundary))
    return LineString([start, rim + (rim - start) / max(np.hypot(*(rim - start)), 1e-9)])


def _coast_closings(chains: Array, frame: BaseGeometry) -> tuple[list[BaseGeometry], bool]:
    """Return lines that leave no coast ending within the frame, and whether any of them is a guess."""
    loose = chains[~shapely.is_closed(chains)]
    ends = np.append(shapely.get_point(loose, -1), shapely.get_point(loose, 0))
    is_unclosed = shapely.contains(frame, ends)
    rim_px = shapely.distance(ends, frame.boundary)
    coast = shapely.STRtree(chains)
    closings: list[BaseGeometry] = []
    is_guessed = False

    # A gap, from one chain's end to the nearest start, is bridged if the frame is further off.
    xy = shapely.get_coordinates(ends)
    gaps_px, starts = map(np.asarray, KDTree(xy[len(loose) :]).query(xy[: len(loose)]))
    for end in np.argsort(gaps_px):
        pair = [end, len(loose) + starts[end]]
        bridge = LineString(xy[pair])
        is_short = gaps_px[end] < min(rim_px[pair].sum(), shapely.length(loose[[end, starts[end]]]).sum()) / 2
        if is_unclosed[pair].all() and is_short and not len(coast.query(bridge, "crosses")):
            closings.append(bridge)
            is_unclosed[pair] = False

    for end in np.flatnonzero(is_unclosed).tolist():
        closing = _to_rim(ends[end], frame)
        if rim_px[end] > COAST_RIM_PX:
            is_guessed = True
            closing = _out_to_sea(loose[end % len(loose)], end >= len(loose), frame.length)
        closings.append(closing)
    return closings, is_guessed


def _out_to_sea(chain: LineString, is_start: bool, length_px: float) -> LineString:
    """Continue a coast, bearing seaward, so that the unknown shore beyond its end is left dry."""
    line = chain.reverse() if is_start else chain
    end, before = (complex(*point.coords[0]) for point in line.interpolate([line.length, -HEADING_PX]))
    far = end + length_px * np.exp(1j * (np.angle(end - before) + (-1 if is_start else 1) * np.pi / 4))
    return LineString([(end.real, end.imag), (far.real, far.imag)])


def _votes(faces: Array, chains: Array, side: int) -> Array:
    """Count, for each face, the stretches of coast that have it on the given side.

    OSM draws a coast with the sea on its right, which is side 1. The land is on side -1.
    """
    xy, owners = shapely.get_coordinates(chains, return_index=True)
    steps = np.diff(xy, axis=0)
    segments = np.flatnonzero((np.diff(owners) == 0) & steps.any(axis=1))
    along = segments - owners.searchsorted(owners[segments])
    is_long = np.hypot(*steps[segments].T) > QUAY_PX
    segments = segments[is_long | (along % SEGMENTS_PER_VOTE == 0)]
    # Votes are taken within the faces, however far beyond them a segment runs.
    lines = shapely.linestrings(np.stack((xy[segments], xy[segments + 1]), axis=1))
    lines = np.asarray(shapely.clip_by_rect(lines, *shapely.total_bounds(faces)))
    is_inside = ~shapely.is_empty(lines)
    middles = shapely.get_coordinates(shapely.centroid(lines[is_inside]))
    steps = steps[segments[is_inside]]
    beside = middles + 0.01 * side * steps[:, ::-1] * (-1, 1) / np.hypot(*steps.T)[:, None]
    voters = shapely.STRtree(np.asarray(shapely.points(beside)))
    return np.bincount(voters.query(faces, "contains")[0], minlength=len(faces))


def _wet(area: BaseGeometry, dry: Array) -> Array:
    """Return the dry points that lie well within an area."""
    shore = area.boundary
    shapely.prepare([area, shore])
    points = np.asarray(shapely.points(dry[shapely.intersects_xy(area, dry)]))
    wet: Array = points[~shapely.dwithin(shore, points, QUAY_PX)]
    return wet


def _may_be_water(area: BaseGeometry, dry: Array) -> bool:
    return len(_wet(area, dry)) <= MAX_WET_SHARE * len(dry)


def _without_streets(water: BaseGeometry, dry: Array) -> BaseGeometry:
    """Return the water without the streets in it, such as those of an island that lacks its coast."""
    wet = _wet(water, dry)
    return water - shapely.union_all(shapely.buffer(wet, ISLET_PX, quad_segs=3)) if len(wet) else water


def _side_without_streets(lines: list[BaseGeometry], frame: BaseGeometry, dry: Array) -> BaseGeometry:
    """Return the side of these outlines that has far fewer streets, or nothing if that is not clear.

    Unlike a coast, a multipolygon's ways have no set direction, so only the streets can tell its inside.
    """
    faces = _faces(lines, frame)
    if len(faces) < 2:
        return Polygon()
    # Give each face side 0 or 1, so that neighbours differ. If that cannot be done, the outlines are broken.
    sides = np.full(len(faces), -1)
    sides[0] = 0
    reached = [0]
    tree = shapely.STRtree(faces)
    for face in reached:
        for other in tree.query(faces[face]):
            if other == face or not (faces[face] & faces[other]).length:
                continue
            if sides[other] == sides[face]:
                return Polygon()
            if sides[other] < 0:
                sides[other] = 1 - sides[face]
                reached.append(other)
    halves = [shapely.union_all(faces[sides == side]) for side in (0, 1)]
    counts = [shapely.intersects_xy(half, dry).sum() for half in halves]
    emptier = halves[int(np.argmin(counts))]
    is_clear = max(counts) > MIN_MAJORITY * min(counts) and not emptier.is_empty
    return _without_streets(emptier, dry) if is_clear and _may_be_water(emptier, dry) else Polygon()

"""Keeping a traveller with a `max_slope_percent` off the slopes that rasters measure."""

import math

import numpy as np

from router.core.arrays import Array
from router.core.errors import MapFileError
from router.graph.extract import Tags, TagTable
from router.graph.profile import Profile
from router.graph.sections import STEEP, Heights
from router.graph.streets import CLOSED, FERRY, Streets
from router.graph.turns import Permission
from router.profiles.difficulty import listed_tags
from router.profiles.slopes import slopes_along, stated_slope
from router.storage.scratch import blocks

# A coarse raster can lend a level street the slope beside it, so only a slope that passes the limit by more
# than this doubt closes a street. Within the doubt, the street is a last resort.
DOUBT_PER_CELL_M = 0.001
DOUBTFUL_RELUCTANCE = 10


def shun_steep_edges(
    streets: Streets, way_tags: TagTable, heights: Heights | None, profile: Profile, travel: Array
) -> None:
    """Flag the edges that are too steep, and change their TRAVEL records."""
    if heights is None or profile.max_slope_percent == math.inf:
        return
    keys = {"highway", "incline", *(tag.partition("=")[0] for tag in profile.vouched_by)}
    sets, set_of = way_tags.distinct(keys)
    is_settled = np.array([_is_settled(tags, profile) for tags in sets])[set_of][streets.edges["way"]]
    judged = np.flatnonzero(~is_settled & (heights.is_guessed == 0) & (streets.edges["flags"] & FERRY == 0))
    for block in blocks(len(judged)):
        edges = judged[block]
        slopes, counts = slopes_along(streets, edges, heights, np.zeros(len(edges)))
        excess = np.abs(slopes) - profile.max_slope_percent / 100
        steep = np.unique(edges.repeat(counts)[excess > 0])
        closed = np.unique(edges.repeat(counts)[excess > DOUBT_PER_CELL_M * heights.cell_m[0]])
        streets.edges["flags"][steep] |= STEEP
        streets.edges["flags"][closed] |= CLOSED
        travel["reluctance"].reshape(-1, 2)[steep] *= DOUBTFUL_RELUCTANCE
        travel["last_resort"].reshape(-1, 2)[steep] = True
        travel["access"].reshape(-1, 2)[closed] = Permission.CLOSED
    if (travel["access"] == Permission.CLOSED).all():
        raise MapFileError(
            f"Every street is too steep for the profile {profile.name!r}, whose max_slope_percent is "
            f"{profile.max_slope_percent:g}. Check that the heights are in metres."
        )


def _is_settled(tags: Tags, profile: Profile) -> bool:
    """Tell whether a way's tags know better than any raster."""
    return (
        tags.get("highway") == "elevator"
        or stated_slope(tags.get("incline", "")) is not None
        or not listed_tags(tags).isdisjoint(profile.vouched_by)
    )

"""Which side of the road traffic keeps to on each edge. Extracts rarely say, so it is worked out."""

import numpy as np

from router.core.arrays import Array, ranges
from router.core.geometry import bearing_deg, wrapped
from router.graph.profile import Profile
from router.graph.streets import KEEPS_LEFT, ROUNDABOUT, Streets
from router.profiles.countries import edge_countries

ENOUGH_TURNING_DEG = 3 * 180  # about three roundabouts' worth: one alone may be drawn the wrong way

KEEPING_LEFT = {
    "Europe": "CY GB GG IE IM JE MT",
    "Africa": "BW KE LS MU MW MZ NA SC SH SZ TZ UG ZA ZM ZW",
    "Asia": "BD BN BT HK ID IN JP LK MO MV MY NP PK SG TH TL",
    "Oceania": "AU CC CK CX FJ KI NF NR NU NZ PG PN SB TK TO TV WS",
    "Americas": "AG AI BB BM BS DM FK GD GS GY JM KN KY LC MS SR TC TT VC VG VI",
}


def mark_driving_side(streets: Streets, ridden: Array, profile: Profile) -> bool:
    """Set KEEPS_LEFT on the edges where traffic does, and tell whether that is most of them."""
    if profile.keeps_left is None:
        keeps_left = _keeps_left(streets, ridden)
    else:
        keeps_left = np.full(len(streets.edges), profile.keeps_left, np.bool_)
    streets.edges["flags"][keeps_left] |= KEEPS_LEFT
    return bool(keeps_left.mean() > 0.5)


def _keeps_left(streets: Streets, ridden: Array) -> Array:
    """A country keeps left if its roundabouts run clockwise or, with too few of them, if it is listed."""
    countries, country_of = np.unique(edge_countries(streets), return_inverse=True)
    is_left = np.isin(countries, " ".join(KEEPING_LEFT.values()).split())
    # A ferry or a long bridge, outside every country, goes by the rest of the map.
    is_left[countries == ""] = 2 * is_left[country_of].sum() > (countries != "")[country_of].sum()

    along, against = ridden.reshape(-1, 2).T
    edges = np.flatnonzero((streets.edges["flags"] & ROUNDABOUT > 0) & along & ~against)
    bend_counts = streets.point_counts(edges) - 2
    bends = ranges(streets.edges["first_point"][edges] + 1, bend_counts)
    before, at, after = (streets.coordinates(bends + step).T for step in (-1, 0, 1))
    turns_deg = wrapped(bearing_deg(*at, *after) - bearing_deg(*before, *at))
    clockwise_deg = np.bincount(country_of[edges].repeat(bend_counts), turns_deg, len(countries))
    keeps_left: Array = np.where(abs(clockwise_deg) >= ENOUGH_TURNING_DEG, clockwise_deg > 0, is_left)
    return keeps_left[country_of]

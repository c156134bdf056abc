"""Saying why a stop cannot be placed, or a leg not found."""

from collections.abc import Sequence

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, NoRouteError, OutsideMapError
from router.core.units import format_distance
from router.engine.snapping import STOP, new_queue, snap
from router.geocode.locating import Located, stop_name, stop_request
from router.graph.network import Network
from router.graph.streets import WELL_CONNECTED
from router.search.graph import NONE


def outside_map(network: Network, stop: Located, max_snap_m: float) -> OutsideMapError:
    lat, lon, place = stop
    swapped, coverage = np.array([stop_request((lon, lat, None))], STOP), network.coverage
    snap(network.index, new_queue(network.index), swapped, float(max_snap_m), np.inf, 0.0)
    if place is None and abs(lon) <= 90 and swapped["edge"][0] != NONE:
        advice = f"Swapped, it would fit: the order is (lat, lon), so try ({lon}, {lat})."
    else:
        advice = f"{coverage.describe()} Move the stop, or use a map that covers it."
    source, profile = network.facts["source"], network.facts["profile"]
    if coverage.is_well_outside(lat, lon)[0]:
        outside = format_distance(-coverage.depth_m(lat, lon)[0])
        return OutsideMapError(f"{stop_name(stop)} lies {outside} outside {source}. {advice}")
    how_far = f"more than {format_distance(max_snap_m)} from any" if max_snap_m < np.inf else "near no"
    return OutsideMapError(
        f"{stop_name(stop)} is {how_far} street in {source} that the profile {profile!r} may use. {advice}"
    )


def no_route(network: Network, ends: Sequence[Located], stops: Array) -> NoRouteError:
    start, end = map(stop_name, ends)
    if len(set(stops["stand_in"].tolist())) > len(set(stops[["lat", "lon"]].tolist())):
        notes = " ".join(place.note for _, _, place in ends if place and place.note)
        return NoRouteError(
            f"Cannot tell the way between two stops that both fall back to {start}. {notes} "
            "Give their coordinates."
        )
    edges = network.streets.edges[stops["edge"]]
    start_connected, end_connected = edges["flags"] & WELL_CONNECTED > 0
    if stops["passed_over"].any() and len(set(stops[["road_lat", "road_lon"]].tolist())) == 1:
        why = "the streets between them are cut off from the main network"
    elif start_connected != end_connected:
        why = f"the streets at {end if start_connected else start} are cut off from the main network"
    elif len(set(network.turns.junctions["island"][edges["start"]])) > 1:
        why = "no street or ferry joins the two"
    else:
        why = "one-way streets, barriers or turn bans are in the way, or it is longer than a route may be"
    changes = "; ".join(network.facts.get("scenario") or ())
    advice = (
        f"The scenario may be the cause ({changes:.200})."
        if changes
        else "Move the stop, or try another profile or a larger map."
    )
    return NoRouteError(f"No route by {network.facts['profile']} from {start} to {end}: {why}. {advice}")


def unknown_to(network: Network, what: str, advice: str) -> InputError:
    source, profile = network.facts["source"], network.facts["profile"]
    return InputError(f"{source} has no {what} that the profile {profile!r} uses. {advice}")

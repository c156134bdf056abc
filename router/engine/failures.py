"""Saying why a leg cannot be found, or a street not changed."""

from router.core.errors import InputError, NoRouteError
from router.engine.stops import Stops
from router.graph.network import Network
from router.graph.streets import WELL_CONNECTED


def no_route(network: Network, through: Stops, leg: int) -> NoRouteError:
    """Return why there is no route from one of these stops to the next."""
    error = _no_route(network, through[leg : leg + 2])
    error.leg = leg
    return error


def _no_route(network: Network, ends: Stops) -> NoRouteError:
    start, end, stops = ends.name(0), ends.name(1), ends.records
    if len(set(stops["stand_in"].tolist())) > len(set(stops[["lat", "lon"]].tolist())):
        notes = " ".join(place.note for place in ends.places if place and place.note)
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
    changes = "; ".join(network.info.scenario)
    advice = (
        f"The scenario may be the cause ({changes:.200})."
        if changes
        else "Move the stop, or try another profile or a larger map."
    )
    return NoRouteError(f"No route by {network.info.profile.name} from {start} to {end}: {why}. {advice}")


def unknown_to(network: Network, what: str, advice: str) -> InputError:
    source, profile = network.info.source, network.info.profile.name
    return InputError(f"{source} has no {what} that the profile {profile!r} uses. {advice}")

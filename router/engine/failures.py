"""Saying why a leg cannot be found, or a street not changed."""

from router.core.errors import InputError, NoRouteError
from router.core.units import format_distance
from router.engine.snapping import new_queue, snap_to_main_network
from router.engine.stops import Stops
from router.graph.network import Network
from router.graph.profile import DRIVING
from router.graph.streets import WELL_CONNECTED
from router.profiles.countries import units_at
from router.search.graph import NONE

MAIN_NETWORK_WITHIN_M = 2000.0


def no_route(network: Network, through: Stops, leg: int) -> NoRouteError:
    """Return why there is no route from one of these stops to the next."""
    error = _no_route(network, through[leg : leg + 2])
    error.leg = leg
    return error


def _no_route(network: Network, ends: Stops) -> NoRouteError:
    start = ends.name(0)
    end = ends.name(1)
    stops = ends.records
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
        why += _gap(network, ends, int(start_connected))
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


def _gap(network: Network, ends: Stops, cut_off: int) -> str:
    """Say what parts a stop from the main network, and where that comes nearest."""
    main = ends.records[[cut_off]]
    snap_to_main_network(network.index, new_queue(network.index), main, MAIN_NETWORK_WITHIN_M)
    edge, lat, lon, away_m = main[["edge", "road_lat", "road_lon", "snap_m"]][0].tolist()
    if edge == NONE:
        return ""
    junctions = network.streets.edges["start"][[edge, ends.records["edge"][cut_off]]]
    profile = network.info.profile
    if len(set(network.turns.junctions["island"][junctions])) == 1:
        cause = "a barrier, a one-way street or a closure"
    elif profile.mode == DRIVING:
        cause = f"roads that are missing, or closed to a vehicle of {profile.weight_t:g} t and this size"
    elif "highway=steps" in profile.closed_by:
        cause = "paths that are missing, or have steps, a steep slope or a rough surface"
    else:
        cause = "paths that are missing or closed"
    distance = format_distance(away_m, units_at(lat, lon))
    return f" by {cause}. It comes nearest {distance} away, at ({lat:.6f}, {lon:.6f})"


def unknown_to(network: Network, what: str, advice: str) -> InputError:
    source = network.info.source
    profile = network.info.profile.name
    return InputError(f"{source} has no {what} that the profile {profile!r} uses. {advice}")

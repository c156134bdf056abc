"""Telling which of a route's roads, gates and turns are timed, and when."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from router.core.units import format_duration
from router.engine.trip import RuleMet, TimedTrip, Trip, rules_met
from router.graph.streets import edge_of
from router.graph.turns import Permission, TimedRules
from router.route.directions.steps import Step

MOST_NAMES = 3
_BECOMES: dict[int, str] = {
    Permission.OPEN: "open",
    Permission.DESTINATION: "for local access only",
    Permission.PRIVATE: "private",
    Permission.CLOSED: "closed",
}


def timed_notes(trip: Trip) -> list[str]:
    """Return a note for each timed rule that the trip meets. Streets under the same rule share one."""
    places: dict[str, dict[str, None]] = {}
    if (timed := trip.network.timed) is not None:
        for met in rules_met(trip):
            places.setdefault("; ".join(_effects(timed, met)), {})[place_of(trip, met)] = None
    return [f"{_listing(list(names))}: {effects}." for effects, names in places.items()]


def _listing(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return f"Timed rule on {', '.join(names[:MOST_NAMES])}{more}"


def place_of(trip: Trip, met: RuleMet) -> str:
    def name(piece: int) -> str:
        return road_name(trip, int(trip.pieces["edge"][piece]))

    if met.kind == "turn":
        return f"the turn from {name(met.piece)} into {name(met.piece + 1)}"
    return f"a gate on {name(met.piece)}" if met.kind == "gate" else name(met.piece)


def road_name(trip: Trip, directed: int, unnamed: str = "an unnamed road") -> str:
    streets = trip.network.streets
    edge = edge_of(directed)
    return streets.text(edge, "name") or streets.text(edge, "ref") or unnamed


def _effects(timed: TimedRules, met: RuleMet) -> Iterator[str]:
    """Yield what each condition does, in the first combination in which it does anything."""
    conditions = timed.conditions(met.rule)
    states = timed.timed_states(met.rule)
    for bit, condition in enumerate(conditions):
        pairs = ((states[n], states[n | 1 << bit]) for n in range(len(states)))
        without, held = next((pair for pair in pairs if pair[0] != pair[1]), (states[0], states[0]))
        only = " only" * bool(len(conditions) == 1 and without["access"] == Permission.CLOSED)
        effect = _effect(without, held)
        yield f"{effect}{only * (not effect.endswith('only'))} ({timed.texts[condition]})"


def _effect(without: Any, held: Any) -> str:
    if held["access"] != without["access"]:
        is_opened_for_ends = (without["access"], held["access"]) == (
            Permission.CLOSED,
            Permission.DESTINATION,
        )
        return "open to local traffic" if is_opened_for_ends else _BECOMES[held["access"]]
    if held["pushed"] != without["pushed"]:
        return "no cycling" if held["pushed"] else "cycling allowed"
    if held["duration_ms"] != without["duration_ms"]:
        return f"a {'lower' if held['duration_ms'] > without['duration_ms'] else 'higher'} speed limit"
    return "other rules"


# What a route that is made at a given time says of it.

LEAST_WAIT_MS = 1000  # that is told of


def with_times(trip: TimedTrip, steps: list[Step]) -> list[Step]:
    seconds = accumulate((step.duration_s for step in steps), initial=0.0)
    return [
        replace(step, time=trip.after(round(since, 3))) for step, since in zip(steps, seconds, strict=False)
    ]


def wait_notes(trip: TimedTrip) -> list[str]:
    """Tell where the trip waits, and why it arrives before the time that was asked for."""
    waits = trip.passages[trip.passages["wait_ms"] >= LEAST_WAIT_MS][["edge", "wait_ms"]].tolist()
    notes = [
        f"Includes a wait of {format_duration(wait_ms / 1000)} on {road_name(trip, edge)}, for a timed rule."
        for edge, wait_ms in waits
    ]
    if early := trip.early:
        notes.append(
            f"Arrives {format_duration(early.by_s)} early, to pass {place_of(trip, early.met)} before its "
            f"rules change at {early.changes_at:%H:%M}."
        )
    return notes


def times_in_words(trip: TimedTrip, duration_s: float) -> str:
    """Return what follows a route's duration in a line of text."""
    depart = trip.depart
    arrive = trip.after(duration_s)
    return f", {depart:%a %H:%M} to {arrive:{'%H:%M' if arrive.date() == depart.date() else '%a %H:%M'}}"

"""What a traveller should know about a trip's roads: tolls, ferries, gates, and rules that hold at times."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.notes import Note
from router.core.units import format_duration
from router.engine.trip import RuleMet, TimedTrip, Trip, only_timed
from router.graph.streets import (
    FERRY,
    FORD,
    LAST_RESORT_AGAINST,
    LAST_RESORT_ALONG,
    LIFT_AT_END,
    LIFT_AT_START,
    TOLL,
    TRAIN,
    edge_of,
    is_against,
    reverse,
)
from router.graph.turns import Permission, TimedRules
from router.route.directions.steps import Step

MAX_NAMES = 3  # streets that one note lists
MIN_REPORTED_WAIT_MS = 1000
ROAD_NOTES = {
    "destination": "Uses a road that is for local access only.",
    "private": "Uses a private road or gate.",
    "ferry": "Takes a ferry. The wait for its departure is not counted.",
    "train": "Takes a car train. The wait for its departure is not counted.",
    "toll": "Uses a toll road.",
    "ford": "Crosses a ford.",
    "steps": "Uses steps.",
    "lift": "Uses a lift.",
    "last_resort": "Uses a road or cycleway that is meant for other traffic, for want of a better link.",
    "pushed": "The bicycle must be pushed for part of the way.",
    "on_foot": "A stop's street is closed or cut off, so part of the way to its door is at walking pace.",
}
_BECOMES: dict[int, str] = {
    Permission.OPEN: "open",
    Permission.DESTINATION: "for local access only",
    Permission.PRIVATE: "private",
    Permission.CLOSED: "closed",
}


def road_notes(trip: Trip) -> list[Note]:
    """Return the notes on a trip's roads, its timed rules and its waits."""
    notes = [Note(kind, ROAD_NOTES[kind]) for kind, holds in _road_facts(trip).items() if holds.any()]
    if trip.network.timed is not None:
        notes += _timed_notes(trip, _with_effects(trip, trip.network.timed))
    if isinstance(trip, TimedTrip):
        notes += _wait_notes(trip)
    return notes


def road_notes_by_leg(trip: Trip) -> dict[int, list[Note]]:
    """Return the `road_notes` of each leg that has any, for a trip whose legs are separate routes."""
    legs = trip.pieces["leg"]
    notes: dict[int, list[Note]] = {}
    for kind, holds in _road_facts(trip).items():
        note = Note(kind, ROAD_NOTES[kind])
        for leg in np.unique(legs[holds]).tolist():
            notes.setdefault(leg, []).append(note)
    if trip.network.timed is not None:
        met_by_leg: dict[int, list[tuple[RuleMet, str]]] = {}
        for met, effects in _with_effects(trip, trip.network.timed):
            met_by_leg.setdefault(int(legs[met.piece]), []).append((met, effects))
        for leg, met_here in met_by_leg.items():
            notes.setdefault(leg, []).extend(_timed_notes(trip, met_here))
    return notes


def _road_facts(trip: Trip) -> dict[str, Array]:
    """Return, for each kind of ROAD_NOTES, which parts of the trip it holds for.

    The parts are its pieces. For a timed trip, some are its passages instead, which know the hour's rules.
    """
    streets = trip.network.streets
    directed = trip.pieces["edge"]
    against = is_against(directed)
    flags = streets.edges["flags"][edge_of(directed)]
    classes = streets.ways["road_class"][streets.edges["way"][edge_of(directed)]]
    distinct_classes = np.unique(classes).tolist()

    def has_class(name: str) -> Array:
        return np.isin(classes, [each for each in distinct_classes if streets.texts[each] == name])

    follows_another = np.diff(trip.pieces["leg"], prepend=-1) == 0
    starts_at_lift = flags & np.where(against, LIFT_AT_END, LIFT_AT_START) > 0
    if isinstance(trip, TimedTrip):
        pushed = trip.passages["pushed"]
    else:
        pushed = trip.network.turns.directed_edges["pushed"][directed]
    return restrictions(trip) | {
        "ferry": flags & (FERRY | TRAIN) == FERRY,
        "train": flags & TRAIN > 0,
        "toll": flags & (TOLL | FERRY) == TOLL,
        "ford": flags & FORD > 0,
        # These go by the class, since files of format 1 have no flags for them.
        "steps": has_class("steps"),
        "lift": has_class("elevator") | (starts_at_lift & follows_another),
        "last_resort": flags & np.where(against, LAST_RESORT_AGAINST, LAST_RESORT_ALONG) > 0,
        "pushed": pushed > 0,
        "on_foot": trip.walked(),
    }


def restrictions(trip: Trip) -> dict[str, Array]:
    """Return which parts of a trip are "destination" and "private", by their road or the gate at its end."""
    if isinstance(trip, TimedTrip):
        of_roads = trip.passages["access"]
        of_gates = trip.passages["gate"]
    else:
        of_roads, of_gates = _untimed_permissions(trip)
    restricted = {"destination": Permission.DESTINATION, "private": Permission.PRIVATE}
    return {kind: (of_roads == value) | (of_gates == value) for kind, value in restricted.items()}


def _untimed_permissions(trip: Trip) -> tuple[Array, Array]:
    """Return the permission of each piece's road, and of the junction that the trip passes at its end."""
    network = trip.network
    directed = trip.pieces["edge"]
    edges = network.streets.edges
    heads = np.where(is_against(directed), edges["start"][edge_of(directed)], edges["end"][edge_of(directed)])
    # A trip that ends or turns round at a gate does not pass it.
    passes = np.zeros(len(directed), bool)
    passes[:-1] = (np.diff(trip.pieces["leg"]) == 0) & (directed[1:] != reverse(directed[:-1]))
    of_roads = network.turns.directed_edges["access"][directed]
    of_gates = np.where(passes, network.turns.junctions["access"][heads], Permission.OPEN)
    if network.timed:
        # What is restricted only at some hours gets a note on its timed rule instead.
        of_roads[np.isin(directed, only_timed(trip, "road"))] = Permission.OPEN
        of_gates[np.isin(heads, only_timed(trip, "gate"))] = Permission.OPEN
    return of_roads, of_gates


def _with_effects(trip: Trip, timed: TimedRules) -> Iterator[tuple[RuleMet, str]]:
    """Yield each rule that the trip meets, with its effects in words. Many legs may meet the same rule."""
    worded: dict[tuple[int, ...], str] = {}
    for met in trip.timed_rules:
        if (rule := met.rule.item()) not in worded:
            worded[rule] = "; ".join(_effects(timed, met))
        yield met, worded[rule]


def _timed_notes(trip: Trip, rules: Iterable[tuple[RuleMet, str]]) -> list[Note]:
    """Return a note for each timed rule. Streets under the same rule share one."""
    places_by_effect: dict[str, list[str]] = {}
    for met, effects in rules:
        places_by_effect.setdefault(effects, []).append(_place_of(trip, met))
    notes = []
    for effects, places in places_by_effect.items():
        names = list(dict.fromkeys(places))
        more = f" and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
        notes.append(Note("timed_rule", f"Timed rule on {', '.join(names[:MAX_NAMES])}{more}: {effects}."))
    return notes


def _place_of(trip: Trip, met: RuleMet) -> str:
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
    """Yield, for each of a rule's conditions, what changes when it holds: "closed (Mo-Fr 07:00-09:00)"."""
    conditions = timed.conditions(met.rule)
    # State number n is the road's state when just those conditions hold whose bits are set in n.
    states = timed.timed_states(met.rule)
    for bit, condition in enumerate(conditions):
        pairs = ((states[number], states[number | 1 << bit]) for number in range(len(states)))
        without, held = next((pair for pair in pairs if pair[0] != pair[1]), (states[0], states[0]))
        effect = _effect(without, held)
        if len(conditions) == 1 and without["access"] == Permission.CLOSED:  # it is closed at all other times
            effect += " only"
        yield f"{effect} ({timed.texts[condition]})"


def _effect(without: Any, held: Any) -> str:
    if without["access"] == Permission.CLOSED and held["access"] == Permission.DESTINATION:
        return "open to local traffic"
    if held["access"] != without["access"]:
        return _BECOMES[held["access"]]
    if held["pushed"] != without["pushed"]:
        return "no cycling" if held["pushed"] else "cycling allowed"
    if held["duration_ms"] != without["duration_ms"]:
        return f"a {'lower' if held['duration_ms'] > without['duration_ms'] else 'higher'} speed limit"
    return "other rules"


def _wait_notes(trip: TimedTrip) -> list[Note]:
    """Say where the trip waits, and why it arrives before the time that was asked for."""
    notes = []
    waits = trip.passages[trip.passages["wait_ms"] >= MIN_REPORTED_WAIT_MS]
    for edge, wait_ms in waits[["edge", "wait_ms"]].tolist():
        wait = format_duration(wait_ms / 1000)
        notes.append(Note("wait", f"Includes a wait of {wait} on {road_name(trip, edge)}, for a timed rule."))
    if early := trip.early:
        text = (
            f"Arrives {format_duration(early.by_s)} early, to pass {_place_of(trip, early.met)} before its "
            f"rules change at {early.changes_at:%H:%M}."
        )
        notes.append(Note("early", text))
    return notes


def with_times(trip: TimedTrip, steps: list[Step]) -> list[Step]:
    """Return the steps, each with the time of day at which it begins."""
    seconds = accumulate((step.duration_s for step in steps), initial=0.0)
    return [
        replace(step, time=trip.after(round(since, 3))) for step, since in zip(steps, seconds, strict=False)
    ]


def times_in_words(trip: TimedTrip, duration_s: float) -> str:
    """Return what follows a route's duration in a line of text, such as ", Mon 08:30 to 08:41".

    The two times differ by the duration as it is printed. So only one is rounded, and the other follows from
    it. That is the one nearer to a whole minute, as a time that was asked for is.
    """
    whole_s = 60 * round(duration_s / 60)
    depart_s = trip.depart.timestamp()
    shifts_s = (-math.remainder(depart_s, 60), -math.remainder(depart_s + duration_s, 60))
    shift_s = shifts_s[0] if abs(shifts_s[0]) <= abs(shifts_s[1]) else shifts_s[1] + duration_s - whole_s
    # Half a minute is added because printing cuts the seconds off.
    depart = trip.after(shift_s + 30)
    arrive = trip.after(shift_s + 30 + whole_s)
    if arrive.date() == depart.date():
        return f", {depart:%a %H:%M} to {arrive:%H:%M}"
    return f", {depart:%a %H:%M} to {arrive:%a %H:%M}"

"""What a route that is made at a given time says of it."""

from dataclasses import replace
from itertools import accumulate

from router.core.units import format_duration
from router.engine.timed_trip import TimedTrip
from router.route.directions.steps import Step
from router.route.timed_notes import place_of, road_name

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
    depart, arrive = trip.depart, trip.after(duration_s)
    return f", {depart:%a %H:%M} to {arrive:{'%H:%M' if arrive.date() == depart.date() else '%a %H:%M'}}"

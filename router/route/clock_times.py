"""What a route that is made at a given time says of it."""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from router.core.units import format_duration
from router.engine.timed_trip import TimedTrip
from router.graph.directed import edge_of
from router.route.directions.steps import Step

LEAST_WAIT_MS = 1000  # that is told of


def with_times(trip: TimedTrip, steps: list[Step]) -> list[Step]:
    seconds = accumulate((step.duration_s for step in steps), initial=0.0)
    return [
        replace(step, time=trip.after(round(since, 3))) for step, since in zip(steps, seconds, strict=False)
    ]


def wait_notes(trip: TimedTrip) -> list[str]:
    notes, streets = [], trip.network.streets
    for passage in trip.passages[np.flatnonzero(trip.passages["wait_ms"] >= LEAST_WAIT_MS)]:
        edge = edge_of(int(passage["edge"]))
        name = streets.text(edge, "name") or streets.text(edge, "ref") or "an unnamed road"
        notes.append(
            f"Includes a wait of {format_duration(passage['wait_ms'] / 1000)} on {name}, for a timed rule."
        )
    return notes


def times_in_words(trip: TimedTrip, duration_s: float) -> str:
    """Return what follows a route's duration in a line of text."""
    depart, arrive = trip.depart, trip.after(duration_s)
    return f", {depart:%a %H:%M} to {arrive:{'%H:%M' if arrive.date() == depart.date() else '%a %H:%M'}}"

"""What a way's or a node's `:conditional` tags come to, under each combination of their conditions."""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from router.graph.extract import Tags
from router.graph.profile import Profile
from router.graph.turns import MAX_CONDITIONS, Permission
from router.profiles import values
from router.profiles.access import can_read
from router.profiles.conditions import ALWAYS, Condition, by_day, read_condition

# How one way is travelled in one direction.

UNTIMED = -1
RESTRICTED_RELUCTANCE = 2  # so that a trip to a private road enters it near its stop
LAST_RESORT_RELUCTANCE = 10


class Travel(NamedTuple):
    access: int = Permission.CLOSED
    speed_kmh: float = 1
    town_speed_kmh: float = 1  # where the way turns out to lie in a built-up area
    reluctance: float = 1
    pushed: bool = False
    last_resort: bool = False  # it is meant for others, so it costs more under any metric
    schedule: int = UNTIMED  # its place among the schedules of timed ways


TRAVEL = np.dtype(list(zip(Travel._fields, ("u1", "f8", "f8", "f8", "?", "?", "i4"), strict=True)))


# What a way's or a node's `:conditional` tags come to, under each combination of their conditions.

SUFFIX = ":conditional"
T = TypeVar("T")


class Clause(NamedTuple):
    key: str
    value: str
    condition: Condition
    is_for_ends: bool  # it holds only for a trip that starts or ends there


class Schedule(NamedTuple, Generic[T]):
    conditions: tuple[Condition, ...]
    states: list[T]  # in states[n], those conditions hold whose bits are set in n
    untimed: T


def read_clauses(tags: Tags, profile: Profile, is_wanted: Callable[[str, str], bool]) -> list[Clause]:
    """Return the clauses that can hold for this traveller. Of those that hold for a key, the last counts."""
    clauses = []
    for conditional, text in tags.items():
        if (key := conditional.removesuffix(SUFFIX)) != conditional:
            for value, words in values.conditional_values(text):
                if is_wanted(key, value):
                    condition, is_for_ends = read_condition(words, profile)
                    clauses += [Clause(key, value, condition, is_for_ends)] if condition else []
    conditions = _conditions(clauses)
    if len(conditions) > MAX_CONDITIONS:  # each doubles the states, so the last become one unreadable
        rest = conditions[MAX_CONDITIONS - 1 :]
        joined = Condition(" or ".join(condition.text for condition in rest), "")
        clauses = [each._replace(condition=joined) if each.condition in rest else each for each in clauses]
    return clauses


def _conditions(clauses: list[Clause]) -> tuple[Condition, ...]:
    return tuple(dict.fromkeys(clause.condition for clause in clauses if clause.condition != ALWAYS))


def tabulate(
    clauses: list[Clause], decide: Callable[[list[Clause]], T]
) -> tuple[tuple[Condition, ...], list[T]]:
    """Return the conditions that make a difference, and what is decided under each combination of them."""
    conditions = _conditions(clauses)
    states = []
    for combination in range(1 << len(conditions)):
        holding = {ALWAYS, *(each for bit, each in enumerate(conditions) if combination >> bit & 1)}
        states.append(decide([clause for clause in clauses if clause.condition in holding]))
    for bit, condition in enumerate(conditions):
        if all(state == states[combination ^ 1 << bit] for combination, state in enumerate(states)):
            return tabulate([clause for clause in clauses if clause.condition != condition], decide)
    return conditions, states


def schedule(tags: Tags, profile: Profile, decide: Callable[[Tags], Travel]) -> Schedule[Travel]:
    """Return how something is travelled at each time, given how that is decided from plain tags.

    With no time given, the worst access of working hours counts, but what is ever open is not closed.
    """

    if not any(key.endswith(SUFFIX) for key in tags):
        return Schedule((), [], decide(tags))

    def decided(holding: list[Clause]) -> Travel:
        through = decide(_with(tags, [clause for clause in holding if not clause.is_for_ends]))
        if through.access == Permission.OPEN or not any(clause.is_for_ends for clause in holding):
            return through
        local = _for_ends(decide(_with(tags, holding)))
        return local if local.access < through.access else through

    conditions, states = tabulate(read_clauses(tags, profile, partial(can_read, profile=profile)), decided)
    if not conditions:
        return Schedule(conditions, states, states[0])
    worst = max((states[n] for n in by_day(conditions)), key=lambda state: (state.access, state.pushed))
    best = min(states, key=lambda state: state.access)
    if worst.access == Permission.CLOSED:
        return Schedule(conditions, states, _for_ends(best))
    # A timed speed limit is left to the clock.
    untimed = next(state for state in states if (state.access, state.pushed) == (worst.access, worst.pushed))
    return Schedule(conditions, states, untimed)


def numbered(found: Schedule[Travel], schedules: list[Schedule[Travel]]) -> Travel:
    """Return the untimed state. If there are others, add the schedule to the list and give its place."""
    if not found.conditions:
        return found.untimed
    schedules.append(found)
    return found.untimed._replace(schedule=len(schedules) - 1)


def _for_ends(travel: Travel) -> Travel:
    if travel.access != Permission.OPEN:
        return travel
    return travel._replace(
        access=Permission.DESTINATION, reluctance=travel.reluctance * RESTRICTED_RELUCTANCE
    )


def _with(tags: Tags, holding: list[Clause]) -> Tags:
    """Return the tags with these clauses made plain. Those of one key and condition make a list."""
    said: dict[tuple[str, Condition], list[str]] = {}
    for clause in holding:
        said.setdefault((clause.key, clause.condition), []).append(clause.value)
    return tags | {key: ";".join(dict.fromkeys(listed)) for (key, _), listed in said.items()}

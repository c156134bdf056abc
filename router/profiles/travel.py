"""How a profile travels along each way: whether at all, how fast, and how gladly.

The answer for one way in one direction is a `Traversal`. `traversal_along` decides it from plain tags,
`schedule_of` adds the `:conditional` tags, and `traversal_table` does both for all the ways of a map.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.progress import Progress
from router.graph.extract import Extract, Tags, TagTable
from router.graph.profile import CYCLING, DRIVING, WALKING, Profile
from router.graph.turns import Permission
from router.profiles import countries, speed_limits, values
from router.profiles.access import (
    allowed_directions,
    can_read,
    is_ruled_out,
    pavements,
    tagged_access,
    way_access,
)
from router.profiles.conditions import (
    SUFFIX,
    Clause,
    Condition,
    Schedule,
    has_opening_hours,
    read_clauses,
    tabulate,
    with_standard_keys,
    working_hour_combinations,
)
from router.profiles.ferries import is_line, untimed_kmh
from router.profiles.kinds import road_class_of
from router.profiles.slopes import pace_from_power
from router.profiles.values import keys_of, rules_met

DIRECTIONS = ("forward", "backward")  # along a way's nodes, and against them
UNTIMED = -1  # the `schedule` of a traversal that is the same at all times
PUSHING_RELUCTANCE = 1.5
RESTRICTED_RELUCTANCE = 2  # so that a trip to a private road enters it near its stop
LAST_RESORT_RELUCTANCE = 10
# Built for speed, so a town around them says nothing about their limit.
_FAST_ROADS = ("motorway", "motorway_link", "trunk", "trunk_link")
_PATHS = ("footway", "pedestrian", "path", "cycleway")
CYCLE_ROUTE_KEYS = ("route", "state", "signposted")  # all that `is_cycle_route` reads
_LIMIT_KEYS = ("maxspeed", "maxspeed:type", "source:maxspeed", "zone:maxspeed", "zone:traffic")
# Nothing here reads the keys that begin with these words, unless a profile names them. Ignoring them leaves
# far fewer distinct sets of tags to decide.
_UNREAD = """
name ref addr: tiger: wiki note destination old_ alt_ int_ loc_ short_ official_ created_by source check_date
description fixme FIXME postal_code operator mapillary lit layer level bridge tunnel covered toll turn: change
parking placement lane_markings traffic_sign overtaking handrail tactile_paving crossing horse noexit
"""
_UNREAD_BY_DRIVERS = "sidewalk cycleway footway segregated ramp"


class Traversal(NamedTuple):
    """How a way is travelled in one direction, or how a node is passed. By default it is closed."""

    access: int = Permission.CLOSED
    speed_kmh: float = 1
    town_speed_kmh: float = 1  # used instead if the way lies in a built-up area
    reluctance: float = 1  # multiplies the cost, but not the duration
    pushed: bool = False  # the cyclist walks here
    last_resort: bool = False  # the way is meant for others, so it costs more under any metric
    schedule: int = UNTIMED  # an index into the list of schedules, if the traversal changes with time


TRAVERSAL = np.dtype(list(zip(Traversal._fields, ("u1", "f8", "f8", "f8", "?", "?", "i4"), strict=True)))


def is_ferry(tags: Tags) -> bool:
    return is_line(tags) and "highway" not in tags


def traversal_table(
    all_tags: TagTable, profile: Profile, regions: Array | None = None
) -> tuple[Array, list[Schedule[Traversal]]]:
    """Return a TRAVERSAL record for each way and direction, and the schedules of those that are timed.

    Each distinct set of tags is decided once for each of the `regions` in which it occurs.
    """
    sets, set_of = all_tags.grouped(_reads(profile))
    regions = np.zeros(len(set_of), "S1") if regions is None else regions
    names, region_of = np.unique(regions, return_inverse=True)
    # A case is a set of tags in a region, packed into one number.
    cases, case_of = np.unique(set_of.astype(np.int64) * len(names) + region_of, return_inverse=True)
    case_sets, case_regions = np.divmod(cases, max(len(names), 1))
    table: Array = np.empty((len(cases), len(DIRECTIONS)), TRAVERSAL)
    schedules = list[Schedule[Traversal]]()
    with Progress("Reading the rules", len(cases)) as progress:
        for row, tags in enumerate(sets.subset(case_sets)):
            region = names[case_regions[row]].decode()
            for backward in range(len(DIRECTIONS)):
                if backward and _is_same_both_ways(tags, profile):
                    table[row, 1] = table[row, 0]
                    continue
                decide = partial(traversal_along, profile=profile, backward=backward, region=region)
                table[row, backward] = register_schedule(schedule_of(tags, profile, decide), schedules)
            progress.advance()
    return table.take(case_of, axis=0), schedules


def _reads(profile: Profile) -> Callable[[str], bool]:
    """Return a test of whether a key can make a difference to how this profile travels a way."""
    unread = _UNREAD.split()
    if profile.mode == DRIVING and not profile.pushed_as:
        unread += _UNREAD_BY_DRIVERS.split()
    named = list(_LIMIT_KEYS)
    for each in filter(None, (profile, profile.pushed_as)):
        named += [*each.modes, *each.max_grades, *keys_of(each.rules)]
    return lambda key: not key.startswith(tuple(unread)) or key.startswith(tuple(named))


def _is_same_both_ways(tags: Tags, profile: Profile) -> bool:
    """Tell whether nothing about a way depends on the direction, so that it need be decided only once."""
    keys = " ".join(tags)
    if any(word in keys for word in ("oneway", "conveying", *DIRECTIONS)):
        return False
    return all(allowed_directions(tags, profile))


def is_cycle_route(tags: Tags) -> bool:
    """Tell whether a relation is a cycle route that has been signed."""
    return (
        tags.get("route") == "bicycle" and tags.get("state") != "proposed" and tags.get("signposted") != "no"
    )


def prefer_cycle_routes(extract: Extract, rows: Array, traversals: Array, profile: Profile) -> None:
    """Lower the reluctance of the ways at these rows that are ridden as part of a signed route, in place."""
    if profile.mode != CYCLING:
        return
    sets, set_of = extract.relations.tags.distinct(CYCLE_ROUTE_KEYS)
    routes = extract.relations.subset(np.array([is_cycle_route(tags) for tags in sets], np.bool_)[set_of])
    is_signed = np.isin(extract.ways.ids[rows], routes.way_ids())
    for network in ("lcn", "rcn", "ncn", "icn"):
        is_signed |= extract.ways.tags.subset(rows).is_in(network, ["yes"])
    traversals["reluctance"][is_signed[:, None] & ~traversals["pushed"]] *= profile.cycle_route_reluctance


def cost_factor(traversals: Array, metric: str) -> Array:
    """Return the cost of a millisecond, or under `distance` of a centimetre, for each TRAVERSAL record."""
    if metric == "time":
        return traversals["reluctance"]
    return np.where(traversals["last_resort"], LAST_RESORT_RELUCTANCE, 1)


def traversal_along(tags: Tags, profile: Profile, backward: int, region: str = "") -> Traversal:
    """Return how a way is travelled in one direction. A cyclist who may not ride it may be able to push."""
    direction = DIRECTIONS[backward]
    if allowed_directions(tags, profile)[backward]:
        if is_ferry(tags):
            own = _by_ferry(tags, profile, direction)
        else:
            choices = (tags, *pavements(tags)) if profile.mode == WALKING else (tags,)
            own = min(
                (_by_road(choice, profile, direction, region) for choice in choices),
                key=lambda each: (each.access, each.reluctance / each.speed_kmh),
            )
        if own.access == Permission.OPEN:
            return own
        if own.access != Permission.CLOSED:
            return own._replace(reluctance=own.reluctance * RESTRICTED_RELUCTANCE)
    if profile.pushed_as is None or is_ferry(tags) or is_ruled_out(tags, profile):
        return Traversal()
    if (tags.get("highway"), tags.get("bicycle")) == ("cycleway", "dismount"):
        tags = tags | {"highway": "path"}  # the sign invites pushing, even where cycleways ban walkers
    walked = traversal_along(tags, profile.pushed_as, backward, region)
    if walked.access == Permission.CLOSED:
        return Traversal()
    reluctance = PUSHING_RELUCTANCE * max(walked.reluctance, _reluctance(tags, profile))
    return walked._replace(reluctance=reluctance, pushed=True)


def _by_ferry(tags: Tags, profile: Profile, direction: str) -> Traversal:
    def allows(*modes: str) -> bool:
        return any(tagged_access(tags, (mode,)) == Permission.OPEN for mode in modes)

    # A ferry whose tags allow only smaller travellers than this one is taken to carry nothing larger.
    if "motor_vehicle" in profile.modes:
        is_for_smaller = allows("foot", "bicycle")
    else:
        is_for_smaller = profile.is_vehicle and allows("foot")
    open_by_default = allows("motorcar", "motor_vehicle") or not is_for_smaller
    if "motor_vehicle" in profile.modes and tags.get("ferry") in _PATHS:
        open_by_default = False
    if tags.get("bicycle") == "dismount":  # nobody rides on board anyway
        tags = tags | {"bicycle": "yes"}
    access = way_access(tags, profile, direction, open_by_default)
    if access == Permission.CLOSED:
        return Traversal()
    return Traversal(access, untimed_kmh(tags), untimed_kmh(tags), _reluctance(tags, profile))


def _by_road(tags: Tags, profile: Profile, direction: str, region: str) -> Traversal:
    road_class = road_class_of(tags)
    if road_class not in profile.speeds_kmh and road_class not in profile.speeds_if_allowed_kmh:
        return Traversal()
    open_by_default = _is_open_by_default(tags, profile, road_class, region)
    access = way_access(tags, profile, direction, open_by_default)
    # Two mild bans leave the way as a last resort, since it may be the only link: a walker's from a cycleway,
    # and `use_sidepath`, which sends the traveller to a path alongside.
    is_cycleway_walk = road_class == "cycleway" and profile.mode == WALKING
    last_resort = access == Permission.CLOSED and (is_cycleway_walk or "use_sidepath" in tags.values())
    if last_resort:
        others = {key: value for key, value in tags.items() if value != "use_sidepath"}
        access = way_access(others, profile, direction, open_by_default or is_cycleway_walk)
    if access == Permission.CLOSED:
        return Traversal()
    reluctance = _reluctance(tags, profile) * (LAST_RESORT_RELUCTANCE if last_resort else 1)
    return Traversal(
        access, *_speeds_kmh(tags, profile, direction, region), reluctance, last_resort=last_resort
    )


def _is_open_by_default(tags: Tags, profile: Profile, road_class: str, region: str) -> bool:
    """Tell whether the traveller may use this class of road in this region when no access tag says so."""
    has_own_lane = bool(rules_met(tags, profile.relieved_by))  # such as a pavement or a cycle lane
    if (
        road_class in ("trunk", "trunk_link")
        and profile.mode != DRIVING
        and countries.has_motor_trunks(region)
    ):
        return road_class in profile.speeds_kmh and (has_own_lane or tags.get("motorroad") == "no")
    if road_class == "cycleway" and profile.mode == WALKING and (has_own_lane or "segregated" in tags):
        return True
    return road_class in profile.speeds_kmh or any(
        countries.opens(region, mode, road_class) for mode in profile.modes
    )


def _speeds_kmh(tags: Tags, profile: Profile, direction: str, region: str) -> tuple[float, float]:
    """Return the speed in open country, and in a built-up area."""
    road_class = road_class_of(tags)
    usual_kmh = profile.speeds_kmh.get(road_class) or profile.speeds_if_allowed_kmh[road_class]
    share = profile.share_of_limit.get(road_class) or profile.share_of_limit.get("*", 1)
    top_kmh = profile.top_speeds_kmh.get(road_class, usual_kmh)
    pace = pace_from_power(profile) if road_class in profile.speeds_kmh else 1
    kind = _kind_of_road(tags, road_class)
    national = speed_limits.limits_in(region)
    limit_kmh = _limit_kmh(tags, profile, direction)
    is_living_street = road_class == "living_street" and profile.is_vehicle
    if limit_kmh is None and is_living_street and national.living_street < math.inf:
        limit_kmh = national.living_street
    if limit_kmh is None or (limit_kmh == math.inf and road_class not in _FAST_ROADS):
        speed_kmh = town_speed_kmh = min(pace * usual_kmh, share * getattr(national, kind))
        if road_class not in _FAST_ROADS:
            urban_kmh = national.urban
            if _is_wide(tags):
                urban_kmh = speed_limits.WIDE_STREET_KMH.get(region, urban_kmh)
            town_speed_kmh = min(speed_kmh, share * min(profile.town_limit_kmh, urban_kmh))
    else:
        speed_kmh = town_speed_kmh = min(share * limit_kmh, pace * top_kmh)
    caps_kmh = [profile.speed_caps_kmh[rule] for rule in rules_met(tags, profile.speed_caps_kmh)]
    cap_kmh = town_cap_kmh = min([profile.max_speed_kmh, *caps_kmh])
    if not any(key.startswith("maxspeed:hgv") for key in tags):  # a sign for lorries overrules the table
        for_goods = speed_limits.goods_limits_in(region, profile.weight_t)
        cap_kmh = min(cap_kmh, share * getattr(for_goods, kind))
        town_cap_kmh = cap_kmh if road_class in _FAST_ROADS else min(cap_kmh, share * for_goods.urban)
    return min(speed_kmh, cap_kmh), min(town_speed_kmh, town_cap_kmh)


def _kind_of_road(tags: Tags, road_class: str) -> str:
    """Return the field of `Limits` that applies to a way outside towns."""
    if road_class.startswith("motorway"):
        return "motorway"
    is_divided = tags.get("oneway") == "yes" and (road_class in _FAST_ROADS or _is_wide(tags))
    return "dual_carriageway" if is_divided or tags.get("dual_carriageway") == "yes" else "rural"


def _is_wide(tags: Tags) -> bool:
    """Tell whether a way has two or more lanes in each of its directions."""
    lanes = tags.get("lanes", "")
    return lanes.isdecimal() and int(lanes) >= (2 if tags.get("oneway") in ("yes", "-1") else 4)


def _limit_kmh(tags: Tags, profile: Profile, direction: str) -> float | None:
    """Return the lowest tagged limit that binds the traveller, advisory limits included, or else None."""
    if not profile.is_vehicle:
        return None

    def first_readable(*keys: str) -> float | None:
        return next(filter(None, (values.speed_kmh(tags[key]) for key in keys if key in tags)), None)

    limits = [
        first_readable(f"maxspeed:{kind}:{direction}", f"maxspeed:{kind}")
        for kind in (*profile.modes, "advisory")
    ]
    return min(filter(None, (first_readable(f"maxspeed:{direction}", *_LIMIT_KEYS), *limits)), default=None)


def _reluctance(tags: Tags, profile: Profile) -> float:
    """Return the greatest reluctance that any tag calls for.

    A tag in `relieved_by` halves its excess over 1.
    """
    worst = max((profile.reluctance[rule] for rule in rules_met(tags, profile.reluctance)), default=1)
    return (1 + worst) / 2 if rules_met(tags, profile.relieved_by) else worst


def schedule_of(tags: Tags, profile: Profile, decide: Callable[[Tags], Traversal]) -> Schedule[Traversal]:
    """Return the traversal of a way or a node at each time. `decide` gives the traversal for plain tags.

    A trip with no time given gets the worst access that occurs in working hours. If that is CLOSED, but
    the way is open at some other time, such a trip may still start or end on it.
    """
    tags = with_standard_keys(tags)
    if not any(key.endswith(SUFFIX) for key in tags) and not has_opening_hours(tags):
        return Schedule((), [], decide(tags))

    def traversal_under(holding: list[Clause]) -> Traversal:
        through = decide(_with_clauses(tags, [clause for clause in holding if not clause.is_for_ends]))
        if through.access == Permission.OPEN or not any(clause.is_for_ends for clause in holding):
            return through
        local = _for_local_traffic(decide(_with_clauses(tags, holding)))
        return local if local.access < through.access else through

    clauses = read_clauses(tags, profile, partial(can_read, profile=profile))
    conditions, states = tabulate(clauses, traversal_under)
    if not conditions:
        return Schedule(conditions, states, states[0])
    by_day = [states[combination] for combination in working_hour_combinations(conditions)]
    worst = max(by_day, key=lambda state: (state.access, state.pushed))
    if worst.access == Permission.CLOSED:
        best = min(states, key=lambda state: state.access)
        return Schedule(conditions, states, _for_local_traffic(best))
    # Take the first state with that access, so that a timed speed limit does not slow an untimed trip.
    untimed = next(state for state in states if (state.access, state.pushed) == (worst.access, worst.pushed))
    return Schedule(conditions, states, untimed)


def register_schedule(schedule: Schedule[Traversal], schedules: list[Schedule[Traversal]]) -> Traversal:
    """Return a schedule's untimed traversal.

    If it has conditions, append it to `schedules` and note its index.
    """
    if not schedule.conditions:
        return schedule.untimed
    schedules.append(schedule)
    return schedule.untimed._replace(schedule=len(schedules) - 1)


def _for_local_traffic(traversal: Traversal) -> Traversal:
    """Return the traversal, open only to trips that start or end on the way."""
    if traversal.access != Permission.OPEN:
        return traversal
    return traversal._replace(
        access=Permission.DESTINATION, reluctance=traversal.reluctance * RESTRICTED_RELUCTANCE
    )


def _with_clauses(tags: Tags, holding: list[Clause]) -> Tags:
    """Return the tags as they read while these clauses hold. Values of one key and condition form a list."""
    values_of: dict[tuple[str, Condition], list[str]] = {}
    for clause in holding:
        values_of.setdefault((clause.key, clause.condition), []).append(clause.value)
    return tags | {key: ";".join(dict.fromkeys(listed)) for (key, _), listed in values_of.items()}

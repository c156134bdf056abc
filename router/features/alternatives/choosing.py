"""Choosing routes that really differ from the best one, and that someone might take.

The candidates are the routes over long plateaus, which search/plateaus.py lists with the most promising
first. Each is kept if it differs from those kept before, and is as sensible as the best route.

Where the best route walks along closed streets at either end, all the others keep those walks.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.errors import InputError
from router.core.geometry import E7, METRES_PER_E7, lon_scale
from router.engine.engine import Engine
from router.engine.legs import QueryState, stub_of
from router.engine.placing import SnapOptions
from router.engine.seeds import LEG, Seeds, source_seeds, target_seeds
from router.engine.snapping import AGAINST, ALONG, STOP
from router.engine.trip import Trip
from router.features.alternatives.result import Alternatives
from router.geocode.locating import StopLike
from router.graph.network import Network
from router.graph.profile import TIME_METRICS
from router.graph.streets import east_of, edge_of, is_against, part_of_edge
from router.graph.turns import Permission, TurnGraph, turn_arc
from router.jit.kernels import Bundle, allocating_kernel, bind, bundle, helper, inlined, signed, unsigned
from router.route.result import Route
from router.search import heap
from router.search.ch.query import NO_HIERARCHY, Hierarchy
from router.search.dijkstra import NO_CEILING, grow_corridor
from router.search.graph import NONE
from router.search.plateaus import find_plateaus, via_path
from router.search.workspace import Workspace
from router.storage.scratch import untouched

MAX_STRETCH = 1.4  # times the best route's cost
MAX_SHARED = 0.7  # of the shorter of two routes
MIN_PLATEAU = 0.1  # of the best route's cost
TRIES_PER_ROUTE = 30
ROUNDING = 8  # how far a cost may be off from rounding at its ends; a scenario adds up to 1 for each edge
# Going up one side of a divided road and back down the other passes no junction twice, so it is told by its
# shape: points a step apart along the route, which lie alongside each other and head opposite ways.
STEP_CM = 2000
MAX_STEPS = 200  # A longer route takes longer steps, since its long plateau rules out any small detour.
ALONGSIDE_STEPS = 2
MAX_DOUBLED_STEPS = 6  # a slip road or a hairpin bend does this much
OPPOSED = -0.8  # Two headings are opposite if the cosine between them is less than this.
MAX_ROUTES = 1000  # far more than can differ from each other


class _State(NamedTuple):
    """What the kernels read of the map, and one thread's scratch arrays."""

    edges: Array
    points: Array
    turns: TurnGraph
    turn_cost_per_ms: float
    scales: Array  # a scenario's factor on that, for the turns after each directed edge; else empty
    hierarchy: Hierarchy
    work: Workspace
    sources: Seeds
    targets: Seeds
    plateaus: Array  # a heap
    directed: Array  # the edges of the best route, then of the others that are kept, then of the candidate
    edge_marks: Array  # how much of each edge the marked route covers
    junction_marks: Array  # 1 for each junction that the marked route passes
    steps: Array  # points along a route, as (north, east) rows


class _Question(NamedTuple):
    """The numbers of seeds, and the limits on the paths between them."""

    source_count: int
    target_count: int
    walks_cost: int  # what a route costs beyond its path
    max_cost: int
    min_span: int


class _Survey(NamedTuple):
    """What lies along a route. Its duration and length leave out the doors, and count walks as driven."""

    duration_ms: int
    length_cm: int
    restricted_cm: int
    penalty: int  # the part of the cost that is for entering restricted roads, turning round, and walks


def find_alternatives(
    engine: Engine, ends: Sequence[StopLike], count: int, snap: SnapOptions
) -> Alternatives:
    """Return the best route between two stops and others that differ from it, at most `count` in all.

    Raises:
        InputError: `count` is not a whole number above 0.
        RouterError: A stop cannot be placed, or there is no route, as for `Router.route`.
    """
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise InputError(f"count must be a whole number of routes, 1 or more, not {count!r:.60}.")
    route = Route(engine.route(engine.snap(ends, snap)))
    return Alternatives([route, *other_routes(engine, route, int(count) - 1)])


def other_routes(engine: Engine, best: Route, count: int) -> list[Route]:
    """Return up to `count` alternatives to a best route of one leg, cheapest first."""
    trip = best._trip
    if not count or not best.cost or (engine.walks and _is_all_walked(trip.legs[0])):
        return []
    ends, walks_cost = _open_ends(engine, trip) if engine.walks else (trip.stops.records, 0)
    with engine.borrowed(_Chooser) as chooser:
        others = chooser.others(trip, ends, walks_cost, min(count, MAX_ROUTES))
    return sorted(map(Route, others), key=lambda route: route.cost)


def _is_all_walked(leg: Record) -> bool:
    return bool(leg["walked_first"] + leg["walked_last"] == leg["edge_count"])


def _open_ends(engine: Engine, trip: Trip) -> tuple[Array, int]:
    """Return the two STOPs between which a trip is on open streets, and the cost of its walks beyond them."""
    leg = trip.legs[0]
    if not leg["walked_first"] and not leg["walked_last"]:
        return trip.stops.records, 0
    ends = trip.stops.records.copy()
    for end, walked, is_last in ((ends[0], leg["walked_first"], False), (ends[1], leg["walked_last"], True)):
        if walked:
            directed = int(trip.edges[-1 - walked if is_last else walked])
            length_cm = engine.network.streets.edges["length_cm"][edge_of(directed)]
            end["edge"] = edge_of(directed)
            end["junction"] = NONE
            end["direction"] = AGAINST if is_against(directed) else ALONG
            end["along_cm"] = 0 if is_against(directed) == is_last else length_cm
    between, _ = engine.legs(ends[:1], ends[1:], engine.choose("auto"))
    return ends, int(leg["cost"] - between["cost"][0])


class _Chooser:
    """One thread's scratch arrays, with the kernels bound to them. Passing each would add a quarter."""

    def __init__(self, network: Network, query: QueryState) -> None:
        turns = network.turns
        self._state = _State(
            edges=query.edges,
            points=network.streets.points,
            turns=turns,
            turn_cost_per_ms=float(network.info.metric in TIME_METRICS and not network.user_graph),
            scales=network.weighting.scales if network.weighting else np.empty(0),
            hierarchy=query.hierarchy,
            work=query.work,
            sources=query.sources,
            targets=query.targets,
            plateaus=untouched((turns.graph.vertex_count + heap.SPARE,), np.int64),
            directed=query.directed,
            edge_marks=untouched((len(query.edges),), np.int32),
            junction_marks=untouched((len(turns.junctions),), np.uint8),
            steps=np.empty((MAX_STEPS + 1, 2)),
        )
        bundled = bundle(self._state)
        self._ask = bind(_ask, bundled, like=(STOP, LEG, 0))
        self._choose = bind(_choose, bundled, like=(STOP, LEG, _Question(0, 0, 0, 0, 0)))

    def others(self, best: Trip, ends: Array, walks_cost: int, count: int) -> list[Trip]:
        """Return up to `count` trips that differ from the best one between its open `ends`."""
        state = self._state
        state.directed[: len(best.edges)] = best.edges
        legs = best.legs.repeat(1 + count)
        question = self._ask(ends, legs, walks_cost)
        if state.hierarchy is NO_HIERARCHY:
            sources = state.sources.seeds[: question.source_count]
            targets = state.targets.seeds[: question.target_count]
            grow_corridor(state.turns.graph, state.work, sources, targets, question.max_cost)
        kept = self._choose(ends, legs, question)
        first_edges = legs["first_edge"].tolist()
        edge_counts = legs["edge_count"].tolist()
        legs["first_edge"] = 0
        trips = []
        for index in range(1, kept):
            edges = state.directed[first_edges[index] : first_edges[index] + edge_counts[index]].copy()
            trips.append(Trip(best.network, best.stops, legs[index : index + 1], edges, "plateaus"))
        return trips


@allocating_kernel
def _ask(bundled: Bundle[_State], ends: Array, legs: Array, walks_cost: int) -> _Question:
    """Write the seeds of both ends, and work out the limits from the best route."""
    state = bundled.contents
    best = legs[0]
    # A penalty that every route pays, such as for a gate at one end, must not buy a longer detour.
    unpenalised = best.cost - _survey(state, best).penalty
    return _Question(
        source_count=source_seeds(state.edges, state.turns, ends[0], state.sources),
        target_count=target_seeds(state.edges, state.turns, ends[1], state.targets),
        walks_cost=walks_cost,
        max_cost=min(best.cost + int((MAX_STRETCH - 1) * unpenalised), NO_CEILING) - walks_cost,
        min_span=int(MIN_PLATEAU * unpenalised),
    )


@allocating_kernel
def _choose(bundled: Bundle[_State], ends: Array, legs: Array, question: _Question) -> int:
    """Judge the route over each plateau in turn, and return how many routes are kept, with the best.

    `legs` begins as copies of the best route's LEG, and gets one for each route that is kept.
    """
    state = bundled.contents
    work = state.work
    sources = state.sources.seeds[: question.source_count]
    targets = state.targets.seeds[: question.target_count]
    size = find_plateaus(
        state.hierarchy, work, sources, targets, question.max_cost, question.min_span, state.plateaus
    )
    best = legs[0]
    best_survey = _survey(state, best)
    _, best_revisits = _mark(state, best)
    _unmark(state, best)
    kept = 1
    used = best.edge_count
    for _ in range(min(size, TRIES_PER_ROUTE * (len(legs) - 1))):
        cost, length = via_path(state.hierarchy, work, sources, heap.item_of(state.plateaus[0]))
        size = heap.pop(state.plateaus, size)
        if length == NONE or used + length + best.edge_count >= len(state.directed):
            continue
        leg = legs[kept]
        leg.cost = cost + question.walks_cost
        leg.settled = work.touched[0]
        leg.first_edge = used
        _lay_out(state, question, ends[0], work.path[:length], best, leg)
        length_cm, revisits = _mark(state, leg)
        is_fresh = revisits <= best_revisits and _differs_from_all(state, legs[:kept], length_cm)
        _unmark(state, leg)
        if not is_fresh:
            continue
        survey = _survey(state, leg)
        if _is_as_sensible(state, leg, survey, best, best_survey):
            # The doors and the walks are the best route's, so only the difference needs measuring.
            leg.duration_ms = best.duration_ms + survey.duration_ms - best_survey.duration_ms
            leg.length_cm = best.length_cm + survey.length_cm - best_survey.length_cm
            used += leg.edge_count
            kept += 1
            if kept == len(legs):
                break
    return kept


@helper
def _lay_out(
    state: _State, question: _Question, start: Record, path: Array, best: Record, leg: Record
) -> None:
    """Write a candidate's edges: the best route's first walk, then the path, then its last walk."""
    first = stub_of(state.sources, question.source_count, path[0])
    last = stub_of(state.targets, question.target_count, path[-1])
    directed = state.directed[leg.first_edge :]
    count = 0
    for edge in state.directed[: best.walked_first]:
        directed[count] = edge
        count += 1
    if start.junction == NONE:  # From mid-street, the search begins after the first edge.
        directed[count] = first.edge
        count += 1
    for vertex in path:
        directed[count] = state.turns.vertex_edges[vertex]
        count += 1
    for edge in state.directed[best.edge_count - best.walked_last : best.edge_count]:
        directed[count] = edge
        count += 1
    leg.edge_count = count
    leg.start_cm = best.start_cm if best.walked_first else first.offset_cm
    leg.end_cm = best.end_cm if best.walked_last else last.offset_cm


@inlined
def _piece(state: _State, leg: Record, index: int) -> tuple[int, int, int]:
    """Return a leg's nth directed edge, and from where to where it is travelled."""
    edge = signed(state.directed[unsigned(leg.first_edge + index)])
    from_cm = leg.start_cm if index == 0 else 0
    to_cm = leg.end_cm if index == leg.edge_count - 1 else state.edges[edge_of(edge)].length_cm
    return edge, from_cm, to_cm


@helper
def _survey(state: _State, leg: Record) -> _Survey:
    turns = state.turns
    duration_ms = length_cm = restricted_cm = 0
    travel_cost = 0.0
    for index in range(leg.edge_count):
        edge, from_cm, to_cm = _piece(state, leg, index)
        record = turns.directed_edges[edge]
        whole_cm = signed(state.edges[edge_of(edge)].length_cm)
        turn_ms = 0
        if index + 1 < leg.edge_count:
            arc = turn_arc(turns, edge, signed(state.directed[leg.first_edge + index + 1]))
            turn_ms = 0 if arc == NONE else turns.delays_ms[turns.delays[arc]]
        cost = signed(record.cost)
        edge_ms = signed(record.duration_ms)
        if to_cm - from_cm < whole_cm:
            cost = part_of_edge(cost, from_cm, to_cm, whole_cm)
            edge_ms = part_of_edge(edge_ms, from_cm, to_cm, whole_cm)
        duration_ms += edge_ms + turn_ms
        length_cm += to_cm - from_cm
        if record.access != Permission.OPEN:
            restricted_cm += to_cm - from_cm
        if leg.walked_first <= index < leg.edge_count - leg.walked_last:
            scale = state.scales[edge] if len(state.scales) else 1.0
            travel_cost += cost + turn_ms * state.turn_cost_per_ms * scale
    return _Survey(duration_ms, length_cm, restricted_cm, max(leg.cost - round(travel_cost), 0))


@helper
def _mark(state: _State, leg: Record) -> tuple[int, int]:
    """Mark how much a route covers of each edge, and the junctions that it passes.

    Returns its length, and how often it comes back to an edge or a junction.
    """
    length_cm = revisits = 0
    for index in range(leg.edge_count):
        directed, from_cm, to_cm = _piece(state, leg, index)
        edge = state.edges[edge_of(directed)]
        tail, head = (edge.end, edge.start) if is_against(directed) else (edge.start, edge.end)
        if from_cm == 0:
            state.junction_marks[tail] = 1
        if to_cm > from_cm:
            length_cm += to_cm - from_cm
            revisits += state.edge_marks[edge_of(directed)] > 0
            state.edge_marks[edge_of(directed)] += to_cm - from_cm
        if to_cm == edge.length_cm:
            revisits += state.junction_marks[head]
            state.junction_marks[head] = 1
    return length_cm, revisits


@helper
def _unmark(state: _State, leg: Record) -> None:
    for directed in state.directed[leg.first_edge : leg.first_edge + leg.edge_count]:
        edge = state.edges[edge_of(directed)]
        state.edge_marks[edge_of(directed)] = 0
        state.junction_marks[edge.start] = 0
        state.junction_marks[edge.end] = 0


@helper
def _differs_from_all(state: _State, kept: Array, length_cm: int) -> bool:
    """Tell whether the marked route, which is so long, shares little enough with each that is kept."""
    for other in kept:
        other_cm = shared_cm = 0
        for index in range(other.edge_count):
            directed, from_cm, to_cm = _piece(state, other, index)
            marked_cm = _marked_cm(state, edge_of(directed))
            other_cm += to_cm - from_cm
            if marked_cm and to_cm > from_cm:
                shared_cm += max(marked_cm, to_cm - from_cm)
        if shared_cm > MAX_SHARED * min(length_cm, other_cm):
            return False
    return True


@inlined
def _marked_cm(state: _State, index: int) -> int:
    """Return how much of an edge is marked. Ways may overlap, so one with the same ends and length counts."""
    edge = state.edges[index]
    marked_cm: int = state.edge_marks[index]
    if not marked_cm and state.junction_marks[edge.start] and state.junction_marks[edge.end]:
        junction = state.turns.junctions[edge.start]
        for leaving in state.turns.exits[junction.first_exit : junction.first_exit + junction.exit_count]:
            other = state.edges[edge_of(leaving)]
            head = other.start if is_against(leaving) else other.end
            if head == edge.end and other.length_cm == edge.length_cm:
                marked_cm += state.edge_marks[edge_of(leaving)]
    return marked_cm


@inlined
def _is_as_sensible(state: _State, leg: Record, survey: _Survey, best: Record, best_survey: _Survey) -> bool:
    """Allow gates, private roads and turning back only as far as the best route needs them too."""
    if survey.penalty > best_survey.penalty + ROUNDING + max(leg.edge_count, best.edge_count):
        return False
    if survey.restricted_cm > MAX_STRETCH * best_survey.restricted_cm:
        return False
    step_cm = max(STEP_CM, max(survey.length_cm, best_survey.length_cm) // MAX_STEPS + 1)
    excess = _doubled_steps(state, leg, step_cm) - MAX_DOUBLED_STEPS
    return excess <= 0 or excess <= _doubled_steps(state, best, step_cm)


@helper
def _doubled_steps(state: _State, leg: Record, step_cm: int) -> int:
    """Count the steps on which a route runs back alongside itself."""
    steps = state.steps
    count = 0
    for later in range(1, _take_steps(state, leg, step_cm) - 1):
        earlier = later - 1
        while earlier >= 0:
            north = steps[later, 0] - steps[earlier, 0]
            east = steps[later, 1] - steps[earlier, 1]
            if north * north + east * east <= ALONGSIDE_STEPS**2 and _cosine(steps, earlier, later) < OPPOSED:
                count += 1
                break
            # Each point is within one step of the next, so those just before a far one are far too.
            earlier -= max(int(max(abs(north), abs(east))) - ALONGSIDE_STEPS, 1)
    return count


@inlined
def _cosine(steps: Array, a: int, b: int) -> float:
    """Return the cosine between the headings of two steps, or less in size if either is round a bend."""
    north: float = (steps[a + 1, 0] - steps[a, 0]) * (steps[b + 1, 0] - steps[b, 0])
    east: float = (steps[a + 1, 1] - steps[a, 1]) * (steps[b + 1, 1] - steps[b, 1])
    return north + east


@helper
def _take_steps(state: _State, leg: Record, step_cm: int) -> int:
    """Write a route's point at every step to state.steps, on a flat map in units of a step. Count them."""
    points = state.points
    origin = points[state.edges[edge_of(state.directed[leg.first_edge])].first_point]
    north_scale = 100 * METRES_PER_E7 / step_cm
    east_scale = north_scale * lon_scale(origin.lat_e7 / E7)
    count = 0
    ahead_cm = 0  # how far into the piece the next step ends
    for index in range(leg.edge_count):
        directed, from_cm, to_cm = _piece(state, leg, index)
        edge = state.edges[edge_of(directed)]
        while from_cm + ahead_cm < to_cm:
            along_cm = edge.length_cm - from_cm - ahead_cm if is_against(directed) else from_cm + ahead_cm
            north_e7, east_e7 = _point_along(points, edge, along_cm, origin)
            state.steps[count, 0] = north_scale * north_e7
            state.steps[count, 1] = east_scale * east_e7
            count += 1
            ahead_cm += step_cm
        ahead_cm -= to_cm - from_cm
    return count


@inlined
def _point_along(points: Array, edge: Record, along_cm: int, origin: Record) -> tuple[float, float]:
    """Return how far north and east of the origin, in 1e-7 degrees, an edge is so far from its start."""
    index = signed(edge.first_point) + 1
    while index < edge.last_point and points[index].along_cm < along_cm:
        index += 1
    before = points[index - 1]
    after = points[index]
    share = (along_cm - before.along_cm) / max(after.along_cm - before.along_cm, 1)
    north_e7 = before.lat_e7 - origin.lat_e7 + share * (after.lat_e7 - before.lat_e7)
    east_e7 = east_of(before.lon_e7, origin.lon_e7) + share * east_of(after.lon_e7, before.lon_e7)
    return north_e7, east_e7

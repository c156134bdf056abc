"""From the best states back to the streets travelled, and each fix's position on them."""

import math

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import E7, flat_distance_m, lon_scale, wrapped
from router.engine.snapping import project
from router.features.matching.model import FOLLOWER, reach_m, straight_m
from router.features.matching.transitions import MatchWorkspace
from router.features.matching.viterbi import NOW, Trellis
from router.graph.streets import StreetIndex, edge_of, is_against, part_of_edge, reverse
from router.jit.kernels import Bundle, allocating_kernel, helper, inlined, signed
from router.search.graph import FORWARD, NONE, cheapest_arc, slot_of

# The part of a directed edge that was travelled. It may have no length. It begins `along_cm` into its
# stretch, with a U-turn if `turns_round`. Its cost and duration are the map's, with the turn at its end.
PART = np.dtype(
    [(name, "<i8") for name in ("along_cm", "cost", "duration_ms")]
    + [(name, "<i4") for name in ("stretch", "vertex", "edge", "from_cm", "to_cm", "turns_round")]
)
# A stretch is parts[first_part:last_part], and runs from fixes[first_fix] to fixes[last_fix].
STRETCH = np.dtype(
    [(name, "<i8") for name in ("first_part", "last_part", "first_fix", "last_fix", "turns_round")]
    + [(name, "<i8") for name in ("length_cm", "cost", "duration_ms")]
    + [("confidence", "<f8")]
)
# A stretch's confidence is the mean of its steps'. A step's falls from 1 once it costs more than
# USUAL_STEP_COST, and is halved if its fixes are HALF_SURE_M apart.
USUAL_STEP_COST = 3.0
HALF_SURE_M = 1500
FOLLOWER_SEARCH_REACHES = 4  # a follower is looked for along the path for this many times its `reach_m`


@allocating_kernel
def unwind(bundled: Bundle[MatchWorkspace], trellis: Trellis, fixes: Array) -> tuple[Array, Array]:
    """Return the STRETCHes and their PARTs, and put the fixes on them."""
    states = trellis.states
    links = trellis.links
    # The best states are found last to first, so `chain` is filled from its end.
    chain = np.empty(trellis.tally[NOW].layer_count, np.int64)
    count = 0
    part_count = 0
    number = signed(trellis.tally[NOW].best_state)
    stretch_count = 0
    ends_stretch = True
    while len(chain) and number != NONE:
        state = states[number]
        if not (state.begins and ends_stretch):  # a stretch needs more than one fix
            count += 1
            stretch_count += state.begins
            chain[-count] = number
            part_count += _link_count(links, state.link) + (state.begins or state.turns_round)
        number = signed(state.parent)
        ends_stretch = state.begins
    stretches = np.zeros(stretch_count, STRETCH)
    parts = np.zeros(part_count, PART)
    _fill_parts(bundled.contents, trellis, chain[len(chain) - count :], fixes, stretches, parts)
    _measure(bundled.contents, stretches, parts)
    _place_fixes(bundled.contents, fixes, stretches, parts)
    return stretches, parts


@inlined
def _link_count(links: Array, link: int) -> int:
    count = 0
    while link != NONE:
        link = links[link].previous
        count += 1
    return count


@inlined
def _start_part(work: MatchWorkspace, part: Record, stretch: int, vertex: int, from_cm: int) -> None:
    """Fill in a part that runs from `from_cm` to the end of its edge. The caller may cut it short."""
    part.stretch = stretch
    part.vertex = vertex
    part.edge = work.turns.vertex_edges[vertex]
    part.from_cm = from_cm
    part.to_cm = work.index.edges[edge_of(part.edge)].length_cm


@helper
def _turning_cm(work: MatchWorkspace, part: Record, between: Array) -> int:
    """Return where on a part's edge the traveller turned round: at the furthest of the followers."""
    trial = work.near[0]
    furthest_cm = signed(part.to_cm)
    length_cm = work.index.edges[edge_of(part.edge)].length_cm
    for fix in between:
        if fix.role != FOLLOWER:
            break
        trial.lat = fix.lat
        trial.lon = fix.lon
        trial.edge = NONE
        project(work.index, edge_of(part.edge), trial, lon_scale(fix.lat), reach_m(fix))
        if trial.edge != NONE:
            offset_cm = length_cm - trial.along_cm if is_against(part.edge) else trial.along_cm
            furthest_cm = max(furthest_cm, offset_cm)
    return furthest_cm


@helper
def _fill_parts(
    work: MatchWorkspace, trellis: Trellis, chain: Array, fixes: Array, stretches: Array, parts: Array
) -> None:
    """Fill in the parts along a chain of states, the extent of each stretch, and where each step lies."""
    stretch = NONE
    used = 0
    steps = 0
    for number in chain:
        state = trellis.states[number]
        fix = fixes[state.fix]
        if state.begins:
            stretch += 1
            steps = 0
            stretches[stretch].first_part = used
            stretches[stretch].first_fix = state.fix
            _start_part(work, parts[used], stretch, state.vertex, state.offset_cm)
            used += 1
        else:
            parent = trellis.states[state.parent]
            last = parts[used - 1]
            length_cm = work.index.edges[edge_of(last.edge)].length_cm
            if state.turns_round:
                last.to_cm = _turning_cm(work, last, fixes[parent.fix + 1 : state.fix])
                back = work.turns.directed_edges[reverse(last.edge)].first_vertex
                _start_part(work, parts[used], stretch, back, length_cm - last.to_cm)
                parts[used].turns_round = 1
                used += 1
            parts[used - 1].to_cm = length_cm
            link = state.link
            count = _link_count(trellis.links, state.link)
            for position in range(used + count - 1, used - 1, -1):
                _start_part(work, parts[position], stretch, trellis.links[link].vertex, 0)
                link = trellis.links[link].previous
            used += count
            steps += 1
            doubt = max(state.score - parent.score - USUAL_STEP_COST, 0.0) / USUAL_STEP_COST
            sure = math.exp(-doubt) / (1 + (straight_m(fixes[parent.fix], fix) / HALF_SURE_M) ** 2)
            stretches[stretch].confidence += (sure - stretches[stretch].confidence) / steps
        parts[used - 1].to_cm = state.offset_cm
        fix.stretch = stretch
        fix.part = used - 1
        fix.offset_cm = state.offset_cm
        stretches[stretch].last_part = used
        stretches[stretch].last_fix = state.fix


@helper
def _measure(work: MatchWorkspace, stretches: Array, parts: Array) -> None:
    """Give each part its cost and duration, and each stretch its totals."""
    turns = work.turns
    for index, part in enumerate(parts):
        stretch = stretches[part.stretch]
        record = turns.directed_edges[part.edge]
        length_cm = work.index.edges[edge_of(part.edge)].length_cm
        whole_ms = signed(record.duration_ms)
        part.cost = part_of_edge(record.cost, part.from_cm, part.to_cm, length_cm)
        part.duration_ms = part_of_edge(whole_ms, part.from_cm, part.to_cm, length_cm)
        if index + 1 < stretch.last_part and not parts[index + 1].turns_round:
            arc = cheapest_arc(
                turns.graph, slot_of(part.vertex, FORWARD), slot_of(parts[index + 1].vertex, FORWARD)
            )
            part.cost += turns.graph.arcs[arc].cost - record.cost
            part.duration_ms += turns.delays_ms[turns.delays[arc]]
        part.along_cm = stretch.length_cm
        stretch.length_cm += part.to_cm - part.from_cm
        stretch.cost += part.cost
        stretch.duration_ms += part.duration_ms
        stretch.turns_round += part.turns_round


@inlined
def _point_at(index: StreetIndex, directed: int, offset_cm: int) -> tuple[float, float]:
    """Return the (lat, lon) at an offset along a directed edge."""
    edge = index.edges[edge_of(directed)]
    along_cm = edge.length_cm - offset_cm if is_against(directed) else offset_cm
    point = signed(edge.first_point)
    while point + 1 < edge.last_point and index.points[point + 1].along_cm < along_cm:
        point += 1
    a = index.points[point]
    b = index.points[point + 1]
    share = (along_cm - a.along_cm) / max(b.along_cm - a.along_cm, 1)
    lat = (a.lat_e7 + share * (b.lat_e7 - a.lat_e7)) / E7
    lon = a.lon_e7 / E7 + share * wrapped(b.lon_e7 / E7 - a.lon_e7 / E7)
    return lat, wrapped(lon) if abs(lon) > 180 else lon


@inlined
def _place_between(work: MatchWorkspace, fix: Record, before: Record, after: Record, parts: Array) -> None:
    """Put a fix on the nearest point of the path between two that are placed, if any is in reach."""
    trial = work.near[0]
    east_scale = lon_scale(fix.lat)
    nearest_m = reach_m(fix)
    trial.lat = fix.lat
    trial.lon = fix.lon
    for number in range(before.part, after.part + 1):
        part = parts[number]
        trial.edge = NONE
        if part.along_cm - before.along_cm > 100 * FOLLOWER_SEARCH_REACHES * reach_m(fix):
            break
        project(work.index, edge_of(part.edge), trial, east_scale, nearest_m)
        if trial.edge == NONE:
            continue
        length_cm = work.index.edges[trial.edge].length_cm
        offset_cm = length_cm - trial.along_cm if is_against(part.edge) else trial.along_cm
        offset_cm = max(offset_cm, before.offset_cm if number == before.part else part.from_cm)
        offset_cm = min(offset_cm, after.offset_cm if number == after.part else part.to_cm)
        lat, lon = _point_at(work.index, part.edge, offset_cm)
        off_m = flat_distance_m(fix.lat, fix.lon, lat, lon)
        if off_m < nearest_m:
            nearest_m = off_m
            fix.stretch = part.stretch
            fix.part = number
            fix.offset_cm = offset_cm


@helper
def _place_fixes(work: MatchWorkspace, fixes: Array, stretches: Array, parts: Array) -> None:
    """Put the followers on the path too, in order, and give every fix that is on it its point."""
    before = NONE  # the last fix that is on the path
    after = 0  # the next one
    for index, fix in enumerate(fixes):
        while after < len(fixes) and (after <= index or fixes[after].stretch == NONE):
            after += 1
        if fix.role == FOLLOWER and before != NONE:
            is_within_stretch = after < len(fixes) and fixes[after].stretch == fixes[before].stretch
            if is_within_stretch or before == index - 1:
                _place_between(work, fix, fixes[before], fixes[after if is_within_stretch else before], parts)
        if fix.stretch != NONE:
            part = parts[fix.part]
            before = index
            fix.road_lat, fix.road_lon = _point_at(work.index, part.edge, fix.offset_cm)
            fix.along_cm = part.along_cm + fix.offset_cm - part.from_cm
            stretches[fix.stretch].last_fix = index

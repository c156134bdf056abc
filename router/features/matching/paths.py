"""From the best states back to the streets travelled, and each fix's place on them."""

import math

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import E7
from router.engine.snapping import project
from router.features.matching.model import FOLLOWER, apart_m, chord_m, reach_m
from router.features.matching.transitions import Workspace
from router.features.matching.viterbi import Trellis
from router.graph.streets import StreetIndex, edge_of, is_against, part_of_edge, reverse
from router.jit.kernels import Bundle, allocating_kernel, helper, inlined, signed
from router.search.graph import FORWARD, NONE, cheapest_arc, slot_of

# The part of a directed edge that was travelled, which may be none of it. It begins `along_cm` into its
# stretch. Its cost and duration are the map's, with the turn at its end.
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
USUAL_STEP_COST = 3.0  # a step that costs no more casts no doubt
HALF_SURE_M = 1500  # the way between fixes that are this far apart is as much guessed as known


@allocating_kernel
def unwind(bundled: Bundle[Workspace], trellis: Trellis, fixes: Array) -> tuple[Array, Array]:
    """Return the STRETCHes and their PARTs, and put the fixes on them."""
    states = trellis.states
    links = trellis.links
    chain = np.empty(trellis.tally[0].layers, np.int64)
    count = 0
    room = 0
    number = signed(trellis.tally[0].lead_state)
    stretch_count = 0
    is_last = True
    while len(chain) and number != NONE:
        state = states[number]
        if not (state.begins and is_last):  # one fix alone is no stretch
            count = count + 1
            stretch_count = stretch_count + state.begins
            chain[-count] = number
            room += _link_count(links, state.link) + (state.begins or state.turns_round)
        number = signed(state.parent)
        is_last = state.begins
    stretches = np.zeros(stretch_count, STRETCH)
    parts = np.zeros(room, PART)
    _lay_parts(bundled.contents, trellis, chain[len(chain) - count :], fixes, stretches, parts)
    _measure(bundled.contents, stretches, parts)
    _place_fixes(bundled.contents, fixes, stretches, parts)
    return stretches, parts


@inlined
def _link_count(links: Array, link: int) -> int:
    count = 0
    while link != NONE:
        link = links[link].previous
        count = count + 1
    return count


@inlined
def _open_part(work: Workspace, part: Record, stretch: int, vertex: int, from_cm: int) -> None:
    """Let a part run to the end of its edge."""
    part.stretch = stretch
    part.vertex = vertex
    part.edge = work.turns.vertex_edges[vertex]
    part.from_cm, part.to_cm = from_cm, work.index.edges[edge_of(part.edge)].length_cm


@helper
def _turning_cm(work: Workspace, part: Record, between: Array) -> int:
    """Return where one turned round after a part: as far along its edge as the followers go."""
    trial = work.near[0]
    furthest_cm = signed(part.to_cm)
    length_cm = work.index.edges[edge_of(part.edge)].length_cm
    for fix in between:
        if fix.role != FOLLOWER:
            break
        trial.lat = fix.lat
        trial.lon = fix.lon
        trial.edge = NONE
        project(work.index, edge_of(part.edge), trial, math.cos(math.radians(fix.lat)), reach_m(fix))
        if trial.edge != NONE:
            offset_cm = length_cm - trial.along_cm if is_against(part.edge) else trial.along_cm
            furthest_cm = max(furthest_cm, offset_cm)
    return furthest_cm


@helper
def _lay_parts(
    work: Workspace, trellis: Trellis, chain: Array, fixes: Array, stretches: Array, parts: Array
) -> None:
    current = NONE
    used = 0
    steps = 0
    for number in chain:
        state = trellis.states[number]
        fix = fixes[state.fix]
        if state.begins:
            current = current + 1
            steps = 0
            stretches[current].first_part = used
            stretches[current].first_fix = state.fix
            _open_part(work, parts[used], current, state.vertex, state.offset_cm)
            used += 1
        else:
            parent = trellis.states[state.parent]
            last = parts[used - 1]
            length_cm = work.index.edges[edge_of(last.edge)].length_cm
            if state.turns_round:
                last.to_cm = _turning_cm(work, last, fixes[parent.fix + 1 : state.fix])
                back = work.turns.directed_edges[reverse(last.edge)].first_vertex
                _open_part(work, parts[used], current, back, length_cm - last.to_cm)
                parts[used].turns_round = 1
                used = used + 1
            parts[used - 1].to_cm = length_cm
            link = state.link
            count = _link_count(trellis.links, state.link)
            for place in range(used + count - 1, used - 1, -1):
                _open_part(work, parts[place], current, trellis.links[link].vertex, 0)
                link = trellis.links[link].previous
            used = used + count
            steps = steps + 1
            doubt = max(state.score - parent.score - USUAL_STEP_COST, 0.0) / USUAL_STEP_COST
            sure = math.exp(-doubt) / (1 + (chord_m(fixes[parent.fix], fix) / HALF_SURE_M) ** 2)
            stretches[current].confidence += (sure - stretches[current].confidence) / steps
        parts[used - 1].to_cm = state.offset_cm
        fix.stretch = current
        fix.piece = used - 1
        fix.offset_cm = state.offset_cm
        stretches[current].last_part = used
        stretches[current].last_fix = state.fix


@helper
def _measure(work: Workspace, stretches: Array, parts: Array) -> None:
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
    edge = index.edges[edge_of(directed)]
    along_cm = edge.length_cm - offset_cm if is_against(directed) else offset_cm
    point = signed(edge.first_point)
    while point + 1 < edge.last_point and index.points[point + 1].along_cm < along_cm:
        point += 1
    a = index.points[point]
    b = index.points[point + 1]
    share = (along_cm - a.along_cm) / max(b.along_cm - a.along_cm, 1)
    east = (b.lon_e7 / E7 - a.lon_e7 / E7 + 180) % 360 - 180
    lon = a.lon_e7 / E7 + share * east
    return (a.lat_e7 + share * (b.lat_e7 - a.lat_e7)) / E7, lon - math.copysign(360, lon) * (abs(lon) > 180)


@inlined
def _place_between(work: Workspace, fix: Record, before: Record, after: Record, parts: Array) -> None:
    """Put a fix on the nearest point of the path between two that are placed, if any is in reach."""
    trial = work.near[0]
    narrowing = math.cos(math.radians(fix.lat))
    least_m = reach_m(fix)
    trial.lat = fix.lat
    trial.lon = fix.lon
    for number in range(before.piece, after.piece + 1):
        part = parts[number]
        trial.edge = NONE
        if part.along_cm - before.along_cm > 400 * reach_m(fix):
            break  # a follower is near the fix before it
        project(work.index, edge_of(part.edge), trial, narrowing, least_m)
        if trial.edge == NONE:
            continue
        length_cm = work.index.edges[trial.edge].length_cm
        offset_cm = length_cm - trial.along_cm if is_against(part.edge) else trial.along_cm
        offset_cm = max(offset_cm, before.offset_cm if number == before.piece else part.from_cm)
        offset_cm = min(offset_cm, after.offset_cm if number == after.piece else part.to_cm)
        lat, lon = _point_at(work.index, part.edge, offset_cm)
        off_m = apart_m(lat, lon, fix.lat, fix.lon, narrowing)
        if off_m < least_m:
            least_m = off_m
            fix.stretch = part.stretch
            fix.piece = number
            fix.offset_cm = offset_cm


@helper
def _place_fixes(work: Workspace, fixes: Array, stretches: Array, parts: Array) -> None:
    """Put the followers on the path too, in order, and give every fix that is on it its point."""
    before = NONE
    after = 0
    for index, fix in enumerate(fixes):
        while after < len(fixes) and (after <= index or fixes[after].stretch == NONE):
            after += 1
        if fix.role == FOLLOWER and before != NONE:
            goes_on = after < len(fixes) and fixes[after].stretch == fixes[before].stretch
            if goes_on or before == index - 1:
                _place_between(work, fix, fixes[before], fixes[after if goes_on else before], parts)
        if fix.stretch != NONE:
            part = parts[fix.piece]
            before = index
            fix.road_lat, fix.road_lon = _point_at(work.index, part.edge, fix.offset_cm)
            fix.along_cm = part.along_cm + fix.offset_cm - part.from_cm
            stretches[fix.stretch].last_fix = index

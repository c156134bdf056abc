"""The forward pass of Viterbi's algorithm. It may leave a fix out, or break the match, each at a cost."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, records
from router.features.matching.model import BREAKING, FOLLOWER, SPIKE, allowed_s, beta_m, chord_m, leaving_out
from router.features.matching.transitions import (
    LINK,
    MOST_EDGES,
    MOST_LABELS,
    STATE,
    Workspace,
    begin_search,
    find_candidates,
    finish_search,
    keep_way,
    offer_beginnings,
    seed,
)
from router.jit.kernels import Bundle, allocating_kernel, helper, inlined, signed
from router.search.graph import NONE
from router.storage.scratch import untouched

MOST_LEFT_OUT = 8  # steps in a row, within a stretch
MOST_APART_M = 30_000
# A silence breaks the match if it is this long, several times the interval before it, and ends elsewhere.
GAP_S = 600
GAP_INTERVALS = 5
GAP_M = 300
# So does a run of this many steps with no street near, unless it is over too soon to be a real trip.
OFF_MAP_STEPS = 3
OFF_MAP_S = 20
# Before a fix is given up, the last layers are made again with a wider beam, in case the true way fell out.
SECOND_LOOK_LAYERS = 8
SECOND_LOOK_BEAM = 10.0
LABELS_PER_CALL = 2_000_000

# The states of one fix are states[first:last]. `left_out` sums the costs of leaving out all layers so far.
LAYER = np.dtype(
    [(name, "<f8") for name in ("best", "left_out", "beta_m")]
    + [(name, "<i4") for name in ("fix", "first", "last")],
    align=True,
)
# `lead` is the best score of the fixes so far, and `lead_state` the last state on the way to it. `idle` and
# `idle_state` are the same if all fixes are left out since `origin`, the layer after the last forced break.
TALLY = np.dtype(
    [("lead", "<f8"), ("idle", "<f8")]
    + [(name, "<i8") for name in ("lead_state", "idle_state", "origin", "off_map", "careful_until")]
    + [(name, "<i8") for name in ("fixes", "layers", "states", "links")]
)


class Trellis(NamedTuple):
    layers: Array
    states: Array
    links: Array
    tally: Array  # the TALLY, which ends with how much of each array is in use; then two earlier ones

    @classmethod
    def new(cls) -> "Trellis":
        size = MOST_LABELS
        return cls(
            untouched((size,), LAYER),
            untouched((size,), STATE),
            untouched((2 * size,), LINK),
            records(TALLY, 3),
        )

    def with_room(self) -> "Trellis":
        """Return this trellis, with a larger copy of each array that one more step could overfill."""
        arrays = []
        for name, room in (("layers", 1), ("states", 2 * MOST_EDGES), ("links", MOST_LABELS)):
            array = getattr(self, name)
            used = int(self.tally[name][0])
            if used + room > len(array):
                full = array
                array = untouched((2 * len(array),), array.dtype)
                array[:used] = full[:used]
            arrays.append(array)
        return Trellis(arrays[0], arrays[1], arrays[2], self.tally)


@inlined
def _must_break(fixes: Array, last: int, index: int, off_map: int) -> bool:
    """Tell whether too little is known of the way from the last layer's fix to this one."""
    fix = fixes[index]
    before = fixes[index - 1]
    if off_map >= OFF_MAP_STEPS and not fix.time_s - fixes[last].time_s < OFF_MAP_S:
        return True
    silence_s = fix.time_s - before.time_s
    if silence_s > GAP_S and chord_m(before, fix) > GAP_M and len(fixes) > 2:
        other = index - 1 if index > 1 else index + 1
        if silence_s > GAP_INTERVALS * (fixes[other].time_s - fixes[other - 1].time_s):
            return True
    return chord_m(fixes[last], fix) > MOST_APART_M


@inlined
def _seed_from_layers(work: Workspace, trellis: Trellis, fixes: Array, fix: Record) -> None:
    """Seed the search from the last layer and, at the cost of leaving fixes out, from those before it."""
    tally = trellis.tally[0]
    search = work.search[0]
    for number in range(tally.layers - 1, max(tally.origin, tally.layers - 1 - MOST_LEFT_OUT) - 1, -1):
        layer = trellis.layers[number]
        left_out = trellis.layers[tally.layers - 1].left_out - layer.left_out
        if layer.best + left_out < tally.lead + BREAKING:
            earlier = fixes[layer.fix]
            added = left_out - chord_m(earlier, fix) / search.beta_m
            for state in range(layer.first, layer.last):
                score = trellis.states[state].score + added
                seed(work, fix, trellis.states, state, score, allowed_s(work.model, earlier, fix))
        if layer.beta_m > 4 * search.beta_m and layer.best <= tally.lead:
            break  # a long way that was found is not weighed again on the scale of a short one


@helper
def _add_layer(work: Workspace, trellis: Trellis, fixes: Array, index: int, edge_count: int) -> None:
    tally = trellis.tally[0]
    search = work.search[0]
    fix = fixes[index]
    last = signed(trellis.layers[tally.layers - 1].fix) if tally.layers else index
    if tally.layers == 0:
        tally.lead_state = NONE
    if tally.layers == 0 or _must_break(fixes, last, index, tally.off_map):
        tally.origin = tally.layers
        tally.idle = tally.lead
        tally.idle_state = tally.lead_state
    interval_s = fix.time_s - fixes[max(index - 1, 0)].time_s
    scale_m = beta_m(work.model, fix, chord_m(fixes[last], fix), interval_s)
    beam = work.model.beam + SECOND_LOOK_BEAM * (tally.layers < tally.careful_until)
    begin_search(work, fix, edge_count, scale_m, tally.lead, allowed_s(work.model, fixes[last], fix), beam)
    if tally.idle <= tally.lead + BREAKING:
        offer_beginnings(work, fix, tally.idle, tally.idle_state)
    else:
        offer_beginnings(work, fix, tally.lead + BREAKING, tally.lead_state)
    _seed_from_layers(work, trellis, fixes, fix)
    finish_search(work, fix)

    layer = trellis.layers[tally.layers]
    layer.fix = index
    layer.first = tally.states
    layer.best = search.best
    layer.beta_m = scale_m
    layer.left_out = leaving_out(fix) + (trellis.layers[tally.layers - 1].left_out if tally.layers else 0.0)
    tally.lead += leaving_out(fix)
    tally.idle += leaving_out(fix)
    for arrival in work.arrivals[: 2 * edge_count]:
        if arrival.score < search.best + search.beam:
            if arrival.link != NONE:
                tally.links = keep_way(work, signed(arrival.link), trellis.links, tally.links)
                arrival.link = work.labels[arrival.link].link
            if arrival.score < tally.lead:
                tally.lead = arrival.score
                tally.lead_state = tally.states
            arrival.fix = index
            trellis.states[tally.states] = arrival
            tally.states += 1
    layer.last = tally.states
    tally.layers += 1


@inlined
def _goes_back(work: Workspace, trellis: Trellis, fix: Record) -> bool:
    """Go back for a second look if no likely way led to the fix of the last layer, and tell whether."""
    tallies = trellis.tally
    search = work.search[0]
    layers = signed(trellis.tally[0].layers)
    if search.best >= search.base + BREAKING and fix.role != SPIKE and layers > tallies[0].careful_until:
        tallies[2].careful_until = layers + SECOND_LOOK_LAYERS
        tallies[0] = tallies[1] = tallies[2]
        return True
    if layers % SECOND_LOOK_LAYERS == 0:
        tallies[2] = tallies[1]
        tallies[1] = tallies[0]
        tallies[1].fixes += 1
    return False


@helper
def _advance(work: Workspace, trellis: Trellis, fixes: Array) -> int:
    tally = trellis.tally[0]
    effort = 0
    while (
        tally.fixes < len(fixes)
        and effort < LABELS_PER_CALL
        and tally.layers < len(trellis.layers)
        and tally.states + 2 * MOST_EDGES <= len(trellis.states)
        and tally.links + MOST_LABELS <= len(trellis.links)
    ):
        fix = fixes[tally.fixes]
        if fix.role != FOLLOWER:
            edge_count = find_candidates(work, fix)
            fix.is_off_map = edge_count == 0
            if edge_count:
                _add_layer(work, trellis, fixes, tally.fixes, edge_count)
            tally.off_map = 0 if edge_count else tally.off_map + 1
            effort += 100 + work.search[0].label_count
            if edge_count and _goes_back(work, trellis, fix):
                continue
        elif tally.fixes:
            fix.is_off_map = fixes[tally.fixes - 1].is_off_map
        tally.fixes += 1
    return signed(tally.fixes)


@allocating_kernel
def advance(bundled: Bundle[Workspace], trellis: Trellis, fixes: Array) -> int:
    """Add layers for a moment, or until the trellis needs room. Return how many fixes are done."""
    return _advance(bundled.contents, trellis, fixes)

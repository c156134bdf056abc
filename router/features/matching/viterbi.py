"""The forward pass of Viterbi's algorithm. It may leave a fix out, or break the match, each at a cost."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, records
from router.features.matching.model import (
    BREAK_COST,
    FOLLOWER,
    SPIKE,
    allowed_s,
    beta_m,
    leave_out_cost,
    straight_m,
)
from router.features.matching.transitions import (
    LINK,
    MAX_LABELS,
    MAX_NEAR_EDGES,
    STATE,
    MatchWorkspace,
    begin_search,
    find_candidates,
    finish_search,
    link_labels,
    offer_stretch_starts,
    seed,
)
from router.jit.kernels import Bundle, allocating_kernel, helper, inlined, signed
from router.search.graph import NONE
from router.storage.scratch import untouched

MAX_LEFT_OUT_IN_A_ROW = 8  # steps, within a stretch

# A break is forced between two steps that are further apart than this.
MAX_STEP_M = 30_000
# It is also forced by a silence that is longer than GAP_S and than GAP_INTERVALS times the interval before
# it, if the traveller has moved more than GAP_M meanwhile.
GAP_S = 600
GAP_INTERVALS = 5
GAP_M = 300
# It is also forced by this many steps in a row with no street near, unless they take less than OFF_MAP_S.
OFF_MAP_STEPS = 3
OFF_MAP_S = 20

# The true path may fall out of the beam. So before a fix is given up, the pass goes back to a checkpoint, of
# which it makes one every CHECKPOINT_LAYERS, and tries again with a beam that is wider by EXTRA_BEAM.
CHECKPOINT_LAYERS = 8
EXTRA_BEAM = 10.0
LABELS_PER_CALL = 2_000_000  # a call returns after about this much work, so that Ctrl-C can act

# The states of one step are states[first:last].
LAYER = np.dtype(
    [
        ("best", "<f8"),  # the best score among them
        ("left_out_sum", "<f8"),  # the cost of leaving out this layer and all before it
        ("beta_m", "<f8"),
        ("fix", "<i4"),
        ("first", "<i4"),
        ("last", "<i4"),
    ],
    align=True,
)
# How far the pass has got. A copy of this record is a checkpoint, since the arrays only ever grow.
TALLY = np.dtype(
    [
        ("best_score", "<f8"),  # of all the fixes so far
        ("best_state", "<i8"),  # the last state on the path with that score
        ("skip_score", "<f8"),  # the score if every fix since the last forced break is left out
        ("skip_state", "<i8"),  # the last state before that break
        ("stretch_layer", "<i8"),  # the first layer after that break
        ("off_map_steps", "<i8"),  # how many steps in a row have had no street near
        ("wide_beam_until", "<i8"),  # the layers before this one are being made for the second time
        ("fix_count", "<i8"),  # how many fixes are done
        ("layer_count", "<i8"),  # how much of each array of the trellis is in use
        ("state_count", "<i8"),
        ("link_count", "<i8"),
    ]
)
NOW, LAST_CHECKPOINT, OLDER_CHECKPOINT = range(3)


class Trellis(NamedTuple):
    """The layers of the pass so far, with their STATEs and the LINKs of the paths between those."""

    layers: Array
    states: Array
    links: Array
    tally: Array  # three TALLY records: NOW, LAST_CHECKPOINT and OLDER_CHECKPOINT

    @classmethod
    def new(cls) -> "Trellis":
        size = MAX_LABELS
        return cls(
            untouched((size,), LAYER),
            untouched((size,), STATE),
            untouched((2 * size,), LINK),
            records(TALLY, 3),
        )

    def with_room(self) -> "Trellis":
        """Return this trellis, with a larger copy of each array that one more step could overfill."""
        tally = self.tally[NOW]
        return Trellis(
            _with_room(self.layers, tally["layer_count"], 1),
            _with_room(self.states, tally["state_count"], 2 * MAX_NEAR_EDGES),
            _with_room(self.links, tally["link_count"], MAX_LABELS),
            self.tally,
        )


def _with_room(array: Array, used: int, room: int) -> Array:
    if used + room <= len(array):
        return array
    larger = untouched((2 * len(array),), array.dtype)
    larger[:used] = array[:used]
    return larger


@inlined
def _must_break(fixes: Array, last: int, index: int, off_map_steps: int) -> bool:
    """Tell whether too little is known of the path from the last layer's fix to this one."""
    fix = fixes[index]
    before = fixes[index - 1]
    if fix.piece != fixes[last].piece:
        return True
    # Without times the difference is NaN, and "not less" then holds.
    if off_map_steps >= OFF_MAP_STEPS and not fix.time_s - fixes[last].time_s < OFF_MAP_S:
        return True
    silence_s = fix.time_s - before.time_s
    if silence_s > GAP_S and straight_m(before, fix) > GAP_M and len(fixes) > 2:
        other = index - 1 if index > 1 else index + 1  # the first interval is compared with the second
        if silence_s > GAP_INTERVALS * (fixes[other].time_s - fixes[other - 1].time_s):
            return True
    return straight_m(fixes[last], fix) > MAX_STEP_M


@inlined
def _seed_from_layers(work: MatchWorkspace, trellis: Trellis, fixes: Array, fix: Record) -> None:
    """Seed the search from the last layer and, at the cost of leaving fixes out, from those before it."""
    tally = trellis.tally[NOW]
    search = work.search[0]
    newest = tally.layer_count - 1
    oldest = max(tally.stretch_layer, newest - MAX_LEFT_OUT_IN_A_ROW)
    for number in range(newest, oldest - 1, -1):
        layer = trellis.layers[number]
        left_out = trellis.layers[newest].left_out_sum - layer.left_out_sum
        if layer.best + left_out < tally.best_score + BREAK_COST:
            earlier = fixes[layer.fix]
            # The search adds a path's whole weight, but only what exceeds the straight line should count.
            added = left_out - straight_m(earlier, fix) / search.beta_m
            for state in range(layer.first, layer.last):
                score = trellis.states[state].score + added
                seed(work, fix, trellis.states, state, score, allowed_s(work.model, earlier, fix))
        # A long step has a large beta. If it was matched, do not search across it again with a small one.
        if layer.beta_m > 4 * search.beta_m and layer.best <= tally.best_score:
            break


@helper
def _add_layer(work: MatchWorkspace, trellis: Trellis, fixes: Array, index: int, edge_count: int) -> None:
    """Find the states of a step that has `edge_count` edges near it, and append those within the beam."""
    tally = trellis.tally[NOW]
    search = work.search[0]
    fix = fixes[index]
    last = signed(trellis.layers[tally.layer_count - 1].fix) if tally.layer_count else index
    if tally.layer_count == 0:
        tally.best_state = NONE
    if tally.layer_count == 0 or _must_break(fixes, last, index, tally.off_map_steps):
        tally.stretch_layer = tally.layer_count
        tally.skip_score = tally.best_score
        tally.skip_state = tally.best_state
    interval_s = fix.time_s - fixes[max(index - 1, 0)].time_s
    scale_m = beta_m(work.model, fix, straight_m(fixes[last], fix), interval_s)
    beam = work.model.beam + (EXTRA_BEAM if tally.layer_count < tally.wide_beam_until else 0.0)
    begin_search(
        work, fix, edge_count, scale_m, tally.best_score, allowed_s(work.model, fixes[last], fix), beam
    )
    # A stretch may begin at this fix in two ways: by leaving out every fix since the last forced break, or
    # by paying for a new break. The cheaper one is offered.
    if tally.skip_score <= tally.best_score + BREAK_COST:
        offer_stretch_starts(work, fix, tally.skip_score, tally.skip_state)
    else:
        offer_stretch_starts(work, fix, tally.best_score + BREAK_COST, tally.best_state)
    _seed_from_layers(work, trellis, fixes, fix)
    finish_search(work, fix)

    layer = trellis.layers[tally.layer_count]
    layer.fix = index
    layer.first = tally.state_count
    layer.best = search.best
    layer.beta_m = scale_m
    layer.left_out_sum = leave_out_cost(fix)
    if tally.layer_count:
        layer.left_out_sum += trellis.layers[tally.layer_count - 1].left_out_sum
    # Leaving this fix out is always possible. A state below replaces that choice if it scores better.
    tally.best_score += leave_out_cost(fix)
    tally.skip_score += leave_out_cost(fix)
    for arrival in work.arrivals[: 2 * edge_count]:
        if arrival.score < search.best + search.beam:
            if arrival.link != NONE:
                tally.link_count = link_labels(work, signed(arrival.link), trellis.links, tally.link_count)
                arrival.link = work.labels[arrival.link].link
            if arrival.score < tally.best_score:
                tally.best_score = arrival.score
                tally.best_state = tally.state_count
            arrival.fix = index
            trellis.states[tally.state_count] = arrival
            tally.state_count += 1
    layer.last = tally.state_count
    tally.layer_count += 1


@inlined
def _rewind_if_lost(work: MatchWorkspace, trellis: Trellis, fix: Record) -> bool:
    """If no likely path led to the last fix, rewind to a checkpoint and widen the beam. Return True if so."""
    tallies = trellis.tally
    search = work.search[0]
    layer_count = signed(tallies[NOW].layer_count)
    is_lost = search.best >= search.base + BREAK_COST and fix.role != SPIKE
    if is_lost and layer_count > tallies[NOW].wide_beam_until:
        # The last checkpoint may be only a layer back, which is too late. So the older one is used.
        tallies[OLDER_CHECKPOINT].wide_beam_until = layer_count + CHECKPOINT_LAYERS
        tallies[LAST_CHECKPOINT] = tallies[OLDER_CHECKPOINT]
        tallies[NOW] = tallies[OLDER_CHECKPOINT]
        return True
    if layer_count % CHECKPOINT_LAYERS == 0:
        tallies[OLDER_CHECKPOINT] = tallies[LAST_CHECKPOINT]
        tallies[LAST_CHECKPOINT] = tallies[NOW]
        tallies[LAST_CHECKPOINT].fix_count += 1  # the caller has not yet counted this fix as done
    return False


@helper
def _advance(work: MatchWorkspace, trellis: Trellis, fixes: Array) -> int:
    tally = trellis.tally[NOW]
    effort = 0
    while (
        tally.fix_count < len(fixes)
        and effort < LABELS_PER_CALL
        and tally.layer_count < len(trellis.layers)
        and tally.state_count + 2 * MAX_NEAR_EDGES <= len(trellis.states)
        and tally.link_count + MAX_LABELS <= len(trellis.links)
    ):
        fix = fixes[tally.fix_count]
        if fix.role != FOLLOWER:
            edge_count = find_candidates(work, fix)
            fix.is_off_map = edge_count == 0
            if edge_count:
                _add_layer(work, trellis, fixes, tally.fix_count, edge_count)
            tally.off_map_steps = 0 if edge_count else tally.off_map_steps + 1
            effort += 100 + work.search[0].label_count
            if edge_count and _rewind_if_lost(work, trellis, fix):
                continue
        elif tally.fix_count:
            fix.is_off_map = fixes[tally.fix_count - 1].is_off_map
        tally.fix_count += 1
    return signed(tally.fix_count)


@allocating_kernel
def advance(bundled: Bundle[MatchWorkspace], trellis: Trellis, fixes: Array) -> int:
    """Add layers until LABELS_PER_CALL is spent or the trellis is full. Return how many fixes are done."""
    return _advance(bundled.contents, trellis, fixes)

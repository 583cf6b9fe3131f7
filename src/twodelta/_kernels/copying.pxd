"""Frames that were read, added to a stream being written without expanding their plans.

The result is the frames that `classify` would make of those plans, whoever wrote the source.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memcpy

cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.runs as runs
cimport twodelta._kernels.scan as scan


cdef inline bint has_only_newcomers(const scan.Pair* pair, bint of_a) noexcept nogil:
    """Whether the delta that was just played has made a district of a label that had no node."""
    cdef scan.Set nodes = pair.of_a if of_a else pair.of_b
    cdef size_t i, n_words = 0
    cdef const scan.Moved* moved
    for i in range(pair.n_moved):
        moved = &pair.moved[i]
        if (moved.to_b if of_a else moved.to_a) or (
            nodes.nodes[moved.first >> 6] != moved.to_a | moved.to_b
        ):
            return False
    for i in range(pair.n_occupied):
        n_words += scan.popcount(nodes.occupied[i])
    return n_words == pair.n_moved


cdef inline frames.Status add_played_delta(
    classify.Classifier* state, const frames.Frame* delta, const uint16_t* lengths
) noexcept nogil:
    """Add one sample of a delta that has been played on `state.plan`."""
    if state.variant != frames.TWODELTA:
        return classify.add_snapshot(state)
    cdef const scan.Pair* pair = &state.plan.pair
    if pair.n_moved == 0:
        return classify.add_repeats(state, 1)
    if has_only_newcomers(pair, True) or has_only_newcomers(pair, False):
        return classify.add_snapshot(state)
    if state.n_deltas >= state.checkpoint_every or delta.n_words > frames.MAX_PAYLOAD // 2:
        return classify.add_snapshot(state)
    cdef frames.Frame* frame = frames.draft(state.batch, delta.n_words)
    if frame == NULL:
        return frames.NO_MEMORY
    memcpy(state.batch.words + frame.start, lengths, <size_t>delta.n_words * 2)
    frame.is_delta = True
    frame.a, frame.b = delta.a, delta.b
    frame.n_words, frame.n_nodes = delta.n_words, delta.n_nodes
    classify.add_drafted_delta(state)
    return frames.OK


cdef inline frames.Status add_runs(
    classify.Classifier* state, const frames.Frame* snapshot, const uint16_t* words
) noexcept nogil:
    """Add a snapshot to a variant without deltas. It is not expanded, so `plan` goes stale."""
    cdef frames.Frame* frame = frames.draft(state.batch, snapshot.n_words)
    if frame == NULL:
        return frames.NO_MEMORY
    frame.n_words = runs.rejoined(state.batch.words + frame.start, words, snapshot.n_words)
    frame.n_nodes = snapshot.n_nodes
    classify.add_drafted_snapshot(state)
    return frames.OK


cdef inline void refresh_plan(classify.Classifier* state) noexcept nogil:
    """Bring `plan` up to date after `add_runs`."""
    cdef const frames.Frame* latest = frames.last(state.batch)
    cdef const uint16_t* words = state.batch.words + latest.start
    state.plan.scans.expand(state.plan.labels, words, latest.n_words // 2)

"""Frames that were read, added to a stream being written without expanding their plans.

The result is the frames that `classify` would make of those plans, whoever wrote the source.
"""

from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.runs as runs
cimport twodelta._kernels.scan as scan


cdef enum Change:
    NOTHING
    BETWEEN_TWO_DISTRICTS
    NEW_DISTRICT  # which the reference writer stores as a snapshot


cdef inline size_t size_of_first_district(
    const frames.Frame* delta, const uint16_t* lengths
) noexcept nogil:
    """How many nodes a delta gives to its label `a`."""
    cdef size_t run, size = 0
    for run in range(0, delta.n_words, 2):
        size += lengths[run]
    return size


cdef inline bint all_moved_to(const plans.Plan* plan, uint16_t label) noexcept nogil:
    cdef size_t block
    cdef uint64_t marks
    for block in range((plan.n_nodes + 63) >> 6):
        marks = plan.marks[block]
        while marks:
            if plan.labels[(block << 6) + scan.ctz(marks)] != label:
                return False
            marks &= marks - 1
    return True


cdef inline Change change_made(
    const plans.Plan* plan, const frames.Frame* delta, const uint16_t* lengths
) noexcept nogil:
    """What the delta that was just played did, from the marks that it left."""
    cdef size_t block, n_moved = 0
    for block in range((plan.n_nodes + 63) >> 6):
        n_moved += scan.popcount(plan.marks[block])
    if n_moved == 0:
        return NOTHING
    # Sizes are compared first, as that is much quicker than visiting the nodes.
    cdef size_t size_of_a = size_of_first_district(delta, lengths)
    if n_moved == size_of_a and all_moved_to(plan, delta.a):
        return NEW_DISTRICT
    if n_moved == delta.n_nodes - size_of_a and all_moved_to(plan, delta.b):
        return NEW_DISTRICT
    return BETWEEN_TWO_DISTRICTS


cdef inline frames.Status add_played_delta(
    classify.Classifier* state, const frames.Frame* delta, const uint16_t* lengths
) noexcept nogil:
    """Add one sample of a delta that has been played on `state.plan`."""
    if state.variant != frames.TWODELTA:
        return classify.add_snapshot(state)
    cdef Change change = change_made(&state.plan, delta, lengths)
    if change == NOTHING:
        return classify.add_repeats(state, 1)
    if change == NEW_DISTRICT or state.n_deltas >= state.checkpoint_every:
        return classify.add_snapshot(state)
    if delta.n_words > frames.MAX_PAYLOAD // 2:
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

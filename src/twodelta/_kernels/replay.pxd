"""Frames to plans. A snapshot is expanded only when its plan is needed."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memset

cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.runs as runs
cimport twodelta._kernels.scan as scan


cdef struct Replay:
    plans.Plan plan
    const uint16_t* deferred  # the runs of a snapshot that `plan.labels` does not hold yet
    size_t n_deferred


cdef inline const uint16_t* labels(Replay* state) noexcept nogil:
    """The current plan. Call it before the current frame's batch is dropped."""
    if state.deferred != NULL:
        state.plan.scans.expand(state.plan.labels, state.deferred, state.n_deferred)
        state.deferred = NULL
    return state.plan.labels


cdef inline frames.Status play_delta(
    plans.Plan* plan, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    """Change `plan.labels` as the delta says, and set `plan.marks` for the nodes that move."""
    if plan.n_nodes == 0:
        return frames.NO_ANCHOR
    if frame.n_nodes > plan.n_nodes:
        return frames.RUNS_TOO_LONG
    plan.pair.a, plan.pair.b, plan.pair.size = frame.a, frame.b, frame.n_nodes
    runs.to_pair(&plan.pair, words, frame.n_words)
    cdef size_t n_held = plan.scans.apply(plan.labels, plan.n_nodes, &plan.pair, plan.marks)
    if n_held == frame.n_nodes:
        return frames.OK
    return frames.RUNS_TOO_SHORT if n_held > frame.n_nodes else frames.RUNS_TOO_LONG


cdef inline frames.Status play(
    Replay* state, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    """Go on to the frame's plan. After a delta, `plan.marks` has the nodes that moved."""
    if frame.is_delta:
        labels(state)
        return play_delta(&state.plan, frame, words)
    if not plans.reserve(&state.plan, frame.n_nodes):
        return frames.NO_MEMORY
    state.plan.n_nodes = frame.n_nodes
    state.deferred, state.n_deferred = words, frame.n_words // 2
    return frames.OK


cdef inline frames.Status play_marking(
    Replay* state, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    """Like `play`, and marks the moves of a snapshot too: all nodes, if the length is new."""
    cdef plans.Plan* plan = &state.plan
    cdef size_t n = frame.n_nodes
    cdef frames.Status status
    if frame.is_delta:
        return play(state, frame, words)
    if n == plan.n_nodes:
        labels(state)
        plan.labels, plan.spare = plan.spare, plan.labels
        plan.scans.expand(plan.labels, words, frame.n_words // 2)
        plan.scans.differ(plan.labels, plan.spare, n, plan.marks)
        return frames.OK
    status = play(state, frame, words)
    if status == frames.OK:
        labels(state)
        memset(plan.marks, 0xFF, (n >> 6) * 8)
        plan.marks[n >> 6] = scan.low_bits(n & 63)
    return status


cdef inline size_t list_moves(
    const plans.Plan* plan, uint32_t* nodes, uint16_t* new_labels
) noexcept nogil:
    """Write out the marked nodes, in order, and their labels. Returns how many."""
    cdef size_t block, node, n = 0
    cdef uint64_t marks
    cdef const uint16_t* current = plan.labels
    for block in range((plan.n_nodes + 63) >> 6):
        marks = plan.marks[block]
        while marks:
            node = (block << 6) + scan.ctz(marks)
            nodes[n], new_labels[n] = <uint32_t>node, current[node]
            n += 1
            marks &= marks - 1
    return n

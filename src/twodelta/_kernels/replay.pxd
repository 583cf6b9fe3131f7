"""Frames to plans. A snapshot is expanded only when its plan is needed."""

from libc.stdint cimport int64_t, uint16_t, uint64_t

cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves
cimport twodelta._kernels.plans as plans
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


cdef inline frames.Status deal(
    plans.Plan* plan, uint16_t* labels, const frames.Frame* delta, const uint16_t* lengths
) noexcept nogil:
    """Play a delta on the sets of `plan.pair` and on any labels, and list what has moved."""
    if delta.n_nodes > plan.n_nodes:
        return frames.RUNS_TOO_LONG
    plan.pair.size = delta.n_nodes
    cdef size_t n_held = plan.scans.deal(labels, &plan.pair, lengths, delta.n_words)
    if n_held == delta.n_nodes:
        return frames.OK
    return frames.RUNS_TOO_SHORT if n_held > delta.n_nodes else frames.RUNS_TOO_LONG


cdef inline frames.Status play_delta(
    plans.Plan* plan, const frames.Frame* delta, const uint16_t* lengths
) noexcept nogil:
    if plan.n_nodes == 0:
        return frames.NO_ANCHOR
    if not plans.choose_pair(plan, delta.a, delta.b):
        return frames.NO_MEMORY
    return deal(plan, plan.labels, delta, lengths)


cdef inline void play_moves(
    plans.Plan* plan, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    cdef scan.Moved* moved = plan.pair.moved
    cdef size_t i, node, n = 0
    for i in range(moves.count(frame)):
        node = moves.node_at(words, i)
        plans.move(plan, node, moves.label_at(words, i))
        if n == 0 or node >= moved[n - 1].first + 64:
            moved[n] = scan.Moved(0, 0, node & ~(<size_t>63))
            n += 1
        moved[n - 1].to_a |= <uint64_t>1 << (node & 63)
    plan.pair.n_moved = n


cdef inline frames.Status play(
    Replay* state, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    """Go on to the frame's plan. Unless it is a snapshot, `plan.pair.moved` has the nodes that
    have moved, under either label."""
    if frame.is_moves:
        labels(state)
        play_moves(&state.plan, frame, words)
        return frames.OK
    if frame.is_delta:
        labels(state)
        return play_delta(&state.plan, frame, words)
    if not plans.reserve(&state.plan, frame.n_nodes):
        return frames.NO_MEMORY
    plans.forget_sets(&state.plan)
    state.plan.n_nodes = frame.n_nodes
    state.deferred, state.n_deferred = words, frame.n_words // 2
    return frames.OK


cdef inline frames.Status play_marking(
    Replay* state, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    """Like `play`, and lists the moves of a snapshot too: all nodes, if the length is new."""
    cdef plans.Plan* plan = &state.plan
    cdef size_t word, n = frame.n_nodes
    cdef bint is_same_length = n == plan.n_nodes
    if frame.is_delta or frame.is_moves:
        return play(state, frame, words)
    labels(state)
    plan.labels, plan.spare = plan.spare, plan.labels
    cdef frames.Status status = play(state, frame, words)
    if status != frames.OK:
        return status
    labels(state)
    if is_same_length:
        plan.scans.differ(plan.labels, plan.spare, n, plan.marks)
    plan.pair.n_moved = 0
    for word in range((n + 63) >> 6):
        plan.pair.moved[plan.pair.n_moved] = scan.Moved(
            plan.marks[word] if is_same_length else scan.low_bits(n - 64 * word), 0, 64 * word
        )
        plan.pair.n_moved += plan.pair.moved[plan.pair.n_moved].to_a != 0
    return frames.OK


cdef inline size_t count_moves(const plans.Plan* plan) noexcept nogil:
    cdef size_t i, n = 0
    for i in range(plan.pair.n_moved):
        n += scan.popcount(plan.pair.moved[i].to_a | plan.pair.moved[i].to_b)
    return n


cdef inline size_t list_moves(const plans.Plan* plan, int64_t* nodes) noexcept nogil:
    """Write out the nodes that have moved, in order. Returns how many."""
    cdef size_t i, first, n = 0
    cdef uint64_t marks
    for i in range(plan.pair.n_moved):
        marks, first = plan.pair.moved[i].to_a | plan.pair.moved[i].to_b, plan.pair.moved[i].first
        while marks:
            nodes[n] = first + scan.ctz(marks)
            n += 1
            marks &= marks - 1
    return n

"""Plans to frames, making the same choices as the reference writer."""

from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy

cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.runs as runs
cimport twodelta._kernels.scan as scan


cdef struct Classifier:
    plans.Plan plan  # the latest
    frames.Batch* batch  # always ends with the latest plan's frame
    frames.Variant variant
    int64_t n_samples
    int64_t n_snapshots
    int64_t n_deltas  # since the last snapshot
    int64_t checkpoint_every


cdef inline int64_t max_count(const Classifier* state) noexcept nogil:
    return 1 if state.variant == frames.STANDARD else frames.MAX_U16


cdef inline void add_drafted_snapshot(Classifier* state) noexcept nogil:
    """Accept the draft, or count it as a repeat where the variant has no deltas to tell."""
    cdef frames.Batch* batch = state.batch
    cdef frames.Frame* new = &batch.frames[batch.n_frames]
    cdef frames.Frame* old = new - 1 if batch.n_frames else NULL
    if (
        state.variant == frames.MKVCHAIN
        and old != NULL
        and old.count < frames.MAX_U16
        and old.n_words == new.n_words
        and memcmp(batch.words + old.start, batch.words + new.start, <size_t>new.n_words * 2) == 0
    ):
        old.count += 1
    else:
        frames.accept(batch)
        state.n_snapshots += 1
    state.n_deltas = 0
    state.n_samples += 1


cdef inline void add_drafted_delta(Classifier* state) noexcept nogil:
    frames.accept(state.batch)
    state.n_deltas += 1
    state.n_samples += 1


cdef inline frames.Status add_snapshot(Classifier* state) noexcept nogil:
    cdef plans.Plan* plan = &state.plan
    cdef size_t n = plan.n_nodes
    cdef size_t n_ends = plan.scans.differ(plan.labels, plan.labels + 1, n - 1, plan.marks)
    cdef frames.Frame* frame = frames.draft(state.batch, 2 * (n_ends + 9 + n // frames.MAX_U16))
    if frame == NULL:
        return frames.NO_MEMORY
    cdef uint16_t* words = state.batch.words + frame.start
    cdef const scan.ShortRuns* shortcut = plan.scans.short_runs
    if shortcut != NULL and n < 32 * n_ends and shortcut.find(words, plan.labels, n, plan.marks):
        frame.n_words = 2 * (n_ends + 1)
    else:
        frame.n_words = runs.of_plan(words, plan.labels, n, plan.marks)
    frame.n_nodes = n
    add_drafted_snapshot(state)
    return frames.OK


cdef inline frames.Status add_delta(Classifier* state) noexcept nogil:
    """Add the frame for `plan.pair`, or the snapshot that has to stand in for it."""
    cdef scan.Pair* pair = &state.plan.pair
    if state.n_deltas >= state.checkpoint_every:
        return add_snapshot(state)
    cdef frames.Frame* frame = frames.draft(state.batch, pair.size)
    if frame == NULL:
        return frames.NO_MEMORY
    frame.n_words = runs.of_pair(state.batch.words + frame.start, pair)
    if frame.n_words == 0 or frame.n_words > frames.MAX_PAYLOAD // 2:
        return add_snapshot(state)
    frame.is_delta = True
    frame.n_nodes = pair.size
    frame.a, frame.b = (pair.a, pair.b) if pair.bits[0] & 1 else (pair.b, pair.a)
    add_drafted_delta(state)
    return frames.OK


cdef inline frames.Status add_repeat_frame(Classifier* state) noexcept nogil:
    """Repeat the latest plan once, in a frame of its own."""
    cdef plans.Plan* plan = &state.plan
    cdef size_t other = 1
    if state.variant != frames.TWODELTA:
        if frames.append_copy(state.batch, state.batch, state.batch.n_frames - 1) != frames.OK:
            return frames.NO_MEMORY
        frames.last(state.batch).count = 1
        state.n_samples += 1
        return frames.OK
    plan.pair.a = plan.labels[0]
    while other < plan.n_nodes and plan.labels[other] == plan.pair.a:
        other += 1
    plan.pair.b = plan.labels[other] if other < plan.n_nodes else <uint16_t>(plan.pair.a + 1)
    plan.scans.project(plan.labels, plan.n_nodes, &plan.pair)
    return add_delta(state)


cdef inline frames.Status add_repeats(Classifier* state, int64_t times) noexcept nogil:
    """Repeat the latest plan up to `times`, adding one frame at most; `n_samples` says how far."""
    cdef frames.Frame* frame = frames.last(state.batch)
    if frame.count == max_count(state):
        return add_repeat_frame(state)
    times = min(times, max_count(state) - frame.count)
    frame.count += <uint16_t>times
    state.n_samples += times
    return frames.OK


cdef inline frames.Status add_plan(Classifier* state, const uint16_t* labels) noexcept nogil:
    """Add a plan of `plan.n_nodes` labels."""
    cdef plans.Plan* plan = &state.plan
    cdef int kind
    if state.variant == frames.TWODELTA and state.n_samples:
        kind = plan.scans.classify(plan.labels, labels, plan.n_nodes, &plan.pair)
        if kind == scan.REPEAT:
            return add_repeats(state, 1)
        if kind == scan.DELTA:
            return add_delta(state)
    memcpy(plan.labels, labels, plan.n_nodes * 2)
    return add_snapshot(state)


cdef inline frames.Status add_moves(
    Classifier* state, const int64_t* nodes, const uint16_t* labels, size_t n_given
) noexcept nogil:
    """Add the latest plan with up to moves.FEW nodes set, in any order. The last mention counts."""
    cdef plans.Plan* plan = &state.plan
    cdef uint32_t rising[moves.FEW]
    cdef size_t i, place
    cdef frames.Frame* frame = moves.draft(state.batch, n_given)
    if frame == NULL:
        return frames.NO_MEMORY
    for i in range(n_given):
        plan.spare[nodes[i]] = labels[i]
        place = i
        while place > 0 and rising[place - 1] > nodes[i]:
            rising[place] = rising[place - 1]
            place -= 1
        rising[place] = <uint32_t>nodes[i]
    for i in range(n_given):
        if plan.labels[rising[i]] != plan.spare[rising[i]]:
            plan.labels[rising[i]] = plan.spare[rising[i]]
            moves.append(state.batch, frame, rising[i], plan.labels[rising[i]])
    if frame.n_words == 0:
        return add_repeats(state, 1)
    add_drafted_delta(state)
    return frames.OK

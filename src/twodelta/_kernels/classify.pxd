"""Plans to frames, making the same choices as the reference writer."""

from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy

cimport twodelta._kernels.districts as districts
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
    bint lists_moves  # whether a few moves make a frame of their own kind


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
    """Add the frame for the sets of `plan.pair`, or the snapshot that has to stand in for it."""
    cdef scan.Pair* pair = &state.plan.pair
    if state.n_deltas >= state.checkpoint_every:
        return add_snapshot(state)
    state.plan.scans.project(pair)
    cdef frames.Frame* frame = frames.draft(state.batch, pair.size + scan.RUN_SLACK)
    if frame == NULL:
        return frames.NO_MEMORY
    frame.n_words = state.plan.scans.lengths(state.batch.words + frame.start, pair)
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
    cdef uint16_t a = plan.labels[0]
    while other < plan.n_nodes and plan.labels[other] == a:
        other += 1
    if not plans.choose_pair(plan, a, plan.labels[other] if other < plan.n_nodes else a + 1):
        return frames.NO_MEMORY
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
    cdef scan.Pair* pair = &plan.pair
    cdef int kind
    if state.variant == frames.TWODELTA and state.n_samples:
        kind = plan.scans.compare(plan.labels, labels, plan.n_nodes, pair)
        if kind == scan.REPEAT:
            return add_repeats(state, 1)
        if kind == scan.DELTA:
            if not plans.choose_pair(plan, pair.a, pair.b):
                return frames.NO_MEMORY
            if not districts.is_empty(pair.of_b, pair.n_occupied):
                plan.scans.swap(plan.labels, pair)
                return add_delta(state)
    memcpy(plan.labels, labels, plan.n_nodes * 2)
    plans.forget_sets(plan)
    return add_snapshot(state)


cdef inline frames.Status add_moves(
    Classifier* state, const uint16_t* words, size_t n_moves
) noexcept nogil:
    """Add the latest plan with these moves, which come in any order. A node's last one counts."""
    cdef plans.Plan* plan = &state.plan
    cdef size_t i, node
    cdef uint16_t old, new, a = 0, b = 0
    cdef bint is_delta = state.variant == frames.TWODELTA
    for i in range(n_moves):
        plan.spare[moves.node_at(words, i)] = moves.label_at(words, i)
    if state.lists_moves and n_moves <= moves.FEW:
        return add_list(state, words, n_moves)
    for i in range(n_moves):
        node = moves.node_at(words, i)
        old, new = plan.labels[node], plan.spare[node]
        if old == new:
            continue
        if a == b:
            a, b = old, new
            if is_delta and not plans.choose_pair(plan, a, b):
                return frames.NO_MEMORY
            is_delta = is_delta and not districts.is_empty(plan.pair.of_b, plan.pair.n_occupied)
        is_delta &= (old ^ new == a ^ b) & ((old == a) | (old == b))
        plans.move(plan, node, new)
    if a == b:
        return add_repeats(state, 1)
    return add_delta(state) if is_delta else add_snapshot(state)


cdef inline frames.Status add_list(
    Classifier* state, const uint16_t* words, size_t n_moves
) noexcept nogil:
    """Add a frame of moves for these nodes, whose new labels are in `plan.spare`."""
    cdef plans.Plan* plan = &state.plan
    cdef uint32_t rising[moves.FEW]
    cdef uint32_t node
    cdef size_t i, place
    cdef frames.Frame* frame = moves.draft(state.batch, n_moves)
    if frame == NULL:
        return frames.NO_MEMORY
    for i in range(n_moves):
        node, place = moves.node_at(words, i), i
        while place > 0 and rising[place - 1] > node:
            rising[place] = rising[place - 1]
            place -= 1
        rising[place] = node
    for i in range(n_moves):
        node = rising[i]
        if plan.labels[node] != plan.spare[node]:
            plans.move(plan, node, plan.spare[node])
            moves.append(state.batch, frame, node, plan.spare[node])
    if frame.n_words == 0:
        return add_repeats(state, 1)
    frame.n_nodes = plan.n_nodes
    add_drafted_delta(state)
    return frames.OK

/* The passes of scan.h, written once over a vector type. Included once per instruction set. */

#define FN(name) TD_JOIN(SET, name)
#define V(name) TD_JOIN(VECTORS, name)
#define PER_BLOCK (64 / LANES)
#define EACH_VECTOR TD_UNROLL for (int v = 0; v < PER_BLOCK; v++)
#define QUOTE_(name) #name
#define QUOTE(name) QUOTE_(name)

#ifndef SHORT_RUNS
#define SHORT_RUNS NULL
#endif

#ifndef HAS_PEXT
#define HAS_PEXT 0
#endif

#if HAS_PEXT
#define PEXT _pext_u64
#define PDEP _pdep_u64
#define POPCOUNT(x) ((int)_mm_popcnt_u64(x))
#else
#define PEXT td_soft_pext
#define PDEP td_soft_pdep
#define POPCOUNT td_soft_popcount
#endif

/* Plans in a batch follow one another, so reading ahead helps even at a plan's end. */
#define READ_AHEAD(labels) (TD_PREFETCH((uintptr_t)(labels) + 8192), TD_PREFETCH((uintptr_t)(labels) + 8256))

TARGET TD_INLINE int FN(block_differs)(const uint16_t *x, const uint16_t *y) {
    V(vector) any = V(splat)(0);
    EACH_VECTOR any = V(or)(any, V(xor)(V(load)(x + v * LANES), V(load)(y + v * LANES)));
    return V(any)(any);
}

TARGET TD_INLINE uint64_t FN(holds)(const uint16_t *block, V(vector) label) {
    V(vector) is[PER_BLOCK];
    EACH_VECTOR is[v] = V(equal)(V(load)(block + v * LANES), label);
    return V(to_mask)(is);
}

TARGET TD_INLINE uint64_t FN(holds_either)(const uint16_t *block, V(vector) a, V(vector) b) {
    V(vector) is[PER_BLOCK];
    EACH_VECTOR {
        V(vector) labels = V(load)(block + v * LANES);
        is[v] = V(or)(V(equal)(labels, a), V(equal)(labels, b));
    }
    return V(to_mask)(is);
}

/* Append the pair's bits for the first n nodes. Returns whether any of them holds b. */
TARGET TD_INLINE int FN(project_onto)(td_appender *out, const uint16_t *plan, size_t n,
                                      V(vector) a, V(vector) b) {
    uint64_t had_b = 0;
    for (size_t i = 0; i < n; i += 64) {
        uint64_t in_pair = FN(holds_either)(plan + i, a, b), is_a;
        if (n - i < 64) in_pair &= td_low_bits(n - i);
        if (!in_pair) continue;
        is_a = FN(holds)(plan + i, a);
        had_b |= in_pair & ~is_a;
        td_append(out, PEXT(is_a, in_pair), POPCOUNT(in_pair));
    }
    return had_b != 0;
}

TARGET static void FN(project)(const uint16_t *plan, size_t n, td_pair *pair) {
    td_appender out = {pair->bits, 0, 0};
    FN(project_onto)(&out, plan, n, V(splat)(pair->a), V(splat)(pair->b));
    out.words[out.size >> 6] = out.word;
    pair->size = out.size;
}

/* One block of a delta; false if a node changes in any other way than between a and b.
 * The bits come from our own copy, so they hold even if another thread is changing `next`. */
TARGET TD_INLINE int FN(classify_block)(td_appender *out, uint16_t *plan, const uint16_t *next,
                                        uint64_t valid, V(vector) a, V(vector) b, V(vector) *had_b) {
    V(vector) is_a[PER_BLOCK], stray = V(splat)(0), swap = V(xor)(a, b);
    uint64_t in_pair = FN(holds_either)(plan, a, b) & valid;
    if (!in_pair) return !FN(block_differs)(plan, next);
    EACH_VECTOR {
        V(vector) was = V(load)(plan + v * LANES), now = V(load)(next + v * LANES);
        V(vector) change = V(xor)(was, now), was_b = V(equal)(was, b);
        V(vector) swaps = V(and)(V(or)(V(equal)(was, a), was_b), V(equal)(change, swap));
        stray = V(or)(stray, V(and_not)(change, swaps));
        *had_b = V(or)(*had_b, was_b);
        is_a[v] = V(equal)(now, a);
        V(store)(plan + v * LANES, now);
    }
    td_append(out, PEXT(V(to_mask)(is_a), in_pair), POPCOUNT(in_pair));
    return !V(any)(stray);
}

TARGET static int FN(classify)(uint16_t *plan, const uint16_t *next, size_t n, td_pair *pair) {
    td_appender out = {pair->bits, 0, 0};
    size_t whole = n & ~(size_t)63, i = 0, first;
    V(vector) a, b, had_b;
    for (; i < whole && !FN(block_differs)(plan + i, next + i); i += 64) READ_AHEAD(next + i);
    for (first = i; first < n && plan[first] == next[first];) first++;
    if (first == n) return TD_REPEAT;
    pair->a = plan[first];
    pair->b = next[first];
    if (pair->a == pair->b) return TD_SNAPSHOT;
    a = V(splat)(pair->a);
    b = V(splat)(pair->b);
    had_b = V(splat)((uint16_t)FN(project_onto)(&out, plan, i, a, b));
    for (; i < whole; i += 64) {
        READ_AHEAD(next + i);
        if (!FN(classify_block)(&out, plan + i, next + i, ~(uint64_t)0, a, b, &had_b))
            return TD_SNAPSHOT;
    }
    if (i < n) {
        /* Both tails are padded with a, which neither changes nor counts as b. */
        uint16_t tail[64];
        EACH_VECTOR V(store)(tail + v * LANES, a);
        EACH_VECTOR V(store)(plan + n + v * LANES, a);
        memcpy(tail, next + i, (n - i) * 2);
        if (!FN(classify_block)(&out, plan + i, tail, td_low_bits(n - i), a, b, &had_b))
            return TD_SNAPSHOT;
    }
    out.words[out.size >> 6] = out.word;
    pair->size = out.size;
    return V(any)(had_b) ? TD_DELTA : TD_SNAPSHOT;
}

TARGET static size_t FN(apply)(uint16_t *plan, size_t n, const td_pair *pair, uint64_t *changed) {
    V(vector) a = V(splat)(pair->a), b = V(splat)(pair->b), swap = V(xor)(a, b);
    const uint64_t *bits = pair->bits;
    size_t used = 0;
    for (size_t i = 0; i < n; i += 64) {
        uint64_t in_pair = FN(holds_either)(plan + i, a, b), moves = 0;
        if (n - i < 64) in_pair &= td_low_bits(n - i);
        if (in_pair) {
            V(vector) is_moved[PER_BLOCK];
            moves = (PDEP(td_bits_at(bits, used), in_pair) ^ FN(holds)(plan + i, a)) & in_pair;
            used += POPCOUNT(in_pair);
            V(from_mask)(is_moved, moves);
            EACH_VECTOR {
                uint16_t *at = plan + i + v * LANES;
                V(store)(at, V(xor)(V(load)(at), V(and)(is_moved[v], swap)));
            }
        }
        changed[i >> 6] = moves;
    }
    return used;
}

TARGET static size_t FN(differ)(const uint16_t *x, const uint16_t *y, size_t n, uint64_t *changed) {
    size_t count = 0;
    for (size_t i = 0; i < n; i += 64) {
        V(vector) same[PER_BLOCK];
        EACH_VECTOR same[v] = V(equal)(V(load)(x + i + v * LANES), V(load)(y + i + v * LANES));
        changed[i >> 6] = ~V(to_mask)(same) & td_low_bits(n - i);
        count += POPCOUNT(changed[i >> 6]);
    }
    return count;
}

/* Each run overshoots to a multiple of `stride` nodes, so that most take no branch. */
TARGET TD_INLINE void FN(expand_by)(uint16_t *plan, const uint16_t *runs, size_t n_runs, int stride) {
    TD_UNROLL for (size_t r = 0; r < n_runs; r++) {
        V(vector) label = V(splat)(runs[2 * r]);
        uint16_t *end = plan + runs[2 * r + 1];
        do {
            if (stride < LANES) memcpy(plan, &label, stride * 2);
            TD_UNROLL for (int v = 0; v < stride / LANES; v++) V(store)(plan + v * LANES, label);
            plan += stride;
        } while (plan < end);
        plan = end;
    }
}

TARGET static void FN(expand)(uint16_t *plan, const uint16_t *runs, size_t n_runs) {
    uint32_t n = 0;
    for (size_t r = 0; r < n_runs; r++) n += runs[2 * r + 1];
    if (n < 2 * n_runs) FN(expand_by)(plan, runs, n_runs, 8);
    else FN(expand_by)(plan, runs, n_runs, 32);
}

/* Plain loops: the compiler vectorizes them for the target. */
#define NARROW(type)                                   \
    {                                                  \
        const type *from = (const type *)values;       \
        type seen = 0;                                 \
        for (size_t i = 0; i < n; i++) {               \
            seen |= from[i];                           \
            plan[i] = (uint16_t)from[i];               \
        }                                              \
        return seen;                                   \
    }

TARGET static uint64_t FN(narrow_from)(uint16_t *plan, const uint64_t *values, size_t n,
                                       uint64_t base, int shift) {
    uint64_t seen = 0;
    size_t i = 0;
#ifdef HAS_NARROW
    i = n - n % LANES;
    seen = V(narrow_vectors)(plan, values, i, base, shift);
#endif
    for (; i < n; i++) {
        seen |= values[i] - base;
        plan[i] = (uint16_t)((values[i] - base) >> shift);
    }
    return seen;
}

TARGET static uint64_t FN(narrow)(uint16_t *plan, const void *values, size_t n, int width) {
    if (width == 1) NARROW(uint8_t)
    if (width == 2) NARROW(uint16_t)
    if (width == 4) NARROW(uint32_t)
    return FN(narrow_from)(plan, (const uint64_t *)values, n, 0, 0);
}

static const td_scans FN(scans) = {
    QUOTE(SET), LEVEL, HAS_PEXT, FN(classify), FN(project), FN(apply), FN(differ), FN(expand),
    FN(narrow), FN(narrow_from), SHORT_RUNS,
};

#undef EACH_VECTOR
#undef FN
#undef HAS_NARROW
#undef HAS_PEXT
#undef LANES
#undef LEVEL
#undef NARROW
#undef PDEP
#undef PER_BLOCK
#undef PEXT
#undef POPCOUNT
#undef QUOTE
#undef QUOTE_
#undef READ_AHEAD
#undef SET
#undef SHORT_RUNS
#undef TARGET
#undef V
#undef VECTORS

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
#define CTZ _tzcnt_u64
#else
#define PEXT td_soft_pext
#define PDEP td_soft_pdep
#define POPCOUNT td_soft_popcount
#define CTZ(x) td_ctz((x) | (uint64_t)1 << 63) /* so that 0 is allowed */
#endif

/* Plans in a batch follow one another, so reading ahead helps even at a plan's end. */
#define READ_AHEAD(labels) (TD_PREFETCH((uintptr_t)(labels) + 8192), TD_PREFETCH((uintptr_t)(labels) + 8256))

TARGET TD_INLINE int FN(block_differs)(const uint16_t *x, const uint16_t *y) {
    V(vector) any = V(splat)(0);
    EACH_VECTOR any = V(or)(any, V(xor)(V(load)(x + v * LANES), V(load)(y + v * LANES)));
    return V(any)(any);
}

TARGET TD_INLINE uint64_t FN(same)(const uint16_t *x, const uint16_t *y) {
    V(vector) is[PER_BLOCK];
    EACH_VECTOR is[v] = V(equal)(V(load)(x + v * LANES), V(load)(y + v * LANES));
    return V(to_mask)(is);
}

TARGET TD_INLINE uint64_t FN(holds)(const uint16_t *block, V(vector) label) {
    V(vector) is[PER_BLOCK];
    EACH_VECTOR is[v] = V(equal)(V(load)(block + v * LANES), label);
    return V(to_mask)(is);
}

/* False if a node of the block changes in any other way than between a and b. Each label of `next`
 * is read once, so the masks hold even if another thread is changing it. */
TARGET TD_INLINE int FN(compare_block)(const uint16_t *plan, const uint16_t *next, V(vector) a,
                                       V(vector) b, td_moved *moved) {
    V(vector) to_a[PER_BLOCK], to_b[PER_BLOCK], stray = V(splat)(0), swap = V(xor)(a, b);
    EACH_VECTOR {
        V(vector) was = V(load)(plan + v * LANES), change = V(xor)(was, V(load)(next + v * LANES));
        V(vector) swaps = V(equal)(change, swap);
        to_a[v] = V(and)(V(equal)(was, b), swaps);
        to_b[v] = V(and)(V(equal)(was, a), swaps);
        stray = V(or)(stray, V(and_not)(change, V(or)(to_a[v], to_b[v])));
    }
    moved->to_a = V(to_mask)(to_a);
    moved->to_b = V(to_mask)(to_b);
    return !V(any)(stray);
}

TARGET static int FN(compare)(const uint16_t *plan, const uint16_t *next, size_t n, td_pair *pair) {
    size_t whole = n & ~(size_t)63;
    uint16_t tail[64];
    td_moved *moved = pair->moved;
    V(vector) a = V(splat)(0), b = a;
    memcpy(tail, plan + whole, sizeof(tail));
    memcpy(tail, next + whole, (n - whole) * 2);
    for (size_t start = 0; start < n; start += 64 * 64) {
        /* The blocks that differ are first marked, since a branch for each would be mispredicted. */
        size_t stop = whole - start < 64 * 64 ? whole : start + 64 * 64;
        uint64_t differing = 0, bit = 1;
        for (size_t i = start; i < stop; i += 64, bit <<= 1) {
            READ_AHEAD(next + i);
            differing |= bit & (0 - (uint64_t)FN(block_differs)(plan + i, next + i));
        }
        if (stop == whole && FN(block_differs)(plan + whole, tail)) differing |= bit;
        for (; differing; differing &= differing - 1, moved++) {
            size_t first = start + 64 * CTZ(differing);
            const uint16_t *was = plan + first, *now = first < whole ? next + first : tail;
            if (moved == pair->moved) {
                size_t at = CTZ(~FN(same)(was, now)) & 63;
                a = V(splat)(pair->a = was[at]);
                b = V(splat)(pair->b = now[at]);
            }
            moved->first = first;
            if (!FN(compare_block)(was, now, a, b, moved)) return TD_SNAPSHOT;
        }
    }
    pair->n_moved = (size_t)(moved - pair->moved);
    pair->read_ahead = (uintptr_t)(next + n);
    return pair->n_moved == 0 ? TD_REPEAT : pair->a == pair->b ? TD_SNAPSHOT : TD_DELTA;
}

TARGET static void FN(gather)(const uint16_t *plan, size_t n, uint16_t label, const uint64_t *among,
                              td_set set) {
    V(vector) wanted = V(splat)(label);
    for (size_t start = 0; start < n; start += 64 * 64) {
        uint64_t occupied = 0, left = among ? among[start >> 12] : td_low_bits((n - start + 63) >> 6);
        for (; left; left &= left - 1) {
            size_t i = start + 64 * CTZ(left);
            uint64_t nodes = FN(holds)(plan + i, wanted);
            if (n - i < 64) nodes &= td_low_bits(n - i);
            set.nodes[i >> 6] = nodes;
            occupied |= left & (0 - left) & (0 - (uint64_t)(nodes != 0));
        }
        set.occupied[start >> 12] = occupied;
    }
}

TARGET TD_INLINE void FN(relabel)(uint16_t *block, uint64_t moves, V(vector) swap) {
    V(vector) is_moved[PER_BLOCK];
    V(from_mask)(is_moved, moves);
    EACH_VECTOR {
        uint16_t *at = block + v * LANES;
        V(store)(at, V(xor)(V(load)(at), V(and)(is_moved[v], swap)));
    }
}

TARGET static void FN(swap)(uint16_t *plan, const td_pair *pair) {
    const td_set a = pair->of_a, b = pair->of_b;
    const td_moved *end = pair->moved + pair->n_moved;
    V(vector) swap = V(splat)(pair->a ^ pair->b);
    for (const td_moved *moved = pair->moved; moved < end; moved++) {
        uint64_t moves = moved->to_a | moved->to_b;
        size_t first = moved->first;
        td_flip(a, first >> 6, moves);
        td_flip(b, first >> 6, moves);
        FN(relabel)(plan + first, moves, swap);
    }
}

TARGET static void FN(project)(td_pair *pair) {
    const td_set a = pair->of_a, b = pair->of_b;
    td_appender out = {pair->bits, 0, 0};
    uintptr_t ahead = pair->read_ahead;
    for (size_t i = 0, n = pair->n_occupied; i < n; i++) {
        for (uint64_t left = a.occupied[i] | b.occupied[i]; left; left &= left - 1) {
            size_t at = 64 * i + CTZ(left);
            uint64_t both = a.nodes[at] | b.nodes[at];
            if (ahead) READ_AHEAD(ahead), ahead += 128; /* or memory would stand idle meanwhile */
            td_append(&out, PEXT(a.nodes[at], both), POPCOUNT(both));
        }
    }
    out.words[out.size >> 6] = out.word;
    pair->size = out.size;
    pair->read_ahead = 0;
}

TARGET static size_t FN(lengths)(uint16_t *lengths, const td_pair *pair) {
    const uint64_t *bits = pair->bits;
    size_t size = pair->size, n, total = 0;
    uint64_t carry = bits[0] & 1;
    uint16_t *end = lengths + 1;
    /* First where each run starts, modulo 65,536: several at a time, to spare a branch for each. */
    lengths[0] = 0;
    for (size_t first = 0; first < size; first += 64) {
        uint64_t word = bits[first >> 6];
        uint64_t starts = (word ^ (word << 1 | carry)) & td_low_bits(size - first);
        uint16_t *out = end;
        carry = word >> 63;
        end += POPCOUNT(starts);
        while (out < end) {
            TD_UNROLL for (int j = 0; j < 8; j++, starts &= starts - 1) {
                TD_KEEP_SCALAR(starts);
                *out++ = (uint16_t)(first + CTZ(starts));
            }
        }
    }
    *end = (uint16_t)size;
    n = (size_t)(end - lengths);
    for (uint16_t *at = lengths; at < end; at += 16) {
        uint16_t differences[16];
        for (int j = 0; j < 16; j++) differences[j] = (uint16_t)(at[j + 1] - at[j]);
        memcpy(at, differences, sizeof(differences));
    }
    if (size <= 0xFFFF) return n;
    for (size_t i = 0; i < n; i++) total += lengths[i];
    return total == size ? n : 0;
}

/* The inverse of `lengths`, for runs that begin with a. */
TARGET TD_INLINE void FN(spread)(uint64_t *bits, size_t size, const uint16_t *lengths, size_t n) {
    size_t at = 0, n_words = (size >> 6) + 1;
    uint64_t word = 0, carry = 0;
    memset(bits, 0, n_words * 8);
    /* Each run flips the rest of its word; the second loop carries that into later words. */
    for (size_t i = 0; i < n; i++) {
        size_t next = at + lengths[i];
        word ^= ~(uint64_t)0 << (at & 63);
        bits[at >> 6] = word;
        word &= 0 - (uint64_t)((at ^ next) < 64);
        at = next;
    }
    for (size_t i = 0; i < n_words; i++) {
        bits[i] = word = bits[i] ^ carry;
        carry = 0 - (word >> 63);
    }
}

TARGET static size_t FN(deal)(uint16_t *plan, td_pair *pair, const uint16_t *lengths, size_t n_lengths) {
    const td_set a = pair->of_a, b = pair->of_b;
    const uint64_t *bits = pair->bits;
    td_moved *out = pair->moved;
    size_t used = 0;
    V(vector) swap = V(splat)(pair->a ^ pair->b);
    FN(spread)(pair->bits, pair->size, lengths, n_lengths);
    for (size_t i = 0, n = pair->n_occupied; i < n; i++) {
        uint64_t *of_a = a.nodes + 64 * i, *of_b = b.nodes + 64 * i;
        uint64_t has_a = a.occupied[i], has_b = b.occupied[i], changed = 0, changes[64];
        for (uint64_t left = has_a | has_b; left; left &= left - 1) {
            size_t at = CTZ(left);
            uint64_t both = of_a[at] | of_b[at];
            changes[at] = of_a[at] ^ PDEP(td_bits_at(bits, used), both);
            changed |= (uint64_t)(changes[at] != 0) << at;
            used += POPCOUNT(both);
        }
        for (; changed; changed &= changed - 1, out++) {
            size_t at = CTZ(changed);
            uint64_t was_a = of_a[at], was_b = of_b[at], moves = changes[at];
            uint64_t others = ~((uint64_t)1 << at);
            of_a[at] = was_a ^ moves;
            of_b[at] = was_b ^ moves;
            has_a = (has_a & others) | (uint64_t)(was_a != moves) << at;
            has_b = (has_b & others) | (uint64_t)(was_b != moves) << at;
            out->to_a = was_b & moves;
            out->to_b = was_a & moves;
            out->first = 64 * (64 * i + at);
            if (plan) FN(relabel)(plan + out->first, moves, swap);
        }
        a.occupied[i] = has_a;
        b.occupied[i] = has_b;
    }
    pair->n_moved = (size_t)(out - pair->moved);
    return used;
}

TARGET static size_t FN(differ)(const uint16_t *x, const uint16_t *y, size_t n, uint64_t *changed) {
    size_t count = 0;
    for (size_t i = 0; i < n; i += 64) {
        changed[i >> 6] = ~FN(same)(x + i, y + i) & td_low_bits(n - i);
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
    QUOTE(SET), LEVEL, HAS_PEXT, FN(compare), FN(gather), FN(swap), FN(project), FN(lengths),
    FN(deal), FN(differ), FN(expand), FN(narrow), FN(narrow_from), SHORT_RUNS,
};

#undef CTZ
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

/* The loops of sets.h, included once per instruction set. CTZ(0) is anything from 0 to 64. */

TARGET static size_t FN(spans)(const td_moved *moved, size_t n_moved, td_span *spans) {
    td_span *end = spans;
    for (size_t i = 0; i < n_moved; i++) {
        uint64_t a = moved[i].to_a, b = moved[i].to_b;
        uint64_t starts = (a & ~(a << 1)) | (b & ~(b << 1)), lasts = (a & ~(a >> 1)) | (b & ~(b >> 1));
        size_t first = moved[i].first;
        td_span *out = end;
        end += POPCOUNT(starts);
        do { /* several at a time, since a branch for each would be mispredicted */
            TD_UNROLL for (int j = 0; j < TD_SPAN_SLACK; j++, out++) {
                size_t start = CTZ(starts);
                out->start = (uint32_t)(first + start);
                out->length = (uint16_t)(CTZ(lasts) + 1 - start);
                out->sign = (int16_t)(2 * (a >> (start & 63) & 1) - 1);
                starts &= starts - 1;
                lasts &= lasts - 1;
            }
        } while (out < end);
    }
    return (size_t)(end - spans);
}

TARGET TD_INLINE int64_t FN(sides)(const td_near *near_by, const uint32_t *entry, const uint32_t *end,
                                   const uint64_t *a, const uint64_t *b) {
    const uint64_t *masks = near_by->masks;
    const uint32_t *words = near_by->words;
    int64_t in_a = 0, in_b = 0;
    for (; entry < end; entry++) {
        in_a += POPCOUNT(masks[*entry] & a[words[*entry]]);
        in_b += POPCOUNT(masks[*entry] & b[words[*entry]]);
    }
    return in_a - in_b;
}

/* A loop per span would be mispredicted, so their entries are first listed, by sign. */
TARGET static int64_t FN(pull)(const td_near *near_by, const td_span *spans, size_t n,
                               const uint64_t *a, const uint64_t *b) {
    enum { ROOM = 512, STEP = 16 };
    uint32_t lists[2][ROOM + STEP], *ends[2] = {lists[0], lists[1]};
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        size_t start = spans[i].start, length = spans[i].length, to_a = spans[i].sign > 0;
        const uint32_t *from = near_by->starts + start, *to = from + length;
        if (length == 64) from = near_by->word_starts + start / 64, to = from + 1;
        uint32_t next = *from, stop = *to, *out = ends[to_a];
        do {
            TD_AS_A_LOOP for (uint32_t j = 0; j < STEP; j++) out[j] = next + j;
            out += stop - next < STEP ? stop - next : STEP;
            if (out >= lists[to_a] + ROOM) {
                sum += spans[i].sign * FN(sides)(near_by, lists[to_a], out, a, b);
                out = lists[to_a];
            }
        } while ((next += STEP) < stop);
        ends[to_a] = out;
    }
    return sum + FN(sides)(near_by, lists[1], ends[1], a, b) - FN(sides)(near_by, lists[0], ends[0], a, b);
}

TARGET static size_t FN(list)(const uint64_t *words, size_t n_words, uint32_t *nodes) {
    enum { ROOM = 256 };
    uint32_t occupied[ROOM], *end = nodes;
    for (size_t first = 0; first < n_words; first += ROOM) {
        size_t n = 0, stop = n_words - first < ROOM ? n_words : first + ROOM;
        TD_UNROLL for (size_t at = first; at < stop; at++) {
            occupied[n] = (uint32_t)at;
            n += words[at] != 0;
        }
        for (size_t i = 0; i < n; i++) {
            uint64_t bits = words[occupied[i]];
            uint32_t *out = end, base = 64 * occupied[i];
            end += POPCOUNT(bits);
            do { /* several at a time, as for spans */
                TD_UNROLL for (int j = 0; j < TD_LIST_SLACK; j++, bits &= bits - 1)
                    *out++ = base + (uint32_t)CTZ(bits);
            } while (out < end);
        }
    }
    return (size_t)(end - nodes);
}

TARGET TD_INLINE void FN(transfer_some)(const td_span *span, const int64_t *totals, size_t width,
                                        int64_t *of_a, int64_t *of_b, size_t n) {
    int64_t gains[TD_MOST_GAINS];
    for (size_t i = 0; i < n; i++) gains[i] = 0;
    for (; span->length; span++) { /* GCC would vectorize a counted loop, at twice the cost */
        const int64_t *first = totals + span->start * width;
        size_t length = span->length * width, ahead = length & (0 - (size_t)(span->sign > 0));
        const int64_t *plus = first + ahead, *minus = first + (length - ahead);
        TD_AS_A_LOOP for (size_t i = 0; i < n; i++) gains[i] += plus[i] - minus[i];
    }
    for (size_t i = 0; i < n; i++) of_a[i] += gains[i];
    for (size_t i = 0; i < n; i++) of_b[i] -= gains[i];
}

/* Each number of sums is a constant, so that the loop over them has no tail. */
TARGET static void FN(transfer)(const td_span *spans, const int64_t *totals, size_t width,
                                int64_t *of_a, int64_t *of_b) {
    size_t done = 0;
#define SOME(n) (FN(transfer_some)(spans, totals + done, width, of_a + done, of_b + done, n), done += n)
    while (width - done >= TD_MOST_GAINS) SOME(TD_MOST_GAINS);
    if (width & 8) SOME(8);
    if (width & 4) SOME(4);
    if (width & 2) SOME(2);
    if (width & 1) SOME(1);
#undef SOME
}

static const td_set_loops FN(loops) = {FN(spans), FN(pull), FN(list), FN(transfer)};

#undef CTZ
#undef FN
#undef POPCOUNT
#undef TARGET

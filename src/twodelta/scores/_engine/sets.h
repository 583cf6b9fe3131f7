/* The inner loops of scoring, on districts held as sets of nodes: a bit per node, 64 to a word.
 * They are compiled with and without BMI2, and chosen at run time. */
#ifndef TWODELTA_SETS_H
#define TWODELTA_SETS_H

#include "twodelta/_kernels/scan.h"

/* Consecutive nodes within one word that join district a (sign 1) or district b (sign -1). */
typedef struct {
    uint32_t start;
    uint16_t length;
    int16_t sign;
} td_span;

/* A node's neighbours are the bits masks[i] of words[i], for i in starts[node]:starts[node + 1].
 * `word_starts` does the same for all 64 nodes of a word, and only outside that word. */
typedef struct {
    const uint64_t *masks;
    const uint32_t *words;
    const uint32_t *starts, *word_starts;
} td_near;

typedef struct {
    /* Write out the spans, overshooting by up to TD_SPAN_SLACK. Returns how many. */
    size_t (*spans)(const td_moved *moved, size_t n_moved, td_span *spans);
    /* The sum over the spans' nodes of sign * (neighbours in a - neighbours in b). Neither set
     * holds any of those nodes. */
    int64_t (*pull)(const td_near *near_by, const td_span *spans, size_t n, const uint64_t *a,
                    const uint64_t *b);
    /* Write out the nodes that have a bit, overshooting by up to TD_LIST_SLACK. Returns how many. */
    size_t (*list)(const uint64_t *words, size_t n_words, uint32_t *nodes);
    /* Add the spans' values to the `width` sums of a, and take them from those of b. `totals` has
     * that many for each node, of the nodes before it. A span of length 0 comes last. */
    void (*transfer)(const td_span *spans, const int64_t *totals, size_t width, int64_t *of_a,
                     int64_t *of_b);
} td_set_loops;

#define TD_SPAN_SLACK 4
#define TD_LIST_SLACK 8
#define TD_MOST_GAINS 16

/* GCC vectorizes a short loop only if it has not unrolled it first. */
#if defined(__GNUC__) && !defined(__clang__)
#define TD_AS_A_LOOP _Pragma("GCC unroll 2")
#else
#define TD_AS_A_LOOP
#endif

#define FN(name) td_##name##_portable
#define TARGET
#define POPCOUNT td_soft_popcount
#define CTZ(x) td_ctz((x) | (uint64_t)1 << 63)
#include "sets_body.h"

#ifdef TD_X86
#define FN(name) td_##name##_bmi2
#define TARGET TD_TARGET_AVX2
#define POPCOUNT(x) ((int64_t)_mm_popcnt_u64(x))
#define CTZ(x) _tzcnt_u64(x)
#include "sets_body.h"
#endif

/* The loops that use no instruction which these scans avoid. */
static inline const td_set_loops *td_set_loops_for(const td_scans *scans) {
#ifdef TD_X86
    if (scans->has_pext) return &td_loops_bmi2;
#endif
    (void)scans;
    return &td_loops_portable;
}

#endif

/* The passes over a plan or over two districts, compiled once per instruction set and chosen at run time.
 *
 * They work in blocks of 64 nodes, one bit per node. A plan that we own is padded with
 * TD_PADDING spare labels of any value; a caller's plan is never read past its end.
 */
#ifndef TWODELTA_SCAN_H
#define TWODELTA_SCAN_H

#include "cpu.h"

#define TD_PADDING 128
#define TD_RUN_SLACK 32

enum { TD_REPEAT, TD_DELTA, TD_SNAPSHOT };

/* A district's nodes. `occupied` has a bit for each word of `nodes` that is not zero. */
typedef struct {
    uint64_t *nodes, *occupied;
} td_set;

/* The nodes of one block that pass between two districts. */
typedef struct {
    uint64_t to_a, to_b;
    size_t first; /* the node of the lowest bit */
} td_moved;

/* Two districts, and a change between them. */
typedef struct {
    uint16_t a, b; /* their labels */
    td_set of_a, of_b;
    size_t n_occupied; /* words in each `occupied` */
    uint64_t *bits;    /* `size` of them, one per node that is in either: set for a */
    size_t size;
    td_moved *moved; /* rising, with room for every block and one more */
    size_t n_moved;
    uintptr_t read_ahead; /* where the plan that was just compared ends, or 0 */
} td_pair;

/* Shortcuts for a snapshot's (label, length) runs and a delta's lengths, in groups of eight. */
typedef struct {
    /* Write a plan's runs, given a bit for each node unlike the next and room for eight more.
     * Returns false if a run is too long for its 16 bits. */
    int (*find)(uint16_t *runs, const uint16_t *plan, size_t n, const uint64_t *ends);
    /* These two are for fields of up to 16 bits, and may touch 16 bytes past them. */
    void (*pack)(uint8_t *out, const uint16_t *runs, size_t n_groups, int label_bits, int length_bits);
    /* Also adds up the lengths. Returns false if one is 0. */
    int (*unpack)(uint16_t *runs, const uint8_t *payload, size_t n_groups, int label_bits,
                  int length_bits, uint64_t *total);
    /* The same for all of a delta's lengths, given room for eight more. */
    int (*unpack_lengths)(uint16_t *lengths, const uint8_t *payload, size_t n, int width, uint64_t *total);
} td_short_runs;

typedef struct {
    const char *name;
    int level, has_pext;
    /* Tell how `next` differs from `plan`. For a delta, fill in the pair's labels and `moved`. */
    int (*compare)(const uint16_t *plan, const uint16_t *next, size_t n, td_pair *pair);
    /* Find a label's nodes. If they lie `among` some blocks, the set's other words are left alone. */
    void (*gather)(const uint16_t *plan, size_t n, uint16_t label, const uint64_t *among, td_set set);
    /* Make the change that the pair's `moved` lists, in its sets and in the plan. */
    void (*swap)(uint16_t *plan, const td_pair *pair);
    /* Fill in the pair's bits and size from its sets. */
    void (*project)(td_pair *pair);
    /* Write the run lengths of its bits, given room for TD_RUN_SLACK more than its size. Returns
     * how many, or 0 if one does not fit 16 bits. */
    size_t (*lengths)(uint16_t *lengths, const td_pair *pair);
    /* Play a delta, whose lengths add up to the pair's size, on its sets and on any plan, and fill
     * in `moved`. Returns how many nodes the sets have, which is that size if it is sound. */
    size_t (*deal)(uint16_t *plan, td_pair *pair, const uint16_t *lengths, size_t n_lengths);
    /* Mark and count the nodes at which two padded plans differ. */
    size_t (*differ)(const uint16_t *x, const uint16_t *y, size_t n, uint64_t *changed);
    /* Write out (label, length) runs. */
    void (*expand)(uint16_t *plan, const uint16_t *runs, size_t n_runs);
    /* Cut integers of `width` bytes down to labels. Returns the OR of their unsigned values. */
    uint64_t (*narrow)(uint16_t *plan, const void *values, size_t n, int width);
    /* The same for (value - base) >> shift. The OR is of the differences, and must be under 2^16. */
    uint64_t (*narrow_from)(uint16_t *plan, const uint64_t *values, size_t n, uint64_t base, int shift);
    const td_short_runs *short_runs; /* or NULL */
} td_scans;

#if defined(_MSC_VER) && !defined(__clang__)
#define TD_UNROLL
#define TD_KEEP_SCALAR(value) ((void)0)
#ifdef TD_X86
#define TD_PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define TD_PREFETCH(address) __prefetch((const void *)(address))
#endif
#else
#define TD_UNROLL _Pragma("GCC unroll 8")
/* Or the compiler puts scalars into a vector one by one, to save a few stores. */
#define TD_KEEP_SCALAR(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define TD_PREFETCH(address) __builtin_prefetch((const void *)(address))
#endif

/* The lowest n bits, for n up to 64. */
TD_INLINE uint64_t td_low_bits(size_t n) { return n >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << n) - 1; }

TD_INLINE int td_soft_popcount(uint64_t x) {
    x -= (x >> 1) & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + ((x >> 2) & 0x3333333333333333u);
    return (int)((((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u) >> 56);
}

/* pext and pdep, one stretch of the mask at a time: a district's nodes tend to lie together. */
TD_INLINE uint64_t td_soft_pext(uint64_t x, uint64_t mask) {
    uint64_t out = 0;
    for (int filled = 0; x & mask;) {
        int start = td_ctz(mask);
        uint64_t rest = mask & (mask + ((uint64_t)1 << start)), stretch = mask ^ rest;
        out |= (x & stretch) >> start << filled;
        filled += 64 - td_clz(stretch) - start;
        mask = rest;
    }
    return out;
}

TD_INLINE uint64_t td_soft_pdep(uint64_t x, uint64_t mask) {
    uint64_t out = 0;
    for (int used = 0; mask;) {
        int start = td_ctz(mask);
        uint64_t rest = mask & (mask + ((uint64_t)1 << start)), stretch = mask ^ rest;
        out |= (x >> used << start) & stretch;
        used += 64 - td_clz(stretch) - start;
        mask = rest;
    }
    return out;
}

/* Add those of a word's nodes that the set lacks, and remove those that it has. */
TD_INLINE void td_flip(td_set set, size_t word, uint64_t nodes) {
    uint64_t was = set.nodes[word];
    set.nodes[word] = was ^ nodes;
    set.occupied[word >> 6] ^= (uint64_t)((was == 0) != (was == nodes)) << (word & 63);
}

/* Appends to a bit string without a branch; the word in progress stays in a register. */
typedef struct {
    uint64_t *words, word;
    size_t size;
} td_appender;

TD_INLINE void td_append(td_appender *to, uint64_t bits, int count) {
    unsigned shift = (unsigned)(to->size & 63);
    uint64_t word = to->word | bits << shift;
    to->words[to->size >> 6] = word;
    to->word = shift + count >= 64 ? bits >> 1 >> (63 - shift) : word;
    to->size += count;
}

TD_INLINE uint64_t td_bits_at(const uint64_t *words, size_t at) {
    unsigned shift = (unsigned)(at & 63);
    return words[at >> 6] >> shift | words[(at >> 6) + 1] << 1 << (63 - shift);
}

#define TD_JOIN_(a, b) td_##a##_##b
#define TD_JOIN(a, b) TD_JOIN_(a, b)

/* scan_body.h reads SET (a name), VECTORS (a vector header's prefix), LANES, LEVEL and TARGET. */
#include "vectors_portable.h"
#define SET none
#define VECTORS portable
#define LANES 4
#define LEVEL TD_PORTABLE
#define TARGET
#include "scan_body.h"

#ifdef TD_X86
#include "vectors_sse2.h"
#define SET sse2
#define VECTORS sse2
#define LANES 8
#define LEVEL TD_SSE2
#define TARGET
#include "scan_body.h"

#include "vectors_avx2.h"
#include "short_runs_avx2.h"
#define SET avx2_no_pext
#define VECTORS avx2
#define LANES 16
#define LEVEL TD_AVX2
#define TARGET TD_TARGET_AVX2
#define SHORT_RUNS &td_avx2_short_runs
#define HAS_NARROW
#include "scan_body.h"

#define SET avx2
#define VECTORS avx2
#define LANES 16
#define LEVEL TD_AVX2
#define TARGET TD_TARGET_AVX2
#define SHORT_RUNS &td_avx2_short_runs
#define HAS_NARROW
#define HAS_PEXT 1
#include "scan_body.h"

/* Wider vectors make these scans under a tenth faster, so only the level differs from AVX2's. */
#define SET avx512
#define VECTORS avx2
#define LANES 16
#define LEVEL TD_AVX512
#define TARGET TD_TARGET_AVX2
#define SHORT_RUNS &td_avx2_short_runs
#define HAS_NARROW
#define HAS_PEXT 1
#include "scan_body.h"
#endif

#ifdef TD_ARM
#include "vectors_neon.h"
#define SET neon
#define VECTORS neon
#define LANES 8
#define LEVEL TD_NEON
#define TARGET
#include "scan_body.h"
#endif

/* Every set in this build, slowest first, then NULL. */
static const td_scans *const td_all_scans[] = {
    &td_none_scans,
#if defined(TD_X86)
    &td_sse2_scans, &td_avx2_no_pext_scans, &td_avx2_scans, &td_avx512_scans,
#elif defined(TD_ARM)
    &td_neon_scans,
#endif
    NULL,
};

static inline const td_scans *td_default_scans(void) {
    int level = td_default_level();
    const td_scans *best = NULL;
#ifdef TD_X86
    if (level == TD_AVX2 && td_has_slow_pext()) return &td_avx2_no_pext_scans;
#endif
    for (int i = 0; td_all_scans[i]; i++)
        if (td_all_scans[i]->level == level) best = td_all_scans[i];
    return best;
}

#endif

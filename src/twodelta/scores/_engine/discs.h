/* Culling a district's nodes by the discs around them, with and without AVX2.
 *
 * The discs are floats, on a map scaled to about 1, and are widened by more than any rounding here.
 * So a node that matters is never culled, and no score depends on which loops ran.
 */
#ifndef TWODELTA_DISCS_H
#define TWODELTA_DISCS_H

#include "twodelta/_kernels/scan.h"

enum { TD_DIRECTIONS = 8, TD_DISC_SLACK = 8 };

typedef struct {
    float x, y, radius;
} td_disc;

/* Each array, and any `chosen`, has room for TD_DISC_SLACK more than there are nodes. */
typedef struct {
    size_t n;
    uint32_t *nodes;
    float *x, *y, *radius;
} td_discs;

typedef struct {
    /* Copy the discs of `own->nodes`, and find those nodes' highest rank in each direction. */
    void (*gather)(td_discs *own, const td_disc *all, const int32_t *ranks, int32_t *top);
    /* These two list the nodes whose discs reach out of a circle, or past the line at `offset`
     * from the origin in the direction (x, y). They return how many. */
    size_t (*past_circle)(const td_discs *own, float x, float y, float radius, uint32_t *chosen);
    size_t (*past_line)(const td_discs *own, float x, float y, float offset, uint32_t *chosen);
} td_disc_loops;

TD_INLINE void td_copy_disc(td_discs own, size_t i, const td_disc *all) {
    const td_disc *disc = all + own.nodes[i];
    own.x[i] = disc->x, own.y[i] = disc->y, own.radius[i] = disc->radius;
}

static void td_gather_discs(td_discs *own, const td_disc *all, const int32_t *ranks, int32_t *top) {
    int32_t most[TD_DIRECTIONS] = {0};
    for (size_t i = 0; i < own->n; i++) {
        const int32_t *rank = ranks + (size_t)own->nodes[i] * TD_DIRECTIONS;
        for (int way = 0; way < TD_DIRECTIONS; way++)
            most[way] = rank[way] > most[way] ? rank[way] : most[way];
        td_copy_disc(*own, i, all);
    }
    memcpy(top, most, sizeof most);
}

static size_t td_past_circle(const td_discs *own, float x, float y, float radius, uint32_t *chosen) {
    size_t n = 0;
    for (size_t i = 0; i < own->n; i++) {
        float dx = own->x[i] - x, dy = own->y[i] - y, room = radius - own->radius[i];
        chosen[n] = own->nodes[i];
        n += (room <= 0) | (dx * dx + dy * dy >= room * room);
    }
    return n;
}

static size_t td_past_line(const td_discs *own, float x, float y, float offset, uint32_t *chosen) {
    size_t n = 0;
    for (size_t i = 0; i < own->n; i++) {
        chosen[n] = own->nodes[i];
        n += own->x[i] * x + own->y[i] * y + own->radius[i] >= offset;
    }
    return n;
}

#ifdef TD_X86
TD_TARGET_AVX2 static void td_gather_discs_avx2(td_discs *given, const td_disc *all,
                                                const int32_t *ranks, int32_t *top) {
    const td_discs own = *given;
    __m256i most = _mm256_setzero_si256();
    for (size_t i = 0; i < own.n; i++) {
        const int32_t *rank = ranks + (size_t)own.nodes[i] * TD_DIRECTIONS;
        most = _mm256_max_epi32(most, td_avx2_load(rank));
        td_copy_disc(own, i, all);
    }
    td_avx2_store(top, most);
}

/* Write out those of the eight nodes from the i-th on whose lanes are set. Returns the new end. */
TD_TARGET_AVX2 TD_INLINE uint32_t *td_choose(uint32_t *out, td_discs own, size_t i, __m256 lanes) {
    uint64_t mask = (uint64_t)_mm256_movemask_ps(lanes) & td_low_bits(own.n - i);
    uint64_t places = _pext_u64(0x0706050403020100, _pdep_u64(mask, 0x0101010101010101) * 0xFF);
    __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)places));
    td_avx2_store(out, _mm256_permutevar8x32_epi32(td_avx2_load(own.nodes + i), order));
    return out + _mm_popcnt_u64(mask);
}

TD_TARGET_AVX2 static size_t td_past_circle_avx2(const td_discs *given, float x, float y,
                                                 float radius, uint32_t *chosen) {
    const td_discs own = *given;
    uint32_t *end = chosen;
    for (size_t i = 0; i < own.n; i += 8) {
        __m256 dx = _mm256_sub_ps(_mm256_loadu_ps(own.x + i), _mm256_set1_ps(x));
        __m256 dy = _mm256_sub_ps(_mm256_loadu_ps(own.y + i), _mm256_set1_ps(y));
        __m256 away = _mm256_add_ps(_mm256_mul_ps(dx, dx), _mm256_mul_ps(dy, dy));
        __m256 room = _mm256_sub_ps(_mm256_set1_ps(radius), _mm256_loadu_ps(own.radius + i));
        room = _mm256_max_ps(room, _mm256_setzero_ps());
        end = td_choose(end, own, i, _mm256_cmp_ps(away, _mm256_mul_ps(room, room), _CMP_GE_OQ));
    }
    return (size_t)(end - chosen);
}

TD_TARGET_AVX2 static size_t td_past_line_avx2(const td_discs *given, float x, float y,
                                               float offset, uint32_t *chosen) {
    const td_discs own = *given;
    uint32_t *end = chosen;
    for (size_t i = 0; i < own.n; i += 8) {
        __m256 along_x = _mm256_mul_ps(_mm256_loadu_ps(own.x + i), _mm256_set1_ps(x));
        __m256 along_y = _mm256_mul_ps(_mm256_loadu_ps(own.y + i), _mm256_set1_ps(y));
        __m256 reach = _mm256_add_ps(_mm256_add_ps(along_x, along_y), _mm256_loadu_ps(own.radius + i));
        end = td_choose(end, own, i, _mm256_cmp_ps(reach, _mm256_set1_ps(offset), _CMP_GE_OQ));
    }
    return (size_t)(end - chosen);
}
#endif

static inline td_disc_loops td_disc_loops_for(const td_scans *scans) {
    td_disc_loops plain = {td_gather_discs, td_past_circle, td_past_line};
#ifdef TD_X86
    td_disc_loops wide = {td_gather_discs_avx2, td_past_circle_avx2, td_past_line_avx2};
    if (scans->has_pext) return wide;
#endif
    (void)scans;
    return plain;
}

#endif

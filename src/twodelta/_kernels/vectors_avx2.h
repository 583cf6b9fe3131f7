/* Sixteen labels in an AVX2 register; see vectors_portable.h. */
#include "cpu.h"

typedef __m256i td_avx2_vector;

#define td_avx2_load(p) _mm256_loadu_si256((const __m256i *)(p))
#define td_avx2_store(p, x) _mm256_storeu_si256((__m256i *)(p), x)
#define td_avx2_splat(label) _mm256_set1_epi16((short)(label))
#define td_avx2_or _mm256_or_si256
#define td_avx2_xor _mm256_xor_si256
#define td_avx2_and _mm256_and_si256
#define td_avx2_and_not(x, y) _mm256_andnot_si256(y, x)
#define td_avx2_equal _mm256_cmpeq_epi16
#define td_avx2_any(x) (!_mm256_testz_si256(x, x))

TD_TARGET_AVX2 TD_INLINE uint64_t td_avx2_to_mask(const __m256i *lanes) {
    uint64_t mask = 0;
    for (int v = 0; v < 4; v += 2) {
        /* packs works within 128-bit halves; the permute puts the nodes back in order. */
        __m256i bytes = _mm256_permute4x64_epi64(_mm256_packs_epi16(lanes[v], lanes[v + 1]), 0xD8);
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(bytes) << (16 * v);
    }
    return mask;
}

TD_TARGET_AVX2 TD_INLINE void td_avx2_from_mask(__m256i *lanes, uint64_t mask) {
    const __m256i bit = _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096,
                                          8192, 16384, -32768);
    const __m256i all = _mm256_set1_epi64x((long long)mask);
    for (int v = 0; v < 4; v++) {
        __m256i bits = _mm256_shuffle_epi8(all, td_avx2_splat(0x0100 + 0x0202 * v));
        lanes[v] = _mm256_cmpeq_epi16(_mm256_and_si256(bits, bit), bit);
    }
}

/* `narrow_from` of scan.h, for whole vectors. */
TD_TARGET_AVX2 TD_INLINE uint64_t td_avx2_narrow_vectors(uint16_t *plan, const uint64_t *values,
                                                         size_t n, uint64_t base, int shift) {
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    __m256i seen = _mm256_setzero_si256(), x[4], labels;
    uint64_t lanes[4];
    for (size_t i = 0; i < n; i += 16) {
        TD_PREFETCH((uintptr_t)(values + i) + 4096), TD_PREFETCH((uintptr_t)(values + i) + 4160);
        TD_UNROLL for (int v = 0; v < 4; v++) {
            x[v] = _mm256_sub_epi64(td_avx2_load(values + i + 4 * v), _mm256_set1_epi64x((long long)base));
            seen = _mm256_or_si256(seen, x[v]);
        }
        labels = _mm256_packus_epi32(_mm256_packus_epi32(x[0], x[1]), _mm256_packus_epi32(x[2], x[3]));
        labels = _mm256_permutevar8x32_epi32(labels, order);
        td_avx2_store(plan + i, _mm256_srl_epi16(labels, _mm_cvtsi32_si128(shift)));
    }
    td_avx2_store(lanes, seen);
    return lanes[0] | lanes[1] | lanes[2] | lanes[3];
}

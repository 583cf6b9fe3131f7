/* Thirty-two labels in an AVX-512 register; see vectors_portable.h. Its flags are bits. */
#include "cpu.h"

typedef __m512i td_avx512_vector;

#define td_avx512_load(p) _mm512_loadu_si512((const void *)(p))
#define td_avx512_store(p, x) _mm512_storeu_si512((void *)(p), x)
#define td_avx512_splat(label) _mm512_set1_epi16((short)(label))
#define td_avx512_or _mm512_or_si512
#define td_avx512_xor _mm512_xor_si512
#define td_avx512_equal _mm512_cmpeq_epi16_mask
#define td_avx512_any(x) (_mm512_test_epi32_mask(x, x) != 0)
#define td_avx512_narrow_vectors td_avx2_narrow_vectors /* which already waits on memory */

TD_TARGET_AVX512 TD_INLINE uint64_t td_avx512_to_mask(const __mmask32 *flags) {
    return (uint64_t)_mm512_kunpackd(flags[1], flags[0]);
}

TD_TARGET_AVX512 TD_INLINE void td_avx512_from_mask(__mmask32 *flags, uint64_t mask) {
    flags[0] = (__mmask32)mask;
    flags[1] = (__mmask32)(mask >> 32);
}

/* Eight labels in an SSE2 register; see vectors_portable.h. */
#include "cpu.h"

typedef __m128i td_sse2_vector;

#define td_sse2_load(p) _mm_loadu_si128((const __m128i *)(p))
#define td_sse2_store(p, x) _mm_storeu_si128((__m128i *)(p), x)
#define td_sse2_splat(label) _mm_set1_epi16((short)(label))
#define td_sse2_or _mm_or_si128
#define td_sse2_xor _mm_xor_si128
#define td_sse2_and _mm_and_si128
#define td_sse2_and_not(x, y) _mm_andnot_si128(y, x)
#define td_sse2_equal _mm_cmpeq_epi16
#define td_sse2_any(x) (_mm_movemask_epi8(_mm_cmpeq_epi8(x, _mm_setzero_si128())) != 0xFFFF)

TD_INLINE uint64_t td_sse2_to_mask(const __m128i *lanes) {
    uint64_t mask = 0;
    for (int v = 0; v < 8; v += 2)
        mask |= (uint64_t)_mm_movemask_epi8(_mm_packs_epi16(lanes[v], lanes[v + 1])) << (8 * v);
    return mask;
}

TD_INLINE void td_sse2_from_mask(__m128i *lanes, uint64_t mask) {
    const __m128i low = _mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128), high = _mm_slli_epi16(low, 8);
    for (int v = 0; v < 8; v += 2) {
        __m128i bits = td_sse2_splat(mask >> (8 * v));
        lanes[v] = _mm_cmpeq_epi16(_mm_and_si128(bits, low), low);
        lanes[v + 1] = _mm_cmpeq_epi16(_mm_and_si128(bits, high), high);
    }
}

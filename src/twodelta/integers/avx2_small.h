/* Groups whose residuals lie close together, as most do, packed sixteen at a time in 16-bit lanes. */
#ifndef TWODELTA_INTEGERS_AVX2_SMALL_H
#define TWODELTA_INTEGERS_AVX2_SMALL_H

#include "twodelta/integers/avx2.h"

/* Two numbers are joined by a signed multiplication, which has no room for wider ones. */
enum { TDI_WIDEST_SMALL = 14 };

/* The shuffle that moves a half's upper eight bytes down to byte width / 2. */
static uint8_t tdi_lowerings[TDI_WIDEST_SMALL + 1][32];

static void tdi_prepare_small(void) {
    for (int width = 0; width <= TDI_WIDEST_SMALL; width++) {
        uint8_t *shuffle = tdi_lowerings[width];
        memset(shuffle, 0x80, 32);
        for (int k = 0; k < 8; k++) shuffle[width / 2 + k] = shuffle[16 + width / 2 + k] = (uint8_t)(8 + k);
    }
}

TDI_AVX2 __m256i tdi_subtract(__m256i x, __m256i y, size_t size) {
    return size == 4 ? _mm256_sub_epi32(x, y) : _mm256_sub_epi64(x, y);
}

/* Sixteen differences, of each value of `size` bytes from the one `lag` before it, less `floor`.
   They are right only if `seen`, which gathers their bits, stays within 15. */
TDI_AVX2 __m256i tdi_small_differences(const uint8_t *p, size_t size, size_t lag, __m256i floor,
                                       __m256i *seen) {
    __m256i x[4];
    for (size_t k = 0; k < size / 2; k++, p += 32) {
        x[k] = tdi_subtract(tdi_subtract(tdi_load(p), tdi_load(p - lag * size), size), floor, size);
        *seen = _mm256_or_si256(*seen, x[k]);
    }
    if (size == 4) return _mm256_permute4x64_epi64(_mm256_packus_epi32(x[0], x[1]), 0xD8);
    return _mm256_permutevar8x32_epi32(
        _mm256_packus_epi32(_mm256_packus_epi32(x[0], x[1]), _mm256_packus_epi32(x[2], x[3])),
        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

TDI_AVX2 unsigned tdi_least_small(__m256i x) {
    __m128i half = _mm_min_epu16(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    return (unsigned)_mm_cvtsi128_si32(_mm_minpos_epu16(half)) & 0xFFFF;
}

TDI_AVX2 unsigned tdi_greatest_small(__m256i x) {
    return 0xFFFF - tdi_least_small(_mm256_xor_si256(x, _mm256_set1_epi16(-1)));
}

/* Pack the numbers of `n` vectors, each less `base`. */
TDI_AVX2 void tdi_pack_small(const __m256i *numbers, size_t n, unsigned base, int width, uint8_t *out) {
    const __m256i zero = _mm256_setzero_si256(), bases = _mm256_set1_epi16((short)base);
    const __m256i scales = _mm256_set1_epi32(1 | 1 << (16 + width));
    const __m256i pair_bits = _mm256_set1_epi64x(2 * width), lowering = tdi_load(tdi_lowerings[width]);
    /* At an odd width the upper four of each eight start in mid-byte. */
    const __m256i spills = _mm256_blend_epi32(zero, _mm256_set1_epi64x(width % 2 * 4), 0xCC);
    for (size_t i = 0; i < n; i++, out += 2 * width) {
        __m256i x = _mm256_madd_epi16(_mm256_sub_epi16(numbers[i], bases), scales);
        x = _mm256_or_si256(_mm256_blend_epi32(x, zero, 0xAA),
                            _mm256_sllv_epi64(_mm256_srli_epi64(x, 32), pair_bits));
        x = _mm256_sllv_epi64(x, spills);
        x = _mm256_or_si256(_mm256_blend_epi32(x, zero, 0xCC), _mm256_shuffle_epi8(x, lowering));
        _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(x));
        _mm_storeu_si128((__m128i *)(out + width), _mm256_extracti128_si256(x, 1));
    }
}

#endif

/* Bit-packing with AVX2. Eight numbers of `width` bits fill exactly `width` bytes, so each loop
   takes eight at a time with shuffles and shifts that depend on the width alone. */
#ifndef TWODELTA_INTEGERS_AVX2_H
#define TWODELTA_INTEGERS_AVX2_H

#include "twodelta/integers/stream.h"

#define TDI_AVX2 TD_TARGET_AVX2 TD_INLINE

/* Two numbers and half a byte must fit in 64 bits. */
enum { TDI_WIDEST_PACK = 30 };

/* Eight numbers must fit in one load of 16 bytes. */
enum { TDI_WIDEST_PAIRED = 16 };

/* For each lane, the bytes that hold its number and the bit at which it starts. */
typedef struct {
    uint8_t bytes[32], shifts[32];
} tdi_spread;

static tdi_spread tdi_spreads32[32 - 7 + 1], tdi_spreads64[64 - 7 + 1][2];
static tdi_spread tdi_spreads_paired[TDI_WIDEST_PAIRED + 1];

/* The shifts that join a half's two 64-bit lanes, and that move a shared half byte. */
typedef struct {
    uint64_t room[4], shared[4], up[4], down[4];
} tdi_join;

static tdi_join tdi_joins[TDI_WIDEST_PACK + 1];

/* Have a lane take the number that starts `bit` bits into the load that fills its half. */
static void tdi_aim(tdi_spread *spread, int lane, int lane_size, int bit) {
    for (int k = 0; k < lane_size; k++)
        spread->bytes[lane * lane_size + k] = (uint8_t)(bit / 8 + k);
    spread->shifts[lane * lane_size] = (uint8_t)(bit % 8);
}

static void tdi_prepare_avx2(void) {
    for (int width = 1; width <= 64 - 7; width++) {
        for (int i = 0; i < 8; i++) {
            tdi_aim(&tdi_spreads64[width][i / 4], i % 4, 8, (i & 6) * width % 8 + i % 2 * width);
            if (width <= 32 - 7)
                tdi_aim(&tdi_spreads32[width], i, 4, (i & 4) * width % 8 + i % 4 * width);
            if (width <= TDI_WIDEST_PAIRED)
                tdi_aim(&tdi_spreads_paired[width], i % 4 * 2 + i / 4, 4, i * width);
        }
    }
    for (uint64_t width = 2; width <= TDI_WIDEST_PACK; width++) {
        /* A shift by 64 clears a lane. */
        uint64_t pair = 2 * width, spill = width % 2 * 4;
        tdi_join join = {{0, 64, spill, 64},
                         {64, 64, pair - spill, 64},
                         {pair, 64, pair + spill, 64},
                         {64, 64 - pair, 64, 64 - pair - spill}};
        tdi_joins[width] = join;
    }
}

TDI_AVX2 __m256i tdi_load(const void *p) { return _mm256_loadu_si256((const __m256i *)p); }

/* The processor's own prefetcher stops at each page, and idles while a group is packed. */
TDI_AVX2 void tdi_prefetch_beyond(const void *p) {
    _mm_prefetch((const char *)((uintptr_t)p + 4096), _MM_HINT_T1);
}

TDI_AVX2 __m256i tdi_load_halves(const void *low, const void *high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)low)),
                                   _mm_loadu_si128((const __m128i *)high), 1);
}

/* The low 32 bits of eight numbers of `size` bytes. */
TDI_AVX2 __m256i tdi_load_narrowed(const uint8_t *p, size_t size) {
    if (size == 4) return tdi_load(p);
    return _mm256_castps_si256(
        _mm256_shuffle_ps(_mm256_castsi256_ps(tdi_load_halves(p, p + 32)),
                          _mm256_castsi256_ps(tdi_load_halves(p + 16, p + 48)), 0x88));
}

TDI_AVX2 void tdi_pack_avx2(const void *numbers, size_t size, size_t n, uint32_t base, int width,
                            uint8_t *out) {
    const uint8_t *in = (const uint8_t *)numbers;
    const tdi_join *join = &tdi_joins[width];
    const __m256i bases = _mm256_set1_epi32((int)base), widths = _mm256_set1_epi64x(width);
    const __m256i room = tdi_load(join->room), shared = tdi_load(join->shared);
    const __m256i up = tdi_load(join->up), down = tdi_load(join->down);
    for (; n; n -= 8, in += 8 * size, out += width) {
        __m256i x = _mm256_sub_epi32(tdi_load_narrowed(in, size), bases), pairs, second, bits;
        if (width == 1) {
            *out = (uint8_t)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_slli_epi32(x, 31)));
            continue;
        }
        pairs = _mm256_or_si256(_mm256_blend_epi32(x, _mm256_setzero_si256(), 0xAA),
                                _mm256_sllv_epi64(_mm256_srli_epi64(x, 32), widths));
        second = _mm256_unpackhi_epi64(pairs, pairs);
        /* At an odd width the upper four start in mid-byte, so they repeat the half byte before. */
        bits = _mm256_or_si256(_mm256_sllv_epi64(pairs, room),
                               _mm256_srlv_epi64(_mm256_permute4x64_epi64(pairs, 0x55), shared));
        bits = _mm256_or_si256(bits, _mm256_or_si256(_mm256_sllv_epi64(second, up),
                                                     _mm256_srlv_epi64(second, down)));
        _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(bits));
        _mm_storeu_si128((__m128i *)(out + width / 2), _mm256_extracti128_si256(bits, 1));
    }
}

TDI_AVX2 void tdi_unpack_avx2_32(const uint8_t *in, int width, size_t n, uint32_t base,
                                 uint32_t *total, uint32_t *out) {
    const __m256i bytes = tdi_load(tdi_spreads32[width].bytes);
    const __m256i shifts = tdi_load(tdi_spreads32[width].shifts);
    const __m256i mask = _mm256_set1_epi32((1 << width) - 1), bases = _mm256_set1_epi32((int)base);
    const __m256i second = _mm256_setr_epi32(-1, -1, 0x07060504, 0x07060504, -1, -1, 0x07060504,
                                             0x07060504);
    __m256i carry = _mm256_set1_epi32(total ? (int)*total : 0);
    for (; n; n -= 8, in += width, out += 8) {
        __m256i x = _mm256_shuffle_epi8(tdi_load_halves(in, in + width / 2), bytes);
        if (n % 16 == 0) tdi_prefetch_beyond(out);
        x = _mm256_add_epi32(_mm256_and_si256(_mm256_srlv_epi32(x, shifts), mask), bases);
        if (total) {
            __m256i fourth, sum;
            x = _mm256_add_epi32(x, _mm256_slli_epi64(x, 32));
            x = _mm256_add_epi32(x, _mm256_shuffle_epi8(x, second));
            fourth = _mm256_permutevar8x32_epi32(x, _mm256_set1_epi32(3));
            x = _mm256_add_epi32(x, _mm256_blend_epi32(fourth, _mm256_setzero_si256(), 0x0F));
            /* The carry waits for one addition, not for the shuffle. */
            sum = _mm256_permutevar8x32_epi32(x, _mm256_set1_epi32(7));
            x = _mm256_add_epi32(x, carry);
            carry = _mm256_add_epi32(carry, sum);
        }
        _mm256_storeu_si256((__m256i *)out, x);
    }
    if (total) *total = (uint32_t)_mm_cvtsi128_si32(_mm256_castsi256_si128(carry));
}

/* Running sums across four 64-bit lanes. */
TDI_AVX2 __m256i tdi_sum_lanes(__m256i x) {
    __m256i second;
    x = _mm256_add_epi64(x, _mm256_slli_si256(x, 8));
    second = _mm256_permute4x64_epi64(x, 0x55);
    return _mm256_add_epi64(x, _mm256_blend_epi32(second, _mm256_setzero_si256(), 0x0F));
}

/* Small numbers share 64-bit lanes, i with i + 4, so eight are summed for the price of four. */
TDI_AVX2 void tdi_sum_paired(const uint8_t *in, int width, size_t n, uint64_t base, uint64_t *total,
                             uint64_t *out) {
    const __m256i bytes = tdi_load(tdi_spreads_paired[width].bytes);
    const __m256i shifts = tdi_load(tdi_spreads_paired[width].shifts);
    const __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    const __m256i bases = _mm256_set1_epi64x((int64_t)base), step = _mm256_slli_epi64(bases, 2);
    __m256i carry = _mm256_add_epi64(_mm256_set1_epi64x((int64_t)*total), tdi_sum_lanes(bases));
    for (; n; n -= 8, in += width) {
        __m256i x = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)in));
        x = _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(x, bytes), shifts), mask);
        x = tdi_sum_lanes(x);
        tdi_prefetch_beyond(out);
        for (int half = 0; half < 2; half++, out += 4) {
            __m256i four = half ? _mm256_srli_epi64(x, 32)
                                : _mm256_blend_epi32(x, _mm256_setzero_si256(), 0xAA);
            __m256i sum = _mm256_add_epi64(_mm256_permute4x64_epi64(four, 0xFF), step);
            _mm256_storeu_si256((__m256i *)out, _mm256_add_epi64(four, carry));
            carry = _mm256_add_epi64(carry, sum);
        }
    }
    *total = (uint64_t)_mm_cvtsi128_si64(_mm256_castsi256_si128(carry)) - base;
}

TDI_AVX2 void tdi_unpack_avx2_64(const uint8_t *in, int width, size_t n, uint64_t base,
                                 uint64_t *total, uint64_t *out) {
    const __m256i mask = _mm256_set1_epi64x(((int64_t)1 << width) - 1);
    const __m256i bases = _mm256_set1_epi64x((int64_t)base);
    __m256i carry = _mm256_set1_epi64x(total ? (int64_t)*total : 0);
    if (total && width <= TDI_WIDEST_PAIRED) {
        tdi_sum_paired(in, width, n, base, total, out);
        return;
    }
    for (; n; n -= 8, in += width) {
        tdi_prefetch_beyond(out);
        for (int half = 0; half < 2; half++, out += 4) {
            const tdi_spread *spread = &tdi_spreads64[width][half];
            __m256i x = tdi_load_halves(in + half * width / 2, in + (2 * half + 1) * width / 4);
            x = _mm256_shuffle_epi8(x, tdi_load(spread->bytes));
            x = _mm256_and_si256(_mm256_srlv_epi64(x, tdi_load(spread->shifts)), mask);
            x = _mm256_add_epi64(x, bases);
            if (total) {
                __m256i sum;
                x = tdi_sum_lanes(x);
                sum = _mm256_permute4x64_epi64(x, 0xFF);
                x = _mm256_add_epi64(x, carry);
                carry = _mm256_add_epi64(carry, sum);
            }
            _mm256_storeu_si256((__m256i *)out, x);
        }
    }
    if (total) *total = (uint64_t)_mm_cvtsi128_si64(_mm256_castsi256_si128(carry));
}

#endif

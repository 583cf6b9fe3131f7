/* Frames eight runs at a time. A graph stored in no useful order has nearly a run per node.
 *
 * A run is a 32-bit lane, its label below its length. Eight fields of up to 16 bits fill whole
 * bytes, and at most 16 of them. scan.h has the contracts.
 */
#include "cpu.h"

/* For each byte, the positions of its set bits, a nibble each. */
#define TD_SET_BIT(m, bit, rest) ((m) >> (bit) & 1 ? (uint32_t)(rest) << 4 | (bit) : (uint32_t)(rest))
#define TD_COUNT4(m) (((m) & 1) + ((m) >> 1 & 1) + ((m) >> 2 & 1) + ((m) >> 3 & 1))
#define TD_SET_BITS4(m) TD_SET_BIT(m, 0, TD_SET_BIT(m, 1, TD_SET_BIT(m, 2, TD_SET_BIT(m, 3, 0))))
#define TD_SET_BITS(high, low) (TD_SET_BITS4(low) | (TD_SET_BITS4(high) + 0x4444) << 4 * TD_COUNT4(low))
#define TD_FOUR(h, l) TD_SET_BITS(h, l), TD_SET_BITS(h, l + 1), TD_SET_BITS(h, l + 2), TD_SET_BITS(h, l + 3)
#define TD_ROW(h) TD_FOUR(h, 0), TD_FOUR(h, 4), TD_FOUR(h, 8), TD_FOUR(h, 12)
static const uint32_t td_set_bits[256] = {
    TD_ROW(0), TD_ROW(1), TD_ROW(2),  TD_ROW(3),  TD_ROW(4),  TD_ROW(5),  TD_ROW(6),  TD_ROW(7),
    TD_ROW(8), TD_ROW(9), TD_ROW(10), TD_ROW(11), TD_ROW(12), TD_ROW(13), TD_ROW(14), TD_ROW(15),
};

TD_TARGET_AVX2 TD_INLINE __m256i td_add_lengths(__m256i sums, __m256i lengths) {
    __m256i even = _mm256_blend_epi32(lengths, _mm256_setzero_si256(), 0xAA);
    return _mm256_add_epi64(sums, _mm256_add_epi64(even, _mm256_srli_epi64(lengths, 32)));
}

TD_TARGET_AVX2 TD_INLINE uint64_t td_total_of(__m256i sums) {
    __m128i half = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    return (uint64_t)_mm_cvtsi128_si64(half) + (uint64_t)_mm_extract_epi64(half, 1);
}

TD_TARGET_AVX2 static int td_avx2_find_runs(uint16_t *runs, const uint16_t *plan, size_t n,
                                            const uint64_t *ends) {
    const __m256i nibbles = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    const uint8_t *masks = (const uint8_t *)ends;
    __m256i stops = _mm256_slli_epi32(_mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8), 16);
    __m256i sums = _mm256_setzero_si256();
    uint16_t *out = runs;
    uint64_t total = 0;
    /* First each run's label and where it stops, modulo 65,536. */
    for (size_t i = 0; i + 1 < n; i += 8) {
        __m256i labels = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(plan + i)));
        __m256i chosen = _mm256_srlv_epi32(_mm256_set1_epi32((int)td_set_bits[masks[i >> 3]]), nibbles);
        td_avx2_store(out, _mm256_permutevar8x32_epi32(_mm256_or_si256(labels, stops), chosen));
        out += 2 * _mm_popcnt_u32(masks[i >> 3]);
        stops = _mm256_add_epi32(stops, _mm256_set1_epi32(8 << 16));
    }
    out[0] = plan[n - 1];
    out[1] = (uint16_t)n;
    /* Then the differences, from the end, so that each stop is read before it is replaced. */
    for (; out - runs >= 16; out -= 16) {
        __m256i before = _mm256_blend_epi16(td_avx2_load(out - 16), _mm256_setzero_si256(), 0x55);
        __m256i eight = _mm256_sub_epi16(td_avx2_load(out - 14), before);
        td_avx2_store(out - 14, eight);
        sums = td_add_lengths(sums, _mm256_srli_epi32(eight, 16));
    }
    for (; out > runs; out -= 2) total += out[1] = (uint16_t)(out[1] - out[-1]);
    return total + runs[1] + td_total_of(sums) == n;
}

TD_TARGET_AVX2 static void td_avx2_pack_runs(uint8_t *out, const uint16_t *runs, size_t n_groups,
                                             int label_bits, int length_bits) {
    const int width = label_bits + length_bits;
    const __m256i zero = _mm256_setzero_si256(), by_length = _mm256_set1_epi32(length_bits);
    const __m256i by_width = _mm256_set1_epi64x(width);
    const __m256i to_top = _mm256_setr_epi64x(64 - 2 * width, 64 - 4 * width, 64 - 2 * width, 64 - 4 * width);
    for (; n_groups; n_groups--, runs += 16, out += width) {
        __m256i x = td_avx2_load(runs);
        uint64_t first, second;
        x = _mm256_or_si256(_mm256_sllv_epi32(_mm256_blend_epi16(x, zero, 0xAA), by_length),
                            _mm256_srli_epi32(x, 16));
        x = _mm256_or_si256(_mm256_sllv_epi64(_mm256_blend_epi32(x, zero, 0xAA), by_width),
                            _mm256_srli_epi64(x, 32));
        x = _mm256_sllv_epi64(x, to_top);
        x = _mm256_or_si256(x, _mm256_srli_si256(x, 8));
        first = (uint64_t)_mm_cvtsi128_si64(_mm256_castsi256_si128(x));
        second = (uint64_t)_mm_cvtsi128_si64(_mm256_extracti128_si256(x, 1));
        /* At an odd width the two halves share a byte. */
        if (width & 1) second = first << 4 * (width - 1) | second >> 4;
        td_store_be64(out, first);
        td_store_be64(out + width / 2, second);
    }
}

/* Eight fields from a whole byte on, each at the bottom of a lane with other bits above it. */
TD_TARGET_AVX2 TD_INLINE __m256i td_eight_fields(const uint8_t *payload, int width) {
    const __m256i starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width));
    /* The four bytes from each field's first, most significant first. */
    const __m256i bytes = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x00010203));
    const __m256i to_bottom = _mm256_sub_epi32(_mm256_set1_epi32(32 - width),
                                               _mm256_and_si256(starts, _mm256_set1_epi32(7)));
    __m256i both = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)payload));
    return _mm256_srlv_epi32(_mm256_shuffle_epi8(both, bytes), to_bottom);
}

TD_TARGET_AVX2 static int td_avx2_unpack_runs(uint16_t *runs, const uint8_t *payload, size_t n_groups,
                                              int label_bits, int length_bits, uint64_t *total) {
    const int width = label_bits + length_bits;
    const __m256i by_length = _mm256_set1_epi32(length_bits), zero = _mm256_setzero_si256();
    const __m256i label_mask = _mm256_set1_epi32((1 << label_bits) - 1);
    const __m256i length_mask = _mm256_set1_epi32((1 << length_bits) - 1);
    __m256i sums = zero, empty = zero;
    for (; n_groups; n_groups--, runs += 16, payload += width) {
        __m256i fields = td_eight_fields(payload, width);
        __m256i labels = _mm256_and_si256(_mm256_srlv_epi32(fields, by_length), label_mask);
        __m256i lengths = _mm256_and_si256(fields, length_mask);
        td_avx2_store(runs, _mm256_or_si256(labels, _mm256_slli_epi32(lengths, 16)));
        empty = _mm256_or_si256(empty, _mm256_cmpeq_epi32(lengths, zero));
        sums = td_add_lengths(sums, lengths);
    }
    *total = td_total_of(sums);
    return !td_avx2_any(empty);
}

TD_TARGET_AVX2 static int td_avx2_unpack_lengths(uint16_t *out, const uint8_t *payload, size_t n,
                                                 int width, uint64_t *total) {
    const __m256i mask = _mm256_set1_epi32((1 << width) - 1), zero = _mm256_setzero_si256();
    __m256i left = _mm256_sub_epi32(_mm256_set1_epi32((int)n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    __m256i sums = zero, empty = zero;
    for (size_t i = 0; i < n; i += 8, payload += width) {
        __m256i is_run = _mm256_cmpgt_epi32(left, zero);
        __m256i lengths = _mm256_and_si256(td_eight_fields(payload, width), _mm256_and_si256(mask, is_run));
        __m128i words = _mm_packus_epi32(_mm256_castsi256_si128(lengths), _mm256_extracti128_si256(lengths, 1));
        _mm_storeu_si128((__m128i *)(out + i), words);
        empty = _mm256_or_si256(empty, _mm256_and_si256(_mm256_cmpeq_epi32(lengths, zero), is_run));
        sums = td_add_lengths(sums, lengths);
        left = _mm256_sub_epi32(left, _mm256_set1_epi32(8));
    }
    *total = td_total_of(sums);
    return !td_avx2_any(empty);
}

static const td_short_runs td_avx2_short_runs = {td_avx2_find_runs, td_avx2_pack_runs, td_avx2_unpack_runs,
                                                 td_avx2_unpack_lengths};

#undef TD_COUNT4
#undef TD_FOUR
#undef TD_ROW
#undef TD_SET_BIT
#undef TD_SET_BITS
#undef TD_SET_BITS4

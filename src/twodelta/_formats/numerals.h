/* Lists of labels as nearly every program writes them: up to three digits, then "," or ", ". */
#ifndef TWODELTA_NUMERALS_H
#define TWODELTA_NUMERALS_H

#include "twodelta/_kernels/cpu.h"

enum { TD_TILE = 2048, TD_BEHIND = 3, TD_STRIDE = 32 };

/* For each byte, whether it is a comma and the number that would end before it. Nonzero if the text
   is of any other form. There is no branch, so that compilers vectorise it. */
TD_INLINE uint8_t td_scan_tile(const uint8_t *text, size_t n, uint16_t *values, uint8_t *ends) {
    uint8_t bad = 0;
    for (size_t i = 0; i < n; i++) {
        uint8_t c0 = text[i + 3], c1 = text[i + 2];
        uint8_t d0 = (uint8_t)(c0 - '0'), d1 = (uint8_t)(c1 - '0');
        uint8_t d2 = (uint8_t)(text[i + 1] - '0'), d3 = (uint8_t)(text[i] - '0');
        uint8_t is0 = d0 < 10 ? 0xFF : 0, is1 = d1 < 10 ? 0xFF : 0;
        uint8_t is2 = d2 < 10 ? 0xFF : 0, is3 = d3 < 10 ? 0xFF : 0;
        uint8_t comma = c0 == ',' ? 0xFF : 0, space = c0 == ' ' ? 0xFF : 0;
        uint8_t after_comma = c1 == ',' ? 0xFF : 0, after_zero = c1 == '0' ? 0xFF : 0;
        uint8_t too_long = is1 & is2 & is3, padded = after_zero & (uint8_t)~is2;
        uint8_t digit = is0 & (uint8_t)~(too_long | padded);
        bad |= (uint8_t)~(digit | (comma & is1) | (space & after_comma));
        values[i] = (uint16_t)(d1 + 10 * (uint8_t)(d2 & is2) + 100 * (uint8_t)(d3 & is2 & is3));
        ends[i] = comma;
    }
    return bad;
}

/* A tile's labels and their number; more than TD_TILE if it is of another form. The tile is a whole
   number of strides long, and `found` may be overwritten up to 8 labels further. */
typedef size_t (*td_tile_reader)(const uint8_t *tile, size_t n, uint16_t *found);

static size_t td_read_tile(const uint8_t *tile, size_t n, uint16_t *found) {
    uint8_t ends[TD_TILE];
    uint16_t values[TD_TILE];
    size_t count = 0;
    if (td_scan_tile(tile, n, values, ends)) return SIZE_MAX;
    /* Commas are never adjacent, so one of two bytes at most ends a label. */
    for (size_t i = 0; i < n; i += 2) {
        found[count] = values[i + (ends[i + 1] & 1)];
        count += (ends[i] | ends[i + 1]) & 1;
    }
    return count;
}

#ifdef TD_X86
static uint16_t td_gathers[256][8]; /* the shuffle that brings a mask's lanes to the front */

TD_TARGET_AVX2 static size_t td_read_tile_avx2(const uint8_t *tile, size_t n, uint16_t *found) {
    uint8_t ends[TD_TILE];
    uint16_t values[TD_TILE], *at = found;
    if (td_scan_tile(tile, n, values, ends)) return SIZE_MAX;
    for (size_t i = 0; i < n; i += TD_STRIDE) {
        uint32_t mask = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((__m256i *)(ends + i)));
        for (size_t lane = 0; lane < TD_STRIDE; lane += 8, mask >>= 8) {
            __m128i some = _mm_loadu_si128((__m128i *)(values + i + lane));
            __m128i gather = _mm_loadu_si128((__m128i *)td_gathers[mask & 0xFF]);
            _mm_storeu_si128((__m128i *)at, _mm_shuffle_epi8(some, gather));
            at += _mm_popcnt_u32(mask & 0xFF);
        }
    }
    return (size_t)(at - found);
}
#endif

static void td_prepare_numerals(void) {
#ifdef TD_X86
    for (int mask = 0; mask < 256; mask++)
        for (int lane = 0, n = 0; lane < 8; lane++)
            if (mask >> lane & 1) td_gathers[mask][n++] = (uint16_t)(0x0100 + 0x0202 * lane);
#endif
}

/* How many labels the text holds; 0 if it is of another form or has more than `room`. */
static size_t td_parse_usual(
    const uint8_t *text, size_t size, uint16_t *out, size_t room, int level
) {
    uint8_t tile[TD_BEHIND + TD_TILE + TD_STRIDE];
    uint16_t found[TD_TILE / 2 + 8];
    td_tile_reader read_tile = td_read_tile;
    size_t count = 0;
#ifdef TD_X86
    if (level == TD_AVX2) read_tile = td_read_tile_avx2;
#endif
    memset(tile, ',', TD_BEHIND);
    for (size_t at = 0; at <= size; at += TD_TILE) {
        size_t n = size - at < TD_TILE ? size - at : TD_TILE, n_filler = 0, n_found;
        memcpy(tile + TD_BEHIND, text + at, n);
        if (n < TD_TILE) {
            /* End the last label, and fill the stride with more that are then dropped. */
            memcpy(tile + TD_BEHIND + n, ",0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0", TD_STRIDE);
            n_filler = (TD_STRIDE - 1 - n % TD_STRIDE) / 2;
            n += TD_STRIDE - n % TD_STRIDE;
        }
        n_found = read_tile(tile, n, found);
        if (n_found > TD_TILE || (n_found -= n_filler) > room - count) return 0;
        memcpy(out + count, found, 2 * n_found);
        count += n_found;
        memcpy(tile, tile + n, TD_BEHIND);
    }
    return count;
}

#endif

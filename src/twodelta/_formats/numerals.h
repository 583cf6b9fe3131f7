/* Lists of labels as nearly every program writes them: up to three digits, then "," or ", ". */
#ifndef TWODELTA_NUMERALS_H
#define TWODELTA_NUMERALS_H

#include "twodelta/_kernels/cpu.h"

enum { TD_TILE = 2048, TD_BEHIND = 3, TD_STRIDE = 64 };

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
   number of strides long, and `found` may be overwritten up to 32 labels further. */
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
    for (size_t i = 0; i < n; i += 32) {
        uint32_t mask = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((__m256i *)(ends + i)));
        for (size_t lane = 0; lane < 32; lane += 8, mask >>= 8) {
            __m128i some = _mm_loadu_si128((__m128i *)(values + i + lane));
            __m128i gather = _mm_loadu_si128((__m128i *)td_gathers[mask & 0xFF]);
            _mm_storeu_si128((__m128i *)at, _mm_shuffle_epi8(some, gather));
            at += _mm_popcnt_u32(mask & 0xFF);
        }
    }
    return (size_t)(at - found);
}

TD_TARGET_AVX512 TD_INLINE __m512i td_words_where(uint64_t mask, __m512i bytes) {
    return _mm512_cvtepu8_epi16(_mm512_castsi512_si256(_mm512_maskz_compress_epi8(mask, bytes)));
}

/* The tests of td_scan_tile, with a bit for each byte. */
TD_TARGET_AVX512 static size_t td_read_tile_avx512(const uint8_t *tile, size_t n, uint16_t *found) {
    const __m512i zero = _mm512_set1_epi8('0'), ten = _mm512_set1_epi8(10);
    const __m512i commas = _mm512_set1_epi8(',' - '0'), spaces = _mm512_set1_epi8(' ' - '0');
    const __m512i tens =
        _mm512_broadcast_i32x4(_mm_setr_epi8(0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 0, 0, 0, 0, 0, 0));
    uint16_t *at = found;
    for (size_t i = 0; i < n; i += TD_STRIDE) {
        __m512i d0 = _mm512_sub_epi8(_mm512_loadu_si512(tile + i + 3), zero);
        __m512i d1 = _mm512_sub_epi8(_mm512_loadu_si512(tile + i + 2), zero);
        __m512i d2 = _mm512_sub_epi8(_mm512_loadu_si512(tile + i + 1), zero);
        __m512i d3 = _mm512_sub_epi8(_mm512_loadu_si512(tile + i), zero);
        uint64_t is0 = _mm512_cmplt_epu8_mask(d0, ten), is3 = _mm512_cmplt_epu8_mask(d3, ten);
        uint64_t is1 = is0 << 1 | (is3 >> 2 & 1), is2 = is0 << 2 | (is3 >> 1 & 3);
        uint64_t comma = _mm512_cmpeq_epi8_mask(d0, commas), space = _mm512_cmpeq_epi8_mask(d0, spaces);
        uint64_t after_comma = comma << 1 | (tile[i + 2] == ',');
        uint64_t too_long = is1 & is2 & is3, padded = _mm512_testn_epi8_mask(d1, d1) & ~is2;
        __m512i values;
        if (~((is0 & ~(too_long | padded)) | (comma & is1) | (space & after_comma))) return SIZE_MAX;
        values = td_words_where(comma, _mm512_add_epi8(d1, _mm512_maskz_shuffle_epi8(is2, tens, d2)));
        if (comma & is2 & is3) {
            __m512i hundreds = td_words_where(comma, _mm512_maskz_mov_epi8(is2 & is3, d3));
            values = _mm512_add_epi16(values, _mm512_mullo_epi16(hundreds, _mm512_set1_epi16(100)));
        }
        _mm512_storeu_si512(at, values);
        at += _mm_popcnt_u64(comma);
    }
    return (size_t)(at - found);
}

/* Each label gets four bytes: three digits and a comma. Then the leading zeros are squeezed out. */
TD_TARGET_AVX512 static size_t td_spell_avx512(const uint16_t *labels, size_t n, uint8_t **text) {
    const __m512i ten = _mm512_set1_epi16(10), hundred = _mm512_set1_epi16(100);
    const __m512i zero = _mm512_set1_epi16('0'), for_unpacking = _mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7);
    uint8_t *at = *text;
    size_t i = 0;
    for (; i + 32 <= n; i += 32) {
        __m512i x = _mm512_permutexvar_epi64(for_unpacking, _mm512_loadu_si512(labels + i));
        __m512i all_tens = _mm512_mulhi_epu16(x, _mm512_set1_epi16(65536 / 10 + 1));
        __m512i hundreds = _mm512_mulhi_epu16(x, _mm512_set1_epi16(65536 / 100 + 1));
        __m512i tens = _mm512_sub_epi16(all_tens, _mm512_mullo_epi16(hundreds, ten));
        __m512i units = _mm512_sub_epi16(x, _mm512_mullo_epi16(all_tens, ten));
        __m512i front, back = _mm512_add_epi16(units, _mm512_set1_epi16(',' << 8 | '0'));
        if (_mm512_cmpge_epu16_mask(x, _mm512_set1_epi16(1000))) break;
        hundreds = _mm512_maskz_add_epi16(_mm512_cmpge_epu16_mask(x, hundred), hundreds, zero);
        tens = _mm512_maskz_add_epi16(_mm512_cmpge_epu16_mask(x, ten), tens, zero);
        front = _mm512_or_si512(hundreds, _mm512_slli_epi16(tens, 8));
        for (int half = 0; half < 2; half++) {
            __m512i bytes = half ? _mm512_unpackhi_epi16(front, back) : _mm512_unpacklo_epi16(front, back);
            uint64_t kept = _mm512_test_epi8_mask(bytes, bytes);
            _mm512_storeu_si512(at, _mm512_maskz_compress_epi8(kept, bytes));
            at += _mm_popcnt_u64(kept);
        }
    }
    *text = at;
    return i;
}
#endif

/* Write some of the first labels, each with a comma, and move `text` on. Returns how many.
   Four bytes for each may be overwritten. */
static size_t td_spell_usual(const uint16_t *labels, size_t n, uint8_t **text, int level) {
#ifdef TD_X86
    if (level == TD_AVX512) return td_spell_avx512(labels, n, text);
#endif
    (void)labels, (void)n, (void)text, (void)level;
    return 0;
}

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
    uint16_t found[TD_TILE / 2 + 32];
    td_tile_reader read_tile = td_read_tile;
    size_t count = 0;
#ifdef TD_X86
    if (level == TD_AVX2) read_tile = td_read_tile_avx2;
    if (level == TD_AVX512) read_tile = td_read_tile_avx512;
#endif
    memset(tile, ',', TD_BEHIND);
    for (size_t at = 0; at <= size; at += TD_TILE) {
        size_t n = size - at < TD_TILE ? size - at : TD_TILE, n_filler = 0, n_found;
        memcpy(tile + TD_BEHIND, text + at, n);
        if (n < TD_TILE) {
            /* End the last label, and fill the stride with more that are then dropped. */
            for (size_t i = 0; i < TD_STRIDE; i += 8) memcpy(tile + TD_BEHIND + n + i, ",0,0,0,0", 8);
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

/* Template (see lane.h): residuals in groups, each a base, a width for each miniblock, and the
   miniblocks. A group is what Parquet's DELTA_BINARY_PACKED calls a block. */

#define MINIBLOCK BITS
#define GROUP (TDI_MINIBLOCKS * MINIBLOCK)

/* What `method` stores for *v, given the values before it. */
INLINE T FN(residual)(const T *v, int method) {
    if (method == TDI_PACKED2 || method == TDI_VARINT2) return v[0] - 2 * v[-1] + v[-2];
    return v[0] - v[method == TDI_D4 ? -4 : -1];
}

/* `bits` gathers those of the base and of each residual above it. */
INLINE size_t FN(put_group)(const T *v, size_t n, int method, uint8_t *out, T *bits) {
    T residuals[GROUP], base = 1;
    size_t size = 0, widths;
    S least = (S)FN(residual)(v, method);
    for (size_t i = 0; i < n; i++) {
        residuals[i] = FN(residual)(v + i, method);
        least = (S)residuals[i] < least ? (S)residuals[i] : least;
    }
    if (method != TDI_GAPS) {
        base = (T)least;
        size = tdi_put_signed(out, least);
    }
    for (size_t i = n; i < GROUP; i++) residuals[i] = base;
    widths = size;
    size += TDI_MINIBLOCKS;
    for (size_t k = 0; k < TDI_MINIBLOCKS; k++) {
        const T *miniblock = residuals + k * MINIBLOCK;
        T used = 0;
        int width;
#if USE_AVX2
        for (size_t i = 0; i < MINIBLOCK * sizeof(T); i += 64)
            tdi_prefetch_beyond((const void *)((uintptr_t)v + k * MINIBLOCK * sizeof(T) + i));
#endif
        for (size_t i = 0; i < MINIBLOCK; i++) used |= miniblock[i] - base;
        width = td_bit_width(used);
        *bits |= base | used;
        if (out) {
            out[widths + k] = (uint8_t)width;
            FN(pack)(miniblock, MINIBLOCK, base, width, out + size);
        }
        size += MINIBLOCK / 8 * (size_t)width;
    }
    return size;
}

#if USE_AVX2
/* The same for a whole group of differences; or 0 if they do not all lie near the first. */
INLINE size_t FN(put_small_group)(const T *v, int method, uint8_t *out, T *bits) {
    enum { PER_MINIBLOCK = MINIBLOCK / 16, SPAN = 1 << TDI_WIDEST_SMALL };
    const T floor = method == TDI_GAPS ? 1 : FN(residual)(v, method) - SPAN / 2;
    const size_t lag = method == TDI_D4 ? 4 : 1;
    const __m256i floors = BITS == 32 ? _mm256_set1_epi32((int)floor) : _mm256_set1_epi64x((int64_t)floor);
    const __m256i too_high = BITS == 32 ? _mm256_set1_epi32(-SPAN) : _mm256_set1_epi64x(-SPAN);
    __m256i numbers[TDI_MINIBLOCKS][PER_MINIBLOCK], seen = _mm256_setzero_si256();
    __m256i lows = _mm256_set1_epi16(-1);
    size_t size = 0, widths;
    unsigned least = 0;
    if ((S)(floor + SPAN) < (S)floor) return 0; /* or else the least would not be the lowest */
    for (size_t k = 0; k < TDI_MINIBLOCKS; k++) {
        for (size_t i = 0; i < PER_MINIBLOCK; i++) {
            const uint8_t *sixteen = (const uint8_t *)(v + k * MINIBLOCK + 16 * i);
            for (size_t line = 0; line < 16 * sizeof(T); line += 64) tdi_prefetch_beyond(sixteen + line);
            numbers[k][i] = tdi_small_differences(sixteen, sizeof(T), lag, floors, &seen);
            lows = _mm256_min_epu16(lows, numbers[k][i]);
        }
        if (!_mm256_testz_si256(seen, too_high)) return 0;
    }
    if (method != TDI_GAPS) {
        least = tdi_least_small(lows);
        size = tdi_put_signed(out, (S)(floor + least));
    }
    *bits |= (floor + least) | (SPAN - 1);
    widths = size;
    size += TDI_MINIBLOCKS;
    for (size_t k = 0; k < TDI_MINIBLOCKS; k++) {
        __m256i highs = numbers[k][0];
        int width;
        for (size_t i = 1; i < PER_MINIBLOCK; i++) highs = _mm256_max_epu16(highs, numbers[k][i]);
        width = td_bit_width(tdi_greatest_small(highs) - least);
        if (out) {
            out[widths + k] = (uint8_t)width;
            tdi_pack_small(numbers[k], PER_MINIBLOCK, least, width, out + size);
        }
        size += MINIBLOCK / 8 * (size_t)width;
    }
    return size;
}
#endif

INLINE size_t FN(put_groups)(const T *v, size_t n, int method, uint8_t *out, T *bits) {
    size_t size = 0;
    for (size_t i = 0; i < n; i += GROUP) {
        uint8_t *at = tdi_skip(out, size);
        size_t taken = 0;
#if USE_AVX2
        if (n - i >= GROUP && method != TDI_PACKED2) taken = FN(put_small_group)(v + i, method, at, bits);
#endif
        size += taken ? taken : FN(put_group)(v + i, tdi_lesser(n - i, GROUP), method, at, bits);
    }
    return size;
}

/* Read n residuals or, with `total`, their running sums. Without `has_base` the base is 1. */
INLINE tdi_status FN(take_groups)(tdi_reader *src, size_t miniblocks, size_t miniblock,
                                  int has_base, size_t n, T *total, T *out) {
    while (n) {
        uint64_t base = 1;
        const uint8_t *widths;
        size_t k = 0;
        if (has_base) TDI_TRY(tdi_take_signed(src, BITS, &base));
        TDI_TRY(tdi_take(src, miniblocks, &widths));
        if (miniblocks == TDI_MINIBLOCKS && miniblock == MINIBLOCK && n >= GROUP &&
            tdi_left(src) >= GROUP * sizeof(T) + TDI_SLACK) {
            /* The usual group: its loops unroll, and no width can reach the end of the bytes. */
            for (; k < TDI_MINIBLOCKS; k++, out += MINIBLOCK, n -= MINIBLOCK) {
                const int width = widths[k];
                if (width > BITS) return TDI_BAD_WIDTH;
                FN(unpack)(src->at, width, MINIBLOCK, (T)base, total, out);
                src->at += MINIBLOCK / 8 * width;
            }
        }
        for (; k < miniblocks && n; k++) {
            size_t wanted = tdi_lesser(n, miniblock);
            TDI_TRY(FN(take_packed)(src, widths[k], miniblock, wanted, (T)base, total, out));
            out += wanted;
            n -= wanted;
        }
    }
    return TDI_OK;
}

STATIC size_t FN(put_packed)(const T *v, size_t n, uint8_t *out, uint64_t *delta_bits) {
    T bits = 0; /* a copy that no store to `out` can touch */
    size_t size = FN(put_groups)(v, n, TDI_PACKED, out, &bits);
    *delta_bits = bits;
    return size;
}

/* The n values that follow values[0], as groups of deltas. */
STATIC size_t FN(put_deltas)(const void *values, size_t n, uint8_t *out) {
    uint64_t unused;
    return FN(put_packed)((const T *)values + 1, n, out, &unused);
}

/* The running sums of n residuals, continuing from *last. */
STATIC tdi_status FN(take_sums)(tdi_reader *src, size_t miniblocks, size_t miniblock, int has_base,
                                size_t n, uint64_t *last, void *out) {
    tdi_reader own = *src; /* no store to `out` can touch these copies */
    T total = (T)*last;
    tdi_status status = FN(take_groups)(&own, miniblocks, miniblock, has_base, n, &total, (T *)out);
    *src = own;
    *last = total;
    return status;
}

#undef GROUP
#undef MINIBLOCK

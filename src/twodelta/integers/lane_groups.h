/* Template (see lane.h): residuals in groups, each a base, a width for each miniblock, and the
   miniblocks. A group is what Parquet's DELTA_BINARY_PACKED calls a block. */

#define MINIBLOCK BITS
#define GROUP (TDI_MINIBLOCKS * MINIBLOCK)

/* What `method` stores for *v, given the values before it. */
INLINE T FN(residual)(const T *v, int method) {
    if (method == TDI_PACKED2 || method == TDI_VARINT2) return v[0] - 2 * v[-1] + v[-2];
    return v[0] - v[method == TDI_D4 ? -4 : -1];
}

INLINE size_t FN(put_group)(const T *v, size_t n, int method, uint8_t *out) {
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
        if (out) {
            out[widths + k] = (uint8_t)width;
            FN(pack)(miniblock, MINIBLOCK, base, width, out + size);
        }
        size += MINIBLOCK / 8 * (size_t)width;
    }
    return size;
}

INLINE size_t FN(put_groups)(const T *v, size_t n, int method, uint8_t *out) {
    size_t size = 0;
    for (size_t i = 0; i < n; i += GROUP)
        size += FN(put_group)(v + i, tdi_lesser(n - i, GROUP), method, tdi_skip(out, size));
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

/* The n values that follow values[0], as groups of deltas. */
STATIC size_t FN(put_deltas)(const void *values, size_t n, uint8_t *out) {
    return FN(put_groups)((const T *)values + 1, n, TDI_PACKED, out);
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

/* Template (see lane.h): a block, which is its method, its leading values, and the rest. */

INLINE size_t FN(put_varints)(const T *v, size_t n, int method, uint8_t *out) {
    size_t size = 0;
    for (size_t i = 0; i < n; i++)
        size += tdi_put_signed(tdi_skip(out, size), (S)FN(residual)(v + i, method));
    return size;
}

INLINE tdi_status FN(take_varints)(tdi_reader *src, size_t n, int method, T *v) {
    tdi_reader own = *src;
    T value = v[-1], delta = method == TDI_VARINT2 ? value - v[-2] : 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t residual;
        TDI_TRY(tdi_take_signed(&own, BITS, &residual));
        delta = (method == TDI_VARINT2 ? delta : 0) + (T)residual;
        v[i] = value += delta;
    }
    *src = own;
    return TDI_OK;
}

/* One base and one width for the whole block, since noise has nothing to adapt to. */
STATIC size_t FN(put_plain)(const T *v, size_t n, int is_signed, uint8_t *out) {
    size_t size, whole = n / 8;
    uint64_t keys[2];
    T base, last[8];
    int width;
    FN(extremes)(v, n, is_signed, keys);
    base = (T)tdi_key(keys[0], 64, is_signed);
    width = td_bit_width((keys[1] - keys[0]) | 1);
    size = tdi_put_signed(out, (S)(base - v[-1])) + 1;
    if (out) {
        out[size - 1] = (uint8_t)width;
        FN(pack)(v, 8 * whole, base, width, out + size);
        for (size_t i = 0; i < 8; i++) last[i] = i < n % 8 ? v[8 * whole + i] : base;
        if (n % 8) FN(pack)(last, 8, base, width, out + size + whole * (size_t)width);
    }
    return size + (n + 7) / 8 * (size_t)width;
}

STATIC tdi_status FN(take_plain)(tdi_reader *src, size_t n, T *v) {
    uint64_t offset;
    const uint8_t *width;
    TDI_TRY(tdi_take_signed(src, BITS, &offset));
    TDI_TRY(tdi_take(src, 1, &width));
    if (*width == 0) return TDI_BAD_WIDTH;
    return FN(take_packed)(src, *width, (n + 7) / 8 * 8, n, v[-1] + (T)offset, NULL, v);
}

/* Write, or only measure, a block of n > 0 values. No delta, as an unsigned number, is over twice
   `delta_bits`; it is all ones if the method cannot tell. */
STATIC size_t FN(put_block)(const void *values, size_t n, int is_signed, int method, uint8_t *out,
                            uint64_t *delta_bits) {
    const T *v = (const T *)values;
    size_t size = 1, leading = tdi_lesser(tdi_leading[method], n);
    T unused = 0;
    *delta_bits = UINT64_MAX;
    if (out) *out = (uint8_t)method;
    size += tdi_put_signed(tdi_skip(out, size), (S)v[0]);
    size += FN(put_varints)(v + 1, leading - 1, TDI_VARINT, tdi_skip(out, size));
    if (n == leading) return size;
    out = tdi_skip(out, size);
    v += leading;
    n -= leading;
    /* Each case is compiled with its method as a constant. */
    switch (method) {
    case TDI_PLAIN: return size + FN(put_plain)(v, n, is_signed, out);
    case TDI_PACKED: return size + FN(put_packed)(v, n, out, delta_bits);
    case TDI_GAPS: return size + FN(put_groups)(v, n, TDI_GAPS, out, &unused);
    case TDI_PACKED2: return size + FN(put_groups)(v, n, TDI_PACKED2, out, &unused);
    case TDI_D4: return size + FN(put_groups)(v, n, TDI_D4, out, &unused);
    case TDI_VARINT: return size + FN(put_varints)(v, n, TDI_VARINT, out);
    default: return size + FN(put_varints)(v, n, TDI_VARINT2, out);
    }
}

STATIC tdi_status FN(take_block)(tdi_reader *src, size_t n, void *out) {
    T *v = (T *)out;
    uint64_t last;
    size_t leading;
    int method;
    TDI_TRY(tdi_take_opening(src, BITS, &method, &last));
    v[0] = (T)last;
    leading = tdi_lesser(tdi_leading[method], n);
    TDI_TRY(FN(take_varints)(src, leading - 1, TDI_VARINT, v + 1));
    if (n == leading) return TDI_OK;
    v += leading;
    n -= leading;
    switch (method) {
    case TDI_PLAIN: return FN(take_plain)(src, n, v);
    case TDI_PACKED:
    case TDI_GAPS: return FN(take_sums)(src, TDI_MINIBLOCKS, BITS, method != TDI_GAPS, n, &last, v);
    case TDI_PACKED2: {
        T value = v[-1];
        last = (T)(value - v[-2]);
        TDI_TRY(FN(take_sums)(src, TDI_MINIBLOCKS, BITS, 1, n, &last, v));
        for (size_t i = 0; i < n; i++) v[i] = value += v[i];
        return TDI_OK;
    }
    case TDI_D4: {
        const T *behind = v - 4;
        TDI_TRY(FN(take_groups)(src, TDI_MINIBLOCKS, BITS, 1, n, NULL, v));
        for (size_t i = 0; i < n; i++) v[i] += behind[i];
        return TDI_OK;
    }
    case TDI_VARINT: return FN(take_varints)(src, n, TDI_VARINT, v);
    default: return FN(take_varints)(src, n, TDI_VARINT2, v);
    }
}

/* Template (see lane.h): numbers packed at a fixed width, least significant bit first. */

/* Pack numbers[i] - base, each of which fits in `width` bits; n is a multiple of 8. */
INLINE void FN(pack)(const T *numbers, size_t n, T base, int width, uint8_t *out) {
    uint64_t held = 0;
    int filled = 0;
    if (width == 0) return;
#if USE_AVX2
    if (width <= TDI_WIDEST_PACK) {
        tdi_pack_avx2(numbers, sizeof(T), n, (uint32_t)base, width, out);
        return;
    }
#endif
#define PUT(field, bits)                 \
    held |= (uint64_t)(field) << filled; \
    memcpy(out, &held, 8);               \
    filled += (bits);                    \
    out += filled >> 3;                  \
    held >>= filled & 56;                \
    filled &= 7
#define PAIR(i) ((T)(numbers[i] - base) | (uint64_t)(T)(numbers[(i) + 1] - base) << width)
    /* Seven bits may be waiting, which leaves room for 56. */
    if (width <= 14) {
        for (size_t i = 0; i < n; i += 4) { PUT(PAIR(i) | PAIR(i + 2) << 2 * width, 4 * width); }
    } else if (width <= 28) {
        for (size_t i = 0; i < n; i += 2) { PUT(PAIR(i), 2 * width); }
    } else if (width <= 56) {
        for (size_t i = 0; i < n; i++) { PUT((T)(numbers[i] - base), width); }
    } else {
        for (size_t i = 0; i < n; i++) {
            uint64_t x = numbers[i] - base;
            PUT(x & 0xFFFFFFFF, 32);
            PUT(x >> 32, width - 32);
        }
    }
#undef PAIR
#undef PUT
}

/* Unpack n numbers, a multiple of 8, and add `base` to each. With `total`, give running sums. */
INLINE void FN(unpack)(const uint8_t *in, int width, size_t n, T base, T *total, T *out) {
    const uint64_t mask = width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX;
    T sum = total ? *total : 0;
#if USE_AVX2
    if (width && width <= BITS - 7) {
        TDI_JOIN(tdi_unpack_avx2_, BITS)(in, width, n, base, total, out);
        return;
    }
#endif
#define EMIT(i, x) out[i] = sum = (T)((total ? sum : 0) + (T)(base + (x)))
    if (width == 0) {
        for (size_t i = 0; i < n; i++) EMIT(i, 0);
    } else if (width <= 14) {
        for (size_t i = 0, bit = 0; i < n; i += 4, bit += 4 * (size_t)width) {
            uint64_t four = tdi_load64(in + bit / 8) >> bit % 8;
            for (size_t k = 0; k < 4; k++, four >>= width) EMIT(i + k, four & mask);
        }
    } else if (width <= 57) {
        for (size_t i = 0, bit = 0; i < n; i++, bit += (size_t)width)
            EMIT(i, tdi_load64(in + bit / 8) >> bit % 8 & mask);
    } else {
        for (size_t i = 0, bit = 0; i < n; i++, bit += (size_t)width) {
            uint64_t top = (uint64_t)in[bit / 8 + 8] << 1 << (63 - bit % 8);
            EMIT(i, (tdi_load64(in + bit / 8) >> bit % 8 | top) & mask);
        }
    }
#undef EMIT
    if (total) *total = sum;
}

/* As unpack, for any n and with no slack after the bits. */
STATIC void FN(unpack_exactly)(const uint8_t *in, int width, size_t n, T base, T *total, T *out) {
    for (size_t i = 0; i < n; i += 8, in += width) {
        uint8_t padded[BITS + TDI_SLACK] = {0};
        T eight[8];
        size_t wanted = tdi_lesser(n - i, 8);
        memcpy(padded, in, (size_t)width);
        FN(unpack)(padded, width, 8, base, total, eight);
        memcpy(out + i, eight, wanted * sizeof(T));
        if (total) *total = eight[wanted - 1];
    }
}

/* Read `stored` packed numbers, a multiple of 8, of which the first n are wanted. */
INLINE tdi_status FN(take_packed)(tdi_reader *src, int width, size_t stored, size_t n, T base,
                                  T *total, T *out) {
    const uint8_t *in;
    size_t direct = n / 8, readable = tdi_left(src);
    if (width > BITS) return TDI_BAD_WIDTH;
    TDI_TRY(tdi_take(src, stored / 8 * (size_t)width, &in));
    if (width && direct * (size_t)width + TDI_SLACK > readable)
        direct = readable > TDI_SLACK ? (readable - TDI_SLACK) / (size_t)width : 0;
    FN(unpack)(in, width, 8 * direct, base, total, out);
    if (8 * direct < n) {
        T sum = total ? *total : 0; /* a copy, so that the caller's can stay in a register */
        FN(unpack_exactly)(in + direct * (size_t)width, width, n - 8 * direct, base,
                           total ? &sum : NULL, out + 8 * direct);
        if (total) *total = sum;
    }
    return TDI_OK;
}

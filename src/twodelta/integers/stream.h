/* Statuses, a bounds-checked reader, and zigzag varints. */
#ifndef TWODELTA_INTEGERS_STREAM_H
#define TWODELTA_INTEGERS_STREAM_H

#include "twodelta/_kernels/cpu.h"

typedef enum {
    TDI_OK,
    TDI_ENDS_EARLY,
    TDI_BIG_NUMBER,
    TDI_BAD_WIDTH,
    TDI_BAD_METHOD,
    TDI_LEFT_OVER,
    TDI_BAD_OFFSET,
    TDI_BAD_CHECKSUM,
    TDI_OUT_OF_ORDER
} tdi_status;

#define TDI_TRY(call)                          \
    do {                                       \
        tdi_status status_ = (call);           \
        if (status_ != TDI_OK) return status_; \
    } while (0)

/* Packing may write, and unpacking may read, this many bytes past the packed bits. */
enum { TDI_SLACK = 16, TDI_LONGEST_VARINT = 10 };

typedef struct {
    const uint8_t *at, *end;
} tdi_reader;

TD_INLINE size_t tdi_lesser(size_t a, size_t b) { return a < b ? a : b; }

TD_INLINE uint64_t tdi_load64(const uint8_t *p) {
    uint64_t x;
    memcpy(&x, p, 8);
    return x;
}

TD_INLINE size_t tdi_left(const tdi_reader *src) { return (size_t)(src->end - src->at); }

TD_INLINE tdi_status tdi_take(tdi_reader *src, size_t size, const uint8_t **bytes) {
    if (size > tdi_left(src)) return TDI_ENDS_EARLY;
    *bytes = src->at;
    src->at += size;
    return TDI_OK;
}

TD_INLINE tdi_status tdi_take_varint(tdi_reader *src, uint64_t *value) {
    uint64_t x = 0;
    for (int shift = 0; src->at < src->end; shift += 7) {
        uint64_t byte = *src->at++;
        if (shift == 63 && byte > 1) return TDI_BIG_NUMBER;
        x |= (byte & 0x7F) << shift;
        if (byte < 0x80) {
            *value = x;
            return TDI_OK;
        }
    }
    return TDI_ENDS_EARLY;
}

/* A zigzag varint that must fit in `bits` bits. */
TD_INLINE tdi_status tdi_take_signed(tdi_reader *src, int bits, uint64_t *value) {
    uint64_t x;
    TDI_TRY(tdi_take_varint(src, &x));
    if (x >> 1 >> (bits - 1)) return TDI_BIG_NUMBER;
    *value = (x >> 1) ^ (0 - (x & 1));
    return TDI_OK;
}

/* The writers below return the size of what they write. With `out` NULL they only measure. */

TD_INLINE uint8_t *tdi_skip(uint8_t *out, size_t size) { return out ? out + size : NULL; }

TD_INLINE size_t tdi_put_varint(uint8_t *out, uint64_t x) {
    size_t size = 0;
    /* (bits + 6) / 7 without the division */
    if (!out) return (size_t)(td_bit_width(x | 1) * 9 + 64) >> 6;
    for (; x >= 0x80; x >>= 7) out[size++] = (uint8_t)(x | 0x80);
    out[size] = (uint8_t)x;
    return size + 1;
}

TD_INLINE size_t tdi_put_signed(uint8_t *out, int64_t x) {
    return tdi_put_varint(out, ((uint64_t)x << 1) ^ (0 - ((uint64_t)x >> 63)));
}

#endif

/* The codecs for 32-bit and 64-bit lanes at each instruction set. Narrower values ride in 32. */
#ifndef TWODELTA_INTEGERS_LANES_H
#define TWODELTA_INTEGERS_LANES_H

#include "twodelta/integers/stream.h"

/* The numbers that name methods in stored blocks. TDI_AUTO is never stored. */
enum { TDI_PLAIN, TDI_PACKED, TDI_GAPS, TDI_PACKED2, TDI_D4, TDI_VARINT, TDI_VARINT2, TDI_AUTO };

/* How many values open a block before the method's residuals begin. */
static const size_t tdi_leading[TDI_AUTO] = {1, 1, 1, 2, 4, 1, 2};

enum { TDI_MINIBLOCKS = 4 };

typedef struct {
    int bits;
    size_t (*put_block)(const void *values, size_t n, int is_signed, int method, uint8_t *out,
                        uint64_t *delta_bits);
    tdi_status (*take_block)(tdi_reader *src, size_t n, void *out);
    size_t (*put_deltas)(const void *values, size_t n, uint8_t *out);
    tdi_status (*take_sums)(tdi_reader *src, size_t miniblocks, size_t miniblock, int has_base,
                            size_t n, uint64_t *last, void *out);
    int (*ascends)(const void *values, size_t n, int is_signed, int strictly);
    void (*extremes)(const void *values, size_t n, int is_signed, uint64_t keys[2]);
    void (*add_keys)(const void *values, size_t n, int is_signed, uint64_t halves[2]);
} tdi_lane;

/* A key is the value in the low `bits` bits of x, plus 2^63 if signed: keys of any dtype order
   as unsigned numbers. At 64 bits this is its own inverse. */
TD_INLINE uint64_t tdi_key(uint64_t x, int bits, int is_signed) {
    const uint64_t sign = (uint64_t)1 << (bits - 1);
    x &= sign | (sign - 1);
    return is_signed ? (x ^ sign) - sign + ((uint64_t)1 << 63) : x;
}

/* Every block opens with its method and its first value. */
TD_INLINE tdi_status tdi_take_opening(tdi_reader *src, int bits, int *method, uint64_t *first) {
    const uint8_t *byte;
    TDI_TRY(tdi_take(src, 1, &byte));
    *method = *byte;
    return *method < TDI_AUTO ? tdi_take_signed(src, bits, first) : TDI_BAD_METHOD;
}

#define TDI_PASTE(a, b) a##b
#define TDI_JOIN(a, b) TDI_PASTE(a, b)

#define USE_AVX2 0
#define BITS 32
#include "twodelta/integers/lane.h"
#define BITS 64
#include "twodelta/integers/lane.h"
#undef USE_AVX2

#ifdef TD_X86
#include "twodelta/integers/avx2_small.h"
#define USE_AVX2 1
#define BITS 32
#include "twodelta/integers/lane.h"
#define BITS 64
#include "twodelta/integers/lane.h"
#undef USE_AVX2
#endif

static void tdi_prepare_lanes(void) {
#ifdef TD_X86
    tdi_prepare_avx2();
    tdi_prepare_small();
#endif
}

/* The lane for values of `itemsize` bytes. */
static const tdi_lane *tdi_lane_for(int level, size_t itemsize) {
#ifdef TD_X86
    if (td_includes_avx2(level)) return itemsize == 8 ? &tdi_avx2_lane64 : &tdi_avx2_lane32;
#endif
    (void)level;
    return itemsize == 8 ? &tdi_portable_lane64 : &tdi_portable_lane32;
}

#endif

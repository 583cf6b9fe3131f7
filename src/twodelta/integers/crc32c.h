/* CRC-32C, by table or by the processor's instruction. Each function continues from `crc`. */
#ifndef TWODELTA_INTEGERS_CRC32C_H
#define TWODELTA_INTEGERS_CRC32C_H

#include "twodelta/integers/stream.h"

typedef uint32_t (*tdi_crc_function)(uint32_t crc, const uint8_t *p, size_t n);

/* The instruction takes three cycles but can start on each, so three stripes run at once. */
enum { TDI_STRIPE = 256 };

/* What a byte of the register becomes after k + 1 zero bytes, and after a stripe of them. */
static uint32_t tdi_crc_table[8][256], tdi_stripe_table[4][256];

TD_INLINE uint32_t tdi_crc_byte(uint32_t state, uint8_t byte) {
    return state >> 8 ^ tdi_crc_table[0][(state ^ byte) & 0xFF];
}

static void tdi_prepare_crc(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t state = byte;
        for (int bit = 0; bit < 8; bit++) state = state >> 1 ^ (state & 1 ? 0x82F63B78u : 0);
        tdi_crc_table[0][byte] = state;
    }
    for (int byte = 0; byte < 256; byte++) {
        uint32_t state = tdi_crc_table[0][byte];
        for (int k = 1; k < TDI_STRIPE; k++) {
            state = tdi_crc_byte(state, 0);
            if (k < 8) tdi_crc_table[k][byte] = state;
            if (k >= TDI_STRIPE - 4) tdi_stripe_table[k - (TDI_STRIPE - 4)][byte] = state;
        }
    }
}

static uint32_t tdi_crc_portable(uint32_t crc, const uint8_t *p, size_t n) {
    uint32_t state = ~crc;
    for (; n >= 8; p += 8, n -= 8) {
        uint64_t word = tdi_load64(p) ^ state;
        state = 0;
        for (int k = 0; k < 8; k++) state ^= tdi_crc_table[7 - k][word >> 8 * k & 0xFF];
    }
    while (n--) state = tdi_crc_byte(state, *p++);
    return ~state;
}

#if defined(TD_X86)
#define TDI_CRC_LEVEL TD_AVX2
#define TDI_CRC_WORD _mm_crc32_u64
#if defined(_MSC_VER) && !defined(__clang__)
#define TDI_CRC_TARGET
#else
#define TDI_CRC_TARGET __attribute__((target("sse4.2")))
#endif
#elif defined(TD_ARM) && defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define TDI_CRC_LEVEL TD_NEON
#define TDI_CRC_WORD(state, word) __crc32cd((uint32_t)(state), word)
#define TDI_CRC_TARGET
#endif

#ifdef TDI_CRC_LEVEL
TD_INLINE uint64_t tdi_past_stripe(uint64_t state) {
    uint32_t moved = 0;
    for (int k = 0; k < 4; k++) moved ^= tdi_stripe_table[3 - k][state >> 8 * k & 0xFF];
    return moved;
}

TDI_CRC_TARGET static uint32_t tdi_crc_hardware(uint32_t crc, const uint8_t *p, size_t n) {
    uint64_t state = (uint32_t)~crc;
    for (; n >= 3 * TDI_STRIPE; p += 3 * TDI_STRIPE, n -= 3 * TDI_STRIPE) {
        uint64_t second = 0, third = 0;
        for (int i = 0; i < TDI_STRIPE; i += 8) {
            state = TDI_CRC_WORD(state, tdi_load64(p + i));
            second = TDI_CRC_WORD(second, tdi_load64(p + TDI_STRIPE + i));
            third = TDI_CRC_WORD(third, tdi_load64(p + 2 * TDI_STRIPE + i));
        }
        state = tdi_past_stripe(tdi_past_stripe(state) ^ second) ^ third;
    }
    for (; n >= 8; p += 8, n -= 8) state = TDI_CRC_WORD(state, tdi_load64(p));
    return tdi_crc_portable(~(uint32_t)state, p, n);
}
#endif

static tdi_crc_function tdi_crc_for(int level) {
#ifdef TDI_CRC_LEVEL
    if (level == TDI_CRC_LEVEL) return tdi_crc_hardware;
#endif
    (void)level;
    return tdi_crc_portable;
}

#endif

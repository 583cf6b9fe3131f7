/* CRC-32C, by table or by the processor's instruction. Each function continues from `crc`. */
#ifndef TWODELTA_CRC32C_H
#define TWODELTA_CRC32C_H

#include "twodelta/_kernels/cpu.h"

typedef uint32_t (*td_crc_function)(uint32_t crc, const uint8_t *p, size_t n);

/* The instruction takes three cycles but can start on each, so three stripes run at once. */
enum { TD_STRIPE = 256 };

/* What a byte of the register becomes after k + 1 zero bytes, and after a stripe of them. */
static uint32_t td_crc_table[8][256], td_stripe_table[4][256];

TD_INLINE uint64_t td_load_le64(const uint8_t *p) {
    uint64_t x;
    memcpy(&x, p, 8);
    return x;
}

TD_INLINE uint32_t td_crc_byte(uint32_t state, uint8_t byte) {
    return state >> 8 ^ td_crc_table[0][(state ^ byte) & 0xFF];
}

static uint32_t td_crc_portable(uint32_t crc, const uint8_t *p, size_t n) {
    uint32_t state = ~crc;
    for (; n >= 8; p += 8, n -= 8) {
        uint64_t word = td_load_le64(p) ^ state;
        state = 0;
        for (int k = 0; k < 8; k++) state ^= td_crc_table[7 - k][word >> 8 * k & 0xFF];
    }
    while (n--) state = td_crc_byte(state, *p++);
    return ~state;
}

#if defined(TD_X86)

#if defined(_MSC_VER) && !defined(__clang__)
#define TD_CRC_TARGET
#else
/* For clang, the one implies the other only if the command line has not ruled it out. */
#define TD_CRC_TARGET __attribute__((target("sse4.2,crc32")))
#endif
#define td_crc_word _mm_crc32_u64

static inline int td_has_crc(void) {
    const int sse42 = 1 << 20;
    int regs[4];
    td_cpuid(1, regs);
    return (regs[2] & sse42) != 0;
}

#elif defined(TD_ARM)

#define TD_CRC_TARGET
#if defined(_MSC_VER) && !defined(__clang__)
#define td_crc_word(state, word) __crc32cd((uint32_t)(state), word)
#else
/* In assembly, since compilers hide the intrinsic when they build for plain ARMv8.0. */
TD_INLINE uint64_t td_crc_word(uint64_t state, uint64_t word) {
    __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
    return state;
}
#endif

#if defined(__ARM_FEATURE_CRC32) || defined(__APPLE__) || defined(_WIN32)
/* macOS and Windows run on no ARM processor that lacks it. */
static inline int td_has_crc(void) { return 1; }
#elif defined(__linux__)
#include <sys/auxv.h>
static inline int td_has_crc(void) {
    const unsigned long hwcap_crc32 = 1 << 7;
    return (getauxval(AT_HWCAP) & hwcap_crc32) != 0;
}
#else
static inline int td_has_crc(void) { return 0; }
#endif

#endif

#ifdef TD_CRC_TARGET
TD_INLINE uint64_t td_past_stripe(uint64_t state) {
    uint32_t moved = 0;
    for (int k = 0; k < 4; k++) moved ^= td_stripe_table[3 - k][state >> 8 * k & 0xFF];
    return moved;
}

TD_CRC_TARGET static uint32_t td_crc_hardware(uint32_t crc, const uint8_t *p, size_t n) {
    uint64_t state = (uint32_t)~crc;
    for (; n >= 3 * TD_STRIPE; p += 3 * TD_STRIPE, n -= 3 * TD_STRIPE) {
        uint64_t second = 0, third = 0;
        for (int i = 0; i < TD_STRIPE; i += 8) {
            state = td_crc_word(state, td_load_le64(p + i));
            second = td_crc_word(second, td_load_le64(p + TD_STRIPE + i));
            third = td_crc_word(third, td_load_le64(p + 2 * TD_STRIPE + i));
        }
        state = td_past_stripe(td_past_stripe(state) ^ second) ^ third;
    }
    for (; n >= 8; p += 8, n -= 8) state = td_crc_word(state, td_load_le64(p));
    return td_crc_portable(~(uint32_t)state, p, n);
}
#endif

static td_crc_function td_fastest_crc = td_crc_portable;

/* Call this once, before any other. Asking the processor what it has is slow in a virtual machine. */
static void td_prepare_crc(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t state = byte;
        for (int bit = 0; bit < 8; bit++) state = state >> 1 ^ (state & 1 ? 0x82F63B78u : 0);
        td_crc_table[0][byte] = state;
    }
    for (int byte = 0; byte < 256; byte++) {
        uint32_t state = td_crc_table[0][byte];
        for (int k = 1; k < TD_STRIPE; k++) {
            state = td_crc_byte(state, 0);
            if (k < 8) td_crc_table[k][byte] = state;
            if (k >= TD_STRIPE - 4) td_stripe_table[k - (TD_STRIPE - 4)][byte] = state;
        }
    }
#ifdef TD_CRC_TARGET
    if (td_has_crc()) td_fastest_crc = td_crc_hardware;
#endif
}

static td_crc_function td_crc_for(int level) {
    return level == TD_PORTABLE ? td_crc_portable : td_fastest_crc;
}

#endif

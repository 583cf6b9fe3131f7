/* Which instruction sets this build and this processor have, and bit intrinsics for any compiler. */
#ifndef TWODELTA_CPU_H
#define TWODELTA_CPU_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define TD_X86 1
#include <immintrin.h>
#elif (defined(__aarch64__) && !defined(__AARCH64EB__)) || defined(_M_ARM64)
#define TD_ARM 1
#include <arm_neon.h>
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#pragma fp_contract(off) /* before 2022, MSVC fuses a multiply and an add on ARM */
#define TD_INLINE static __forceinline
#define TD_TARGET_AVX2
#define TD_TARGET_AVX512
TD_INLINE int td_ctz(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return (int)i; }
TD_INLINE int td_clz(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return 63 - (int)i; }
TD_INLINE uint64_t td_bswap64(uint64_t x) { return _byteswap_uint64(x); }
#else
#ifdef TD_X86
#include <cpuid.h>
#endif
#define TD_INLINE static inline __attribute__((always_inline))
#define TD_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define TD_TARGET_AVX512 \
    __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,avx512vbmi,avx512vbmi2,avx2,bmi,bmi2,popcnt")))
TD_INLINE int td_ctz(uint64_t x) { return __builtin_ctzll(x); }
TD_INLINE int td_clz(uint64_t x) { return __builtin_clzll(x); }
TD_INLINE uint64_t td_bswap64(uint64_t x) { return __builtin_bswap64(x); }
#endif

/* Bits needed to hold x; 0 for 0. */
TD_INLINE int td_bit_width(uint64_t x) { return x ? 64 - td_clz(x) : 0; }

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#error "twodelta needs a little-endian processor"
#endif

TD_INLINE uint64_t td_load_be64(const uint8_t *p) {
    uint64_t x;
    memcpy(&x, p, 8);
    return td_bswap64(x);
}

TD_INLINE void td_store_be64(uint8_t *p, uint64_t x) {
    x = td_bswap64(x);
    memcpy(p, &x, 8);
}

enum { TD_PORTABLE, TD_SSE2, TD_AVX2, TD_AVX512, TD_NEON, TD_LEVELS };

TD_INLINE int td_includes_avx2(int level) { return level == TD_AVX2 || level == TD_AVX512; }

static inline const char *td_level_name(int level) {
    static const char *const names[TD_LEVELS] = {"none", "sse2", "avx2", "avx512", "neon"};
    return names[level];
}

#ifdef TD_X86
static inline void td_cpuid(int leaf, int regs[4]) {
#if defined(_MSC_VER) && !defined(__clang__)
    __cpuidex(regs, leaf, 0);
#else
    __cpuid_count(leaf, 0, regs[0], regs[1], regs[2], regs[3]);
#endif
}

static inline uint64_t td_xcr0(void) {
#if defined(_MSC_VER) && !defined(__clang__)
    return _xgetbv(0);
#else
    uint32_t low, high;
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low | (uint64_t)high << 32;
#endif
}

/* AVX2, BMI1, BMI2 and POPCNT, and an operating system that saves the wide registers. */
static inline int td_has_avx2(void) {
    const int popcnt_osxsave_avx = 1 << 23 | 1 << 27 | 1 << 28;
    const int bmi1_avx2_bmi2 = 1 << 3 | 1 << 5 | 1 << 8;
    int regs[4];
    td_cpuid(0, regs);
    if (regs[0] < 7) return 0;
    td_cpuid(1, regs);
    if ((regs[2] & popcnt_osxsave_avx) != popcnt_osxsave_avx || (td_xcr0() & 6) != 6) return 0;
    td_cpuid(7, regs);
    return (regs[1] & bmi1_avx2_bmi2) == bmi1_avx2_bmi2;
}

/* With VBMI2, and so from Ice Lake and Zen 4 on. Earlier processors lower their clock for it. */
static inline int td_has_avx512(void) {
    const uint32_t f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31, vbmi_vbmi2 = 1 << 1 | 1 << 6;
    int regs[4];
    if (!td_has_avx2() || (td_xcr0() & 0xE6) != 0xE6) return 0;
    td_cpuid(7, regs);
    return ((uint32_t)regs[1] & f_dq_bw_vl) == f_dq_bw_vl && ((uint32_t)regs[2] & vbmi_vbmi2) == vbmi_vbmi2;
}

/* AMD and Hygon before Zen 3 (family 0x19) run pext and pdep in microcode. */
static inline int td_has_slow_pext(void) {
    int regs[4];
    td_cpuid(0, regs);
    if (memcmp(&regs[1], "Auth", 4) != 0 && memcmp(&regs[1], "Hygo", 4) != 0) return 0;
    td_cpuid(1, regs);
    return ((regs[0] >> 8) & 0xF) + ((regs[0] >> 20) & 0xFF) < 0x19;
}
#endif

static inline int td_level_available(int level) {
#if defined(TD_X86)
    if (level == TD_AVX512) return td_has_avx512();
    return level == TD_PORTABLE || level == TD_SSE2 || (level == TD_AVX2 && td_has_avx2());
#elif defined(TD_ARM)
    return level == TD_PORTABLE || level == TD_NEON;
#else
    return level == TD_PORTABLE;
#endif
}

/* The level that TWODELTA_SIMD names, if it can run here; otherwise the best one that can. */
static inline int td_default_level(void) {
    const char *wanted = getenv("TWODELTA_SIMD");
    int best = TD_PORTABLE;
    for (int level = 0; level < TD_LEVELS; level++) {
        if (!td_level_available(level)) continue;
        if (wanted && strcmp(wanted, td_level_name(level)) == 0) return level;
        best = level;
    }
    return best;
}

#endif

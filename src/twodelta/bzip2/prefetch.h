/* A hint that base[index] is needed soon. The index may be any number: nothing is read. */
#ifndef TWODELTA_BZIP2_PREFETCH_H
#define TWODELTA_BZIP2_PREFETCH_H

#include "twodelta/_kernels/cpu.h"

TD_INLINE void td_prefetch_word(const uint32_t *base, size_t index) {
    const char *address = (const char *)((uintptr_t)base + index * sizeof *base);
#if defined(__GNUC__) || defined(__clang__)
    __builtin_prefetch(address);
#elif defined(TD_X86)
    _mm_prefetch(address, _MM_HINT_T0);
#else
    (void)address;
#endif
}

#endif

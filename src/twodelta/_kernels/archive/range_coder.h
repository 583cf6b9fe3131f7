/* The archive's range coder. docs/archive-format.md specifies everything in this folder.
 *
 * Each td_code_* function serves both directions. An encoder passes the value and gets it back; a
 * decoder passes anything and gets the stored value. So the two cannot drift apart.
 *
 * There is no carry, so a byte that has been put out never changes, and a live file only grows.
 */
#ifndef TWODELTA_RANGE_CODER_H
#define TWODELTA_RANGE_CODER_H

#include <stdlib.h>
#include <string.h>

#include "../cpu.h"

typedef enum { TD_SOUND, TD_DAMAGED, TD_NO_MEMORY } td_status;

#define TD_LEAST_WIDTH ((uint64_t)1 << 40)
#define TD_TAIL_BYTES 3

typedef struct {
    int is_encoding;
    td_status status; /* once it is not TD_SOUND, values are in range but mean nothing */
    uint64_t low, high;
    uint64_t value; /* a decoder's next eight bytes */
    uint8_t *bytes;
    size_t at, size; /* `size` is an encoder's room, and a decoder's input with its tail */
} td_coder;

TD_INLINE void td_fail(td_coder *coder, td_status status) {
    if (coder->status == TD_SOUND) coder->status = status;
}

static void td_put_byte(td_coder *coder, uint8_t byte) {
    if (coder->at == coder->size) {
        uint8_t *grown = (uint8_t *)realloc(coder->bytes, 2 * coder->size + 4096);
        if (grown == NULL) {
            coder->status = TD_NO_MEMORY;
            return;
        }
        coder->bytes = grown;
        coder->size = 2 * coder->size + 4096;
    }
    coder->bytes[coder->at++] = byte;
}

/* Zeros follow the tail, just enough of them to fill `value`. */
TD_INLINE void td_take_byte(td_coder *coder) {
    coder->value = coder->value << 8 | (coder->at < coder->size ? coder->bytes[coder->at] : 0);
    if (++coder->at > coder->size + 8 - TD_TAIL_BYTES) td_fail(coder, TD_DAMAGED);
}

static inline int td_is_used_up(const td_coder *coder) {
    return coder->at == coder->size + 8 - TD_TAIL_BYTES;
}

static void td_start_encoding(td_coder *coder) {
    coder->is_encoding = 1;
    coder->high = UINT64_MAX;
}

static inline void td_start_decoding(td_coder *coder, const uint8_t *bytes, size_t size) {
    coder->high = UINT64_MAX;
    coder->bytes = (uint8_t *)bytes;
    coder->size = size;
    for (int i = 0; i < 8; i++) td_take_byte(coder);
}

/* The three bytes that would end the output here. */
static inline uint32_t td_tail(const td_coder *coder) {
    return (uint32_t)((coder->low + (TD_LEAST_WIDTH - 1)) >> 40);
}

/* How long the output is so far, to within a bit. */
static int64_t td_n_bits(const td_coder *coder) {
    return 8 * (int64_t)coder->at + td_clz(coder->high - coder->low);
}

TD_INLINE void td_normalize(td_coder *coder) {
    for (;;) {
        if ((coder->low ^ coder->high) >> 56) {
            if (coder->high - coder->low >= TD_LEAST_WIDTH) return;
            coder->high = coder->low | (TD_LEAST_WIDTH - 1); /* instead of waiting for a carry */
        }
        if (coder->is_encoding) {
            td_put_byte(coder, (uint8_t)(coder->low >> 56));
        } else {
            td_take_byte(coder);
        }
        coder->low <<= 8;
        coder->high = coder->high << 8 | 0xFF;
    }
}

/* `chance` is that of a 1, in 65,536ths, and neither none nor all. */
TD_INLINE int td_code_bit(td_coder *coder, uint32_t chance, int bit) {
    uint64_t split = coder->low + ((coder->high - coder->low) >> 16) * chance;
    if (!coder->is_encoding) bit = coder->value < split;
    coder->high = bit ? split - 1 : coder->high;
    coder->low = bit ? coder->low : split;
    td_normalize(coder);
    return bit;
}

/* Which of `total` equal shares a decoder's value lies in. */
TD_INLINE uint32_t td_share_of_value(td_coder *coder, uint64_t unit, uint32_t total) {
    uint64_t share = (coder->value - coder->low) / unit;
    if (share < total) return (uint32_t)share;
    td_fail(coder, TD_DAMAGED);
    return 0;
}

TD_INLINE void td_narrow(td_coder *coder, uint64_t unit, uint32_t first, uint32_t n_shares) {
    coder->low += unit * first;
    coder->high = coder->low + unit * n_shares - 1;
    td_normalize(coder);
}

/* One of 0 to n - 1, all equally likely. There must be one to choose. */
static uint32_t td_code_uniform(td_coder *coder, uint32_t n, uint32_t value) {
    if (n == 0) {
        td_fail(coder, TD_DAMAGED);
        return 0;
    }
    uint64_t unit = (coder->high - coder->low) / n;
    if (!coder->is_encoding) value = td_share_of_value(coder, unit, n);
    td_narrow(coder, unit, value, 1);
    return value;
}

/* An index, as likely as its count. The counts add up to `total`, which is not 0. */
static uint32_t td_code_counted(td_coder *coder, const uint32_t *counts, uint32_t total,
                                uint32_t index) {
    uint64_t unit = (coder->high - coder->low) / total;
    uint32_t first = 0;
    if (coder->is_encoding) {
        for (uint32_t i = 0; i < index; i++) first += counts[i];
    } else {
        uint32_t share = td_share_of_value(coder, unit, total);
        for (index = 0; first + counts[index] <= share; index++) first += counts[index];
    }
    td_narrow(coder, unit, first, counts[index]);
    return index;
}

#endif

/* Four labels in a 64-bit integer. Every vectors_*.h gives these operations:
 * `equal` sets a lane to all ones, and a mask has one bit per lane of a 64-node block. */
#include "cpu.h"

typedef uint64_t td_portable_vector;

#define TD_LANE_ONES 0x0001000100010001u
#define TD_LANE_LOW15 0x7FFF7FFF7FFF7FFFu

TD_INLINE uint64_t td_portable_load(const uint16_t *p) { uint64_t x; memcpy(&x, p, 8); return x; }
TD_INLINE void td_portable_store(uint16_t *p, uint64_t x) { memcpy(p, &x, 8); }
TD_INLINE uint64_t td_portable_splat(uint16_t label) { return label * (uint64_t)TD_LANE_ONES; }
TD_INLINE uint64_t td_portable_or(uint64_t x, uint64_t y) { return x | y; }
TD_INLINE uint64_t td_portable_xor(uint64_t x, uint64_t y) { return x ^ y; }
TD_INLINE uint64_t td_portable_and(uint64_t x, uint64_t y) { return x & y; }
TD_INLINE uint64_t td_portable_and_not(uint64_t x, uint64_t y) { return x & ~y; }
TD_INLINE int td_portable_any(uint64_t x) { return x != 0; }

TD_INLINE uint64_t td_portable_equal(uint64_t x, uint64_t y) {
    uint64_t d = x ^ y, nonzero = ((d & TD_LANE_LOW15) + TD_LANE_LOW15) | d;
    return (~nonzero >> 15 & TD_LANE_ONES) * 0xFFFF;
}

/* The multipliers move bit 16k to bit 60 + k, and bit k to bit 16k. */
TD_INLINE uint64_t td_portable_to_mask(const uint64_t *lanes) {
    uint64_t mask = 0;
    for (int v = 0; v < 16; v++)
        mask |= (lanes[v] & TD_LANE_ONES) * 0x1000200040008000u >> 60 << (4 * v);
    return mask;
}

TD_INLINE void td_portable_from_mask(uint64_t *lanes, uint64_t mask) {
    for (int v = 0; v < 16; v++)
        lanes[v] = ((mask >> (4 * v) & 15) * 0x0000200040008001u & TD_LANE_ONES) * 0xFFFF;
}

/* Eight labels in a NEON register; see vectors_portable.h. */
#include "cpu.h"

typedef uint16x8_t td_neon_vector;

#define td_neon_load(p) vld1q_u16(p)
#define td_neon_store(p, x) vst1q_u16(p, x)
#define td_neon_splat(label) vdupq_n_u16((uint16_t)(label))
#define td_neon_or(x, y) vorrq_u16(x, y)
#define td_neon_xor(x, y) veorq_u16(x, y)
#define td_neon_and(x, y) vandq_u16(x, y)
#define td_neon_and_not(x, y) vbicq_u16(x, y)
#define td_neon_equal(x, y) vceqq_u16(x, y)
#define td_neon_any(x) (vmaxvq_u32(vreinterpretq_u32_u16(x)) != 0)

/* NEON has no movemask: give each lane its bit, then add neighbours until a byte holds eight. */
TD_INLINE uint64_t td_neon_to_mask(const uint16x8_t *lanes) {
    const uint8x16_t bit = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u));
    uint8x16_t bytes[4], sums;
    for (int v = 0; v < 4; v++) {
        uint8x16_t first = vreinterpretq_u8_u16(lanes[2 * v]);
        bytes[v] = vandq_u8(vuzp1q_u8(first, vreinterpretq_u8_u16(lanes[2 * v + 1])), bit);
    }
    sums = vpaddq_u8(vpaddq_u8(bytes[0], bytes[1]), vpaddq_u8(bytes[2], bytes[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

TD_INLINE void td_neon_from_mask(uint16x8_t *lanes, uint64_t mask) {
    const uint16x8_t bit = vmovl_u8(vcreate_u8(0x8040201008040201u));
    for (int v = 0; v < 8; v++) lanes[v] = vtstq_u16(td_neon_splat(mask >> (8 * v)), bit);
}

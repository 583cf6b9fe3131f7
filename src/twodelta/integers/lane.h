/* Compiles the templates once, for lanes of BITS bits, with AVX2 if USE_AVX2. In them T is the
   unsigned lane, S the signed one, and FN(name) a name of this copy's own. */

#define T TDI_JOIN(TDI_JOIN(uint, BITS), _t)
#define S TDI_JOIN(TDI_JOIN(int, BITS), _t)
#if USE_AVX2
#define FN(name) TDI_JOIN(tdi_avx2_##name, BITS)
#define INLINE TD_TARGET_AVX2 TD_INLINE
#define STATIC TD_TARGET_AVX2 static
#else
#define FN(name) TDI_JOIN(tdi_portable_##name, BITS)
#define INLINE TD_INLINE
#define STATIC static
#endif

/* Each builds on those before it. */
#include "twodelta/integers/lane_scans.h"
#include "twodelta/integers/lane_bits.h"
#include "twodelta/integers/lane_groups.h"
#include "twodelta/integers/lane_methods.h"

static const tdi_lane FN(lane) = {
    BITS,          FN(put_block), FN(take_block), FN(put_deltas),
    FN(take_sums), FN(ascends),   FN(extremes),   FN(add_keys),
};

#undef STATIC
#undef INLINE
#undef FN
#undef S
#undef T
#undef BITS

/* Template (see lane.h): order, extremes and sums. Signed values are compared and summed as
   unsigned ones with the top bit flipped. */

INLINE T FN(flip)(int is_signed) { return (T)(is_signed != 0) << (BITS - 1); }

/* Whether no value is below the one before it or, if `strictly`, each is above. */
STATIC int FN(ascends)(const void *values, size_t n, int is_signed, int strictly) {
    const T *v = (const T *)values, flip = FN(flip)(!is_signed);
    T broken = 0;
    if (strictly)
        for (size_t i = 1; i < n; i++) broken |= 0 - (T)((S)(v[i] ^ flip) <= (S)(v[i - 1] ^ flip));
    else
        for (size_t i = 1; i < n; i++) broken |= 0 - (T)((S)(v[i] ^ flip) < (S)(v[i - 1] ^ flip));
    return !broken;
}

/* The least and greatest of n > 0 values, as keys. */
STATIC void FN(extremes)(const void *values, size_t n, int is_signed, uint64_t keys[2]) {
    const T *v = (const T *)values, flip = FN(flip)(!is_signed);
    S least = (S)(v[0] ^ flip), most = least;
    for (size_t i = 0; i < n; i++) {
        S x = (S)(v[i] ^ flip);
        least = x < least ? x : least;
        most = x > most ? x : most;
    }
    keys[0] = tdi_key((T)least ^ flip, BITS, is_signed);
    keys[1] = tdi_key((T)most ^ flip, BITS, is_signed);
}

/* Add up the low and high halves of the values' keys apart, so that neither overflows. */
STATIC void FN(add_keys)(const void *values, size_t n, int is_signed, uint64_t halves[2]) {
    const T *v = (const T *)values, flip = FN(flip)(is_signed);
    const uint64_t least = tdi_key(flip, BITS, is_signed);
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t above_least = v[i] ^ flip;
        low += above_least & 0xFFFFFFFF;
        high += above_least >> 32;
    }
    halves[0] += low + n * (least & 0xFFFFFFFF);
    halves[1] += high + n * (least >> 32);
}

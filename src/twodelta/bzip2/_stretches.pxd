"""Cut a word at its valleys, and keep a dictionary of the stretches between them.

A position *rises* (type S) if its rotation is less than the next one's, and otherwise *falls*
(type L). A *valley* (LMS) rises after a fall. A *stretch* goes from one valley to the next and
includes both, so it rises and then falls.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset

cimport twodelta.bzip2._words as words


ctypedef fused symbol:
    uint8_t
    uint32_t


cdef enum:  # kinds of entry; the first four are 2 * (the position before rises) + (this one rises)
    FALL
    VALLEY
    PEAK
    RISE
    END  # the valley that ends a stretch


cdef enum:  # an entry is a symbol, three bits of kind, and a mark
    SYMBOL_SHIFT = 4
    KIND_SHIFT = 1
    MARK = 1


cdef enum:
    MAX_CACHE_BITS = 15


cdef struct Dictionary:
    uint32_t* entries  # stretch after stretch, behind an END that belongs to none
    size_t size
    size_t alphabet


cdef struct Recent:
    uint64_t key
    uint32_t start
    uint32_t number


cdef inline uint32_t entry(size_t value, size_t kind) noexcept nogil:
    return <uint32_t>(value << SYMBOL_SHIFT | kind << KIND_SHIFT)


cdef inline bint is_end(uint32_t entry) noexcept nogil:
    return entry & (END << KIND_SHIFT)


cdef inline uint32_t* find_valleys(const symbol* text, size_t n, uint32_t* stop) noexcept nogil:
    """List the valleys, from 0 to n, in the room that ends at `stop`. Return the list's start.

    A position rises if it is less than the next, or equal to one that rises. Carries pass along
    in just that way, so one addition settles 64 positions, the last of them in the lowest bit.
    """
    cdef uint8_t less[64]
    cdef uint8_t not_more[64]
    cdef uint32_t* first = stop - 1
    cdef const symbol* part
    cdef uint64_t starts, passes, next_rises, found, carry = 1
    cdef size_t i, width
    while n:
        width = min(n, <size_t>64)
        part = text + n - width
        if width < 64:
            memset(less, 0, 64)
            memset(not_more, 1, 64)
        for i in range(width):
            less[64 - width + i] = part[i] < part[i + 1]
            not_more[64 - width + i] = part[i] <= part[i + 1]
        starts, passes = words.pack_flags(less), words.pack_flags(not_more)
        next_rises = (starts + passes + carry) ^ starts ^ passes
        carry = (starts | (passes & next_rises)) >> 63
        found = next_rises & ~passes
        while found:
            first[0] = <uint32_t>(n - words.trailing_zeros(found))
            first -= 1
            found &= found - 1
        n -= width
    first[0] = 0
    return first


cdef inline uint32_t append(Dictionary* into, const symbol* stretch, size_t length) noexcept nogil:
    """Add a stretch whose second valley is `length` after its first, and return its END's place."""
    cdef uint32_t* entries = into.entries + into.size
    cdef size_t i, rises = 0, rose
    entries[length] = entry(stretch[length], END)
    for i in range(length - 1, 0, -1):
        rose = stretch[i - 1] < stretch[i] + rises
        entries[i] = entry(stretch[i], 2 * rose + rises)
        rises = rose
    entries[0] = entry(stretch[0], VALLEY)
    into.size += length + 1
    return <uint32_t>(into.size - 1)


cdef inline uint64_t mix(uint64_t word) noexcept nogil:
    return word * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t key_of(const uint8_t* src, size_t size) noexcept nogil:
    """Under 8 bytes, an even key that holds them and their size. Else an odd one, from samples."""
    cdef uint64_t key = 0
    cdef size_t i
    if size < 8:
        return words.load(src) << (64 - 8 * size) | size << 1
    for i in range(3):
        key = mix(key ^ words.load(src + (size - 8) * i // 2))
        key ^= key >> 32
    return key << 24 | size << 1 | 1


cdef inline bint equal(const uint8_t* a, const uint8_t* b, size_t size) noexcept nogil:
    """Compare 8 bytes or more. Most stretches need only the three words that are sampled."""
    cdef uint64_t difference = 0
    cdef size_t i, at
    if size > 24:
        return memcmp(a, b, size) == 0
    for i in range(3):
        at = (size - 8) * i // 2
        difference |= words.load(a + at) ^ words.load(b + at)
    return difference == 0


cdef inline size_t collect(
    const symbol* text,
    uint32_t* valleys,
    size_t n_stretches,
    Dictionary* into,
    uint32_t* ends,
    Recent* cache,
) noexcept nogil:
    """Fill the dictionary, replace each valley by its stretch's number there, and count those.

    Stretch k lies after ends[k], up to ends[k + 1]. A stretch that the cache has forgotten is
    added again, which costs time but no more than if nothing repeated.
    """
    cdef size_t bits = min(words.floor_log2(n_stretches) + 1, <size_t>MAX_CACHE_BITS)
    cdef size_t i, start, length, size, count = 0
    cdef const uint8_t* src
    cdef uint64_t key
    cdef Recent* recent
    memset(cache, 0, sizeof(Recent) << bits)
    into.entries[0], into.size, ends[0] = entry(0, END), 1, 0
    for i in range(n_stretches):
        start = valleys[i]
        length = valleys[i + 1] - start
        src, size = <const uint8_t*>(text + start), (length + 1) * sizeof(symbol)
        key = key_of(src, size)
        recent = &cache[mix(key ^ key >> 32) >> (64 - bits)]
        if recent.key != key or (
            size >= 8 and not equal(src, <const uint8_t*>(text + recent.start), size)
        ):
            recent.key, recent.start, recent.number = key, <uint32_t>start, <uint32_t>count
            count += 1
            ends[count] = append(into, text + start, length)
        valleys[i] = recent.number
    return count

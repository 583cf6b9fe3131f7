"""The passes over a plan or over two districts; scan.h has their contracts."""

from libc.stdint cimport uint8_t, uint16_t, uint64_t


cdef extern from "twodelta/_kernels/scan.h" nogil:
    enum:
        PADDING "TD_PADDING"
        RUN_SLACK "TD_RUN_SLACK"
        REPEAT "TD_REPEAT"
        DELTA "TD_DELTA"

    ctypedef struct Set "td_set":
        uint64_t* nodes
        uint64_t* occupied

    ctypedef struct Moved "td_moved":
        uint64_t to_a
        uint64_t to_b
        size_t first

    ctypedef struct Pair "td_pair":
        uint16_t a
        uint16_t b
        Set of_a
        Set of_b
        size_t n_occupied
        uint64_t* bits
        size_t size
        Moved* moved
        size_t n_moved

    ctypedef struct ShortRuns "td_short_runs":
        bint (*find)(uint16_t*, const uint16_t*, size_t, const uint64_t*) noexcept nogil
        void (*pack)(uint8_t*, const uint16_t*, size_t, int, int) noexcept nogil
        bint (*unpack)(uint16_t*, const uint8_t*, size_t, int, int, uint64_t*) noexcept nogil
        bint (*unpack_lengths)(uint16_t*, const uint8_t*, size_t, int, uint64_t*) noexcept nogil

    ctypedef struct Scans "td_scans":
        const char* name
        int level
        int (*compare)(const uint16_t*, const uint16_t*, size_t, Pair*) noexcept nogil
        void (*gather)(const uint16_t*, size_t, uint16_t, const uint64_t*, Set) noexcept nogil
        void (*swap)(uint16_t*, const Pair*) noexcept nogil
        void (*project)(Pair*) noexcept nogil
        size_t (*lengths)(uint16_t*, const Pair*) noexcept nogil
        size_t (*deal)(uint16_t*, Pair*, const uint16_t*, size_t) noexcept nogil
        size_t (*differ)(const uint16_t*, const uint16_t*, size_t, uint64_t*) noexcept nogil
        void (*expand)(uint16_t*, const uint16_t*, size_t) noexcept nogil
        uint64_t (*narrow)(uint16_t*, const void*, size_t, int) noexcept nogil
        uint64_t (*narrow_from)(uint16_t*, const uint64_t*, size_t, uint64_t, int) noexcept nogil
        const ShortRuns* short_runs

    const Scans** all_scans "td_all_scans"
    const Scans* default_scans "td_default_scans"() noexcept
    bint level_available "td_level_available"(int) noexcept

    void flip "td_flip"(Set, size_t, uint64_t) noexcept
    int ctz "td_ctz"(uint64_t) noexcept
    int popcount "td_soft_popcount"(uint64_t) noexcept
    int bit_width "td_bit_width"(uint64_t) noexcept
    uint64_t low_bits "td_low_bits"(size_t) noexcept
    uint64_t load_be64 "td_load_be64"(const uint8_t*) noexcept
    void store_be64 "td_store_be64"(uint8_t*, uint64_t) noexcept

from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from "twodelta/_kernels/cpu.h" nogil:
    enum:
        TD_LEVELS
    const char* td_level_name(int level)
    bint td_level_available(int level)
    int td_default_level()


cdef extern from "twodelta/integers/stream.h" nogil:
    ctypedef enum tdi_status:
        TDI_OK
        TDI_ENDS_EARLY
        TDI_BIG_NUMBER
        TDI_BAD_WIDTH
        TDI_BAD_METHOD
        TDI_LEFT_OVER
        TDI_BAD_OFFSET
        TDI_BAD_CHECKSUM
        TDI_OUT_OF_ORDER

    ctypedef struct tdi_reader:
        const uint8_t* at
        const uint8_t* end

    tdi_status tdi_take_varint(tdi_reader* src, uint64_t* value)
    tdi_status tdi_take_signed(tdi_reader* src, int bits, uint64_t* value)
    size_t tdi_put_varint(uint8_t* out, uint64_t x)
    size_t tdi_put_signed(uint8_t* out, int64_t x)


cdef extern from "twodelta/_kernels/crc32c.h" nogil:
    void td_prepare_crc()


cdef extern from "twodelta/integers/lanes.h" nogil:
    enum:
        TDI_MINIBLOCKS

    ctypedef struct tdi_lane:
        int bits
        size_t (*put_deltas)(const void* values, size_t n, uint8_t* out) noexcept nogil
        tdi_status (*take_sums)(
            tdi_reader* src, size_t miniblocks, size_t miniblock, int has_base, size_t n,
            uint64_t* last, void* out,
        ) noexcept nogil

    void tdi_prepare_lanes()
    const tdi_lane* tdi_lane_for(int level, size_t itemsize)


cdef extern from "twodelta/integers/blocks.h" nogil:
    enum:
        TDI_BLOCK
        TDI_ENTRY

    ctypedef struct tdi_format:
        const tdi_lane* lane

    ctypedef struct tdi_encoder:
        tdi_format format
        int method
        bint sorted
        uint8_t* index
        uint64_t number
        uint64_t offset

    ctypedef struct tdi_column:
        tdi_format format
        const uint8_t* data
        const uint8_t* index
        size_t size
        size_t count
        size_t blocks
        size_t number
        size_t offset
        uint64_t* scratch

    tdi_format tdi_format_for(int level, size_t itemsize, bint is_signed)
    size_t tdi_lane_size(const tdi_format* format)
    size_t tdi_bound(size_t n)
    tdi_status tdi_encode(tdi_encoder* encoder, const void* values, size_t n, uint8_t* out)
    tdi_status tdi_decode(tdi_column* column, size_t start, size_t stop, uint8_t* out)
    tdi_status tdi_sum(tdi_column* column, size_t start, size_t stop, uint64_t* halves)
    tdi_status tdi_extremes(tdi_column* column, size_t start, size_t stop, uint64_t* keys)


cdef extern from "twodelta/integers/cursor.h" nogil:
    ctypedef struct tdi_cursor:
        tdi_column* column

    ctypedef struct tdi_intersection:
        tdi_cursor sides[2]
        bint done
        tdi_column* moving

    tdi_status tdi_search(tdi_cursor* cursor, const uint64_t* keys, size_t n, int64_t* out)
    tdi_status tdi_intersect(tdi_intersection* both, uint64_t* out, size_t* count)

"""The archive's coder; the headers in archive/ have the contracts."""

from libc.stdint cimport int16_t, uint8_t, uint16_t, uint32_t, uint64_t

from twodelta._kernels.scan cimport Scans


cdef extern from "twodelta/_kernels/archive/choosing.h" nogil:
    enum:
        GATHER "TD_GATHER"
        TAIL_BYTES "TD_TAIL_BYTES"
        SOUND "TD_SOUND"
        DAMAGED "TD_DAMAGED"
        NO_MEMORY "TD_NO_MEMORY"

    ctypedef struct Graph "td_graph":
        uint32_t n_nodes, n_edges
        uint32_t* ends
        uint32_t* first
        uint32_t* neighbours
        uint32_t* arcs
        int16_t* shares

    ctypedef struct BitString "td_bit_string":
        uint8_t* bytes
        uint64_t at, n_bits

    void link_edges "td_link_edges"(Graph*) noexcept
    void pack_edges "td_pack_edges"(const Graph*, BitString*, int order) noexcept
    bint unpack_edges "td_unpack_edges"(Graph*, BitString*, int order) noexcept

    ctypedef struct Coder "td_coder":
        int status
        uint8_t* bytes
        size_t at

    ctypedef struct List "td_list":
        uint32_t* items
        size_t size

    ctypedef struct Block "td_block":
        Coder coder
        uint16_t* label_of
        uint32_t* sizes
        bint is_within_pair
        uint32_t a, b
        List moves

    ctypedef struct Encoder "td_encoder":
        Block block
        List moved

    void open_block "td_open_block"(
        Block*, const Graph*, uint16_t*, uint16_t*, const Scans*
    ) noexcept
    void open_encoder "td_open_encoder"(
        Encoder*, const Graph*, uint16_t*, uint16_t*, const Scans*
    ) noexcept
    size_t block_bytes "td_block_bytes"(const Block*) noexcept
    void close_block "td_close_block"(Block*) noexcept
    void start_decoding "td_start_decoding"(Coder*, const uint8_t*, size_t) noexcept
    bint is_used_up "td_is_used_up"(const Coder*) noexcept
    uint32_t tail "td_tail"(const Coder*) noexcept
    uint32_t code_count "td_code_count"(Block*, uint32_t) noexcept
    void encode_step "td_encode_step"(Encoder*) noexcept
    const uint64_t* groups_of_pair "td_groups_of_pair"(Block*) noexcept
    void decode_step "td_decode_step"(Block*) noexcept

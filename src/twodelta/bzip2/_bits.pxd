"""The bit stream: how a block and the end of a stream are laid out, highest bit first."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

cimport twodelta.bzip2._huffman as huffman
cimport twodelta.bzip2._mtf as mtf
cimport twodelta.bzip2._tables as tables
cimport twodelta.bzip2._words as words


cdef enum:
    SLACK = 8  # `put` stores a whole word


cdef struct Writer:
    uint8_t* dst  # the unfinished byte, which is always stored, padded with zeros
    uint64_t recent
    size_t unfinished  # how many of the low bits of `recent` belong to that byte


cdef inline void put(Writer* out, size_t width, uint64_t value) noexcept nogil:
    """Write 1 to 56 bits."""
    cdef size_t held = out.unfinished + width
    out.recent = out.recent << width | value
    words.store_big_endian(out.dst, out.recent << (64 - held))
    out.dst += held >> 3
    out.unfinished = held & 7


cdef inline void put_bits(Writer* out, const uint8_t* src, size_t n_bits) noexcept nogil:
    cdef size_t width
    while n_bits >= 64:
        put(out, 56, words.load_big_endian(src) >> 8)
        src += 7
        n_bits -= 56
    while n_bits:
        width = min(n_bits, <size_t>8)
        put(out, width, src[0] >> (8 - width))
        src += 1
        n_bits -= width


cdef inline void put_used(Writer* out, const uint8_t* used) noexcept nogil:
    """Which sixteenths of the byte values occur, then which values in each of those."""
    cdef uint32_t members[16]
    cdef size_t part, i
    for part in range(16):
        members[part] = 0
        for i in range(16):
            members[part] = members[part] << 1 | used[16 * part + i]
        put(out, 1, members[part] != 0)
    for part in range(16):
        if members[part]:
            put(out, 16, members[part])


cdef inline void put_selectors(Writer* out, const uint8_t* selectors, size_t n) noexcept nogil:
    """Each table's place in a move-to-front list, in unary."""
    cdef uint64_t recent = 0x050403020100ULL
    cdef size_t i, place
    put(out, 15, n)
    for i in range(n):
        place = words.find(recent, selectors[i])
        recent = words.push_front(recent, place, selectors[i])
        put(out, place + 1, (2U << place) - 2)


cdef inline void put_lengths(Writer* out, const uint8_t* lengths, size_t n) noexcept nogil:
    """The first length, then for each symbol steps up (10) or down (11) and a 0."""
    cdef size_t length = lengths[0], i
    put(out, 5, length)
    for i in range(n):
        while length < lengths[i]:
            put(out, 2, 0b10)
            length += 1
        while length > lengths[i]:
            put(out, 2, 0b11)
            length -= 1
        put(out, 1, 0)


cdef inline void put_symbols(
    Writer* writer, const mtf.Symbols* symbols, const tables.Tables* chosen
) noexcept nogil:
    cdef Writer out = writer[0]  # a copy, which the stores cannot alias
    cdef uint32_t codes[tables.MAX_TABLES][huffman.MAX_ALPHABET]
    cdef const uint16_t* members
    cdef size_t table, group, i
    for table in range(chosen.count):
        huffman.assign_codes(chosen.lengths[table], symbols.alphabet, codes[table])
    for group in range(tables.count_groups(symbols.size)):
        members, table = symbols.data + group * tables.GROUP, chosen.selectors[group]
        for i in range(tables.group_size(symbols, group)):
            put(&out, chosen.lengths[table][members[i]], codes[table][members[i]])
    writer[0] = out


cdef inline size_t block_bound(size_t n_symbols) noexcept nogil:
    """The most bytes that `put_block` touches."""
    cdef size_t header = 48 + 32 + 1 + 24 + 17 * 16 + 3 + 15
    cdef size_t table = 5 + huffman.MAX_ALPHABET * 2 * huffman.MAX_LENGTH
    cdef size_t group = tables.MAX_TABLES + tables.GROUP * huffman.MAX_LENGTH
    cdef size_t n_groups = tables.count_groups(n_symbols)
    return (header + tables.MAX_TABLES * table + n_groups * group) // 8 + SLACK


cdef inline void put_block(
    Writer* out,
    uint32_t crc,
    size_t origin,
    const mtf.Symbols* symbols,
    const tables.Tables* chosen,
) noexcept nogil:
    cdef size_t table
    put(out, 48, 0x314159265359ULL)
    put(out, 32, crc)
    put(out, 1, 0)  # not randomised
    put(out, 24, origin)
    put_used(out, symbols.used)
    put(out, 3, chosen.count)
    put_selectors(out, chosen.selectors, tables.count_groups(symbols.size))
    for table in range(chosen.count):
        put_lengths(out, chosen.lengths[table], symbols.alphabet)
    put_symbols(out, symbols, chosen)


cdef inline void put_start(Writer* out, int level) noexcept nogil:
    put(out, 24, 0x425A68)  # BZh
    put(out, 8, ord("0") + level)


cdef inline void put_end(Writer* out, uint32_t crc) noexcept nogil:
    put(out, 48, 0x177245385090ULL)
    put(out, 32, crc)
    if out.unfinished:
        put(out, 8 - out.unfinished, 0)

"""Choose a block's code tables, and the table for each group of 50 symbols.

The groups are dealt out to the tables. In each of six passes they then move to the table that codes
them best, and the tables are rebuilt. All is in integers, so every platform gives the same bytes.
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memmove, memset

cimport twodelta.bzip2._huffman as huffman
cimport twodelta.bzip2._mtf as mtf
cimport twodelta.bzip2._words as words


cdef enum:
    GROUP = 50
    MIN_TABLES = 2
    MAX_TABLES = 6
    PASSES = 6
    LONGEST_DEAL = 4  # groups
    COST_BITS = 10  # a group costs at most 50 * 17 bits, so one word adds up all six tables' costs


cdef struct Tables:
    size_t count
    uint8_t lengths[MAX_TABLES][huffman.MAX_ALPHABET]
    uint32_t counts[MAX_TABLES][huffman.MAX_ALPHABET]
    uint8_t* selectors


cdef inline size_t count_groups(size_t n_symbols) noexcept nogil:
    return (n_symbols + GROUP - 1) // GROUP


cdef inline size_t group_size(const mtf.Symbols* symbols, size_t group) noexcept nogil:
    return min(<size_t>GROUP, symbols.size - group * GROUP)


cdef inline uint8_t disorder(const uint16_t* symbols, size_t n) noexcept nogil:
    """The mean of log2(symbol + 1), in whole bits, times 31."""
    cdef size_t total = 0, i
    for i in range(n):
        total += words.floor_log2(symbols[i] + 1)
    return <uint8_t>(31 * total // n)


cdef inline void deal(const mtf.Symbols* symbols, Tables* tables) noexcept nogil:
    """Deal runs of consecutive groups to the tables, each of which takes a band of disorder.

    Equal shares would give tables so alike that no pass tells them apart, and selectors that
    switch among them for nothing.
    """
    cdef size_t n = symbols.size, n_groups = count_groups(n), group, table, i
    cdef size_t run = min(<size_t>LONGEST_DEAL, 1 + n_groups // 64)
    cdef uint8_t* selectors = tables.selectors
    cdef uint8_t low = 255, high = 0, score = 0
    tables.count = MIN_TABLES + (n >= 200) + (n >= 600) + (n >= 1200) + (n >= 2400)
    for group in range(n_groups):
        if group % run == 0:
            score = disorder(symbols.data + group * GROUP, min(run * GROUP, n - group * GROUP))
            low, high = min(low, score), max(high, score)
        selectors[group] = score
    memset(tables.counts, 0, sizeof(tables.counts))
    for group in range(n_groups):
        table = (selectors[group] - low) * tables.count // (high - low + 1)
        selectors[group] = <uint8_t>table
        for i in range(group_size(symbols, group)):
            tables.counts[table][symbols.data[group * GROUP + i]] += 1


cdef inline void rebuild(Tables* tables, size_t alphabet) noexcept nogil:
    cdef size_t table
    for table in range(tables.count):
        huffman.choose_lengths(tables.counts[table], alphabet, tables.lengths[table])


cdef inline size_t cheapest(uint64_t costs, size_t n_tables) noexcept nogil:
    """The table of least cost; ties go to the lower one."""
    cdef uint64_t best = ~0ULL
    cdef size_t table
    for table in range(n_tables):
        best = min(best, (costs & ((1 << COST_BITS) - 1)) << 3 | table)
        costs >>= COST_BITS
    return best & 7


cdef inline void reassign(const mtf.Symbols* symbols, Tables* tables) noexcept nogil:
    """Move each group, and its counts, to the table that codes it in the fewest bits."""
    cdef uint64_t lengths[huffman.MAX_ALPHABET]
    cdef uint64_t costs
    cdef const uint16_t* members
    cdef size_t group, table, former, size, i
    for i in range(symbols.alphabet):
        lengths[i] = 0
        for table in range(tables.count):
            lengths[i] |= <uint64_t>tables.lengths[table][i] << (table * COST_BITS)
    for group in range(count_groups(symbols.size)):
        members, size = symbols.data + group * GROUP, group_size(symbols, group)
        costs = 0
        for i in range(size):
            costs += lengths[members[i]]
        table, former = cheapest(costs, tables.count), tables.selectors[group]
        if table != former:
            tables.selectors[group] = <uint8_t>table
            for i in range(size):
                tables.counts[former][members[i]] -= 1
                tables.counts[table][members[i]] += 1


cdef inline void drop_unused(Tables* tables, size_t n_groups) noexcept nogil:
    """Drop the tables that no group chose, but for the two that a block must have."""
    cdef bint chosen[MAX_TABLES]
    cdef uint8_t renumbered[MAX_TABLES]
    cdef size_t group, table, kept = 0
    memset(chosen, 0, sizeof(chosen))
    for group in range(n_groups):
        chosen[tables.selectors[group]] = True
    for table in range(tables.count):
        renumbered[table] = <uint8_t>kept
        if chosen[table]:
            memmove(tables.lengths[kept], tables.lengths[table], huffman.MAX_ALPHABET)
            kept += 1
    for group in range(n_groups):
        tables.selectors[group] = renumbered[tables.selectors[group]]
    tables.count = max(kept, <size_t>MIN_TABLES)


cdef inline void choose(const mtf.Symbols* symbols, Tables* tables) noexcept nogil:
    cdef int _
    deal(symbols, tables)
    rebuild(tables, symbols.alphabet)
    for _ in range(<int>PASSES):
        reassign(symbols, tables)
        rebuild(tables, symbols.alphabet)
    drop_unused(tables, count_groups(symbols.size))

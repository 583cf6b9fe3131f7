"""The Burrows-Wheeler transform of a block: the last column of its sorted rotations.

This is Nong, Zhang and Chan's induced sorting, which takes linear time whatever repeats. A word
is cut into stretches, whose ranks spell a word of at most half the length, and so on until few
ranks repeat. Each word's last column then follows from that of the shorter one. Only distinct
stretches are sorted and columns are kept as runs, so repetitive input is the quickest.

One period of the block, turned to its least rotation, is a Lyndon word. Its position 0 is a valley
that sorts first, which stands in for an end marker, and the shorter word is again a Lyndon word.
The block's last byte carries a mark through all this, and the row where it lands is the origin.
"""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

cimport twodelta.bzip2._column as column
cimport twodelta.bzip2._direct as direct
cimport twodelta.bzip2._induce as induce
cimport twodelta.bzip2._rotation as rotation
cimport twodelta.bzip2._stretches as stretches


cdef enum:
    MAX_DEPTH = 20  # a block has fewer than 2 ** 20 bytes, which the packed words rely on too
    MARGIN = 32  # words; more than induce.AHEAD


cdef struct Sorted:
    column.Column last  # of one period
    size_t copies  # how many times each of its rows occurs in the block
    size_t origin


cdef struct Word:
    size_t size
    size_t alphabet
    size_t marked


cdef struct Level:
    stretches.Dictionary dictionary  # its final stretch is a copy that holds the mark
    uint32_t* end_of_rank


cdef struct Scratch:
    stretches.Recent* cache
    uint8_t* doubled
    uint32_t* valleys
    uint32_t* ends
    uint32_t* ranks
    uint32_t* runs
    induce.Room room
    uint32_t* stack


cdef inline uint32_t* take(uint32_t* memory, size_t* used, size_t n_words) noexcept nogil:
    """Room for n_words, with a margin on each side for sweeps and word loads to look into."""
    cdef size_t start = used[0] + MARGIN
    used[0] = (start + n_words) // MARGIN * MARGIN + 2 * MARGIN
    return memory + start if memory else NULL


cdef inline size_t carve(Scratch* scratch, uint32_t* memory, size_t n) noexcept nogil:
    """Share out `memory`, which may be NULL, for the worst case of n bytes. Return its size."""
    cdef size_t used = 0, half = n // 2 + 1
    cdef size_t cache = sizeof(stretches.Recent) // 4 << stretches.MAX_CACHE_BITS
    scratch.cache = <stretches.Recent*>take(memory, &used, cache)
    scratch.doubled = <uint8_t*>take(memory, &used, half)
    scratch.valleys = take(memory, &used, half)
    scratch.ends = take(memory, &used, half)
    scratch.ranks = take(memory, &used, half)
    scratch.runs = take(memory, &used, n)
    scratch.room.queue = take(memory, &used, n)
    scratch.room.rows = take(memory, &used, n)
    scratch.room.by_place = take(memory, &used, n + 3)
    scratch.room.buckets = take(memory, &used, induce.BUCKET * max(half, <size_t>256))
    # A word of k symbols stacks at most 2k + 4 entries and ends, and k halves at each depth.
    scratch.stack = take(memory, &used, 4 * n + 4 * MAX_DEPTH)
    return used * sizeof(uint32_t)


cdef inline size_t scratch_size(size_t n) noexcept nogil:
    cdef Scratch scratch
    return carve(&scratch, NULL, n)


cdef inline size_t stretch_at(const uint32_t* valleys, size_t n, size_t position) noexcept nogil:
    cdef size_t low = 0, half
    while n > 1:
        half = n // 2
        if valleys[low + half] <= position:
            low += half
        n -= half
    return low


cdef inline Word shorten(
    const stretches.symbol* text, Word word, Level* level, Scratch* scratch
) noexcept nogil:
    """Spell the ranks of a word's stretches in `scratch.ranks`. text[word.size] is text[0]."""
    cdef stretches.Dictionary* dictionary = &level.dictionary
    cdef uint32_t* valleys_end = scratch.valleys + word.size // 2 + 1
    cdef uint32_t* valleys = stretches.find_valleys(text, word.size, valleys_end)
    cdef size_t n = valleys_end - valleys - 1
    cdef size_t marked = stretch_at(valleys, n, word.marked)
    cdef size_t start = valleys[marked], stop = valleys[marked + 1], count, end, n_ranks, i
    dictionary.entries, dictionary.alphabet = scratch.stack, word.alphabet
    count = stretches.collect(text, valleys, n, dictionary, scratch.ends, scratch.cache)
    end = stretches.append(dictionary, text + start, stop - start)
    dictionary.entries[end - (stop - word.marked)] |= stretches.MARK

    level.end_of_rank = dictionary.entries + dictionary.size
    n_ranks = induce.rank(dictionary, scratch.ends, count, level.end_of_rank, scratch.room)
    scratch.stack = level.end_of_rank + n_ranks
    for i in range(n):
        scratch.ranks[i] = scratch.ends[valleys[i]]
    scratch.ranks[n] = scratch.ranks[0]
    return Word(n, n_ranks, marked)


cdef inline bint sort_directly(Word word, Scratch* scratch) noexcept nogil:
    """Put the last column of `scratch.ranks` in `scratch.runs`, if few enough ranks repeat."""
    cdef uint32_t* runs = scratch.runs
    cdef size_t i, before
    if 2 * word.alphabet < word.size:
        return False
    direct.sort_by_symbol(scratch.ranks, word.size, word.alphabet, runs, scratch.room.buckets)
    if not direct.break_ties(scratch.ranks, word.size, runs):
        return False
    for i in range(word.size):
        before = (runs[i] if runs[i] else word.size) - 1
        runs[i] = column.run(stretches.entry(scratch.ranks[before], 0) | (before == word.marked), 1)
    return True


cdef inline void name_by_ends(column.Column last, const Level* level) noexcept nogil:
    cdef uint32_t run, end
    cdef size_t i
    for i in range(last.size):
        run = last.runs[i]
        end = level.end_of_rank[column.value(run)]
        if column.is_marked(run):
            end = <uint32_t>level.dictionary.size - 1
        last.runs[i] = column.run(end, column.length(run))


cdef inline column.Column sort_lyndon(
    const uint8_t* text, size_t n, size_t marked, Scratch* scratch
) noexcept nogil:
    cdef Level levels[MAX_DEPTH]
    cdef Word word
    cdef column.Column last
    cdef size_t depth = 1
    if n == 1:
        scratch.runs[0] = column.run(stretches.entry(text[0], 0) | stretches.MARK, 1)
        return column.Column(scratch.runs, 1)
    word = shorten(text, Word(n, 256, marked), &levels[0], scratch)
    while not sort_directly(word, scratch):
        word = shorten(<const uint32_t*>scratch.ranks, word, &levels[depth], scratch)
        depth += 1
    last = column.Column(scratch.runs, word.size)
    while depth:
        depth -= 1
        name_by_ends(last, &levels[depth])
        induce.expand(&levels[depth].dictionary, &last, &scratch.room)
    return last


cdef inline Sorted transform(const uint8_t* block, size_t n, void* memory) noexcept nogil:
    """Sort n > 0 bytes. The result lies in `memory`, and its origin is the first of equal rows."""
    cdef Scratch scratch
    cdef column.Column last
    cdef size_t period = 0, start, row = 0, i = 0
    carve(&scratch, <uint32_t*>memory, n)
    memcpy(scratch.doubled, block, n)
    memcpy(scratch.doubled + n, block, n)
    start = rotation.find_least(scratch.doubled, n, &period)
    last = sort_lyndon(scratch.doubled + start, period, period - 1 - start, &scratch)
    while not column.is_marked(last.runs[i]):
        row += column.length(last.runs[i])
        i += 1
    return Sorted(last, n // period, row * (n // period))

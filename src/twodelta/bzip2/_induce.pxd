"""The two sweeps of induced sorting, over a dictionary of stretches.

Given the valleys in order, a sweep up the rows puts each falling position in place from the one
after it, and a sweep down does so for the rising ones. From unsorted valleys, the same sweeps sort
the stretches.

Rows wait in a queue of two parts: those after a fall, which the sweep up reads, and those after
a rise, for the sweep down. Each sweep has work for every row it reads, so it has no branch.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

cimport twodelta.bzip2._column as column
cimport twodelta.bzip2._stretches as stretches


cdef extern from "twodelta/bzip2/prefetch.h" nogil:
    void prefetch "td_prefetch_word"(const uint32_t* base, size_t index)


cdef enum:
    AHEAD = 24  # the sweeps look this far past their row, where the queue may not be written yet


cdef enum:  # a bucket has a word for each kind of entry, and then these
    FALLING_ROW = 5  # `expand`: where the symbol's next falling row goes,
    RISING_ROW = 6  # and its next rising row
    LAST_GROUP = 5  # `rank`: the group that last wrote to each of the queue's two parts,
    SEED_FLAG = 7  # and the flag for the symbol's next seed
    BUCKET = 8


cdef enum:  # `rank` queues an entry's place, with flags where it differs from its neighbours
    PLACE = 0xFFFFFF
    UNLIKE_BELOW = 30
    UNLIKE_ABOVE = 31


cdef struct Room:
    uint32_t* buckets
    uint32_t* queue
    uint32_t* rows
    uint32_t* by_place  # indexed by half a place, as stretches are longer than that


cdef struct Extent:
    size_t split  # of the queue
    size_t end
    size_t n_rows


cdef inline uint32_t* cursor_of(uint32_t* buckets, uint32_t entry) noexcept nogil:
    return buckets + (entry >> stretches.KIND_SHIFT)


cdef inline uint32_t* bucket_of(uint32_t* buckets, uint32_t entry) noexcept nogil:
    return buckets + BUCKET * <size_t>(entry >> stretches.SYMBOL_SHIFT)


cdef inline Extent lay_out(
    uint32_t* buckets, size_t alphabet, size_t split, bint ranking
) noexcept nogil:
    """Turn counts into cursors: falling rows fill upwards, and rising rows downwards.

    Valleys induce nothing more, so they gather at the start of the queue, which is free by then.
    """
    cdef uint32_t low = 0, high = <uint32_t>split, valleys = 0, row = 0
    cdef uint32_t fall, valley, peak, rise, seeds
    cdef uint32_t* bucket
    cdef size_t c
    for c in range(alphabet):
        bucket = buckets + BUCKET * c
        fall, valley = bucket[<int>stretches.FALL], bucket[<int>stretches.VALLEY]
        peak, rise = bucket[<int>stretches.PEAK], bucket[<int>stretches.RISE]
        seeds = bucket[<int>stretches.END]
        bucket[<int>stretches.FALL], bucket[<int>stretches.END] = low, low + fall
        bucket[<int>stretches.PEAK] = high
        low += fall + seeds
        high += peak + rise
        valleys += valley
        bucket[<int>stretches.VALLEY], bucket[<int>stretches.RISE] = valleys, high
        if ranking:
            bucket[<int>SEED_FLAG] = 1U << UNLIKE_BELOW
        else:
            bucket[<int>FALLING_ROW] = row
            row += fall + valley + peak + rise
            bucket[<int>RISING_ROW] = row
    return Extent(split, high, row)


cdef inline bint follows_fall(uint32_t entry) noexcept nogil:
    """Whether an entry waits in the first part of the queue."""
    return not entry & (stretches.RISE << stretches.KIND_SHIFT)


cdef inline uint32_t flag_if_new(
    uint32_t* buckets, uint32_t entry, uint32_t group, int flag
) noexcept nogil:
    """Two neighbours in the queue are alike just if the rows that induced them were."""
    cdef uint32_t* last = bucket_of(buckets, entry) + LAST_GROUP
    cdef uint32_t unlike
    last += (entry >> stretches.KIND_SHIFT >> 1) & 1
    unlike = last[0] != group
    last[0] = group
    return unlike << flag


cdef inline void sort_stretches(
    const stretches.Dictionary* dictionary, const uint32_t* ends, size_t count, Room room
) noexcept nogil:
    """Leave the stretches' first places at the start of the queue, in order."""
    cdef const uint32_t* entries = dictionary.entries
    cdef uint32_t* cursor
    cdef uint32_t* bucket
    cdef uint32_t waiting, place, entry, slot, group = 0
    cdef size_t i, split = 0
    cdef Extent extent
    memset(room.buckets, 0, dictionary.alphabet * BUCKET * sizeof(uint32_t))
    for i in range(1, <size_t>ends[count] + 1):
        split += follows_fall(entries[i])
        cursor_of(room.buckets, entries[i])[0] += 1
    extent = lay_out(room.buckets, dictionary.alphabet, split, True)

    for i in range(1, count + 1):
        bucket = bucket_of(room.buckets, entries[ends[i]])
        room.queue[bucket[<int>stretches.END]] = ends[i] | bucket[<int>SEED_FLAG]
        bucket[<int>stretches.END] += 1
        bucket[<int>SEED_FLAG] = 0

    for i in range(extent.split):
        prefetch(entries, room.queue[i + AHEAD] & PLACE)
        waiting = room.queue[i]
        group += waiting >> UNLIKE_BELOW
        place = (waiting & PLACE) - 1
        entry = entries[place]
        cursor = cursor_of(room.buckets, entry)
        slot = cursor[0]
        cursor[0] = slot + 1
        room.queue[slot] = place | flag_if_new(room.buckets, entry, group, UNLIKE_BELOW)

    # A symbol's last peak differs from what lies above it. Without peaks, this finds the top row
    # of an earlier symbol, of which the same holds.
    for i in range(dictionary.alphabet):
        room.queue[room.buckets[BUCKET * i + stretches.PEAK] - 1] |= 1U << UNLIKE_ABOVE

    for i in range(extent.end, extent.split, -1):
        prefetch(entries, (room.queue - AHEAD)[i] & PLACE)
        waiting = room.queue[i - 1]
        group += waiting >> UNLIKE_ABOVE
        place = (waiting & PLACE) - 1
        entry = entries[place]
        cursor = cursor_of(room.buckets, entry)
        slot = cursor[0] - 1
        cursor[0] = slot
        room.queue[slot] = place | flag_if_new(room.buckets, entry, group, UNLIKE_ABOVE)
        group += (waiting >> UNLIKE_BELOW) & 1


cdef inline size_t rank(
    const stretches.Dictionary* dictionary,
    uint32_t* ends,
    size_t count,
    uint32_t* end_of_rank,
    Room room,
) noexcept nogil:
    """Replace ends[k] by the rank of stretch k, and return the number of ranks."""
    cdef uint32_t n_ranks = 0, waiting
    cdef size_t i
    sort_stretches(dictionary, ends, count, room)
    for i in range(count):
        waiting = room.queue[i]
        room.by_place[(waiting & PLACE) >> 1] = n_ranks
        n_ranks += waiting >> UNLIKE_ABOVE
    for i in range(count):
        ends[i] = room.by_place[(ends[i] + 1) >> 1]
        end_of_rank[ends[i]] = ends[i + 1]
    return n_ranks


cdef inline Extent seed(
    const stretches.Dictionary* dictionary, column.Column seeds, Room room
) noexcept nogil:
    """Queue runs of END places, and leave in their stead the entries before those places."""
    cdef const uint32_t* entries = dictionary.entries
    cdef uint32_t* cursor
    cdef uint32_t uses = 0, ending, run
    cdef size_t i, split = 0
    cdef Extent extent
    memset(room.by_place, 0, (dictionary.size // 2 + 1) * sizeof(uint32_t))
    memset(room.buckets, 0, dictionary.alphabet * BUCKET * sizeof(uint32_t))
    for i in range(seeds.size):
        room.by_place[column.head(seeds.runs[i]) >> 1] += 1
    for i in range(dictionary.size - 1, 0, -1):
        ending = 0U - (stretches.is_end(entries[i]) != 0)
        uses = (room.by_place[i >> 1] & ending) | (uses & ~ending)
        split += uses * follows_fall(entries[i])
        cursor_of(room.buckets, entries[i])[0] += uses
    extent = lay_out(room.buckets, dictionary.alphabet, split, False)
    for i in range(seeds.size):
        run = seeds.runs[i]
        cursor = cursor_of(room.buckets, entries[column.head(run)])
        room.queue[cursor[0]] = run
        cursor[0] += 1
        seeds.runs[i] = column.run(entries[column.head(run) - 1], column.length(run))
    return extent


cdef inline void place_runs(const uint32_t* entries, Extent extent, Room room) noexcept nogil:
    """Write each run of rows as the entry before it, which for valleys is only some END."""
    cdef uint32_t* cursor
    cdef uint32_t* bucket
    cdef uint32_t run, entry, before, slot, row
    cdef size_t i, place
    for i in range(extent.split):
        prefetch(entries, column.head(room.queue[i + AHEAD]))
        run = room.queue[i] - column.run(1, 0)
        place = column.head(run)
        entry, before = entries[place], entries[place - 1]
        cursor, bucket = cursor_of(room.buckets, entry), bucket_of(room.buckets, entry)
        slot, row = cursor[0], bucket[<int>FALLING_ROW]
        cursor[0], bucket[<int>FALLING_ROW] = slot + 1, row + 1
        room.queue[slot] = run
        room.rows[row] = column.run(before, column.length(run))
    for i in range(extent.end, extent.split, -1):
        prefetch(entries, column.head((room.queue - AHEAD)[i]))
        run = room.queue[i - 1] - column.run(1, 0)
        place = column.head(run)
        entry, before = entries[place], entries[place - 1]
        cursor, bucket = cursor_of(room.buckets, entry), bucket_of(room.buckets, entry)
        slot, row = cursor[0] - 1, bucket[<int>RISING_ROW] - 1
        cursor[0], bucket[<int>RISING_ROW] = slot, row
        room.queue[slot] = run
        room.rows[row] = column.run(before, column.length(run))


cdef struct Joiner:
    uint32_t* next
    uint32_t open  # a copy of the run before `next`


cdef inline void join(Joiner* out, uint32_t run, uint32_t length) noexcept nogil:
    """Add `length` of a run's symbol, to the open run if that has the symbol and the room."""
    cdef uint32_t fresh = run & ~column.run(7 << stretches.KIND_SHIFT, column.MAX_LENGTH)
    cdef uint32_t held = out.open ^ fresh
    cdef uint32_t same = held <= column.MAX_LENGTH - length
    out.open = fresh + length + (held & (0U - same))
    out.next += 1 - same
    (out.next - 1)[0] = out.open


cdef inline size_t merge(
    const uint32_t* rows, size_t n_rows, const uint32_t* seeds, uint32_t* runs
) noexcept nogil:
    """Join the rows into runs. Valleys come in the order of the seeds, and take their symbols."""
    cdef Joiner out = Joiner(runs, column.MAX_LENGTH)
    cdef uint32_t length, taken, left = 0, source = 0
    cdef size_t i
    for i in range(n_rows):
        length = column.length(rows[i])
        if not stretches.is_end(column.head(rows[i])):
            join(&out, rows[i], length)
            continue
        while length:
            if not left:
                source, left = seeds[0], column.length(seeds[0])
                seeds += 1
            taken = min(left, length)
            join(&out, source, taken)
            left -= taken
            length -= taken
    return out.next - runs


cdef inline void expand(
    const stretches.Dictionary* dictionary, column.Column* last, Room* room
) noexcept nogil:
    """Turn a last column of stretches, named by their END places, into the one of their symbols.

    A run of valleys that follow the same stretch moves through the sweeps as one row.
    """
    cdef Extent extent = seed(dictionary, last[0], room[0])
    place_runs(dictionary.entries, extent, room[0])
    last.size = merge(room.rows, extent.n_rows, last.runs, room.queue)
    last.runs, room.queue = room.queue, last.runs

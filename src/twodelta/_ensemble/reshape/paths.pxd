"""Clusters of nodes, each kept as a path, which grow by joining end to end."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t

cimport twodelta._ensemble.reshape.sketches as sketches

cdef enum:
    NONE = -1


cdef struct Ends:
    int32_t nodes[2]


cdef struct Paths:
    sketches.Sketches metric
    int32_t* links  # the XOR of the nodes on either side, so a path has no direction
    Ends* ends
    Py_ssize_t count


cdef inline void extend(Paths* paths, Ends* ours, const Ends* theirs) noexcept nogil:
    """Join two paths at their nearest ends, and leave the outer ends in `ours`."""
    cdef int32_t distance, least = INT32_MAX
    cdef int way, best = 0
    for way in range(4):
        distance = sketches.distance(&paths.metric, ours.nodes[way >> 1], theirs.nodes[way & 1])
        if distance < least:
            least, best = distance, way
    paths.links[ours.nodes[best >> 1]] ^= NONE ^ theirs.nodes[best & 1]
    paths.links[theirs.nodes[best & 1]] ^= NONE ^ ours.nodes[best >> 1]
    ours.nodes[best >> 1] = theirs.nodes[1 - (best & 1)]


cdef inline Py_ssize_t pair_up(
    Paths* paths, const int64_t* pairs, Py_ssize_t n_pairs, int64_t* parents, Ends* joined
) noexcept nogil:
    """Join paths by the first pairs that are free. `parents` gets each one's place in `joined`.

    A path left over then joins its first neighbour, or a star would take a level per leaf.
    """
    cdef int64_t a, b
    cdef Py_ssize_t i, count = 0
    for i in range(paths.count):
        parents[i] = NONE
    for i in range(n_pairs):
        a, b = pairs[2 * i], pairs[2 * i + 1]
        if parents[a] == NONE and parents[b] == NONE:
            parents[a] = parents[b] = count
            joined[count] = paths.ends[a]
            extend(paths, &joined[count], &paths.ends[b])
            count += 1
    for i in range(n_pairs):
        a, b = pairs[2 * i], pairs[2 * i + 1]
        if parents[a] == NONE:
            a, b = b, a
        if parents[b] == NONE:
            parents[b] = parents[a]
            extend(paths, &joined[parents[a]], &paths.ends[b])
    for i in range(paths.count):
        if parents[i] == NONE:
            parents[i], joined[count] = count, paths.ends[i]
            count += 1
    return count


cdef inline void walk(const Paths* paths, int32_t* order) noexcept nogil:
    """List the nodes, one path after another."""
    cdef int32_t before, node
    cdef Py_ssize_t path, done = 0
    for path in range(paths.count):
        before, node = NONE, paths.ends[path].nodes[0]
        while node != NONE:
            order[done] = node
            done += 1
            before, node = node, paths.links[node] ^ before

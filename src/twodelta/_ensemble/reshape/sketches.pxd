"""Random partitions of a graph, which tell how likely a district's border is to part two nodes."""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset


cdef struct Sketches:
    uint8_t* colours  # for each node, a hash of its piece in each partition
    Py_ssize_t n_partitions  # at most 255


cdef struct Edge:
    int32_t u, v


cdef inline int32_t distance(const Sketches* sketches, int32_t u, int32_t v) noexcept nogil:
    """How many of the partitions part the two nodes."""
    cdef const uint8_t* ours = sketches.colours + u * sketches.n_partitions
    cdef const uint8_t* theirs = sketches.colours + v * sketches.n_partitions
    cdef uint8_t count = 0  # a byte, so that the loop compares a whole vector at a time
    cdef Py_ssize_t i
    for i in range(sketches.n_partitions):
        count += ours[i] != theirs[i]
    return count


cdef inline uint32_t draw(uint64_t* state) noexcept nogil:
    # Our own generator, so that no release of NumPy can change an order.
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return <uint32_t>(state[0] >> 32)


cdef inline int32_t root_of(int32_t* parents, int32_t node) noexcept nogil:
    """A root holds its piece's size, negated."""
    cdef int32_t root = node
    while parents[root] >= 0:
        root = parents[root]
    if root != node:
        parents[node] = root
    return root


cdef inline void shuffle(Edge* edges, Py_ssize_t n_edges, uint64_t* state) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(1, n_edges):
        j = (<uint64_t>draw(state) * (i + 1)) >> 32
        edges[i], edges[j] = edges[j], edges[i]


cdef inline void grow(
    const Edge* edges, Py_ssize_t n_edges, int32_t* parents, Py_ssize_t n_nodes, int32_t size
) noexcept nogil:
    """Kruskal's spanning tree, as ReCom draws it, less the edges between two pieces of `size`."""
    cdef Py_ssize_t i
    cdef int32_t large, small
    memset(parents, -1, n_nodes * sizeof(int32_t))
    for i in range(n_edges):
        large, small = root_of(parents, edges[i].u), root_of(parents, edges[i].v)
        if parents[large] > parents[small]:
            large, small = small, large
        if large != small and -parents[small] < size:
            parents[large] += parents[small]
            parents[small] = large


cdef inline void colour(
    Sketches* sketches, Py_ssize_t partition, int32_t* parents, Py_ssize_t n_nodes, uint32_t salt
) noexcept nogil:
    cdef int32_t node
    for node in range(n_nodes):
        sketches.colours[node * sketches.n_partitions + partition] = <uint8_t>(
            <uint32_t>root_of(parents, node) * (salt | 1) >> 24
        )

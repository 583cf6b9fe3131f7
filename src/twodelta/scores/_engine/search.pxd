"""The connected parts of a few nodes, by a breadth-first search."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from twodelta.scores._engine.measures cimport Measure, Neighbours, neighbours_of


cdef struct Search:
    # Room to find the connected parts of some nodes.
    Neighbours near
    uint32_t* nodes
    uint32_t* queue
    uint8_t* waits


cdef inline Search search_of(Measure owner, adjacent) except *:
    import numpy as np

    n_nodes = len(adjacent[0]) - 1
    return Search(
        neighbours_of(owner, adjacent),
        <uint32_t*>owner.hold(np.empty(n_nodes, np.uint32)),
        <uint32_t*>owner.hold(np.empty(n_nodes + 1, np.uint32)),
        <uint8_t*>owner.hold(np.zeros(n_nodes, np.uint8)),
    )


cdef inline int64_t count_parts(Search search, size_t n) noexcept nogil:
    """The connected parts of the first `n` of `search.nodes`."""
    cdef Neighbours near = search.near
    cdef uint8_t* waits = search.waits
    cdef uint32_t* queue = search.queue
    cdef size_t i, node, head = 0, tail = 0
    cdef int64_t at, parts = 0
    for i in range(n):
        waits[search.nodes[i]] = 1
    for i in range(n):
        if waits[search.nodes[i]]:
            parts += 1
            queue[tail], waits[search.nodes[i]] = search.nodes[i], 0
            tail += 1
        while head < tail < n:
            node = queue[head]
            head += 1
            for at in range(near.starts[node], near.starts[node + 1]):
                queue[tail] = near.nodes[at]
                tail += waits[near.nodes[at]]
                waits[near.nodes[at]] = 0
    return parts

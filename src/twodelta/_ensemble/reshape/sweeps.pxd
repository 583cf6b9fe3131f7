"""Breadth-first sweeps, for the Cuthill-McKee order."""

from libc.stdint cimport int32_t, int64_t

cdef enum:
    UNSEEN = -1
    MAX_SWEEPS = 4  # of a component, in search of its rim


cdef inline Py_ssize_t sweep(
    const int64_t* starts, const int32_t* neighbours, int32_t root, int32_t* depths, int32_t* queue
) noexcept nogil:
    """Queue the root's component level by level, and return its size."""
    cdef Py_ssize_t head = 0, size = 1
    cdef int64_t at
    queue[0], depths[root] = root, 0
    while head < size:
        for at in range(starts[queue[head]], starts[queue[head] + 1]):
            if depths[neighbours[at]] == UNSEEN:
                depths[neighbours[at]] = depths[queue[head]] + 1
                queue[size] = neighbours[at]
                size += 1
        head += 1
    return size


cdef inline Py_ssize_t sweep_from_rim(
    const int64_t* starts, const int32_t* neighbours, int32_t root, int32_t* depths, int32_t* queue
) noexcept nogil:
    """Start again from the lowest node of the last level while that gives more levels."""
    cdef Py_ssize_t i, size = sweep(starts, neighbours, root, depths, queue)
    cdef int32_t depth
    for _ in range(MAX_SWEEPS - 1):
        root = queue[size - 1]
        depth = depths[root]
        for i in range(size):
            if depths[queue[i]] == depth:
                root = min(root, queue[i])
            depths[queue[i]] = UNSEEN
        sweep(starts, neighbours, root, depths, queue)
        if depths[queue[size - 1]] == depth:
            break
    return size

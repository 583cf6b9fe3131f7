"""Local changes that shorten a path through all the nodes: 2-opt and Or-opt."""

from libc.stdint cimport int32_t, int64_t, uint8_t

cimport twodelta._ensemble.reshape.sketches as sketches

cdef enum:
    REACH = 1000  # places that a change may span, which bounds its cost
    MAX_CARRIED = 16  # nodes moved as one stretch


cdef struct Path:
    sketches.Sketches metric
    Py_ssize_t n_nodes
    int32_t* order
    int32_t* places
    uint8_t* unsettled  # whether a node has a new neighbour on the path since its last try


cdef inline int32_t gap(Path* path, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """The distance between two places; none to a place past either end."""
    if min(i, j) < 0 or max(i, j) >= path.n_nodes:
        return 0
    return sketches.distance(&path.metric, path.order[i], path.order[j])


cdef inline void reverse(Path* path, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    i, j = min(i, j), max(i, j)
    path.unsettled[path.order[i]] = path.unsettled[path.order[j]] = True
    path.unsettled[path.order[max(i - 1, 0)]] = True
    path.unsettled[path.order[min(j + 1, path.n_nodes - 1)]] = True
    while i < j:
        path.order[i], path.order[j] = path.order[j], path.order[i]
        path.places[path.order[i]], path.places[path.order[j]] = <int32_t>i, <int32_t>j
        i += 1
        j -= 1


cdef inline bint carry(
    Path* path, Py_ssize_t i, int side, Py_ssize_t j, int way, int gain
) noexcept nogil:
    """Move a stretch that runs from j along `way` in between i and i + side, if that pays."""
    cdef int n, toward = 1 if j > i else -1
    cdef Py_ssize_t end, outer, inner = i + side if side == toward else i
    gain += gap(path, j, j - way)
    for n in range(MAX_CARRIED):
        end = j + n * way
        if not 0 <= end < path.n_nodes or end == inner:
            break
        if gain + gap(path, end, end + way) > (
            gap(path, end, i + side) + gap(path, j - way, end + way)
        ):
            outer = end if way == toward else j
            reverse(path, inner, outer)
            reverse(path, inner + toward * (n + 1), outer)
            if way == side:
                reverse(path, inner, inner + toward * n)
            return True
    return False


cdef inline void bring_together(Path* path, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """Make the nodes at two places adjacent, if some way of doing so shortens the path."""
    cdef int side, gain, joined = gap(path, i, j)
    for side in range(-1, 2, 2):
        gain = gap(path, i, i + side) - joined
        if gain <= 0:
            continue
        if gain + gap(path, j, j + side) > gap(path, i + side, j + side):
            if (side > 0) == (j > i):
                reverse(path, i + side, j)
            else:
                reverse(path, i, j + side)
            return
        if carry(path, i, side, j, -1, gain) or carry(path, i, side, j, 1, gain):
            return


cdef inline void settle(
    Path* path, Py_ssize_t node, const int32_t* neighbours, int64_t n
) noexcept nogil:
    cdef int64_t at
    cdef Py_ssize_t i, j
    path.unsettled[node] = False
    for at in range(n):
        i, j = path.places[node], path.places[neighbours[at]]
        if 1 < max(i, j) - min(i, j) <= REACH:
            bring_together(path, i, j)

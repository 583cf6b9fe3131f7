"""Points in the plane, and a district's nodes as the kernels of shape see them."""

from libc.stdint cimport int32_t, int64_t, uint32_t

cdef enum:
    N_DIRECTIONS = 8  # east, north-east, north and so on

cdef struct Point:
    double x, y

cdef struct Disc:
    # Around a node, with room for rounding.
    double x, y, radius

cdef struct Hulls:
    # Those of the nodes. Node u has the points at starts[u]:starts[u + 1].
    const int64_t* starts
    const Point* points
    const Disc* discs
    const int32_t* ranks  # by node and direction: how many nodes reach less far that way
    const Point* extremes  # by rank and direction: the point with which that node reaches so far

cdef struct District:
    size_t n_nodes
    uint32_t* nodes
    Disc* discs  # of those nodes
    uint32_t* chosen  # room for some of them
    Point extremes[N_DIRECTIONS]


cdef inline double outward(Point a, Point b, Point point) noexcept nogil:
    """How far to the right of the line from a to b, times their distance. It is just 0 at both."""
    return (b.y - a.y) * (point.x - a.x) - (b.x - a.x) * (point.y - a.y)


cdef inline double distance_squared(Point a, Point b) noexcept nogil:
    return (b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y)


cdef inline Point centre_of(Disc disc) noexcept nogil:
    return Point(disc.x, disc.y)

"""Points in the plane, and a district's nodes as the kernels of shape see them."""

from libc.stdint cimport int32_t, int64_t, uint32_t

cimport twodelta._kernels.scan as scan


cdef extern from "twodelta/scores/_engine/discs.h" nogil:
    enum:
        N_DIRECTIONS "TD_DIRECTIONS"  # east, north-east, north and so on
        DISC_SLACK "TD_DISC_SLACK"

    ctypedef struct ScaledDisc "td_disc":
        float x, y, radius

    ctypedef struct ScaledDiscs "td_discs":
        size_t n
        uint32_t* nodes
        float* x
        float* y
        float* radius

    ctypedef struct DiscLoops "td_disc_loops":
        void (*gather)(ScaledDiscs*, const ScaledDisc*, const int32_t*, int32_t*) noexcept nogil
        size_t (*past_circle)(const ScaledDiscs*, float, float, float, uint32_t*) noexcept nogil
        size_t (*past_line)(const ScaledDiscs*, float, float, float, uint32_t*) noexcept nogil

    DiscLoops disc_loops_for "td_disc_loops_for"(const scan.Scans*) noexcept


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
    const ScaledDisc* scaled_discs
    Point middle  # of the map, from which the scaled discs are measured
    double scale
    DiscLoops loops

cdef struct District:
    ScaledDiscs discs  # of its nodes
    uint32_t* chosen  # room for some of them
    Point extremes[N_DIRECTIONS]


cdef inline double outward(Point a, Point b, Point point) noexcept nogil:
    """How far to the right of the line from a to b, times their distance. It is just 0 at both."""
    return (b.y - a.y) * (point.x - a.x) - (b.x - a.x) * (point.y - a.y)


cdef inline double distance_squared(Point a, Point b) noexcept nogil:
    return (b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y)


cdef inline Point centre_of(Disc disc) noexcept nogil:
    return Point(disc.x, disc.y)


cdef inline Point scaled(const Hulls* hulls, Point point) noexcept nogil:
    return Point((point.x - hulls.middle.x) * hulls.scale, (point.y - hulls.middle.y) * hulls.scale)

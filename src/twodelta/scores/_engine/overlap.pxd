"""How a node's shape lies to a district's hull: whether they meet, and in what area."""

from libc.stdint cimport int64_t, uint32_t

from twodelta.scores._engine.hull cimport Hull
from twodelta.scores._engine.plane cimport Disc, Point, centre_of, distance_squared, outward


cdef struct Rings:
    # Of one shape. Ring i has the points at starts[i]:starts[i + 1], and ends where it begins.
    # Outer rings run anticlockwise, and holes clockwise.
    const Point* points
    const int64_t* starts
    size_t n


cdef inline bint encloses(const Point* ring, size_t n_edges, Point point) noexcept nogil:
    cdef bint is_inside = False, starts_above
    cdef size_t i
    for i in range(n_edges):
        starts_above = ring[i].y > point.y
        if starts_above != (ring[i + 1].y > point.y):
            is_inside ^= (outward(ring[i], ring[i + 1], point) > 0) == starts_above
    return is_inside


cdef inline size_t edges_near(const Hull* hull, Disc disc, uint32_t* near) noexcept nogil:
    """Lists those of the hull that may pass through the disc."""
    cdef size_t i, n = 0
    cdef double distance
    cdef Point a, b
    for i in range(hull.n_corners):
        a, b = hull.corners[i], hull.corners[i + 1]
        distance = outward(a, b, centre_of(disc))
        near[n] = <uint32_t>i
        n += (
            (distance * distance <= disc.radius * disc.radius * distance_squared(a, b))
            & (min(a.x, b.x) <= disc.x + disc.radius)
            & (max(a.x, b.x) >= disc.x - disc.radius)
            & (min(a.y, b.y) <= disc.y + disc.radius)
            & (max(a.y, b.y) >= disc.y - disc.radius)
        )
    return n


cdef inline bint reaches_line(Point a, Point b, Point p, Point q) noexcept nogil:
    """Whether the segment from p to q touches or crosses the line through a and b."""
    cdef double one = outward(a, b, p), other = outward(a, b, q)
    return min(one, other) <= 0 <= max(one, other)


cdef inline bint segments_meet(Point a, Point b, Point p, Point q) noexcept nogil:
    return (
        reaches_line(a, b, p, q)
        and reaches_line(p, q, a, b)
        and max(min(a.x, b.x), min(p.x, q.x)) <= min(max(a.x, b.x), max(p.x, q.x))
        and max(min(a.y, b.y), min(p.y, q.y)) <= min(max(a.y, b.y), max(p.y, q.y))
    )


cdef inline bint meets(
    const Hull* hull, const uint32_t* near, size_t n_near, Rings rings
) noexcept nogil:
    """A touch is enough. `near` are the only edges of the hull that the shape can reach."""
    cdef size_t ring, i, at, n_edges
    cdef const Point* points
    cdef bint is_around_hull = False
    cdef Point a, b
    for ring in range(rings.n):
        points = rings.points + rings.starts[ring]
        n_edges = rings.starts[ring + 1] - rings.starts[ring] - 1
        if encloses(hull.corners, hull.n_corners, points[0]):
            return True
        for i in range(n_near):
            a, b = hull.corners[near[i]], hull.corners[near[i] + 1]
            for at in range(n_edges):
                if segments_meet(a, b, points[at], points[at + 1]):
                    return True
        is_around_hull ^= encloses(points, n_edges, hull.corners[0])
    return is_around_hull


cdef inline double mean_above_zero(double one, double other) noexcept nogil:
    """Of max(0, v), as v goes evenly from one to the other."""
    cdef double low = min(one, other), high = max(one, other)
    if low >= 0:
        return (low + high) / 2
    return high * high / (2 * (high - low)) if high > 0 else 0


cdef inline double area_beyond(Point a, Point b, Rings rings) noexcept nogil:
    """The shape's area that is straight above or below the edge, on its right. By trapezoids."""
    cdef double west = min(a.x, b.x), east = max(a.x, b.x), total = 0
    cdef double start, stop, at_start, at_stop, slope
    cdef size_t ring
    cdef int64_t at
    cdef Point p, q
    for ring in range(rings.n):
        for at in range(rings.starts[ring], rings.starts[ring + 1] - 1):
            p, q = rings.points[at], rings.points[at + 1]
            start, stop = min(max(p.x, west), east), min(max(q.x, west), east)
            if start == stop:
                continue
            at_start, at_stop = outward(a, b, p), outward(a, b, q)
            if start != p.x or stop != q.x:
                slope = (at_stop - at_start) / (q.x - p.x)
                at_start += slope * (start - p.x)
                at_stop += slope * (stop - q.x)
            total += mean_above_zero(at_start, at_stop) * (stop - start)
    return total / (b.x - a.x)


cdef inline double area_within(
    const Hull* hull, double west, double east, Rings rings, Disc disc, double area
) noexcept nogil:
    """Of a shape with this disc and area. The hull reaches from `west` to `east`."""
    cdef double inward, south = disc.y - disc.radius
    cdef size_t i
    cdef Point a, b
    if disc.x - disc.radius < west or disc.x + disc.radius > east:
        area = area_beyond(Point(east, south), Point(west, south), rings)
    for i in range(hull.n_corners):
        a, b = hull.corners[i], hull.corners[i + 1]
        if max(min(a.x, b.x), disc.x - disc.radius) >= min(max(a.x, b.x), disc.x + disc.radius):
            continue
        inward = max(0.0, -outward(a, b, centre_of(disc)))
        if inward * inward < disc.radius * disc.radius * distance_squared(a, b):
            area -= area_beyond(a, b, rings)
    return area

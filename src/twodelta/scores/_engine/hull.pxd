"""A district's convex hull, by Quickhull from the octagon of its extreme points.

A point is only ever compared with the edge that is straight above or below it. So where vertices
all but coincide, rounding can dent the hull by as little, but never fold it over.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint32_t

from twodelta.scores._engine.plane cimport (
    N_DIRECTIONS,
    District,
    Hulls,
    Point,
    distance_squared,
    outward,
    scaled,
)


cdef struct Hull:
    # Anticlockwise, with the first corner again after the last. Each array has `room` and one more.
    Point* corners
    size_t n_corners, room
    Point* outside
    Point* spare


cdef inline void add_corner(Hull* hull, Point corner) noexcept nogil:
    hull.corners[hull.n_corners] = corner
    hull.n_corners += hull.n_corners < hull.room


cdef inline void add_corners_between(
    Hull* hull, Point a, Point b, Point* points, size_t n
) noexcept nogil:
    """Of these points, which lie outside the edge from a to b."""
    cdef size_t i, best = 0, n_before = 0, n_after = 0
    cdef double distance, most = 0, way = b.x - a.x
    cdef Point corner, point
    cdef Point* spare = hull.spare
    cdef bint is_before
    for i in range(n):
        distance = outward(a, b, points[i])
        best = i if distance > most else best
        most = max(most, distance)
    corner = points[best]
    for i in range(n):
        point = points[i]
        points[n_before] = spare[n_after] = point
        is_before = (point.x - corner.x) * way < 0
        n_before += is_before & (outward(a, corner, point) > 0)
        n_after += (not is_before) & (outward(corner, b, point) > 0)
    for i in range(n_after):
        points[n_before + i] = spare[i]
    if n_before:
        add_corners_between(hull, a, corner, points, n_before)
    add_corner(hull, corner)
    if n_after:
        add_corners_between(hull, corner, b, points + n_before, n_after)


cdef inline size_t gather_outside(
    const Hulls* hulls, District* district, Point a, Point b, Point* outside
) noexcept nogil:
    """The points beyond the edge from a to b. Most nodes are culled by their discs."""
    cdef double length = sqrt(distance_squared(a, b)), west = min(a.x, b.x), east = max(a.x, b.x)
    cdef Point way = Point((b.y - a.y) / length, (a.x - b.x) / length), start = scaled(hulls, a)
    cdef double offset = start.x * way.x + start.y * way.y
    cdef uint32_t* chosen = district.chosen
    cdef size_t i, n = 0, n_chosen = hulls.loops.past_line(
        &district.discs, <float>way.x, <float>way.y, <float>offset, chosen
    )
    cdef int64_t at
    cdef Point point
    for i in range(n_chosen):
        for at in range(hulls.starts[chosen[i]], hulls.starts[chosen[i] + 1]):
            outside[n] = point = hulls.points[at]
            n += (outward(a, b, point) > 0) & (point.x >= west) & (point.x <= east)
    return n


cdef inline Point octagon_corner(const District* district, size_t direction) noexcept nogil:
    """Only the four of the axes were found without rounding. They keep the others in order."""
    cdef Point before, after, corner = district.extremes[direction % N_DIRECTIONS]
    if direction % 2 == 0:
        return corner
    before = district.extremes[direction - 1]
    after = district.extremes[(direction + 1) % N_DIRECTIONS]
    return corner if min(before.x, after.x) <= corner.x <= max(before.x, after.x) else before


cdef inline void find_hull(const Hulls* hulls, District* district, Hull* hull) noexcept nogil:
    cdef size_t direction, n
    cdef Point a, b = district.extremes[0]
    hull.n_corners = 0
    for direction in range(<size_t>N_DIRECTIONS):
        a, b = b, octagon_corner(district, direction + 1)
        if a.x == b.x and a.y == b.y:
            continue
        add_corner(hull, a)
        n = gather_outside(hulls, district, a, b, hull.outside)
        if n:
            add_corners_between(hull, a, b, hull.outside, n)
    hull.corners[hull.n_corners] = b


cdef inline double area_of(const Hull* hull) noexcept nogil:
    cdef double twice = 0
    cdef size_t i
    for i in range(1, hull.n_corners):
        twice -= outward(hull.corners[0], hull.corners[i], hull.corners[i + 1])
    return twice / 2

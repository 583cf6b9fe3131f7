"""The smallest circle around a district.

It grows a circle to take in the farthest point until none is outside. Nothing is kept from the plan
before, so no bit of the result depends on it.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

from twodelta.scores._engine.plane cimport (
    N_DIRECTIONS,
    District,
    Hulls,
    Point,
    distance_squared,
    scaled,
)

cdef enum:
    MOST_ROUNDS = 100  # a few are enough; rounding among points on one circle could go on for ever

cdef struct Circle:
    # Points are taken from `origin`, since map coordinates have few digits to spare.
    Point origin, centre
    double radius_squared
    Point rim[3]  # the points that hold it in place, some perhaps twice


cdef inline Point seen_from(Point origin, Point point) noexcept nogil:
    return Point(point.x - origin.x, point.y - origin.y)


cdef inline Point centre_through(Point a, Point b, Point c) noexcept nogil:
    """Infinite or NaN for points on one line."""
    cdef Point u = seen_from(a, b), v = seen_from(a, c)
    cdef double uu = u.x * u.x + u.y * u.y, vv = v.x * v.x + v.y * v.y
    cdef double scale = 0.5 / (u.x * v.y - u.y * v.x)
    return Point(a.x + (v.y * uu - u.y * vv) * scale, a.y + (u.x * vv - v.x * uu) * scale)


cdef inline void consider(
    Circle* best, const Point* old, Point new, Point centre, Point a, Point b
) noexcept nogil:
    cdef double reach = distance_squared(centre, new)
    cdef size_t i
    for i in range(3):
        reach = max(reach, distance_squared(centre, old[i]))
    if reach < best.radius_squared:  # which NaN is not
        best.centre, best.radius_squared = centre, reach
        best.rim[0], best.rim[1], best.rim[2] = new, a, b


cdef inline void take_in(Circle* circle, Point new) noexcept nogil:
    """The smallest circle around its rim and a point outside it, which then lies on the rim."""
    cdef Point old[3]
    cdef Point a, b
    cdef size_t i
    old[0], old[1], old[2] = circle.rim[0], circle.rim[1], circle.rim[2]
    circle.radius_squared = INFINITY
    for i in range(3):
        a = old[i]
        consider(circle, old, new, Point((new.x + a.x) / 2, (new.y + a.y) / 2), a, a)
    for i in range(3):
        a, b = old[i], old[(i + 1) % 3]
        consider(circle, old, new, centre_through(new, a, b), a, b)


cdef inline double find_farthest(
    const Circle* circle, const Point* points, size_t n, double most, Point* farthest
) noexcept nogil:
    """The greater of `most` and their greatest squared distance, which then sets `farthest`."""
    cdef double distance
    cdef size_t i, best = n
    for i in range(n):
        distance = distance_squared(circle.centre, seen_from(circle.origin, points[i]))
        best = i if distance > most else best
        most = max(most, distance)
    if best < n:
        farthest[0] = seen_from(circle.origin, points[best])
    return most


cdef inline size_t choose_nodes_past(
    const Circle* circle, const Hulls* hulls, District* district
) noexcept nogil:
    """Those whose discs reach out of the circle."""
    cdef Point centre = Point(circle.origin.x + circle.centre.x, circle.origin.y + circle.centre.y)
    cdef double radius = sqrt(circle.radius_squared) * hulls.scale
    centre = scaled(hulls, centre)
    return hulls.loops.past_circle(
        &district.discs, <float>centre.x, <float>centre.y, <float>radius, district.chosen
    )


cdef inline bint is_outside(const Circle* circle, double distance) noexcept nogil:
    return distance > circle.radius_squared * (1 + 4e-15)


cdef inline Circle around_extremes(const District* district) noexcept nogil:
    """Nearly the answer, for little work."""
    cdef Circle circle
    cdef Point farthest = Point(0, 0)
    cdef double distance
    circle.origin, circle.centre, circle.radius_squared = district.extremes[0], farthest, 0
    circle.rim[0] = circle.rim[1] = circle.rim[2] = farthest
    for _ in range(N_DIRECTIONS):
        distance = find_farthest(&circle, district.extremes, N_DIRECTIONS, 0, &farthest)
        if not is_outside(&circle, distance):
            break
        take_in(&circle, farthest)
    return circle


cdef inline double least_radius_squared(const Hulls* hulls, District* district) noexcept nogil:
    cdef Circle circle = around_extremes(district)
    cdef Point farthest = Point(0, 0)
    cdef double distance = 0
    cdef const int64_t* span
    cdef size_t i
    for _ in range(MOST_ROUNDS):
        distance = circle.radius_squared
        for i in range(choose_nodes_past(&circle, hulls, district)):
            span = hulls.starts + district.chosen[i]
            distance = find_farthest(
                &circle, hulls.points + span[0], span[1] - span[0], distance, &farthest
            )
        if not is_outside(&circle, distance):
            break
        take_in(&circle, farthest)
    return distance

"""Measures of a district's shape, found anew from its nodes whenever it has changed."""

from libc.math cimport INFINITY, NAN, M_PI, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.circle as circle
cimport twodelta.scores._engine.hull as hull
cimport twodelta.scores._engine.overlap as overlap
cimport twodelta.scores._engine.sets as sets
from twodelta.scores._engine.measures cimport Measure, Plan
from twodelta.scores._engine.plane cimport (
    N_DIRECTIONS,
    Disc,
    District,
    Hulls,
    Point,
    centre_of,
    distance_squared,
)

import numpy as np

cdef enum:
    EAST = 0
    NORTH = 2
    WEST = 4
    SOUTH = 6

cdef double[N_DIRECTIONS] EASTWARD = [1, 1, 0, -1, -1, -1, 0, 1]
cdef double[N_DIRECTIONS] NORTHWARD = [0, 1, 1, 1, 0, -1, -1, -1]


def hull_arrays(const int64_t[::1] starts not None, const double[:, ::1] points not None):
    """The arrays of a `Hulls`, from those of its points. Each node has at least one."""
    cdef size_t node, way, n_nodes = len(starts) - 1
    reaches = np.full((N_DIRECTIONS, n_nodes), -INFINITY)
    farthest = np.zeros((N_DIRECTIONS, n_nodes), np.int64)
    discs = np.empty((n_nodes, 3))
    cdef double[:, ::1] reach = reaches, disc = discs
    cdef int64_t[:, ::1] at_farthest = farthest
    cdef int64_t at
    cdef double along, most
    cdef Point centre
    with nogil:
        for node in range(n_nodes):
            for way in range(<size_t>N_DIRECTIONS):
                for at in range(starts[node], starts[node + 1]):
                    along = points[at, 0] * EASTWARD[way] + points[at, 1] * NORTHWARD[way]
                    if along > reach[way, node]:
                        reach[way, node], at_farthest[way, node] = along, at
            centre.x = (reach[EAST, node] - reach[WEST, node]) / 2
            centre.y = (reach[NORTH, node] - reach[SOUTH, node]) / 2
            most = 0
            for at in range(starts[node], starts[node + 1]):
                most = max(most, distance_squared(centre, Point(points[at, 0], points[at, 1])))
            disc[node, 0], disc[node, 1] = centre.x, centre.y
            disc[node, 2] = sqrt(most) + 1e-9 * (sqrt(most) + fabs(centre.x) + fabs(centre.y))
    by_rank = np.argsort(reaches, axis=1, kind="stable")
    ranks = np.empty(by_rank.shape, np.int32)
    np.put_along_axis(ranks, by_rank, np.arange(n_nodes), axis=1)
    extremes = np.asarray(points)[np.take_along_axis(farthest, by_rank, axis=1).T]
    arrays = starts, points, discs, ranks.T, extremes
    return tuple(map(np.ascontiguousarray, arrays))


cdef class OfShapes(Measure):
    """A float for each district, or NaN if it has no node."""

    cdef Hulls hulls
    cdef District district

    def __init__(self, n_nodes, n_districts, hulls):
        self.show(np.full(n_districts, np.nan))
        self.hulls.starts = <int64_t*>self.hold(hulls[0])
        self.hulls.points = <Point*>self.hold(hulls[1])
        self.hulls.discs = <Disc*>self.hold(hulls[2])
        self.hulls.ranks = <int32_t*>self.hold(hulls[3])
        self.hulls.extremes = <Point*>self.hold(hulls[4])
        self.district.nodes = <uint32_t*>self.hold(np.empty(n_nodes, np.uint32))
        self.district.chosen = <uint32_t*>self.hold(np.empty(n_nodes + 1, np.uint32))
        self.district.discs = <Disc*>self.hold(np.empty((n_nodes, 3)))

    cdef double measure(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        """Of `self.district`, whose nodes have a bit in `members`."""
        return NAN

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, which
        cdef const uint64_t* members
        for i in range(plan.changed.n):
            which = plan.changed.districts[i]
            members = plan.nodes + which * plan.n_words
            if which != plan.unassigned and self.gather(members, plan.n_words):
                (<double*>self.values)[which] = self.measure(members, plan.n_nodes)
            else:
                (<double*>self.values)[which] = NAN

    cdef inline size_t gather(self, const uint64_t* members, size_t n_words) noexcept nogil:
        """Fill in `self.district`. Returns its number of nodes."""
        cdef uint32_t* nodes = self.district.nodes
        cdef uint32_t* words = self.district.chosen
        cdef Disc* discs = self.district.discs
        cdef const Disc* all_discs = self.hulls.discs
        cdef const int32_t* ranks = self.hulls.ranks
        cdef int32_t[N_DIRECTIONS] top = [0, 0, 0, 0, 0, 0, 0, 0]
        cdef size_t i, way, n_occupied = 0, n = 0
        cdef uint64_t bits
        for i in range(n_words):
            words[n_occupied] = <uint32_t>i
            n_occupied += members[i] != 0
        for i in range(n_occupied):
            bits = members[words[i]]
            while bits:
                nodes[n] = <uint32_t>(64 * words[i] + scan.ctz(bits))
                n += 1
                bits &= bits - 1
        for i in range(n):
            discs[i] = all_discs[nodes[i]]
            for way in range(<size_t>N_DIRECTIONS):
                top[way] = max(top[way], ranks[<size_t>nodes[i] * N_DIRECTIONS + way])
        for way in range(<size_t>N_DIRECTIONS):
            self.district.extremes[way] = self.hulls.extremes[<size_t>top[way] * N_DIRECTIONS + way]
        self.district.n_nodes = n
        return n


cdef class Widths(OfShapes):
    """From west to east."""

    cdef double measure(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        return self.district.extremes[EAST].x - self.district.extremes[WEST].x


cdef class Heights(OfShapes):
    """From south to north."""

    cdef double measure(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        return self.district.extremes[NORTH].y - self.district.extremes[SOUTH].y


cdef class CircleAreas(OfShapes):
    """Of the smallest circle around each district."""

    cdef double measure(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        return M_PI * circle.least_radius_squared(&self.hulls, &self.district)


cdef class HullAreas(OfShapes):
    """Of each district's convex hull."""

    cdef hull.Hull hull

    def __init__(self, n_nodes, n_districts, hulls):
        OfShapes.__init__(self, n_nodes, n_districts, hulls)
        self.hull.room = len(hulls[1]) + N_DIRECTIONS
        self.hull.corners = <Point*>self.hold(np.empty((self.hull.room + 1, 2)))
        self.hull.outside = <Point*>self.hold(np.empty((self.hull.room + 1, 2)))
        self.hull.spare = <Point*>self.hold(np.empty((self.hull.room + 1, 2)))

    cdef double measure(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        hull.find_hull(&self.hulls, &self.district, &self.hull)
        return hull.area_of(&self.hull)


cdef class SumsInHull(HullAreas):
    """The sum of a value per node, over all nodes in each district's hull.

    A subclass says how much counts of a node that is near the hull's edge.
    """

    cdef const double* node_values
    cdef const Point* ring_points
    cdef const int64_t* ring_starts
    cdef const int64_t* first_rings  # of each node
    cdef uint32_t* near

    def __init__(self, n_nodes, n_districts, hulls, rings, values):
        HullAreas.__init__(self, n_nodes, n_districts, hulls)
        self.node_values = <double*>self.hold(values)
        self.ring_points = <Point*>self.hold(rings[0])
        self.ring_starts = <int64_t*>self.hold(rings[1])
        self.first_rings = <int64_t*>self.hold(rings[2])
        self.near = <uint32_t*>self.hold(np.empty(self.hull.room + 1, np.uint32))

    cdef double part_of(self, size_t node, size_t n_near) noexcept nogil:
        return NAN

    cdef inline overlap.Rings rings_of(self, size_t node) noexcept nogil:
        cdef int64_t first = self.first_rings[node]
        return overlap.Rings(
            self.ring_points, self.ring_starts + first, self.first_rings[node + 1] - first
        )

    cdef inline size_t choose_nodes_in_box(self, size_t n_nodes) noexcept nogil:
        """Those of the whole map whose discs reach the box around the district."""
        cdef const Point* extremes = self.district.extremes
        cdef double west = extremes[WEST].x, east = extremes[EAST].x
        cdef double south = extremes[SOUTH].y, north = extremes[NORTH].y
        cdef const Disc* discs = self.hulls.discs
        cdef uint32_t* chosen = self.district.chosen
        cdef size_t node, n = 0
        cdef double gap_x, gap_y
        for node in range(n_nodes):
            gap_x = max(west - discs[node].x, discs[node].x - east)
            gap_y = max(south - discs[node].y, discs[node].y - north)
            chosen[n] = <uint32_t>node
            n += max(gap_x, gap_y) <= discs[node].radius
        return n

    cdef double measure(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        cdef size_t i, node, n_near
        cdef double total = 0
        cdef Disc disc
        hull.find_hull(&self.hulls, &self.district, &self.hull)
        for i in range(self.choose_nodes_in_box(n_nodes)):
            node = self.district.chosen[i]
            if sets.has(members, node):
                total += self.node_values[node]
                continue
            disc = self.hulls.discs[node]
            n_near = overlap.edges_near(&self.hull, disc, self.near)
            if n_near:
                total += self.part_of(node, n_near)
            elif overlap.encloses(self.hull.corners, self.hull.n_corners, centre_of(disc)):
                total += self.node_values[node]
        return total


cdef class LandInHull(SumsInHull):
    """The values are the nodes' areas, of which only what lies in the hull counts."""

    cdef double part_of(self, size_t node, size_t n_near) noexcept nogil:
        return overlap.area_within(
            &self.hull,
            self.district.extremes[WEST].x,
            self.district.extremes[EAST].x,
            self.rings_of(node),
            self.hulls.discs[node],
            self.node_values[node],
        )


cdef class PeopleInHull(SumsInHull):
    """A node that so much as touches the hull counts in full."""

    cdef double part_of(self, size_t node, size_t n_near) noexcept nogil:
        if overlap.meets(&self.hull, self.near, n_near, self.rings_of(node)):
            return self.node_values[node]
        return 0

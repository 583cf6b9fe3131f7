"""Scores of a district's shape, found anew from its nodes whenever it has changed.

These measures divide too, since NumPy would do that for every district at every step.
"""

from libc.math cimport INFINITY, NAN, M_PI, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cimport twodelta._core as core
cimport twodelta.scores._engine.circle as circle
cimport twodelta.scores._engine.hull as hull
cimport twodelta.scores._engine.overlap as overlap
cimport twodelta.scores._engine.sets as sets
from twodelta.scores._engine.measures cimport Plan, Tallies, as_double
from twodelta.scores._engine.plane cimport (
    DISC_SLACK,
    N_DIRECTIONS,
    Disc,
    District,
    Hulls,
    Point,
    ScaledDisc,
    centre_of,
    disc_loops_for,
    distance_squared,
)

import numpy as np

cdef enum:
    EAST = 0
    NORTH = 2
    WEST = 4
    SOUTH = 6
    BLOCK = 16  # nodes in a row, which tend to lie together

cdef struct Box:
    double west, south, east, north

cdef double SCALED_MARGIN = 4e-6  # some thirty roundings of a float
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
    lowest, highest = np.min(points, axis=0), np.max(points, axis=0)
    middle, scale = (lowest + highest) / 2, 1 / ((highest - lowest).max() or 1)
    scaled = (discs - [*middle, 0]) * scale + [0, 0, SCALED_MARGIN]
    arrays = starts, points, discs, ranks.T, extremes, scaled.astype(np.float32), [*middle, scale]
    return tuple(map(np.ascontiguousarray, arrays))


cdef inline double share(double part, double whole) noexcept nogil:
    """Rounding, or shapes that overlap, may not take it past 1."""
    return NAN if whole == 0 else min(part / whole, 1.0)


cdef class OfShapes(Tallies):
    """Each district's tally as a share of some `whole`, or NaN if it has no node."""

    cdef Hulls hulls
    cdef District district

    def __init__(self, n_nodes, n_districts, limbs, hulls):
        Tallies.__init__(self, n_nodes, n_districts, limbs)
        self.show(np.full(n_districts, np.nan))
        self.hulls.starts = <int64_t*>self.hold(hulls[0])
        self.hulls.points = <Point*>self.hold(hulls[1])
        self.hulls.discs = <Disc*>self.hold(hulls[2])
        self.hulls.ranks = <int32_t*>self.hold(hulls[3])
        self.hulls.extremes = <Point*>self.hold(hulls[4])
        self.hulls.scaled_discs = <ScaledDisc*>self.hold(hulls[5])
        self.hulls.middle.x, self.hulls.middle.y, self.hulls.scale = hulls[6]
        self.hulls.loops = disc_loops_for(core.chosen_scans())
        room = n_nodes + max(<size_t>DISC_SLACK, sets.LIST_SLACK)
        self.district.chosen = <uint32_t*>self.hold(np.zeros(room, np.uint32))
        self.district.discs.nodes = <uint32_t*>self.hold(np.zeros(room, np.uint32))
        self.district.discs.x = <float*>self.hold(np.zeros(room, np.float32))
        self.district.discs.y = <float*>self.hold(np.zeros(room, np.float32))
        self.district.discs.radius = <float*>self.hold(np.zeros(room, np.float32))

    cdef double whole(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        """Of `self.district`, whose nodes have a bit in `members`."""
        return NAN

    cdef double score(self, double tally, const uint64_t* members, size_t n_nodes) noexcept nogil:
        return share(tally, self.whole(members, n_nodes))

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, which
        cdef const uint64_t* members
        cdef double* scores = <double*>self.values
        Tallies.settle(self, plan)
        for i in range(plan.changed.n):
            which = plan.changed.districts[i]
            members = plan.nodes + which * plan.n_words
            if which != plan.unassigned and self.gather(plan, members):
                scores[which] = self.score(as_double(self, which), members, plan.n_nodes)
            else:
                scores[which] = NAN

    cdef inline size_t gather(self, const Plan* plan, const uint64_t* members) noexcept nogil:
        """Fill in `self.district`. Returns its number of nodes."""
        cdef District* district = &self.district
        cdef int32_t[N_DIRECTIONS] top
        cdef size_t way
        district.discs.n = plan.loops.list(members, plan.n_words, district.discs.nodes)
        self.hulls.loops.gather(&district.discs, self.hulls.scaled_discs, self.hulls.ranks, top)
        for way in range(<size_t>N_DIRECTIONS):
            district.extremes[way] = self.hulls.extremes[<size_t>top[way] * N_DIRECTIONS + way]
        return district.discs.n

    cdef inline double width(self) noexcept nogil:
        return self.district.extremes[EAST].x - self.district.extremes[WEST].x

    cdef inline double height(self) noexcept nogil:
        return self.district.extremes[NORTH].y - self.district.extremes[SOUTH].y


cdef class SideRatios(OfShapes):
    """The short side of the box around each district over the long one, whatever its tally."""

    cdef double score(self, double tally, const uint64_t* members, size_t n_nodes) noexcept nogil:
        return share(min(self.width(), self.height()), max(self.width(), self.height()))


cdef class SharesOfBox(OfShapes):
    cdef double whole(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        return self.width() * self.height()


cdef class SharesOfCircle(OfShapes):
    cdef double whole(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        return M_PI * circle.least_radius_squared(&self.hulls, &self.district)


cdef class SharesOfHull(OfShapes):
    cdef hull.Hull hull

    def __init__(self, n_nodes, n_districts, limbs, hulls):
        OfShapes.__init__(self, n_nodes, n_districts, limbs, hulls)
        self.hull.room = len(hulls[1]) + N_DIRECTIONS
        self.hull.corners = <Point*>self.hold(np.empty((self.hull.room + 1, 2)))
        self.hull.outside = <Point*>self.hold(np.empty((self.hull.room + 1, 2)))
        self.hull.spare = <Point*>self.hold(np.empty((self.hull.room + 1, 2)))

    cdef double whole(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
        hull.find_hull(&self.hulls, &self.district, &self.hull)
        return hull.area_of(&self.hull)


cdef class SharesOfSum(SharesOfHull):
    """The whole is the sum of a value per node, over all nodes in each district's hull.

    A subclass says how much counts of a node that is near the hull's edge.
    """

    cdef const double* node_values
    cdef const Point* ring_points
    cdef const int64_t* ring_starts
    cdef const int64_t* first_rings  # of each node
    cdef uint32_t* near
    cdef const Box* boxes  # around the discs of each block of nodes

    def __init__(self, n_nodes, n_districts, limbs, hulls, rings, values):
        SharesOfHull.__init__(self, n_nodes, n_districts, limbs, hulls)
        self.node_values = <double*>self.hold(values)
        self.ring_points = <Point*>self.hold(rings[0])
        self.ring_starts = <int64_t*>self.hold(rings[1])
        self.first_rings = <int64_t*>self.hold(rings[2])
        self.near = <uint32_t*>self.hold(np.empty(self.hull.room + 1, np.uint32))
        centres, firsts = hulls[2][:, :2], np.arange(0, n_nodes, BLOCK)
        radii = hulls[2][:, 2:]  # which have room for rounding
        lows = np.minimum.reduceat(centres - radii, firsts)
        highs = np.maximum.reduceat(centres + radii, firsts)
        self.boxes = <Box*>self.hold(np.hstack([lows, highs]))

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
        cdef size_t block, node, n = 0
        cdef double gap_x, gap_y
        cdef Box box
        for block in range((n_nodes + BLOCK - 1) // BLOCK):
            box = self.boxes[block]
            if (box.east < west) | (box.west > east) | (box.north < south) | (box.south > north):
                continue
            for node in range(block * BLOCK, min(n_nodes, (block + 1) * BLOCK)):
                gap_x = max(west - discs[node].x, discs[node].x - east)
                gap_y = max(south - discs[node].y, discs[node].y - north)
                chosen[n] = <uint32_t>node
                n += max(gap_x, gap_y) <= discs[node].radius
        return n

    cdef double whole(self, const uint64_t* members, size_t n_nodes) noexcept nogil:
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


cdef class SharesOfLand(SharesOfSum):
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


cdef class SharesOfPeople(SharesOfSum):
    """A node that so much as touches the hull counts in full."""

    cdef double part_of(self, size_t node, size_t n_near) noexcept nogil:
        if overlap.meets(&self.hull, self.near, n_near, self.rings_of(node)):
            return self.node_values[node]
        return 0

"""New names for each plan's districts. Which nodes share a district never changes.

Most steps move few nodes, so the work follows those. All the nodes are named anew only when a
district's name has changed.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

cimport twodelta._core as core
cimport twodelta._kernels.scan as scan

import numpy as np

from twodelta._frames.memory import empty_plans

cdef enum:
    N_LABELS = 65536
    LABELS_PER_STRETCH = 1048576  # between looks at Ctrl-C
    FEW_DISTRICTS = 8  # past which one pass over the plan beats a search for each
    NONE = -1


cdef class Relabeller:
    """Call it on successive blocks of plans, from one thread, to get them with their new labels.

    A plan of another length than the one before starts afresh.
    """

    cdef const scan.Scans* scans
    cdef Py_ssize_t n_nodes
    cdef bint started
    cdef uint16_t names[N_LABELS]  # the output's label for each of the input's
    cdef uint16_t[::1] plan  # the latest input, out of any other thread's reach
    cdef uint16_t[::1] named  # and its output
    cdef uint64_t[::1] moved  # a bit for each node at which the next input differs

    cdef int prepare(self, Py_ssize_t n) except -1:
        self.scans = core.chosen_scans()
        self.plan, self.named = np.empty(n, np.uint16), np.empty(n, np.uint16)
        self.moved = np.empty(n // 64 + 1, np.uint64)
        return 0

    cdef void start(self) noexcept nogil:
        """Find the `names` for a first `plan`."""
        pass

    cdef bint step(self, const uint16_t* given) noexcept nogil:
        """Bring `plan` and `names` up to date. False if no node that stayed has a new name."""
        return True

    def __call__(self, plans):
        cdef const uint16_t[:, ::1] rows = np.ascontiguousarray(plans)
        cdef Py_ssize_t row = 0, stop, n = rows.shape[1]
        result = empty_plans(rows.shape[0], n)
        if result.size == 0:
            return result
        cdef uint16_t[:, ::1] out = result
        if n != self.n_nodes:
            self.n_nodes = 0
            self.prepare(n)
            self.n_nodes, self.started = n, False
        while row < rows.shape[0]:
            stop = min(rows.shape[0], row + 1 + LABELS_PER_STRETCH // n)
            with nogil:
                while row < stop:
                    self.take(&rows[row, 0])
                    memcpy(&out[row, 0], &self.named[0], 2 * n)
                    row += 1
            PyErr_CheckSignals()
        return result

    cdef void take(self, const uint16_t* given) noexcept nogil:
        if not self.started:
            memcpy(&self.plan[0], given, 2 * self.n_nodes)
            self.start()
            self.name_all()
            self.started = True
        elif self.mark_moved(given):
            if self.step(given):
                self.name_all()
            else:
                self.name_moved()

    cdef bint mark_moved(self, const uint16_t* given) noexcept nogil:
        """Whether any has."""
        cdef Py_ssize_t node, n_whole = self.n_nodes // 64 * 64
        cdef uint64_t last = 0  # which the scan would read past
        for node in range(n_whole, self.n_nodes):
            last |= <uint64_t>(self.plan[node] != given[node]) << (node - n_whole)
        self.moved[n_whole // 64] = last
        return self.scans.differ(&self.plan[0], given, n_whole, &self.moved[0]) > 0 or last != 0

    cdef void name_all(self) noexcept nogil:
        cdef const uint16_t* names = self.names
        cdef const uint16_t* plan = &self.plan[0]
        cdef uint16_t* named = &self.named[0]
        cdef Py_ssize_t node
        for node in range(self.n_nodes):
            named[node] = names[plan[node]]

    cdef void name_moved(self) noexcept nogil:
        cdef Py_ssize_t word, node
        cdef uint64_t left
        for word in range(self.moved.shape[0]):
            left = self.moved[word]
            while left:
                node, left = 64 * word + scan.ctz(left), left & (left - 1)
                self.named[node] = self.names[self.plan[node]]


cdef class FirstSeen(Relabeller):
    """Numbers each plan's districts 1, 2, 3, ... in the order of their first nodes.

    Equal partitions become equal plans. Counting from 1 is what frcw's canonicalized-assignments
    do. It leaves 0 for the last district of a plan that has all 65,536.
    """

    cdef int32_t first_nodes[N_LABELS]  # of each label, or else the number of nodes
    cdef uint16_t order[N_LABELS]  # the labels in use, by their first nodes
    cdef Py_ssize_t n_districts
    cdef uint16_t outdated[FEW_DISTRICTS]  # the labels whose first nodes a step changes
    cdef Py_ssize_t n_outdated

    cdef void start(self) noexcept nogil:
        cdef Py_ssize_t label
        for label in range(N_LABELS):
            self.first_nodes[label] = self.n_nodes
        self.n_districts = 0
        self.find_order()
        self.number()

    cdef bint step(self, const uint16_t* given) noexcept nogil:
        if not self.follow_moves(given):
            memcpy(&self.plan[0], given, 2 * self.n_nodes)
            self.find_order()
        elif self.n_outdated:
            self.mend_order()
        else:
            return False
        return self.number()

    cdef void find_order(self) noexcept nogil:
        cdef const uint16_t* plan = &self.plan[0]
        cdef Py_ssize_t i, node, n = self.n_nodes, n_districts = 0
        for i in range(self.n_districts):
            self.first_nodes[self.order[i]] = n
        for node in range(n):
            if self.first_nodes[plan[node]] == n:
                self.first_nodes[plan[node]], self.order[n_districts] = node, plan[node]
                n_districts += 1
        self.n_districts = n_districts

    cdef bint follow_moves(self, const uint16_t* given) noexcept nogil:
        """Leaves each outdated label a first node that is not too late. False past a few."""
        cdef Py_ssize_t word, node
        cdef uint64_t left
        cdef uint16_t old, new
        self.n_outdated = 0
        for word in range(self.moved.shape[0]):
            left = self.moved[word]
            while left:
                node, left = 64 * word + scan.ctz(left), left & (left - 1)
                old, new = self.plan[node], given[node]
                self.plan[node] = new
                if node == self.first_nodes[old] and not self.outdate(old):
                    return False
                if node < self.first_nodes[new]:
                    if not self.outdate(new):
                        return False
                    if self.first_nodes[new] == self.n_nodes:
                        self.order[self.n_districts] = new
                        self.n_districts += 1
                    self.first_nodes[new] = node
        return True

    cdef inline bint outdate(self, uint16_t label) noexcept nogil:
        if self.n_outdated == FEW_DISTRICTS:
            return False
        self.outdated[self.n_outdated] = label
        self.n_outdated += 1
        return True

    cdef void mend_order(self) noexcept nogil:
        cdef const uint16_t* plan = &self.plan[0]
        cdef int32_t* first_nodes = self.first_nodes
        cdef Py_ssize_t i, place, node, n = self.n_nodes
        cdef uint16_t label
        for i in range(self.n_outdated):
            label = self.outdated[i]
            node = first_nodes[label]
            while node < n and plan[node] != label:
                node += 1
            first_nodes[label] = node
        for i in range(1, self.n_districts):  # by insertion, since few are out of place
            label, place = self.order[i], i
            while place > 0 and first_nodes[self.order[place - 1]] > first_nodes[label]:
                self.order[place] = self.order[place - 1]
                place -= 1
            self.order[place] = label
        while first_nodes[self.order[self.n_districts - 1]] == n:
            self.n_districts -= 1

    cdef bint number(self) noexcept nogil:
        """Whether any name has changed."""
        cdef Py_ssize_t i
        cdef bint has_changed = False
        for i in range(self.n_districts):
            has_changed |= self.names[self.order[i]] != <uint16_t>(i + 1)
            self.names[self.order[i]] = <uint16_t>(i + 1)
        return has_changed


cdef struct District:
    # Of the district that has this label in the input.
    int32_t size
    int32_t leavers  # the head of a list, through `links`, of the nodes that it lost in this step
    int32_t tally
    uint16_t name  # its label in the output
    uint16_t old_name
    bint touched, has_stayers, lacks_name, lacks_heir


cdef inline uint64_t overlap(int32_t size, uint16_t old, uint16_t new) noexcept nogil:
    """Sorts by size; of equal ones, that which the input itself has under one label wins."""
    return <uint64_t>size << 33 | <uint64_t>(old == new) << 32 | <uint64_t>old << 16 | new


cdef int largest_first(const void* a, const void* b) noexcept nogil:
    cdef uint64_t x = (<const uint64_t*>a)[0], y = (<const uint64_t*>b)[0]
    return (x < y) - (x > y)


cdef class MatchLabels(Relabeller):
    """Names each district after the district of the plan before that it overlaps most.

    Overlaps are taken largest first. A district left over takes a name that was left over, so a
    step that redraws two districts changes two labels; failing that, a free label of its own plan.
    The first plan stays as it is.
    """

    cdef District districts[N_LABELS]
    cdef uint8_t name_in_use[N_LABELS]
    cdef uint16_t touched[N_LABELS]
    cdef uint16_t heirs[N_LABELS]
    cdef Py_ssize_t n_touched, n_overlaps
    cdef int32_t[::1] links
    cdef uint64_t[::1] overlaps  # those that are not empty, so one a node at most

    cdef int prepare(self, Py_ssize_t n) except -1:
        self.links, self.overlaps = np.empty(n, np.int32), np.empty(n, np.uint64)
        return Relabeller.prepare(self, n)

    cdef void start(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(N_LABELS):
            self.districts[i].size = 0
            self.districts[i].name = self.names[i] = <uint16_t>i
            self.name_in_use[i] = False
        for i in range(self.n_nodes):
            self.districts[self.plan[i]].size += 1
            self.name_in_use[self.plan[i]] = True

    cdef bint step(self, const uint16_t* given) noexcept nogil:
        cdef Py_ssize_t i
        cdef District* district
        cdef bint is_renamed = False
        self.follow_moves(given)
        self.count_overlaps(&self.plan[0])
        self.pass_names_on()
        self.name_the_rest(&self.plan[0])
        for i in range(self.n_touched):
            district = &self.districts[self.touched[i]]
            district.touched, self.names[self.touched[i]] = False, district.name
            is_renamed |= district.has_stayers and district.name != district.old_name
        return is_renamed

    cdef inline District* touch(self, uint16_t label) noexcept nogil:
        cdef District* district = &self.districts[label]
        if not district.touched:
            district.touched, district.leavers = True, NONE
            district.lacks_heir, district.old_name = district.size > 0, district.name
            self.touched[self.n_touched] = label
            self.n_touched += 1
        return district

    cdef void follow_moves(self, const uint16_t* given) noexcept nogil:
        """List each district's leavers, and leave as its size the nodes that stayed."""
        cdef District* old
        cdef Py_ssize_t word, node
        cdef uint64_t left
        cdef uint16_t new
        self.n_touched = 0
        for word in range(self.moved.shape[0]):
            left = self.moved[word]
            while left:
                node, left = 64 * word + scan.ctz(left), left & (left - 1)
                new = given[node]
                self.touch(new)
                old = self.touch(self.plan[node])
                self.links[node], old.leavers = old.leavers, <int32_t>node
                old.size -= 1
                self.plan[node] = new

    cdef inline void note(self, int32_t size, uint16_t old, uint16_t new) noexcept nogil:
        if size:
            self.overlaps[self.n_overlaps] = overlap(size, old, new)
            self.n_overlaps += 1

    cdef void count_overlaps(self, const uint16_t* plan) noexcept nogil:
        """List the overlaps of the touched districts, and bring their sizes up to date."""
        cdef Py_ssize_t i, j, n_heirs
        cdef int32_t node
        cdef uint16_t label
        cdef District* heir
        self.n_overlaps = 0
        for i in range(self.n_touched):
            label = self.touched[i]
            self.districts[label].has_stayers = self.districts[label].size > 0
            self.note(self.districts[label].size, label, label)
        for i in range(self.n_touched):
            node, n_heirs = self.districts[self.touched[i]].leavers, 0
            while node != NONE:
                heir = &self.districts[plan[node]]
                if heir.tally == 0:
                    self.heirs[n_heirs] = plan[node]
                    n_heirs += 1
                heir.tally += 1
                node = self.links[node]
            for j in range(n_heirs):
                heir = &self.districts[self.heirs[j]]
                self.note(heir.tally, self.touched[i], self.heirs[j])
                heir.size += heir.tally
                heir.tally = 0

    cdef inline void inherit(self, District* old, District* new) noexcept nogil:
        new.name, new.lacks_name, old.lacks_heir = old.old_name, False, False

    cdef void pass_names_on(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef District* old
        cdef District* new
        for i in range(self.n_touched):
            new = &self.districts[self.touched[i]]
            new.lacks_name = new.size > 0
        qsort(&self.overlaps[0], self.n_overlaps, sizeof(uint64_t), largest_first)
        for i in range(self.n_overlaps):
            old = &self.districts[<uint16_t>(self.overlaps[i] >> 16)]
            new = &self.districts[<uint16_t>self.overlaps[i]]
            if old.lacks_heir and new.lacks_name:
                self.inherit(old, new)

    cdef void name_the_rest(self, const uint16_t* plan) noexcept nogil:
        cdef Py_ssize_t i, j = 0, node = 0
        cdef District* old
        cdef District* new
        for i in range(self.n_touched):
            old = &self.districts[self.touched[i]]
            if not old.lacks_heir:
                continue
            while j < self.n_touched and not self.districts[self.touched[j]].lacks_name:
                j += 1
            if j < self.n_touched:
                self.inherit(old, &self.districts[self.touched[j]])
            else:
                self.name_in_use[old.old_name] = False
        for i in range(j, self.n_touched):
            new = &self.districts[self.touched[i]]
            if not new.lacks_name:
                continue
            new.name = self.touched[i]
            # The plan has more labels than there are names in use, so this ends within it.
            while self.name_in_use[new.name]:
                new.name = plan[node]
                node += 1
            self.name_in_use[new.name] = True

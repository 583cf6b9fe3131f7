"""New names for each plan's districts. Which nodes share a district never changes."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy

import numpy as np

cdef enum:
    N_LABELS = 65536
    LABELS_PER_STRETCH = 1048576  # between looks at Ctrl-C
    CHUNK = 16  # nodes compared at once
    NONE = -1


cdef class Relabeller:
    """Call it on successive blocks of plans, from one thread. It rewrites them in place."""

    cdef int prepare(self, Py_ssize_t n) except -1:
        return 0

    cdef void rewrite(self, uint16_t* plan, Py_ssize_t n) noexcept nogil:
        pass

    def __call__(self, uint16_t[:, ::1] rows not None):
        cdef Py_ssize_t row = 0, stop, n = rows.shape[1]
        if n == 0 or rows.shape[0] == 0:
            return
        self.prepare(n)
        while row < rows.shape[0]:
            stop = min(rows.shape[0], row + 1 + LABELS_PER_STRETCH // n)
            with nogil:
                while row < stop:
                    self.rewrite(&rows[row, 0], n)
                    row += 1
            PyErr_CheckSignals()


cdef class FirstSeen(Relabeller):
    """Numbers each plan's districts 1, 2, 3, ... in the order of their first nodes.

    Equal partitions become equal plans. Counting from 1 is what frcw's canonicalized-assignments
    do. It leaves 0 for the last district of a plan that has all 65,536.
    """

    cdef int32_t numbers[N_LABELS]  # 0 where not seen
    cdef uint16_t seen[N_LABELS]

    cdef void rewrite(self, uint16_t* plan, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        cdef int32_t n_seen = 0
        for i in range(n):
            if self.numbers[plan[i]] == 0:
                self.seen[n_seen] = plan[i]
                n_seen += 1
                self.numbers[plan[i]] = n_seen
            plan[i] = <uint16_t>self.numbers[plan[i]]
        for i in range(n_seen):
            self.numbers[self.seen[i]] = 0


cdef struct District:
    # Of the district that has this label in the input.
    int32_t size
    int32_t leavers  # the head of a list, through `links`, of the nodes that it lost in this step
    int32_t tally
    uint16_t name  # its label in the output
    uint16_t old_name
    bint touched, lacks_name, lacks_heir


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
    The first plan stays as it is, and so does one of another length than the plan before.
    """

    cdef District districts[N_LABELS]
    cdef uint8_t name_in_use[N_LABELS]
    cdef uint16_t touched[N_LABELS]
    cdef uint16_t heirs[N_LABELS]
    cdef Py_ssize_t n_nodes, n_touched, n_overlaps
    cdef bint started
    cdef uint16_t[::1] previous  # as it came in
    cdef int32_t[::1] links
    cdef uint64_t[::1] overlaps  # those that are not empty, so one a node at most

    cdef int prepare(self, Py_ssize_t n) except -1:
        if n != self.n_nodes:
            self.n_nodes = 0
            self.previous = np.empty(n, np.uint16)
            self.links = np.empty(n, np.int32)
            self.overlaps = np.empty(n, np.uint64)
            self.n_nodes, self.started = n, False
        return 0

    cdef void rewrite(self, uint16_t* plan, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        cdef District* districts = self.districts
        if not self.started:
            self.start(plan, n)
            return
        self.find_moves(plan, n)
        self.count_overlaps(plan)
        self.pass_names_on()
        self.name_the_rest(plan)
        for i in range(self.n_touched):
            districts[self.touched[i]].touched = False
        for i in range(n):
            plan[i] = districts[plan[i]].name

    cdef void start(self, const uint16_t* plan, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(N_LABELS):
            self.districts[i].size, self.districts[i].name = 0, <uint16_t>i
            self.name_in_use[i] = False
        for i in range(n):
            self.districts[plan[i]].size += 1
            self.name_in_use[plan[i]] = True
        memcpy(&self.previous[0], plan, 2 * n)
        self.started = True

    cdef inline District* touch(self, uint16_t label) noexcept nogil:
        cdef District* district = &self.districts[label]
        if not district.touched:
            district.touched, district.leavers = True, NONE
            district.lacks_heir, district.old_name = district.size > 0, district.name
            self.touched[self.n_touched] = label
            self.n_touched += 1
        return district

    cdef void find_moves(self, const uint16_t* plan, Py_ssize_t n) noexcept nogil:
        """List each district's leavers, and leave as its size the nodes that stayed."""
        cdef uint16_t* previous = &self.previous[0]
        cdef District* old
        cdef Py_ssize_t chunk, at, i
        self.n_touched = 0
        for chunk in range((n + CHUNK - 1) // CHUNK):
            at = chunk * CHUNK
            if at + CHUNK <= n and memcmp(previous + at, plan + at, 2 * CHUNK) == 0:
                continue
            for i in range(at, min(at + CHUNK, n)):
                if previous[i] != plan[i]:
                    self.touch(plan[i])
                    old = self.touch(previous[i])
                    self.links[i], old.leavers = old.leavers, <int32_t>i
                    old.size -= 1
                    previous[i] = plan[i]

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

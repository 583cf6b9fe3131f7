"""Which district has most of each unit, kept up from one plan to the next."""

from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memcmp, memcpy

import numpy as np

cdef enum:
    N_LABELS = 1 << 16
    BLOCK = 64  # nodes that are compared at once


cdef class Majorities:
    """A unit goes to the label with most people, then with most nodes, and then to the lowest.

    `units` has each node's unit, or -1. Nodes with the label `unassigned` count for no district,
    and a unit with no others gets that label.
    """

    cdef const int64_t[::1] units
    cdef const double[::1] people
    cdef int64_t[::1] starts, members  # each unit's nodes
    cdef int unassigned
    cdef bint has_plan
    cdef uint16_t[::1] plan
    # For each unit, in that plan:
    cdef uint16_t[::1] winners
    cdef uint8_t[::1] is_split, is_stale
    cdef double[::1] outvoted
    cdef int64_t[::1] joining
    cdef int64_t n_split, n_joining
    # For the unit at work, by label:
    cdef double[::1] label_people
    cdef int64_t[::1] label_nodes
    cdef uint16_t[::1] present
    cdef int64_t[::1] stale

    def __init__(self, units, Py_ssize_t n_units, people, unassigned):
        members = np.argsort(units, kind="stable")
        self.starts = np.searchsorted(units[members], np.arange(n_units + 1)).astype(np.int64)
        self.units, self.members, self.people = units, members.astype(np.int64), people
        self.unassigned = -1 if unassigned is None else unassigned
        self.plan = np.zeros(len(units), np.uint16)
        self.winners = np.full(n_units, unassigned or 0, np.uint16)
        self.is_split, self.is_stale = np.zeros((2, n_units), np.uint8)
        self.outvoted = np.zeros(n_units)
        self.joining, self.stale = np.zeros((2, n_units), np.int64)
        self.label_people = np.zeros(N_LABELS)
        self.label_nodes = np.zeros(N_LABELS, np.int64)
        self.present = np.zeros(N_LABELS, np.uint16)

    def of(self, const uint16_t[:, ::1] rows):
        """The plans on the units; and for each, its split units, the people outvoted in those,
        and the nodes with no district whose unit has one.
        """
        cdef Py_ssize_t row, unit, n_units = self.winners.shape[0]
        if rows.shape[1] != self.plan.shape[0]:
            raise ValueError("These plans are not of the units' nodes.")
        found = (
            np.empty((rows.shape[0], n_units), np.uint16),
            np.empty(rows.shape[0], np.int64),
            np.zeros(rows.shape[0]),
            np.empty(rows.shape[0], np.int64),
        )
        cdef uint16_t[:, ::1] coarse = found[0]
        cdef int64_t[::1] n_split = found[1], n_joining = found[3]
        cdef double[::1] outvoted = found[2]
        with nogil:
            for row in range(rows.shape[0]):
                self.follow(&rows[row, 0])
                memcpy(&coarse[row, 0], &self.winners[0], n_units * sizeof(uint16_t))
                n_split[row], n_joining[row] = self.n_split, self.n_joining
                for unit in range(n_units if self.n_split else 0):  # a running sum would drift
                    outvoted[row] += self.outvoted[unit]
        return found

    cdef void follow(self, const uint16_t* plan) noexcept nogil:
        cdef Py_ssize_t block, start, stop, node, i, n_stale = 0, n_nodes = self.plan.shape[0]
        cdef int64_t unit
        for block in range((n_nodes + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            stop = min(start + BLOCK, n_nodes)
            if self.has_plan and not memcmp(plan + start, &self.plan[start], 2 * (stop - start)):
                continue
            for node in range(start, stop):
                if self.has_plan and plan[node] == self.plan[node]:
                    continue
                self.plan[node], unit = plan[node], self.units[node]
                if unit >= 0 and not self.is_stale[unit]:
                    self.is_stale[unit], self.stale[n_stale] = True, unit
                    n_stale += 1
        self.has_plan = True
        for i in range(n_stale):
            self.settle(self.stale[i])

    cdef void settle(self, int64_t unit) noexcept nogil:
        cdef int64_t at, node, n_present = 0, n_unassigned = 0
        cdef uint16_t label, winner = self.unassigned
        for at in range(self.starts[unit], self.starts[unit + 1]):
            node = self.members[at]
            label = self.plan[node]
            if label == self.unassigned:
                n_unassigned += 1
                continue
            if not self.label_nodes[label]:
                self.present[n_present] = label
                n_present += 1
            self.label_nodes[label] += 1
            self.label_people[label] += self.people[node]
        for at in range(n_present):
            if at == 0 or self.beats(self.present[at], winner):
                winner = self.present[at]
        self.outvoted[unit] = 0
        for at in range(n_present):
            label = self.present[at]
            if label != winner and self.label_people[label] > 0:
                self.outvoted[unit] += self.label_people[label]
            self.label_nodes[label], self.label_people[label] = 0, 0
        if not n_present:
            n_unassigned = 0
        self.n_split += (n_present > 1) - self.is_split[unit]
        self.n_joining += n_unassigned - self.joining[unit]
        self.is_split[unit], self.joining[unit] = n_present > 1, n_unassigned
        self.winners[unit], self.is_stale[unit] = winner, False

    cdef inline bint beats(self, uint16_t label, uint16_t other) noexcept nogil:
        if self.label_people[label] != self.label_people[other]:
            return self.label_people[label] > self.label_people[other]
        if self.label_nodes[label] != self.label_nodes[other]:
            return self.label_nodes[label] > self.label_nodes[other]
        return label < other

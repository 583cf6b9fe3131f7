"""The compiled steps of the node orders. Callers vouch that every node number is in range."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cimport twodelta._ensemble.reshape.paths as paths
cimport twodelta._ensemble.reshape.shortening as shortening
cimport twodelta._ensemble.reshape.sketches as sketches
cimport twodelta._ensemble.reshape.sweeps as sweeps

import numpy as np

cdef enum:
    MAX_PASSES = 8
    NODES_PER_STRETCH = 1024  # between looks at Ctrl-C

# The least size of a piece, partition by partition: districts may be of any scale.
cdef tuple SIZES = (8, 16, 32, 64, 128, 256)


cdef inline sketches.Sketches metric_of(uint8_t[:, ::1] colours) noexcept:
    return sketches.Sketches(&colours[0, 0], colours.shape[1])


def breadth_first(int64_t[::1] starts, int32_t[::1] neighbours):
    """Every node, one component after another, each swept from a node on its rim."""
    cdef Py_ssize_t done = 0, n = len(starts) - 1
    cdef int32_t root
    cdef int32_t[::1] depths = np.full(n, sweeps.UNSEEN, np.int32)
    cdef int32_t[::1] queue = np.empty(n, np.int32)
    with nogil:
        for root in range(n):
            if depths[root] == sweeps.UNSEEN:
                done += sweeps.sweep_from_rim(
                    &starts[0], &neighbours[0], root, &depths[0], &queue[done]
                )
    return np.asarray(queue)


def sketch(Py_ssize_t n_nodes, edges, uint8_t n_partitions):
    """Each node's colour in each of so many random partitions."""
    cdef uint8_t[:, ::1] colours = np.empty((n_nodes, n_partitions), np.uint8)
    cdef int32_t[::1] pairs = np.ravel(edges).astype(np.int32)
    cdef int32_t[::1] parents = np.empty(n_nodes, np.int32)
    cdef sketches.Sketches metric = metric_of(colours)
    cdef sketches.Edge* shuffled = <sketches.Edge*>&pairs[0]
    cdef Py_ssize_t i, n_edges = len(edges)
    cdef uint64_t state = 0
    cdef int32_t size
    for i in range(n_partitions):
        size = SIZES[i % len(SIZES)]
        with nogil:
            sketches.shuffle(shuffled, n_edges, &state)
            sketches.grow(shuffled, n_edges, &parents[0], n_nodes, size)
            sketches.colour(&metric, i, &parents[0], n_nodes, sketches.draw(&state))
        PyErr_CheckSignals()
    return np.asarray(colours)


cdef class Paths:
    """Numbered paths that cover the nodes; at first, each node is one."""

    cdef uint8_t[:, ::1] colours
    cdef int32_t[::1] links, ends

    def __init__(self, colours):
        self.colours, self.links = colours, np.zeros(len(colours), np.int32)
        self.ends = np.arange(len(colours), dtype=np.int32).repeat(2)

    cdef paths.Paths view(self) noexcept:
        cdef paths.Paths out
        out.metric, out.links = metric_of(self.colours), &self.links[0]
        out.ends, out.count = <paths.Ends*>&self.ends[0], len(self.ends) // 2
        return out

    def pair_up(self, pairs):
        """Join paths by these pairs, the first preferred, and return each path's new number."""
        cdef paths.Paths old = self.view()
        cdef int64_t[::1] flat = np.ravel(pairs), parents = np.empty(old.count, np.int64)
        cdef int32_t[::1] joined = np.empty_like(self.ends)
        cdef Py_ssize_t count, n_pairs = len(pairs)
        with nogil:
            count = paths.pair_up(&old, &flat[0], n_pairs, &parents[0], <paths.Ends*>&joined[0])
        self.ends = joined[:2 * count]
        return np.asarray(parents)

    def walk(self):
        """The nodes, one path after another."""
        cdef paths.Paths current = self.view()
        cdef int32_t[::1] order = np.empty_like(self.links)
        paths.walk(&current, &order[0])
        return np.asarray(order)


def shorten(int32_t[::1] order, colours, int64_t[::1] starts, int32_t[::1] neighbours):
    """Change `order` in place, trying to set each node beside its neighbours in the graph."""
    cdef Py_ssize_t first, node, n = len(order)
    cdef int32_t[::1] places = np.argsort(order).astype(np.int32)
    cdef uint8_t[::1] unsettled = np.ones(n, np.uint8)
    cdef shortening.Path path
    path.metric, path.n_nodes = metric_of(colours), n
    path.order, path.places, path.unsettled = &order[0], &places[0], &unsettled[0]
    for _ in range(MAX_PASSES):
        for first in range(0, n, NODES_PER_STRETCH):
            with nogil:
                for node in range(first, min(first + NODES_PER_STRETCH, n)):
                    if path.unsettled[node]:
                        shortening.settle(
                            &path, node, &neighbours[starts[node]], starts[node + 1] - starts[node]
                        )
            PyErr_CheckSignals()

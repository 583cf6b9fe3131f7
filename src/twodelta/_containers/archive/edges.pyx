"""The part of a graph that an archive's plans are coded against."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport int16_t, uint8_t, uint32_t
from libc.string cimport memcpy

cimport twodelta._kernels.archive_steps as steps

import struct

import numpy as np

cnp.import_array()

MAX_NODES = 1 << 24
MAX_EDGES = 1 << 26

cdef object HEAD = struct.Struct("<IIB")
cdef bytes PADDING = bytes(8)

cdef enum:
    MAX_ORDER = 24


cdef class EdgeGraph:
    """Never changes, so threads may share it."""

    cdef void* hold(self, size_t n, dtype) except NULL:
        self.arrays.append(np.zeros(n + steps.GATHER, dtype))
        return cnp.PyArray_DATA(self.arrays[len(self.arrays) - 1])

    cdef int make_room(self, size_t n_nodes, size_t n_edges) except -1:
        self.arrays = []
        self.graph.n_nodes, self.graph.n_edges = n_nodes, n_edges
        self.graph.ends = <uint32_t*>self.hold(2 * n_edges, np.uint32)
        self.graph.first = <uint32_t*>self.hold(n_nodes + 1, np.uint32)
        self.graph.neighbours = <uint32_t*>self.hold(2 * n_edges, np.uint32)
        self.graph.arcs = <uint32_t*>self.hold(2 * n_edges, np.uint32)
        self.graph.shares = <int16_t*>self.hold(n_nodes, np.int16)
        return 0

    @staticmethod
    def pack(size_t n_nodes, const uint32_t[:, ::1] ends not None):
        """The stored form of distinct edges, which are sorted and have the lower end first."""
        cdef EdgeGraph edges = EdgeGraph()
        cdef steps.BitString out
        edges.make_room(n_nodes, ends.shape[0])
        if ends.shape[0]:
            memcpy(edges.graph.ends, &ends[0, 0], 8 * ends.shape[0])
        lengths = []
        for order in range(int(n_nodes - 1).bit_length() + 1):
            out.bytes, out.at = NULL, 0
            steps.pack_edges(&edges.graph, &out, order)
            lengths.append(out.at)
        order, n_bytes = lengths.index(min(lengths)), (min(lengths) + 7) // 8
        cdef cnp.ndarray packed = np.zeros(n_bytes + len(PADDING), np.uint8)
        out.bytes, out.at = <uint8_t*>cnp.PyArray_DATA(packed), 0
        steps.pack_edges(&edges.graph, &out, order)
        return HEAD.pack(n_nodes, ends.shape[0], order) + packed[:n_bytes].tobytes()

    @staticmethod
    def unpack(bytes stored not None):
        """Raises ValueError with the problem."""
        cdef EdgeGraph edges = EdgeGraph()
        cdef steps.BitString source
        if len(stored) < HEAD.size:
            raise ValueError("they end too soon")
        n_nodes, n_edges, order = HEAD.unpack_from(stored)
        if not 0 < n_nodes <= MAX_NODES or n_edges > MAX_EDGES:
            raise ValueError(
                f"they claim {n_nodes:,} nodes and {n_edges:,} edges; the limits are 2^24 and 2^26"
            )
        cdef bytes padded = stored[HEAD.size:] + PADDING
        source.bytes, source.at = <uint8_t*>PyBytes_AS_STRING(padded), 0
        source.n_bits = 8 * (len(stored) - HEAD.size)
        if order > MAX_ORDER or 2 * n_nodes + n_edges > source.n_bits:
            raise ValueError("they claim more nodes and edges than their bytes can hold")
        edges.make_room(n_nodes, n_edges)
        if not steps.unpack_edges(&edges.graph, &source, order):
            raise ValueError("they do not fit their numbers of nodes and edges")
        steps.link_edges(&edges.graph)
        return edges

    @property
    def n_nodes(self):
        return self.graph.n_nodes

    def ends(self):
        """Sorted, as int64 of shape (edges, 2)."""
        return self.arrays[0][:2 * self.graph.n_edges].astype(np.int64).reshape(-1, 2)

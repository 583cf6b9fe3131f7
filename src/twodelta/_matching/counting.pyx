"""The passes over a plan that every call makes, to find its labels and check its order."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t, uint64_t

import numpy as np

cnp.import_array()


cdef inline cnp.ndarray contiguous(values, int type_number):
    """Quicker to get than a memoryview, which counts for a small plan."""
    return cnp.PyArray_FROM_OTF(values, type_number, cnp.NPY_ARRAY_IN_ARRAY)


def count_cuts(plan, edges):
    """How many of the edges join two labels."""
    cdef cnp.ndarray labels = contiguous(plan, cnp.NPY_UINT16)
    cdef cnp.ndarray pairs = contiguous(edges, cnp.NPY_INT64)
    cdef const uint16_t* label = <uint16_t*>cnp.PyArray_DATA(labels)
    cdef const uint64_t* ends = <uint64_t*>cnp.PyArray_DATA(pairs)
    cdef uint64_t i, one, other, n_cut = 0, n_nodes = cnp.PyArray_SIZE(labels)
    for i in range(<size_t>cnp.PyArray_SIZE(pairs) // 2):
        one, other = ends[2 * i], ends[2 * i + 1]
        if one >= n_nodes or other >= n_nodes:
            raise IndexError(f"Edge {i:,} does not lie among {n_nodes:,} nodes.")
        n_cut += label[one] != label[other]
    return n_cut


def sizes_of_labels(plan):
    """The labels that it has, which rise, and how many nodes have each."""
    # A copy, or another thread could raise a label between the two passes.
    cdef cnp.ndarray labels = cnp.PyArray_NewCopy(contiguous(plan, cnp.NPY_UINT16), cnp.NPY_CORDER)
    cdef const uint16_t* label = <uint16_t*>cnp.PyArray_DATA(labels)
    cdef size_t i, n_nodes = cnp.PyArray_SIZE(labels)
    cdef uint16_t highest = 0
    for i in range(n_nodes):
        highest = max(highest, label[i])
    cdef cnp.ndarray sizes = np.zeros(highest + 1, np.int64)
    cdef int64_t* size = <int64_t*>cnp.PyArray_DATA(sizes)
    for i in range(n_nodes):
        size[label[i]] += 1
    [found] = sizes.nonzero()
    return found.astype(np.uint16), sizes[found]


def counts_up(numbers):
    """Whether they are 0, 1, 2, ..."""
    cdef cnp.ndarray places = contiguous(numbers, cnp.NPY_INT64)
    cdef const int64_t* place = <int64_t*>cnp.PyArray_DATA(places)
    cdef int64_t i, differences = 0
    for i in range(cnp.PyArray_SIZE(places)):
        differences |= place[i] ^ i
    return differences == 0

"""The buffers that hold one plan, padded and aligned for the scans."""

from libc.stdint cimport uint8_t, uint16_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free

cimport twodelta._kernels.scan as scan


cdef struct Plan:
    const scan.Scans* scans
    void* memory
    size_t room
    size_t n_nodes  # 0 before the first plan
    uint16_t* labels
    uint16_t* spare  # a second plan, for whoever needs one
    uint64_t* marks  # a bit per node
    scan.Pair pair


cdef inline bint reserve(Plan* plan, size_t n_nodes) noexcept nogil:
    """Make room for `n_nodes`. The contents are lost if it has to grow."""
    if n_nodes <= plan.room:
        return True
    cdef size_t padded = (n_nodes + scan.PADDING + 511) // 512 * 512
    cdef void* memory = calloc(4 * padded + padded // 4 + 64, 1)
    if memory == NULL:
        return False
    free(plan.memory)
    plan.memory, plan.room = memory, padded - scan.PADDING
    plan.labels = <uint16_t*>(<uint8_t*>memory + 64 - <uintptr_t>memory % 64)
    plan.spare = plan.labels + padded
    plan.marks = <uint64_t*>(plan.spare + padded)
    plan.pair.bits = plan.marks + padded // 64
    return True


cdef inline void release(Plan* plan) noexcept nogil:
    free(plan.memory)

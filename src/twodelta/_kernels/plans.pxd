"""One plan, padded and aligned for the scans, and the ways to change it."""

from libc.stdint cimport uint8_t, uint16_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free

cimport twodelta._kernels.districts as districts
cimport twodelta._kernels.scan as scan


cdef struct Plan:
    const scan.Scans* scans
    void* memory
    size_t room
    size_t n_nodes  # 0 before the first plan
    uint16_t* labels  # whoever changes them in another way than those below calls `forget_sets`
    uint16_t* spare  # a second plan, for whoever needs one
    uint64_t* marks  # a bit per node
    districts.Held held
    scan.Pair pair


cdef inline bint reserve(Plan* plan, size_t n_nodes) noexcept nogil:
    """Make room for `n_nodes`. The contents are lost if it has to grow."""
    if n_nodes <= plan.room:
        return True
    cdef size_t padded = (n_nodes + scan.PADDING + 511) // 512 * 512
    cdef size_t n_words = padded // 64
    cdef void* memory = calloc(64 + 4 * padded + n_words * (16 + sizeof(scan.Moved)), 1)
    if memory == NULL:
        return False
    free(plan.memory)
    plan.memory, plan.room = memory, padded - scan.PADDING
    plan.labels = <uint16_t*>(<uint8_t*>memory + 64 - <uintptr_t>memory % 64)
    plan.spare = plan.labels + padded
    plan.marks = <uint64_t*>(plan.spare + padded)
    plan.pair.bits = plan.marks + n_words
    plan.pair.moved = <scan.Moved*>(plan.pair.bits + n_words)
    return True


cdef inline void release(Plan* plan) noexcept nogil:
    free(plan.memory)
    districts.release(&plan.held)


cdef inline void forget_sets(Plan* plan) noexcept nogil:
    plan.held.n_sets = 0


cdef inline scan.Set gathered(Plan* plan, uint16_t label, const uint64_t* among) noexcept nogil:
    cdef scan.Set nodes = districts.find(&plan.held, label)
    if nodes.nodes == NULL:
        nodes = districts.add(&plan.held, label)
        plan.scans.gather(plan.labels, plan.n_nodes, label, among, nodes)
    return nodes


cdef inline bint choose_pair(Plan* plan, uint16_t a, uint16_t b) noexcept nogil:
    """Give `plan.pair` two labels and their sets. False if there is no memory."""
    return choose_pair_among(plan, a, b, NULL)


cdef inline bint choose_pair_among(
    Plan* plan, uint16_t a, uint16_t b, const uint64_t* among
) noexcept nogil:
    """Sets that are found `among` some blocks serve for this pair alone, and must be forgotten."""
    cdef scan.Pair* pair = &plan.pair
    pair.a, pair.b = a, b
    pair.of_a, pair.of_b = districts.find(&plan.held, a), districts.find(&plan.held, b)
    if pair.of_a.nodes == NULL or pair.of_b.nodes == NULL:
        if not districts.make_room(&plan.held, plan.n_nodes, max(a, b)):
            return False
        pair.of_a, pair.of_b = gathered(plan, a, among), gathered(plan, b, among)
        pair.n_occupied = plan.held.n_occupied
    return True


cdef inline void flip_if_held(Plan* plan, uint16_t label, size_t node) noexcept nogil:
    cdef scan.Set nodes = districts.find(&plan.held, label)
    if nodes.nodes != NULL:
        scan.flip(nodes, node >> 6, <uint64_t>1 << (node & 63))


cdef inline void move(Plan* plan, size_t node, uint16_t label) noexcept nogil:
    flip_if_held(plan, plan.labels[node], node)
    flip_if_held(plan, label, node)
    plan.labels[node] = label

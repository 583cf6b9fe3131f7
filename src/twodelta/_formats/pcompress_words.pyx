"""pcompress's big-endian words: a node's position, a rise in the label, or the end of a step."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memset

cimport twodelta._kernels.scan as scan

cdef enum:
    RAISE_LABEL = 0xFFFE  # by the one byte that follows
    END_STEP = 0xFFFF
    N_LABELS = 256
    LONGEST_STEP = 1048576  # bytes: eight times what it takes to list every node
    CHUNK = 16  # nodes compared at once

cdef enum Status:
    OK, INCOMPLETE, HIGH_LABEL, UNKNOWN_NODE, ENDLESS, MISSING_NODE

MAX_NODES = RAISE_LABEL
MAX_LABEL = N_LABELS - 1

cdef dict PROBLEMS = {
    HIGH_LABEL: "a label is over 255",
    UNKNOWN_NODE: "a step names a node that the first plan does not have",
    ENDLESS: "a step is over the limit of 1 MiB",
    MISSING_NODE: "the first step does not list every node",
}


cdef inline Py_ssize_t give_label(
    uint16_t* plan, size_t n_nodes, uint16_t label, const uint8_t* data, Py_ssize_t at,
    Py_ssize_t size
) noexcept nogil:
    """To the nodes that are listed from `at` on, four at a time. Returns where it stopped."""
    cdef uint64_t words
    cdef size_t node
    cdef int i
    while at + 8 <= size:
        words = scan.load_be64(data + at)
        for i in range(4):
            node = <uint16_t>(words >> (48 - 16 * i))
            if node >= n_nodes:
                return at + 2 * i
            plan[node] = label
        at += 8
    return at


cdef class PcompressDecoder:
    """Feed it bytes and read plans. After damage it reads nothing more, and has a `problem`."""

    cdef uint16_t plan[RAISE_LABEL]
    cdef uint8_t listed[RAISE_LABEL]
    cdef bytes data
    cdef Py_ssize_t at
    cdef unsigned label
    cdef Status status
    cdef bint is_ready, is_repeat  # of a step that has ended and not been read
    cdef int64_t base
    cdef readonly int64_t step_offset
    cdef readonly Py_ssize_t n_nodes

    def __cinit__(self):
        self.data = b""

    @property
    def offset(self):
        return self.base + self.at

    @property
    def problem(self):
        return PROBLEMS.get(self.status)

    @property
    def inside_step(self):
        return self.base + len(self.data) > self.step_offset

    def feed(self, bytes more not None):
        """`n_nodes` is 0 until the first step has been fed."""
        self.data, self.base, self.at = self.data[self.at:] + more, self.base + self.at, 0
        if self.n_nodes == 0:
            self.advance(<const uint8_t*><const char*>self.data, len(self.data))

    cdef bint advance(self, const uint8_t* data, Py_ssize_t size) noexcept nogil:
        """Whether a step has ended."""
        if not self.is_ready and self.status <= INCOMPLETE:
            self.status = self.play(data, size)
            if self.status <= INCOMPLETE and self.base + self.at - self.step_offset > LONGEST_STEP:
                self.status = ENDLESS
            if self.status == OK and self.n_nodes == 0:
                self.status = self.count_nodes()
            if self.status == OK:
                self.is_repeat = self.base + self.at == self.step_offset + 2
                self.is_ready, self.label, self.step_offset = True, 0, self.base + self.at
        return self.is_ready

    cdef inline Status play(self, const uint8_t* data, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t at = self.at
        cdef unsigned word, label = self.label, n_nodes = self.n_nodes or RAISE_LABEL
        cdef bint is_first = self.n_nodes == 0
        cdef Status status = INCOMPLETE
        while True:
            if not is_first:
                at = give_label(self.plan, n_nodes, <uint16_t>label, data, at, size)
            if at + 2 > size:
                break
            word = data[at] << 8 | data[at + 1]
            if word < n_nodes:
                self.plan[word] = <uint16_t>label
                if is_first:
                    self.listed[word] = True
                at += 2
            elif word == END_STEP:
                at, status = at + 2, OK
                break
            elif word != RAISE_LABEL:
                status = UNKNOWN_NODE
                break
            elif at + 3 > size:
                break
            elif label + data[at + 2] >= N_LABELS:
                status = HIGH_LABEL
                break
            else:
                at, label = at + 3, label + data[at + 2]
        self.at, self.label = at, label
        return status

    cdef Status count_nodes(self) noexcept nogil:
        cdef Py_ssize_t n = RAISE_LABEL
        while n and not self.listed[n - 1]:
            n -= 1
        if n == 0 or memchr(self.listed, 0, n) != NULL:
            return MISSING_NODE
        self.n_nodes = n
        return OK

    def read(self, uint16_t[:, ::1] rows not None, int64_t[::1] counts not None):
        """Fill `rows` with plans that last `counts` samples, and give their number."""
        cdef bytes held = self.data
        cdef const uint8_t* data = <const uint8_t*><const char*>held
        cdef Py_ssize_t n = 0, size = len(held), room = min(rows.shape[0], counts.shape[0])
        if self.n_nodes == 0 or rows.shape[1] != self.n_nodes:
            raise ValueError("The rows must be as wide as the first plan.")
        with nogil:
            while self.advance(data, size):
                if n and self.is_repeat:
                    counts[n - 1] += 1
                elif n < room:
                    memcpy(&rows[n, 0], self.plan, 2 * self.n_nodes)
                    counts[n] = 1
                    n += 1
                else:
                    break
                self.is_ready = False
        return n


cdef class PcompressEncoder:
    """Lists the nodes that change, by label and then by position. It never exchanges labels."""

    cdef uint16_t plan[RAISE_LABEL]
    cdef uint16_t moved[RAISE_LABEL]
    cdef Py_ssize_t n_nodes

    def __cinit__(self, Py_ssize_t n_nodes):
        if not 0 < n_nodes <= RAISE_LABEL:
            raise ValueError("pcompress has room for 1 to 65,534 nodes.")
        self.n_nodes = n_nodes
        memset(self.plan, 0xFF, 2 * n_nodes)

    cdef Py_ssize_t find_moves(self, const uint16_t* plan) noexcept nogil:
        cdef Py_ssize_t chunk, at, i, n = 0
        for chunk in range((self.n_nodes + CHUNK - 1) // CHUNK):
            at = chunk * CHUNK
            if at + CHUNK > self.n_nodes or memcmp(self.plan + at, plan + at, 2 * CHUNK):
                for i in range(at, min(at + CHUNK, self.n_nodes)):
                    self.moved[n] = <uint16_t>i
                    n += self.plan[i] != <uint8_t>plan[i]
                    self.plan[i] = <uint8_t>plan[i]
        return n

    cdef uint8_t* put_moves(self, uint8_t* at, Py_ssize_t n) noexcept nogil:
        cdef int sizes[N_LABELS]
        cdef uint8_t* places[N_LABELS]
        cdef Py_ssize_t i
        cdef int label, current = 0
        memset(sizes, 0, sizeof(sizes))
        for i in range(n):
            sizes[self.plan[self.moved[i]]] += 2
        for label in range(N_LABELS):
            if sizes[label] and label > current:
                at[0], at[1], at[2] = 0xFF, 0xFE, label - current
                at, current = at + 3, label
            places[label] = at
            at += sizes[label]
        for i in range(n):
            label = self.plan[self.moved[i]]
            places[label][0], places[label][1] = self.moved[i] >> 8, self.moved[i] & 0xFF
            places[label] += 2
        return at

    def encode(self, const uint16_t[:, ::1] rows not None):
        """A step for each row. The caller has checked that no label is over MAX_LABEL."""
        if rows.shape[1] != self.n_nodes:
            raise ValueError("The rows must be as wide as the first plan.")
        cdef Py_ssize_t row, most = 2 * self.n_nodes + 3 * min(self.n_nodes, N_LABELS) + 2
        cdef bytearray out = bytearray(rows.shape[0] * most)
        cdef uint8_t* start = <uint8_t*><char*>out
        cdef uint8_t* at = start
        with nogil:
            for row in range(rows.shape[0]):
                at = self.put_moves(at, self.find_moves(&rows[row, 0]))
                at[0] = at[1] = 0xFF
                at += 2
        return start[:at - start]

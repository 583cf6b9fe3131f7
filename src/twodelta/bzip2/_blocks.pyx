"""The compiled face of the encoder: fill a block, encode it, and join encoded blocks."""

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport uint8_t, uint16_t, uint32_t

cimport twodelta.bzip2._bits as bits
cimport twodelta.bzip2._crc as crc
cimport twodelta.bzip2._mtf as mtf
cimport twodelta.bzip2._runs as runs
cimport twodelta.bzip2._sort as sort
cimport twodelta.bzip2._tables as tables


cdef crc.Table crc_table
crc.tabulate(&crc_table)


@cython.internal
cdef class Memory:
    """Room that is not cleared, so that pages which go unused cost nothing."""

    cdef void* start
    cdef size_t size

    cdef void* reserve(self, size_t size) except NULL:
        if size > self.size:
            PyMem_RawFree(self.start)
            self.size = 0
            self.start = PyMem_RawMalloc(size)
            if not self.start:
                raise MemoryError
            self.size = size
        return self.start

    def __dealloc__(self):
        PyMem_RawFree(self.start)


cdef class Block:
    """Input after the first stage; once encoded, its bits."""

    cdef Memory memory
    cdef runs.Block content
    cdef uint32_t crc
    cdef bytes encoded
    cdef size_t n_bits

    def __cinit__(self, int level):
        self.memory = Memory()
        self.content.capacity = 100_000 * level - 19
        self.content.data = <uint8_t*>self.memory.reserve(self.content.capacity)

    def __len__(self):
        return self.content.size

    @property
    def full(self):
        return self.content.full

    def fill(self, const uint8_t[::1] data, bint final):
        """Take what fits of `data`, and return how much that was."""
        cdef size_t taken
        with nogil:
            taken = runs.fill(&self.content, &data[0], data.shape[0], final)
            self.crc = crc.extend(&crc_table, self.crc, &data[0], taken)
        return taken


cdef class BlockEncoder:
    """The working memory for one block at a time."""

    cdef Memory scratch, symbols, selectors, output

    def __cinit__(self):
        self.scratch, self.symbols = Memory(), Memory()
        self.selectors, self.output = Memory(), Memory()

    def encode(self, Block block not None):
        """Encode a block that is not empty."""
        cdef size_t n = block.content.size
        cdef void* scratch = self.scratch.reserve(sort.scratch_size(n))
        cdef uint8_t* start = <uint8_t*>self.output.reserve(bits.block_bound(n + 1))
        cdef bits.Writer out = bits.Writer(start, 0, 0)
        cdef sort.Sorted rotations
        cdef mtf.Symbols symbols
        cdef tables.Tables chosen
        symbols.data = <uint16_t*>self.symbols.reserve(2 * (n + 1 + mtf.SLACK))
        chosen.selectors = <uint8_t*>self.selectors.reserve(tables.count_groups(n + 1))
        with nogil:
            rotations = sort.transform(block.content.data, n, scratch)
            mtf.encode(rotations.last, rotations.copies, &symbols)
            tables.choose(&symbols, &chosen)
            bits.put_block(&out, block.crc, rotations.origin, &symbols, &chosen)
        block.n_bits = 8 * (out.dst - start) + out.unfinished
        block.encoded = start[:(block.n_bits + 7) // 8]


cdef class BlockJoiner:
    """Joins encoded blocks, which end between bytes. Each call returns the bytes it completes."""

    cdef Memory memory
    cdef bits.Writer out
    cdef uint32_t crc

    def __cinit__(self):
        self.memory = Memory()

    cdef uint8_t* rewind(self, size_t n_bits) except NULL:
        self.out.dst = <uint8_t*>self.memory.reserve(n_bits // 8 + 1 + bits.SLACK)
        return self.out.dst

    def start(self, int level):
        cdef uint8_t* start = self.rewind(32)
        bits.put_start(&self.out, level)
        return start[:self.out.dst - start]

    def add(self, Block block not None):
        cdef uint8_t* start = self.rewind(block.n_bits)
        bits.put_bits(&self.out, block.encoded, block.n_bits)
        self.crc = (self.crc << 1 | self.crc >> 31) ^ block.crc
        return start[:self.out.dst - start]

    def end(self):
        cdef uint8_t* start = self.rewind(88)
        bits.put_end(&self.out, self.crc)
        return start[:self.out.dst - start]

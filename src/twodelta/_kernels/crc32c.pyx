"""The CRC-32C that bundles and integer columns use."""

from libc.stdint cimport uint8_t, uint32_t


cdef extern from "twodelta/_kernels/crc32c.h" nogil:
    ctypedef uint32_t (*CrcFunction "td_crc_function")(uint32_t, const uint8_t*, size_t) noexcept
    void td_prepare_crc()
    CrcFunction td_crc_for(int level)
    int td_default_level()


td_prepare_crc()
cdef CrcFunction extend = td_crc_for(td_default_level())


def crc32c(const uint8_t[::1] data not None, uint32_t crc=0):
    """The checksum of `data`, after any earlier bytes whose checksum is `crc`."""
    if data.shape[0]:
        with nogil:
            crc = extend(crc, &data[0], data.shape[0])
    return crc

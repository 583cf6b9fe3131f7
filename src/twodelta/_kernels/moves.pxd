"""Moves: each is a node as two words, the lower first, and then its new label.

A frame of them lists nodes that rise and whose labels change. Only an archive takes or gives such
frames, and only after a snapshot, so they need no checking.
"""

from libc.stdint cimport uint16_t, uint32_t

cimport twodelta._kernels.frames as frames


cdef enum:
    FEW = 256  # the most that a writer sends in this form


cdef inline uint32_t node_at(const uint16_t* words, size_t i) noexcept nogil:
    return words[3 * i] | <uint32_t>words[3 * i + 1] << 16


cdef inline uint16_t label_at(const uint16_t* words, size_t i) noexcept nogil:
    return words[3 * i + 2]


cdef inline void put(uint16_t* words, size_t i, uint32_t node, uint16_t label) noexcept nogil:
    words[3 * i], words[3 * i + 1], words[3 * i + 2] = <uint16_t>node, <uint16_t>(node >> 16), label


cdef inline frames.Frame* draft(frames.Batch* batch, size_t n_moves) noexcept nogil:
    """Room for that many, or NULL."""
    cdef frames.Frame* frame = frames.draft(batch, 3 * n_moves)
    if frame != NULL:
        frame.is_moves = True
    return frame


cdef inline void append(
    frames.Batch* batch, frames.Frame* frame, uint32_t node, uint16_t label
) noexcept nogil:
    put(batch.words + frame.start + frame.n_words, 0, node, label)
    frame.n_words += 3


cdef inline size_t count(const frames.Frame* frame) noexcept nogil:
    return frame.n_words // 3

"""A frame that lists the nodes that move, rising, each as two words and then its new label.

Unlike a delta, it takes no pass over the plan to make or to play.
"""

from libc.stdint cimport uint16_t, uint32_t

cimport twodelta._kernels.frames as frames


cdef enum:
    FEW = 256  # the most that a writer sends in this form


cdef inline frames.Frame* draft(frames.Batch* batch, size_t n_moves) noexcept nogil:
    """Room for that many, or NULL."""
    cdef frames.Frame* frame = frames.draft(batch, 3 * n_moves)
    if frame != NULL:
        frame.is_moves = True
    return frame


cdef inline void append(
    frames.Batch* batch, frames.Frame* frame, uint32_t node, uint16_t label
) noexcept nogil:
    cdef uint16_t* words = batch.words + frame.start + frame.n_words
    words[0], words[1], words[2] = <uint16_t>node, <uint16_t>(node >> 16), label
    frame.n_words += 3


cdef inline size_t count(const frames.Frame* frame) noexcept nogil:
    return frame.n_words // 3


cdef inline uint32_t node_at(const uint16_t* words, size_t i) noexcept nogil:
    return words[3 * i] | <uint32_t>words[3 * i + 1] << 16


cdef inline void play(
    uint16_t* labels, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    cdef size_t i
    for i in range(count(frame)):
        labels[node_at(words, i)] = words[3 * i + 2]

"""Columns of CSV cells, put side by side as lines."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.string cimport memchr, memcpy

import numpy as np


cdef inline Py_ssize_t cell_length(const char* cell, Py_ssize_t n_left) noexcept nogil:
    """Up to the next comma that is not between quotes, or else to the end."""
    cdef const char* comma
    cdef bint is_quoted = False
    cdef Py_ssize_t i
    if n_left and cell[0] != b'"':
        comma = <const char*>memchr(cell, b",", n_left)
        return n_left if comma == NULL else comma - cell
    for i in range(n_left):
        if cell[i] == b"," and not is_quoted:
            return i
        is_quoted ^= cell[i] == b'"'
    return n_left


def lines_of(list columns not None, size_t n_rows):
    """Each column is its `n_rows` cells as they would stand in one line, with no line ending."""
    if n_rows == 0:
        return b""
    cdef Py_ssize_t[::1] starts = np.zeros(len(columns), np.intp)
    cdef Py_ssize_t size = sum(map(len, columns)) + len(columns)
    cdef bytes column, lines = PyBytes_FromStringAndSize(NULL, size)
    cdef char* out = PyBytes_AS_STRING(lines)
    cdef const char* cell
    cdef Py_ssize_t i, length, n_columns = len(columns)
    for _ in range(n_rows):
        for i in range(n_columns):
            column = columns[i]
            if starts[i] > len(column):
                raise ValueError(f"Column {i} has fewer than {n_rows:,} cells.")
            cell = PyBytes_AS_STRING(column) + starts[i]
            length = cell_length(cell, len(column) - starts[i])
            memcpy(out, cell, length)
            out[length] = b"," if i + 1 < n_columns else b"\n"
            out += length + 1
            starts[i] += length + 1
    if out != PyBytes_AS_STRING(lines) + size:
        raise ValueError(f"A column has more than {n_rows:,} cells.")
    return lines

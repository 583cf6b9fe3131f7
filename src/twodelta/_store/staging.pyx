"""The usual values of a write, which are taken without a Python call.

Whatever is unusual or wrong is declined, and `WriterColumns` then takes it or says why not.
"""

cimport numpy as cnp
from cpython.dict cimport PyDict_GetItem, PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from twodelta._model.growing_column cimport GrowingColumn, is_weight, put_float, put_int

import numpy as np

cnp.import_array()

cdef object FLOAT16 = np.float16, FLOAT32 = np.float32, BOOL = np.bool_


cdef inline bint put_index(GrowingColumn column, int64_t start, value, int64_t n) except -1:
    cdef int overflow
    cdef int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow and put_int(column, start, integer, n)


cdef inline bint put_value(GrowingColumn column, int64_t start, value, int64_t n) except -1:
    cdef float single
    if isinstance(value, int):
        return put_index(column, start, value, n)
    if type(value) is FLOAT32:
        cnp.PyArray_ScalarAsCtype(value, &single)
        return put_float(column, start, single, n)
    if isinstance(value, float):
        return put_float(column, start, PyFloat_AS_DOUBLE(value), n)
    if isinstance(value, cnp.integer):
        return not cnp.is_timedelta64_object(value) and put_index(column, start, value, n)
    if type(value) is BOOL:
        return put_int(column, start, <bint>value, n)
    return type(value) is FLOAT16 and put_float(column, start, value, n)


cdef inline bint put_weight(GrowingColumn column, int64_t start, value, int64_t n) except -1:
    if isinstance(value, float):
        return is_weight(PyFloat_AS_DOUBLE(value)) and put_value(column, start, value, n)
    is_number = type(value) is int or type(value) is FLOAT32
    return is_number and put_value(column, start, value, n) and is_weight(value)


cdef class ColumnStager:
    """The base of `WriterColumns`, which sets its attributes."""

    def __cinit__(self):
        self._active = {}

    @property
    def _active(self):
        return self.active

    @_active.setter
    def _active(self, dict active not None):
        self.active, self.names, self.columns = active, tuple(active), tuple(active.values())

    cdef bint stage_usual(self, int64_t start, given, weight, int64_t n_samples) except -1:
        """What it has put before it declines is replaced, as are a refused plan's values."""
        cdef Py_ssize_t i, place = 0
        cdef PyObject* name
        cdef PyObject* value
        if start <= self._first_sample or n_samples > self._sure_to_fit - start:
            return False
        if self._weights is None:
            if weight is not None:
                return False
        elif not put_weight(self._weights, start, weight, n_samples):
            return False
        if given is None:
            return len(self.names) == 0
        if type(given) is not dict or len(<dict>given) != len(self.names):
            return False
        for i in range(len(self.names)):
            # Most callers give the very same names in the same order, which need no looking up.
            if not PyDict_Next(given, &place, &name, &value) or <object>name is not self.names[i]:
                value = PyDict_GetItem(given, self.names[i])
            if value == NULL:
                return False
            if not put_value(<GrowingColumn>self.columns[i], start, <object>value, n_samples):
                return False
        return True

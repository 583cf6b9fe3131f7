"""What callers give as plans, turned into uint16 labels or refused."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint16_t, uint64_t, uintptr_t
from libc.string cimport memchr

cimport twodelta._core as core
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves

import numbers
from collections.abc import Mapping

import numpy as np

from twodelta.errors import PlanError

cnp.import_array()

cdef extern from "Python.h":
    """
    /* An exact int from 0 to 65535, or -1, without a call: lists hold millions of them. */
    static inline Py_ssize_t td_small_label(PyObject *item) {
        Py_ssize_t value;
        if (!PyLong_CheckExact(item)) return -1;
    #if PY_VERSION_HEX >= 0x030C0000
        if (!PyUnstable_Long_IsCompact((PyLongObject *)item)) return -1;
        value = PyUnstable_Long_CompactValue((PyLongObject *)item);
    #else
        if ((size_t)Py_SIZE(item) > 1) return -1;
        value = Py_SIZE(item) * (Py_ssize_t)((PyLongObject *)item)->ob_digit[0];
    #endif
        return (size_t)value > 65535 ? -1 : value;
    }
    """
    Py_ssize_t small_label "td_small_label"(PyObject*) noexcept
    PyObject** PySequence_Fast_ITEMS(object) noexcept
    Py_ssize_t PySequence_Fast_GET_SIZE(object) noexcept


cdef enum:
    N_SHARED_INTS = 256
    INT_SIZE_BITS = 5


cdef uint64_t first_shared_int():
    """CPython has one object for each small int. The address of 0 if they lie in a row, or 0."""
    ints = list(range(N_SHARED_INTS))
    cdef uint64_t first = <uintptr_t><PyObject*>ints[0]
    for number, again in zip(ints, range(N_SHARED_INTS)):
        place = first + (<uint64_t>number << INT_SIZE_BITS)
        if number is not again or <uintptr_t><PyObject*>number != place:
            return 0
    return first if sizeof(PyObject*) == 8 else 0


cdef uint64_t SHARED_INTS = first_shared_int()


cdef inline bint are_shared_ints(PyObject** items, uint16_t* out, size_t n) noexcept:
    """If so, their addresses tell their values, and no object has to be looked at."""
    cdef uint64_t value_bits = (N_SHARED_INTS - 1) << INT_SIZE_BITS
    if SHARED_INTS == 0:
        return False
    return not ~value_bits & core.chosen_scans().narrow_from(
        out, <const uint64_t*>items, n, SHARED_INTS, INT_SIZE_BITS
    )


cdef inline bint is_plain(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISINTEGER(array) and cnp.PyArray_ISCARRAY_RO(array)


cdef inline bint narrowed(cnp.ndarray array, uint16_t* out, size_t n) noexcept:
    """Copy a plain array's values, and tell whether all were labels."""
    cdef int width = cnp.PyArray_ITEMSIZE(array)
    cdef uint64_t highest = 0xFFFF
    if cnp.PyArray_ISSIGNED(array) and width <= 2:
        highest = 0x7F if width == 1 else 0x7FFF
    return core.chosen_scans().narrow(out, cnp.PyArray_DATA(array), n, width) <= highest


cdef const uint16_t* quick_labels(plan, uint16_t* room, size_t n) noexcept:
    """The labels of a usual, good plan of `n` nodes, in place or in `room`; otherwise NULL."""
    cdef PyObject** items
    cdef Py_ssize_t label
    cdef size_t i
    if cnp.PyArray_CheckExact(plan):
        if cnp.PyArray_NDIM(plan) != 1 or <size_t>cnp.PyArray_DIM(plan, 0) != n:
            return NULL
        if not is_plain(plan):
            return NULL
        if cnp.PyArray_TYPE(plan) == cnp.NPY_UINT16:
            return <uint16_t*>cnp.PyArray_DATA(plan)
        return room if narrowed(plan, room, n) else NULL
    if (type(plan) is list or type(plan) is tuple) and <size_t>PySequence_Fast_GET_SIZE(plan) == n:
        items = PySequence_Fast_ITEMS(plan)
        if are_shared_ints(items, room, n):
            return room
        for i in range(n):
            label = small_label(items[i])
            if label < 0:
                return NULL
            room[i] = <uint16_t>label
        return room
    return NULL


cdef bint are_among(const uint16_t* labels, size_t n, bytes allowed) noexcept:
    """`allowed` has a byte for each of the 65,536 labels."""
    cdef const char* is_allowed = allowed
    cdef const char* gap = <const char*>memchr(is_allowed, 0, 65536)
    if gap == NULL:
        return True
    cdef uint16_t first_gap = gap - is_allowed, any_later = 0
    cdef size_t i
    for i in range(n):  # which has no branch, and so is far quicker than the next
        any_later |= labels[i] >= first_gap
    if not any_later:
        return True
    for i in range(n):
        if not is_allowed[labels[i]]:
            return False
    return True


def labels_in_frames(batches):
    """The set of those that any of their plans has."""
    cdef core.Frames batch
    cdef const frames.Frame* frame
    cdef unsigned char[::1] is_used = np.zeros(65536, np.uint8)
    cdef size_t i, word
    for batch in batches:
        for i in range(batch.batch.n_frames):
            frame = &batch.batch.frames[i]
            if frame.is_moves:
                for word in range(moves.count(frame)):
                    is_used[moves.label_at(batch.batch.words + frame.start, word)] = True
            elif frame.is_delta:
                is_used[frame.a] = True
                is_used[frame.b] |= frame.n_words > 1
            else:
                for word in range(frame.start, frame.start + frame.n_words, 2):
                    is_used[batch.batch.words[word]] = True
    return set(np.flatnonzero(is_used).tolist())


def plain_labels(list values not None):
    """As an array if they are all plain ints from 0 to 65535, and otherwise None."""
    cdef cnp.ndarray out = np.empty(len(values), np.uint16)
    if quick_labels(values, <uint16_t*>cnp.PyArray_DATA(out), cnp.PyArray_DIM(out, 0)) == NULL:
        return None
    return out


cdef object as_array(values):
    if isinstance(values, Mapping):
        raise PlanError(
            "A mapping from ids to labels needs a graph to be joined to.",
            remedy="Give `graph=`. A sequence of labels in node order needs none.",
        )
    if isinstance(values, (str, bytes)):
        raise PlanError("A plan is a sequence of integer labels, not text.")
    if hasattr(values, "mask") and np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), None, values.data)
    try:
        array = np.asarray(values)
    except ValueError:
        raise PlanError("A plan is a flat sequence of labels; this one holds sequences.") from None
    if array.ndim == 0:
        raise PlanError(f"A plan is an array, list or tuple, not {type(values).__name__}.")
    # NumPy would turn every label beside a text one into text, and the wrong node get the blame.
    return np.array(values, dtype=object) if array.dtype.kind in "US" else array


cdef bint is_label(value) except -1:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return False
    return 0 <= value <= 65535 and value == int(value)


cdef object first_bad(array):
    """The flat position of the first value that is no label, or None."""
    if array.dtype.kind == "f":
        wide = array.astype(np.promote_types(array.dtype, np.float32), copy=False)
        with np.errstate(invalid="ignore"):  # R's NA is a NaN that signals
            good = (wide >= 0) & (wide <= 65535) & (np.floor(wide) == wide)
    elif array.dtype.kind in "iu":
        good = (array >= 0) & (array <= min(65535, np.iinfo(array.dtype).max))
    elif array.dtype.kind == "O":
        good = np.array([is_label(value) for value in array.flat], dtype=bool)
    else:
        return 0
    return None if good.all() else int(good.argmin())


def to_labels(values, int ndim=1, first_row=0, nodes=None):
    """A plan, or rows of plans, as a contiguous uint16 array, which may be `values` itself.

    `first_row` and `nodes` say what to call rows and positions in an error.
    """
    cdef cnp.ndarray out
    array = as_array(values)
    if array.ndim != ndim:
        advice = "Use write_many for rows of plans." if ndim == 1 else "Give one plan per row."
        raise PlanError(f"Expected {ndim} dimension(s) but got shape {array.shape}.", remedy=advice)
    if array.size == 0:
        return np.empty(array.shape, np.uint16)
    if array.dtype.kind in "iu":
        array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
        if array.dtype == np.uint16:
            return array
        out = np.empty(array.shape, np.uint16)
        if narrowed(array, <uint16_t*>cnp.PyArray_DATA(out), array.size):
            return out
    bad = first_bad(array)
    if bad is None:
        return array.astype(np.uint16, order="C")
    row, node = divmod(bad, array.shape[ndim - 1])
    value = array.flat[bad]
    if isinstance(value, np.generic):
        value = value.item()
    where = f"In plan {first_row + row}, node" if ndim == 2 else "Node"
    raise PlanError(
        f"{where} {node if nodes is None else nodes[node]} has label {value!r:.60}; "
        "labels must be whole numbers from 0 to 65535."
    )


cdef cnp.ndarray as_positions(nodes):
    try:
        positions = np.asarray(nodes)
    except ValueError:
        positions = np.asarray(None)
    if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
        raise PlanError("nodes must be a flat array, list or tuple of integer positions.")
    return positions


cdef cnp.ndarray labels_of_moves(labels, cnp.ndarray positions):
    cdef cnp.npy_intp i, n = cnp.PyArray_DIM(positions, 0)
    cdef cnp.ndarray out = cnp.PyArray_EMPTY(1, &n, cnp.NPY_UINT16, 0)
    cdef uint16_t* room = <uint16_t*>cnp.PyArray_DATA(out)
    if isinstance(labels, np.integer):
        labels = int(labels)
    cdef Py_ssize_t label = small_label(<PyObject*>labels)
    if label >= 0:
        for i in range(n):
            room[i] = <uint16_t>label
        return out
    cdef const uint16_t* quick = quick_labels(labels, room, n)
    if quick != NULL:
        return out if quick == room else labels
    if np.isscalar(labels) or getattr(labels, "ndim", None) == 0:
        labels = np.full(n, labels)
    elif not hasattr(labels, "__len__"):
        labels = as_array(labels)
    if len(labels) == n:
        labels = to_labels(labels, 1, 0, positions)
    if len(labels) != n:
        raise PlanError(f"There are {n:,} nodes but {len(labels):,} labels.")
    return labels


cdef tuple checked_moves(nodes, labels, size_t n_nodes, ends=None):
    """What was given as moves, as contiguous int64 positions and a uint16 label for each.

    With the `ends` of their steps, an error says which step is bad.
    """
    cdef cnp.ndarray given = as_positions(nodes), values
    try:
        values = labels_of_moves(labels, given)
    except PlanError as error:
        if ends is None or np.shape(labels) != np.shape(given):
            raise
        raise in_step(error, first_bad(as_array(labels)), ends) from None
    cdef cnp.ndarray positions = cnp.PyArray_FROM_OTF(
        given, cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    )
    cdef const int64_t* at = <int64_t*>cnp.PyArray_DATA(positions)
    cdef cnp.npy_intp i
    for i in range(cnp.PyArray_DIM(positions, 0)):
        if not 0 <= at[i] < <int64_t>n_nodes:
            problem = f"There is no node {given[i]}; positions run from 0 to {n_nodes - 1}."
            raise in_step(PlanError(problem), i, ends)
    return positions, values


cdef object in_step(error, move, ends):
    if ends is None:
        return error
    step = ends.searchsorted(move, "right")
    return PlanError(f"Step {step:,}: {error.problem}", remedy=error.advice)

"""Named plans in JSON, written and read with no Python object for a label."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memchr

cimport twodelta._io.json_syntax as syntax
from twodelta._io.json_syntax cimport Text

import numpy as np

cnp.import_array()

cdef enum:
    MOST_DIGITS = 5


def spelt_labels(const uint16_t[::1] plan not None):
    """A JSON list with no spaces."""
    cdef size_t node, place, n_digits, n_nodes = plan.shape[0]
    cdef cnp.ndarray room = np.empty((MOST_DIGITS + 1) * n_nodes + 2, np.uint8)
    cdef char* start = <char*>cnp.PyArray_DATA(room)
    cdef char* at = start + 1
    cdef uint32_t label
    start[0] = c"["
    for node in range(n_nodes):
        label = plan[node]
        n_digits = 1 + <int>(label > 9) + <int>(label > 99) + <int>(label > 999) + (label > 9999)
        for place in range(n_digits):
            at[n_digits - 1 - place] = c"0" + label % 10
            label //= 10
        at[n_digits] = c","
        at += n_digits + 1
    at -= n_nodes > 0
    at[0] = c"]"
    return PyBytes_FromStringAndSize(start, at + 1 - start)


def leading_plans(bytes text not None):
    """Of JSON that begins with "plans": each name as JSON, with its plan; and where they end.

    None, for `json` to read it or say why not, unless each plan is a list of plain labels.
    """
    cdef Text start = <Text>PyBytes_AS_STRING(text), end = start + len(text), name_end
    cdef Text at = syntax.past_blanks(start, True)
    if at[0] != c"{":
        return None
    at = syntax.past_colon(syntax.past_word(syntax.past_blanks(at + 1, True), '"plans"'), True)
    if at == NULL or at[0] != c"{":
        return None
    at, plans = syntax.past_blanks(at + 1, True), []
    while at[0] != c"}":
        PyErr_CheckSignals()
        name_end = syntax.past_string(at)
        if name_end == NULL:
            return None
        name, at = at[:name_end - at], syntax.past_colon(name_end, True)
        if at == NULL or at[0] != c"[":
            return None
        plan = np.empty(count_items(at, end), np.uint16)
        at = syntax.past_separator(past_labels(at, plan), c"}")
        if at == NULL:
            return None
        plans.append((name, plan))
    return plans, at + 1 - start


cdef size_t count_items(Text at, Text end) noexcept:
    """Of a list, if it holds numbers and is not empty."""
    cdef Text closer = <Text>memchr(at, c"]", end - at)
    cdef size_t i, n_commas = 0
    if closer != NULL:
        for i in range(<size_t>(closer - at)):
            n_commas += at[i] == c","
    return n_commas + 1


cdef Text past_labels(Text at, cnp.ndarray plan) noexcept:
    """Fill the plan from a list with just as many."""
    cdef uint16_t* out = <uint16_t*>cnp.PyArray_DATA(plan)
    cdef size_t node, n_nodes = cnp.PyArray_DIM(plan, 0)
    cdef uint8_t after
    cdef uint32_t label
    cdef Text first
    for node in range(n_nodes):
        first = at = syntax.past_blanks(at + 1, True)
        label = 0
        while syntax.is_digit(at[0]) and at - first < MOST_DIGITS:
            label = 10 * label + (at[0] - c"0")
            at += 1
        if at == first or label > 65535 or (first[0] == c"0" and at - first > 1):
            return NULL
        out[node] = <uint16_t>label
        at, after = syntax.past_blanks(at, True), c"," if node + 1 < n_nodes else c"]"
        if at[0] != after:
            return NULL
    return at + 1

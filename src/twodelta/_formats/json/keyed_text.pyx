"""A plan that JSON keys by id, read without making an object of each key.

It declines whatever is unusual or wrong, and never refuses: `json` then reads it, or says why not.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AsString
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset

cimport twodelta._io.json_syntax as syntax
from twodelta._io.json_syntax cimport Text

import json

import numpy as np

cnp.import_array()


@cython.final
cdef class KnownKey:
    cdef bytes spelling  # in its quotes
    cdef Text start
    cdef size_t size, n_nodes
    cdef uint32_t only_node
    cdef const uint32_t* nodes
    cdef cnp.ndarray held
    cdef tuple path
    cdef dict children
    cdef uint64_t last_plan  # the latest that had it
    # Most files keep their keys in one order, so each is first compared with the one expected.
    cdef PyObject* follower
    cdef PyObject* first_child


@cython.final
cdef class KeyedReader:
    """The plan is a JSON object's value for `plan_key`, or the whole object if that is None.

    It is an object, or with `is_list` a list of objects. Objects nest up to `n_levels` deep.
    `nodes_under(keys)` gives the nodes that a path of keys labels, or None if it is unknown.
    """

    cdef bytes plan_key
    cdef bint is_list
    cdef size_t n_nodes, n_levels, n_labelled
    cdef object nodes_under
    cdef KnownKey root
    cdef uint64_t n_plans
    cdef bytearray marks
    cdef uint8_t* is_labelled
    cdef uint16_t* labels
    cdef Text end

    def __init__(self, plan_key, size_t n_nodes, nodes_under, *, is_list=False, n_levels=1):
        self.plan_key = None if plan_key is None else json.dumps(plan_key).encode()
        self.n_nodes, self.nodes_under = n_nodes, nodes_under
        self.is_list, self.n_levels = is_list, n_levels
        self.root, self.marks = KnownKey(), bytearray(n_nodes)
        self.root.path, self.is_labelled = (), self.marks

    cdef PyObject* key_at(self, KnownKey parent, Text at) except? NULL:
        cdef Text stop = syntax.past_string(at)
        cdef KnownKey key
        if stop == NULL:
            return NULL
        if parent.children is None:
            parent.children = {}
        spelling = at[:stop - at]
        key = parent.children.get(spelling)
        if key is None:
            text = json.loads(spelling) if b"\\" in spelling else at[1:stop - at - 1].decode()
            key = KnownKey()
            key.spelling, key.path = spelling, (*parent.path, text)
            key.start, key.size = <Text><const char*>key.spelling, len(spelling)
            if not self.find_nodes(key):
                return NULL
            parent.children[spelling] = key
        return <PyObject*>key

    cdef bint find_nodes(self, KnownKey key) except -1:
        nodes = self.nodes_under(key.path)
        if nodes is None:
            return False
        if not all([0 <= node < self.n_nodes for node in nodes]):
            raise ValueError("A key's nodes lie outside the plan.")
        key.n_nodes = len(nodes)
        if key.n_nodes == 1:
            key.only_node, key.nodes = nodes[0], &key.only_node
        else:
            key.held = np.array(nodes, np.uint32)
            key.nodes = <uint32_t*>cnp.PyArray_DATA(key.held)
        return True

    cdef inline bint is_at(self, KnownKey key, Text at) noexcept:
        return key.size <= <size_t>(self.end - at) and memcmp(at, key.start, key.size) == 0

    cdef inline Text past_label(self, KnownKey key, Text at) noexcept:
        cdef Text stop = syntax.past_natural(at)
        cdef uint32_t label = 0
        cdef uint8_t is_repeated = False
        cdef size_t i
        if stop == NULL or stop - at > 5:
            return NULL
        while at < stop:
            label = 10 * label + (at[0] - c"0")
            at += 1
        for i in range(key.n_nodes):
            is_repeated |= self.is_labelled[key.nodes[i]]
            self.is_labelled[key.nodes[i]] = True
            self.labels[key.nodes[i]] = <uint16_t>label
        self.n_labelled += key.n_nodes
        if is_repeated or label > 65535:
            return NULL
        return stop

    cdef Text past_object(
        self, KnownKey parent, Text at, size_t level, PyObject*** expected
    ) except? NULL:
        """`expected` is where the key that comes next was noted, and is moved on."""
        cdef PyObject* key
        cdef PyObject** below
        if at[0] != c"{" or level > self.n_levels:
            return NULL
        at = syntax.past_blanks(at + 1, True)
        while True:
            key = expected[0][0]
            if key == NULL or not self.is_at(<KnownKey>key, at):
                key = expected[0][0] = self.key_at(parent, at)
            if key == NULL or (<KnownKey>key).last_plan == self.n_plans:
                return NULL
            (<KnownKey>key).last_plan, expected[0] = self.n_plans, &(<KnownKey>key).follower
            at = syntax.past_colon(at + (<KnownKey>key).size, True)
            if at != NULL and at[0] == c"{":
                below = &(<KnownKey>key).first_child
                at = self.past_object(<KnownKey>key, at, level + 1, &below)
            elif at != NULL:
                at = self.past_label(<KnownKey>key, at)
            at = syntax.past_separator(at, c"}")
            if at == NULL:
                return NULL
            if at[0] == c"}":
                return at + 1

    cdef Text past_plan(self, Text at) except? NULL:
        cdef PyObject** expected = &self.root.first_child
        if not self.is_list:
            return self.past_object(self.root, at, 1, &expected)
        if at[0] != c"[":
            return NULL
        at = syntax.past_blanks(at + 1, True)
        while True:
            at = syntax.past_separator(self.past_object(self.root, at, 1, &expected), c"]")
            if at == NULL:
                return NULL
            if at[0] == c"]":
                return at + 1

    cdef Text past_record(self, Text at, Text* plan_start, Text* plan_stop) except? NULL:
        cdef Text start
        if at[0] != c"{":
            return NULL
        at = syntax.past_blanks(at + 1, True)
        while at != NULL and at[0] != c"}":
            start, at = at, syntax.past_string(at)
            if at == NULL:
                return NULL
            key, at = start[:at - start], syntax.past_colon(at, True)
            if at == NULL or b"\\" in key:
                return NULL
            if key != self.plan_key:
                at = syntax.past_value(at, 0, True)
            elif plan_start[0] == NULL:
                plan_start[0] = at
                at = plan_stop[0] = self.past_plan(at)
            else:
                return NULL
            at = syntax.past_separator(at, c"}")
        if at == NULL or plan_start[0] == NULL:
            return NULL
        return at + 1

    def read(self, text, Py_ssize_t offset=0):
        """Of the object at that offset: its plan, its other fields, and the offset past it.

        `text` is bytes, or a string in ASCII. None to decline.
        """
        cdef Py_ssize_t size = len(text)
        cdef Text whole, start, stop, plan_start = NULL, plan_stop = NULL
        if isinstance(text, str):  # either kind ends in a zero byte
            whole = <Text>PyUnicode_AsUTF8AndSize(text, &size)
        else:
            whole = <Text>PyBytes_AsString(text)
        if not 0 <= offset <= size:
            raise ValueError("The offset lies outside the text.")
        cdef cnp.ndarray plan = np.empty(self.n_nodes, np.uint16)
        self.labels, self.end = <uint16_t*>cnp.PyArray_DATA(plan), whole + size
        self.n_plans, self.n_labelled = self.n_plans + 1, 0
        memset(self.is_labelled, 0, self.n_nodes)
        start = syntax.past_blanks(whole + offset, True)
        if self.plan_key is None:
            stop = self.past_plan(start)
        else:
            stop = self.past_record(start, &plan_start, &plan_stop)
        if stop == NULL or self.n_labelled != self.n_nodes:
            return None
        if self.plan_key is None:
            return plan, {}, stop - whole
        fields = json.loads(start[:plan_start - start] + b"0" + plan_stop[:stop - plan_stop])
        return plan, fields, stop - whole

"""Arrays of the sums of `adding.pxd`, each a row of five int64."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t

cdef enum:
    AT_ONCE = 256


cdef Sum* as_sums(int64_t[:, ::1] sums, const int64_t[::1] groups, Py_ssize_t n) except? NULL:
    cdef Py_ssize_t i
    cdef bint is_bad = sums.shape[1] != 1 + N_DIGITS or len(groups) != n
    for i in range(len(groups)):
        is_bad |= <size_t>groups[i] >= <size_t>sums.shape[0]
    if is_bad:
        raise ValueError("Each term needs the index of a sum.")
    return <Sum*>&sums[0, 0]


def add_terms(int64_t[:, ::1] sums, const int64_t[::1] groups, const double[::1] terms):
    """Each finite term goes to the sum of its group."""
    cdef Sum* totals = as_sums(sums, groups, len(terms))
    cdef Py_ssize_t i
    with nogil:
        for i in range(terms.shape[0]):
            if isfinite(terms[i]):
                add(totals + groups[i], terms[i])


def add_sums(int64_t[:, ::1] sums, const int64_t[::1] groups, const int64_t[:, ::1] others):
    """Each of the others goes to the sum of its group."""
    cdef Sum* totals = as_sums(sums, groups, len(others))
    cdef Sum* total
    cdef Sum other
    cdef Py_ssize_t i, place
    for i in range(others.shape[0]):
        total, other = totals + groups[i], (<const Sum*>&others[i, 0])[0]
        if total.top < other.top:
            raise_to(total, other.top)
        raise_to(&other, total.top)
        for place in range(N_DIGITS):
            total.digits[place] += other.digits[place]


def add_moments(
    int64_t[:, ::1] sums,
    const double[::1] values,
    const double[::1] weights,
    double scale,
    double pivot,
):
    """With x a finite value times `scale`: add up w x, w (x - pivot)^2, w and w^2.

    Without weights w is 1, and the last two are left alone. Returns the number of values that
    weigh something, and the least and the greatest of them.
    """
    if sums.shape[0] != 4 or weights is not None and len(weights) != len(values):
        raise ValueError("There are four sums, and a weight for each value.")
    cdef Sum* totals = <Sum*>&sums[0, 0]
    cdef size_t n_sums = 2 if weights is None else 4
    cdef double[4][AT_ONCE] terms
    cdef double x, weight = 1, low = INFINITY, high = -INFINITY
    cdef size_t which, n_held, n = 0, i = 0, n_values = values.shape[0]
    with nogil:
        while i < n_values:
            n_held = 0
            while i < n_values and n_held < AT_ONCE:
                x = values[i]
                if n_sums == 4:
                    weight = weights[i]
                i += 1
                if isfinite(x) and weight != 0:
                    low, high, x = min(low, x), max(high, x), x * scale
                    terms[0][n_held] = weight * x
                    terms[1][n_held] = weight * ((x - pivot) * (x - pivot))
                    terms[2][n_held], terms[3][n_held] = weight, weight * weight
                    n_held += 1
            for which in range(n_sums):
                add_all(totals + which, terms[which], n_held)
            n += n_held
    return n, low, high

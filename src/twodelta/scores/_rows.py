"""Arithmetic on the districts of each sample, with the same bits on every platform."""

import numpy as np

from twodelta.scores._engine.formulas import Values

_OF_EIGHTHS = np.array(
    [
        0.0,
        0.12435499454676144,
        0.24497866312686414,
        0.35877067027057225,
        0.4636476090008061,
        0.5585993153435624,
        0.6435011087932844,
        0.7188299996216245,
        0.7853981633974483,
    ]
)
_HIGHEST_POWER = 17  # under an eighth, the next term is less than 2^-58 of the first


def ratio(top: Values, bottom: Values) -> Values:
    """NaN where `bottom` is 0."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def count(is_so: Values) -> Values:
    counts: Values = is_so.sum(axis=1, dtype=np.int64)
    return counts


def total(values: Values) -> Values:
    """Floats are added in rising order, so that no bit depends on how districts are labelled."""
    sums: Values
    if values.dtype.kind == "f" and values.shape[1]:
        sums = np.sort(values).cumsum(axis=1)[:, -1]  # unlike sum, cumsum keeps to their order
    else:
        sums = values.sum(axis=1)
    return sums


def mean(values: Values) -> Values:
    """Of those that are not NaN."""
    is_known = ~np.isnan(values)
    return ratio(total(np.where(is_known, values, 0)), count(is_known))


def arctangent(tangents: Values) -> Values:
    """In radians, to within two units in the last place.

    The last bit of NumPy's depends on the C library and the processor. This one only adds,
    multiplies and divides, which round alike everywhere.
    """
    sizes = np.abs(tangents)
    is_steep = sizes > 1
    slopes = np.divide(1, sizes, out=sizes.copy(), where=is_steep)
    # The angle is that of the eighth below, plus a small one whose tangent is `rest`.
    n_eighths = (8 * np.fmax(slopes, 0)).astype(np.intp)  # NaN counts as 0 here
    below = n_eighths / 8
    rest = (slopes - below) / (1 + slopes * below)
    angles = _OF_EIGHTHS[n_eighths] + _by_series(rest)
    return np.asarray(np.copysign(np.where(is_steep, np.pi / 2 - angles, angles), tangents))


def _by_series(x: Values) -> Values:
    """x - x^3 / 3 + x^5 / 5 - ..., from the smallest term up."""
    square = x * x
    shortfall = np.zeros_like(x)
    for power in range(_HIGHEST_POWER, 1, -2):
        shortfall = square * (1 / power - shortfall)
    return np.asarray(x - x * shortfall)

"""Arithmetic across the districts of each sample."""

import numpy as np

from twodelta.scores._engine.formulas import Values


def ratio(top: Values, bottom: Values) -> Values:
    """NaN where `bottom` is 0."""
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), np.nan)
    np.divide(top, bottom, out=out, where=bottom != 0)
    return out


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

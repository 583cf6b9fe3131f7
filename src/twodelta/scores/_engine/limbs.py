"""Numbers as integers that add up exactly, in any order."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta.scores._engine import digits


class Limbs(NamedTuple):
    """The first j values add up to the sum of `totals[j, i] * 2 ** (exponent + i * bits)`.

    `bits` is 0 for integers, which are their own one limb.
    """

    totals: NDArray[np.int64]
    bits: int = 0
    exponent: int = 0


def limbs_of(terms: NDArray[Any]) -> Limbs:
    """Value j is the sum of `terms[:, j]`, which are int64 whose sum fits, or finite float64."""
    if terms.dtype.kind == "i":
        return Limbs(_running_totals([terms.sum(axis=0)]))
    bits = 60 - terms.size.bit_length()  # the rest is room for the sum
    parts, exponent = digits.split(terms.ravel(), bits)
    sums = [part.reshape(terms.shape).sum(axis=0) for part in parts]
    return Limbs(_running_totals(sums), bits, exponent)


def _running_totals(columns: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    totals = np.zeros((len(columns[0]) + 1, len(columns)), np.int64)
    for column, out in zip(columns, totals.T, strict=True):
        np.cumsum(column, out=out[1:])
    return totals

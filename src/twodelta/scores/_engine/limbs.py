"""Numbers as integers that add up exactly, in any order."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Limbs(NamedTuple):
    """The first j values add up to the sum of `totals[i, j] * 2 ** (exponent + i * bits)`.

    `bits` is 0 for integers, which are their own one limb.
    """

    totals: NDArray[np.int64]
    bits: int = 0
    exponent: int = 0

    def units(self) -> NDArray[np.float64]:
        """What one of each limb is worth."""
        with np.errstate(under="ignore"):
            return np.ldexp(
                1.0, self.exponent + self.bits * np.arange(len(self.totals), dtype=np.intc)
            )


def limbs_of(terms: NDArray[Any]) -> Limbs:
    """Value j is the sum of `terms[:, j]`, which are int64 whose sum fits, or finite float64."""
    if terms.dtype.kind == "i":
        return Limbs(_running_totals([terms.sum(axis=0)]))
    bits = 60 - terms.size.bit_length()  # the rest is room for the sum
    exponent = int(np.frexp(np.abs(terms).max(initial=0))[1])
    digits: list[NDArray[np.int64]] = []
    while not digits or terms.any():
        exponent -= bits
        whole = np.trunc(np.ldexp(terms, -exponent))
        terms = terms - np.ldexp(whole, exponent)
        digits.append(whole.astype(np.int64).sum(axis=0))
    return Limbs(_running_totals(digits[::-1]), bits, exponent)


def _running_totals(rows: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    totals = np.zeros((len(rows), len(rows[0]) + 1), np.int64)
    for row, out in zip(rows, totals, strict=True):
        np.cumsum(row, out=out[1:])
    return totals

"""Sums of floats that do not depend on their order, and the counts and weights of groups."""

from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._model.weights import Weights
from twodelta.scores._results.passes.adding import add_sums, add_terms

Sums: TypeAlias = NDArray[np.int64]  # a row for each, as adding.pxd lays it out

_DIGIT_BITS, _BIAS = 28, 1023


def new_sums(n: int) -> Sums:
    return np.zeros((n, 5), np.int64)


def add_each(sums: Sums, others: Sums) -> None:
    add_sums(sums, np.arange(len(others), dtype=np.int64), others)


def as_floats(sums: Sums, exponent: int = 0) -> NDArray[np.float64]:
    """Each over 2 ** exponent."""
    tops, *digits = sums.T
    total = np.zeros(len(sums))
    for digit in reversed(digits):
        total = total / (1 << _DIGIT_BITS) + digit
    with np.errstate(under="ignore"):
        return np.asarray(np.ldexp(total, (_DIGIT_BITS * tops - _BIAS - exponent).astype(np.intc)))


def exponent_of(sums: Sums) -> int:
    """One for `as_floats` that leaves the largest near enough to 1 to be squared."""
    return _DIGIT_BITS * int(sums[:, 0].max(initial=0)) - _BIAS


def running(sums: Sums) -> NDArray[np.float64]:
    """The first, the first two, and so on, all to one scale."""
    aligned = new_sums(len(sums))
    aligned[:, 0] = sums[:, 0].max(initial=0)
    add_each(aligned, sums)
    np.cumsum(aligned[:, 1:], axis=0, out=aligned[:, 1:])
    return as_floats(aligned, exponent_of(aligned))


class Weighed:
    """How many samples each of some groups has, and how much they weigh."""

    def __init__(self, n_groups: int, *, has_weights: bool) -> None:
        self.counts = np.zeros(n_groups, np.int64)
        self._sums = new_sums(n_groups) if has_weights else None

    def add(self, groups: NDArray[np.int64], weights: Weights | None) -> None:
        np.add.at(self.counts, groups, 1)
        if self._sums is not None and weights is not None:
            add_terms(self._sums, groups.astype(np.int64, copy=False), weights)

    def merge(self, other: Self) -> None:
        self.counts += other.counts
        if self._sums is not None and other._sums is not None:
            add_each(self._sums, other._sums)

    @property
    def exponent(self) -> int:
        return 0 if self._sums is None else exponent_of(self._sums)

    def weights(self) -> NDArray[np.float64]:
        """Over 2 ** `exponent`."""
        if self._sums is None:
            return self.counts.astype(np.float64)
        return as_floats(self._sums, self.exponent)

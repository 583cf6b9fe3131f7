"""Arithmetic on a batch of plans that takes time only for the districts that changed."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._runtime.forks import cached_property
from twodelta.scores._engine import digits, running

_Values: TypeAlias = NDArray[Any]

_DIGIT_BITS = 44  # which leaves room for the sum of 2^16 districts


@dataclass(frozen=True)
class Updates:
    """Which districts have new values in each plan of a batch. A repeat is no new plan.

    A measure of districts has a value for each update, and so has whatever NumPy makes of those,
    one element at a time. The methods take such `values`, and most give a result for each plan.
    No bit of it depends on the plans before, or on how the districts are labelled.

    Every district is updated, in order, in the first plan and whenever one comes or goes or the
    unassigned nodes change. So its value may depend on their number, and on totals over them all.
    """

    n_districts: int
    districts: NDArray[np.uint32]  # of each update
    is_present: NDArray[np.bool_]  # for each update, whether the district has a node
    ends: NDArray[np.int64]  # of each plan's updates
    counts: NDArray[np.int64]  # of each plan's samples
    n_samples: int

    @cached_property
    def n_present(self) -> _Values:
        return self.total(self.is_present)

    def total(self, values: _Values) -> _Values:
        """Over the districts. Finite floats are added exactly, and any others left out."""
        values = self._checked(values)
        if values.dtype.kind != "f":
            values = values.view(np.uint8) if values.dtype.kind == "b" else values
            return running.add_integers(self.districts, self.ends, values, self.n_districts)
        parts, exponent = digits.split(values, _DIGIT_BITS)
        sums = np.empty((len(self.ends), len(parts)), np.int64)
        for place, part in enumerate(parts):
            sums[:, place] = self.total(part)
        return digits.join(sums, _DIGIT_BITS, exponent)

    def largest(self, values: _Values) -> _Values:
        """Of those that are not NaN."""
        values = self._checked(values)
        return running.find_largest(self.districts, self.ends, values, self.n_districts)

    def smallest(self, values: _Values) -> _Values:
        return 0 - self.largest(-values)

    def by_plan(self, values: _Values) -> _Values:
        """As (plans, districts); or with an axis between them, if the values have a first one."""
        return self._rows(values, np.ones_like(self.counts), len(self.counts))

    def by_sample(self, values: _Values, out: _Values | None = None) -> _Values:
        return self._rows(values, self.counts, self.n_samples, out)

    def for_each_update(self, of_plans: _Values) -> _Values:
        return of_plans.take(self._plan_of_update)

    def for_each_sample(self, of_plans: _Values) -> _Values:
        if self.n_samples == len(self.counts):
            return of_plans
        return of_plans.take(self._plan_of_sample, axis=0)

    @cached_property
    def _plan_of_update(self) -> _Values:
        return np.arange(len(self.ends)).repeat(np.diff(self.ends, prepend=0))

    @cached_property
    def _plan_of_sample(self) -> _Values:
        return np.arange(len(self.counts)).repeat(self.counts)

    def _rows(
        self, values: _Values, counts: _Values, n_rows: int, rows: _Values | None = None
    ) -> _Values:
        if rows is None:
            rows = np.empty((n_rows, *values.shape[:-1], self.n_districts), values.dtype)
        if rows.size:
            layers = self._checked(values).view(f"u{rows.itemsize}").reshape(-1, values.shape[-1])
            out = rows.view(layers.dtype).reshape(n_rows, len(layers), self.n_districts)
            running.fill_rows(self.districts, self.ends, counts, layers, out)
        return rows

    def _checked(self, values: _Values) -> _Values:
        if values.shape[-1] != len(self.districts):
            raise ValueError(f"{values.shape} is not a value for each of the updates.")
        return np.ascontiguousarray(values)

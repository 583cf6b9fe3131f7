"""Where a reference plan's score falls among the samples'."""

import numpy as np

from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Values


def comparable(values: Values, is_present: Values) -> Values:
    """Labels mean nothing from one plan to another, so districts are compared by rank."""
    return values if values.ndim == 1 else _rows.ranked(values, is_present)


class PercentileCounter:
    """Where one value, or one plan's ranked values, fall among the samples added so far."""

    def __init__(self, value: Values) -> None:
        self.value = value[~np.isnan(value)] if value.ndim else value
        self._n_below = np.zeros(self.value.shape, np.int64)
        self._n_equal = np.zeros(self.value.shape, np.int64)
        self._n_samples = 0

    def add(self, values: Values) -> None:
        """Samples with no value, or with another number of districts, are left out."""
        if values.ndim == 1:
            values = values[~np.isnan(values)]
        else:
            n_districts = len(self.value)
            values = values[_rows.count(~np.isnan(values)) == n_districts, :n_districts]
        if len(values):
            self._n_below += (values < self.value).sum(axis=0)
            self._n_equal += (values == self.value).sum(axis=0)
            self._n_samples += len(values)

    @property
    def percentile(self) -> Values:
        """The percentage of samples below, with ties counted as half."""
        n_samples = np.where(np.isnan(self.value), 0, self._n_samples)
        return _rows.ratio(np.asarray(100 * self._n_below + 50 * self._n_equal), n_samples)

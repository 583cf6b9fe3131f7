"""The weights in another tool's file, gathered as its samples are read."""

import numpy as np

from twodelta._matching.labels import is_plain_numeral
from twodelta._model.columns import Column, ColumnBuilder
from twodelta._model.weights import Weights, checked_weight, put_weights
from twodelta._warn import warn


class FoundWeights:
    """If only some samples have a weight, the others get 1, with a warning."""

    def __init__(self, name: str) -> None:
        self._name, self._builder = name, ColumnBuilder(is_float=True)
        self._n_samples = 0
        self._has_warned = False

    @property
    def has_any(self) -> bool:
        return len(self._builder) > 0

    def add(self, value: object, where: str) -> None:
        """The next sample's, as JSON gave it. `where` is what to call that sample in an error."""
        if value is None:
            self.add_none(1)
            return
        if isinstance(value, str) and is_plain_numeral(value.strip()):
            value = float(value)
        self.add_checked(np.array([checked_weight(value, where)]))

    def add_checked(self, weights: Weights) -> None:
        self._fill_gap()
        self._builder.extend(weights.view(np.int64))
        self._n_samples += len(weights)

    def add_none(self, n_samples: int) -> None:
        self._n_samples += n_samples
        if self.has_any:
            self._fill_gap()

    def _fill_gap(self) -> None:
        start = len(self._builder)
        if start == self._n_samples:
            return
        if not self._has_warned:
            warn(
                f"Sample {start:,} of {self._name} has no weight, and others do. "
                "Each sample without one gets the weight 1."
            )
            self._has_warned = True
        put_weights(self._builder, start, 1.0, self._n_samples - start)

    def column(self) -> Column | None:
        return self._builder.column() if self.has_any else None

"""The weights that the sources store, read a piece at a time so that memory stays flat."""

from collections.abc import Iterator, Sequence

import numpy as np

from twodelta._ensemble.source import Source
from twodelta._model.growing_column import PIECE_VALUES
from twodelta._model.samples import Numbers, Samples, values_at
from twodelta._model.weights import RunMeans, Weights, pieces_of
from twodelta.scores._execution.tracking import Portion
from twodelta.scores._results.data import Numbering


class StoredWeights:
    """Those of the portions' samples, pooled. `wanted` are the same samples, by run."""

    def __init__(self, portions: Sequence[Portion], wanted: Sequence[Numbers]) -> None:
        self._portions, self._numbering = portions, Numbering(wanted)
        self._means = RunMeans(len(wanted))
        for weights, runs in self._as_stored():
            self._means.add(weights, runs)
        self.means = self._means.means()

    def _as_stored(self) -> Iterator[tuple[Weights, np.ndarray]]:
        """With the run of each."""
        n_rows = 0
        for source, parts in self._portions:
            for weights in _weights_at(source, Samples(parts)):
                yield weights, self._numbering.between(n_rows, n_rows + len(weights)).runs()
                n_rows += len(weights)

    def pieces(self) -> Iterator[Weights]:
        return (self._means.pooled(weights, runs) for weights, runs in self._as_stored())


def _weights_at(source: Source, samples: Samples) -> Iterator[Weights]:
    column, n = source.annotations.weights, source.n_known
    ones = (np.ones(min(PIECE_VALUES, n - start)) for start in range(0, n, PIECE_VALUES))
    start = 0
    for piece in ones if column is None else pieces_of(column, n, source.name):
        if parts := samples.between(start, start + len(piece)).parts:
            yield np.concatenate([values_at(piece, part) for part in parts])
        start += len(piece)

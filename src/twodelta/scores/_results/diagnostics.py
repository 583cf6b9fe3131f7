"""How far a table's runs have mixed: the bulk ESS and R-hat of Vehtari and others (2021).

The paper's runs have one length. docs/tables.md says how those of other lengths count.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from twodelta._model.samples import Numbers
from twodelta._runtime.warn import warn
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.statistics import initial_monotone, kish_size, scaled

_Halves: TypeAlias = list[Values]  # of each run, so that one which drifts disagrees with itself

_MIN_SAMPLES = 4


class ChainDiagnostics:
    def __init__(self, data: ScoreData) -> None:
        self._runs = [rows for rows in data.rows_of_runs() if rows.stop > rows.start]
        self._weights = data.weights
        if not all(map(_are_evenly_spaced, data.wanted)):
            warn(
                "The table leaves out some of a run's samples, and ESS and R-hat take the rest to "
                "follow one another. For the chain's own, use the table from before the selection."
            )

    def ess(self, values: Values) -> Values:
        """Unequal weights take the share that they would take from independent samples."""
        sizes = self._of_each_column(_ess, values)
        if self._weights is None or not self._runs:
            return sizes
        return np.asarray(sizes * kish_size(scaled(self._weights)) / len(self._weights))

    def rhat(self, values: Values) -> Values:
        if len(self._runs) < 2:
            return np.full(values.shape[1:], np.nan)
        return self._of_each_column(_rhat, values)

    def _of_each_column(self, statistic: Callable[[_Halves], float], values: Values) -> Values:
        out = np.full(values.shape[1:], np.nan)
        if min((rows.stop - rows.start for rows in self._runs), default=0) < _MIN_SAMPLES:
            return out
        for index in np.ndindex(out.shape):
            column = values[:, *index].astype(np.float64)
            if column.min() < column.max():  # a constant may be a stuck chain's, and says nothing
                halves = [half for rows in self._runs for half in _halves_of(column[rows])]
                with np.errstate(divide="ignore", invalid="ignore"):
                    out[index] = statistic(halves)
        return out


def _are_evenly_spaced(samples: Numbers) -> bool:
    return isinstance(samples, range) or not np.diff(samples, 2).any()


def _halves_of(run: Values) -> _Halves:
    """As in Stan and ArviZ, the middle one of an odd number is in neither."""
    length = len(run) // 2
    return [run[:length], run[-length:]]


def _normalised(halves: _Halves) -> _Halves:
    """Each value as the normal quantile of its rank among all. Ties share their mean rank."""
    _, places, counts = np.unique(np.concatenate(halves), return_inverse=True, return_counts=True)
    shares = (counts.cumsum() - (counts - 1) / 2 - 3 / 8) / (len(places) + 1 / 4)
    normal = np.fromiter(map(NormalDist().inv_cdf, memoryview(shares)), np.float64, len(shares))
    return np.split(normal[places], np.cumsum(list(map(len, halves)))[:-1])


def _rhat(halves: _Halves) -> float:
    """The worse of those for where the halves lie, and for how widely they spread."""
    median = np.median(np.concatenate(halves))
    folded = [np.abs(half - median) for half in halves]
    return float(np.fmax(_plain_rhat(_normalised(halves)), _plain_rhat(_normalised(folded))))


def _plain_rhat(halves: _Halves) -> float:
    """Each half counts once, or a short run that lies elsewhere would not show."""
    lengths = np.array(list(map(len, halves)))
    variances = np.array([half.var() for half in halves])
    between = np.var([half.mean() for half in halves], ddof=1)
    within = np.mean(variances * lengths / (lengths - 1))
    return float(np.sqrt((variances.mean() + between) / within))


def _ess(halves: _Halves) -> float:
    """Each half counts by its length, as it does in any statistic of the table."""
    halves = _normalised(halves)
    n_samples, mean = sum(map(len, halves)), np.concatenate(halves).mean()
    covariances, variance = np.zeros(max(map(len, halves))), 0.0
    for half in halves:
        own, length = _sums_of_products(half - half.mean()), len(half)
        apart = length * np.square(half.mean() - mean) * len(halves) / (len(halves) - 1)
        covariances[:length] += own + apart - own[0] / (length - 1)
        variance += own[0] + apart
    if not variance:
        return math.nan
    correlations = covariances / variance
    correlations[0] = 1
    n_pairs = max(0, (len(correlations) - 3) // 2)  # the last lags have too few products
    pairs = initial_monotone(correlations[: 2 * n_pairs].reshape(-1, 2).sum(axis=1))
    time = 2 * math.fsum(pairs) - 1 + max(0, correlations[2 * len(pairs)])
    return float(n_samples / max(time, 1 / math.log10(n_samples)))


def _sums_of_products(values: Values) -> Values:
    """For each lag from 0."""
    size = 1 << (2 * len(values) - 1).bit_length()  # padded, so that no lag wraps around
    return np.fft.irfft(np.square(np.abs(np.fft.rfft(values, size))), size)[: len(values)]

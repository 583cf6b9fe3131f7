"""How far a chain has mixed, by ArviZ."""

import numpy as np

from twodelta._model.samples import Numbers
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import warn
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.statistics import kish_size, scaled

_MIN_SAMPLES = 4


class ChainDiagnostics:
    """Of the last samples that every run of a table has. It warns, once, of any left out."""

    def __init__(self, data: ScoreData) -> None:
        runs = [rows for rows in data.rows_of_runs() if rows.stop > rows.start]
        self._length = min((rows.stop - rows.start for rows in runs), default=0)
        self._runs = [slice(rows.stop - self._length, rows.stop) for rows in runs]
        self._weights = data.weights
        n_used = self._length * len(runs)
        if n_used < data.n_samples:
            warn(
                f"ESS and R-hat need runs of one length, so they use the last {self._length:,} "
                f"samples of each: {n_used:,} of {data.n_samples:,}. For one run's own, use "
                "table.runs[i]."
            )
        if not all(map(_are_evenly_spaced, data.wanted)):
            warn(
                "The table leaves out some of a run's samples, and ESS and R-hat take the rest to "
                "follow one another. For the chain's own, use the table from before the selection."
            )

    def ess(self, values: Values) -> Values:
        """Unequal weights take the share that they would take from independent samples."""
        sizes = self._of_each_column("ess", values)
        if self._weights is None or not self._runs:
            return sizes
        weights = scaled(np.concatenate([self._weights[rows] for rows in self._runs]))
        return np.asarray(sizes * kish_size(weights) / len(weights))

    def rhat(self, values: Values) -> Values:
        if len(self._runs) < 2:
            return np.full(values.shape[1:], np.nan)
        return self._of_each_column("rhat", values)

    def _of_each_column(self, name: str, values: Values) -> Values:
        with needing("diagnostics", "Effective sample size or R-hat"):
            from arviz_stats.base import array_stats

        out = np.full(values.shape[1:], np.nan)
        if self._length < _MIN_SAMPLES:
            return out
        for column in np.ndindex(out.shape):
            chains = np.array([values[rows, *column] for rows in self._runs], np.float64)
            # ArviZ counts every sample of a constant as effective, flattering a stuck chain.
            if chains.min() < chains.max():
                with np.errstate(divide="ignore", invalid="ignore"):
                    out[column] = getattr(array_stats, name)(chains)
        return out


def _are_evenly_spaced(samples: Numbers) -> bool:
    return isinstance(samples, range) or not np.diff(samples, 2).any()

"""Statistics of a value for each sample, with or without weights, and how far a chain has mixed."""

from collections.abc import Sequence

import numpy as np

from twodelta._model.samples import Numbers
from twodelta._model.weights import Weights
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import warn
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData

_QUANTILES = {"min": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "max": 1}

_MIN_SAMPLES = 4


def scale_of(weights: Weights) -> int:
    """The power of two by which `scaled` multiplies them."""
    return -int(np.frexp(weights.max(initial=0))[1])


def scaled(weights: Weights) -> Weights:
    """In the same ratios, and near 1, so that no sum or square overflows or vanishes."""
    return np.asarray(np.ldexp(weights, scale_of(weights)))


def counting(is_known: Values, weights: Weights | None) -> tuple[Values, Weights | None]:
    """Which samples are known and weigh something, and their scaled weights."""
    if weights is None:
        return is_known, None
    counts = is_known & (weights > 0)
    return counts, scaled(weights[counts])


def quantiles(values: Values, weights: Weights | None, shares: Sequence[float]) -> Values:
    """There is at least one value, and none is NaN or weighs nothing.

    With unequal weights, each is the first value at which the weight so far reaches that share, or
    midway to the next if it does so exactly.
    """
    if weights is None or weights.min() == weights.max():
        if np.isfinite(values).all():
            return np.asarray(np.quantile(values, shares))
        return np.asarray(np.quantile(values, shares, method="nearest"))  # none lies between
    order = np.argsort(values, kind="stable")
    so_far = np.cumsum(weights[order])
    wanted = np.multiply(shares, so_far[-1])
    first = so_far.searchsorted(wanted, "left")
    second = so_far.searchsorted(wanted, "right").clip(max=len(order) - 1)
    first[np.equal(shares, 1)] = len(order) - 1  # a tiny last weight adds nothing to the sum
    return np.asarray((values[order[first]] + values[order[second]]) / 2)


def mean_and_variance(values: Values, weights: Weights | None) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    return float(mean), float(np.average(np.square(values - mean), weights=weights))


def describe(values: Values, weights: Weights | None) -> dict[str, float]:
    """Of the values that are not NaN."""
    is_known = ~np.isnan(values)
    counts, weights = counting(is_known, weights)
    known = values[counts].astype(np.float64)
    figures = [np.nan] * (2 + len(_QUANTILES))
    if len(known):
        with np.errstate(invalid="ignore"):  # from an infinite value
            mean, variance = mean_and_variance(known, weights)
        figures = [mean, np.sqrt(variance), *quantiles(known, weights, list(_QUANTILES.values()))]
    names = "mean", "sd", *_QUANTILES
    return {"samples": int(is_known.sum())} | dict(zip(names, map(float, figures), strict=True))


def kish_size(weights: Weights) -> float:
    """How many equal samples would say as much as independent ones with these scaled weights."""
    squares = np.square(weights).sum()
    return float(np.square(weights.sum()) / squares) if squares else 0.0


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

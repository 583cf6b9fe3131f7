"""Statistics of a value for each sample, with or without weights."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

import numpy as np

from twodelta._model.weights import Weights
from twodelta.scores._engine.formulas import Values

_QUANTILES = {"min": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "max": 1}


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


def initial_monotone(pairs: Iterable[float]) -> list[float]:
    """Geyer's: the autocovariances of lags 2k and 2k + 1 have sums that are positive and falling,
    but for noise."""
    return list(accumulate(takewhile(lambda pair: pair > 0, pairs), min))

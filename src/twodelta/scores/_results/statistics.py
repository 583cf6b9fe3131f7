"""What the interval and the diagnostics both need, to say how many samples a chain is worth."""

from collections.abc import Iterable
from itertools import accumulate, takewhile

import numpy as np

from twodelta._model.weights import Weights


def scaled(weights: Weights) -> Weights:
    """In the same ratios, and near 1, so that no sum or square overflows or vanishes."""
    return np.asarray(np.ldexp(weights, -int(np.frexp(weights.max(initial=0))[1])))


def kish_size(weights: Weights) -> float:
    """How many equal samples would say as much as independent ones with these scaled weights."""
    squares = np.square(weights).sum()
    return float(np.square(weights.sum()) / squares) if squares else 0.0


def initial_monotone(pairs: Iterable[float]) -> list[float]:
    """Geyer's: the autocovariances of lags 2k and 2k + 1 have sums that are positive and falling,
    but for noise."""
    return list(accumulate(takewhile(lambda pair: pair > 0, pairs), min))

"""How far a chain has mixed, by ArviZ."""

from collections.abc import Sequence

import numpy as np

from twodelta._extras import needing
from twodelta._warn import warn
from twodelta.scores._engine.formulas import Values

_MIN_SAMPLES = 4


def warn_if_uneven(lengths: Sequence[int]) -> None:
    n_used = min(lengths) * len(lengths)
    if n_used < sum(lengths):
        warn(
            f"ESS and R-hat need runs of one length, so they use the last {min(lengths):,} samples "
            f"of each: {n_used:,} of {sum(lengths):,}. For one run's own, use table.runs[i]."
        )


def diagnose(name: str, runs: Sequence[Values]) -> Values:
    """ArviZ's "ess" or "rhat" of each column, from the last samples that every run has."""
    with needing("diagnostics", "Effective sample size or R-hat"):
        from arviz_stats.base import array_stats

    n_samples = min(map(len, runs))
    out = np.full(runs[0].shape[1:], np.nan)
    if n_samples < _MIN_SAMPLES:
        return out
    for column in np.ndindex(out.shape):
        chains = np.array([run[-n_samples:, *column] for run in runs], np.float64)
        # ArviZ counts every sample of a constant as effective, which would flatter a stuck chain.
        if chains.min() < chains.max():
            with np.errstate(divide="ignore", invalid="ignore"):
                out[column] = getattr(array_stats, name)(chains)
    return out

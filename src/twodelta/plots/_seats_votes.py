"""The seats that a party would win at each share of the vote, under uniform swing."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, Legend, axes_for, finish, whole_ticks
from twodelta.plots._series import DrawnEnsemble, Tables, series_of
from twodelta.scores import Table, _rows
from twodelta.scores._results.statistics import counting, quantiles

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba

_NEVER = 2.0  # a share of the vote that nobody reaches


def seats_votes(
    table: Tables,
    name: str,
    *,
    band: float = 0.9,
    votes: tuple[float, float] = (0.35, 0.65),
    **options: Unpack[FigureOptions],
) -> Axes:
    """Draw seats against the mean of the districts' vote shares, if all swing alike.

    An ensemble is its median and a band. A reference is a line, with a point at the election as it
    was. Returns the Axes.

    - `name`: that of a `VoteShare` in the table.
    - `band`: the share of the samples that the band holds.
    - `votes`: the least and the greatest share to show.

    See `twodelta.plots` for `table` and the other options.
    """
    ensembles, references = series_of("seats_votes", table, [name], options)
    if not 0 < band <= 1:
        raise OptionError(f"band is a share of the samples, up to 1, not {band!r}.")
    if len(votes) != 2 or not 0 <= votes[0] < votes[1] <= 1:
        raise OptionError(f"votes is a range of shares, such as (0.4, 0.6), not {votes!r:.60}.")
    bands = [_band(each, name, band) for each in ensembles]
    ax = axes_for(options)
    ax.axvline(0.5, color="0.8", linewidth=0.6, zorder=0)
    legend: Legend = []
    for ensemble, (earliest, median, latest) in zip(ensembles, bands, strict=True):
        xs, (most, fewest) = _steps(votes, earliest, latest)
        area = ax.fill_between(
            xs,
            fewest,
            most,
            step="post",
            facecolor=to_rgba(ensemble.color, 0 if ensemble.hatch else 0.3),
            edgecolor=to_rgba(ensemble.color, 0.6),
            hatch=ensemble.hatch,
            linewidth=0,
        )
        xs, [seats] = _steps(votes, median)
        [line] = ax.step(xs, seats, where="post", color=ensemble.color, ls=ensemble.dashes, lw=1)
        remark = "" if legend else f" (median and middle {100 * band:g}%)"
        legend.append(((area, line), ensemble.describe() + remark))
    for reference in references:
        [tipping], [mean] = _tipping_points(reference.table, name)
        xs, [seats] = _steps(votes, tipping)
        [line] = ax.step(xs, seats, where="post", **reference.line_style())
        won = np.count_nonzero(reference.table[name] > 0.5)
        [point] = ax.plot(mean, won, **reference.point_style(7))
        legend.append(((line, point), reference.label))
    ax.set_xlim(*votes)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.yaxis.set_major_locator(whole_ticks(11))
    return finish(ax, f"{name}, mean of the districts", "Seats", legend, options)


def _tipping_points(table: Table, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each sample, the mean share past which it has one seat, two, and so on; and its own."""
    shares = table.ranked(name)
    if shares.ndim != 2 or name in table.regions or (shares < 0).any() or (shares > 1).any():
        raise OptionError(
            f"{name!r} is not a share of the vote in each district, as a VoteShare is."
        )
    means = _rows.mean(shares)
    return np.sort(np.nan_to_num(0.5 + means[:, np.newaxis] - shares, nan=_NEVER)), means


def _band(ensemble: DrawnEnsemble, name: str, band: float) -> NDArray[Any]:
    """A sample has j seats once past its jth tipping point, so their quantiles give the seats'."""
    tipping, means = _tipping_points(ensemble.table, name)
    counts, weights = counting(~np.isnan(means), ensemble.table.weights)
    shares = [(1 - band) / 2, 0.5, (1 + band) / 2]
    return np.array([quantiles(points[counts], weights, shares) for points in tipping.T]).T


def _steps(
    votes: tuple[float, float], *tipping: NDArray[Any]
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The shares at which any of the curves rises, and the seats of each from there on."""
    xs = np.unique(np.concatenate([votes, *tipping]).clip(*votes))
    return xs, [points.searchsorted(xs, "right") for points in tipping]

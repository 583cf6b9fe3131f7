"""Histograms."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from twodelta._io import PathLike
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, PanelAxes, share_axis
from twodelta.plots._panels import Finding, Panel
from twodelta.plots._scales import as_percent, on_one_axis
from twodelta.plots._series import RARE, DrawnEnsemble, Tables, names_of_panels, series_of
from twodelta.plots._standings import reference_lines
from twodelta.plots._text import TINY, points_across, write
from twodelta.scores._results.passes.columns import Floats
from twodelta.scores._results.passes.distribution import Distribution
from twodelta.scores._results.passes.pictures import Histogram
from twodelta.scores._results.passes.steps import reduced

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.patheffects import withStroke
    from matplotlib.ticker import MaxNLocator
    from matplotlib.transforms import offset_copy

_MAX_BINS = 50
_MOST_WIDENING = 5  # of a score's own bins, for panels to share theirs
_NARROWEST_BAR = 4  # in points, for an edge or a hatch to leave it readable
_MARK, _MARK_ROW, _ROOM_FOR_COUNT = 5, 8, 30  # in points


def histogram(
    table: Tables,
    name: str | Sequence[str],
    *,
    bins: int | Sequence[float] | None = None,
    ax: PanelAxes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Any:
    """Draw the distribution of the plan-wide score `name`, and return the Axes.

    A bar that is too low to see gets a mark. Each reference gets a line, with its percentile and
    the number of samples at or beyond it. `bins` is their number or their edges, and the legend
    counts any samples outside them. Every bar of an integer score spans as many integers.

    Panels share their bins, unless those would be over five times as wide as some score's own. See
    `twodelta.plots` for `table`, a list of names, and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    names = names_of_panels(name)
    ensembles, references, scales = series_of(table, names, figure)
    found = [[ensemble.plan_wide(each) for ensemble in ensembles] for each in names]
    all_edges = [
        _edges(bins, [own], each.is_whole) for own, each in zip(found, scales, strict=True)
    ]
    shared = _edges(bins, found, all(each.is_whole for each in scales))
    is_shared = bins is not None or all(
        shared[1] - shared[0] <= _MOST_WIDENING * (each[1] - each[0]) for each in all_edges
    )
    if is_shared:
        scales, all_edges = on_one_axis(scales), [shared] * len(names)
    by_ensemble = [
        ensemble.analysis.run(
            reduced(Histogram(each.series, edges, has_weights=ensemble.analysis.has_weights))
            for each, edges in zip(own, all_edges, strict=True)
        )
        for ensemble, *own in zip(ensembles, *found, strict=True)
    ]
    axes = figure.axes_of_panels(len(names))
    if is_shared:
        share_axis(axes, "x")
        share_axis(axes, "y")
    x, y = names[0] if len(names) == 1 else "", _share_of(ensembles, found)
    panels = [Panel(each, score, x, y) for each, score in zip(axes, names, strict=True)]
    # These settle the axis, and so how wide a bar will be.
    for panel, scale, edges in zip(panels, scales, all_edges, strict=True):
        panel.ax.update_datalim([(edges[0], 0), (edges[-1], 0)])
        panel.ax.autoscale_view()
        panel.findings = reference_lines(references, panel.name, scale, panel.ax.axvline)
        scale.mark(panel, "x")
    every = [each for own in by_ensemble for each in own]
    for panel, edges, *counted in zip(panels, all_edges, *by_ensemble, strict=True):
        tallest = max(each.shares().max() for each in (every if is_shared else counted))
        _draw_ensembles(panel, ensembles, counted, edges, tallest)
        panel.ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        panel.ax.yaxis.set_major_formatter(as_percent)
    figure.finish_panels(panels)
    return axes[0] if isinstance(name, str) else axes


def _edges(bins: Any, found: list[list[Distribution]], has_integers: bool) -> Floats:
    """For all of these panels, each with a distribution for every ensemble."""
    if isinstance(bins, str):
        raise OptionError(f"bins is their number or their edges, not {bins!r:.60}.")
    every = [each for own in found for each in own]
    ends = min(each.low for each in every), max(each.high for each in every)
    if bins is None:
        bins = _bins(*ends, sum(each.n_counted for each in every) // len(found), has_integers)
    return np.histogram_bin_edges(ends, bins).astype(np.float64)


def _bins(low: float, high: float, n_values: int, has_integers: bool) -> Any:
    """Every bin of an integer score holds as many integers, or the bars would form a comb."""
    if has_integers:
        width = math.ceil((high - low + 1) / _MAX_BINS)
        return low - 0.5 + width * np.arange((high - low) // width + 2)
    if math.isclose(low, high):
        return low + np.array([-0.05, 0.05]) * (abs(low) or 1)
    return min(_MAX_BINS, 5 + math.isqrt(n_values))


def _share_of(ensembles: list[DrawnEnsemble], found: list[list[Distribution]]) -> str:
    kind = "weighted samples" if any(each.analysis.has_weights for each in ensembles) else "samples"
    sizes = {own[0].n_counted for own in found}
    is_one_size = len(ensembles) == 1 and len(sizes) == 1
    return f"Share of {sizes.pop():,} {kind}" if is_one_size else f"Share of {kind}"


def _draw_ensembles(
    panel: Panel,
    ensembles: list[DrawnEnsemble],
    counted: list[Histogram],
    edges: Floats,
    tallest: float,
) -> None:
    ax, n_ensembles, n_rows = panel.ax, len(ensembles), 0
    points = points_across(ax) * float(np.diff(edges).min() / np.ptp(ax.get_xlim()))  # of a bin
    for index, (ensemble, own) in enumerate(zip(ensembles, counted, strict=True)):
        bars = _draw_bars(ax, ensemble, own.shares(), edges, points, index, n_ensembles)
        mark = Line2D([], [], **_mark_style(ensemble))
        if n_ensembles > 1:
            panel.legend.append(([bars, mark], ensemble.describe()))
        is_rare = (own.counts() > 0) & (own.shares() < RARE * tallest)
        if is_rare.any():
            middles = (edges[:-1] + edges[1:])[is_rare] / 2
            _mark_rare(ax, ensemble, middles, own.counts()[is_rare].tolist(), n_rows, points)
            n_rows += 1
        if n_outside := own.n_outside():
            whose = f" of {ensemble.label}" if ensemble.label else ""
            text = f"Samples{whose} outside the bins: {n_outside:,}"
            panel.findings.append(Finding(None, "", text))
    meaning = "rare values" + ", with their number of samples" * (points >= _ROOM_FOR_COUNT)
    if n_rows and n_ensembles == 1:
        panel.legend.append((mark, meaning))
    elif n_rows:
        panel.key = f"Marks above the axis: {meaning}"


def _draw_bars(
    ax: Axes,
    ensemble: DrawnEnsemble,
    shares: Floats,
    edges: Floats,
    points: float,
    index: int,
    n_ensembles: int,
) -> Artist:
    """Two ensembles lie over one another. More stand side by side, or else are only outlined."""
    widths = np.diff(edges)
    if n_ensembles == 1:
        edge = "white" if points >= _NARROWEST_BAR else ensemble.tint
        if points * len(widths) < _NARROWEST_BAR:  # all the bars together make just a line
            edge = ensemble.color
        ax.bar(edges[:-1], shares, widths, align="edge", fc=ensemble.tint, ec=edge, lw=0.5)
        return Patch(**ensemble.fill_style(0))
    if n_ensembles == 2:
        style = ensemble.fill_style(1)
        style["facecolor"] = to_rgba(ensemble.color, 0 if ensemble.hatch else 0.35)
        return ax.stairs(shares, edges, fill=True, **style)
    if 0.8 * points / n_ensembles < _NARROWEST_BAR:
        return ax.stairs(shares, edges, color=ensemble.color, ls=ensemble.dashes, lw=1.2)
    lefts = edges[:-1] + widths * (0.1 + 0.8 * index / n_ensembles)
    is_used = shares > 0
    bars = lefts[is_used], shares[is_used], 0.8 * widths[is_used] / n_ensembles
    ax.bar(*bars, align="edge", **ensemble.fill_style(0.7))
    return Patch(**ensemble.fill_style(0.7))


def _mark_style(ensemble: DrawnEnsemble) -> dict[str, Any]:
    marker = "v" if ensemble.marker == "o" else ensemble.marker  # a dot would read as a height
    return {"color": ensemble.color, "marker": marker, "ms": _MARK, "ls": ""}


def _mark_rare(
    ax: Axes, ensemble: DrawnEnsemble, middles: Floats, counts: list[int], row: int, points: float
) -> None:
    """In a row above the axis, with each one's number of samples if a bin has room for it."""
    lift, along = _MARK_ROW * (row + 1), ax.get_xaxis_transform()
    on_top: dict[str, Any] = {"zorder": 6}
    if points >= 2 * _MARK:  # or each halo would rub out the mark before
        on_top["path_effects"] = [withStroke(linewidth=2.5, foreground="w")]
    lifted = offset_copy(along, ax.figure.figure, y=lift, units="points")
    marks = Line2D(middles, 0 * middles, transform=lifted, **_mark_style(ensemble), **on_top)
    ax.add_artist(marks)
    if points < _ROOM_FOR_COUNT:
        return
    for middle, count in zip(middles.tolist(), counts, strict=True):
        style = {"size": TINY, "va": "center_baseline", "in_layout": False, **on_top}
        write(ax, f"{count:,}", (middle, 0), along, (_MARK + 1, lift), **style)

"""Boxes and violins, which show the spread of each rank, district or region side by side."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.ids import as_text
from twodelta._io import PathLike
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, Legend, inches_across, whole_ticks
from twodelta.plots._series import (
    DrawnEnsemble,
    DrawnReference,
    Tables,
    is_whole,
    reference_lines,
    series_of,
)
from twodelta.scores import Table
from twodelta.scores._results.statistics import kish_size, mean_and_variance, quantiles
from twodelta.scores._results.table import data_of

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

Ranks: TypeAlias = tuple[int, int] | range | slice

_CROWDED_INCHES = 0.15  # for each box
_VIOLIN_BINS = 200
_MOST_STEPS = 30  # a violin of whole numbers within this range has a step for each


class _Spread(NamedTuple):
    """One ensemble's values at one place along the axis."""

    position: float
    is_whole: bool
    values: NDArray[np.float64]
    weights: NDArray[np.float64] | None


_Draw: TypeAlias = Callable[[Axes, DrawnEnsemble, list[_Spread], float, float], Artist]


def boxes(
    table: Tables,
    name: str,
    *,
    ranks: Ranks | None = None,
    by_rank: bool | None = None,
    names: bool = False,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw a box for each sample's lowest district, one for its next, and so on.

    `name` is a score of districts or of regions. Boxes span the quartiles, and whiskers the 1st to
    99th percentiles. References are points. Returns the Axes.

    - `ranks`: the first and the last to show, counted from 1; or a range of them, or a slice.
    - `by_rank`: False for a box for each label instead.
    - `names`: call each rank by the first reference's district there; or with `by_rank=False`, each
      box by its district's name.

    See `twodelta.plots` for `table` and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [name], figure)
    if any(each.table[name].ndim == 1 for each in ensembles):
        raise OptionError(f"{name!r} has one value per plan, not per district. Draw a histogram.")
    places = _Places(ensembles, references, name, by_rank, names)
    return _side_by_side(places, ranks, _draw_boxes, "whiskers 1% to 99%", figure)


def violins(
    table: Tables,
    name: str,
    *,
    ranks: Ranks | None = None,
    by_rank: bool | None = None,
    names: bool = False,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw as `boxes` does, but with each whole distribution and a line at its median.

    It takes the same arguments, and returns the Axes. `name` may also be a plan-wide score, which
    gets one violin for each ensemble.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [name], figure)
    places = _Places(ensembles, references, name, by_rank, names)
    return _side_by_side(places, ranks, _draw_violins, "lines at the medians", figure)


class _Places:
    """What lies along the axis, at 1, 2 and so on, and any table's values there."""

    def __init__(
        self,
        ensembles: list[DrawnEnsemble],
        references: list[DrawnReference],
        name: str,
        by_rank: bool | None,
        names: bool,
    ) -> None:
        self.ensembles, self.references, self.name = ensembles, references, name
        self._names = names
        first = ensembles[0].table
        kinds = {(each.table[name].ndim, name in each.table.regions) for each in ensembles}
        if len(kinds) > 1:
            raise OptionError(f"{name!r} is another kind of score in each of these tables.")
        if first[name].ndim == 3:
            raise OptionError(
                f"{name!r} has a value for each region and district. Draw one region's, as from "
                f"table.assign(part=lambda t: t[{name!r}][:, 0])."
            )
        self.is_ranked = (by_rank is None or by_rank) and data_of(first).has_districts(name)
        self.title = ""
        self.ticks: list[str] | None = None  # without them, the places are numbered
        if self.is_ranked:
            self._name_ranks()
        elif first[name].ndim == 1:
            self.ticks = []
        else:
            self.title = "Region" if name in first.regions else "District"
            keys = (key for each in ensembles for key in self._keys(each.table))
            self.ticks = list(dict.fromkeys(keys))

    def _name_ranks(self) -> None:
        self.title = "Districts, from lowest to highest"
        if not self._names:
            return
        if not self.references:
            raise OptionError(
                "Only a reference can give ranks names, and there is none. A name need not mean "
                "the same district from one sample to the next.",
                remedy="If it does here, give `by_rank=False` for a box for each.",
            )
        reference = self.references[0]
        values = data_of(reference.table).by_label(self.name)[0]
        names = reference.table.district_names
        self.ticks = [
            names[i] for i in np.argsort(values, kind="stable") if not np.isnan(values[i])
        ]
        self.title = f"Districts of {reference.label}, from lowest to highest"

    def _keys(self, table: Table) -> list[str]:
        if self.name in table.regions:
            return list(map(as_text, table.regions[self.name]))
        return table.district_names if self._names else list(map(str, table.districts.tolist()))

    def columns_of(self, table: Table) -> dict[int, NDArray[Any]]:
        """By place."""
        if table[self.name].ndim == 1:
            return {1: table[self.name]}
        if self.is_ranked:
            return dict(enumerate(table.ranked(self.name).T, 1))
        values = data_of(table).by_label(self.name)
        places = {key: place for place, key in enumerate(self.ticks or (), 1)}
        by_key = zip(self._keys(table), values.T, strict=True)
        return {places[key]: column for key, column in by_key if key in places}


def _side_by_side(
    places: _Places, ranks: Ranks | None, draw: _Draw, remark: str, figure: FigureOptions
) -> Axes:
    ensembles = places.ensembles
    columns = [places.columns_of(each.table) for each in ensembles]
    points = [places.columns_of(each.table) for each in places.references]
    with_values = [
        place
        for each in columns + points
        for place, values in each.items()
        if np.isfinite(values).any()
    ]
    shown = _shown(ranks, max(with_values))
    ax = figure.axes()
    inches = inches_across(ax) / (shown[-1] - shown[0] + 1)
    is_crowded = inches / len(ensembles) < _CROWDED_INCHES
    step = (0.6 if len(ensembles) == 1 else 0.8) / len(ensembles)

    has_integers = is_whole(ensembles, places.name)
    legend: Legend = []
    for index, (ensemble, own) in enumerate(zip(ensembles, columns, strict=True)):
        shift = step * (index - (len(ensembles) - 1) / 2)
        spreads = [
            _Spread(at + shift, has_integers, *ensemble.counted(own[at]))
            for at in shown
            if at in own
        ]
        spreads = [each for each in spreads if len(each.values)]
        if spreads:
            width = step if len(ensembles) == 1 else 0.85 * step
            handle = draw(ax, ensemble, spreads, width, 0.5 if is_crowded else 1)
            legend.append((handle, ensemble.describe() + ("" if legend else f" ({remark})")))
    if ensembles[0].table[places.name].ndim == 1:
        legend += reference_lines(places.references, places.name, ax.axhline)
    else:
        for reference, own in zip(places.references, points, strict=True):
            at = [place for place in shown if place in own]
            style = reference.point_style(2.5 if inches < _CROWDED_INCHES else 5.5)
            [marks] = ax.plot(at, [own[place][0] for place in at], **style)
            legend.append((marks, reference.describe(places.name)))
    _set_ticks(ax, places.ticks, shown)
    if has_integers:
        ax.yaxis.set_major_locator(whole_ticks(9))
    return figure.finish(ax, places.title, places.name, legend)


def _shown(ranks: Any, n_places: int) -> range:
    every = range(1, n_places + 1)
    if ranks is None:
        return every
    shown = every[ranks] if isinstance(ranks, slice) else ranks
    is_pair = isinstance(ranks, tuple | list) and len(ranks) == 2
    if is_pair and all(isinstance(each, numbers.Integral) for each in ranks):
        shown = range(ranks[0], ranks[1] + 1)
    if not isinstance(shown, range) or not shown or not 1 <= shown[0] <= shown[-1] <= n_places:
        raise OptionError(
            f"ranks is the first and the last to show, within (1, {n_places}), not {ranks!r:.60}."
        )
    return shown


def _set_ticks(ax: Axes, names: list[str] | None, shown: range) -> None:
    ax.set_xlim(shown[0] - 0.6, shown[-1] + 0.6)
    if names is None:
        ax.xaxis.set_major_locator(whole_ticks(20))
        return
    named = [place for place in shown if place <= len(names)]
    points = 60 * inches_across(ax) / len(shown)  # for each name
    longest = max((len(names[place - 1]) for place in named), default=0)
    is_upright = 6.5 * longest > points
    size = min(10, max(5, points)) if is_upright else 10
    named = named[:: math.ceil(size / points)] if is_upright else named  # or they would overlap
    texts = [names[place - 1] for place in named]
    ax.set_xticks(named, texts, rotation=90 if is_upright else 0, size=size, parse_math=False)


def _draw_boxes(
    ax: Axes, ensemble: DrawnEnsemble, spreads: list[_Spread], width: float, line_width: float
) -> Artist:
    shares = {"whislo": 0.01, "q1": 0.25, "med": 0.5, "q3": 0.75, "whishi": 0.99}
    figures = [
        dict(zip(shares, quantiles(each.values, each.weights, list(shares.values())), strict=True))
        for each in spreads
    ]
    line = {"color": ensemble.color, "linewidth": line_width}
    drawn = ax.bxp(
        figures,
        [each.position for each in spreads],
        widths=width,
        patch_artist=True,
        showfliers=False,
        manage_ticks=False,
        boxprops=_fill(ensemble, line_width),
        whiskerprops=line,
        capprops=line,
        medianprops=line | {"linewidth": 1.5 * line_width, "solid_capstyle": "butt"},
    )
    first: Artist = drawn["boxes"][0]
    return first


def _fill(ensemble: DrawnEnsemble, line_width: float) -> dict[str, Any]:
    return {
        "facecolor": "white" if ensemble.hatch else ensemble.tint,
        "edgecolor": ensemble.color,
        "hatch": ensemble.hatch,
        "linewidth": line_width,
    }


def _draw_violins(
    ax: Axes, ensemble: DrawnEnsemble, spreads: list[_Spread], width: float, line_width: float
) -> Artist:
    for position, has_integers, values, weights in spreads:
        levels, density = _density(values, weights, has_integers)
        half = 0.54 * width * density / density.max()
        body = ax.fill_betweenx(
            levels, position - half, position + half, **_fill(ensemble, line_width)
        )
        [median] = quantiles(values, weights, [0.5])
        reach = np.interp(median, levels, half)
        ax.hlines(median, position - reach, position + reach, ensemble.color, lw=1.5 * line_width)
    return body


def _density(
    values: NDArray[np.float64], weights: NDArray[np.float64] | None, has_integers: bool
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Levels from the least value to the greatest, and the density at each, to any scale."""
    low, high = values.min(), values.max()
    if has_integers and high - low < _MOST_STEPS:
        heights = np.bincount((values - low).astype(np.int64), weights)
        edges = low - 0.5 + np.arange(len(heights) + 1)
        return edges.repeat(2)[1:-1], heights.repeat(2)
    if math.isclose(low, high):
        return np.array([low, high]), np.ones(2)
    heights, _ = np.histogram(values, _VIOLIN_BINS, weights=weights)
    # A Gaussian kernel, of the width that Scott's rule gives.
    size = len(values) if weights is None else kish_size(weights)
    _, variance = mean_and_variance(values, weights)
    spread = math.sqrt(variance)
    levels = np.linspace(low, high, _VIOLIN_BINS)
    bandwidth = max(spread * size**-0.2, levels[1] - levels[0], 0.6 if has_integers else 0)
    kernel = np.exp(-0.5 * np.square((levels[:, np.newaxis] - levels) / bandwidth))
    return levels, kernel @ heights
